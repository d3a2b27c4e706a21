"""Products of kernels, gradients through functions, and orthonormal columns."""

import numpy as np
import pytest
import scipy.linalg

from symsvd import ProblemError, SolverError
from symsvd.kernels import RBF, Linear
from tests.helpers.derivations import catalogue_derivation, derive

MATRICES = """index i, k in 1..n;data A, B in R^(n x n);data S in R^(n x n) symmetric;data C in R^(n x m)
data D in R^(m x m);data u, v in R^n;parameter t > 0"""
POINTS = "index i, k in 1..N;feature phi(x_i) in R^d;"
NUMBERS = np.random.default_rng(0)
X, Z, Y = NUMBERS.normal(size=(9, 3)), NUMBERS.normal(size=(9, 2)), NUMBERS.normal(size=9)


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("kron(A, D)' = kron(A', D')", "kron(A, D)' = kron(D', A')"),
        ("kron(A, D) vec(C') = vec(D C' A')", "kron(A, D) vec(C') = vec(D' C' A')"),
        ("vec(A)' vec(B) = tr(A'B)", "vec(A)' vec(B) = tr(A B)"),
        ("vec(u v') = kron(v, u)", "vec(u v') = kron(u, v)"),
        ("(A .* B)' = A' .* B'", "(A .* B)' = A .* B'"),
        ("(A .* B) u = diag(A diag(u) B')", "(A .* B) u = diag(A diag(u) B)"),
        ("ones(n)' diag(A) = tr(A)", "u' diag(A) = u' A u"),
        ("sum_k A_ik B_ik u_k = row((A .* B) u, i)", "sum_k A_ik B_ki u_k = row((A .* B) u, i)"),
        ("(C C') .* (A A') is positive semidefinite", "S .* (A A') is positive semidefinite"),
        ("grad(u' S v, S) = (u v' + v u')/2", "grad(u' S v, S) = u v'"),
        ("grad(logdet(S), S) = inv(S)", "grad(logdet(A), A) = inv(A)"),
        ("grad(u'A u/(u'u), u) = (A + A') u/(u'u) - 2 (u'A u) u/(u'u)^2", "grad(u'A u/(u'u), u) = (A + A') u/(u'u)"),
        ("grad(v' tanh(A u), u) = A' (v - (tanh(A u) .* tanh(A u) .* v))", "grad(v' tanh(A u), u) = A'v"),
        ("grad(tr(A (B .* B)), B) = 2 (A' .* B)", "grad(tr(A (B .* B)), B) = 2 (A .* B)"),
        ("grad(exp(t u'v), t) = u'v exp(t u'v)", "grad(exp(t u'v), t) = t exp(t u'v)"),
    ],
)
def test_each_law_has_a_false_twin(true, false):
    derivation = derive(MATRICES)
    assert (derivation.check(true).verdict, derivation.check(false).verdict) == ("proved", "refuted")


@pytest.mark.parametrize(
    ("claim", "message"),
    [("A .* B u = u", "needs brackets"), ("grad(abs(t - 1), t) = 1", "corner"), ("grad(u, u) = u", "takes a scalar")],
)
def test_what_has_no_one_value_is_refused(claim, message):
    with pytest.raises(ProblemError, match=message):
        derive(MATRICES).check(claim)


def test_the_new_functions_give_way_to_declared_names():
    assert derive("data grad, vec, logdet, hadamard").check(
        "grad (vec + logdet) hadamard = hadamard grad (logdet + vec)"
    )


@pytest.mark.parametrize(
    ("text", "objective"),
    [
        (
            "data A in R^(n x n);variable U, V in R^(n x n);minimize J = ||A - U V||^2 + logdet(U'U + eye(n))",
            lambda torch, A, U, V: ((A - U @ V) ** 2).sum() + torch.logdet(U.T @ U + torch.eye(3)),
        ),
        (
            "index i in 1..n;data A_i in R^n;variable U, V in R^(n x n);"
            "minimize J = sum_i ||A_i - V tanh(U A_i)||^2/(1 + ||U||^2)",
            lambda torch, A, U, V: ((A - torch.tanh(A @ U.T) @ V.T) ** 2).sum() / (1 + (U**2).sum()),
        ),
    ],
)
def test_an_objective_beyond_quadratic_has_conditions_and_a_function_but_no_dual(text, objective):
    torch = pytest.importorskip("torch")
    adapter = pytest.importorskip("symsvd.torch")
    derivation = derive(text)
    values = {name: torch.tensor(NUMBERS.normal(size=(3, 3)), requires_grad=True) for name in "AUV"}
    expected = objective(torch, **values)
    assert adapter.objective(derivation)(**values).item() == pytest.approx(expected.item())
    assert (derivation.dual.kind, "symsvd derives no dual" in derivation.text(), len(derivation.kkt)) == (
        "none",
        True,
        2,
    )
    assert derivation.check("grad(J, V) = 0")
    with pytest.raises(SolverError, match="beyond quadratic"):
        derivation.solver()


