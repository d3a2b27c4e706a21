"""Sparse Gaussian elimination without rounding: writes a row as a combination of other rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from symsvd._budget import Budget

# The entries that are not 0, by their positions. They are integers modulo a prime, or elements of any exact field.
SparseRow = dict[int, Any]

# Arithmetic modulo a prime is cheap. In an exact field, each entry costs a step.
_MODULAR_ENTRIES_PER_STEP = 8


class _PivotRow(NamedTuple):
    """A row whose last entry is 1. It is `scale` times what is left of an added row once others are subtracted."""

    entries: SparseRow
    # The number of the added row.
    source: int
    scale: Any
    # The multiples of earlier pivot rows that were subtracted, by their pivots.
    subtracted: SparseRow


class Echelon:
    """The echelon form of rows that are added one by one, and numbered from 0 in that order.

    With `prime`, the entries are integers modulo that prime. A row that depends on earlier ones is never used.
    """

    def __init__(self, budget: Budget, prime: int | None = None) -> None:
        self._budget = budget
        self._prime = prime
        self._entries_per_step = _MODULAR_ENTRIES_PER_STEP if prime else 1
        self._pivot_rows: dict[int, _PivotRow] = {}
        self._added_count = 0

    def add_rows(self, rows: Iterable[SparseRow]) -> None:
        """Reduce each row by the earlier ones, and keep what is left of it, if anything, as a pivot row."""
        for row in rows:
            remainder, subtracted = self._eliminate(row)
            if remainder:
                pivot = max(remainder)
                scale = pow(remainder[pivot], -1, self._prime) if self._prime else 1 / remainder[pivot]
                entries = {position: self._in_range(value * scale) for position, value in remainder.items()}
                self._pivot_rows[pivot] = _PivotRow(entries, self._added_count, scale, subtracted)
            self._added_count += 1

    def solve(self, target: SparseRow) -> SparseRow | None:
        """Find weights, by the numbers of the added rows, with which those sum to the target. Else return None."""
        remainder, needed = self._eliminate(target)
        if remainder:
            return None
        # Substitute back: each pivot row stands for its source, less earlier pivot rows.
        weights = {}
        for pivot, row in reversed(self._pivot_rows.items()):
            weight = self._in_range(needed.get(pivot, 0) * row.scale)
            if weight:
                weights[row.source] = weight
                for earlier, multiple in row.subtracted.items():
                    needed[earlier] = self._in_range(needed.get(earlier, 0) - weight * multiple)
        return weights

    def _eliminate(self, row: SparseRow) -> tuple[SparseRow, SparseRow]:
        """Subtract pivot rows while they cancel the last entry. Return what is left, and the multiples by pivot."""
        remainder = dict(row)
        subtracted = {}
        while remainder:
            pivot = max(remainder)
            if pivot not in self._pivot_rows:
                break
            entries = self._pivot_rows[pivot].entries
            multiple = subtracted[pivot] = remainder[pivot]
            self._budget.spend(1 + len(entries) // self._entries_per_step)
            for position, value in entries.items():
                remainder[position] = self._in_range(remainder.get(position, 0) - multiple * value)
                if not remainder[position]:
                    del remainder[position]
        return remainder, subtracted

    def _in_range(self, value: Any) -> Any:
        """Reduce the value modulo the prime, if there is one."""
        return value % self._prime if self._prime else value
