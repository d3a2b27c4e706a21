"""Solutions that are pickled or saved, and opened again."""

import pickle

import numpy as np
import pytest

import symsvd
from symsvd import solvers
from symsvd.kernels import RBF
from tests.helpers.paths import STORED

X = np.random.default_rng(0).normal(size=(12, 2))
Y = np.sign(np.random.default_rng(3).normal(size=12))


@pytest.mark.parametrize("kernel", [RBF(0.5), lambda x, z: RBF(0.5)(x, z)], ids=["built in", "user's"])
def test_solutions_pickle_and_save(tmp_path, kernel):
    x = X.copy()
    s = solvers.regression(x=x, y=Y, gamma=3, kernel=kernel)
    expected = s.evaluate("f", x=X + 1)
    x[:] = 0
    s.save(tmp_path / "s.npz")
    assert isinstance(s["b"], float)
    for again in (s, pickle.loads(pickle.dumps(s)), symsvd.Solution.load(tmp_path / "s.npz")):
        assert (again["b"], again.method, again.residual) == (s["b"], s.method, s.residual)
        options = {} if isinstance(kernel, RBF) else {"kernel": kernel}
        assert np.allclose(again.evaluate("f", x=X + 1, **options), expected)


def test_files_of_format_1_still_open(run):
    s = symsvd.Solution.load(STORED / "solution-1.npz")
    expected = solvers.regression(x=[0.0, 1, 2], y=[1.0, 3, 2], gamma=10, kernel=RBF(0.5))
    assert s.evaluate("f", x=[0.5]) == pytest.approx(expected.evaluate("f", x=[0.5]))
    assert run("verify", STORED / "certificates-1.json")[0] == 0
    with pytest.raises(symsvd.SolverError, match="not a saved solution"):
        symsvd.Solution.load(STORED / "certificates-1.json")
