"""The inverse of `ridge I + weight A`, for a symmetric A that is decomposed once for any number of ridges."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import Array, add_product, spans

# Beyond this condition number, predictions from the decomposition could have fewer than five digits.
_WORST_DECOMPOSED = 1e11
_ROWS_SOLVED_TOGETHER = 16


class Inverse(NamedTuple):
    times: Callable[[Array], Array]
    diagonal: Array


class Diagonalised:
    """A by its eigenpairs. Outside the vectors it is 0."""

    def __init__(self, values: Array, vectors: Array) -> None:
        self.values, self._vectors, self._squares = values, vectors, vectors**2

    def inverse(self, ridge: float, weight: float) -> Inverse:
        divisors, vectors = ridge + weight * self.values, self._vectors
        is_whole = len(divisors) == len(vectors)

        def times(x: Array) -> Array:
            along = _product(vectors.T, x)
            outside = 0.0 if is_whole else (x - vectors @ along) / ridge
            return _product(vectors, along / divisors[:, None]) + outside

        outside = 0.0 if is_whole else (1 - self._squares.sum(axis=1)) / ridge
        return Inverse(times, self._squares @ (1 / divisors) + outside)


class Tridiagonal:
    """A as Q T Q'. That is the first half of an eigendecomposition, and all that a definite sum needs."""

    def __init__(self, symmetric: Array) -> None:
        """The matrix is overwritten."""
        lapack, work = scipy.linalg.lapack, 64 * len(symmetric)
        packed, self._diagonal, self._off_diagonal, scales, _ = lapack.dsytrd(
            symmetric.T, lower=1, lwork=work, overwrite_a=1
        )
        # With an identity as their first, the reflections stand as those of a QR do.
        packed[:, 1:] = packed[:, :-1]
        self._basis = lapack.dorgqr(packed, np.r_[0.0, scales], lwork=work, overwrite_a=1)[0]
        self._ends = np.hstack([self._eigenvalue(0), self._eigenvalue(len(symmetric) - 1)])
        self._last: tuple[Array, Array] | None = None

    def _eigenvalue(self, n: int) -> Array:
        return scipy.linalg.eigvalsh_tridiagonal(self._diagonal, self._off_diagonal, select="i", select_range=(n, n))

    @cached_property
    def _spectrum(self) -> Diagonalised:
        values, vectors = scipy.linalg.eigh_tridiagonal(self._diagonal, self._off_diagonal)
        return Diagonalised(values, self._basis @ vectors)

    def inverse(self, ridge: float, weight: float) -> Inverse | None:
        """None where the sum is singular."""
        ends = ridge + weight * self._ends
        if np.ptp(np.sign(ends)) == 0 and _is_regular(ends, ridge):
            return self._definite_inverse(ridge, weight, float(np.sign(ends[0])))
        is_regular = _is_regular(ridge + weight * self._spectrum.values, ridge)
        return self._spectrum.inverse(ridge, weight) if is_regular else None

    def _definite_inverse(self, ridge: float, weight: float, sign: float) -> Inverse | None:
        """With L D L' for the sum in T, the inverse is M' inv(D) M, where M = inv(L) Q'."""
        lapack = scipy.linalg.lapack
        pivots, links, failed = lapack.dpttrf(
            sign * (ridge + weight * self._diagonal), sign * weight * self._off_diagonal
        )
        if failed:
            return None

        def times(x: Array) -> Array:
            return sign * _product(self._basis, lapack.dpttrs(pivots, links, self._along_basis(x))[0])

        return Inverse(times, sign * _weighted_squares(self._basis.T, np.r_[0.0, links], 1 / pivots))

    def _along_basis(self, x: Array) -> Array:
        """The right side is usually the same for every ridge."""
        if self._last is None or not np.array_equal(self._last[0], x):
            self._last = x, _product(self._basis.T, x)
        return self._last[1]


def _weighted_squares(rows: Array, links: Array, weights: Array) -> Array:
    """The weighted sum of the squared rows of inv(L) rows. L has ones on its diagonal, and links to the row before.

    Up to about 2,000 rows, blocks of them are quicker than one at a time.
    """
    solved, total = np.zeros((1, rows.shape[1])), np.zeros(rows.shape[1])
    for block in spans(len(rows), _ROWS_SOLVED_TOGETHER):
        lower = np.diag(links[block], -1) + np.eye(block.stop - block.start + 1)
        solved = scipy.linalg.lapack.dtrtri(lower, lower=1)[0][1:] @ np.vstack([solved[-1], rows[block]])
        total += weights[block] @ solved**2
    return total


def _is_regular(values: Array, ridge: float) -> bool:
    """Tell whether the eigenvalues of the sum are far from 0, also beside a ridge that the matrix may cancel."""
    return bool(np.abs(values).min() * _WORST_DECOMPOSED > max(np.abs(values).max(), abs(ridge)))


def _product(large: Array, columns: Array) -> Array:
    result = np.zeros((len(large), columns.shape[1]))
    add_product(result, large, columns)
    return result
