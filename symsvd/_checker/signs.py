"""What the assumptions say about signs, and so about what may be cancelled."""

from __future__ import annotations

from dataclasses import dataclass

from symsvd._checker.algebra import Atoms, Letter, Poly, Word, is_diagonal, merged, scalars, transposed


@dataclass(frozen=True)
class Signs:
    """Scalars and diagonal matrices assumed positive, and scalars assumed nonzero."""

    positive: frozenset[Letter] = frozenset()
    nonzero: tuple[Poly, ...] = ()

    def is_nonzero(self, scalar: Poly) -> bool:
        if len(scalar.terms) == 1:
            [(atoms, _)] = scalar.terms
            return all(self._atom_is_nonzero(atom) for atom, _ in atoms)
        return (
            self.is_positive(scalar)
            or self.is_positive(-scalar)
            or any(self._is_multiple(scalar, known) for known in self.nonzero)
        )

    def is_positive(self, poly: Poly) -> bool:
        """For a scalar or a diagonal matrix: no term can be negative, and one is surely positive."""
        least = [
            min(self._sign(atoms), self._diagonal_sign(word), 1 if coefficient > 0 else -1)
            for (atoms, word), coefficient in poly.terms.items()
        ]
        return 1 in least and -1 not in least

    # The three methods below answer 1 for "positive", 0 for "not negative" and -1 for "unknown".

    def _sign(self, atoms: Atoms) -> int:
        return min((self._atom_sign(atom, power) for atom, power in atoms), default=1)

    def _diagonal_sign(self, word: Word) -> int:
        doubtful = [x for x in word if x not in self.positive]
        if not is_diagonal(word) or any(doubtful.count(x) % 2 for x in doubtful):
            return -1
        return 0 if doubtful else 1

    def _atom_sign(self, atom: Word, power: int) -> int:
        if self._atom_is_positive(atom):
            return 1
        sum_of_squares = len(atom) % 2 == 0 and atom == transposed(atom)
        if power % 2 == 0 or sum_of_squares:
            return 1 if self._atom_is_nonzero(atom) else 0
        return self._diagonal_sign(atom[1:-1]) if _is_sum_of_entries(atom) else -1

    def _atom_is_positive(self, atom: Word) -> bool:
        if _is_sum_of_entries(atom):
            return self._diagonal_sign(atom[1:-1]) == 1
        return len(atom) == 1 and atom[0] in self.positive

    def _atom_is_nonzero(self, atom: Word) -> bool:
        products = (next(iter(known.terms))[0] for known in self.nonzero if len(known.terms) == 1)
        return self._atom_is_positive(atom) or any(atom in dict(atoms) for atoms in products)

    def _is_multiple(self, scalar: Poly, known: Poly) -> bool:
        """Whether `scalar` is `known` times a nonzero monomial."""
        if not known or len(scalar.terms) != len(known.terms):
            return False
        (atoms, _), coefficient = next(iter(known.terms.items()))
        inverse = [(atom, -power) for atom, power in atoms]
        ratios = (scalars(merged(own, inverse), c / coefficient) for (own, _), c in scalar.terms.items())
        return any(ratio * known == scalar and self.is_nonzero(ratio) for ratio in ratios)


def _is_sum_of_entries(atom: Word) -> bool:
    return len(atom) > 1 and atom[0].kind == atom[-1].kind == "ones" and atom[0].transposed
