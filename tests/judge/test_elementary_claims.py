"""What a reader finds obvious is decided, its false neighbour is refuted, and no small file runs on."""

import json
import re

import numpy as np
import pytest

import symsvd
from symsvd._checker import json_reader
from symsvd._checker.algebra import number, product
from symsvd._checker.certificate import Rejected, check
from symsvd._checker.facts import Fact
from symsvd._checker.letters import letter
from symsvd._checker.signs import Signs
from tests.helpers.derivations import derive

HEAD = "data A, E in R^(n x n); data B in R^(n x k); data C in R^(k x n); data D in R^(k x k); data a, b in R^n; "
HEAD += "parameter g > 0; parameter s; "
SCHUR = "inv(D - C inv(A) B)"


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("exp(norm(a - b)) = exp(norm(b - a))", "norm(a - b) = norm(b + a)"),
        ("norm(g B') = g norm(B)", "norm(s B) = s norm(B)"),
        ("norm(a) = sqrt(a'a)", "norm(s) = s"),
        ("norm(A a) = norm(a) given A'A = I", "norm(C a) = norm(a) given C C' = I"),
        ("relu(g) = g", "relu(s) = s"),
        ("relu(g a) = g relu(relu(a))", "relu(s a) = s relu(a)"),
        ("pinv(a) = a'/(a'a)", "pinv(a) = a'/norm(a)"),
        ("pinv(B C) = pinv(pinv(B) B C) pinv(B C pinv(C))", "pinv(C B) = pinv(B) pinv(C)"),
        ("E A = I given A E = I", "C B = I given B C = I"),
        ("A B = 0 given A'A B = 0", "A B = 0 given A A B = 0"),
        ("[[A, B]] [[E], [C]] = A E + B C", "[[A, E]] [a, b] = E a + A b"),
        (
            f"inv([[A, B], [C, D]]) = [[inv(A) + inv(A) B {SCHUR} C inv(A), -inv(A) B {SCHUR}], "
            f"[-{SCHUR} C inv(A), {SCHUR}]]",
            "inv([[A, B], [C, D]]) = [[inv(A), 0], [0, inv(D)]]",
        ),
    ],
)
def test_the_true_one_is_proved_and_the_false_one_refuted(true, false):
    derivation = derive(f"{HEAD}prove {true}; refute {false}")
    assert [claim.verdict for claim in derivation.claims] == ["proved", "refuted"]
    assert not any(
        json_reader.check_saved(saved).is_conditional for saved in json_reader.certificates(derivation.certificates())
    )
    assert "#" not in derivation.text()


def test_a_fact_that_follows_from_a_vanishing_square():
    claim = "C pinv(C) B'B C = B'B C given pinv(B C) = pinv(C) pinv(B)"
    assert derive(HEAD).check(claim).verdict == "proved"


def test_equal_squares_need_sides_that_are_not_negative():
    x = product(letter("x"))
    with pytest.raises(Rejected, match="not negative"):
        check(Fact("", x, -x, (), of_squares=True), Signs())
    with pytest.raises(Rejected, match="do not add up"):
        check(Fact("", x * x, number(1), (), of_squares=True), Signs())


def test_a_verdict_shows_what_a_let_assumed():
    verdict = derive("parameter a, b, c, h; let unused = 1/c + 1/h").check("a = b given c a = c b")
    assert (verdict.verdict, verdict.assumptions) == ("proved", ["c != 0"])


def test_a_positive_diagonal_may_have_zeros_off_it():
    assert derive("index i, j in 1..N; data D_ij diagonal > 0; data A_ij").check("D A = A D").verdict == "refuted"


def test_an_eigenproblem_is_refuted_at_a_solution_that_is_not_zero():
    example = symsvd.derive("svd").check("alpha'alpha = 1").counterexample
    assert example["left"] != "0"


@pytest.mark.parametrize(
    ("weight", "expected"),
    [("norm(exp(row(D, i)))", np.hypot(np.exp([1, 2]), 1)), ("norm(tr(inv(D)) z_i + z_i)", [2.5 * 5, 2.5])],
)
def test_weights_are_printed_and_computed_as_written(weight, expected):
    head = "index i in 1..N; data D in R^(N x N) diagonal; data z_i in R^p; data y_i; variable b; "
    derivation = derive(f"{head}minimize J = sum_i {weight} (y_i - b)^2")
    data = {"D": np.diag([1.0, 2]), "y": [1, 0]} | ({"z": [[3, 4], [1, 0]]} if "z" in weight else {})
    assert derivation.solver()(**data)["b"] == pytest.approx(expected[0] / sum(expected))
    name, formula = derivation.json()["definitions"][0].removeprefix("let ").split(" = ")
    assert derive(head).check(f"{formula} = {weight}").verdict == "proved", name


def test_a_proof_keeps_the_places_of_its_indices():
    derivation = derive(
        "index i, j in 1..N; data B in R^(N x N); data h_i; assume h_i^2 = 1; prove B_ji h_i = B_ji h_i^3"
    )
    assert set(re.findall(r"B_\w+", derivation.text())) == {"B_ji"}


@pytest.mark.parametrize("step", ["sin(L{0}) + cos(L{0})", "relu(L{0})^2 + 2", "relu(relu(L{0} - 1) - 2)"])
def test_definitions_that_grow_end_in_a_verdict_or_a_limit(step):
    lets = "; ".join(f"let L{n + 1} = {step.format(n)}" for n in range(30))
    try:
        outcome = derive(f"parameter L0; {lets}").check("L30 = L29").verdict
    except symsvd.ProblemError as error:
        outcome = "a limit" if "passes the limit" in error.cause else error.cause
    assert outcome in ("a limit", "refuted", "undecided")


@pytest.mark.parametrize(
    ("old", "new"),
    [('"q"', '"sqrt"'), ('"size"', '"0*size"'), ('"size"', '"size+"'), ('"labels": []', '"labels": ["q"]')],
)
def test_a_certificate_whose_statement_would_mislead_is_rejected(old, new):
    text = derive("parameter q; data v in R^size; prove q exp(q) v = exp(q) v q").certificates()
    json_reader.check_saved(json.loads(text)["certificates"][0])
    with pytest.raises(Rejected):
        json_reader.check_saved(json.loads(text.replace(old, new))["certificates"][0])
