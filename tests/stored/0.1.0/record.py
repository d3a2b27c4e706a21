"""Store samples of what version 0.1.0 writes, with what it predicts from them. `test_stored.py` opens them.

It needs that version on the path: python record.py FOLDER
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from sklearn.gaussian_process import kernels as gaussian_process

import symsvd
import symsvd.torch
from symsvd import solvers
from symsvd.sklearn import Classifier, Detector, Regressor, Transformer, estimator

RANDOM = np.random.default_rng(0)
X, Z, NEW = (np.abs(RANDOM.normal(size=(count, 2))).round(2) for count in (12, 12, 4))
Y = np.sin(2 * X[:, 0]) + X[:, 1]
SIGNS = np.where(np.median(Y) < Y, 1.0, -1.0)
CLASSES = np.array(list("abc"))[np.argsort(np.argsort(Y)) // 4]
WEIGHTS = np.arange(12) % 3
COLUMNS = ["height", "width"]
RBF = "rbf:gamma=0.5"


def gram(x, z):
    return np.exp(-0.5 * ((x[:, None] - z) ** 2).sum(axis=2))


def estimators():
    """Yield the name, the fit, and the method that is recorded."""
    for kernel in (None, "rbf", "rbf:gamma=scale", "poly", "polynomial", "laplacian", "chi2", "sigmoid", "linear"):
        yield f"regressor {kernel}", estimator("regression", kernel=kernel, gamma=5).fit(X, Y), "predict"
    yield "regressor object", Regressor(kernel=symsvd.kernels.RBF()).fit(X, Y), "predict"
    yield "regressor matern", Regressor(kernel=gaussian_process.Matern()).fit(X, Y), "predict"
    noisy = gaussian_process.RBF() + gaussian_process.WhiteKernel()
    yield "regressor white", Regressor(kernel=noisy).fit(X, Y), "predict"
    yield "regressor nested", Regressor(kernel="poly", kernel__degree=4).fit(X, Y), "predict"
    yield "regressor tuned", Regressor(gamma=[1, 100]).fit(X, Y), "predict"
    yield "regressor weighted", Regressor().fit(X, Y, sample_weight=WEIGHTS), "predict"
    yield "regressor two targets", Regressor().fit(X, np.column_stack([Y, SIGNS])), "predict"
    yield "regressor precomputed", Regressor(kernel="precomputed").fit(gram(X, X), Y, sample_weight=WEIGHTS), "predict"
    yield "regressor frame", Regressor().fit(pd.DataFrame(X, columns=COLUMNS), Y), "predict"
    yield "svr", estimator("svr", epsilon=0.1).fit(X, Y), "predict"
    yield "svr default", estimator("svr").fit(X, 5 * Y), "predict"
    yield "classifier", Classifier().fit(X, CLASSES), "decision_function"
    yield "multiclass", estimator("multiclass").fit(X, CLASSES), "decision_function"
    yield "svm tuned", estimator("svm", C=[1, 10]).fit(X, SIGNS), "decision_function"
    yield "nu_svm repeated", estimator("nu_svm", nu=0.5).fit(X, SIGNS, sample_weight=WEIGHTS), "decision_function"
    yield "kpca", Transformer(rank=2).fit(X), "transform"
    yield "svd alone", estimator("svd", rank=2).fit(X), "transform"
    yield "svd sne", estimator("svd", kernel="sne", rank=2).fit(X, Z), "transform"
    yield "cca", estimator("cca", rank=2).fit(X, Z), "transform"
    yield "clusters", estimator("spectral_clustering", rank=1).fit(X), "predict"
    yield "one_class_svm", Detector(nu=0.3).fit(X), "decision_function"
    yield "one_class_svm default", Detector().fit(X), "score_samples"
    yield "svdd", estimator("svdd", C=0.3).fit(X), "decision_function"
    yield "svdd linear", estimator("svdd", kernel="linear").fit(X), "predict"


def solutions():
    """Yield the name, the solution, and the model that is recorded."""
    yield "linear", solvers.regression(x=X, y=Y, gamma=5, kernel="rbf"), "f"
    yield "eigen", solvers.kpca(x=X, rank=2, kernel="exponential"), "score"
    yield "program", solvers.svm(x=X, y=SIGNS, C=2, kernel=RBF), "f"
    yield "family", solvers.multi_output(x=X, y=np.column_stack([Y, SIGNS]), gamma=5, kernel=RBF), "f"
    yield "ragged", solvers.multi_task(x=[X, Z[:5]], y=[Y, Y[:5]], gamma=5, nu=2, kernel=RBF), "f"
    yield "nystrom", solvers.regression(x=X, y=Y, gamma=5, kernel=RBF, nystrom=6), "f"
    yield "sparse", solvers.regression(x=scipy.sparse.csr_array(X), y=Y, gamma=5, kernel=RBF), "f"
    yield "frame", solvers.regression(x=pd.DataFrame(X, columns=COLUMNS), y=Y, gamma=5, kernel=RBF), "f"


def new_points(name):
    if name.endswith("frame"):
        return pd.DataFrame(NEW, columns=COLUMNS)
    return gram(NEW, X) if name.endswith("precomputed") else NEW


def main(folder):
    pickles, calls = {}, {}
    for name, fit, method in estimators():
        pickles[name] = pickle.dumps(fit)
        result = getattr(fit, method)(new_points(name))
        calls[name] = {"method": method, "new": np.asarray(new_points(name)).tolist(), "result": result.tolist()}
    for name, solution, model in solutions():
        pickles[name] = pickle.dumps(solution)
        result = solution.evaluate(model, x=new_points(name))
        calls[name] = {"model": model, "new": NEW.tolist(), "result": result.tolist()}
        if name in ("ragged", "nystrom", "program", "frame"):
            solution.save(folder / f"solution-{name}.npz")
    (folder / "pickles.pkl").write_bytes(pickle.dumps(pickles))
    (folder / "predictions.json").write_text(json.dumps(calls) + "\n")
    functions = {"objective": symsvd.torch.objective("regression"), "model": symsvd.torch.model("regression", "f")}
    torch.save(functions, folder / "functions.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
