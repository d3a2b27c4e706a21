"""A kernel matrix as a factor.

Normally it is built once, in panels of rows, and only its lower triangle is kept if it is symmetric. A streamed matrix
is never kept: each product computes it anew, a tile at a time.
"""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import EVERYTHING, Array, Index, add_product, require_finite, row_spans, spans
from symsvd._numeric.distances import DistanceFactors
from symsvd._numeric.factors import MatrixFactor
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import Operator

# A function that computes a submatrix, given its rows and its columns.
EntryFunction = Callable[[Index, Index], Array]
_KERNEL_TILE_ENTRIES = 2**17
# A strip takes whole rows or whole columns, and may be larger than a tile.
_KERNEL_STRIP_ENTRIES = 8 * _KERNEL_TILE_ENTRIES
# Where less than this share of a vector is nonzero, it pays to compute only the columns that meet those entries.
_SPARSE_SUPPORT = 0.7


class CutAxis(enum.Enum):
    """Whether a matrix may be cut into sets of whole rows, or of whole columns."""

    ROWS = enum.auto()
    COLUMNS = enum.auto()


class _StoredPanel(NamedTuple):
    """Consecutive rows of a kernel matrix. In a symmetric matrix they end at the diagonal entry of the last one."""

    rows: slice
    values: Array


