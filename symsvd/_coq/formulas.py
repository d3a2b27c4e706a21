"""Formulas in entries and sums, and facts on their signs, as `Sums.v` and `Steps.v` have them.

A *formula* is a scalar expression such as `sum_j A[i, j] b[j]`. Each matrix in it is a *table*, which is known by its
number. Coq counts an index by the sums around it; here an index is a value that can be compared and renamed.

A *reason* is a formula that is put together so that its sign can be read off: from numbers, squares and citations of
earlier facts. Coq accepts that a formula has a sign if the formula equals a reason with that sign.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import reduce
from typing import NamedTuple


class Index(NamedTuple):
    """An index of a formula. `number` tells it from the others, and `sort` is where its size is in `Tables.sizes`."""

    number: int
    sort: int


# The index of a row or of a column. An axis of size 1 has none.
Axis = Index | None
Renaming = Mapping[Index, Index]


class Sign(StrEnum):
    """What is known of a value. Each is spelled as its constructor in `Steps.v`."""

    ZERO = "Zero"
    POSITIVE = "Positive"
    NOT_NEGATIVE = "NotNegative"
    NOT_ZERO = "NotZero"
    UNKNOWN = "Unknown"

    def implies(self, wanted: Sign) -> bool:
        """Tell whether a value with this sign also has the wanted one, as a positive value is also not zero."""
        return wanted in (self, Sign.UNKNOWN) or wanted in _WEAKER_SIGNS.get(self, ())


_WEAKER_SIGNS = {Sign.ZERO: (Sign.NOT_NEGATIVE,), Sign.POSITIVE: (Sign.NOT_NEGATIVE, Sign.NOT_ZERO)}

# The table of Kronecker's delta, which is 1 where its two indices are equal, and otherwise 0.
DELTA = -1


class Entry(NamedTuple):
    """The value of a table at some indices: first the row and the column, and then any named indices."""

    table: int
    indices: tuple[Index, ...]
    # Whether its first two indices may change places.
    is_symmetric: bool = False

    def renamed(self, renaming: Renaming) -> Entry:
        return Entry(self.table, tuple(renaming.get(index, index) for index in self.indices), self.is_symmetric)

    def swapped(self) -> Entry:
        """Exchange the first two indices."""
        row, col, *named = self.indices
        return Entry(self.table, (col, row, *named), self.is_symmetric)


@dataclass(frozen=True, eq=False)
class Add:
    """`left + right`"""

    left: Formula
    right: Formula


@dataclass(frozen=True, eq=False)
class Mul:
    """`left * right`"""

    left: Formula
    right: Formula


@dataclass(frozen=True, eq=False)
class Opp:
    """`-base`"""

    base: Formula


@dataclass(frozen=True, eq=False)
class Square:
    """`base * base`, in a form that shows that it is not negative."""

    base: Formula


@dataclass(frozen=True, eq=False)
class Sum:
    """The sum of `body` over all values of `index`."""

    index: Index
    body: Formula


@dataclass(frozen=True, eq=False)
class Line:
    """A named line of a Coq proof or a hypothesis, with the lines that must come before it."""

    name: str
    text: str
    needs: tuple[Line, ...] = ()


@dataclass(frozen=True, eq=False)
class CoqFact:
    """The fact that a formula has a sign at all values of `indices`, with the line that proves it in Coq."""

    sign: Sign
    # Innermost first.
    indices: tuple[Index, ...]
    formula: Formula
    line: Line = field(repr=False)

    def cite(self, indices: Sequence[Index] | None = None) -> Cite:
        """Cite the fact at other indices, or by default at those in which it is stated."""
        return Cite(self, self.indices if indices is None else tuple(indices))


@dataclass(frozen=True, eq=False)
class Cite:
    """The formula of a fact at some indices. In a reason, it has the fact's sign."""

    fact: CoqFact
    indices: tuple[Index, ...]


Formula = Fraction | Entry | Add | Mul | Opp | Square | Sum | Cite
NOUGHT = Fraction(0)
UNITY = Fraction(1)


def delta(row: Axis, col: Axis) -> Formula:
    """Make an entry of the identity matrix."""
    return Entry(DELTA, (row, col), is_symmetric=True) if row and col else UNITY


