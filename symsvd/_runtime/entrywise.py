"""Index notation on arrays or tensors. A value's last two axes are its rows and columns; each index has one more."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np


class Entrywise:
    """`library` is NumPy or PyTorch, and `options` say what kind of array to make."""

    def __init__(self, library: Any = np, **options: Any) -> None:
        self._xp, self._options = library, options

    def number(self, value: float) -> Any:
        return self.ones(1) * value

    def ones(self, rows: int, cols: int = 1) -> Any:
        return self._xp.ones((rows, cols), **self._options)

    def eye(self, size: int) -> Any:
        return self._xp.eye(size, **self._options)

    @staticmethod
    def at(stack: Any, axis: int) -> Any:
        """Each row as a column, along the axis of an index."""
        return stack.reshape(len(stack), *[1] * axis, -1, 1)

    def entry(self, stack: Any, first: int, second: int) -> Any:
        return stack[self._positions(len(stack), first), self._positions(stack.shape[1], second)]

    def _positions(self, count: int, axis: int) -> Any:
        return self._xp.arange(count).reshape(count, *[1] * (axis + 2))

    def column(self, value: Any, count: int, axis: int) -> Any:
        return self.times(value, self.at(self.eye(count), axis)) if value.ndim > 2 else self.at(value.T, axis)

    def total(self, value: Any, count: int, axis: int) -> Any:
        place = -3 - axis
        return value.sum(place, keepdims=True) if value.ndim >= -place and value.shape[place] > 1 else value * count

    def stacked(self, value: Any, *counts: int) -> Any:
        """The stack of a value whose indices have these counts."""
        spread = value + self._xp.zeros((*counts[::-1], 1, 1), **self._options)
        return (
            spread.reshape(counts[1], counts[0]).T
            if counts[1:]
            else spread.reshape(counts[0] if counts else value.shape[-2], -1)
        )

    @staticmethod
    def times(*factors: Any) -> Any:
        return reduce(lambda a, b: a * b if (1, 1) in (a.shape[-2:], b.shape[-2:]) else a @ b, factors)

    @staticmethod
    def transpose(value: Any) -> Any:
        return value.swapaxes(-1, -2)

    def power(self, value: Any, exponent: int) -> Any:
        base = self.inv(value) if exponent < 0 else value
        return self.times(self.eye(value.shape[-1]), *[base] * abs(exponent))

    def inv(self, value: Any) -> Any:
        return 1 / value if value.shape[-1] == 1 else self._xp.linalg.inv(value)

    def pinv(self, value: Any) -> Any:
        return self._xp.linalg.pinv(value, max(value.shape[-2:]) * self._xp.finfo(value.dtype).eps)

    def tr(self, value: Any) -> Any:
        return self._sum_of_entries(value * self.eye(value.shape[-1]))

    def norm(self, value: Any) -> Any:
        return self._xp.sqrt(self.squared_norm(value))

    def squared_norm(self, value: Any) -> Any:
        return self._sum_of_entries(value * value)

    @staticmethod
    def _sum_of_entries(value: Any) -> Any:
        return value.sum((-2, -1), keepdims=True)

    def diag(self, value: Any) -> Any:
        return value * self.eye(value.shape[-2])

    def normalize(self, value: Any) -> Any:
        return value / self.norm(value)

    def concat(self, *parts: Any) -> Any:
        batch = tuple(np.broadcast_shapes(*(part.shape[:-2] for part in parts)))
        return self._xp.concatenate([self._xp.broadcast_to(p, (*batch, *p.shape[-2:])) for p in parts], -2)

    def kron(self, *parts: Any) -> Any:
        def pair(first: Any, second: Any) -> Any:
            outer = first * self.transpose(second)
            return outer.reshape(*outer.shape[:-2], -1, 1)

        return reduce(pair, parts)

    def apply(self, function: str, value: Any) -> Any:
        if function not in ("relu", "elu"):
            return getattr(self._xp, function)(value)
        below = self._xp.expm1(value * (value <= 0)) if function == "elu" else 0 * value
        return self._xp.where(value > 0, value, below)


class Magnitudes(Entrywise):
    """Sums and products in which nothing cancels, to tell a small value from a rounded zero."""

    @staticmethod
    def times(*factors: Any) -> Any:
        return Entrywise.times(*map(abs, factors))

    def total(self, value: Any, count: int, axis: int) -> Any:
        return super().total(abs(value), count, axis)
