"""Writes formulas and reasons as values of the Coq library's types.

Coq numbers an index by its position among the indices in scope, innermost first. `in_scope` is that list.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from symsvd._coq.formulas import (
    DELTA,
    UNITY,
    Add,
    Cite,
    CoqFact,
    Entry,
    Formula,
    Index,
    Mul,
    Opp,
    Sign,
    Square,
    Sum,
    cited_facts,
    sign_of,
)


def list_text(elements: Iterable[object]) -> str:
    """Write a MathComp sequence."""
    inside = "; ".join(map(str, elements))
    return f"[:: {inside}]" if inside else "[::]"


def nested_text(constructor: str, elements: Sequence[str], innermost: str) -> str:
    """Write `(constructor first (constructor second ... innermost))`."""
    openings = "".join(f"({constructor} {element} " for element in elements)
    return openings + innermost + ")" * len(elements)


def formula_text(formula: Formula, in_scope: Sequence[Index]) -> str:
    """Write a value of the type `formula` in `Sums.v`. The formula must cite no fact."""
    match formula:
        case Fraction():
            return f"(Ratio {_fraction_text(formula)})"
        case Entry():
            return f"(Atom ({_entry_text(formula, in_scope)}))"
        case Add(left, right):
            return f"(Add {formula_text(left, in_scope)} {formula_text(right, in_scope)})"
        case Mul(left, right):
            return f"(Mul {formula_text(left, in_scope)} {formula_text(right, in_scope)})"
        case Opp(base):
            return f"(Opp {formula_text(base, in_scope)})"
        case Square(base):
            return formula_text(Mul(base, base), in_scope)
    assert isinstance(formula, Sum)
    return f"(Sum {formula.index.sort} {formula_text(formula.body, (formula.index, *in_scope))})"


def reason_text(reason: Formula, in_scope: Sequence[Index], facts: Sequence[CoqFact]) -> str:
    """Write a value of the type `reason` in `Steps.v`. A citation is written as its fact's position in `facts`."""
    match reason:
        case Fraction():
            return f"(Number {_fraction_text(reason)})"
        case Entry(table, (row, col)) if table == DELTA:
            return f"(Equal {in_scope.index(row)} {in_scope.index(col)})"
        case Cite(fact, indices):
            return f"(Cite {facts.index(fact)} {list_text(map(in_scope.index, indices))})"
        case _ if sign_of(reason) is Sign.UNKNOWN and not cited_facts(reason):
            return f"(Any {formula_text(reason, in_scope)})"
        case Add(left, right):
            return f"(Plus {reason_text(left, in_scope, facts)} {reason_text(right, in_scope, facts)})"
        case Mul(left, right):
            return f"(Times {reason_text(left, in_scope, facts)} {reason_text(right, in_scope, facts)})"
        case Opp(base):
            return reason_text(Mul(-UNITY, base), in_scope, facts)
        case Square(base):
            return f"(Square {reason_text(base, in_scope, facts)})"
    assert isinstance(reason, Sum)
    return f"(Total {reason.index.sort} {reason_text(reason.body, (reason.index, *in_scope), facts)})"


def _fraction_text(fraction: Fraction) -> str:
    return f"({fraction.numerator} # {fraction.denominator})"


def _entry_text(entry: Entry, in_scope: Sequence[Index]) -> str:
    positions = [in_scope.index(index) for index in entry.indices]
    if entry.table == DELTA:
        row, col = positions
        return f"Delta {row} {col}"
    if entry.is_symmetric:
        row, col, *named = positions
        return f"Both {entry.table} {row} {col} {list_text(named)}"
    return f"Entry {entry.table} {list_text(positions)}"
