"""The sizes of matrices, and the members of families that a size or a value can depend on.

A size is symbolic: `N`, `3`, `1 + p*p`, `k - 1`, or `d_v` for the member v of a family. Two sizes match only if they
are the same expression, so `N` never matches `M`.

Each size and member has a `code`, which is how stored files spell it. Codes also put them in order. The normal form of
a polynomial depends on that order, and stored certificates on the normal form, so a code must never change.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, total_ordering
from math import prod
from typing import Any, NamedTuple

# The names that the checker gives to members start with one of these, as no typed name does.
INSIDE_A_SUM = "~"
PLACEHOLDER = "?"


class Member(NamedTuple):
    """One member of a family of `last` members. `label` is the index that picks it, or its number from 1."""

    label: str | int
    last: Space

    @property
    def name(self) -> str:
        return self.label if isinstance(self.label, str) else str(self.label)

    @property
    def is_bound(self) -> bool:
        """Tell whether a sum binds it, so that its name is the checker's choice and not the author's."""
        return self.name.startswith((INSIDE_A_SUM, PLACEHOLDER))

    @property
    def number(self) -> int:
        """Return its number from 1. It must have one."""
        assert isinstance(self.label, int)
        return self.label

    @property
    def code(self) -> str:
        return f"{self.label}:{self.last.code}"

    def __lt__(self, other: Any) -> bool:
        return bool(self.code < other.code)

    def __gt__(self, other: Any) -> bool:
        return bool(self.code > other.code)


Renaming = Mapping[Member, Member]
# The label of a member that stands for all of its family.
_ANY_MEMBER = ""


class MemberKey(NamedTuple):
    """The value that a name has for some members, such as w_v, or K_ts for the members 1 and 2."""

    name: str
    members: tuple[Member, ...]

    def __str__(self) -> str:
        return "_".join([self.name, *(member.name for member in self.members)])


# What a value is looked up by. A value that belongs to no member has just its name.
Key = str | MemberKey


def key_with(name: str, members: Iterable[Member]) -> Key:
    listed = tuple(members)
    return MemberKey(name, listed) if listed else name


def name_in(key: Key) -> str:
    return key.name if isinstance(key, MemberKey) else key


def members_of_key(key: Key) -> tuple[Member, ...]:
    return key.members if isinstance(key, MemberKey) else ()


def renamed_key(key: Key, renaming: Renaming) -> Key:
    """Return the key of the same name at other members."""
    if not isinstance(key, MemberKey):
        return key
    return MemberKey(key.name, tuple(renaming.get(member, member) for member in key.members))


def key_code(key: Key) -> str:
    """Spell a key as stored files do."""
    return "@".join([name_in(key), *(member.code for member in members_of_key(key))])


class SizeSymbol(NamedTuple):
    """A named size, such as `N`; the size of one member, such as `d_v`; or a name less a number, such as `k - 1`."""

    name: str
    member: Member | None = None
    less: int = 0

    @property
    def key(self) -> Key:
        """Return the key of the named size, without what is subtracted from it."""
        return key_with(self.name, [self.member] if self.member else [])

    @property
    def whole(self) -> Space:
        """Return the named size, without what is subtracted from it."""
        return Space.named(self.name, self.member)

    @property
    def code(self) -> str:
        return key_code(self.key) + (f"#less#{self.less}" if self.less else "")

    def __str__(self) -> str:
        return f"{self.key} - {self.less}" if self.less else str(self.key)


# The symbols that one term of a size multiplies.
SizeProduct = tuple[SizeSymbol, ...]


@total_ordering
class Space:
    """A size: a sum of products of symbols, each with a positive whole coefficient.

    Equal sizes are one object, so they compare and hash quickly. Make one with `named`, `of_number` or `of_terms`.
    """

    def __init__(self, terms: Mapping[SizeProduct, int]) -> None:
        self.terms = terms
        self.members = frozenset(symbol.member for symbol in self.factors if symbol.member)
        self.code = self.spelled(lambda symbol: symbol.code, "+", "*")

    @staticmethod
    def named(name: str, member: Member | None = None, less: int = 0) -> Space:
        return _unique_space((((SizeSymbol(name, member, less),), 1),))

    @staticmethod
    def of_number(number: int) -> Space:
        return _unique_space((((), number),))

    @staticmethod
    def of_word(word: str) -> Space:
        """Make the size that an author typed as one word, which is a name or a whole number."""
        return Space.of_number(int(word)) if word.isdigit() else Space.named(word)

    @staticmethod
    def of_terms(terms: Iterable[tuple[SizeProduct, int]]) -> Space:
        """Add up products of symbols, each with its coefficient."""
        counts: Counter[SizeProduct] = Counter()
        for factors, coefficient in terms:
            counts[tuple(sorted(factors, key=lambda symbol: symbol.code))] += coefficient
        ordered = sorted(counts, key=lambda factors: (len(factors), [symbol.code for symbol in factors]))
        return _unique_space(tuple((factors, counts[factors]) for factors in ordered))

    @cached_property
    def is_number(self) -> bool:
        return not any(self.terms)

    def __int__(self) -> int:
        """Return the size as a number. It must be one."""
        assert self.is_number
        return self.terms[()]

    @cached_property
    def symbol(self) -> SizeSymbol | None:
        """Return the symbol, if the size is nothing else."""
        match list(self.terms.items()):
            case [((symbol,), 1)]:
                return symbol
        return None

    @property
    def is_simple(self) -> bool:
        """Tell whether it is one symbol or one number."""
        return self.is_number or self.symbol is not None

    @property
    def is_plain(self) -> bool:
        """Tell whether it is one number, or one name with no member and nothing subtracted."""
        return self.is_number or (self.symbol is not None and self.symbol.member is None and not self.symbol.less)

    @property
    def factors(self) -> list[SizeSymbol]:
        """List the symbols of all its terms."""
        return list(itertools.chain(*self.terms))

    @property
    def symbols(self) -> set[Space]:
        """Collect the sizes that must be given to work it out. One stands for all the members of a family."""
        return {symbol.whole.family for symbol in self.factors}

    @cached_property
    def family(self) -> Space:
        """Return one size that stands for those of all the members."""
        return self.renamed({member: Member(_ANY_MEMBER, member.last) for member in self.members})

    def renamed(self, renaming: Renaming) -> Space:
        """Return the size at other members."""
        if self.members.isdisjoint(renaming):
            return self

        def moved(symbol: SizeSymbol) -> SizeSymbol:
            return symbol._replace(member=renaming.get(symbol.member, symbol.member)) if symbol.member else symbol

        return Space.of_terms((tuple(map(moved, factors)), count) for factors, count in self.terms.items())

    def times(self, other: Space) -> Space:
        pairs = itertools.product(self.terms.items(), other.terms.items())
        return Space.of_terms((left + right, count * other_count) for (left, count), (right, other_count) in pairs)

    def dimension(self, sizes: Mapping[Space, int]) -> int:
        """Work the size out. A member has the size of its family, unless it is given one to itself."""

        def value(symbol: SizeSymbol) -> int:
            whole = symbol.whole
            return sizes[whole if whole in sizes else whole.family] - symbol.less

        return sum(count * prod(map(value, factors)) for factors, count in self.terms.items())

    def substituted(self, sizes: Mapping[str, Space]) -> Space:
        """Put a named size in the place of each name. What is subtracted from the name stays."""

        def replaced(symbol: SizeSymbol) -> SizeSymbol:
            new = sizes[symbol.name].symbol if symbol.name in sizes else None
            return new._replace(less=symbol.less) if new else symbol

        return Space.of_terms((tuple(map(replaced, factors)), count) for factors, count in self.terms.items())

    def spelled(self, spell: Callable[[SizeSymbol], str], plus: str, times: str) -> str:
        """Write the size in some language, given how that writes a symbol, a sum and a product."""
        products = []
        for factors, coefficient in self.terms.items():
            numbers = [] if factors and coefficient == 1 else [str(coefficient)]
            products.append(times.join([*numbers, *map(spell, factors)]))
        return plus.join(products)

    @property
    def written(self) -> str:
        """Write the size as a problem file does."""
        return self.spelled(str, " + ", "*")

    def __str__(self) -> str:
        return self.written

    def __repr__(self) -> str:
        return f"<size {self}>"

    def __lt__(self, other: Space) -> bool:
        return self.code < other.code

    def __reduce__(self) -> tuple[Any, ...]:
        return Space.of_terms, (tuple(self.terms.items()),)


_SPACES: dict[tuple[tuple[SizeProduct, int], ...], Space] = {}


def _unique_space(terms: tuple[tuple[SizeProduct, int], ...]) -> Space:
    """Return the one object for these terms, also where two threads ask at once."""
    return _SPACES.get(terms) or _SPACES.setdefault(terms, Space(dict(terms)))


ONE = Space.of_number(1)
Shape = tuple[Space, Space]


def direct_sum(*spaces: Space) -> Space:
    """Add sizes, as for blocks that are put one below the other."""
    return Space.of_terms(term for space in spaces for term in space.terms.items())
