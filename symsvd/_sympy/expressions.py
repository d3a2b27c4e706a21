"""Turns polynomials into SymPy expressions.

Matrix products are built unevaluated, since SymPy would cancel inverses that need not exist.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import sympy

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Atoms, Letter, Word
from symsvd._checker.spaces import Key, SizeSymbol, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr
from symsvd._model.scope import Scope
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Sense

_RELATIONS = {Sense.EQUAL: sympy.Eq, Sense.AT_LEAST: sympy.Ge, Sense.AT_MOST: sympy.Le}


def dimension(space: Space, name_of: Callable[[Key], str] = str) -> Expr:
    """Write a size in positive integer symbols, which `name_of` names."""

    def size(symbol: SizeSymbol) -> Expr:
        return sympy.Symbol(name_of(symbol.key), integer=True, positive=True) - symbol.less

    return sympy.Add(*(count * sympy.Mul(*map(size, factors)) for factors, count in space.terms.items()))


class Expressions:
    """A translator from polynomials to SymPy. A subclass says in `symbol` what each letter becomes."""

    # Whether terms and scalar factors stay in the polynomial's order, and are not sorted by SymPy.
    keeps_order = False

    def dimension(self, space: Space) -> Expr:
        return dimension(space)

    def symbol(self, letter: Letter) -> Expr:
        """Translate a letter that is not transposed."""
        raise NotImplementedError

    def plain_symbol(self, letter: Letter, name: str) -> Expr:
        """Make a symbol with this name and the letter's shape. A vector of ones needs no name."""
        if letter.is_ones:
            return sympy.OneMatrix(self.dimension(letter.rows), 1)
        if letter.is_scalar:
            return sympy.Symbol(name)
        return sympy.MatrixSymbol(name, *map(self.dimension, letter.shape))

    def expression(self, poly: Poly) -> Expr:
        """Translate a polynomial: to a scalar expression if it is 1 x 1, and otherwise to a matrix expression."""
        terms = []
        for (atoms, word), coefficient in poly.terms.items():
            scalar = self._scalar_factor(coefficient, atoms)
            terms.append(scalar if poly.is_scalar else self._matrix_term(scalar, word, poly.rows))
        if poly.is_scalar:
            return sympy.Add(*terms, evaluate=not self.keeps_order)
        if not terms:
            return sympy.ZeroMatrix(*map(self.dimension, poly.shape))
        return sympy.MatAdd(*terms) if len(terms) > 1 else terms[0]

    def _scalar_factor(self, coefficient: Fraction, atoms: Atoms) -> Expr:
        factors = [sympy.Rational(coefficient.numerator, coefficient.denominator)]
        factors += [self._atom_power(atom, power) for atom, power in atoms]
        return sympy.Mul(*(factor for factor in factors if factor != 1), evaluate=not self.keeps_order)

    def _matrix_term(self, scalar: Expr, word: Word, rows: Space) -> Expr:
        """Multiply a scalar by the letters of a word. The empty word is the identity with `rows` rows."""
        factors = self._word_factors(word) or [sympy.Identity(self.dimension(rows))]
        if scalar != 1:
            factors = [scalar, *factors]
        return sympy.MatMul(*factors) if len(factors) > 1 else factors[0]

    def _atom_power(self, atom: Word, power: int) -> Expr:
        """Translate a power of an atom, which is a size `1'1`, a scalar letter, or else the trace of a product."""
        first_letter = atom[0]
        if polys.is_size(atom):
            _transposed_ones, ones = atom
            base = self.dimension(ones.rows)
        elif first_letter.is_scalar:
            base = self.symbol(first_letter)
        else:
            base = sympy.Trace(sympy.MatMul(*self._word_factors(atom)))
        return base if power == 1 else sympy.Pow(base, power, evaluate=not self.keeps_order)

    def _word_factors(self, word: Word) -> list[Expr]:
        """Translate each letter of the word. At either end, `diag(y) 1` becomes `y`."""
        factors = [
            sympy.Transpose(self.symbol(letter.base)) if letter.transposed else self.symbol(letter) for letter in word
        ]
        if len(factors) > 1 and word[-1].is_ones and isinstance(factors[-2], sympy.DiagMatrix):
            factors[-2:] = [factors[-2].args[0]]
        if len(factors) > 1 and word[0].is_ones and isinstance(factors[1], sympy.DiagMatrix):
            factors[:2] = [sympy.Transpose(factors[1].args[0])]
        return factors


class UserExpressions(Expressions):
    """The translator for users, which keeps the author's names.

    A function's value for which SymPy has no safe form becomes a symbol that is named by its formula.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def relation(self, left: Poly, right: Poly, operator: Sense = Sense.EQUAL) -> Expr:
        return _RELATIONS[operator](self.expression(left), self.expression(right), evaluate=False)

    def symbol(self, letter: Letter) -> Expr:
        """Translate a letter that is not transposed. Per-point scalars become `DiagMatrix` of their vector."""
        declared = self._scope.symbols.get(letter.name)
        name = str(letter.key)
        if declared and declared.is_per_point:
            return sympy.DiagMatrix(sympy.MatrixSymbol(name, dimension(letter.rows), 1))
        if declared or not letter.definition:
            return self.plain_symbol(letter, name)
        safe_form = function_of(letter).in_sympy(sympy, letter, *map(self.expression, letter.arguments))
        if safe_form is not None:
            return safe_form
        formula = text(CheckedPrinter(self._scope).matrix(product(letter)))
        return self.plain_symbol(letter, formula)
