"""Writes polynomials as the trees that a person would write, in matrix notation or in index notation.

This file arranges the terms, and the scalars and the fraction line of each term. `word_to_tree.py` writes the products
of letters. Nothing here is trusted: `checked_printer.py` checks each tree before it is shown.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum, auto
from fractions import Fraction
from itertools import chain

from symsvd._checker.algebra import Poly, identity, scalars
from symsvd._checker.definitions import INVERSE
from symsvd._checker.letters import Atoms, Letter, Word, transposed
from symsvd._checker.members import bound_by, members_of, renamed
from symsvd._checker.spaces import ONE, Member, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT, indices_of
from symsvd._model.functions.matrices import EYE
from symsvd._model.matching import summand
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._printing.word_to_tree import FreeIndices, WordBuilder
from symsvd._syntax import tree
from symsvd._syntax.tree import UNITY, Call, Node, Number, SignedTerm, Size, plus, times

# This sorts after the name of any index.
_NO_INDEX = "~"


class Notation(StrEnum):
    """Whether products over points are written as sums with indices, or as products of matrices."""

    INDEX = auto()
    MATRIX = auto()


class TreeBuilder(WordBuilder):
    """Builds the trees of polynomials, in the names of one scope. `aliases` name the values of functions."""

    def __init__(self, scope: Scope, aliases: Mapping[Letter, str] | None = None) -> None:
        super().__init__(scope, aliases)
        # The members that are free in the whole formula. Its sums must not use their names.
        self._free_members: frozenset[Member] = frozenset()

    def avoiding(self, members: Iterable[Member]) -> TreeBuilder:
        """Return a copy whose sums do not use the names of these members either."""
        builder = copy.copy(self)
        builder._free_members = self._free_members.union(members)
        return builder

    # Polynomials

    def summed(self, poly: Poly, free: FreeIndices) -> Node:
        """Write a polynomial with sums that avoid the `free` indices, or in matrix notation if `free` is None."""
        return plus(self._terms(poly, free))

    def matrix(self, poly: Poly, collect: Collection[Letter] = ()) -> Node:
        """Write a polynomial in matrix notation. The terms in each unknown of `collect` are gathered: (K + I) alpha."""
        terms: list[SignedTerm] = []
        rest = poly
        for unknown in collect:
            parts = None if unknown.is_scalar else polys.linear_parts(rest, unknown)
            if not parts:
                continue
            with_unknown = polys.with_letters(rest, {unknown})
            first = parts[0]
            if len(parts) == 1 and len(first.left.terms) > 1 and first.right == identity(rest.cols):
                terms.append((1, self._gathered(first.left, first.unknown)))
            else:
                terms += self._terms(with_unknown, free=None)
            rest = rest - with_unknown
        return plus(terms + self._terms(rest, free=None))

    def _gathered(self, coefficient: Poly, unknown: Letter) -> Node:
        """Write `coefficient * unknown`, with the scalars that all terms share in front of the bracket."""
        common = _common_atoms(coefficient)
        bracket = self.matrix(scalars(polys.inverted(common)) * coefficient)
        in_front = [self.matrix(scalars(common))] if common else []
        return times(*in_front, bracket, self._letter(unknown))

    def entries(self, sides: list[Poly], wanted: Sequence[str]) -> list[Poly]:
        """Pick the same entry of values of one shape, by an index for rows and for columns that are points.

        The indices are taken from `wanted` where they fit. An entry that is a row is returned as a column.
        """
        taken = set(free_indices_in(sides))
        for _axis in ("rows", "columns"):
            if any(map(self._has_indexed_rows, _first_letters(sides))):
                index = self._index_for_rows(sides[0].rows, wanted, taken)
                taken.add(index)
                sides = [self._indices.unit(index).T * side for side in sides]
            sides = [side.T for side in sides]
        if taken and sides[0].rows == ONE:
            return [side.T for side in sides]
        return sides

    def _index_for_rows(self, rows: Space, wanted: Sequence[str], taken: Collection[str]) -> str:
        """Choose an index that runs over the rows and is not taken: one of `wanted` if possible."""
        for index in wanted:
            if index not in taken and self._scope.space_of(index) == rows:
                return index
        return self._unused_index(rows, taken)

    def _sum_over_members(self, letter: Letter, free: FreeIndices) -> Node:
        """Write a sum over members, with the first of the author's indices that are not in use around it."""
        renaming = self._scope.first_members_for(bound_by(letter), self._free_members | letter.free)
        members = renaming.values()
        body = self.avoiding(members).summed(renamed(letter.arguments[0], renaming), free)
        return tree.summed(tuple(member.name for member in members), body)

    # Terms

    def _terms(self, poly: Poly, free: FreeIndices) -> list[SignedTerm]:
        """Write each term as its sign, 1 or -1, and the tree of the term without that sign."""
        builder = self.avoiding(members_of(poly)) if self._scope.families else self
        terms = []
        for (atoms, word), coefficient in poly.terms.items():
            sign = 1 if coefficient > 0 else -1
            terms.append((sign, builder._term(abs(coefficient), atoms, word, poly.rows, free)))
        return terms

    def _term(self, coefficient: Fraction, atoms: Atoms, word: Word, rows: Space, free: FreeIndices) -> Node:
        """Write one monomial with its positive coefficient.

        Its factors are sorted into three lists. Numbers, sizes and known scalars are the `constants`, and negative
        powers the `divisors`. The rest is the `body`, which ends in the word.
        """
        constants = _unless_one(coefficient.numerator)
        divisors = _unless_one(coefficient.denominator)
        body: list[Node] = []
        for atom, exponent in sorted(atoms, key=lambda power: self._place_in_term(power[0])):
            inverted = INVERSE.argument(atom[0]) if atom[0].is_scalar else None
            if inverted is not None:
                base = self.matrix(inverted)
                exponent = -exponent
            else:
                base = self._atom(atom, free)
                if base == UNITY:
                    continue
            factor = tree.raised(base, abs(exponent))
            if exponent < 0:
                divisors.append(factor)
            elif self._is_constant(atom):
                constants.append(factor)
            else:
                body.append(factor)

        if word:
            body += tree.factors_of(self._word_or_sum(word, free))
        elif rows != ONE:
            body.append(EYE.call(rows))
        elif len(body) == 1:
            # An inner product that stands alone needs no brackets.
            body = list(tree.factors_of(body[0]))
        return _as_fraction(constants, body, divisors)

    def _is_constant(self, atom: Word) -> bool:
        """Tell whether an atom is a size, or a single letter that is no sum and no unknown."""
        if polys.is_size(atom):
            return True
        return len(atom) == 1 and not atom[0].is_sum and not self._is_unknown(atom[0])

    def _is_unknown(self, letter: Letter) -> bool:
        symbol = self._symbol(letter)
        return symbol is not None and symbol.role in UNKNOWN_ROLES

    def _place_in_term(self, atom: Word) -> tuple[bool, bool, list[int], Word]:
        """Make the key that puts sizes first, then scalars, then inner products, each in the order of declaration."""
        is_compound = len(atom) > 1 or atom[0].is_sum
        return not polys.is_size(atom), is_compound, sorted(self._declaration_positions(atom)), atom

    def _declaration_positions(self, word: Word) -> list[int]:
        return [self._scope.position(letter.name) for letter in word]

    def _word_or_sum(self, word: Word, free: FreeIndices) -> Node:
        return self._sum_over_members(word[0], free) if word[0].is_sum else self._word(word, free)

    # Atoms

    def _atom(self, atom: Word, free: FreeIndices) -> Node:
        """Write a scalar: a sum over members, a size, a 1 x 1 product or a trace."""
        if atom[0].is_sum:
            return self._sum_over_members(atom[0], free)
        if polys.is_size(atom):
            _, ones = atom
            return Size(ones.rows)
        if atom[0].rows == ONE:
            return self._word(min(atom, transposed(atom), key=self._cost_of_orientation), free)
        return self._trace(atom, free)

    def _cost_of_orientation(self, atom: Word) -> tuple[bool, bool, int, list[int]]:
        """Make the key that chooses between a 1 x 1 product and its transpose.

        The better one starts with its index, or else with what is known, or else has fewer transposes inside.
        """
        first_index = UNIT.index_of(atom[0]) or _NO_INDEX
        last_index = UNIT.index_of(atom[-1]) or _NO_INDEX
        inner_transposes = _count_transposes(atom[1:-1])
        return first_index > last_index, self._is_unknown(atom[0]), inner_transposes, self._declaration_positions(atom)

    def _trace(self, atom: Word, free: FreeIndices) -> Node:
        """Write a trace with `tr`. In index notation it is a sum over the diagonal, if a factor has indexed rows."""
        rotations = [*_rotations(atom), *_rotations(transposed(atom))]
        best = min(rotations, key=self._cost_of_rotation)
        if free is not None:
            for rotation in (best, *rotations):
                first = rotation[0]
                if not first.is_diagonal and self._has_indexed_rows(first):
                    index = self._unused_index(first.rows, free)
                    basis_vector = UNIT.at(index, first.rows)
                    return tree.Sum(index, self._word((basis_vector.T, *rotation, basis_vector), {*free, index}))
        return Call("tr", (self._word(best, free=None),))

    def _cost_of_rotation(self, word: Word) -> tuple[int, bool, int]:
        """Make the key that chooses a form of a trace: few transposes, one of them first, and an early name first."""
        return _count_transposes(word), not word[0].transposed, self._scope.position(word[0].name)


