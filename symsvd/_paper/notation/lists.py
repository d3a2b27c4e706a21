"""Lists with dots, such as `y_1, …, y_N`."""

from __future__ import annotations

from dataclasses import replace

from symsvd._paper.notation.nodes import DOTS, Name, Node, Row, mapped, names_in, split, without
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import alphabet


def general_item(row: Row) -> tuple[Row, str, str]:
    """The item at an index, that index, and its last value."""
    parts = split(without(row, ",", ";"), DOTS)
    last = parts[-1]
    first = parts[0][: len(last)]
    used = {symbol for name in names_in(last) for symbol in _scripts(name)}
    index = next(own for own in "ijklm" if own not in used) if len(used) < 5 else "i"
    pairs = zip(*([own for name in names_in(item) for own in _scripts(name)] for item in (first, last)), strict=False)
    ends = {end for start, end in pairs if start != end}
    end = min(ends, default="")
    general = _replaced(last, {end: index})
    counted = [own for n in "123" for own in _replaced(last, {end: n})]
    written = _replaced(parts[0], {alphabet.LABEL + n: n for n in "123"})
    if (
        len(parts) != 2
        or not last
        or not written
        or list(written) != counted[: len(written)]
        or len(written) % len(last)
    ):
        raise Unreadable("it has dots that are no list from 1 on")
    return general, index, end


def _scripts(name: Name) -> list[str]:
    return [*(symbol for part in name.below for symbol in part), *name.above]


def _replaced(row: Row, symbols: dict[str, str]) -> Row:
    def changed(node: Node) -> Node:
        if not isinstance(node, Name):
            return node
        below = tuple(tuple(symbols.get(own, own) for own in part) for part in node.below)
        return replace(node, below=below, above=tuple(symbols.get(own, own) for own in node.above))

    return mapped(row, changed)
