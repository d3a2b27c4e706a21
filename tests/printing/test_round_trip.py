"""Nothing that is written is dropped or guessed at, and nothing is printed that reads as something else."""

import random

import pytest

import symsvd
from symsvd._printing import checked_printer as raising
from symsvd._printing.to_tree import Notation, Phrasing
from symsvd._reader.problem_file import read_formula
from symsvd._syntax import tree
from symsvd._syntax.printer import Printer, text
from tests.helpers.derivations import SCALE, asked, derive, engine_of
from tests.helpers.random_claims import outcomes
from tests.helpers.random_formulas import DECLARATIONS, KINDS, NUMPY, PLAIN, SPELLINGS, TRANSPOSE, formula, written

DECLARED = derive(DECLARATIONS)
STRAY = ["B", "3", "-", "(", ")", "]", ",", "/", "^3", "_k", "=", "!", "?", "|", "~=", "%", "&", ";", "§", r"\det"]


def read(tokens):
    return read_formula(engine_of(DECLARED).record.scope, " ".join(tokens))


def some_formula(chance):
    return formula(chance, chance.choice(KINDS), 3)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_written_trees_read_back(spelling):
    for seed in range(150 * SCALE):
        node = some_formula(random.Random(seed))
        assert read(written(node, spelling)) == node, " ".join(written(node, spelling))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_one_token_more_or_less_changes_the_tree_or_is_refused(spelling):
    for seed in range(400 * SCALE):
        chance = random.Random(seed)
        node = some_formula(chance)
        tokens = written(node, spelling)
        at = chance.randrange(len(tokens))
        # Side by side is a product too, and beside a sign LaTeX's & only aligns.
        if seed % 2 and (spelling, tokens[at]) != (NUMPY, "@"):
            del tokens[at]
        elif (stray := chance.choice([*STRAY, TRANSPOSE[spelling]])) != "&" or r"\begin{pmatrix}" in tokens[
            at - 1 : at
        ]:
            tokens.insert(at, stray)
        else:
            continue
        try:
            assert read(tokens) != node, " ".join(tokens)
        except symsvd.ProblemError as error:
            assert str(error).startswith("<formula>:1:")


@pytest.mark.parametrize("notation", Notation)
def test_no_random_value_falls_back_to_the_plain_form(notation):
    shown = fallbacks = 0
    for seed in range(120 * SCALE):
        try:
            question = asked(DECLARED, " ".join(written(some_formula(random.Random(seed)), PLAIN)) + " = 0")
        except symsvd.ProblemError:
            continue
        [node] = raising.Raising(question.scope).alike([question.goal.left], notation)
        shown, fallbacks = shown + 1, fallbacks + isinstance(node, tree.Verbatim)
    assert shown > 100 * SCALE
    assert fallbacks == 0


@pytest.mark.parametrize(
    "value",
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
def test_values_with_several_normal_forms_read_back(value):
    question = asked(DECLARED, f"{value} = 0")
    for notation in Notation:
        assert not isinstance(raising.Raising(question.scope).alike([question.goal.left], notation)[0], tree.Verbatim)


def test_a_wrong_phrasing_is_not_printed(monkeypatch):
    question = asked(DECLARED, "A B = 0")
    monkeypatch.setattr(Phrasing, "summed", lambda *_: tree.Product((tree.Name("B"), tree.Name("A"))))
    monkeypatch.setattr(Phrasing, "matrix", Phrasing.summed)
    assert raising.Raising(question.scope).matrix(question.goal.left) == tree.Verbatim("A B")


def test_a_printer_that_drops_brackets_is_caught(monkeypatch):
    question = asked(DECLARED, "a/(g + s) = 0")
    monkeypatch.setattr(Printer, "bracketed", lambda self, inside, pair: inside)
    assert text(raising.Raising(question.scope).matrix(question.goal.left)) in ("inv(g + s) a", "inv(s + g) a")


def test_random_claims_get_no_wrong_verdict():
    found = list(outcomes(range(60 * SCALE)))
    assert not [own for own in found if own[1:] in ((True, "refuted"), (False, "proved"))]
    assert sum(verdict in ("proved", "refuted") for _, _, verdict in found) >= 0.95 * len(found)