class KernelFactor(MatrixFactor):
    """A matrix whose entries the function `evaluate` computes.

    `exponents` gives P and Q, if the entries are the exponentials of those of P Q', which is quicker in small pieces.
    """

    # Whether its entries are computed anew for each product, and never kept.
    is_streamed = False
    # Whether it may then be cut along both axes, to leave out columns that meet a 0.
    skips_zeros = False
    # The axis along which it can be cut, where a user's function may depend on all the points of the other.
    only_axis: CutAxis | None = None

    def __init__(
        self,
        evaluate: EntryFunction,
        shape: tuple[int, int],
        name: str,
        panel_rows: int,
        symmetric: bool = False,
        is_semidefinite: bool = False,
        exponents: Callable[[], DistanceFactors | None] | None = None,
    ) -> None:
        self.evaluate = evaluate
        self.shape = shape
        self.name = name
        self.panel_rows = panel_rows
        self.symmetric = symmetric
        self.is_semidefinite = is_semidefinite
        self._exponents = functools.cache(exponents or (lambda: None))

    @property
    def T(self) -> MatrixFactor:
        return self if self.symmetric else super().T

    def times(self, x: Array, transposed: bool = False) -> Array:
        if self.is_streamed:
            return self._streamed_product(x, transposed)
        panels = self._panels
        product = self.zeros_for_product(x, transposed)
        for rows, panel in panels:
            if self.symmetric:
                add_product(product[rows], panel, x[: rows.stop])
                add_product(product[: rows.start], panel[:, : rows.start].T, x[rows])
            elif transposed:
                add_product(product, panel.T, x[rows])
            else:
                add_product(product[rows], panel, x)
        return product

    def entries(self, rows: Index, columns: Index) -> Array:
        """Read a window of the stored matrix. Index arrays compute a sample, without building the matrix."""
        if self.is_streamed or not isinstance(rows, slice) or not isinstance(columns, slice):
            return self._finite_values(rows, columns)
        panels = self._panels
        top, bottom, _ = rows.indices(self.shape[0])
        left, right, _ = columns.indices(self.shape[1])
        first = panels[min(top // self.panel_rows, len(panels) - 1)]
        if bottom <= first.rows.stop and right <= first.values.shape[1]:
            return first.values[top - first.rows.start : bottom - first.rows.start, left:right]
        window = np.empty((bottom - top, right - left))
        for panel_rows, panel in panels:
            _copy_overlap(window, top, left, panel, panel_rows.start)
            if self.symmetric:
                _copy_overlap(window.T, left, top, panel[:, : panel_rows.start], panel_rows.start)
        return window

    def sample(self, points: Array) -> Array:
        """Compute the submatrix whose rows and columns are at these positions. It is not checked for NaN."""
        factors = self._exponents()
        if factors is None:
            return self.evaluate(points, points)
        return np.asarray(np.exp(factors.left[points] @ factors.right[points].T))

    def fill_rows(self, rows: Array, out: Array) -> None:
        """Compute these whole rows into `out`. They are not checked for NaN."""
        factors = self._exponents()
        if factors is None:
            out[:] = self.evaluate(rows, EVERYTHING)
        else:
            np.matmul(factors.left[rows], factors.right.T, out=out)
            np.exp(out, out=out)

    def _finite_values(self, rows: Index, columns: Index) -> Array:
        return require_finite(self.evaluate(rows, columns), self.name)

    @functools.cached_property
    def _panels(self) -> list[_StoredPanel]:
        """Build the matrix. One that is not symmetric ends up as a single panel."""
        parts = spans(self.shape[0], self.panel_rows)
        stored_share = 0.5 + 0.5 / len(parts) if self.symmetric else 1.0
        require_memory(*self.shape, copies=stored_share)
        if len(parts) == 1:
            return [_StoredPanel(parts[0], self._finite_values(EVERYTHING, EVERYTHING))]
        if not self.symmetric:
            values = np.empty(self.shape)
            for rows in parts:
                values[rows] = self._finite_values(rows, EVERYTHING)
            return [_StoredPanel(slice(0, self.shape[0]), values)]
        shapes = [(rows.stop - rows.start, rows.stop) for rows in parts]
        # One allocation gets huge pages, which many small ones do not.
        unused = np.empty(sum(height * width for height, width in shapes))
        panels = []
        for rows, (height, width) in zip(parts, shapes, strict=True):
            values = unused[: height * width].reshape(height, width)
            unused = unused[height * width :]
            values[:] = self._finite_values(rows, slice(0, width))
            panels.append(_StoredPanel(rows, values))
        return panels

    def _streamed_product(self, x: Array, transposed: bool) -> Array:
        support = np.flatnonzero(x.any(axis=1))
        may_skip = self.only_axis is None or self.skips_zeros
        if may_skip and len(support) < _SPARSE_SUPPORT * len(x):
            return self._product_on_support(x, support, transposed)
        product = self.zeros_for_product(x, transposed)
        for rows, columns in self._tile_spans():
            tile = self._tile(rows, columns)
            if self.symmetric or not transposed:
                add_product(product[rows], tile, x[columns])
            # In a symmetric matrix, a tile below the diagonal stands for its mirror image too.
            needs_transpose = rows != columns if self.symmetric else transposed
            if needs_transpose:
                add_product(product[columns], tile.T, x[rows])
        return require_finite(product, self.name)

    def _product_on_support(self, x: Array, support: Array, transposed: bool) -> Array:
        """Compute only the columns that meet the nonzero rows of x. The multipliers of inequalities are mostly 0."""
        product = self.zeros_for_product(x, transposed)
        if not len(support):
            return product
        for part in row_spans((len(product), len(support)), _KERNEL_TILE_ENTRIES, self.panel_rows):
            values = self._finite_values(support, part).T if transposed else self._finite_values(part, support)
            product[part] = values @ x[support]
        return product

    def _tile_spans(self) -> Iterator[tuple[slice, slice]]:
        """Yield the rows and columns of tiles that cover the matrix, or its lower triangle if it is symmetric."""
        height, width = self.shape
        if self.only_axis is CutAxis.ROWS:
            for rows in row_spans((height, width), _KERNEL_STRIP_ENTRIES, fewest_rows=1):
                yield rows, EVERYTHING
        elif self.only_axis is CutAxis.COLUMNS:
            for columns in row_spans((width, height), _KERNEL_STRIP_ENTRIES, fewest_rows=1):
                yield EVERYTHING, columns
        else:
            side = math.isqrt(_KERNEL_TILE_ENTRIES)
            for rows in spans(height, side):
                for columns in spans(rows.stop if self.symmetric else width, side):
                    yield rows, columns

    def _tile(self, rows: slice, columns: slice) -> Array:
        factors = self._exponents()
        if factors is None:
            return self.evaluate(rows, columns)
        exponents = factors.left[rows] @ factors.right[columns].T
        return np.asarray(np.exp(exponents, out=exponents))


def _copy_overlap(window: Array, top: int, left: int, panel: Array, panel_top: int) -> None:
    """Copy what a panel shares with a window. In the matrix they start at (panel_top, 0) and at (top, left)."""
    first = max(top, panel_top)
    last = min(top + len(window), panel_top + len(panel))
    if first < last:
        shared = panel[first - panel_top : last - panel_top, left : left + window.shape[1]]
        window[first - top : last - top, : shared.shape[1]] = shared


def kernels_in(operator: Operator) -> list[KernelFactor]:
    """List the kernel matrices among the operator's factors, also those that stand transposed."""
    factors = [factor for term in operator.terms for factor in term.factors]
    transposes = [factor.T for factor in factors]
    return [factor for factor in factors + transposes if isinstance(factor, KernelFactor)]


def stream_kernel_matrices(operator: Operator, skips_zeros: bool = False) -> None:
    """Make the operator's kernel matrices compute their entries anew for each product, and never keep them."""
    for kernel in kernels_in(operator):
        kernel.is_streamed = True
        kernel.skips_zeros = skips_zeros
