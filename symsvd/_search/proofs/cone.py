"""Writes a goal as a combination of columns, some of whose weights must not be negative.

A linear program in floating point finds which columns are needed. Their weights are then solved for exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Terms
from symsvd._checker.letters import Monomial
from symsvd._checker.order import Summand
from symsvd._search.proofs.elimination import Echelon, SparseRow
from symsvd._search.proofs.rewriting import Use

_TERMS_PER_STEP = 2
# A weight in floating point below this is 0.
_ROUNDED_WEIGHT = 1e-10
_LARGEST_DENOMINATOR = 10**6
# No polynomial has this monomial. It stands for one more equation, on the total weight of the strict columns.
_STRICT_WEIGHT: Monomial = (((), 1),), ()


class Column(NamedTuple):
    """A polynomial from which a proof of an inequality may be put together.

    It is either a `part` that is not negative, whose weight must not be either; or a `multiple` of an equation, which
    may have any weight.
    """

    # The polynomial, as the rewriter leaves it.
    value: Terms
    part: Summand = ()
    # Whether the part is positive, so that it makes the inequality strict.
    is_strict: bool = False
    multiple: Use | None = None


WeightedColumns = list[tuple[Column, Fraction]]


def weights_by_elimination(
    goal: Terms, columns: Sequence[Column], is_strict: bool, budget: Budget
) -> WeightedColumns | None:
    """Solve exactly for the first independent columns. Return None unless their weights have the right signs."""
    positions: dict[Monomial, int] = {}

    def as_row(terms: Terms) -> SparseRow:
        return {positions.setdefault(monomial, len(positions)): value for monomial, value in terms.items() if value}

    echelon = Echelon(budget)
    echelon.add_rows(as_row(column.value) for column in columns)
    weights = echelon.solve(as_row(goal))
    if weights is None:
        return None
    weighted = [(columns[source], weights[source]) for source in sorted(weights)]
    has_right_signs = all(weight > 0 for column, weight in weighted if column.multiple is None)
    is_strict_enough = not is_strict or any(column.is_strict for column, _ in weighted)
    return weighted if has_right_signs and is_strict_enough else None


def weights_by_programming(
    goal: Terms, columns: Sequence[Column], is_strict: bool, budget: Budget
) -> WeightedColumns | None:
    """Let a linear program pick the columns, and solve exactly for those."""
    budget.spend(sum(len(column.value) for column in columns) // _TERMS_PER_STEP)
    rough_weights = _rough_weights(goal, columns, is_strict)
    if rough_weights is None:
        return None
    roughly_weighted = list(zip(columns, rough_weights, strict=True))
    picked = [column for column, weight in roughly_weighted if abs(weight) > _ROUNDED_WEIGHT]
    weighted = weights_by_elimination(goal, picked, is_strict, budget)
    if weighted is not None or not is_strict:
        return weighted
    # The columns are dependent, and only the total weight of the strict ones tells the solutions apart. So fix that.
    strict_weight = sum(weight for column, weight in roughly_weighted if column.is_strict)
    marked_goal = goal | {_STRICT_WEIGHT: Fraction(strict_weight).limit_denominator(_LARGEST_DENOMINATOR)}
    marked_columns = [_counted_if_strict(column) for column in picked]
    return weights_by_elimination(marked_goal, marked_columns, is_strict, budget)


def _counted_if_strict(column: Column) -> Column:
    """Give a strict column a 1 in the extra equation that fixes the total weight of the strict columns."""
    if not column.is_strict:
        return column
    return column._replace(value=column.value | {_STRICT_WEIGHT: Fraction(1)})


def _rough_weights(goal: Terms, columns: Sequence[Column], is_strict: bool) -> list[float] | None:
    """Find weights in floating point, at a vertex that prefers short columns. Return None if there are none.

    No unknown of the linear program is negative. There is one for each column, a second for the negative of each
    multiple of an equation, and a last one for the goal's negative. That is 1, or at least 1 in a strict inequality,
    whose strict columns must have a total weight of at least 1.
    """
    # This import is slow, and most problems prove no inequality.
    from scipy.optimize import linprog

    unsigned = [position for position, column in enumerate(columns) if column.multiple]
    signed_values = [(1, column.value) for column in columns]
    signed_values += [(-1, columns[position].value) for position in unsigned]
    signed_values.append((-1, goal))
    equations = _matrix_of_coefficients(signed_values)
    if equations is None:
        return None
    strictness = [1.0 if column.is_strict else 0.0 for column in columns] + [0.0] * (len(unsigned) + 1)
    least_strict_weight = 1.0 if is_strict else 0.0
    goal_bounds = (1, None) if is_strict else (1, 1)
    solution = linprog(
        [1.0 + len(value) for _, value in signed_values],
        A_ub=[[-entry for entry in strictness]],
        b_ub=[-least_strict_weight],
        A_eq=equations,
        b_eq=[0.0] * equations.shape[0],
        bounds=[*[(0, None)] * (len(signed_values) - 1), goal_bounds],
        method="highs-ds",
    ).x
    if solution is None:
        return None
    shares = [float(unknown / solution[-1]) for unknown in solution[:-1]]
    weights = shares[: len(columns)]
    for position, negative_share in zip(unsigned, shares[len(columns) :], strict=True):
        weights[position] -= negative_share
    return weights


def _matrix_of_coefficients(signed_values: list[tuple[int, Terms]]) -> Any:
    """Build the sparse matrix with a row for each monomial. Return None if it is empty, or a number is too large."""
    # Only a proof of an inequality needs SciPy.
    from scipy.sparse import coo_array

    row_of: dict[Monomial, int] = {}
    entries = []
    rows = []
    columns = []
    for column, (sign, value) in enumerate(signed_values):
        for monomial, coefficient in value.items():
            try:
                entries.append(sign * float(coefficient))
            except OverflowError:
                return None
            rows.append(row_of.setdefault(monomial, len(row_of)))
            columns.append(column)
    if not entries:
        return None
    return coo_array((entries, (rows, columns)), shape=(len(row_of), len(signed_values)))
