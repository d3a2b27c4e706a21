"""Terms of MathComp, each with the formula of its entries. `entries` in `Entries.v` follows the two part for part."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction

from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._coq.formulas import NOUGHT, Add, Axis, Formula, Index, Mul, NotExported, Opp, summed
from symsvd._coq.tables import Tables

# Coq writes a whole number as that many successors.
_LARGEST_NUMBER = 5_000
SCALAR: Shape = (ONE, ONE)
# The index that each name stands for, with the space that it runs over.
Place = Mapping[tuple[str, Space], Index]


class Level(IntEnum):
    SUM = 0
    # A big sum, which would take in a factor that followed it.
    OPEN = 1
    PRODUCT = 2
    APPLICATION = 3
    POSTFIX = 4
    ATOM = 5


@dataclass(frozen=True)
class Term:
    """A scalar has the type R, and anything else is a matrix."""

    text: str
    level: Level
    shape: Shape
    entry: Callable[[Place, Axis, Axis], Formula]

    def at_least(self, level: Level) -> str:
        return self.text if self.level >= level else f"({self.text})"

    @property
    def is_scalar(self) -> bool:
        return self.shape == SCALAR

    def value(self, place: Place) -> Formula:
        return self.entry(place, None, None)


def applied(function: str, *arguments: Term | str) -> str:
    return " ".join([function, *(own if isinstance(own, str) else own.at_least(Level.POSTFIX) for own in arguments)])


def whole_number(value: int) -> Term:
    if value > _LARGEST_NUMBER:
        raise NotExported(f"a number passes the limit of {_LARGEST_NUMBER:,}")
    return Term(f"{value}%:R" if value > 1 else str(value), Level.POSTFIX, SCALAR, lambda *_: Fraction(value))


def one_over(value: int) -> Term:
    whole_number(value)
    return Term(f"{value}%:R^-1", Level.APPLICATION, SCALAR, lambda *_: Fraction(1, value))


def zero(shape: Shape) -> Term:
    return Term("0", Level.ATOM, shape, lambda *_: NOUGHT)


def negated(term: Term) -> Term:
    return Term("- " + term.at_least(Level.APPLICATION), Level.SUM, term.shape, lambda *at: Opp(term.entry(*at)))


def plus(left: Term, sign: int, right: Term) -> Term:
    other = right if sign > 0 else negated(right)
    text = f"{left.text} {'+' if sign > 0 else '-'} {right.at_least(Level.OPEN)}"
    return Term(text, Level.SUM, max(left.shape, right.shape, key=SCALAR.__ne__), _both(Add, left, other))


def _both(join: type[Add | Mul], left: Term, right: Term) -> Callable[[Place, Axis, Axis], Formula]:
    def entry(place: Place, row: Axis, col: Axis) -> Formula:
        return join(*(own.value(place) if own.is_scalar else own.entry(place, row, col) for own in (left, right)))

    return entry


def times(tables: Tables, left: Term, right: Term) -> Term:
    if right.is_scalar and not left.is_scalar:
        left, right = right, left
    operator = "*" if right.is_scalar else "*:" if left.is_scalar else "*m"
    text = f"{left.at_least(Level.PRODUCT)} {operator} {right.at_least(Level.APPLICATION)}"
    if left.is_scalar:
        return Term(text, Level.PRODUCT, right.shape, _both(Mul, left, right))

    def entry(place: Place, row: Axis, col: Axis) -> Formula:
        joint = tables.axis(left.shape[1])
        return summed([joint], Mul(left.entry(place, row, joint), right.entry(place, joint, col)))

    product = Term(text, Level.PRODUCT, (left.shape[0], right.shape[1]), entry)
    return replace(product, text=f"scalar ({text})", level=Level.APPLICATION) if product.is_scalar else product


def divided(tables: Tables, numerator: Term, denominator: Term, reciprocal: Term) -> Term:
    product = times(tables, numerator, reciprocal)
    text = f"{numerator.at_least(Level.PRODUCT)} / {denominator.at_least(Level.APPLICATION)}"
    return replace(product, text=text) if numerator.is_scalar else product


def transposed(term: Term) -> Term:
    if term.is_scalar:
        return term
    rows, cols = term.shape
    text = term.at_least(Level.POSTFIX) + "^T"
    return Term(text, Level.POSTFIX, (cols, rows), lambda place, row, col: term.entry(place, col, row))


def hadamard(left: Term, right: Term) -> Term:
    return Term(applied("hadamard", left, right), Level.APPLICATION, left.shape, _both(Mul, left, right))


def over_axes(tables: Tables, function: str, term: Term, spaces: Sequence[Space], body: Callable[..., Formula]) -> Term:
    """A scalar that sums `body`, which takes the place and an index for each space."""

    def entry(place: Place, *_: Axis) -> Formula:
        axes = list(map(tables.axis, spaces))
        return summed(axes, body(place, *axes))

    return Term(applied(function, term), Level.PRODUCT, SCALAR, entry)
