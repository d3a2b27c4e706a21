"""Two active set methods for a small dense program over a box, whose few equations hold at the start.

An unknown is *free* if it may move, and otherwise stays on its bound. Both methods take Newton steps in the free
unknowns, and differ in how many they free or fix at a time.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.linalg import blas, lapack

from symsvd._numeric.arrays import Array
from symsvd._numeric.qp.program import Indefinite, NoOptimum, descent_rates
from symsvd._numeric.qp.subproblem import Subproblem, SubproblemSolution

_MOST_EXCHANGES = 16
# The ridges, relative to the diagonal, that are tried in turn to make a singular matrix definite.
_DEFINITE_RIDGES = (1e-11, 1e-8, 1e-5)
# A curvature below this share of what the diagonal would give is none.
_FLAT_CURVATURE = 1e-15
# From this many free unknowns on, a factorisation is costly enough to be used again.
_LEAST_REUSED_FACTOR = 400
# It is used again while this share of its unknowns is still free.
_LEAST_FREE_SHARE = 0.7
# The equations still hold if they have drifted by at most this share of their terms.
_LARGEST_DRIFT = 1e-12
# A singular value below this share of the largest comes from equations that depend on each other.
_DEPENDENT_EQUATIONS = 1e-14
_NOTHING_HELD = np.zeros(0, dtype=int)


class _NewtonStep(NamedTuple):
    """How the free unknowns move, and how the equations' multipliers change."""

    move: Array
    multiplier_change: Array


class _NewtonSystem:
    """The factorisation L L' of the Hessian in a set of free unknowns, which serves for several Newton steps.

    A step can hold some of those unknowns in place without a new factorisation.
    """

    def __init__(self, subproblem: Subproblem, free: Array) -> None:
        self.free = free
        self._equations = subproblem.equations[:, free]
        self._factor = _ridged_cholesky(subproblem.hessian, free)
        # A vector is whitened by multiplying it by the inverse of L.
        self._whitened_equations = self._whiten(self._equations.T)
        # The unit vectors of the unknowns that were held so far, and the column of each; -1 for the other unknowns.
        self._whitened_units = np.zeros((len(free), 0), order="F")
        self._unit_columns = np.full(len(free), -1)

    def step(self, slopes: Array, drift: Array, held: Array = _NOTHING_HELD) -> _NewtonStep:
        """Find the best move that undoes the equations' drift. `held` has the positions in `free` that must stay."""
        whitened = np.column_stack([blas.dtrsv(self._factor, slopes[self.free], lower=1), self._whitened_equations])
        if len(held):
            whitened -= self._part_along_units(whitened, held)
        whitened_slopes = whitened[:, 0]
        normals = whitened[:, 1:]
        multiplier_change = _solve_small_gram(normals.T @ normals, normals.T @ whitened_slopes - drift)
        move = blas.dtrsv(self._factor, normals @ multiplier_change - whitened_slopes, lower=1, trans=1)
        move[held] = 0.0
        # With a tiny ridge, large terms cancel in the move, which lets the equations drift. So project it on them.
        equations = self._equations.copy()
        equations[:, held] = 0.0
        correction = _solve_small_gram(equations @ equations.T, equations @ move + drift) @ equations
        return _NewtonStep(move - correction, multiplier_change)

    def _whiten(self, columns: Array) -> Array:
        if not columns.size:
            return columns
        return np.asarray(blas.dtrsm(1.0, self._factor, columns, lower=1))

    def _part_along_units(self, whitened: Array, held: Array) -> Array:
        """Project whitened columns on the span of the held unknowns' whitened unit vectors."""
        units = self._units_of(held)
        gram_factor = _ridged_cholesky(units.T @ units)
        coordinates = scipy.linalg.cho_solve((gram_factor, True), units.T @ whitened, check_finite=False)
        return np.asarray(units @ coordinates)

    def _units_of(self, held: Array) -> Array:
        """Return the whitened unit vectors of these unknowns. Each is computed only once."""
        newly_held = held[self._unit_columns[held] < 0]
        self._unit_columns[newly_held] = self._whitened_units.shape[1] + np.arange(len(newly_held))
        new_units = (newly_held[:, None] == np.arange(len(self.free))).T.astype(float)
        self._whitened_units = np.hstack([self._whitened_units, self._whiten(new_units)])
        return self._whitened_units[:, self._unit_columns[held]]


def _ridged_cholesky(whole: Array, indices: Array | None = None) -> Array:
    """Factor the matrix, or its submatrix at the indices, with the least ridge that makes it definite.

    Only the lower triangle of the result is the factor.
    """
    for ridge in _DEFINITE_RIDGES:
        if indices is None or len(indices) == len(whole):
            ridged = whole.copy()
        else:
            ridged = whole.take(indices, 0).take(indices, 1)
        entries = ridged.diagonal()
        ridged.flat[:: len(ridged) + 1] += ridge * np.where(entries > 0, entries, entries.max() or 1.0)
        factor, failure = lapack.dpotrf(ridged.T, lower=1, overwrite_a=1, clean=0)
        if not failure:
            return np.asarray(factor)
    raise Indefinite


def _solve_small_gram(gram: Array, right_side: Array) -> Array:
    """Solve a system with the Gram matrix of the few equations. It may be singular, so use least squares."""
    if len(gram) < 2:
        return right_side / gram[0] if gram.any() else 0 * right_side
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    balanced = gram / lengths / lengths[:, None]
    return np.asarray(np.linalg.lstsq(balanced, right_side / lengths, rcond=_DEPENDENT_EQUATIONS)[0] / lengths)


