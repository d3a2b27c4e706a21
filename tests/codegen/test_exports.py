"""Both exports against the solver, in a process that cannot import symsvd."""

import builtins
import pickle
import subprocess
import symtable
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from symsvd import SolverError, solvers
from tests.helpers.derivations import SCALE, catalogue_derivation, derive
from tests.helpers.other_problems import derive_other_problem

RANDOM = np.random.default_rng(0)
P = RANDOM.normal(size=(12, 4))
Q = RANDOM.normal(size=(12, 4))
WIDE = RANDOM.normal(size=(12, 20))
Y = P[:, 0] + Q[:, 1]
SIGNS = np.tile([1.0, -1, 1], 4)
TABLE = RANDOM.normal(size=(12, 3))
K = np.exp(WIDE @ WIDE.T / 20)
VIEWS = [P, Q[:, :3], WIDE]
INPUTS = {
    "asymmetric_classifier": {"Phi": P, "Psi": Q, "y": SIGNS, "gamma": 2},
    "cca": {"Phi": P, "Psi": Q, "nu1": 1, "nu2": 2},
    "centred_svd": {"Phi": P, "Psi": Q[:9]},
    "classical_svd": {"A": P},
    "classifier": {"K": K, "y": SIGNS, "gamma": 2},
    "coupled_errors": {"Phi": VIEWS, "y": Y, "gamma": 2, "rho": 0.3},
    "kpca": {"K": K, "rank": 3},
    "matrix_svd": {"A": P},
    "multi_output": {"Phi": P, "y": TABLE, "gamma": 2},
    "multi_task": {"Phi": [P, Q[:7]], "y": [Y, Y[:7]], "gamma": 2, "nu": 3},
    "multi_view": {"K": [K, P @ P.T], "y": Y, "gamma": 2, "eta": [1, 3]},
    "multi_view_kpca": {"Phi": VIEWS, "eta": [1, 2, 3], "rank": 2},
    "multiclass": {"Phi": P, "y": np.sign(TABLE), "gamma": 2},
    "pca": {"x": P},
    "pls": {"Phi": P, "Psi": Q, "rank": 2},
    "primal_attention": {"Phi_q": P, "Phi_k": Q, "F": WIDE[:5, :4], "rank": 2},
    "regression": {"Phi": P, "y": Y, "gamma": 2},
    "restricted_kernel_machine": {"Phi": P, "K2": K, "eta1": 1, "eta2": 2, "rank": 3},
    "spectral_clustering": {"K": K, "rank": 2},
    "self_attention": {"x": P, "W_q": Q[:3], "W_k": Q[3:6]},
    "zero_objective": {"K": P},
    "subspace": {"X": P, "rank": 2},
    "svd": {"Phi": P, "Psi": Q[:9]},
    "tensor": {"Phi": P, "Psi": Q, "y": Y, "gamma": 2},
    "weighted_regression": {"K": K, "y": Y, "c": 1 + Y**2, "gamma": 2},
}
PROGRAMS = {
    "svm": {"K": K, "y": SIGNS, "C": 1},
    "svr": {"K": K, "y": Y, "C": 1, "epsilon": 0.1},
    "svdd": {"K": K, "C": 0.2},
}
# One of each shape of dual, unless the tests run at a larger scale.
SHAPES = [
    "svd",
    "cca",
    "kpca",
    "subspace",
    "spectral_clustering",
    "tensor",
    "multi_view",
    "multi_view_kpca",
    "svm",
    "svdd",
]
DEFAULT_EXPORTS = SHAPES if SCALE == 1 else [*INPUTS, *PROGRAMS]
CASES = [(name, True) for name in INPUTS] + [(name, False) for name in DEFAULT_EXPORTS]
RUNNER = """
import importlib, pickle, sys
sys.modules["symsvd"] = sys.modules["sympy"] = None
solutions = {}
for module, inputs in pickle.load(open("inputs", "rb")).items():
    try:
        solutions[module] = dict(importlib.import_module(module).solve(**inputs))
    except Exception as error:
        solutions[module] = repr(error)
pickle.dump(solutions, open("solutions", "wb"))
"""

pytestmark = pytest.mark.xdist_group("exports")


