"""Solvers for problems with inequalities, against scikit-learn, SciPy and the KKT conditions."""

import ast
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.optimize
from sklearn import linear_model, svm

import symsvd
from symsvd import SolverError, solvers
from symsvd._numeric import progress
from symsvd._numeric.qp import hessian
from symsvd.kernels import RBF, Linear, Polynomial
from symsvd.sklearn import estimator
from tests.helpers.derivations import SCALE, catalogue_derivation, derive
from tests.helpers.random_programs import RandomProgram

NUMBERS = np.random.default_rng(0)
X = NUMBERS.normal(size=(400, 4))
NEW = NUMBERS.normal(size=(20, 4))
TARGETS = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * NUMBERS.normal(size=400)
LABELS = np.sign(TARGETS)
KERNEL = RBF(0.25)
# The options that give scikit-learn the same kernel, and an exact solution.
PEER = {"gamma": 0.25, "tol": 1e-9}
MACHINE = "index i in 1..N; feature phi(x_i) in R^d; data y_i; parameter C > 0; variable w in R^d; variable b;"
MODEL = "; model f(x) = w' phi(x) + b"
LINEAR_PROGRAM = "data A in R^(m x n); data b in R^m; data c in R^n; variable x in R^n >= 0; max c'x s.t. u: A x <= b"


@pytest.mark.parametrize("seed", range(16 * SCALE))
def test_random_programs_agree_with_their_primal_solved_directly(seed):
    program = RandomProgram(seed)
    derivation = derive(program.text)
    solution = derivation.solver()(**program.inputs)
    point = np.r_[solution["w"], solution["xi"], solution.get("b", 0)]
    expected = program.solved_directly()
    assert point[:3] == pytest.approx(expected[:3], abs=1e-4)
    assert program.cost(point) == pytest.approx(program.cost(expected), rel=1e-6, abs=1e-6)
    for number, slack in enumerate(program.slacks(point)):
        assert np.abs(np.minimum(solution[f"m{number}"], slack)).max() < 1e-7
    for step in np.eye(len(point)):
        assert program.lagrangian(point + step, solution) == pytest.approx(program.lagrangian(point - step, solution))
    assert derivation.dual.kind == "qp"
    assert derivation.dual.sense == ("minimize" if program.is_maximised else "maximize")


def solution_and_peer_values(name):
    """Solve a problem of the catalogue, and compute scikit-learn's decision values in the same scale."""
    solve = getattr(solvers, name)
    if name == "svm":
        return solve(x=X, y=LABELS, C=5, kernel=KERNEL), svm.SVC(C=5, **PEER).fit(X, LABELS).decision_function(NEW)
    if name == "svr":
        return solve(x=X, y=TARGETS, C=5, epsilon=0.1, kernel=KERNEL), svm.SVR(C=5, **PEER).fit(X, TARGETS).predict(NEW)
    if name == "nu_svm":
        solution = solve(x=X, y=LABELS, nu=0.4, kernel=KERNEL)
        return solution, solution["rho"] * svm.NuSVC(nu=0.4, **PEER).fit(X, LABELS).decision_function(NEW)
    inside = svm.OneClassSVM(nu=0.2, **PEER).fit(X).decision_function(NEW) / 80
    if name == "svdd":
        return solve(x=X, C=1 / 80, kernel=KERNEL), -2 * inside
    return solve(x=X, nu=0.2, kernel=KERNEL), inside


@pytest.mark.parametrize("name", ["svm", "svr", "nu_svm", "one_class_svm", "svdd"])
def test_decision_values_are_scikit_learns_and_survive_saving(name, tmp_path):
    solution, expected = solution_and_peer_values(name)
    solution.save(tmp_path / "s.npz")
    assert solution.method == "working sets" and solution.residual < 1e-8
    model = "excess" if name == "svdd" else "f"
    for copy in (solution, symsvd.Solution.load(tmp_path / "s.npz"), pickle.loads(pickle.dumps(solution))):
        assert copy.evaluate(model, x=NEW) == pytest.approx(expected, abs=1e-4 * abs(expected).max())


@pytest.mark.parametrize("tol", [1e-1, 1e-3])
def test_the_residual_bounds_the_worst_pair_and_meets_the_tolerance(tol):
    solution = solvers.svm(x=X, y=LABELS, C=50, kernel=KERNEL, tol=tol)
    alpha = solution["alpha"]
    levels = LABELS - KERNEL(X, X) @ (alpha * LABELS)
    can_rise = np.where(LABELS > 0, alpha < 50, alpha > 0)
    can_fall = np.where(LABELS < 0, alpha < 50, alpha > 0)
    assert levels[can_rise].max() - levels[can_fall].min() <= solution.residual + 1e-10 <= tol


def test_the_tolerance_is_for_a_box_of_width_one_where_an_equation_fixes_the_size():
    flagged = solvers.one_class_svm(x=X, nu=0.5, kernel=KERNEL, tol=1e-3).evaluate("f", x=NEW) * 200
    assert flagged == pytest.approx(svm.OneClassSVM(nu=0.5, **PEER).fit(X).decision_function(NEW), abs=5e-3)


