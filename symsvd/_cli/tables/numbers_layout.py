"""Finds a table of numbers among titles, a header and row names, by what its cells are."""

from __future__ import annotations

import csv
import re
from collections import Counter

import numpy as np

from symsvd._cli.tables.cells import (
    MISTYPED,
    are_consecutive,
    counted,
    has_number,
    is_label,
    is_number,
    listed,
    shortened,
)
from symsvd._cli.tables.sheet import INDEX_HEADINGS, ROW_NAMES, Aside, Layout, Row, Sheet, words
from symsvd._errors import SymsvdError

_INTEGER = re.compile(r"[+-]?\d+")
# A table with this many rows was saved by a program, and is no small matrix that someone typed.
_LONG = 10
_SEVERAL = 5


def layout_of_numbers(name: str, lines: list[str], delimiter: str | None) -> Layout:
    return _Finder(name, lines, delimiter).layout()


class _Finder:
    def __init__(self, name: str, lines: list[str], stated: str | None) -> None:
        self.aside: list[Aside] = []
        self.notes: list[str] = []
        self.first_column, self.sheet = 0, Sheet(name, stated or _find_delimiter(lines))
        self.rows = list(self.sheet.rows(lines))
        if not stated and self.sheet.delimiter == "," and self._is_one_column_of_decimal_commas():
            self.sheet = Sheet(name, ";")
            self.rows = list(self.sheet.rows(lines))
        widths = Counter(row.width for row in self.rows[len(self.rows) // 2 :] if has_number(row.cells))
        if not any(has_number(row.cells) or MISTYPED.fullmatch(row.cells[-1]) for row in self.rows):
            raise SymsvdError(f"{name}: found no numbers; expected a table with a row of numbers per line")
        self.width = max(widths, key=lambda width: (widths[width], width), default=self.rows[-1].width)

    def _is_one_column_of_decimal_commas(self) -> bool:
        """1,5 on every line may as well be two columns of integers, so look for other signs."""
        above = next((i for i, row in enumerate(self.rows) if is_number(row.cells[0])), 0)
        rows = self.rows[above:]
        if not rows or not all(re.fullmatch(r"\s*[+-]?\d+(,\d+([eE][+-]?\d+)?)?", row.text) for row in rows):
            return False
        pairs = [row for row in rows if row.width == 2]
        if not pairs or (above and len(self.rows[above - 1].cells) == 2):
            return False
        one_heading = above > 0 and self.rows[above - 1].line + 1 == rows[0].line
        uneven = len(pairs) < len(rows)
        signs = [
            one_heading or uneven,  # Together they could still be a title and a ragged row.
            any(re.match(r"0\d", row.cells[1]) for row in pairs),
            len(pairs) > 2 and all(row.cells[0] == "0" and len(row.cells[1]) > 1 for row in pairs),
            all(len(row.cells[0]) < 4 and len(row.cells[1]) > 6 for row in pairs),
        ]
        if sum(signs) > 1 or any(row.cells[0] == "-0" for row in pairs):
            return True
        if any(signs) or _look_like_fixed_decimals([row.cells[1] for row in pairs]):
            uneven_row = next((f" (row {row.line} has no comma)" for row in rows if row.width == 1), "")
            cause = f"{pairs[0].text} may be one number with a decimal comma or two columns{uneven_row}"
            raise self.sheet.error(pairs[0], 0, f'{cause}; add a first line "sep=;" for one or "sep=," for two')
        self.notes.append('read as two columns of integers (for decimal commas, add a first line "sep=;")')
        return False

    def layout(self) -> Layout:
        # A spreadsheet's table need not begin in column A.
        wide = [row for row in self.rows if row.width >= self.width]
        while not any(row.cells[self.first_column] for row in wide):
            self.first_column += 1
        start = self._start_of_data()
        above, self.rows = self.rows[:start], self.rows[start:]
        named = self._has_text_names() or self._has_quoted_row_numbers()
        header = None
        if self._first_row_is_header(named, expected=not above or self._is_surely_title(above[-1])):
            header = self.rows.pop(0)
        elif above and self._is_header(above[-1], named):
            header = above.pop()
        if above:
            more = f" and {counted(len(above) - 1, 'more line')}" if len(above) > 1 else ""
            self.aside.append(Aside(f'a title ("{shortened(above[0].text.strip(",; "))}"{more})'))
        if header:
            self.aside.append(Aside(f"a header ({listed(header.cells[self.first_column :])})", is_names=True))
            named |= len(header.cells) < self.width or header.cells[self.first_column] in INDEX_HEADINGS
        if self.width > 1 and all(len(row.cells) > self.width for row in self.rows):
            self.aside.append(Aside("an empty last column"))
        named = named and self.width > self.first_column + 1
        if named:
            self.aside.append(ROW_NAMES)
        elif header and len(self.rows) > 2 and self.width > 1 and are_consecutive(self._leading_cells()):
            self.notes.append("the first column counts the rows, and is kept as data")
        headings = ([""] * (self.width - len(header.cells)) + header.cells)[: self.width] if header else []
        return Layout(
            self.sheet, self.rows, self.first_column + named, self.width, named, headings, self.aside, self.notes
        )

    def _leading_cells(self) -> list[str]:
        return [row.cells[min(self.first_column, len(row.cells) - 1)] for row in self.rows]

    def _start_of_data(self) -> int:
        """Where the titles and the header end. A faulty row counts as data, so that it is reported."""
        named = is_label(self._leading_cells()[-1])
        for index, row in enumerate(self.rows):
            cells = [cell for cell in row.cells if cell]
            values = sum(not is_label(cell) for cell in cells)
            if self.width == 1 and self._is_annotated_number(index):
                return index
            if is_label(cells[0]) and not named and row.width != self.width and values < max(2, self.width):
                continue  # A title with a number in it.
            if values == 1 and re.fullmatch(r"[-=_*\s]{3,}", row.text):
                continue
            if values and (2 * values >= len(cells) or (row.width == self.width and self.sheet.delimiter != " ")):
                following = self.rows[index + 1 : index + 10]
                if not (is_label(cells[0]) and self._is_above_header(row, following)):
                    return index
        return len(self.rows) - 1

    def _is_annotated_number(self, index: int) -> bool:
        """Whether a line such as "about 1.5" opens a single column, unlike the header "Sample 1"."""
        row, following = self.rows[index], self.rows[index + 1 : index + 2]
        found = re.fullmatch(r"\S+ -?\d+([.,]\d+)?|-?[\d.,]+ \S+", row.cells[0])
        under_header = index > 0 and " " not in self.rows[index - 1].text
        return bool(found and following and has_number(following[0].cells) and (found[1] or under_header))

    def _is_above_header(self, row: Row, following: list[Row]) -> bool:
        """Whether a row such as "Year,2024" is part of a title."""
        full = next((other for other in following if other.width >= self.width), None)
        return row.width <= 2 and full is not None and all(is_label(cell) for cell in full.cells if cell)

    def _has_text_names(self) -> bool:
        names = self._leading_cells()
        return not has_number(names) and 2 * sum(map(is_label, names)) >= len(names)

    def _has_quoted_row_numbers(self) -> bool:
        return all(re.fullmatch(r'"\d+"[^"]+', row.text) for row in self.rows)

    def _is_surely_title(self, row: Row) -> bool:
        if self.sheet.delimiter == " " or self.width == 1:  # Here a sentence can have the shape of a header.
            return row.width != self.width or row.line + 1 < self.rows[0].line
        return row.width < self.width

    def _is_header(self, row: Row, named: bool) -> bool:
        """Whether the last line above the data is a header rather than a title."""
        if row.width == self.width or (row.width > 1 and len(row.cells) == self.width):
            return True
        one_short = len(row.cells) == self.width - 1
        is_counted = len(self.rows) > 1 and are_consecutive(self._leading_cells())
        if one_short and (named or (is_counted and (row.text[0] == " " or row.width > 1) and self._is_set(row))):
            return True  # R's write.table gives the row names no heading.
        if row.width > self.width and len(self.rows[0].cells) >= row.width:
            raise self.sheet.error(self.rows[0], self.width, "the cell is empty; fill it in or remove the column")
        prose = self.sheet.delimiter == " " or (", " in row.text and ", " not in self.rows[0].text)
        if (row.width == 1 or prose) and not (one_short and is_counted and self.sheet.delimiter == " "):
            return False
        cause = f"the header has {counted(row.width, 'name')} but the rows have {counted(self.width, 'cell')}"
        fix = 'name every column (row names by ""), or start the line with # if it is a title'
        raise self.sheet.error(row, min(row.width, self.width), f"{cause}; {fix}")

    def _is_set(self, row: Row) -> bool:
        """Whether a line is set like a header, by delimiters, quotes or indentation, unlike a sentence."""
        return row.text[0] in ' "' or (self.sheet.delimiter != " " and ", " not in row.text)

    def _first_row_is_header(self, named: bool, expected: bool) -> bool:
        """Whether a first row that holds numbers names the columns, as pandas' 0,1,2 does."""
        first, *rest = self.rows
        if not rest or not expected:
            return False
        names, labels = self._leading_cells()[1:], first.cells[self.first_column : first.width]
        if first.width >= self.width and labels[0] == "":
            if first.width > self.width:
                raise self.sheet.error(rest[0], self.width, "the cell is empty; fill it in or remove the column")
            index = all(map(str.isdecimal, names)) and len(set(names)) == len(names)
            numbered = are_consecutive(labels[1:], starts=(0,)) or (len(names) > 1 and are_consecutive(names))
            return named or any(map(is_label, labels)) or (index and numbered)
        if first.width == self.width - 1 and self.sheet.delimiter == " " and first.text[0] == " ":
            return are_consecutive(labels, starts=(0,)) and are_consecutive(names, starts=(0,))  # A printed DataFrame.
        labels = labels[named:]
        if any(row.width != self.width for row in self.rows) or not are_consecutive(labels, (0, *range(1900, 2100))):
            return False
        columns = list(zip(*(row.cells[self.first_column + named : self.width] for row in rest), strict=True))
        # Whether cells are written as integers. pandas writes a column of floats with 1.0, never with 1.
        kinds = [{bool(_INTEGER.fullmatch(cell)) for cell in column} for column in columns]
        if labels[0] != "0":
            doubtful = len(labels) > 1 and not are_consecutive([column[0] for column in columns], range(1900, 2100))
        elif {False} in kinds and {True, False} not in kinds:
            doubtful = True
        elif len(rest) >= _LONG:
            doubtful = not _starts_long_columns(labels, columns)
        elif {True, False} in kinds:
            doubtful = False
        else:
            doubtful = len(labels) > 2 and not _continues_in_kind(labels, columns)
        if doubtful and len(labels) > 2 and all(kind == {False} for kind in kinds):
            return True
        if doubtful:
            cause = f"the first row ({listed(labels)}) may be a header or data"
            fix = f"start the line with # if it is a header, or write {labels[0]}.0 if it is data"
            raise self.sheet.error(first, self.first_column + named, f"{cause}; {fix}")
        if labels[0] == "0" and {True, False} not in kinds:
            self.notes.append(f"the first row ({listed(labels)}) is read as data, not as a header")
        return False


def _find_delimiter(lines: list[str]) -> str:
    """The delimiter that leaves the least text in the last rows, which are far from any title."""
    filled = [line.rstrip(" ") for line in lines if re.search(r"\d", line)]
    sample = filled[len(filled) // 2 :][-20:]
    scores = {}
    for delimiter in "\t;|, ":
        try:
            reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
            rows = list(map(words, sample) if delimiter == " " else reader)
        except csv.Error:
            continue
        rows = [[cell.strip() for cell in row] for row in rows]
        if sum(len(row) > 1 and has_number(row) for row in rows) >= len(rows) / 2:
            # In 1,5 200,5 the space separates cells; it does not group the digits of 5 200.
            cells = [c.replace(" ", "_") if delimiter == "," else c for row in rows for c in row if c]
            scores[delimiter] = sum(not is_number(cell) for cell in cells)
    if scores.keys() > {"\t"} and any(re.search(r"\d\t\t+[-\d]", line) for line in sample):
        scores.pop(" ", None)  # Two tabs enclose an empty cell.
    return min(scores, key=scores.__getitem__, default="\t")


def _look_like_fixed_decimals(after_commas: list[str]) -> bool:
    """Tell whether a long column has many values with one number of digits, as 3,5 and 7,0 have."""
    lengths = set(map(len, after_commas))
    return len(after_commas) >= _LONG and len(lengths) == 1 and len(set(after_commas)) >= _SEVERAL


def _starts_long_columns(first_row: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Tell whether 0, 1, 2 is data above long columns.

    It is if the table is symmetric, if its first column rises, or if it is narrow and has such values again.
    """
    try:
        values = np.array([[cell.replace(",", ".") for cell in column] for column in columns], dtype=float)
    except ValueError:
        # The faulty cell is reported when the table is read.
        return True
    first = np.arange(len(first_row))
    is_symmetric = list(columns[0]) == first_row[1:]
    is_rising = np.all(np.diff(values[0], prepend=0) > 0)
    is_in_range = np.all((values.min(axis=1) <= first) & (first <= values.max(axis=1)))
    return bool(is_symmetric or is_rising or (len(first_row) <= 2 and is_in_range))


def _continues_in_kind(first_row: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether 0, 1, 2 is a natural first row for these integers: small, evenly spaced or symmetric."""
    values = np.array(columns, dtype=float)
    small = np.abs(values).max() <= 2 * len(first_row)
    return bool(small or not np.diff(values[:, 0], 2).any() or list(columns[0]) == first_row[1:])