def added(summands: Iterable[Formula]) -> Formula:
    """Add formulas as a balanced tree, since a long chain would nest too deeply."""
    formulas = list(summands)
    if not formulas:
        return NOUGHT
    if len(formulas) == 1:
        return formulas[0]
    middle = len(formulas) // 2
    return Add(added(formulas[:middle]), added(formulas[middle:]))


def multiplied(factors: Iterable[Formula]) -> Formula:
    """Multiply formulas from the left, leaving out each factor 1."""
    kept = [factor for factor in factors if factor != UNITY]
    if not kept:
        return UNITY
    return reduce(Mul, kept[1:], kept[0])


def minus(left: Formula, right: Formula) -> Formula:
    return Add(left, Opp(right))


def summed(axes: Iterable[Axis], body: Formula) -> Formula:
    """Sum a formula over each axis that has an index, with the first outermost."""
    for index in reversed(list(axes)):
        if index:
            body = Sum(index, body)
    return body


def subformulas(formula: Formula) -> Iterator[Formula]:
    """Yield the formula and all that it is made of, without looking into cited facts."""
    yield formula
    match formula:
        case Add(left, right) | Mul(left, right):
            yield from subformulas(left)
            yield from subformulas(right)
        case Opp(base) | Square(base) | Sum(_, base):
            yield from subformulas(base)


def cited_facts(reason: Formula) -> list[CoqFact]:
    """List the facts that a reason cites, each once and in order."""
    return list(dict.fromkeys(part.fact for part in subformulas(reason) if isinstance(part, Cite)))


def free_indices(formula: Formula) -> list[Index]:
    """List the indices that no sum binds, in increasing order."""
    used: set[Index] = set()
    bound: set[Index] = set()
    for part in subformulas(formula):
        if isinstance(part, Entry | Cite):
            used.update(part.indices)
        elif isinstance(part, Sum):
            bound.add(part.index)
    return sorted(used - bound)


def renamed_formula(formula: Formula, renaming: Renaming) -> Formula:
    """Replace free indices in the entries of a formula. Citations stay as they are."""
    match formula:
        case Entry():
            return formula.renamed(renaming)
        case Add(left, right) | Mul(left, right):
            return type(formula)(renamed_formula(left, renaming), renamed_formula(right, renaming))
        case Opp(base) | Square(base):
            return type(formula)(renamed_formula(base, renaming))
        case Sum(index, body):
            return Sum(index, renamed_formula(body, renaming))
    return formula


def sign_of(reason: Formula) -> Sign:
    """Read the sign off a reason, exactly as `read` in `Steps.v` does."""
    match reason:
        case Fraction():
            return _sign_of_number(reason)
        case Entry(table):
            return Sign.NOT_NEGATIVE if table == DELTA else Sign.UNKNOWN
        case Cite(fact):
            return fact.sign
        case Square(base):
            return Sign.POSITIVE if sign_of(base).implies(Sign.NOT_ZERO) else Sign.NOT_NEGATIVE
        case Sum(_, body):
            # No sum is empty, but terms that are not zero can cancel.
            body_sign = sign_of(body)
            return Sign.UNKNOWN if body_sign is Sign.NOT_ZERO else body_sign
        case Opp(base):
            return sign_of(Mul(-UNITY, base))
        case Mul(left, right):
            return _sign_of_product(sign_of(left), sign_of(right))
        case Add(left, right):
            return _sign_of_sum(sign_of(left), sign_of(right))


def _sign_of_number(number: Fraction) -> Sign:
    if number == 0:
        return Sign.ZERO
    return Sign.POSITIVE if number > 0 else Sign.NOT_ZERO


def _sign_of_product(left: Sign, right: Sign) -> Sign:
    if Sign.ZERO in (left, right):
        return Sign.ZERO
    if left is Sign.POSITIVE:
        return right
    if right is Sign.POSITIVE or right is left:
        return left
    return Sign.UNKNOWN


def _sign_of_sum(left: Sign, right: Sign) -> Sign:
    if left is Sign.ZERO:
        return right
    if right is Sign.ZERO:
        return left
    if left.implies(Sign.NOT_NEGATIVE) and right.implies(Sign.NOT_NEGATIVE):
        return Sign.POSITIVE if Sign.POSITIVE in (left, right) else Sign.NOT_NEGATIVE
    return Sign.UNKNOWN
