"""Leave-one-out against fits that really leave one out, and tuning by it."""

import json

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from sklearn.linear_model import Ridge, RidgeCV

from symsvd import SolverError, _catalogue, solvers
from symsvd._api.derivation import engine_of
from symsvd._api.fitting import Fitter
from symsvd._api.tuning import tune
from symsvd._numeric.runtime.points import Points
from symsvd.kernels import RBF
from symsvd.sklearn import Classifier, Regressor, estimator
from tests.helpers.derivations import derive

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(size=(30, 3)), RANDOM.normal(size=(30, 2))
Y = np.sin(X[:, 0]) + 0.3 * RANDOM.normal(size=30) + 2
LABELS, TABLE = np.sign(X[:, 1] + 0.5 * Z[:, 0]), np.c_[Y, Y**2, Z[:, 0]]
KERNEL, GAMMAS = RBF(0.3), [0.5, 20.0]
CASES = {
    "regression": ({"x": X, "y": Y}, {"kernel": KERNEL}),
    "regression on features": ({"Phi": X, "y": Y}, {}),
    "weighted_regression": ({"x": X, "y": Y, "c": 1 + Z[:, 0] ** 2}, {"kernel": KERNEL}),
    "classifier": ({"x": X, "y": LABELS}, {"kernel": KERNEL}),
    "multi_output": ({"x": X, "y": TABLE}, {"kernel": KERNEL}),
    "multiclass": ({"x": X, "y": np.sign(TABLE - 1.5)}, {"kernel": KERNEL}),
    "tensor": ({"x": X, "z": Z, "y": Y}, {"kernel": KERNEL}),
    "multi_view": ({"x": X, "y": Y}, {"kernel": [KERNEL, RBF(2.0)], "eta": [1, 3]}),
    "coupled_errors": ({"x": X, "y": Y}, {"kernel": [KERNEL, RBF(2.0)], "rho": 0.2}),
}
PAIRED = """index i, k in 1..N; feature phi(x_i), psi(x_i) in R^d; data y_i; parameter gamma > 0; variable w, v in R^d
variable b, c, e_i, h_i; min J = w'v + gamma/2 (e'e + h'h) s.t. w' phi(x_i) + b + e_i = y_i, v' psi(x_i) + c + h_i = y_i
kernel K_ik = phi(x_i)' psi(x_k); model f(x) = w' phi(x) + b"""


def refitted(solve, per_point, settings):
    def predict_left_out(n):
        fit = solve(**{name: np.delete(values, n, axis=0) for name, values in per_point.items()}, **settings)
        return fit.evaluate("f", **{name: per_point[name][[n]] for name in per_point if name in ("x", "z", "Phi")})

    return np.concatenate([predict_left_out(n) for n in range(len(X))], axis=-1)


@pytest.mark.parametrize("case", [*CASES, "two multipliers"])
def test_it_is_exact_and_fits_no_point_by_itself(case, monkeypatch):
    per_point, settings = CASES.get(case, ({"x": X, "y": Y}, {"kernel": KERNEL}))
    solve = getattr(solvers, case.split()[0]) if case in CASES else derive(PAIRED).solver()
    if case in CASES and "model f" not in _catalogue.load(case.split()[0]).text:
        solve = derive(_catalogue.load(case)[1] + "model f_v(x) = w_v' phi_v(x) + b_v").solver()
    expected = [refitted(solve, per_point, settings | {"gamma": gamma}) for gamma in GAMMAS]
    fits, predicted = [], Points.predicted
    monkeypatch.setattr(Points, "predicted", lambda *arguments: fits.append(arguments) or predicted(*arguments))
    assert solve.leave_one_out(**per_point, **settings, gamma=GAMMAS) == pytest.approx(np.array(expected), abs=1e-9)
    assert solve.leave_one_out(**per_point, **settings, gamma=GAMMAS[0]) == pytest.approx(expected[0], abs=1e-9)
    assert not fits


