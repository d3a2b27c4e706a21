"""The values in a table that has been found: by pandas, or cell by cell where pandas does not take them."""

from __future__ import annotations

import re
import unicodedata
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symsvd._cli.tables.cells import MISSING, counted, listed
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


def read_columns(text: TableText, layout: Layout, numeric: list[int], as_text: list[int]) -> Columns:
    return _by_pandas(text, layout, numeric, as_text) or _cell_by_cell(text, layout, numeric, as_text)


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
    if (frame[layout.width - 1] == "").any() and len(all_rows(text, layout)) != len(frame):
        return None
    texts = {n: [own.strip() for own in frame[n].tolist()] for n in as_text}
    values = np.array(frame[numeric], dtype=float, order="C")
    return Columns(values, texts, marks.notes) if np.isfinite(values).all() else None


def _cell_by_cell(text: TableText, layout: Layout, numeric: list[int], as_text: list[int]) -> Columns:
    rows = all_rows(text, layout)
    marks = marks_in(layout.sheet, rows, numeric)
    values = np.array(numbers_in(layout.sheet, rows, numeric, marks.decimal))
    return Columns(values, {n: [row.cells[n] for row in rows] for n in as_text}, marks.notes)


def all_rows(text: TableText, layout: Layout) -> list[Row]:
    rows = list(layout.sheet.rows(text.lines, layout.rows[0].line - 1))
    for row in (own for own in rows if own.width > layout.width or len(own.cells) < layout.width):
        cause = f"this row has {counted(row.width, 'cell')} but others have {layout.width}"
        fix = "complete it, or start it with # if it is not data"
        raise layout.sheet.error(row, min(row.width, layout.width), f"{cause}; {fix}")
    return rows


def labels_in(text: TableText, layout: Layout, column: int, cells: list[str]) -> Any:
    """As numbers if all are, and that loses nothing, as it would of 007, or of 1.1 beside 1.10."""
    if missing := {own for own in set(cells) if not own or MISSING.fullmatch(own)} - {"none", "None", "-"}:
        row = next(own for own in all_rows(text, layout) if own.cells[column] in missing)
        raise layout.sheet.error(row, column, "the label is missing; fill it in or remove the row")
    with suppress(ValueError):
        numbers = {own: float(own.replace(",", ".")) for own in set(cells)}
        is_signs = set(numbers.values()) <= {-1, 1}
        if is_signs or (
            len(set(numbers.values())) == len(numbers) and not any(re.match(r"0\d", own) for own in numbers)
        ):
            return np.array([[numbers[own]] for own in cells])
    return np.array([unicodedata.normalize("NFC", own) for own in cells])[:, None]


def lookalikes(labels: Any) -> list[str]:
    """Notes on labels that may be one, typed in two ways."""
    spellings: dict[str, list[str]] = {}
    for label in np.unique(labels).tolist() if labels.dtype.kind == "U" else ():
        spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), []).append(label)
    alike = [own for own in spellings.values() if own[1:]]
    return [f"labels that look alike are kept apart ({listed(own)})" for own in alike[:3]]
