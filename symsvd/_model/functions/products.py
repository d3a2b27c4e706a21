"""The entrywise product, the diagonal matrix of a vector, and the diagonal of a matrix.

Each of the three is simplified in terms of the other two, as in diag(A diag(v) B') = (A .* B) v.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

from symsvd._checker.algebra import Poly, identity, number, product, scalars, total, word_poly
from symsvd._checker.definitions import DIAGONAL
from symsvd._checker.letters import Kind, Letter, Word, transposed
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal, bounded
from symsvd._model.functions.base import (
    WORK_PER_PAIR_OF_TERMS,
    Arithmetic,
    Arity,
    Entries,
    Function,
    Law,
    bound,
    outer_factors,
)
from symsvd._model.functions.entries import UNIT
from symsvd._syntax import tree
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer, describe_shape
from symsvd._syntax.tree import Call, Node

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


def _as_outer_product(word: Word, shape: Shape) -> tuple[Poly, Poly] | None:
    """Return u and v, if the word is u v'. For a column or a row, one of them is the number 1."""
    rows, cols = shape
    if cols == ONE:
        return word_poly(word, ONE), number(1)
    if rows == ONE:
        return number(1), product(*word).T
    return outer_factors(word)


class _Scaled(NamedTuple):
    """A word as `left * core * right`, where the two diagonal matrices take all the diagonal letters at its ends."""

    left: Poly
    core: Word
    right: Poly


def _between_diagonals(word: Word, shape: Shape) -> _Scaled:
    rows, cols = shape
    not_diagonal = [position for position, letter in enumerate(word) if not letter.is_diagonal]
    if not not_diagonal:
        return _Scaled(word_poly(word, rows), (), identity(cols))
    start = not_diagonal[0]
    end = not_diagonal[-1] + 1
    return _Scaled(word_poly(word[:start], rows), word[start:end], word_poly(word[end:], cols))


def _vectors_with_diagonals(letters: list[Letter], space: Space) -> Iterator[tuple[Poly, Poly]]:
    """Yield pairs (v, diag(v)) of this size: first (1, I), then those where diag(v) is made of the letters."""
    yield polys.ones(space), identity(space)
    diagonals = [letter for letter in letters if letter.is_diagonal and letter.rows == space]
    declared = [diagonal for diagonal in diagonals if not diagonal.definition]
    for diagonal in diagonals:
        vector = DIAGONAL.argument(diagonal)
        if not vector:
            yield product(diagonal) * polys.ones(space), product(diagonal)
            continue
        yield vector, product(diagonal)
        # The vector may stand times known weights, as a multiplier does beside the labels.
        for weights in declared:
            yield product(weights) * vector, product(diagonal, weights)


