"""Data far from the origin, in any units: a solver's models are right, or it gives an error.

The references solve the primal problem in mpmath. Where a free bias or centre takes the offset up, and the solver has
the features, an error is no answer.
"""

import pickle
from contextlib import nullcontext, suppress

import mpmath as mp
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.svm import SVC

from symsvd import Solution, SolverError, solvers
from symsvd.kernels import RBF
from tests.helpers.derivations import SCALE, catalogue_derivation, derive
from tests.helpers.exact_solutions import box_program, centred, exact, ridge_predictions, rounded

SEEDS = st.integers(0, 2**31)
SHIFTS = st.integers(0, 8).map(lambda decade: 10.0**decade)
SHAPES = st.sampled_from([(12, 3), (7, 9)])
WAYS = st.sampled_from(["features", "points", "sparse", "matrix"])
FEWER = settings(max_examples=25 * SCALE)
NEW_POINTS = 4


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(80):
        yield


def shifted_points(seed, shape, shift):
    """Draw training points and new ones. Each column has a unit, and lies 0 or `shift` times its spread from 0."""
    random = np.random.default_rng(seed)
    count, width = shape
    units = 10.0 ** random.integers(-3, 4, width) if seed % 2 else 1.0
    points = units * (random.normal(size=(count + NEW_POINTS, width)) + shift * random.choice([1, -1, 1, 0], width))
    return points[:count], points[count:]


def passed(way, x, new, names=("Phi", "x", "K")):
    """Pass the points in one of WAYS. Return the inputs of a solver, and the arguments of its model."""
    stack, points, kernel = names
    return {
        "features": ({stack: x}, {stack: new}),
        "sparse": ({stack: scipy.sparse.csr_array(x)}, {stack: scipy.sparse.csr_array(new)}),
        "points": ({points: x, "kernel": "linear"}, {points: new}),
        "matrix": ({kernel: x @ x.T}, {kernel: new @ x.T}),
    }[way]


def refusable(is_allowed):
    """Make a context in which a SolverError passes the test, if that is allowed."""
    return suppress(SolverError) if is_allowed else nullcontext()


def assert_close(computed, expected, least_spread=0.0):
    assert np.abs(computed - expected).max() <= 1e-4 * max(np.ptp(expected), least_spread)


@given(SEEDS, SHAPES, SHIFTS, SHIFTS, WAYS)
def test_regression(seed, shape, shift, target_shift, way):
    x, new = shifted_points(seed, shape, shift)
    y = np.random.default_rng(seed).normal(size=len(x)) + target_shift
    inputs, arguments = passed(way, x, new)
    with refusable(way == "matrix"):
        computed = solvers.regression(**inputs, y=y, gamma=10).evaluate("f", **arguments)
        assert_close(computed, ridge_predictions(exact(x), y, 10, exact(new)), 1)


@FEWER
@given(SEEDS, SHAPES, SHIFTS, WAYS)
def test_leave_one_out(seed, shape, shift, way):
    x, _ = shifted_points(seed, shape, shift)
    y = np.random.default_rng(seed).normal(size=len(x))
    expected = [ridge_predictions(exact(np.delete(x, i, 0)), np.delete(y, i), 2, exact(x[[i]]))[0] for i in range(2)]
    with refusable(way == "matrix"):
        computed = solvers.regression.leave_one_out(**passed(way, x, x)[0], y=y, gamma=[2, 20])
        assert_close(computed[0, :2], expected, 1)


@given(SEEDS, SHIFTS, WAYS)
def test_a_product_of_kernels(seed, shift, way):
    (x, new_x), (z, new_z) = shifted_points(seed, (12, 3), shift), shifted_points(seed + 2, (12, 2), shift)
    y = np.random.default_rng(seed).normal(size=12)

    def products(first, second):
        return mp.matrix([[mp.mpf(p) * q for p in a for q in b] for a, b in zip(first, second, strict=True)])

    x_inputs, x_arguments = passed(way, x, new_x)
    z_inputs, z_arguments = passed(way, z, new_z, ("Psi", "z", "G"))
    with refusable(way == "matrix" or shift > 1e3):
        computed = solvers.tensor(**x_inputs | z_inputs, y=y, gamma=3).evaluate("f", **x_arguments | z_arguments)
        assert_close(computed, ridge_predictions(products(x, z), y, 3, products(new_x, new_z)), 1)


