"""Writes matrix equations and inequalities out at fixed sizes, with one numbered variable for each entry."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, scalars
from symsvd._checker.letters import Atoms, Kind, Letter, Word
from symsvd._checker.members import members_of, renamed, renamed_letter
from symsvd._checker.spaces import Member, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT, indices_of
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._search.counterexamples.equations import ScalarPoly, add_product, variable_poly
from symsvd._search.counterexamples.numbers import Undefined

Sizes = dict[Space, int]
# A row and a column.
Position = tuple[int, int]
_Grid = list[list[ScalarPoly]]
# For the basis vector of each free index, the row that holds its 1.
_BasisRows = dict[Letter, int]

_MOST_VARIABLES = 1500
_STEPS_PER_TERM_OF_A_FAMILY = 8
# The polynomial 1. It is shared, so it must never be the target of `add_product`.
_ONE: ScalarPoly = {(): Fraction(1)}


class Inequality(NamedTuple):
    """No entry of `slack` is negative. Nor is any of the multiplier, which is 0 wherever the slack is not."""

    slack: Poly
    multiplier: Letter | None = None


class EntryEquations:
    """Equations and inequalities at fixed sizes, as scalar polynomials in the entries of the letters.

    An inequality becomes an equation with a slack variable. Entries are numbered from 0 up, and slacks from -1 down.
    Making one raises `Undefined` if it would be too large.
    """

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
        self.problem = problem
        self.scope = scope
        self.sizes = sizes
        self.budget = budget
        self.equations: list[ScalarPoly] = []
        # The variable at each position of each letter, and the letter of each variable.
        self.variables: dict[Letter, dict[Position, int]] = {}
        self.letter_of: list[Letter] = []
        # The letters that are values of functions. They have variables too, but must be computed and not guessed.
        self.function_values: list[Letter] = []
        # The variable of each entry of a slack, with that of the same entry of its multiplier if it has one.
        self.slacks: dict[int, int | None] = {}
        for letter in self.every_member(letters):
            self._add_variables(letter)
        for equation in equations:
            self._add_equation(equation)
        for inequality in inequalities:
            self._add_inequality(inequality)

    def dimension(self, space: Space) -> int:
        return space.dimension(self.sizes)

    def every_member(self, letters: Iterable[Letter]) -> list[Letter]:
        """List the letters, with a letter for each numbered member in the place of a family's."""
        return [
            renamed_letter(letter, numbering)
            for letter in letters
            for numbering in polys.every_member(letter.members, self.sizes)
        ]

    def _add_variables(self, letter: Letter) -> None:
        """Number the letter's free entries. Mirrored entries of a symmetric matrix share a variable."""
        rows, cols = map(self.dimension, letter.shape)
        if len(self.letter_of) + rows * cols > _MOST_VARIABLES:
            raise Undefined
        variables: dict[Position, int] = {}
        for row, col in product(range(rows), range(cols)):
            if letter.kind is Kind.SYMMETRIC and col < row:
                variables[row, col] = variables[col, row]
            elif not letter.is_diagonal or row == col:
                variables[row, col] = len(self.letter_of)
                self.letter_of.append(letter)
        self.variables[letter] = variables

    def _add_equation(self, equation: Poly) -> None:
        """Add an equation for each entry, at each numbering of the members, with its denominators cleared."""
        for instance in self._instances(equation, members_of(equation)):
            cleared = scalars(polys.denominators(instance)) * instance
            self.equations += [entry for entry in self._written_out(cleared) if entry]

    def _add_inequality(self, inequality: Inequality) -> None:
        """Add the equation `entry = slack variable` for each entry, and pair that variable with its multiplier."""
        slack, multiplier = inequality
        members = multiplier.members if multiplier else members_of(slack)
        multipliers = self.every_member([multiplier]) if multiplier else []
        partners = (variable for letter in multipliers for variable in self.variables[letter].values())
        for instance in self._instances(slack, members):
            # Clearing a denominator could change the sign, so such an assumption is left to the confirmation.
            if polys.denominators(instance) and not multiplier:
                continue
            for entry in self._written_out(instance):
                variable = -1 - len(self.slacks)
                self.slacks[variable] = next(partners, None)
                self.equations.append(entry | {(variable,): Fraction(-1)})

    def _instances(self, poly: Poly, members: Iterable[Member]) -> Iterator[Poly]:
        """Yield the polynomial for each numbering of the members, with its sums over members written out."""
        for numbering in polys.every_member(members, self.sizes):
            instance = polys.with_sums_written_out(renamed(poly, numbering), self.sizes)
            if self.scope.families:
                self.budget.spend(_STEPS_PER_TERM_OF_A_FAMILY * len(instance.terms))
            yield instance

    def _written_out(self, poly: Poly) -> Iterator[ScalarPoly]:
        """Yield each entry for each value of the free indices. Values of functions get their variables on the way."""
        defined = [letter for letter in sorted(poly.letters()) if letter.definition]
        basis_vectors = UNIT.among(defined)
        function_values = [letter for letter in defined if letter not in basis_vectors]
        # A function of an index is left to the confirmation.
        if indices_of(function_values):
            return
        for letter in function_values:
            if letter not in self.variables:
                self._add_variables(letter)
                self.function_values.append(letter)
        ranges = [range(self.dimension(vector.rows)) for vector in basis_vectors]
        for rows in product(*ranges):
            yield from self._entries(poly, dict(zip(basis_vectors, rows, strict=True)))

    def _entries(self, poly: Poly, basis_rows: _BasisRows) -> list[ScalarPoly]:
        """List the polynomial's entries, row by row."""
        rows, cols = map(self.dimension, poly.shape)
        self.budget.spend(rows * cols)
        total = _zero_grid(rows, cols)
        for (atoms, word), coefficient in poly.terms.items():
            scale = self._scalar_factor(coefficient, atoms, basis_rows)
            matrix = self._word_matrix(word, poly.rows, basis_rows)
            for total_row, row in zip(total, matrix, strict=True):
                for total_entry, entry in zip(total_row, row, strict=True):
                    add_product(total_entry, scale, entry)
        return [entry for row in total for entry in row]

    def _scalar_factor(self, coefficient: Fraction, atoms: Atoms, basis_rows: _BasisRows) -> ScalarPoly:
        """Multiply out the coefficient and the powers of atoms in one term."""
        scale: ScalarPoly = {(): coefficient}
        for atom, power in atoms:
            trace: ScalarPoly = {}
            for n, row in enumerate(self._word_matrix(atom, atom[0].rows, basis_rows)):
                add_product(trace, row[n], _ONE)
            if power < 0:
                raise Undefined
            for _ in range(power):
                self.budget.spend(len(scale) * len(trace))
                scale = add_product({}, scale, trace)
        return scale

    def _word_matrix(self, word: Word, row_space: Space, basis_rows: _BasisRows) -> _Grid:
        """Multiply the word's letters from left to right, starting from the identity."""
        rows = self.dimension(row_space)
        self.budget.spend(rows * rows)
        matrix = _zero_grid(rows, rows)
        for row in range(rows):
            matrix[row][row] = _ONE
        for letter in word:
            extended = _zero_grid(rows, self.dimension(letter.cols))
            for position, entry in self._nonzero_entries(letter.base, basis_rows).items():
                inner, col = position[::-1] if letter.transposed else position
                for row in range(rows):
                    self.budget.spend(len(matrix[row][inner]))
                    add_product(extended[row][col], matrix[row][inner], entry)
            matrix = extended
        return matrix

    def _nonzero_entries(self, letter: Letter, basis_rows: _BasisRows) -> dict[Position, ScalarPoly]:
        """Give the letter's entries by position: its variables, the 1 of a basis vector, or the ones of a vector."""
        if letter in self.variables:
            return {position: variable_poly(variable) for position, variable in self.variables[letter].items()}
        if letter in basis_rows:
            return {(basis_rows[letter], 0): _ONE}
        # What is left is a vector of ones.
        return {(row, 0): _ONE for row in range(self.dimension(letter.rows))}


def _zero_grid(rows: int, cols: int) -> _Grid:
    return [[{} for _ in range(cols)] for _ in range(rows)]
