"""The columns that a user picks, by heading or by number from 1, as in `a,b`, `2-5` and `-label`."""

from __future__ import annotations

import csv
import difflib
import re
from typing import NamedTuple

from symsvd._cli.tables.table import INDEX_HEADINGS, Layout
from symsvd._cli.tables.wording import counted, listed
from symsvd._errors import SymsvdError, printable

_NUMBER_OR_RANGE = re.compile(r"(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?")


class Picks(NamedTuple):
    """A choice of columns. A selector is a heading, a number or a range of numbers."""

    selectors: tuple[str, ...]
    # Whether the selectors name the columns to leave out.
    is_all_but: bool = False

    @classmethod
    def parse(cls, text: str) -> Picks:
        """Read selectors with commas between them. Either all start with a minus sign, or none does."""
        typed = [selector.strip() for selector in next(csv.reader([text], skipinitialspace=True), [])]
        excluding = [selector for selector in typed if selector.startswith("-")]
        selectors = tuple(selector.removeprefix("-") for selector in typed)
        is_mixed = 0 < len(excluding) < len(typed)
        if not selectors or not all(selectors) or is_mixed:
            raise SymsvdError(printable(f'"{text}": name the columns to take, as a,b, or those to leave out, as -a,-b'))
        return cls(selectors, is_all_but=bool(excluding))

    @property
    def names(self) -> list[str]:
        """The selectors that can only be headings."""
        return [selector for selector in self.selectors if not _NUMBER_OR_RANGE.fullmatch(selector)]

    def columns(self, layout: Layout) -> list[int]:
        """Find the positions of the picked columns, counted from 0."""
        picked = [column for selector in self.selectors for column in _columns_selected(selector, layout)]
        if self.is_all_but:
            picked = [column for column in layout.value_columns if column not in picked]
        _refuse_index_column(picked, layout)
        if not picked:
            raise SymsvdError(f"{layout.sheet.name}: no column is left")
        return picked


def _refuse_index_column(picked: list[int], layout: Layout) -> None:
    """Refuse row names without a proper heading, which someone who counts only the values would pick by mistake."""
    column = layout.row_name_column
    if column is None or column not in picked:
        return
    if layout.headings and layout.headings[column] in INDEX_HEADINGS:
        values = f"{layout.first_value_column + 1}-{layout.width}"
        raise SymsvdError(f"{layout.sheet.name}: column {column + 1} holds row names, and the values are {values}")


def _columns_selected(selector: str, layout: Layout) -> list[int]:
    """Find the columns of one selector: by an exact heading, then by a heading in another case, then by number."""
    table_name = layout.sheet.name
    headings = layout.headings
    if headings.count(selector) > 1:
        raise SymsvdError(printable(f"{table_name} has several columns called {selector}: pick one by its number"))
    if selector in headings:
        return [headings.index(selector)]
    in_any_case = [column for column, heading in enumerate(headings) if heading.casefold() == selector.casefold()]
    if len(in_any_case) == 1:
        return in_any_case
    numbered = _columns_numbered(selector, layout)
    if numbered:
        return numbered
    if in_any_case:
        choices = listed(headings[column] for column in in_any_case)
        raise SymsvdError(printable(f"{table_name} has the columns {choices}, and each could be {selector}"))
    raise SymsvdError(printable(f"{table_name} has no column called {selector}: {_hint_for(selector, headings)}"))


def _columns_numbered(selector: str, layout: Layout) -> list[int]:
    """Find the columns of a number or a range, if any.

    Where headings are numbers that could be positions too, a number is always a heading.
    """
    bounds = _NUMBER_OR_RANGE.fullmatch(selector)
    if not bounds:
        return []
    first = int(bounds["first"])
    last = int(bounds["last"] or first)
    numbers = range(first, last + 1)
    headings = layout.headings
    if any(str(position) in headings for position in range(layout.width + 1)):
        are_all_headings = all(str(number) in headings for number in numbers)
        return [headings.index(str(number)) for number in numbers] if are_all_headings else []
    if not 1 <= first <= last <= layout.width:
        column_count = counted(layout.width, "column")
        raise SymsvdError(f"{layout.sheet.name} has no column {selector}: it has {column_count}, counted from 1")
    return [number - 1 for number in numbers]


def _hint_for(unknown_heading: str, headings: list[str]) -> str:
    if not headings:
        return "it has no header"
    closest = difflib.get_close_matches(unknown_heading, headings, n=1)
    return f"did you mean {closest[0]}?" if closest else f"it has {listed(headings)}"
