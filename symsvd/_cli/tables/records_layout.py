"""Finds a table of records, which may be mostly text, by its header and its rows of one length."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from symsvd._cli.tables.cells import are_row_names, has_number, includes_in_any_case, is_label, is_number
from symsvd._cli.tables.sheet import Row, Sheet
from symsvd._cli.tables.table import INDEX_HEADINGS, ROW_NAMES, Aside, Layout
from symsvd._cli.tables.wording import counted
from symsvd._errors import SymsvdError

_DELIMITERS = ("\t", ";", "|", ",")
# This many rows are looked at to decide whether a first row with numbers in it is a header.
_SAMPLED_ROWS = 18


def layout_of_records(
    name: str, lines: list[str], stated_delimiter: str | None, wanted_headings: Collection[str]
) -> Layout | None:
    """Find the table under a header that has the wanted headings or, if none are wanted, under a header of text."""
    delimiters = (stated_delimiter,) if stated_delimiter else _DELIMITERS
    for delimiter in delimiters:
        sheet = Sheet(name, delimiter)
        with suppress(SymsvdError):
            layout = _layout_under_header(sheet, list(sheet.rows(lines)), wanted_headings)
            if layout:
                return layout
    return None


def layout_of_one_text_column(name: str, lines: list[str], wanted_headings: Collection[str] = ()) -> Layout | None:
    """Find a lone column of labels. Its first cell is a heading if it is a wanted one, or if it does not repeat."""
    sheet = Sheet(name, "\t")
    rows = list(sheet.rows(lines))
    if len(rows) < 2 or any(row.width > 1 for row in rows):
        return None
    counts = Counter(row.cells[0] for row in rows)
    first_cell = rows[0].cells[0]
    # Without its heading, a column of labels must still have two classes.
    looks_like_heading = counts[first_cell] == 1 and len(counts) > 2
    headings = []
    asides = []
    if includes_in_any_case(wanted_headings, [first_cell]) or looks_like_heading:
        rows.pop(0)
        headings.append(first_cell)
        asides.append(Aside(f"a header ({first_cell})", is_names=True))
    return Layout(
        sheet, rows, first_value_column=0, width=1, has_row_names=False, headings=headings, asides=asides, notes=[]
    )


def _layout_under_header(sheet: Sheet, rows: list[Row], wanted_headings: Collection[str]) -> Layout | None:
    """Find the layout that one delimiter gives, or None if it gives no header with rows of several cells below it."""
    if len(rows) < 2:
        return None
    later_half = rows[len(rows) // 2 :]
    [(length, _)] = Counter(len(row.cells) for row in later_half).most_common(1)
    header_index = _index_of_headings(rows, wanted_headings) if wanted_headings else _index_of_header(rows, length)
    if header_index is None or length < 2:
        return None
    header = rows[header_index]
    data = rows[header_index + 1 :]
    # R gives its row names no heading.
    if len(header.cells) not in (length - 1, length) or not data:
        return None
    headings = [""] * (length - len(header.cells)) + header.cells

    # A delimiter may start or end each line.
    used_columns = [column for column in range(length) if headings[column] or not _is_blank_column(data, column)]
    first_column = used_columns[0]
    width = used_columns[-1] + 1
    leading_cells = [row.cells[first_column] for row in data if first_column < len(row.cells)]
    could_name_rows = headings[first_column] in INDEX_HEADINGS or are_row_names(leading_cells)
    has_row_names = could_name_rows and len(used_columns) > 1

    asides = []
    if header_index > 0:
        asides.append(Aside(counted(header_index, "line") + " above the header"))
    if has_row_names:
        asides.append(ROW_NAMES)
    first_value_column = first_column + 1 if has_row_names else first_column
    return Layout(sheet, data, first_value_column, width, has_row_names, headings[:width], asides, notes=[])


def _is_blank_column(rows: list[Row], column: int) -> bool:
    """Tell whether every row reaches this column, and has an empty cell there."""
    return all(column < len(row.cells) and not row.cells[column] for row in rows)


def _index_of_headings(rows: list[Row], headings: Collection[str]) -> int | None:
    """Find the first row that has all these headings."""
    return next((index for index, row in enumerate(rows) if includes_in_any_case(row.cells, headings)), None)


def _index_of_header(rows: list[Row], length: int) -> int | None:
    """Find the row of text above the first full row with a number. If there is no such row, take the first full one."""
    full = [index for index, row in enumerate(rows) if len(row.cells) >= length - 1 and row.width > 1]
    with_numbers = (index for index in full if has_number(rows[index].cells) and rows[index].width > length / 2)
    first_data_index = next(with_numbers, None)
    if not full or first_data_index == 0:
        # No row is above the data, but the very first may be a header with numbers in it.
        is_header = has_number(rows[0].cells) and _is_header_with_numbers(rows[0], rows[1 : 1 + _SAMPLED_ROWS])
        return 0 if is_header else None
    index = full[0] if first_data_index is None else first_data_index - 1
    return None if has_number(rows[index].cells) else index


def _is_header_with_numbers(row: Row, rows_below: list[Row]) -> bool:
    """Tell whether a row with numbers in it is a header all the same, as `0,1,price` and `"",1990,2000` are."""
    columns = [_cells_in_column(rows_below, column) for column in range(len(row.cells))]
    distinct_names = set(columns[0]) - {""}
    is_blank_above_names = not row.cells[0] and len(distinct_names) == len(rows_below)
    has_label_above_numbers = any(
        is_label(heading) and all(map(is_number, cells)) for heading, cells in zip(row.cells, columns, strict=True)
    )
    return is_blank_above_names or has_label_above_numbers


def _cells_in_column(rows: list[Row], column: int) -> list[str]:
    """List a column's cells, with an empty one for each row that ends before it."""
    return [row.cells[column] if column < len(row.cells) else "" for row in rows]
