"""Sequential minimal optimisation (SMO): moves two unknowns of one equation at a time, so that it goes on holding."""

from __future__ import annotations

import numpy as np
from scipy.linalg import blas

from symsvd._numeric.arrays import Array
from symsvd._numeric.qp.subproblem import Subproblem, SubproblemSolution

_MOST_PAIRS_PER_UNKNOWN = 5
# A pair's curvature is taken to be at least this share of the diagonal, or the second number where the diagonal is 0.
_LEAST_PAIR_CURVATURE = 1e-12
_CURVATURE_OF_ZERO = 1e-300


def solve_by_pairs(subproblem: Subproblem, tolerance: float) -> SubproblemSolution | None:
    """Run SMO on each equation in turn. Return None if that is slow, or an unknown is not in exactly one equation."""
    equations_per_unknown = np.count_nonzero(subproblem.equations, axis=0)
    if not (equations_per_unknown == 1).all():
        return None
    point = subproblem.start.copy()
    multipliers = subproblem.multipliers.copy()
    for position, equation in enumerate(subproblem.equations):
        if not equation.any():
            continue
        multiplier = _optimise_within_equation(subproblem, equation, point, tolerance)
        if multiplier is None:
            return None
        if np.isfinite(multiplier):
            multipliers[position] = multiplier
    return SubproblemSolution(point, multipliers)


def _optimise_within_equation(subproblem: Subproblem, equation: Array, point: Array, tolerance: float) -> float | None:
    """Move the unknowns of one equation, in place. Return its multiplier as `_move_pairs` does."""
    unknowns = np.flatnonzero(equation)
    coefficients = equation[unknowns]
    lower, upper = subproblem.lower[unknowns], subproblem.upper[unknowns]
    # Scale each unknown by its coefficient. The equation then says that their sum stays as it is.
    scaled_start = point[unknowns] * coefficients
    scaled_lower, scaled_upper = np.sort([lower * coefficients, upper * coefficients], axis=0)
    hessian = subproblem.hessian.take(unknowns, 0).take(unknowns, 1) / coefficients / coefficients[:, None]
    gradient = subproblem.gradient_at(point)[unknowns] / coefficients
    scaled = scaled_start.copy()
    scaled_tolerance = tolerance / np.abs(coefficients).max()
    multiplier = _move_pairs(hessian, gradient, scaled, scaled_lower, scaled_upper, scaled_tolerance)
    if multiplier is None:
        return None
    # Scaling back must not move an unknown that stayed, nor take one off its bound.
    unscaled = np.where(scaled == scaled_start, point[unknowns], scaled / coefficients)
    unscaled = np.where(scaled == upper * coefficients, upper, unscaled)
    point[unknowns] = np.where(scaled == lower * coefficients, lower, unscaled)
    return multiplier


def _move_pairs(
    hessian: Array, gradient: Array, point: Array, lower: Array, upper: Array, tolerance: float
) -> float | None:
    """Minimise while the sum of the unknowns stays as it is. Update `point` and `gradient` in place.

    Return the level at which the gradient ends, which is the multiplier of the sum. That is NaN if no unknown can move,
    and None if the steps ran out.
    """
    entries = hessian.diagonal()
    least_curvature = _LEAST_PAIR_CURVATURE * entries.max() or _CURVATURE_OF_ZERO
    curvatures = np.maximum(entries + entries[:, None] - 2 * hessian, least_curvature)
    inverse_roots = 1 / np.sqrt(curvatures)
    # Added to the gradient, these keep an unknown on a bound from being picked to cross it.
    cannot_rise = np.where(point < upper, 0.0, np.inf)
    cannot_fall = np.where(point > lower, 0.0, -np.inf)
    for _ in range(_MOST_PAIRS_PER_UNKNOWN * len(point)):
        costs_of_rising = gradient + cannot_rise
        gains_of_falling = gradient + cannot_fall
        riser = costs_of_rising.argmin()
        least_cost = costs_of_rising[riser]
        best_gain = gains_of_falling[gains_of_falling.argmax()]
        if not best_gain - least_cost > 2 * tolerance:
            ends = [end for end in (best_gain, least_cost) if np.isfinite(end)]
            return float(np.mean(ends)) if ends else np.nan

        # Pick the partner with which a full step would lower the objective most.
        gains_of_falling -= least_cost
        gains_of_falling *= inverse_roots[riser]
        faller = gains_of_falling.argmax()
        room_above = upper[riser] - point[riser]
        room_below = point[faller] - lower[faller]
        step = min((gradient[faller] - gradient[riser]) / curvatures[riser, faller], room_above, room_below)

        if step == room_above:
            point[riser] = upper[riser]
            cannot_rise[riser] = np.inf
        else:
            point[riser] += step
            cannot_rise[riser] = 0.0
        if step == room_below:
            point[faller] = lower[faller]
            cannot_fall[faller] = -np.inf
        else:
            point[faller] -= step
            cannot_fall[faller] = 0.0
        cannot_fall[riser] = 0.0
        cannot_rise[faller] = 0.0
        blas.daxpy(hessian[riser], gradient, a=step)
        blas.daxpy(hessian[faller], gradient, a=-step)
    return None
