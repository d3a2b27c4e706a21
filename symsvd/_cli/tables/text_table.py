"""Reads the columns of a text table: by pandas, or cell by cell where pandas does not take them."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd

from symsvd._cli.tables.number_parsing import find_number_format, parse_columns
from symsvd._cli.tables.sheet import Row
from symsvd._cli.tables.table import ColumnValues, Layout
from symsvd._cli.tables.text import TableText
from symsvd._cli.tables.wording import counted

_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
# Before 3.1, pandas' default parser may be off in the last digit.
_EXACT_PARSING: dict[str, Any] = {} if _PANDAS_VERSION >= (3, 1) else {"float_precision": "round_trip"}


class TextTable:
    """A table's text together with its layout."""

    def __init__(self, text: TableText, layout: Layout) -> None:
        self._text = text
        self.layout = layout
        self.comment_count = text.comment_count

    def columns(self, numeric: list[int], textual: list[int]) -> ColumnValues:
        """Read some columns as numbers, and others as text."""
        return self._read_by_pandas(numeric, textual) or self._read_cell_by_cell(numeric, textual)

    def labels(self, column: int) -> list[str]:
        """Read one column as it was typed, with no dash turned into a minus sign."""
        cells = self.columns([], [column]).texts[column]
        typed_lines = self._text.lines_with_typed_dashes
        if typed_lines is None:
            return cells
        typed_rows = self.layout.sheet.rows(typed_lines, self.layout.lines_above_data)
        return [row.cells[column] for row in typed_rows]

    def rows(self) -> list[Row]:
        """Read every row of data, and refuse one that is too long or too short."""
        layout = self.layout
        rows = list(layout.sheet.rows(self._text.lines, layout.lines_above_data))
        for row in rows:
            if row.width > layout.width or len(row.cells) < layout.width:
                cause = f"this row has {counted(row.width, 'cell')} but others have {layout.width}"
                advice = "complete it, or start it with # if it is not data"
                raise layout.sheet.error(row, min(row.width, layout.width), f"{cause}; {advice}")
        return rows

    def _read_by_pandas(self, numeric: list[int], textual: list[int]) -> ColumnValues | None:
        """Read the columns quickly. Return None unless every number is plain, and every row has the right length."""
        try:
            number_format = find_number_format(self.layout.sheet, self.layout.rows, numeric)
            if number_format.has_thousands_marks:
                return None
            frame = self._read_frame(textual, number_format.decimal_mark)
        except ValueError:
            return None
        are_numbers = all(dtype.kind in "iuf" for dtype in frame.dtypes[numeric])
        if not are_numbers or not self._has_even_rows(frame):
            return None
        numbers = np.array(frame[numeric], dtype=float, order="C")
        if not np.isfinite(numbers).all():
            return None
        texts = {column: [cell.strip() for cell in frame[column].tolist()] for column in textual}
        return ColumnValues(numbers, texts, number_format.notes)

    def _read_frame(self, textual: list[int], decimal_mark: str) -> Any:
        """Have pandas read all the data, into a frame whose columns are named by their positions."""
        layout = self.layout
        column_count = max(layout.width, *(len(row.cells) for row in layout.rows))
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                sep=r"\s+" if layout.sheet.is_spaced else layout.sheet.delimiter,
                header=None,
                names=list(range(column_count)),
                dtype=dict.fromkeys(textual, str) or None,
                na_filter=False,
                skipinitialspace=True,
                decimal=decimal_mark,
                **self._text.source_for_pandas(layout.lines_above_data),
                **_EXACT_PARSING,
            )

    def _has_even_rows(self, frame: Any) -> bool:
        """Tell whether the frame is sure to have no row that is too long or too short."""
        width = self.layout.width
        if any((frame[column] != "").any() for column in frame.columns[width:]):
            return False
        # pandas fills a short row with empty cells, so an empty last cell calls for a closer look.
        may_have_short_row = (frame[width - 1] == "").any()
        return not may_have_short_row or len(self.rows()) == len(frame)

    def _read_cell_by_cell(self, numeric: list[int], textual: list[int]) -> ColumnValues:
        rows = self.rows()
        numbers, notes = parse_columns(self.layout.sheet, rows, numeric)
        texts = {column: [row.cells[column] for row in rows] for column in textual}
        return ColumnValues(numbers, texts, notes)
