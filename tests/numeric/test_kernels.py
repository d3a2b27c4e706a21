"""Kernel functions against their formulas, evaluated one pair at a time."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from symsvd import SolverError, solvers
from symsvd._numeric.kernel_matrices import new_columns, new_rows
from symsvd._numeric.kernels import RBF, SNE, Cosine, Exponential, Linear, Polynomial, T, as_kernel, parse_kernel
from symsvd._numeric.operators import kernel_matrix

X, Z = np.random.default_rng(0).normal(size=(140, 3)), np.random.default_rng(1).normal(size=(9, 3))
FORMULAS = [
    (Linear(), lambda x, z: x @ z),
    (Polynomial(3, 0.5, 2.0), lambda x, z: (0.5 * x @ z + 2) ** 3),
    (RBF(0.3), lambda x, z: np.exp(-0.3 * np.sum((x - z) ** 2))),
    (Exponential(0.3), lambda x, z: np.exp(0.3 * x @ z)),
    (Cosine(), lambda x, z: x @ z / np.linalg.norm(x) / np.linalg.norm(z)),
    (SNE(2.0), lambda x, z: np.exp(-np.sum((x - z) ** 2) / 4)),
    (T(), lambda x, z: 1 / (1 + np.sum((x - z) ** 2))),
]


def table(formula, first, second):
    """Evaluate the formula on each pair of points."""
    return np.array([[formula(x, z) for z in second] for x in first])


@pytest.mark.parametrize(("kernel", "formula"), FORMULAS)
def test_values_on_training_and_new_points(kernel, formula):
    expected = table(formula, X, Z)
    sums = expected.sum(axis=1, keepdims=True) if isinstance(kernel, SNE | T) else 1
    expected /= sums
    assert_allclose(kernel(X, Z), expected, atol=1e-12)
    assert_allclose(kernel_matrix(kernel, X, Z).dense(), expected, atol=1e-12)
    assert_allclose(kernel_matrix(kernel, X).dense(), kernel(X, X), atol=1e-12)
    assert_allclose(new_rows(kernel, X[:4], X, Z).dense(), expected[:4], atol=1e-12)
    assert_allclose(new_columns(kernel, Z[:2], X, Z).dense(), expected[:, :2], atol=1e-12)
    assert_allclose(new_columns(kernel, Z + 1, X, Z).dense(), table(formula, X, Z + 1) / sums, atol=1e-12)
    assert pickle.loads(pickle.dumps(kernel)) == kernel


def test_points_far_from_the_origin_and_from_each_other():
    for x in X[:20] + 1e8, np.vstack([X[:10] + 1e8, X[:10] - 1e8]):
        assert_allclose(RBF(0.3)(x, x), table(FORMULAS[2][1], x, x), atol=1e-12)
    assert_allclose(SNE(0.01)(X + 100, Z).sum(axis=1), 1)


@pytest.mark.parametrize("n", [1, 2, 3, 5])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_functions_of_pairs_and_of_matrices_when_shapes_coincide(n, d):
    x, z = X[:n, :d], Z[:n, :d]
    for _, formula in FORMULAS:
        assert_allclose(as_kernel(formula)(x, z), table(formula, x, z))
    assert_allclose(as_kernel(lambda a, b: (a @ b.T + 1) ** 2)(x, z), (x @ z.T + 1) ** 2)
    assert_allclose(as_kernel(lambda a, b: np.einsum("id,jd->ij", a, b))(x, z), x @ z.T)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, z: x @ z.T / np.linalg.norm(x), "different values"),
        (lambda x, z: x - z, "must be f"),
        (lambda x, z: None, "returned None"),
        (lambda x, z: np.nan, "NaN"),
        (Exponential(1e4), "infinity"),
        (RBF, r"write RBF\(\)"),
        (5, "must be a function"),
        ("gauss", "unknown kernel"),
        (RBF("scale"), "training points"),
    ],
)
def test_unusable_kernels(function, message):
    with pytest.raises(SolverError, match=message):
        kernel_matrix(function, X, Z).dense()


def test_a_function_that_normalises_itself_has_no_new_columns():
    def normalised(x, z):
        return T()(x, z)

    assert_allclose(new_rows(normalised, X[:2], X, Z).dense(), T()(X, Z)[:2])
    with pytest.raises(SolverError, match="depends on the other points"):
        new_columns(normalised, Z[:2], X, Z)


def test_parse_kernel():
    assert parse_kernel("rbf:gamma=0.5") == RBF(0.5)
    assert parse_kernel("Polynomial: degree=3, coef0=1") == Polynomial(3, 1.0, 1.0)
    assert parse_kernel("t") == T()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gauss", "unknown kernel"),
        ("rbf:sigma=1", "no parameter 'sigma'"),
        ("rbf:gamma=1/2", "must be a number"),
        ("rbf:gamma=1,gamma=2", "twice"),
        ("rbf:gamma=-1", "positive"),
        ("sne:gamma=nan", "finite"),
        ("polynomial:degree=2.5", "whole"),
    ],
)
def test_unusable_kernel_texts(text, message):
    with pytest.raises(SolverError, match=message):
        parse_kernel(text)


@pytest.mark.parametrize("offset", [1e6, 1.7e9])
def test_sparse_points_far_from_the_origin_lose_no_digits(offset):
    times = np.random.default_rng(0).uniform(0, 10, 600) + offset
    x = scipy.sparse.csr_array((times, (np.arange(600), np.zeros(600, int))), shape=(600, 2000))
    assert np.allclose(RBF(0.5)(x, x), np.exp(-0.5 * (times[:, None] - times) ** 2), 0, 1e-12)
    assert RBF("scale").scaled_to(x[:, :1]).gamma == pytest.approx(1 / times.var())


@pytest.mark.parametrize("kind", [RBF, Linear, Cosine])
@pytest.mark.parametrize("method", ["__call__", "_evaluate"])
def test_a_subclass_is_not_taken_for_its_parent(kind, method):
    twice = type("Twice", (kind,), {method: lambda self, x, z: 2 * getattr(kind, method)(self, x, z)})
    x = np.random.default_rng(0).normal(size=(9, 2))
    assert np.allclose(new_rows(as_kernel(twice()).scaled_to(x), x, x).dense(), 2 * kind()(x, x))


@pytest.mark.parametrize("kind", [RBF, SNE, Exponential])
def test_a_width_that_is_not_given_comes_from_the_points(kind):
    x = 50 * np.random.default_rng(0).normal(size=(9, 2))
    spread = 2 * x.var()
    given = kind(spread**0.5 if kind is SNE else 1 / spread)
    assert np.allclose(kind()(x, x), given(x, x))
    assert np.allclose(kind().scaled_to(x)(x[:3], x), given(x[:3], x))
    with pytest.raises(SolverError, match=r"scaled_to\(training_points\)"):
        kind()(x[:3], x)


def test_a_feature_map_has_one_width_for_all_its_points():
    random = np.random.default_rng(0)
    first, second, y = random.normal(size=(7, 2)), 30 * random.normal(size=(5, 2)), random.normal(size=12)
    pooled = RBF(1 / (2 * np.vstack([first, second]).var()))
    tasks = {"x": [first, second], "y": [y[:7], y[7:]], "gamma": 5, "nu": 2}
    expected = solvers.multi_task(**tasks, kernel=pooled).evaluate("f", x=first)
    assert np.allclose(solvers.multi_task(**tasks, kernel="rbf").evaluate("f", x=first), expected)


def test_each_feature_map_has_a_separate_width():
    random = np.random.default_rng(0)
    views = [random.normal(size=(7, 2)), 30 * random.normal(size=(7, 3))]
    y = random.normal(size=7)
    widths = [RBF(1 / (view.shape[1] * view.var())) for view in views]
    known = {"x": views, "y": y, "gamma": 5, "eta": [1, 1]}
    assert np.allclose(solvers.multi_view(**known, kernel="rbf")["e"], solvers.multi_view(**known, kernel=widths)["e"])
