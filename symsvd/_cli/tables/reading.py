"""Reads a table: chooses the finder that places it in the file, and says what was read and what was set aside."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from symsvd._cli.loaded import Loaded
from symsvd._cli.tables.cells import counted, listed
from symsvd._cli.tables.columns import all_rows, labels_in, lookalikes, read_columns
from symsvd._cli.tables.numbers_layout import layout_of_numbers
from symsvd._cli.tables.picks import Picks
from symsvd._cli.tables.records_layout import layout_of_one_text_column, layout_of_records
from symsvd._cli.tables.sheet import Layout
from symsvd._cli.tables.text import TableText
from symsvd._errors import SymsvdError, printable

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def read_table(
    source: Path, picks: Picks | None = None, expected: Sequence[str] = (), may_be_labels: bool = False
) -> Loaded:
    """Without picks, it takes the expected columns if the header has them, and otherwise all."""
    text = TableText(source)
    if picks is None and expected and (layout := _records(text, expected)):
        return _loaded(text, layout, Picks(tuple(expected)), may_be_labels)
    if picks:
        layout = _records(text, picks.names) or _records(text)
        if layout is None and may_be_labels and picks.names:
            layout = layout_of_one_text_column(text.name, text.lines, picks.names)
            layout = layout if layout and set(picks.names) <= set(layout.headings) else None
        return _loaded(text, layout or _numbers(text), picks, may_be_labels)
    try:
        with suppress(SymsvdError):
            return _loaded(text, _numbers(text))
        # What decides, such as the first decimal comma, may come further down.
        text.look_at_all_lines()
        return _loaded(text, _numbers(text))
    except SymsvdError:
        layout = (_records(text) or layout_of_one_text_column(text.name, text.lines)) if may_be_labels else None
        if layout is None or layout.width != layout.first + 1:
            raise
    return _loaded(text, layout, may_be_labels=True)


def _numbers(text: TableText) -> Layout:
    return layout_of_numbers(text.name, text.head, text.stated_delimiter)


def _records(text: TableText, wanted: Sequence[str] = ()) -> Layout | None:
    return layout_of_records(text.name, text.head, text.stated_delimiter, wanted)


def _loaded(text: TableText, layout: Layout, picks: Picks | None = None, may_be_labels: bool = False) -> Loaded:
    columns = picks.columns(layout) if picks else list(range(layout.first, layout.width))
    of_names = [layout.first - 1] if layout.has_row_names else []
    if may_be_labels and len(columns) == 1:
        _, texts, notes = read_columns(text, layout, [], of_names + columns)
        values = labels_in(text, layout, columns[0], texts[columns[0]])
        notes = [*notes, *lookalikes(values)]
    else:
        values, texts, notes = read_columns(text, layout, columns, of_names)
    row_names = tuple(texts[of_names[0]]) if of_names else ()
    if row_names and _TOTAL.fullmatch(row_names[-1]):
        cause = f'"{row_names[-1]}" looks like a sum of the other rows; remove it, or rename it if it is data'
        raise layout.sheet.error(all_rows(text, layout)[-1], of_names[0], cause)
    headings = tuple(layout.headings[n] for n in columns) if layout.headings else ()
    taken = f"{text.name}: {values.shape[0]} x {values.shape[1]}"
    if picks and any(headings):
        taken += f" ({listed(list(headings))})"
    summary = "; ".join([taken, *_set_aside(text, layout, bool(picks)), *layout.notes, *notes])
    is_named = all(headings) and len(set(headings)) == len(headings)
    return Loaded(values, printable(summary), headings if is_named else (), row_names)


def _set_aside(text: TableText, layout: Layout, is_picked: bool) -> list[str]:
    """One who picks columns knows of the header and the row names."""
    parts = [counted(text.comments, "comment")] if text.comments else []
    parts += [own.words for own in layout.aside if not (is_picked and own.is_names)]
    if not parts:
        return []
    return [f"set aside {', '.join(parts[:-1])}{' and ' if parts[1:] else ''}{parts[-1]}"]
