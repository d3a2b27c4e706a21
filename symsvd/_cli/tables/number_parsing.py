"""Finds how a table writes its numbers, and parses those that pandas does not take.

Those are numbers with thousands separators or Fortran's exponents, and numbers with a fault that must be located.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from symsvd._cli.tables.cells import MISSING, NUMBER_BY_DECIMAL_MARK, is_number
from symsvd._cli.tables.sheet import Row, Sheet
from symsvd._cli.tables.wording import shortened

# For each decimal mark, the mark that then sets off thousands.
_THOUSANDS_MARK = {".": ",", ",": "."}


class NumberFormat(NamedTuple):
    """How a table writes its numbers, with notes that tell the user so."""

    decimal_mark: str
    has_thousands_marks: bool
    notes: list[str]


class ParsedColumns(NamedTuple):
    """An array with the numbers of some columns, and notes on how they were read."""

    numbers: Any
    notes: list[str]


class _Cell(NamedTuple):
    """A cell with its place in the table."""

    row: Row
    column: int
    text: str


class _Evidence(NamedTuple):
    """What a table's cells say about its decimal mark."""

    # For each mark, how many cells are numbers only if it is the decimal mark.
    votes: Counter[str]
    # Whether one of those cells has a thousands mark too.
    shows_thousands_marks: bool
    # For each mark, the first cell in which it could have either meaning, as in 1.234 and 1,234.
    ambiguous: dict[str, _Cell]


def parse_columns(sheet: Sheet, rows: list[Row], columns: Sequence[int]) -> ParsedColumns:
    """Parse the columns cell by cell. Refuse the first cell that is not a finite number."""
    number_format = find_number_format(sheet, rows, columns)
    mark = number_format.decimal_mark
    numbers = [[_parse_cell(sheet, row, column, mark, row is rows[0]) for column in columns] for row in rows]
    return ParsedColumns(np.array(numbers), number_format.notes)


def find_number_format(sheet: Sheet, rows: list[Row], columns: Sequence[int]) -> NumberFormat:
    """Choose one decimal mark for the whole table. 1.234 and 1,234 fit either, so the other cells must decide."""
    marks = _marks_present(rows, columns)
    # Spreadsheets put semicolons between cells where the comma is the decimal mark.
    has_semicolons = sheet.delimiter == ";"
    if not has_semicolons and "," not in marks:
        return NumberFormat(".", has_thousands_marks=False, notes=[])
    if has_semicolons and marks == {","}:
        return NumberFormat(",", has_thousands_marks=False, notes=["decimal commas"])

    evidence = _gather_evidence(rows, columns)
    if evidence.votes:
        [(decimal_mark, _)] = evidence.votes.most_common(1)
    else:
        decimal_mark = "," if has_semicolons and "," in evidence.ambiguous else "."
    has_thousands_marks = evidence.shows_thousands_marks
    ambiguous_cell = evidence.ambiguous.get(_THOUSANDS_MARK[decimal_mark])
    if ambiguous_cell:
        is_surely_point = bool(evidence.votes) and decimal_mark == "." and not has_semicolons
        if not (has_thousands_marks or is_surely_point):
            cause = f"the mark in {ambiguous_cell.text} may set off decimals or thousands"
            advice = "use decimal points and no thousands separators"
            raise sheet.error(ambiguous_cell.row, ambiguous_cell.column, f"{cause}; {advice}")
        has_thousands_marks = True
    return NumberFormat(decimal_mark, has_thousands_marks, _notes_on(decimal_mark, has_thousands_marks, evidence))


def _marks_present(rows: list[Row], columns: Sequence[int]) -> set[str]:
    """Find which of the point and the comma occur in the columns."""
    marks = set()
    for row in rows:
        joined = "".join([row.cells[column] for column in columns if column < len(row.cells)])
        marks |= {mark for mark in ".," if mark in joined}
    return marks


def _cells_in(rows: list[Row], columns: Sequence[int]) -> Iterator[_Cell]:
    for row in rows:
        for column in columns:
            if column < len(row.cells):
                yield _Cell(row, column, row.cells[column])


def _gather_evidence(rows: list[Row], columns: Sequence[int]) -> _Evidence:
    votes: Counter[str] = Counter()
    shows_thousands_marks = False
    ambiguous: dict[str, _Cell] = {}
    for cell in _cells_in(rows, columns):
        possible_marks = [mark for mark, pattern in NUMBER_BY_DECIMAL_MARK.items() if pattern.fullmatch(cell.text)]
        if len(possible_marks) == 1:
            [decimal_mark] = possible_marks
            votes[decimal_mark] += 1
            if _THOUSANDS_MARK[decimal_mark] in cell.text:
                shows_thousands_marks = True
        elif possible_marks and (first_mark := re.search("[.,]", cell.text)):
            ambiguous.setdefault(first_mark[0], cell)
    return _Evidence(votes, shows_thousands_marks, ambiguous)


def _notes_on(decimal_mark: str, has_thousands_marks: bool, evidence: _Evidence) -> list[str]:
    notes = []
    if has_thousands_marks:
        notes.append(f'"{_THOUSANDS_MARK[decimal_mark]}" read as a thousands separator')
    if decimal_mark == ",":
        notes.append("decimal commas")
    elif not evidence.votes and "." in evidence.ambiguous:
        notes.append(f"the point in {evidence.ambiguous['.'].text} read as a decimal point")
    return notes


def _parse_cell(sheet: Sheet, row: Row, column: int, decimal_mark: str, is_first_row: bool) -> float:
    cell = row.cells[column]
    # Between commas, a space does not group the digits of one number.
    has_stray_space = " " in cell and sheet.delimiter == ","
    if has_stray_space or not NUMBER_BY_DECIMAL_MARK[decimal_mark].fullmatch(cell):
        raise sheet.error(row, column, _why_not_a_number(sheet, cell, column, decimal_mark, is_first_row))
    with_plain_exponent = cell.lower().replace("d", "e")
    without_thousands_marks = re.sub(rf"[^\de+\-{decimal_mark}]", "", with_plain_exponent)
    value = float(without_thousands_marks.replace(",", "."))
    if not math.isfinite(value):
        raise sheet.error(row, column, f"{shortened(cell)} is too large for a floating-point number")
    return value


def _why_not_a_number(sheet: Sheet, cell: str, column: int, decimal_mark: str, is_first_row: bool) -> str:
    """Say what is wrong with the cell, and what to do about it."""
    if not cell:
        return "the cell is empty; fill it in or remove the row"
    if MISSING.fullmatch(cell):
        return f'"{shortened(cell)}" is a missing or infinite value; fill it in or remove the row'
    if is_number(cell) and " " not in cell:
        return f'{cell} does not use the decimal mark "{decimal_mark}" of the other cells; use one throughout'
    advice = f"correct it, or leave the column out, as in {sheet.name}:-{column + 1}"
    if is_first_row:
        advice += ", or start the line with # if it is a header"
    return f'"{shortened(cell)}" is not a number; {advice}'
