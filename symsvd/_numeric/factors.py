"""The single matrices that operators are made of."""

from __future__ import annotations

import abc
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from symsvd._errors import SolverError
from symsvd._numeric.arrays import (
    EPSILON,
    EVERYTHING,
    PANEL_ROWS,
    Array,
    Index,
    add_product,
    magnitude,
    precision_of,
    probes,
    real_array,
    require_finite,
    spans,
)
from symsvd._numeric.memory import require_memory


class MatrixFactor(abc.ABC):
    shape: tuple[int, int]
    is_dense = True
    precision = EPSILON
    known_scale: float | None = None  # Set when its rounding errors stem from a larger matrix.

    @abc.abstractmethod
    def times(self, x: Array, transposed: bool = False) -> Array:
        """The matrix, or its transpose, times the columns x."""

    @abc.abstractmethod
    def entries(self, rows: Index, columns: Index) -> Array:
        """A submatrix, which may be a view and must not be written to."""

    @property
    def T(self) -> MatrixFactor:
        return TransposedFactor(self)

    @functools.cached_property
    def scale(self) -> float:
        return estimated_norm((self,)) if self.known_scale is None else self.known_scale

    def key(self, transposed: bool = False) -> object:
        """Equal for factors that are known to be the same matrix."""
        return id(self), transposed

    def same(self, other: MatrixFactor) -> bool:
        return self.key() == other.key()


Chain = tuple[MatrixFactor, ...]


def same_chain(first: Chain, second: Chain) -> bool:
    return len(first) == len(second) and all(f.same(g) for f, g in zip(first, second, strict=True))


def transposed_chain(chain: Chain) -> Chain:
    return tuple(factor.T for factor in reversed(chain))


def gram_half(chain: Chain) -> Chain | None:
    """L, if the chain is L L'."""
    half = len(chain) // 2
    return chain[:half] if same_chain(chain[:half], transposed_chain(chain[half:])) else None


def estimated_norm(chain: Sequence[MatrixFactor]) -> float:
    """The 2-norm of a product, by one step of the power method."""
    image = probes(chain[-1].shape[1], 1)
    for factor in reversed(chain):
        image = factor.times(image)
    image = image / (magnitude(image) or 1.0)
    for factor in chain:
        image = factor.times(image, True)
    return magnitude(image)


class TransposedFactor(MatrixFactor):
    def __init__(self, original: MatrixFactor) -> None:
        self.original, self.shape = original, (original.shape[1], original.shape[0])
        self.is_dense, self.precision = original.is_dense, original.precision

    def times(self, x: Array, transposed: bool = False) -> Array:
        return self.original.times(x, not transposed)

    def entries(self, rows: Index, columns: Index) -> Array:
        return self.original.entries(columns, rows).T

    @property
    def T(self) -> MatrixFactor:
        return self.original

    @functools.cached_property
    def scale(self) -> float:
        return self.original.scale

    def key(self, transposed: bool = False) -> object:
        return self.original.key(not transposed)


class DiagonalFactor(MatrixFactor):
    is_dense = False

    def __init__(self, values: Array, column: Array | None = None) -> None:
        """`column` is the same values, where they carry their products with features."""
        self.values, self.shape, self.column = values, (len(values), len(values)), column

    def times(self, x: Array, transposed: bool = False) -> Array:
        return np.asarray(self.values[:, None] * x)

    def entries(self, rows: Index, columns: Index) -> Array:
        positions = np.arange(len(self.values))
        return np.asarray((positions[rows, None] == positions[columns]) * self.values[rows, None])

    @property
    def T(self) -> MatrixFactor:
        return self

    def same(self, other: MatrixFactor) -> bool:
        return isinstance(other, DiagonalFactor) and np.array_equal(self.values, other.values)


