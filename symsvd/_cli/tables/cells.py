"""What a cell is: a number, a missing value or a label."""

from __future__ import annotations

import re


def _number_pattern(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}'’\u202f\xa0 ]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{point}]\d*)?|[{point}]\d+)([eEdD][+-]?\d+)?", re.ASCII)


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
MISSING = re.compile(r"[+-]?(nan|inf(inity)?|∞)|<?n/?a>?|null|none|#(n/a|[a-z/0]+[!?])|[-?.]+", re.I)
# Such as 1.2.3, 5%, 1O, O.5 or 1_000_000: a number with a fault is never taken for a name. A date or a time is.
MISTYPED = re.compile(
    r"(?!.*\d([-/:]\d|\.\d\d?\.\d\d))"
    r"(\W*\d[\W\d]*\w?[\W\d]*|-?\w[.,]\d+(?<!^[xXV].\d)|[+-]?\d{1,3}(_\d{3})+(\.\d+)?)"
)


def is_number(cell: str) -> bool:
    return not cell.endswith(",") and any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def has_number(cells: list[str]) -> bool:
    return any(map(is_number, cells))


def is_label(cell: str) -> bool:
    return bool(cell) and not (is_number(cell) or MISSING.fullmatch(cell) or MISTYPED.fullmatch(cell[:60]))


def are_consecutive(cells: list[str], starts: tuple[int, ...] | range = (0, 1)) -> bool:
    """Whether the cells are consecutive integers from one of `starts`."""
    return bool(cells) and any(all(cell == str(i) for i, cell in enumerate(cells, s)) for s in starts)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def shortened(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


def listed(cells: list[str]) -> str:
    names = [shortened(cell) for cell in cells if cell]
    return ", ".join(names if len(names) <= 6 else [*names[:3], "...", names[-1]])
