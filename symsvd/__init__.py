"""From the primal problem of a kernel model to its dual, checked proofs, LaTeX and a solver.

The public names are those of `__all__`, and of the modules `kernels`, `solvers`, `sklearn` and `torch`.
Each is imported when it is first used, so that `symsvd verify` never loads SymPy.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from symsvd._errors import ProblemError, SolverError, SymsvdError
from symsvd._stored_formats import accept_old_module_names

if TYPE_CHECKING:
    from symsvd import kernels, solvers
    from symsvd._api.derivation import Derivation, Problem, Verdict, derive, parse
    from symsvd._api.maps.embedding import Embedding, nonlinear_svd
    from symsvd._api.maps.report import MapReport, check_maps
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

_HOMES = {
    **dict.fromkeys(("Derivation", "Problem", "Verdict", "derive", "parse"), "_api.derivation"),
    **dict.fromkeys(("Embedding", "nonlinear_svd"), "_api.maps.embedding"),
    **dict.fromkeys(("MapReport", "check_maps"), "_api.maps.report"),
    "Solution": "_api.solution",
    "read": "_api.papers",
}

accept_old_module_names()


def __getattr__(name: str) -> Any:
    if name in ("kernels", "solvers", "sklearn", "torch"):
        return import_module(f"symsvd.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'symsvd' has no attribute {name!r}")
    return getattr(import_module(f"symsvd.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
