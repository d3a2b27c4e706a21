"""Solves a program with convex quadratic constraints by sequential quadratic programming.

Each step solves the tangent program: its constraints are linearised at the present point, and its Hessian is that of
the Lagrangian. The program comes as functions, so all its matrices are found by probing those.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array
from symsvd._numeric.operators import matrix
from symsvd._numeric.progress import Progress
from symsvd._numeric.qp.interior import solve_by_interior_points
from symsvd._numeric.qp.program import Constraints, NoOptimum, Stalled
from symsvd._numeric.qp.sparse_program import ACCEPTABLE_KKT_ERROR, EXACT_KKT_ERROR

_MOST_TANGENT_STEPS = 200
# Relative KKT errors: below the first, a step that gains nothing ends the search; below the second, steps are whole.
_NEARLY_EXACT_KKT_ERROR = EXACT_KKT_ERROR * 100
_ERROR_FOR_WHOLE_STEPS = 1e-4
_MOST_STEP_HALVINGS = 40
# Where a tangent program fails, each inequality's multiplier is raised to this share of the largest so far.
_LEAST_MULTIPLIER_SHARE = 1e-2
# A slack is compared with its constraint's terms, plus this share of the largest constraint's.
_SHARE_OF_LARGEST_CONSTRAINT = 1e-4
_AGAINST_DIVISION_BY_ZERO = 1e-300
# A column is probed again if the constant is more than this many times its size, which counts as at least the second.
_HARMLESS_CONSTANT_RATIO = 64
_LEAST_PROBED_COLUMN = 1e-8


class CurvedProgram(NamedTuple):
    """The task to minimise a convex quadratic, where each of the quadratic `gaps` is 0, or else at least 0."""

    # The Lagrangian's gradient, as a function of the point and the multipliers.
    slopes: Callable[[Array, Array], Array]
    # The constraints' slacks, as a function of the point.
    slacks: Callable[[Array], Array]
    is_equation: Array
    # The number of unknowns.
    unknown_count: int


class CurvedOptimum(NamedTuple):
    """A point, the constraints' multipliers, and the largest violation of a KKT condition there."""

    point: Array
    multipliers: Array
    violation: float


class _Linearisation(NamedTuple):
    """The objective's gradient, and the constraints' slacks and Jacobian, at one point."""

    gradient: Array
    slacks: Array
    jacobian: Array


class _TangentStep(NamedTuple):
    """The solution of a tangent program: the move from the present point, and the new multipliers."""

    move: Array
    multipliers: Array


def solve_curved(program: CurvedProgram, tolerance: float | None) -> CurvedOptimum:
    """Solve the program from the point 0. Without a tolerance, go nearly as far as rounding allows."""
    point = np.zeros(program.unknown_count)
    multipliers = np.where(program.is_equation, 0.0, 1.0)
    hessian, linear = _lagrangian_coefficients(program, 0 * multipliers)
    progress = Progress()
    penalties = 0 * multipliers
    largest_multiplier = 1.0
    best = CurvedOptimum(point, multipliers, np.inf)
    least_error = np.inf
    for steps in range(_MOST_TANGENT_STEPS):
        local = _Linearisation(hessian @ point + linear, program.slacks(point), _slack_jacobian(program, point))
        gradient_terms = np.abs(hessian) @ np.abs(point) + np.abs(linear)
        error = _relative_curved_error(program, local, gradient_terms, point, multipliers)
        violation = _curved_violation(program, local, multipliers)
        if error < least_error:
            best = CurvedOptimum(point, multipliers, violation)
            least_error = error
        elif least_error <= _NEARLY_EXACT_KKT_ERROR:
            break
        if error <= EXACT_KKT_ERROR or (tolerance and violation <= tolerance and error <= tolerance):
            return CurvedOptimum(point, multipliers, violation)
        progress.report(f"step {steps}, KKT violation {violation:.1e}")

        largest_multiplier = max(largest_multiplier, multipliers.max())
        try:
            step = _tangent_step(program, local, multipliers, _LEAST_MULTIPLIER_SHARE * largest_multiplier)
        except (NoOptimum, Stalled):
            # So near the optimum, the gradient is rounding errors, which may point along a ray.
            if least_error <= ACCEPTABLE_KKT_ERROR:
                break
            raise
        # A penalty must exceed its multiplier. It rises at once, but falls only halfway.
        needed_penalties = 2 * np.abs(step.multipliers)
        penalties = np.maximum(needed_penalties, (penalties + needed_penalties) / 2)
        length = 1.0
        if error > _ERROR_FOR_WHOLE_STEPS:
            slope = float(local.gradient @ step.move)
            curvature = float(step.move @ hessian @ step.move)
            length = _backtrack(program, penalties, point, step.move, slope, curvature)
        point = point + length * step.move
        multipliers = multipliers + length * (step.multipliers - multipliers)
    if not least_error <= ACCEPTABLE_KKT_ERROR:
        raise Stalled(
            f"the relative KKT violation is still {least_error:.0e}, so the constraints may leave no interior"
        )
    return best