def ridge(features):
    """Compute the weights and the bias of a regression with gamma = 2."""
    design = np.column_stack([features, np.ones(9)])
    return np.linalg.solve(design.T @ design + np.diag([0.5] * features.shape[1] + [0]), design.T @ Y)


def test_a_weight_between_two_maps_is_a_regression_on_their_products():
    expected = ridge(np.einsum("ia,ib->iab", X, Z).reshape(9, -1))
    solve = catalogue_derivation("tensor").solver()
    assert solve(Phi=X, Psi=Z, y=Y, gamma=2)["W"].ravel() == pytest.approx(expected[:-1])
    values = solve(x=X, z=Z, y=Y, gamma=2, kernel=Linear()).evaluate("f", x=X[:2] + 1, z=Z[:2])
    assert values == pytest.approx(
        np.einsum("ia,ib->iab", X[:2] + 1, Z[:2]).reshape(2, -1) @ expected[:-1] + expected[-1]
    )


@pytest.mark.parametrize(
    ("joined", "size", "kernel", "combine"),
    [("kron", "d*p", "(K .* G)", np.multiply), ("concat", "d+p", "(K + G)", np.add)],
)
def test_joined_maps_join_their_kernels(joined, size, kernel, combine):
    derivation = derive(f"""{POINTS}feature psi(x_i) in R^p;feature chi(x_i) = {joined}(phi(x_i), psi(x_i));data y_i
        variable w in R^({size});variable e_i;minimize J = w'w + e'e;subject to alpha_i: w' chi(x_i) + e_i = y_i
        kernel K_ik = phi(x_i)' phi(x_k);kernel G_ik = psi(x_i)' psi(x_k);model f(x) = w' chi(x)""")
    assert derivation.check(f"sum_i sum_k y_i y_k chi(x_i)' chi(x_k) = y' {kernel} y")
    assert derivation.check("sum_i sum_k y_i y_k chi(x_i)' chi(x_k) = y' K G y").verdict == "refuted"
    gram = combine(RBF()(X, X), X @ X.T)
    values = derivation.solver()(x=X, y=Y, kernel={"K": RBF(), "G": Linear()}).evaluate("f", x=X)
    assert values == pytest.approx(gram @ np.linalg.solve(gram + np.eye(9), Y))


@pytest.mark.parametrize("aim", ["maximize", "minimize"])
@pytest.mark.parametrize("spectrum", [[5, 3, 1, -2, -4], [2, 2, 2, 0, 0]])
@pytest.mark.parametrize("constraint", ["W' B W = eye(s)", "2 eye(s) = 2 W' B W"])
def test_orthonormal_columns_reach_the_optimum(aim, spectrum, constraint):
    root = NUMBERS.normal(size=(5, 5)) + 3 * np.eye(5)
    a = root @ np.diag(spectrum) @ root.T
    b = root @ root.T
    derivation = derive(
        f"data A, B in R^(n x n) symmetric;variable W in R^(n x s);{aim} J = tr(W' A W);subject to {constraint}"
    )
    w = derivation.solver()(A=a, B=b, s=3)["W"]
    assert w.T @ b @ w == pytest.approx(np.eye(3), abs=1e-8)
    assert np.trace(w.T @ a @ w) == pytest.approx(sum(spectrum[:3] if aim == "maximize" else spectrum[-3:]))


def test_the_basis_is_a_choice_and_decides_no_claim():
    derivation = catalogue_derivation("subspace")
    assert ("choice of basis" in derivation.text(), "diagonal" in derivation.json()["dual"]["choice"]) == (True, True)
    assert [derivation.check(claim).verdict for claim in ("X'X W = W Sigma", "X'X W = W Lambda")] == [
        "proved",
        "refuted",
    ]


def test_two_sets_of_orthonormal_columns_are_an_svd():
    derivation = derive(
        "data A in R^(n x m);variable U in R^(n x s);variable V in R^(m x s);"
        "maximize J = tr(U' A V);subject to U'U = I, V'V = I"
    )
    solution = derivation.solver()(A=X, rank=2)
    assert derivation.dual.kind == "svd"
    assert solution["U"].T @ X @ solution["V"] == pytest.approx(np.diag(scipy.linalg.svdvals(X)[:2]), abs=1e-10)


