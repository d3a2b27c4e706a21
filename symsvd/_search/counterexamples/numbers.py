"""Exact real numbers: fractions where possible, and SymPy's numbers otherwise.

Signs are found by interval arithmetic. Whatever cannot be told for certain raises `Undefined`, so no answer is a guess.
"""

from __future__ import annotations

import operator
from fractions import Fraction
from functools import reduce
from math import isqrt
from typing import Any

import sympy
from mpmath import iv

# An int, a Fraction or a SymPy expression.
Real = Any
# The largest argument of a function such as exp.
_LARGEST_ARGUMENT = 1000
# The most nodes in the expression of one number.
_LARGEST_EXPRESSION = 400


class Undefined(Exception):
    """The value does not exist, or it cannot be told for certain."""


def tidy(value: Real) -> Real:
    """Return a fraction if the value is evidently rational, and otherwise an expanded SymPy expression."""
    if isinstance(value, Fraction | int):
        return value
    if not value.free_symbols and _node_count(value) > _LARGEST_EXPRESSION:
        raise Undefined
    value = sympy.expand(value)
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


def _node_count(value: Real) -> int:
    return sum(1 for _ in sympy.preorder_traversal(value))


def is_algebraic(value: Real) -> bool:
    """Tell whether the number is written without e, and without functions such as exp."""
    return isinstance(value, Fraction | int) or not value.has(sympy.Function, sympy.E)


def sign(value: Real) -> int:
    """Return -1, 0 or 1. Raise `Undefined` if the number is too close to 0 to tell."""
    value = tidy(value)
    if isinstance(value, Fraction | int):
        if value == 0:
            return 0
        return 1 if value > 0 else -1
    enclosure = _interval(value)
    if 0 not in enclosure:
        return 1 if enclosure.a > 0 else -1
    numerator = sympy.numer(sympy.together(value))
    if sympy.expand(numerator) == 0:
        return 0
    raise Undefined


def reciprocal(value: Real) -> Real:
    """Return 1/value, with roots cleared from the denominator if the number is algebraic."""
    if sign(value) == 0:
        raise Undefined
    value = tidy(value)
    if isinstance(value, Fraction | int):
        return 1 / Fraction(value)
    return tidy(sympy.radsimp(1 / value)) if is_algebraic(value) else 1 / value


def root(value: Real) -> Real:
    """Return the square root, as a fraction if it is one."""
    if sign(value) < 0:
        raise Undefined
    value = tidy(value)
    if isinstance(value, Fraction | int):
        candidate = Fraction(isqrt(value.numerator), isqrt(value.denominator))
        if candidate * candidate == value:
            return candidate
    return sympy.sqrt(sympy.sympify(value, strict=True))


def positive_part(value: Real) -> Real:
    return value if sign(value) > 0 else Fraction(0)


def elementary(name: str, value: Real) -> Real:
    """Apply SymPy's function of that name, such as exp or sin."""
    argument = sympy.sympify(tidy(value), strict=True)
    if abs(_interval(argument)).b > _LARGEST_ARGUMENT:
        raise Undefined
    return tidy(getattr(sympy, name)(argument))


def _interval(value: Real) -> Any:
    """Return an interval that surely holds the SymPy number. mpmath calls its lower end `a`, and its upper end `b`."""
    if value.is_Rational:
        return iv.mpf(int(value.p)) / int(value.q)
    if value is sympy.E:
        return iv.exp(1)
    arguments = [_interval(argument) for argument in value.args]
    if value.is_Add:
        return reduce(operator.add, arguments)
    if value.is_Mul:
        return reduce(operator.mul, arguments)
    if value.is_Pow:
        base, exponent = arguments
        if value.exp.is_Integer:
            return base ** int(value.exp)
        if base.a > 0:
            return iv.exp(exponent * iv.log(base))
    if isinstance(value, sympy.tanh):
        return 1 - 2 / (iv.exp(2 * arguments[0]) + 1)
    if isinstance(value, sympy.exp | sympy.sin | sympy.cos):
        return getattr(iv, type(value).__name__)(arguments[0])
    if isinstance(value, sympy.log) and arguments[0].a > 0:
        return iv.log(arguments[0])
    raise Undefined
