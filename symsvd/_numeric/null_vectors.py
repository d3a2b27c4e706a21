"""Eigenproblems in which 0 counts as an eigenvalue."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import EPSILON, Array
from symsvd._numeric.eigen import TooFewEigenvalues, solve_eigen
from symsvd._numeric.factors import gram_half
from symsvd._numeric.memory import require_memory
from symsvd._numeric.qz import TooSensitive
from symsvd._numeric.routes import Spectrum, identity_multiples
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

_LARGEST_DENSE = 2000
# Above this share of the largest, an eigenvalue is accurate whatever the units are.
_CLEARLY_POSITIVE = 1e-9


def solve_with_zeros(
    a: Grid, b: Grid, borders: list[Array | None], rank: int | None, positive: bool, is_approximate: bool = False
) -> tuple[Array, list[Array], str]:
    """Like `solve_eigen`, but the null vectors of A are solutions too, where they rank among those asked for."""
    sizes = grid_sizes(a)
    if rank and sum(sizes) > _LARGEST_DENSE and (found := _by_a_shift(a, b, borders, rank)):
        return found
    values = np.zeros(0)
    vectors = [np.zeros((size, 0)) for size in sizes]
    method = "a null space"
    failure = None
    for wanted in dict.fromkeys((rank, None)):
        try:
            values, vectors, method = solve_eigen(a, b, borders, wanted, positive, is_approximate)
            break
        except TooFewEigenvalues:
            continue
        except TooSensitive as error:
            failure = error
            break
    is_positive = bool(rank and len(values) == rank and values[-1] > 0)
    if is_positive and (values[-1] > _CLEARLY_POSITIVE * values[0] or sum(sizes) > _LARGEST_DENSE):
        return values, vectors, method
    require_memory(sum(sizes), sum(sizes), copies=8)
    basis = scipy.linalg.block_diag(
        *(np.eye(size) if e is None else scipy.linalg.null_space(e.T) for size, e in zip(sizes, borders, strict=True))
    )
    rows, columns = block_balance(a, b)
    is_plain = all(border is None for border in borders)
    if is_plain and not _is_scatter(a, b) and hides_small_values(whole := grid_dense(a)):
        values, joined = joined_with_small(values, np.vstack(vectors), whole, grid_dense(b), rank)
        if len(values) < (rank or 1):
            raise _too_few_real(len(values), rank)
        return values[:rank], np.split(joined[:, :rank], np.cumsum(sizes)[:-1]), f"{method}, and the reversed pencil"
    if failure:
        raise failure
    if is_positive:
        return values, vectors, method
    left, right = (basis.T @ grid_dense(scaled_grid(grid, rows.tolist(), columns.tolist())) @ basis for grid in (a, b))
    precision = max(block.precision for row in a for block in row)
    null = scipy.linalg.null_space(left, max(len(left) * EPSILON, 2 * precision))
    if len(values) + null.shape[1] > len(left):
        # Only the routes through features tell values this small from 0, and their vectors are orthogonal.
        null = np.linalg.svd(basis.T @ np.vstack(vectors))[0][:, len(values) :]
    if null.size:
        # A vector that B annuls as well belongs to no eigenvalue.
        _, weights, turn = np.linalg.svd(right @ null, full_matrices=False)
        null = null @ turn[weights > 1e-12 * np.abs(right).max()].T
    zeros = np.repeat(columns, sizes)[:, None] * (basis @ null)
    zeros /= np.linalg.norm(zeros, axis=0)
    at = int((values > 0).sum())
    values = np.insert(values, at, np.zeros(zeros.shape[1]))
    if len(values) < (rank or 1):
        raise _too_few_real(len(values), rank)
    pairs = zip(vectors, np.split(zeros, np.cumsum(sizes)[:-1]), strict=True)
    return values[:rank], [np.hstack([z[:, :at], own, z[:, at:]])[:, :rank] for z, own in pairs], method


def _is_scatter(a: Grid, b: Grid) -> bool:
    """Tell whether A is the Gram matrix of features. Its routes never form it, and keep the small values."""
    terms = a[0][0].terms
    return len(a) == 1 and len(terms) == 1 and bool(gram_half(terms[0].factors) and identity_multiples(b))


def _too_few_real(count: int, rank: int | None) -> TooFewEigenvalues:
    return TooFewEigenvalues(f"the problem has only {count} real eigenvalues, and {rank or 1} were asked for")


def _by_a_shift(a: Grid, b: Grid, borders: list[Array | None], rank: int) -> Spectrum | None:
    """Of one sparse symmetric block. Once all values are moved above 0, none is special."""
    multiples = identity_multiples(b)
    if a[1:] or multiples is None or not is_smaller_unformed(a) or not is_symmetric(a[0][0]) or not a[0][0].scale:
        return None
    for shift in a[0][0].scale / abs(multiples[0]) * np.array([1e-2, 4]):
        with suppress(TooFewEigenvalues):
            values, vectors, method = solve_eigen([[a[0][0] + shift * b[0][0]]], b, borders, rank, True)
            return np.where(np.abs(values - shift) > 1e-12 * shift, values - shift, 0.0), vectors, method
    return None
