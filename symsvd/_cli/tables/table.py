"""A table whose place in its file is known: its layout, and the ways to read its columns."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from symsvd._cli.tables.sheet import Row, Sheet

# The headings that programs give to a column of row names or row numbers.
INDEX_HEADINGS = ("", "#", "Unnamed: 0")


class Aside(NamedTuple):
    """A part of the file that is set aside because it is not data, such as a title."""

    description: str
    # Whether it names the columns or the rows.
    is_names: bool = False


ROW_NAMES = Aside("row names", is_names=True)


class Layout(NamedTuple):
    """Where a table is in its file. Columns count from 0, and any row names stand just before the values."""

    sheet: Sheet
    # The first rows of its data.
    rows: list[Row]
    first_value_column: int
    # The values end before this column.
    width: int
    has_row_names: bool
    # One for each column up to `width`, or none.
    headings: list[str]
    asides: list[Aside]
    # What the user should know of how the file was read.
    notes: list[str]

    @property
    def value_columns(self) -> list[int]:
        return list(range(self.first_value_column, self.width))

    @property
    def row_name_column(self) -> int | None:
        return self.first_value_column - 1 if self.has_row_names else None

    @property
    def lines_above_data(self) -> int:
        return self.rows[0].line - 1


class ColumnValues(NamedTuple):
    """The columns that were read: an array of the numeric ones, the others by position, and notes for the user."""

    numbers: Any
    texts: dict[int, list[str]]
    notes: list[str]


class Table(Protocol):
    """A table with a known layout, whose columns can be read."""

    layout: Layout
    comment_count: int

    def columns(self, numeric: list[int], textual: list[int]) -> ColumnValues:
        """Read some columns as numbers, and others as text."""

    def labels(self, column: int) -> list[str]:
        """Read one column as it was typed."""

    def rows(self) -> list[Row]:
        """Read every row, which is slow, in order to locate a fault."""
