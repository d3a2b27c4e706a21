"""What a name can stand for: a `Symbol`, which has a value, or a `UserFunction`, which takes points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.members import renamed
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE, Member, Space
from symsvd._syntax.tree import NEW_INDEX, Call, Name, Node, Relation, substituted

# The points at which a model is evaluated form one more index set. The runtime's NEW_POINTS is this name.
NEW_SPACE = Space.named(variant("n", "new"))


class Role(Enum):
    """What a name is in the problem."""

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
    """A named value. That of an indexed name is its stack, and a family has a stack for each member."""

    name: str
    role: Role
    # Points that are only named have none.
    value: Poly | None
    # The indices that pick from the stack. `Scope.add` moves those that pick members to `members`.
    indices: tuple[str, ...] = ()
    # The letter that stands for it in polynomials, if it is not written out there.
    letter: Letter | None = None
    definition: Node | None = None
    # The inequality that it was declared with, as in `gamma > 0`.
    bound: Relation | None = None
    # The feature map and the points that it is the stack of.
    stack_of: MapAt | None = None
    # Whether an entry is a row vector, and not a column.
    has_row_entries: bool = False
    # Whether the engine chose the name.
    is_introduced: bool = False
    # Whether it is a variable that the engine put in place of a loss.
    is_slack: bool = False
    # Whether each use lowers `definition` anew. `value` then only gives the shape.
    is_lowered_on_use: bool = False
    # How many operations stand inside each other in its definition, with other definitions put in.
    depth: int = 0
    members: tuple[Member, ...] = ()
    # The members and the indices, in the order in which they are written.
    subscripts: tuple[str, ...] = ()
    # For the stack of a feature map: the map at a point, in those subscripts.
    row: Call | None = None

    def at(self, indices: Sequence[str] = (), members: Sequence[Member] | None = None) -> Name:
        """Write the name at these indices, and at its declared members unless others are given."""
        renaming = self._renaming(indices, members)
        declared = [renaming[subscript] for subscript in self.subscripts if subscript in renaming]
        further = indices[len(self.indices) :]
        return Name(self.name, (*declared, *further))

    def row_at(self, indices: Sequence[str], members: Sequence[Member] | None = None) -> Node:
        """Write a row of the stack of a feature map as the map at a point."""
        assert self.stack_of
        row = self.row or Call(self.stack_of.function, (Name(self.stack_of.points, self.indices),))
        return substituted(row, {}, self._renaming(indices, members))

    def _renaming(self, indices: Sequence[str], members: Sequence[Member] | None) -> dict[str, str]:
        """Map the declared subscripts to the given ones."""
        renaming = dict(zip(self.indices, indices, strict=False))
        for declared, given in zip(self.members, self.members if members is None else members, strict=True):
            renaming[declared.name] = given.name
        return renaming

    @property
    def entry(self) -> Name:
        """Write the name as it was declared, with all its subscripts."""
        return Name(self.name, self.subscripts)

    def stack_at(self, members: Sequence[Member]) -> Poly:
        """Return the value for these members."""
        return renamed(self.stack, dict(zip(self.members, members, strict=True)))

    @property
    def stack(self) -> Poly:
        """Return the value. It must have one."""
        assert self.value is not None
        return self.value

    @property
    def is_new(self) -> bool:
        """Tell whether it has a row for each of a model's new points."""
        return self.indices[:1] == (NEW_INDEX,)

    @property
    def is_per_point(self) -> bool:
        """Tell whether it is a vector that is kept as a diagonal letter, so that it commutes with its like."""
        return bool(self.letter and self.letter.is_diagonal and self.stack.cols == ONE)


@dataclass(frozen=True)
class UserFunction:
    """A feature map, a model or a kernel."""

    name: str
    role: Role
    parameters: tuple[Name, ...]
    # An abstract feature map has none.
    body: Node | None
    # The size of a feature map's values.
    space: Space = ONE
    # Which member it is, in a family of functions.
    indices: tuple[str, ...] = ()


def new_point(parameter: str) -> Name:
    """Name the new point that a model's parameter stands for."""
    return Name(variant(parameter, "new"), (NEW_INDEX,))
