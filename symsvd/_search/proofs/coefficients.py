"""The field of parameters over which certificates are sought, and the scalar equations that tie them."""

from __future__ import annotations

import random
from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import NamedTuple

from symsvd._checker.algebra import Atoms, Poly, Word
from symsvd._checker.certificate import Fact
from symsvd._model import polynomials as polys
from symsvd._model.polynomials import atoms_of

PRIME = (1 << 61) - 1


class Tie(NamedTuple):
    """A scalar fact that reads `atom^shift * (slope * atom + offset) = 0`, and so fixes the atom."""

    fact: Fact
    atom: Word
    shift: int
    slope: Poly
    offset: Poly


def parameters(known: Collection[Word], facts: Sequence[Fact]) -> tuple[set[Word], list[Tie]]:
    """The known scalars that can serve as coefficients. One that an equation ties in another way cannot."""
    free = set(known)
    while True:
        ties: list[Tie] = []
        for fact in facts:
            atoms = atoms_of(fact.poly)
            if not (fact.poly.is_scalar and atoms and atoms <= free):
                continue
            taken = atoms_of(*(tie.fact.poly for tie in ties))
            fresh_first = sorted(atoms - taken, key=lambda atom: (not atom[0].definition, polys.is_size(atom), atom))
            tie = next((tie for atom in fresh_first if (tie := _tie(fact, atom))), None)
            if tie is None:
                free -= atoms
                break
            ties.append(tie)
        else:
            return free, ties


def _tie(fact: Fact, atom: Word) -> Tie | None:
    parts = polys.by_power(fact.poly, atom)
    shift = min(parts)
    if set(parts) == {1}:
        return Tie(fact, atom, 0, parts[1], polys.zero_like(parts[1]))
    return Tie(fact, atom, shift, parts[shift + 1], parts[shift]) if set(parts) == {shift, shift + 1} else None


class ModularPoint:
    """Values of the parameters modulo a prime: arbitrary but for the ties, and `vanishing`, which is made 0."""

    def __init__(self, free: Collection[Word], ties: Sequence[Tie], vanishing: Poly | None = None) -> None:
        self._values = {atom: random.Random(" ".join(atom)).randrange(1, PRIME) for atom in free}
        if vanishing is not None:
            fact = Fact("", vanishing, polys.zero_like(vanishing))
            ties = [*[tie for atom in sorted(atoms_of(vanishing)) if (tie := _tie(fact, atom))][:1], *ties]
        for tie in ties:
            self._values[tie.atom] = -self._scalar(tie.offset) * pow(self._scalar(tie.slope), -1, PRIME) % PRIME

    def monomial(self, atoms: Atoms, coefficient: Fraction) -> int:
        """Raises ValueError where it would divide by zero."""
        value = coefficient.numerator
        if coefficient.denominator != 1:
            value *= pow(coefficient.denominator, -1, PRIME)
        for atom, power in atoms:
            value *= pow(self._values[atom], power, PRIME)
        return value % PRIME

    def _scalar(self, scalar: Poly) -> int:
        return sum(self.monomial(atoms, c) for (atoms, _), c in scalar.terms.items()) % PRIME
