"""Writes a solution as JSON, as CSV, and as a table for the terminal."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from symsvd._api.fitting import FittedProblem
from symsvd._api.scores import Score
from symsvd._cli.authorship import SOLUTION_CSV_HEADER
from symsvd._numeric.runtime.plan import Plan

# How much of each value the terminal shows.
_MOST_ROWS = 10
_MOST_COLUMNS = 6


def as_json(solution: FittedProblem, extras: dict[str, Any]) -> str:
    """Write one object with the residual, the extras and every value."""
    values = {name: _as_nested_lists(value) for name, value in solution.items()}
    return json.dumps({"residual": solution.residual} | extras | values) + "\n"


def _as_nested_lists(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_nested_lists(member) for member in value]
    return np.asarray(value).tolist()


def as_csv(solution: FittedProblem) -> str:
    """Write one entry to a line, since the unknowns differ in shape."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(SOLUTION_CSV_HEADER)
    for name, value in _split_families(solution.items()):
        table = _as_matrix(value)
        for row, column in np.ndindex(table.shape):
            writer.writerow([name, row + 1, column + 1, repr(float(table[row, column]))])
    return buffer.getvalue()


def as_table(solution: FittedProblem, plan: Plan, score: Score | None) -> str:
    """Write the first rows and columns of each value, and then how the problem was solved and how well."""
    is_eigenproblem = plan.eigenvalue is not None
    lines: list[str] = []
    is_cut = False
    for name, value in _split_families(solution.items()):
        # An eigenproblem has a column for each of its solutions, so there a vector is a row.
        table = np.atleast_2d(value) if is_eigenproblem else _as_matrix(value)
        lines += _first_rows(name, table)
        if len(table) > _MOST_ROWS or table.shape[1] > _MOST_COLUMNS:
            is_cut = True
    measure = "KKT violation" if plan.program else "relative residual"
    lines.append(f"Solved by {solution.method}; {measure} {solution.residual:.0e}.")
    if score:
        lines.append(f"On the points of the fit, the {score.words} is {score.value:.6g}.")
    if is_cut:
        lines.append("For every value, add -o FILE or --json.")
    return "\n".join(lines) + "\n"


def _first_rows(name: str, table: Any) -> Iterator[str]:
    """Yield the lines that show the top left corner of a matrix."""
    for number, row in enumerate(table[:_MOST_ROWS], 1):
        label = f"{name}[{number}]" if len(table) > 1 else name
        cells = "".join(f"{entry:>14.7g}" for entry in row[:_MOST_COLUMNS])
        ellipsis = "  ..." if len(row) > _MOST_COLUMNS else ""
        yield f"{label:<12}{cells}{ellipsis}"
    if len(table) > _MOST_ROWS:
        yield f"... {len(table)} rows in all"


def _as_matrix(value: Any) -> Any:
    """Give a number or a vector two axes, as one column."""
    return np.reshape(value, (-1, 1)) if np.ndim(value) < 2 else np.asarray(value)


def _split_families(named_values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Yield each value that fits in a table, with its name. Of a family that does not, yield w_1, w_2 and so on."""
    for name, value in named_values:
        if isinstance(value, list) or np.ndim(value) > 2:
            members = ((f"{name}_{number}", member) for number, member in enumerate(value, 1))
            yield from _split_families(members)
        else:
            yield name, value
