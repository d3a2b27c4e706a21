"""Turns the approximate answer of an interior point method into an exact one, by guessing the tight constraints."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from symsvd._numeric.arrays import Array
from symsvd._numeric.qp.sparse_program import EXACT_KKT_ERROR, SparseProgram

_MOST_POLISHES = 8
_FULLY_POLISHED = EXACT_KKT_ERROR / 100
# This is added to the diagonal of the KKT matrix, which may be singular. The repeated steps undo its effect.
_KKT_REGULARISATION = 1e-10
_POLISHING_STEPS = 6


class PolishedPoint(NamedTuple):
    """A point of the box, multipliers of the right signs, and their relative KKT error."""

    point: Array
    multipliers: Array
    error: float


def polish(program: SparseProgram, point: Array, multipliers: Array) -> PolishedPoint:
    """Take each constraint as tight whose multiplier exceeds its slack, and solve the equations that this leaves.

    Repeat that a few times, and return the best point.
    """
    best = PolishedPoint(point, multipliers, np.inf)
    for _ in range(_MOST_POLISHES):
        # The multiplier of a bound is the slope of its unknown.
        slopes = program.slopes(point, multipliers)
        is_at_lower = slopes > point - program.lower
        is_at_upper = -slopes > program.upper - point
        is_tight = program.is_equation | (multipliers > program.slacks(point))

        point = np.where(is_at_upper, program.upper, point)
        point = np.where(is_at_lower, program.lower, point)
        multipliers = np.where(is_tight, multipliers, 0.0)
        free = np.flatnonzero(~is_at_lower & ~is_at_upper)
        # SciPy raises these for a matrix that is singular or not finite.
        with suppress(RuntimeError, ValueError):
            _solve_tight_conditions(program, point, multipliers, free, np.flatnonzero(is_tight))

        in_box = np.clip(point, program.lower, program.upper)
        signed = np.where(program.is_equation, multipliers, np.maximum(multipliers, 0.0))
        error = program.relative_error(in_box, signed)
        if error < best.error:
            best = PolishedPoint(in_box, signed, error)
        if not error > _FULLY_POLISHED:
            break
    return best


def _solve_tight_conditions(
    program: SparseProgram, point: Array, multipliers: Array, free: Array, tight: Array
) -> None:
    """Make the slopes of the free unknowns and the slacks of the tight rows 0, by changing both arrays in place.

    Where there are many solutions, the regularised steps go to the nearest.
    """
    if not len(free):
        return
    solve_kkt = _factor_kkt_matrix(program, free, tight)
    for _ in range(_POLISHING_STEPS):
        residuals = np.concatenate([program.slopes(point, multipliers)[free], program.slacks(point)[tight]])
        step = solve_kkt(residuals)
        point[free] -= step[: len(free)]
        multipliers[tight] += step[len(free) :]


def _factor_kkt_matrix(program: SparseProgram, free: Array, tight: Array) -> Callable[[Array], Array]:
    """Return a function that solves systems with the regularised KKT matrix of the free unknowns and tight rows."""
    rows = program.rows[tight][:, free]
    kkt_matrix = scipy.sparse.block_array([[program.hessian[free][:, free], rows.T], [rows, None]])
    regularisation = np.repeat([_KKT_REGULARISATION, -_KKT_REGULARISATION], [len(free), len(tight)])
    kkt_matrix = kkt_matrix + scipy.sparse.diags_array(regularisation)
    if program.is_dense:
        return functools.partial(scipy.linalg.lu_solve, scipy.linalg.lu_factor(kkt_matrix.toarray(), overwrite_a=True))
    return scipy.sparse.linalg.splu(kkt_matrix.tocsc()).solve
