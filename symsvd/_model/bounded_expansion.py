"""Multiplying out, within the limits."""

from __future__ import annotations

from symsvd import _limits
from symsvd._checker.algebra import Poly
from symsvd._errors import PastLimit, ProblemError, Span


class Refusal(Exception):
    """A fault found where its place in the text is not known. The caller adds the place."""

    def at(self, span: Span) -> ProblemError:
        return ProblemError(str(self), span)


class LimitRefusal(Refusal):
    """The fault is that a stated limit is passed."""

    def at(self, span: Span) -> ProblemError:
        return PastLimit(str(self), span)


class Work:
    """Counts the products of monomials that one file, or one question, has taken."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, work: int) -> None:
        self._spent += work
        if self._spent > _limits.WORK:
            raise LimitRefusal(f"multiplying out passes the limit on expansion, {_limits.WORK:,} products a file")

    def multiply(self, left: Poly, right: Poly) -> Poly:
        longest = left.longest + right.longest
        if longest > _limits.WORD:
            raise LimitRefusal(f"a product passes the limit on expansion, {_limits.WORD} factors")
        self.spend(len(left.terms) * len(right.terms) * (1 + longest // 8))
        return bounded(left * right)


def bounded(poly: Poly) -> Poly:
    if len(poly.terms) > _limits.EXPANSION:
        raise LimitRefusal(f"multiplied out, this passes the limit on expansion, {_limits.EXPANSION:,} terms")
    for (atoms, _), c in poly.terms.items():
        if max(abs(c.numerator), c.denominator) >= 10 ** (3 * _limits.DIGITS):
            raise LimitRefusal(f"a number in the result passes the limit of {3 * _limits.DIGITS} digits")
        if any(abs(n) > 2 * _limits.EXPONENT for _, n in atoms):
            raise LimitRefusal(f"a power in the result passes the limit on exponents, {2 * _limits.EXPONENT}")
    return poly
