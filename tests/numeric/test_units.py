"""Rescaling the features, the parameters or the whole problem changes the answer as the mathematics says.

The references solve the primal problem in mpmath, where units cost nothing.
"""

from contextlib import nullcontext
from functools import cache

import mpmath as mp
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from sklearn.datasets import load_breast_cancer, load_digits

from symsvd import SolverError, solvers
from symsvd.kernels import RBF, Linear
from tests.helpers import exact_solutions
from tests.helpers.derivations import derive
from tests.helpers.exact_solutions import exact, rounded

DECADES = st.integers(-8, 8).map(lambda decade: 10.0**decade)
UNITS = st.lists(DECADES, min_size=3, max_size=3).map(np.array)
SEEDS = st.integers(0, 2**31)
ON_A_PLANE = "data A in R^(N x N) symmetric; variable u in R^N; max J = u'A u s.t. lambda: u'u = 1, mu: ones(N)'u = 0"


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(120):
        yield


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def centred(values):
    return exact_solutions.centred(exact(values))


def singular_values(matrix):
    return np.sort(rounded(mp.svd_r(matrix, compute_uv=False)).ravel())[::-1]


def fitted_ridge(x, y, gamma):
    """Solve ridge regression with a bias. Return the weights and the fitted values."""
    features = centred(x)
    w = mp.lu_solve(features.T * features + mp.eye(features.cols) / gamma, features.T * centred(y))
    return rounded(w).ravel(), rounded(features * w).ravel() + y.mean()


@given(SEEDS, UNITS, DECADES, DECADES, st.sampled_from(["features", "points", "sparse"]))
def test_regression_on_features_in_any_units(seed, units, gamma, size, way):
    x, y = (normal(seed, 20, 3) + 1) * units, normal(seed + 1, 20) * size
    inputs = {
        "features": {"Phi": x},
        "points": {"x": x, "kernel": Linear()},
        "sparse": {"Phi": scipy.sparse.csr_array(x)},
    }[way]
    solution = solvers.regression(**inputs, y=y, gamma=gamma)
    w, fit = fitted_ridge(x, y, gamma)
    new = {name: value for name, value in inputs.items() if name != "kernel"}
    assert solution.evaluate("f", **new) == pytest.approx(fit, abs=1e-7 * size)
    assert solution["w"] * units == pytest.approx(w * units, abs=1e-7 * size)


@given(SEEDS, DECADES, DECADES, st.sampled_from([np.asarray, scipy.sparse.csr_array, aslinearoperator]), st.booleans())
def test_a_linear_dual_scaled_as_a_whole(seed, scale, size, wrapped, is_definite):
    root, y = normal(seed, 12, 12), normal(seed + 1, 12) * size
    k = (root @ root.T if is_definite else root + root.T) * scale
    system = exact(np.block([[k + np.eye(12) * scale, np.ones((12, 1))], [np.ones(12), 0]]))
    *alpha, b = rounded(mp.lu_solve(system, exact([*y, 0]))).ravel()
    solution = solvers.regression(K=wrapped(k), y=y, gamma=1 / scale)
    assert solution["alpha"] == pytest.approx(np.array(alpha), abs=1e-9 * np.abs(alpha).max())
    assert solution["b"] == pytest.approx(b, rel=1e-8, abs=1e-9 * size)


@given(SEEDS, UNITS, DECADES)
def test_every_singular_value_of_features_in_any_units(seed, units, scale):
    p, q = normal(seed, 20, 3) * units**0.25 * scale, normal(seed + 1, 15, 3)
    assert solvers.svd(Phi=p, Psi=q)["lambda"] == pytest.approx(
        singular_values(exact(p) * exact(q).T)[:3], rel=1e-8, abs=0
    )


@given(SEEDS, UNITS)
def test_every_principal_component_in_any_units(seed, units):
    x = (normal(seed, 20, 3) + 1) * units**0.5
    solution = solvers.kpca(Phi=x)
    assert solution["lambda"] == pytest.approx(singular_values(centred(x)) ** 2, rel=1e-6, abs=0)
    assert solution.evaluate("score", Phi=x) / solution["lambda"] == pytest.approx(solution["alpha"], abs=1e-6)


