"""A solution as JSON, as CSV, and as a table for the terminal."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from symsvd._api.labels import Score
from symsvd._api.solution import Solution
from symsvd._numeric.runtime.plan import Plan

_MOST_ROWS, _MOST_COLUMNS = 10, 6


def _tables(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Each value that fits in a table; of a family that does not, each member."""
    for name, value in values:
        if isinstance(value, list) or np.ndim(value) > 2:
            yield from _tables((f"{name}_{n}", own) for n, own in enumerate(value, 1))
        else:
            yield name, value


def _plain(value: Any) -> Any:
    return list(map(_plain, value)) if isinstance(value, list) else np.asarray(value).tolist()


def as_json(solution: Solution, extras: dict[str, Any]) -> str:
    values = {name: _plain(value) for name, value in solution.items()}
    return json.dumps({"residual": solution.residual} | extras | values) + "\n"


def as_csv(solution: Solution) -> str:
    """One entry a line, since the unknowns differ in shape."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(["name", "row", "column", "value"])
    for name, value in _tables(solution.items()):
        table = np.reshape(value, (*(np.shape(value) or (1,))[:1], -1))
        writer.writerows([name, r + 1, c + 1, repr(float(table[r, c]))] for r, c in np.ndindex(table.shape))
    return buffer.getvalue()


def as_table(solution: Solution, plan: Plan, score: Score | None) -> str:
    is_eigenproblem, measure = plan.eigenvalue is not None, "KKT violation" if plan.program else "relative residual"
    lines, is_cut = [], False
    for name, value in _tables(solution.items()):
        table = np.atleast_2d(value) if is_eigenproblem or np.ndim(value) != 1 else np.reshape(value, (-1, 1))
        is_cut |= len(table) > _MOST_ROWS or table.shape[1] > _MOST_COLUMNS
        for number, row in enumerate(table[:_MOST_ROWS], 1):
            label = f"{name}[{number}]" if len(table) > 1 else name
            cells = "".join(f"{entry:>14.7g}" for entry in row[:_MOST_COLUMNS])
            lines.append(f"{label:<12}{cells}" + ("  ..." if len(row) > _MOST_COLUMNS else ""))
        if len(table) > _MOST_ROWS:
            lines.append(f"... {len(table)} rows in all")
    lines.append(f"Solved by {solution.method}; {measure} {solution.residual:.0e}.")
    if score:
        lines.append(f"On the points of the fit, the {score.words} is {score.value:.6g}.")
    if is_cut:
        lines.append("For every value, add -o FILE or --json.")
    return "\n".join(lines) + "\n"
