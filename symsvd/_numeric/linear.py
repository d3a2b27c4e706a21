"""Square block systems of linear equations."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import (
    EPSILON,
    PANEL_ROWS,
    Array,
    block_spans,
    magnitude,
    probes,
    real_array,
    require_finite,
    spans,
)
from symsvd._numeric.cholesky import LARGEST_PACKED, cholesky_solver
from symsvd._numeric.conjugate_gradients import conjugate_gradients
from symsvd._numeric.known_products import with_rows_scaled
from symsvd._numeric.landmarks import LandmarkFeatures
from symsvd._numeric.lowrank import (
    Compression,
    diagonal_scaling,
    find_compression,
    whole_compression,
    with_unit_diagonals,
)
from symsvd._numeric.memory import fits_in_memory
from symsvd._numeric.panels import kernels_in, stream
from symsvd._numeric.products import Operator
from symsvd._numeric.structure import (
    Grid,
    grid_dense,
    grid_sizes,
    grid_times,
    is_smaller_unformed,
    scaled_grid,
    symmetrising_weights,
)

_Finder = Callable[[list[Grid], list[Array], bool], Compression | None]
_WORST_CONDITION = 1e14
_LARGEST_DENSIFIED_SYSTEM, _LARGEST_RETRY_BY_LU = 2000, 20_000
_TOLERANCE, _MOST_LANDMARKS_FOR_QR = 1e-9, 256
_SMALLEST_MIXED_PRECISION = 2500  # Below it, refinement costs what single precision saves.


def solve_linear(
    blocks: list[list[Operator]], right: list[Array], tolerance: float | None = None
) -> tuple[list[Array], str]:
    """The unknowns x with sum_j blocks[i][j] x[j] = right[i], and the name of the method used.

    `tolerance` is the relative residual at which conjugate gradients stop.
    """
    sizes = grid_sizes(blocks)
    name = "the right-hand side"
    right = [require_finite(real_array(part, name).astype(float, copy=False), name) for part in right]
    shapes = [part.shape for part in right]
    if not right or right[0].ndim != 2 or shapes != [(n, right[0].shape[1] or 1) for n in sizes]:
        raise SolverError(f"{name} has blocks of shapes {shapes}, for unknowns of sizes {sizes}")
    found = _solve_by_passes(blocks, right, tolerance) if _has_many_landmarks(blocks) else None
    found = found or _solve_primal_side(blocks, right, find_compression)
    if found is None and not is_smaller_unformed(blocks) and not _can_be_factorised(blocks):
        found = _solve_by_passes(blocks, right, tolerance)
    unknowns, method = found or _solve_whole_or_by_features(blocks, right)
    return [require_finite(part, "the solution") for part in unknowns], method


def _solve_whole_or_by_features(blocks: Grid, right: list[Array]) -> tuple[list[Array], str]:
    """Where the Gram matrix of wide features has lost too many digits, solve again without forming it."""
    try:
        found = _solve_whole(blocks, right)
    except SolverError:
        if by_features := _solve_primal_side(blocks, right, whole_compression):
            return by_features
        raise
    has_features = any(len(term.factors) > 1 for block in itertools.chain(*blocks) for term in block.terms)
    if not has_features or any(map(kernels_in, itertools.chain(*blocks))):
        return found
    gap = grid_times(blocks, np.vstack(found[0])) - np.vstack(right)
    if magnitude(gap) <= _TOLERANCE * magnitude(np.vstack(right)):
        return found
    with suppress(SolverError):
        return _solve_primal_side(blocks, right, whole_compression) or found
    return found


def _has_many_landmarks(blocks: Grid) -> bool:
    """Then their Gram matrix costs far less than their QR."""
    factors = (factor for row in blocks for block in row for term in block.terms for factor in term.factors)
    return any(isinstance(own, LandmarkFeatures) and own.shape[1] > _MOST_LANDMARKS_FOR_QR for own in factors)


def _can_be_factorised(blocks: Grid) -> bool:
    n, has_kernels = sum(grid_sizes(blocks)), any(kernels_in(block) for row in blocks for block in row)
    return n <= LARGEST_PACKED and fits_in_memory(n, n, copies=1.05 if has_kernels else 0.55)


def _solve_by_passes(blocks: Grid, right: list[Array], tolerance: float | None) -> tuple[list[Array], str] | None:
    for block in itertools.chain(*blocks):
        stream(block)
    if (arranged := _with_borders_last(blocks)) is None:
        return None
    grid, order, count = arranged
    main = [row[:count] for row in grid[:count]]
    diagonals = [
        [own.split_diagonal()[0] if i == j else 0 * own for j, own in enumerate(row)] for i, row in enumerate(main)
    ]
    if (weights := symmetrising_weights(diagonals, main)) is None:
        return None
    rows = weights + [1.0] * (len(order) - count)
    stacked = np.vstack([weight * right[i] for weight, i in zip(rows, order, strict=True)])
    found = conjugate_gradients(scaled_grid(grid, rows, [1.0] * len(order)), count, stacked, tolerance or _TOLERANCE)
    if found is None:
        return None
    steps = f"{found[1]} iteration{'s' * (found[1] != 1)}"
    return _in_order(found[0], grid, order), f"preconditioned conjugate gradients on tiles of the kernel, {steps}"


def _singular_system(evidence: str) -> SolverError:
    return SolverError(f"the linear system is singular, or too close to singular to solve: {evidence}")


def _solve_primal_side(blocks: Grid, right: list[Array], compression_of: _Finder) -> tuple[list[Array], str] | None:
    scalings = [diagonal_scaling(row[i]) for i, row in enumerate(blocks)]
    scaled = with_unit_diagonals(blocks, scaled_grid(blocks, scalings, scalings), scalings)
    right = [np.reshape(s, (-1, 1)) * part for s, part in zip(scalings, right, strict=True)]
    # With the right-hand side among the basis, the whole solution lies in its span.
    compression = compression_of([scaled], right, False)
    if compression is None:
        return None
    compressed = compression.compress(scaled)
    evening: list[Array | float] = [1.0] * len(blocks)
    for i, basis in compression.bases.items():
        # Outside the basis only the diagonal term acts.
        ridge = compressed[i][i].split_diagonal()[0].scale
        if not ridge and basis.size == basis.length:
            return None
        if not ridge:
            raise _singular_system(f"{basis.length} of its equations have rank below {basis.width}; regularise")
        evening[i] = (ridge + np.abs(compressed[i][i].split_diagonal()[1].dense().diagonal())) ** -0.5
        right[i] = np.reshape(evening[i], (-1, 1)) * basis.r[:, : right[i].shape[1]]
    # The basis is graded, so this scaling takes the features' units out.
    small, method = _solve_whole(scaled_grid(compressed, evening, evening), right)
    unknowns = [
        with_rows_scaled(compression.expand(i, np.reshape(evening[i], (-1, 1)) * small[i]), scalings[i])
        for i in range(len(blocks))
    ]
    return unknowns, f"streamed QR of the features, then {method}"


def _solve_whole(blocks: Grid, right: list[Array]) -> tuple[list[Array], str]:
    n = sum(grid_sizes(blocks))
    if n > _LARGEST_DENSIFIED_SYSTEM and is_smaller_unformed(blocks):
        try:
            return _solve_balanced(blocks, right, iterate=True)
        except SolverError:
            if n > _LARGEST_RETRY_BY_LU or not fits_in_memory(n, n, copies=2):
                raise
    if (unknowns := _solve_definite(blocks, right)) is not None:
        return unknowns, "Cholesky"
    for ridge, rest in (row[i].split_diagonal() for i, row in enumerate(blocks)):
        if ridge.terms and rest.precision > EPSILON and ridge.scale < rest.precision * rest.scale:
            raise SolverError("the regularisation is lost in the rounding errors of a matrix in single precision")
    return _solve_balanced(blocks, right, iterate=False)


def _solve_balanced(blocks: Grid, right: list[Array], iterate: bool) -> tuple[list[Array], str]:
    sizes = grid_sizes(blocks)
    scalings = [_jacobi_scaling(row[i]) if iterate else 1.0 for i, row in enumerate(blocks)]
    blocks = scaled_grid(blocks, scalings, scalings)
    rows, columns = _balancing_weights(blocks)
    balanced = scaled_grid(blocks, rows, columns)
    entrywise = np.concatenate([np.broadcast_to(s, n) for s, n in zip(scalings, sizes, strict=True)])
    stacked = (entrywise * np.repeat(rows, sizes))[:, None] * np.vstack(right)
    x, method = _solve_iteratively(balanced, stacked) if iterate else _solve_by_lu(balanced, stacked)
    x = (entrywise * np.repeat(columns, sizes))[:, None] * x
    return [x[part] for part in block_spans(sizes)], method


def _jacobi_scaling(block: Operator) -> Array | float:
    """Evens out rows of very different sizes. Similar ones stay: scaling would scatter clusters."""
    sizes = np.abs(block @ np.sign(probes(block.shape[0], 8))).max(axis=1)
    if not sizes.all() or sizes.max() < 1e3 * sizes.min():
        return 1.0
    return np.asarray(sizes**-0.5)


def _main_blocks(blocks: Grid) -> tuple[list[int], list[int]]:
    """The blocks with a nonzero diagonal block, and the others, which are borders."""
    main = [i for i, row in enumerate(blocks) if row[i].terms]
    return main, [i for i in range(len(blocks)) if i not in main]


def _with_borders_last(blocks: Grid) -> tuple[Grid, list[int], int] | None:
    """The grid in that order, the order, and how many blocks are no borders. None if borders meet."""
    main, borders = _main_blocks(blocks)
    if not main or any(blocks[i][j].terms for i, j in itertools.product(borders, repeat=2)):
        return None
    order = main + borders
    return [[blocks[i][j] for j in order] for i in order], order, len(main)


def _in_order(x: Array, grid: Grid, order: list[int]) -> list[Array]:
    parts = block_spans(grid_sizes(grid))
    return [x[parts[order.index(i)]] for i in range(len(order))]


def _solve_definite(blocks: Grid, right: list[Array]) -> list[Array] | None:
    """By Cholesky and the borders' Schur complement; None leaves every doubtful case to LU."""
    if (arranged := _with_borders_last(blocks)) is None:
        return None
    grid, order, count = arranged
    main, borders = order[:count], order[count:]
    weights = symmetrising_weights([row[:count] for row in grid[:count]])
    if weights is None:
        return None
    # A large diagonal term bounds the condition number, so single precision and refinement may do.
    ridge = min(_smallest_diagonal_term(weights[i] * grid[i][i]) for i in range(count))
    large = sum(len(right[i]) for i in main) >= _SMALLEST_MIXED_PRECISION and right[0].shape[1] < 15
    for single in (True, False) if large and 1e-100 < ridge < 1e100 else (False,):
        rows = [weight / ridge if single else weight for weight in weights] + [1.0] * len(borders)
        stacked = np.vstack([weight * right[i] for weight, i in zip(rows, order, strict=True)])
        x = _refined_cholesky(scaled_grid(grid, rows, [1.0] * len(order)), count, stacked, single)
        if x is not None:
            return _in_order(x, grid, order)
    return None


