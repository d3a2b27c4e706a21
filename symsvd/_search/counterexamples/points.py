"""Exact points at which a problem's hypotheses are confirmed to hold: witnesses and counterexamples."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice

import numpy as np

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.spaces import ONE, Key, Space, name_in
from symsvd._model import polynomials as polys
from symsvd._model.functions.assembly import BLOCK, COMPONENT
from symsvd._model.indices import Indices, Lowered
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Question
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, UNKNOWN_ROLES, Role
from symsvd._record import Record
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.evaluation import At, Evaluation
from symsvd._search.counterexamples.examples import Examples, Inequality
from symsvd._search.counterexamples.matrices import Matrix, falling_direction, is_symmetric
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Node, Relation, Sense

_EVALUATION_STEPS = 150_000
_MOST_CROSS_CHECKS, _MOST_LOOKED_AT, _TIMES_NONZERO = 12, 60, 4
_Breach = tuple[At, Matrix, Matrix]


Table = tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class Counterexample:
    """Exact values that meet every hypothesis, and the claim's two sides at the indices in `place`."""

    sizes: dict[str, int]
    values: dict[str, Table]
    place: At
    left: Table
    right: Table
    # Of an equation between block matrices, the first block that differs, counted from 1.
    block: tuple[int, ...] = ()
    # Whether the claim is that the left side is definite. If that is symmetric: a vector z, and z'Mz.
    is_of_a_form: bool = False
    direction: Table | None = None
    form_value: Node | None = None


class Points:
    def __init__(self, record: Record) -> None:
        self.problem, self._scope, self._stationarity = record.problem, record.scope, record.stationarity
        self._examples: dict[Hashable, Examples] = {}
        self._telling: dict[Hashable, list[Evaluation]] = {}

    def has_witness(self, question: Question | None = None, conditions: Sequence[Relation] = ()) -> bool:
        """Whether the hypotheses of the claim, or of the file, hold somewhere together with the conditions."""
        return any(True for _ in self._points(question, conditions))

    def cross_check(self, question: Question, conditions: Sequence[Relation]) -> None:
        """A proved claim must hold at the witnesses, up to the first whose matrices need not commute."""
        for point in islice(self._points(question, conditions), _MOST_CROSS_CHECKS):
            if self._breach(question, point):
                raise AssertionError(f"a certificate and an exact evaluation disagree on {question.claim.name}")
            if min(point.sizes.values(), default=2) > 1:
                return

    def counterexample(self, question: Question) -> Counterexample | None:
        """A solution that is all zeros says little, so another is looked for first."""
        unknowns, trivial = {x.name for x in self._scope.letters(*UNKNOWN_ROLES)}, None
        is_solution = self._is_about_stationary_points(question)
        for point in self._points(question, ()):
            values = (value for key, value in point.values.items() if name_in(key) in unknowns)
            is_zero = is_solution and not any(any(value.flat) for value in values)
            if not (is_zero and trivial) and (breach := self._breach(question, point)):
                if not is_zero:
                    return self._described(question, point, breach)
                trivial = self._described(question, point, breach)
        return trivial

    def some(self, question: Question) -> list[Evaluation]:
        """A few points at which the claim's hypotheses hold."""
        return list(islice(self._points(question, ()), 2 * _MOST_CROSS_CHECKS))

    def telling(self, question: Question, wide: int = 2) -> list[Evaluation]:
        """A few of them with few zeros and a size of `wide`, since a wrong factor or sign may show only there."""
        key = self._key(question), question.presumed, wide
        if key not in self._telling:
            self._telling[key] = self._with_few_zeros(
                islice(self._points(question, ()), _MOST_LOOKED_AT * (wide - 1)), wide
            )
        budget = partial(Budget, _EVALUATION_STEPS)
        return [Evaluation(self.problem, question.scope, own.sizes, own.values, budget()) for own in self._telling[key]]

    def _with_few_zeros(self, points: Iterable[Evaluation], wide: int) -> list[Evaluation]:
        unknowns = {x.name for x in self._scope.letters(Role.VARIABLE, Role.MULTIPLIER)}
        found, seen = list[Evaluation](), Counter[tuple[str, int]]()
        for point in points:
            width = min(wide, max(point.sizes.values(), default=wide))
            nonzero = {
                (name_in(key), width)
                for key, value in point.values.items()
                if name_in(key) in unknowns and any(value.flat)
            }
            if len(found) < 2 or (width > 1 and any(seen[own] < _TIMES_NONZERO for own in nonzero)):
                found.append(point)
                seen.update(nonzero)
            if len(found) > 2 and all(seen[name, wide] >= _TIMES_NONZERO for name in unknowns):
                break
        return found

    def fails_at_a_glance(self, question: Question) -> bool:
        return any(self._breach(question, point) for point in self.telling(question))

    def _key(self, question: Question | None) -> Hashable:
        """Questions with the same have the same examples."""
        scope, given = (question.scope, question.claim.premises) if question else (self._scope, ())
        return (
            given,
            self._is_about_stationary_points(question),
            tuple(scope.sizes.items()),
            _new_letters(question) if question else (),
        )

    def _is_about_stationary_points(self, question: Question | None) -> bool:
        return self.problem.objective is not None and (question is None or question.claim.given is None)

    def _breach(self, question: Question, point: Evaluation) -> _Breach | None:
        """The search solved the derived conditions, so stationarity is confirmed apart, from the author's trees."""
        try:
            breach = point.breach(question.claim.relation)
            return (
                breach if breach and (not self._is_about_stationary_points(question) or point.is_stationary()) else None
            )
        except (Undefined, OutOfSteps):
            return None

    def _points(self, question: Question | None, conditions: Sequence[Relation]) -> Iterator[Evaluation]:
        problem, scope = self.problem, question.scope if question else self._scope
        given = question.claim.premises if question else ()
        new, key = _new_letters(question) if question else (), self._key(question)
        if key not in self._examples:
            self._examples[key] = self._search(question, scope.child(), new)
        relations = [*problem.assumptions, *(question.presumed if question else ()), *given, *conditions]
        budget = Budget(_EVALUATION_STEPS + 100 * len(problem.scope.symbols) ** 2)
        for sizes, values in self._examples[key]:
            point = Evaluation(problem, scope, sizes, values, budget)
            try:
                budget.spend()
                if all(map(point.holds, relations)) and point.features_are_functions():
                    yield point
            except Undefined:
                continue
            except OutOfSteps:
                return

    def _search(self, question: Question | None, scope: Scope, new: Sequence[Letter]) -> Examples:
        problem, known = self.problem, self._stationarity if self._is_about_stationary_points(question) else None

        def difference(own: Lowered) -> Poly:
            left, right = Indices(scope).stacked_sides(own) or (own.left, own.right)
            return Lowered(own.relation, left, right).slack

        equations = [fact.poly for fact in known.equations] if known else []
        equations += map(difference, (*problem.hypotheses, *(question.hypotheses if question else ())))
        inequalities = [Inequality(own.slack, own.multiplier) for own in known.complements] if known else []
        relations = [*problem.assumptions, *(question.claim.premises if question else ())]
        for relation in (own for own in relations if own.operator in (Sense.AT_LEAST, Sense.AT_MOST)):
            inequalities.append(Inequality(difference(Lowering(scope).relation(relation))))
        return Examples(problem, scope, equations, new, inequalities)

    def _described(self, question: Question, point: Evaluation, breach: _Breach) -> Counterexample:
        names, scope = self._names_in(question), question.scope
        values = {name: value for name, value in point.values.items() if name_in(name) in names}
        used = {s for name in values for space in scope.symbols[name_in(name)].stack.shape for s in space.symbols}
        used |= {s for name in values for own in scope.symbols[name_in(name)].members for s in own.last.symbols}
        sizes = {name: size for name, size in point.sizes.items() if name in used | names and name != NEW_SPACE}
        place, left, right = breach
        operator, direction = question.claim.relation.operator, None
        if operator in tree.DEFINITENESS and is_symmetric(left):
            direction = falling_direction(left, operator is Sense.DEFINITE)
        return Counterexample(
            sizes_shown(sizes),
            {_shown_name(name): as_table(value) for name, value in values.items()},
            {index: at + 1 for index, at in place.items() if index != NEW_INDEX},
            as_table(left),
            as_table(right),
            _block_that_differs(question.goal, point, left - right) if operator is Sense.EQUAL else (),
            operator in tree.DEFINITENESS,
            as_table(direction) if direction is not None else None,
            numbers.as_tree((direction.T @ left @ direction).item()) if direction is not None else None,
        )

    def _names_in(self, question: Question) -> set[str | Space]:
        """What the claim mentions, and what the hypotheses that bear on it do."""
        problem, scope = self.problem, question.scope
        trees: list[tree.Node] = [question.claim.relation, *question.claim.premises]
        if problem.objective and self._is_about_stationary_points(question):
            trees += [problem.objective.expression, *(c.relation for c in problem.constraints)]
            trees += [tree.Name(c.multiplier.name) for c in problem.constraints]
        names = scope.mentioned(trees)
        others = [scope.mentioned([r]) for r in (*problem.assumptions, *question.presumed)]
        while linked := [own for own in others if own & names & scope.symbols.keys() and not own <= names]:
            names = names.union(*linked)
        return names


