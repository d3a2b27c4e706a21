"""Decides which indices pick the members of a family, and what a name's subscripts then mean.

A family is a name with one value for each view, task or class, such as `w_v`. The *count* of a family is the size that
its index runs to. An index on any other size picks from a vector or a matrix, and is called an *axis*.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, cast

from symsvd._checker.spaces import ONE, Member, Shape, Space
from symsvd._errors import ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.symbols import NEW_SPACE, Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import Name

if TYPE_CHECKING:
    from symsvd._model.problem import Problem
    from symsvd._model.scope import Scope

# Where a name has more indices than a matrix has axes, these are the likeliest to count points.
_USUAL_FOR_POINTS = ("i", "j", "k", "n")


class NeedsFamily(ProblemError):
    """A fault that goes away if the indices that run to `count` pick members. The reader then starts again."""

    count = ONE


def too_many_axes(scope: Scope, indices: Iterable[str], cause: str, span: Span) -> ProblemError:
    """Make the error for indices that no matrix can hold. It asks for a family if one of them could pick members."""
    counts = _possible_counts(scope, indices)
    if not counts:
        return ProblemError(cause, span)
    error = NeedsFamily(cause, span)
    error.count = counts[0]
    return error


def _possible_counts(scope: Scope, indices: Iterable[str]) -> list[Space]:
    """List the ranges of the indices that could count members, the likeliest first. Those of points cannot."""
    ranges_of_points = {scope.space_of(symbol.indices[0]) for symbol in scope.symbols.values() if symbol.stack_of}
    ranges_of_points.add(NEW_SPACE)
    likeliest_first = sorted(scope.axes(indices), key=lambda index: index in _USUAL_FOR_POINTS)
    spaces = dict.fromkeys(map(scope.space_of, likeliest_first))
    return [space for space in spaces if space not in ranges_of_points and not space.members]


def better_as_families(problem: Problem) -> list[Space]:
    """List the sizes that are worth trying as counts of members, in a problem that can be read without families.

    The candidates are the ranges of the indices of matrix variables, other than those that count points.
    """
    if problem.objective is None:
        return []
    scope = problem.scope
    indexed = [variable for variable in scope.with_role(Role.VARIABLE) if variable.indices]
    tables = [variable for variable in indexed if ONE not in variable.stack.shape]
    counts = _possible_counts(scope, (index for table in tables for index in table.indices))
    if not problem.is_quadratic:
        return counts
    # A family helps an eigenproblem in which each member has its eigenvalue, and a bias to be centred away.
    variables = scope.letters(Role.VARIABLE)
    gaps = [constraint.gap for constraint in problem.constraints]
    if problem.inequalities or not polys.is_homogeneous(gaps, variables):
        return []
    if any(polys.degree(monomial, variables) != 2 for monomial in problem.objective.poly.terms):
        return []
    parameter_shapes = {parameter.stack.shape for parameter in scope.with_role(Role.PARAMETER) if parameter.indices}
    variable_shapes = {variable.stack.shape for variable in indexed}
    return [count for count in counts if (count, ONE) in parameter_shapes & variable_shapes]


def check_ranges_are_given(scope: Scope, name: Name) -> None:
    """Check that a name which has an index also has the member on which that index's range depends."""
    for index in name.indices:
        space = scope.space_of(index)
        axes = [subscript for subscript in _subscripts_without_member(scope, space) if subscript in name.indices]
        if axes:
            raise too_many_axes(scope, axes, f"the size {space} cannot depend on {axes[0]}", name.span)
        for member in space.members:
            if member.name not in name.indices:
                cause = f"{index} runs to {space.written}, so a name that has it needs {member.name} too"
                raise ProblemError(cause, name.span)


def _subscripts_without_member(scope: Scope, space: Space) -> tuple[str, ...]:
    """Return the indices that end a size as typed but pick no member, as t does in `N_t` if there is no family."""
    if space.is_number:
        return ()
    last_symbol = space.factors[-1]
    if last_symbol.member or last_symbol.less:
        return ()
    _, indices = scope.split(last_symbol.name)
    return indices


def has_dependent_index(scope: Scope, member: Member) -> bool:
    """Tell whether the range of some index depends on the member."""
    return any(member in space.members for space in scope.indices.values())


def at_first_members(scope: Scope, name: Name, entry: Shape) -> tuple[Name, Shape]:
    """Restate a declared name, and the shape of its entry, in the first index of each family.

    All conditions then speak of the same member.
    """
    members = scope.members(name.indices)
    rows, cols = entry
    for member in (*rows.members, *cols.members):
        if member not in members:
            raise ProblemError(f"the size of {name.name} depends on {member.name}, so it needs that index", name.span)
    if any(has_dependent_index(scope, member) for member in members):
        return name, entry
    renaming = scope.first_members_for(members)
    restated = tree.substituted(name, {}, {old.name: new.name for old, new in renaming.items()})
    return cast(Name, restated), (rows.renamed(renaming), cols.renamed(renaming))


def members_for(scope: Scope, symbol: Symbol, indices: Iterable[str]) -> tuple[Member, ...] | None:
    """Put the members among the indices in the order of the symbol's, by range. Return None unless they match."""
    unplaced = list(scope.members(indices))
    placed = []
    for declared in symbol.members:
        member = next((candidate for candidate in unplaced if candidate.last == declared.last), None)
        if member is None:
            return None
        unplaced.remove(member)
        placed.append(member)
    return None if unplaced else tuple(placed)


def is_column(scope: Scope, table: Symbol, indices: Sequence[str]) -> bool:
    """Tell whether a table is given its second index alone, as alpha_il is in alpha_l."""
    if len(table.indices) != 2 or len(indices) != 1:
        return False
    rows, cols, given = (scope.space_of(index).family for index in (*table.indices, *indices))
    return given == cols != rows
