"""Exact derivatives by forward-mode differentiation: each number carries its first-order change along."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symsvd._model.functions.base import Arithmetic
from symsvd._search.counterexamples.matrices import Matrix, each, eye, filled, stacked
from symsvd._search.counterexamples.numbers import Undefined


@dataclass(frozen=True)
class Tangent:
    """The dual number `value + slope h`, for an h whose square is 0.

    For a second derivative, the two parts are tangents themselves.
    """

    value: Any
    slope: Any

    def __add__(self, term: Any) -> Tangent:
        term = as_tangent(term)
        return Tangent(self.value + term.value, self.slope + term.slope)

    def __mul__(self, factor: Any) -> Tangent:
        if isinstance(factor, np.ndarray):
            return NotImplemented
        factor = as_tangent(factor)
        return Tangent(self.value * factor.value, self.value * factor.slope + self.slope * factor.value)

    def __neg__(self) -> Tangent:
        return self * -1

    def __sub__(self, term: Any) -> Tangent:
        return self + -as_tangent(term)

    def __rsub__(self, term: Any) -> Tangent:
        return -self + as_tangent(term)

    __radd__ = __add__
    __rmul__ = __mul__


def as_tangent(number: Any) -> Tangent:
    """Give a plain number the slope 0, and leave a tangent as it is."""
    return number if isinstance(number, Tangent) else Tangent(number, 0)


def with_slopes(values: Matrix, slopes: Matrix) -> Matrix:
    """Join two matrices into one matrix of tangents."""
    return np.asarray(np.frompyfunc(Tangent, 2, 1)(values, slopes))


def _values_and_slopes(matrix: Matrix) -> tuple[Matrix, Matrix]:
    values = each(lambda entry: as_tangent(entry).value, matrix)
    slopes = each(lambda entry: as_tangent(entry).slope, matrix)
    return values, slopes


class TangentArithmetic:
    """The `Arithmetic` of tangents, built on that of their parts. At a function's corner it raises `Undefined`.

    In its methods, `da` is the slope of `a`.
    """

    def __init__(self, inner: Arithmetic) -> None:
        self._inner = inner
        self.filled = filled
        self.eye = eye
        self.each = each
        self.stacked = stacked

    def times(self, left: Matrix, right: Matrix) -> Matrix:
        times = self._inner.times
        a, da = _values_and_slopes(left)
        b, db = _values_and_slopes(right)
        return with_slopes(times(a, b), times(da, b) + times(a, db))

    def inverse(self, matrix: Matrix) -> Matrix:
        times = self._inner.times
        a, da = _values_and_slopes(matrix)
        inverse = self._inner.inverse(a)
        return with_slopes(inverse, -times(times(inverse, da), inverse))

    def pseudoinverse(self, matrix: Matrix) -> Matrix:
        """Take the pseudoinverse of a constant matrix. That of a changing matrix need not have a derivative."""
        a, da = _values_and_slopes(matrix)
        if any(slope != 0 for slope in da.flat):
            raise Undefined
        return with_slopes(self._inner.pseudoinverse(a), da.T)

    def log_determinant(self, matrix: Matrix) -> Tangent:
        a, da = _values_and_slopes(matrix)
        value = self._inner.log_determinant(a)
        slope = self._inner.times(self._inner.inverse(a), da).trace()
        return Tangent(value, slope)

    def root(self, value: Any) -> Tangent:
        argument = as_tangent(value)
        root = self._inner.root(argument.value)
        return Tangent(root, self._divide(argument.slope, 2 * root))

    def positive_part(self, value: Any) -> Tangent:
        argument = as_tangent(value)
        part = self._inner.positive_part(argument.value)
        if argument.slope == 0:
            return Tangent(part, 0)
        # The derivative is relu(x)/x, which is undefined at the corner.
        return Tangent(part, self._divide(argument.slope * part, argument.value))

    def elementary(self, name: str, value: Any) -> Tangent:
        """Apply exp, sin, cos or tanh, by the chain rule."""
        argument = as_tangent(value)

        def value_of(function: str) -> Any:
            return self._inner.elementary(function, argument.value)

        derivatives = {
            "exp": lambda: value_of("exp"),
            "sin": lambda: value_of("cos"),
            "cos": lambda: -value_of("sin"),
            "tanh": lambda: 1 - value_of("tanh") * value_of("tanh"),
        }
        return Tangent(value_of(name), derivatives[name]() * argument.slope)

    def _divide(self, numerator: Any, divisor: Any) -> Any:
        """Divide in the inner arithmetic, which inverts only matrices."""
        as_matrix = filled(1, 1) + np.array([[divisor]], dtype=object)
        return numerator * self._inner.inverse(as_matrix)[0, 0]
