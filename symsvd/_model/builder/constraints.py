"""Adds constraints, and declares their multipliers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import letter
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.builder.declarations import add_symbol
from symsvd._model.builder.draft import Draft
from symsvd._model.builder.losses import Slacks
from symsvd._model.comparisons import with_matching_sides
from symsvd._model.families import has_dependent_index, too_many_axes
from symsvd._model.functions.piecewise import ABS
from symsvd._model.indices import Indices, Lowered
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Aim, Constraint
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation, Sense

_USUAL_NAMES = ("alpha", "beta", "mu", "eta")


def smooth_constraints(draft: Draft, chain: Sequence[Relation]) -> list[Relation]:
    """Restate an equation, or a chain of inequalities, as constraints without losses.

    Each link of the chain is a constraint, and so is each side of `abs(u) <= v`.
    """
    for relation in chain:
        _check_operator(relation, is_alone=len(chain) == 1)
    if chain[0].operator is Sense.EQUAL:
        return list(chain)
    slacks = Slacks(draft)
    constraints = []
    for link in chain:
        for relation in _without_absolute_value(with_matching_sides(draft.scope, link)):
            left_sign = 1 if relation.operator is Sense.AT_MOST else -1
            left = slacks.minimised(relation.left, left_sign)
            right = slacks.minimised(relation.right, -left_sign)
            constraints.append(replace(relation, left=left, right=right))
    return constraints


def _check_operator(relation: Relation, is_alone: bool) -> None:
    if relation.operator in (Sense.GREATER, Sense.LESS):
        cause = f"a constraint cannot be strict, or an optimum need not exist: write {relation.operator}="
        raise ProblemError(cause, relation.span)
    if relation.operator not in (Sense.EQUAL, Sense.AT_LEAST, Sense.AT_MOST):
        raise ProblemError("a constraint uses =, >= or <=", relation.span)
    if relation.operator is Sense.EQUAL and not is_alone:
        raise ProblemError("a constraint is one equation", relation.span)


def _without_absolute_value(relation: Relation) -> list[Relation]:
    """Write `abs(u) <= v` as `u <= v` and `-u <= v`, and leave any other inequality as it is."""
    larger, smaller = relation.ordered
    if not (isinstance(smaller, Call) and smaller.function == ABS.name):
        return [relation]
    sides = (tree.plus(tree.signed_terms(smaller.arguments[0], sign)) for sign in (1, -1))
    return [Relation(side, larger, Sense.AT_MOST, span=relation.span) for side in sides]


def add_constraint(draft: Draft, relation: Relation, label: Name | None = None) -> None:
    """Add a constraint with its multiplier. One with no label waits, if the author's Lagrangian is still to come."""
    relation, label = _at_first_members(draft.scope, relation, label)
    lowered = Lowering(draft.scope).relation(relation)
    if not label and draft.outline().has_lagrangian:
        draft.unlabelled.append(lowered)
    else:
        draft.constraints.append(with_multiplier(draft, label or usual_multiplier(draft, lowered), lowered))


def _at_first_members(scope: Scope, relation: Relation, label: Name | None) -> tuple[Relation, Name | None]:
    """Restate a constraint in the first index of each family, so that all conditions speak of the same member."""
    members = scope.members(tree.free_indices(relation))
    for old, new in scope.first_members_for(members).items():
        if new not in members and not has_dependent_index(scope, old):
            relation = cast(Relation, tree.swapped(relation, old.name, new.name))
            if label:
                label = cast(Name, tree.swapped(label, old.name, new.name))
    return relation, label


def add_implied_constraints(draft: Draft) -> None:
    """Add the constraints of bounds and losses. They come after the written ones, and so take the later names."""
    waiting = draft.implied
    draft.implied = []
    for relation in waiting:
        add_constraint(draft, relation)


def usual_multiplier(draft: Draft, constraint: Lowered) -> Name:
    """Name the multiplier of a constraint that has no label."""
    indices = tuple(sorted(constraint.indices, key=list(draft.scope.indices).index))
    return Name(draft.free_name(_USUAL_NAMES), indices, span=constraint.relation.span)


def with_multiplier(draft: Draft, name: Name, constraint: Lowered) -> Constraint:
    """Declare the multiplier, and stack the constraint into the multiplier's shape."""
    scope, relation = draft.scope, constraint.relation
    left, right = _stacked_sides(scope, name, constraint)
    check_in_variables(scope, left - right, relation)
    multiplier = letter(name.name, *left.shape, members=scope.members(name.indices))
    has_row_entries = bool(scope.axes(name.indices)) and constraint.left.cols != ONE
    symbol = Symbol(
        name.name, Role.MULTIPLIER, product(multiplier), name.indices, multiplier, has_row_entries=has_row_entries
    )
    add_symbol(scope, symbol, name.span)
    if relation.operator is Sense.EQUAL:
        return Constraint(multiplier, relation, left, right, (relation.left, relation.right))

    if draft.objective is None or draft.objective.aim is Aim.STATIONARY:
        raise ProblemError("an inequality needs minimize or maximize before it: stationary takes none", relation.span)
    larger, smaller = (left, right) if relation.operator is Sense.AT_LEAST else (right, left)
    larger_side, smaller_side = relation.ordered
    # The order of the sides is the one that keeps the multiplier from being negative.
    if draft.objective.aim is Aim.MINIMIZE:
        return Constraint(multiplier, relation, larger, smaller, (larger_side, smaller_side), (larger, smaller))
    return Constraint(multiplier, relation, smaller, larger, (smaller_side, larger_side), (larger, smaller))


def _stacked_sides(scope: Scope, multiplier: Name, constraint: Lowered) -> tuple[Poly, Poly]:
    """Stack both sides over the multiplier's indices, which must be the free indices of the constraint."""
    if set(multiplier.indices) != set(constraint.indices):
        wanted = f"{multiplier.name}_{''.join(constraint.indices)}" if constraint.indices else multiplier.name
        raise ProblemError(f"a multiplier has the free indices of its constraint: write {wanted}", multiplier.span)
    left = Indices(scope).stacked(constraint.left, multiplier.indices, exactly=False)
    right = Indices(scope).stacked(constraint.right, multiplier.indices, exactly=False)
    if left is None or right is None:
        cause = "this constraint has no matrix form: "
        cause += "it multiplies two tables entry by entry, or is more than one table of equations"
        raise too_many_axes(scope, multiplier.indices, cause, constraint.relation.span)
    return left, right


def check_in_variables(scope: Scope, poly: Poly, node: Node) -> None:
    """Refuse an objective or a constraint that holds a multiplier, or no variable."""
    if multipliers := scope.in_order(polys.dependencies_among(scope.letters(Role.MULTIPLIER), poly.letters())):
        raise ProblemError(f"the multiplier {multipliers[0].name} cannot stand in the problem itself", node.span)
    if not polys.dependencies_among(scope.letters(Role.VARIABLE), poly.letters()):
        raise ProblemError("this does not depend on any variable", node.span)
