"""The route for a box with at most two other constraints."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import Array
from symsvd._numeric.qp.hessian import Hessian
from symsvd._numeric.qp.program import NoOptimum, Optimum, Program, Stalled
from symsvd._numeric.qp.working_set import WorkingSet


def is_a_box(program: Program) -> bool:
    is_bounded = np.isfinite(program.lower) | np.isfinite(program.upper)
    has_curvature = any(block.terms for row in program.hessian for block in row)
    return bool(len(program.offsets) <= 2 and is_bounded.any() and has_curvature)


def solve_box(program: Program, tolerance: float | None, needs_margin: bool) -> Optimum:
    """Each inequality among the rows is tried as an equation, and then left out."""
    hessian, rows = Hessian(program.hessian), program.rows.toarray()
    hessian.require_convex()
    failure: Exception = NoOptimum(is_infeasible=True, has_ray=False)
    for is_tight in _choices(program.is_equation):
        try:
            optimum = _with_equations(program, hessian, rows, is_tight, tolerance, needs_margin)
        except NoOptimum as error:
            if error.has_ray and is_tight.all():
                raise
            if error.is_infeasible and not _has_a_point(program):
                raise
            failure = Stalled("the inequalities leave a ray") if error.has_ray else failure
            continue
        gaps, sizes = rows @ optimum.point + program.offsets, np.abs(rows) @ np.abs(optimum.point)
        is_right = np.where(
            is_tight, optimum.multipliers * np.abs(rows).max(axis=1) >= -optimum.violation, gaps >= -1e-12 * sizes
        )
        if (is_right | program.is_equation).all():
            multipliers = np.where(program.is_equation, optimum.multipliers, np.maximum(optimum.multipliers, 0.0))
            return optimum._replace(multipliers=multipliers)
        failure = Stalled("no choice of tight inequalities was optimal")
    raise failure


def _has_a_point(program: Program) -> bool:
    """Tell whether any point meets the constraints, with each inequality as an equation in a further unknown."""
    slacks = -np.eye(len(program.offsets))[:, ~program.is_equation]
    count = slacks.shape[1]
    lower = np.concatenate([program.lower, np.zeros(count)])
    upper = np.concatenate([program.upper, np.full(count, np.inf)])
    try:
        _feasible_point(
            program._replace(lower=lower, upper=upper), np.hstack([program.rows.toarray(), slacks]), program.offsets
        )
    except NoOptimum:
        return False
    return True


def _choices(is_equation: Array) -> Iterator[Array]:
    for choice in itertools.product(*((True,) if own else (True, False) for own in is_equation)):
        yield np.array(choice, dtype=bool)


def _with_equations(
    program: Program, hessian: Hessian, rows: Array, is_tight: Array, tolerance: float | None, needs_margin: bool
) -> Optimum:
    start = _feasible_point(program, rows[is_tight], program.offsets[is_tight])
    mixing = _separating(rows[is_tight])
    equations = mixing @ rows[is_tight]
    equations[np.abs(equations) < 1e-14] = 0.0
    search = WorkingSet(hessian, program.linear, (program.lower, program.upper), equations, start)
    # Where the equations fix the size of the unknowns, libsvm's tolerance is that of a box of width 1.
    width = min(1.0, float((program.upper - program.lower).max())) if start.any() else 1.0
    search.solve(tolerance and tolerance * width, needs_margin)
    had_a_choice = search.centre_multipliers()
    method = "working sets, with a bias at the middle of its interval" if had_a_choice else "working sets"
    multipliers = np.zeros(len(rows))
    multipliers[is_tight] = search.multipliers @ mixing
    drift = np.abs(rows @ search.point + program.offsets)[is_tight].max(initial=0.0)
    return Optimum(search.point, multipliers, search.slopes, max(search.violation(), drift), method)


def _separating(rows: Array) -> Array:
    """Independent combinations of the rows, in which two of the unknowns stand in one equation each."""
    sizes = np.abs(rows).max(axis=1, initial=0.0)
    if not sizes.any():
        return np.zeros((0, len(rows)))
    scaling = np.diag(1 / np.where(sizes > 0, sizes, 1.0))
    _, triangle, order = scipy.linalg.qr(scaling @ rows, mode="economic", pivoting=True)
    rank = int((np.abs(triangle.diagonal()) > 1e-12).sum())
    return np.asarray(np.linalg.pinv(scaling @ rows[:, order[:rank]]) @ scaling)


def _feasible_point(program: Program, rows: Array, offsets: Array) -> Array:
    """Few of its entries are not 0, since each of those costs a row of the kernel."""
    if (program.lower > program.upper).any():
        raise NoOptimum(is_infeasible=True, has_ray=False)
    point = np.clip(0.0, program.lower, program.upper)
    gaps = rows @ point + offsets
    if not gaps.any():
        return np.asarray(point)
    from scipy.optimize import linprog

    sizes = np.abs(rows).max(axis=1) + ~rows.any(axis=1)
    unit = np.abs(gaps / sizes).max() / len(point)
    box = np.column_stack([program.lower - point, program.upper - point]) / unit
    found = linprog(
        np.zeros(len(point)),
        A_eq=rows / sizes[:, None],
        b_eq=-gaps / sizes / unit,
        bounds=[(low, high) for low, high in box],
        options={"presolve": False},
    )
    if found.x is None:
        raise NoOptimum(is_infeasible=True, has_ray=False)
    inside = np.where(found.x >= box[:, 1] - 1e-9, program.upper, point + unit * found.x)
    return np.asarray(np.where(found.x <= box[:, 0] + 1e-9, program.lower, inside))
