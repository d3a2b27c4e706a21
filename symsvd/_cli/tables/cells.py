"""Tells what a cell is: a number, a missing value or a label."""

from __future__ import annotations

import re
from collections.abc import Iterable


def _number_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    whole_part = rf"(\d+|[1-9]\d{{0,2}}([{thousands_mark}'’\u202f\xa0 ]\d{{3}})+)"
    mantissa = rf"({whole_part}([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
    # Fortran writes an exponent with a D.
    exponent = r"([eEdD][+-]?\d+)?"
    return re.compile(rf"[+-]?{mantissa}{exponent}", re.ASCII)


NUMBER_BY_DECIMAL_MARK = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
MISSING = re.compile(r"[+-]?(nan|inf(inity)?|∞)|<?n/?a>?|null|none|#(n/a|[a-z/0]+[!?])|[-?.]+", re.IGNORECASE)
# Such as 1.2.3, 5%, 1O, O.5 or 1_000_000. A number with a fault is never taken for a label, but a date or a time is.
MISTYPED_NUMBER = re.compile(
    r"(?!.*\d([-/:]\d|\.\d\d?\.\d\d))"
    r"(\W*\d[\W\d]*\w?[\W\d]*|-?\w[.,]\d+(?<!^[xXV].\d)|[+-]?\d{1,3}(_\d{3})+(\.\d+)?)"
)
# Only this many characters of a cell are matched against that pattern, which is slow on long text.
_LONGEST_MISTYPED_NUMBER = 60


def is_number(cell: str) -> bool:
    """Tell whether the cell is a number, with a decimal point or a decimal comma."""
    return not cell.endswith(",") and any(pattern.fullmatch(cell) for pattern in NUMBER_BY_DECIMAL_MARK.values())


def has_number(cells: list[str]) -> bool:
    return any(map(is_number, cells))


def is_label(cell: str) -> bool:
    """Tell whether the cell is text: not empty, not a missing value, and not a number, even a mistyped one."""
    if not cell or is_number(cell) or MISSING.fullmatch(cell):
        return False
    return not MISTYPED_NUMBER.fullmatch(cell[:_LONGEST_MISTYPED_NUMBER])


def are_distinct(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)


def are_row_names(cells: list[str]) -> bool:
    """Tell whether a column could name the rows: all its cells are labels, and no two are the same."""
    return are_distinct(cells) and all(map(is_label, cells))


def are_consecutive(cells: list[str], starts: Iterable[int] = (0, 1)) -> bool:
    """Tell whether the cells are consecutive integers from one of `starts`."""
    return bool(cells) and any(_count_from(start, cells) for start in starts)


def _count_from(start: int, cells: list[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def includes_in_any_case(cells: Iterable[str], names: Iterable[str]) -> bool:
    """Tell whether every name is among the cells, in upper or lower case."""
    return set(map(str.casefold, names)) <= set(map(str.casefold, cells))
