"""Guesses at the squares that a goal is made of.

Each monomial is read in every way as a weight times `root' W root`. Roots with the same weight are then combined, as
completing the square would combine them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

from symsvd._checker.algebra import (
    Atoms,
    Monomial,
    Poly,
    Terms,
    Word,
    identity,
    is_diagonal,
    merged,
    number,
    product,
    scalars,
    total,
    word_poly,
)
from symsvd._checker.definitions import INVERSE
from symsvd._checker.members import free_members, members_of, summed_over
from symsvd._checker.order import Known, Pairing, Square, Summand, value_of
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE, Member, Shape, Space, members_in
from symsvd._model import polynomials as polys
from symsvd._model.matching import summand

_RATIOS = (Fraction(1), Fraction(-1), Fraction(2), Fraction(-2), Fraction(1, 2), Fraction(-1, 2))
_FEW_ROOTS, _MOST_ROOTS = 3, 24


class SquareForm(NamedTuple):
    """The squares `front * root' weight root`; with `closing`, their pairings with that matrix."""

    front: Summand
    weight: Known
    closing: Known | None
    shape: Shape

    def square(self, root: Poly) -> Summand:
        square = Square(root, self.weight)
        return *self.front, Pairing(square, self.closing) if self.closing else square

    def cross(self, first: Poly, second: Poly) -> Poly:
        """The symmetric form whose value on equal roots is the square."""
        inner = first.T * self.weight.poly * second
        inner = (inner + inner.T).scaled(Fraction(1, 2))
        return value_of(self.front) * ((inner * self.closing.poly).trace() if self.closing else inner)


class Squares:
    def __init__(
        self, signs: Signs, weights: Sequence[Known], fronts: Callable[[Atoms], Iterable[Summand]], shape: Shape
    ) -> None:
        """`weights` are semidefinite, and `fronts` gives what is not negative and has a given term."""
        self._signs, self._fronts, self._shape = signs, fronts, shape
        self._weights: dict[Word, list[tuple[Known, Atoms]]] = {}
        for weight in weights:
            for atoms, word in weight.poly.terms:
                self._weights.setdefault(word, []).append((weight, atoms))
        self.roots: dict[SquareForm, dict[Poly, None]] = {}

    def read(self, monomial: Monomial) -> None:
        """Notes each root whose square has the monomial."""
        atoms, word = monomial
        if self._shape != (ONE, ONE):
            for weight, taken, root in self._halves(word, self._shape[0]):
                self._note(merged(atoms, polys.inverted(taken)), weight, None, root)
            return
        self._note(atoms, Known(number(1)), None, number(1))
        for atom, _ in (item for item in atoms if item[1] > 0 and item[0][0].is_sum):
            for member, root in summed_roots(atom):
                self._note(merged(atoms, [(atom, -1)]), Known(identity(root.rows)), None, summed_over(root, [member]))
        for atom, _ in (item for item in atoms if item[1] > 0 and not item[0][0].is_scalar):
            rest = merged(atoms, [(atom, -1)])
            for closing, inside in self._openings(atom):
                for weight, taken, root in self._halves(inside, inside[0].rows):
                    others = merged(rest, polys.inverted(taken))
                    self._note(others, weight, closing, root)
                    self._note_outer_products(others, weight, root)

    def read_as_product(self, monomial: Monomial) -> None:
        """Notes the two roots of which the monomial is the cross term. Equations may hide their squares."""
        atoms, word = monomial
        for atom, _ in () if word else (item for item in atoms if item[1] > 0):
            rest = merged(atoms, [(atom, -1)])
            pairs = [(product(*atom[:at]).T, product(*atom[at:])) for at in range(1, len(atom))]
            for first, second in [*pairs, (polys.atom_power(atom), number(1))]:
                closing = None if second.cols == ONE else Known(identity(second.cols))
                form = SquareForm((), Known(identity(second.rows)), closing, second.shape)
                for root in (first, second, scalars(rest) * first, scalars(rest) * second):
                    self._add(form, root)

    def _openings(self, atom: Word) -> Iterator[tuple[Known | None, Word]]:
        if atom[0].rows == ONE:
            yield None, atom
            return
        for turned in dict.fromkeys(atom[at:] + atom[:at] for at in range(len(atom))):
            yield Known(identity(turned[0].rows)), turned
            for closing in self._plain_weights(turned[-1:]) if turned[1:] else ():
                yield closing, turned[:-1]

    def _plain_weights(self, word: Word) -> list[Known]:
        found = [weight for weight, atoms in self._weights.get(word, ()) if not atoms]
        is_evident = is_diagonal(word) and self._signs.sign(product(*word)) >= Sign.NOT_NEGATIVE
        return [Known(product(*word))] if is_evident else found

    def _halves(self, word: Word, space: Space) -> Iterator[tuple[Known, Atoms, Poly]]:
        """Each weight and root that give the word, and the scalars that the weight's term takes."""
        for middle, root in _peeled(word):
            inner = root[0].rows if root else space
            weights = [own for own in self._weights.get(middle, ()) if own[0].poly.rows == inner]
            if is_diagonal(middle) and self._signs.sign(word_poly(middle, inner)) >= Sign.NOT_NEGATIVE:
                weights.append((Known(word_poly(middle, inner)), ()))
            yield from ((weight, atoms, word_poly(root, space)) for weight, atoms in weights)
            if len(middle) == 1 and (inverted := INVERSE.argument(middle[0])):
                # An inverse X of M is X' M X.
                own = (weight for weight, _ in self._weights.get(next(iter(inverted.terms))[1], ()))
                yield from ((weight, (), product(*middle, *root)) for weight in own if weight.poly == inverted)

    def _note_outer_products(self, atoms: Atoms, weight: Known, root: Poly) -> None:
        for atom, _ in (item for item in atoms if item[1] > 0 and item[0][1:] and item[0][0].rows == ONE == root.cols):
            for closing, taken, other in self._halves(atom, ONE):
                if ONE not in (root.rows, other.rows):
                    self._note(merged(atoms, polys.inverted(((atom, 1), *taken))), weight, closing, root * other.T)

    def _note(self, atoms: Atoms, weight: Known, closing: Known | None, root: Poly) -> None:
        """Even powers of the other scalars go into the root, and the rest in front."""
        half, odd = (merged((), ((atom, divmod(n, 2)[at]) for atom, n in atoms)) for at in (0, 1))
        if all(self._signs.is_nonzero(polys.atom_power(atom)) for atom, n in half if n < 0):
            for front in self._fronts(odd):
                self._add(SquareForm(front, weight, closing, root.shape), scalars(half) * root)

    def _add(self, form: SquareForm, root: Poly) -> None:
        if len(roots := self.roots.setdefault(form, {})) < _MOST_ROOTS:
            roots[root] = None

    def completed(self, goal: Terms) -> Iterator[Summand]:
        """The squares that Cholesky's method takes out of the goal, for a few orders of the roots."""
        for form, own in self.roots.items():
            roots = list(own)
            gram = _gram(form, roots, goal) if roots[1:] else {}
            for start in range(min(len(roots), 3)) if any(a != b for a, b in gram) else ():
                order = [*range(start, len(roots)), *range(start)]
                for row in _pivot_rows(dict(gram), order):
                    yield form.square(total(form.shape, (roots[n].scaled(c) for n, c in row.items())))

    def single(self) -> Iterator[Summand]:
        return (form.square(root) for form, roots in self.roots.items() for root in roots)

    def pairs(self, is_wanted: Callable[[Poly], bool]) -> Iterator[Summand]:
        """The squares of two roots whose cross term is wanted, or which have few others beside them."""
        for form, roots in self.roots.items():
            for first, second in combinations(roots, 2):
                if len(roots) <= _FEW_ROOTS or is_wanted(form.cross(first, second)):
                    yield from (form.square(first + second.scaled(ratio)) for ratio in _RATIOS)


