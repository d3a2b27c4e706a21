"""The inverse of `ridge I + weight A`, for a symmetric A that is decomposed once for any number of ridges."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import Array, LinearMap, add_product, spans

# Beyond this condition number, predictions from the decomposition could have fewer than five digits.
_WORST_DECOMPOSED = 1e11
_ROWS_SOLVED_TOGETHER = 16
# LAPACK gets so many columns of work space, which lets it work in blocks.
_LAPACK_WORK_COLUMNS = 64


class Inverse(NamedTuple):
    """An inverse matrix, known by its products and its diagonal."""

    times: LinearMap
    diagonal: Array


class Diagonalised:
    """A symmetric matrix as eigenvalues and orthonormal eigenvectors. Outside their span it is 0."""

    def __init__(self, values: Array, vectors: Array) -> None:
        self.values = values
        self._vectors = vectors
        self._squares = vectors**2

    def inverse(self, ridge: float, weight: float) -> Inverse:
        """Invert `ridge I + weight A`."""
        vectors = self._vectors
        divisors = ridge + weight * self.values
        spans_everything = len(divisors) == len(vectors)

        def times(x: Array) -> Array:
            coordinates = _times_few_columns(vectors.T, x)
            inside = _times_few_columns(vectors, coordinates / divisors[:, None])
            return inside if spans_everything else inside + (x - vectors @ coordinates) / ridge

        diagonal = self._squares @ (1 / divisors)
        if not spans_everything:
            diagonal += (1 - self._squares.sum(axis=1)) / ridge
        return Inverse(times, diagonal)


class Tridiagonal:
    """A symmetric matrix as Q T Q', with an orthogonal Q and a tridiagonal T.

    That is the first half of an eigendecomposition, and all that a definite sum needs.
    """

    def __init__(self, symmetric: Array) -> None:
        """Decompose the matrix, which is overwritten."""
        lapack = scipy.linalg.lapack
        n = len(symmetric)
        work_size = _LAPACK_WORK_COLUMNS * n
        reflections, self._diagonal, self._off_diagonal, scales, _ = lapack.dsytrd(
            symmetric.T, lower=1, lwork=work_size, overwrite_a=1
        )
        # With an identity as their first, the reflections stand as those of a QR do.
        reflections[:, 1:] = reflections[:, :-1]
        self._basis = lapack.dorgqr(reflections, np.r_[0.0, scales], lwork=work_size, overwrite_a=1)[0]
        self._extreme_values = np.hstack([self._eigenvalue(0), self._eigenvalue(n - 1)])
        # The last columns that were solved for, and their coordinates in Q.
        self._last: tuple[Array, Array] | None = None

    def inverse(self, ridge: float, weight: float) -> Inverse | None:
        """Invert `ridge I + weight A`, or return None if that is singular."""
        extremes = ridge + weight * self._extreme_values
        first_sign, last_sign = np.sign(extremes)
        if first_sign == last_sign and _is_regular_sum(extremes, ridge):
            return self._definite_inverse(ridge, weight, float(first_sign))
        if not _is_regular_sum(ridge + weight * self._diagonalised.values, ridge):
            return None
        return self._diagonalised.inverse(ridge, weight)

    def _eigenvalue(self, position: int) -> Array:
        return scipy.linalg.eigvalsh_tridiagonal(
            self._diagonal, self._off_diagonal, select="i", select_range=(position, position)
        )

    @cached_property
    def _diagonalised(self) -> Diagonalised:
        values, vectors = scipy.linalg.eigh_tridiagonal(self._diagonal, self._off_diagonal)
        return Diagonalised(values, self._basis @ vectors)

    def _definite_inverse(self, ridge: float, weight: float, sign: float) -> Inverse | None:
        """Factorise the sum in T as L D L'. The inverse is then M' inv(D) M, where M = inv(L) Q'."""
        lapack = scipy.linalg.lapack
        diagonal = sign * (ridge + weight * self._diagonal)
        pivots, subdiagonal, failed = lapack.dpttrf(diagonal, sign * weight * self._off_diagonal)
        if failed:
            return None

        def times(x: Array) -> Array:
            solved, _ = lapack.dpttrs(pivots, subdiagonal, self._coordinates_in_basis(x))
            return sign * _times_few_columns(self._basis, solved)

        squares = _weighted_squares_of_solved_rows(self._basis.T, np.r_[0.0, subdiagonal], 1 / pivots)
        return Inverse(times, sign * squares)

    def _coordinates_in_basis(self, x: Array) -> Array:
        """Compute Q'x, and remember it: the right side is usually the same for every ridge."""
        if self._last is not None:
            last_columns, coordinates = self._last
            if np.array_equal(last_columns, x):
                return coordinates
        coordinates = _times_few_columns(self._basis.T, x)
        self._last = x, coordinates
        return coordinates


def _weighted_squares_of_solved_rows(rows: Array, subdiagonal: Array, weights: Array) -> Array:
    """Compute the weighted sum of the squared rows of `inv(L) @ rows`, by forward substitution.

    L has ones on its diagonal, and `subdiagonal[i]` before the one in row i. Up to about 2,000 rows, blocks of them
    are quicker than one at a time.
    """
    solved = np.zeros((1, rows.shape[1]))
    total = np.zeros(rows.shape[1])
    for block in spans(len(rows), _ROWS_SOLVED_TOGETHER):
        # Each block starts from the last row that was solved.
        lower = np.diag(subdiagonal[block], -1) + np.eye(block.stop - block.start + 1)
        inverse_lower, _ = scipy.linalg.lapack.dtrtri(lower, lower=1)
        solved = inverse_lower[1:] @ np.vstack([solved[-1], rows[block]])
        total += weights[block] @ solved**2
    return total


def _is_regular_sum(values: Array, ridge: float) -> bool:
    """Tell whether the eigenvalues of the sum are far from 0, also beside a ridge that the matrix may cancel."""
    sizes = np.abs(values)
    return bool(sizes.min() * _WORST_DECOMPOSED > max(sizes.max(), abs(ridge)))


def _times_few_columns(large: Array, columns: Array) -> Array:
    """Compute `large @ columns` in the way that is quickest for a few columns."""
    product = np.zeros((len(large), columns.shape[1]))
    add_product(product, large, columns)
    return product
