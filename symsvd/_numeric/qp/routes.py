"""Picks the routine for a program by its structure."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from symsvd._numeric.qp.accuracy import OutputScale
from symsvd._numeric.qp.boxes import is_a_box, solve_box
from symsvd._numeric.qp.hessian import Hessian
from symsvd._numeric.qp.interior import solve_any
from symsvd._numeric.qp.lifting import LiftedProgram, lifted_program
from symsvd._numeric.qp.program import LostInRounding, NoMargin, NoOptimum, Optimum, Program, Purpose, Stalled, unmet
from symsvd._numeric.structure import grid_times

# Up to this many unknowns, the general route takes over where working sets fail.
_LARGEST_SECOND_TRY = 6000
_MOST_DENSE_EQUATIONS = 200
_UNEVEN_CURVATURE = 1e6


def solve_program(program: Program, tolerance: float | None, purpose: Purpose) -> Optimum:
    if not is_a_box(program) or (not purpose.is_dual and _has_uneven_unknowns(program)):
        return _by_interior_points(program, tolerance, purpose)
    lifted = lifted_program(program) if purpose.takes_weights else None
    if lifted and lifted.is_uneven:
        return _with_uneven_features(program, lifted, tolerance, purpose)
    try:
        return solve_box(program, tolerance, purpose.needs_margin)
    except NoOptimum as error:
        # A ray of the Hessian may be a direction that only its lost small features curve.
        if lifted and error.has_ray:
            with suppress(Stalled):
                return lifted.solve(tolerance, purpose.needs_margin)
        # A program without a point may have a ray as well, unless its box is bounded.
        is_bounded = np.isfinite(program.upper - program.lower).all()
        if error.has_ray or is_bounded or len(program.linear) > _LARGEST_SECOND_TRY:
            raise
    except (Stalled, NoMargin) as error:
        if lifted:
            with suppress(Stalled, NoOptimum):
                return lifted.solve(tolerance, purpose.needs_margin)
        # No other routine could do better on the same Hessian.
        if isinstance(error, LostInRounding | NoMargin) or len(program.linear) > _LARGEST_SECOND_TRY:
            raise
    return _by_interior_points(program, tolerance, purpose)


def _has_uneven_unknowns(program: Program) -> bool:
    """Tell whether the unknowns differ so much in their units that one tolerance cannot serve all their slopes."""
    blocks = [row[at] for at, row in enumerate(program.hessian)]
    curvatures = np.abs(np.concatenate([block.computed_diagonal() for block in blocks]))
    return bool(curvatures.max() > _UNEVEN_CURVATURE * curvatures[curvatures > 0].min(initial=np.inf))


def _with_uneven_features(
    program: Program, lifted: LiftedProgram, tolerance: float | None, purpose: Purpose
) -> Optimum:
    """Solve for the weights too. Failing that, try working sets, on a Hessian that has lost the small features."""
    lifted_has_ray = False
    try:
        return lifted.solve(tolerance, purpose.needs_margin)
    except NoOptimum as error:
        lifted_has_ray = error.has_ray
    except Stalled:
        pass
    try:
        return solve_box(program, tolerance, purpose.needs_margin)
    except NoOptimum as error:
        if lifted_has_ray or not error.has_ray:
            raise
    except NoMargin:
        pass
    raise LostInRounding("the small features do not show beside the large ones")


def _by_interior_points(program: Program, tolerance: float | None, purpose: Purpose) -> Optimum:
    optimum = solve_any(program, tolerance)
    # The rows whose multipliers are biases take up a constant in the outputs.
    tight = np.flatnonzero(program.is_equation | (optimum.multipliers != 0))
    if not purpose.is_dual or len(tight) > _MOST_DENSE_EQUATIONS:
        return optimum
    hessian = Hessian(program.hessian)
    hessian.note_diagonal(np.flatnonzero(optimum.point))
    scale = OutputScale(hessian, program.linear, program.rows[tight].toarray())
    gradient = program.linear + grid_times(program.hessian, optimum.point[:, None])[:, 0]
    if purpose.needs_margin and scale.has_no_margin(optimum.point, gradient):
        raise NoMargin
    falls = unmet(optimum.point, optimum.slopes, program.lower, program.upper)
    violation = falls.max() + scale.rounding(optimum.point, gradient)
    scale.require_accurate(optimum.point, gradient, violation, tolerance)
    return optimum