def test_two_sets_of_points_under_one_kernel():
    solve = derive(
        "index i in 1..N; index j in 1..M; feature phi(x_i) in R^d; feature phi(z_j) in R^d as Psi; variable w in R^d;"
        "variable b; min w'w/2 + sum_i max(0, 1 - w' phi(x_i) - b) + sum_j max(0, 1 + w' phi(z_j) + b)" + MODEL
    ).solver()
    outputs = solve(x=X[LABELS > 0], z=X[LABELS < 0], kernel=KERNEL).evaluate("f", x=NEW)
    assert outputs == pytest.approx(svm.SVC(**PEER).fit(X, LABELS).decision_function(NEW), abs=1e-4)


def test_without_a_free_multiplier_the_bias_is_the_middle_of_its_interval():
    solution = solvers.svm(x=[[0.0], [1]], y=[-1, 1], C=0.5, kernel=Linear())
    # Both are at the bound, so w = 1/2, and b >= -1 and 1/2 + b <= 1.
    assert solution["b"] == pytest.approx(-0.25) and "middle" in solution.method
    assert solution["xi"] == pytest.approx([0.75, 0.75])


def test_a_small_cache_changes_nothing_and_progress_is_shown(monkeypatch, capsys):
    expected = solvers.svr(x=X, y=TARGETS, C=5, epsilon=0.01, kernel=KERNEL)["alpha"]
    monkeypatch.setattr(hessian, "_CACHE_BYTES", 1)
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    assert solvers.svr(x=X, y=TARGETS, C=5, epsilon=0.01, kernel=KERNEL)["alpha"] == pytest.approx(expected, abs=1e-5)
    assert "KKT violation" in capsys.readouterr().err


def test_evaluate_calls_the_kernel_at_the_support_vectors_alone():
    widths = []

    def kernel(x, z):
        widths.append(len(np.atleast_2d(z)))
        return KERNEL(np.atleast_2d(x), np.atleast_2d(z))

    solution = solvers.svm(x=X, y=LABELS, C=50, kernel=kernel)
    widths.clear()
    solution.evaluate("f", x=NEW)
    assert max(widths) == np.count_nonzero(solution["alpha"]) < 200


@pytest.mark.parametrize(
    ("loss", "peer", "targets"),
    [
        ("max(0, 1 - y_i (w' phi(x_i) + b))", svm.SVC(**PEER), LABELS),
        ("max(0, |y_i - w' phi(x_i) - b| - 0.1)", svm.SVR(**PEER), TARGETS),
        ("abs(y_i - w' phi(x_i) - b)", svm.SVR(epsilon=0, **PEER), TARGETS),
    ],
)
def test_a_loss_is_its_slack_variables(loss, peer, targets):
    solution = derive(f"{MACHINE} min 1/2 w'w + C sum_i {loss} {MODEL}").solver()(x=X, y=targets, C=1, kernel=KERNEL)
    expected = getattr(peer.fit(X, targets), "decision_function", peer.predict)(NEW)
    assert solution.evaluate("f", x=NEW) == pytest.approx(expected, abs=1e-4) and solution.method == "working sets"


def test_the_lasso_has_exact_zeros():
    derivation = derive(
        "data X in R^(N x d); data y in R^N; parameter t > 0; variable w in R^d; min ||X w - y||^2/2 + t ||w||_1"
    )
    expected = linear_model.Lasso(0.1, fit_intercept=False, tol=1e-12).fit(X, TARGETS).coef_
    weights = derivation.solver()(X=X, y=TARGETS, t=40)["w"]
    assert weights == pytest.approx(expected, abs=1e-9)
    assert (weights == 0).sum() == (expected == 0).sum() > 0
    assert [constraint["text"] for constraint in derivation.json()["dual"]["constraints"]] == [
        "X' alpha >= -t ones(d)",
        "X' alpha <= t ones(d)",
    ]


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_linear_program_in_any_units(scale):
    a = np.abs(X[:9])
    b = np.abs(TARGETS[:9])
    c = np.abs(NEW[0])
    expected = scipy.optimize.linprog(-c, a, b)
    solution = derive(LINEAR_PROGRAM).solver()(A=a, b=scale * b, c=c / scale)
    assert solution["x"] / scale == pytest.approx(expected.x, abs=1e-9)
    assert solution["u"] * scale == pytest.approx(-expected.ineqlin.marginals, abs=1e-9)


def test_a_bound_on_the_norm_takes_a_kernel_too():
    expected = solvers.svm(x=X[:40], y=LABELS[:40], C=1, kernel=KERNEL)
    weights = expected["alpha"] * LABELS[:40]
    solve = derive(f"{MACHINE} min sum_i max(0, 1 - y_i (w' phi(x_i) + b)) s.t. w'w <= C {MODEL}").solver()
    solution = solve(x=X[:40], y=LABELS[:40], C=weights @ KERNEL(X[:40], X[:40]) @ weights, kernel=KERNEL)
    assert solution.evaluate("f", x=NEW) == pytest.approx(expected.evaluate("f", x=NEW), abs=1e-6)


