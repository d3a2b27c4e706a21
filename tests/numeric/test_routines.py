"""The floating-point routines against dense NumPy and SciPy."""

import ast
import graphlib
import pathlib

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from scipy.spatial.distance import cdist

from symsvd import solvers
from symsvd._errors import SolverError
from symsvd._numeric import arrays, definite_systems, routes
from symsvd._numeric.eigen import solve_eigen
from symsvd._numeric.linear import solve_linear
from symsvd._numeric.memory import available_memory
from symsvd._numeric.nystrom import nystrom_grid
from symsvd._numeric.operators import diagonal, identity, kernel_matrix, matrix, ones, zeros
from symsvd.kernels import RBF, SNE, Linear
from tests.helpers.derivations import catalogue_derivation


def normal(*shape, seed=0):
    """Draw a read-only Gaussian array, the same for the same shape and seed."""
    values = np.random.default_rng([seed, *shape]).standard_normal(shape)
    values.flags.writeable = False  # So that a routine which writes to its input fails.
    return values


def rbf(x, z, gamma=0.2):
    return np.exp(-gamma * cdist(x, z, "sqeuclidean"))


def with_singular_values(values, rows, columns):
    u, v = np.linalg.qr(normal(rows, len(values)))[0], np.linalg.qr(normal(columns, len(values), seed=1))[0]
    return (u * values) @ v.T


def with_eigenvalues(values, n):
    u = np.linalg.qr(normal(n, len(values)))[0]
    return (u * values) @ u.T


def assemble(grid):
    """Write a grid of operators out, by their products with the identity."""
    return np.block([[block @ np.eye(block.shape[1]) for block in row] for row in grid])


def block_diagonal(*blocks):
    grid = [[zeros(left.shape[0], right.shape[0]) for right in blocks] for left in blocks]
    for i, block in enumerate(blocks):
        grid[i][i] = block
    return grid


def cyclic(upper, lower):
    n, m = upper.shape
    return [[zeros(n, n), upper], [lower, zeros(m, m)]]


def svd(m, rank=None, centre=False, **options):
    borders = [np.ones((n, 1)) if centre else None for n in m.shape]
    return solve_eigen(cyclic(m, m.T), block_diagonal(*map(identity, m.shape)), borders, rank, True, **options)


def eigh(k, rank=None, centre=False, positive=True, **options):
    n = k.shape[0]
    return solve_eigen([[k]], [[identity(n)]], [np.ones((n, 1)) if centre else None], rank, positive, **options)


def bordered(h, border):
    return [[h, border], [border.T, zeros(border.shape[1], border.shape[1])]]


def check_linear(blocks, method, columns=2):
    """Require that the system gets this method, and the solution that NumPy finds."""
    right = [normal(row[0].shape[0], columns, seed=i) for i, row in enumerate(blocks)]
    unknowns, used = solve_linear(blocks, right)
    expected = np.linalg.solve(assemble(blocks), np.vstack(right))
    assert_allclose(np.vstack(unknowns), expected, atol=1e-8 * np.abs(expected).max())
    assert method in used


def check_eigen(a, b, borders, rank, method, positive=True):
    """Require that the pencil gets this method, NumPy's eigenvalues, and independent vectors off the borders."""
    values, vectors, used = solve_eigen(a, b, borders, rank, positive)
    sizes = [row[0].shape[0] for row in a]
    complements = [
        np.eye(size) if border is None else scipy.linalg.null_space(border.T)
        for size, border in zip(sizes, borders, strict=True)
    ]
    q = scipy.linalg.block_diag(*complements)
    left, right = q.T @ assemble(a) @ q, q.T @ assemble(b) @ q
    z = np.vstack(vectors)
    expected = np.linalg.eigvals(np.linalg.solve(right, left))
    size = np.abs(expected).max()
    expected = np.sort(expected.real[(np.abs(expected.imag) < 1e-9 * size) & (np.abs(expected) > 1e-6 * size)])
    if positive:
        expected = expected[expected > 0]
    assert_allclose(values, expected[::-1][:rank], atol=1e-9 * size)
    z = z / np.linalg.norm(z, axis=0)
    assert_allclose(q @ (q.T @ z), z, atol=1e-10)
    assert np.abs(left @ q.T @ z - right @ q.T @ z * values).max() < 1e-8 * np.linalg.norm(left)
    assert np.linalg.svd(z, compute_uv=False)[-1] > 1e-6
    assert method in used