def solve_by_exchanges(subproblem: Subproblem, tolerance: float) -> SubproblemSolution | None:
    """Run the primal-dual active set method, which frees and fixes many unknowns at once.

    It is fast, but may cycle. Return None if it does not end at a better point within a few exchanges.
    """
    _, gradient, start, lower, upper, equations, multipliers = subproblem
    point = start.copy()
    slopes = gradient - multipliers @ equations
    is_inside = (start > lower) & (start < upper)
    is_free = is_inside | (descent_rates(start, slopes, lower, upper) > tolerance)
    may_enter = is_free.copy()
    newton = None
    for _ in range(_MOST_EXCHANGES):
        free = np.flatnonzero(is_free)
        each_equation_can_move = equations[:, free].any(axis=1).all()
        if not len(free) or not each_equation_can_move:
            return None
        if newton is None or not _is_worth_reusing(newton, is_free):
            newton = _NewtonSystem(subproblem, free)
            # An unknown from outside a costly factorisation does not enter, since it would need a new one.
            may_enter = is_free.copy() if len(free) >= _LEAST_REUSED_FACTOR else np.ones(len(start), dtype=bool)
        held = np.flatnonzero(~is_free[newton.free])
        step = newton.step(slopes, equations @ (point - start), held)
        point[newton.free] += step.move
        multipliers = multipliers + step.multiplier_change
        slopes = subproblem.slopes_at(point, multipliers)

        leaves = (point < lower) | (point > upper)
        enters = may_enter & ~is_free & (descent_rates(point, slopes, lower, upper) > tolerance)
        is_settled = not (leaves.any() or enters.any())
        if is_settled and _keeps_equations(subproblem, point) and np.abs(slopes[free]).max() <= tolerance:
            return SubproblemSolution(point, multipliers) if _is_no_worse(subproblem, point) else None
        is_free = (is_free & ~leaves) | enters
        np.clip(point, lower, upper, out=point)
        slopes = subproblem.slopes_at(point, multipliers)
    return None


def _is_worth_reusing(newton: _NewtonSystem, is_free: Array) -> bool:
    """Tell whether the factorisation covers the free unknowns, and holding its others costs less than a new one."""
    free_count = np.count_nonzero(is_free)
    is_costly = free_count >= max(_LEAST_REUSED_FACTOR, _LEAST_FREE_SHARE * len(newton.free))
    return bool(is_costly and np.count_nonzero(is_free[newton.free]) == free_count)


def _keeps_equations(subproblem: Subproblem, point: Array) -> bool:
    move = point - subproblem.start
    drift = np.abs(subproblem.equations @ move)
    return bool((drift <= _LARGEST_DRIFT * (np.abs(subproblem.equations) @ np.abs(move))).all())


def _is_no_worse(subproblem: Subproblem, point: Array) -> bool:
    """Tell whether the objective has not grown. A quadratic grows by the move times the mean gradient."""
    move = point - subproblem.start
    return bool(move @ (subproblem.gradient + subproblem.gradient_at(point)) <= 0)


def solve_by_descent(subproblem: Subproblem, tolerance: float, most_steps: int) -> SubproblemSolution:
    """Run the primal active set method, which frees or fixes one unknown at a time. Each step lowers the objective."""
    _, start_gradient, start, lower, upper, equations, multipliers = subproblem
    point = start.copy()
    gradient = start_gradient.copy()
    no_drift = np.zeros(len(equations))
    is_free = (start > lower) & (start < upper)
    for _ in range(most_steps):
        free = np.flatnonzero(is_free)
        if len(free):
            slopes = gradient - multipliers @ equations
            step = _NewtonSystem(subproblem, free).step(slopes, no_drift)
            multipliers = multipliers + step.multiplier_change
            free_slopes = slopes[free] - step.multiplier_change @ equations[:, free]
            if np.abs(free_slopes).max() > tolerance / 2 and step.move.any():
                blocked = _search_along(subproblem, free, step.move, slopes, point, gradient)
                if blocked is not None:
                    is_free[blocked] = False
                    continue
        rates = descent_rates(point, gradient - multipliers @ equations, lower, upper)
        steepest = rates.argmax()
        if rates[steepest] <= tolerance:
            break
        is_free[steepest] = True
    return SubproblemSolution(point, multipliers)


def _search_along(
    subproblem: Subproblem, free: Array, move: Array, slopes: Array, point: Array, gradient: Array
) -> int | None:
    """Go along the move of the free unknowns to the lowest point in the box. Update `point` and `gradient` in place.

    Return the unknown whose bound ended the search, if one did.
    """
    lower, upper = subproblem.lower[free], subproblem.upper[free]
    bounds_ahead = np.where(move > 0, upper, lower)
    distances = np.divide(bounds_ahead - point[free], move, out=np.full(len(free), np.inf), where=move != 0)
    nearest = distances.argmin()

    gradient_change = move @ subproblem.hessian[free]
    curvature = move @ gradient_change[free]
    largest_curvature = (np.abs(move) @ np.sqrt(np.abs(subproblem.hessian.diagonal()[free]))) ** 2
    is_flat = curvature <= _FLAT_CURVATURE * largest_curvature
    distance_to_minimum = np.inf if is_flat else max(0.0, -slopes[free] @ move / curvature)

    length = min(distances[nearest], distance_to_minimum)
    if length == np.inf:
        raise NoOptimum(is_infeasible=False, has_ray=True)
    point[free] = np.clip(point[free] + length * move, lower, upper)
    gradient += length * gradient_change
    if length != distances[nearest]:
        return None
    point[free[nearest]] = bounds_ahead[nearest]
    return int(free[nearest])
