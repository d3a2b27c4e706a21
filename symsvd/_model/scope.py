"""What the names of a problem stand for, and what is assumed of them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Mapping, MutableMapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeVar, cast

from symsvd._checker.algebra import Definition, Kind, Letter, Poly
from symsvd._checker.definitions import INVERSE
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


@dataclass(frozen=True)
class Assumed:
    """What statements assume: by saying so, or by writing an inverse, a division or a root."""

    positive: frozenset[Letter] = frozenset()
    nonzero: tuple[Poly, ...] = ()
    # The values of functions that were written, and so exist.
    written: tuple[Letter, ...] = ()
    # What that assumes, in the author's words.
    listed: tuple[Relation, ...] = ()

    def plus(
        self,
        positive: Iterable[Letter] = (),
        nonzero: Iterable[Poly] = (),
        written: Iterable[Letter] = (),
        listed: Iterable[Relation] = (),
    ) -> Assumed:
        more = Assumed(
            self.positive.union(positive),
            _extended(self.nonzero, nonzero),
            _extended(self.written, written),
            _extended(self.listed, listed),
        )
        return self if more == self else more

    @cached_property
    def signs(self) -> Signs:
        inverses = frozenset(x for x in self.written if INVERSE.argument(x) is not None)
        return Signs(self.positive, self.nonzero, inverses)


_Item = TypeVar("_Item")


def _extended(items: tuple[_Item, ...], more: Iterable[_Item]) -> tuple[_Item, ...]:
    return items + tuple(item for item in dict.fromkeys(more) if item not in items)


class Scope:
    """A frozen scope cannot be changed. Whatever adds a name or an assumption works in a child of one."""

    def __init__(self, text: str, families: frozenset[Space] = frozenset()) -> None:
        # The sizes that count the members of families. An index on any other picks from a vector or a matrix.
        self.families = families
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
        self.assumed, self.folding, self.work = Assumed(), Folding(), Work()
        self.spelling = Spelling()
        # Words that the engine must not take for its own names.
        self._reserved = frozenset(re.findall(r"[A-Za-z][A-Za-z0-9]*", text) + re.findall(r"\w+", text))

    def child(self, reserving: Iterable[str] = (), work: Work | None = None) -> Scope:
        """A copy that can be changed. Unless it is given `work` to add to, it has its own limit on that."""
        return self._copy(dict, {"work": work or Work(), "_reserved": self._reserved.union(reserving)})

    def frozen(self) -> Scope:
        return self._copy(lambda table: MappingProxyType(dict(table)), {"_is_frozen": True})

    def trial(self, assumed: Assumed | None = None, work: Work | None = None) -> Scope:
        """The same names and letters, shared; but what is assumed there is not assumed here."""
        return self._copy(lambda table: table, {"work": work or Work(), "assumed": assumed or self.assumed})

    def _copy(self, copied: Callable[[Any], Any], changes: dict[str, Any]) -> Scope:
        other = object.__new__(Scope)
        fields = {name: copied(own) if isinstance(own, Mapping) else own for name, own in vars(self).items()}
        vars(other).update(fields | {"_is_frozen": False} | changes)
        return other

    def __setattr__(self, name: str, value: object) -> None:
        if vars(self).get("_is_frozen"):
            raise TypeError("a frozen scope cannot be changed: work in its child")
        super().__setattr__(name, value)

    @property
    def signs(self) -> Signs:
        return self.assumed.signs

    def space_of(self, index: str) -> Space:
        return NEW_SPACE if index == NEW_INDEX else self.indices[typed(index)]

    def indices_on(self, space: Space) -> list[str]:
        return [NEW_INDEX] if space == NEW_SPACE else [i for i, s in self.indices.items() if s == space]

    def has_points(self, space: Space) -> bool:
        """Whether an index runs over the space, or over that of another member."""
        ranges = (self.space_of(index) for index in self.axes([*self.indices, NEW_INDEX]))
        return any(space.family == index_range.family for index_range in ranges)

    def members(self, indices: Iterable[str]) -> tuple[Member, ...]:
        """Those of the indices that pick a member of a family."""
        return tuple(Member(i, self.space_of(i)) for i in indices if self.space_of(i) in self.families)

    def axes(self, indices: Iterable[str]) -> tuple[str, ...]:
        """The other ones."""
        return tuple(i for i in indices if self.space_of(i) not in self.families)

    def unused_member(self, count: Space, taken: Collection[Member]) -> Member:
        declared = self.indices_on(count)
        more = itertools.accumulate(itertools.repeat(declared[0]), lambda index, _: other_index(index))
        return next(own for index in itertools.chain(declared, more) if (own := Member(index, count)) not in taken)

    def naming(self, members: Iterable[Member], taken: Collection[Member] = ()) -> dict[Member, Member]:
        """The first indices that are not taken, for these members."""
        names: dict[Member, Member] = {}
        for member in members:
            names[member] = self.unused_member(member.last, {*taken, *names.values()})
        return names

    def size_named(self, written: str) -> Space | None:
        """The size that has been declared under the name, as N has, or N_t for each member."""
        stem, indices = self.split(written)
        members = self.members(indices)
        if len(members) == len(indices) == 1 and Space.named(stem, members[0]).family in self.sizes:
            return Space.named(stem, members[0])
        return Space.named(written) if Space.named(written) in self.sizes else None

    def add(self, symbol: Symbol) -> Symbol:
        if not symbol.subscripts:
            indices = symbol.indices
            symbol = replace(symbol, indices=self.axes(indices), members=self.members(indices), subscripts=indices)
        self.symbols[symbol.name] = symbol
        self._positions.setdefault(symbol.name, len(self._positions))
        if symbol.letter is not None:
            self.by_letter[symbol.letter] = symbol
        return symbol

    def position(self, name: str) -> int:
        """Where the name was declared among the others; -1 for what was not."""
        return self._positions.get(name, -1)

    def in_order(self, letters: Iterable[Letter]) -> list[Letter]:
        return sorted(letters, key=lambda x: self.position(x.name))

    def spare_index(self, space: Space, wanted: int = 2) -> None:
        """Gives the space one more index, if it has fewer than derived equations need for their sums."""
        names = [*self.symbols, *self.functions]
        names_of_indices = "usrtqlmpo" if space in self.families else "klmjntqabc"
        for index in names_of_indices if len(self.indices_on(space)) < wanted else "":
            if index not in self._reserved and not self.what_is(index):
                self.indices[index] = space
                if not any(self.split(name)[1] for name in names):
                    return
                del self.indices[index]

    def letters(self, *roles: Role) -> list[Letter]:
        return [x for x, symbol in self.by_letter.items() if symbol.role in roles]

    def with_role(self, *roles: Role) -> list[Symbol]:
        return [symbol for symbol in self.symbols.values() if symbol.role in roles]

    def names_with_role(self, *roles: Role) -> set[str]:
        return {symbol.name for symbol in self.with_role(*roles)}

    def map_behind(self, x: Letter) -> MapAt | None:
        """The feature map and the points, if the letter is a matrix of features."""
        symbol = self.symbols.get(x.name)
        return symbol.stacks if symbol and x.kind is Kind.GENERAL else None

    def what_is(self, name: str) -> str | None:
        """How the name is in use, in words."""
        if name in BUILTINS or name == "sum":
            return "a built-in function"
        if name in self.indices or Space.named(name) in self.sizes:
            return "an index" if name in self.indices else "a size"
        if name in self.symbols and self.symbols[name].stacks:
            return "the stack of a feature map"
        return "declared" if name in self.symbols or name in self.functions else None

    def unused_name(self, wanted: str) -> str:
        """A name for something that the engine introduces."""
        stem = wanted + "_" * wanted[-1].isdigit()
        names = (f"{stem}{n}" if n else wanted for n in itertools.count())
        return next(n for n in names if not (n in self._reserved or self.what_is(n) or self.split(n)[1]))

    def split(self, written: str) -> tuple[str, tuple[str, ...]]:
        """A name without its subscripts that are made of declared indices, and those indices."""
        parts = written.split("_")
        indices: list[str] = []
        while len(parts) > 1 and (found := run_together(parts[-1], self.indices)):
            parts.pop()
            indices[:0] = found
        return "_".join(parts), tuple(indices)

    def mentioned(self, nodes: list[Node]) -> set[str | Space]:
        """The names and sizes in the trees, and in the definitions of those."""
        found: set[str | Space] = set()
        waiting = list(nodes)
        while waiting:
            for node in walk(waiting.pop()):
                match node:
                    case Size(space):
                        found |= space.symbols
                    case Sum(index) | RestrictedSum(index):
                        found |= self.space_of(index).symbols
                    case Name(name) if name in self.symbols and name not in found:
                        found.add(name)
                        waiting += filter(None, [self.symbols[name].definition])
                    case Call(name) if name in self.functions:
                        waiting.append(self.meaning(node))
        return found

    def expanded(self, call: Call) -> Node:
        """The body of a given function at the arguments of the call."""
        function = self.functions[call.function]
        assert function.body is not None
        values = dict(zip(function.parameters, call.arguments, strict=True))
        return substituted(function.body, values, dict(zip(function.indices, call.indices, strict=True)))

    def meaning(self, call: Call) -> Node:
        """The body of a given function at the call's arguments; for an abstract map, the row of its stack."""
        row = None if self.functions[call.function].body else self.row_of_stack(call)
        return row or self.expanded(call)

    def row_of_stack(self, call: Call) -> Name | None:
        """What a feature map is at a point that it was declared on."""
        point = call.arguments[0]
        name = self.stacks.get(MapAt(call.function, point.name)) if isinstance(point, Name) else None
        if not (name and isinstance(point, Name) and len(self.axes(point.indices)) == 1):
            return None
        stack = self.symbols[name]
        declared = cast(Call, stack.row_at(stack.indices))
        own = (*declared.indices, *cast(Name, declared.arguments[0]).indices)
        names = dict(zip(own, (*call.indices, *point.indices), strict=False))
        if substituted(declared, {}, names) != call:
            return None
        return Name(name, tuple(names[index] for index in stack.subscripts))