def test_operator_algebra():
    p, q, d, x = normal(7, 3), normal(7, 7), normal(7), normal(7, 2)
    op = np.float64(2) * diagonal(d) @ matrix(p) @ matrix(p).T - matrix(q).T / 4 + ones(7) @ ones(7).T
    op = -op + identity(7) * 3 + zeros(7, 7)
    expected = -(2 * np.diag(d) @ p @ p.T - q.T / 4 + 1) + 3 * np.eye(7)
    assert_allclose(op.dense(), expected)
    assert_allclose(op @ x, expected @ x)
    assert_allclose(x.T @ op, x.T @ expected)
    assert op.diagonal_entries() is None
    assert_allclose((diagonal(d) @ diagonal(d) + identity(7)).diagonal_entries(), d * d + 1)
    with pytest.raises(SolverError, match="shapes"):
        matrix(p) @ matrix(p)


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.csr_array])
def test_a_transposed_input_is_the_same_matrix(wrap):
    p = wrap(normal(5, 3))
    assert not (matrix(p.T) - matrix(p).T).terms


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.csr_array, aslinearoperator])
def test_nan_is_reported_by_name(wrap):
    k = np.eye(6)
    k[1, 4] = np.nan
    with pytest.raises(SolverError, match="Omega contains NaN"):
        solve_linear([[matrix(wrap(k), "Omega") + identity(6)]], [np.ones((6, 1))])
    with pytest.raises(SolverError, match="Omega contains NaN"):
        svd(matrix(wrap(k), "Omega"))


def test_too_large_is_refused_before_allocation(monkeypatch):
    with pytest.raises(SolverError, match=r"explicit features.*LinearOperator.*nystrom="):
        identity(10**7).dense()
    monkeypatch.setattr("symsvd._numeric.memory.available_memory", lambda: 2.0**25)
    with pytest.raises(SolverError, match="memory"):
        eigh(kernel_matrix(RBF(1), normal(5000, 2)), 2)


@pytest.mark.parametrize("n", [1, 2, 7, 128, 257, 300])
def test_bordered_definite_system(n):
    k = kernel_matrix(RBF(0.2), normal(n, 3))
    y = diagonal(np.sign(normal(n)))
    check_linear(bordered(y @ k @ y + identity(n) / 10, y @ ones(n)), "Cholesky")
    assert_allclose(k.dense(), rbf(normal(n, 3), normal(n, 3)), atol=1e-13)


@pytest.mark.parametrize("size", [1e-60, 1.0, 1e60])
@pytest.mark.parametrize("gamma", [0.01, 10.0, 1e3, 1e5])
def test_single_precision_factors_give_double_precision_solutions(gamma, size, monkeypatch):
    monkeypatch.setattr(definite_systems, "_SMALLEST_MIXED_PRECISION", 0)
    h = kernel_matrix(RBF(0.2), normal(201, 3)) + identity(201) / gamma
    y = normal(201, 1)
    (alpha, bias), method = solve_linear(bordered(size * h, ones(201)), [y, np.zeros((1, 1))])
    expected = np.linalg.solve(assemble(bordered(h, ones(201))), np.vstack([y, [0]]))
    assert_allclose(np.vstack([size * alpha, bias]), expected, atol=1e-12 * gamma * (1 + gamma) + 1e-14)
    assert method == "Cholesky"


@pytest.mark.parametrize("n", range(40, 50))
def test_single_precision_does_not_hide_a_singular_system(n, monkeypatch):
    monkeypatch.setattr(definite_systems, "_SMALLEST_MIXED_PRECISION", 0)
    h = matrix(with_eigenvalues([100, 5, -1], n)) + identity(n)
    with pytest.raises(SolverError, match="singular"):
        solve_linear([[h]], [h @ normal(n, 1)])


def test_views_with_scaled_rows_in_any_order():
    x, z = normal(150, 3), normal(90, 3)
    g, e, f = matrix(rbf(x, z)), matrix(normal(150, 2)), matrix(normal(90, 2))
    blocks = [
        [zeros(2, 2), e.T, f.T],
        [-2 * e, -2 * (matrix(rbf(x, x)) + diagonal(1 + normal(150) ** 2)), -2 * g],
        [5 * f, 5 * matrix(rbf(z, x)), 5 * matrix(rbf(z, z)) + identity(90)],
    ]
    check_linear(blocks, "Cholesky")


