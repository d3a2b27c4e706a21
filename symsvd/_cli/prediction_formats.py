"""Writes predictions as JSON and as CSV."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from symsvd._errors import SymsvdError

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = tuple("=+-@\t\r")
_HARMLESS_SIGNED_WORD = re.compile(r"[-+@][\w .,%]*|[-+/]+|[-+][\d.]+[eE][-+]\d+")


class Predictions(NamedTuple):
    """What the models of a solution give at new points."""

    # Each model's values as it returns them, and the same with a row for each point.
    values: Mapping[str, Any]
    by_point: Mapping[str, Any]
    # The label or the cluster of each point, under that word.
    classes: Mapping[str, Any]
    scores: Mapping[str, float]
    row_names: tuple[str, ...]

    def as_json(self) -> str:
        arrays = _with_extras(self.values, self.classes)
        lists = {name: array.tolist() for name, array in arrays.items()}
        return json.dumps(_with_extras(lists, self.scores)) + "\n"

    def as_csv(self) -> str:
        """Write a row for each point. A model with several outputs has the columns score_1, score_2 and so on."""
        columns: dict[str, list[Any]] = {}
        if self.row_names:
            columns[""] = list(self.row_names)
        for name, array in _with_extras(self.by_point, self.classes).items():
            outputs = array.reshape(len(array), -1).T.tolist()
            for number, column in enumerate(outputs, 1):
                heading = f"{name}_{number}" if len(outputs) > 1 else name
                columns[heading] = column
        if len(set(map(len, columns.values()))) > 1:
            cause = "the models have different numbers of points, so they fit in no table"
            raise SymsvdError(f"{cause}: add --model or --json")
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(columns)
        for row in zip(*columns.values(), strict=True):
            writer.writerow(map(_escape_formula, row))
        return buffer.getvalue()


def _with_extras(models: Mapping[str, Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    """Add entries beside the models. One whose name a model has already gives way, and takes an underscore."""
    combined = dict(models)
    for name, value in extras.items():
        free_name = f"{name}_" if name in models else name
        combined[free_name] = value
    return combined


def _escape_formula(cell: Any) -> Any:
    """Mark as text, with the quote that spreadsheets use, a label that a spreadsheet would run."""
    return "'" + cell if isinstance(cell, str) and _is_formula(cell) else cell


def _is_formula(label: str) -> bool:
    """Tell =A1 and @SUM(1) from -1, +ve and +/-, which can compute nothing."""
    return len(label) > 1 and label.startswith(_FORMULA_STARTS) and not _HARMLESS_SIGNED_WORD.fullmatch(label)
