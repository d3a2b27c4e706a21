"""The two functions that pickled solutions and solvers name. They stay here, under these names."""

from __future__ import annotations

import pickle
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from symsvd._api.engine import Engine
from symsvd._api.saved import SAVED_FORMAT, from_stored_fields
from symsvd._reader.problem_file import read_problem

if TYPE_CHECKING:
    from symsvd._api.solution import Solution, Solver


def _restored(version: int, fields: tuple[Any, ...]) -> Solution:
    from symsvd._api.solution import Solution

    if version != SAVED_FORMAT:
        raise pickle.UnpicklingError(f"the solution has format {version}, and this version reads {SAVED_FORMAT}")
    return Solution(from_stored_fields(fields))


@lru_cache(maxsize=32)
def _solver_for(source: str, text: str, name: str) -> Solver:
    from symsvd._api.solution import Solver

    return Solver(Engine(read_problem(source, text)), name)
