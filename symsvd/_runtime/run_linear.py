"""Solves a dual that is a linear system."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, magnitude
from symsvd._numeric.linear import solve_linear
from symsvd._numeric.operators import matrix
from symsvd._numeric.products import Operator
from symsvd._runtime.plan import Plan
from symsvd._runtime.result import Result, finished
from symsvd._runtime.workspace import Workspace

_LARGEST_RESIDUAL = 1e-5
_MOST_PROBED_UNKNOWNS = 5000


def run_linear(plan: Plan, inputs: dict[str, Any]) -> Result:
    for option in ("rank", "nystrom"):
        if inputs.pop(option, None) is not None:
            raise SolverError(f"{option} applies to eigenproblems, and this dual is a linear system")
    space = Workspace(plan)
    space.prepare(inputs)
    blocks, right, shapes = space.compute(plan.system)
    solution, method = solve_linear(blocks, right)
    gaps = [
        sum((block @ z for block, z in zip(row, solution, strict=True)), -own)
        for row, own in zip(blocks, right, strict=True)
    ]
    residual = math.hypot(*map(magnitude, gaps)) / (math.hypot(*map(magnitude, right)) or 1.0)
    if not residual <= _LARGEST_RESIDUAL:
        raise SolverError(
            f"the system is too ill-conditioned for double precision: the relative residual is {residual:.0e}; "
            "scale the data or regularise more"
        )
    for (name, is_transposed), value in zip(
        plan.unknowns.items(), _unflattened(solution[0], shapes) if shapes else solution, strict=True
    ):
        space.values[name] = value.T if is_transposed else value
    space.check_requirements()
    return finished(space, residual, method)


def probed(
    equations: Callable[..., list[Array]], shapes: list[tuple[int, int]]
) -> tuple[list[list[Operator]], list[Array], list[tuple[int, int]]]:
    """One dense system for equations with no block form, found by applying them to each unit vector."""
    count = sum(rows * cols for rows, cols in shapes)
    if count > _MOST_PROBED_UNKNOWNS:
        raise SolverError(
            f"the equations couple the columns of a matrix unknown, so they are solved as one dense system, "
            f"and its {count} unknowns pass the limit of {_MOST_PROBED_UNKNOWNS}"
        )

    def image(vector: Array, constant: float) -> Array:
        return np.concatenate([np.ravel(row) for row in equations(constant, *_unflattened(vector, shapes))])

    columns = np.column_stack([image(unit, 0.0) for unit in np.eye(count)])
    return [[matrix(columns, "the system")]], [-image(np.zeros(count), 1.0)[:, None]], shapes


def _unflattened(vector: Array, shapes: list[tuple[int, int]]) -> list[Array]:
    pieces = np.split(vector.ravel(), np.cumsum([rows * cols for rows, cols in shapes])[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