@FEWER
@given(SEEDS, SHAPES, SHIFTS, WAYS)
def test_principal_components(seed, shape, shift, way):
    x, new = shifted_points(seed, shape, shift)
    inputs, arguments = passed(way, x, new)
    count = 1 if way == "matrix" else min(len(x) - 1, x.shape[1])
    _, values, directions = mp.svd_r(centred(exact(x)))
    scores = rounded(centred(exact(new), exact(x)) * directions.T) * rounded(values).ravel()
    with refusable(way == "matrix"):
        solution = solvers.kpca(**inputs, rank=1 if way == "matrix" else None)
        assert solution["lambda"] == pytest.approx(rounded(values).ravel()[:count] ** 2, rel=1e-4, abs=0)
        for computed, expected in zip(solution.evaluate("score", **arguments).T, scores.T, strict=False):
            assert_close(np.abs(computed), np.abs(expected), np.abs(expected).max())


@FEWER
@given(SEEDS, SHAPES, SHIFTS, st.booleans())
def test_every_singular_triplet(seed, shape, shift, has_biases):
    (x, new), (z, _) = shifted_points(seed, shape, shift), shifted_points(seed + 2, (6, shape[1]), shift)
    rows, columns, new_rows = exact(x), exact(z), exact(new)
    if has_biases:
        rows, columns, new_rows = centred(rows), centred(columns), centred(new_rows, rows)
    _, values, right = mp.svd_r(rows * columns.T)
    count = min(5 if has_biases else 6, shape[1])
    solution = (solvers.centred_svd if has_biases else solvers.svd)(Phi=x, Psi=z)
    assert solution["lambda"] == pytest.approx(rounded(values).ravel()[:count], rel=1e-4, abs=0)
    scores = rounded(new_rows * columns.T * right.T)
    for computed, expected in zip(solution.evaluate("score", Phi=new).T, scores.T, strict=False):
        assert_close(np.abs(computed), np.abs(expected), np.abs(expected).max())


@FEWER
@given(SEEDS, SHAPES, SHIFTS, WAYS)
def test_the_first_canonical_correlation(seed, shape, shift, way):
    (x, _), (z, _) = shifted_points(seed, shape, shift), shifted_points(seed + 2, (shape[0], 2), shift)
    views = [centred(exact(view)) for view in (x, z)]
    first, second = (view * mp.inverse(mp.cholesky(mp.eye(view.cols) + view.T * view)).T for view in views)
    inputs = passed(way, x, x, ("Phi", "x", "K1"))[0] | passed(way, z, z, ("Psi", "z", "K2"))[0]
    with refusable(way == "matrix"):
        computed = solvers.cca(**inputs, nu1=1, nu2=1, rank=1)["lambda"]
        assert computed == pytest.approx([float(mp.svd_r(first.T * second, compute_uv=False)[0])], rel=1e-4)


@FEWER
@given(SEEDS, SHAPES, SHIFTS, WAYS)
def test_an_svm(seed, shape, shift, way):
    x, new = shifted_points(seed, shape, shift)
    y = np.resize([1.0, -1.0], len(x))
    inputs, arguments = passed(way, x, new)
    signed = exact(y[:, None] * x)
    with refusable(way == "matrix"):
        solution = solvers.svm(**inputs, y=y, C=3)
        computed = solution.evaluate("f", **arguments)
        # Without a free multiplier, the bias can be any number of an interval.
        if "interval" not in solution.method and ((solution["alpha"] > 0) & (solution["alpha"] < 3)).any():
            alpha, bias = box_program(signed * signed.T, -mp.ones(len(x), 1), y, 0, 3, solution["alpha"])
            assert_close(computed, rounded(exact(new) * signed.T * alpha).ravel() + float(bias), 1)


@FEWER
@given(SEEDS, SHAPES, SHIFTS, WAYS)
def test_the_smallest_ball(seed, shape, shift, way):
    x, new = shifted_points(seed, shape, shift)
    inputs, arguments = passed(way, x, new)
    arguments |= {"K_diagonal": (new**2).sum(axis=1)} if way == "matrix" else {}
    gram = exact(x) * exact(x).T
    lengths = mp.matrix([gram[i, i] for i in range(len(x))])
    with refusable(way == "matrix"):
        solution = solvers.svdd(**inputs, C=0.3)
        computed = solution.evaluate("excess", **arguments)
        alpha, level = box_program(2 * gram, -lengths, np.ones(len(x)), 1, 0.3, solution["alpha"])
        centre = exact(x).T * alpha
        expected = [mp.norm(exact(point) - centre) ** 2 - level - mp.norm(centre) ** 2 for point in new]
        assert_close(computed, np.array(expected, dtype=float))


