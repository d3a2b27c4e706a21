"""Solvers against NumPy, scikit-learn and closed forms."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
import sympy
from sklearn.cross_decomposition import PLSSVD
from sklearn.datasets import make_circles
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge

import symsvd
from symsvd import _catalogue, solvers
from symsvd._api.derivation import engine_of
from symsvd._numeric.eigen import solve_eigen
from symsvd._numeric.operators import identity, matrix
from symsvd.kernels import RBF, SNE, Linear
from tests.helpers.derivations import catalogue_derivation, derive


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def with_values(rows, cols, values):
    left, right = (np.linalg.qr(normal(n, len(values), seed=n + k))[0] for k, n in enumerate((rows, cols)))
    return left * values @ right.T


def same_up_to_sign(first, second):
    return np.allclose(first * np.sign(np.sum(first * second, axis=0)), second, atol=1e-7)


def test_the_small_case():
    assert solvers.matrix_svd(A=[[1, 2, 0], [0, 1, 2]])["lambda"] == pytest.approx([7**0.5, 3**0.5], rel=1e-14)


MATRICES = {
    "tall": (normal(30, 8), 8),
    "wide": (normal(8, 30), 8),
    "square": (normal(12, 12), 12),
    "rank-deficient": (with_values(15, 10, [3, 2, 1]), 3),
    "ones": (np.ones((200, 150)), 1),
    "repeated": (with_values(9, 7, [2, 2, 2, 1, 1]), 5),
    "condition 1e12": (with_values(20, 13, np.logspace(0, -12, 13)), 13),
}


@pytest.mark.parametrize("name", MATRICES)
def test_the_svd_of_a_matrix(name):
    a, rank = MATRICES[name]
    s, (u, values, vt) = solvers.matrix_svd(A=a), np.linalg.svd(a)
    assert s["lambda"] == pytest.approx(values[:rank], abs=1e-10 * values[0])
    for value in values[:rank][values[:rank] > 1e-4 * values[0]]:
        group = np.isclose(values[:rank], value)
        for vectors, expected in ((s["alpha"], u), (s["beta"], vt.T)):
            expected_basis = expected[:, :rank][:, group]
            assert np.allclose(vectors[:, group] @ vectors[:, group].T, expected_basis @ expected_basis.T, atol=1e-9)
    # C'x_i is row i of the projector on the column space.
    features = s["alpha"] @ s["alpha"].T
    assert np.allclose(features @ a, a, rtol=0, atol=1e-12)
    gaps = [s["v"] - features @ s["alpha"], s["w"] - a @ s["beta"], s["e"] - features @ s["w"], s["r"] - a.T @ s["v"]]
    gaps += [
        s["alpha"] - s["gamma"] * s["e"],
        s["beta"] - s["gamma"] * s["r"],
        (s["alpha"] ** 2).sum(0) - (s["beta"] ** 2).sum(0),
    ]
    gaps.append(-(s["w"] * s["v"]).sum(0) + s["gamma"] / 2 * ((s["e"] ** 2).sum(0) + (s["r"] ** 2).sum(0)))
    assert max(abs(gap).max() for gap in gaps) < 1e-10 * max(values[0], 1)
    with pytest.raises(symsvd.SolverError, match=f"only {rank} positive"):
        solvers.matrix_svd(A=a, rank=rank + 1)


def test_features_a_matrix_and_a_kernel_function_agree(tmp_path):
    p, q = normal(40, 5), normal(30, 5, seed=1)
    np.save(tmp_path / "p.npy", p)
    k = p @ q.T
    first = solvers.svd(Phi=np.load(tmp_path / "p.npy", mmap_mode="r"), Psi=q, rank=3)
    assert "QR" in first.method
    assert np.allclose(np.linalg.norm(first["alpha"], axis=0), 1)
    others = [{"K": k}, {"K": scipy.sparse.csr_matrix(k)}, {"K": scipy.sparse.linalg.aslinearoperator(k)}]
    for inputs in (
        *others,
        {"x": p, "z": q, "kernel": Linear()},
        {"x": p, "z": q, "kernel": {"K": lambda x, z: float(x @ z)}},
    ):
        s = solvers.svd(**inputs, rank=3)
        assert np.allclose(s["alpha"], first["alpha"])
        if inputs.get("kernel") == Linear():
            assert np.allclose(s["w"], first["w"])
        else:
            assert "w" not in s
    assert np.allclose(s.evaluate("score", x=p[:4]), first["e"][:4])
    assert np.allclose(first.evaluate("score", Phi=p[:4]), first["e"][:4])
    assert np.allclose(s.evaluate("column_score", K=k[:, :4]), first["r"][:4])
    assert np.array_equal(k, p @ q.T)


X, Y = normal(12, 2), np.sign(normal(12, seed=3))
K = RBF()(X, X)


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("matrix_svd", {"A": [[1, np.nan]]}, "A .*NaN"),
        ("matrix_svd", {"A": [1, 2]}, "2-D"),
        ("matrix_svd", {}, "missing: pass A"),
        ("matrix_svd", {"a": K}, "did you mean A"),
        ("matrix_svd", {"A": K, "rank": 0}, "positive whole number"),
        ("matrix_svd", {"A": K, "gamma": 1}, "solved for"),
        ("svd", {"Phi": X, "Psi": normal(3, 3)}, "Psi has the wrong shape: 3 where there should be d = 2"),
        ("svd", {"Phi": X}, "missing: pass K .*from Psi"),
        ("svd", {"x": X, "kernel": RBF()}, "the points z"),
        ("svd", {"K": K, "Phi": X, "Psi": X}, "not what its definition gives"),
        ("svd", {"K": K, "kernel": RBF()}, "ignored"),
        ("kpca", {"K": np.triu(K)}, "must be symmetric"),
        ("kpca", {"x": X, "kernel": SNE()}, "must be symmetric"),
        ("classifier", {"K": K, "y": (Y + 1) / 2, "gamma": 1}, r"assumption y_i\^2 = 1"),
        ("regression", {"K": K, "y": Y, "gamma": -1}, "assumption gamma > 0"),
        ("regression", {"K": K, "y": Y[:5], "gamma": 1}, "wrong shape"),
        ("regression", {"K": K, "y": Y, "gamma": 1, "rank": 2}, "applies to eigenproblems"),
        ("weighted_regression", {"K": K, "y": Y, "c": Y, "gamma": 1}, "assumption c_i > 0"),
        ("regression", {"K": -np.eye(12), "y": Y, "gamma": 1}, "singular"),
        ("kpca", {"x": np.zeros((10**6, 1)), "kernel": RBF()}, "memory"),
    ],
)
def test_bad_input_names_its_cause(name, inputs, message):
    with pytest.raises(symsvd.SolverError, match=message):
        getattr(solvers, name)(**inputs)


def test_new_inputs_that_disagree_are_named_in_the_callers_words():
    solution = solvers.svdd(x=X, kernel=RBF(), C=0.5)
    with pytest.raises(symsvd.SolverError, match="2 where there should be 3, as K has it"):
        solution.evaluate("excess", K=K[:3], K_diagonal=np.ones(2))


def test_one_kernel_function_fills_in_what_features_do_not_give():
    mixed = solvers.pls(Phi=X, z=X**2, kernel=RBF(), rank=1)
    assert mixed["lambda"] == pytest.approx(solvers.pls(K1=X @ X.T, K2=RBF()(X**2, X**2), rank=1)["lambda"])


def test_a_homogeneous_problem_without_an_eigenvalue_is_refused():
    with pytest.raises(symsvd.SolverError, match="eigenvalue lambda"):
        derive(_catalogue.load("cca")[1].split("eigenvalue lambda")[0]).solver()


def test_a_multiplier_can_be_zero_or_negative():
    solve = derive("data A in R^(N x N) symmetric; variable u in R^N; max J = u'A u; lambda: u'u = 4").solver()
    s = solve(A=np.diag([-2.0, 0, 1]))
    assert (s["lambda"].tolist(), abs(s["u"]).tolist()) == ([1, 0, -2], [[0, 0, 2], [0, 2, 0], [2, 0, 0]])
    assert solve(A=np.diag([0, -1.0]), rank=1)["lambda"].tolist() == [0]


@pytest.mark.parametrize("problem", ["max J = u'A u; lambda: u'u = 1", "parameter lambda; max J = u'A u - lambda u'u"])
@pytest.mark.parametrize(
    "a",
    [[[1, -1, 0], [-1, 2, -1], [0, -1, 1]], [[5, -4, 0], [-4, 5, 0], [0, 0, 2]], [[1, -1, 0], [-1, 1, 0], [0, 0, 0]]],
    ids=["a path's Laplacian", "one centred eigenvector", "two components"],
)
def test_a_side_condition_that_holds_by_itself_drops_no_solution(problem, a):
    s = derive(f"data A in R^(N x N) symmetric; variable u in R^N; {problem}; mu: ones(N)'u = 0").solver()(A=a)
    centred = scipy.linalg.null_space(np.ones((1, 3)))
    assert s["lambda"] == pytest.approx(np.linalg.eigvalsh(centred.T @ a @ centred)[::-1])
    assert np.allclose(np.linalg.norm(s["u"], axis=0), 1)


FEATURES = "index i in 1..N; feature phi(x_i) in R^d; variable w in R^d; "


def variances(features):
    return np.linalg.svd(features - features.mean(axis=0), compute_uv=False)[: len(features) - 1] ** 2


@pytest.mark.parametrize(("shape", "offset"), [((200, 3), 1e5), ((60, 80), 1e3)])
@pytest.mark.parametrize(
    "problem",
    [
        "let m = 1/N sum_i phi(x_i); max J = sum_i (w'(phi(x_i) - m))^2; lambda: w'w = 1",
        "data Q in R^(N x N) symmetric; parameter g > 0; variable b; let e = Phi w + b ones(N); max J = g e'Q e - w'w",
    ],
    ids=["centred by hand", "a full matrix of weights"],
)
def test_an_offset_of_the_features_changes_no_eigenvalue(problem, shape, offset):
    weights = {"Q": np.eye(shape[0])} if "Q" in problem else {}
    s = derive(FEATURES + problem).solver()(Phi=normal(*shape) + offset, **weights)
    assert s["lambda"] == pytest.approx(variances(normal(*shape)), rel=1e-4)


def test_eigenvalues_that_rounding_decides_are_refused():
    features = normal(200, 3) + 1e5
    kernel = features @ features.T
    with pytest.raises(symsvd.SolverError, match="too sensitive"):
        solve_eigen(
            [[matrix(kernel) - matrix(np.ones((200, 200)) / 200) @ matrix(kernel)]],
            [[identity(200)]],
            [None],
            None,
            True,
        )


def test_an_offset_changes_no_eigenvalue_of_a_pencil_that_goes_to_qz():
    d = derive(FEATURES + "variable b; min J = w'w; g: sum_i (w'phi(x_i) + b)^2 = 1")
    assert d.solver()(Phi=normal(30, 40) + 1e4)["g"] == pytest.approx(1 / variances(normal(30, 40)))


def test_an_offset_of_a_trend_changes_no_eigenvalue():
    d = derive(FEATURES + "data t_i; variable b, u; parameter g > 0; max J = g sum_i (w'phi(x_i) + b + u t_i)^2 - w'w")
    years = 2020.0 + np.arange(80) % 4
    rest = scipy.linalg.null_space(np.array([np.ones(80), years - 2020]))
    assert d.solver()(Phi=normal(80, 4), t=years)["lambda"] == pytest.approx(
        scipy.linalg.svdvals(rest.T @ normal(80, 4)) ** 2
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_divisor_that_is_zero_but_for_rounding_is_refused(seed):
    d = derive(FEATURES + "data c_i; variable b; parameter g > 0; max J = g sum_i c_i (w'phi(x_i) + b)^2 - w'w")
    c = normal(30, seed=seed)
    with pytest.raises(symsvd.SolverError, match=r"breaks the dual's condition c' ones\(N\) != 0"):
        d.solver()(Phi=normal(30, 4), c=c - c.mean())


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_the_unit_of_the_features_loses_no_solution(unit):
    d = derive(FEATURES + "variable b; min J = w'w; g: sum_i (w'phi(x_i) + b)^2 = 1")
    assert d.solver()(Phi=unit * normal(30, 40))["g"] * unit**2 == pytest.approx(1 / variances(normal(30, 40)))


@pytest.mark.parametrize(("assumption", "values"), [("g < 0", [-1, -3]), ("g > 1.5", [2]), ("g != 2", [1, -1, -3])])
def test_an_assumption_on_the_eigenvalue_picks_solutions(assumption, values):
    d = derive(
        f"data A in R^(N x N) symmetric; parameter g; assume {assumption}; variable u in R^N; max J = u'A u - g u'u"
    )
    assert d.solver()(A=np.diag([2.0, 1, -1, -3]))["g"] == pytest.approx(values)
    assert d.solver()(A=np.diag([2.0, 1, -1, -3]), rank=1)["g"] == pytest.approx(values[:1])


def test_a_shifted_eigenvalue_has_a_kernel_dual():
    d = derive(FEATURES + "max J = ||Phi w||^2 - 2 w'w; g: w'w = 1")
    assert d.dual.unknowns == ["alpha"]
    assert d.solver()(Phi=X)["g"] == pytest.approx(scipy.linalg.svdvals(X) ** 2 - 2)


def test_an_eigenvalue_inside_a_function_is_refused():
    with pytest.raises(symsvd.SolverError, match="not a polynomial in g"):
        derive(FEATURES + "parameter g > 0; max J = sqrt(g) ||Phi w||^2 - w'w").solver()


def test_kernel_pca_against_scikit_learn():
    x, new = normal(50, 3), normal(5, 3, seed=1)
    s, peer = solvers.kpca(x=x, kernel=RBF(0.3), rank=4), KernelPCA(4, kernel="rbf", gamma=0.3).fit(x)
    assert s["lambda"] == pytest.approx(peer.eigenvalues_)
    assert same_up_to_sign(s.evaluate("score", x=new) / np.sqrt(s["lambda"]), peer.transform(new))


def test_regression_without_a_bias_against_kernel_ridge():
    source = _catalogue.load("regression")[1].split("prove")[0].replace("variable b\n", "").replace(" + b", "")
    s = derive(source).solver()(x=X, y=Y, gamma=4, kernel=RBF(0.5))
    assert np.allclose(
        s.evaluate("f", x=X + 1), KernelRidge(alpha=0.25, kernel="rbf", gamma=0.5).fit(X, Y).predict(X + 1)
    )


def test_pls_against_scikit_learn():
    p, q = normal(40, 4), normal(40, 3, seed=1)
    w = solvers.pls(Phi=p, Psi=q, rank=2)["w"]
    assert same_up_to_sign(w / np.linalg.norm(w, axis=0), PLSSVD(2, scale=False).fit(p, q).x_weights_)


def test_cca_tends_to_classical_cca():
    p = normal(60, 4)
    q = p[:, :3] + normal(60, 3, seed=1)
    expected = np.cos(scipy.linalg.subspace_angles(p - p.mean(0), q - q.mean(0)))[::-1]
    assert solvers.cca(Phi=p, Psi=q, nu1=1e5, nu2=1e5)["lambda"] * 1e5 == pytest.approx(expected, rel=1e-5)


def test_cca_under_norm_constraints_drops_what_cannot_meet_them():
    d = derive(
        "data X in R^(N x d); data Z in R^(N x p); variable w in R^d; variable v in R^p; max J = w'X'Z v;"
        "s: w'X'X w/2 = 1/2; t: v'Z'Z v/2 = 1/2"
    )
    p, q = normal(30, 4), normal(30, 2, seed=1)
    expected = np.cos(scipy.linalg.subspace_angles(p, q))
    assert d.solver()(X=p, Z=q)["s"] == pytest.approx([*expected[::-1], *-expected])
    assert d.solver()(X=p, Z=q, rank=3)["s"] == pytest.approx([*expected[::-1], -expected[0]])


def test_spectral_clustering_separates_two_rings():
    x, ring = make_circles(200, factor=0.4, noise=0.03, random_state=0)
    k = RBF(30)(x, x)
    assert abs(np.mean((solvers.spectral_clustering(K=k, g=k.sum(1), rank=1)["e"][:, 0] > 0) == ring) - 0.5) == 0.5


def test_density_from_all_eigenvectors_is_the_parzen_estimate():
    source = _catalogue.load("kpca")[1].split("prove")[0].replace("variable b\n", "").replace(" + b", "")
    s, grid = derive(source).solver()(x=X, kernel=RBF(2)), normal(7, 2, seed=5)
    assert np.allclose(s.evaluate("score", x=grid) @ s["alpha"].mean(axis=0), RBF(2)(grid, X).mean(axis=1))


def test_primal_attention_equals_its_dual_output():
    q, k, f = normal(20, 4), normal(20, 4, seed=1), normal(6, 4, seed=2)
    s = solvers.primal_attention(Phi_q=q, Phi_k=k, F=f, rank=3)
    attention = q @ f.T @ f @ k.T
    assert s["Sigma"] == pytest.approx(np.linalg.svd(attention)[1][:3])
    assert np.allclose(s.evaluate("score", Phi_q=q), attention @ s["h_r"])
    assert np.allclose(q @ f.T @ s["W_e"], attention @ s["h_r"])


def test_descent_on_the_squared_objective_stops_far_from_any_singular_pair():
    p, q = normal(8, 3), normal(7, 3, seed=1)
    pairs = solvers.svd(Phi=p, Psi=q)
    gamma = 1.1 * pairs["gamma"][0]
    hessian = np.block([[gamma * p.T @ p, -np.eye(3)], [-np.eye(3), gamma * q.T @ q]])
    z = normal(6, seed=2)
    for _ in range(5000):
        z -= 0.01 * (z @ hessian @ z) * hessian @ z
    directions = pairs["w"] / np.linalg.norm(pairs["w"], axis=0)
    assert abs(z @ hessian @ z / 2) < 1e-12
    assert np.linalg.norm(hessian @ z) > 0.1 * np.linalg.norm(z) > 0.01
    assert abs(directions.T @ z[:3]).max() < 0.99 * np.linalg.norm(z[:3])


def test_given_maps_are_applied_to_raw_points():
    source = _catalogue.load("regression")[1].replace(
        "feature phi(x_i) in R^d", "data x_i in R^p\nfeature phi(x_i) = concat(1, sqrt(2) x_i, kron(x_i, x_i))"
    )
    d = derive(source.replace("w in R^d", "w in R^(1 + p + p*p)") + "model squashed(x) = tanh(w' phi(x) + b)")
    assert [claim.verdict for claim in d.claims] == [
        claim.verdict for claim in catalogue_derivation("regression").claims
    ]
    s = d.solver()(x=X, y=Y, gamma=2)
    expected = solvers.regression(x=X, y=Y, gamma=2, kernel=symsvd.kernels.Polynomial(2)).evaluate("f", x=X + 1)
    assert np.allclose(s.evaluate("f", x=X + 1), expected)
    assert np.allclose(s.evaluate("squashed", x=X + 1), np.tanh(expected))


def test_weights_can_be_defined_from_the_kernel():
    source = _catalogue.load("spectral_clustering")[1].replace(
        "data g_i > 0", "kernel K_ik = phi(x_i)' phi(x_k)\nlet g_i = sum_k K_ik"
    )
    first, _, rest = source.rpartition("kernel K_ik = phi(x_i)' phi(x_k)")
    s = derive(first + rest.split("let V")[0]).solver()(x=X, kernel=RBF(), rank=2)
    assert np.allclose(s["alpha"], solvers.spectral_clustering(K=K, g=K.sum(1), rank=2)["alpha"])


def test_nystrom_is_on_request_and_approximate():
    x, z = normal(600, 2), normal(500, 2, seed=1)
    exact, rough = (solvers.svd(x=x, z=z, kernel=RBF(0.2), rank=3, nystrom=m) for m in (None, 120))
    assert "Nyström" in rough.method
    assert "Nyström" not in exact.method
    assert rough["lambda"] == pytest.approx(exact["lambda"], rel=2e-3)


def test_solvers_have_signatures_and_docstrings():
    assert list(inspect.signature(solvers.regression).parameters) == [
        "x",
        "Phi",
        "y",
        "gamma",
        "K",
        "kernel",
        "nystrom",
        "tol",
    ]
    assert "(K + eye(N)/gamma) alpha + b ones(N) = y" in solvers.regression.__doc__
    assert pickle.loads(pickle.dumps(solvers.svd))(K=[[2.0]])["lambda"].tolist() == [2]


def test_every_formula_is_made_by_lambdify(monkeypatch):
    made, lambdify = [], sympy.lambdify
    monkeypatch.setattr(sympy, "lambdify", lambda *args, **options: made.append(lambdify(*args, **options)) or made[-1])
    plan = engine_of(symsvd.derive("spectral_clustering")).plan
    formulas = [
        plan.system,
        *plan.formulas.values(),
        *plan.outputs["score"].forms,
        *(r.sides for r in plan.requirements),
        *(move.change for shift in plan.shifts for move in shift.moves),
    ]
    assert {formula.function for formula in formulas} == set(made)


def test_weights_that_are_functions_of_each_point():
    head = "index i in 1..N; data y_i; variable b; "
    d = derive(head + "data D in R^(N x N) diagonal; min J = sum_i norm(exp(row(D, i))) (y_i - b)^2")
    weights = np.sqrt(np.exp([2, 4]) + 1)
    assert d.solver()(D=[1, 2], y=[1, 0])["b"] == pytest.approx(weights[0] / weights.sum())
    d = derive(head + "data B in R^(p x p); data z_i in R^p; min J = sum_i norm(tr(inv(B)) z_i + z_i) (y_i - b)^2")
    assert d.solver()(B=[[2, 1], [1, 3]], z=[[1, 1], [1, 0]], y=[1, 0])["b"] == pytest.approx(2 - 2**0.5)


def test_a_kernel_function_is_tried_for_symmetry_all_over_sorted_points():
    x = np.linspace(0, 1, 60)[:, None]
    with pytest.raises(symsvd.SolverError, match="must be symmetric"):
        solvers.regression(x=x, y=x[:, 0], gamma=1, kernel=lambda a, b: np.exp(-((a - b.T) ** 2)) * (1 + (a > 0.5)))


@pytest.mark.parametrize(("bound", "said"), [("<=", "5 is not at least 10"), ("<", "5 is not above 10")])
def test_a_broken_bound_shows_the_value(bound, said):
    with pytest.raises(symsvd.SolverError, match=said):
        derive(f"parameter c; assume c {bound} 5; variable w; min J = (w - c)^2").solver()(c=10)


@pytest.mark.parametrize("is_size_last", [True, False])
def test_a_size_that_contradicts_the_data_is_refused_wherever_it_is_passed(is_size_last):
    text = "data y in R^N\nvariable m\nminimize J = m^2 - 2 m norm(y)^2 / N"
    solve = symsvd.parse(text).derive().solver()
    inputs = [("N", 4), ("y", [1.0, 2.0, 2.0])]
    assert solve(y=[1.0, 2.0, 2.0], N=3)["m"] == pytest.approx(3)
    with pytest.raises(symsvd.SolverError, match="N = "):
        solve(**dict(reversed(inputs) if is_size_last else inputs))