def _smallest_diagonal_term(block: Operator) -> float:
    return float(block.ridge_column().min())


def _refined_cholesky(grid: Grid, count: int, right: Array, single: bool) -> Array | None:
    """The solution, where the first `count` blocks are symmetric and the others are borders."""
    columns = rows = np.empty((sum(grid_sizes(grid)[:count]), 0))
    if count < len(grid):
        columns = grid_dense([row[count:] for row in grid[:count]])
        rows = grid_dense([row[:count] for row in grid[count:]]).T
    # If refinement converges on a random column too, the system is not singular.
    right = np.hstack([right, probes(len(right), 1)])
    factorised = cholesky_solver([row[:count] for row in grid[:count]], columns, rows.T, right, single)
    if factorised is None:
        return None
    (solve, x), before = factorised, 1.0
    # In double precision too, a step restores the digits that eliminating the borders can lose.
    while True:
        correction = solve(right - grid_times(grid, x))
        x = x + correction
        change = (np.abs(correction).max(axis=0) / np.where(x.any(axis=0), np.abs(x).max(axis=0), 1.0)).max()
        # The change times its rate of shrinking estimates the error that is left.
        if change <= (1e-9 if single else 1e-5) and change * change / before <= (1e-13 if single else 1e-10):
            return x[:, :-1]
        if not change < 0.05 * before:
            return None
        before = change


