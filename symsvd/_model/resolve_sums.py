"""Resolves the indices of sum signs, and builds the trees of sums."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._errors import ProblemError, Span, Undeclared
from symsvd._model.scope import Scope
from symsvd._syntax import tree
from symsvd._syntax.raw import RawSize, SumSign
from symsvd._syntax.tree import Node, Sense, free_indices


def indices_below(scope: Scope, subscript: str, span: Span) -> tuple[str, ...]:
    """Split the subscript of a sum sign into declared indices."""
    stem, indices = scope.split(f"sum_{subscript}")
    if stem != "sum":
        cause = f"{subscript} is not a declared index (write index {subscript} in 1..N)"
        raise Undeclared(cause, span).with_name(subscript)
    return indices


def check_range(scope: Scope, index: str, last: RawSize | None, span: Span) -> None:
    """Check that an index is declared, and that a range which is written beside it is the declared one."""
    if index not in scope.indices:
        raise Undeclared(f"{index} is not a declared index", span).with_name(index)
    declared = scope.indices[index].written
    if last is not None and last.space.written != declared:
        raise ProblemError(f"{index} is declared to run to {declared}, not to {last.space.written}", span)


def sum_of(scope: Scope, sign: SumSign, indices: tuple[str, ...], body: Node) -> Node:
    """Build the sum of the body over the indices of the sign."""
    span = sign.span._replace(end=body.span.end)
    for index in indices:
        check_range(scope, index, sign.last, sign.span)
    if sign.restriction:
        operator, subscript = sign.restriction
        return _restricted_sum(scope, (*indices, *indices_below(scope, subscript, span)), operator, body, span)
    indices = _without_paired_index(indices, body, span)
    # An index whose range depends on a member goes inside that member's sum.
    outermost_first = sorted(indices, key=lambda index: bool(scope.space_of(index).members))
    for index in reversed(outermost_first):
        body = tree.Sum(index, body, span=span)
        for member in scope.space_of(index).members:
            if member.name not in free_indices(body):
                raise ProblemError(f"the range of {index} depends on {member.name}, and this sum does not", span)
    return body


def _without_paired_index(indices: tuple[str, ...], body: Node, span: Span) -> tuple[str, ...]:
    """Drop the innermost index if the body is a sum over pairs that binds it. Refuse any other index that one binds.

    So `sum_v sum_{u < v}` takes each pair once, as `sum_{u < v}` alone does.
    """
    for pair_sum in sums_over_pairs(body):
        if pair_sum is body and indices[-1] in pair_sum.bound:
            indices = indices[:-1]
        elif summed_twice := set(indices) & set(pair_sum.bound):
            raise ProblemError(f"a sum over ordered pairs runs over both: leave out sum_{summed_twice.pop()}", span)
    return indices


def _restricted_sum(scope: Scope, indices: tuple[str, ...], operator: Sense, body: Node, span: Span) -> Node:
    """Build a sum over `k != i`, `k < i` or `k > i`. `indices` has those of both sides."""
    first, second, *further = indices
    if further or first == second or scope.space_of(first) != scope.space_of(second):
        raise ProblemError("a restriction is between two indices on one range, as in sum_{k != i}", span)
    if operator in (Sense.UNEQUAL, Sense.LESS):
        return tree.RestrictedSum(first, body, second, operator, span=span)
    return tree.RestrictedSum(second, body, first, Sense.LESS, span=span)


def sums_over_pairs(node: Node) -> Iterator[tree.RestrictedSum]:
    """Yield the sums in the tree that bind two indices, as `sum_{u < v}` does."""
    return (part for part in tree.walk(node) if isinstance(part, tree.RestrictedSum) and len(part.bound) > 1)
