"""Finds where a problem tells two groups of points apart by nothing but the letter of their index."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain, combinations
from typing import NamedTuple

from symsvd._paper.notation.nodes import Row
from symsvd._paper.notation.phrases import Over
from symsvd._paper.primal.statement import Statement
from symsvd._paper.trees import opened_terms, uses_in
from symsvd._syntax import tree


class _Run(NamedTuple):
    """A letter that runs over something, and its upper limit if that is stated."""

    over: tree.Node
    letter: str
    last: Row | str


def letters_of_two_groups(statement: Statement, points: Collection[str]) -> tuple[str, ...]:
    """Two letters that run over one thing, in separate sums or constraints, and are not said to end alike."""
    pairs = chain(combinations(_sums(statement.objective), 2), combinations(_constraints(statement, points), 2))
    for first, second in pairs:
        if (
            first.over == second.over
            and first.letter != second.letter
            and not (first.last and first.last == second.last)
        ):
            return first.letter, second.letter
    return ()


def _sums(objective: tree.Node) -> Iterator[_Run]:
    for _, term in opened_terms(objective):
        match [own for own in tree.walk(term) if isinstance(own, Over)]:
            case [only]:
                yield _Run(tree.substituted(only.body, {}, {only.index: "i"}), only.index, only.last)


def _constraints(statement: Statement, points: Collection[str]) -> Iterator[_Run]:
    for constraint in statement.constraints:
        match list({index for side in constraint.sides for index in tree.free_indices(side)}):
            case [letter]:
                last = next((own.last for own in constraint.clause.ranges if letter in own.indices), ())
                uses = (own for own in uses_in(*constraint.sides) if own.name in points and own.indices == (letter,))
                yield from (_Run(tree.Name(own.name), letter, last) for own in uses)
