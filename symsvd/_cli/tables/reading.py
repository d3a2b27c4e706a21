"""Reads a table: chooses the finder that places it in the file, and says what was read and what was set aside."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from symsvd._api.columns import column_positions
from symsvd._cli.loaded import Loaded
from symsvd._cli.tables.cells import counted, is_label, listed
from symsvd._cli.tables.columns import Table, TextTable
from symsvd._cli.tables.containers import open_text
from symsvd._cli.tables.labels import read_labels
from symsvd._cli.tables.numbers_layout import layout_of_numbers
from symsvd._cli.tables.parquet import ParquetTable
from symsvd._cli.tables.picks import Picks
from symsvd._cli.tables.records_layout import layout_of_one_text_column, layout_of_records
from symsvd._cli.tables.sheet import Layout
from symsvd._cli.tables.text import TableText
from symsvd._errors import SymsvdError, printable

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def read_table(
    source: Path, key: str | None = None, expected: Sequence[str] = (), may_be_labels: bool = False
) -> Loaded:
    """Read the columns that `key` picks. Without any, read the expected ones if the header has them, or else all."""
    if source.suffix.lower() in (".parquet", ".pq"):
        table = ParquetTable(source)
        if key:
            return _picked(table, Picks.of(key), may_be_labels)
        if expected and _has_headings(table.layout, expected):
            return _expected(table, expected, may_be_labels)
        return _loaded(table, may_be_labels=may_be_labels)
    text, key = open_text(source, key)
    if key:
        picks = Picks.of(key)
        return _picked(TextTable(text, _layout_for(text, picks, may_be_labels)), picks, may_be_labels)
    if expected and (layout := _records(text, expected)):
        return _expected(TextTable(text, layout), expected, may_be_labels)
    return _all_labels(text, expected) if may_be_labels else _all_numbers(text)[1]


def _has_headings(layout: Layout, names: Sequence[str]) -> bool:
    return set(map(str.casefold, names)) <= set(map(str.casefold, layout.headings))


def _picked(table: Table, picks: Picks, may_be_labels: bool) -> Loaded:
    loaded = _loaded(table, picks.columns(table.layout), may_be_labels)
    return loaded._replace(is_listed=not picks.is_all_but)


def _expected(table: Table, expected: Sequence[str], may_be_labels: bool) -> Loaded:
    layout = table.layout
    return _loaded(table, column_positions(layout.sheet.name, layout.headings, expected), may_be_labels)


def _layout_for(text: TableText, picks: Picks, may_be_labels: bool) -> Layout:
    if layout := _records(text, picks.names) or _records(text):
        return layout
    if may_be_labels and picks.names:
        layout = layout_of_one_text_column(text.name, text.lines, picks.names)
        if layout and _has_headings(layout, picks.names):
            return layout
    return _numbers(text)


def _all_numbers(text: TableText) -> tuple[Table, Loaded]:
    with suppress(SymsvdError):
        table = TextTable(text, _numbers(text))
        return table, _loaded(table)
    # What decides, such as the first decimal comma, may come further down.
    text.look_at_all_lines()
    table = TextTable(text, _numbers(text))
    return table, _loaded(table)


def _all_labels(text: TableText, expected: Sequence[str]) -> Loaded:
    """Read a file that holds one column of labels, or else a table of numbers."""
    try:
        table, numbers = _all_numbers(text)
    except SymsvdError:
        layout = _records(text) or layout_of_one_text_column(text.name, text.lines, expected)
        if layout is None or layout.width != layout.first + 1:
            raise
        return _loaded(TextTable(text, layout), may_be_labels=True)
    if numbers.values.shape[1] > 1:
        return numbers
    if _repeats_a_word(text.head[: table.layout.rows[0].line - 1]):
        # The words above the numbers are no title, but labels too.
        table = TextTable(text, layout_of_one_text_column(text.name, text.lines, expected) or table.layout)
    return _loaded(table, may_be_labels=True)


def _repeats_a_word(lines: list[str]) -> bool:
    return any(count > 1 and is_label(line) and any(map(str.isalnum, line)) for line, count in Counter(lines).items())


def _numbers(text: TableText) -> Layout:
    return layout_of_numbers(text.name, text.head, text.stated_delimiter)


def _records(text: TableText, wanted: Sequence[str] = ()) -> Layout | None:
    return layout_of_records(text.name, text.head, text.stated_delimiter, wanted)


def _loaded(table: Table, picked: list[int] | None = None, may_be_labels: bool = False) -> Loaded:
    layout = table.layout
    columns = picked or list(range(layout.first, layout.width))
    name_columns = [layout.first - 1] if layout.has_row_names else []
    if may_be_labels and len(columns) == 1:
        values, notes = read_labels(table, columns[0])
        row_names = tuple(table.columns([], name_columns).texts[name_columns[0]]) if name_columns else ()
    else:
        values, texts, notes = table.columns(columns, name_columns)
        row_names = tuple(texts[name_columns[0]]) if name_columns else ()
    if row_names and _TOTAL.fullmatch(row_names[-1]):
        cause = f'"{row_names[-1]}" looks like a sum of the other rows; remove it, or rename it if it is data'
        raise layout.sheet.error(table.rows()[-1], name_columns[0], cause)
    headings = tuple(layout.headings[column] for column in columns) if layout.headings else ()
    taken = f"{layout.sheet.name}: {values.shape[0]} x {values.shape[1]}"
    if picked and any(headings):
        taken += f" ({listed(list(headings))})"
    summary = "; ".join([taken, *_set_aside(table, is_picked=bool(picked)), *layout.notes, *notes])
    return Loaded(values, printable(summary), headings if any(headings) else (), row_names)


def _set_aside(table: Table, is_picked: bool) -> list[str]:
    """Say what was no data. One who picks columns knows of the header and the row names."""
    parts = [counted(table.comments, "comment")] if table.comments else []
    parts += [aside.words for aside in table.layout.aside if not (is_picked and aside.is_names)]
    if len(parts) > 1:
        return [f"set aside {', '.join(parts[:-1])} and {parts[-1]}"]
    return [f"set aside {part}" for part in parts]