def summed_roots(atom: Word) -> Iterator[tuple[Member, Poly]]:
    """A member and a value at it, if the atom is the squared norm of the sum of those values."""
    over, (atoms, _) = summand((((atom, 1),), ()))
    for member in over if len(over) == 2 else ():
        root = scalars(tuple(item for item in atoms if free_members(item[0]) & set(over) == {member}))
        for word, _ in (item for item in atoms if free_members(item[0]) >= set(over) and item[0][0].rows == ONE):
            root = root * word_poly(word[len(word) // 2 :], ONE)
        if members_of(root) & set(over) == {member} and not members_in(root.rows):
            whole = summed_over(root, [member])
            if whole.T * whole == polys.atom_power(atom):
                yield member, root


def _peeled(word: Word) -> Iterator[tuple[Word, Word]]:
    """Each way to write the word as `root' middle root`."""
    root: Word = ()
    while True:
        yield word, root
        start = next((at for at, x in enumerate(word) if not x.is_diagonal), len(word))
        end = next((at for at in range(len(word), 0, -1) if not word[at - 1].is_diagonal), 0)
        if start == len(word):
            twice = next((x for x in word if word.count(x) > 1), None)
            if twice is None:
                return
            at = word.index(twice)
            word, root = word[:at] + word[at + 2 :], (twice, *root)
        elif start and word[:start] == word[end:]:
            word, root = word[start:end], word[end:] + root
        elif word[1:] and word[0] == word[-1].T:
            word, root = word[1:-1], (word[-1], *root)
        else:
            return


def _gram(form: SquareForm, roots: list[Poly], goal: Terms) -> dict[tuple[int, int], Fraction]:
    """Each term of the goal goes to the first pair of roots that gives it; squares come first."""
    gram, left = {}, dict(goal)
    for a, b in sorted(combinations_with_replacement(range(len(roots)), 2), key=lambda pair: pair[0] != pair[1]):
        monomial, c = next(iter(form.cross(roots[a], roots[b]).terms.items()), (None, 0))
        if monomial is not None and monomial in left:
            gram[a, b] = gram[b, a] = left.pop(monomial) / c / (1 if a == b else 2)
    return gram


def _pivot_rows(gram: dict[tuple[int, int], Fraction], order: list[int]) -> Iterator[dict[int, Fraction]]:
    for pivot in order:
        if (size := gram.get((pivot, pivot), 0)) > 0:
            row = {n: gram[pivot, n] / size for n in order if gram.get((pivot, n))}
            yield row
            for a, b in itertools.product(row, repeat=2):
                gram[a, b] = gram.get((a, b), 0) - size * row[a] * row[b]
