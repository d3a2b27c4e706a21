"""The Kronecker product, and `vec`, which puts the columns of a matrix below each other."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import combinations_with_replacement, pairwise
from typing import TYPE_CHECKING

from symsvd import _limits
from symsvd._checker.algebra import Poly, identity, product, scalars, total, word_poly
from symsvd._checker.letters import Kind, Letter, Word
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import LimitRefusal
from symsvd._model.functions.base import (
    WORK_PER_PAIR_OF_TERMS,
    Arithmetic,
    Arity,
    Entries,
    Function,
    Law,
    Part,
    outer_factors,
)
from symsvd._syntax.grammar.sizes import is_too_large
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer
from symsvd._syntax.tree import Node, shadowable_name

if TYPE_CHECKING:
    from symsvd._model.scope import Scope


def _product_space(first: Space, second: Space) -> Space:
    """Multiply two sizes, and refuse a product that is too large."""
    space = first.times(second)
    if is_too_large(space):
        raise LimitRefusal(f"the size of this product passes the limit of {_limits.SIZE:,}, or is too long")
    return space


class Kron(Part):
    """The Kronecker product. It is multiplied out, so each of its letters is the product of two words."""

    name = "kron"
    arity = Arity.at_least(2)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        return reduce(partial(self._of_two, scope), arguments)

    def _of_two(self, scope: Scope, first: Poly, second: Poly) -> Poly:
        """Expand kron(first, second) term by term, with the scalars of each term in front."""
        if first.is_scalar or second.is_scalar:
            return scope.work.multiply(first, second)
        shape = _product_space(first.rows, second.rows), _product_space(first.cols, second.cols)
        scope.work.spend(WORK_PER_PAIR_OF_TERMS * len(first.terms) * len(second.terms))
        terms = []
        for (first_atoms, first_word), first_coefficient in first.terms.items():
            for (second_atoms, second_word), second_coefficient in second.terms.items():
                scale = scalars(first_atoms, first_coefficient) * scalars(second_atoms, second_coefficient)
                left = word_poly(first_word, first.rows)
                right = word_poly(second_word, second.rows)
                terms.append(scale * self._of_words(scope, left, right, shape))
        return total(shape, terms)

    def _of_words(self, scope: Scope, first: Poly, second: Poly, shape: Shape) -> Poly:
        """Take the Kronecker product of two words. Of a product and its transpose, only one gets a letter.

        None is needed for a column and a row, as kron(u, v') = u v', or for two identity matrices.
        """
        rows, cols = shape
        if first.cols == second.rows == ONE:
            return first * second
        if first.rows == second.cols == ONE:
            return second * first
        if first == identity(first.rows) and second == identity(second.rows):
            return identity(rows)
        # The letter is the column, or else the matrix whose factors come first as text.
        if rows == ONE or (cols != ONE and (str(first.T), str(second.T)) < (str(first), str(second))):
            return self._of_words(scope, first.T, second.T, (cols, rows)).T
        is_symmetric = first == first.T and second == second.T
        return self.make_letter(scope, (first, second), (shape, Kind.SYMMETRIC if is_symmetric else Kind.GENERAL))

    def factors(self, letter: Letter) -> list[Poly]:
        """Return A and B for the letter kron(A, B), or A' and B' for its transpose."""
        return [factor.T if letter.transposed else factor for factor in letter.arguments]

    def parts(self, letters: list[Letter]) -> list[Letter]:
        """Select the Kronecker products of two columns."""
        return [letter for letter in self.among(letters) if letter.cols == ONE]

    def layout(self, letter: Letter) -> tuple[str | Space, ...]:
        """Return the function's name and the lengths of the two factors, which decide where each entry stands."""
        return self.name, *(factor.rows for factor in letter.arguments)

    def rows(self, letter: Letter, basis: Callable[[Space], list[Poly]]) -> list[Poly]:
        """List the entries of kron(a, b), for columns a and b: a_1 b_1, a_1 b_2, ..., a_2 b_1, and so on.

        `basis(n)` gives the basis vectors e_1, ..., e_n, so that the entry a_i is e_i' a.
        """
        first, second = letter.arguments
        first_entries = [basis_vector.T * first for basis_vector in basis(first.rows)]
        second_entries = [basis_vector.T * second for basis_vector in basis(second.rows)]
        return [left * right for left in first_entries for right in second_entries]

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield kron(a, b)' kron(c, d) = (a'c)(b'd) for the columns."""
        for first, second in combinations_with_replacement(self.parts(letters), 2):
            if self.layout(first) == self.layout(second):
                a, b = first.arguments
                c, d = second.arguments
                yield Law("the mixed-product rule", product(first.T, second), (a.T * c) * (b.T * d))

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        def of_two(left: Entries, right: Entries) -> Entries:
            products = arithmetic.times(left.reshape(-1, 1), right.reshape(1, -1))
            by_entry = products.reshape(*left.shape, *right.shape)
            return by_entry.swapaxes(1, 2).reshape(len(left) * len(right), -1)

        return reduce(of_two, arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        factors = [printer.at_least(factor, POWER) for factor in arguments]
        return printer.bracketed(r" \otimes ".join(factors), "()"), ATOM


class Vec(Function):
    """The columns of a matrix, each below the one before."""

    name = shadowable_name("vec")

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply vec term by term. It leaves a column as it is, and transposes a row."""
        [matrix] = arguments
        if matrix.cols == ONE:
            return matrix
        if matrix.rows == ONE:
            return matrix.T
        shape = _product_space(*matrix.shape), ONE
        terms = []
        for (atoms, word), coefficient in matrix.terms.items():
            if outer := outer_factors(word):
                # vec(u v') is kron(v, u).
                u, v = outer
                vector = KRON.of(scope, v, u)
            else:
                vector = self.make_letter(scope, (word_poly(word, matrix.rows),), (shape, Kind.GENERAL))
            terms.append(scalars(atoms, coefficient) * vector)
        return total(shape, terms)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arguments[0].T.reshape(-1, 1)

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return f"ops.vec({arguments[0]})"


KRON = Kron()
VEC = Vec()


def with_factors_multiplied(scope: Scope, poly: Poly) -> Poly:
    """Apply `by_mixed_products`, if there is a `vec` or a Kronecker product of matrices. Columns are left to a law."""
    letters = poly.letters()
    if VEC.among(letters) or any(letter.cols != ONE for letter in KRON.among(letters)):
        return by_mixed_products(scope, poly)
    return poly


def by_mixed_products(scope: Scope, poly: Poly) -> Poly:
    """Work out products of Kronecker products and of `vec`s factor by factor, wherever the sizes match."""
    terms = []
    for (atoms, word), coefficient in poly.terms.items():
        term = _multiplied_word(scope, word, poly.rows).scaled(coefficient)
        for atom, exponent in atoms:
            if exponent > 0:
                term = term * polys.power(_multiplied_atom(scope, atom), exponent)
            else:
                term = term * polys.atom_power(atom, exponent)
        terms.append(term)
    return total(poly.shape, terms)


def _multiplied_atom(scope: Scope, atom: Word) -> Poly:
    """Work out an atom. The trace of kron(A, B) is tr(A) tr(B), if both are square."""
    value = _multiplied_word(scope, atom, atom[0].rows)
    letter = polys.as_letter(value)
    if letter and KRON.is_function_of(letter) and all(factor.rows == factor.cols for factor in letter.arguments):
        first, second = letter.arguments
        return first.trace() * second.trace()
    return value.trace()


def _multiplied_word(scope: Scope, word: Word, rows: Space) -> Poly:
    """Apply `_mixed_product` to neighbouring letters, for as long as one of its rules fits."""
    for position, (first, second) in enumerate(pairwise(word)):
        joined = _mixed_product(scope, first, second)
        if joined is not None:
            scope.work.spend(len(word))
            before = word_poly(word[:position], rows)
            after = word_poly(word[position + 2 :], second.cols)
            return with_factors_multiplied(scope, before * joined * after)
    return word_poly(word, rows)


def _mixed_product(scope: Scope, first: Letter, second: Letter) -> Poly | None:
    """Multiply two neighbouring letters by one of these rules, if its sizes match.

    kron(A, B) kron(C, D) = kron(A C, B D);  kron(A, B) vec(X) = vec(B X A');  vec(X)' vec(Y) = tr(X'Y).
    """
    if first.cols == ONE:
        return None
    if KRON.is_function_of(first) and KRON.is_function_of(second):
        a, b = KRON.factors(first)
        c, d = KRON.factors(second)
        return KRON.of(scope, a * c, b * d) if (a.cols, b.cols) == (c.rows, d.rows) else None
    if KRON.is_function_of(first) and VEC.is_function_of(second):
        a, b = KRON.factors(first)
        [matrix] = second.arguments
        return VEC.of(scope, b * matrix * a.T) if (b.cols, a.cols) == matrix.shape else None
    if VEC.is_function_of(first) and VEC.is_function_of(second):
        [left] = first.arguments
        [right] = second.arguments
        return (left.T * right).trace() if left.shape == right.shape else None
    if VEC.is_function_of(first) and KRON.is_function_of(second):
        transpose = _mixed_product(scope, second.T, first.T)
        return None if transpose is None else transpose.T
    return None