def test_indefinite_and_unsymmetric_systems():
    g = normal(40, 40)
    check_linear(bordered(matrix(g) + identity(40), ones(40)), "LU")
    check_linear(bordered(matrix(g + g.T) + identity(40), ones(40)), "LU")
    check_linear([[identity(40), matrix(g)], [matrix(g).T, identity(40)]], "LU")
    for size in 1e-20, 1e20:
        check_linear(bordered(size * matrix(g), ones(40)), "LU")


def test_singular_systems():
    g, p, unit = normal(30, 30), matrix(normal(30, 3)), matrix(np.full((30, 1), 30**-0.5))
    shift = np.linalg.svd(g, compute_uv=False)[2] * identity(30)
    for blocks in (
        [[shift, matrix(g)], [matrix(g).T, shift]],
        [[p @ p.T]],
        [[matrix((p @ p.T).dense())]],
        [[identity(30) - unit @ unit.T]],
        bordered(matrix(g @ g.T) + identity(30), matrix(np.ones((30, 2)))),
        bordered(p @ p.T + identity(30), matrix(np.ones((30, 2)))),
        [[zeros(3, 3)]],
    ):
        with pytest.raises(SolverError, match="singular"):
            solve_linear(blocks, [np.ones((row[0].shape[0], 1)) for row in blocks])


def test_systems_on_explicit_features():
    p, q, f = matrix(normal(200, 5)), matrix(normal(120, 5)), matrix(normal(9, 5))
    y, weights = diagonal(np.sign(normal(200))), diagonal(0.1 + normal(200) ** 2)
    check_linear(bordered(y @ p @ p.T @ y + weights, y @ ones(200)), "QR")
    g = p @ f.T @ f @ q.T
    check_linear([[identity(200), g], [g.T, -3 * identity(120)]], "QR")


def test_features_of_very_different_sizes():
    x, y = normal(300, 3) * [1e4, 1, 1e-3] + [1e5, 2000, 0], normal(300, 1)
    k = kernel_matrix(Linear(), x)
    centred = x - x.mean(axis=0)
    right = [y, np.zeros((1, 1))]
    w = np.linalg.solve(centred.T @ centred + np.eye(3), centred.T @ y)
    (alpha, _), _ = solve_linear(bordered(k + identity(300), ones(300)), right)
    assert_allclose(alpha, y - y.mean() - centred @ w, atol=1e-11)


def test_large_system_with_a_graded_diagonal():
    d, y = np.logspace(0, 8, 3000), normal(3000, 1)
    assert_allclose(solve_linear([[diagonal(d)]], [y])[0][0], y / d[:, None])


def test_memory_mapped_features(tmp_path):
    n = 60_000
    features = np.memmap(tmp_path / "features", np.float32, "w+", shape=(n, 4))
    features[:] = normal(n, 4) + 100
    k, y = kernel_matrix(Linear(), features), normal(n, 1)
    centred = features - features.mean(axis=0, dtype=float)
    (alpha, _), _ = solve_linear(bordered(k + identity(n), ones(n)), [y, np.zeros((1, 1))])
    assert_allclose(centred.T @ alpha, np.linalg.solve(centred.T @ centred + np.eye(4), centred.T @ y), 1e-6)
    assert_allclose(eigh(k, centre=True)[0], np.linalg.svd(centred, compute_uv=False) ** 2, 1e-10)


@pytest.mark.parametrize(("below", "method"), [(-1.0, "MINRES"), (-0.5, "GCROT")])
def test_large_sparse_system(below, method):
    n = 3000
    k = scipy.sparse.diags([below, 2.5, -1.0], [-1, 0, 1], shape=(n, n), format="csr")
    y = normal(n, 1)
    for source in k, LinearOperator((n, n), k.dot, None if below == -1 else k.T.dot):
        (alpha, bias), used = solve_linear(bordered(matrix(source), ones(n)), [y, np.zeros((1, 1))])
        assert_allclose(k @ alpha + bias, y, atol=1e-8)
        assert abs(alpha.sum()) < 1e-7 and used == method


