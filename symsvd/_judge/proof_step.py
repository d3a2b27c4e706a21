"""A line of a proof."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from symsvd._checker.algebra import Poly, total
from symsvd._checker.certificate import Fact


class Link(NamedTuple):
    """What the expression before it equals, and by which facts."""

    value: Poly
    reasons: tuple[Fact, ...]
    # Such a value reads best as the dual does: in matrices, and with its eigenvalue.
    is_in_the_dual: bool = False
    # The value as a sum that is not yet collected.
    parts: tuple[Poly, ...] = ()


Chains = Mapping[Fact, Sequence[Link]]


def rearranges(step: Fact) -> Fact | None:
    """The one fact that the step is a scalar multiple of, if there is one."""
    if len(step.terms or ()) != 1 or step.factors or not step.terms:
        return None
    term = step.terms[0]
    has_matrices = any(word for side in (term.left, term.right, term.outer) if side for _, word in side.terms)
    return None if has_matrices else term.fact


def without(value: Poly, parts: Sequence[Poly]) -> Poly:
    """The difference. Its new terms stand where the first that went was, so that the eye can follow."""
    rest = value - total(value.shape, parts)
    old = list(value.terms)
    gone = next((at for at, own in enumerate(old) if rest.terms.get(own) != value.terms[own]), len(old))
    order = sorted(rest.terms, key=lambda own: old.index(own) if own in value.terms else gone + 0.5)
    return Poly(*rest.shape, ((own, rest.terms[own]) for own in order))
