"""What the names of a problem stand for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import count

from symsvd._checker.algebra import Letter, Poly
from symsvd._language import spaces
from symsvd._language.suggestions import run_together
from symsvd._language.tree import BUILTINS, Call, Name, Node, Relation, Size, Sum, substituted, walk

# The points at which a model is evaluated form one more index set.
NEW_INDEX, NEW_SPACE = "at#new", "n#new"
KNOWN_ROLES = ("parameter", "data", "feature")
# A coefficient is an unknown of the dual that the engine names. In a claim it stands for its definition.
UNKNOWN_ROLES = ("variable", "multiplier", "coefficient")


class Refusal(Exception):
    """A fault found where its place in the text is not known. The caller adds the place."""


@dataclass
class Symbol:
    """A named value. `value` is the stack of an indexed name; points that are only named have none."""

    name: str
    role: str
    value: Poly | None
    indices: tuple[str, ...] = ()
    letter: Letter | None = None
    definition: Node | None = None
    bound: Relation | None = None
    # For the stack of a feature map: the map and its points.
    call: tuple[str, str] | None = None
    has_row_entries: bool = False
    is_introduced: bool = False
    depth: int = 0

    @property
    def stack(self) -> Poly:
        assert self.value is not None
        return self.value


@dataclass
class Function:
    """A feature map, a model or a kernel. An abstract feature map has no body."""

    name: str
    role: str
    parameters: tuple[Name, ...]
    body: Node | None
    space: str = ""
    # The name of the stack on each set of points.
    stacks: dict[str, str] = field(default_factory=dict)


class Scope:
    def __init__(self, text: str) -> None:
        self.indices: dict[str, str] = {}
        self.sizes: dict[str, None] = {}
        self.symbols: dict[str, Symbol] = {}
        self.functions: dict[str, Function] = {}
        self.by_letter: dict[Letter, Symbol] = {}
        # The author's names for letters such as inv(A).
        self.aliases: dict[Letter, str] = {}
        self._positions: dict[str, int] = {}
        self._written = set(re.findall(r"[A-Za-z][A-Za-z0-9]*", text)) | set(re.findall(r"\w+", text))

    def space_of(self, index: str) -> str:
        return NEW_SPACE if index == NEW_INDEX else self.indices[index.split("#")[0]]

    def indices_on(self, space: str) -> list[str]:
        return [NEW_INDEX] if space == NEW_SPACE else [i for i, s in self.indices.items() if s == space]

    def add(self, symbol: Symbol) -> Symbol:
        self.symbols[symbol.name] = symbol
        self._positions.setdefault(symbol.name, len(self._positions))
        if symbol.letter is not None:
            self.by_letter[symbol.letter] = symbol
        return symbol

    def position(self, name: str) -> int:
        """Where the name was declared among the others; -1 for what was not."""
        return self._positions.get(name, -1)

    def spare_index(self, space: str) -> None:
        """Gives the space a second index, which derived equations need for their sums."""
        names = [*self.symbols, *self.functions]
        for index in "klmjntqabc" if len(self.indices_on(space)) == 1 else "":
            if index not in self._written and not self.what_is(index):
                self.indices[index] = space
                if not any(self.split(name)[1] for name in names):
                    return
                del self.indices[index]

    def letters(self, *roles: str) -> list[Letter]:
        return [x for x, symbol in self.by_letter.items() if symbol.role in roles]

    def what_is(self, name: str) -> str | None:
        """How the name is in use, in words."""
        if name in BUILTINS or name == "sum":
            return "a built-in function"
        if name in self.indices or name in self.sizes:
            return "an index" if name in self.indices else "a size"
        if name in self.symbols and self.symbols[name].call:
            return "the stack of a feature map"
        return "declared" if name in self.symbols or name in self.functions else None

    def unused_name(self, wanted: str) -> str:
        """A name for something that the engine introduces."""
        stem = wanted + "_" * wanted[-1].isdigit()
        names = (f"{stem}{n}" if n else wanted for n in count())
        return next(n for n in names if not (n in self._written or self.what_is(n) or self.split(n)[1]))

    def split(self, written: str) -> tuple[str, tuple[str, ...]]:
        """A name without its subscripts that are made of declared indices, and those indices."""
        parts = written.split("_")
        indices: list[str] = []
        while len(parts) > 1 and (found := run_together(parts[-1], self.indices)):
            parts.pop()
            indices[:0] = found
        return "_".join(parts), tuple(indices)

    def mentioned(self, nodes: list[Node]) -> set[str]:
        """The names and sizes in the trees, and in the definitions of those."""
        found: set[str] = set()
        waiting = list(nodes)
        while waiting:
            for node in walk(waiting.pop()):
                match node:
                    case Size(space):
                        found |= spaces.symbols(space)
                    case Sum(index):
                        found.add(self.space_of(index))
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
        return substituted(function.body, dict(zip(function.parameters, call.arguments, strict=True)), {})

    def meaning(self, call: Call) -> Node:
        """The body of a given function at the call's arguments; for an abstract map, the row of its stack."""
        if self.functions[call.function].body is not None:
            return self.expanded(call)
        stack, point = self.stack_of(call), call.arguments[0]
        assert stack and isinstance(point, Name)
        return Name(stack.name, point.indices)

    def stack_of(self, call: Call) -> Symbol | None:
        """The stack that a feature map at a declared point is a row of."""
        point = call.arguments[0]
        if not (isinstance(point, Name) and len(point.indices) == 1):
            return None
        name = self.functions[call.function].stacks.get(point.name)
        return self.symbols[name] if name else None


def new_point(parameter: str) -> Name:
    return Name(parameter + "#new", (NEW_INDEX,))
