"""The products of what is known not to be negative, looked up by the monomials that they hold.

From a >= 0 and b >= 0, entry by entry, follow a'b >= 0, a b' >= 0, and so on. Each such product is a part: a tuple of
factors whose signs the checker can confirm.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, identity, product, scalars
from symsvd._checker.letters import Atoms, Monomial, Word, is_diagonal
from symsvd._checker.normal_form import merged
from symsvd._checker.order import Known, Order, Pairing, Summand, shows, value_of
from symsvd._checker.signs import Sign
from symsvd._checker.spaces import ONE, Shape
from symsvd._model import polynomials as polys
from symsvd._model.polynomials import atoms_of
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.rewriting import Rewriter


class _Entry(NamedTuple):
    """A product that is not negative, with the atoms of the monomial under which it is filed."""

    part: Summand
    atoms: Atoms


def bounded_values(premises: Premises) -> Iterator[Known]:
    """Yield the value of each inequality; and for one on known values per point, also their diagonal matrix."""
    for fact in premises.bounds:
        yield Known(fact.poly, fact)
        if not fact.poly.is_scalar and (diagonal := polys.as_diagonal(fact.poly)):
            yield Known(diagonal, fact)


class Products:
    """An index of the short products of inequalities that are scalars or have the goal's shape."""

    def __init__(self, premises: Premises, goal: Poly, rewriter: Rewriter, budget: Budget) -> None:
        self._signs = premises.signs
        self._units = rewriter.units
        self._shape = goal.shape
        # A product is filed once for each of its monomials: a scalar under one atom of that, a matrix under the word.
        self._scalars_by_atom: dict[Word, list[_Entry]] = {}
        self._matrices_by_word: dict[Word, list[_Entry]] = {}
        values = bounded_values(premises)
        entrywise = [known for known in values if known.positivity(self._signs).entries >= Sign.NOT_NEGATIVE]
        for part in _short_products(entrywise, self._positive_diagonals(premises, goal), goal.shape):
            value = value_of(part)
            for atoms, word in rewriter.reduce_terms(dict(value.terms), value.shape, budget):
                if not value.is_scalar:
                    self._matrices_by_word.setdefault(word, []).append(_Entry(part, atoms))
                elif key := self._filing_atom(atoms, value):
                    self._scalars_by_atom.setdefault(key, []).append(_Entry(part, atoms))

    def without_factors(self) -> list[Summand]:
        """List the products of the goal's shape, with no further scalar factors in front."""
        index = self._scalars_by_atom if self._shape == (ONE, ONE) else self._matrices_by_word
        return list(dict.fromkeys(entry.part for entries in index.values() for entry in entries))

    def with_monomial(self, monomial: Monomial, most_facts: int) -> Iterator[Summand]:
        """Yield the products of the goal's shape that hold the monomial, and have at most so many indexed factors."""
        atoms, word = monomial
        if self._shape == (ONE, ONE):
            yield from self.scalars_with(atoms, most_facts)
            return
        entries = list(self._matrices_by_word.get(word, ()))
        evident = self._as_evident_product(word)
        if evident:
            entries.insert(0, _Entry(evident, ()))
        for entry in entries:
            other_atoms = merged(atoms, polys.inverted(entry.atoms))
            for scalar_factors in self.scalars_with(other_atoms, most_facts - 1):
                yield (*scalar_factors, *entry.part)

    def scalars_with(self, atoms: Atoms, most_facts: int, first_atom: Word = ()) -> Iterator[Summand]:
        """Yield the scalar products that have a term with these atoms, and at most so many indexed factors.

        Scalars commute, so they are taken in one order: no factor is filed under an atom before `first_atom`.
        """
        if any(power < 0 and not self._signs.is_nonzero(polys.atom_power(atom)) for atom, power in atoms):
            return
        if self._signs.sign(scalars(atoms)) >= Sign.NOT_NEGATIVE:
            yield (Known(scalars(atoms)),) if atoms else ()
        if most_facts <= 0:
            return
        for atom, _ in atoms:
            if atom < first_atom:
                continue
            for entry in self._scalars_by_atom.get(atom, ()):
                other_atoms = merged(atoms, polys.inverted(entry.atoms))
                for other_factors in self.scalars_with(other_atoms, most_facts - 1, atom):
                    yield (*other_factors, *entry.part)

    def _positive_diagonals(self, premises: Premises, goal: Poly) -> list[Known]:
        """List the diagonal letters in play that the signs show to be positive."""
        letters = goal.letters().union(*(fact.poly.letters() for fact in (*premises.facts, *premises.bounds)))
        diagonals = [product(letter) for letter in sorted(letters) if letter.is_diagonal]
        return [Known(diagonal) for diagonal in diagonals if self._signs.is_positive(diagonal)]

    def _filing_atom(self, atoms: Atoms, value: Poly) -> Word | None:
        """Pick the atom under which one term of a scalar is filed.

        The rewriter's units are the atoms that may be divided by. A term in units alone would match everything, so it
        is filed only where all the scalar's terms are such.
        """
        for atom, _ in atoms:
            if atom not in self._units:
                return atom
        if atoms and atoms_of(value).issubset(self._units):
            first_atom, _ = atoms[0]
            return first_atom
        return None

    def _as_evident_product(self, word: Word) -> Summand | None:
        """Split a word into factors whose signs show, without any fact, that its entries are not negative."""
        factors: Summand
        if not word:
            factors = (Known(identity(self._shape[0])),)
        elif is_diagonal(word):
            factors = (Known(product(*word)),)
        elif len(word) > 1 and is_diagonal(word[:-1]):
            factors = Known(product(*word[:-1])), Known(product(word[-1]))
        else:
            factors = tuple(Known(product(letter)) for letter in word)
        return factors if shows(Order.AT_LEAST, [factors], self._signs) else None