HARD = MACHINE + "min w'w s.t. y_i (w' phi(x_i) + b) >= 1"
BOX = "data P in R^(n x n) symmetric; data q in R^n; variable x in R^n >= 0; min x'P x + q'x"


@pytest.mark.parametrize(
    ("problem", "inputs", "word"),
    [
        (LINEAR_PROGRAM, {"A": [[1, 2]], "b": [-1], "c": [1, 1]}, "infeasible"),
        (LINEAR_PROGRAM, {"A": [[1, -2]], "b": [1], "c": [1, 1]}, "unbounded"),
        (HARD, {"Phi": X, "y": LABELS}, "infeasible"),
        (HARD, {"Phi": X[:30] + 1e4, "y": LABELS[:30]}, "infeasible"),
        (
            "svm",
            {"x": 1e3 * X[:99, :2], "y": LABELS[:99], "C": 1, "kernel": Polynomial(3), "tol": 1e-3},
            "lost in the kernel's rounding errors",
        ),
        (HARD, {"x": X[[0, 0, 1]], "y": [1, -1, 1], "kernel": KERNEL}, "infeasible"),
        (BOX, {"P": [[1, 2], [2, 1]], "q": [-1, -1]}, "indefinite"),
        (BOX, {"P": [[1, -1], [-1, 1]], "q": [-1, -1]}, "unbounded"),
        ("parameter g; variable x; min g x^2 + x s.t. x >= 0", {"g": -1}, "indefinite"),
        ("parameter r; variable x; min x s.t. x^2 <= r", {"r": -1}, "infeasible"),
        ("nu_svm", {"Phi": X, "y": LABELS, "nu": 1.5}, "unbounded"),
        ("svm", {"K": np.tanh(X @ X.T), "y": LABELS, "C": 1}, "indefinite"),
        ("svm", {"Phi": X, "y": LABELS, "C": 1, "tol": 0}, "tol must be"),
        ("svr", {"Phi": X, "y": TARGETS, "C": 1, "epsilon": -1}, "breaks the assumption epsilon >= 0"),
    ],
)
def test_a_problem_without_an_optimum_says_why(problem, inputs, word):
    derivation = derive(problem) if ";" in problem else catalogue_derivation(problem)
    with pytest.raises(SolverError, match=word):
        derivation.solver()(**inputs)


def test_a_value_called_tol_stays_a_value():
    assert derive("parameter tol; variable x; min x^2 s.t. x >= tol").solver()(tol=3)["x"] == pytest.approx(3)


def top_level_names(source):
    """List the names that a module's functions, classes and assignments define, as often as they do."""
    names = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.append(statement.name)
        elif isinstance(statement, ast.Assign):
            for target in statement.targets:
                names += [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
    return names


def test_an_exported_box_needs_neither_symsvd_nor_piqp(tmp_path):
    source = catalogue_derivation("svm").export()
    (tmp_path / "machine.py").write_text(source)
    names = top_level_names(source)
    assert [name for name in names if names.count(name) > 1] == []
    program = (
        "import sys; sys.modules['symsvd'] = sys.modules['piqp'] = None; import machine\n"
        "s = machine.solve(x=[[0.], [1], [3], [4]], y=[-1, -1, 1, 1], C=10, kernel=machine.Linear())\n"
        "print(s.evaluate('f', x=[[5.]]).round(9))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "[3.]\n"


def test_the_estimators_classify_regress_and_find_outliers():
    classes = np.digitize(TARGETS, [-0.5, 0.5])
    assert estimator("svm", C=10, kernel=KERNEL, tol=1e-3).fit(X, classes).score(X, classes) > 0.85
    assert estimator("svr", C=10, epsilon=0.1, kernel=KERNEL).fit(X, TARGETS).score(X, TARGETS) > 0.9
    expected = svm.OneClassSVM(nu=0.2, **PEER).fit(X).predict(NEW).tolist()
    for detector in (estimator("one_class_svm", nu=0.2, kernel=KERNEL), estimator("svdd", C=1 / 80, kernel=KERNEL)):
        assert detector.fit(X).predict(NEW).tolist() == expected


def test_pytorch_takes_a_loss_as_it_was_written():
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    from symsvd.torch import objective

    function = objective(derive(f"{MACHINE} min w'w + C sum_i max(0, 1 - y_i (w' phi(x_i) + b))"))
    value = function(Phi=torch.tensor(X), y=LABELS, C=2, w=NEW[0], b=1)
    assert float(value) == pytest.approx(NEW[0] @ NEW[0] + 2 * np.maximum(0, 1 - LABELS * (X @ NEW[0] + 1)).sum())
    with pytest.raises(SolverError, match="defines no variable"):
        objective("svm")
