"""Finds a table of numbers among titles, a header and row names, by what its cells are."""

from __future__ import annotations

import re
from collections import Counter

from symsvd._cli.tables.cells import MISTYPED_NUMBER, are_consecutive, are_distinct, has_number, is_label
from symsvd._cli.tables.delimiters import CommaRole, find_delimiter, role_of_commas
from symsvd._cli.tables.numbered_header import FirstRow, classify_first_row
from symsvd._cli.tables.sheet import Row, Sheet
from symsvd._cli.tables.table import INDEX_HEADINGS, ROW_NAMES, Aside, Layout
from symsvd._cli.tables.wording import counted, listed, shortened
from symsvd._errors import SymsvdError

_HORIZONTAL_RULE = re.compile(r"[-=_*\s]{3,}")
# Such as "about 1.5" and "1.5 kg".
_ANNOTATED_NUMBER = re.compile(r"\S+ -?\d+(?P<decimals>[.,]\d+)?|-?[\d.,]+ \S+")
# R writes its row numbers in quotes, and its values without.
_ROW_WITH_QUOTED_NUMBER = re.compile(r'"\d+"[^"]+')
# A header is looked for in this many rows below a title.
_ROWS_BELOW_TITLE = 9
_EMPTY_CELL = "the cell is empty; fill it in or remove the column"


def layout_of_numbers(name: str, lines: list[str], stated_delimiter: str | None) -> Layout:
    """Find the table of numbers in a file's lines. Refuse lines that have no numbers, or that have two readings."""
    sheet = Sheet(name, stated_delimiter or find_delimiter(lines))
    rows = list(sheet.rows(lines))
    notes = []
    if not stated_delimiter and sheet.delimiter == ",":
        comma_role = role_of_commas(sheet, rows)
        if comma_role is CommaRole.DECIMAL_MARK:
            sheet = Sheet(name, ";")
            rows = list(sheet.rows(lines))
        elif comma_role is CommaRole.BETWEEN_INTEGERS:
            notes.append('read as two columns of integers (for decimal commas, add a first line "sep=;")')
    if not any(has_number(row.cells) or MISTYPED_NUMBER.fullmatch(row.cells[-1]) for row in rows):
        raise SymsvdError(f"{name}: found no numbers; expected a table with a row of numbers per line")
    return _LayoutFinder(sheet, rows, notes).find()