def _balancing_weights(blocks: Grid) -> tuple[list[float], list[float]]:
    """Weights of the block rows and columns that give the main blocks and the borders norms near 1."""
    main, borders = _main_blocks(blocks)
    scales = np.array([[block.scale for block in row] for row in blocks])
    rows, columns = np.ones(len(blocks)), np.ones(len(blocks))
    for i in main:
        rows[i] = 1 / (scales[i, main].max() or 1.0)
    for i in borders:
        rows[i] = 1 / (scales[i, main].max(initial=0.0) or 1.0)
        columns[i] = 1 / ((rows * scales[:, i])[main].max(initial=0.0) or 1.0)
    return rows.tolist(), columns.tolist()


def _solve_by_lu(blocks: Grid, right: Array) -> tuple[Array, str]:
    values = grid_dense(blocks)
    n = len(values)
    # Sizes count the diagonal terms too, or equilibration would magnify what is left when they cancel.
    diagonal_terms = [row[i].ridge_column() for i, row in enumerate(blocks)]
    floor = np.abs(np.vstack(diagonal_terms))[:, 0]
    row_sizes = np.maximum(np.maximum(values.max(axis=1), -values.min(axis=1)), floor)
    if not row_sizes.all():
        raise _singular_system("one of its equations has no unknown in it")
    values /= row_sizes[:, None]
    column_sizes = np.maximum(np.maximum(values.max(axis=0), -values.min(axis=0)), floor / row_sizes)
    if not column_sizes.all():
        raise _singular_system("one of its unknowns is in no equation")
    values /= column_sizes
    norm = max(1.0, *(np.abs(values[rows]).sum(axis=1).max() for rows in spans(n, PANEL_ROWS)))
    # The transpose is in Fortran order, so LAPACK factorises it in place.
    factors, pivots, zero_pivot = scipy.linalg.lapack.dgetrf(values.T, overwrite_a=True)
    reciprocal = 0.0 if zero_pivot else float(scipy.linalg.lapack.dgecon(factors, norm)[0])
    if not reciprocal > 1 / _WORST_CONDITION:
        raise _singular_system(f"its condition number is about {1 / reciprocal if reciprocal else np.inf:.1e}")

    def solve(b: Array) -> Array:
        x = scipy.linalg.lapack.dgetrs(factors, pivots, b / row_sizes[:, None], trans=1)[0]
        return np.asarray(x / column_sizes[:, None])

    x = solve(right)
    return x + solve(right - grid_times(blocks, x)), "LU with equilibration"


