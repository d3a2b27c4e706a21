"""From the primal problem of a kernel model to its dual, checked proofs, LaTeX and a solver.

The public names are those of `__all__`, and of the modules `kernels`, `solvers`, `sklearn` and `torch`.
Each is imported when it is first used, so that `symsvd verify` never loads SymPy. To see what is behind them, start
with `_api/derivation.py`.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from symsvd._errors import ProblemError, SolverError, SymsvdError
from symsvd._stored_formats import accept_old_module_names

if TYPE_CHECKING:
    from symsvd import kernels, solvers
    from symsvd._api.answers import Verdict
    from symsvd._api.derivation import Derivation, Problem, derive, parse
    from symsvd._api.maps.checking import check_maps
    from symsvd._api.maps.embedding import Embedding, nonlinear_svd
    from symsvd._api.maps.report import MapReport
    from symsvd._api.papers import read
    from symsvd._api.solution import Solution

__all__ = [
    "Derivation",
    "Embedding",
    "MapReport",
    "Problem",
    "ProblemError",
    "Solution",
    "SolverError",
    "SymsvdError",
    "Verdict",
    "check_maps",
    "derive",
    "kernels",
    "nonlinear_svd",
    "parse",
    "read",
    "solvers",
]

_PUBLIC_MODULES = ("kernels", "solvers", "sklearn", "torch")
_MODULE_BY_NAME = {
    "Derivation": "symsvd._api.derivation",
    "Embedding": "symsvd._api.maps.embedding",
    "MapReport": "symsvd._api.maps.report",
    "Problem": "symsvd._api.derivation",
    "Solution": "symsvd._api.solution",
    "Verdict": "symsvd._api.answers",
    "check_maps": "symsvd._api.maps.checking",
    "derive": "symsvd._api.derivation",
    "nonlinear_svd": "symsvd._api.maps.embedding",
    "parse": "symsvd._api.derivation",
    "read": "symsvd._api.papers",
}

accept_old_module_names()


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used."""
    if name in _PUBLIC_MODULES:
        return import_module(f"symsvd.{name}")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'symsvd' has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