@given(SEEDS, UNITS, UNITS, st.sampled_from([1e-2, 1.0, 1e2]))
def test_canonical_correlations_in_any_units(seed, first, second, nu):
    x = normal(seed, 25, 3)
    x, z = x * np.maximum(first, 0.1), (x + normal(seed + 1, 25, 3)) * np.maximum(second, 0.1)
    p, q = (view * mp.inverse(mp.cholesky(mp.eye(3) + nu * view.T * view)).T for view in map(centred, (x, z)))
    solution = solvers.cca(Phi=x, Psi=z, nu1=nu, nu2=nu)
    assert (np.abs(solution.evaluate("score", Phi=x).mean(axis=0)) <= 1e-6 * solution["e"].std(axis=0)).all()
    assert solution["lambda"] == pytest.approx(singular_values(p.T * q), rel=1e-6, abs=0)


@given(SEEDS, DECADES)
def test_a_scaled_matrix_has_no_other_eigenvalues(seed, scale):
    root = normal(seed, 5, 5)
    plane = exact(scipy.linalg.null_space(np.ones((1, 5))))
    a = -(root @ root.T + np.eye(5)) * scale
    solution = on_a_plane()(A=a)
    assert solution["lambda"] == pytest.approx(-singular_values(plane.T * exact(a) * plane)[::-1], rel=1e-8, abs=0)
    assert np.abs(solution["u"].sum(axis=0)).max() < 1e-8


@cache
def on_a_plane():
    return derive(ON_A_PLANE).solver()


X, Z = normal(0, 600, 4), normal(1, 600, 4)
K, G, CROSS = RBF(0.2)(X, X), RBF(0.2)(X + Z, X + Z), RBF(0.2)(X, Z)
SPARSE = scipy.sparse.random_array((5200, 5200), density=1e-3, random_state=np.random.default_rng(0), format="csr")
BANDED = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(2100, 2100), format="csr")
TALL = normal(2, 12_000, 4) * [1, 1e3, 1, 1e-2]
# For a scale c: the solver, its inputs, the name of a result, and the unit in which that does not depend on c.
# test_routines.py compares these routes with references.
LARGE_ROUTES = {
    "block Lanczos SVD": lambda c: (solvers.svd, {"K": CROSS * c, "rank": 3}, "lambda", c),
    "ARPACK": lambda c: (solvers.svd, {"K": SPARSE * c, "rank": 2}, "lambda", c),
    "block Lanczos": lambda c: (solvers.kpca, {"K": K * c, "rank": 3}, "lambda", c),
    "block Arnoldi": lambda c: (
        solvers.cca,
        {"K1": K * c, "K2": G * c, "nu1": 1 / c, "nu2": 1 / c, "rank": 2},
        "lambda",
        c,
    ),
    "Nyström": lambda c: (solvers.svd, {"K": CROSS * c, "rank": 2, "nystrom": 150}, "lambda", c),
    "streamed QR": lambda c: (solvers.kpca, {"Phi": TALL * c}, "lambda", c * c),
    "MINRES": lambda c: (solvers.regression, {"K": BANDED * c, "y": TALL[:2100, 0], "gamma": 1 / c}, "alpha", 1 / c),
    "working": lambda c: (solvers.svm, {"K": K[:200, :200] * c, "y": np.sign(Z[:200, 0]), "C": 1 / c}, "alpha", 1 / c),
}


@pytest.mark.parametrize("route", LARGE_ROUTES)
def test_large_routes_scale_with_their_problem(route):
    in_units = []
    for c in (1.0, 1e-8, 1e8):
        solve, inputs, name, unit = LARGE_ROUTES[route](c)
        solution = solve(**inputs)
        assert route in solution.method
        in_units.append(solution[name] / unit)
    unscaled, *rescaled = in_units
    allowed_error = 1e-6 if name == "alpha" else 0
    assert np.array(rescaled) == pytest.approx(np.array([unscaled, unscaled]), rel=1e-6, abs=allowed_error)


def test_raw_tables():
    x, y = load_breast_cancer(return_X_y=True)
    x, y = x[::4], 2.0 * y[::4] - 1
    assert solvers.regression(Phi=x, y=y, gamma=100).evaluate("f", Phi=x) == pytest.approx(
        fitted_ridge(x, y, 100)[1], abs=1e-8
    )