class Exported(NamedTuple):
    """The folder with the exports, and by module what each gave: its solution, or the text of its error."""

    folder: Path
    solutions: dict


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    inputs = {}
    for name, plain in CASES:
        (folder / f"{name}_{plain}.py").write_text(catalogue_derivation(name).export(plain=plain))
        inputs[f"{name}_{plain}"] = (INPUTS | PROGRAMS)[name]
    (folder / "inputs").write_bytes(pickle.dumps(inputs))
    subprocess.run([sys.executable, "-c", RUNNER], cwd=folder, check=True)
    return Exported(folder, pickle.loads((folder / "solutions").read_bytes()))


def agree(actual, expected):
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(agree, actual, expected))
    return np.shape(actual) == np.shape(expected) and np.allclose(actual, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "plain"), CASES)
def test_an_export_gives_what_the_solver_does(exported, name, plain):
    actual = exported.solutions[f"{name}_{plain}"]
    expected = getattr(solvers, name)(**(INPUTS | PROGRAMS)[name])
    assert isinstance(actual, dict) and set(actual) == set(expected), actual
    assert [unknown for unknown in expected if not agree(actual[unknown], expected[unknown])] == []
    assert not plain or len((exported.folder / f"{name}_True.py").read_text().splitlines()) <= 120


def test_no_model_is_left_out():
    kinds = {name: catalogue_derivation(name).dual.kind for name in solvers.__all__}
    assert {name for name, kind in kinds.items() if kind not in ("qp", "none")} == set(INPUTS)


def plain_solver(derivation):
    namespace = {}
    exec(derivation.export(plain=True), namespace)
    return namespace["solve"]


def test_a_plain_export_takes_a_kernel_function_and_checks_the_assumptions():
    def kernel(x, z):
        return (x @ z.T + 1) ** 2

    solve = plain_solver(catalogue_derivation("classifier"))
    assert agree(
        solve(x=P, kernel=kernel, y=SIGNS, gamma=2)["b"], solvers.classifier(K=kernel(P, P), y=SIGNS, gamma=2)["b"]
    )
    with pytest.raises(ValueError, match="breaks y_i"):
        solve(K=K, y=SIGNS > 0, gamma=2)
    with pytest.raises(ValueError, match="fewer solutions"):
        plain_solver(catalogue_derivation("pca"))(x=P, rank=5)


def test_a_plain_export_keeps_text_as_text_and_gives_way_to_the_problems_names():
    derivation = derive(
        'title "a \\"\\"\\" b"; data left in R^(n x n); data right in R^n; variable found in R^n'
        "; min J = found' left' left found/2 - right' found"
    )
    assert agree(plain_solver(derivation)(left=K, right=Y)["found"], np.linalg.solve(K @ K, Y))
    with pytest.raises(SolverError, match="no plain export"):
        catalogue_derivation("svm").export(plain=True)


@pytest.mark.slow
def test_the_default_export_holds_what_its_problem_can_reach(exported):
    sources = {name: (exported.folder / f"{name}_False.py").read_text() for name in ("svd", "cca", "multi_view", "svm")}
    for routine, user in ("general_pairs", "cca"), ("split_inputs", "multi_view"), ("run_program", "svm"):
        assert f"def {routine}(" in sources[user] and routine not in sources["svd"]


@pytest.mark.slow
@pytest.mark.parametrize("name", DEFAULT_EXPORTS)
def test_nothing_that_is_left_in_an_export_names_what_was_cut(exported, name):
    table = symtable.symtable((exported.folder / f"{name}_False.py").read_text(), name, "exec")
    defined = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_local()} | set(dir(builtins))
    scopes = [table]
    for scope in scopes:
        scopes += scope.get_children()
        used = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
        assert used <= defined


def test_a_plain_export_keeps_only_what_meets_the_norm_constraint():
    solve = plain_solver(
        derive("data A, B in R^(N x N) symmetric; variable u in R^N; max J = u'A u s.t. lambda: u'B u = 1")
    )
    assert agree(solve(A=np.diag([2, -3]), B=np.diag([1, -1]))["u"], [[1], [0]])
    with pytest.raises(ValueError, match="A is symmetric"):
        solve(A=[[1, 5], [0, 2]], B=np.eye(2))


