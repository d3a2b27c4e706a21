"""Derivations worked in exact arithmetic on small inputs, by `Derivation.worked`."""

import re

import numpy as np
import pytest

import symsvd
from tests.helpers.derivations import catalogue_derivation, derive


def test_the_small_case_exactly():
    document = " ".join(catalogue_derivation("matrix_svd").worked(A=[[1, 2, 0], [0, 1, 2]]).text().split())
    for part in (
        "C = [[5/21, -2/21], [8/21, 1/21], [-4/21, 10/21]]",
        "x_1 = [1, 2, 0]",
        "z_2 = [2, 1]",
        "(4) 2 alpha_1 + alpha_2 = lambda beta_2 (5) 2 alpha_2 = lambda beta_3",
        "sqrt(7), sqrt(3), 0, -sqrt(3) and -sqrt(7)",
        "alpha = [0, 0], beta = [4, -2, 1]",
        "beta = [sqrt(14)/14, 3 sqrt(14)/14, sqrt(14)/7]",
        (
            "J = 0. Along the constraints, the Hessian has 2 positive, 1 zero and 1 negative eigenvalues, "
            "so the point is a saddle"
        ),
    ):
        assert part in document
    a, gamma = np.array([[1, 2, 0], [0, 1, 2]]), 7**-0.5
    hessian = np.block([[gamma * np.eye(2), -np.eye(2)], [-np.eye(2), gamma * a @ a.T]])
    assert np.sign(np.linalg.eigvalsh(hessian).round(9)).tolist() == [-1, 0, 1, 1]


def test_a_linear_problem_exactly():
    document = catalogue_derivation("regression").worked(Phi=[[0], [1]], y=[0, 1], gamma=2).text()
    assert "w = 1/2" in document
    assert "b = 1/4" in document
    assert "a minimum" in document


SCATTER = """index i in 1..N; data x_i in R^d; data y_i; parameter gamma > 0; variable w in R^d; variable e_i; {}
minimize J = -w'w + gamma/2 sum_i y_i e_i^2 s.t. alpha_i: e_i = w' x_i; eigenvalue lambda = {}/gamma"""


@pytest.mark.parametrize(
    ("assumed", "factor", "y", "gammas"),
    [("", -2, [1, 1], ["2", "1/2"]), ("", -2, [1, -1], ["1/2"]), ("assume gamma >= 1", 2, [1, 1], ["2"])],
)
def test_exact_working_shows_the_points_that_meet_the_assumptions(assumed, factor, y, gammas):
    """2/gamma is an eigenvalue of diag(4 y_1, y_2)."""
    document = derive(SCATTER.format(assumed, factor)).worked(x=[[2, 0], [0, 1]], y=y).text()
    assert re.findall(r"gamma = ([-\d/]+)", document) == gammas


def test_exact_working_checks_a_size_that_follows_from_another():
    d = derive("data a in R^N; data c in R^(N-1); variable w in R^N; minimize J = ||w - a||^2 + c'c")
    assert "J = 9" in d.worked(a=[1, 2], c=[3]).text()
    with pytest.raises(symsvd.SymsvdError, match="c has the wrong shape"):
        d.worked(a=[1, 2], c=[1, 2, 3])


def test_a_point_with_no_free_direction_is_called_no_maximum():
    assert "no direction free" in derive("parameter c; variable w; min J = w^2 s.t. a: w = c").worked(c=1).text()


@pytest.mark.parametrize("lagrangian", ["", "lagrangian L = -J + m (a'w - 1)"])
def test_exact_working_finds_the_minimum_of_a_squared_norm_under_any_lagrangian(lagrangian):
    d = derive(f"data a in R^N; variable w in R^N; minimize J = ||w||^2 s.t. m: a'w = 1; {lagrangian}")
    assert "the point is a minimum" in " ".join(d.worked(a=[1, 2]).text().split())


@pytest.mark.parametrize(("a", "b", "values"), [([2, 0], [1, 1], ["2", "0"]), ([2, 1], [1, -1], ["2"])])
def test_exact_working_shows_each_eigenvector_that_meets_the_norm_constraint(a, b, values):
    d = derive("data A, B in R^(n x n) symmetric; variable w in R^n; min J = w'A w s.t. lambda: w'B w = 1")
    assert re.findall(r"objective is J = (\d+)", d.worked(A=np.diag(a), B=np.diag(b)).text()) == values
