"""Values whose signs are known, from which an inequality is put together.

A matrix can be not negative entry by entry, or as a quadratic form. For a scalar or a diagonal matrix the two
are the same, and "positive" is then said of the diagonal alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.definitions import INVERSE
from symsvd._checker.letters import ones_letter
from symsvd._checker.members import summed_over
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE, Member, Space

if TYPE_CHECKING:
    from symsvd._checker.facts import Fact


class Order(StrEnum):
    """What a fact says of `left - right`. Only a scalar or a vector can be greater."""

    EQUAL = "="
    AT_LEAST = ">="
    GREATER = ">"
    SEMIDEFINITE = "semidefinite"
    DEFINITE = "definite"


class Positivity(NamedTuple):
    """What is known of a matrix's sign: entry by entry, and as a quadratic form."""

    entries: Sign
    # Anything but UNKNOWN also says that the matrix is symmetric.
    form: Sign

    def of(self, value: Poly) -> Positivity:
        """Apply this to a value. For a scalar or a diagonal matrix, what is known in one sense holds in both."""
        return Positivity(max(self), max(self)) if value.is_diagonal else self

    def weaker_of(self, other: Positivity) -> Positivity:
        return Positivity(min(self.entries, other.entries), min(self.form, other.form))

    def reaches(self, other: Positivity) -> bool:
        """Tell whether this says at least as much as the other, in both senses."""
        return self.entries >= other.entries and self.form >= other.form


_NOTHING = Positivity(Sign.UNKNOWN, Sign.UNKNOWN)
STATED = {
    Order.EQUAL: _NOTHING,
    Order.AT_LEAST: Positivity(Sign.NOT_NEGATIVE, Sign.UNKNOWN),
    Order.GREATER: Positivity(Sign.POSITIVE, Sign.UNKNOWN),
    Order.SEMIDEFINITE: Positivity(Sign.UNKNOWN, Sign.NOT_NEGATIVE),
    Order.DEFINITE: Positivity(Sign.UNKNOWN, Sign.POSITIVE),
}


class Known(NamedTuple):
    """A value whose sign is known.

    Without a `fact`, the assumed signs must show it. With one, the value must be that fact's `left - right`, the
    transpose of that, or the diagonal matrix of its entries.
    """

    poly: Poly
    fact: Fact | None = None

    def value(self) -> Poly:
        return self.poly

    def positivity(self, signs: Signs) -> Positivity:
        poly, fact = self
        if fact is None:
            is_ones = poly.rows != poly.cols and poly in (_ones(poly.rows), _ones(poly.cols).T)
            entries = Sign.POSITIVE if is_ones else signs.sign(poly)
            return Positivity(entries, Sign.UNKNOWN).of(poly)
        is_its_value = poly in (fact.poly, fact.poly.T) or (poly.is_diagonal and poly * _ones(poly.rows) == fact.poly)
        return STATED[fact.order].of(poly) if is_its_value else _NOTHING


class Square(NamedTuple):
    """The matrix `root' * weight * root`, which is semidefinite if the weight is."""

    root: Poly
    weight: Known

    def value(self) -> Poly:
        return self.root.T * self.weight.poly * self.root

    def positivity(self, signs: Signs) -> Positivity:
        """Work out the sign. The square is definite only if the weight is, and `root` maps no vector but 0 to 0."""
        inverses = (product(inverse) for inverse in signs.inverses if INVERSE.argument(inverse) is not None)
        is_invertible = signs.is_invertible(self.root) or self.root in inverses
        is_injective = is_invertible or (self.root.cols == ONE and signs.is_nonzero(self.root.T * self.root))
        form = min(self.weight.positivity(signs).form, Sign.POSITIVE if is_injective else Sign.NOT_NEGATIVE)
        return Positivity(Sign.UNKNOWN, form).of(self.value())


class Pairing(NamedTuple):
    """The scalar `tr(left' * right)`, of two matrices that are not negative in the same sense."""

    left: Known | Square
    right: Known

    def value(self) -> Poly:
        return (self.left.value().T * self.right.poly).trace()

    def positivity(self, signs: Signs) -> Positivity:
        if self.left.value().shape != self.right.poly.shape:
            return _NOTHING
        return self.left.positivity(signs).weaker_of(self.right.positivity(signs)).of(number(1))


class Total(NamedTuple):
    """A sum over members, which has the sign of its summand."""

    summand: Known
    over: tuple[Member, ...]

    def value(self) -> Poly:
        return summed_over(self.summand.poly, self.over)

    def positivity(self, signs: Signs) -> Positivity:
        return self.summand.positivity(signs).of(self.value())


Signed = Known | Square | Pairing | Total
# A product of pieces, from left to right.
Summand = tuple[Signed, ...]


def _ones(space: Space) -> Poly:
    return number(1) if space == ONE else product(ones_letter(space))


def value_of(part: Summand) -> Poly:
    """Multiply the pieces of a part."""
    return reduce(Poly.__mul__, (piece.value() for piece in part), number(1))


def positivity_of(part: Summand, signs: Signs) -> Positivity:
    """Work out the sign of a product of pieces. A quadratic form keeps its sign only when a scalar multiplies it."""
    value = number(1)
    positivity = Positivity(Sign.POSITIVE, Sign.POSITIVE)
    for piece in part:
        factor = piece.value()
        entries, form = positivity.weaker_of(piece.positivity(signs))
        if not (value.is_scalar or factor.is_scalar):
            form = Sign.UNKNOWN
        value = value * factor
        positivity = Positivity(entries, form).of(value)
    return positivity


def shows(order: Order, parts: Iterable[Summand], signs: Signs) -> bool:
    """Tell whether the sum of the parts is in that order to 0. For a strict order, one strict part is enough."""
    positivities = [positivity_of(part, signs) for part in parts]
    wanted = STATED[order]
    not_strict = wanted.weaker_of(Positivity(Sign.NOT_NEGATIVE, Sign.NOT_NEGATIVE))
    if not all(positivity.reaches(not_strict) for positivity in positivities):
        return False
    return wanted == not_strict or any(positivity.reaches(wanted) for positivity in positivities)


def known_in(pieces: Iterable[Signed]) -> Iterator[Known]:
    """Yield each `Known` that the pieces are made of."""
    for piece in pieces:
        match piece:
            case Known():
                yield piece
            case Square(_, weight) | Total(weight):
                yield weight
            case Pairing():
                yield from known_in(piece)


def polys_in(pieces: Iterable[Signed]) -> Iterator[Poly]:
    """Yield each polynomial that is a factor of the pieces' product."""
    for piece in pieces:
        match piece:
            case Known(poly) | Total(Known(poly)):
                yield poly
            case Square(root, weight):
                yield from (root, weight.poly, root)
            case Pairing():
                yield from polys_in(piece)
