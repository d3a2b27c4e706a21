"""The QR factorisation of tall products side by side, a piece of rows at a time and without storing Q.

There are three methods. Each has the triangle `r`, and `times_q`, which multiplies coordinates by Q.
"""

from __future__ import annotations

import contextlib
import itertools
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import (
    EVERYTHING,
    PANEL_ENTRIES,
    Array,
    Index,
    block_spans,
    column_peaks_or_one,
    row_spans,
)
from symsvd._numeric.factors import Chain, same_chain
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.roots import FEATURE_NOISE

# Householder's method takes pieces of at least so many rows, in all and for each column.
_FEWEST_PIECE_ROWS = 2048
_PIECE_ROWS_PER_COLUMN = 16
_REFLECTIONS_PER_BLOCK = 32
# In a second pass, a piece's triangle may differ by this share of each column.
_CHANGE_BETWEEN_PASSES = 1e-12

# The Gram matrix pays for more rows than this, in all and for each column.
_FEWEST_GRAM_ROWS = 10_000
_GRAM_ROWS_PER_COLUMN = 64
_SKETCH_ROWS_PER_COLUMN = 8
# Up to this condition number, columns are used as they are. Up to the next, they are divided by the sketch.
_WORST_UNSKETCHED = 30
_WORST_SKETCH = 1e12
# Outside this range, squares could underflow or overflow.
_SMALLEST_SQUARED_ENTRY = 1e-100
_LARGEST_SQUARED_ENTRY = 1e100

# Q y is taken from the original columns if weights on their well-conditioned part give y to this relative error,
# and are at most so many times larger than y.
_WELL_CONDITIONED_PART = 1e-6
_LARGEST_RECOMBINATION_ERROR = 1e-13
_LARGEST_RECOMBINATION_WEIGHT = 100


class TallBasis:
    """An orthonormal basis Q of tall products side by side, and their coordinates `r` in it."""

    def __init__(self, chains: list[Chain]) -> None:
        self.chains = chains
        self._operators = [chain_operator(*chain) for chain in chains]
        self._columns = block_spans([operator.shape[1] for operator in self._operators])
        self.length = self._operators[0].shape[0]
        self.width = self._columns[-1].stop
        self._qr = self._factorise()
        self.r = self._qr.r
        # The number of columns of Q.
        self.size = len(self.r)
        self._rotation: Array = np.eye(self.size)

    def _factorise(self) -> _QrByGramMatrix | _QrByReflections | _StoredQr:
        if self.width >= self.length:
            return _StoredQr(self._operators, self.length, self.width)
        factors = itertools.chain(*self.chains)
        is_dense = all(factor.is_dense or factor.shape[0] == factor.shape[1] for factor in factors)
        if is_dense and self.length > max(_FEWEST_GRAM_ROWS, _GRAM_ROWS_PER_COLUMN * self.width):
            with contextlib.suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                return _QrByGramMatrix(self._operators, self.length, self.width)
        return _QrByReflections(self._operators, self.length, self.width)

    def position_of(self, chain: Chain) -> int:
        """Find which of the products the chain is."""
        return next(at for at, spanned in enumerate(self.chains) if same_chain(spanned, chain))

    def coordinates(self, chain: Chain) -> Array:
        """Give Q' times one of the products."""
        return self.r[:, self._columns[self.position_of(chain)]]

    def grade(self, first: int) -> None:
        """Rotate Q so that columns from `first` on fade down the rows, and their products keep digits."""
        self._rotation, graded, order = scipy.linalg.qr(self.r[:, first:], pivoting=True)
        # A column that depends on larger ones does so exactly, or its rounding errors would outweigh small columns.
        largest_from_here_down = np.maximum.accumulate(np.abs(graded)[::-1], axis=0)[::-1]
        graded[largest_from_here_down <= FEATURE_NOISE * largest_from_here_down[0]] = 0.0
        self.r = np.hstack([self._rotation.T @ self.r[:, :first], graded[:, np.argsort(order)]])

    def expand(self, y: Array) -> Array:
        """Compute Q y."""
        weights = self._weights_of_columns(y) if self.size < self.length else None
        if weights is None:
            return self._qr.times_q(self._rotation @ y)
        parts = (operator @ weights[columns] for operator, columns in zip(self._operators, self._columns, strict=True))
        return np.asarray(sum(parts, next(parts)))

    def _weights_of_columns(self, y: Array) -> Array | None:
        """Write Q y as a combination of the original columns, which is much faster. Return None if they cancel."""
        units = column_peaks_or_one(self.r)
        scaled_weights = scipy.linalg.lstsq(self.r / units, y, cond=_WELL_CONDITIONED_PART, lapack_driver="gelsy")[0]
        weights: Array = scaled_weights / units[:, None]
        peaks = np.abs(y).max(axis=0)
        is_exact = np.abs(self.r @ weights - y).max(axis=0) <= _LARGEST_RECOMBINATION_ERROR * peaks
        is_moderate = np.abs(scaled_weights).max(axis=0) <= _LARGEST_RECOMBINATION_WEIGHT * peaks
        return weights if is_exact.all() and is_moderate.all() else None


def _rows_side_by_side(operators: list[Operator], rows: Index) -> Array:
    parts = [operator.entries(rows, EVERYTHING) for operator in operators]
    return np.hstack(parts) if len(parts) > 1 else parts[0]


