"""The values in a table that has been found: by pandas, or cell by cell where pandas does not take them."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from symsvd._cli.tables.cells import counted
from symsvd._cli.tables.sheet import Layout, Row
from symsvd._cli.tables.text import TableText
from symsvd._cli.tables.unusual import marks_in, numbers_in

# Before 3.1, pandas' own parser may be off in the last digit.
_EXACTLY: dict[str, Any] = (
    {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}
)


class Columns(NamedTuple):
    numbers: Any
    texts: dict[int, list[str]]
    notes: list[str]


class Table(Protocol):
    """A table whose place in its file is known."""

    layout: Layout
    comments: int

    def columns(self, numeric: list[int], textual: list[int]) -> Columns:
        """Read some columns as numbers, and others as text."""

    def labels(self, column: int) -> list[str]:
        """Read one column as it was typed."""

    def rows(self) -> list[Row]:
        """Read every row, which is slow, in order to locate a fault."""


class TextTable:
    def __init__(self, text: TableText, layout: Layout) -> None:
        self._text = text
        self.layout = layout
        self.comments = text.comments

    def columns(self, numeric: list[int], textual: list[int]) -> Columns:
        text, layout = self._text, self.layout
        return _by_pandas(text, layout, numeric, textual) or _cell_by_cell(text, layout, numeric, textual)

    def labels(self, column: int) -> list[str]:
        cells = self.columns([], [column]).texts[column]
        if self._text.lines_with_typed_dashes is None:
            return cells
        rows = self.layout.sheet.rows(self._text.lines_with_typed_dashes, self.layout.rows[0].line - 1)
        return [row.cells[column] for row in rows]

    def rows(self) -> list[Row]:
        return _all_rows(self._text, self.layout)


def _by_pandas(text: TableText, layout: Layout, numeric: list[int], as_text: list[int]) -> Columns | None:
    """None unless all that is wanted is plain, and no row can be too long or too short."""
    sheet = layout.sheet
    try:
        marks = marks_in(sheet, layout.rows, numeric)
        if marks.has_thousands:
            return None
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: Any = pd.read_csv(
                sep=r"\s+" if sheet.delimiter == " " else sheet.delimiter,
                header=None,
                names=list(range(max(layout.width, *(len(row.cells) for row in layout.rows)))),
                dtype=dict.fromkeys(as_text, str) or None,
                na_filter=False,
                skipinitialspace=True,
                decimal=marks.decimal,
                **text.for_pandas(layout.rows[0].line - 1) | _EXACTLY,
            )
    except ValueError:
        return None
    if any(own.kind not in "iuf" for own in frame.dtypes[numeric]):
        return None
    if any((frame[n] != "").any() for n in frame.columns[layout.width :]):
        return None
    if (frame[layout.width - 1] == "").any() and len(_all_rows(text, layout)) != len(frame):
        return None
    texts = {n: [own.strip() for own in frame[n].tolist()] for n in as_text}
    values = np.array(frame[numeric], dtype=float, order="C")
    return Columns(values, texts, marks.notes) if np.isfinite(values).all() else None


def _cell_by_cell(text: TableText, layout: Layout, numeric: list[int], as_text: list[int]) -> Columns:
    rows = _all_rows(text, layout)
    marks = marks_in(layout.sheet, rows, numeric)
    values = np.array(numbers_in(layout.sheet, rows, numeric, marks.decimal))
    return Columns(values, {n: [row.cells[n] for row in rows] for n in as_text}, marks.notes)


def _all_rows(text: TableText, layout: Layout) -> list[Row]:
    rows = list(layout.sheet.rows(text.lines, layout.rows[0].line - 1))
    for row in (own for own in rows if own.width > layout.width or len(own.cells) < layout.width):
        cause = f"this row has {counted(row.width, 'cell')} but others have {layout.width}"
        fix = "complete it, or start it with # if it is not data"
        raise layout.sheet.error(row, min(row.width, layout.width), f"{cause}; {fix}")
    return rows
