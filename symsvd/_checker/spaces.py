"""Spaces. Each is named by its size, and two match only if their names do."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import prod
from typing import Any


class Member(str):
    """Which member of a family is meant, such as `v:V`: an index or a number from 1, and how many there are."""

    @classmethod
    def of(cls, name: str | int, count: str) -> Member:
        return cls(f"{name}:{count}")

    @property
    def name(self) -> str:
        return self.partition(":")[0]

    @property
    def last(self) -> Space:
        return Space(self.partition(":")[2])


Renaming = Mapping[Member, Member]
# In the symbol of a size that depends on a member, such as `d@v:V`.
_OF_A_MEMBER = re.compile(r"@([^:+*@]*:[^+*@]+)")


def members_in(size: str) -> frozenset[Member]:
    return frozenset(map(Member, _OF_A_MEMBER.findall(size)))


def with_members(size: str, renaming: Renaming) -> str:
    return _OF_A_MEMBER.sub(lambda found: "@" + renaming.get(Member(found[1]), found[1]), size)


def name_in(key: str) -> str:
    """Without its members."""
    return key.partition("@")[0]


def members_of_key(key: str) -> list[Member]:
    return list(map(Member, key.split("@")[1:]))


def key_with(name: str, members: Iterable[str]) -> str:
    return "@".join([name, *members])


def difference(symbol: str) -> tuple[str, int]:
    """k and 1, of the symbol for k - 1. Any other is itself, less 0."""
    whole, _, less = symbol.partition(LESS) if "@" not in symbol else (symbol, "", "")
    return whole, int(less or 0)


def family_of(symbol: str) -> Space:
    """One symbol for the sizes of all members."""
    return Space(re.sub(r"@[^:]*", "@", symbol))


class Space(str):
    """A symbol, a whole number, or a sum of products of those, such as `1+p*p`. Each size has one spelling."""

    # Each product of symbols in the size, with its count.
    terms: Mapping[tuple[str, ...], int]

    def __new__(cls, written: str) -> Space:
        counts: Counter[tuple[str, ...]] = Counter()
        for term in written.split("+"):
            factors = term.split("*")
            symbols = tuple(sorted(factor for factor in factors if not factor.isdigit()))
            counts[symbols] += prod(int(factor) for factor in factors if factor.isdigit())
        terms = dict(sorted(counts.items(), key=lambda item: (len(item[0]), item[0])))
        products = ([str(n)] * (n != 1 or not symbols) + list(symbols) for symbols, n in terms.items())
        space = super().__new__(cls, "+".join(map("*".join, products)))
        space.terms = terms
        return space

    @property
    def symbols(self) -> set[Space]:
        return {family_of(difference(symbol)[0]) for factors in self.terms for symbol in factors}

    @property
    def is_simple(self) -> bool:
        """Whether it is one symbol or one number."""
        return self.isdigit() or self.terms == {(self,): 1}

    @property
    def written(self) -> str:
        plain = _OF_A_MEMBER.sub(lambda found: "_" + Member(found[1]).name, self)
        return plain.replace("+", " + ").replace(LESS, " - ")

    def times(self, other: Space) -> Space:
        return Space("+".join(f"{a}*{b}" for a in self.split("+") for b in other.split("+")))

    def dimension(self, sizes: Mapping[Any, int]) -> int:
        """A member has the size of its family, unless it has one of its own."""

        def size(symbol: str) -> int:
            whole, less = difference(symbol)
            return sizes[whole if whole in sizes else family_of(whole)] - less

        return sum(n * prod(map(size, factors)) for factors, n in self.terms.items())


ONE = Space("1")
# A difference such as k - 1 is a symbol of its own, with this between its parts.
LESS = "#less#"
Shape = tuple[Space, Space]


def direct_sum(*spaces: Space) -> Space:
    return Space("+".join(spaces))
