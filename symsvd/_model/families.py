"""Which indices pick the members of a family, and what a name's subscripts then mean."""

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
    counts = _possible_counts(scope, indices)
    error = NeedsFamily(cause, span) if counts else ProblemError(cause, span)
    if isinstance(error, NeedsFamily):
        error.count = counts[0]
    return error


def _possible_counts(scope: Scope, indices: Iterable[str]) -> list[Space]:
    points = {scope.space_of(symbol.indices[0]) for symbol in scope.symbols.values() if symbol.stacks}
    ordered = sorted(scope.axes(indices), key=lambda index: index in _USUAL_FOR_POINTS)
    spaces = dict.fromkeys(map(scope.space_of, ordered))
    return [space for space in spaces if space not in (*points, NEW_SPACE) and not space.members]


def better_as_families(problem: Problem) -> list[Space]:
    """The sizes worth trying as counts of members, in a problem that reads without."""
    scope, variables = problem.scope, problem.scope.with_role(Role.VARIABLE)
    tables = [own for own in variables if own.indices and ONE not in own.stack.shape]
    counts = _possible_counts(scope, (index for own in tables for index in own.indices))
    if problem.objective is None or not problem.is_quadratic:
        return counts if problem.objective else []
    # Each member has an eigenvalue of its own, and a bias to be centred away.
    letters, gaps = scope.letters(Role.VARIABLE), [own.gap for own in problem.constraints]
    if problem.inequalities or not polys.is_homogeneous(gaps, letters):
        return []
    if any(polys.degree(term, letters) != 2 for term in problem.objective.poly.terms):
        return []
    parameters = {own.stack.shape for own in scope.with_role(Role.PARAMETER) if own.indices}
    biases = {own.stack.shape for own in variables if own.indices}
    return [count for count in counts if (count, ONE) in parameters & biases]


def check_ranges_are_given(scope: Scope, name: Name) -> None:
    """A name that has an index also has the member on which that index's range depends."""
    for index in name.indices:
        space = scope.space_of(index)
        if carried := [own for own in scope.split(space.code)[1] if own in name.indices]:
            raise too_many_axes(scope, carried, f"the size {space} cannot depend on {carried[0]}", name.span)
        if missing := [own.name for own in space.members if own.name not in name.indices]:
            cause = f"{index} runs to {space.written}, so a name that has it needs {missing[0]} too"
            raise ProblemError(cause, name.span)


def has_dependent_index(scope: Scope, member: Member) -> bool:
    return any(member in space.members for space in scope.indices.values())


def at_first_members(scope: Scope, name: Name, entry: Shape) -> tuple[Name, Shape]:
    """A declaration in the first index of each family, so that all conditions speak of the same member."""
    members = scope.members(name.indices)
    if stray := [own for space in entry for own in space.members if own not in members]:
        raise ProblemError(f"the size of {name.name} depends on {stray[0].name}, so it needs that index", name.span)
    if any(has_dependent_index(scope, own) for own in members):
        return name, entry
    naming = scope.naming(members)
    first = tree.substituted(name, {}, {old.name: new.name for old, new in naming.items()})
    return cast(Name, first), (entry[0].renamed(naming), entry[1].renamed(naming))


def members_for(scope: Scope, symbol: Symbol, indices: Iterable[str]) -> tuple[Member, ...] | None:
    """The members among the indices, each in the place of its own range; None unless they fill the symbol's."""
    waiting, found = list(scope.members(indices)), []
    for place in symbol.members:
        member = next((own for own in waiting if own.last == place.last), None)
        if member is None:
            return None
        waiting.remove(member)
        found.append(member)
    return None if waiting else tuple(found)


def is_column(scope: Scope, table: Symbol, indices: Sequence[str]) -> bool:
    """Whether a table is given its second index alone, as alpha_il is in alpha_l."""
    ranges = [scope.space_of(index).family for index in (*table.indices, *indices)]
    return len(table.indices) == 2 and len(indices) == 1 and ranges[0] != ranges[1] == ranges[2]
