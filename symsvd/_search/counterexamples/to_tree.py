"""Writes exact numbers, and SymPy's scalar expressions, as trees of the problem language."""

from __future__ import annotations

from fractions import Fraction

import sympy

from symsvd._model.functions.elementwise import EXP
from symsvd._model.functions.inverses import LOGDET
from symsvd._model.functions.roots import SQRT
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.numbers import Real, tidy
from symsvd._syntax import tree
from symsvd._syntax.tree import Node

# A matrix, as rows of trees.
Table = tuple[tuple[Node, ...], ...]


def as_table(matrix: Matrix) -> Table:
    return tuple(tuple(map(as_tree, row)) for row in matrix)


def as_tree(value: Real) -> Node:
    """Expand a number or a SymPy expression, and write it as a tree."""
    value = tidy(value)
    if not isinstance(value, Fraction | int):
        return symbolic_tree(value)
    magnitude: Node = tree.Number(Fraction(abs(value.numerator)))
    if value.denominator != 1:
        magnitude = tree.Quotient(magnitude, tree.Number(Fraction(value.denominator)))
    sign = -1 if value < 0 else 1
    return tree.plus([(sign, magnitude)])


def symbolic_tree(value: Real) -> Node:
    """Write a SymPy expression as a tree, without expanding it."""
    if value.is_Rational:
        return as_tree(value)
    if value.is_Symbol:
        return tree.Name(value.name)
    if value.is_Add or value.could_extract_minus_sign():
        return tree.plus([_signed_term(term) for term in value.as_ordered_terms()])
    numerator, denominator = value.as_numer_denom()
    if denominator != 1:
        return tree.Quotient(symbolic_tree(numerator), symbolic_tree(denominator))
    if value.is_Mul:
        factors = sorted(value.as_ordered_factors(), key=_rank_in_product)
        return tree.times(*map(symbolic_tree, factors))
    if value.is_Pow:
        return _power_tree(value.base, value.exp)
    if value is sympy.E:
        return tree.Call(EXP.name, (as_tree(1),))
    # Of a number, logdet is the logarithm.
    function = LOGDET.name if isinstance(value, sympy.log) else type(value).__name__
    return tree.Call(function, (symbolic_tree(value.args[0]),))


def _signed_term(term: Real) -> tuple[int, Node]:
    """Split a term into its sign and a tree for the term without that sign."""
    sign = -1 if term.could_extract_minus_sign() else 1
    return sign, symbolic_tree(sign * term)


def _rank_in_product(factor: Real) -> tuple[bool, bool]:
    """Put numbers first, then plain symbols, and last the symbols that are printed with a subscript."""
    return bool(factor.free_symbols), "_" in str(factor)


def _power_tree(base: Real, exponent: Real) -> Node:
    """Write a power with square roots if the exponent's denominator is a power of 2, and otherwise with exp."""
    if not (exponent.is_Rational and int(exponent.q).bit_count() == 1):
        logarithm = exponent * sympy.log(base, evaluate=False)
        return tree.Call(EXP.name, (symbolic_tree(logarithm),))
    root_count = int(exponent.q).bit_length() - 1
    root = symbolic_tree(base)
    for _ in range(root_count):
        root = tree.Call(SQRT.name, (root,))
    return tree.raised(root, int(exponent.p))
