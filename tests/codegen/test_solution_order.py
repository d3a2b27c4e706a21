"""The first solution of an eigenproblem is the best one for the stated aim, however the problem is written."""

import numpy as np
import pytest
import scipy.linalg

from symsvd import SolverError
from tests.helpers.derivations import derive

RANDOM = np.random.default_rng(0)
ROOT = RANDOM.normal(size=(5, 5))
INDEFINITE = ROOT + ROOT.T
DEFINITE = ROOT @ ROOT.T
WIDE = RANDOM.normal(size=(4, 6))
BEST = {"minimize": min, "maximize": max}
SPHERE = "data A in R^(n x n) symmetric; variable u in R^n; {aim} J = {objective}; subject to; lambda: {constraint}"


def exported(derivation, plain):
    module = {}
    exec(derivation.export(plain=plain), module)
    return module["solve"]


@pytest.mark.parametrize("aim", BEST)
@pytest.mark.parametrize("constraint", ["u'u = 1", "1 = u'u", "1 - u'u = 0", "-u'u/2 = -1/2", "3 u'u - 3 = 0"])
@pytest.mark.parametrize(("objective", "factor"), [("u'A u", 1), ("7 - u'A u/2", -1)])
def test_solutions_on_the_sphere_go_from_best_to_worst(aim, constraint, objective, factor):
    solve = derive(SPHERE.format(aim=aim, objective=objective, constraint=constraint)).solver()
    for matrix in (INDEFINITE, DEFINITE):
        expected = sorted(factor * np.linalg.eigvalsh(matrix), reverse=aim == "maximize")
        for rank in (1, 5):
            u = solve(A=matrix, rank=rank)["u"]
            assert factor * np.diag(u.T @ matrix @ u) == pytest.approx(expected[:rank])


@pytest.mark.parametrize("aim", BEST)
@pytest.mark.parametrize("lagrangian", ["J + lambda (u'u - 1)", "-J + lambda (u'u - 1)", "J/2 - lambda/2 (1 - u'u)"])
def test_a_lagrangian_changes_no_order(aim, lagrangian):
    problem = SPHERE.format(aim=aim, objective="u'A u", constraint="u'u = 1") + f"; lagrangian L = {lagrangian}"
    [u] = derive(problem).solver()(A=INDEFINITE, rank=1)["u"].T
    assert u @ INDEFINITE @ u == pytest.approx(BEST[aim](np.linalg.eigvalsh(INDEFINITE)))


@pytest.mark.parametrize("plain", [False, True])
def test_an_export_takes_the_same_order(plain):
    derivation = derive(SPHERE.format(aim="minimize", objective="u'A u", constraint="u'u = 1"))
    [u] = exported(derivation, plain)(A=INDEFINITE, rank=1)["u"].T
    assert u @ INDEFINITE @ u == pytest.approx(np.linalg.eigvalsh(INDEFINITE)[0])


@pytest.mark.parametrize("aim", BEST)
@pytest.mark.parametrize("level", [2.0, -2.0])
def test_the_inputs_can_decide_the_order(aim, level):
    problem = "data B in R^(n x n) symmetric; parameter c;" + SPHERE.format(
        aim=aim, objective="u'A u", constraint="u'B u = c"
    )
    [u] = derive(problem).solver()(A=INDEFINITE, B=level * DEFINITE, c=level, rank=1)["u"].T
    assert u @ INDEFINITE @ u == pytest.approx(BEST[aim](scipy.linalg.eigvalsh(INDEFINITE, DEFINITE)))


@pytest.mark.parametrize("aim", BEST)
@pytest.mark.parametrize("constraints", ["u'u = 1; tau: v'v = 1", "1 = u'u; tau: v'v = 1", "1 = u'u; tau: 1 = v'v"])
def test_a_bilinear_form_takes_the_best_of_two_mirror_images(aim, constraints):
    declarations = "data A in R^(n x m); variable u in R^n; variable v in R^m"
    solution = derive(f"{declarations}; {aim} J = u'A v; subject to; sigma: {constraints}").solver()(A=WIDE)
    sign = 1 if aim == "maximize" else -1
    assert np.diag(solution["u"].T @ WIDE @ solution["v"]) == pytest.approx(sign * scipy.linalg.svdvals(WIDE))


def test_without_an_aim_the_largest_eigenvalue_comes_first():
    solution = derive(SPHERE.format(aim="stationary", objective="u'A u", constraint="u'u = 1")).solver()(A=INDEFINITE)
    assert solution["lambda"] == pytest.approx(np.linalg.eigvalsh(INDEFINITE)[::-1])


def test_the_least_variance_needs_features_that_leave_no_direction_unseen():
    solve = derive(
        "index i in 1..N; feature phi(x_i) in R^d; variable w in R^d; variable b, e_i; minimize J = e'e; subject to;"
        "alpha_i: e_i = w'phi(x_i) + b; lambda: w'w = 1"
    ).solver()
    x = RANDOM.normal(size=(20, 3)) * [3, 1, 0.2]
    [w] = solve(Phi=x, rank=1)["w"].T
    assert np.abs(w) == pytest.approx(np.abs(np.linalg.svd(x - x.mean(axis=0)).Vh[-1]))
    for inputs in ({"x": x, "kernel": "rbf"}, {"Phi": x[:3]}, {"Phi": np.c_[x, x[:, 0]]}):
        with pytest.raises(SolverError, match="the best solution may have lambda = 0"):
            solve(**inputs, rank=1)