def _new_letters(question: Question) -> tuple[Letter, ...]:
    """The claim's new points, and the features at them."""
    if not any(symbol.is_new for symbol in question.claim.symbols):
        return ()
    return tuple(x for x in question.scope.letters(Role.POINTS, Role.FEATURE) if x.rows == NEW_SPACE)


def _shown_name(key: Key) -> str:
    """The features at the new point z are Phi_z_new."""
    return re.sub(r"\W", "_", str(key))


def sizes_shown(sizes: Mapping[Space, int]) -> dict[str, int]:
    """With the size of a family, which is the same for all its members here, under each member's name."""
    return {
        name.renamed(own).written: size
        for name, size in sizes.items()
        for own in polys.every_member(name.members, sizes)
    }


def _block_that_differs(goal: Lowered, point: Evaluation, difference: Matrix) -> tuple[int, ...]:
    place = next(at for at in np.ndindex(difference.shape) if difference[at] != 0)
    found = []
    for at, sides in zip(place, [(goal.left, goal.right), (goal.left.T, goal.right.T)], strict=True):
        firsts = [word[0] for side in sides for _, word in side.terms if word and not word[0].transposed]
        layouts = [BLOCK.place(x)[1] for x in BLOCK.among(firsts)] or [
            [ONE] * (at + 1) for _ in COMPONENT.among(firsts)
        ]
        ends = accumulate(map(point.dimension, layouts[0])) if layouts else ()
        found += [next(n for n, end in enumerate(ends, 1) if at < end)] if layouts else []
    is_written_in_blocks = any(isinstance(own, tree.Grid | tree.Vector) for own in tree.walk(goal.relation))
    return tuple(found) if is_written_in_blocks else ()


def as_table(matrix: Matrix) -> Table:
    return tuple(tuple(map(numbers.as_tree, row)) for row in matrix)
