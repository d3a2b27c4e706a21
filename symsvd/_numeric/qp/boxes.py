"""The route for a program over a box with at most two other constraints.

The working set method takes only equations. So each inequality among those constraints is tried as an equation, and
then left out, until the KKT conditions hold.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import Array
from symsvd._numeric.qp.hessian import Hessian
from symsvd._numeric.qp.program import NoOptimum, Optimum, Program, Stalled
from symsvd._numeric.qp.working_set import WorkingSetSolver

_MOST_ROWS_BESIDE_BOX = 2
# An inequality that was left out may be broken by this share of its terms.
_LARGEST_BREACH = 1e-12
# In rows whose largest entry is 1: a coefficient that is only a rounding error, and a pivot that adds no rank.
_ROUNDED_COEFFICIENT = 1e-14
_DEPENDENT_ROW = 1e-12
# An entry of a starting point is put on a bound that is this near, in the units of the linear program.
_NEAR_A_BOUND = 1e-9


def is_a_box(program: Program) -> bool:
    """Tell whether this route applies: there are bounds, few other constraints, and a quadratic term."""
    is_bounded = np.isfinite(program.lower) | np.isfinite(program.upper)
    has_curvature = any(block.terms for row in program.hessian for block in row)
    return bool(len(program.offsets) <= _MOST_ROWS_BESIDE_BOX and is_bounded.any() and has_curvature)


def solve_box(program: Program, tolerance: float | None, needs_margin: bool) -> Optimum:
    """Solve by working sets, for one choice of tight inequalities after another."""
    hessian = Hessian(program.hessian)
    rows = program.rows.toarray()
    hessian.require_convex()
    failure: Exception = NoOptimum(is_infeasible=True, has_ray=False)
    for is_tight in _choices_of_tight_rows(program.is_equation):
        try:
            optimum = _solve_with_tight_rows(program, hessian, rows, is_tight, tolerance, needs_margin)
        except NoOptimum as error:
            if error.has_ray and is_tight.all():
                raise
            if error.is_infeasible and not _is_feasible(program):
                raise
            if error.has_ray:
                failure = Stalled("the inequalities leave a ray")
            continue
        if _meets_inequalities(program, rows, is_tight, optimum):
            multipliers = np.where(program.is_equation, optimum.multipliers, np.maximum(optimum.multipliers, 0.0))
            return optimum._replace(multipliers=multipliers)
        failure = Stalled("no choice of tight inequalities was optimal")
    raise failure


def _choices_of_tight_rows(is_equation: Array) -> Iterator[Array]:
    """Yield each mask of the rows that includes all equations, starting with all rows."""
    options = [(True,) if is_always_tight else (True, False) for is_always_tight in is_equation]
    for choice in itertools.product(*options):
        yield np.array(choice, dtype=bool)


def _meets_inequalities(program: Program, rows: Array, is_tight: Array, optimum: Optimum) -> bool:
    """Tell whether no tight inequality has a negative multiplier, and none that was left out is broken."""
    has_right_sign = optimum.multipliers * np.abs(rows).max(axis=1) >= -optimum.violation
    slacks = rows @ optimum.point + program.offsets
    term_sizes = np.abs(rows) @ np.abs(optimum.point)
    is_unbroken = slacks >= -_LARGEST_BREACH * term_sizes
    return bool((np.where(is_tight, has_right_sign, is_unbroken) | program.is_equation).all())


def _is_feasible(program: Program) -> bool:
    """Tell whether any point meets the constraints. Each inequality becomes an equation with a slack variable."""
    slack_columns = -np.eye(len(program.offsets))[:, ~program.is_equation]
    slack_count = slack_columns.shape[1]
    lower = np.concatenate([program.lower, np.zeros(slack_count)])
    upper = np.concatenate([program.upper, np.full(slack_count, np.inf)])
    try:
        _feasible_point(lower, upper, np.hstack([program.rows.toarray(), slack_columns]), program.offsets)
    except NoOptimum:
        return False
    return True


def _solve_with_tight_rows(
    program: Program, hessian: Hessian, rows: Array, is_tight: Array, tolerance: float | None, needs_margin: bool
) -> Optimum:
    """Solve the program with the tight rows as equations, and without the other rows."""
    start = _feasible_point(program.lower, program.upper, rows[is_tight], program.offsets[is_tight])
    combinations = _separating_combinations(rows[is_tight])
    equations = combinations @ rows[is_tight]
    equations[np.abs(equations) < _ROUNDED_COEFFICIENT] = 0.0
    solver = WorkingSetSolver(hessian, program.linear, program.lower, program.upper, equations, start)
    # Where the equations fix the size of the unknowns, libsvm's tolerance is that of a box of width 1.
    width = min(1.0, float((program.upper - program.lower).max())) if start.any() else 1.0
    solver.solve(tolerance * width if tolerance else None, needs_margin)
    had_an_interval = solver.centre_multipliers()
    method = "working sets, with a bias at the middle of its interval" if had_an_interval else "working sets"
    multipliers = np.zeros(len(rows))
    multipliers[is_tight] = solver.multipliers @ combinations
    drift = np.abs(rows @ solver.point + program.offsets)[is_tight].max(initial=0.0)
    return Optimum(solver.point, multipliers, solver.slopes, max(solver.violation(), drift), method)


def _separating_combinations(rows: Array) -> Array:
    """Find independent combinations of the rows, such that each has an unknown which the others lack."""
    sizes = np.abs(rows).max(axis=1, initial=0.0)
    if not sizes.any():
        return np.zeros((0, len(rows)))
    scaling = np.diag(1 / np.where(sizes > 0, sizes, 1.0))
    _, triangle, pivots = scipy.linalg.qr(scaling @ rows, mode="economic", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > _DEPENDENT_ROW)
    return np.asarray(np.linalg.pinv(scaling @ rows[:, pivots[:rank]]) @ scaling)


def _feasible_point(lower: Array, upper: Array, rows: Array, offsets: Array) -> Array:
    """Find a point of the box at which `rows @ point + offsets` is 0.

    It has few entries that are not 0, since each of those costs a row of the kernel.
    """
    if (lower > upper).any():
        raise NoOptimum(is_infeasible=True, has_ray=False)
    nearest_to_zero = np.clip(0.0, lower, upper)
    residuals = rows @ nearest_to_zero + offsets
    if not residuals.any():
        return np.asarray(nearest_to_zero)
    # This import is slow, and most programs do not get here.
    from scipy.optimize import linprog

    # The linear program is for the move from that point, in units that bring its numbers near 1.
    row_sizes = np.where(rows.any(axis=1), np.abs(rows).max(axis=1), 1.0)
    unit = np.abs(residuals / row_sizes).max() / len(lower)
    least_move = (lower - nearest_to_zero) / unit
    greatest_move = (upper - nearest_to_zero) / unit
    move = linprog(
        np.zeros(len(lower)),
        A_eq=rows / row_sizes[:, None],
        b_eq=-residuals / row_sizes / unit,
        bounds=list(zip(least_move, greatest_move, strict=True)),
        options={"presolve": False},
    ).x
    if move is None:
        raise NoOptimum(is_infeasible=True, has_ray=False)
    point = np.where(move >= greatest_move - _NEAR_A_BOUND, upper, nearest_to_zero + unit * move)
    return np.asarray(np.where(move <= least_move + _NEAR_A_BOUND, lower, point))
