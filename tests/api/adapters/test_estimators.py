"""The estimators against those of scikit-learn, and against the solvers."""

import copy
import pickle
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, pairwise_kernels
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import symsvd
from symsvd import SolverError, _catalogue, solvers
from symsvd.kernels import RBF
from symsvd.sklearn import Regressor, estimator

RANDOM = np.random.default_rng(0)
X, Z, NEW = RANDOM.normal(size=(40, 3)) * 3, RANDOM.normal(size=(40, 3)), RANDOM.normal(size=(5, 3))
Y, KERNEL = np.sin(X[:, 0]) + Z[:, 0] / 4, RBF(0.1)
WEIGHTS = RANDOM.random(40) * (np.arange(40) % 5)
RIDGE = """index i in 1..N
feature phi(x_i) in R^d
data y_i
parameter lambda > 0
variable w in R^d
variable e_i
minimize J = lambda/2 w'w + 1/2 e'e
subject to alpha_i: w' phi(x_i) + e_i = y_i
model f(x) = w' phi(x)
"""


@pytest.fixture
def ridge(tmp_path):
    (tmp_path / "ridge.kkt").write_text(RIDGE)
    return tmp_path / "ridge.kkt"


@pytest.mark.parametrize("given", [{}, {"lambda_": 5.0}, {"lambda": 5.0}])
def test_a_search_over_a_reserved_name(ridge, given):
    search = GridSearchCV(estimator(ridge, kernel=KERNEL, **given), {"lambda_": [1e-3, 10]}).fit(X, Y)
    peer = GridSearchCV(KernelRidge(kernel="rbf", gamma=0.1), {"alpha": [1e-3, 10]}).fit(X, Y)
    assert search.cv_results_["mean_test_score"] == pytest.approx(peer.cv_results_["mean_test_score"])


@pytest.mark.parametrize("weights", [None, 2.0, WEIGHTS])
@pytest.mark.parametrize("way", ["dense", "sparse", "precomputed"])
def test_it_takes_what_kernel_ridge_takes(ridge, way, weights):
    targets = np.c_[Y, Z[:, 1]]
    expected = KernelRidge(kernel="rbf", gamma=0.1).fit(X, targets, sample_weight=weights).predict(NEW)
    prepare = {"dense": np.asarray, "sparse": scipy.sparse.csr_matrix, "precomputed": lambda points: KERNEL(points, X)}[
        way
    ]
    regressor = estimator(ridge, kernel=way if way == "precomputed" else KERNEL)
    assert regressor.fit(prepare(X), targets, sample_weight=weights).predict(prepare(NEW)) == pytest.approx(expected)


def test_a_precomputed_kernel_is_split_on_both_sides():
    classifier = estimator("svm", kernel="precomputed")
    expected = cross_val_predict(SVC(gamma=0.1), X, Y > 0)
    assert (cross_val_predict(classifier, KERNEL(X, X), Y > 0) == expected).all()


def test_weights_are_libsvms_and_the_width_is_that_of_repeated_points():
    copies = 1 + np.arange(40) % 4
    gamma = 1 / (3 * np.repeat(X, copies, axis=0).var())
    fit = estimator("svm").fit(X, Y > 0, sample_weight=copies / 3)
    peer = SVC(gamma=gamma, tol=1e-9).fit(X, Y > 0, sample_weight=copies / 3)
    assert fit.decision_function(NEW) == pytest.approx(peer.decision_function(NEW), abs=1e-5)
    fit = clone(estimator("svr", kernel={"K": "rbf"}, epsilon=0.1)).fit(X, Y, sample_weight=copies / 3)
    peer = SVR(gamma=gamma, tol=1e-9).fit(X, Y, sample_weight=copies / 3)
    assert fit.predict(NEW) == pytest.approx(peer.predict(NEW), abs=1e-5)


def test_the_number_of_points_becomes_the_sum_of_the_weights():
    fit = estimator("one_class_svm", nu=0.3, kernel=KERNEL).fit(X, sample_weight=WEIGHTS + 0.1)
    peer = OneClassSVM(nu=0.3, gamma=0.1, tol=1e-9).fit(X, sample_weight=WEIGHTS + 0.1)
    values = fit.decision_function(NEW) * 0.3 * (WEIGHTS + 0.1).sum()
    assert values == pytest.approx(peer.decision_function(NEW), abs=1e-5)


def test_a_problem_whose_sums_cannot_be_weighted_takes_whole_weights_only(ridge):
    ridge.write_text(RIDGE + "default lambda = norm(y)")
    fit, copies = estimator(ridge, kernel=KERNEL), np.arange(40) % 3
    x, y = np.repeat(X, copies, axis=0), np.repeat(Y, copies)
    peer = KernelRidge(alpha=np.linalg.norm(y), kernel="rbf", gamma=0.1).fit(x, y)
    assert fit.fit(X, Y, sample_weight=copies).predict(NEW) == pytest.approx(peer.predict(NEW))
    with pytest.raises(SolverError, match="whole numbers"):
        fit.fit(X, Y, sample_weight=WEIGHTS)