def test_consistent_singular_sparse_system():
    d = np.r_[0.0, np.ones(1500), np.full(1500, 2.0)]
    with pytest.raises(SolverError, match="singular"):
        solve_linear([[matrix(scipy.sparse.diags(d))]], [d[:, None]])


@pytest.mark.parametrize("shape", [(60, 40), (40, 60), (40, 40), (5000, 40)])
@pytest.mark.parametrize("spectrum", [np.logspace(0, -12, 40), [3, 2, 1], [2] * 20 + [1] * 20])
def test_all_singular_triplets(shape, spectrum):
    m = with_singular_values(spectrum, *shape)
    values, (u, v), _ = svd(matrix(m))
    assert_allclose(values, spectrum, atol=1e-13)
    assert_allclose((u * values) @ v.T, m, atol=1e-13)
    for vectors in u, v:
        assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-11)


SPECTRA = {
    "flat": np.linspace(2, 1, 450),
    "steep": np.logspace(0, -30, 60),
    "repeated": np.r_[[5.0] * 13, np.linspace(3, 0.1, 400)],
    "constant": np.ones(450),
}


@pytest.mark.parametrize("name", SPECTRA)
def test_leading_values_by_krylov(name, monkeypatch):
    monkeypatch.setattr(routes, "_LARGEST_DENSE_RETRY", 0)
    spectrum = SPECTRA[name]
    m, k = with_singular_values(spectrum, 500, 450), with_eigenvalues(spectrum, 450)
    values, (u, v), method = svd(matrix(m), 16)
    eigenvalues, (z,), symmetric_method = eigh(matrix(k), 16)
    assert "Lanczos" in method and "Lanczos" in symmetric_method
    assert_allclose([values, eigenvalues], [spectrum[:16]] * 2, atol=1e-10)
    for residual in m @ v - u * values, m.T @ u - v * values, k @ z - z * eigenvalues:
        assert np.abs(residual).max() < 1e-9
    for vectors in u, v, z:
        assert_allclose(vectors.T @ vectors, np.eye(16), atol=1e-11)


def test_no_convergence_is_an_error(monkeypatch):
    monkeypatch.setattr(routes, "_LARGEST_DENSE_RETRY", 0)
    monkeypatch.setattr(routes, "product_budget", lambda size: 20)
    with pytest.raises(SolverError, match="did not converge"):
        svd(matrix(normal(500, 450)), 3)


@pytest.mark.parametrize("n", [2, 30, 450])
def test_too_few_values(n):
    for constant in matrix(np.full((n, n), 0.1)), 0.1 * ones(n) @ ones(n).T, zeros(n, n):
        for solve in svd, eigh:
            with pytest.raises(SolverError, match="no positive eigenvalue"):
                solve(constant, 1, centre=True)
    for solve in svd, eigh:
        with pytest.raises(SolverError, match="only 2 positive"):
            solve(matrix(with_eigenvalues([2, 1], n)), 3)


def test_negative_values_beyond_the_zeros():
    values, _, _ = eigh(matrix(with_eigenvalues([2, -1, -3], 450)), 2, positive=False)
    assert_allclose(values, [2, -1])


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.coo_array, aslinearoperator, None])
@pytest.mark.parametrize("positive", [True, False])
def test_weighted_centred_singular_triplets(wrap, positive):
    m = matrix(wrap(normal(30, 20))) if wrap else matrix(normal(30, 4)) @ matrix(normal(20, 4)).T
    b = block_diagonal(diagonal(-1 - normal(30) ** 2), 3 * identity(20))
    check_eigen(cyclic(-2 * m, 5 * m.T), b, [np.ones((30, 1)), normal(20, 2)], None, "SVD", positive)
    with pytest.raises(SolverError, match="rank 0"):
        solve_eigen(cyclic(m, m.T), b, [None, None], None, positive)


def test_features_of_condition_1e10():
    spectrum = np.logspace(0, -10, 12)
    p = with_singular_values(spectrum, 9000, 12)
    q = np.linalg.qr(normal(7000, 12))[0]
    values, (u, _), _ = svd(matrix(p) @ matrix(q).T)
    assert_allclose(values, spectrum, rtol=1e-6)
    assert_allclose(u.T @ u, np.eye(12), atol=1e-11)


