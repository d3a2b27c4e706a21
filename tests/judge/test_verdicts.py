"""Each of the four verdicts, and what backs it."""

import random
from fractions import Fraction

import pytest
import sympy
from sympy.parsing.sympy_parser import parse_expr

import symsvd
from symsvd import _catalogue
from symsvd._api.derivation import engine_of
from tests.helpers.derivations import WITH_FAMILIES, catalogue_derivation, derive, record_of
from tests.helpers.primal_reference import Reference

MATRICES = (
    "index i, k in 1..n; data A, B in R^(n x n); data U in R^(n x m); data a, b in R^n; data y_i; "
    "data c_i > 0; parameter s, t; parameter g > 0;"
)


@pytest.mark.parametrize(
    "claim",
    [
        "A - A = 0",
        "a'b - b'a = 0",
        "inv(A B) = inv(B) inv(A)",
        "inv(A') = inv(A)'",
        "inv(A) - inv(B) = inv(A) (B - A) inv(B)",
        "pinv(pinv(U)) = U",
        "pinv(U) = inv(U'U) U'",
        "U'U pinv(U) = U'",
        "a = b given diag(c) a = diag(c) b",
        "a = b given g a = g b",
        "a = 0 given a'a = 0",
        "U a_i = 0 given U'U = 0",
        "diag(a) b = diag(b) a",
        "y_i^4 = 1 given y_i^2 = 1",
        "sum_i y_i^2 = n given y_i^2 = 1",
        "sum_i sum_k A_ik B_ki = tr(A B)",
        "s/(s + t) + t/(s + t) = 1",
        "s t = 2 t^2 given s = 2 t",
        "sqrt(8 g) = 2 sqrt(2) sqrt(g)",
        "sqrt(diag(c)) inv(diag(c)) sqrt(diag(c)) = eye(n)",
        "s = t given A a = s a, A a = t a, a != 0",
        "s = a'A a/(a'a) given A a = s a",
        "exp(s) exp(t) = exp(s + t)",
        "sin(2 s) = 2 sin(s) cos(s)",
        "exp(a)' exp(-a) = n",
    ],
)
def test_proved(claim):
    verdict = derive(MATRICES).check(claim)
    assert (verdict.verdict, verdict.witnessed) == ("proved", True)


@pytest.mark.parametrize(
    "claim",
    [
        "inv(A B) = inv(A) inv(B)",
        "pinv(A B) = pinv(B) pinv(A)",
        "U pinv(U) = eye(n)",
        "sqrt(s^2) = s",
        "norm(s a) = s norm(a)",
        "y_i = 1 given y_i^2 = 1",
        "A = 0 given A A = 0",
        "(n - 1) (n - 2) (n - 3) = 0",
        "sum_i sum_k A_ik B_ik = tr(A B)",
        "exp(s) + exp(t) = exp(s + t)",
        "tanh(s + t) = tanh(s) + tanh(t)",
        "sqrt(2) = 1.414213562373",
    ],
)
def test_refuted(claim):
    verdict = derive(MATRICES).check(claim)
    assert verdict.verdict == "refuted"
    assert verdict.counterexample["left"] != verdict.counterexample["right"]


def test_an_outer_product_is_not_cancelled_against_its_inverse():
    verdict = derive(MATRICES).check("inv(a a') a a' = eye(n)")
    assert verdict.assumptions == ["a a' is invertible"]


def test_an_inverse_in_a_claim_holds_for_that_claim_alone():
    derivation = derive(
        MATRICES + "prove s/s = 1; prove inv(A) A = eye(n); refute a = b given s a = s b; refute a = b given A a = A b"
    )
    assert [claim.verdict for claim in derivation.claims] == ["proved", "proved", "refuted", "refuted"]
    assert [claim.assumptions for claim in derivation.claims] == [["s != 0"], ["A is invertible"], [], []]


def test_conditional_names_its_conditions():
    derivation = symsvd.parse(_catalogue.load("cca")[1].replace("assume gamma^2 != nu1 nu2", "")).derive()
    verdicts = {claim.name: (claim.verdict, claim.conditions) for claim in derivation.claims}
    assert verdicts["centred_scores"] == ("conditional", ["gamma^2 != nu1 nu2"])
    assert verdicts["first"] == verdicts["zero_objective"] == ("proved", [])
    assert not derivation.check("sum_i e_i = 0")


def test_a_condition_that_the_hypotheses_rule_out_is_not_offered():
    assert derive(MATRICES).check("a = b given s a = 0, a'a = 1").verdict == "refuted"