def test_a_dual_that_leaves_out_the_optimum_is_refused():
    derivation = derive(f"{POINTS}variable W in R^(d x s);minimize J = sum_i ||W' phi(x_i)||^2;subject to W'W = eye(s)")
    with pytest.raises(SolverError, match="eigenvalue 0"):
        derivation.solver()(x=X, kernel=RBF(), s=2)


def test_known_weights_on_the_columns_leave_no_choice_of_basis():
    derivation = derive(
        "data A in R^(n x n);data D in R^(s x s) diagonal;variable W in R^(n x s);"
        "maximize J = tr(W' A W D);subject to W'W = I"
    )
    assert derivation.dual.kind == "none"


@pytest.mark.parametrize(
    ("problem", "name", "shift"),
    [
        ("variable w in R^(d x s);variable e_i in R^s;stationary J = tr(w'w) - gamma tr(e'e)", "lambda", 0),
        ("variable w in R^d;variable e_i;stationary J = (1 + gamma) w'w - e'e", "gamma", 1),
    ],
)
def test_kernel_pca_in_a_matrix_or_with_a_shifted_eigenvalue(problem, name, shift):
    derivation = derive(f"{POINTS}parameter gamma > 0;{problem};subject to e_i = w' phi(x_i)")
    assert derivation.solver()(x=X, kernel=Linear(), rank=2)[name] == pytest.approx(
        scipy.linalg.svdvals(X)[:2] ** 2 - shift
    )


def test_a_multiplier_in_the_feature_space_is_eliminated():
    derivation = derive(f"""{POINTS}data y_i in R^s
        variable W in R^(d x s);variable e_i in R^s;minimize J = tr(W'W) + tr(e'e)
        subject to e_i = y_i - W' phi(x_i), W ones(s) = 0;model f(x) = W' phi(x)""")
    expected = X @ np.linalg.solve(X.T @ X + np.eye(3), X.T @ (Z - Z.mean(axis=1, keepdims=True)))
    assert derivation.solver()(x=X, y=Z, kernel=Linear()).evaluate("f", x=X) == pytest.approx(expected)


@pytest.mark.parametrize(("aim", "best"), [("maximize", 3), ("minimize", 1)])
@pytest.mark.parametrize("lagrangian", ["J +", "J -", "-J +", "-J/2 -"])
def test_an_authors_lagrangian_does_not_turn_the_order(aim, best, lagrangian):
    derivation = derive(
        f"data A in R^(d x d) symmetric;variable W in R^(d x s);{aim} J = tr(W'A W);subject to Lambda: W'W = eye(s);"
        f"lagrangian L = {lagrangian} tr(Lambda (W'W - eye(s)))"
    )
    w = derivation.solver()(A=np.diag([1.0, 2, 3]), s=1)["W"]
    assert (w.T @ np.diag([1.0, 2, 3]) @ w).item() == pytest.approx(best)


def test_a_subspace_that_views_share():
    derivation = derive(
        "index v in 1..V;data X_v in R^(N x d);parameter c_v > 0;variable W in R^(d x s);"
        "maximize J = sum_v c_v tr(W'X_v'X_v W);subject to Lambda: W'W = eye(s)"
    )
    multiplier = derivation.solver()(X=[X, X**2], c=[1, 2], s=2)["Lambda"]
    assert np.diag(multiplier) == pytest.approx(np.linalg.eigvalsh(X.T @ X + 2 * (X**2).T @ X**2)[:0:-1])


def test_a_rank_that_is_not_the_number_of_columns_is_refused():
    with pytest.raises(SolverError, match="2 where there should be s = 1"):
        catalogue_derivation("subspace").solver()(X=X, s=1, rank=2)


def test_a_weight_between_two_maps_beside_hidden_units():
    derivation = derive(
        POINTS + "feature psi(z_i) in R^p;data y_i;variable W in R^(d x p);variable h_i;"
        "stationary J = sum_i (y_i - phi(x_i)' W psi(z_i)) h_i - h'h/2 + tr(W'W)/2"
    )
    assert derivation.solver()(Phi=X, Psi=Z, y=Y)["h"] == pytest.approx(
        np.linalg.solve((X @ X.T) * (Z @ Z.T) + np.eye(9), Y)
    )


def test_a_model_with_a_chosen_basis_has_its_kernel_form():
    derivation = derive(
        POINTS + "data B in R^(N x N) symmetric;parameter mu > 0;variable W in R^(d x s);"
        "maximize J = tr(W' Phi' B Phi W);subject to Lambda: W' (Phi' Phi + mu I) W = I;model z(x) = W' phi(x)"
    )
    assert "sum_i inv(Sigma) alpha_i K(x_i, x)" in derivation.text()