RIDGE = """index i in 1..N; feature phi(x_i) in R^d; data y_i; {}; variable w in R^d; variable e_i
min J = w'w + e'e s.t. alpha: {} w + e = y"""


@pytest.mark.parametrize(
    ("given", "features", "fit", "unfit"),
    [
        ("parameter s; assume s^2 = 1", "s Phi", {"s": -1}, {"s": 3}),
        ("data Q in R^(d x d); assume Q Q' = eye(d)", "Phi Q", {"Q": -np.eye(4)}, {"Q": 3 * np.eye(4)}),
    ],
)
def test_a_plain_export_checks_an_assumption_on_an_input_that_only_the_way_back_reads(given, features, fit, unfit):
    solve = plain_solver(derive(RIDGE.format(given, features)))
    assert agree(solve(Phi=P, y=Y, **fit)["w"], np.linalg.solve(P.T @ P + np.eye(4), -P.T @ Y))
    assert "w" not in solve(K=P @ P.T, y=Y)
    with pytest.raises(ValueError, match="the input breaks"):
        solve(Phi=P, y=Y, **unfit)


def test_a_plain_export_refuses_a_rank_of_zero():
    with pytest.raises(ValueError, match="rank"):
        plain_solver(catalogue_derivation("pca"))(x=P, rank=0)


def test_the_default_export_writes_out_the_sizes_and_keys_of_families():
    namespace = {}
    exec(catalogue_derivation("multi_task").export(), namespace)
    actual = namespace["solve"](**INPUTS["multi_task"])
    expected = solvers.multi_task(**INPUTS["multi_task"])
    assert agree(actual["alpha"], expected["alpha"])
    assert agree(actual.evaluate("f", Phi=P), expected.evaluate("f", Phi=P))
    with pytest.raises(ValueError, match="y_2 has the wrong shape: 12 where there should be N_2 = 7, as Phi_2 has it"):
        namespace["solve"](**INPUTS["multi_task"] | {"y": [Y, Y]})


def test_a_pickled_solution_spells_its_keys_and_names_no_class_of_the_checker():
    solution = solvers.multi_view(x=[P + 1e6, Q], kernel="linear", y=Y, gamma=2, eta=[1, 3])
    stored = pickle.dumps(solution)
    assert b"x@2:V" in stored and b"_checker" not in stored
    assert agree(pickle.loads(stored).evaluate("f", x=[P + 1e6, Q]), solution.evaluate("f", x=[P + 1e6, Q]))


def test_an_input_may_be_called_sizes():
    namespace = {}
    exec(derive("parameter sizes; variable w; min J = (w - sizes)^2").export(), namespace)
    assert namespace["solve"](sizes=3)["w"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("assumed", "fit", "unfit"),
    [
        ("A is positive definite", {}, {"A": [[1, 10], [0, 1]]}),
        ("A is positive semidefinite", {"A": np.diag([1e10, 0])}, {"A": np.diag([1e10, -5])}),
        ("A is invertible", {}, {"A": np.ones((2, 2))}),
        ("c_i != 0", {}, {"c": [0, 1]}),
        ("c != 0", {"c": [0, 1]}, {"c": [0, 0]}),
        ("c'c <= 1", {"c": np.ones(2) * 0.5**0.5}, {"c": [1, 0.1]}),
    ],
)
def test_a_plain_export_judges_each_kind_of_assumption(assumed, fit, unfit):
    text = f"index i in 1..n; data A in R^(n x n); data c in R^n; assume {assumed}; variable w in R^n"
    solve = plain_solver(derive(text + "; min J = w'w - 2 c'A w"))
    usual = {"A": np.eye(2), "c": [0.3, 0.4]}
    given = usual | fit
    assert agree(solve(**given)["w"], given["A"].T @ given["c"])
    with pytest.raises(ValueError, match="the input breaks"):
        solve(**usual | unfit)


def test_a_dual_that_is_quadratic_in_its_eigenvalue_has_no_plain_export():
    with pytest.raises(SolverError, match="not linear in the eigenvalue"):
        derive_other_problem("squared eigenvalue").export(plain=True)