class _HouseholderQr(NamedTuple):
    """LAPACK's compact QR of a tall array: R above the reflections' vectors, and the triangles that group those."""

    packed: Array
    block_triangles: Array

    @classmethod
    def of(cls, columns: Array) -> _HouseholderQr:
        copy = np.array(columns, order="F")
        block = min(_REFLECTIONS_PER_BLOCK, copy.shape[1])
        # The recursive dgeqrt is several times faster than dgeqrf on tall matrices.
        packed, block_triangles, _ = scipy.linalg.lapack.dgeqrt(block, copy, overwrite_a=True)
        return cls(packed, block_triangles)

    def upper_triangle(self) -> Array:
        return np.triu(self.packed[: self.packed.shape[1]])

    def times_q(self, y: Array) -> Array:
        padded = np.zeros((len(self.packed), y.shape[1]), order="F")
        padded[: len(y)] = y
        product, _ = scipy.linalg.lapack.dgemqrt(self.packed, self.block_triangles, padded, overwrite_c=True)
        return np.asarray(product)


class _QrByReflections:
    """Householder's method, which serves for any matrix: a QR of each piece, and then one of their stacked triangles.

    Only the triangles are kept, so a product with Q factorises the pieces again.
    """

    def __init__(self, operators: list[Operator], length: int, width: int) -> None:
        self._operators = operators
        self._length = length
        self._width = width
        count = max(1, length // max(_FEWEST_PIECE_ROWS, _PIECE_ROWS_PER_COLUMN * width))
        self._pieces = [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
        require_memory(length // count + 3 * count * width, width)
        self._triangles = np.vstack([self._factorise_piece(rows).upper_triangle() for rows in self._pieces])
        if not np.isfinite(self._triangles).all():
            raise SolverError("a product of matrices overflows")
        self._merged = _HouseholderQr.of(self._triangles)
        self.r = self._merged.upper_triangle()

    def _factorise_piece(self, rows: slice) -> _HouseholderQr:
        return _HouseholderQr.of(_rows_side_by_side(self._operators, rows))

    def times_q(self, y: Array) -> Array:
        product = np.empty((self._length, y.shape[1]))
        by_piece = self._merged.times_q(y)
        allowed_change = _CHANGE_BETWEEN_PASSES * np.abs(self.r).max(axis=0)
        for rows, triangle_rows in zip(self._pieces, block_spans([self._width] * len(self._pieces)), strict=True):
            piece = self._factorise_piece(rows)
            if (np.abs(piece.upper_triangle() - self._triangles[triangle_rows]) > allowed_change).any():
                raise SolverError("the features differed between two passes over them")
            product[rows] = piece.times_q(by_piece[triangle_rows])
        return product


class _StoredQr:
    """The QR of at least as many columns as rows. Q is then square, and is stored."""

    def __init__(self, operators: list[Operator], length: int, width: int) -> None:
        require_memory(length, width, copies=8)
        self._q, self.r = np.linalg.qr(_rows_side_by_side(operators, EVERYTHING))

    def times_q(self, y: Array) -> Array:
        return np.asarray(self._q @ y)


class _QrByGramMatrix:
    """Cholesky of the Gram matrix, which is several times faster, and as accurate where that is well conditioned.

    Where the columns are not, they are first divided by a sketch: the triangle of a sample of rows.
    """

    def __init__(self, operators: list[Operator], length: int, width: int) -> None:
        """Factorise the columns, or raise LinAlgError if this method would lose digits."""
        self._operators = operators
        self._length = length
        self._pieces = row_spans((length, width), PANEL_ENTRIES, fewest_rows=4 * width)
        sampled_rows = np.arange(0, length, length // (_SKETCH_ROWS_PER_COLUMN * width))
        sketch = _HouseholderQr.of(_rows_side_by_side(operators, sampled_rows)).upper_triangle()
        condition = _condition_of_triangle(sketch)
        is_large_enough = np.abs(sketch.diagonal()).min() > _SMALLEST_SQUARED_ENTRY
        is_small_enough = np.abs(sketch).max() < _LARGEST_SQUARED_ENTRY
        if not (condition < _WORST_SKETCH and is_large_enough and is_small_enough):
            raise np.linalg.LinAlgError
        self._sketch = sketch if condition > _WORST_UNSKETCHED else None
        gram = np.zeros((width, width))
        for piece in map(self._divided_piece, self._pieces):
            gram += piece.T @ piece
        self._triangle = np.linalg.cholesky(gram).T
        if not _condition_of_triangle(self._triangle) < 2 * _WORST_UNSKETCHED:
            raise np.linalg.LinAlgError
        self.r: Array = self._triangle if self._sketch is None else self._triangle @ sketch

    def _divided_piece(self, rows: slice) -> Array:
        """Read some rows, and divide them by the sketch if there is one."""
        piece = _rows_side_by_side(self._operators, rows)
        if self._sketch is None:
            return piece
        return np.asarray(scipy.linalg.blas.dtrsm(1.0, self._sketch, piece.T, trans_a=True).T)

    def times_q(self, y: Array) -> Array:
        product = np.empty((self._length, y.shape[1]))
        weights = scipy.linalg.solve_triangular(self._triangle, y)
        for rows in self._pieces:
            product[rows] = self._divided_piece(rows) @ weights
        return product


def _condition_of_triangle(triangle: Array) -> float:
    """Compute the condition number once the columns have one size."""
    peaks = np.abs(triangle).max(axis=0)
    if not peaks.all() or not np.isfinite(peaks).all():
        return np.inf
    return float(np.linalg.cond(triangle / peaks))
