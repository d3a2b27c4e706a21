"""Decides whether a first row of consecutive integers is a header or data.

pandas heads unnamed columns with 0, 1, 2, and people head columns with years. Either row could be data too.
"""

from __future__ import annotations

import re
from enum import Enum, auto

import numpy as np

from symsvd._cli.tables.cells import are_consecutive
from symsvd._cli.tables.delimiters import LONG_COLUMN

_INTEGER = re.compile(r"[+-]?\d+")
_YEARS = range(1900, 2100)
# A first row of at most this many cells, such as 0, 1, is too short to look much like a header.
_NARROW = 2


class FirstRow(Enum):
    """What a first row of numbers is taken for."""

    HEADER = auto()
    DATA = auto()
    # It is read as data, and the user is told so.
    PROBABLY_DATA = auto()
    # The user must say which it is.
    AMBIGUOUS = auto()


class _Notation(Enum):
    """How the cells of a column are written. pandas writes a column of floats with 1.0, and never with 1."""

    INTEGERS = auto()
    FLOATS = auto()
    MIXED = auto()


def classify_first_row(first_row: list[str], later_rows: list[list[str]]) -> FirstRow:
    """Decide what the first row is, from the values below it. The rows are of one length, and have no row names."""
    if not are_consecutive(first_row, starts=(0, *_YEARS)):
        return FirstRow.DATA
    columns = list(zip(*later_rows, strict=True))
    notations = {_notation_of(column) for column in columns}
    counts_from_zero = first_row[0] == "0"
    if counts_from_zero:
        fits_the_data = _count_fits_the_data(first_row, columns, notations)
    else:
        fits_the_data = len(first_row) == 1 or are_consecutive(later_rows[0], starts=_YEARS)

    if not fits_the_data:
        is_header = len(first_row) > _NARROW and notations == {_Notation.FLOATS}
        return FirstRow.HEADER if is_header else FirstRow.AMBIGUOUS
    if counts_from_zero and _Notation.MIXED not in notations:
        return FirstRow.PROBABLY_DATA
    return FirstRow.DATA


def _notation_of(column: tuple[str, ...]) -> _Notation:
    integers = [cell for cell in column if _INTEGER.fullmatch(cell)]
    if not integers:
        return _Notation.FLOATS
    return _Notation.INTEGERS if len(integers) == len(column) else _Notation.MIXED


def _count_fits_the_data(first_row: list[str], columns: list[tuple[str, ...]], notations: set[_Notation]) -> bool:
    """Tell whether 0, 1, 2 is a natural first row of data above these columns."""
    if _Notation.FLOATS in notations and _Notation.MIXED not in notations:
        return False
    if len(columns[0]) >= LONG_COLUMN:
        return _fits_long_columns(first_row, columns)
    if _Notation.MIXED in notations or len(first_row) <= _NARROW:
        return True
    return _fits_short_integer_columns(first_row, columns)


def _fits_long_columns(first_row: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Tell whether the table is symmetric, or its first column rises, or it is narrow and has such values again."""
    try:
        values = np.array([[cell.replace(",", ".") for cell in column] for column in columns], dtype=float)
    except ValueError:
        # The faulty cell is reported when the table is read.
        return True
    first_values = np.arange(len(first_row))
    is_rising = np.all(np.diff(values[0], prepend=0) > 0)
    is_in_range = np.all((values.min(axis=1) <= first_values) & (first_values <= values.max(axis=1)))
    return bool(_is_symmetric(first_row, columns) or is_rising or (len(first_row) <= _NARROW and is_in_range))


def _fits_short_integer_columns(first_row: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Tell whether the integers are small, or the second row is evenly spaced, or the table is symmetric."""
    values = np.array(columns, dtype=float)
    are_small = np.abs(values).max() <= 2 * len(first_row)
    is_evenly_spaced = not np.diff(values[:, 0], 2).any()
    return bool(are_small or is_evenly_spaced or _is_symmetric(first_row, columns))


def _is_symmetric(first_row: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Tell whether the first column repeats the first row."""
    return list(columns[0]) == first_row[1:]
