"""The steps in which a proof is printed: a chain of equalities, with reasons for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from symsvd._checker.algebra import Poly, total
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Monomial


class ProofStep(NamedTuple):
    """One line of a chain a = b = c: what the line before it equals, and by which facts. The first has no reasons."""

    value: Poly
    reasons: tuple[Fact, ...]
    # Such a value reads best as the dual does: in matrices, and with its eigenvalue.
    is_in_the_dual: bool = False
    # The value as a sum that is not yet collected.
    parts: tuple[Poly, ...] = ()


# For each fact whose proof is printed, the chain from its left side to its right side.
Chains = Mapping[Fact, Sequence[ProofStep]]


def rearranges(fact: Fact) -> Fact | None:
    """Return the earlier fact of which this one is just a scalar multiple, if there is one."""
    if not fact.terms or len(fact.terms) > 1 or fact.factors:
        return None
    [term] = fact.terms
    factors = [factor for factor in (term.left, term.right, term.outer) if factor]
    has_matrices = any(word for factor in factors for _, word in factor.terms)
    return None if has_matrices else term.fact


def subtract_keeping_order(value: Poly, parts: Sequence[Poly]) -> Poly:
    """Return the value less the parts, with new terms where the first changed term was, so that the eye can follow."""
    difference = value - total(value.shape, parts)
    old_positions = {monomial: position for position, monomial in enumerate(value.terms)}
    changed = [monomial for monomial in value.terms if difference.terms.get(monomial) != value.terms[monomial]]
    first_changed = old_positions[changed[0]] if changed else len(old_positions)

    def position(monomial: Monomial) -> float:
        just_after_first_changed = first_changed + 0.5
        return old_positions.get(monomial, just_after_first_changed)

    in_order = sorted(difference.terms, key=position)
    return Poly(*difference.shape, ((monomial, difference.terms[monomial]) for monomial in in_order))
