"""Candidates for the true statement that is nearest to a wrong one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import cast

from symsvd._documents.writing import Writing
from symsvd._judge.findings import Judgement
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._paper.later.doubts import has_role
from symsvd._paper.later.screen import Scale
from symsvd._paper.trees import changed, values_in
from symsvd._printing.to_tree import Notation
from symsvd._record import Record
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node, Relation, Sense

_MOST_PARTS = 30
# A line with more unknowns is a long step, and no derived equation is like it.
_MOST_UNKNOWNS = 3
# A part of a relation, and what to put in its place.
_Change = tuple[Node, Node]


def variants(relation: Relation, scope: Scope, scales: Sequence[Scale]) -> Iterator[Relation]:
    """The equation with one term scaled, or one factor put in, left out or inverted."""
    if relation.operator is not Sense.EQUAL:
        return
    scaled = (change for scale in scales[1:] for change in _scaled(relation, scale))
    for old, new in chain(scaled, _with_other_factors(relation), _with_weights(relation, scope)):
        yield cast(Relation, _with(relation, old, new))


def _with(node: Node, old: Node, new: Node) -> Node:
    """At that one place, and not wherever the same is written."""
    return changed(node, lambda own: new if own is old else None)


def _parts(relation: Relation) -> list[Node]:
    return [own for own in tree.walk(relation) if tree.children(own)][:_MOST_PARTS]


def _scaled(relation: Relation, scale: Scale) -> Iterator[_Change]:
    wholes = [relation.right]
    for part in _parts(relation):
        wholes += tree.children(part) if isinstance(part, tree.Grid | tree.Vector) else ()
        if isinstance(part, tree.Add):
            for n, (sign, term) in enumerate(part.terms):
                yield (
                    part,
                    tree.Add((*part.terms[:n], *tree.signed_terms(scale.times(term), sign), *part.terms[n + 1 :])),
                )
    yield from ((own, scale.times(own)) for own in wholes if own != tree.ZERO and not isinstance(own, tree.ZeroBlock))


def _with_other_factors(relation: Relation) -> Iterator[_Change]:
    for product in (own for own in _parts(relation) if isinstance(own, tree.Product)):
        for n, factor in enumerate(product.factors):
            if isinstance(factor, Name | tree.Power):
                before, after = product.factors[:n], product.factors[n + 1 :]
                inverse = (
                    factor.base if isinstance(factor, tree.Power) and factor.exponent == -1 else tree.raised(factor, -1)
                )
                yield from ((product, tree.times(*before, *other, *after)) for other in ([inverse], []))


def _with_weights(relation: Relation, scope: Scope) -> Iterator[_Change]:
    """Such as the labels."""
    weights = [
        own for own in scope.with_role(Role.DATA, Role.PARAMETER) if own.is_per_point and len(own.subscripts) == 1
    ]
    for total in (own for own in _parts(relation) if isinstance(own, tree.Sum)):
        for weight in (own for own in weights if scope.space_of(own.indices[0]) == scope.space_of(total.index)):
            yield total, replace(total, body=tree.times(weight.at([total.index]), total.body))


def nearest_derived(record: Record, judgement: Judgement) -> str | None:
    """The derived equation whose unknowns differ least from its own."""
    known, writing = record.stationarity, Writing(record, Notation.INDEX)
    assert known
    if judgement.near_miss:
        return text(writing.relation(judgement.near_miss.equation))
    unknowns = record.scope.names_with_role(*UNKNOWN_ROLES)
    mine = unknowns.intersection(values_in(judgement.claim.relation))
    results = (writing.relation(own) for own in known.results if own is not known.value)
    relations = [*(own.relation for own in known.complements), *results]
    free = bool(tree.free_indices(judgement.claim.relation))
    alike = [own for own in relations if bool(tree.free_indices(own)) == free] or relations
    nearest = min(alike, key=lambda own: len(mine ^ unknowns.intersection(values_in(own))))
    is_alike = mine.intersection(values_in(nearest)) and len(mine) <= _MOST_UNKNOWNS
    is_plain = judgement.claim.given is None and not has_role(record.scope, judgement.claim.relation, Role.OBJECTIVE)
    return text(nearest) if is_alike and is_plain else None