def _usual_width(rows: list[Row]) -> int:
    """Find the commonest width among the later half of the rows. Of two that are as common, take the larger."""
    counts = Counter(row.width for row in rows[len(rows) // 2 :] if has_number(row.cells))
    return max(counts, key=lambda width: (counts[width], width), default=rows[-1].width)


def _first_filled_column(rows: list[Row], width: int) -> int:
    """Find where the table begins, which in a spreadsheet need not be column A."""
    full_rows = [row for row in rows if row.width >= width]
    column = 0
    while not any(row.cells[column] for row in full_rows):
        column += 1
    return column


class _LayoutFinder:
    """The search for one table's layout. It takes titles and the header off `rows`, until only data are left."""

    def __init__(self, sheet: Sheet, rows: list[Row], notes: list[str]) -> None:
        self.sheet = sheet
        self.rows = rows
        self.notes = notes
        self.width = _usual_width(rows)
        self.first_column = _first_filled_column(rows, self.width)

    def find(self) -> Layout:
        start = self._start_of_data()
        titles = self.rows[:start]
        self.rows = self.rows[start:]
        has_row_names = self._has_text_row_names() or self._has_quoted_row_numbers()
        header = self._take_header(titles, has_row_names)
        if header and (len(header.cells) < self.width or header.cells[self.first_column] in INDEX_HEADINGS):
            has_row_names = True
        if self.width <= self.first_column + 1:
            # A lone column holds the values.
            has_row_names = False
        if header and not has_row_names and self._first_column_counts_rows():
            self.notes.append("the first column counts the rows, and is kept as data")
        return Layout(
            self.sheet,
            self.rows,
            first_value_column=self._first_value_column(has_row_names),
            width=self.width,
            has_row_names=has_row_names,
            headings=self._headings_in(header) if header else [],
            asides=self._asides(titles, header, has_row_names),
            notes=self.notes,
        )

    def _first_value_column(self, has_row_names: bool) -> int:
        return self.first_column + 1 if has_row_names else self.first_column

    def _leading_cells(self) -> list[str]:
        """List each row's cell in the table's first column, or its last cell if the row ends before that."""
        return [row.cells[min(self.first_column, len(row.cells) - 1)] for row in self.rows]

    def _first_column_counts_rows(self) -> bool:
        return len(self.rows) > 2 and self.width > 1 and are_consecutive(self._leading_cells())

    def _headings_in(self, header: Row) -> list[str]:
        """List a heading for each column. A short header lacks the first, which is that of the row names."""
        padding = [""] * (self.width - len(header.cells))
        return (padding + header.cells)[: self.width]

    def _asides(self, titles: list[Row], header: Row | None, has_row_names: bool) -> list[Aside]:
        """Describe the parts of the file that are not data."""
        asides = []
        if titles:
            first_title = shortened(titles[0].text.strip(",; "))
            more = f" and {counted(len(titles) - 1, 'more line')}" if len(titles) > 1 else ""
            asides.append(Aside(f'a title ("{first_title}"{more})'))
        if header:
            asides.append(Aside(f"a header ({listed(header.cells[self.first_column :])})", is_names=True))
        if self.width > 1 and all(len(row.cells) > self.width for row in self.rows):
            asides.append(Aside("an empty last column"))
        if has_row_names:
            asides.append(ROW_NAMES)
        return asides

    def _start_of_data(self) -> int:
        """Find the first row below the titles and a header of text. A faulty row counts as data, to be reported."""
        may_have_row_names = is_label(self._leading_cells()[-1])
        for index in range(len(self.rows)):
            if self._is_data(index, may_have_row_names):
                return index
        return len(self.rows) - 1

    def _is_data(self, index: int, may_have_row_names: bool) -> bool:
        if self.width == 1 and self._is_annotated_number(index):
            return True
        row = self.rows[index]
        filled = [cell for cell in row.cells if cell]
        value_count = sum(1 for cell in filled if not is_label(cell))
        if value_count == 0 or (value_count == 1 and _HORIZONTAL_RULE.fullmatch(row.text)):
            return False
        starts_with_text = is_label(filled[0])
        has_table_width = row.width == self.width
        has_few_values = value_count < max(2, self.width)
        if starts_with_text and not may_have_row_names and not has_table_width and has_few_values:
            # This is a title with a number in it.
            return False
        is_mostly_values = 2 * value_count >= len(filled)
        if not is_mostly_values and (not has_table_width or self.sheet.is_spaced):
            return False
        return not (starts_with_text and self._is_short_row_above_header(index))

    def _is_annotated_number(self, index: int) -> bool:
        """Tell whether a line such as "about 1.5" opens a single column, unlike the header "Sample 1"."""
        annotated = _ANNOTATED_NUMBER.fullmatch(self.rows[index].cells[0])
        is_above_number = index + 1 < len(self.rows) and has_number(self.rows[index + 1].cells)
        if not annotated or not is_above_number:
            return False
        is_below_heading = index > 0 and " " not in self.rows[index - 1].text
        return annotated["decimals"] is not None or is_below_heading

    def _is_short_row_above_header(self, index: int) -> bool:
        """Tell whether a row such as "Year,2024" is part of a title, since the next full row is all text."""
        if self.rows[index].width > 2:
            return False
        for row in self.rows[index + 1 : index + 1 + _ROWS_BELOW_TITLE]:
            if row.width >= self.width:
                return all(is_label(cell) for cell in row.cells if cell)
        return False

    def _has_text_row_names(self) -> bool:
        """Tell whether the first column has no numbers, and labels in at least half of its cells."""
        cells = self._leading_cells()
        labels = [cell for cell in cells if is_label(cell)]
        return not has_number(cells) and 2 * len(labels) >= len(cells)

    def _has_quoted_row_numbers(self) -> bool:
        return all(_ROW_WITH_QUOTED_NUMBER.fullmatch(row.text) for row in self.rows)

    def _take_header(self, titles: list[Row], has_row_names: bool) -> Row | None:
        """Remove and return the header, which is the first of the rows of numbers or the last of the titles."""
        has_no_text_header = not titles or self._is_surely_title(titles[-1])
        if has_no_text_header and self._first_row_is_header(has_row_names):
            return self.rows.pop(0)
        if titles and self._is_text_header(titles[-1], has_row_names):
            return titles.pop()
        return None

    def _is_surely_title(self, row: Row) -> bool:
        if self.sheet.is_spaced or self.width == 1:
            # Here a sentence can have the shape of a header.
            is_set_apart = row.line + 1 < self.rows[0].line
            return row.width != self.width or is_set_apart
        return row.width < self.width

    def _is_text_header(self, row: Row, has_row_names: bool) -> bool:
        """Tell whether the last line above the data is a header or a title. Refuse a header of the wrong length."""
        if row.width == self.width or (row.width > 1 and len(row.cells) == self.width):
            return True
        first_data_row = self.rows[0]
        # R's write.table gives the row names no heading.
        is_one_short = len(row.cells) == self.width - 1
        are_rows_numbered = len(self.rows) > 1 and are_consecutive(self._leading_cells())
        if is_one_short and (has_row_names or (are_rows_numbered and self._is_set_like_header(row))):
            return True
        if self.width < row.width <= len(first_data_row.cells):
            raise self.sheet.error(first_data_row, self.width, _EMPTY_CELL)
        is_prose = self.sheet.is_spaced or (", " in row.text and ", " not in first_data_row.text)
        may_head_numbered_rows = is_one_short and are_rows_numbered and self.sheet.is_spaced
        if (row.width == 1 or is_prose) and not may_head_numbered_rows:
            return False
        cause = f"the header has {counted(row.width, 'name')} but the rows have {counted(self.width, 'cell')}"
        advice = 'name every column (row names by ""), or start the line with # if it is a title'
        raise self.sheet.error(row, min(row.width, self.width), f"{cause}; {advice}")

    def _is_set_like_header(self, row: Row) -> bool:
        """Tell whether a line is indented, or has several cells in quotes or between delimiters, unlike a sentence."""
        if row.text[0] == " ":
            return True
        is_quoted = row.text[0] == '"'
        is_delimited = not self.sheet.is_spaced and ", " not in row.text
        return row.width > 1 and (is_quoted or is_delimited)

    def _first_row_is_header(self, has_row_names: bool) -> bool:
        """Tell whether a first row that holds numbers names the columns, as pandas' 0,1,2 does."""
        if len(self.rows) == 1:
            return False
        first_row = self.rows[0]
        headings = first_row.cells[self.first_column : first_row.width]
        row_names = self._leading_cells()[1:]
        if first_row.width >= self.width and headings[0] == "":
            if first_row.width > self.width:
                raise self.sheet.error(self.rows[1], self.width, _EMPTY_CELL)
            return has_row_names or any(map(is_label, headings)) or _is_saved_with_index(headings[1:], row_names)
        if first_row.width == self.width - 1 and self.sheet.is_spaced and first_row.text[0] == " ":
            # This may be a printed DataFrame.
            return are_consecutive(headings, starts=(0,)) and are_consecutive(row_names, starts=(0,))
        if any(row.width != self.width for row in self.rows):
            return False
        return self._has_numbered_header(self._first_value_column(has_row_names))

    def _has_numbered_header(self, first_value_column: int) -> bool:
        """Tell whether the first row's values number the columns. Refuse a row that may as well be data."""
        first_values, *later_values = (row.cells[first_value_column : self.width] for row in self.rows)
        reading = classify_first_row(first_values, later_values)
        if reading is FirstRow.AMBIGUOUS:
            cause = f"the first row ({listed(first_values)}) may be a header or data"
            advice = f"start the line with # if it is a header, or write {first_values[0]}.0 if it is data"
            raise self.sheet.error(self.rows[0], first_value_column, f"{cause}; {advice}")
        if reading is FirstRow.PROBABLY_DATA:
            self.notes.append(f"the first row ({listed(first_values)}) is read as data, not as a header")
        return reading is FirstRow.HEADER


def _is_saved_with_index(headings: list[str], row_names: list[str]) -> bool:
    """Tell whether the rows have distinct numbers, and the columns or the rows are counted, as pandas saves them."""
    is_index = all(map(str.isdecimal, row_names)) and are_distinct(row_names)
    are_columns_counted = are_consecutive(headings, starts=(0,))
    are_rows_counted = len(row_names) > 1 and are_consecutive(row_names)
    return is_index and (are_columns_counted or are_rows_counted)
