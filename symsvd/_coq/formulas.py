"""Formulas in entries and sums, as `Sums.v` and `Steps.v` have them, but with names for their indices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import reduce
from typing import NamedTuple


class NotExported(Exception):
    """Why a claim has no theorem."""


class Index(NamedTuple):
    number: int
    # The position of its size in the list of sizes.
    sort: int


class Sign(StrEnum):
    ZERO = "Zero"
    POSITIVE = "Positive"
    NOT_NEGATIVE = "NotNegative"
    NOT_ZERO = "NotZero"
    UNKNOWN = "Unknown"

    def implies(self, other: Sign) -> bool:
        weaker = {Sign.ZERO: (Sign.NOT_NEGATIVE,), Sign.POSITIVE: (Sign.NOT_NEGATIVE, Sign.NOT_ZERO)}
        return other in (self, Sign.UNKNOWN, *weaker.get(self, ()))


# The table of an entry that is 1 where its two indices are equal, and otherwise 0.
DELTA = -1


class Entry(NamedTuple):
    table: int
    indices: tuple[Index, ...]
    # Whether its first two indices may change places.
    is_symmetric: bool = False


@dataclass(frozen=True, eq=False)
class Add:
    left: Formula
    right: Formula


@dataclass(frozen=True, eq=False)
class Mul:
    left: Formula
    right: Formula


@dataclass(frozen=True, eq=False)
class Opp:
    base: Formula


@dataclass(frozen=True, eq=False)
class Square:
    base: Formula


@dataclass(frozen=True, eq=False)
class Sum:
    index: Index
    body: Formula


@dataclass(frozen=True, eq=False)
class Line:
    """A line of a Coq proof, and those that it needs before it."""

    name: str
    text: str
    needs: tuple[Line, ...] = ()


@dataclass(frozen=True, eq=False)
class Known:
    """A line which says that the formula has this sign at all values of the indices."""

    sign: Sign
    indices: tuple[Index, ...]
    formula: Formula
    line: Line = field(repr=False)

    def at(self, indices: Sequence[Index] | None = None) -> Cite:
        return Cite(self, self.indices if indices is None else tuple(indices))


@dataclass(frozen=True, eq=False)
class Cite:
    known: Known
    indices: tuple[Index, ...]


Formula = Fraction | Entry | Add | Mul | Opp | Square | Sum | Cite
# An axis of size 1 has no index.
Axis = Index | None
Entries = Callable[[Axis, Axis], Formula]
NOUGHT, UNITY = Fraction(0), Fraction(1)


def delta(first: Axis, second: Axis) -> Formula:
    return Entry(DELTA, (first, second), is_symmetric=True) if first and second else UNITY


def added(parts: Iterable[Formula]) -> Formula:
    """In halves, since a long sum would nest too deeply."""
    items = list(parts)
    if len(items) < 2:
        return items[0] if items else NOUGHT
    return Add(added(items[: len(items) // 2]), added(items[len(items) // 2 :]))


def multiplied(parts: Iterable[Formula]) -> Formula:
    first, *rest = [own for own in parts if own != UNITY] or [UNITY]
    return reduce(Mul, rest, first)


def minus(left: Formula, right: Formula) -> Formula:
    return Add(left, Opp(right))


def summed(indices: Iterable[Axis], body: Formula) -> Formula:
    for index in filter(None, reversed(list(indices))):
        body = Sum(index, body)
    return body


def parts_of(formula: Formula) -> Iterator[Formula]:
    yield formula
    match formula:
        case Add(left, right) | Mul(left, right):
            yield from parts_of(left)
            yield from parts_of(right)
        case Opp(base) | Square(base) | Sum(_, base):
            yield from parts_of(base)


def free_in(formula: Formula) -> tuple[Index, ...]:
    parts = list(parts_of(formula))
    used = {index for own in parts if isinstance(own, Entry | Cite) for index in own.indices}
    return tuple(sorted(used - {own.index for own in parts if isinstance(own, Sum)}))


def with_names(formula: Formula, names: Mapping[Index, Index]) -> Formula:
    match formula:
        case Entry(_, indices):
            return formula._replace(indices=tuple(names.get(own, own) for own in indices))
        case Add(left, right) | Mul(left, right):
            return type(formula)(with_names(left, names), with_names(right, names))
        case Opp(base) | Square(base):
            return type(formula)(with_names(base, names))
        case Sum(index, body):
            return Sum(index, with_names(body, names))
    return formula


def sign_of(formula: Formula) -> Sign:
    """What `read` in `Steps.v` finds."""
    match formula:
        case Fraction():
            return Sign.ZERO if not formula else Sign.POSITIVE if formula > 0 else Sign.NOT_ZERO
        case Entry(table):
            return Sign.NOT_NEGATIVE if table == DELTA else Sign.UNKNOWN
        case Cite(known):
            return known.sign
        case Square(base):
            return Sign.POSITIVE if sign_of(base).implies(Sign.NOT_ZERO) else Sign.NOT_NEGATIVE
        case Sum(_, body):
            return Sign.UNKNOWN if (sign := sign_of(body)) is Sign.NOT_ZERO else sign
        case Opp(base):
            return sign_of(Mul(-UNITY, base))
        case Mul(left, right):
            signs = {sign_of(left), sign_of(right)} - {Sign.POSITIVE} or {Sign.POSITIVE}
            return Sign.ZERO if Sign.ZERO in signs else signs.pop() if len(signs) == 1 else Sign.UNKNOWN
    first, second = sign_of(formula.left), sign_of(formula.right)
    if Sign.ZERO in (first, second):
        return second if first is Sign.ZERO else first
    if first.implies(Sign.NOT_NEGATIVE) and second.implies(Sign.NOT_NEGATIVE):
        return Sign.POSITIVE if Sign.POSITIVE in (first, second) else Sign.NOT_NEGATIVE
    return Sign.UNKNOWN


def listed(items: Iterable[object]) -> str:
    written = "; ".join(map(str, items))
    return f"[:: {written}]" if written else "[::]"


def _ratio(value: Fraction) -> str:
    return f"({value.numerator} # {value.denominator})"


def as_formula(formula: Formula, around: Sequence[Index]) -> str:
    """A term of Coq's type `formula`. `around` has the indices that it may use, innermost first."""
    match formula:
        case Fraction():
            return f"(Ratio {_ratio(formula)})"
        case Entry(table, indices, is_symmetric):
            places = list(map(around.index, indices))
            if table == DELTA:
                return f"(Atom (Delta {places[0]} {places[1]}))"
            if is_symmetric:
                return f"(Atom (Both {table} {places[0]} {places[1]} {listed(places[2:])}))"
            return f"(Atom (Entry {table} {listed(places)}))"
        case Add(left, right) | Mul(left, right):
            return f"({type(formula).__name__} {as_formula(left, around)} {as_formula(right, around)})"
        case Opp(base):
            return f"(Opp {as_formula(base, around)})"
        case Square(base):
            return as_formula(Mul(base, base), around)
    assert isinstance(formula, Sum)
    return f"(Sum {formula.index.sort} {as_formula(formula.body, (formula.index, *around))})"


def as_reason(formula: Formula, around: Sequence[Index], facts: Sequence[Known]) -> str:
    """A term of Coq's type `reason`."""
    match formula:
        case Fraction():
            return f"(Number {_ratio(formula)})"
        case Entry(table, (first, second)) if table == DELTA:
            return f"(Equal {around.index(first)} {around.index(second)})"
        case Cite(known, indices):
            return f"(Cite {facts.index(known)} {listed(map(around.index, indices))})"
        case _ if sign_of(formula) is Sign.UNKNOWN and not any(isinstance(own, Cite) for own in parts_of(formula)):
            return f"(Any {as_formula(formula, around)})"
        case Add(left, right) | Mul(left, right):
            head = "Plus" if isinstance(formula, Add) else "Times"
            return f"({head} {as_reason(left, around, facts)} {as_reason(right, around, facts)})"
        case Opp(base):
            return as_reason(Mul(-UNITY, base), around, facts)
        case Square(base):
            return f"(Square {as_reason(base, around, facts)})"
    assert isinstance(formula, Sum)
    return f"(Total {formula.index.sort} {as_reason(formula.body, (formula.index, *around), facts)})"
