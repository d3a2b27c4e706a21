"""The public solver and solution."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from symsvd._record import Record
from symsvd._runtime.plan import Plan
from symsvd._runtime.result import Result
from symsvd._solve import solver, storage
from symsvd._solve.generate import Generator


class Solution(Result):
    """The unknowns by name, as in `s["alpha"]`; `s.residual` and `s.method`; and `s.evaluate` for the models."""

    def __init__(self, saved: storage.Saved, plan: Plan | None = None) -> None:
        super().__init__(plan, saved.values, saved.residual, saved.method, saved.inputs, saved.kernels)
        self._saved = saved

    def _get_plan(self) -> Plan:
        # No code is ever stored: the formulas are derived again from the problem's text.
        return self._plan or _solver_for("<saved problem>", self._saved.problem, "solve")._plan

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.npz` file with no pickle in it. Your own kernel function is left out: pass it to `evaluate`."""
        storage.save(Path(path), self._saved)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Solution:
        return cls(storage.load(Path(path)))

    def __reduce__(self) -> tuple[Any, ...]:
        kernels = {name: kernel for name, kernel in self._saved.kernels.items() if _pickles(kernel)}
        return _restored, (storage.FORMAT, tuple(self._saved._replace(kernels=kernels)))


def _pickles(value: object) -> bool:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def _restored(version: int, fields: tuple[Any, ...]) -> Solution:
    """Pickles name this function, so it stays here under this name."""
    if version != storage.FORMAT:
        raise pickle.UnpicklingError(f"the solution has format {version}, and this version reads {storage.FORMAT}")
    return Solution(storage.Saved(*fields))


class Solver:
    """Call it with the problem's known values, by their names in the file."""

    def __init__(self, record: Record, name: str = "solve") -> None:
        generator = Generator(record)
        namespace = solver.compiled(generator)
        self._source, self._plan = record.problem.source, namespace["PLAN"]
        self._run: Callable[[Plan, dict[str, Any]], Result] = namespace[generator.runner]
        self.__name__, self.__doc__ = name, solver.description(record, generator)
        self.__signature__ = solver.signature(generator)

    def __call__(self, /, **known: Any) -> Solution:
        found = self._run(self._plan, known)
        saved = storage.Saved(
            self._source.text, dict(found), found.residual, found.method, found._inputs, found._kernels
        )
        return Solution(saved, self._plan)

    def __repr__(self) -> str:
        return f"<solver {self.__name__}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _solver_for, (*self._source, self.__name__)


@lru_cache(maxsize=32)
def _solver_for(source: str, text: str, name: str) -> Solver:
    """Pickles name this function, so it stays here under this name."""
    from symsvd._derive.engine import Engine
    from symsvd._language.reader import read_problem

    return Solver(Engine(read_problem(source, text)).record, name)
