"""The search for small exact examples of a set of hypotheses: witnesses, and counterexamples among them."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import count, islice, product, takewhile
from typing import NamedTuple

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Kind, Letter, Poly, Word, scalars
from symsvd._checker.algebra import product as letter_poly
from symsvd._checker.definitions import closure
from symsvd._checker.members import members_of, renamed, renamed_letter
from symsvd._checker.spaces import Key, Member, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT, indices_of
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES, NEW_SPACE, Role
from symsvd._printing.checked_printer import Raising
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.equations import NumberSystem, Scalar, add_product
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix, filled
from symsvd._search.counterexamples.numbers import Real, Undefined

_STEPS = 400_000
_MOST_TRIALS = 600
_MOST_VARIABLES = 1500
_MOST_ACTIVE_SETS = 6
Sizes = dict[Space, int]
_Grid = list[list[Scalar]]


class Guesses(NamedTuple):
    """What one round picks its free values from."""

    values: Sequence[Real]
    positive: Sequence[Real] = (1, 1, 2, 3, 4)
    # Roots are slow to compute with, so they are a last resort.
    takes_roots: bool = False


def _guesses(trial: int) -> Guesses:
    values: list[Real] = [1, 2, -1, 1, -2, 3] if trial < 4 else [0, 1, -1, 1, 2, -2] if trial % 7 else [0, 0, 1, -1]
    values += [Fraction(3, 5), Fraction(4, 5), 3, 4] if trial % 11 == 10 else []
    if trial > 30 and trial % 3 == 1:
        # An inequality may fail only between 0 and 1, or only far out.
        scales: list[Real] = [1, 2, Fraction(1, 2), Fraction(1, 4), Fraction(1, 10), 10]
        return Guesses(values + [sign * own for own in scales for sign in (1, -1)] * (trial % 2), scales)
    return Guesses(values, takes_roots=trial > 100 and trial % 10 == 0)


class Inequality(NamedTuple):
    """No entry of `slack` is negative. Nor is any of the multiplier, which is 0 wherever the slack is not."""

    slack: Poly
    multiplier: Letter | None = None


class Examples:
    """Points that solve the equations, smallest first. They are found on demand and kept."""

    def __init__(
        self,
        problem: Problem,
        scope: Scope,
        equations: Sequence[Poly],
        new: Sequence[Letter] = (),
        inequalities: Sequence[Inequality] = (),
    ) -> None:
        """`new` are the letters at a claim's new point."""
        self._problem, self._scope, self._inequalities = problem, scope, inequalities
        self._equations = list(equations)
        declared = self._scope.letters(*KNOWN_ROLES, Role.VARIABLE, Role.MULTIPLIER)
        self._letters = [x for x in declared if x.rows != NEW_SPACE] + list(new)
        self._fixed = {NEW_SPACE: 1} if new else {}
        self._found: list[tuple[Sizes, dict[Key, Matrix]]] = []
        self._search = self._trials(
            Budget(_STEPS * (1 + bool(inequalities)) + 20 * sum(len(p.terms) for p in equations) ** 2)
        )

    def __iter__(self) -> Iterator[tuple[Sizes, dict[Key, Matrix]]]:
        for n in count():
            if n == len(self._found):
                if (example := next(self._search, None)) is None:
                    return
                self._found.append(example)
            yield self._found[n]

    def _trials(self, budget: Budget) -> Iterator[tuple[Sizes, dict[Key, Matrix]]]:
        chance, names = random.Random(0), list(self._scope.sizes)
        layouts: dict[tuple[int, ...], Layout | None] = {}
        try:
            for trial in range(_MOST_TRIALS):
                sizes = tuple(
                    1 if trial < 8 else chance.choice((1, 2, 2) if trial < 60 else (1, 2, 2, 3)) for _ in names
                )
                sizes = (2 + (trial > 60),) * len(names) if trial > 8 and trial % 5 == 0 else sizes
                sizes = tuple(chance.randint(1, 6) for _ in names) if trial > 100 and trial % 25 == 1 else sizes
                sizes = tuple(size + self._scope.sizes[name] - 1 for name, size in zip(names, sizes, strict=True))
                try:
                    if sizes not in layouts:
                        layouts[sizes] = None
                        layouts[sizes] = Layout(
                            self._problem,
                            self._scope,
                            self._letters,
                            self._equations,
                            dict(zip(names, sizes, strict=True)) | self._fixed,
                            budget,
                            self._inequalities,
                        )
                    if layout := layouts[sizes]:
                        yield layout.sizes, layout.solve(self._order(trial, chance), _guesses(trial), chance)
                except Undefined:
                    continue
        except OutOfSteps:
            return

    def _order(self, trial: int, chance: random.Random) -> list[Letter]:
        """What to guess first. A linear problem wants its data; an eigenproblem is easier solved for it."""
        known = self._scope.letters(*KNOWN_ROLES)
        letters = chance.sample(self._letters, len(self._letters))
        positive, parameters = self._problem.scope.assumed.positive, self._scope.letters(Role.PARAMETER)
        if trial % 4 == 0 or (trial % 4 == 2 and any(own.multiplier for own in self._inequalities)):
            return sorted(letters, key=lambda x: x not in known)
        if trial % 4 == 1:
            return sorted(letters, key=lambda x: (x in parameters, x not in known))
        return sorted(letters, key=lambda x: x not in positive) if trial % 4 == 2 else letters


