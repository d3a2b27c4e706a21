"""Problems past the memory that their kernel needs, sparse inputs, and what is stored of both."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from scipy.spatial.distance import cdist

from symsvd import Solution, SolverError, solvers
from symsvd._api.solution import fitted_problem_of
from symsvd.kernels import RBF, Linear
from tests.helpers.derivations import derive
from tests.helpers.paths import STORED

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(1500, 3)), RANDOM.normal(size=(7, 3))
Y = np.sin(X[:, 0]) + 0.1 * RANDOM.normal(size=1500) + 2
FEW = scipy.sparse.random_array((40, 300), density=0.05, random_state=np.random.default_rng(0), format="csr")


def gauss(x, z, gamma=0.2):
    return np.exp(-gamma * cdist(x, z, "sqeuclidean"))


def bordered(k, y, ridge):
    """Solve ridge regression with a bias by NumPy. Return the multipliers and the bias."""
    ones = np.ones((len(y), 1))
    *alpha, b = np.linalg.solve(np.block([[k + np.diag(ridge * ones[:, 0]), ones], [ones.T, 0]]), np.r_[y, 0])
    return np.array(alpha), b


def peak_of(work):
    """Call the function. Return its value, and the most bytes that it held at once."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["regression", "classifier", "weighted_regression"])
def test_conjugate_gradients_where_the_kernel_does_not_fit(name, monkeypatch):
    y = np.sign(Y - 2) if name == "classifier" else Y
    is_weighted = name == "weighted_regression"
    weights = 1 + X[:, 1] ** 2 if is_weighted else np.ones(len(X))
    alpha, b = bordered(gauss(X, X), y, 0.1 / weights)
    solve = getattr(solvers, name)
    weighting = {"c": weights} if is_weighted else {}
    monkeypatch.setenv("SYMSVD_MEMORY_GIB", "0.012")
    solution = solve(x=X, y=y, gamma=10, kernel=RBF(0.2), **weighting)
    assert "conjugate gradients" in solution.method and solution.residual < 1e-8
    assert solution.evaluate("f", x=NEW) == pytest.approx(gauss(NEW, X) @ alpha + b, abs=1e-7)
    assert 1e-8 < solve(x=X, y=y, gamma=10, kernel=RBF(0.2), tol=1e-2, **weighting).residual < 1e-2


def test_an_indefinite_kernel_that_does_not_fit_is_refused(monkeypatch):
    monkeypatch.setenv("SYMSVD_MEMORY_GIB", "0.012")
    with pytest.raises(SolverError, match="memory"):
        solvers.regression(x=X, y=Y, gamma=10, kernel=lambda x, z: np.tanh(x @ z.T - 1))


def test_past_the_largest_packed_triangle(monkeypatch):
    for module in ("linear", "cholesky"):
        monkeypatch.setattr(f"symsvd._numeric.{module}.LARGEST_PACKED", 100)
    solution = solvers.regression(K=gauss(X, X), y=Y, gamma=10)
    assert "conjugate" in solution.method and solution["alpha"] == pytest.approx(
        bordered(gauss(X, X), Y, 0.1)[0], abs=1e-6
    )


@pytest.mark.parametrize("samples", [30, 400])
def test_nystrom_solves_the_problem_of_its_landmarks_and_reports_the_true_residual(samples):
    solution = solvers.regression(x=X, y=Y, gamma=10, kernel=RBF(1), nystrom=samples)
    landmarks = fitted_problem_of(solution).saved.fit.kernels["K"].landmarks
    root = np.linalg.cholesky(gauss(landmarks, landmarks, 1))

    def features(points):
        return scipy.linalg.solve_triangular(root, gauss(landmarks, points, 1), lower=True).T

    alpha, b = bordered(features(X) @ features(X).T, Y, 0.1)
    assert solution["b"] == pytest.approx(b) and len(landmarks) <= samples
    assert solution.evaluate("f", x=NEW) == pytest.approx(features(NEW) @ features(X).T @ alpha + b, abs=1e-6)
    true = np.linalg.norm(
        gauss(X, X, 1) @ solution["alpha"] + solution["alpha"] / 10 + solution["b"] - Y
    ) / np.linalg.norm(Y)
    assert true / 3 < solution.residual < 3 * true
    for exactly in ({"x": NEW, "kernel": RBF(1)}, {"K": gauss(NEW, X, 1)}):
        with pytest.raises(SolverError, match="its own approximation"):
            solution.evaluate("f", **exactly)


def test_nystrom_recovers_the_biases_of_eigenproblems():
    z = X + 0.3 * RANDOM.normal(size=X.shape)
    inputs = {"x": X[:700], "z": z[:700], "nu1": 1, "nu2": 1, "kernel": RBF(0.05), "rank": 2}
    near, exact = solvers.cca(**inputs, nystrom=200), solvers.cca(**inputs)
    assert all(near[name] == pytest.approx(exact[name], rel=1e-2) for name in ("lambda", "b", "c"))
    scores = solvers.kpca(x=X, kernel=RBF(0.05), rank=2, nystrom=200).evaluate("score", x=X)
    assert np.abs(scores.mean(axis=0)).max() < 1e-3 * scores.std()


