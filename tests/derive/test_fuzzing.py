"""Seeded attempts to break the printer, the normal form, the prover, the reader and the checker."""

import copy
import json
import random
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import symsvd
from symsvd import _catalogue
from symsvd._checker import json_reader
from symsvd._checker.certificate import Rejected
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._printing.latex import TexPrinter
from symsvd._printing.to_tree import Notation
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from tests.helpers.derivations import SCALE, catalogue_derivation, derive, question_of, record_of
from tests.helpers.formula_text import read_formula
from tests.helpers.primal_reference import Reference

DECLARATIONS = """index i, k in 1..n
data A, B in R^(n x n)
data S in R^(n x n) symmetric
data a, b in R^n
data y_i
data c_i > 0
parameter s, t
"""
SCALAR, VECTOR, MATRIX = "scalar", "vector", "matrix"
FORMS = {
    SCALAR: [
        "{s} + {s}",
        "{s} {s}",
        "{v}' {v}",
        "tr({m})",
        "{s}^2",
        "{s}/3",
        "-{s}",
        "||{v}||^2",
        "sum_i {e}",
        "sum_i sum_k A_ik {e} b_k",
    ],
    VECTOR: ["{v} - {v}", "{s} {v}", "{m} {v}", "{v}/n", "diag({v}) {v}", "sum_k y_k col({m}, k)"],
    MATRIX: ["{m} + {m}", "{m} {m}", "{m}'", "{v} {v}'", "{s} {m}", "diag({v})"],
    "entry": ["{e} {e}", "{e} - {s}", "{e}/c_i", "row({m}, i)' {v}", "sum_k S_ik y_k"],
}
LEAVES = {SCALAR: "s t 2 0.5 n", VECTOR: "a b y ones(n)", MATRIX: "A B S eye(n) diag(c)", "entry": "a_i y_i c_i A_ii"}
KINDS = {"s": SCALAR, "v": VECTOR, "m": MATRIX, "e": "entry"}