def test_the_weights_of_a_problem_are_sample_weights():
    predictions = estimator("weighted_regression", kernel=KERNEL).fit(X, Y, weights=WEIGHTS).predict(NEW)
    assert predictions == pytest.approx(
        estimator("regression", kernel=KERNEL).fit(X, Y, sample_weight=WEIGHTS).predict(NEW)
    )


def test_scikit_learns_kernels_are_searched(ridge):
    grid, kernel = {"kernel__length_scale": [0.1, 3]}, Matern()
    search = GridSearchCV(estimator(ridge, kernel=kernel), grid).fit(X, Y)
    peer = GridSearchCV(KernelRidge(kernel=kernel), grid).fit(X, Y)
    assert search.cv_results_["mean_test_score"] == pytest.approx(peer.cv_results_["mean_test_score"])
    assert kernel.length_scale == 1


def test_a_fit_needs_neither_its_file_nor_a_kernel_that_pickles(ridge, tmp_path):
    fit = estimator(ridge).fit(X, Y)
    with_a_lambda = estimator(ridge, kernel=lambda x, z: (x @ z.T + 1) ** 2).fit(X, Y)
    expected = fit.predict(NEW)
    joblib.dump(fit, tmp_path / "fit")
    ridge.unlink()
    assert joblib.load(tmp_path / "fit").predict(NEW) == pytest.approx(expected)
    assert copy.deepcopy(with_a_lambda).predict(NEW) == pytest.approx(
        (NEW @ X.T + 1) ** 2 @ with_a_lambda.solution_["alpha"]
    )


def test_the_second_view_is_taken():
    fit = estimator("cca", kernel=KERNEL, rank=2).fit(X, Z)
    s = solvers.cca(x=X, z=Z, kernel=KERNEL, nu1=1, nu2=1, rank=2)
    assert np.array(fit.transform(X, Z)) == pytest.approx(np.array([s["e"], s["r"]]))
    expected = np.linalg.svd(KERNEL(X, Z[:9]))[1][:2]
    assert estimator("svd", kernel=KERNEL, rank=2).fit(X, Z[:9]).solution_["lambda"] == pytest.approx(expected)
    with pytest.raises(SolverError, match="z is missing"):
        fit.fit(X)


def test_spectral_clustering_takes_its_degrees_from_the_kernel_and_finds_clusters(tmp_path):
    x, blobs = make_blobs(90, centers=[[0, 0], [6, 0], [0, 6]], cluster_std=0.7, random_state=0)
    fit, k = estimator("spectral_clustering", kernel=RBF(0.5), rank=2).fit(x[:60]), RBF(0.5)(x[:60], x[:60])
    # The random walk's values, without its first.
    assert fit.solution_["lambda"] == pytest.approx(np.sort(np.linalg.eigvals(k / k.sum(axis=0)).real)[-2:-4:-1])
    assert adjusted_rand_score(blobs, np.r_[fit.labels_, pickle.loads(pickle.dumps(fit)).predict(x[60:])]) == 1
    assert not hasattr(estimator("kpca"), "predict")
    (tmp_path / "no_default.kkt").write_text(
        _catalogue.load("spectral_clustering")[1].replace("default g", "# default g")
    )
    with pytest.raises(SolverError, match="g is missing"):
        estimator(tmp_path / "no_default.kkt").fit(x)


def test_scores_are_those_of_kernel_pca_times_the_root_of_the_eigenvalue():
    fit, peer = estimator("kpca", kernel=KERNEL, rank=2).fit(X), KernelPCA(2, kernel="rbf", gamma=0.1).fit(X)
    assert np.abs(fit.transform(NEW) / np.sqrt(fit.solution_["lambda"])) == pytest.approx(np.abs(peer.transform(NEW)))


@pytest.mark.parametrize(
    "name", ["classifier", "multiclass", "svm", "regression", "multi_output", "asymmetric_classifier"]
)
def test_a_weight_counts_as_copies(name):
    y, copies = np.digitize(Y, [-0.3, 0.3]), 1 + np.arange(40) % 3
    weighted, repeated = estimator(name, kernel=KERNEL), estimator(name, kernel=KERNEL)
    repeated.fit(np.repeat(X, copies, axis=0), np.repeat(y, copies))
    weighted.set_params(**{"C" if name == "svm" else "gamma": 2}).fit(X, y, sample_weight=copies / 2)
    method = "decision_function" if hasattr(weighted, "classes_") else "predict"
    assert getattr(weighted, method)(NEW) == pytest.approx(getattr(repeated, method)(NEW), abs=1e-6)


