"""Linear systems that need not be definite: by LU if they are written out, and by MINRES or GCROT if not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import (
    GRADED_RATIO,
    PANEL_ROWS,
    Array,
    block_spans,
    magnitude,
    probes,
    require_finite,
    spans,
)
from symsvd._numeric.borders import main_and_border_blocks
from symsvd._numeric.products import Operator
from symsvd._numeric.structure import Grid, grid_dense, grid_sizes, grid_times, scaled_grid, symmetrising_weights

# A system with a larger condition number counts as singular.
_WORST_SYSTEM_CONDITION = 1e14
_ROW_SIZE_PROBES = 8

# The relative residuals that iterations aim at, for a right side and for the random one that tests the system.
_ITERATED_RESIDUAL = 1e-11
_PROBE_RESIDUAL = 1e-9
# A residual of this many times the aim is still accepted.
_RESIDUAL_ALLOWANCE = 100
# The iteration is restarted while each run leaves at most this share of the residual.
_SLOWEST_RESTART = 0.1
_MINRES_TOLERANCE = 1e-14
_MOST_MINRES_STEPS = 10_000
_MOST_GCROT_CYCLES = 300


class LinearSolution(NamedTuple):
    """The blocks of unknowns that solve a linear system, and the name of the method that found them."""

    unknowns: list[Array]
    method: str


def singular_system_error(evidence: str) -> SolverError:
    return SolverError(f"the linear system is singular, or too close to singular to solve: {evidence}")


def solve_by_lu(blocks: Grid, right: list[Array]) -> LinearSolution:
    """Write the system out, and solve it by LU with one step of refinement."""
    return _solve_balanced(blocks, right, [1.0] * len(blocks), _equilibrated_lu)


def solve_by_krylov(blocks: Grid, right: list[Array]) -> LinearSolution:
    """Solve from products alone: by MINRES if the system can be made symmetric, and by GCROT if not."""
    scalings = [_jacobi_scaling(row[i]) for i, row in enumerate(blocks)]
    return _solve_balanced(blocks, right, scalings, _minres_or_gcrot)


def _solve_balanced(
    blocks: Grid,
    right: list[Array],
    scalings: Sequence[Array | float],
    solve: Callable[[Grid, Array], tuple[Array, str]],
) -> LinearSolution:
    """Scale the rows and columns, balance the norms of the blocks, call `solve`, and scale its solution back."""
    sizes = grid_sizes(blocks)
    blocks = scaled_grid(blocks, scalings, scalings)
    row_weights, column_weights = _balancing_weights(blocks)
    balanced = scaled_grid(blocks, row_weights, column_weights)
    scaling = np.concatenate([np.broadcast_to(part, size) for part, size in zip(scalings, sizes, strict=True)])
    balanced_right = (scaling * np.repeat(row_weights, sizes))[:, None] * np.vstack(right)
    x, method = solve(balanced, balanced_right)
    x = (scaling * np.repeat(column_weights, sizes))[:, None] * x
    return LinearSolution([x[part] for part in block_spans(sizes)], method)


def _jacobi_scaling(block: Operator) -> Array | float:
    """Find a scaling that evens out rows of very different sizes. Similar rows stay, or clusters would scatter."""
    signs = np.sign(probes(block.shape[0], _ROW_SIZE_PROBES))
    row_sizes = np.abs(block @ signs).max(axis=1)
    if not row_sizes.all() or row_sizes.max() < GRADED_RATIO * row_sizes.min():
        return 1.0
    return np.asarray(row_sizes**-0.5)


def _balancing_weights(blocks: Grid) -> tuple[list[float], list[float]]:
    """Find weights of the block rows and block columns that give the main blocks and the borders norms near 1."""
    main, borders = main_and_border_blocks(blocks)
    scales = np.array([[block.scale for block in row] for row in blocks])
    row_weights = np.ones(len(blocks))
    column_weights = np.ones(len(blocks))
    for i in main:
        row_weights[i] = 1 / (scales[i, main].max() or 1.0)
    for i in borders:
        row_weights[i] = 1 / (scales[i, main].max(initial=0.0) or 1.0)
        weighted_column = row_weights * scales[:, i]
        column_weights[i] = 1 / (weighted_column[main].max(initial=0.0) or 1.0)
    return row_weights.tolist(), column_weights.tolist()


def _largest_absolute(values: Array, axis: int) -> Array:
    """Compute `abs(values).max(axis)` without a copy of the matrix."""
    return np.asarray(np.maximum(values.max(axis=axis), -values.min(axis=axis)))


def _equilibrated_lu(blocks: Grid, right: Array) -> tuple[Array, str]:
    """Scale each row and each column to a largest entry of 1, and solve by LU. Return the method's name too."""
    values = grid_dense(blocks)
    # Sizes count the diagonal terms too, or equilibration would magnify what is left when they cancel.
    diagonal_terms = [row[i].ridge_column() for i, row in enumerate(blocks)]
    diagonal_sizes = np.abs(np.vstack(diagonal_terms))[:, 0]
    row_sizes = np.maximum(_largest_absolute(values, axis=1), diagonal_sizes)
    if not row_sizes.all():
        raise singular_system_error("one of its equations has no unknown in it")
    values /= row_sizes[:, None]
    column_sizes = np.maximum(_largest_absolute(values, axis=0), diagonal_sizes / row_sizes)
    if not column_sizes.all():
        raise singular_system_error("one of its unknowns is in no equation")
    values /= column_sizes
    norm = max(1.0, *(np.abs(values[rows]).sum(axis=1).max() for rows in spans(len(values), PANEL_ROWS)))
    # The transpose is in Fortran order, so LAPACK factorises it in place.
    factors, pivots, zero_pivot = scipy.linalg.lapack.dgetrf(values.T, overwrite_a=True)
    reciprocal_condition = 0.0 if zero_pivot else float(scipy.linalg.lapack.dgecon(factors, norm)[0])
    if not reciprocal_condition > 1 / _WORST_SYSTEM_CONDITION:
        condition = 1 / reciprocal_condition if reciprocal_condition else np.inf
        raise singular_system_error(f"its condition number is about {condition:.1e}")

    def solve(b: Array) -> Array:
        x, _ = scipy.linalg.lapack.dgetrs(factors, pivots, b / row_sizes[:, None], trans=1)
        return np.asarray(x / column_sizes[:, None])

    x = solve(right)
    return x + solve(right - grid_times(blocks, x)), "LU with equilibration"


