"""Multiplies polynomials out within the limits of `_limits.py`, and refuses what passes them."""

from __future__ import annotations

from symsvd import _limits
from symsvd._checker.algebra import Poly
from symsvd._errors import PastLimit, ProblemError, Span

# A result may hold larger numbers and powers than an author may type.
_MOST_DIGITS = 3 * _limits.DIGITS
_TOO_LARGE = 10**_MOST_DIGITS
_HIGHEST_POWER = 2 * _limits.EXPONENT
# A product of monomials costs one unit of work, and one more for each so many letters.
_LETTERS_PER_UNIT = 8


class Refusal(Exception):
    """A fault that is found where its place in the text is not known. The caller adds the place."""

    def at(self, span: Span) -> ProblemError:
        """Make the error that reports the fault at this place."""
        return ProblemError(str(self), span)


class LimitRefusal(Refusal):
    """A refusal because a stated limit is passed."""

    def at(self, span: Span) -> ProblemError:
        return PastLimit(str(self), span)


class Work:
    """A count of the products of monomials that one file, or one question, has taken."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, work: int) -> None:
        """Add to the count, and refuse if it passes the limit."""
        self._spent += work
        if self._spent > _limits.WORK:
            raise LimitRefusal(f"multiplying out passes the limit on expansion, {_limits.WORK:,} products a file")

    def multiply(self, left: Poly, right: Poly) -> Poly:
        """Multiply two polynomials, and count the work."""
        longest = left.longest + right.longest
        if longest > _limits.WORD:
            raise LimitRefusal(f"a product passes the limit on expansion, {_limits.WORD} factors")
        cost_per_product = 1 + longest // _LETTERS_PER_UNIT
        self.spend(len(left.terms) * len(right.terms) * cost_per_product)
        return bounded(left * right)


def bounded(poly: Poly) -> Poly:
    """Return the polynomial, or refuse it if it has too many terms, or too large a number or power."""
    if len(poly.terms) > _limits.EXPANSION:
        raise LimitRefusal(f"multiplied out, this passes the limit on expansion, {_limits.EXPANSION:,} terms")
    for (atoms, _), coefficient in poly.terms.items():
        if max(abs(coefficient.numerator), coefficient.denominator) >= _TOO_LARGE:
            raise LimitRefusal(f"a number in the result passes the limit of {_MOST_DIGITS} digits")
        if any(abs(exponent) > _HIGHEST_POWER for _, exponent in atoms):
            raise LimitRefusal(f"a power in the result passes the limit on exponents, {_HIGHEST_POWER}")
    return poly
