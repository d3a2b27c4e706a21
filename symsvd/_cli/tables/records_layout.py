"""Finds a table that may be mostly text, by its header and its rows of one length."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from symsvd._cli.tables.cells import counted, has_number, is_label, is_number
from symsvd._cli.tables.sheet import INDEX_HEADINGS, ROW_NAMES, Aside, Layout, Row, Sheet
from symsvd._errors import SymsvdError


def layout_of_records(name: str, lines: list[str], delimiter: str | None, wanted: Collection[str]) -> Layout | None:
    """Its header has the wanted names, or else no numbers."""
    for sheet in (Sheet(name, own) for own in delimiter or "\t;|,"):
        with suppress(SymsvdError):
            if (rows := list(sheet.rows(lines)))[1:] and (found := _under_a_header(sheet, rows, wanted)):
                return found
    return None


def layout_of_one_text_column(name: str, lines: list[str], wanted: Collection[str] = ()) -> Layout | None:
    """Labels repeat, and their heading does not."""
    sheet = Sheet(name, "\t")
    rows = list(sheet.rows(lines))
    counts = Counter(row.cells[0] for row in rows)
    if not rows[1:] or any(row.width > 1 for row in rows):
        return None
    first = rows[0].cells[0]
    has_header = first.casefold() in map(str.casefold, wanted) or (counts[first] == 1 and len(counts) > 2)
    headings = rows.pop(0).cells[:1] if has_header else []
    aside = [Aside(f"a header ({own})", is_names=True) for own in headings]
    return Layout(sheet, rows, 0, 1, False, headings, aside, [])


def _under_a_header(sheet: Sheet, rows: list[Row], wanted: Collection[str]) -> Layout | None:
    [(length, _)] = Counter(len(row.cells) for row in rows[len(rows) // 2 :]).most_common(1)
    if wanted:
        at = next(
            (n for n, row in enumerate(rows) if set(map(str.casefold, wanted)) <= set(map(str.casefold, row.cells))),
            None,
        )
    else:
        full = [n for n, row in enumerate(rows) if len(row.cells) >= length - 1 and row.width > 1]
        at = next(
            (n - 1 for n in full if has_number(rows[n].cells) and rows[n].width > length / 2), min(full, default=-1)
        )
        if (
            at < 0
            and rows[at + 2 :]
            and has_number(rows[at + 1].cells)
            and _heads_numbers(rows[at + 1], rows[at + 2 : at + 20])
        ):
            at += 1
        elif at < 0 or has_number(rows[at].cells):
            return None
    if at is None or length < 2 or len(rows[at].cells) not in (length - 1, length) or not rows[at + 1 :]:
        return None
    # R gives its row names no heading, and a delimiter may end each line.
    headings, data = [""] * (length - len(rows[at].cells)) + rows[at].cells, rows[at + 1 :]
    filled = [n for n in range(length) if headings[n] or any(row.cells[n : n + 1] != [""] for row in data)]
    first, width = filled[0], filled[-1] + 1
    names = [row.cells[first] for row in data if first < len(row.cells)]
    is_named = headings[first] in INDEX_HEADINGS or (all(map(is_label, names)) and len(set(names)) == len(names))
    is_named &= width > first + 1
    aside = [Aside(counted(at, "line") + " above the header")] * bool(at) + [ROW_NAMES] * is_named
    return Layout(sheet, data, first + is_named, width, is_named, headings[:width], aside, [])


def _heads_numbers(row: Row, following: list[Row]) -> bool:
    """Whether a row with numbers in it is a header all the same, as in `0,1,price` and `"",1990,2000`."""
    columns = [[own.cells[n] if n < len(own.cells) else "" for own in following] for n in range(len(row.cells))]
    is_above_names = not row.cells[0] and len(set(columns[0]) - {""}) == len(following)
    return is_above_names or any(
        is_label(a) and all(map(is_number, b)) for a, b in zip(row.cells, columns, strict=True)
    )
