"""A goal as a combination of columns, some of whose weights must not be negative.

A linear program in floating point finds which columns are needed. Their weights are then solved for exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, cast

from symsvd._budget import Budget
from symsvd._checker.algebra import Monomial, Poly, Terms
from symsvd._checker.certificate import Term
from symsvd._checker.order import Summand
from symsvd._search.proofs.span import Echelon

_STRICTNESS: Monomial = (((), 1),), ()


class Column(NamedTuple):
    """`part` is not negative, and strictly positive if it says so; `term` is a multiple of an equation."""

    value: Terms
    part: Summand = ()
    is_strict: bool = False
    term: Callable[[Poly], Term] | None = None


Weights = list[tuple[Column, Fraction]]


def by_elimination(goal: Terms, columns: Sequence[Column], is_strict: bool, budget: Budget) -> Weights | None:
    """The first independent columns, if their weights happen to have the right signs."""
    echelon, numbers = Echelon(budget, None), dict[Monomial, int]()

    def row(terms: Terms) -> dict[int, Fraction]:
        return {numbers.setdefault(monomial, len(numbers)): c for monomial, c in terms.items() if c}

    for n, column in enumerate(columns):
        echelon.add(row(column.value), n)
    solution = echelon.solve(row(goal))
    weights = [(columns[n], weight) for n, weight in sorted((solution or {}).items())]
    has_signs = all(weight > 0 for column, weight in weights if not column.term)
    is_enough = not is_strict or any(column.is_strict for column, _ in weights)
    return weights if solution is not None and has_signs and is_enough else None


def by_programming(goal: Terms, columns: Sequence[Column], is_strict: bool, budget: Budget) -> Weights | None:
    budget.spend(sum(len(column.value) for column in columns) // 2)
    rough = _rough_weights(goal, columns, is_strict)
    if rough is None:
        return None
    support = [column for column, weight in zip(columns, rough, strict=True) if abs(weight) > 1e-10]
    if (weights := by_elimination(goal, support, is_strict, budget)) is not None or not is_strict:
        return weights
    # The columns are dependent, and only the share of the strict ones tells the solutions apart.
    share = sum(weight for column, weight in zip(columns, rough, strict=True) if column.is_strict)
    marked = [own._replace(value=own.value | {_STRICTNESS: Fraction(own.is_strict)}) for own in support]
    return by_elimination(goal | {_STRICTNESS: Fraction(share).limit_denominator(10**6)}, marked, True, budget)


def _rough_weights(goal: Terms, columns: Sequence[Column], is_strict: bool) -> list[float] | None:
    """A vertex of short columns. The goal is a column too, with a weight of 1 or more."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    free = [n for n, column in enumerate(columns) if column.term]
    signed = [*((own.value, 1) for own in columns), *((columns[n].value, -1) for n in free), (goal, -1)]
    rows: dict[Monomial, int] = {}
    try:
        entries = [
            (sign * float(c), rows.setdefault(monomial, len(rows)), n)
            for n, (value, sign) in enumerate(signed)
            for monomial, c in value.items()
        ]
    except OverflowError:
        return None
    if not entries:
        return None
    values, down, across = zip(*entries, strict=True)
    strict = [-float(n < len(columns) and columns[n].is_strict) for n in range(len(signed))]
    result = linprog(
        [1.0 + len(value) for value, _ in signed],
        A_ub=[strict],
        b_ub=[-float(is_strict)],
        A_eq=cast(Any, coo_array((values, (down, across)), shape=(len(rows), len(signed)))),
        b_eq=[0.0] * len(rows),
        bounds=[(0, None)] * (len(signed) - 1) + [(1, None if is_strict else 1)],
        method="highs-ds",
    )
    if result.x is None:
        return None
    weights = [float(own / result.x[-1]) for own in result.x]
    for n, negative in zip(free, weights[len(columns) :], strict=False):
        weights[n] -= negative
    return weights[: len(columns)]
