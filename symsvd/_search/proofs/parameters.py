"""The known scalars that serve as coefficients in the span search, and the equations that tie some of them to others.

With such a parameter gamma, `gamma w` and `w` are the same monomial with different coefficients. The search then
works over the rational functions of the parameters; and first, for speed, at one point of them modulo a prime.
"""

from __future__ import annotations

import random
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Atoms, Word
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


class Parameters(NamedTuple):
    """The atoms that serve as coefficients, and their ties. No tie fixes an atom that an earlier one holds."""

    atoms: Collection[Word]
    ties: Sequence[Tie] = ()


def choose_parameters(known: Collection[Word], facts: Sequence[Fact]) -> tuple[set[Word], list[Tie]]:
    """Choose which of the known atoms can serve as coefficients, and find their ties.

    Where an equation among them is no tie, none of its atoms can serve, and the choice starts again without those.
    """
    chosen = set(known)
    while True:
        ties: list[Tie] = []
        for fact in facts:
            atoms = atoms_of(fact.poly)
            if not (fact.poly.is_scalar and atoms and atoms <= chosen):
                continue
            in_earlier_ties = atoms_of(*(tie.fact.poly for tie in ties))
            tie = _first_tie(fact, sorted(atoms - in_earlier_ties, key=_order_of_fixing))
            if tie is None:
                chosen -= atoms
                break
            ties.append(tie)
        else:
            return chosen, ties


def _order_of_fixing(atom: Word) -> tuple[bool, bool, Word]:
    """Rank the atoms that a tie might fix: the value of a function first, and a size last."""
    return not atom[0].definition, polys.is_size(atom), atom


def _first_tie(fact: Fact, atoms: Iterable[Word]) -> Tie | None:
    """Read the fact as a tie for the first of the atoms in which it is linear, but for a common power."""
    for atom in atoms:
        coefficients = polys.by_power(fact.poly, atom)
        lowest = min(coefficients)
        if set(coefficients) == {1}:
            return Tie(fact, atom, shift=0, slope=coefficients[1], offset=polys.zero_like(coefficients[1]))
        if set(coefficients) == {lowest, lowest + 1}:
            return Tie(fact, atom, shift=lowest, slope=coefficients[lowest + 1], offset=coefficients[lowest])
    return None


class ModularPoint:
    """Values of the parameters modulo a prime. They are arbitrary, but meet the ties.

    They also make `vanishing` 0, if that can be read as a tie. Any division by zero raises ValueError.
    """

    def __init__(self, parameters: Parameters, vanishing: Poly | None = None) -> None:
        chance = random.Random(0)
        self._values = {atom: chance.randrange(1, PRIME) for atom in sorted(parameters.atoms)}
        ties = list(parameters.ties)
        if vanishing is not None:
            is_zero = Fact("", vanishing, polys.zero_like(vanishing))
            vanishing_tie = _first_tie(is_zero, sorted(atoms_of(vanishing)))
            if vanishing_tie:
                ties.insert(0, vanishing_tie)
        for tie in ties:
            self._values[tie.atom] = -self._value_of(tie.offset) * pow(self._value_of(tie.slope), -1, PRIME) % PRIME

    def monomial(self, atoms: Atoms, coefficient: Fraction) -> int:
        """Evaluate a number times powers of parameters."""
        value = coefficient.numerator
        if coefficient.denominator != 1:
            value *= pow(coefficient.denominator, -1, PRIME)
        for atom, power in atoms:
            value *= pow(self._values[atom], power, PRIME)
        return value % PRIME

    def _value_of(self, scalar: Poly) -> int:
        return sum(self.monomial(atoms, coefficient) for (atoms, _), coefficient in scalar.terms.items()) % PRIME
