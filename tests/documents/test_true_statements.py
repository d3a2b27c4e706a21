"""What documents and verdicts say of duality, of optima and of the objective is true."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy

import symsvd
from tests.helpers.derivations import catalogue_derivation, derive

POINTS = "index i in 1..N; data x_i in R^d; data y_i; parameter C > 0; parameter D >= 0; variable w in R^d;"
HINGE = POINTS + "minimize J = w'w/2 + C sum_i max(0, 1 - w'x_i);"
# Each is convex only along its equation, or not at all.
SADDLES = [
    "data a; variable u, v; minimize J = u^2 - v^2/2; subject to beta: v = u + a; mu: u >= 0",
    "data a; variable u, v; maximize J = v^2/2 - u^2; subject to beta: v = u + a; mu: u >= 0",
    "data a; variable u, v; minimize J = u^2 - v^2/2; subject to beta: v = 2 u + a; mu: u >= 0",
]


def every_format(derivation):
    documents = [derivation.text(), derivation.text(brief=True), derivation.markdown(), derivation.html()]
    return [*documents, derivation.latex(), derivation.at_sizes().text(), derivation.dual._repr_latex_()]


@pytest.mark.parametrize("problem", SADDLES)
def test_a_saddle_of_the_lagrangian_is_not_called_the_dual(problem):
    derivation = derive(problem)
    lagrangian = derivation.lagrangian
    variables = [symbol for symbol in lagrangian.free_symbols if symbol.name in ("u", "v")]
    assert sympy.hessian(lagrangian, variables).det() < 0
    assert derivation.dual.sense is None
    assert derivation.json()["dual"]["sense"] is None
    assert derivation.at_sizes().json()["dual"]["sense"] is None
    for document in every_format(derivation):
        for claim in ("duality gap", "dual problem", "dual is to", "maximiser", "minimiser", "maximize", "minimize"):
            assert claim not in document
    assert derivation.text().count(" over ") == 1


def test_convexity_along_the_equations_still_makes_kkt_points_optima():
    assert "every KKT point is a global minimum" in derive(SADDLES[0]).text()


@pytest.mark.parametrize(
    ("objective", "sense"),
    [("minimize J = u^2 + u v + v^2", "maximize"), ("maximize J = u v - u^2 - v^2", "minimize")],
)
def test_convexity_in_all_directions_closes_the_gap(objective, sense):
    derivation = derive(f"data a; variable u, v; {objective}; subject to v = u + a; u >= 0")
    assert derivation.dual.sense == sense
    assert "[proved] no duality gap" in derivation.text()


def test_a_paper_is_not_told_to_maximise_a_saddle(run):
    Path("p.tex").write_text(
        r"\[ \min_{w, e} \frac12 w^T w - \frac12 \sum_{i=1}^N e_i^2"
        r" \quad \text{s.t.} \quad e_i = y_i - w^T x_i, \quad e_i \ge 0 \]"
    )
    [problem] = json.loads(run("check", "p.tex", "--json")[1])["problems"]
    assert (problem["dual"]["kind"], problem["dual"]["sense"]) == ("qp", None)


def test_an_optimum_under_a_curved_constraint_need_not_be_a_kkt_point():
    """The only feasible point is 0, where no multiplier cancels the objective's slope."""
    assert "need not be a KKT point" in derive("variable u; minimize J = u; subject to u^2 <= 0").text()
    assert "need not be a KKT point" not in catalogue_derivation("svm").text()


@pytest.mark.parametrize(
    ("problem", "claim", "verdict"),
    [
        (HINGE, "J = w'w/2 + C sum_i max(0, 1 - w'x_i) given w'w >= 1", "proved"),
        (HINGE, "J = w'w/2 + C sum_i xi_i given w'w >= 1", "refuted"),
        (HINGE, "J = w'w/2 + C sum_i xi_i", "proved"),
        (HINGE, "J = sum_i alpha_i - w'w/2", "proved"),
        (HINGE, "grad(J, xi) = C ones(N)", "refuted"),
        (HINGE, "grad(L, w) = w - x'alpha given w'w >= 1", "proved"),
        (HINGE + "let G = 2 J + w'w", "G = 2 sum_i alpha_i", "proved"),
        (HINGE + "let G = J - w'w/2", "G = C sum_i xi_i given w'w >= 1", "refuted"),
        (HINGE + "lagrangian L = 2 J - sum_i p_i (xi_i - 1 + w'x_i) - sum_i q_i xi_i", "2 w = x'p", "proved"),
        # With a weight of 0, a slack may exceed its loss, but the objective does not see that.
        (HINGE.replace("+ C", "+ D"), "xi_i = max(0, 1 - w'x_i)", "refuted"),
        (HINGE.replace("+ C", "+ D"), "J = sum_i alpha_i - w'w/2", "proved"),
    ],
)
def test_the_objective_is_the_one_that_was_written(problem, claim, verdict):
    assert derive(problem).check(claim).verdict == verdict


