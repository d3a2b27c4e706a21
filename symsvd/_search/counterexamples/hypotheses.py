"""Tests the hypotheses that no line of the file states: the KKT conditions, and that features are functions.

The Lagrangian is put together from the author's trees and differentiated exactly, so nothing here depends on the
derivation. Refutations rest on this code.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import cast

from symsvd._model.problem import Constraint
from symsvd._model.symbols import Role
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix, is_zero
from symsvd._search.counterexamples.numbers import Real
from symsvd._syntax.tree import Call, Name


def is_kkt_point(point: Evaluation) -> bool:
    """Tell whether the Lagrangian is stationary, the constraints hold, and the multipliers are complementary."""
    problem = point.problem
    return (
        _is_stationary(point)
        and all(point.holds(constraint.relation) for constraint in problem.constraints)
        and all(_is_complementary(point, constraint) for constraint in problem.inequalities)
    )


def lagrangian_at(point: Evaluation) -> Real:
    """Compute the author's Lagrangian if the file states one, and otherwise the objective less the pairings."""
    problem = point.problem
    assert problem.objective
    if problem.lagrangian:
        return point.value(problem.lagrangian.expression, {})[0, 0]
    lagrangian = point.value(problem.objective.expression, {})[0, 0]
    for constraint in problem.constraints:
        lagrangian -= sum(products.sum() for products in _multiplier_times_gap(point, constraint))
    return lagrangian


def _is_stationary(point: Evaluation) -> bool:
    """Tell whether the Lagrangian's gradient is zero in every variable, and in every member of a family."""
    for variable in point.scope.with_role(Role.VARIABLE):
        name = variable.at()
        for member in point.places(name.indices):
            if not is_zero(point.gradient(lagrangian_at, point.key(name, member))):
                return False
    return True


def _is_complementary(point: Evaluation, inequality: Constraint) -> bool:
    """Tell whether the multiplier is zero wherever the inequality is not tight, and is nowhere negative."""
    if not all(map(is_zero, _multiplier_times_gap(point, inequality))):
        return False
    name = point.scope.by_letter[inequality.multiplier].at()
    stacks = (point.stack(name, member) for member in point.places(name.indices))
    return all(numbers.sign(entry) >= 0 for stack in stacks for entry in stack.flat)


def _multiplier_times_gap(point: Evaluation, constraint: Constraint) -> Iterator[Matrix]:
    """Multiply the difference of the sides by the multiplier, entry by entry, for each value of the free indices."""
    multiplier = point.scope.by_letter[constraint.multiplier]
    left, right = constraint.sides
    for at in point.places(multiplier.subscripts):
        gap = point.value(left, at) - point.value(right, at)
        yield point.value(multiplier.entry, at) * gap


def features_are_functions(point: Evaluation) -> bool:
    """Tell whether each map gives equal features to equal data points. Data points without values are passed over."""
    scope = point.scope
    features_by_call: dict[tuple[Hashable, ...], list[Real]] = {}
    for stack in scope.with_role(Role.FEATURE):
        call = cast(Call, stack.row_at(stack.indices))
        argument = cast(Name, call.arguments[0])
        if argument.name not in point.values and scope.symbols[argument.name].role is Role.POINTS:
            continue
        for at in point.places(stack.subscripts):
            members = [at[index] for index in call.indices]
            call_key = (call.function, *members, *point.value(argument, at).flat)
            features = list(point.value(stack.entry, at).flat)
            if features_by_call.setdefault(call_key, features) != features:
                return False
    return True
