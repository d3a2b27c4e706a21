"""Proposes other signs and scales of the multipliers, under which a wrong claim may be right.

Papers differ in those conventions. The caller has a proposal proved before it is reported.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from symsvd._budget import OutOfSteps
from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import name_in
from symsvd._judge.findings import Rescaling
from symsvd._model import polynomials as polys
from symsvd._model.functions import change_inside_functions
from symsvd._model.indices import Lowered
from symsvd._model.problem import Question
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._printing.to_tree import TreeBuilder
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.counterexamples.points import Points
from symsvd._syntax.tree import Node

# The numerical factors that are tried, in this order.
_NUMBERS = (-1, 2, -2, Fraction(1, 2), Fraction(-1, 2), 1)
# How many parameters and sizes are tried as factors.
_MOST_SYMBOLS = 4
# How many multipliers are tried alone, before all are rescaled together.
_MOST_SINGLE_MULTIPLIERS = 4


def plausible_rescalings(question: Question, points: Points) -> Iterator[tuple[Rescaling, Question]]:
    """Yield each rescaling that a few exact points do not speak against, with the claim as it then reads."""
    scope = question.scope
    goal = question.goal
    multipliers = scope.in_order(polys.factors_among(scope.letters(Role.MULTIPLIER), goal.left, goal.right))
    if not multipliers or question.claim.premises:
        return
    examples = points.first_witnesses(question)
    singles = [(multiplier,) for multiplier in multipliers[:_MOST_SINGLE_MULTIPLIERS]]
    groups = dict.fromkeys([*singles, tuple(multipliers)])
    not_negative = {constraint.multiplier for constraint in points.problem.inequalities}
    for scale in _scales(scope):
        written_scale = TreeBuilder(scope).matrix(scale)
        for group in groups:
            # The multiplier of an inequality must keep its sign.
            keeps_signs = scope.signs.is_positive(scale) or not_negative.isdisjoint(group)
            if keeps_signs and all(_may_hold_at(point, question, group, written_scale) for point in examples):
                yield _rescale(question, group, scale)


def _scales(scope: Scope) -> Iterator[Poly]:
    """Yield small numbers, then their products with a nonzero parameter or a size, then their quotients by one."""
    parameters = [
        product(parameter)
        for parameter in scope.letters(Role.PARAMETER)
        if parameter.is_scalar and not parameter.members
    ]
    sizes = [polys.size(space) for space in dict.fromkeys(scope.indices.values()) if not space.members]
    symbols = [*filter(scope.signs.is_nonzero, parameters), *sizes][:_MOST_SYMBOLS]
    for symbolic_part in (number(1), *symbols, *map(polys.reciprocal, symbols)):
        for coefficient in _NUMBERS:
            scale = symbolic_part.scaled(coefficient)
            if scale != number(1):
                yield scale


def _may_hold_at(point: Evaluation, question: Question, multipliers: Sequence[Letter], written_scale: Node) -> bool:
    """Tell whether the claim holds, or is undefined, at the point once the multipliers are scaled."""
    names = {multiplier.name for multiplier in multipliers}
    try:
        scale = point.value(written_scale, {})[0, 0]
        scaled = {key: scale * value for key, value in point.values.items() if name_in(key) in names}
        return not point.with_values(scaled).breach(question.claim.relation)
    except Undefined:
        return True
    except OutOfSteps:
        return False


def _rescale(question: Question, multipliers: Sequence[Letter], scale: Poly) -> tuple[Rescaling, Question]:
    """Put `scale` times each multiplier in its place in the claim. Return that change, and the new claim."""
    scope = question.scope
    goal = question.goal
    images = {multiplier: scale * product(multiplier) for multiplier in multipliers}
    put_in_images = partial(polys.substitute, values=images)
    left = change_inside_functions(scope.child(), goal.left, put_in_images)
    right = change_inside_functions(scope.child(), goal.right, put_in_images)
    names = tuple(scope.by_letter[multiplier].at() for multiplier in multipliers)
    rescaling = Rescaling(names, tuple(map(CheckedPrinter(scope).matrix, images.values())))
    return rescaling, replace(question, goal=Lowered(goal.relation, left, right))
