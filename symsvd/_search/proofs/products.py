"""The products of what is known not to be negative, looked up by the monomials that they hold."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import cast

from symsvd._budget import Budget
from symsvd._checker.algebra import Atoms, Monomial, Poly, Word, identity, is_diagonal, merged, product, scalars
from symsvd._checker.order import Known, Order, Pairing, Summand, shows, value_of
from symsvd._checker.signs import Sign
from symsvd._checker.spaces import ONE, Shape
from symsvd._model import polynomials as polys
from symsvd._model.polynomials import atoms_of
from symsvd._search.proofs.prover import Premises
from symsvd._search.proofs.rewriting import Rewriter


def known_values(premises: Premises) -> Iterator[Known]:
    """Each inequality; and one on known values per point also as their diagonal matrix."""
    for fact in premises.bounds:
        yield Known(fact.poly, fact)
        if not fact.poly.is_scalar and (diagonal := polys.as_diagonal(fact.poly)):
            yield Known(diagonal, fact)


class Products:
    def __init__(self, premises: Premises, goal: Poly, rewriter: Rewriter, budget: Budget) -> None:
        self._signs, self._units, self._shape = premises.signs, rewriter.units, goal.shape
        entrywise = [own for own in known_values(premises) if own.positivity(self._signs).entries >= Sign.NOT_NEGATIVE]
        self._scalars: dict[Word | None, list[tuple[Summand, Atoms]]] = {}
        self._matrices: dict[Word, list[tuple[Summand, Atoms]]] = {}
        for part in _generators(entrywise, self._evident_diagonals(premises, goal), goal.shape):
            value = value_of(part)
            for atoms, word in rewriter.reduced(dict(value.terms), value.shape, budget):
                if not value.is_scalar:
                    self._matrices.setdefault(word, []).append((part, atoms))
                elif key := self._key(atoms, value):
                    self._scalars.setdefault(key, []).append((part, atoms))

    def _evident_diagonals(self, premises: Premises, goal: Poly) -> list[Known]:
        letters = goal.letters().union(*(fact.poly.letters() for fact in (*premises.facts, *premises.bounds)))
        diagonals = polys.of_letters(x for x in sorted(letters) if x.is_diagonal)
        return [Known(own) for own in diagonals if self._signs.is_positive(own)]

    def _key(self, atoms: Atoms, value: Poly) -> Word | None:
        """A term in parameters alone would match everything, so it counts only where all terms are such."""
        own = [atom for atom, _ in atoms if atom not in self._units]
        is_all_units = atoms_of(value) <= set(self._units)
        return own[0] if own else atoms[0][0] if atoms and is_all_units else None

    def plain(self) -> list[Summand]:
        """Those of the goal's shape, with no factor beside them."""
        tables = self._scalars.values() if self._shape == (ONE, ONE) else self._matrices.values()
        return list(dict.fromkeys(part for table in tables for part, _ in table))

    def with_term(self, monomial: Monomial, most: int) -> Iterator[Summand]:
        """Those of the goal's shape that have the monomial, and at most so many scalar facts."""
        atoms, word = monomial
        if self._shape == (ONE, ONE):
            yield from self.scalars_with(atoms, most)
            return
        matrices = list(self._matrices.get(word, ()))
        if evident := self._evident(word):
            matrices.insert(0, (evident, ()))
        for part, own in matrices:
            rest = merged(atoms, polys.inverted(own))
            yield from ((*front, *part) for front in self.scalars_with(rest, most - 1))

    def _evident(self, word: Word) -> Summand:
        pieces = tuple(Known(product(x)) for x in word) or (Known(identity(self._shape[0])),)
        if is_diagonal(word):
            pieces = (Known(value_of(pieces)),)
        elif is_diagonal(word[:-1]) and word[1:]:
            pieces = Known(product(*word[:-1])), pieces[-1]
        return pieces if shows(Order.AT_LEAST, [pieces], self._signs) else ()

    def scalars_with(self, atoms: Atoms, most: int, start: Word = ()) -> Iterator[Summand]:
        if any(n < 0 and not self._signs.is_nonzero(polys.atom_power(atom)) for atom, n in atoms):
            return
        if self._signs.sign(scalars(atoms)) >= Sign.NOT_NEGATIVE:
            yield (Known(scalars(atoms)),) if atoms else ()
        # Scalars commute, so they are taken in one order.
        for atom in (atom for atom, _ in atoms if most > 0 and atom >= start):
            for part, own in self._scalars.get(atom, ()):
                rest = merged(atoms, polys.inverted(own))
                yield from ((*front, *part) for front in self.scalars_with(rest, most - 1, atom))


def _generators(known: list[Known], diagonals: list[Known], shape: Shape) -> Iterator[Summand]:
    """The facts and their short products that are scalars, or have the goal's shape."""
    flipped = [Known(own.poly.T, own.fact) for own in known]
    every = list(dict.fromkeys([*known, *flipped]))
    matrices = [own for own in every if ONE not in own.poly.shape]
    spaces = dict.fromkeys(space for own in every for space in own.poly.shape if space != ONE)
    vectors = [own for own in every if own.poly.cols == ONE != own.poly.rows]
    vectors += [Known(polys.ones(space)) for space in spaces]
    columns: list[Summand] = [(v,) for v in vectors]
    columns += [(m, v) for m in (*matrices, *diagonals) for v in vectors if m.poly.cols == v.poly.rows]
    yield from ((own,) for own in known if own.poly.is_scalar)
    for column in columns:
        space = value_of(column).rows
        others = vectors if column[1:] else vectors[: vectors.index(cast(Known, column[0])) + 1]
        yield from ((Known(u.poly.T, u.fact), *column) for u in others if u.poly.rows == space)
        if shape == (space, ONE):
            yield column
        elif shape[0] == space:
            yield from ((*column, Known(u.poly.T, u.fact)) for u in vectors if u.poly.rows == shape[1])
    for first, second in itertools.product(matrices, repeat=2):
        if first.poly.shape == second.poly.shape:
            yield (Pairing(first, second),)
        if (first.poly.rows, second.poly.cols) == shape and first.poly.cols == second.poly.rows:
            yield first, second
    yield from ((own,) for own in matrices if own.poly.shape == shape)
