"""Restarted block Krylov iterations, for a few leading eigenvalues or singular values.

SciPy's iterations start from one vector. So they miss copies of a repeated eigenvalue, and read the whole matrix for
each product, where a block of 8 costs little more.

The matrix is given by a function that multiplies columns. `scale` is the norm that its rounding errors are relative to,
and `budget` is the number of columns that may be multiplied. An iteration that does not converge in time returns None.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import EPSILON, Array, LinearMap
from symsvd._numeric.roots import dense_svd

# Iterating beats a dense routine for a matrix that has more rows than this, in all and for each wanted value.
_LARGEST_ALWAYS_DENSE = 400
_ROWS_PER_ITERATED_VALUE = 20
_FIRST_BLOCK = 8
# A basis holds at least so many vectors, and so many blocks, before it is restarted.
_FEWEST_BASIS_VECTORS = 80
_FEWEST_BASIS_BLOCKS = 20

# New vectors are orthogonal to the basis once projecting them again keeps more than this share of their length.
_KEPT_IF_ORTHOGONAL = 0.5
# A direction that keeps less than this share was only rounding errors.
_KEPT_IF_VANISHED = 1e-3

# A pair has converged if its residual is below these shares of its value and of the largest, or at rounding level.
_RESIDUAL_BESIDE_VALUE = 5e-9
_RESIDUAL_BESIDE_LARGEST = 1e-10
_RESIDUAL_OF_ROUNDING = 4 * EPSILON
# Two values may be copies if they differ by less than the sum of these shares, of their size and of the largest.
_COPY_BESIDE_VALUE = 1e-5
_COPY_BESIDE_LARGEST = 1e-9
# A Ritz value whose imaginary part exceeds this share of it is complex.
_COMPLEX_RITZ_VALUE = 1e-9
# `eig` is dear, so Arnoldi's iteration tests for convergence only every few steps.
_ARNOLDI_STEPS_PER_TEST = 3
# A restart keeps the values that exceed a bound by this share, so that rounding does not split copies.
_RESTART_MARGIN = 1e-11


class Eigenpairs(NamedTuple):
    """Values, and the blocks of their vectors as columns. Singular values have two blocks: left and right vectors."""

    values: Array
    vectors: list[Array]


class _KrylovBasis:
    """Orthonormal vectors, kept as rows, to which blocks are added."""

    def __init__(self, length: int, capacity: int) -> None:
        self.count = 0
        self._rows = np.empty((capacity, length))
        self._random = np.random.default_rng(length)

    def start(self, block: int) -> None:
        """Add a block of random vectors."""
        self.extend(self._random.standard_normal((self._rows.shape[1], block)))

    def last(self, block: int) -> Array:
        """Copy the newest vectors, as columns."""
        return np.ascontiguousarray(self._rows[self.count - block : self.count].T)

    def extend(self, columns: Array) -> Array:
        """Add as many vectors as there are columns, by repeated Gram-Schmidt, and return the columns' coordinates."""
        old = self._rows[: self.count]
        along_old = old @ columns
        # NumPy and SciPy have separate threads, which wait for each other if calls alternate between the two.
        new, along_new = np.linalg.qr(columns - (along_old.T @ old).T)
        # Once more after normalising, since columns that nearly lay in the span are now mostly rounding.
        while self.count:
            overlap = old @ new
            along_old += overlap @ along_new
            new, triangle = np.linalg.qr(new - (overlap.T @ old).T)
            along_new = triangle @ along_new
            directions, kept_lengths, _ = np.linalg.svd(triangle)
            if kept_lengths[-1] > _KEPT_IF_ORTHOGONAL:
                break
            # Directions that vanish again carry nothing: the span is invariant, so go on with random ones.
            new = new @ directions
            along_new = directions.T @ along_new
            vanished = np.flatnonzero(kept_lengths < _KEPT_IF_VANISHED)
            fresh = self._random.standard_normal((len(new), len(vanished)))
            new[:, vanished] = fresh / np.linalg.norm(fresh, axis=0)
            along_new[vanished] = 0.0
        self._rows[self.count : self.count + new.shape[1]] = new.T
        self.count += new.shape[1]
        return np.vstack([along_old, along_new])

    def combine(self, weights: Array) -> Array:
        """Compute a combination of the first vectors for each column of weights."""
        return np.asarray((weights.T @ self._rows[: len(weights)]).T)

    def restart(self, weights: Array) -> None:
        """Replace the first vectors by these combinations of them."""
        kept = np.vstack([self.combine(weights).T, self._rows[len(weights) : self.count]])
        self.count = len(kept)
        self._rows[: self.count] = kept


def krylov_pays(size: int, rank: int) -> bool:
    """Tell whether iterating for `rank` values is likely to beat a dense routine."""
    return size > _LARGEST_ALWAYS_DENSE and _ROWS_PER_ITERATED_VALUE * rank < size


