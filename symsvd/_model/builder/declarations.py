"""Declares indices, data, parameters and variables, and checks that a new name is free."""

from __future__ import annotations

from symsvd import _limits
from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Kind, letter
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.builder.draft import Draft
from symsvd._model.comparisons import with_matching_sides
from symsvd._model.families import at_first_members, check_ranges_are_given, too_many_axes
from symsvd._model.lowering import Lowering
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.printer import describe_shape
from symsvd._syntax.tree import Name, Node, Relation, Sense, free_indices

# All the values of a name must fit into one matrix.
MOST_AXES = 2
BOUND_HINT = "a bound is > 0, >= 0 or != 0; for other facts, use assume"


def check_new_name(draft: Draft, name: Name, most_axes: int, may_be_family: bool = True) -> None:
    """Refuse a name that is taken, or that has too many indices. One that picks a member is no axis."""
    scope, indices = draft.scope, name.indices
    check_ranges_are_given(scope, name)
    axes = scope.axes(indices) if may_be_family else indices
    has_repeats = len(set(indices)) < len(indices)
    if len(axes) > most_axes or has_repeats:
        subscript = "".join(indices)
        cause = f"{name.name}_{subscript} reads as {name.name} at the index {', '.join(indices)}"
        cause += f", which it cannot have here: rename the index, or write {name.name}{subscript}"
        possible_members = indices if may_be_family and not has_repeats else ()
        raise too_many_axes(scope, possible_members, cause, name.span)
    check_unused(draft, name.name, name.span)


def check_unused(draft: Draft, name: str, span: Span) -> None:
    """Refuse a name that is taken or malformed, and note where it is declared."""
    if use := draft.scope.what_is(name):
        raise ProblemError(f"{name} is already {use}", span)
    if name.endswith("_") or "__" in name or len(name) > _limits.DIGITS:
        raise ProblemError(f"{name[:20]} has an empty subscript, or is too long for a name", span)
    draft.declared_at[name] = span


def check_known(scope: Scope, value: Poly, node: Node, what: str) -> None:
    """Refuse a value that depends on a variable or a multiplier."""
    unknowns = scope.in_order(polys.dependencies_among(scope.letters(*UNKNOWN_ROLES), value.letters()))
    if unknowns:
        raise ProblemError(f"{what} is made of known values, and {unknowns[0].name} is not one", node.span)


def add_symbol(scope: Scope, symbol: Symbol, span: Span) -> None:
    """Add a symbol, within the limit on the number of unknowns."""
    scope.add(symbol)
    if symbol.role in UNKNOWN_ROLES and len(scope.letters(*UNKNOWN_ROLES)) > _limits.UNKNOWNS:
        raise PastLimit(f"this passes the limit of {_limits.UNKNOWNS} variables and multipliers", span)


def check_index_range(last: Space, span: Span) -> None:
    if last == ONE or not last.is_simple:
        raise ProblemError("an index runs from 1 to a symbol or to a number above 1", span)


def declare_index(draft: Draft, index: str, last: Space, span: Span) -> None:
    """Declare an index, unless some name would then read as another name with that index."""
    scope = draft.scope
    check_index_range(last, span)
    check_unused(draft, index, span)
    scope.indices[index] = last
    for name in (index, *scope.symbols, *scope.functions):
        _, subscripts = scope.split(name)
        if "_" in index or subscripts:
            del scope.indices[index]
            raise ProblemError(
                f"with {index} as an index, {name} has two readings: choose another name for one of them", span
            )


def declare_value(draft: Draft, role: Role, name: Name, entry: Shape, kind: Kind, sign: Relation | None) -> None:
    """Declare data, a parameter or a variable. `entry` is the shape of its value at one choice of its indices."""
    scope = draft.scope
    check_new_name(draft, name, MOST_AXES - len(axes_of(entry)))
    name, entry = at_first_members(scope, name, entry)
    rows, cols = stack_shape(scope, name.indices, entry)
    if sign:
        _check_is_a_sign(role, sign)
        sign = Relation(name, tree.ZERO, sign.operator, span=sign.span)
    if role is Role.VARIABLE and kind is Kind.DIAGONAL:
        raise ProblemError("a variable cannot be diagonal: take diag of a vector", name.span)
    if kind is not Kind.GENERAL and rows != cols:
        raise ProblemError(f"{name.name} is {describe_shape((rows, cols))}: it cannot be {kind}", name.span)

    members = scope.members(name.indices)
    is_positive = sign is not None and sign.operator is Sense.GREATER
    is_known_vector = role is not Role.VARIABLE and cols == ONE and rows != ONE
    if is_known_vector and (scope.axes(name.indices) or is_positive):
        # Known values per point are kept as a diagonal matrix, so that they commute.
        stack_letter = letter(name.name, rows, rows, Kind.DIAGONAL, members)
        stack = product(stack_letter) * polys.ones(rows)
    else:
        stack_letter = letter(name.name, rows, cols, kind, members)
        stack = product(stack_letter)
    add_symbol(scope, Symbol(name.name, role, stack, name.indices, stack_letter, bound=sign), name.span)

    if is_positive:
        if not (stack_letter.is_scalar or stack_letter.is_diagonal):
            raise ProblemError("> 0 applies to scalars, vectors and diagonal matrices", name.span)
        scope.assumed = scope.assumed.plus(positive=[stack_letter])
    elif sign:
        Lowering(scope).assume(sign)


def _check_is_a_sign(role: Role, sign: Relation) -> None:
    if role is Role.VARIABLE:
        raise ProblemError("a bound on a variable is a constraint, not an assumption", sign.span)
    if sign.operator not in (Sense.GREATER, Sense.AT_LEAST, Sense.UNEQUAL) or sign.right != tree.ZERO:
        raise ProblemError(BOUND_HINT, sign.span)


def bound_variable(draft: Draft, variable: Name, operator: Sense, limit: Node, span: Span) -> None:
    """Constrain a variable to one side of a limit. The constraint is added later, after the written ones."""
    if operator not in (Sense.AT_LEAST, Sense.AT_MOST):
        raise ProblemError("a bound on a variable is a constraint, and uses >= or <=", span)
    # A limit that is about a member must keep the same index as the variable.
    if not draft.scope.members(free_indices(limit)):
        variable, _ = at_first_members(draft.scope, variable, (ONE, ONE))
    draft.implied.append(with_matching_sides(draft.scope, Relation(variable, limit, operator, span=span)))


def axes_of(shape: Shape) -> list[Space]:
    """List the sizes of a shape that are not 1."""
    return [space for space in shape if space != ONE]


def stack_shape(scope: Scope, indices: tuple[str, ...], entry: Shape) -> Shape:
    """Work out the shape of the matrix that holds the entries for all the indices."""
    axes = scope.axes(indices)
    if not axes:
        return entry
    sizes = [*map(scope.space_of, axes), *axes_of(entry), ONE]
    return sizes[0], sizes[1]