class Layout:
    """The equations at fixed sizes, with one variable for each entry of each letter."""

    def __init__(
        self,
        problem: Problem,
        scope: Scope,
        letters: list[Letter],
        equations: list[Poly],
        sizes: Sizes,
        budget: Budget,
        inequalities: Sequence[Inequality] = (),
    ) -> None:
        self._problem, self._scope = problem, scope
        self.sizes = sizes
        self._budget = budget
        self._variables: dict[Letter, dict[tuple[int, int], int]] = {}
        self._owners: list[Letter] = []
        for x in self._each_member(letters):
            self._add(x)
        self._computed: list[Letter] = []
        self._equations: list[Scalar] = []
        for poly in (own for whole in equations for own in self._instances(whole, members_of(whole))):
            self._equations += filter(None, self._written_out(scalars(polys.denominators(poly)) * poly))
        # A variable for each entry of a slack, with the entry of its multiplier if it has one.
        self._slacks: dict[int, int | None] = {}
        for whole, multiplier in inequalities:
            partners = (v for x in self._each_member(filter(None, [multiplier])) for v in self._variables[x].values())
            for slack in self._instances(whole, multiplier.members if multiplier else members_of(whole)):
                for entry in () if polys.denominators(slack) and not multiplier else self._written_out(slack):
                    own = -1 - len(self._slacks)
                    self._slacks[own] = next(partners, None)
                    self._equations.append(entry | {(own,): Fraction(-1)})

    def _each_member(self, letters: Iterable[Letter]) -> list[Letter]:
        return [renamed_letter(x, own) for x in letters for own in polys.every_member(x.members, self.sizes)]

    def _instances(self, poly: Poly, members: Iterable[Member]) -> Iterator[Poly]:
        for own in polys.every_member(members, self.sizes):
            instance = polys.spelled_out(renamed(poly, own), self.sizes)
            self._budget.spend(8 * len(instance.terms) * bool(self._scope.families))
            yield instance

    def _written_out(self, poly: Poly) -> Iterator[Scalar]:
        applied = [x for x in sorted(poly.letters()) if x.definition]
        units = UNIT.among(applied)
        # A function of an index is left to the confirmation.
        if indices_of(x for x in applied if x not in units):
            return
        for x in (x for x in applied if x not in (*units, *self._variables)):
            self._add(x)
            self._computed.append(x)
        for place in product(*(range(self._size(unit.rows)) for unit in units)):
            yield from self._entries(poly, dict(zip(units, place, strict=True)))

    def _size(self, space: Space) -> int:
        return space.dimension(self.sizes)

    def _add(self, x: Letter) -> None:
        rows, cols = self._size(x.rows), self._size(x.cols)
        if len(self._owners) + rows * cols > _MOST_VARIABLES:
            raise Undefined
        own = self._variables[x] = {}
        for r, c in product(range(rows), range(cols)):
            if x.kind is Kind.SYMMETRIC and c < r:
                own[r, c] = own[c, r]
            elif not x.is_diagonal or r == c:
                own[r, c] = len(self._owners)
                self._owners.append(x)

    def _entries(self, poly: Poly, units: dict[Letter, int]) -> list[Scalar]:
        rows, cols = self._size(poly.rows), self._size(poly.cols)
        self._budget.spend(rows * cols)
        result: _Grid = [[{} for _ in range(cols)] for _ in range(rows)]
        for (atoms, word), coefficient in poly.terms.items():
            scale: Scalar = {(): coefficient}
            for atom, power in atoms:
                closed: Scalar = {}
                for n, row in enumerate(self._word(atom, atom[0].rows, units)):
                    add_product(closed, row[n], {(): Fraction(1)})
                if power < 0:
                    raise Undefined
                for _ in range(power):
                    self._budget.spend(len(scale) * len(closed))
                    scale = add_product({}, scale, closed)
            for target, row in zip(result, self._word(word, poly.rows, units), strict=True):
                for entry, value in zip(target, row, strict=True):
                    add_product(entry, scale, value)
        return [entry for row in result for entry in row]

    def _word(self, word: Word, space: Space, units: dict[Letter, int]) -> _Grid:
        size = self._size(space)
        self._budget.spend(size * size)
        result: _Grid = [[{(): Fraction(1)} if r == c else {} for c in range(size)] for r in range(size)]
        for x in word:
            following: _Grid = [[{} for _ in range(self._size(x.cols))] for _ in range(size)]
            for place, value in self._cells(x.base, units):
                k, c = place[::-1] if x.transposed else place
                for r in range(size):
                    self._budget.spend(len(result[r][k]))
                    add_product(following[r][c], result[r][k], value)
            result = following
        return result

    def _cells(self, x: Letter, units: dict[Letter, int]) -> list[tuple[tuple[int, int], Scalar]]:
        if x in self._variables:
            return [(place, {(variable,): Fraction(1)}) for place, variable in self._variables[x].items()]
        return [((r, 0), {(): Fraction(1)}) for r in ([units[x]] if x in units else range(self._size(x.rows)))]

    @staticmethod
    def _inputs_of(x: Letter, order: list[Letter]) -> list[Letter]:
        """What a function's value is made of. Under a sum, that is every member."""
        parts = closure([x])
        summed = [y for y in parts if y.members and y not in order]
        return [y for y in parts if y in order] + [y for y in order if summed and polys.is_one_of(y, summed)]

    def solve(self, order: list[Letter], guesses: Guesses, chance: random.Random) -> dict[Key, Matrix]:
        """Values by name, from one round of guesses. Raises Undefined if the round fails."""
        problem, budget, order = self._problem, self._budget, self._each_member(order)
        variables = dict.fromkeys(v for x in order for v in self._variables[x].values())
        not_negative = dict.fromkeys(v for pair in self._slacks.items() for v in pair if v is not None)
        if self._slacks:
            # Guessed first, they have the right signs; solved for, they leave the data simple.
            variables = not_negative | variables if chance.random() < 0.2 else variables | not_negative

        def guess(variable: int) -> Real:
            if variable in not_negative:
                return abs(Fraction(chance.choice(guesses.values)))
            is_positive = polys.is_one_of(self._owners[variable], problem.scope.assumed.positive)
            return Fraction(chance.choice(guesses.positive if is_positive else guesses.values))

        def choose(roots: list[Real]) -> Real:
            usable = [root for root in roots if isinstance(root, Fraction) or guesses.takes_roots]
            if not usable:
                raise Undefined
            return chance.choice(usable)

        system = NumberSystem(self._equations, {v: n for n, v in enumerate(variables)}, choose, budget)

        def stack(x: Letter, own: NumberSystem = system) -> Matrix:
            matrix = filled(self._size(x.rows), self._size(x.cols))
            for place, variable in self._variables[x].items():
                matrix[place] = own.value(variable, guess)
            return matrix.diagonal()[:, None] if self._scope.symbols[x.name].is_per_point else matrix

        for x in self._computed:
            inputs = {y.key: stack(y) for y in self._inputs_of(x, order)}
            naming = self._scope.naming(sorted(x.free))
            node = Raising(self._scope).matrix(letter_poly(renamed_letter(x, naming)))
            at = {index.name: int(member.name) - 1 for member, index in naming.items()}
            value = Evaluation(problem, self._scope, self.sizes, inputs, budget).value(node, at)
            if not all(map(numbers.is_algebraic, value.flat)):
                raise Undefined
            for variable, place in {v: place for place, v in self._variables[x].items()}.items():
                system.fix(variable, numbers.tidy(value[place]))
        pairs = [chance.sample([slack, m], 2) for slack, m in self._slacks.items() if m is not None]
        known = self._each_member(self._scope.letters(*KNOWN_ROLES))
        for x in takewhile(known.__contains__, order) if pairs else ():
            stack(x)
        for own in islice(system.complementary(pairs, not_negative), _MOST_ACTIVE_SETS):
            with suppress(Undefined):
                values = {x.key: stack(x, own) for x in order}
                if all(numbers.sign(own.value(v, guess)) >= 0 for v in not_negative):
                    return {x.key: values[x.key] for x in self._variables if x in order}
        raise Undefined