@FEWER
@given(SEEDS, SHIFTS)
def test_a_shared_bias_goes_to_qz(seed, shift):
    x, z = np.split(np.random.default_rng(seed).normal(size=(9, 2)) + shift, [5])
    # With b eliminated, the multipliers are an eigenvector of the centred matrix [[0, K], [K', 0]].
    cross = mp.zeros(9)
    cross[:5, 5:] = exact(x) * exact(z).T
    symmetric = centred(centred(cross + cross.T).T)
    expected = np.sort(rounded(mp.eigsy(symmetric, eigvals_only=True)).ravel())[::-1]
    with refusable(shift > 10):
        computed = SHARED_BIAS(Phi=x, Psi=z)["lambda"]
        assert computed == pytest.approx(expected[expected > 1e-30], abs=1e-4 * expected[0])


SHARED_BIAS = derive(
    "index i in 1..N; index j in 1..M; feature phi(x_i), psi(z_j) in R^d; parameter gamma > 0; variable w, v in R^d;"
    "variable b, e_i, r_j; stationary J = -w'v + gamma/2 e'e + gamma/2 r'r; subject to; alpha_i: e_i = w'phi(x_i) + b;"
    "beta_j: r_j = v'psi(z_j) + b; eigenvalue lambda = 1/gamma"
).solver()
# Whole numbers over 64, so that adding 1e8 rounds nothing.
NEAR = np.random.default_rng(0).integers(-200, 200, (30, 3)) / 64
FAR = NEAR + np.array([1e8, 0, -1e8])
TARGETS = NEAR @ [1, -2, 0.5] + np.sin(NEAR[:, 0])
LABELS = np.sign(TARGETS - np.median(TARGETS))
DATA = "index i in 1..N; data x_i in R^d; data y_i; variable w in R^d; variable b; model f(x) = w'x + b;"
FEATURES = "index i in 1..N; feature phi(x_i) in R^d; data y_i; variable w in R^d; variable b;"


@pytest.mark.parametrize(
    ("problem", "inputs"),
    [
        ("svr", lambda x: {"Phi": x, "y": TARGETS, "C": 1, "epsilon": 0.1}),
        ("nu_svm", lambda x: {"x": x, "kernel": "linear", "y": LABELS, "nu": 0.5}),
        ("multi_output", lambda x: {"Phi": x, "y": np.c_[TARGETS, LABELS], "gamma": 5}),
        ("multiclass", lambda x: {"x": x, "kernel": "linear", "y": np.c_[LABELS, -LABELS], "gamma": 5}),
        ("multi_view", lambda x: {"x": x, "kernel": [RBF(0.1), "linear"], "y": TARGETS, "eta": [1, 2], "gamma": 5}),
        ("pls", lambda x: {"x": x, "z": NEAR**2, "kernel": {"K1": "linear", "K2": RBF(0.01)}, "rank": 2}),
        ("spectral_clustering", lambda x: {"Phi": x, "g": 1 + NEAR[:, 0] ** 2, "rank": 2}),
        (DATA + "min J = sum_i (y_i - w'x_i - b)^2 + norm(w, 1)", lambda x: {"x": x, "y": TARGETS}),
        (DATA + "min J = sum_i abs(y_i - w'x_i - 2 b) + w'w; model g(x) = w'x + 2 b", lambda x: {"x": x, "y": TARGETS}),
        (
            FEATURES + "min J = sum_i (y_i - w'phi(x_i) - b)^2 + w'w; model f(x) = w'phi(x) + b",
            lambda x: {"Phi": x, "y": TARGETS},
        ),
    ],
)
def test_a_free_bias_takes_up_any_offset(problem, inputs, tmp_path):
    derivation = derive(problem) if ";" in problem else None
    solve = derivation.solver() if derivation else getattr(solvers, problem)
    if "g(x)" in problem:
        model = "g"
    elif problem in ("pls", "spectral_clustering"):
        model = "score"
    else:
        model = "f"
    [name] = inputs(NEAR).keys() & {"x", "Phi"}
    expected = solve(**inputs(NEAR)).evaluate(model, **{name: NEAR[:5] + 0.25})
    solution = solve(**inputs(FAR))
    solution.save(tmp_path / "far.npz")
    for copy in (solution, Solution.load(tmp_path / "far.npz"), pickle.loads(pickle.dumps(solution))):
        assert_close(copy.evaluate(model, **{name: FAR[:5] + 0.25}), expected)


