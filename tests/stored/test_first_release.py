"""A program written against the first release, and the files that it stored."""

import json
import pickle

import numpy as np
import pytest

import symsvd
from symsvd import _catalogue
from tests.helpers.paths import STORED

X = np.linspace(0, 3, 7)[:, None]
Y = np.sin(X[:, 0])
NEW = X + 0.2


def gram(x, z):
    return np.exp(-0.5 * (x - z.T) ** 2)


def bordered_fit(kernel, border, right):
    matrix = np.block([[kernel + np.eye(7) / 5, border[:, None]], [border, 0]])
    *alpha, b = np.linalg.solve(matrix, [*right, 0])
    return np.array(alpha), b


@pytest.fixture(scope="module")
def pickled():
    pytest.importorskip("numpy", minversion="1.26.1", reason="older NumPy cannot unpickle the arrays of NumPy 2")
    return pickle.loads((STORED / "pickles-1.pkl").read_bytes())


def test_pickled_solutions_and_regressors_predict(pickled):
    alpha, b = bordered_fit(gram(X, X), np.ones(7), Y)
    assert np.allclose(pickled["solution"].evaluate("f", x=NEW), gram(NEW, X) @ alpha + b)
    assert np.allclose(pickled["regressor"].predict(NEW), gram(NEW, X) @ alpha + b)


def test_pickled_classifiers_transformers_and_solvers_work(pickled):
    assert "".join(pickled["classifier"].predict(X)) == "aaabbbb"
    centring = np.eye(7) - 1 / 7
    expected = np.linalg.eigvalsh(centring @ gram(X, X) @ centring)[:-3:-1]
    assert np.allclose(np.linalg.norm(pickled["transformer"].transform(X), axis=0), expected)
    assert np.allclose(pickled["solver"](K=gram(X, X), rank=2)["lambda"], expected)
    assert np.allclose(pickled["embedding"].embed_rows([[1, 2, 0], [0, 1, 2]]), pickled["embedding"].rows)
    assert pickled["verdict"].verdict == "proved"


@pytest.mark.parametrize("name", ["certificates-1.json", "certificates-1-functions.json"])
def test_certificates_of_format_1_verify(run, name):
    count = len(json.loads((STORED / name).read_text())["certificates"])
    status, out, _ = run("verify", STORED / name)
    assert (status, out.splitlines()[-1]) == (0, f"{count} of {count} certificates accepted.")


def test_a_program_written_against_the_first_release(run):
    d = symsvd.derive("svd")
    assert (d.dual.kind, d.dual.reason, d.dual.unknowns, d.dual.conditions) == ("svd", "", ["alpha", "beta"], [])
    assert (str(d.dual.equations[0]), len(d.kkt), len(d.dual.way_back)) == ("Eq(K*beta, lambda*alpha)", 6, 4)
    verdict = d.check("w'w = v'v")
    assert (verdict.name, verdict.verdict, verdict.remainder, verdict.witnessed) == ("claim", "refuted", None, True)
    assert set(verdict.counterexample) >= {"sizes", "values", "indices", "left", "right"}
    assert type(d.dual.kind) is type(verdict.verdict) is str
    summary = d.json()
    keys = "format definitions assumptions kkt dual lagrangian value models maps when claims first_wrong witnessed"
    assert set(summary) >= {*keys.split(), "numeric_check"}
    keys = "name verdict conditions counterexample stance line text latex given assumptions remainder near_miss"
    assert set(summary["claims"][0]) >= {*keys.split(), "witnessed"}
    for label in ("kkt:w", "dual:alpha", "block", "claim:zero-objective", "kernel:K", "lagrangian", "objective"):
        assert f"\\label{{paper:{label}}}" in d.latex("matrix", fragment=True, prefix="paper")
    assert d.when("K = K") == "always"
    assert "sqrt(7)" in symsvd.derive("matrix_svd").worked(A=[[1, 2, 0], [0, 1, 2]]).text()
    s = d.solver()(x=X, z=NEW, kernel=symsvd.kernels.RBF(0.5), rank=2)
    assert np.allclose(s["lambda"], np.linalg.svd(gram(X, NEW))[1][:2])
    assert s.residual < 1e-10
    module = {}
    exec(d.export(), module)
    assert np.allclose(module["solve"](K=gram(X, NEW), rank=2)["lambda"], s["lambda"])
    assert run("check", "svd", "pca", "--json", "--certificates", "c.json")[0] == run("verify", "c.json")[0] == 0


@pytest.mark.parametrize(("name", "labels"), json.loads((STORED / "labels-1.json").read_text()).items())
def test_the_labels_of_the_first_release_stay(name, labels):
    latex = (_catalogue.folder() / f"{name}.tex").read_text(encoding="utf-8")
    assert [label for label in labels if f"\\label{{{label}}}" not in latex] == []
