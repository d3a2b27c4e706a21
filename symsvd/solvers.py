"""A solver for each problem of the catalogue that has an objective: `from symsvd.solvers import kpca`.

Each is derived from its problem file when it is first imported.
"""

from __future__ import annotations

import functools
import re

from symsvd import _catalogue
from symsvd._api.solution import Solver as _Solver
from symsvd._api.solution import catalogue_solver as _catalogue_solver

_OBJECTIVE_LINE = re.compile(r"^(minimize|maximize|stationary) ", re.MULTILINE)

__all__ = [name for name, path in _catalogue.entries().items() if _OBJECTIVE_LINE.search(path.read_text("utf-8"))]


@functools.cache
def __getattr__(name: str) -> _Solver:
    if name not in __all__:
        raise AttributeError(f"the catalogue has no solver called {name!r}; it has {', '.join(__all__)}")
    return _catalogue_solver(name)


def __dir__() -> list[str]:
    return __all__
