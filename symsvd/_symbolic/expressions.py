"""Polynomials as SymPy expressions. Products are built unevaluated, as SymPy cancels what it should not."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, Word
from symsvd._language import spaces
from symsvd._language.lowering import Lowering

Expr = Any


def dimension(space: str) -> Expr:
    products = spaces.terms(space).items()
    return sum(n * sympy.Mul(*(sympy.Symbol(s, integer=True, positive=True) for s in f)) for f, n in products)


def plain_symbol(x: Letter, name: str) -> Expr:
    if x.kind == "ones":
        return sympy.OneMatrix(dimension(x.rows), 1)
    return sympy.Symbol(name) if x.is_scalar else sympy.MatrixSymbol(name, dimension(x.rows), dimension(x.cols))


def to_sympy(poly: Poly, symbol: Callable[[Letter], Expr]) -> Expr:
    """A scalar expression if the value is 1 x 1, and otherwise a matrix expression."""

    def factors(word: Word) -> list[Expr]:
        found = [sympy.Transpose(symbol(x.base)) if x.transposed else symbol(x) for x in word]
        # diag(y) 1 is y, at either end.
        if word[1:] and word[-1].kind == "ones" and isinstance(found[-2], sympy.DiagMatrix):
            found[-2:] = [found[-2].args[0]]
        if found[1:] and word[0].kind == "ones" and isinstance(found[1], sympy.DiagMatrix):
            found[:2] = [sympy.Transpose(found[1].args[0])]
        return found

    def closed(atom: Word) -> Expr:
        if polys.is_size(atom):
            return dimension(atom[1].rows)
        return symbol(atom[0]) if atom[0].is_scalar else sympy.Trace(sympy.MatMul(*factors(atom)))

    terms = []
    for (atoms, word), c in poly.terms.items():
        scalar = sympy.Mul(sympy.Rational(c.numerator, c.denominator), *(closed(a) ** n for a, n in atoms))
        matrices = factors(word) or [sympy.Identity(dimension(poly.rows))]
        parts = ([scalar] if scalar != 1 else []) + matrices
        terms.append(scalar if poly.is_scalar else sympy.MatMul(*parts) if parts[1:] else parts[0])
    if poly.is_scalar:
        return sympy.Add(*terms)
    if not terms:
        return sympy.ZeroMatrix(dimension(poly.rows), dimension(poly.cols))
    return sympy.MatAdd(*terms) if terms[1:] else terms[0]


class UserExpressions:
    """Expressions in the author's names. What SymPy has no safe form for is a symbol named by its formula."""

    def __init__(self, lowering: Lowering, formula: Callable[[Letter], str]) -> None:
        self._scope = lowering.scope
        self._fresh = lowering.functions.fresh
        self._formula = formula

    def expression(self, poly: Poly) -> Expr:
        return to_sympy(poly, self._symbol)

    def equation(self, left: Poly, right: Poly) -> Expr:
        return sympy.Eq(self.expression(left), self.expression(right), evaluate=False)

    def _symbol(self, x: Letter) -> Expr:
        named, fresh = self._scope.symbols.get(x.name), self._fresh.get(x)
        if named and x.kind == "diagonal" and named.stack.cols == ONE:
            return sympy.DiagMatrix(sympy.MatrixSymbol(x.name, dimension(x.rows), 1))
        if named or fresh is None:
            return plain_symbol(x, x.name)
        if fresh.function == "inv":
            inner = self.expression(fresh.arguments[0])
            return 1 / inner if x.is_scalar else sympy.Inverse(inner)
        if x.is_scalar and fresh.function in ("sqrt", "exp", "sin", "cos", "tanh"):
            return getattr(sympy, fresh.function)(self.expression(fresh.arguments[0]))
        return plain_symbol(x, self._formula(x))
