"""One attempt to solve equations in entries: guess the letters in a given order, and deduce the rest.

All draws come from one seeded generator. Changing their number or their order changes the counterexamples.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice, takewhile
from typing import NamedTuple

from symsvd._checker.algebra import product
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter
from symsvd._checker.members import renamed_letter
from symsvd._checker.spaces import Key
from symsvd._model import polynomials as polys
from symsvd._model.symbols import KNOWN_ROLES
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.entry_equations import EntryEquations
from symsvd._search.counterexamples.equations import NumberSystem
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix, filled
from symsvd._search.counterexamples.numbers import Real, Undefined

# An active set is a choice of which inequalities are tight.
_MOST_ACTIVE_SETS = 6
_CHANCE_OF_SLACKS_FIRST = 0.2


class Guesses(NamedTuple):
    """What a trial picks its free values from. A value that is listed twice is picked twice as often."""

    values: Sequence[Real]
    # For the letters that are assumed to be positive.
    positive: Sequence[Real] = (1, 1, 2, 3, 4)
    # Irrational roots are slow to compute with, so they are a last resort.
    allows_irrational_roots: bool = False


class Trial:
    """One attempt at the equations. Letters that come early in `order` are guessed, and late ones solved for."""

    def __init__(self, entries: EntryEquations, order: list[Letter], guesses: Guesses, chance: random.Random) -> None:
        self._entries = entries
        self._order = entries.every_member(order)
        self._guesses = guesses
        self._chance = chance
        # The variables of slacks and of their multipliers, as an ordered set.
        self._not_negative: dict[int, None] = {}
        for slack, multiplier in entries.slacks.items():
            self._not_negative[slack] = None
            if multiplier is not None:
                self._not_negative[multiplier] = None

    def solve(self) -> dict[Key, Matrix]:
        """Return the stack of each letter, or raise `Undefined` if the guesses lead to no solution."""
        entries = self._entries
        system = NumberSystem(entries.equations, self._rank_variables(), self._choose_root, entries.budget)
        for letter in entries.function_values:
            self._fix_function_value(system, letter)
        pairs = [
            self._chance.sample([slack, multiplier], 2)
            for slack, multiplier in entries.slacks.items()
            if multiplier is not None
        ]
        if pairs:
            self._guess_leading_knowns(system)
        for branch in islice(system.active_sets(pairs, self._not_negative), _MOST_ACTIVE_SETS):
            with suppress(Undefined):
                stacks = {letter: self._stack(branch, letter) for letter in self._order}
                if all(numbers.sign(branch.value(variable, self._guess)) >= 0 for variable in self._not_negative):
                    return {letter.key: stacks[letter] for letter in entries.variables if letter in stacks}
        raise Undefined

    def _rank_variables(self) -> dict[int, int]:
        """Number the variables in the order in which they are guessed."""
        variables = [variable for letter in self._order for variable in self._entries.variables[letter].values()]
        # Guessed first, slacks and multipliers have the right signs. Solved for, they leave the data simple.
        if self._not_negative and self._chance.random() < _CHANCE_OF_SLACKS_FIRST:
            variables = [*self._not_negative, *variables]
        else:
            variables = [*variables, *self._not_negative]
        return {variable: rank for rank, variable in enumerate(dict.fromkeys(variables))}

    def _guess(self, variable: int) -> Real:
        """Draw a value for the variable, of the sign that a slack, its multiplier or a positive letter must have."""
        if variable in self._not_negative:
            return abs(Fraction(self._chance.choice(self._guesses.values)))
        letter = self._entries.letter_of[variable]
        is_positive = polys.is_one_of(letter, self._entries.problem.scope.assumed.positive)
        return Fraction(self._chance.choice(self._guesses.positive if is_positive else self._guesses.values))

    def _choose_root(self, roots: list[Real]) -> Real:
        """Draw one of an equation's solutions. It must be rational, unless the trial allows irrational ones."""
        usable = [root for root in roots if isinstance(root, Fraction) or self._guesses.allows_irrational_roots]
        if not usable:
            raise Undefined
        return self._chance.choice(usable)

    def _stack(self, system: NumberSystem, letter: Letter) -> Matrix:
        """Return the letter's values, after guessing whatever they still depend on."""
        entries = self._entries
        matrix = filled(*map(entries.dimension, letter.shape))
        for position, variable in entries.variables[letter].items():
            matrix[position] = system.value(variable, self._guess)
        # The letter of per-point scalars is a diagonal matrix, but their stack is a column.
        return matrix.diagonal()[:, None] if entries.scope.symbols[letter.name].is_per_point else matrix

    def _guess_leading_knowns(self, system: NumberSystem) -> None:
        """Fix the known values that stand first in the order, so that the active set is chosen for that data."""
        known = self._entries.every_member(self._entries.scope.letters(*KNOWN_ROLES))
        for letter in takewhile(known.__contains__, self._order):
            self._stack(system, letter)

    def _fix_function_value(self, system: NumberSystem, letter: Letter) -> None:
        """Guess what a function's value depends on, compute that value, and give it to the system."""
        entries = self._entries
        inputs = {source.key: self._stack(system, source) for source in self._inputs_of(letter)}
        # A tree has indices where the letter has numbered members.
        naming = entries.scope.first_members_for(sorted(letter.free))
        node = CheckedPrinter(entries.scope).matrix(product(renamed_letter(letter, naming)))
        at = {index.name: member.number - 1 for member, index in naming.items()}
        value = Evaluation(entries.problem, entries.scope, entries.sizes, inputs, entries.budget).value(node, at)
        if not all(map(numbers.is_algebraic, value.flat)):
            raise Undefined
        position_of = {variable: position for position, variable in entries.variables[letter].items()}
        for variable, position in position_of.items():
            system.fix(variable, numbers.tidy(value[position]))

    def _inputs_of(self, function_value: Letter) -> list[Letter]:
        """List the letters that a function's value is made of. Under a sum over members, that is every member."""
        parts = closure([function_value])
        direct = [letter for letter in parts if letter in self._order]
        summed = [letter for letter in parts if letter.members and letter not in self._order]
        return direct + [letter for letter in self._order if polys.is_one_of(letter, summed)]
