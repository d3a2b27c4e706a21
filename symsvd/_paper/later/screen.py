"""Tries relations at a few exact points. That steers the reading, and is never a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from symsvd._budget import OutOfSteps
from symsvd._errors import SymsvdError
from symsvd._model.problem import Problem, Question, Stance
from symsvd._model.symbols import Role
from symsvd._paper.notation.phrases import ONE
from symsvd._paper.sheet import cause_of
from symsvd._paper.unreadable import Unreadable
from symsvd._reader.problem_file import read_questions
from symsvd._record import Record
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.counterexamples.points import Points
from symsvd._syntax import tree
from symsvd._syntax.tree import Node, Relation

_MOST_PARAMETERS = 3


class Scale(NamedTuple):
    """A number, times or over at most one parameter or size."""

    number: Fraction = Fraction(1)
    symbol: Node | None = None
    divides: bool = False

    @property
    def inverse(self) -> Scale:
        return Scale(1 / self.number, self.symbol, not self.divides)

    def times(self, node: Node) -> Node:
        top, bottom = (
            [
                *([tree.Number(Fraction(own))] if own != 1 else []),
                *([self.symbol] if self.symbol and self.divides == is_below else []),
            ]
            for own, is_below in ((abs(self.number.numerator), False), (self.number.denominator, True))
        )
        factor = [tree.Quotient(tree.times(*top), tree.times(*bottom))] if bottom else top
        scaled = tree.times(*factor, node) if factor else node
        return scaled if self.number > 0 else tree.Add(((-1, scaled),))


def _sizes_in(problem: Problem) -> list[Node]:
    """Those that stand in it as numbers, as N does in 1/N."""
    assert problem.objective
    parts = (problem.objective.stated, *(own.relation for own in problem.constraints))
    quotients = (own for part in parts for own in tree.walk(part) if isinstance(own, tree.Quotient))
    return list(dict.fromkeys(own for one in quotients for own in tree.walk(one) if isinstance(own, tree.Size)))


def _scales_in(problem: Problem) -> list[Scale]:
    scope = problem.scope
    scalars = (own for own in scope.with_role(Role.PARAMETER) if own.stack.is_scalar and not own.members)
    parameters = [own.entry for own in scalars if scope.signs.is_positive(own.stack)][:_MOST_PARAMETERS]
    units = [
        (None, False),
        *((own, divides) for own in (*parameters, *_sizes_in(problem)[:1]) for divides in (True, False)),
    ]
    numbers = [Fraction(sign * top, bottom) for top, bottom in ((1, 1), (2, 1), (1, 2)) for sign in (1, -1)]
    return [Scale(number, *unit) for unit in units for number in numbers]


class Screen:
    def __init__(self, record: Record, points: Points) -> None:
        self.record = record
        # The factors that are tried on multipliers and on terms, the simplest first.
        self.scales = _scales_in(record.problem)
        # At a size of 2, a factor of N cannot be told from a factor of 2.
        self._points = partial(points.generic_witnesses, size=3 if _sizes_in(record.problem) else 2)
        self._questions: dict[str, Question | Unreadable] = {}

    def question(self, claim: str) -> Question:
        if claim not in self._questions:
            try:
                [self._questions[claim]] = read_questions(self.record.problem, self.record.scope, claim, Stance.PROVE)
            except SymsvdError as error:
                self._questions[claim] = Unreadable(cause_of(error))
        if isinstance(found := self._questions[claim], Unreadable):
            raise Unreadable(str(found))
        return found

    def holds(self, question: Question, relation: Relation | None = None) -> bool | None:
        """Of the claim, or of another relation under its hypotheses. None if no point could tell."""
        answer = None
        for point in self._points(question):
            with suppress(Undefined, OutOfSteps):
                if point.breach(relation or question.claim.relation):
                    return False
                answer = True
        return answer

    def scale(self, question: Question, relation: Relation, scales: Sequence[Scale]) -> Scale | None:
        """The first by which the right side, a scalar, is the left."""
        left = list(scales) if not tree.free_indices(relation) else []
        for point in self._points(question):
            if not left:
                break
            with suppress(Undefined, OutOfSteps):
                first, second = (point.value(own, {}).flat[0] for own in (relation.left, relation.right))
                left = [
                    own for own in left if not numbers.sign(first - point.value(own.times(ONE), {}).flat[0] * second)
                ]
        return left[0] if left else None
