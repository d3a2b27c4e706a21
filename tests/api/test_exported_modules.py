"""The standalone modules that `Derivation.export` writes."""

import ast
import subprocess
import sys

import numpy as np
import pytest

import symsvd
from symsvd import solvers
from symsvd.kernels import RBF
from tests.helpers.derivations import catalogue_derivation

X = np.random.default_rng(0).normal(size=(12, 2))
Y = np.sign(np.random.default_rng(3).normal(size=12))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "call", "result"),
    [
        ("regression", "x=X, y=Y, gamma=2.0, kernel=RBF(0.5)", "s.evaluate('f', x=X + 1)"),
        ("cca", "x=X, z=X**2, nu1=1.0, nu2=2.0, kernel=RBF(0.5), rank=2", "s['alpha']"),
    ],
)
def test_an_exported_module_runs_without_symsvd(run, tmp_path, name, call, result):
    assert run("export", name, "-o", "solver.py")[0] == 0
    program = (
        "import sys, pickle; sys.modules.update(symsvd=None, sympy=None); import numpy as np, solver; "
        f"from solver import RBF; X, Y = np.array({X.tolist()}), np.array({Y.tolist()}); "
        f"s = pickle.loads(pickle.dumps(solver.solve({call}))); np.save('values.npy', {result}); print(solver.__doc__)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert catalogue_derivation(name).json()["dual"]["equations"][0]["text"] in done.stdout
    names = {"X": X, "Y": Y, "RBF": RBF, "solve": getattr(solvers, name)}
    assert np.allclose(np.load(tmp_path / "values.npy"), eval(result, names | {"s": eval(f"solve({call})", names)}))


def test_a_title_stays_text_in_exported_code():
    title = '\\""" + 1/0 + """ \\N'
    d = symsvd.parse(f'title "{title}"\nvariable b\nmin J = (b - 2)^2').derive()
    namespace = {"__name__": __name__}
    exec(d.export(), namespace)
    assert namespace["solve"]()["b"] == 2
    assert "1/0" in namespace["__doc__"]


@pytest.mark.parametrize("problem", ["regression", "svd"])
def test_the_files_that_export_joins_share_no_name(problem):
    nodes = ast.parse(catalogue_derivation(problem).export()).body
    names = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    targets = [target for node in nodes if isinstance(node, ast.Assign) for target in ast.walk(node.targets[0])]
    names += [target.id for target in targets if isinstance(target, ast.Name)]
    assert [name for name in names if names.count(name) > 1] == []
