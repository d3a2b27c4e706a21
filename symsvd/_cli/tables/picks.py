"""Columns by name or by number from 1, as in `a,b`, `2-5` and `-label`."""

from __future__ import annotations

import csv
import difflib
import re
from typing import NamedTuple

from symsvd._cli.tables.cells import counted, listed
from symsvd._cli.tables.sheet import INDEX_HEADINGS, Layout
from symsvd._errors import SymsvdError, printable

_NUMBERS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


class Picks(NamedTuple):
    items: tuple[str, ...]
    is_all_but: bool = False

    @classmethod
    def of(cls, text: str) -> Picks:
        items = [own.strip() for own in next(csv.reader([text], skipinitialspace=True), [])]
        signs = {own.startswith("-") for own in items}
        if len(signs) != 1 or not all(own.removeprefix("-") for own in items):
            raise SymsvdError(printable(f'"{text}": name the columns to take, as a,b, or those to leave out, as -a,-b'))
        return cls(tuple(own.removeprefix("-") for own in items), signs.pop())

    @property
    def names(self) -> list[str]:
        return [own for own in self.items if not _NUMBERS.fullmatch(own)]

    def columns(self, layout: Layout) -> list[int]:
        named = [column for item in self.items for column in _columns(item, layout)]
        found = [n for n in range(layout.first, layout.width) if n not in named] if self.is_all_but else named
        is_index = layout.headings and layout.headings[layout.first - 1] in INDEX_HEADINGS
        if layout.has_row_names and layout.first - 1 in found and is_index:
            values = f"{layout.first + 1}-{layout.width}"
            raise SymsvdError(
                f"{layout.sheet.name}: column {layout.first} holds row names, and the values are {values}"
            )
        if not found:
            raise SymsvdError(f"{layout.sheet.name}: no column is left")
        return found


def _columns(item: str, layout: Layout) -> list[int]:
    """Where headings are numbers that could be places too, a number is always a heading."""
    name, headings = layout.sheet.name, layout.headings
    if headings.count(item) > 1:
        raise SymsvdError(printable(f"{name} has several columns called {item}: pick one by its number"))
    alike = [n for n, own in enumerate(headings) if own.casefold() == item.casefold()]
    if item in headings or len(alike) == 1:
        return [headings.index(item)] if item in headings else alike
    if (found := _NUMBERS.fullmatch(item)) and any(str(n) in headings for n in range(layout.width + 1)):
        wanted = range(int(found[1]), int(found[2] or found[1]) + 1)
        if wanted and all(str(own) in headings for own in wanted):
            return [headings.index(str(own)) for own in wanted]
    elif found:
        if not 1 <= int(found[1]) <= int(found[2] or found[1]) <= layout.width:
            raise SymsvdError(f"{name} has no column {item}: it has {counted(layout.width, 'column')}, counted from 1")
        return list(range(int(found[1]) - 1, int(found[2] or found[1])))
    if alike:
        choices = listed([headings[n] for n in alike])
        raise SymsvdError(printable(f"{name} has the columns {choices}, and each could be {item}"))
    close = difflib.get_close_matches(item, headings, 1)
    hint = f"did you mean {close[0]}?" if close else f"it has {listed(headings)}" if headings else "it has no header"
    raise SymsvdError(printable(f"{name} has no column called {item}: {hint}"))