def _transposed(known: Known) -> Known:
    return Known(known.poly.T, known.fact)


def _short_products(values: list[Known], diagonals: list[Known], shape: Shape) -> Iterator[Summand]:
    """Yield those of the values and their short products that are scalars or have the shape."""
    both_ways = list(dict.fromkeys([*values, *map(_transposed, values)]))
    matrices = [known for known in both_ways if ONE not in known.poly.shape]
    vectors = [known for known in both_ways if known.poly.cols == ONE and known.poly.rows != ONE]
    spaces = dict.fromkeys(space for known in both_ways for space in known.poly.shape)
    vectors += [Known(polys.ones(space)) for space in spaces if space != ONE]

    yield from ((known,) for known in values if known.poly.is_scalar)
    for vector in vectors:
        # An inner product is symmetric, so each pair is taken once.
        partners = vectors[: vectors.index(vector) + 1]
        yield from _products_with_column((vector,), partners, vectors, shape)
    for matrix, vector in itertools.product([*matrices, *diagonals], vectors):
        if matrix.poly.cols == vector.poly.rows:
            yield from _products_with_column((matrix, vector), vectors, vectors, shape)
    for first, second in itertools.product(matrices, repeat=2):
        if first.poly.shape == second.poly.shape:
            yield (Pairing(first, second),)
        if (first.poly.rows, second.poly.cols) == shape and first.poly.cols == second.poly.rows:
            yield first, second
    yield from ((matrix,) for matrix in matrices if matrix.poly.shape == shape)


def _products_with_column(
    column: Summand, partners: list[Known], vectors: list[Known], shape: Shape
) -> Iterator[Summand]:
    """Yield a column's inner products with the partners; then itself or its outer products, if they have the shape."""
    space = value_of(column).rows
    rows, cols = shape
    for partner in partners:
        if partner.poly.rows == space:
            yield (_transposed(partner), *column)
    if rows != space:
        return
    if cols == ONE:
        yield column
        return
    for vector in vectors:
        if vector.poly.rows == cols:
            yield (*column, _transposed(vector))