def _lagrangian_coefficients(program: CurvedProgram, multipliers: Array) -> tuple[Array, Array]:
    """Find the Hessian and the linear term of the Lagrangian at these multipliers, by probing its gradient."""
    linear = program.slopes(np.zeros(program.unknown_count), multipliers)
    columns = []
    for unit_vector in np.eye(program.unknown_count):
        column = program.slopes(unit_vector, multipliers) - linear
        # A second probe is so long that the linear term takes no digits from it. A power of 2 scales exactly.
        ratio = np.abs(linear).max() / max(np.abs(column).max(), _LEAST_PROBED_COLUMN)
        length = 2.0 ** np.ceil(np.log2(max(1.0, ratio)))
        if length > _HARMLESS_CONSTANT_RATIO:
            column = (program.slopes(length * unit_vector, multipliers) - linear) / length
        columns.append(column)
    return np.column_stack(columns), linear


def _slack_jacobian(program: CurvedProgram, point: Array) -> Array:
    """Differentiate the constraints by central differences, which are exact for quadratics at any length."""
    length = float(np.abs(point).max()) or 1.0
    moves = length * np.eye(program.unknown_count)
    return np.column_stack(
        [(program.slacks(point + move) - program.slacks(point - move)) / (2 * length) for move in moves]
    )


def _breaches(program: CurvedProgram, slacks: Array) -> Array:
    """Compute by how much each constraint is broken."""
    return np.where(program.is_equation, np.abs(slacks), np.maximum(-slacks, 0.0))


def _curved_violation(program: CurvedProgram, local: _Linearisation, multipliers: Array) -> float:
    """Measure the largest violation of stationarity, feasibility or complementary slackness."""
    stationarity = np.abs(local.gradient - multipliers @ local.jacobian).max()
    feasibility = _breaches(program, local.slacks).max()
    complementarity = np.abs(multipliers * local.slacks).max()
    return float(max(stationarity, feasibility, complementarity))


def _relative_curved_error(
    program: CurvedProgram, local: _Linearisation, gradient_terms: Array, point: Array, multipliers: Array
) -> float:
    """Measure the largest violation of a KKT condition, relative to the terms that the condition is made of."""
    jacobian_sizes = np.abs(local.jacobian)
    slope_size = (gradient_terms + np.abs(multipliers) @ jacobian_sizes).max() + _AGAINST_DIVISION_BY_ZERO
    slack_terms = jacobian_sizes @ np.abs(point) + np.abs(program.slacks(0 * point))
    slack_sizes = slack_terms + _SHARE_OF_LARGEST_CONSTRAINT * slack_terms.max() + _AGAINST_DIVISION_BY_ZERO

    stationarity = np.abs(local.gradient - multipliers @ local.jacobian).max() / slope_size
    feasibility = (_breaches(program, local.slacks) / slack_sizes).max()
    relative_multipliers = np.abs(multipliers) * jacobian_sizes.max(axis=1) / slope_size
    complementarity = np.minimum(relative_multipliers, np.abs(local.slacks) / slack_sizes).max()
    return float(max(stationarity, feasibility, complementarity))


def _tangent_step(
    program: CurvedProgram, local: _Linearisation, multipliers: Array, least_multiplier: float
) -> _TangentStep:
    """Solve the tangent program. If that fails, try again with the curvature of every inequality."""
    try:
        return _solve_tangent_program(program, local, multipliers)
    except NoOptimum as error:
        # The tangent constraints allow more than the curved ones, so where they allow nothing, nor do those.
        if error.is_infeasible and (local.slacks < 0).any():
            raise
    except Stalled:
        pass
    # With every multiplier positive, a ray of the tangent program is one of the program itself.
    raised_multipliers = np.where(program.is_equation, multipliers, np.maximum(multipliers, least_multiplier))
    return _solve_tangent_program(program, local, raised_multipliers)


def _solve_tangent_program(program: CurvedProgram, local: _Linearisation, multipliers: Array) -> _TangentStep:
    constraints = Constraints(local.jacobian, local.slacks, program.is_equation)
    hessian, _ = _lagrangian_coefficients(program, multipliers)
    tangent = constraints.program([[matrix((hessian + hessian.T) / 2)]], local.gradient)
    optimum = solve_by_interior_points(tangent, None)
    return _TangentStep(optimum.point, constraints.multipliers(tangent, optimum))


def _backtrack(
    program: CurvedProgram, penalties: Array, point: Array, move: Array, slope: float, curvature: float
) -> float:
    """Halve the length of a step until the objective plus the penalties for broken constraints falls.

    `slope` and `curvature` are the objective's, along the move. If no length helps, take the whole step.
    """

    def merit(length: float) -> float:
        breaches = _breaches(program, program.slacks(point + length * move))
        return float(length * slope + length**2 * curvature / 2 + penalties @ breaches)

    present_merit = merit(0.0)
    for length in 0.5 ** np.arange(_MOST_STEP_HALVINGS):
        if merit(length) < present_merit:
            return float(length)
    return 1.0
