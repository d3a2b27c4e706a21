"""Exact derivatives, by computing with numbers that carry their first-order change along."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symsvd._model.functions.base import Arithmetic
from symsvd._search.counterexamples.matrices import Matrix, each, eye, filled, stacked
from symsvd._search.counterexamples.numbers import Undefined


@dataclass(frozen=True)
class Tangent:
    """value + slope h, for an h whose square is 0."""

    value: Any
    slope: Any

    def __add__(self, other: Any) -> Tangent:
        other = lifted(other)
        return Tangent(self.value + other.value, self.slope + other.slope)

    def __mul__(self, other: Any) -> Tangent:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = lifted(other)
        return Tangent(self.value * other.value, self.value * other.slope + self.slope * other.value)

    def __neg__(self) -> Tangent:
        return self * -1

    def __sub__(self, other: Any) -> Tangent:
        return self + -lifted(other)

    def __rsub__(self, other: Any) -> Tangent:
        return -self + lifted(other)

    __radd__, __rmul__ = __add__, __mul__


def lifted(value: Any) -> Tangent:
    return value if isinstance(value, Tangent) else Tangent(value, 0)


def joined(values: Matrix, slopes: Matrix) -> Matrix:
    return np.asarray(np.frompyfunc(Tangent, 2, 1)(values, slopes))


def _parted(matrix: Matrix) -> tuple[Matrix, Matrix]:
    return each(lambda own: lifted(own).value, matrix), each(lambda own: lifted(own).slope, matrix)


class Tangents:
    """The arithmetic of such numbers, over that of their parts. Where a function has a corner, it is undefined."""

    def __init__(self, inner: Arithmetic) -> None:
        self._inner = inner
        self.filled, self.eye, self.each, self.stacked = filled, eye, each, stacked

    def times(self, left: Matrix, right: Matrix) -> Matrix:
        (a, da), (b, db), times = _parted(left), _parted(right), self._inner.times
        return joined(times(a, b), times(da, b) + times(a, db))

    def inverse(self, matrix: Matrix) -> Matrix:
        (a, da), times = _parted(matrix), self._inner.times
        inverse = self._inner.inverse(a)
        return joined(inverse, -times(times(inverse, da), inverse))

    def pseudoinverse(self, matrix: Matrix) -> Matrix:
        a, da = _parted(matrix)
        if any(own != 0 for own in da.flat):
            raise Undefined
        return joined(self._inner.pseudoinverse(a), da.T)

    def log_determinant(self, matrix: Matrix) -> Tangent:
        a, da = _parted(matrix)
        return Tangent(self._inner.log_determinant(a), self._inner.times(self._inner.inverse(a), da).trace())

    def _over(self, numerator: Any, divisor: Any) -> Any:
        return numerator * self._inner.inverse(filled(1, 1) + np.array([[divisor]], dtype=object))[0, 0]

    def root(self, value: Any) -> Tangent:
        root = self._inner.root(lifted(value).value)
        return Tangent(root, self._over(lifted(value).slope, 2 * root))

    def positive_part(self, value: Any) -> Tangent:
        own = lifted(value)
        part = self._inner.positive_part(own.value)
        return Tangent(part, 0 if own.slope == 0 else self._over(own.slope * part, own.value))

    def elementary(self, name: str, value: Any) -> Tangent:
        own = lifted(value)

        def at(function: str) -> Any:
            return self._inner.elementary(function, own.value)

        slopes = {
            "exp": lambda: at("exp"),
            "sin": lambda: at("cos"),
            "cos": lambda: -at("sin"),
            "tanh": lambda: 1 - at("tanh") * at("tanh"),
        }
        return Tangent(at(name), slopes[name]() * own.slope)
