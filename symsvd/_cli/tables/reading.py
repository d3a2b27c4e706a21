"""Reads a table: finds its layout, reads the columns that are wanted, and says what was read and set aside."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from symsvd._api.columns import column_positions
from symsvd._cli.loaded import Loaded
from symsvd._cli.tables.cells import includes_in_any_case, is_label
from symsvd._cli.tables.containers import open_text
from symsvd._cli.tables.labels import read_labels
from symsvd._cli.tables.numbers_layout import layout_of_numbers
from symsvd._cli.tables.parquet import ParquetTable
from symsvd._cli.tables.picks import Picks
from symsvd._cli.tables.records_layout import layout_of_one_text_column, layout_of_records
from symsvd._cli.tables.table import Layout, Table
from symsvd._cli.tables.text import TableText
from symsvd._cli.tables.text_table import TextTable
from symsvd._cli.tables.wording import counted, listed
from symsvd._errors import SymsvdError, printable

_PARQUET_ENDINGS = (".parquet", ".pq")
_NAME_OF_A_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class _NumericTable(NamedTuple):
    """A table whose values are all numbers, and those numbers."""

    table: Table
    loaded: Loaded


def read_table(path: Path, key: str | None = None, expected: Sequence[str] = (), may_be_labels: bool = False) -> Loaded:
    """Read the columns that `key` picks. Without any, read the expected ones if the header has them, or else all.

    With `may_be_labels`, a lone column is read as text.
    """
    if path.suffix.lower() in _PARQUET_ENDINGS:
        return _read_parquet(path, key, expected, may_be_labels)
    text, column_key = open_text(path, key)
    if column_key:
        picks = Picks.parse(column_key)
        table = TextTable(text, _layout_for_picks(text, picks, may_be_labels))
        return _read_picked(table, picks, may_be_labels)
    if expected and (layout := _find_records(text, expected)):
        return _read_expected(TextTable(text, layout), expected, may_be_labels)
    if may_be_labels:
        return _read_labels_or_numbers(text, expected)
    return _read_numbers(text).loaded


def _read_parquet(path: Path, key: str | None, expected: Sequence[str], may_be_labels: bool) -> Loaded:
    table = ParquetTable(path)
    if key:
        return _read_picked(table, Picks.parse(key), may_be_labels)
    if expected and includes_in_any_case(table.layout.headings, expected):
        return _read_expected(table, expected, may_be_labels)
    return _read_columns(table, may_be_labels=may_be_labels)


def _read_picked(table: Table, picks: Picks, may_be_labels: bool) -> Loaded:
    loaded = _read_columns(table, picks.columns(table.layout), may_be_labels)
    return loaded._replace(is_listed=not picks.is_all_but)


def _read_expected(table: Table, expected: Sequence[str], may_be_labels: bool) -> Loaded:
    columns = column_positions(table.layout.sheet.name, table.layout.headings, expected)
    return _read_columns(table, columns, may_be_labels)


def _layout_for_picks(text: TableText, picks: Picks, may_be_labels: bool) -> Layout:
    """Find a layout to pick columns from, where the columns that are not picked may hold anything."""
    layout = _find_records(text, picks.names) or _find_records(text)
    if layout:
        return layout
    if may_be_labels and picks.names:
        layout = layout_of_one_text_column(text.name, text.lines, picks.names)
        if layout and includes_in_any_case(layout.headings, picks.names):
            return layout
    return _find_numbers(text)


def _find_numbers(text: TableText) -> Layout:
    return layout_of_numbers(text.name, text.head, text.stated_delimiter)


def _find_records(text: TableText, wanted_headings: Sequence[str] = ()) -> Layout | None:
    return layout_of_records(text.name, text.head, text.stated_delimiter, wanted_headings)


def _read_numbers(text: TableText) -> _NumericTable:
    """Read a table of numbers with the layout of its first lines or, if that fails, with the layout of all."""
    with suppress(SymsvdError):
        table = TextTable(text, _find_numbers(text))
        return _NumericTable(table, _read_columns(table))
    # What decides, such as the first decimal comma, may come further down.
    text.extend_head_to_all_lines()
    table = TextTable(text, _find_numbers(text))
    return _NumericTable(table, _read_columns(table))


def _read_labels_or_numbers(text: TableText, expected: Sequence[str]) -> Loaded:
    """Read a file that holds one column of labels, or else a table of numbers."""
    try:
        table, numbers = _read_numbers(text)
    except SymsvdError:
        layout = _find_records(text) or layout_of_one_text_column(text.name, text.lines, expected)
        if layout is None or len(layout.value_columns) != 1:
            raise
        return _read_columns(TextTable(text, layout), may_be_labels=True)
    if numbers.values.shape[1] > 1:
        return numbers
    if _repeats_a_word(text.head[: table.layout.lines_above_data]):
        # The words above the numbers are no title, but labels too.
        layout = layout_of_one_text_column(text.name, text.lines, expected) or table.layout
        table = TextTable(text, layout)
    return _read_columns(table, may_be_labels=True)


def _repeats_a_word(lines: list[str]) -> bool:
    repeated = [line for line, count in Counter(lines).items() if count > 1]
    return any(is_label(line) and any(map(str.isalnum, line)) for line in repeated)


def _read_columns(table: Table, picked: list[int] | None = None, may_be_labels: bool = False) -> Loaded:
    """Read the picked columns, or else all, together with their headings and the names of the rows."""
    layout = table.layout
    columns = picked or layout.value_columns
    name_column = layout.row_name_column
    textual = [] if name_column is None else [name_column]
    if may_be_labels and len(columns) == 1:
        values, notes = read_labels(table, columns[0])
        texts = table.columns([], textual).texts if textual else {}
    else:
        values, texts, notes = table.columns(columns, textual)

    row_names: tuple[str, ...] = ()
    if name_column is not None:
        row_names = tuple(texts[name_column])
        _refuse_row_of_totals(table, row_names, name_column)
    headings = tuple(layout.headings[column] for column in columns) if layout.headings else ()
    if not any(headings):
        headings = ()

    what_was_read = f"{layout.sheet.name}: {values.shape[0]} x {values.shape[1]}"
    if picked and headings:
        what_was_read += f" ({listed(headings)})"
    clauses = [what_was_read, _describe_asides(table, is_picked=bool(picked)), *layout.notes, *notes]
    summary = "; ".join(clause for clause in clauses if clause)
    return Loaded(values, printable(summary), headings, row_names)


def _refuse_row_of_totals(table: Table, row_names: tuple[str, ...], name_column: int) -> None:
    if row_names and _NAME_OF_A_TOTAL.fullmatch(row_names[-1]):
        cause = f'"{row_names[-1]}" looks like a sum of the other rows; remove it, or rename it if it is data'
        raise table.layout.sheet.error(table.rows()[-1], name_column, cause)


def _describe_asides(table: Table, is_picked: bool) -> str:
    """Say what was not data, if anything. Someone who picks columns knows of the header and the row names."""
    parts = [counted(table.comment_count, "comment")] if table.comment_count else []
    parts += [aside.description for aside in table.layout.asides if not (is_picked and aside.is_names)]
    if not parts:
        return ""
    if len(parts) == 1:
        return f"set aside {parts[0]}"
    return f"set aside {', '.join(parts[:-1])} and {parts[-1]}"
