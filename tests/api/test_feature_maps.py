"""Feature maps: in problem files, as Python functions, and in the nonlinear SVD."""

import math

import numpy as np
import pytest

import symsvd
from symsvd import kernels
from symsvd._api.maps.kernel_formulas import of_two_points
from tests.helpers.derivations import catalogue_derivation, derive

LINES = (
    "index i in 1..N; index j in 1..M; data A in R^(N x M); data C in R^(M x N); "
    "let x_i = row(A, i); let z_j = col(A, j);"
)
KERNEL = "; kernel K_ij = phi(x_i)' psi(z_j)"
A = np.random.default_rng(0).normal(size=(7, 4))
W = np.random.default_rng(1).normal(size=(5, 3))


@pytest.mark.parametrize(
    "maps", ["feature phi(x_i) = C'x_i; feature psi(z_j) = z_j", "feature phi(x_i) = x_i; feature psi(z_j) = C z_j"]
)
def test_either_side_asks_for_a_generalised_inverse(maps):
    d = derive(LINES + maps + KERNEL)
    assert d.when("K = A") == "A C A = A"
    assert d.maps[0].kernel == "K = A C A"
    assert d.check("K = A given C = inv(A'A) A'").assumptions == ["A'A is invertible"]
    assert d.check("K = A given C = A'").verdict == "refuted"
    assert derive(LINES + "assume A C A = A;" + maps + KERNEL).when("K = A") == "always"


def test_a_square_inverse_and_maps_from_factors():
    square = derive((LINES + "feature phi(x_i) = C'x_i; feature psi(z_j) = z_j" + KERNEL).replace("M", "N"))
    assert square.check("K = A given C = inv(A)").assumptions == ["A is invertible"]
    factors = (
        "data U in R^(N x s); data V in R^(M x s); data S in R^(s x s) diagonal > 0; "
        "assume A = U S V', U'U = eye(s), V'V = eye(s);"
    )
    d = derive(
        LINES + factors + "feature phi(x_i) = inv(sqrt(S)) V'x_i; feature psi(z_j) = inv(sqrt(S)) U'z_j" + KERNEL
    )
    assert (d.when("K = A"), d.check("K = A").verdict, d.maps[0].space) == ("always", "proved", "s")


def test_induced_kernels_are_simplified_and_identities_are_named():
    assert catalogue_derivation("polynomial_map").maps[2].kernel == "chi(u_i)' chi(u_k) = (1 + u_i' u_k)^2"
    assert (
        catalogue_derivation("attention_maps").maps[2].kernel
        == "wave(x_i)' wave(x_j) = ones(d)' cos(W_f x_i - W_f x_j)"
    )
    assert "angle addition" in catalogue_derivation("attention_maps").certificates()
    d = derive(
        "index i, j in 1..N; data x_i in R^p; data W in R^(d x p); feature f(x_i) = exp(W x_i - ||x_i||^2/2 ones(d));"
        "prove f(x_i)' f(x_j) = exp(-(x_i'x_i + x_j'x_j)/2) ones(d)' exp(W (x_i + x_j));"
        "refute f(x_i)' f(x_j) = ones(d)' exp(W (x_i + x_j)); refute elu(x_i) = relu(x_i)"
    )
    assert [claim.verdict for claim in d.claims] == ["proved", "refuted", "refuted"]
    assert "products of exponentials" in d.text()
    assert "exp(" in str(d.claims[1].counterexample)


def plane(x):
    return np.array([x[0] ** 2, np.sqrt(2) * x[0] * x[1], x[1] ** 2])


def quadratic(x):
    return np.concatenate([[1], math.sqrt(2) * x, np.outer(x, x).ravel()])


def wave(x):
    return np.concatenate([np.cos(W @ x), np.sin(W @ x)])


def branching(x):
    return x if x[0] > 0 else -x


@pytest.mark.parametrize(
    ("phi", "kernel", "verdict", "points"),
    [
        (plane, lambda x, z: (x @ z) ** 2, "proved", "2"),
        (plane, lambda x, z: x @ z, "refuted", "2"),
        (quadratic, lambda x, z: (1 + np.dot(x, z)) ** 2, "proved", "p"),
        (wave, lambda x, z: np.cos(W @ (x - z)).sum(), "proved", "3"),
        (wave, lambda x, z: np.cos(W @ (x + z)).sum(), "evidence against", "3"),
        (lambda x: x * x / len(x), lambda x, z: (x * x) @ (z * z) / 4, "proved", "2"),
        (np.abs, lambda x, z: abs(x) @ abs(z), "evidence for", "2"),
        (branching, lambda x, z: x @ z, "evidence against", "2"),
    ],
)
def test_python_maps(phi, kernel, verdict, points):
    report = symsvd.check_maps(phi, phi, kernel)
    assert (report.verdict, report.points[0], report.same_space) == (verdict, points, True)
    assert ("no proof" in str(report)) == verdict.startswith("evidence")