def free_indices_in(values: Iterable[Poly]) -> Collection[str]:
    """Find the indices whose basis vectors stand in the values."""
    return indices_of(chain.from_iterable(value.letters() for value in values))


def _first_letters(values: Iterable[Poly]) -> list[Letter]:
    """List the first letter of each term's word. For a sum over members, it is that of what is summed."""
    letters = []
    for value in values:
        for monomial in value.terms:
            _members, (_atoms, word) = summand(monomial)
            if word:
                letters.append(word[0])
    return letters


def _common_atoms(poly: Poly) -> Atoms:
    """Find the positive powers of atoms that every term has."""
    first, *rest = (atoms for atoms, _ in poly.terms)
    positive_powers = ((atom, exponent) for atom, exponent in first if exponent > 0)
    return tuple(power for power in positive_powers if all(power in atoms for atoms in rest))


def _rotations(word: Word) -> list[Word]:
    return [word[start:] + word[:start] for start in range(len(word))]


def _count_transposes(word: Word) -> int:
    return sum(1 for letter in word if letter.transposed)


def _unless_one(whole_number: int) -> list[Node]:
    """List the factors of a term for a whole number: the number, or none for 1."""
    return [] if whole_number == 1 else [Number(Fraction(whole_number))]


def _as_fraction(constants: list[Node], body: list[Node], divisors: list[Node]) -> Node:
    """Put the factors of a term together, with one fraction line if there are divisors."""
    match body:
        case [tree.Quotient(numerator, denominator)]:
            body = [] if numerator == UNITY else [numerator]
            divisors = [*divisors, denominator]
    if not divisors:
        return _product(constants + body)
    denominator = times(*divisors)
    # The body follows the fraction in 1/2 w'w, and in 1/gamma sum_i e_i.
    if body and (all(isinstance(divisor, Number) for divisor in divisors) or isinstance(body[-1], tree.Sum)):
        return _product([tree.Quotient(times(*constants), denominator), *body])
    return tree.Quotient(_product(constants + body), denominator)


def _product(factors: list[Node]) -> Node:
    """Multiply the factors. Unlike `times`, this keeps an inner product among them in its brackets."""
    return tree.Product(tuple(factors)) if len(factors) > 1 else times(*factors)
