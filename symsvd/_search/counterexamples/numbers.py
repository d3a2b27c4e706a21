"""Exact real numbers: fractions where possible, SymPy's numbers otherwise, signs by interval arithmetic."""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from math import isqrt
from typing import Any

import sympy
from mpmath import iv

from symsvd._model.functions.elementwise import EXP
from symsvd._model.functions.inverses import LOGDET
from symsvd._model.functions.roots import SQRT
from symsvd._syntax import tree

Real = Any
_LARGEST_ARGUMENT = 1000
_LARGEST_EXPRESSION = 400


class Undefined(Exception):
    """The value does not exist, or it cannot be told for certain."""


def tidy(value: Real) -> Real:
    """A fraction if the value is evidently rational, and otherwise an expanded SymPy number."""
    if isinstance(value, Fraction | int):
        return value
    if not value.free_symbols and sum(1 for _ in sympy.preorder_traversal(value)) > _LARGEST_EXPRESSION:
        raise Undefined
    value = sympy.expand(value)
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


def is_algebraic(value: Real) -> bool:
    return isinstance(value, Fraction | int) or not value.has(sympy.Function, sympy.E)


def sign(value: Real) -> int:
    """-1, 0 or 1, for certain."""
    value = tidy(value)
    if isinstance(value, Fraction | int):
        return (value > 0) - (value < 0)
    enclosure = interval(value)
    if 0 not in enclosure:
        return 1 if enclosure.a > 0 else -1
    if sympy.expand(sympy.numer(sympy.together(value))) == 0:
        return 0
    raise Undefined


def reciprocal(value: Real) -> Real:
    if not sign(value):
        raise Undefined
    value = tidy(value)
    if isinstance(value, Fraction | int):
        return 1 / Fraction(value)
    return tidy(sympy.radsimp(1 / value)) if is_algebraic(value) else 1 / value


def root(value: Real) -> Real:
    if sign(value) < 0:
        raise Undefined
    value = tidy(value)
    if isinstance(value, Fraction | int):
        guess = Fraction(isqrt(value.numerator), isqrt(value.denominator))
        if guess * guess == value:
            return guess
    return sympy.sqrt(sympy.sympify(value, strict=True))


def positive_part(value: Real) -> Real:
    return value if sign(value) > 0 else Fraction(0)


def elementary(name: str, value: Real) -> Real:
    argument = sympy.sympify(tidy(value), strict=True)
    if abs(interval(argument)).b > _LARGEST_ARGUMENT:
        raise Undefined
    return tidy(getattr(sympy, name)(argument))


def as_tree(value: Real) -> tree.Node:
    """The number as an expression of the problem language."""
    value = tidy(value)
    if isinstance(value, Fraction | int):
        size = tree.Number(Fraction(abs(value.numerator)))
        whole = size if value.denominator == 1 else tree.Quotient(size, tree.Number(Fraction(value.denominator)))
        return tree.plus([(-1 if value < 0 else 1, whole)])
    return symbolic_tree(value)


def symbolic_tree(value: Real) -> tree.Node:
    if value.is_Rational:
        return as_tree(value)
    if value.is_Symbol:
        return tree.Name(value.name)
    if value.is_Add or value.could_extract_minus_sign():
        signs = [(-1 if term.could_extract_minus_sign() else 1, term) for term in value.as_ordered_terms()]
        return tree.plus([(own, symbolic_tree(own * term)) for own, term in signs])
    above, below = value.as_numer_denom()
    if below != 1:
        return tree.Quotient(symbolic_tree(above), symbolic_tree(below))
    if value.is_Mul:
        return tree.times(
            *map(symbolic_tree, sorted(value.as_ordered_factors(), key=lambda f: (bool(f.free_symbols), "_" in str(f))))
        )
    if value.is_Pow and not (value.exp.is_Rational and int(value.exp.q).bit_count() == 1):
        return tree.Call(EXP.name, (symbolic_tree(value.exp * sympy.log(value.base, evaluate=False)),))
    if value.is_Pow:
        base = symbolic_tree(value.base)
        for _ in range(int(value.exp.q).bit_length() - 1):
            base = tree.Call(SQRT.name, (base,))
        return tree.raised(base, int(value.exp.p))
    if value is sympy.E:
        return tree.Call(EXP.name, (as_tree(1),))
    # Of a number, logdet is the logarithm.
    return tree.Call(
        LOGDET.name if isinstance(value, sympy.log) else type(value).__name__, (symbolic_tree(value.args[0]),)
    )


def interval(value: Real) -> Any:
    """An interval that surely holds the SymPy number."""
    if value.is_Rational:
        return iv.mpf(int(value.p)) / int(value.q)
    if value is sympy.E:
        return iv.exp(1)
    parts = [interval(argument) for argument in value.args]
    if value.is_Add or value.is_Mul:
        return reduce((lambda a, b: a + b) if value.is_Add else (lambda a, b: a * b), parts)
    if value.is_Pow and value.exp.is_Integer:
        return parts[0] ** int(value.exp)
    if value.is_Pow and parts[0].a > 0:
        return iv.exp(parts[1] * iv.log(parts[0]))
    if isinstance(value, sympy.tanh):
        return 1 - 2 / (iv.exp(2 * parts[0]) + 1)
    if isinstance(value, sympy.exp | sympy.sin | sympy.cos) or (isinstance(value, sympy.log) and parts[0].a > 0):
        return getattr(iv, type(value).__name__)(parts[0])
    raise Undefined