def test_a_counterexample_has_the_value_of_the_written_objective():
    example = derive(HINGE).check("J = w'w/2 + C sum_i xi_i given w'w >= 1").counterexample
    w, x, weight = (np.vectorize(Fraction)(example["values"][name]) for name in ("w", "x", "C"))
    w = w.reshape(-1)
    margins = x.reshape(-1, len(w)) @ w
    assert Fraction(example["left"]) == w @ w / 2 + weight * sum(max(0, 1 - margin) for margin in margins)


def test_the_gradient_sees_through_an_error_variable():
    derivation = derive(POINTS + "feature phi(z_i) in R^d; minimize J = w'w/2 + ||Phi w - y||^2/2; subject to w >= 0")
    assert derivation.check("grad(J, w) = w + Phi'(Phi w - y) given w >= 0").verdict == "proved"
    assert derivation.check("grad(J, w) = w").verdict == "refuted"


@pytest.mark.parametrize("ending", ["prove grad(J, w) = w", "let G = J - w'w; prove grad(G, w) = -w"])
def test_a_loss_with_a_corner_has_no_gradient(ending):
    with pytest.raises(symsvd.ProblemError, match="corner"):
        derive(HINGE + ending)


def test_when_is_about_the_written_objective():
    derivation = derive(HINGE)
    assert derivation.when("J = w'w/2 + C sum_i max(0, 1 - w'x_i)") == "always"
    assert derivation.when("J = w'w/2 + C sum_i xi_i") != "always"


def test_a_document_names_only_the_written_objective():
    text = derive(HINGE).text()
    assert "J = w'w/2 + C sum_i max(0, 1 - w' x_i)" in text
    assert "J = w'w/2 + C sum_i xi_i" not in text
    assert "L = J" not in text


def test_the_slack_of_a_loss_takes_no_constraint():
    with pytest.raises(symsvd.ProblemError, match="xi is a slack of max"):
        derive(HINGE + "subject to xi_i >= 1")


def test_a_check_that_did_not_run_has_not_passed_or_failed(run):
    Path("quartic.kkt").write_text("data a\nvariable u\nminimize J = u^4 - a u\n")
    status, output, _ = run("derive", "quartic.kkt", "--format", "json")
    assert status == 0
    for key in ("numeric_check", "comparison"):
        assert json.loads(output)[key]["passed"] is None
        assert catalogue_derivation("regression").json()[key]["passed"] is True


@pytest.mark.parametrize("brief", [False, True])
def test_a_document_does_not_deny_a_dual_that_it_does_not_derive(brief):
    """This problem is convex, and has a Lagrange dual."""
    text = derive("data a; variable u; minimize J = exp(u); subject to u >= a").text(brief=brief)
    assert "symsvd derives no dual" in text
    assert "There is no dual" not in text


def test_a_default_leaves_the_document_as_it_is():
    problem = POINTS + "minimize J = w'w + C sum_i (y_i - w'x_i)^2;"
    with_default = derive(problem + "default C = sum_i abs(y_i - ones(N)'y)")
    assert with_default.markdown(brief=True) == derive(problem).markdown(brief=True)
    assert with_default.json()["definitions"] == derive(problem).json()["definitions"]


@pytest.mark.parametrize(("aim", "end"), [("minimize", "smallest"), ("maximize", "largest")])
def test_the_algorithm_takes_the_end_of_the_spectrum_that_the_aim_asks_for(aim, end):
    """On the unit sphere, u'A u is the eigenvalue of A at each eigenvector."""
    derivation = derive(f"data A in R^(n x n) symmetric; variable u in R^n; {aim} J = u'A u; subject to u'u = 1")
    assert f"-th {end} eigenvalue" in derivation.text(sections=["algorithm"])
