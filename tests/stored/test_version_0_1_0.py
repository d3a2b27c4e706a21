"""Whatever version 0.1.0 stored still opens, and predicts what that version recorded."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import symsvd

STORED = Path(__file__).parent / "0.1.0"
RECORDED = json.loads((STORED / "predictions.json").read_text())
X = np.random.default_rng(0).normal(size=(9, 2))


def new_points(name):
    points = np.array(RECORDED[name]["new"])
    return pd.DataFrame(points, columns=["height", "width"]) if name.endswith("frame") else points


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", RECORDED)
def test_a_pickle_predicts_what_it_did(name):
    pytest.importorskip("numpy", minversion="1.26.1", reason="older NumPy cannot unpickle the arrays of NumPy 2")
    fit = pickle.loads(pickle.loads((STORED / "pickles.pkl").read_bytes())[name])
    recorded = RECORDED[name]
    for version in (fit, pickle.loads(pickle.dumps(fit))):
        if "model" in recorded:
            predictions = version.evaluate(recorded["model"], x=new_points(name))
        else:
            predictions = getattr(version, recorded["method"])(new_points(name))
        np.testing.assert_allclose(predictions, recorded["result"], rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize(("name", "version"), [("program", 1), ("ragged", 2), ("nystrom", 3), ("frame", 3)])
def test_a_saved_solution_predicts_what_it_did(name, version):
    path = STORED / f"solution-{name}.npz"
    with np.load(path) as archive:
        assert json.loads(str(archive["symsvd.json"]))["format"] == version
    predictions = symsvd.Solution.load(path).evaluate("f", x=new_points(name))
    np.testing.assert_allclose(predictions, RECORDED[name]["result"], rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("version", [2, 3])
def test_certificates_verify(run, version):
    path = STORED / f"certificates-{version}.json"
    stored = json.loads(path.read_text())
    count = len(stored["certificates"])
    status, out, _ = run("verify", path)
    assert (stored["format"], status, out.splitlines()[-1]) == (
        version,
        0,
        f"{count} of {count} certificates accepted.",
    )


def test_functions_of_tensors_load():
    torch = pytest.importorskip("torch")
    functions = torch.load(STORED / "functions.pt", weights_only=False)
    w, b, y = np.array([1.0, -2.0]), 0.5, X[:, 0] ** 2
    primal = {"Phi": torch.tensor(X), "w": torch.tensor(w), "b": b}
    assert np.allclose(functions["model"](**primal), X @ w + b)
    objective = w @ w / 2 + 3 / 2 * ((y - X @ w - b) ** 2).sum()
    assert np.allclose(functions["objective"](**primal, y=torch.tensor(y), gamma=3), objective)


@pytest.mark.parametrize("name", ["statements", "inequalities"])
def test_the_claims_of_a_problem_file_are_proved(name):
    assert {claim.verdict for claim in symsvd.derive(STORED / f"{name}.kkt").claims} == {"proved"}


def test_a_default_of_a_problem_file_is_taken():
    solve, kernel = symsvd.derive(STORED / "statements.kkt").solver(), np.exp(X @ X.T / 4)
    assert np.allclose(solve(K=kernel, rank=2)["lambda"], solve(K=kernel, g=kernel.sum(axis=1), rank=2)["lambda"])
