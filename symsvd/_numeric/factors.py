"""Factors: the single matrices that operators are made of. A chain is a tuple of them, to be multiplied."""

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
    PANEL_ENTRIES,
    PANEL_ROWS,
    Array,
    Index,
    LinearMap,
    add_product,
    magnitude,
    precision_of,
    probes,
    real_array,
    require_finite,
    row_spans,
    spans,
)
from symsvd._numeric.memory import require_memory

# A LinearOperator without a transpose is written out to get one, if it has at most so many entries.
_LARGEST_WRITTEN_TRANSPOSE = 2**24
# It counts as symmetric if its asymmetry on so many random vectors is at most this share of their image.
_SYMMETRY_PROBES = 4
_LARGEST_ASYMMETRY = 1e-13


class MatrixFactor(abc.ABC):
    """A matrix that can multiply columns and give its entries, however it is stored."""

    shape: tuple[int, int]
    is_dense = True
    # The relative error that its entries may have come with.
    precision = EPSILON
    # Set when its rounding errors stem from a larger matrix.
    known_scale: float | None = None

    @abc.abstractmethod
    def times(self, x: Array, transposed: bool = False) -> Array:
        """Multiply the columns x by the matrix, or by its transpose."""

    @abc.abstractmethod
    def entries(self, rows: Index, columns: Index) -> Array:
        """Give a submatrix, which may be a view and must not be written to."""

    @property
    def T(self) -> MatrixFactor:
        return TransposedFactor(self)

    @functools.cached_property
    def scale(self) -> float:
        """Estimate the norm that its rounding errors are relative to."""
        return estimated_norm((self,)) if self.known_scale is None else self.known_scale

    def key(self, transposed: bool = False) -> object:
        """Give a value that is equal for factors which are known to be the same matrix."""
        return id(self), transposed

    def same(self, factor: MatrixFactor) -> bool:
        """Tell whether the two are known to be the same matrix. Equal copies need not be recognised."""
        return self.key() == factor.key()

    def zeros_for_product(self, x: Array, transposed: bool) -> Array:
        """Make an array of zeros with the shape of `times(x, transposed)`."""
        height = self.shape[1] if transposed else self.shape[0]
        return np.zeros((height, x.shape[1]))


Chain = tuple[MatrixFactor, ...]


def same_chain(first: Chain, second: Chain) -> bool:
    return len(first) == len(second) and all(left.same(right) for left, right in zip(first, second, strict=True))


def transposed_chain(chain: Chain) -> Chain:
    return tuple(factor.T for factor in reversed(chain))


def gram_half(chain: Chain) -> Chain | None:
    """Return L, if the chain is L L'."""
    middle = len(chain) // 2
    first_half = chain[:middle]
    return first_half if same_chain(first_half, transposed_chain(chain[middle:])) else None


def estimated_norm(chain: Sequence[MatrixFactor]) -> float:
    """Estimate the 2-norm of a product, by one step of the power method."""
    image = probes(chain[-1].shape[1], 1)
    for factor in reversed(chain):
        image = factor.times(image)
    image = image / (magnitude(image) or 1.0)
    for factor in chain:
        image = factor.times(image, transposed=True)
    return magnitude(image)


class TransposedFactor(MatrixFactor):
    """The transpose of another factor, without a copy."""

    def __init__(self, original: MatrixFactor) -> None:
        self.original = original
        self.shape = (original.shape[1], original.shape[0])
        self.is_dense = original.is_dense
        self.precision = original.precision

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
    """A diagonal matrix. `column` holds the same values, if they carry their products with features."""

    is_dense = False

    def __init__(self, values: Array, column: Array | None = None) -> None:
        self.values = values
        self.shape = (len(values), len(values))
        self.column = column

    def times(self, x: Array, transposed: bool = False) -> Array:
        return np.asarray(self.values[:, None] * x)

    def entries(self, rows: Index, columns: Index) -> Array:
        positions = np.arange(len(self.values))
        is_on_diagonal = positions[rows, None] == positions[columns]
        return np.where(is_on_diagonal, self.values[rows, None], 0.0)

    @property
    def T(self) -> MatrixFactor:
        return self

    def same(self, factor: MatrixFactor) -> bool:
        return isinstance(factor, DiagonalFactor) and np.array_equal(self.values, factor.values)


