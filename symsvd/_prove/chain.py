"""A certificate's step as a chain of equalities that a reader can follow."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from symsvd._checker.algebra import Poly, total
from symsvd._checker.certificate import Fact


class Link(NamedTuple):
    """What the expression before it equals, and by which facts."""

    value: Poly
    reasons: tuple[Fact, ...]


def chain(step: Fact, is_printable: Callable[[Poly], bool]) -> list[Link]:
    """From the step's left side to its right side, both times its factors. The first link has no reason."""
    current, target = step.left, step.right
    if step.squared:
        current = (step.poly.T * step.poly).trace()
        target = current - current
    for factor in step.factors:
        current, target = factor.value * current, factor.value * target
    waiting = [(term.fact, value) for term in step.terms or () if (value := term.value())]
    links, reasons = [Link(current, ())], list[Fact]()
    while waiting:
        now = _next_terms(current, target, [value for _, value in waiting])
        current = current - total(current.shape, (waiting[n][1] for n in now))
        reasons += [waiting[n][0] for n in now]
        waiting = [item for n, item in enumerate(waiting) if n not in now]
        if not waiting or (is_printable(current) and current != links[-1].value):
            links.append(Link(current, tuple(dict.fromkeys(reasons))))
            reasons = []
    return links


def _next_terms(current: Poly, target: Poly, values: list[Poly]) -> set[int]:
    """The terms that use up something now on the page; failing that, those that bring in the target."""
    surplus = (current - target).terms
    for visible in (current.terms.keys() & surplus.keys(), surplus.keys()):
        found = {
            n
            for n, value in enumerate(values)
            if any(m in visible and c * surplus[m] > 0 for m, c in value.terms.items())
        }
        if found:
            return found
    return set(range(len(values)))