def test_a_kernel_matrix_and_raw_features():
    expected = refitted(solvers.regression, {"x": X, "y": Y}, {"kernel": KERNEL, "gamma": 3})
    assert solvers.regression.leave_one_out(K=KERNEL(X, X), y=Y, gamma=3) == pytest.approx(expected)
    raw = X * [1e7, 1, 1e-3]
    expected = refitted(solvers.regression, {"Phi": raw, "y": Y}, {"gamma": 1e4})
    assert solvers.regression.leave_one_out(Phi=raw, y=Y, gamma=1e4) == pytest.approx(expected)


def test_a_problem_that_counts_its_points_is_refitted():
    solve = derive(_catalogue.load("regression")[1].split("prove")[0].replace("gamma/2", "gamma/(2 N)")).solver()
    expected = refitted(solve, {"x": X, "y": Y}, {"kernel": KERNEL, "gamma": 30})
    assert solve.leave_one_out(x=X, y=Y, kernel=KERNEL, gamma=30) == pytest.approx(expected, abs=1e-10)


def test_a_list_of_ridges_takes_one_decomposition(monkeypatch):
    calls, reduce = [], scipy.linalg.lapack.dsytrd
    monkeypatch.setattr(
        scipy.linalg.lapack, "dsytrd", lambda *arguments, **options: calls.append(1) or reduce(*arguments, **options)
    )
    assert solvers.classifier.leave_one_out(x=X, y=LABELS, kernel=KERNEL, gamma=np.logspace(-2, 3, 9)).shape == (9, 30)
    assert len(calls) == 1


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize(
    "gram",
    [KERNEL(X, X), np.tanh(X @ X.T), -KERNEL(X, X), X @ X.T, np.diag(1 + Z[:, 0] ** 2), np.zeros((30, 30))],
    ids=["definite", "indefinite", "negative", "singular", "diagonal", "zero"],
)
def test_a_list_of_ridges_on_any_symmetric_matrix(gram, scale):
    def without(n, gamma):
        kept = np.arange(30) != n
        bordered = np.block([[gram[kept][:, kept] + np.eye(29) / gamma, np.ones((29, 1))], [np.ones(29), 0]])
        return np.r_[gram[n, kept], 1] @ np.linalg.solve(bordered, np.r_[Y[kept], 0])

    gammas = np.array([1e-2, 0.7, 300])
    predictions = solvers.regression.leave_one_out(K=scale * gram, y=Y, gamma=gammas / scale)
    assert predictions == pytest.approx(
        np.array([[without(n, gamma) for n in range(30)] for gamma in gammas]), rel=1e-7
    )


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("svm", {"y": LABELS, "C": 1}, "linear system"),
        ("regression", {"y": Y, "gamma": []}, "none that is empty"),
        ("regression", {"y": Y, "gamma": [1, -1]}, "breaks the assumption gamma > 0"),
        ("regression", {"y": Y, "gamma": 1, "nystrom": 5}, "is exact"),
    ],
)
def test_refusals(name, inputs, message):
    with pytest.raises(SolverError, match=message):
        getattr(solvers, name).leave_one_out(x=X, kernel=KERNEL, **inputs)


def test_a_regressor_picks_what_ridge_cv_does():
    gammas = np.logspace(-3, 2, 11)
    ours, peer = Regressor(kernel="linear", gamma=gammas).fit(X, Y), RidgeCV(alphas=1 / gammas).fit(X, Y)
    assert (ours.best_params_["gamma"], ours.best_error_) == pytest.approx((1 / peer.alpha_, -peer.best_score_))
    assert ours.predict(Z @ X[:2]) == pytest.approx(peer.predict(Z @ X[:2]))


def test_classes_share_a_factorisation_and_are_tuned_together():
    classes = np.digitize(X[:, 0], [-0.5, 0.5])
    fit = Classifier(kernel=KERNEL, gamma=[1e-3, 30]).fit(X, classes)
    assert fit.best_params_ == {"gamma": 30} and "once for 3" in fit.solutions_[0].method
    alone = solvers.classifier(x=X, y=np.where(classes == 1, 1, -1), gamma=30, kernel=KERNEL)
    assert fit.solutions_[1]["alpha"] == pytest.approx(alone["alpha"])