@pytest.mark.parametrize("nu", [1e6, 1e9, 1e10, 1e11, 1e12])
def test_no_correlation_is_dropped_in_silence(nu):
    x = normal(0, 40, 3) * [4, 2, 1]
    try:
        assert len(solvers.cca(Phi=x, Psi=x, nu1=nu, nu2=nu)["lambda"]) == 3
    except SolverError as error:
        assert nu > 1e6 and ("left out" in str(error) or "only 0" in str(error))


def test_a_single_precision_gram_matrix_is_symmetric_and_has_its_rank():
    x = (load_digits().data[:300, 18:23] / 7).astype(np.float32)
    gram = x @ x.T
    gram[0, 1] = np.nextafter(gram[0, 1], np.float32(np.inf))
    solution = solvers.kpca(K=gram)
    assert (
        solution["lambda"] == pytest.approx(singular_values(centred(x)) ** 2, rel=1e-5)
        and "symmetric" in solution.method
    )


def test_views_and_scatter_matrices_keep_their_small_values():
    x = normal(0, 40, 3) * [1, 1, 1e6] + [0, 0, 1.7e9]
    solution = solvers.multi_view_kpca(Phi=[x[:, :2], x[:, 2:]], eta=[1, 4])
    assert solution["lambda"] == pytest.approx(singular_values(centred(x * [1, 1, 0.5])) ** 2)
    assert solution.evaluate("score", Phi=[x[:, :2], x[:, 2:]]) == pytest.approx(solution["e"], rel=1e-5)
    assert np.diag(solvers.subspace(X=x)["Lambda"]) == pytest.approx(singular_values(exact(x)) ** 2)
    assert np.diag(solvers.subspace(X=np.c_[x, x[:, 0]])["Lambda"]).tolist().index(0) == 3


def test_what_rounding_would_decide_is_refused():
    x, y = load_breast_cancer(return_X_y=True)
    with pytest.raises(SolverError, match="single precision"):
        solvers.regression(K=(x[::4] @ x[::4].T).astype(np.float32), y=y[::4], gamma=1)
    with pytest.raises(SolverError, match="scale the data"):
        solvers.regression(x=x, y=y, gamma=1, kernel="polynomial", nystrom=60)


@pytest.mark.parametrize("unit", [1e-8, 1.0, 1e8])
@pytest.mark.parametrize("assumed", ["sum_i y_i = 0", "sum_i y_i + a + b = 0"])
def test_an_assumed_equation_is_judged_beside_its_terms(assumed, unit):
    text = f"index i in 1..N; data y_i; data a, b; assume {assumed}; variable w; min J = sum_i (w - y_i)^2 + (a - b) w"
    solve = derive(text).solver()
    y = unit * np.random.default_rng(0).normal(size=30)
    scalars = {"a": unit * (0.1 + 0.2), "b": -unit * 0.3}
    assert solve(y=y - y.mean(), **scalars)["w"] == pytest.approx(-0.01 * unit)
    with pytest.raises(SolverError, match="breaks the assumption"):
        solve(y=y - y.mean() + 0.03 * unit, **scalars)


@pytest.mark.parametrize(
    ("assumed", "a", "c", "holds"),
    [
        ("(a - c)'(a - c) = 1", [1e5 + 3, 1e5], [1e5, 1e5], False),
        ("(a - c)'(a - c) = 1", [1e5 + 0.6, 1e5 + 0.8], [1e5, 1e5], True),
        ("a + c = 0", [1e9, 1], [-1e9, 8], False),
        ("norm(a - 3 c) = 0", [3000.3, 300.3], [1000.1, 100.1], True),
        ("a'c > 0", [0.1, 0.2, -0.3], [1, 1, 1], False),
        ("a'c <= 0", [0.1, 0.2, -0.3], [1, 1, 1], True),
    ],
)
def test_only_rounding_is_forgiven_in_an_assumption(assumed, a, c, holds):
    solve = derive(f"data a, c in R^n; assume {assumed}; variable w in R^n; min J = w'w - 2 a'w + c'c").solver()
    with nullcontext() if holds else pytest.raises(SolverError, match="breaks the assumption"):
        assert np.allclose(solve(a=a, c=c)["w"], a)