def test_tasks_share_one_offset_and_an_export_centres_too():
    module = {}
    exec(catalogue_derivation("multi_task").export(), module)
    known = {"y": [TARGETS[:12], TARGETS[12:]], "gamma": 5, "nu": 2, "kernel": "linear"}
    expected = solvers.multi_task(x=[NEAR[:12], NEAR[12:]], **known).evaluate("f", x=NEAR)
    for solve in (solvers.multi_task, module["solve"]):
        assert_close(solve(x=[FAR[:12], FAR[12:]], **known).evaluate("f", x=FAR), expected)


def test_the_variables_are_those_of_the_data_as_passed():
    near, far = solvers.svdd(Phi=NEAR, C=0.1), solvers.svdd(Phi=FAR, C=0.1)
    assert far["a"] - (FAR - NEAR)[0] == pytest.approx(near["a"], abs=1e-6)
    fit = solvers.regression(Phi=FAR, y=TARGETS + 1e6, gamma=3)
    assert FAR @ fit["w"] + fit["b"] + fit["e"] == pytest.approx(TARGETS + 1e6, abs=1e-6)


@pytest.mark.parametrize("penalty", ["b^2", "0 b"])
def test_only_a_bias_that_nothing_penalises_moves(penalty):
    x = NEAR + 50
    solution = derive(DATA + f"min J = sum_i (y_i - w'x_i - b)^2 + w'w + {penalty}").solver()(x=x, y=TARGETS)
    design = np.c_[x, np.ones(30)]
    ridge = np.diag([1, 1, 1, 1 if penalty == "b^2" else 0])
    expected = np.linalg.solve(design.T @ design + ridge, design.T @ TARGETS)
    assert [*solution["w"], solution["b"]] == pytest.approx(expected)


def test_a_default_and_an_assumption_see_the_data_as_passed():
    x = NEAR + 100
    degrees = (x @ x.T).sum(axis=1)
    by_default = solvers.spectral_clustering(Phi=x, rank=2)
    assert by_default["lambda"] == pytest.approx(solvers.spectral_clustering(Phi=NEAR, g=degrees, rank=2)["lambda"])
    solve = derive(DATA + "assume y_i > 0; min J = sum_i (y_i - w'x_i - b)^2 + w'w").solver()
    assert solve(x=NEAR, y=TARGETS + 1e3)["b"] == pytest.approx(solve(x=NEAR, y=TARGETS + 20)["b"] + 980)


def test_kernel_values_of_far_points_are_refused_where_they_have_no_digits():
    solution = solvers.regression(x=FAR, kernel="linear", y=TARGETS, gamma=3)
    with pytest.raises(SolverError, match="lost in rounding"):
        solution.evaluate("f", K=FAR[:3] @ FAR.T)
    x = NEAR + 100
    solution = solvers.regression(x=x, kernel="linear", y=TARGETS, gamma=3)
    assert solution.evaluate("f", K=x[:3] @ x.T) == pytest.approx(solution.evaluate("f", x=x[:3]))


def test_a_nearly_constant_kernel_matrix_loses_no_eigenvalue_in_silence():
    x = NEAR * [300, 1, 0.01] + 1e7
    with pytest.raises(SolverError, match=r"nearly constant.*rank=1"):
        solvers.kpca(K=x @ x.T)


def test_an_svm_on_raw_units_is_that_of_libsvm_on_a_table_that_it_can_solve():
    x, y = load_breast_cancer(return_X_y=True)
    x, y = x[::5, [0, 3, 4, 19]], 2.0 * y[::5] - 1
    solution = solvers.svm(Phi=x, y=y, C=1)
    peer = SVC(kernel="linear", C=1, tol=1e-6).fit(x - x.mean(axis=0), y)

    def cost(w, outputs):
        return w @ w / 2 + np.maximum(0, 1 - y * outputs).sum()

    least = cost(peer.coef_[0], peer.decision_function(x - x.mean(axis=0)))
    assert 0.9 * least <= cost(solution["w"], solution.evaluate("f", Phi=x)) <= least + 1e-9


@pytest.mark.parametrize("way", ["features", "matrix"])
def test_a_problem_with_no_margin_says_so(way):
    x, classes = load_iris(return_X_y=True)
    y = np.where(classes == 1, 1.0, -1.0)
    with pytest.raises(SolverError, match=r"degenerate.*nu = 0.3.*no margin"):
        solvers.nu_svm(**passed(way, x, x)[0], y=y, nu=0.3)
    with pytest.raises(SolverError, match="no margin"):
        solvers.one_class_svm(**passed(way, x - x.mean(axis=0), x)[0], nu=0.5)