@pytest.mark.parametrize(
    ("name", "parameter", "method"), [("classifier", "gamma", "leave-one"), ("svm", "C", "5-fold")]
)
def test_the_command_line_tunes(run, name, parameter, method):
    np.save("x.npy", X)
    np.save("y.npy", np.sign(X[:, 1] - 0.3))
    data = ["--data", "x=x.npy", "y=y.npy", "--kernel", "rbf:gamma=0.1", "--json"]
    status, out, errors = run("solve", name, *data, "--tune", f"{parameter}=0.001,100")
    assert (status, json.loads(out)[parameter]) == (0, 100) and method in errors
    assert json.loads(out)["b"] == json.loads(run("solve", name, *data, "--set", f"{parameter}=100")[1])["b"]
    assert "cannot be tuned" in run("solve", name, *data, "--tune", "y2=1,2")[2]


REGRESSION = _catalogue.load("regression")[1].split("prove")[0]
ON_A_GRAPH = "data A in R^(N x N) symmetric\nparameter nu >= 0\nminimize J = nu/2 w' Phi' A Phi w +"


def test_a_penalty_on_a_graph_is_refitted_even_where_the_first_value_hides_it():
    steps = np.diff(np.eye(30), axis=0)
    a, solve, expected = steps.T @ steps, derive(REGRESSION.replace("minimize J =", ON_A_GRAPH)).solver(), []
    for n in range(30):
        kept = np.arange(30) != n
        fit = solve(x=X[kept], y=Y[kept], A=a[kept][:, kept], kernel=KERNEL, gamma=10, nu=9)
        expected += [*fit.evaluate("f", x=X[[n]])]
    assert solve.leave_one_out(x=X, y=Y, A=a, kernel=KERNEL, gamma=10, nu=[0, 9])[1] == pytest.approx(expected)


def test_neither_an_offset_nor_a_normalised_kernel_passes_for_deletion():
    solve = derive(REGRESSION.replace("gamma/2", "gamma/(2 N)")).solver()
    expected = refitted(solve, {"x": X, "y": Y}, {"kernel": KERNEL, "gamma": 1})
    assert solve.leave_one_out(x=X, y=Y + 1e6, kernel=KERNEL, gamma=[1e-7, 1])[1] - 1e6 == pytest.approx(expected)
    solve = derive(PAIRED).solver()
    expected = refitted(solve, {"x": X, "y": Y}, {"kernel": "sne:gamma=1", "gamma": 3})
    assert solve.leave_one_out(x=X, y=Y, kernel="sne:gamma=1", gamma=[1e-8, 3])[1] == pytest.approx(expected)


def test_a_point_with_a_feature_that_no_other_has():
    features = np.c_[X, 1e6 * (np.arange(30) == 7)]
    expected = refitted(solvers.regression, {"Phi": features, "y": Y}, {"gamma": 1e3})
    assert solvers.regression.leave_one_out(Phi=features, y=Y, gamma=1e3) == pytest.approx(expected)


def test_a_point_can_be_left_out_of_any_sparse_format():
    K, y = np.eye(6) + np.eye(6, k=1) / 3 + np.eye(6, k=-1) / 3, np.arange(6.0)
    dense, banded = (
        solvers.regression.leave_one_out(K=matrix, y=y, gamma=2) for matrix in (K, scipy.sparse.dia_array(K))
    )
    assert np.allclose(banded, dense)


FEW = np.where(np.arange(30) < 6, 1, -1)


def test_an_infeasible_value_is_passed_over():
    # With 6 of 30 points in one class, nu can be at most 0.4.
    fit = estimator("nu_svm", nu=[0.9, 0.2, 0.5]).fit(X, FEW)
    assert fit.best_params_ == {"nu": 0.2}
    assert [setting for setting, _ in fit.passed_over_] == [{"nu": 0.9}, {"nu": 0.5}]
    with pytest.raises(SolverError, match=r"no value of nu gives a solution: at nu = 0\.9.* at nu = 0\.5, the"):
        fit.set_params(nu=[0.9, 0.5]).fit(X, FEW)


