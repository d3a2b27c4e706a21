"""Reads a Parquet file, whose header and types are known, so that nothing has to be found or parsed."""

from __future__ import annotations

import io
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from symsvd._cli.loaded import REAL_KINDS
from symsvd._cli.tables.cells import are_row_names
from symsvd._cli.tables.containers import cell_as_text, reporting_damage
from symsvd._cli.tables.number_parsing import parse_columns
from symsvd._cli.tables.sheet import Row, Sheet
from symsvd._cli.tables.table import INDEX_HEADINGS, ROW_NAMES, ColumnValues, Layout
from symsvd._errors import SymsvdError
from symsvd._files import read_bytes

_TRUTH_VALUES_AS_NUMBERS = {"True": "1", "False": "0"}


class ParquetTable:
    """The table in a Parquet file.

    Rows are counted from the first row of data. An index that pandas stored is the first column, as in its CSV.
    """

    comment_count = 0

    def __init__(self, path: Path) -> None:
        frame = _read_frame(path)
        headings = [str(heading).strip() for heading in frame.columns]
        self._series = [series for _, series in frame.items()]
        has_index = frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame)))
        if has_index:
            headings.insert(0, str(frame.index.name or ""))
            self._series.insert(0, frame.index.to_flat_index().to_series())
        has_row_names = has_index or self._first_column_names_rows(headings)
        self.layout = Layout(
            Sheet(str(path), "\t"),
            rows=[],
            first_value_column=1 if has_row_names else 0,
            width=len(headings),
            has_row_names=has_row_names,
            headings=headings,
            asides=[ROW_NAMES] if has_row_names else [],
            notes=[],
        )

    def _first_column_names_rows(self, headings: list[str]) -> bool:
        if len(headings) == 1:
            return False
        if headings[0] in INDEX_HEADINGS:
            return True
        return not self._holds_numbers(0) and are_row_names(self.labels(0))

    def _holds_numbers(self, column: int) -> bool:
        return self._series[column].dtype.kind in REAL_KINDS

    def columns(self, numeric: list[int], textual: list[int]) -> ColumnValues:
        """Read some columns as numbers, and others as text."""
        texts = {column: self.labels(column) for column in textual}
        if all(map(self._holds_numbers, numeric)):
            numbers = np.empty((len(self._series[0]), len(numeric)))
            for position, column in enumerate(numeric):
                numbers[:, position] = self._series[column].to_numpy(dtype=float, na_value=np.nan)
            if np.isfinite(numbers).all():
                return ColumnValues(numbers, texts, notes=[])
        # There are numbers stored as text, or a fault to locate.
        numbers, notes = parse_columns(self.layout.sheet, self._rows_as_text(numeric), numeric)
        return ColumnValues(numbers, texts, notes)

    def labels(self, column: int) -> list[str]:
        """Read one column as text, with an empty cell for a null."""
        series = self._series[column]
        cells_and_nulls = zip(series, series.isna(), strict=True)
        return ["" if is_null else cell_as_text(cell).strip() for cell, is_null in cells_and_nulls]

    def rows(self) -> list[Row]:
        return self._rows_as_text(numeric=[])

    def _rows_as_text(self, numeric: list[int]) -> list[Row]:
        """Write the rows as text, with 1 and 0 for truth values in the numeric columns.

        Every cell is in quotes, since a stored NA is a word and no missing value.
        """
        columns = [self.labels(column) for column in range(len(self._series))]
        for column in numeric:
            if self._series[column].dtype.kind == "b":
                columns[column] = [_TRUTH_VALUES_AS_NUMBERS.get(cell, cell) for cell in columns[column]]
        rows = []
        for number, cells in enumerate(zip(*columns, strict=True), 1):
            text = "\t".join(f'"{cell}"' for cell in cells)
            rows.append(Row(number, text, list(cells)))
        return rows


def _read_frame(path: Path) -> Any:
    if find_spec("pyarrow") is None:
        raise SymsvdError(f"reading {path} needs PyArrow: pip install pyarrow")
    data = read_bytes(path)
    with reporting_damage(path):
        frame = pd.read_parquet(io.BytesIO(data), engine="pyarrow")
    if frame.empty:
        raise SymsvdError(f"{path} holds no table")
    return frame
