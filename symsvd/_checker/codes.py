"""Reads back the codes by which stored files spell names, sizes, members and keys. The text is not trusted."""

from __future__ import annotations

import re
from functools import reduce
from math import prod

from symsvd._checker.names import variant
from symsvd._checker.spaces import Key, Member, SizeProduct, SizeSymbol, Space, key_with

_LONGEST_SIZE = 200
_NUMBER = re.compile(r"[1-9][0-9]{0,8}")
_SIZE_NAME = re.compile(r"(?P<name>[A-Za-z][A-Za-z0-9_#]*?)(?:#less#(?P<less>[1-9][0-9]{0,8}))?")
_INDEX = re.compile(r"[A-Za-z?~][A-Za-z0-9_#?~]{0,39}")


def not_allowed(code: str) -> ValueError:
    return ValueError(f"{code[:40]!r} is not allowed here")


def read_name(code: str) -> str:
    """Read a name. Each `#` in it starts the mark of a variant."""
    typed, *marks = code.split("#")
    return reduce(variant, marks, typed)


def read_key(code: str) -> Key:
    """Read a name with its members, such as `w@v:V`."""
    name, *members = code.split("@")
    return key_with(read_name(name), map(read_member, members))


def read_member(code: str) -> Member:
    """Read an index or a number, with the count of its family: `v:V` or `2:V`."""
    label, _, count = code.partition(":")
    last = Space.of_number(int(count)) if _NUMBER.fullmatch(count) else Space.named(*_read_plain_symbol(count))
    if _NUMBER.fullmatch(label):
        return Member(int(label), last)
    if not _INDEX.fullmatch(label):
        raise not_allowed(code)
    return Member(read_name(label), last)


def read_space(code: str) -> Space:
    """Read a size. It is positive, because each of its factors is."""
    if len(code) > _LONGEST_SIZE:
        raise not_allowed(code)
    return Space.of_terms(_read_term(term) for term in code.split("+"))


def _read_term(code: str) -> tuple[SizeProduct, int]:
    """Read one term of a size, such as `2*p*p`, as its symbols and its coefficient."""
    factors = code.split("*")
    numbers = [int(factor) for factor in factors if _NUMBER.fullmatch(factor)]
    symbols = [_read_symbol(factor) for factor in factors if not _NUMBER.fullmatch(factor)]
    return tuple(symbols), prod(numbers)


def _read_symbol(code: str) -> SizeSymbol:
    """Read a named size that may belong to a member, such as `d@v:V`."""
    name, has_member, member = code.partition("@")
    symbol = _read_plain_symbol(name)
    if not has_member:
        return symbol
    if symbol.less:
        raise not_allowed(code)
    return SizeSymbol(symbol.name, read_member(member))


def _read_plain_symbol(code: str) -> SizeSymbol:
    """Read a named size with no member: `N`, or `k#less#1` for k - 1."""
    parts = _SIZE_NAME.fullmatch(code)
    if not parts:
        raise not_allowed(code)
    return SizeSymbol(read_name(parts["name"]), less=int(parts["less"] or 0))