@pytest.mark.parametrize(("n", "method"), [(40, "dense symmetric"), (420, "Lanczos")])
def test_symmetric_with_a_diagonal(n, method):
    k = kernel_matrix(RBF(0.2), normal(n, 3)) / 2 + matrix(rbf(normal(n, 2), normal(n, 2)))
    check_eigen([[k]], [[diagonal((k @ np.ones((n, 1)))[:, 0])]], [np.ones((n, 1))], 4, method)


def test_symmetric_blocks_with_a_definite_right_side():
    g, k, h = matrix(normal(20, 15)), matrix(np.cov(normal(20, 50))), matrix(np.cov(normal(15, 50)))
    a = [[k, g], [-3 * g.T, -3 * h]]
    check_eigen(a, block_diagonal(k + identity(20), -h), [None, np.ones((15, 1))], None, "definite", False)


@pytest.mark.parametrize("nu", [0.0, 2.0])
@pytest.mark.parametrize(
    ("n", "kernel", "rank", "method"),
    [(40, RBF(0.3), 5, "roots"), (410, RBF(0.3), 3, "Arnoldi"), (60, Linear(), None, "QR")],
)
def test_two_cyclic(nu, n, kernel, rank, method):
    x = normal(n, 3)
    first, second = kernel_matrix(kernel, x), kernel_matrix(kernel, np.sin(x[:, :2]) + 0.3 * normal(n, 2))
    b = block_diagonal(nu * first + identity(n), 2 * nu * second + identity(n))
    check_eigen(cyclic(second, first), b, [np.ones((n, 1))] * 2, rank, method)


def test_two_cyclic_with_repeated_values():
    spectrum = np.r_[[3.0] * 10, np.logspace(0, -3, 50)]
    first, second = with_eigenvalues(spectrum, 410), with_eigenvalues(spectrum**2, 410)
    b = block_diagonal(identity(410), identity(410))
    values, (z, _), method = solve_eigen(cyclic(matrix(second), matrix(first)), b, [None, None], 12, True)
    assert_allclose(values, spectrum[:12] ** 1.5)
    assert np.linalg.matrix_rank(z, 1e-4) == 12 and "Arnoldi" in method


def test_general_pencil():
    a, b = matrix(normal(25, 25)), matrix(normal(25, 25, seed=1))
    check_eigen([[a]], [[b]], [np.ones((25, 1))], None, "QZ", positive=False)


@pytest.mark.parametrize("seed", range(10))
def test_general_pencil_drops_only_what_is_not_real_finite_and_nonzero(seed):
    nilpotent, rotation = np.eye(2, k=1), [[1, 1], [-1, 1]]
    a = scipy.linalg.block_diag(3 * np.eye(4), -1, nilpotent, rotation, np.eye(2), 0)
    b = scipy.linalg.block_diag(np.eye(4), 1, np.eye(2), np.eye(2), nilpotent, 0)
    left, right = normal(12, 12, seed=seed), normal(12, 12, seed=seed + 50)
    a, b = left @ a @ right, left @ b @ right
    values, (z,), _ = solve_eigen([[matrix(a)]], [[matrix(b)]], [None], None, False)
    assert_allclose(values, [3, 3, 3, 3, -1])
    assert_allclose(a @ z, b @ z * values, atol=1e-8)
    assert np.linalg.matrix_rank(z, 1e-6) == 5


@pytest.mark.parametrize("n", [2, 3])
def test_a_defective_value_comes_once_for_its_one_vector(n):
    p = normal(n, n)
    assert_allclose(eigh(matrix(p @ (2 * np.eye(n) + np.eye(n, k=1)) @ np.linalg.inv(p)))[0], [2])


def test_products_that_cancel_have_rank_zero():
    p, q, u = normal(100, 2), normal(80, 2), np.linalg.qr(normal(50, 6))[0]
    with pytest.raises(SolverError, match="rank 0"):
        svd(matrix(np.hstack([p, p])) @ matrix(np.hstack([q, -q])).T)
    first, second = (matrix(x @ x.T) for x in (u[:, :3] * [1, 1e-2, 1e-4], u[:, 3:]))
    with pytest.raises(SolverError, match="rank 0"):
        solve_eigen(cyclic(second, first), block_diagonal(identity(50), identity(50)), [None] * 2, None, True)


