"""Entrywise products, and the diagonal of a matrix."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator
from functools import partial, reduce
from typing import TYPE_CHECKING

from symsvd._checker.algebra import (
    Kind,
    Letter,
    Poly,
    Word,
    identity,
    number,
    product,
    scalars,
    total,
    transposed,
    word_poly,
)
from symsvd._checker.definitions import DIAGONAL
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal, bounded
from symsvd._model.functions.base import Arithmetic, Entries, Function, Law, bound
from symsvd._model.functions.entries import UNIT
from symsvd._model.functions.matrices import DIAG
from symsvd._syntax import tree
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer, described
from symsvd._syntax.tree import Call, Node

if TYPE_CHECKING:
    from symsvd._model.scope import Scope


def _outer_factors(word: Word, shape: Shape) -> tuple[Poly, Poly] | None:
    """u and v, if the word is u v'."""
    if ONE in shape:
        return (word_poly(word, ONE), number(1)) if shape[1] == ONE else (number(1), product(*word).T)
    cut = next((at for at, x in enumerate(word) if x.rows == ONE), None)
    return None if cut is None else (product(*word[:cut]), product(*word[cut:]).T)


def _between_diagonals(word: Word, shape: Shape) -> tuple[Poly, Word, Poly]:
    solid = [at for at, x in enumerate(word) if not x.is_diagonal]
    start, end = (solid[0], solid[-1] + 1) if solid else (len(word), len(word))
    return word_poly(word[:start], shape[0]), word[start:end], word_poly(word[end:], shape[1])


def _vectors_with_diagonals(letters: list[Letter], space: Space) -> Iterator[tuple[Poly, Poly]]:
    """The vectors on the space that are in play, each with its diagonal matrix."""
    yield polys.ones(space), identity(space)
    diagonals = [x for x in letters if x.is_diagonal and x.rows == space]
    for x in diagonals:
        vector = DIAGONAL.argument(x)
        yield vector or product(x) * polys.ones(space), product(x)
        # As a multiplier stands beside the labels.
        yield from ((product(y) * vector, product(x, y)) for y in diagonals if vector and not y.definition)


class DiagonalOf(Function):
    """What `diag` of a square matrix stands for."""

    name, can_be_typed = polys.DIAGONAL_OF_A_MATRIX, False

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [square] = arguments
        parts = (scalars(a, c) * self._of_word(scope, word, square.shape) for (a, word), c in square.terms.items())
        return total((square.rows, ONE), parts)

    def _of_word(self, scope: Scope, word: Word, shape: Shape) -> Poly:
        if outer := _outer_factors(word, shape):
            return HADAMARD.of(scope, *outer)
        left, core, right = _between_diagonals(word, shape)
        if not core:
            return left * polys.ones(shape[0])
        if cut := next((at for at, x in enumerate(core) if DIAG.gave(x)), None):
            # diag(A diag(v) B') is (A .* B) v.
            both = HADAMARD.of(scope, product(*core[:cut]), product(*core[cut + 1 :]).T)
            return left * right * both * core[cut].arguments[0]
        if len(core) == 1 and HADAMARD.gave(core[0]):
            return left * right * HADAMARD.of(scope, *(self.of(scope, own) for own in core[0].arguments))
        return (
            left * right * self.make(scope, (product(*min(core, transposed(core))),), ((shape[0], ONE), Kind.GENERAL))
        )

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        name = "the definition of the diagonal"
        for x in self.among(letters):
            [square] = x.arguments
            for vector, diagonal in _vectors_with_diagonals(letters, x.rows):
                yield Law(name, vector.T * product(x), (diagonal * square).trace(), False)
            for unit in polys.of_letters(own for own in UNIT.among(letters) if own.rows == x.rows):
                yield Law(name, unit.T * product(x), unit.T * square * unit)
        for x in (x for x in HADAMARD.among(letters) if self.among(letters)):
            for own in dict.fromkeys([x, x.T]):
                first, second = HADAMARD.halves(scope, own)
                for vector, diagonal in _vectors_with_diagonals(letters, own.cols):
                    yield Law(name, product(own) * vector, self.of(scope, first * diagonal * second.T), False)

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        return [DIAG.of(scope, outer)]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arguments[0].diagonal()[:, None]

    def written(self, x: Letter, arguments: tuple[Node, ...]) -> Node:
        return Call(DIAG.name, arguments)

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"ops.diagonal_of({arguments[0]})"


