"""Puts counts and cells into the messages about a table."""

from __future__ import annotations

from collections.abc import Iterable

_LONGEST_CELL = 40
_LONGEST_LIST = 6
_ELLIPSIS = "..."


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 row" and "2 rows"."""
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def shortened(text: str) -> str:
    """Cut a long text short, and end it with an ellipsis."""
    if len(text) <= _LONGEST_CELL:
        return text
    return text[: _LONGEST_CELL - len(_ELLIPSIS)] + _ELLIPSIS


def listed(cells: Iterable[str]) -> str:
    """Join the cells that are not empty with commas. Of a long list, show the first three and the last."""
    shown = [shortened(cell) for cell in cells if cell]
    if len(shown) > _LONGEST_LIST:
        shown = [*shown[:3], _ELLIPSIS, shown[-1]]
    return ", ".join(shown)