def expression(chance, kind, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice(LEAVES[kind].split())
    return re.sub(
        r"\{(.)\}", lambda hole: f"({expression(chance, KINDS[hole[1]], depth - 1)})", chance.choice(FORMS[kind])
    )


@st.composite
def expressions(draw):
    chance = random.Random(draw(st.integers(0, 2**32)))
    return expression(chance, chance.choice(list(FORMS)), 3), chance


def read(derivation, source):
    return question_of(derivation, source).goal


DECLARED = derive(DECLARATIONS)


@given(expressions())
def test_printing_then_parsing_is_the_identity(case):
    source, _ = case
    equation = read(DECLARED, f"{source} = 0")
    assert read(DECLARED, text(equation.relation)).relation == equation.relation
    # In one claim, since each claim numbers the values of functions in a different order.
    both = read(DECLARED, f"{source} = {TexPrinter(record_of(DECLARED).scope).print(equation.relation.left)}")
    assert both.left == both.right


@given(expressions(), st.sampled_from(["index", "matrix"]))
def test_normal_forms_agree_with_exact_evaluation(case, notation):
    source, chance = case
    question = question_of(DECLARED, f"{source} = 0")
    printer = CheckedPrinter(question.scope)
    poly = question.goal.left
    [written] = printer.in_one_notation([poly], Notation(notation) if poly.is_scalar else Notation.MATRIX)
    reread = read_formula(question.scope, f"{source} = {text(written)}")
    point = Reference.at_random(replace(record_of(DECLARED), scope=question.scope), chance)
    point.definitions = {
        name: printer.definition(symbol) for name, symbol in question.scope.symbols.items() if symbol.is_introduced
    }
    assert not any(point.gaps(reread))


@pytest.mark.parametrize("seed", range(6 * SCALE))
def test_no_claim_that_exact_evaluation_breaks_is_proved(seed):
    chance = random.Random(seed)
    derivation = derive(DECLARATIONS + "assume y_i^2 = 1; assume B = S A")
    renamed = derive(DECLARATIONS.replace("a, b", "q, p") + "assume B = S A; assume 1 = y_i^2")
    for _ in range(8):
        kind = chance.choice(list(FORMS))
        left = expression(chance, kind, 2)
        changes = [
            ("B", "(S A)"),
            ("B", "(A S)"),
            ("A", "A'"),
            ("S", "S'"),
            ("a", "b"),
            ("(s)", "(s y'y/n)"),
            (" - ", " + "),
        ]
        old, new = chance.choice(
            [pair for pair in changes if re.search(rf"(?<!\w){re.escape(pair[0])}(?!\w)", left)] or [("t", "s")]
        )
        claim = left + " = " + re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", new, left, count=1)
        verdict = derivation.check(claim).verdict
        breaks = False
        for _ in range(4):
            point = Reference.at_random(record_of(derivation), chance)
            point.values["y"] = [[Fraction(chance.choice((-1, 1)))] for _ in point.values["y"]]
            point.values["B"] = point(tree.Product((tree.Name("S"), tree.Name("A"))))
            breaks |= any(point.gaps(read(derivation, claim).relation))
        assert not (breaks and verdict == "proved")
        renamed_verdict = renamed.check(re.sub(r"\bb(?=\b|_)", "q", re.sub(r"\ba(?=\b|_)", "p", claim))).verdict
        assert renamed_verdict == verdict or "undecided" in (renamed_verdict, verdict)


@pytest.mark.parametrize("seed", range(40 * SCALE))
def test_a_mutated_file_gives_a_result_or_a_located_error(seed):
    chance = random.Random(seed)
    source = _catalogue.load(chance.choice([name for name in _catalogue.entries() if name != "matrix_identities"]))[1]
    lines = [
        line for line in source.split("\n") if not line.startswith(("prove", "refute", "note")) or chance.random() < 0.2
    ]
    tokens = re.findall(r"\w+|\s+|.", "\n".join(lines))
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(len(tokens))
        extra = ["", "'", "^2", "-", "0", " 2 ", "(", "_i", "\\", "é", "+ 1", "/0", "\x00", "||", "\n"]
        tokens[at] = chance.choice([chance.choice(tokens), chance.choice(extra), tokens[at] + chance.choice(extra)])
    try:
        derivation = symsvd.parse("".join(tokens)).derive()
        assert derivation.json().get("numeric_check", {"passed": True})["passed"]
        assert derivation.latex(chance.choice(["index", "matrix"]))
    except symsvd.ProblemError as error:
        assert 1 <= error.line <= "".join(tokens).count("\n") + 1


def places(value):
    """Yield each list or dictionary inside a JSON value, once with each of its keys."""
    if not isinstance(value, dict | list):
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        yield from places(part)


@pytest.mark.parametrize("seed", range(4 * SCALE))
def test_a_mutated_certificate_never_proves_a_false_claim(seed):
    """These claims have no hypotheses, so whatever is accepted must hold at a random point."""
    chance = random.Random(seed)
    derivation = catalogue_derivation("matrix_facts")
    certificates = json.loads(derivation.certificates())["certificates"]
    point = Reference.at_random(record_of(derivation), chance)
    point.sizes["s"] = 1
    point.values["U"] = [[Fraction(1 if row == 0 else 0)] for row in range(point.sizes["n"])]
    for _ in range(100):
        original = chance.choice(certificates)
        certificate = copy.deepcopy(original)
        (holder, key), (donor, donor_key) = chance.sample(list(places(certificate["facts"])), 2)
        holder[key] = chance.choice([copy.deepcopy(donor[donor_key]), 0, -1, "2", [], None, True, "X'", "Y"])
        try:
            theorem = json_reader.check_saved(certificate)
        except Rejected:
            continue

        def holds(fact):
            return not any(point.gaps(read(derivation, f"{fact.left} = {fact.right}").relation))

        assert holds(theorem.claim) or not all(map(holds, theorem.hypotheses))