def test_a_singular_value_is_passed_over():
    tuning = tune(Fitter(engine_of("multi_view")), [{"K": [-np.eye(30)], "y": Y, "gamma": 1}], {"eta": [0.5, 1, 2]})
    assert [failure.parameters for failure in tuning.passed_over] == [{"eta": 1}]
    # Each point is predicted by the mean of the others.
    expected = np.mean((Y - (Y.sum() - Y) / 29) ** 2)
    assert [trial.error for trial in tuning.trials] == pytest.approx([expected, expected])


def test_the_next_value_is_taken_where_the_best_fails_on_all_the_points():
    # At C = 10 this leaves room for the 24 points of a fold, and not for all 30.
    text = _catalogue.load("svr")[1].split("prove")[0]
    derivation = derive(text.replace("  mu_i:", "  delta_i: xi_i <= 260 - C N\n  mu_i:"))
    tuning = tune(
        Fitter(engine_of(derivation)), [{"x": X, "y": Y, "kernel": KERNEL, "epsilon": 0.1}], {"C": [1e-3, 10]}
    )
    assert tuning.best.parameters == {"C": 1e-3}
    assert str(tuning.passed_over[0]).startswith("at C = 10, on all the points, ")


@pytest.mark.parametrize(
    ("changes", "values", "message"),
    [
        ({"y": LABELS[:-1]}, [1, 2], "y has the wrong shape"),
        ({"y": 2 * LABELS}, [1, 2], "the input breaks the assumption"),
        ({"kernel": None}, [1, 2], "an input is missing"),
        ({"kernel": "sne"}, [1, 2], "K pairs a feature map with itself"),
        ({}, [1, -1], "the input breaks the assumption C > 0"),
    ],
)
def test_what_no_value_can_mend_is_said_at_once(changes, values, message):
    with pytest.raises(SolverError, match="^" + message):
        tune(Fitter(engine_of("svm")), [{"x": X, "y": LABELS, "kernel": KERNEL} | changes], {"C": values})


def test_no_fold_loses_a_class(monkeypatch):
    classes, left_out, predicted = np.r_[0, 1, 1, np.full(27, 2)], [], Points.predicted
    monkeypatch.setattr(Points, "predicted", lambda points, fold: left_out.append(fold) or predicted(points, fold))
    estimator("svm", C=[1]).fit(X, classes)
    assert set(np.concatenate(left_out)) == set(range(1, 30))
    assert all(set(np.delete(classes, fold)) == {0, 1, 2} for fold in left_out)


def test_a_default_is_computed_again_without_each_point():
    solve = derive(REGRESSION + "default gamma = sum_i y_i^2").solver()
    expected = refitted(solve, {"x": X, "y": Y}, {"kernel": KERNEL})
    assert solve.leave_one_out(x=X, y=Y, kernel=KERNEL) == pytest.approx(expected)


def test_each_error_counts_as_often_as_its_weight():
    weights = 0.1 + Z[:, 0] ** 2
    ridges = [Ridge(1 / 3).fit(*(np.delete(v, n, axis=0) for v in (X, Y, weights))) for n in range(30)]
    errors = [(ridge.predict(X[[n]])[0] - Y[n]) ** 2 for n, ridge in enumerate(ridges)]
    fit = Regressor(kernel="linear", gamma=[3]).fit(X, Y, sample_weight=weights)
    assert fit.best_error_ == pytest.approx(np.average(errors, weights=weights))


def test_the_command_line_takes_a_default(run):
    np.save("x.npy", X)
    status, out, _ = run("solve", "one_class_svm", "--data", "x=x.npy", "--kernel", "rbf", "--json")
    assert (status, max(json.loads(out)["alpha"])) == (0, pytest.approx(1 / (0.5 * 30)))


def test_a_list_of_ridges_is_refused_where_one_cancels_the_kernel():
    with pytest.raises(SolverError, match=r"at gamma = 1, .*singular"):
        solvers.regression.leave_one_out(K=-np.eye(6), y=np.arange(6.0), gamma=[0.5, 1, 2])