def _solve_iteratively(blocks: Grid, right: Array) -> tuple[Array, str]:
    n, weights = len(right), symmetrising_weights(blocks)
    if weights is not None:
        # Splitting each weight between its row and column keeps the blocks balanced.
        roots = [abs(weight) ** 0.5 for weight in weights]
        rows = [weight / root for weight, root in zip(weights, roots, strict=True)]
        blocks = scaled_grid(blocks, rows, [1 / root for root in roots])
        right = right * np.repeat(rows, grid_sizes(blocks))[:, None]
    system = scipy.sparse.linalg.LinearOperator(
        (n, n), matvec=lambda x: grid_times(blocks, x.reshape(n, 1)), dtype=float
    )
    method = "GCROT" if weights is None else "MINRES"

    def solve(b: Array, tolerance: float) -> Array:
        x, residual, size = np.zeros(n), b, magnitude(b)
        # The solvers' own tests are estimates, so restart on the true residual while that shrinks.
        while (before := magnitude(residual)) > tolerance * size:
            if weights is None:
                step = scipy.sparse.linalg.gcrotmk(system, residual / before, rtol=tolerance, atol=0.0, maxiter=300)[0]
            else:
                step = scipy.sparse.linalg.minres(system, residual / before, rtol=1e-14, maxiter=10_000)[0]
            x += before * require_finite(step, f"an iterate of {method}")
            residual = b - system @ x
            if magnitude(residual) > 0.1 * before:
                break
        if not magnitude(residual) <= 100 * tolerance * size or magnitude(x) > _WORST_CONDITION * size:
            raise SolverError(
                f"{method} did not converge (relative residual {magnitude(residual) / size:.1e}): the linear "
                "system is singular or badly conditioned; a dense matrix would be solved directly"
            )
        return x

    # A singular system may well reach the given right-hand side, but not a random one.
    solve(probes(n, 1)[:, 0], 1e-9)
    x = np.column_stack([solve(column, 1e-11) for column in right.T])
    return (x if weights is None else x / np.repeat(roots, grid_sizes(blocks))[:, None]), method