@pytest.mark.parametrize("by_tiles", [False, True])
@pytest.mark.parametrize("columns", [1, 8, 20])
@pytest.mark.parametrize("order", "CF")
def test_block_products_on_either_kind_of_processor(monkeypatch, by_tiles, columns, order):
    monkeypatch.setattr(arrays, "_multiplies_tiles_in_place", lambda: by_tiles)
    values, x, out = np.array(normal(300, 4200), order=order), normal(4200, columns), np.ones((300, columns))
    arrays.add_product(out, values, x)
    assert_allclose(out, 1 + values @ x, atol=1e-10)


def test_singular_pencil():
    a, b = np.array([[0, 1, 0], [0, 0, 0], [0, 0, 1]]), np.array([[1, 0, 0], [0, 0, 1], [0, 0, 0]])
    left, right = normal(3, 3), normal(3, 3, seed=1)
    with pytest.raises(SolverError, match="every lambda"):
        solve_eigen([[matrix(left @ a @ right)]], [[matrix(left @ b @ right)]], [None], None, False)


@pytest.mark.parametrize("kernel", [RBF(0.1), SNE(3.0)])
def test_nystrom_singular_values(kernel):
    x, z = normal(500, 3), normal(400, 3)
    solution = solvers.svd(x=x, z=z, kernel=kernel, rank=4, nystrom=100)
    assert_allclose(solution["lambda"], np.linalg.svd(kernel(x, z), compute_uv=False)[:4], rtol=2e-3)
    assert "Nyström" in solution.method


def test_nystrom_refuses_a_useless_approximation():
    with pytest.raises(SolverError, match="too few"):
        solvers.svd(x=normal(500, 10), z=normal(400, 10), kernel=RBF(2.0), rank=4, nystrom=30)


def test_nystrom_samples_only():
    x = normal(500, 3)
    sizes = []

    def kernel(first, second):
        sizes.append(len(first) * len(second))
        return rbf(first, second)

    values = solvers.kpca(x=x, kernel=kernel, rank=3, nystrom=80)["lambda"]
    centring = np.eye(500) - 1 / 500
    assert_allclose(values, np.linalg.eigvalsh(centring @ rbf(x, x) @ centring)[::-1][:3], rtol=2e-3)
    assert max(sizes) <= 500 * 96
    with pytest.raises(SolverError, match="nystrom= serves only"):
        nystrom_grid([[matrix(normal(50, 50))]], 10, 3)


def names_defined_by(statement):
    """List the names that a top-level definition or assignment binds."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets = [statement.target] if isinstance(statement, ast.AnnAssign) else getattr(statement, "targets", [])
    nodes = [node for target in targets for node in ast.walk(target)]
    return [node.id for node in nodes if isinstance(node, ast.Name)]


def test_the_files_can_be_concatenated():
    module_by_name = {}
    imports = {}
    for path in pathlib.Path(arrays.__file__).parent.rglob("*.py"):
        imports[path.stem] = set()
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("symsvd._numeric."):
                imports[path.stem].add(node.module.rpartition(".")[2])
            for name in names_defined_by(node):
                assert module_by_name.setdefault(name, path.stem) == path.stem, name
    graphlib.TopologicalSorter(imports).prepare()


def test_the_setting_lowers_the_memory_here_and_in_an_export(monkeypatch):
    module = {}
    exec(catalogue_derivation("regression").export(), module)
    assert "psutil" not in catalogue_derivation("regression").export().replace("psutil does not", "")
    x = np.linspace(0, 1, 3000)
    monkeypatch.setenv("SYMSVD_MEMORY_GIB", "0.01")
    for solve in (catalogue_derivation("regression").solver(), module["solve"]):
        assert "conjugate gradients" in solve(x=x, y=x, gamma=1, kernel=RBF()).method
    with pytest.raises(ValueError, match=r"0\.01 GiB is available"):
        catalogue_derivation("kpca").solver()(x=x, kernel=RBF())
    monkeypatch.setenv("SYMSVD_MEMORY_GIB", "4 GB")
    with pytest.raises(SolverError, match="must be a positive number"):
        available_memory()