class Hadamard(Function):
    """A letter is left only for full matrices: a vector or a diagonal factor scales rows or columns."""

    name, arity = tree.ENTRYWISE_PRODUCT, (2, 1000)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        return reduce(partial(self._of_two, scope), arguments)

    def _of_two(self, scope: Scope, first: Poly, second: Poly) -> Poly:
        if first.is_scalar or second.is_scalar:
            return scope.work.multiply(first, second)
        if first.shape != second.shape:
            raise Refusal(f"cannot multiply {described(first.shape)} and {described(second.shape)} entry by entry")
        scope.work.spend(20 * len(first.terms) * len(second.terms))
        products = (
            scalars(atoms, c) * scalars(more, d) * self._of_words(scope, sorted([a, b]), first.shape)
            for (atoms, a), c in first.terms.items()
            for (more, b), d in second.terms.items()
        )
        return bounded(total(first.shape, products))

    def _of_words(self, scope: Scope, words: list[Word], shape: Shape) -> Poly:
        for word, other in (words, words[::-1]):
            if outer := _outer_factors(word, shape):
                return DIAG.of(scope, outer[0]) * word_poly(other, shape[0]) * DIAG.of(scope, outer[1])
        (a, first, b), (c, second, d) = (_between_diagonals(word, shape) for word in words)
        if not (first and second):
            return a * b * c * d * DIAG.of(scope, DIAGONAL_OF.of(scope, word_poly(first or second, shape[0])))
        factors = sorted(own for word in (first, second) for own in self._factors(word))
        flipped = sorted(map(transposed, factors))
        chosen = tuple(product(*word) for word in min(factors, flipped))
        value = self.make(scope, chosen, (chosen[0].shape, Kind.SYMMETRIC if factors == flipped else Kind.GENERAL))
        return a * c * (value if factors <= flipped else value.T) * b * d

    def _factors(self, word: Word) -> list[Word]:
        if word[1:] or not self.gave(word[0]):
            return [word]
        return [next(iter((own.T if word[0].transposed else own).terms))[1] for own in word[0].arguments]

    def halves(self, scope: Scope, x: Letter) -> tuple[Poly, Poly]:
        """The letter's first factor, and the product of the others."""
        first, *rest = (product(*word) for word in self._factors((x,)))
        return first, self.of(scope, *rest)

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        name, units = "the definition of the entrywise product", polys.of_letters(UNIT.among(letters))
        for x in self.among(letters):
            first, second = self.halves(scope, x)
            rows, cols = (list(_vectors_with_diagonals(letters, space)) for space in x.shape)
            for (u, left), (v, right) in itertools.product(rows, cols):
                yield Law(name, u.T * product(x) * v, (left * first * right * second.T).trace(), False)
            for own in dict.fromkeys([x, x.T]):
                a, b = self.halves(scope, own)
                for u, (v, weights) in itertools.product(units, _vectors_with_diagonals(letters, own.cols)):
                    if u.rows == own.rows:
                        yield Law(name, u.T * product(own) * v, u.T * a * weights * b.T * u, False)
            for u, v in itertools.product(units, repeat=2):
                if (u.rows, v.rows) == x.shape:
                    yield Law(name, u.T * product(x) * v, (u.T * first * v) * (u.T * second * v))

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for x in self.among(letters):
            if all(len(word) % 2 == 0 and word == transposed(word) for word in self._factors((x,))):
                yield bound("Schur's product theorem", product(x), order=Order.SEMIDEFINITE)

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        return [self.of(scope, outer, *x.arguments[:n], *x.arguments[n + 1 :]) for n in range(len(x.arguments))]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return reduce(operator.mul, arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.bracketed(r" \odot ".join(printer.at_least(part, POWER) for part in arguments), "()"), ATOM

    def operator_routine(self, x: Letter) -> str:
        return "entrywise_product"

    def array_code(self, x: Letter, *arguments: str) -> str:
        return " * ".join(f"({own})" for own in arguments)


DIAGONAL_OF, HADAMARD = DiagonalOf(), Hadamard()