class ArrayFactor(MatrixFactor):
    """An array of any real dtype. It is converted and checked for NaN in pieces, so that it may be memory-mapped."""

    def __init__(self, array: Array, name: str, known_scale: float | None = None) -> None:
        self.array = array
        self.name = name
        self.known_scale = known_scale
        self.shape = (array.shape[0], array.shape[1])
        self.precision = precision_of(array)
        self._is_checked = False
        self._checked_rows = 0

    def times(self, x: Array, transposed: bool = False) -> Array:
        product = self.zeros_for_product(x, transposed)
        tall = self.array
        if tall.shape[0] < tall.shape[1]:
            tall = tall.T
            transposed = not transposed
        # Pieces are needed only to convert or to check.
        is_ready = self._is_checked and tall.dtype == float and tall.flags.forc
        pieces = [EVERYTHING] if is_ready else row_spans(tall.shape, PANEL_ENTRIES, PANEL_ROWS)
        for rows in pieces:
            piece = self._as_floats(tall[rows])
            if transposed:
                add_product(product, piece.T, x[rows])
            else:
                add_product(product[rows], piece, x)
        self._is_checked = True
        return product

    def entries(self, rows: Index, columns: Index) -> Array:
        if isinstance(rows, slice) and isinstance(columns, slice):
            piece = self._as_floats(self.array[rows, columns])
            if piece.shape[1] == self.shape[1]:
                self._note_checked(rows)
            return piece
        if not self._is_checked:
            # A sample would miss a NaN elsewhere, and a product reads every entry.
            self.times(np.zeros((self.shape[1], 1)))
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self._as_floats(self.array[rows, columns])
        return self._as_floats(self.array[np.ix_(rows, columns)])

    def key(self, transposed: bool = False) -> object:
        view = self.array.T if transposed else self.array
        return view.ctypes.data, view.shape, view.strides, view.dtype.str

    def _note_checked(self, rows: slice) -> None:
        """Remember that these whole rows are finite. A pass from top to bottom has checked the whole array."""
        top, bottom, _ = rows.indices(self.shape[0])
        if top > self._checked_rows:
            return
        self._checked_rows = max(self._checked_rows, bottom)
        if bottom == self.shape[0]:
            self._is_checked = True

    def _as_floats(self, piece: Array) -> Array:
        piece = piece.astype(float, copy=False)
        return piece if self._is_checked else require_finite(piece, self.name)


class RowProducts(ArrayFactor):
    """For each row, all products of an entry of `first` and an entry of `second`."""

    def __init__(self, array: Array, first: MatrixFactor, second: MatrixFactor) -> None:
        super().__init__(array, "a product of features")
        self.first = first
        self.second = second


def compressed_rows(sparse: Any) -> Any:
    """Convert to a CSR array. It is untyped, since SciPy's stubs take no value of which only `issparse` is known."""
    return scipy.sparse.csr_array(sparse)


class SparseFactor(MatrixFactor):
    """A SciPy sparse matrix. `compressed` holds it as a CSR array of floats."""

    is_dense = False

    def __init__(self, source: Any, name: str) -> None:
        self.source = source
        self.shape = source.shape
        self.precision = precision_of(source)
        compressed = compressed_rows(source)
        require_finite(real_array(compressed.data, name), name)
        self.compressed = compressed.astype(float, copy=False)

    def times(self, x: Array, transposed: bool = False) -> Array:
        oriented = self.compressed.T if transposed else self.compressed
        return np.asarray(oriented @ x)

    def entries(self, rows: Index, columns: Index) -> Array:
        return np.asarray(self.compressed[rows][:, columns].toarray())

    def key(self, transposed: bool = False) -> object:
        if self.source.format not in ("csr", "csc"):
            return id(self.source), transposed
        # The transpose of a CSR matrix is the CSC matrix on the same three arrays.
        addresses = [array.ctypes.data for array in (self.source.data, self.source.indices, self.source.indptr)]
        shape = self.shape[::-1] if transposed else self.shape
        by_columns_format = "csr" if transposed else "csc"
        return *addresses, shape, self.source.format == by_columns_format


class ImplicitFactor(MatrixFactor):
    """A SciPy LinearOperator, which is known only by its products."""

    is_dense = False

    def __init__(self, source: Any, name: str) -> None:
        self.source = source
        self.name = name
        self.shape = source.shape

    def times(self, x: Array, transposed: bool = False) -> Array:
        if not x.shape[1]:
            return self.zeros_for_product(x, transposed)
        if not transposed:
            return self._checked_call(self.source.matmat, x)
        if self._has_transpose:
            return self._checked_call(self.source.rmatmat, x)
        if self._is_symmetric:
            return self.times(x)
        if self.shape[0] * self.shape[1] > _LARGEST_WRITTEN_TRANSPOSE:
            raise SolverError(f"{self.name} is not symmetric, so its LinearOperator needs rmatvec")
        return np.asarray(self._written_out.T @ x)

    def entries(self, rows: Index, columns: Index) -> Array:
        if not isinstance(columns, slice):
            return self.times(_columns_of_identity(self.shape[1], columns))[rows]
        if not isinstance(rows, slice):
            return self.times(_columns_of_identity(self.shape[0], rows), transposed=True)[columns].T
        return self._written_out[rows, columns]

    def key(self, transposed: bool = False) -> object:
        return id(self.source), transposed

    def _checked_call(self, function: LinearMap, x: Array) -> Array:
        """Call the user's function on a copy, and copy its answer: it may write to x, or reuse a buffer."""
        image = real_array(function(x.copy()), self.name)
        return require_finite(image, self.name).astype(float)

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
        x = probes(self.shape[0], _SYMMETRY_PROBES)
        image = self.times(x)
        return magnitude(x.T @ image - image.T @ x) <= _LARGEST_ASYMMETRY * magnitude(image)

    @functools.cached_property
    def _written_out(self) -> Array:
        """Compute all the entries, by products with the identity on the shorter side where that is possible."""
        require_memory(*self.shape)
        values = np.empty(self.shape)
        by_transpose = self.shape[0] < self.shape[1] and self._has_transpose
        target = values.T if by_transpose else values
        width = target.shape[1]
        for columns in spans(width, PANEL_ROWS):
            positions = np.arange(columns.start, columns.stop)
            target[:, columns] = self.times(_columns_of_identity(width, positions), by_transpose)
        return values


def _columns_of_identity(length: int, positions: Array) -> Array:
    return np.asarray(np.arange(length)[:, None] == positions, dtype=float)
