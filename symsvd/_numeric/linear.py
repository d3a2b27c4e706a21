"""Square block systems of linear equations: chooses a method from the structure of the blocks.

| The system                           | The method                                           |
| has fewer features than points       | the primal side: a small system in their basis       |
| does not fit in memory               | conjugate gradients, computing the kernel in tiles   |
| is large and sparse                  | MINRES or GCROT                                      |
| is definite, apart from its borders  | Cholesky                                             |
| is anything else                     | LU                                                   |
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, Array, magnitude, real_array, require_finite
from symsvd._numeric.borders import with_borders_last
from symsvd._numeric.cholesky import LARGEST_PACKED
from symsvd._numeric.conjugate_gradients import conjugate_gradients
from symsvd._numeric.definite_systems import solve_definite
from symsvd._numeric.general_systems import LinearSolution, singular_system_error, solve_by_krylov, solve_by_lu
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
from symsvd._numeric.panels import kernels_in, stream_kernel_matrices
from symsvd._numeric.structure import (
    Grid,
    grid_factors,
    grid_sizes,
    grid_terms,
    grid_times,
    is_smaller_unformed,
    scaled_grid,
    symmetrising_weights,
)

_CompressionFinder = Callable[[list[Grid], list[Array], bool], Compression | None]
# The relative residual that a solution should reach, unless the caller asks for another.
_DEFAULT_RESIDUAL = 1e-9
# A sparse system is written out up to the first size, and up to the second if iterating on it fails.
_LARGEST_DENSIFIED_SYSTEM = 2000
_LARGEST_RETRY_BY_LU = 20_000
# For more landmarks, their Gram matrix costs far less than their QR.
_MOST_LANDMARKS_FOR_QR = 256
# The memory of Cholesky, in dense matrices: a triangle for the factor, and another if a kernel has to be stored.
_COPIES_FOR_CHOLESKY = 0.55
_COPIES_WITH_KERNEL = 1.05


def solve_linear(blocks: Grid, right: list[Array], tolerance: float | None = None) -> LinearSolution:
    """Find the unknowns x with sum_j blocks[i][j] x[j] = right[i].

    `tolerance` is the relative residual at which conjugate gradients stop.
    """
    right = _checked_right_side(right, grid_sizes(blocks))
    solution = None
    if _has_many_landmarks(blocks):
        solution = _solve_by_passes(blocks, right, tolerance)
    if solution is None:
        solution = _solve_primal_side(blocks, right, find_compression)
    if solution is None and not is_smaller_unformed(blocks) and not _can_be_factorised(blocks):
        solution = _solve_by_passes(blocks, right, tolerance)
    if solution is None:
        solution = _solve_whole_or_by_features(blocks, right)
    for unknown in solution.unknowns:
        require_finite(unknown, "the solution")
    return solution


def _checked_right_side(right: list[Array], sizes: list[int]) -> list[Array]:
    """Convert the blocks to floats. They must be finite, and have the same number of columns, at least one."""
    name = "the right-hand side"
    right = [require_finite(real_array(part, name).astype(float, copy=False), name) for part in right]
    shapes = [part.shape for part in right]
    if not right or right[0].ndim != 2 or shapes != [(size, right[0].shape[1] or 1) for size in sizes]:
        raise SolverError(f"{name} has blocks of shapes {shapes}, for unknowns of sizes {sizes}")
    return right


def _has_many_landmarks(blocks: Grid) -> bool:
    widths = (factor.shape[1] for factor in grid_factors(blocks) if isinstance(factor, LandmarkFeatures))
    return any(width > _MOST_LANDMARKS_FOR_QR for width in widths)


def _has_kernel_matrices(blocks: Grid) -> bool:
    return any(kernels_in(block) for block in itertools.chain(*blocks))


def _can_be_factorised(blocks: Grid) -> bool:
    n = sum(grid_sizes(blocks))
    copies = _COPIES_WITH_KERNEL if _has_kernel_matrices(blocks) else _COPIES_FOR_CHOLESKY
    return n <= LARGEST_PACKED and fits_in_memory(n, n, copies)


def _solve_by_passes(blocks: Grid, right: list[Array], tolerance: float | None) -> LinearSolution | None:
    """Solve by conjugate gradients, computing the kernels anew in each pass. Return None unless that works."""
    for block in itertools.chain(*blocks):
        stream_kernel_matrices(block)
    system = with_borders_last(blocks, right)
    if system is None:
        return None
    # The diagonal terms show the sign that makes each block row positive, without a pass over the kernel.
    main = system.main_grid
    diagonal_terms = [[0 * block for block in row] for row in main]
    for i, row in enumerate(main):
        diagonal_terms[i][i] = row[i].split_diagonal().diagonal
    weights = symmetrising_weights(diagonal_terms, main)
    if weights is None:
        return None
    iterated = conjugate_gradients(system.with_main_rows_scaled(weights), tolerance or _DEFAULT_RESIDUAL)
    if iterated is None:
        return None
    steps = "1 iteration" if iterated.iterations == 1 else f"{iterated.iterations} iterations"
    method = f"preconditioned conjugate gradients on tiles of the kernel, {steps}"
    return LinearSolution(system.in_original_order(iterated.solution), method)


def _solve_primal_side(blocks: Grid, right: list[Array], compression_of: _CompressionFinder) -> LinearSolution | None:
    """Solve in an orthonormal basis of the features. Return None if the system has no such basis."""
    scalings = [diagonal_scaling(row[i]) for i, row in enumerate(blocks)]
    scaled = with_unit_diagonals(blocks, scaled_grid(blocks, scalings, scalings), scalings)
    right = [np.reshape(scaling, (-1, 1)) * part for scaling, part in zip(scalings, right, strict=True)]
    # With the right side among the basis, the whole solution lies in its span.
    compression = compression_of([scaled], right, False)
    if compression is None:
        return None
    compressed = compression.compress(scaled)
    # The basis is graded, so scaling the diagonal to 1 takes the features' units out.
    unit_scalings: list[Array | float] = [1.0] * len(blocks)
    for i, basis in compression.bases.items():
        # Outside the basis only the diagonal term acts.
        diagonal, rest = compressed[i][i].split_diagonal()
        ridge = diagonal.scale
        if not ridge and basis.size == basis.length:
            return None
        if not ridge:
            raise singular_system_error(f"{basis.length} of its equations have rank below {basis.width}; regularise")
        unit_scalings[i] = (ridge + np.abs(rest.dense().diagonal())) ** -0.5
        right[i] = np.reshape(unit_scalings[i], (-1, 1)) * basis.r[:, : right[i].shape[1]]
    small = _solve_whole(scaled_grid(compressed, unit_scalings, unit_scalings), right)
    unknowns = []
    for i, small_unknown in enumerate(small.unknowns):
        coordinates = np.reshape(unit_scalings[i], (-1, 1)) * small_unknown
        unknowns.append(with_rows_scaled(compression.expand(i, coordinates), scalings[i]))
    return LinearSolution(unknowns, f"streamed QR of the features, then {small.method}")


def _solve_whole_or_by_features(blocks: Grid, right: list[Array]) -> LinearSolution:
    """Solve the system as it is. If a Gram matrix of wide features lost too many digits, solve again without it."""
    try:
        solution = _solve_whole(blocks, right)
    except SolverError:
        by_features = _solve_primal_side(blocks, right, whole_compression)
        if by_features is None:
            raise
        return by_features
    has_features = any(len(term.factors) > 1 for term in grid_terms(blocks))
    if not has_features or _has_kernel_matrices(blocks):
        return solution
    residual = grid_times(blocks, np.vstack(solution.unknowns)) - np.vstack(right)
    if magnitude(residual) <= _DEFAULT_RESIDUAL * magnitude(np.vstack(right)):
        return solution
    with suppress(SolverError):
        return _solve_primal_side(blocks, right, whole_compression) or solution
    return solution


def _solve_whole(blocks: Grid, right: list[Array]) -> LinearSolution:
    """Solve for all the unknowns at once: by iterating if the system is large and sparse, else by Cholesky or LU."""
    n = sum(grid_sizes(blocks))
    if n > _LARGEST_DENSIFIED_SYSTEM and is_smaller_unformed(blocks):
        try:
            return solve_by_krylov(blocks, right)
        except SolverError:
            if n > _LARGEST_RETRY_BY_LU or not fits_in_memory(n, n, copies=2):
                raise
    unknowns = solve_definite(blocks, right)
    if unknowns is not None:
        return LinearSolution(unknowns, "Cholesky")
    for i, row in enumerate(blocks):
        ridge, rest = row[i].split_diagonal()
        if ridge.terms and rest.precision > EPSILON and ridge.scale < rest.precision * rest.scale:
            raise SolverError("the regularisation is lost in the rounding errors of a matrix in single precision")
    return solve_by_lu(blocks, right)