def test_python_maps_of_rows_and_columns():
    assert symsvd.check_maps(lambda x, C: C.T @ x, lambda z: z, A="N x M", C="M x N").when == "A C A = A"
    apart = symsvd.check_maps(lambda x: x, lambda z: z, A="N x M")
    assert (apart.same_space, apart.spaces) == (False, ("M", "N"))
    for c, expected in ((np.linalg.pinv(A), "evidence for"), (A.T, "evidence against")):
        assert symsvd.check_maps(lambda x, c=c: c.T @ x, lambda z: z, A=A).gives_matrix == expected


def test_what_latexify_would_print_wrongly_is_shown_as_code():
    pytest.importorskip("latexify")

    def transposes(x):
        return (W + W).T @ W @ x

    def entrywise(x):
        return x * np.exp(x)

    def keyword(x):
        return np.concatenate([x, x], axis=0)

    assert r"\sqrt{ 2 }" in symsvd.check_maps(plane).latex["phi"]
    for function in (transposes, entrywise, keyword):
        report = symsvd.check_maps(function)
        assert report.latex["phi"] is None
        assert f"def {function.__name__}" in report._repr_markdown_()


@pytest.mark.parametrize("a", [A, A.T, np.ones((200, 150))], ids=["tall", "wide", "ones"])
def test_with_the_linear_kernel_and_the_pseudoinverse_it_is_the_svd(a):
    embedding, (u, values, _) = symsvd.nonlinear_svd(a, kernels.Linear()), np.linalg.svd(a)
    rank = np.linalg.matrix_rank(a)
    assert embedding.singular_values == pytest.approx(values[:rank], rel=1e-12)
    assert np.allclose(abs(embedding.rows), abs(u[:, :rank] * values[:rank]))
    assert np.allclose(embedding.embed_rows(a), embedding.rows)
    assert np.allclose(embedding.embed_columns(a), embedding.columns)


@pytest.mark.parametrize("kernel", [kernels.RBF(0.1), kernels.SNE(3), kernels.T(), lambda x, z: np.tanh(x @ z.T)])
@pytest.mark.parametrize("compatibility", ["pinv", "pca", "random", A.T / 3], ids=["pinv", "pca", "random", "given"])
@pytest.mark.parametrize(("side", "centre"), [("rows", True), ("columns", False)])
def test_embeddings_extend_to_new_rows_and_columns(kernel, compatibility, side, centre):
    embedding = symsvd.nonlinear_svd(A, kernel, compatibility, side=side, centre=centre, rank=2)
    c = embedding.compatibility
    k = kernel(A @ c, A.T) if side == "rows" else kernel(A, (c @ A).T)
    k = k - k.mean(0) - k.mean(1)[:, None] + k.mean() if centre else k
    assert embedding.singular_values == pytest.approx(np.linalg.svd(k)[1][:2])
    assert np.allclose(embedding.embed_rows(A[:3]), embedding.rows[:3])
    assert np.allclose(embedding.embed_columns(A[:, :2]), embedding.columns[:2])


def test_a_map_that_is_zero_has_a_dual():
    source = "index i in 1..N; data x_i in R^p; data y_i; feature phi(x_i) = 0 x_i; variable w in R^p; variable e_i;"
    d = derive(source + "min J = w'w + e'e; a_i: w' phi(x_i) + e_i = y_i")
    assert d.check("a = 2 y")


def test_what_a_division_assumes_is_reported():
    assert derive("parameter c").when("c/c = 1") == "always given c != 0"
    assert symsvd.check_maps(lambda x: x / np.linalg.norm(x)).assumptions == ["norm(x_i) != 0", "norm(z_j) != 0"]


def test_a_fixed_array_takes_no_name_of_the_users():
    fixed = np.arange(9.0).reshape(3, 3)
    report = symsvd.check_maps(lambda x, P1: P1 @ x, lambda z: fixed @ z, P1="3 x 3")
    assert "P1" in report.kernel and "P2" in report.kernel


def test_only_an_outer_product_flattens_to_a_kronecker_product():
    report = symsvd.check_maps(lambda x, W: (np.outer(x, x) @ W.T).ravel(), W="3 x 3")
    assert report.obstacle == "flattening a matrix"


def test_a_dimension_is_a_number_or_a_pair():
    assert symsvd.check_maps(np.sin, dimension=[2, 2]).same_space
    with pytest.raises(symsvd.SymsvdError, match="positive whole number"):
        symsvd.check_maps(np.sin, dimension=2.5)


@pytest.mark.parametrize(
    ("phi", "kernel", "verdict"),
    [
        (lambda x: x / np.linalg.norm(x), kernels.Cosine(), "proved"),
        (lambda x: 2 * np.kron(x, x), kernels.Polynomial(2, 2, 0), "proved"),
        (lambda x: np.kron(x, x), kernels.Polynomial(), "refuted"),
    ],
)
def test_check_maps_takes_the_built_in_kernels(phi, kernel, verdict):
    assert symsvd.check_maps(phi, phi, kernel).verdict == verdict


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.Linear(),
        kernels.Polynomial(gamma=0.3),
        kernels.RBF(0.3),
        kernels.Exponential(gamma=0.3),
        kernels.Cosine(),
    ],
)
def test_a_traced_kernel_is_the_kernel(kernel):
    x, z = 3 * W[0], W[1]
    assert of_two_points(kernel)(x, z) == pytest.approx(kernel([x], [z])[0, 0])
