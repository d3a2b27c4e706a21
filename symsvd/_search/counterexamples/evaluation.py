"""Evaluates the author's trees exactly, at given sizes and values.

It uses no polynomial, so it shares no mistake with the lowering or the checker, and can confirm them. Refutations rest
on this code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from symsvd._budget import Budget
from symsvd._checker.letters import Kind
from symsvd._checker.spaces import Key, Member, Space, key_with, name_in
from symsvd._model.families import is_column, members_for
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.base import Arithmetic, Function
from symsvd._model.functions.calculus import GRAD
from symsvd._model.functions.roots import SQRT
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._search.counterexamples import matrices, numbers
from symsvd._search.counterexamples.matrices import Matrix, eye, filled, tidied
from symsvd._search.counterexamples.numbers import Real, Undefined
from symsvd._search.counterexamples.tangents import TangentArithmetic, as_tangent, with_slopes
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation, Sense, free_indices

# A value for each of some indices, counted from 0.
Place = dict[str, int]

_LARGEST_NUMBER = 10**600
_STEPS_PER_NODE = 2
_OPERATIONS_PER_STEP = 4
# What an operation on an irrational number costs, and an irrational function of one entry, in operations on fractions.
_IRRATIONAL_ENTRY_COST = 400
_IRRATIONAL_FUNCTION_COST = 200


class Breach(NamedTuple):
    """A place at which a relation fails, and the values of its two sides there."""

    place: Place
    left: Matrix
    right: Matrix


class Evaluation:
    """A point: a problem at given sizes, with a matrix for each declared name.

    The matrix of a name with indices is its stack. A family has a matrix for each member, under the key of that
    member's letter. Any method raises `Undefined` where a value does not exist or cannot be told for certain.
    """

    def __init__(
        self,
        problem: Problem,
        scope: Scope,
        sizes: Mapping[Space, int],
        values: dict[Key, Matrix],
        budget: Budget,
        arithmetic: Arithmetic = matrices,
    ) -> None:
        self.problem = problem
        self.scope = scope
        self.sizes = sizes
        self.values = values
        self._budget = budget
        self._arithmetic = arithmetic
        # The stacks of defined names, as far as they have been computed.
        self._defined: dict[Key, Matrix] = {}

    def with_values(self, changes: Mapping[Key, Matrix]) -> Evaluation:
        """Return the point with some values replaced, in exact arithmetic and on the same budget."""
        return Evaluation(self.problem, self.scope, self.sizes, {**self.values, **changes}, self._budget)

    def dimension(self, space: Space) -> int:
        return space.dimension(self.sizes)

    def places(self, indices: tuple[str, ...]) -> Iterator[Place]:
        """Yield each way to give values to the indices."""
        ranges = [range(self.dimension(self.scope.space_of(index))) for index in indices]
        return (dict(zip(indices, positions, strict=True)) for positions in product(*ranges))

    def key(self, name: Name, at: Place) -> Key:
        """Return the key of the name's stack. In a family, the place picks the member."""
        members = members_for(self.scope, self.scope.symbols[name.name], name.indices) or ()
        return key_with(name.name, (Member(at[member.name] + 1, member.last) for member in members))

    def holds(self, relation: Relation) -> bool:
        """Tell whether the relation holds for every value of its free indices."""
        return all(self._holds_at(relation, at) for at in self.places(free_indices(relation)))

    def _holds_at(self, relation: Relation, at: Place) -> bool:
        """Tell whether the relation holds at these values of its free indices."""
        larger, smaller = (self.value(side, at) for side in relation.ordered)
        if relation.operator is Sense.GREATER and self._is_bound_off_diagonal(relation.left, at):
            return True
        return _is_satisfied(relation, larger - smaller)

    def _is_bound_off_diagonal(self, node: Node, at: Place) -> bool:
        """Tell whether the node is the `D_ij` of `D_ij diagonal > 0` with i != j, where that bound says nothing."""
        symbol = self.scope.symbols.get(node.name) if isinstance(node, Name) else None
        if not (symbol and symbol.bound and symbol.bound.left is node):
            return False
        positions = {at[index] for index in self.scope.axes(at)}
        return bool(symbol.letter and symbol.letter.is_diagonal and len(positions) > 1)

    def breach(self, relation: Relation) -> Breach | None:
        """Find a place where the relation surely fails. Both sides must exist at every place, not only at that one."""
        sides = [
            (at, self.value(relation.left, at), self.value(relation.right, at))
            for at in self.places(free_indices(relation))
        ]
        for at, left, right in sides:
            difference = right - left if relation.is_rising else left - right
            if _surely_fails(relation, difference):
                # Adding zeros gives a scalar side the shape of the opposite side.
                return Breach(at, tidied(left + 0 * right), tidied(right + 0 * left))
        return None

    def value(self, node: Node, at: Place) -> Matrix:
        """Compute an expression, with its free indices at the given place. A scalar comes back as a 1 x 1 matrix."""
        self._budget.spend(_STEPS_PER_NODE)
        match node:
            case tree.Number(number):
                return filled(1, 1, number)
            case tree.Size(space):
                return filled(1, 1, self.dimension(space))
            case tree.Index(name):
                return filled(1, 1, at[name] + 1)
            case Name():
                return self._entry(node, at, self.stack(node, at))
            case tree.Add(terms):
                return reduce(np.add, (self.value(term, at) * sign for sign, term in terms))
            case tree.Product(factors):
                return reduce(self._times, (self.value(factor, at) for factor in factors))
            case tree.Quotient(numerator, denominator):
                return self._times(self.value(numerator, at), self._arithmetic.inverse(self.value(denominator, at)))
            case tree.Transpose(base):
                return self.value(base, at).T
            case tree.Power(base, exponent):
                return self._power(self.value(base, at), exponent)
            case tree.Sum(index, body):
                return reduce(np.add, (self.value(body, at | place) for place in self.places((index,))))
            case tree.RestrictedSum():
                return self._restricted_sum(node, at)
            case tree.Vector(parts):
                return np.vstack([self.value(part, at) for part in parts])
            case tree.Grid(rows):
                return np.vstack([np.hstack([self.value(cell, at) for cell in row]) for row in rows])
            case tree.ZeroBlock(shape):
                return filled(*map(self.dimension, shape))
            case tree.Component(base, position, column):
                row = self.value(base, at)[[position - 1]]
                return row[:, [(column or 1) - 1]]
            case tree.Verbatim():
                raise Undefined
        assert isinstance(node, Call)
        return self._call(node, at)

    def _power(self, base: Matrix, exponent: Fraction) -> Matrix:
        """Raise a matrix to a whole power, or to half of one."""
        if exponent.denominator == 2:
            base = self._apply(SQRT, base)
            exponent = 2 * exponent
        if exponent < 0:
            base = self._arithmetic.inverse(base)
        return reduce(self._times, [base] * abs(int(exponent)), eye(len(base)))

    def _restricted_sum(self, node: tree.RestrictedSum, at: Place) -> Matrix:
        """Compute a sum over i < j, or over i != j."""
        places = [at | place for place in self.places(node.bound)]
        # No place may be left, so the sum starts from a zero of the body's shape.
        total = 0 * self.value(node.body, places[0])
        for place in places:
            i, j = place[node.index], place[node.other]
            is_included = i != j if node.operator is Sense.UNEQUAL else i < j
            if is_included:
                total = total + self.value(node.body, place)
        return total

    def _call(self, call: Call, at: Place) -> Matrix:
        """Compute a function that the author declared, a gradient, or a built-in function."""
        if call.function in self.scope.functions:
            return self.value(self.scope.meaning(call), at)
        if call.function == GRAD.name:
            scalar = call.arguments[0]
            variable = cast(Name, call.arguments[1])
            gradient = self.gradient(lambda point: point.value(scalar, at)[0, 0], self.key(variable, at))
            return self._entry(variable, at, gradient)
        arguments = [self.value(argument, at) for argument in call.arguments]
        return self._apply(BUILTINS[call.function], *arguments)

    def gradient(self, function: Callable[[Evaluation], Real], key: Key) -> Matrix:
        """Differentiate a scalar function of the point in each entry of one stack.

        A symmetric or diagonal matrix is varied only among the matrices of its kind.
        """
        symbol = self.scope.symbols[name_in(key)]
        kind = symbol.letter.kind if symbol.letter and not symbol.is_per_point else Kind.GENERAL
        constants = {name: with_slopes(value, 0 * value) for name, value in self.values.items()}
        arithmetic = TangentArithmetic(self._arithmetic)
        gradient = filled(*self.values[key].shape)
        for row, col in np.ndindex(gradient.shape):
            if kind is Kind.DIAGONAL and row != col:
                continue
            direction = filled(*gradient.shape)
            direction[row, col] = Fraction(1)
            if kind is Kind.SYMMETRIC:
                direction = (direction + direction.T) / 2
            values = constants | {key: with_slopes(self.values[key], direction)}
            point = Evaluation(self.problem, self.scope, self.sizes, values, self._budget, arithmetic)
            gradient[row, col] = as_tangent(function(point)).slope
        return gradient

    def stack(self, name: Name, at: Place) -> Matrix:
        """Look up the name's stack, or compute it from its definition. In a family, the place picks the member."""
        key = self.key(name, at)
        if key in self.values:
            return self.values[key]
        if key not in self._defined:
            symbol = self.scope.symbols[name.name]
            written_members = members_for(self.scope, symbol, name.indices) or ()
            pairs = zip(symbol.members, written_members, strict=True)
            members = {declared.name: at[written.name] for declared, written in pairs}
            self._defined[key] = self._defined_stack(symbol, members)
        return self._defined[key]

    def _defined_stack(self, symbol: Symbol, members: Place) -> Matrix:
        """Compute a defined name's stack from its definition, for the members that `members` picks."""
        definition = CheckedPrinter(self.scope).definition(symbol)
        if not symbol.indices:
            return self.value(definition, members)
        entries: list[Real] = []
        for at in self.places(symbol.indices):
            entries.extend(self.value(definition, members | at).flat)
        row_count = self.dimension(self.scope.space_of(symbol.indices[0]))
        return np.array(entries, dtype=object).reshape(row_count, -1)

    def _entry(self, name: Name, at: Place, stack: Matrix) -> Matrix:
        """Pick what the name's indices select, from its stack or from a matrix of the same shape."""
        symbol = self.scope.symbols[name.name]
        indices = self.scope.axes(name.indices)
        positions = [at[index] for index in indices]
        if not positions:
            return stack
        if is_column(self.scope, symbol, indices):
            return stack[:, positions]
        row = stack[positions[:1]]
        if len(positions) > 1:
            return row[:, positions[1:]]
        return row if symbol.has_row_entries else row.T

    def _times(self, left: Matrix, right: Matrix) -> Matrix:
        """Multiply two matrices, and charge the work to the budget."""
        operations = left.size * right.shape[1] * _entry_cost(left, right)
        self._budget.spend(operations // _OPERATIONS_PER_STEP)
        return _within_limit(self._arithmetic.times(left, right))

    def _apply(self, function: Function, *arguments: Matrix) -> Matrix:
        """Compute a built-in function, and charge the work to the budget."""
        first = arguments[0]
        per_entry = _IRRATIONAL_FUNCTION_COST if function.is_irrational else len(first)
        operations = first.size * per_entry * _entry_cost(first)
        self._budget.spend(operations // _OPERATIONS_PER_STEP)
        return _within_limit(function.value(self._arithmetic, *arguments))


def _is_satisfied(relation: Relation, difference: Matrix) -> bool:
    """Tell whether the relation holds, given its larger side less its smaller side."""
    match relation.operator:
        case Sense.INVERTIBLE:
            return len(matrices.echelon(difference).pivots) == len(difference)
        case Sense.SEMIDEFINITE | Sense.DEFINITE:
            if not matrices.is_symmetric(difference):
                return False
            return matrices.negative_direction(difference, allow_zero=relation.operator is Sense.DEFINITE) is None
        case Sense.AT_LEAST | Sense.AT_MOST:
            return all(numbers.sign(entry) >= 0 for entry in difference.flat)
        case Sense.GREATER | Sense.LESS:
            is_about_all_entries = relation.has_every_entry or min(difference.shape) == 1
            entries = difference.flat if is_about_all_entries else difference.diagonal()
            return all(numbers.sign(entry) > 0 for entry in entries)
        case Sense.UNEQUAL:
            return not matrices.is_zero(difference)
    return matrices.is_zero(difference)


def _surely_fails(relation: Relation, difference: Matrix) -> bool:
    """Tell whether the relation is certain to be false, given its larger side less its smaller side."""
    parts = [difference]
    if relation.operator is Sense.EQUAL:
        # An entry that cannot be told from 0 must not hide one that can.
        parts = [filled(1, 1, entry) for entry in difference.flat]
    for part in parts:
        with suppress(Undefined):
            if not _is_satisfied(relation, part):
                return True
    return False


def _within_limit(matrix: Matrix) -> Matrix:
    """Return the matrix, unless an entry is too long to compute with or to print, as powers of powers are."""
    for entry in matrix.flat:
        if isinstance(entry, Fraction | int) and max(abs(entry.numerator), entry.denominator) > _LARGEST_NUMBER:
            raise Undefined
    return matrix


def _entry_cost(*operands: Matrix) -> int:
    """Estimate the cost of an operation on one entry, which is far higher if any of the numbers is no fraction."""
    entries = (entry for operand in operands for entry in operand.flat)
    is_rational = all(isinstance(as_tangent(entry).value, Fraction | int) for entry in entries)
    return 1 if is_rational else _IRRATIONAL_ENTRY_COST