@pytest.mark.parametrize("name", ["poly", "polynomial"])
def test_both_names_give_one_polynomial(ridge, name):
    expected = KernelRidge(kernel="poly", degree=2, gamma=1).fit(X, Y).predict(NEW)
    assert estimator(ridge, kernel=name).fit(X, Y).predict(NEW) == pytest.approx(expected)


@pytest.mark.parametrize("given", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    ("name", "spread"),
    [
        ("rbf", np.var),
        ("laplacian", np.std),
        ("chi2", lambda x: x.var() / x.mean()),
        ("sigmoid", lambda x: (x**2).mean()),
    ],
)
def test_a_named_kernel_takes_its_width_from_the_repeated_points(ridge, name, spread, given):
    x, new, copies = 1e3 * np.maximum(X, 0), 1e3 * np.abs(NEW), np.arange(40) % 3
    repeated, y = np.repeat(x, copies, axis=0), np.repeat(Y, copies)
    gram = partial(pairwise_kernels, Y=repeated, metric=name, gamma=1 / (3 * spread(repeated)))
    expected = gram(new) @ np.linalg.solve(gram(repeated) + np.eye(len(y)), y)
    assert estimator(ridge, kernel=name).fit(given(repeated), y).predict(new) == pytest.approx(expected)
    fit = estimator(ridge, kernel=f"{name}:gamma=scale").fit(given(x), Y, sample_weight=copies)
    assert pickle.loads(pickle.dumps(fit)).predict(new) == pytest.approx(expected)


def test_a_width_that_is_given_stays(ridge):
    expected = KernelRidge(kernel="laplacian", gamma=0.2).fit(X, Y).predict(NEW)
    for fit in (
        estimator(ridge, kernel="laplacian:gamma=0.2"),
        estimator(ridge, kernel="laplacian", kernel__gamma=0.2),
    ):
        assert fit.fit(X, Y).predict(NEW) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "message"), [(None, "z is missing"), (Y, "z is missing"), (Z[:, :2], "has 2 features, and X has 3")]
)
def test_x_never_stands_in_for_the_second_set_of_points(y, message):
    with pytest.raises(SolverError, match=message):
        estimator("svd", rank=1).fit(X, y)


def test_the_second_set_has_the_feature_names_of_x():
    x, z = (pd.DataFrame(points, columns=list("abc")) for points in (X, Z))
    with pytest.raises(ValueError, match="feature names should match"):
        estimator("svd", rank=1).fit(x, z[list("cba")])
    with pytest.raises(ValueError, match="feature names should match"):
        estimator("svd", rank=1).fit(x, z).transform(x, z[list("cba")])


def test_rows_are_paired_by_position(ridge):
    x, y = pd.DataFrame(X, index=np.arange(40) + 1), pd.Series(Y, index=np.arange(40, 0, -1))
    expected = KernelRidge(kernel="rbf", gamma=0.1).fit(x, y).predict(NEW)
    assert estimator(ridge, kernel=KERNEL).fit(x, y).predict(NEW) == pytest.approx(expected)


@pytest.mark.parametrize("noisy", [WhiteKernel(), Matern() + WhiteKernel(1e-8), 2 * (Matern() + WhiteKernel()) ** 2])
def test_a_white_kernel_is_refused(noisy):
    for attempt in (
        lambda: estimator("svm", kernel=noisy, C=[1, 2]).fit(X, Y > 0, sample_weight=WEIGHTS),
        lambda: estimator("kpca", kernel=noisy).fit(X),
        lambda: solvers.regression(x=X, y=Y, gamma=1, kernel={"K": noisy}),
        lambda: solvers.regression.leave_one_out(x=X, y=Y, gamma=[1, 2], kernel=noisy),
        lambda: solvers.multi_view(x=[X, Z], y=Y, gamma=1, eta=1, kernel=[KERNEL, noisy]),
    ):
        with pytest.raises(SolverError, match=r"^the kernel has a term that is in k\(X\) but not"):
            attempt()


@pytest.mark.parametrize("copies", [np.ones(40, dtype=int), 1 + np.arange(40) % 3])
def test_the_catalogues_defaults(copies):
    x, y, labels = (np.repeat(values, copies, axis=0) for values in (X, Y, Y > 0.6))
    peers = {
        "svr": SVR(epsilon=np.abs(y - y.mean()).mean() / 10, tol=1e-9).fit(x, y).predict(NEW),
        "nu_svm": NuSVC(nu=labels.mean(), tol=1e-9).fit(x, labels).predict(Z * 3),
        "one_class_svm": OneClassSVM(tol=1e-9).fit(x).predict(Z * 3),
    }
    weights = copies.astype(float)
    assert estimator("svr").fit(X, Y, sample_weight=weights).predict(NEW) == pytest.approx(peers["svr"], abs=1e-5)
    assert (estimator("nu_svm").fit(X, Y > 0.6, sample_weight=weights).predict(Z * 3) == peers["nu_svm"]).all()
    for name in ("one_class_svm", "svdd"):
        assert (estimator(name).fit(X, sample_weight=weights).predict(Z * 3) == peers["one_class_svm"]).all()