class ArrayFactor(MatrixFactor):
    """An array of any real dtype, converted in pieces so that it may be memory-mapped."""

    def __init__(self, array: Array, name: str, known_scale: float | None = None) -> None:
        self.array, self.name, self.known_scale = array, name, known_scale
        self.shape, self.precision = (array.shape[0], array.shape[1]), precision_of(array)
        self._checked, self._checked_rows = False, 0

    def times(self, x: Array, transposed: bool = False) -> Array:
        tall = self.array
        if tall.shape[0] < tall.shape[1]:
            tall, transposed = tall.T, not transposed
        result = np.zeros((tall.shape[1 if transposed else 0], x.shape[1]))
        ready = self._checked and tall.dtype == float and tall.flags.forc  # Nothing to convert or check.
        for rows in [EVERYTHING] if ready else spans(len(tall), max(PANEL_ROWS, 2**16 // max(1, tall.shape[1]))):
            piece = self._as_floats(tall[rows])
            if transposed:
                add_product(result, piece.T, x[rows])
            else:
                add_product(result[rows], piece, x)
        self._checked = True
        return result

    def entries(self, rows: Index, columns: Index) -> Array:
        if isinstance(rows, slice) and isinstance(columns, slice):
            piece = self._as_floats(self.array[rows, columns])
            # A pass from top to bottom has checked all of it.
            top, bottom, _ = rows.indices(self.shape[0])
            if piece.shape[1] == self.shape[1] and top <= self._checked_rows:
                self._checked_rows = max(self._checked_rows, bottom)
                self._checked |= bottom == self.shape[0]
            return piece
        if not self._checked:  # A sample would miss a NaN elsewhere.
            self.times(np.zeros((self.shape[1], 1)))
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self._as_floats(self.array[rows, columns])
        return self._as_floats(self.array[np.ix_(rows, columns)])

    def _as_floats(self, piece: Array) -> Array:
        piece = piece.astype(float, copy=False)
        return piece if self._checked else require_finite(piece, self.name)

    def key(self, transposed: bool = False) -> object:
        view = self.array.T if transposed else self.array
        return view.ctypes.data, view.shape, view.strides, view.dtype.str


class RowProducts(ArrayFactor):
    """For each row, all products of an entry of `first` and an entry of `second`."""

    def __init__(self, array: Array, first: MatrixFactor, second: MatrixFactor) -> None:
        super().__init__(array, "a product of features")
        self.first, self.second = first, second


def compressed_rows(sparse: Any) -> Any:
    """SciPy's type stubs take no value of which only `issparse` is known."""
    return scipy.sparse.csr_array(sparse)


class SparseFactor(MatrixFactor):
    is_dense = False

    def __init__(self, source: Any, name: str) -> None:
        self.source, self.shape, self.precision = source, source.shape, precision_of(source)
        self.compressed = compressed_rows(source)
        require_finite(real_array(self.compressed.data, name), name)
        self.compressed = self.compressed.astype(float, copy=False)

    def times(self, x: Array, transposed: bool = False) -> Array:
        return np.asarray((self.compressed.T if transposed else self.compressed) @ x)

    def entries(self, rows: Index, columns: Index) -> Array:
        return np.asarray(self.compressed[rows][:, columns].toarray())

    def key(self, transposed: bool = False) -> object:
        if self.source.format not in ("csr", "csc"):
            return id(self.source), transposed
        # The transpose of a CSR matrix is the CSC matrix on the same three arrays.
        arrays = self.source.data, self.source.indices, self.source.indptr
        shape = self.shape[::-1] if transposed else self.shape
        return *(a.ctypes.data for a in arrays), shape, (self.source.format == "csc") != transposed


class ImplicitFactor(MatrixFactor):
    """A SciPy LinearOperator."""

    is_dense = False

    def __init__(self, source: Any, name: str) -> None:
        self.source, self.name, self.shape = source, name, source.shape

    def times(self, x: Array, transposed: bool = False) -> Array:
        if not x.shape[1]:
            return np.zeros((self.shape[1 if transposed else 0], 0))
        if not transposed:
            return self._product(self.source.matmat, x)
        if self._has_transpose:
            return self._product(self.source.rmatmat, x)
        if self._is_symmetric:
            return self.times(x)
        if self.shape[0] * self.shape[1] > 2**24:
            raise SolverError(f"{self.name} is not symmetric, so its LinearOperator needs rmatvec")
        return np.asarray(self._values.T @ x)

    def entries(self, rows: Index, columns: Index) -> Array:
        if not isinstance(columns, slice):
            return self.times(_unit_columns(self.shape[1], columns))[rows]
        if not isinstance(rows, slice):
            return self.times(_unit_columns(self.shape[0], rows), True)[columns].T
        return self._values[rows, columns]

    def key(self, transposed: bool = False) -> object:
        return id(self.source), transposed

    def _product(self, function: Any, x: Array) -> Array:
        # The function is foreign: it may write to its argument, or return a buffer that it reuses.
        return require_finite(real_array(function(x.copy()), self.name), self.name).astype(float)

    @functools.cached_property
    def _has_transpose(self) -> bool:
        try:
            self.source.rmatmat(np.zeros((self.shape[0], 1)))
        except (NotImplementedError, TypeError):
            return False
        return True

    @functools.cached_property
    def _is_symmetric(self) -> bool:
        if self.shape[0] != self.shape[1]:
            return False
        x = probes(self.shape[0], 4)
        image = self.times(x)
        return magnitude(x.T @ image - image.T @ x) <= 1e-13 * magnitude(image)

    @functools.cached_property
    def _values(self) -> Array:
        require_memory(*self.shape)
        values = np.empty(self.shape)
        wide = self.shape[0] < self.shape[1] and self._has_transpose
        tall = values.T if wide else values
        for part in spans(tall.shape[1], PANEL_ROWS):
            tall[:, part] = self.times(_unit_columns(tall.shape[1], np.arange(part.start, part.stop)), wide)
        return values


def _unit_columns(length: int, positions: Array) -> Array:
    return np.asarray(np.arange(length)[:, None] == positions, dtype=float)
