"""Finds where a problem tells two groups of points apart by nothing but the letter of their index."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from symsvd._paper.notation.phrases import Over, limit_of
from symsvd._paper.primal.statement import Statement
from symsvd._paper.trees import uses_in
from symsvd._syntax import tree
from symsvd._syntax.tree import Node


def letters_of_two_groups(statement: Statement, points: Collection[str]) -> tuple[str, ...]:
    """Two letters on the same points, each alone in a sum or a constraint, that are not said to end alike."""
    places = [*([own] for own in _outer_sums(statement.objective)), *(own.sides for own in statement.constraints)]
    limits = _upper_limits(statement)
    for name in points:
        letters = {letter for place in places if (letter := _only_index(name, place))}
        for first, second in combinations(sorted(letters), 2):
            if limits[first].isdisjoint(limits[second]):
                return first, second
    return ()


def _only_index(name: str, place: Sequence[Node]) -> str | None:
    """The letter on the name, if it has one index and that is the same throughout."""
    match list({own.indices for own in uses_in(*place) if own.name == name}):
        case [(letter,)]:
            return letter
    return None


def _outer_sums(node: Node) -> Iterator[Node]:
    if isinstance(node, tree.Sum):
        yield node
    else:
        yield from (own for child in tree.children(node) for own in _outer_sums(child))


def _upper_limits(statement: Statement) -> defaultdict[str, set[str]]:
    """In lower case, since papers mix up n and N."""
    stated = [(own.index, own.last) for side in statement.sides for own in tree.walk(side) if isinstance(own, Over)]
    ranges = (own for constraint in statement.constraints for own in constraint.clause.ranges)
    stated += [(letter, limit_of(own.last)) for own in ranges for letter in own.indices]
    limits = defaultdict[str, set[str]](set)
    for letter, last in stated:
        if last:
            limits[letter].add(last.lower())
    return limits
