"""Nothing that is written is dropped or guessed at, and nothing is printed that reads as something else."""

import random

import pytest

import symsvd
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._printing.to_tree import Notation, TreeBuilder
from symsvd._syntax import tree
from symsvd._syntax.printer import Printer, text
from tests.helpers.derivations import SCALE, derive, engine_of, question_of
from tests.helpers.formula_text import read_formula
from tests.helpers.random_claims import outcomes
from tests.helpers.random_formulas import (
    DECLARATIONS,
    KINDS,
    NUMPY,
    PLAIN,
    SPELLINGS,
    TRANSPOSE,
    formula_tokens,
    random_formula,
)

DECLARED = derive(DECLARATIONS)
STRAYS = ["B", "3", "-", "(", ")", "]", ",", "/", "^3", "_k", "=", "!", "?", "|", "~=", "%", "&", ";", "§", r"\det"]


def read(tokens):
    return read_formula(engine_of(DECLARED).record.scope, " ".join(tokens))


def formula_of_any_kind(chance):
    return random_formula(chance, chance.choice(KINDS), 3)


def with_one_token_changed(tokens, spelling, chance, deletes):
    """Delete or insert a token at a random place. Return None if the change would mean nothing."""
    position = chance.randrange(len(tokens))
    before = tokens[:position]
    # Side by side is a product too, so @ can be left out.
    if deletes and (spelling, tokens[position]) != (NUMPY, "@"):
        return before + tokens[position + 1 :]
    stray = chance.choice([*STRAYS, TRANSPOSE[spelling]])
    # Beside a sign, LaTeX's & only aligns.
    if stray == "&" and before[-1:] != [r"\begin{pmatrix}"]:
        return None
    return [*before, stray, *tokens[position:]]


def printer_and_poly(expression):
    """Lower an expression, and return the checked printer of its scope with its polynomial."""
    question = question_of(DECLARED, f"{expression} = 0")
    return CheckedPrinter(question.scope), question.goal.left


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_written_trees_read_back(spelling):
    for seed in range(150 * SCALE):
        node = formula_of_any_kind(random.Random(seed))
        tokens = formula_tokens(node, spelling)
        assert read(tokens) == node, " ".join(tokens)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_one_token_more_or_less_changes_the_tree_or_is_refused(spelling):
    for seed in range(400 * SCALE):
        chance = random.Random(seed)
        node = formula_of_any_kind(chance)
        tokens = with_one_token_changed(formula_tokens(node, spelling), spelling, chance, deletes=seed % 2 == 1)
        if tokens is None:
            continue
        try:
            assert read(tokens) != node, " ".join(tokens)
        except symsvd.ProblemError as error:
            assert str(error).startswith("<formula>:1:")


@pytest.mark.parametrize("notation", Notation)
def test_no_random_value_falls_back_to_the_plain_form(notation):
    shown = []
    for seed in range(120 * SCALE):
        tokens = formula_tokens(formula_of_any_kind(random.Random(seed)), PLAIN)
        try:
            printer, poly = printer_and_poly(" ".join(tokens))
        except symsvd.ProblemError:
            continue
        shown += printer.in_one_notation([poly], notation)
    assert len(shown) > 100 * SCALE
    assert [node for node in shown if isinstance(node, tree.Verbatim)] == []


@pytest.mark.parametrize(
    "expression",
    [
        "a (diag(y) b)'",
        "sum_i exp(y_i) c_i y_i",
        "norm(exp(row(D, i)))",
        "tr(inv(A)) a",
        "row(hadamard(A, a b'), i)' b",
        "diag(A)' ones(n)",
        "sum_i A_ii col(hadamard(b a', pinv(D)), i)",
    ],
)
def test_values_with_several_normal_forms_read_back(expression):
    printer, poly = printer_and_poly(expression)
    for notation in Notation:
        [node] = printer.in_one_notation([poly], notation)
        assert not isinstance(node, tree.Verbatim)


def test_a_wrong_tree_is_not_printed(monkeypatch):
    printer, poly = printer_and_poly("A B")
    wrong_order = tree.Product((tree.Name("B"), tree.Name("A")))
    monkeypatch.setattr(TreeBuilder, "summed", lambda *_: wrong_order)
    monkeypatch.setattr(TreeBuilder, "matrix", lambda *_: wrong_order)
    assert printer.matrix(poly) == tree.Verbatim("A B")


def test_a_printer_that_drops_brackets_is_caught(monkeypatch):
    printer, poly = printer_and_poly("a/(g + s)")
    monkeypatch.setattr(Printer, "bracketed", lambda self, inside, pair: inside)
    assert text(printer.matrix(poly)) in ("inv(g + s) a", "inv(s + g) a")


def test_random_claims_get_no_wrong_verdict():
    judged = list(outcomes(range(60 * SCALE)))
    wrong = [
        claim for claim, is_true, verdict in judged if (is_true, verdict) in ((True, "refuted"), (False, "proved"))
    ]
    assert wrong == []
    decided = [claim for claim, _, verdict in judged if verdict in ("proved", "refuted")]
    assert len(decided) >= 0.95 * len(judged)
