"""Polynomials as SymPy expressions. Products are built unevaluated, as SymPy cancels what it should not."""

from __future__ import annotations

from collections.abc import Callable

import sympy

from symsvd._checker.algebra import Letter, Poly, Word, product
from symsvd._checker.spaces import Key, SizeSymbol, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr
from symsvd._model.scope import Scope
from symsvd._printing.checked_printer import Raising
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Sense


def dimension(space: Space, name_of: Callable[[Key], str] = str) -> Expr:
    def size(symbol: SizeSymbol) -> Expr:
        return sympy.Symbol(name_of(symbol.key), integer=True, positive=True) - symbol.less

    return sympy.Add(*(n * sympy.Mul(*map(size, factors)) for factors, n in space.terms.items()))


class Expressions:
    """With `keeps_order`, terms and scalar factors stay where the polynomial has them."""

    keeps_order = False

    def dimension(self, space: Space) -> Expr:
        return dimension(space)

    def symbol(self, x: Letter) -> Expr:
        raise NotImplementedError

    def plain_symbol(self, x: Letter, name: str) -> Expr:
        if x.is_ones:
            return sympy.OneMatrix(self.dimension(x.rows), 1)
        return sympy.Symbol(name) if x.is_scalar else sympy.MatrixSymbol(name, *map(self.dimension, x.shape))

    def expression(self, poly: Poly) -> Expr:
        """A scalar expression if the value is 1 x 1, and otherwise a matrix expression."""
        terms = []
        for (atoms, word), c in poly.terms.items():
            factors = [sympy.Rational(c.numerator, c.denominator), *(self._power(atom, n) for atom, n in atoms)]
            scalar = sympy.Mul(*(own for own in factors if own != 1), evaluate=not self.keeps_order)
            parts = [scalar] * (scalar != 1) + (self._factors(word) or [sympy.Identity(self.dimension(poly.rows))])
            terms.append(scalar if poly.is_scalar else sympy.MatMul(*parts) if parts[1:] else parts[0])
        if poly.is_scalar:
            return sympy.Add(*terms, evaluate=not self.keeps_order)
        if not terms:
            return sympy.ZeroMatrix(*map(self.dimension, poly.shape))
        return sympy.MatAdd(*terms) if terms[1:] else terms[0]

    def _power(self, atom: Word, n: int) -> Expr:
        if polys.is_size(atom):
            base = self.dimension(atom[1].rows)
        else:
            base = self.symbol(atom[0]) if atom[0].is_scalar else sympy.Trace(sympy.MatMul(*self._factors(atom)))
        return base if n == 1 else sympy.Pow(base, n, evaluate=not self.keeps_order)

    def _factors(self, word: Word) -> list[Expr]:
        found = [sympy.Transpose(self.symbol(x.base)) if x.transposed else self.symbol(x) for x in word]
        # diag(y) 1 is y, at either end.
        if word[1:] and word[-1].is_ones and isinstance(found[-2], sympy.DiagMatrix):
            found[-2:] = [found[-2].args[0]]
        if found[1:] and word[0].is_ones and isinstance(found[1], sympy.DiagMatrix):
            found[:2] = [sympy.Transpose(found[1].args[0])]
        return found


class UserExpressions(Expressions):
    """In the author's names. What SymPy has no safe form for is a symbol named by its formula."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def relation(self, left: Poly, right: Poly, operator: Sense = Sense.EQUAL) -> Expr:
        kind = {Sense.EQUAL: sympy.Eq, Sense.AT_LEAST: sympy.Ge, Sense.AT_MOST: sympy.Le}[operator]
        return kind(self.expression(left), self.expression(right), evaluate=False)

    def symbol(self, x: Letter) -> Expr:
        named = self._scope.symbols.get(x.name)
        name = str(x.key)
        if named and named.is_per_point:
            return sympy.DiagMatrix(sympy.MatrixSymbol(name, dimension(x.rows), 1))
        if named or not x.definition:
            return self.plain_symbol(x, name)
        own = function_of(x).in_sympy(sympy, x, *map(self.expression, x.arguments))
        return self.plain_symbol(x, text(Raising(self._scope).matrix(product(x)))) if own is None else own
