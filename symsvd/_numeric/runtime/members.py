"""Gives numbers to the members in keys and formulas, so that w_v becomes w_1, w_2 and so on."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping

from symsvd._checker.spaces import Key, Member, Space, members_of_key, renamed_key
from symsvd._numeric.runtime.plan import Formula

# How many members there are, by the size that counts them.
Counts = Mapping[Space, int]
# For each member that is named by an index, a member that is named by its number.
Numbering = Mapping[Member, Member]


def members_among(keys: Iterable[Key]) -> list[Member]:
    """List the members of some keys, each once."""
    return list(dict.fromkeys(member for key in keys for member in members_of_key(key)))


def numberings(members: Iterable[Member], counts: Counts, fixed: Numbering | None = None) -> Iterator[Numbering]:
    """Yield each way to number the members that agrees with the fixed numbering. The last member runs fastest."""
    fixed = fixed or {}
    free = [member for member in dict.fromkeys(members) if member not in fixed]
    choices = [_all_members(member.last, counts) for member in free]
    for choice in itertools.product(*choices):
        yield {**fixed, **dict(zip(free, choice, strict=True))}


def _all_members(count: Space, counts: Counts) -> list[Member]:
    return [Member(number, count) for number in range(1, counts[count] + 1)]


def numbered_keys(keys: Iterable[Key], counts: Counts, fixed: Numbering | None = None) -> tuple[Key, ...]:
    """List the keys for every numbering of their members that agrees with the fixed one."""
    return tuple(
        renamed_key(key, numbering) for key in keys for numbering in numberings(members_of_key(key), counts, fixed)
    )


def formula_at(formula: Formula, numbering: Numbering) -> Formula:
    """Make the formula that takes the values of these numbered members."""
    return Formula(tuple(renamed_key(key, numbering) for key in formula.needs), formula.function)
