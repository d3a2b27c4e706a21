"""Splits lines into rows of cells. A layout is found in these rows, and a fault is located by them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from symsvd._cli.tables.cells import has_number
from symsvd._errors import SymsvdError, printable

_QUOTED_OR_BARE_WORD = re.compile(r'"([^"]*)"(?!\S)|([^ \t]+)')


class Row(NamedTuple):
    """One row of a table's file. `line` is where it starts, counted from 1, and `text` is that line."""

    line: int
    text: str
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones that trailing delimiters make."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


class Sheet(NamedTuple):
    """A table's name in messages, and the delimiter of its cells. A space stands for any run of spaces and tabs."""

    name: str
    delimiter: str

    @property
    def is_spaced(self) -> bool:
        return self.delimiter == " "

    def error(self, row: Row, column: int, cause: str) -> SymsvdError:
        """Make the error for a fault in one cell. `column` counts from 0."""
        return SymsvdError(printable(f"{self.name}: row {row.line}, column {column + 1}: {cause}"))

    def rows(self, lines: list[str], start: int = 0) -> Iterator[Row]:
        """Yield the rows that are not empty, after skipping `start` lines."""
        reader = csv.reader((line + "\n" for line in lines[start:]), delimiter=self.delimiter, skipinitialspace=True)
        lines_read = start
        is_in_data = False
        while lines_read < len(lines):
            row = Row(lines_read + 1, lines[lines_read].rstrip(), [])
            try:
                cells = split_at_spaces(row.text) if self.is_spaced else next(reader)
            except csv.Error:
                raise self.error(row, 0, "a cell is too long, or a quote is not closed") from None
            lines_read = max(row.line, start + reader.line_num)
            if lines_read > row.line:
                self._refuse_open_quote(row, cells)
            row.cells.extend(map(str.strip, cells))
            is_in_data = is_in_data or has_number(row.cells)
            if row.text == '""' and (is_in_data or has_number(lines[lines_read : lines_read + 1])):
                # This is how pandas writes NaN in a single column.
                yield row._replace(cells=["NaN"])
            elif row.width:
                yield row

    def _refuse_open_quote(self, row: Row, cells: list[str]) -> None:
        """Refuse a cell that has swallowed rows of numbers. A cell of text may span several lines."""
        for column, cell in enumerate(cells):
            for later_line in cell.split("\n")[1:]:
                swallowed = later_line.split(self.delimiter)
                if has_number(swallowed) and (len(swallowed) >= len(cells) or cell.endswith("\n")):
                    raise self.error(row, column, "a quote is not closed")


def split_at_spaces(line: str) -> list[str]:
    """Split a line at spaces and tabs, except inside double quotes."""
    return [quoted or bare for quoted, bare in _QUOTED_OR_BARE_WORD.findall(line)]
