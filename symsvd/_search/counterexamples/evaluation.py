"""Exact evaluation of the author's own trees. It uses no polynomial, and so can confirm the lowering."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import cast

import numpy as np

from symsvd._budget import Budget
from symsvd._checker.algebra import Kind
from symsvd._checker.spaces import Key, Member, Space, key_with, name_in
from symsvd._model.families import is_column, members_for
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.base import Arithmetic, Function
from symsvd._model.functions.calculus import GRAD
from symsvd._model.functions.roots import SQRT
from symsvd._model.problem import Constraint, Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._printing.checked_printer import Raising
from symsvd._search.counterexamples import matrices, numbers
from symsvd._search.counterexamples.matrices import Matrix, each, echelon, eye, falling_direction, filled, is_symmetric
from symsvd._search.counterexamples.numbers import Real, Undefined
from symsvd._search.counterexamples.tangents import Tangents, joined, lifted
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation, Sense, free_indices

At = dict[str, int]
_LARGEST_NUMBER = 10**600


class Evaluation:
    """A problem at given sizes, with a matrix for each declared name: its stack, if it has indices.

    A family has one for each member, under the key of that member's letter.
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
        self.problem, self.sizes, self.values = problem, sizes, values
        self.scope, self._budget, self._arithmetic = scope, budget, arithmetic
        self._defined: dict[Key, Matrix] = {}

    def with_values(self, changes: Mapping[Key, Matrix]) -> Evaluation:
        return Evaluation(self.problem, self.scope, self.sizes, {**self.values, **changes}, self._budget)

    def dimension(self, space: Space) -> int:
        return space.dimension(self.sizes)

    def places(self, indices: tuple[str, ...]) -> Iterator[At]:
        ranges = [range(self.dimension(self.scope.space_of(index))) for index in indices]
        return (dict(zip(indices, place, strict=True)) for place in product(*ranges))

    def key(self, name: Name, at: At) -> Key:
        members = members_for(self.scope, self.scope.symbols[name.name], name.indices) or ()
        return key_with(name.name, (Member(at[own.name] + 1, own.last) for own in members))

    def members(self, symbol: Symbol) -> Iterator[tuple[Name, At]]:
        """Each member of a family; of any other name, just that."""
        return ((symbol.at(), at) for at in self.places(symbol.at().indices))

    def holds(self, relation: Relation) -> bool:
        """Raises Undefined where that cannot be told."""
        return all(self._holds_at(relation, at) for at in self.places(free_indices(relation)))

    def _holds_at(self, relation: Relation, at: At) -> bool:
        larger, smaller = (self.value(side, at) for side in relation.ordered)
        if relation.operator is Sense.GREATER and self._is_off_diagonal(relation.left, at):
            return True
        return _is_so(relation, larger - smaller)

    def _is_off_diagonal(self, node: Node, at: At) -> bool:
        """A bound in `D_ij diagonal > 0` is on the diagonal."""
        symbol = self.scope.symbols.get(node.name) if isinstance(node, Name) else None
        is_bound = symbol and symbol.bound and symbol.bound.left is node
        places = {at[index] for index in self.scope.axes(at)}
        return bool(is_bound and symbol and symbol.letter and symbol.letter.is_diagonal and len(places) > 1)

    def breach(self, relation: Relation) -> tuple[At, Matrix, Matrix] | None:
        """A place where the relation surely fails. Raises Undefined if a side does not exist somewhere."""
        sides = [
            (at, self.value(relation.left, at), self.value(relation.right, at))
            for at in self.places(free_indices(relation))
        ]
        for at, left, right in sides:
            difference = right - left if relation.is_rising else left - right
            # An entry that cannot be told from 0 must not hide one that can.
            entries = (
                [filled(1, 1, own) for own in difference.flat] if relation.operator is Sense.EQUAL else [difference]
            )
            for own in entries:
                with suppress(Undefined):
                    if not _is_so(relation, own):
                        return at, each(numbers.tidy, left + 0 * right), each(numbers.tidy, right + 0 * left)
        return None

    def features_are_functions(self) -> bool:
        """Where points have values, equal points must have equal features."""
        seen: dict[tuple[Hashable, ...], list[Real]] = {}
        for stack in self.scope.with_role(Role.FEATURE):
            row = cast(Call, stack.row_at(stack.indices))
            point = cast(Name, row.arguments[0])
            if point.name not in self.values and self.scope.symbols[point.name].role is Role.POINTS:
                continue
            for at in self.places(stack.subscripts):
                argument = row.function, *(at[index] for index in row.indices), *self.value(point, at).flat
                features = list(self.value(stack.entry, at).flat)
                if seen.setdefault(argument, features) != features:
                    return False
        return True

    def is_stationary(self) -> bool:
        for name, at in (own for symbol in self.scope.with_role(Role.VARIABLE) for own in self.members(symbol)):
            if any(map(numbers.sign, self._gradient(Evaluation.lagrangian, self.key(name, at)).flat)):
                return False
        is_feasible = all(self.holds(constraint.relation) for constraint in self.problem.constraints)
        return is_feasible and all(map(self._is_complementary, self.problem.inequalities))

    def _gradient(self, function: Callable[[Evaluation], Real], name: Key) -> Matrix:
        """In a symmetric or diagonal matrix, among those of its kind."""
        symbol, still = (
            self.scope.symbols[name_in(name)],
            {key: joined(own, 0 * own) for key, own in self.values.items()},
        )
        kind = symbol.letter.kind if symbol.letter and not symbol.is_per_point else Kind.GENERAL
        result, arithmetic = filled(*self.values[name].shape), Tangents(self._arithmetic)
        for place in (own for own in np.ndindex(result.shape) if kind is not Kind.DIAGONAL or own[0] == own[1]):
            step = filled(*result.shape)
            step[place] = Fraction(1)
            moved = joined(self.values[name], (step + step.T) / 2 if kind is Kind.SYMMETRIC else step)
            point = Evaluation(self.problem, self.scope, self.sizes, still | {name: moved}, self._budget, arithmetic)
            result[place] = lifted(function(point)).slope
        return result

    def _is_complementary(self, constraint: Constraint) -> bool:
        products = (entry for entries in self._times_multiplier(constraint) for entry in entries.flat)
        members = self.members(self.scope.by_letter[constraint.multiplier])
        multipliers = (entry for name, at in members for entry in self.stack(name, at).flat)
        return not any(map(numbers.sign, products)) and all(numbers.sign(own) >= 0 for own in multipliers)

    def _times_multiplier(self, constraint: Constraint) -> Iterator[Matrix]:
        multiplier = self.scope.by_letter[constraint.multiplier]
        for at in self.places(multiplier.subscripts):
            gap = self.value(constraint.sides[0], at) - self.value(constraint.sides[1], at)
            yield self.value(multiplier.entry, at) * gap

    def lagrangian(self) -> Real:
        assert self.problem.objective
        if self.problem.lagrangian:
            return cast(Real, self.value(self.problem.lagrangian.expression, {})[0, 0])
        value = self.value(self.problem.objective.expression, {})[0, 0]
        for constraint in self.problem.constraints:
            value -= sum(entries.sum() for entries in self._times_multiplier(constraint))
        return value

    def stack(self, name: Name, at: At) -> Matrix:
        key = self.key(name, at)
        if key in self.values:
            return self.values[key]
        if key not in self._defined:
            symbol = self.scope.symbols[name.name]
            pairs = zip(symbol.members, members_for(self.scope, symbol, name.indices) or (), strict=True)
            self._defined[key] = self._definition(symbol, {own.name: at[given.name] for own, given in pairs})
        return self._defined[key]

    def _definition(self, symbol: Symbol, member: At) -> Matrix:
        definition = Raising(self.scope).definition(symbol)
        if not symbol.indices:
            return self.value(definition, member)
        entries = [entry for at in self.places(symbol.indices) for entry in self.value(definition, member | at).flat]
        return np.array(entries, dtype=object).reshape(self.dimension(self.scope.space_of(symbol.indices[0])), -1)

    def value(self, node: Node, at: At) -> Matrix:
        self._budget.spend(2)
        match node:
            case tree.Number(value):
                return filled(1, 1, value)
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
                matrix = self.value(base, at)
                if exponent.denominator == 2:
                    matrix, exponent = self.apply(SQRT, matrix), 2 * exponent
                matrix = self._arithmetic.inverse(matrix) if exponent < 0 else matrix
                return reduce(self._times, [matrix] * abs(int(exponent)), eye(len(matrix)))
            case tree.Sum(index, body):
                return reduce(np.add, (self.value(body, at | own) for own in self.places((index,))))
            case tree.RestrictedSum(index, body, other, operator):
                places = [at | own for own in self.places(node.bound)]
                gaps = ((own, own[index] - own[other]) for own in places)
                kept = (own for own, gap in gaps if gap < 0 or (gap and operator is Sense.UNEQUAL))
                return reduce(np.add, (self.value(body, own) for own in kept), 0 * self.value(body, places[0]))
            case tree.Vector(items):
                return np.vstack([self.value(item, at) for item in items])
            case tree.Grid(rows):
                return np.vstack([np.hstack([self.value(cell, at) for cell in row]) for row in rows])
            case tree.ZeroBlock(shape):
                return filled(*map(self.dimension, shape))
            case tree.Component(base, position, column):
                return self.value(base, at)[[position - 1]][:, [(column or 1) - 1]]
            case tree.Verbatim():
                raise Undefined
        assert isinstance(node, Call)
        if node.function in self.scope.functions:
            return self.value(self.scope.meaning(node), at)
        if node.function == GRAD.name:
            scalar, variable = node.arguments[0], cast(Name, node.arguments[1])
            whole = self._gradient(lambda point: point.value(scalar, at)[0, 0], self.key(variable, at))
            return self._entry(variable, at, whole)
        return self.apply(BUILTINS[node.function], *(self.value(argument, at) for argument in node.arguments))

    def _entry(self, name: Name, at: At, stack: Matrix) -> Matrix:
        """Of the name's stack, or of a matrix like it."""
        symbol, indices = self.scope.symbols[name.name], self.scope.axes(name.indices)
        place = [at[index] for index in indices]
        if not place:
            return stack
        if is_column(self.scope, symbol, indices):
            return stack[:, place]
        row = stack[place[:1]]
        if place[1:]:
            return row[:, place[1:]]
        return row if symbol.has_row_entries else row.T

    def _times(self, left: Matrix, right: Matrix) -> Matrix:
        self._budget.spend(_cost(left, right) * right.shape[1] // 4)
        return _bounded(self._arithmetic.times(left, right))

    def apply(self, function: Function, *arguments: Matrix) -> Matrix:
        first = arguments[0]
        self._budget.spend(_cost(first) * (200 if function.is_irrational else len(first)) // 4)
        return _bounded(function.value(self._arithmetic, *arguments))


def _is_so(relation: Relation, difference: Matrix) -> bool:
    """Given the larger side less the smaller."""
    match relation.operator:
        case Sense.INVERTIBLE:
            return len(echelon(difference)[1]) == len(difference)
        case Sense.SEMIDEFINITE | Sense.DEFINITE:
            return (
                is_symmetric(difference) and falling_direction(difference, relation.operator is Sense.DEFINITE) is None
            )
        case Sense.AT_LEAST | Sense.AT_MOST:
            return all(numbers.sign(entry) >= 0 for entry in difference.flat)
        case Sense.GREATER | Sense.LESS:
            is_whole = relation.has_every_entry or min(difference.shape) == 1
            return all(numbers.sign(entry) > 0 for entry in (difference.flat if is_whole else difference.diagonal()))
    return any(numbers.sign(entry) for entry in difference.flat) == (relation.operator is Sense.UNEQUAL)


def _bounded(matrix: Matrix) -> Matrix:
    """Powers of powers give numbers too long to compute with, or to print."""
    for entry in matrix.flat:
        if isinstance(entry, Fraction | int) and max(abs(entry.numerator), entry.denominator) > _LARGEST_NUMBER:
            raise Undefined
    return matrix


def _cost(matrix: Matrix, *others: Matrix) -> int:
    """Its entries, each of which takes far longer if any of the numbers is no fraction."""
    is_rational = all(
        isinstance(lifted(entry).value, Fraction | int) for own in (matrix, *others) for entry in own.flat
    )
    return matrix.size * (1 if is_rational else 400)