def _basis_capacity(size: int, rank: int, block: int) -> int:
    wanted = max(3 * rank + 4 * block, _FEWEST_BASIS_BLOCKS * block, _FEWEST_BASIS_VECTORS)
    return min(size // 2, wanted)


def _kept_at_restart(rank: int, count: int, block: int) -> int:
    """Choose how many of `count` Ritz vectors to keep: the wanted ones, and nearly half of the others."""
    return (rank + count) // 2 - block // 2


def _ritz_residuals(overflow: Array, vectors: Array, unit: float) -> Array:
    """Measure what the images of Ritz vectors have outside the basis. Dividing by `unit` keeps the squares in range."""
    return np.asarray(np.linalg.norm(overflow @ vectors / unit, axis=0) * unit)


def _ritz_pairs_converged(values: Array, residuals: Array, scale: float) -> bool:
    sizes = np.abs(values)
    goals = np.minimum(_RESIDUAL_BESIDE_VALUE * sizes, _RESIDUAL_BESIDE_LARGEST * sizes.max())
    rounding = _RESIDUAL_OF_ROUNDING * max(scale, sizes.max())
    return bool((residuals <= np.maximum(goals, rounding)).all())


def _with_all_copies(iterate: Callable[[int], Eigenpairs | None], rank: int) -> Eigenpairs | None:
    """Iterate with wider blocks until no value fills one. A block of b vectors sees at most b copies of a value."""
    block = min(rank, _FIRST_BLOCK)
    while True:
        pairs = iterate(block)
        if pairs is None or block >= rank:
            return pairs
        # These are the two ends of each run of `block` values, except the last run.
        first = pairs.values[: rank - block]
        last = pairs.values[block - 1 : rank - 1]
        tolerance = _COPY_BESIDE_VALUE * np.abs(first) + _COPY_BESIDE_LARGEST * np.abs(pairs.values).max()
        if not (first - last <= tolerance).any():
            return pairs
        block = min(rank, 2 * block)


def krylov_singular(
    times: LinearMap, transposed: LinearMap, shape: tuple[int, int], rank: int, scale: float, budget: int
) -> Eigenpairs | None:
    """Find the largest singular triplets by Golub-Kahan bidiagonalisation, which never squares the matrix."""

    def iterate(block: int) -> Eigenpairs | None:
        capacity = _basis_capacity(min(shape), rank, block)
        left = _KrylovBasis(shape[0], capacity)
        right = _KrylovBasis(shape[1], capacity + block)
        projected = np.zeros((capacity, capacity))
        right.start(block)
        for _ in range(budget // block):
            n = right.count
            projected[:n, n - block : n] = left.extend(times(right.last(block)))
            overflow = right.extend(transposed(left.last(block)))[n:]
            if n < rank + block:
                continue
            u, values, v = dense_svd(projected[:n, :n])
            residuals = _ritz_residuals(overflow, u[-block:, :rank], scale or 1.0)
            if _ritz_pairs_converged(values[:rank], residuals, scale):
                return Eigenpairs(values[:rank], [left.combine(u[:, :rank]), right.combine(v[:, :rank])])
            if n + block > capacity:
                keep = _kept_at_restart(rank, n, block)
                left.restart(u[:, :keep])
                right.restart(v[:, :keep])
                projected[:] = 0.0
                projected[:keep, :keep] = np.diag(values[:keep])
        return None

    return _with_all_copies(iterate, rank)


def krylov_eigen(
    times: LinearMap, size: int, rank: int, scale: float, budget: int, symmetric: bool
) -> Eigenpairs | None:
    """Find the rightmost eigenpairs, by Lanczos or Arnoldi. Return None also if any of them is complex."""

    def iterate(block: int) -> Eigenpairs | None:
        capacity = _basis_capacity(size, rank, block)
        basis = _KrylovBasis(size, capacity + block)
        projected = np.zeros((capacity + block, capacity))
        basis.start(block)
        for step in range(budget // block):
            n = basis.count
            projected[: n + block, n - block : n] = basis.extend(times(basis.last(block)))
            square = projected[:n, :n]
            overflow = projected[n : n + block, :n]
            is_full = n + block > capacity
            is_test_due = symmetric or is_full or step % _ARNOLDI_STEPS_PER_TEST == 0
            if n < rank + block or not is_test_due:
                continue
            values, vectors = _rightmost_first(square, symmetric)
            residuals = _ritz_residuals(overflow, vectors[:, :rank], float(np.abs(values).max()) or 1.0)
            if _ritz_pairs_converged(values[:rank], residuals, scale):
                return _real_ritz_pairs(basis, values, vectors, rank)
            if is_full:
                keep = _kept_at_restart(rank, n, block)
                kept = vectors[:, :keep] if symmetric else _rightmost_subspace(square, values[keep].real)
                if kept is None or not rank <= kept.shape[1] <= capacity - block:
                    return None
                restarted = np.vstack([kept.T @ square @ kept, overflow @ kept])
                basis.restart(kept)
                projected[:] = 0.0
                projected[: len(restarted), : restarted.shape[1]] = restarted
        return None

    return _with_all_copies(iterate, rank)


def _rightmost_first(square: Array, symmetric: bool) -> tuple[Array, Array]:
    """Compute the eigenvalues and eigenvectors of a small matrix, by descending real part."""
    values, vectors = np.linalg.eigh(square, "U") if symmetric else np.linalg.eig(square)
    order = np.argsort(-values.real, kind="stable")
    return values[order], vectors[:, order]


def _real_ritz_pairs(basis: _KrylovBasis, values: Array, vectors: Array, rank: int) -> Eigenpairs | None:
    """Expand the first `rank` eigenpairs of the projected matrix. Return None if one is complex."""
    wanted = values[:rank]
    if (np.abs(wanted.imag) > _COMPLEX_RITZ_VALUE * np.abs(wanted)).any():
        return None
    # The real and imaginary parts of a pair that rounding has split span its eigenvectors.
    real_vectors = np.where(values.imag < 0, vectors.imag, vectors.real)[:, :rank]
    return Eigenpairs(wanted.real, [basis.combine(real_vectors / np.linalg.norm(real_vectors, axis=0))])


def _rightmost_subspace(square: Array, bound: float) -> Array | None:
    """Find orthonormal Schur vectors for the eigenvalues whose real part exceeds the bound."""

    def is_wanted(real: float, imaginary: float = 0.0) -> bool:
        return real > bound + _RESTART_MARGIN * abs(bound)

    try:
        _, vectors, count = scipy.linalg.schur(square, sort=is_wanted)
    except np.linalg.LinAlgError:
        return None
    return np.asarray(vectors[:, :count])