def test_undecided_says_what_is_left():
    verdict = derive(MATRICES).check("exp(A) = exp(B) given A = B")
    assert (verdict.verdict, verdict.remainder) == ("undecided", "exp(A) = exp(B)")


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in _catalogue.entries()
        if name not in ("attention_maps", "polynomial_map", "compatibility", "tensor", *WITH_FAMILIES)
    ],
)
def test_counterexamples_hold_under_an_independent_evaluator(name):
    derivation = catalogue_derivation(name)
    for judgement, verdict in zip(engine_of(derivation).findings.judgements, derivation.claims, strict=True):
        if verdict.verdict != "refuted":
            continue
        example = verdict.counterexample

        def rows(value):
            value = value if isinstance(value, list) else [value]
            return [[Fraction(entry) for entry in (row if isinstance(row, list) else [row])] for row in value]

        point = Reference(
            record_of(derivation), example["sizes"], {key: rows(value) for key, value in example["values"].items()}
        )
        assert not point.holds(judgement.claim.relation)
        assert not any(gap for relation in judgement.claim.given or () for gap in point.gaps(relation))
        if judgement.claim.given is None and record_of(derivation).problem.objective:
            signed = {
                constraint.multiplier: constraint.relation for constraint in record_of(derivation).problem.inequalities
            }
            unsigned = [unknown for unknown in record_of(derivation).stationarity.kkt if unknown not in signed]
            assert not any(slope for unknown in unsigned for slope in point.slopes(unknown.name))
            for multiplier, relation in signed.items():
                pairs = list(zip((row[0] for row in point.values[multiplier.name]), point.gaps(relation), strict=True))
                assert point.holds(relation) and all(entry >= 0 and entry * gap == 0 for entry, gap in pairs)


@pytest.mark.parametrize(
    "statements",
    [
        "assume g = 0",
        "assume g = -1",
        "assume s = 1; assume s = 2",
        "assume y_i^2 = -1",
        "assume a'a = -1",
        "assume s != s",
        "assume s = t; assume s != t",
        "prove a = b given s = 1, s = 2",
        "prove inv(A) = B given A = 0",
        "let H = eye(n) - ones(n) ones(n)'/n; prove inv(H) = A",
        "variable x; min J = x^2; p: x = 1; q: x = 2",
    ],
)
def test_contradictory_hypotheses_are_an_error(statements):
    with pytest.raises(symsvd.ProblemError, match=r"contradict|no stationary point"):
        derive(MATRICES + statements).json()


def test_it_says_so_where_no_witness_was_found():
    derivation = derive("parameter s; assume s^3 = 2; prove s^6 = 4")
    assert (derivation.claims[0].verdict, derivation.claims[0].witnessed) == ("proved", False)
    assert "No small example was found" in derivation.text()


def test_a_pasted_derivation_learns_its_first_wrong_line():
    source = _catalogue.load("svd")[1]
    lines = ["alpha = gamma e", "v = -Phi' alpha", "K beta = 2 lambda alpha", "J = 0"]
    summary = derive(
        source[: source.index("prove rows")] + ";".join(f"prove line{n}: {line}" for n, line in enumerate(lines))
    ).json()
    assert summary["first_wrong"] == "line1"
    hints = [
        (claim["near_miss"]["differs_by"], claim["near_miss"]["text"])
        for claim in summary["claims"]
        if claim["near_miss"]
    ]
    assert hints == [("a sign", "v = Phi' alpha"), ("a factor", "K beta = lambda alpha")]
    assert "transpose" in catalogue_derivation("asymmetric_classifier").json()["claims"][-1]["near_miss"]["differs_by"]


def test_a_chain_of_equalities_is_checked_link_by_link():
    derivation = derive(MATRICES + "prove steps: (a + b)'(a + b)\n = a'a + a'b + b'a + b'b\n = a'a + a'b + b'b")
    assert [(claim.name, claim.verdict) for claim in derivation.claims] == [
        ("steps_1", "proved"),
        ("steps_2", "refuted"),
    ]
    assert any(
        Reference.at_random(record_of(derivation), random.Random(0)).gaps(
            record_of(derivation).problem.claims[1].relation
        )
    )


@pytest.mark.parametrize("left", ["exp(logdet(a)/3)", "exp(sqrt(2) logdet(a))"])
def test_a_counterexample_writes_any_power_truly(left):
    derivation = derive("parameter a > 0")
    example = derivation.check(f"{left} = sqrt(a)").counterexample
    names = {"logdet": sympy.log, "a": sympy.Rational(example["values"]["a"])}
    shown, meant = (parse_expr(formula, names, transformations="all") for formula in (example["left"], left))
    assert float(shown) == pytest.approx(float(meant))