def test_nystrom_does_not_overlook_a_small_far_cluster():
    x = X * 0.3
    x[5::100] = 50 + 0.01 * X[5::100]
    k = gauss(x, x, 0.02)
    k = k - k.mean(axis=0) - k.mean(axis=1)[:, None] + k.mean()
    try:
        solution = solvers.kpca(x=x, kernel=RBF(0.02), rank=2, nystrom=50)
    except SolverError as error:
        assert "too few" in str(error)
    else:
        alpha, value = solution["alpha"][:, 0], solution["lambda"][0]
        assert solution.residual > np.linalg.norm(k @ alpha - value * alpha) / value / 10


def test_new_points_are_streamed():
    solution = solvers.regression(x=X, y=Y, gamma=1, kernel=RBF(0.2))
    new = RANDOM.normal(size=(20_000, 3))
    values, peak = peak_of(lambda: solution.evaluate("f", x=new))
    assert (
        values[:5] == pytest.approx(gauss(new[:5], X) @ solution["alpha"] + solution["b"])
        and peak < 8 * 20_000 * 1500 / 10
    )


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.2)])
def test_sparse_points_stay_sparse(kernel):
    x = scipy.sparse.random_array((300, 200_000), density=2e-5, random_state=np.random.default_rng(0), format="csr")
    solve = solvers.regression
    values, peak = peak_of(lambda: solve(x=x, y=Y[:300], gamma=1, kernel=kernel).evaluate("f", x=x[:4]))
    used = x[:, np.unique(x.indices)].toarray()
    k = used @ used.T if kernel == Linear() else gauss(used, used)
    alpha, b = bordered(k, Y[:300], 1)
    assert values == pytest.approx(k[:4] @ alpha + b) and peak < 8 * 300 * 200_000 / 10


@pytest.mark.parametrize("n", [1999, 2000])
def test_a_sparse_system_that_minres_cannot_solve(n):
    x, y = np.random.default_rng(1).random((n, 2)), np.sin(np.arange(n))
    k = gauss(x, x, 500) * (cdist(x, x) < 0.06)
    alpha = solvers.regression(K=scipy.sparse.csr_array(k), y=y, gamma=100)["alpha"]
    assert alpha == pytest.approx(bordered(k, y, 0.01)[0], rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(("n", "copies"), [(1000, 10), (5200, 3)])
def test_every_copy_of_a_repeated_singular_value(n, copies):
    values = np.linspace(0, 0.8, n)
    values[:copies] = 0.9
    values[copies : copies + 25] = np.linspace(0.85, 0.89, 25)
    solution = solvers.svd(K=scipy.sparse.diags_array(values).tocsr(), rank=copies + 1)
    assert solution["lambda"] == pytest.approx([0.9] * copies + [0.89])


def test_a_laplacian_has_its_zero_first_and_stays_sparse():
    w = scipy.sparse.random_array((12_000, 12_000), density=1e-3, random_state=np.random.default_rng(0))
    a = (w + w.T - scipy.sparse.diags_array((w + w.T).sum(axis=1))).tocsr()
    solve = derive("data A in R^(N x N) symmetric; variable u in R^N; max J = u'A u s.t. lambda: u'u = 1").solver()
    expected = np.sort(scipy.sparse.linalg.eigsh(a, 2, which="LA", v0=1 + np.sin(np.arange(12_000)))[0])[::-1]
    assert solve(A=a, rank=2)["lambda"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("make", [np.array, scipy.sparse.csr_array])
def test_a_solution_does_not_follow_its_inputs(make):
    x, y = make(X[:30]), np.sign(Y[:30] - 2)
    solution = solvers.classifier(x=x, y=y, gamma=1, kernel=RBF(0.2))
    before = solution.evaluate("f", x=NEW)
    x *= 3
    y *= -1
    assert (solution.evaluate("f", x=NEW) == before).all()


def test_landmarks_and_sparse_points_are_saved(tmp_path):
    solution = solvers.regression(x=FEW, y=Y[:40], gamma=5, kernel=RBF(0.2), nystrom=10)
    solution.save(tmp_path / "s.npz")
    stored = Solution.load(STORED / "solution-3.npz")
    for copy in (Solution.load(tmp_path / "s.npz"), pickle.loads(pickle.dumps(solution))):
        assert copy.evaluate("f", x=FEW[:3]) == pytest.approx(solution.evaluate("f", x=FEW[:3]))
    # The file holds a fit of y = 0, 1, …, 39, whose errors are its multipliers over gamma = 5.
    points = fitted_problem_of(stored).saved.fit.inputs["x"]
    assert stored.evaluate("f", x=points) == pytest.approx(np.arange(40) - stored["alpha"] / 5)


def test_any_damaged_byte_is_an_error_or_harmless(tmp_path):
    path = tmp_path / "s.npz"
    solvers.regression(Phi=np.eye(3), y=[1, 2, 3], gamma=1).save(path)
    whole = path.read_bytes()
    refused = 0
    for at in range(whole.index(b"PK\x01\x02"), len(whole), 3):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            assert Solution.load(path)["alpha"] == pytest.approx([-0.5, 0, 0.5])
        except SolverError:
            refused += 1
    assert refused > 10
