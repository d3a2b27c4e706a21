"""Works out signs from the assumptions, and so what may be cancelled or inverted."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from symsvd._checker.algebra import Poly, product, scalars
from symsvd._checker.definitions import INVERSE, NORM, ROOT
from symsvd._checker.letters import Letter, Monomial, Word, is_diagonal, transposed
from symsvd._checker.members import generic, generic_atom, generic_letter
from symsvd._checker.normal_form import merged


class Sign(IntEnum):
    """What is known of a value. The sign of a product is the least of its factors' signs."""

    UNKNOWN = -1
    NOT_NEGATIVE = 0
    POSITIVE = 1


@dataclass(frozen=True)
class Signs:
    """Scalars and diagonal matrices assumed positive, scalars assumed nonzero, and inverses assumed to exist.

    What is assumed of one member of a family is assumed of all. A method that answers False only says "not known".
    """

    positive: frozenset[Letter] = frozenset()
    nonzero: tuple[Poly, ...] = ()
    inverses: frozenset[Letter] = frozenset()

    def is_nonzero(self, scalar: Poly) -> bool:
        if len(scalar.terms) == 1:
            [(atoms, _)] = scalar.terms
            return all(self._atom_is_nonzero(atom) for atom, _ in atoms)
        if self.is_positive(scalar) or self.is_positive(-scalar):
            return True
        return any(self._is_multiple(generic(scalar), generic(known)) for known in self.nonzero)

    def is_positive(self, poly: Poly) -> bool:
        return self.sign(poly) is Sign.POSITIVE

    def sign(self, poly: Poly) -> Sign:
        """Work out the sign of a scalar, or of the entries on the diagonal of a diagonal matrix, term by term."""
        signs = {
            self._monomial_sign(monomial) if coefficient > 0 else Sign.UNKNOWN
            for monomial, coefficient in poly.terms.items()
        }
        return Sign.UNKNOWN if Sign.UNKNOWN in signs else max(signs, default=Sign.NOT_NEGATIVE)

    def is_invertible(self, poly: Poly) -> bool:
        """Tell whether a value has an inverse, by its sign or because each of its diagonal factors has one."""
        if poly.is_scalar:
            return self.is_nonzero(poly)
        if self.is_positive(poly) or self.is_positive(-poly):
            return True
        if len(poly.terms) != 1:
            return False
        [(atoms, word)] = poly.terms
        return self.is_nonzero(scalars(atoms)) and all(map(self._is_invertible_diagonal, word))

    def grants(self, inverse: Letter) -> bool:
        """Tell whether the letter for an inverse is known to stand for one that exists."""
        return generic_letter(inverse) in self._generic_inverses or self.is_invertible(inverse.arguments[0])

    def _is_invertible_diagonal(self, letter: Letter) -> bool:
        is_an_inverse = generic_letter(letter) in self._generic_inverses
        has_an_inverse = generic(product(letter)) in self._inverted_values
        return letter.is_diagonal and (is_an_inverse or has_an_inverse or self._is_positive_letter(letter))

    @cached_property
    def _inverted_values(self) -> set[Poly]:
        return {generic(inverse.arguments[0]) for inverse in self.inverses}

    @cached_property
    def _generic_inverses(self) -> set[Letter]:
        return set(map(generic_letter, self.inverses))

    @cached_property
    def _positivity_by_letter(self) -> dict[Letter, bool]:
        """Remember the answers, since definitions can use each other many times over."""
        return dict.fromkeys(map(generic_letter, self.positive), True)

    def _is_positive_letter(self, letter: Letter) -> bool:
        """Tell whether a letter is assumed positive, is a root, or is the sum or the inverse of a positive value."""
        letter = generic_letter(letter)
        if letter not in self._positivity_by_letter:
            inside = letter.arguments[0] if letter.is_sum else INVERSE.argument(letter)
            is_root = ROOT.argument(letter) is not None
            self._positivity_by_letter[letter] = is_root or (inside is not None and self.is_positive(inside))
        return self._positivity_by_letter[letter]

    def _monomial_sign(self, monomial: Monomial) -> Sign:
        atoms, word = monomial
        return min([self._diagonal_sign(word), *(self._atom_sign(atom, power) for atom, power in atoms)])

    def _diagonal_sign(self, word: Word) -> Sign:
        """Work out the sign of a product of diagonal matrices. One of unknown sign must stand as a square."""
        if not is_diagonal(word):
            return Sign.UNKNOWN
        unsigned = [letter for letter in word if not self._is_positive_letter(letter)]
        if any(unsigned.count(letter) % 2 == 1 for letter in unsigned):
            return Sign.UNKNOWN
        return Sign.NOT_NEGATIVE if unsigned else Sign.POSITIVE

    def _atom_sign(self, atom: Word, power: int) -> Sign:
        """Work out the sign of a power of an atom. An even power, a sum of squares and a norm are never negative."""
        if self._atom_is_positive(atom):
            return Sign.POSITIVE
        first = atom[0]
        is_sum_of_squares = len(atom) % 2 == 0 and atom == transposed(atom)
        if power % 2 == 0 or is_sum_of_squares or NORM.argument(first) is not None:
            return Sign.POSITIVE if self._atom_is_nonzero(atom) else Sign.NOT_NEGATIVE
        if first.is_sum and first.is_scalar and power > 0:
            return self.sign(first.arguments[0])
        return self._diagonal_sign(atom[1:-1]) if _is_sum_of_entries(atom) else Sign.UNKNOWN

    def _atom_is_positive(self, atom: Word) -> bool:
        if _is_sum_of_entries(atom):
            return self._diagonal_sign(atom[1:-1]) is Sign.POSITIVE
        return len(atom) == 1 and self._is_positive_letter(atom[0])

    def _atom_is_nonzero(self, atom: Word) -> bool:
        return self._atom_is_positive(atom) or generic_atom(atom) in self._nonzero_atoms

    @cached_property
    def _nonzero_atoms(self) -> set[Word]:
        """Collect the factors of the products that are assumed nonzero."""
        nonzero_atoms: set[Word] = set()
        for known in self.nonzero:
            if len(known.terms) == 1:
                [(atoms, _)] = known.terms
                nonzero_atoms.update(generic_atom(atom) for atom, _ in atoms)
        return nonzero_atoms

    def _is_multiple(self, scalar: Poly, known: Poly) -> bool:
        """Tell whether `scalar` is `known` times a nonzero monomial."""
        if not known or len(scalar.terms) != len(known.terms):
            return False
        (first_atoms, _), first_coefficient = next(iter(known.terms.items()))
        reciprocal = [(atom, -power) for atom, power in first_atoms]
        for (atoms, _), coefficient in scalar.terms.items():
            ratio = scalars(merged(atoms, reciprocal), coefficient / first_coefficient)
            if ratio * known == scalar and self.is_nonzero(ratio):
                return True
        return False


def _is_sum_of_entries(atom: Word) -> bool:
    """Tell whether the atom has the form 1'M1."""
    return len(atom) > 1 and atom[0].is_ones and atom[-1].is_ones and atom[0].transposed
