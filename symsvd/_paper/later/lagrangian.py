"""The paper's own Lagrangian. Whether it is one for the problem is for the reader of problem files to say."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from symsvd._checker.spaces import Space
from symsvd._paper import cues
from symsvd._paper.finding.passages import Token
from symsvd._paper.kinds import KINDS, Equation
from symsvd._paper.later.glossary import Glossary
from symsvd._paper.later.lines import Link
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.phrases import Over
from symsvd._paper.notation.stems import (
    stem_of,
)
from symsvd._paper.sheet import Entry, Origin, free_name
from symsvd._paper.trees import changed, head_of, uses_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Node


class Candidate(NamedTuple):
    clause: Clause
    side: int
    body: Node
    # The names that only it has.
    new: list[str]
    # Whether the paper calls it the Lagrangian.
    is_named: bool

    @property
    def at(self) -> Token:
        return Link(self.clause, self.side - 1).at if self.side else self.clause.at


def candidates_in(glossary: Glossary, clause: Clause) -> Iterator[Candidate]:
    """Sums that hold a variable and a new name."""
    paper, primal = glossary.paper, glossary.primal
    if clause.signs and not clause.is_equation:
        return
    sides = paper.phrase(clause, is_closed=True).sides
    head = head_of(sides[0])
    is_named = stem_of(head.name) in ("L", "Lambda") if head else not clause.signs
    is_cued = cues.LAGRANGIAN.search(paper.sentence_before(clause))
    for at, side in enumerate(sides[:3]):
        if isinstance(side, tree.Add):
            side = changed(side, primal.statement.replaced.get)
            names = [own for own in values_in(side) if own not in primal.limits]
            new = [own for own in names if own not in primal.names]
            if new and primal.variables & set(names) and (head or not clause.signs):
                yield Candidate(clause, at, side, new, bool((is_named and head) or (is_cued and at < 2)))


def written_out(glossary: Glossary, candidate: Candidate) -> tuple[Node, dict[str, str]]:
    """In the names of the file, with those that it has for the new ones."""
    clause, primal = candidate.clause, glossary.primal
    body = primal.statement.expanded(changed(candidate.body, lambda own: _objective(glossary, own)))
    trial = glossary.copy()
    new = {
        name: free_name(
            name,
            lambda own: (
                own in primal.names.values()
                or Space.named(own) in glossary.scope.sizes
                or own in glossary.sheet.indices
            ),
        )
        for name in candidate.new
    }
    trial.names |= new
    bound = trial.bound(body, clause, {})
    points = {Name(own) for own in glossary.points()}
    bound = changed(bound, lambda own: _with_indexed_points(own, points) if isinstance(own, Over) else None)
    indexed = {own.name for own in uses_in(bound) if own.indices}
    costs = {own: {kind: kind * (1 + (own in indexed)) for kind in KINDS} for own in new.values()}
    return glossary.fitted(Equation((bound,)), costs, clause).sides[0], new


def _objective(glossary: Glossary, node: Node) -> Node | None:
    head = head_of(node)
    return head if isinstance(node, Call) and head and head.name in glossary.primal.names else None


def _with_indexed_points(total: Over, points: Collection[Node]) -> Node:
    """In a sum over the points, a bare `x` is that point."""
    return replace(
        total,
        body=changed(
            total.body,
            lambda own: replace(own, indices=(total.index,)) if own in points and isinstance(own, Name) else None,
        ),
    )


def with_lagrangian(glossary: Glossary, candidate: Candidate) -> Glossary:
    """Raises Unreadable if it is no Lagrangian of the problem."""
    if len(candidate.new) > len(glossary.sheet.problem.constraints):
        raise Unreadable("it has more new names than the problem has constraints")
    result = glossary.copy()
    body, new = written_out(result, candidate)
    result.lagrangian = free_name("L", lambda own: own in new.values() or result.scope.what_is(own))
    result.sheet.add(Entry(f"lagrangian {result.lagrangian} = {text(body)}", Origin.STATED, "", candidate.clause.at))
    result.names |= new
    if head := head_of(glossary.paper.phrase(candidate.clause).sides[0]):
        result.names.setdefault(head.name, result.lagrangian)
    return result


def convention_of(glossary: Glossary) -> object:
    """What tells two Lagrangians of one problem apart."""
    problem = glossary.sheet.problem
    assert problem.lagrangian
    return problem.lagrangian.scale, [(own.multiplier.name, own.to_usual) for own in problem.constraints]
