"""Eigenproblems in which 0 counts as an eigenvalue."""

from __future__ import annotations

import itertools
from contextlib import suppress

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import EPSILON, Array
from symsvd._numeric.eigen import TooFewEigenvalues, solve_eigen
from symsvd._numeric.factors import gram_half
from symsvd._numeric.memory import require_memory
from symsvd._numeric.pencil import Spectrum
from symsvd._numeric.qz import TooSensitive
from symsvd._numeric.routes import identity_multiples
from symsvd._numeric.small_eigenvalues import hides_small_values, joined_with_small
from symsvd._numeric.structure import (
    Grid,
    block_balance,
    grid_dense,
    grid_sizes,
    is_smaller_unformed,
    is_symmetric,
    scaled_grid,
)

# A larger pencil is written out only if there is no other way.
_LARGEST_DENSE_PENCIL = 2000
# Above this share of the largest, an eigenvalue is accurate whatever the units are.
_CLEARLY_POSITIVE = 1e-9
# B annuls a vector whose image is below this share of B's largest entry.
_ANNULLED_BY_B = 1e-12
# The spectrum is moved up by these multiples of its scale, in turn. The last exceeds any negative value.
_SPECTRAL_SHIFTS = (1e-2, 4.0)
# A moved value that differs from the shift by at most this share of it was 0.
_ZERO_BESIDE_SHIFT = 1e-12


def solve_with_zeros(
    a: Grid, b: Grid, borders: list[Array | None], rank: int | None, positive: bool, is_approximate: bool = False
) -> Spectrum:
    """Solve as `solve_eigen` does, but count the null vectors of A too, where they rank among those asked for."""
    sizes = grid_sizes(a)
    n = sum(sizes)
    is_large = n > _LARGEST_DENSE_PENCIL
    if rank and is_large:
        shifted = _by_a_spectral_shift(a, b, borders, rank)
        if shifted is not None:
            return shifted
    nonzero = Spectrum(np.zeros(0), [np.zeros((size, 0)) for size in sizes], "a null space")
    failure = None
    # If there are fewer nonzero values than the rank, all of them are wanted.
    for wanted in dict.fromkeys((rank, None)):
        try:
            nonzero = solve_eigen(a, b, borders, wanted, positive, is_approximate)
            break
        except TooFewEigenvalues:
            continue
        except TooSensitive as error:
            failure = error
            break
    values = nonzero.values
    has_enough_positive = bool(rank and len(values) == rank and values[-1] > 0)
    if has_enough_positive and (is_large or values[-1] > _CLEARLY_POSITIVE * values[0]):
        return nonzero
    require_memory(n, n, copies=8)
    if all(border is None for border in borders) and not _is_scatter(a, b):
        with_small = _with_small_values(nonzero, a, b, rank)
        if with_small is not None:
            return with_small
    if failure:
        raise failure
    if has_enough_positive:
        return nonzero
    return _with_null_vectors(nonzero, _null_vectors_of(a, b, borders, nonzero), rank)


def _with_small_values(nonzero: Spectrum, a: Grid, b: Grid, rank: int | None) -> Spectrum | None:
    """Mend the spectrum near 0, if the units of A hide small values there. Return None if they do not."""
    dense_a = grid_dense(a)
    if not hides_small_values(dense_a):
        return None
    values, vectors = joined_with_small(nonzero.values, np.vstack(nonzero.vectors), dense_a, grid_dense(b), rank)
    _require_enough_values(len(values), rank)
    blocks = np.split(vectors[:, :rank], np.cumsum(grid_sizes(a))[:-1])
    return Spectrum(values[:rank], blocks, f"{nonzero.method}, and the reversed pencil")


def _null_vectors_of(a: Grid, b: Grid, borders: list[Array | None], nonzero: Spectrum) -> list[Array]:
    """Find the blocks of the unit vectors that A annuls and B does not, on the complement of the borders."""
    sizes = grid_sizes(a)
    complements = (
        np.eye(size) if border is None else scipy.linalg.null_space(border.T)
        for size, border in zip(sizes, borders, strict=True)
    )
    basis = scipy.linalg.block_diag(*complements)
    row_weights, column_weights = block_balance(a, b)

    def balanced_in_basis(grid: Grid) -> Array:
        balanced = scaled_grid(grid, row_weights.tolist(), column_weights.tolist())
        return np.asarray(basis.T @ grid_dense(balanced) @ basis)

    dense_a = balanced_in_basis(a)
    dense_b = balanced_in_basis(b)
    precision = max(block.precision for block in itertools.chain(*a))
    null = scipy.linalg.null_space(dense_a, max(len(dense_a) * EPSILON, 2 * precision))
    nonzero_count = len(nonzero.values)
    if nonzero_count + null.shape[1] > len(dense_a):
        # Only the routes through features tell values this small from 0, and their vectors are orthogonal.
        null = np.linalg.svd(basis.T @ np.vstack(nonzero.vectors))[0][:, nonzero_count:]
    if null.size:
        # A vector that B annuls as well belongs to no eigenvalue.
        _, image_lengths, directions = np.linalg.svd(dense_b @ null, full_matrices=False)
        null = null @ directions[image_lengths > _ANNULLED_BY_B * np.abs(dense_b).max()].T
    vectors = np.repeat(column_weights, sizes)[:, None] * (basis @ null)
    vectors /= np.linalg.norm(vectors, axis=0)
    return np.split(vectors, np.cumsum(sizes)[:-1])


def _with_null_vectors(nonzero: Spectrum, null_vectors: list[Array], rank: int | None) -> Spectrum:
    """Insert zeros between the positive and the negative values, and keep the first `rank` of all."""
    at = int(np.count_nonzero(nonzero.values > 0))
    values = np.insert(nonzero.values, at, np.zeros(null_vectors[0].shape[1]))
    _require_enough_values(len(values), rank)
    vectors = [
        np.hstack([z[:, :at], null, z[:, at:]])[:, :rank] for z, null in zip(nonzero.vectors, null_vectors, strict=True)
    ]
    return Spectrum(values[:rank], vectors, nonzero.method)


def _is_scatter(a: Grid, b: Grid) -> bool:
    """Tell whether A is the Gram matrix of features. Its routes never form it, and keep the small values."""
    terms = a[0][0].terms
    return len(a) == 1 and len(terms) == 1 and bool(gram_half(terms[0].factors) and identity_multiples(b))


def _require_enough_values(count: int, rank: int | None) -> None:
    wanted = rank or 1
    if count < wanted:
        raise TooFewEigenvalues(f"the problem has only {count} real eigenvalues, and {wanted} were asked for")


def _by_a_spectral_shift(a: Grid, b: Grid, borders: list[Array | None], rank: int) -> Spectrum | None:
    """Solve for one sparse symmetric block, by moving its values above 0, where none is special."""
    multiples = identity_multiples(b)
    if len(a) > 1 or multiples is None or not is_smaller_unformed(a):
        return None
    block = a[0][0]
    if not is_symmetric(block) or not block.scale:
        return None
    for multiple in _SPECTRAL_SHIFTS:
        shift = block.scale / abs(multiples[0]) * multiple
        with suppress(TooFewEigenvalues):
            moved = solve_eigen([[block + shift * b[0][0]]], b, borders, rank, positive=True)
            values = moved.values - shift
            return moved._replace(values=np.where(np.abs(values) > _ZERO_BESIDE_SHIFT * shift, values, 0.0))
    return None
