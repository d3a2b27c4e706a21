"""Declares feature maps, the points that they take, and their stacks."""

from __future__ import annotations

from dataclasses import replace

from symsvd._checker.algebra import product
from symsvd._checker.letters import letter
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._errors import ProblemError, Span
from symsvd._model.builder.declarations import check_known, check_new_name, check_unused
from symsvd._model.builder.definitions import RightSide, indices_beside
from symsvd._model.builder.draft import Draft
from symsvd._model.families import at_first_members, check_ranges_are_given, members_for, too_many_axes
from symsvd._model.scope import Scope
from symsvd._model.symbols import MapAt, Role, Symbol, UserFunction
from symsvd._syntax.printer import describe_shape, text
from symsvd._syntax.tree import Call, Name, Node

ONE_POINT_HINT = "a feature map takes one point with one declared index, as in phi(x_i)"


def declare_point(draft: Draft, point: Name) -> None:
    """Check the point of a feature map. A name that is new is declared as points of no particular length."""
    scope, span = draft.scope, point.span
    check_ranges_are_given(scope, point)
    axes = scope.axes(point.indices)
    if len(axes) != 1:
        raise too_many_axes(scope, axes, ONE_POINT_HINT, span)
    if point.name not in scope.symbols:
        check_unused(draft, point.name, span)
        scope.add(Symbol(point.name, Role.POINTS, None, point.indices))

    declared = scope.symbols[point.name]
    count = scope.space_of(axes[0])
    declared_count = scope.space_of(declared.indices[0]) if declared.value is None else declared.value.rows
    if declared_count != count:
        raise ProblemError(f"{point.name} is not indexed by 1..{count}", span)
    if members_for(scope, declared, point.indices) is None:
        raise ProblemError(f"{point.name} is declared as {text(declared.entry)}", span)
    if declared.value is not None:
        check_known(scope, declared.value, point, "a point")


def check_feature_space(shape: Shape, span: Span) -> Space:
    """Return the size of the vectors that an abstract feature map gives."""
    rows, cols = shape
    if cols != ONE or rows == ONE:
        raise ProblemError("an abstract feature map takes values in a space such as R^d", span)
    return rows


def declare_abstract_feature(draft: Draft, name: Name, point: Name, space: Space, stack_name: Name | None) -> None:
    """Declare a feature map that has no formula, or declare such a map on one more set of points."""
    scope = draft.scope
    declare_point(draft, point)
    function = scope.functions.get(name.name)
    if function is None or not _can_extend(scope, function, name, point):
        check_map_name(draft, name, point)
        function = UserFunction(name.name, Role.FEATURE, (point,), None, space, name.indices)
    if function.space != space:
        raise ProblemError(f"{name.name} is already declared in R^{function.space}", name.span)
    # This refuses a size that depends on a member which the map does not have.
    at_first_members(scope, name, (space, ONE))

    subscripts = _stack_indices(name, point)
    [axis] = scope.axes(point.indices)
    stack = letter(_stack_name(draft, name, stack_name), scope.space_of(axis), space, members=scope.members(subscripts))
    _add_feature(scope, function, point, Symbol(stack.name, Role.FEATURE, product(stack), subscripts, stack))


def _can_extend(scope: Scope, function: UserFunction, name: Name, point: Name) -> bool:
    """Tell whether the function is this abstract map, declared so far only on other points."""
    is_abstract_map = function.body is None and function.role is Role.FEATURE
    return is_abstract_map and function.indices == name.indices and MapAt(name.name, point.name) not in scope.stacks


def define_feature(
    draft: Draft, name: Name, point: Name, formula: Node, shape: Shape | None, stack_name: Name | None
) -> None:
    """Define a feature map by a formula in its point. The formula must have the shape, if one is stated."""
    scope = draft.scope
    declare_point(draft, point)
    check_map_name(draft, name, point)
    if not set(indices_beside(formula, [point])) <= set(name.indices):
        cause = f"a feature map is a function of its point: an index is free here only in {point.name}"
        raise ProblemError(cause, formula.span)
    right_side = RightSide(scope, formula)
    value = right_side.value
    if value.cols != ONE or shape not in (None, value.shape):
        wanted = "a vector" if shape is None else describe_shape(shape)
        raise ProblemError(f"this is {describe_shape(value.shape)}, not {wanted}", formula.span)
    check_known(scope, value, formula, "a feature map")
    stack = Name(_stack_name(draft, name, stack_name), _stack_indices(name, point))
    function = UserFunction(name.name, Role.FEATURE, (point,), formula, value.rows, name.indices)
    _add_feature(scope, function, point, right_side.define(Role.DEFINED, stack))


def check_map_name(draft: Draft, name: Name, point: Name) -> None:
    """Check the name of a new map. It may have the index of a member, but not one that runs over its points."""
    scope = draft.scope
    point_ranges = set(map(scope.space_of, scope.axes(point.indices)))
    may_be_family = point_ranges.isdisjoint(map(scope.space_of, name.indices))
    check_new_name(draft, name, 0, may_be_family)


def _stack_indices(name: Name, point: Name) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*name.indices, *point.indices)))


def _stack_name(draft: Draft, function: Name, chosen: Name | None) -> str:
    """Name the stack of a map: as the author chose, or else like the map with a capital."""
    if chosen:
        check_new_name(draft, chosen, 0)
        return chosen.name
    capitalised = function.name[0].upper() + function.name[1:]
    if capitalised == function.name or draft.scope.what_is(capitalised):
        cause = f"the stack of this map would be called {capitalised}, which is taken: add 'as {capitalised}_z'"
        raise ProblemError(cause, function.span)
    return capitalised


def _add_feature(scope: Scope, function: UserFunction, point: Name, stack: Symbol) -> None:
    """Enter a feature map in the scope, together with its stack on these points."""
    map_at = MapAt(function.name, point.name)
    scope.stacks[map_at] = stack.name
    scope.functions[function.name] = function
    scope.add(replace(stack, stack_of=map_at, row=Call(function.name, (point,), function.indices)))
