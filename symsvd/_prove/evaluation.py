"""Exact evaluation of the author's own trees. It shares nothing with the lowering, and so can confirm it."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import combinations, product

import numpy as np

from symsvd._language import spaces, tree
from symsvd._language.problem import Problem
from symsvd._language.raising import Raising
from symsvd._language.scope import Symbol
from symsvd._language.tree import Call, Name, Node, Relation, free_indices
from symsvd._prove import numbers
from symsvd._prove.budget import Budget
from symsvd._prove.matrices import Matrix, each, echelon, eye, filled, inverse, pseudoinverse
from symsvd._prove.numbers import Real, Undefined

At = dict[str, int]


class Evaluation:
    """A problem at given sizes, with a matrix for each declared name: its stack, if it has indices."""

    def __init__(self, problem: Problem, sizes: dict[str, int], values: dict[str, Matrix], budget: Budget) -> None:
        self.problem, self.sizes, self.values, self._budget = problem, sizes, values, budget
        self._scope = problem.scope
        self._defined: dict[str, Matrix] = {}

    def dimension(self, space: str) -> int:
        return spaces.dimension(space, self.sizes)

    def places(self, indices: tuple[str, ...]) -> Iterator[At]:
        ranges = [range(self.dimension(self._scope.space_of(index))) for index in indices]
        return (dict(zip(indices, place, strict=True)) for place in product(*ranges))

    def holds(self, relation: Relation) -> bool:
        """Raises Undefined where that cannot be told."""
        return all(self._holds_at(relation, at) for at in self.places(free_indices(relation)))

    def _holds_at(self, relation: Relation, at: At) -> bool:
        difference = self.value(relation.left, at) - self.value(relation.right, at)
        if relation.operator == "invertible":
            return len(echelon(difference)[1]) == len(difference)
        if relation.operator == ">":
            entries = difference.diagonal() if min(difference.shape) > 1 else difference.flat
            return all(numbers.sign(entry) > 0 for entry in entries)
        return any(numbers.sign(entry) for entry in difference.flat) == (relation.operator == "!=")

    def breach(self, equation: Relation) -> tuple[At, Matrix, Matrix] | None:
        """A place where the two sides surely differ. Raises Undefined if a side does not exist somewhere."""
        sides = [
            (at, self.value(equation.left, at), self.value(equation.right, at))
            for at in self.places(free_indices(equation))
        ]
        for at, left, right in sides:
            for entry in (left - right).flat:
                try:
                    if numbers.sign(entry):
                        return at, each(numbers.tidy, left + 0 * right), each(numbers.tidy, right + 0 * left)
                except Undefined:
                    continue
        return None

    def features_are_functions(self) -> bool:
        """Where points have values, equal points must have equal features."""
        for function in (f for f in self._scope.functions.values() if f.body is None):
            known = [p for p in function.stacks if self._scope.symbols[p].role != "points"]
            rows = [pair for p in known for pair in zip(self.stack(p), self.stack(function.stacks[p]), strict=True)]
            if any(list(x) == list(z) and list(a) != list(b) for (x, a), (z, b) in combinations(rows, 2)):
                return False
        return True

    def is_stationary(self) -> bool:
        """By central differences, which are exact: the Lagrangian is at most quadratic in each entry."""
        for x in self._scope.letters("variable"):
            for place in np.ndindex(self.values[x.name].shape):
                ends = []
                for step in (1, -1):
                    moved = self.values[x.name].copy()
                    moved[place] += step
                    ends.append(
                        Evaluation(self.problem, self.sizes, {**self.values, x.name: moved}, self._budget).lagrangian()
                    )
                if numbers.sign(ends[0] - ends[1]):
                    return False
        return all(self.holds(constraint.relation) for constraint in self.problem.constraints)

    def lagrangian(self) -> Real:
        assert self.problem.objective
        value = self.value(self.problem.objective.expression, {})[0, 0]
        for constraint in self.problem.constraints:
            multiplier, relation = constraint.multiplier, constraint.relation
            for at in self.places(multiplier.indices):
                gap = self.value(relation.left, at) - self.value(relation.right, at)
                value -= (self.value(Name(multiplier.name, multiplier.indices), at) * gap).sum()
        return value

    def stack(self, name: str) -> Matrix:
        if name in self.values:
            return self.values[name]
        if name not in self._defined:
            self._defined[name] = self._definition(self._scope.symbols[name])
        return self._defined[name]

    def _definition(self, symbol: Symbol) -> Matrix:
        definition = symbol.definition
        if definition is None:
            assert symbol.letter
            definition = Raising(self.problem.lowering).matrix(self.problem.functions.fresh[symbol.letter].arguments[0])
        if not symbol.indices:
            return self.value(definition, {})
        entries = [entry for at in self.places(symbol.indices) for entry in self.value(definition, at).flat]
        return np.array(entries, dtype=object).reshape(self.dimension(self._scope.space_of(symbol.indices[0])), -1)

    def value(self, node: Node, at: At) -> Matrix:
        self._budget.spend(2)
        match node:
            case tree.Number(value):
                return filled(1, 1, value)
            case tree.Size(space):
                return filled(1, 1, self.dimension(space))
            case Name(name, indices):
                return self._entry(name, [at[index] for index in indices])
            case tree.Add(terms):
                return reduce(np.add, (self.value(term, at) * sign for sign, term in terms))
            case tree.Product(factors):
                return reduce(self._times, (self.value(factor, at) for factor in factors))
            case tree.Quotient(numerator, denominator):
                return self._times(self.value(numerator, at), inverse(self.value(denominator, at)))
            case tree.Transpose(base):
                return self.value(base, at).T
            case tree.Power(base, exponent):
                matrix = self.value(base, at)
                if exponent.denominator == 2:
                    matrix, exponent = self._call("sqrt", [matrix]), 2 * exponent
                matrix = inverse(matrix) if exponent < 0 else matrix
                return reduce(self._times, [matrix] * abs(int(exponent)), eye(len(matrix)))
            case tree.Sum(index, body):
                return reduce(np.add, (self.value(body, at | own) for own in self.places((index,))))
            case tree.Vector(items):
                return np.vstack([self.value(item, at) for item in items])
            case tree.Component(base, position):
                return self.value(base, at)[[position - 1]]
        assert isinstance(node, Call)
        return self._application(node, at)

    def _entry(self, name: str, place: list[int]) -> Matrix:
        stack = self.stack(name)
        if not place:
            return stack
        row = stack[place[:1]]
        if place[1:]:
            return row[:, place[1:]]
        return row if self._scope.symbols[name].has_row_entries else row.T

    def _times(self, left: Matrix, right: Matrix) -> Matrix:
        self._budget.spend(_cost(left, right) * right.shape[1] // 4)
        return each(numbers.tidy, left * right if 1 in (left.size, right.size) else left @ right)

    def _application(self, call: Call, at: At) -> Matrix:
        first, last = call.arguments[0], call.arguments[-1]
        if call.function in self._scope.functions:
            return self.value(self._scope.meaning(call), at)
        if call.function in ("row", "col"):
            matrix = self.value(first, at).T if call.function == "row" else self.value(first, at)
            return matrix[:, [at[last.name] if isinstance(last, tree.Index) else int(self.value(last, at)[0, 0]) - 1]]
        return self._call(call.function, [self.value(argument, at) for argument in call.arguments])

    def _call(self, function: str, arguments: list[Matrix]) -> Matrix:
        a = arguments[0]
        self._budget.spend(
            _cost(a) * (200 if function in (*tree.ELEMENTWISE, "sqrt", "norm", "normalize") else len(a)) // 4
        )
        match function:
            case "ones" | "zeros":
                return filled(int(a[0, 0]), int(arguments[1][0, 0]) if arguments[1:] else 1, int(function == "ones"))
            case "eye":
                return eye(int(a[0, 0]))
            case "tr":
                return filled(1, 1, a.trace())
            case "diag":
                return eye(len(a)) * a
            case "inv" | "pinv":
                return inverse(a) if function == "inv" else pseudoinverse(a)
            case "sqrt":
                return each(numbers.root, a)
            case "norm":
                return filled(1, 1, numbers.root((a * a).sum()))
            case "normalize":
                return self._times(a, inverse(self._call("norm", [a])))
            case "concat":
                return np.vstack(arguments)
            case "kron":
                return reduce(lambda left, right: self._times(left, right.T).reshape(-1, 1), arguments)
        return each(lambda entry: numbers.elementwise(function, entry), a)


def _cost(matrix: Matrix, *others: Matrix) -> int:
    """Its entries, each of which takes far longer if any of the numbers is no fraction."""
    is_rational = all(isinstance(entry, Fraction | int) for own in (matrix, *others) for entry in own.flat)
    return matrix.size * (1 if is_rational else 400)