def _minres_or_gcrot(blocks: Grid, right: Array) -> tuple[Array, str]:
    """Make the system symmetric if weights can, and iterate. Return the method's name too."""
    weights = symmetrising_weights(blocks)
    if weights is None:
        return _iterate_on_columns(blocks, right, is_symmetric=False)
    sizes = grid_sizes(blocks)
    # Splitting each weight between its row and column keeps the blocks balanced.
    roots = [abs(weight) ** 0.5 for weight in weights]
    row_weights = [weight / root for weight, root in zip(weights, roots, strict=True)]
    symmetric = scaled_grid(blocks, row_weights, [1 / root for root in roots])
    x, method = _iterate_on_columns(symmetric, right * np.repeat(row_weights, sizes)[:, None], is_symmetric=True)
    return x / np.repeat(roots, sizes)[:, None], method


def _iterate_on_columns(blocks: Grid, right: Array, is_symmetric: bool) -> tuple[Array, str]:
    """Solve for each column of the right side by MINRES or GCROT, and refuse a system that seems singular."""
    n = len(right)
    method = "MINRES" if is_symmetric else "GCROT"
    system = scipy.sparse.linalg.LinearOperator(
        (n, n), matvec=lambda x: grid_times(blocks, x.reshape(n, 1)), dtype=float
    )

    def run_once(b: Array, tolerance: float) -> Array:
        if is_symmetric:
            x, _ = scipy.sparse.linalg.minres(system, b, rtol=_MINRES_TOLERANCE, maxiter=_MOST_MINRES_STEPS)
        else:
            x, _ = scipy.sparse.linalg.gcrotmk(system, b, rtol=tolerance, atol=0.0, maxiter=_MOST_GCROT_CYCLES)
        return require_finite(x, f"an iterate of {method}")

    def solve(b: Array, tolerance: float) -> Array:
        x = np.zeros(n)
        residual = b
        size = error = magnitude(b)
        # SciPy's tests for convergence are estimates, so restart on the true residual while that shrinks.
        while error > tolerance * size:
            last_error = error
            x += error * run_once(residual / error, tolerance)
            residual = b - system @ x
            error = magnitude(residual)
            if error > _SLOWEST_RESTART * last_error:
                break
        if not error <= _RESIDUAL_ALLOWANCE * tolerance * size or magnitude(x) > _WORST_SYSTEM_CONDITION * size:
            raise SolverError(
                f"{method} did not converge (relative residual {error / size:.1e}): the linear "
                "system is singular or badly conditioned; a dense matrix would be solved directly"
            )
        return x

    # A singular system may well reach the given right side, but not a random one.
    solve(probes(n, 1)[:, 0], _PROBE_RESIDUAL)
    return np.column_stack([solve(column, _ITERATED_RESIDUAL) for column in right.T]), method
