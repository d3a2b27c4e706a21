"""Constraints and their multipliers."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from symsvd._checker.algebra import Poly, letter, product
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.comparisons import compared
from symsvd._model.draft import Draft
from symsvd._model.families import has_dependent_index, too_many_axes
from symsvd._model.functions.piecewise import ABS
from symsvd._model.indices import Indices, Lowered
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Aim, Constraint
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._reader.declarations import add_symbol
from symsvd._reader.losses import Slacks
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation, Sense

_USUAL_NAMES = ("alpha", "beta", "mu", "eta")


def constraints_in(draft: Draft, relations: list[Relation]) -> list[Relation]:
    """A chain of inequalities is a constraint for each link, and so is each side of `abs(u) <= v`."""
    for relation in relations:
        if relation.operator in (Sense.GREATER, Sense.LESS):
            cause = f"a constraint cannot be strict, or an optimum need not exist: write {relation.operator}="
            raise ProblemError(cause, relation.span)
        if relation.operator not in (Sense.EQUAL, Sense.AT_LEAST, Sense.AT_MOST):
            raise ProblemError("a constraint uses =, >= or <=", relation.span)
        if relation.operator is Sense.EQUAL and relations[1:]:
            raise ProblemError("a constraint is one equation", relation.span)
    if relations[0].operator is Sense.EQUAL:
        return relations
    found, slacks = [], Slacks(draft)
    for relation in (one for own in relations for one in _without_absolute_value(compared(draft.scope, own))):
        sign = 1 if relation.operator is Sense.AT_MOST else -1
        found.append(
            replace(relation, left=slacks.minimised(relation.left, sign), right=slacks.minimised(relation.right, -sign))
        )
    return found


def _without_absolute_value(relation: Relation) -> list[Relation]:
    larger, smaller = relation.ordered
    if not (isinstance(smaller, Call) and smaller.function == ABS.name):
        return [relation]
    sides = (tree.plus(tree.signed_terms(smaller.arguments[0], sign)) for sign in (1, -1))
    return [Relation(side, larger, Sense.AT_MOST, span=relation.span) for side in sides]


def add_constraint(draft: Draft, relation: Relation, label: Name | None = None) -> None:
    relation, label = _at_first_members(draft.scope, relation, label)
    lowered = Lowering(draft.scope).relation(relation)
    if not label and draft.announced().has_lagrangian:
        draft.unlabelled.append(lowered)
    else:
        draft.constraints.append(with_multiplier(draft, label or usual_name(draft, lowered), lowered))


def _at_first_members(scope: Scope, relation: Relation, label: Name | None) -> tuple[Relation, Name | None]:
    """So that all conditions speak of the same member."""
    members = scope.members(tree.free_indices(relation))
    for old, new in scope.naming(members).items():
        if new not in members and not has_dependent_index(scope, old):
            relation = cast(Relation, tree.swapped(relation, old.name, new.name))
            label = label and cast(Name, tree.swapped(label, old.name, new.name))
    return relation, label


def add_implied_constraints(draft: Draft) -> None:
    """Those of bounds and losses come after the written ones, and so take the later names."""
    implied, draft.implied = draft.implied, []
    for relation in implied:
        add_constraint(draft, relation)


def usual_name(draft: Draft, lowered: Lowered) -> Name:
    """For the multiplier of a constraint that has no label."""
    indices = tuple(sorted(lowered.indices, key=list(draft.scope.indices).index))
    return Name(draft.free_name(_USUAL_NAMES), indices, span=lowered.relation.span)


def with_multiplier(draft: Draft, name: Name, lowered: Lowered) -> Constraint:
    """Declares the multiplier."""
    scope, relation = draft.scope, lowered.relation
    if set(name.indices) != set(lowered.indices):
        wanted = "_".join([name.name, "".join(lowered.indices)]).rstrip("_")
        raise ProblemError(f"a multiplier has the free indices of its constraint: write {wanted}", name.span)
    left, right = (Indices(scope).stacked(side, name.indices, False) for side in (lowered.left, lowered.right))
    if left is None or right is None:
        cause = "it multiplies two tables entry by entry, or is more than one table of equations"
        raise too_many_axes(scope, name.indices, f"this constraint has no matrix form: {cause}", relation.span)
    check_in_variables(scope, left - right, relation)
    x = letter(name.name, *left.shape, members=scope.members(name.indices))
    has_row_entries = bool(scope.axes(name.indices)) and lowered.left.cols != ONE
    symbol = Symbol(name.name, Role.MULTIPLIER, product(x), name.indices, x, has_row_entries=has_row_entries)
    add_symbol(scope, symbol, name.span)
    if relation.operator is Sense.EQUAL:
        return Constraint(x, relation, left, right, (relation.left, relation.right))
    if draft.objective is None or draft.objective.aim is Aim.STATIONARY:
        raise ProblemError("an inequality needs minimize or maximize before it: stationary takes none", relation.span)
    ordered = (left, right) if relation.operator is Sense.AT_LEAST else (right, left)
    if draft.objective.aim is Aim.MINIMIZE:
        return Constraint(x, relation, *ordered, relation.ordered, ordered)
    return Constraint(x, relation, ordered[1], ordered[0], relation.ordered[::-1], ordered)


def check_in_variables(scope: Scope, poly: Poly, node: Node) -> None:
    if multipliers := scope.in_order(polys.reached(scope.letters(Role.MULTIPLIER), poly.letters())):
        raise ProblemError(f"the multiplier {multipliers[0].name} cannot stand in the problem itself", node.span)
    if not polys.reached(scope.letters(Role.VARIABLE), poly.letters()):
        raise ProblemError("this does not depend on any variable", node.span)
