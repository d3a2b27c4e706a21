"""Finds what separates the cells in a table of numbers that does not state its delimiter."""

from __future__ import annotations

import csv
import re
from enum import Enum, auto

from symsvd._cli.tables.cells import has_number, is_number
from symsvd._cli.tables.sheet import Row, Sheet, split_at_spaces

# Of two that fit equally well, the earlier is taken.
_DELIMITERS = "\t;|, "
_SAMPLED_LINES = 20
_NUMBER_WITH_DECIMAL_COMMA = re.compile(r"\s*[+-]?\d+(,\d+([eE][+-]?\d+)?)?")
# A column with this many rows was saved by a program, and is no small matrix that someone typed.
LONG_COLUMN = 10
_FEWEST_DISTINCT_DECIMALS = 5
# In 3,1415927 so few digits before the comma and so many after it suggest one number.
_MOST_WHOLE_DIGITS = 3
_FEWEST_FRACTION_DIGITS = 7


class CommaRole(Enum):
    """What the commas in a table mean."""

    DELIMITER = auto()
    # A line such as 1,5 is two integers. The user is told, since it could have been one number.
    BETWEEN_INTEGERS = auto()
    # A line such as 1,5 is one number.
    DECIMAL_MARK = auto()


def find_delimiter(lines: list[str]) -> str:
    """Choose the delimiter that leaves the least text in the last rows, which are far from any title."""
    with_digits = [line.rstrip(" ") for line in lines if re.search(r"\d", line)]
    later_half = with_digits[len(with_digits) // 2 :]
    sample = later_half[-_SAMPLED_LINES:]
    text_counts = {}
    for delimiter in _DELIMITERS:
        text_count = _count_text_cells(sample, delimiter)
        if text_count is not None:
            text_counts[delimiter] = text_count
    if "\t" in text_counts and any(re.search(r"\d\t\t+[-\d]", line) for line in sample):
        # Two tabs enclose an empty cell, which splitting at white space would hide.
        text_counts.pop(" ", None)
    return min(text_counts, key=text_counts.__getitem__, default="\t")


def _count_text_cells(lines: list[str], delimiter: str) -> int | None:
    """Count the cells that are not numbers. Return None unless half of the rows have several cells and a number."""
    if delimiter == " ":
        rows = [split_at_spaces(line) for line in lines]
    else:
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return None
    rows = [[cell.strip() for cell in row] for row in rows]
    split_rows = [row for row in rows if len(row) > 1 and has_number(row)]
    if len(split_rows) < len(rows) / 2:
        return None
    cells = [cell for row in rows for cell in row]
    if delimiter == ",":
        # In 1,5 200,5 the space separates cells; it does not group the digits of 5 200.
        cells = [cell.replace(" ", "_") for cell in cells]
    return sum(1 for cell in cells if cell and not is_number(cell))


def role_of_commas(sheet: Sheet, rows: list[Row]) -> CommaRole:
    """Decide whether rows that were split at commas are in fact one column with decimal commas.

    1,5 on every line may as well be two columns of integers, so it takes two other signs. With one, it is refused.
    """
    start = next((index for index, row in enumerate(rows) if is_number(row.cells[0])), 0)
    row_above = rows[start - 1] if start > 0 else None
    data = rows[start:]
    if not all(_NUMBER_WITH_DECIMAL_COMMA.fullmatch(row.text) for row in data):
        return CommaRole.DELIMITER
    pairs = [row for row in data if row.width == 2]
    has_two_headings = row_above is not None and len(row_above.cells) == 2
    if not pairs or has_two_headings:
        return CommaRole.DELIMITER

    has_one_heading = row_above is not None and row_above.line + 1 == data[0].line
    is_uneven = len(pairs) < len(data)
    # These two count as one sign, since together they could still be a title and a ragged row.
    signs = [has_one_heading or is_uneven, *_signs_of_decimals(pairs)]
    has_minus_zero = any(row.cells[0] == "-0" for row in pairs)
    if signs.count(True) > 1 or has_minus_zero:
        return CommaRole.DECIMAL_MARK
    if any(signs) or _look_like_fixed_decimals([row.cells[1] for row in pairs]):
        remark = next((f" (row {row.line} has no comma)" for row in data if row.width == 1), "")
        cause = f"{pairs[0].text} may be one number with a decimal comma or two columns{remark}"
        raise sheet.error(pairs[0], 0, f'{cause}; add a first line "sep=;" for one or "sep=," for two')
    return CommaRole.BETWEEN_INTEGERS


def _signs_of_decimals(pairs: list[Row]) -> list[bool]:
    """Test the digits on both sides of the commas for three signs that they are one number."""
    wholes = [row.cells[0] for row in pairs]
    fractions = [row.cells[1] for row in pairs]
    has_leading_zero = any(re.match(r"0\d", fraction) for fraction in fractions)
    are_below_one = len(pairs) > 2 and set(wholes) == {"0"} and min(map(len, fractions)) > 1
    are_wholes_short = max(map(len, wholes)) <= _MOST_WHOLE_DIGITS
    are_fractions_long = min(map(len, fractions)) >= _FEWEST_FRACTION_DIGITS
    return [has_leading_zero, are_below_one, are_wholes_short and are_fractions_long]


def _look_like_fixed_decimals(fractions: list[str]) -> bool:
    """Tell whether a long column has many values with one number of digits, as 3,5 and 7,0 have."""
    have_one_length = len(set(map(len, fractions))) == 1
    return len(fractions) >= LONG_COLUMN and have_one_length and len(set(fractions)) >= _FEWEST_DISTINCT_DECIMALS