def test_a_fraction_that_the_classes_cannot_give_is_named_without_a_second_routine(monkeypatch):
    monkeypatch.setattr("symsvd._numeric.qp.routes.solve_by_interior_points", None)
    with pytest.raises(SolverError, match=r"unbounded.*nu = 0.9"):
        solvers.nu_svm(x=NEAR, kernel="rbf", y=np.resize([1, -1, -1], 30), nu=0.9)


def test_an_operator_serves_for_new_columns():
    solution = solvers.svd(K=NEAR, rank=2)
    computed = solution.evaluate("column_score", K=aslinearoperator(NEAR[:, :2]))
    assert computed == pytest.approx(NEAR[:, :2].T @ solution["alpha"])


TIMES = 1.7e9 + np.random.default_rng(1).integers(0, 3 * 10**7, 30)
RESIDUAL = "(y_i - w'phi(x_i) - b)"


@pytest.mark.parametrize("column", [TIMES, 1e-3 * TIMES, np.where(np.arange(30) % 3, 20240101.0, 0)])
def test_a_loss_whose_multiplier_is_not_0_at_zero_weights(column):
    x = np.c_[NEAR, column]
    spellings = [f"max(0.8 {RESIDUAL}, -0.2 {RESIDUAL})", f"(0.8 max(0, {RESIDUAL}) + 0.2 max(0, -{RESIDUAL}))"]
    costs = []
    for loss in spellings:
        solution = derive(FEATURES + f"min J = w'w/2 + sum_i {loss}").solver()(Phi=x, y=TARGETS)
        errors = TARGETS - x @ solution["w"] - solution["b"]
        costs.append(solution["w"] @ solution["w"] / 2 + np.maximum(0.8 * errors, -0.2 * errors).sum())
    assert costs[0] == pytest.approx(costs[1], rel=1e-6)


def test_a_squared_hinge_beside_milliseconds_is_not_called_infeasible():
    x = np.c_[NEAR, 1e3 * TIMES]
    y = LABELS * np.resize([1, 1, 1, 1, -1], 30)
    solution = derive(FEATURES + "min J = w'w/2 + sum_i max(0, 1 - y_i (w'phi(x_i) + b))^2").solver()(Phi=x, y=y)
    pulls = 2 * y * np.maximum(0, 1 - y * (x @ solution["w"] + solution["b"]))
    assert [*solution["w"][:3], 0] == pytest.approx([*(pulls @ NEAR), pulls.sum()], abs=1e-5)


def test_a_negligible_feature_does_not_change_the_routine():
    assert solvers.svm(Phi=np.c_[NEAR, 1e-9 * NEAR[:, 0] ** 2], y=LABELS, C=1).method.startswith("working sets")


def test_identical_points_have_a_ball_of_radius_0():
    solution = solvers.svdd(Phi=np.full((5, 2), 3.0), C=0.5)
    assert solution.evaluate("excess", Phi=[[3, 3], [3, 5]]) == pytest.approx([0, 4])


@pytest.mark.parametrize("aim", ["minimize", "maximize"])
@pytest.mark.parametrize("table", [load_breast_cancer().data[::4], np.c_[NEAR, TIMES]])
def test_total_least_squares_on_raw_data_loses_no_small_eigenvalue(aim, table):
    declarations = "index i in 1..N; data x_i in R^d; variable w in R^d; variable b"
    solve = derive(f"{declarations}; {aim} J = sum_i (w'x_i + b)^2; subject to; lambda: w'w = 1").solver()
    values = np.linalg.svd(table - table.mean(axis=0), compute_uv=False) ** 2
    expected = values if aim == "maximize" else values[::-1]
    assert solve(x=table)["lambda"] == pytest.approx(expected, rel=1e-4, abs=0)
    assert solve(x=table, rank=1)["lambda"] == pytest.approx(expected[:1], rel=1e-4, abs=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_least_squares_with_signs_on_columns_in_any_units(sign):
    x = np.c_[NEAR, sign * (TIMES - TIMES.mean())]
    solve = derive("data X in R^(N x d); data y in R^N; variable w in R^d; min J = ||X w - y||^2 s.t. w >= 0").solver()
    units = np.abs(x).max(axis=0)
    assert solve(X=x, y=TARGETS)["w"] * units == pytest.approx(scipy.optimize.nnls(x / units, TARGETS)[0], abs=1e-6)
