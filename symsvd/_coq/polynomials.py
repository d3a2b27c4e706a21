"""Translates the checker's polynomials, which are made of matrices, into formulas for their entries."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Letter, Word
from symsvd._checker.members import bound_by
from symsvd._checker.spaces import Shape
from symsvd._coq.binders import Binder, Bindings, bindings_for_members, index_binder, member_binder
from symsvd._coq.errors import NotExported, not_in_library
from symsvd._coq.formulas import UNITY, Axis, Formula, Mul, Square, added, delta, multiplied, summed
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Term
from symsvd._model.functions.base import index_labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.products import DIAG, DIAGONAL_OF, HADAMARD
from symsvd._model.functions.roots import NORM_FUNCTION, SQRT
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol


class Matrix(NamedTuple):
    """A matrix that is given by the formula of its entry in any row and column. Unlike a term, it has no Coq text."""

    shape: Shape
    entry: Callable[[Axis, Axis], Formula]

    @property
    def T(self) -> Matrix:
        rows, cols = self.shape
        return Matrix((cols, rows), lambda row, col: self.entry(col, row))

    def only_entry(self) -> Formula:
        """Write the formula of a 1 x 1 matrix."""
        return self.entry(None, None)


class PolynomialTranslator:
    """The translation of the checker's polynomials in one proof.

    `variable` and `pseudoinverse` give the terms that the theorem declares for a name and for a pseudoinverse. So a
    polynomial uses the same tables as the statements do.
    """

    def __init__(
        self, scope: Scope, tables: Tables, variable: Callable[[Symbol], Term], pseudoinverse: Callable[[Letter], Term]
    ) -> None:
        self._scope = scope
        self._tables = tables
        self._variable = variable
        self._pseudoinverse = pseudoinverse
        # What each letter for the inverse of a matrix is, in the terms of the hypothesis that grants the inverse.
        self.granted_inverses: dict[Letter, Matrix] = {}

    def times(self, left: Matrix, right: Matrix) -> Matrix:
        """Multiply two matrices, either of which may be a scalar."""
        if left.shape == SCALAR:
            return Matrix(right.shape, lambda row, col: multiplied([left.only_entry(), right.entry(row, col)]))
        if right.shape == SCALAR:
            return self.times(right, left)
        rows, inner_size = left.shape
        _, cols = right.shape

        def entry(row: Axis, col: Axis) -> Formula:
            inner = self._tables.new_axis(inner_size)
            return summed([inner], Mul(left.entry(row, inner), right.entry(inner, col)))

        return Matrix((rows, cols), entry)

    def trace(self, matrix: Matrix) -> Formula:
        index = self._tables.new_axis(matrix.shape[0])
        return summed([index], matrix.entry(index, index))

    def matrix(self, poly: Poly, bindings: Bindings) -> Matrix:
        """Translate a polynomial, at the indices that its members and free indices are bound to."""

        def entry(row: Axis, col: Axis) -> Formula:
            summands = []
            for (atoms, word), coefficient in poly.terms.items():
                powers = [self._power_of_atom(atom, exponent, bindings) for atom, exponent in atoms]
                summands.append(multiplied([coefficient, *powers, self._entry_of_word(word, bindings, row, col)]))
            return added(summands)

        return Matrix(poly.shape, entry)

    def scalar(self, poly: Poly, bindings: Bindings) -> Formula:
        """Translate a 1 x 1 polynomial into the formula of its only entry."""
        return self.matrix(poly, bindings).only_entry()

    def _power_of_atom(self, atom: Word, exponent: int, bindings: Bindings) -> Formula:
        """Translate a power of an atom. An atom is the trace of its word, also where that is 1 x 1."""
        first_letter = atom[0]
        size = first_letter.rows
        base = self.trace(Matrix((size, size), partial(self._entry_of_word, atom, bindings)))
        factor = base if exponent > 0 else self._tables.reciprocal(base)
        return multiplied([factor] * abs(exponent))

    def _entry_of_word(self, word: Word, bindings: Bindings, row: Axis, col: Axis) -> Formula:
        """Translate one entry of a product of letters, as `sum_k A[row, k] B[k, col]` for `A B`.

        A diagonal letter needs no sum.
        """
        full_letters = [letter for letter in word if not letter.is_diagonal]
        inner_axes = self._tables.new_axes(letter.cols for letter in full_letters[:-1])
        factors = [] if full_letters else [delta(row, col)]
        later_axes = iter([*inner_axes, col])
        letter_row = row
        for letter in word:
            letter_col = letter_row if letter.is_diagonal else next(later_axes)
            factors.append(self._entry_of_letter(letter, bindings, letter_row, letter_col))
            letter_row = letter_col
        return summed(inner_axes, multiplied(factors))

    def _entry_of_letter(self, letter: Letter, bindings: Bindings, row: Axis, col: Axis) -> Formula:
        """Translate one entry of a letter. Of a diagonal letter, only the diagonal is ever asked for."""
        if letter.transposed:
            return self._entry_of_letter(letter.T, bindings, col, row)
        if letter.is_ones:
            return UNITY
        if letter.definition:
            return self._entry_of_defined_letter(letter, bindings, row, col)
        symbol = self._scope.symbols[letter.name]
        if symbol.role is Role.COEFFICIENT:
            return self.matrix(symbol.stack_at(letter.members), bindings).entry(row, col)
        member_bindings = bindings_for_members(zip(symbol.members, letter.members, strict=True), bindings)
        return self._variable(symbol).entry(member_bindings, row, None if letter.is_diagonal else col)

    def _entry_of_defined_letter(self, letter: Letter, bindings: Bindings, row: Axis, col: Axis) -> Formula:
        """Translate one entry of a letter that stands for a function's value."""
        assert letter.definition
        if UNIT.is_function_of(letter):
            # The basis vector of a free index is 1 in the row of that index, and otherwise 0.
            index_name = index_labels_of(letter)[0]
            return delta(row, bindings[Binder(index_name, letter.rows)])
        if letter.is_sum:
            bound = self._tables.new_bindings(map(member_binder, bound_by(letter)))
            summand = self.matrix(letter.arguments[0], {**bindings, **bound})
            return summed(bound.values(), summand.entry(row, col))
        if STACK.is_function_of(letter):
            return self._entry_of_stack(letter, bindings, row, col)
        if PINV.is_function_of(letter):
            return self._pseudoinverse(letter).entry(bindings, row, col)
        arguments = [self.matrix(argument, bindings) for argument in letter.arguments]
        if DIAG.is_function_of(letter):
            return arguments[0].entry(row, None)
        if DIAGONAL_OF.is_function_of(letter):
            return arguments[0].entry(row, row)
        if HADAMARD.is_function_of(letter):
            return multiplied(argument.entry(row, col) for argument in arguments)
        if SQRT.is_function_of(letter):
            return self._tables.root(arguments[0].entry(row, col))
        if NORM_FUNCTION.is_function_of(letter):
            return self._norm(arguments[0])
        if INV.is_function_of(letter):
            return self._entry_of_inverse(letter, arguments[0], row, col)
        raise not_in_library(letter.definition.function)

    def _entry_of_stack(self, stack: Letter, bindings: Bindings, row: Axis, col: Axis) -> Formula:
        """Translate one entry of a stack that is defined entry by entry.

        The stack's indices take the first of its axes. An axis that is left over runs along the stacked vector.
        """
        axes = [axis for axis in (row, col) if axis]
        if stack.is_diagonal:
            axes = axes[:1]
        labelled = zip(index_labels_of(stack), axes, strict=False)
        position = {index_binder(self._scope, label): axis for label, axis in labelled}
        vector_axis = axes[len(position)] if len(axes) > len(position) else None
        return self.matrix(stack.arguments[0], {**bindings, **position}).entry(vector_axis, None)

    def _norm(self, matrix: Matrix) -> Formula:
        """Write the square root of the sum of the squares of all entries."""
        row, col = self._tables.new_axes(matrix.shape)
        return self._tables.root(summed([row, col], Square(matrix.entry(row, col))))

    def _entry_of_inverse(self, inverse: Letter, argument: Matrix, row: Axis, col: Axis) -> Formula:
        """Translate one entry of `inv(argument)`.

        A scalar or a diagonal matrix is inverted entry by entry. Any other needs a hypothesis that it is invertible.
        """
        if inverse.is_diagonal or inverse.shape == SCALAR:
            return self._tables.reciprocal(argument.entry(row, col))
        if inverse not in self.granted_inverses:
            raise NotExported(f"no hypothesis that Coq can read grants the inverse in {product(inverse)}")
        return self.granted_inverses[inverse].entry(row, col)
