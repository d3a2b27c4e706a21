"""Spaces are named by their size: a symbol, a whole number, or a sum of products of those."""

from __future__ import annotations

from collections import Counter
from math import prod

from symsvd._checker.algebra import ONE

_Size = Counter[tuple[str, ...]]


def terms(space: str) -> _Size:
    """Each product of symbols in the size, with its count."""
    counts: _Size = Counter()
    for term in space.split("+"):
        factors = term.split("*")
        symbols = tuple(sorted(f for f in factors if not f.isdigit()))
        counts[symbols] += prod(int(f) for f in factors if f.isdigit())
    return counts


def _named(counts: _Size) -> str:
    ordered = sorted(counts.items(), key=lambda item: (len(item[0]), item[0]))
    return "+".join("*".join(([str(n)] if n != 1 or not symbols else []) + list(symbols)) for symbols, n in ordered)


def added(*spaces: str) -> str:
    return _named(terms("+".join(spaces)))


def multiplied(first: str, second: str) -> str:
    return added(*(f"{a}*{b}" for a in first.split("+") for b in second.split("+")))


def symbols(space: str) -> set[str]:
    return {symbol for factors in terms(space) for symbol in factors}


def dimension(space: str, sizes: dict[str, int]) -> int:
    return sum(n * prod(sizes[symbol] for symbol in factors) for factors, n in terms(space).items())


def written(space: str) -> str:
    return space.replace("+", " + ")


def described(shape: tuple[str, str]) -> str:
    """The shape in words, for a message."""
    rows, cols = shape
    if ONE not in shape:
        return f"a matrix in R^({written(rows)} x {written(cols)})"
    if rows == cols:
        return "a scalar"
    space = rows if cols == ONE else cols
    reals = f"R^{space}" if space.isalnum() else f"R^({written(space)})"
    return f"a vector in {reals}" if cols == ONE else f"a row, the transpose of a vector in {reals}"
