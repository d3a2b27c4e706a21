"""The things that a name can stand for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.members import renamed
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE, Member, Space
from symsvd._syntax.tree import NEW_INDEX, Call, Name, Node, Relation, substituted

# The points at which a model is evaluated form one more index set. The runtime's NEW_POINTS is this name.
NEW_SPACE = Space.named(variant("n", "new"))


class Role(Enum):
    PARAMETER = auto()
    DATA = auto()
    # The stack of an abstract feature map.
    FEATURE = auto()
    # Points that are only named.
    POINTS = auto()
    VARIABLE = auto()
    MULTIPLIER = auto()
    # An unknown of the dual that the engine names. In a claim it stands for its definition.
    COEFFICIENT = auto()
    DEFINED = auto()
    KERNEL = auto()
    OBJECTIVE = auto()
    EIGENVALUE = auto()
    MODEL = auto()


KNOWN_ROLES = (Role.PARAMETER, Role.DATA, Role.FEATURE)
UNKNOWN_ROLES = (Role.VARIABLE, Role.MULTIPLIER, Role.COEFFICIENT)


class MapAt(NamedTuple):
    """A feature map and a set of points, both by name."""

    function: str
    points: str


@dataclass(frozen=True)
class Symbol:
    """A named value. `value` is the stack of an indexed name; points that are only named have none.

    A family has a stack for each member. A scope parts the indices that it is given into `members` and the others.
    """

    name: str
    role: Role
    value: Poly | None
    indices: tuple[str, ...] = ()
    letter: Letter | None = None
    definition: Node | None = None
    bound: Relation | None = None
    stacks: MapAt | None = None
    has_row_entries: bool = False
    # Whether the engine chose the name.
    is_introduced: bool = False
    # Whether it is a variable that the engine put in place of a loss.
    is_slack: bool = False
    # Whether each use lowers `definition` anew. `value` then only gives the shape.
    is_lowered_on_use: bool = False
    # Operations inside each other, with definitions put in.
    depth: int = 0
    members: tuple[Member, ...] = ()
    # The members and the indices, in the order in which they are written.
    subscripts: tuple[str, ...] = ()
    # For the stack of a feature map: the map at a point, in those subscripts.
    row: Call | None = None

    def at(self, indices: Sequence[str] = (), members: Sequence[Member] | None = None) -> Name:
        """The name at these indices, and at its own members unless others are given."""
        names = self._renaming(indices, members)
        return Name(self.name, (*(names[i] for i in self.subscripts if i in names), *indices[len(self.indices) :]))

    def row_at(self, indices: Sequence[str], members: Sequence[Member] | None = None) -> Node:
        assert self.stacks
        row = self.row or Call(self.stacks.function, (Name(self.stacks.points, self.indices),))
        return substituted(row, {}, self._renaming(indices, members))

    def _renaming(self, indices: Sequence[str], members: Sequence[Member] | None) -> dict[str, str]:
        pairs = zip(self.members, self.members if members is None else members, strict=True)
        return dict(zip(self.indices, indices, strict=False)) | {old.name: new.name for old, new in pairs}

    @property
    def entry(self) -> Name:
        return Name(self.name, self.subscripts)

    def stack_at(self, members: Sequence[Member]) -> Poly:
        return renamed(self.stack, dict(zip(self.members, members, strict=True)))

    @property
    def stack(self) -> Poly:
        assert self.value is not None
        return self.value

    @property
    def is_new(self) -> bool:
        """Whether it has a row for each of a model's new points."""
        return self.indices[:1] == (NEW_INDEX,)

    @property
    def is_per_point(self) -> bool:
        """Whether it is a vector that is kept as a diagonal letter, so that it commutes with its like."""
        return bool(self.letter and self.letter.is_diagonal and self.stack.cols == ONE)


@dataclass(frozen=True)
class UserFunction:
    """A feature map, a model or a kernel. An abstract feature map has no body."""

    name: str
    role: Role
    parameters: tuple[Name, ...]
    body: Node | None
    space: Space = ONE
    # Which member it is, in a family of functions.
    indices: tuple[str, ...] = ()


def new_point(parameter: str) -> Name:
    return Name(variant(parameter, "new"), (NEW_INDEX,))
