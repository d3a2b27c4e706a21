"""A kernel matrix as a factor: built once, in panels of rows, and only its lower triangle if symmetric."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from symsvd._numeric.arrays import EVERYTHING, Array, Index, add_product, require_finite, spans
from symsvd._numeric.factors import MatrixFactor
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import Operator

_TILE = 2**17


class KernelFactor(MatrixFactor):
    # Whether its entries are computed anew for each product, and never kept.
    is_streamed = False
    # Whether it may then be cut along both axes, to leave out columns that meet a 0.
    skips_zeros = False
    # The axis along which it can be cut, where a user's function may depend on all the points of the other.
    only_axis: int | None = None

    def __init__(
        self,
        evaluate: Callable[[Index, Index], Array],
        shape: tuple[int, int],
        name: str,
        panel_rows: int,
        symmetric: bool = False,
        is_semidefinite: bool = False,
        exponents: Callable[[], tuple[Array, Array] | None] | None = None,
    ) -> None:
        """`exponents` gives P and Q, if the entries are the exponentials of those of P Q'."""
        self.evaluate, self.shape, self.name = evaluate, shape, name
        self.panel_rows, self.symmetric, self.is_semidefinite = panel_rows, symmetric, is_semidefinite
        self._exponents = functools.cache(exponents or (lambda: None))

    @property
    def T(self) -> MatrixFactor:
        return self if self.symmetric else super().T

    @functools.cached_property
    def _panels(self) -> list[tuple[slice, Array]]:
        parts = spans(self.shape[0], self.panel_rows)
        require_memory(*self.shape, copies=0.5 + 0.5 / len(parts) if self.symmetric else 1.0)
        if len(parts) == 1:
            return [(parts[0], self._values(EVERYTHING, EVERYTHING))]
        shapes = [(p.stop - p.start, p.stop if self.symmetric else self.shape[1]) for p in parts]
        # One allocation gets huge pages, which many small ones do not.
        free = np.empty(sum(height * width for height, width in shapes))
        whole, panels = free, []
        for rows, (height, width) in zip(parts, shapes, strict=True):
            panel, free = free[: height * width].reshape(height, width), free[height * width :]
            panel[:] = self._values(rows, slice(0, width) if self.symmetric else EVERYTHING)
            panels.append((rows, panel))
        return panels if self.symmetric else [(slice(0, self.shape[0]), whole.reshape(self.shape))]

    def _values(self, rows: Index, columns: Index) -> Array:
        return require_finite(self.evaluate(rows, columns), self.name)

    def sample(self, points: Array) -> Array:
        """The rows and the columns at these positions."""
        if factors := self._exponents():
            return np.asarray(np.exp(factors[0][points] @ factors[1][points].T))
        return self.evaluate(points, points)

    def fill_rows(self, rows: Array, out: Array) -> None:
        if factors := self._exponents():
            np.exp(np.matmul(factors[0][rows], factors[1].T, out=out), out=out)
        else:
            out[:] = self.evaluate(rows, EVERYTHING)

    def _times_tiles(self, x: Array, transposed: bool) -> Array:
        """Where x is mostly 0, as the multipliers of inequalities are, the other columns alone are computed."""
        support, result = np.flatnonzero(x.any(axis=1)), np.zeros((self.shape[transposed], x.shape[1]))
        if len(support) < 0.7 * len(x) and (self.only_axis is None or self.skips_zeros):
            for part in spans(len(result), max(self.panel_rows, _TILE // max(1, len(support)))) if len(support) else ():
                values = self._values(support, part).T if transposed else self._values(part, support)
                result[part] = values @ x[support]
            return result
        for rows, columns in self._tiles():
            tile = self._tile(rows, columns)
            if self.symmetric or not transposed:
                add_product(result[rows], tile, x[columns])
            if rows != columns if self.symmetric else transposed:
                add_product(result[columns], tile.T, x[rows])
        return require_finite(result, self.name)

    def _tiles(self) -> Iterator[tuple[slice, slice]]:
        height, width = self.shape
        if self.only_axis is not None:
            parts = spans(self.shape[self.only_axis], max(1, 8 * _TILE // self.shape[1 - self.only_axis]))
            yield from ((EVERYTHING, own) if self.only_axis else (own, EVERYTHING) for own in parts)
            return
        side = math.isqrt(_TILE)
        for rows in spans(height, side):
            yield from ((rows, own) for own in spans(rows.stop if self.symmetric else width, side))

    def _tile(self, rows: slice, columns: slice) -> Array:
        if factors := self._exponents():
            exponents = factors[0][rows] @ factors[1][columns].T
            return np.asarray(np.exp(exponents, out=exponents))
        return self.evaluate(rows, columns)

    def times(self, x: Array, transposed: bool = False) -> Array:
        if self.is_streamed:
            return self._times_tiles(x, transposed)
        panels = self._panels
        result = np.zeros((self.shape[1 if transposed else 0], x.shape[1]))
        for rows, panel in panels:
            if self.symmetric:
                add_product(result[rows], panel, x[: rows.stop])
                add_product(result[: rows.start], panel[:, : rows.start].T, x[rows])
            elif transposed:
                add_product(result, panel.T, x[rows])
            else:
                add_product(result[rows], panel, x)
        return result

    def entries(self, rows: Index, columns: Index) -> Array:
        if self.is_streamed or not isinstance(rows, slice) or not isinstance(columns, slice):
            return self._values(rows, columns)
        panels = self._panels
        top, bottom, _ = rows.indices(self.shape[0])
        left, right, _ = columns.indices(self.shape[1])
        part, panel = panels[min(top // self.panel_rows, len(panels) - 1)]
        if bottom <= part.stop and right <= panel.shape[1]:
            return panel[top - part.start : bottom - part.start, left:right]
        values = np.empty((bottom - top, right - left))
        for part, panel in panels:
            _copy_overlap(values, top, left, panel, part.start)
            if self.symmetric:
                _copy_overlap(values.T, left, top, panel[:, : part.start], part.start)
        return values


def _copy_overlap(window: Array, top: int, left: int, panel: Array, panel_top: int) -> None:
    first, last = max(top, panel_top), min(top + len(window), panel_top + len(panel))
    if first < last:
        shared = panel[first - panel_top : last - panel_top, left : left + window.shape[1]]
        window[first - top : last - top, : shared.shape[1]] = shared


def kernels_in(value: Operator) -> list[KernelFactor]:
    factors = (own for term in value.terms for factor in term.factors for own in (factor, factor.T))
    return [own for own in factors if isinstance(own, KernelFactor)]


def stream(value: Operator, skips_zeros: bool = False) -> None:
    for kernel in kernels_in(value):
        kernel.is_streamed, kernel.skips_zeros = True, skips_zeros
