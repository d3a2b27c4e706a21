"""Exact points at which a problem's hypotheses are confirmed to hold: witnesses and counterexamples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from symsvd._checker.algebra import Poly
from symsvd._language import spaces, tree
from symsvd._language.problem import Claim, Problem
from symsvd._language.tree import Relation
from symsvd._prove import numbers
from symsvd._prove.budget import Budget, OutOfSteps
from symsvd._prove.evaluation import At, Evaluation
from symsvd._prove.examples import Examples
from symsvd._prove.matrices import Matrix
from symsvd._prove.numbers import Undefined
from symsvd._prove.premises import stacked_sides
from symsvd._record import Counterexample, Entries

_EVALUATION_STEPS = 150_000
_MOST_CROSS_CHECKS = 12
_Breach = tuple[At, Matrix, Matrix]


class Points:
    def __init__(self, problem: Problem, kkt: Sequence[Poly]) -> None:
        self._problem, self._kkt = problem, kkt
        self._examples: dict[tuple[tuple[Relation, ...] | None, int], Examples] = {}

    def has_witness(self, claim: Claim | None = None, conditions: Sequence[Relation] = ()) -> bool:
        """Whether the hypotheses of the claim, or of the file, hold somewhere together with the conditions."""
        return any(True for _ in self._points(claim, conditions))

    def cross_check(self, claim: Claim, conditions: Sequence[Relation]) -> None:
        """A proved claim must hold at the witnesses, up to the first whose matrices need not commute."""
        for point in islice(self._points(claim, conditions), _MOST_CROSS_CHECKS):
            if self._breach(claim, point):
                raise AssertionError(f"a certificate and an exact evaluation disagree on {claim.name}")
            if min(point.sizes.values(), default=2) > 1:
                return

    def counterexample(self, claim: Claim) -> Counterexample | None:
        for point in self._points(claim, ()):
            if breach := self._breach(claim, point):
                return self._described(claim, point, breach)
        return None

    def _is_about_stationary_points(self, claim: Claim | None) -> bool:
        return self._problem.objective is not None and (claim is None or claim.given is None)

    def _breach(self, claim: Claim, point: Evaluation) -> _Breach | None:
        """The search solved the derived conditions, so stationarity is confirmed apart, from the author's trees."""
        try:
            breach = point.breach(claim.equation.relation)
            return breach if breach and (not self._is_about_stationary_points(claim) or point.is_stationary()) else None
        except (Undefined, OutOfSteps):
            return None

    def _points(self, claim: Claim | None, conditions: Sequence[Relation]) -> Iterator[Evaluation]:
        problem, given = self._problem, claim.given if claim else None
        key = given, len(problem.scope.sizes)
        if key not in self._examples:
            equations = list(self._kkt) if self._is_about_stationary_points(claim) else []
            for equation in (*problem.hypotheses, *(claim.hypotheses if claim else ())):
                left, right = stacked_sides(problem, equation) or (equation.left, equation.right)
                equations.append(left - right)
            self._examples[key] = Examples(problem, equations)
        relations = [*problem.assumptions(claim.needs if claim else None), *(given or ()), *conditions]
        budget = Budget(_EVALUATION_STEPS + 100 * len(problem.scope.symbols) ** 2)
        for sizes, values in self._examples[key]:
            point = Evaluation(problem, sizes, values, budget)
            try:
                budget.spend()
                if all(map(point.holds, relations)) and point.features_are_functions():
                    yield point
            except Undefined:
                continue
            except OutOfSteps:
                return

    def _described(self, claim: Claim, point: Evaluation, breach: _Breach) -> Counterexample:
        names, scope = self._names_in(claim), self._problem.scope
        values = {name: _entries(value) for name, value in point.values.items() if name in names}
        used = {s for name in values for space in scope.symbols[name].stack.shape for s in spaces.symbols(space)}
        sizes = {name: size for name, size in point.sizes.items() if name in used | names}
        place, left, right = breach
        return Counterexample(sizes, values, {i: at + 1 for i, at in place.items()}, _entries(left), _entries(right))

    def _names_in(self, claim: Claim) -> set[str]:
        """What the claim mentions, and what the hypotheses that bear on it do."""
        problem, scope = self._problem, self._problem.scope
        trees: list[tree.Node] = [claim.equation.relation, *(claim.given or ())]
        if problem.objective and self._is_about_stationary_points(claim):
            trees += [problem.objective.expression, *(c.relation for c in problem.constraints)]
            trees += [tree.Name(c.multiplier.name) for c in problem.constraints]
        names = scope.mentioned(trees)
        others = [scope.mentioned([r]) for r in problem.assumptions(claim.needs)]
        while linked := [own for own in others if own & names & scope.symbols.keys() and not own <= names]:
            names = names.union(*linked)
        return names


def _entries(matrix: Matrix) -> Entries:
    return tuple(tuple(map(numbers.as_tree, row)) for row in matrix)