class Diag(Function):
    """The diagonal matrix of a vector. On a square matrix, the author's `diag` is `DiagonalOf`."""

    name = DIAGONAL.name

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        argument = lowering.lower(call.arguments[0])
        if argument.cols == ONE:
            return self.of(lowering.scope, argument)
        if argument.rows == argument.cols:
            return DIAGONAL_OF.of(lowering.scope, argument)
        raise Refusal(f"diag needs a vector or a square matrix, but this is {describe_shape(argument.shape)}")

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply it term by term, with diag(D v) = D diag(v) for a diagonal D, and diag(1) = I."""
        [vector] = arguments
        if vector.is_scalar:
            return vector
        terms = []
        for (atoms, word), coefficient in vector.terms.items():
            start = next(position for position, letter in enumerate(word) if not letter.is_diagonal)
            term = scalars(atoms, coefficient) * word_poly(word[:start], vector.rows)
            if not word[start].is_ones:
                term = term * self.make_letter(scope, (product(*word[start:]),))
            terms.append(term)
        return total((vector.rows, vector.rows), terms)

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        return [DIAGONAL_OF.of(scope, outer)]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        [argument] = arguments
        rows, cols = argument.shape
        return arithmetic.eye(rows) * argument if cols == 1 else DIAGONAL_OF.value(arithmetic, argument)

    def array_code(self, letter: Letter, *arguments: str) -> str:
        """Return the code of the vector itself, since array code holds a diagonal matrix as a column."""
        return arguments[0]


class DiagonalOf(Function):
    """The diagonal of a square matrix, as a column. The author writes it as `diag`."""

    name = polys.DIAGONAL_OF_A_MATRIX
    can_be_typed = False

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [square] = arguments
        terms = [
            scalars(atoms, coefficient) * self._of_word(scope, word, square.shape)
            for (atoms, word), coefficient in square.terms.items()
        ]
        return total((square.rows, ONE), terms)

    def _of_word(self, scope: Scope, word: Word, shape: Shape) -> Poly:
        """Take the diagonal of one word. That of u v' is u .* v, and diagonal factors at its ends move out."""
        if outer := _as_outer_product(word, shape):
            return HADAMARD.of(scope, *outer)
        rows, _ = shape
        left, core, right = _between_diagonals(word, shape)
        if not core:
            return left * polys.ones(rows)
        scale = left * right
        for position, letter in enumerate(core):
            if DIAG.is_function_of(letter):
                # diag(A diag(v) B') is (A .* B) v.
                entrywise = HADAMARD.of(scope, product(*core[:position]), product(*core[position + 1 :]).T)
                return scale * entrywise * letter.arguments[0]
        if len(core) == 1 and HADAMARD.is_function_of(core[0]):
            diagonals = [self.of(scope, factor) for factor in core[0].arguments]
            return scale * HADAMARD.of(scope, *diagonals)
        # A matrix and its transpose have one diagonal, and so one letter.
        matrix = product(*min(core, transposed(core)))
        return scale * self.make_letter(scope, (matrix,), ((rows, ONE), Kind.GENERAL))

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield v' diag(A) = tr(diag(v) A), the entries of each diagonal, and (A .* B) v = diag(A diag(v) B')."""
        name = "the definition of the diagonal"
        diagonals = self.among(letters)
        if not diagonals:
            return
        for diagonal in diagonals:
            [square] = diagonal.arguments
            for vector, weights in _vectors_with_diagonals(letters, diagonal.rows):
                yield Law(name, vector.T * product(diagonal), (weights * square).trace(), is_substitution=False)
            for unit in polys.of_letters(UNIT.among(letters)):
                if unit.rows == diagonal.rows:
                    yield Law(name, unit.T * product(diagonal), unit.T * square * unit)
        for letter in HADAMARD.among(letters):
            for entrywise in dict.fromkeys([letter, letter.T]):
                first, second = HADAMARD.halves(scope, entrywise)
                for vector, weights in _vectors_with_diagonals(letters, entrywise.cols):
                    as_diagonal = self.of(scope, first * weights * second.T)
                    yield Law(name, product(entrywise) * vector, as_diagonal, is_substitution=False)

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        return [DIAG.of(scope, outer)]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arguments[0].diagonal()[:, None]

    def written(self, letter: Letter, arguments: tuple[Node, ...]) -> Node:
        return Call(DIAG.name, arguments)

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return f"ops.diagonal_of({arguments[0]})"


class Hadamard(Function):
    """The entrywise product, A .* B.

    Only a product of full matrices gets a letter. With vectors or diagonal matrices, it is written through `diag`.
    """

    name = tree.ENTRYWISE_PRODUCT
    arity = Arity.at_least(2)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        return reduce(partial(self._of_two, scope), arguments)

    def _of_two(self, scope: Scope, first: Poly, second: Poly) -> Poly:
        """Expand first .* second term by term, with the scalars of each term in front."""
        if first.is_scalar or second.is_scalar:
            return scope.work.multiply(first, second)
        if first.shape != second.shape:
            raise Refusal(
                f"cannot multiply {describe_shape(first.shape)} and {describe_shape(second.shape)} entry by entry"
            )
        scope.work.spend(WORK_PER_PAIR_OF_TERMS * len(first.terms) * len(second.terms))
        terms = []
        for (first_atoms, first_word), first_coefficient in first.terms.items():
            for (second_atoms, second_word), second_coefficient in second.terms.items():
                scale = scalars(first_atoms, first_coefficient) * scalars(second_atoms, second_coefficient)
                terms.append(scale * self._of_words(scope, sorted([first_word, second_word]), first.shape))
        return bounded(total(first.shape, terms))

    def _of_words(self, scope: Scope, words: list[Word], shape: Shape) -> Poly:
        """Multiply two words entry by entry."""
        rows, _ = shape
        for word, partner in (words, words[::-1]):
            if outer := _as_outer_product(word, shape):
                # (u v') .* A is diag(u) A diag(v).
                u, v = outer
                return DIAG.of(scope, u) * word_poly(partner, rows) * DIAG.of(scope, v)
        first, second = (_between_diagonals(word, shape) for word in words)
        if not (first.core and second.core):
            # One word is diagonal, so only the diagonal of the other counts.
            scale = first.left * first.right * second.left * second.right
            diagonal = DIAGONAL_OF.of(scope, word_poly(first.core or second.core, rows))
            return scale * DIAG.of(scope, diagonal)
        entrywise = self._as_letter(scope, [*self._factors(first.core), *self._factors(second.core)])
        return first.left * second.left * entrywise * first.right * second.right

    def _as_letter(self, scope: Scope, factors: list[Word]) -> Poly:
        """Make the letter for a product of full matrices. It is the same in any order, and serves the transpose too."""
        ordered = sorted(factors)
        transposes = sorted(map(transposed, factors))
        arguments = tuple(product(*word) for word in min(ordered, transposes))
        kind = Kind.SYMMETRIC if ordered == transposes else Kind.GENERAL
        value = self.make_letter(scope, arguments, (arguments[0].shape, kind))
        return value if ordered <= transposes else value.T

    def _factors(self, word: Word) -> list[Word]:
        """List the factors of a word that is one entrywise product. Any other word is its only factor."""
        if len(word) > 1 or not self.is_function_of(word[0]):
            return [word]
        [letter] = word
        return [polys.first_word(factor.T if letter.transposed else factor) for factor in letter.arguments]

    def halves(self, scope: Scope, letter: Letter) -> tuple[Poly, Poly]:
        """Return the letter's first factor, and the entrywise product of the later ones."""
        first, *later = (product(*word) for word in self._factors((letter,)))
        return first, self.of(scope, *later)

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for letter in self.among(letters):
            yield from self._laws_between_vectors(scope, letter, letters)

    def _laws_between_vectors(self, scope: Scope, letter: Letter, letters: list[Letter]) -> Iterator[Law]:
        """Yield u'(A .* B) v without the entrywise product, for the vectors and basis vectors among the letters."""
        name = "the definition of the entrywise product"
        units = polys.of_letters(UNIT.among(letters))
        first, second = self.halves(scope, letter)
        on_rows = _vectors_with_diagonals(letters, letter.rows)
        on_cols = _vectors_with_diagonals(letters, letter.cols)
        for (u, diag_u), (v, diag_v) in itertools.product(on_rows, on_cols):
            trace = (diag_u * first * diag_v * second.T).trace()
            yield Law(name, u.T * product(letter) * v, trace, is_substitution=False)
        for oriented in dict.fromkeys([letter, letter.T]):
            a, b = self.halves(scope, oriented)
            for u, (v, diag_v) in itertools.product(units, _vectors_with_diagonals(letters, oriented.cols)):
                if u.rows == oriented.rows:
                    yield Law(name, u.T * product(oriented) * v, u.T * a * diag_v * b.T * u, is_substitution=False)
        for u, v in itertools.product(units, repeat=2):
            if (u.rows, v.rows) == letter.shape:
                yield Law(name, u.T * product(letter) * v, (u.T * first * v) * (u.T * second * v))

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield that an entrywise product of Gram matrices is positive semidefinite."""
        for letter in self.among(letters):
            if all(map(_is_gram_matrix, self._factors((letter,)))):
                yield bound("Schur's product theorem", product(letter), order=Order.SEMIDEFINITE)

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        """Return the gradient in each factor: the entrywise product of `outer` and all the other factors."""
        factors = letter.arguments
        return [self.of(scope, outer, *factors[:skipped], *factors[skipped + 1 :]) for skipped in range(len(factors))]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return reduce(operator.mul, arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        factors = [printer.at_least(factor, POWER) for factor in arguments]
        return printer.bracketed(r" \odot ".join(factors), "()"), ATOM

    def operator_routine(self, letter: Letter) -> str:
        return "entrywise_product"

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return " * ".join(f"({factor})" for factor in arguments)


def _is_gram_matrix(word: Word) -> bool:
    """Tell whether the word is A A' for some word A."""
    return len(word) % 2 == 0 and word == transposed(word)


DIAG = Diag()
DIAGONAL_OF = DiagonalOf()
HADAMARD = Hadamard()
