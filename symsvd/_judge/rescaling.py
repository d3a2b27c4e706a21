"""Papers differ in the sign and the scale of their multipliers. A wrong claim may be right under another choice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from symsvd._budget import OutOfSteps
from symsvd._checker.algebra import Letter, Poly, number, product
from symsvd._checker.spaces import name_in
from symsvd._judge.findings import Rescaling
from symsvd._model import polynomials as polys
from symsvd._model.functions import rebuilt
from symsvd._model.indices import Lowered
from symsvd._model.problem import Question
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._printing.checked_printer import Raising
from symsvd._printing.to_tree import Phrasing
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.counterexamples.points import Points
from symsvd._syntax.tree import Node

_NUMBERS = (-1, 2, -2, Fraction(1, 2), Fraction(-1, 2), 1)
_MOST_SYMBOLS = 4


def rescalings(question: Question, points: Points) -> Iterator[tuple[Rescaling, Question]]:
    """The claim with multipliers rescaled, wherever a few exact points do not speak against it."""
    scope, goal = question.scope, question.goal
    multipliers = scope.in_order(polys.held(scope.letters(Role.MULTIPLIER), goal.left, goal.right))
    if not multipliers or question.claim.premises:
        return
    examples, raising = points.some(question), Raising(scope)
    groups = dict.fromkeys([*((x,) for x in multipliers[:_MOST_SYMBOLS]), tuple(multipliers)])
    signed = {constraint.multiplier for constraint in points.problem.inequalities}
    for scale in _scales(scope):
        factor = Phrasing(scope).matrix(scale)
        for group in (own for own in groups if scope.signs.is_positive(scale) or signed.isdisjoint(own)):
            if all(_holds(question, point, group, factor) for point in examples):
                values = {x: scale * product(x) for x in group}
                left, right = (
                    rebuilt(scope.child(), side, partial(polys.substitute, values=values))
                    for side in (goal.left, goal.right)
                )
                names = tuple(scope.by_letter[x].at() for x in group)
                yield (
                    Rescaling(names, tuple(map(raising.matrix, values.values()))),
                    replace(question, goal=Lowered(goal.relation, left, right)),
                )


def _scales(scope: Scope) -> Iterator[Poly]:
    parameters = [product(x) for x in scope.letters(Role.PARAMETER) if x.is_scalar and not x.members]
    symbols = [
        *filter(scope.signs.is_nonzero, parameters),
        *(polys.size(own) for own in dict.fromkeys(scope.indices.values()) if not own.members),
    ]
    for unit in (number(1), *symbols[:_MOST_SYMBOLS], *map(polys.reciprocal, symbols[:_MOST_SYMBOLS])):
        yield from (scale for c in _NUMBERS if (scale := unit.scaled(c)) != number(1))


def _holds(question: Question, point: Evaluation, group: Sequence[Letter], factor: Node) -> bool:
    try:
        scale = point.value(factor, {})[0, 0]
        names = {x.name for x in group}
        scaled = {key: scale * value for key, value in point.values.items() if name_in(key) in names}
        return not point.with_values(scaled).breach(question.claim.relation)
    except Undefined:
        return True
    except OutOfSteps:
        return False
