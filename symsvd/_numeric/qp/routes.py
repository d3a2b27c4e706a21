"""Picks the routine for a program by its structure, and another where the first fails."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from symsvd._numeric.qp.accuracy import OutputScale
from symsvd._numeric.qp.boxes import is_a_box, solve_box
from symsvd._numeric.qp.hessian import Hessian
from symsvd._numeric.qp.interior import solve_by_interior_points
from symsvd._numeric.qp.lifting import LiftedProgram, lifted_program
from symsvd._numeric.qp.program import (
    LostInRounding,
    NoMargin,
    NoOptimum,
    Optimum,
    Program,
    Purpose,
    Stalled,
    descent_rates,
)
from symsvd._numeric.structure import grid_times

# Up to this many unknowns, interior points take over where working sets fail.
_LARGEST_SECOND_TRY = 6000
# The check of a dual's outputs writes the tight rows out densely. With more of them, it is left out.
_MOST_DENSE_EQUATIONS = 200
# Beyond this ratio between two entries of the Hessian's diagonal, one tolerance cannot serve all slopes.
_UNEVEN_CURVATURE = 1e6


def solve_program(program: Program, tolerance: float | None, purpose: Purpose) -> Optimum:
    """Solve the program by the routine that suits it. Without a tolerance, go nearly as far as rounding allows."""
    if not is_a_box(program) or (not purpose.is_dual and _has_uneven_unknowns(program)):
        return _solve_general_program(program, tolerance, purpose)
    lifted = lifted_program(program) if purpose.takes_weights else None
    if lifted and lifted.is_uneven:
        return _solve_with_uneven_features(program, lifted, tolerance, purpose)
    is_too_large_to_retry = len(program.linear) > _LARGEST_SECOND_TRY
    try:
        return solve_box(program, tolerance, purpose.needs_margin)
    except NoOptimum as error:
        # A ray of the Hessian may be a direction that only its lost small features curve.
        if lifted and error.has_ray:
            with suppress(Stalled):
                return lifted.solve(tolerance, purpose.needs_margin)
        # A program without a point may have a ray as well, unless its box is bounded.
        is_bounded = np.isfinite(program.upper - program.lower).all()
        if error.has_ray or is_bounded or is_too_large_to_retry:
            raise
    except (Stalled, NoMargin) as error:
        if lifted:
            with suppress(Stalled, NoOptimum):
                return lifted.solve(tolerance, purpose.needs_margin)
        # After these two errors, no other routine could do better on the same Hessian.
        if isinstance(error, LostInRounding | NoMargin) or is_too_large_to_retry:
            raise
    return _solve_general_program(program, tolerance, purpose)


def _has_uneven_unknowns(program: Program) -> bool:
    """Tell whether the unknowns differ so much in their units that one tolerance cannot serve all their slopes."""
    diagonal_blocks = [row[position] for position, row in enumerate(program.hessian)]
    curvatures = np.abs(np.concatenate([block.computed_diagonal() for block in diagonal_blocks]))
    least_curvature = curvatures[curvatures > 0].min(initial=np.inf)
    return bool(curvatures.max() > _UNEVEN_CURVATURE * least_curvature)


def _solve_with_uneven_features(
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


def _solve_general_program(program: Program, tolerance: float | None, purpose: Purpose) -> Optimum:
    """Solve by interior points. For a dual, also check that the model's outputs are more than rounding errors."""
    optimum = solve_by_interior_points(program, tolerance)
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
    rates = descent_rates(optimum.point, optimum.slopes, program.lower, program.upper)
    violation = rates.max() + scale.rounding(optimum.point, gradient)
    scale.require_accurate(optimum.point, gradient, violation, tolerance)
    return optimum
