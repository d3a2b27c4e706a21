"""The search for small exact solutions of some equations and inequalities.

It runs numbered trials. The number decides the sizes, the values that are guessed and the order of guessing, so that
early trials are small and simple, and later ones vary more. The seed is fixed, so the examples are always the same.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Key
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES, NEW_SPACE, Role
from symsvd._search.counterexamples.entry_equations import EntryEquations, Inequality, Sizes
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.numbers import Real, Undefined
from symsvd._search.counterexamples.trial import Guesses, Trial

_STEPS = 400_000
_STEPS_WITH_INEQUALITIES = 800_000
_STEPS_PER_PAIR_OF_TERMS = 20

# The numbers of the trials at which the search widens, and at which it ends.
_ZEROS_FROM = 4
_SIZE_TWO_FROM = 8
_SCALES_FROM = 30
_SIZE_THREE_FROM = 60
_LAST_RESORTS_FROM = 100
_MOST_TRIALS = 600
_LARGEST_SIZE = 6

_WITHOUT_ZEROS = (1, 2, -1, 1, -2, 3)
_WITH_A_ZERO = (0, 1, -1, 1, 2, -2)
_HALF_ZEROS = (0, 0, 1, -1)
# These make rational norms.
_PYTHAGOREAN = (Fraction(3, 5), Fraction(4, 5), 3, 4)
# An inequality may fail only between 0 and 1, or only far out.
_SCALES = (1, 2, Fraction(1, 2), Fraction(1, 4), Fraction(1, 10), 10)


class Example(NamedTuple):
    """Sizes, and a stack for each letter. It is only a proposal, until an `Evaluation` has confirmed it."""

    sizes: Sizes
    values: dict[Key, Matrix]


class Examples:
    """The examples of some equations and inequalities, smallest first. They are found on demand, and kept."""

    def __init__(
        self,
        problem: Problem,
        scope: Scope,
        equations: Sequence[Poly],
        new_letters: Sequence[Letter] = (),
        inequalities: Sequence[Inequality] = (),
    ) -> None:
        """Prepare the search. `new_letters` are the letters at a claim's new point."""
        self._problem = problem
        self._scope = scope
        self._equations = list(equations)
        self._inequalities = inequalities
        declared = scope.letters(*KNOWN_ROLES, Role.VARIABLE, Role.MULTIPLIER)
        self._letters = [letter for letter in declared if letter.rows != NEW_SPACE] + list(new_letters)
        self._fixed_sizes = {NEW_SPACE: 1} if new_letters else {}
        steps = _STEPS_WITH_INEQUALITIES if inequalities else _STEPS
        term_count = sum(len(equation.terms) for equation in equations)
        self._budget = Budget(steps + _STEPS_PER_PAIR_OF_TERMS * term_count**2)
        # None stands for sizes at which the equations could not be written out.
        self._entries_by_sizes: dict[tuple[int, ...], EntryEquations | None] = {}
        self._kept: list[Example] = []
        self._search = self._run_trials()

    def __iter__(self) -> Iterator[Example]:
        for n in count():
            if n == len(self._kept):
                example = next(self._search, None)
                if example is None:
                    return
                self._kept.append(example)
            yield self._kept[n]

    def _run_trials(self) -> Iterator[Example]:
        """Yield the example from each trial that succeeds, until the trials or the steps run out."""
        chance = random.Random(0)
        least_sizes = dict(self._scope.sizes)
        for trial in range(_MOST_TRIALS):
            drawn = _draw_sizes(trial, len(least_sizes), chance)
            # A drawn size of 1 stands for the least value that the size may have.
            sizes = {space: least + size - 1 for (space, least), size in zip(least_sizes.items(), drawn, strict=True)}
            try:
                entries = self._entries_at(sizes)
                if entries is not None:
                    order = self._guessing_order(trial, chance)
                    yield Example(entries.sizes, Trial(entries, order, _guesses(trial), chance).solve())
            except Undefined:
                continue
            except OutOfSteps:
                return

    def _entries_at(self, sizes: Sizes) -> EntryEquations | None:
        """Write the equations out at these sizes, or return None if that cannot be done. Either answer is kept."""
        key = tuple(sizes.values())
        if key not in self._entries_by_sizes:
            all_sizes = sizes | self._fixed_sizes
            try:
                entries = EntryEquations(
                    self._problem,
                    self._scope,
                    self._letters,
                    self._equations,
                    all_sizes,
                    self._budget,
                    self._inequalities,
                )
            except Undefined:
                entries = None
            self._entries_by_sizes[key] = entries
        return self._entries_by_sizes[key]

    def _guessing_order(self, trial: int, chance: random.Random) -> list[Letter]:
        """Shuffle the letters, and sort them by one of four rules in turn.

        A linear problem wants its data guessed first. An eigenproblem is easier to solve for its data or its parameter.
        """
        letters = chance.sample(self._letters, len(self._letters))
        known = self._scope.letters(*KNOWN_ROLES)
        has_multipliers = any(inequality.multiplier for inequality in self._inequalities)
        rule = trial % 4
        if rule == 0 or (rule == 2 and has_multipliers):
            # The known values come first.
            return sorted(letters, key=lambda letter: letter not in known)
        if rule == 1:
            # The data come first, and the parameters last.
            parameters = self._scope.letters(Role.PARAMETER)
            return sorted(letters, key=lambda letter: (letter in parameters, letter not in known))
        if rule == 2:
            # What must be positive comes first.
            positive = self._problem.scope.assumed.positive
            return sorted(letters, key=lambda letter: letter not in positive)
        return letters


def _draw_sizes(trial: int, size_count: int, chance: random.Random) -> list[int]:
    """Draw the sizes of a trial. Now and then they are all equal, and late in the search a few are large."""
    if trial < _SIZE_TWO_FROM:
        return [1] * size_count
    choices = (1, 2, 2) if trial < _SIZE_THREE_FROM else (1, 2, 2, 3)
    # These are drawn even where they are not used, since all later draws depend on it.
    mixed = [chance.choice(choices) for _ in range(size_count)]
    if trial % 5 == 0:
        return [3 if trial > _SIZE_THREE_FROM else 2] * size_count
    if trial > _LAST_RESORTS_FROM and trial % 25 == 1:
        return [chance.randint(1, _LARGEST_SIZE) for _ in range(size_count)]
    return mixed


def _guesses(trial: int) -> Guesses:
    """Choose the values that a trial guesses from. The periods differ, so that each choice meets the others."""
    values: list[Real]
    if trial < _ZEROS_FROM:
        values = list(_WITHOUT_ZEROS)
    elif trial % 7 == 0:
        values = list(_HALF_ZEROS)
    else:
        values = list(_WITH_A_ZERO)
    if trial % 11 == 10:
        values += _PYTHAGOREAN
    if trial > _SCALES_FROM and trial % 3 == 1:
        if trial % 2 == 1:
            values += [sign * scale for scale in _SCALES for sign in (1, -1)]
        return Guesses(values, positive=_SCALES)
    return Guesses(values, allows_irrational_roots=trial > _LAST_RESORTS_FROM and trial % 10 == 0)
