"""A Parquet file, whose header and types are known, so that nothing has to be found or parsed."""

from __future__ import annotations

import io
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from symsvd._cli.tables.cells import is_label
from symsvd._cli.tables.columns import Columns
from symsvd._cli.tables.containers import as_text, reporting_damage
from symsvd._cli.tables.sheet import INDEX_HEADINGS, ROW_NAMES, Layout, Row, Sheet
from symsvd._cli.tables.unusual import marks_in, numbers_in
from symsvd._errors import SymsvdError
from symsvd._files import read_bytes


class ParquetTable:
    """Rows are counted from the first row of data. An index that pandas stored is the first column, as in its CSV."""

    comments = 0

    def __init__(self, path: Path) -> None:
        if find_spec("pyarrow") is None:
            raise SymsvdError(f"reading {path} needs PyArrow: pip install pyarrow")
        data = read_bytes(path)
        with reporting_damage(path):
            frame = pd.read_parquet(io.BytesIO(data), engine="pyarrow")
        if frame.empty:
            raise SymsvdError(f"{path} holds no table")
        headings = [str(heading).strip() for heading in frame.columns]
        self._columns = [column for _, column in frame.items()]
        has_index = frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame)))
        if has_index:
            headings.insert(0, str(frame.index.name or ""))
            self._columns.insert(0, frame.index.to_flat_index().to_series())
        is_named = has_index or (len(headings) > 1 and (headings[0] in INDEX_HEADINGS or self._starts_with_names()))
        self.layout = Layout(
            Sheet(str(path), "\t"),
            rows=[],
            first=1 if is_named else 0,
            width=len(headings),
            has_row_names=is_named,
            headings=headings,
            aside=[ROW_NAMES] if is_named else [],
            notes=[],
        )

    def _starts_with_names(self) -> bool:
        first = self._columns[0]
        if first.dtype.kind in "biuf":
            return False
        names = self.labels(0)
        return len(set(names)) == len(names) and all(map(is_label, names))

    def columns(self, numeric: list[int], textual: list[int]) -> Columns:
        texts = {column: self.labels(column) for column in textual}
        if all(self._columns[column].dtype.kind in "biuf" for column in numeric):
            values = np.empty((len(self._columns[0]), len(numeric)))
            for place, column in enumerate(numeric):
                values[:, place] = self._columns[column].to_numpy(dtype=float, na_value=np.nan)
            if np.isfinite(values).all():
                return Columns(values, texts, [])
        # There are numbers stored as text, or a fault to locate.
        rows = self._rows(as_numbers=numeric)
        marks = marks_in(self.layout.sheet, rows, numeric)
        return Columns(np.array(numbers_in(self.layout.sheet, rows, numeric, marks.decimal)), texts, marks.notes)

    def labels(self, column: int) -> list[str]:
        cells = self._columns[column]
        return ["" if is_null else as_text(cell).strip() for cell, is_null in zip(cells, cells.isna(), strict=True)]

    def rows(self) -> list[Row]:
        return self._rows(as_numbers=[])

    def _rows(self, as_numbers: list[int]) -> list[Row]:
        """Write the rows as text. Every cell is in quotes, since a stored NA is a word and no missing value."""
        texts = [self.labels(column) for column in range(len(self._columns))]
        for column in as_numbers:
            if self._columns[column].dtype.kind == "b":
                texts[column] = [{"True": "1", "False": "0"}.get(cell, cell) for cell in texts[column]]
        return [
            Row(number, "\t".join(f'"{cell}"' for cell in cells), list(cells))
            for number, cells in enumerate(zip(*texts, strict=True), 1)
        ]