def test_a_default_is_a_parameter_like_any_other(ridge):
    ridge.write_text(RIDGE + "default lambda = 1/4")
    fit = clone(estimator(ridge, kernel=KERNEL))
    assert (fit.get_params()["lambda"], estimator("svr").get_params()["epsilon"]) == (0.25, None)
    expected = KernelRidge(alpha=0.25, kernel="rbf", gamma=0.1).fit(X, Y, sample_weight=WEIGHTS).predict(NEW)
    assert Regressor(ridge, KERNEL).fit(X, Y, sample_weight=WEIGHTS).predict(NEW) == pytest.approx(expected)
    assert fit.set_params(lambda_=[0.1, 1e6]).fit(X, Y).best_params_ == {"lambda": 0.1}
    assert GridSearchCV(estimator("svr"), {"epsilon": [5, None]}).fit(X, Y).best_params_ == {"epsilon": None}


def test_a_default_beside_families():
    text, table = _catalogue.load("multi_output")[1], np.c_[Y, Z]
    fit = symsvd.parse(text + "default gamma = 2").derive().solver()(Phi=X, y=table)
    assert fit["w"] == pytest.approx(Ridge(0.5).fit(X, table).coef_)
    with pytest.raises(symsvd.ProblemError, match="all members share"):
        symsvd.parse(_catalogue.load("multi_view")[1] + "default eta_v = 2")


@pytest.mark.parametrize("tol", [None, 1e-2])
@pytest.mark.parametrize(("unit", "kernel"), [(1, "rbf:gamma=1"), (1e-6, "linear"), (1e6, "linear"), (1e3, None)])
@pytest.mark.parametrize(("name", "parameters"), [("one_class_svm", {"nu": 0.2}), ("svdd", {"C": 1 / 8})])
def test_points_on_the_margin_are_no_outliers(name, parameters, unit, kernel, tol):
    x = unit * (Z + 5)
    tol = tol and tol * (unit**2 if kernel == "linear" else 1)
    fit = estimator(name, kernel=kernel, tol=tol, **parameters).fit(x)
    is_outlier = fit.predict(x) == -1
    assert np.allclose(fit.solution_["alpha"][is_outlier], 1 / 8) and is_outlier.sum() <= 8
    assert ([fit.predict(x[[n]])[0] == -1 for n in range(40)] == is_outlier).all()
    assert (fit.decision_function(x) == fit.score_samples(x) - fit.offset_).all()
    assert ((fit.decision_function(x) < 0) == is_outlier).all()
    if tol is None:
        assert -fit.offset_ < 1e-7 * np.abs(fit.score_samples(x)).max()


@pytest.mark.parametrize(
    ("loss", "slack", "may_be_outside"),
    [
        ("", "", lambda alpha: np.zeros(40, dtype=bool)),
        ("+ sum_i max(0, rho - w' phi(x_i))/8", None, lambda alpha: np.isclose(alpha, 1 / 8)),
        ("+ 9 sum_i xi_i^2", "- xi_i", lambda alpha: alpha > 0),
    ],
)
def test_the_margin_of_a_users_detector(tmp_path, loss, slack, may_be_outside):
    lines = ["index i in 1..N", "feature phi(x_i) in R^d", "variable w in R^d", "variable rho"]
    lines += ["variable xi_i"] if slack else []
    lines += [f"minimize J = 1/2 w'w - rho {loss}"]
    lines += [] if slack is None else [f"subject to alpha_i: w' phi(x_i) >= rho {slack}"]
    (tmp_path / "detector.kkt").write_text("\n".join([*lines, "model f(x) = w' phi(x) - rho"]))
    fit = estimator(tmp_path / "detector.kkt", tol=1e-3).fit(Z)
    is_outside, allowed = fit.predict(Z) == -1, may_be_outside(fit.solution_["alpha"])
    assert allowed[is_outside].all() and is_outside.any() == allowed.any()


def test_a_new_fit_forgets_the_last():
    fit = estimator("regression", gamma=[1, 10]).fit(X, Y).set_params(gamma=3, nystrom=10).fit(X, Y)
    assert "Nyström" in fit.solution_.method and not hasattr(fit, "best_params_")
