"""The scope: the table of what the names of a problem stand for, and of what is assumed of them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeVar, cast

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import INVERSE
from symsvd._checker.letters import Definition, Kind, Letter
from symsvd._checker.names import typed
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Member, Shape, Space
from symsvd._model.abbreviations import Folding
from symsvd._model.bounded_expansion import Work
from symsvd._model.functions import BUILTINS
from symsvd._model.symbols import NEW_SPACE, MapAt, Role, Symbol, UserFunction
from symsvd._syntax.spelling import Spelling
from symsvd._syntax.suggestions import run_together
from symsvd._syntax.tree import (
    NEW_INDEX,
    Call,
    Name,
    Node,
    Relation,
    RestrictedSum,
    Size,
    Sum,
    other_index,
    substituted,
    walk,
)

# The letters that the engine tries, in order, when it needs one more index.
_SPARE_MEMBER_INDICES = "usrtqlmpo"
_SPARE_AXIS_INDICES = "klmjntqabc"

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Assumed:
    """What statements assume: by saying so, or by writing an inverse, a division or a root."""

    positive: frozenset[Letter] = frozenset()
    nonzero: tuple[Poly, ...] = ()
    # The values of functions that were written, and so exist.
    written: tuple[Letter, ...] = ()
    # What writing them assumes, in the author's words.
    listed: tuple[Relation, ...] = ()

    def plus(
        self,
        positive: Iterable[Letter] = (),
        nonzero: Iterable[Poly] = (),
        written: Iterable[Letter] = (),
        listed: Iterable[Relation] = (),
    ) -> Assumed:
        """Add assumptions. If none is new, return this object, which keeps the signs that it has worked out."""
        extended = Assumed(
            self.positive.union(positive),
            _extended(self.nonzero, nonzero),
            _extended(self.written, written),
            _extended(self.listed, listed),
        )
        return self if extended == self else extended

    @cached_property
    def signs(self) -> Signs:
        inverses = frozenset(letter for letter in self.written if INVERSE.argument(letter) is not None)
        return Signs(self.positive, self.nonzero, inverses)


def _extended(values: tuple[_Value, ...], more: Iterable[_Value]) -> tuple[_Value, ...]:
    """Append those of `more` that are new."""
    return values + tuple(value for value in dict.fromkeys(more) if value not in values)


class Scope:
    """The names of a problem, and what is assumed of them.

    A frozen scope cannot be changed. Whatever adds a name or an assumption works in a child of one.
    """

    def __init__(self, text: str, families: frozenset[Space] = frozenset()) -> None:
        # The sizes that count the members of families. An index on any other picks from a vector or a matrix.
        self.families = families
        # The size that each index runs to.
        self.indices: MutableMapping[str, Space] = {}
        # Each symbol for a size, with the least value that it can have.
        self.sizes: MutableMapping[Space, int] = {}
        self.symbols: MutableMapping[str, Symbol] = {}
        self.by_letter: MutableMapping[Letter, Symbol] = {}
        self.functions: MutableMapping[str, UserFunction] = {}
        # The name of a feature map's stack on each set of points that it was declared on.
        self.stacks: MutableMapping[MapAt, str] = {}
        # The letter of each function's value, so that the same value always gets the same letter.
        self.applications: MutableMapping[tuple[Definition, Shape | None], Letter] = {}
        # The author's names for such letters.
        self.aliases: MutableMapping[Letter, str] = {}
        # The name that the engine would have given to a kernel, with the author's. Solvers take either.
        self.former_names: MutableMapping[str, str] = {}
        self._positions: MutableMapping[str, int] = {}
        self.assumed = Assumed()
        self.folding = Folding()
        self.work = Work()
        self.spelling = Spelling()
        # The words of the problem's text, which the engine must not take for the names that it introduces.
        self._reserved = frozenset(re.findall(r"[A-Za-z][A-Za-z0-9]*", text) + re.findall(r"\w+", text))

    # Copies

    def child(self, reserving: Iterable[str] = (), work: Work | None = None) -> Scope:
        """Make a copy that can be changed. It counts its work from 0, unless it is given `work` to add to."""
        return self._copy(dict, work=work or Work(), _reserved=self._reserved.union(reserving))

    def frozen(self) -> Scope:
        """Make a copy that cannot be changed."""
        return self._copy(lambda table: MappingProxyType(dict(table)), _is_frozen=True)

    def trial(self, assumed: Assumed | None = None, work: Work | None = None) -> Scope:
        """Make a scope that shares the names and letters of this one. What is assumed there is not assumed here."""
        return self._copy(lambda table: table, work=work or Work(), assumed=assumed or self.assumed)

    def _copy(self, copy_table: Callable[[Any], Any], **changes: Any) -> Scope:
        """Copy the scope, with each table passed through `copy_table` and some attributes changed."""
        attributes = {
            name: copy_table(value) if isinstance(value, Mapping) else value for name, value in vars(self).items()
        }
        attributes["_is_frozen"] = False
        copy = object.__new__(Scope)
        vars(copy).update(attributes | changes)
        return copy

    def __setattr__(self, name: str, value: object) -> None:
        if vars(self).get("_is_frozen"):
            raise TypeError("a frozen scope cannot be changed: work in its child")
        super().__setattr__(name, value)

    @property
    def signs(self) -> Signs:
        return self.assumed.signs

    # Indices, members and sizes

    def space_of(self, index: str) -> Space:
        """Return the size that the index runs to."""
        return NEW_SPACE if index == NEW_INDEX else self.indices[typed(index)]

    def indices_on(self, space: Space) -> list[str]:
        """List the declared indices that run to this size."""
        if space == NEW_SPACE:
            return [NEW_INDEX]
        return [index for index, last in self.indices.items() if last == space]

    def has_points(self, space: Space) -> bool:
        """Tell whether an index of a vector or a matrix runs over the space, or over that of another member."""
        ranges = (self.space_of(index) for index in self.axes([*self.indices, NEW_INDEX]))
        return any(space.family == index_range.family for index_range in ranges)

    def members(self, indices: Iterable[str]) -> tuple[Member, ...]:
        """Select the indices that pick a member of a family."""
        return tuple(Member(index, self.space_of(index)) for index in indices if self.space_of(index) in self.families)

    def axes(self, indices: Iterable[str]) -> tuple[str, ...]:
        """Select the indices that pick from a vector or a matrix."""
        return tuple(index for index in indices if self.space_of(index) not in self.families)

    def unused_member(self, count: Space, taken: Collection[Member]) -> Member:
        """Return the first member of a family of `count` members that is not taken."""
        members = (Member(index, count) for index in self._endless_indices_on(count))
        return next(member for member in members if member not in taken)

    def _endless_indices_on(self, space: Space) -> Iterator[str]:
        """Yield the declared indices on the space, and then ever more variants of the first."""
        declared = self.indices_on(space)
        yield from declared
        index = declared[0]
        while True:
            index = other_index(index)
            yield index

    def first_members_for(self, members: Iterable[Member], taken: Collection[Member] = ()) -> dict[Member, Member]:
        """Rename the members to the first ones of their families that are not taken."""
        renaming: dict[Member, Member] = {}
        for member in members:
            renaming[member] = self.unused_member(member.last, {*taken, *renaming.values()})
        return renaming

    def add_spare_index(self, space: Space, wanted: int = 2) -> None:
        """Give the space one more index, if it has fewer than derived equations need for their sums."""
        if len(self.indices_on(space)) >= wanted:
            return
        names = [*self.symbols, *self.functions]
        for index in _SPARE_MEMBER_INDICES if space in self.families else _SPARE_AXIS_INDICES:
            if index in self._reserved or self.what_is(index):
                continue
            self.indices[index] = space
            # The new index must not turn the end of a declared name into a subscript.
            if not any(map(self._ends_in_indices, names)):
                return
            del self.indices[index]

    def size_named(self, written: str) -> Space | None:
        """Return the size that has been declared under the name, as N has, or N_t for each member."""
        stem, indices = self.split(written)
        members = self.members(indices)
        if len(members) == len(indices) == 1:
            size_of_member = Space.named(stem, members[0])
            if size_of_member.family in self.sizes:
                return size_of_member
        size = Space.named(written)
        return size if size in self.sizes else None

    # Symbols

    def add(self, symbol: Symbol) -> Symbol:
        """Declare a symbol, or replace the one of its name. Return it with its indices split into members and axes."""
        if not symbol.subscripts:
            indices = symbol.indices
            symbol = replace(symbol, indices=self.axes(indices), members=self.members(indices), subscripts=indices)
        self.symbols[symbol.name] = symbol
        self._positions.setdefault(symbol.name, len(self._positions))
        if symbol.letter is not None:
            self.by_letter[symbol.letter] = symbol
        return symbol

    def position(self, name: str) -> int:
        """Return where the name was declared among the others, or -1 if it was not."""
        return self._positions.get(name, -1)

    def in_order(self, letters: Iterable[Letter]) -> list[Letter]:
        """Sort letters in the order of their declarations."""
        return sorted(letters, key=lambda letter: self.position(letter.name))

    def letters(self, *roles: Role) -> list[Letter]:
        return [letter for letter, symbol in self.by_letter.items() if symbol.role in roles]

    def with_role(self, *roles: Role) -> list[Symbol]:
        return [symbol for symbol in self.symbols.values() if symbol.role in roles]

    def names_with_role(self, *roles: Role) -> set[str]:
        return {symbol.name for symbol in self.with_role(*roles)}

    def map_behind(self, letter: Letter) -> MapAt | None:
        """Return the feature map and the points, if the letter is a matrix of features."""
        symbol = self.symbols.get(letter.name)
        return symbol.stack_of if symbol and letter.kind is Kind.GENERAL else None

    # Names as they are typed

    def what_is(self, name: str) -> str | None:
        """Say in words how the name is in use, or return None if it is free."""
        if name in BUILTINS or name == "sum":
            return "a built-in function"
        if name in self.indices:
            return "an index"
        if Space.named(name) in self.sizes:
            return "a size"
        if name in self.symbols and self.symbols[name].stack_of:
            return "the stack of a feature map"
        if name in self.symbols or name in self.functions:
            return "declared"
        return None

    def unused_name(self, wanted: str) -> str:
        """Choose a name for something that the engine introduces: the wanted one, with a number if that is taken."""
        stem = f"{wanted}_" if wanted[-1].isdigit() else wanted
        candidates = itertools.chain([wanted], (f"{stem}{number}" for number in itertools.count(1)))
        return next(filter(self._is_unused, candidates))

    def _is_unused(self, name: str) -> bool:
        return not (name in self._reserved or self.what_is(name) or self._ends_in_indices(name))

    def _ends_in_indices(self, name: str) -> bool:
        _, indices = self.split(name)
        return bool(indices)

    def split(self, written: str) -> tuple[str, tuple[str, ...]]:
        """Split a typed word into a name, and the declared indices that its last subscripts are made of.

        With the indices i and j, `K_old_ij` gives `K_old` and `("i", "j")`.
        """
        parts = written.split("_")
        indices: tuple[str, ...] = ()
        while len(parts) > 1 and (last_indices := run_together(parts[-1], self.indices)):
            parts.pop()
            indices = (*last_indices, *indices)
        return "_".join(parts), indices

    # Definitions

    def mentioned(self, nodes: list[Node]) -> set[str | Space]:
        """Collect the names and sizes in the trees, and in the definitions of those names."""
        mentioned: set[str | Space] = set()
        waiting = list(nodes)
        while waiting:
            for node in walk(waiting.pop()):
                match node:
                    case Size(space):
                        mentioned |= space.symbols
                    case Sum(index) | RestrictedSum(index):
                        mentioned |= self.space_of(index).symbols
                    case Name(name) if name in self.symbols and name not in mentioned:
                        mentioned.add(name)
                        if definition := self.symbols[name].definition:
                            waiting.append(definition)
                    case Call(name) if name in self.functions:
                        waiting.append(self.meaning(node))
        return mentioned

    def expanded(self, call: Call) -> Node:
        """Return the body of a function that has one, at the arguments of the call."""
        function = self.functions[call.function]
        assert function.body is not None
        arguments = dict(zip(function.parameters, call.arguments, strict=True))
        members = dict(zip(function.indices, call.indices, strict=True))
        return substituted(function.body, arguments, members)

    def meaning(self, call: Call) -> Node:
        """Return the body of a function at the call's arguments or, for an abstract map, the row of its stack."""
        is_abstract = self.functions[call.function].body is None
        if is_abstract and (row := self.row_of_stack(call)):
            return row
        return self.expanded(call)

    def row_of_stack(self, call: Call) -> Name | None:
        """Write a call of a feature map as a row of its stack, if the map was declared on the call's point."""
        point = call.arguments[0]
        if not isinstance(point, Name):
            return None
        name = self.stacks.get(MapAt(call.function, point.name))
        if not name or len(self.axes(point.indices)) != 1:
            return None
        stack = self.symbols[name]
        declared_call = cast(Call, stack.row_at(stack.indices))
        declared_point = cast(Name, declared_call.arguments[0])
        declared_indices = (*declared_call.indices, *declared_point.indices)
        renaming = dict(zip(declared_indices, (*call.indices, *point.indices), strict=False))
        if substituted(declared_call, {}, renaming) != call:
            return None
        return Name(name, tuple(renaming[index] for index in stack.subscripts))
