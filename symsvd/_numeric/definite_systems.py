"""Linear systems whose main blocks are definite, by Cholesky and iterative refinement."""

from __future__ import annotations

import numpy as np

from symsvd._numeric.arrays import Array, column_peaks_or_one, probes
from symsvd._numeric.borders import BorderedSystem, with_borders_last
from symsvd._numeric.cholesky import cholesky_solver
from symsvd._numeric.structure import Grid, grid_times, symmetrising_weights

# For fewer unknowns, or for more right sides, refinement costs what single precision saves.
_SMALLEST_MIXED_PRECISION = 2500
_MOST_MIXED_PRECISION_COLUMNS = 14
# Outside this range, dividing the system by its ridge could overflow or underflow.
_SMALLEST_DIVIDING_RIDGE = 1e-100
_LARGEST_DIVIDING_RIDGE = 1e100
# Refinement stops once the last relative change and the estimated error are both this small.
_LAST_CHANGE_IN_SINGLE = 1e-9
_LAST_ERROR_IN_SINGLE = 1e-13
_LAST_CHANGE_IN_DOUBLE = 1e-5
_LAST_ERROR_IN_DOUBLE = 1e-10
# It gives up unless each change is below this share of the one before.
_SLOWEST_REFINEMENT = 0.05


def solve_definite(blocks: Grid, right: list[Array]) -> list[Array] | None:
    """Solve by Cholesky and the borders' Schur complement. Return None in every doubtful case, which is left to LU."""
    system = with_borders_last(blocks, right)
    if system is None:
        return None
    weights = symmetrising_weights(system.main_grid)
    if weights is None:
        return None
    # A large diagonal term bounds the condition number, so single precision and refinement may do.
    ridge = min(float((weight * system.grid[i][i]).ridge_column().min()) for i, weight in enumerate(weights))
    is_large = system.main_size >= _SMALLEST_MIXED_PRECISION and right[0].shape[1] <= _MOST_MIXED_PRECISION_COLUMNS
    solution = None
    if is_large and _SMALLEST_DIVIDING_RIDGE < ridge < _LARGEST_DIVIDING_RIDGE:
        for_unit_ridge = [weight / ridge for weight in weights]
        solution = _refined_cholesky(system.with_main_rows_scaled(for_unit_ridge), single=True)
    if solution is None:
        solution = _refined_cholesky(system.with_main_rows_scaled(weights), single=False)
    return None if solution is None else system.in_original_order(solution)


def _refined_cholesky(system: BorderedSystem, single: bool) -> Array | None:
    """Solve a system with symmetric main blocks, and refine the solution. Return None unless that converges fast."""
    right = np.vstack(system.right)
    # If refinement converges on a random column too, the system is not singular.
    right = np.hstack([right, probes(len(right), 1)])
    solver = cholesky_solver(system.main_grid, system.border_columns(), system.border_rows(), right, single)
    if solver is None:
        return None
    allowed_change = _LAST_CHANGE_IN_SINGLE if single else _LAST_CHANGE_IN_DOUBLE
    allowed_error = _LAST_ERROR_IN_SINGLE if single else _LAST_ERROR_IN_DOUBLE
    x = solver.solution
    last_change = 1.0
    # In double precision too, a step restores the digits that eliminating the borders can lose.
    while True:
        correction = solver.solve(right - grid_times(system.grid, x))
        x = x + correction
        change = (np.abs(correction).max(axis=0) / column_peaks_or_one(x)).max()
        # The change times its rate of shrinking estimates the error that is left.
        if change <= allowed_change and change * change / last_change <= allowed_error:
            return x[:, :-1]
        if not change < _SLOWEST_REFINEMENT * last_change:
            return None
        last_change = change
