"""`A ⇒ B`, where A does not hold at every solution."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from symsvd._paper.later.deciding import Decider, Ruling
from symsvd._paper.later.lines import STRICT_SENSES, Draft, Link, links_in
from symsvd._paper.notation.clauses import Lead
from symsvd._paper.notation.phrases import GRAD
from symsvd._paper.paper import Paper
from symsvd._paper.trees import functions_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Relation, Sense

_A_CASE = "it is a case: it holds at the points that meet its premise"


def links_before_the_arrow(paper: Paper, link: Link) -> list[Link]:
    """Nothing, if no arrow leads to it. That a gradient vanishes is no premise, since it does at every solution."""
    beside = paper.beside(link.clause)
    so_far = beside[: beside.index(link.clause) + 1]
    premises = [first for first, second in pairwise(so_far) if second.lead is Lead.ARROW][-1:]
    return links_in(own for own in premises if GRAD not in functions_in(*paper.phrase(own).readable))


def is_a_premise(paper: Paper, link: Link) -> bool:
    later = links_in(paper.beside(link.clause))
    return link.clause.lead is not Lead.ARROW and any(link in links_before_the_arrow(paper, own) for own in later)


def conclusion(decider: Decider, link: Link, draft: Draft, premises: Sequence[Relation], withheld: str) -> Ruling:
    if not any(map(tree.free_indices, premises)):
        return decider.ruling(link.at, replace(draft, assuming=tuple(map(text, premises))), withheld)
    if any(own.operator not in STRICT_SENSES for own in premises) or link.sense in STRICT_SENSES:
        raise Unreadable(_A_CASE)
    # A hypothesis is about all points. To speak of one, the premise's gap multiplies the claim.
    gaps = [tree.plus([*tree.signed_terms(own.ordered[0]), *tree.signed_terms(own.ordered[1], -1)]) for own in premises]
    left, right = (own if own == tree.ZERO else tree.times(*gaps, own) for own in tree.children(draft.relation))
    meaning = "this says it of the points where " + " and ".join(map(text, premises))
    product = replace(draft, relation=Relation(left, right, link.sense), meaning=meaning)
    # Where a gap can be negative, the product says more than the paper does.
    is_wrong = decider.fails(product) and all(
        decider.is_proved_quickly(Draft(Relation(own, tree.ZERO, Sense.AT_LEAST))) for own in gaps
    )
    return decider.ruling(link.at, product, withheld if is_wrong else _A_CASE)
