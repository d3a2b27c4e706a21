"""What generated code tells the runtime about a problem."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from enum import StrEnum, auto
from typing import Any, NamedTuple

import numpy as np

# The number of points at which a model is evaluated. No file can name it.
NEW_POINTS = "n#new"
_LESS = "#less#"


def name_in(key: str) -> str:
    """Without its members. The checker has this and the next too, but an export cannot import it."""
    return key.partition("@")[0]


def whole_and_less(size: str) -> tuple[str, int]:
    """k and 1, of the size k - 1. Any other is itself, less 0."""
    found = re.fullmatch(rf"(\w+){_LESS}([0-9]+)", size)
    return (found[1], int(found[2])) if found else (size, 0)


def size_in_words(size: str) -> str:
    return size.replace(_LESS, " - ")


class Formula(NamedTuple):
    """A function, and the names of the values that it takes."""

    needs: tuple[str, ...]
    function: Callable[..., Any]


class Form(StrEnum):
    SCALAR = auto()
    SIZE = auto()
    VECTOR = auto()
    MATRIX = auto()
    SYMMETRIC = auto()
    DIAGONAL = auto()
    # A matrix with a row for each point; and points of any length, which only a kernel function reads.
    ROWS = auto()
    POINTS = auto()


class Known(NamedTuple):
    """A value that can be passed: to the solver or, if it is about new points, to a model."""

    form: Form
    rows: str
    cols: str
    is_new: bool = False


class KernelUse(NamedTuple):
    """A kernel matrix that a kernel function can give: its two sets of points, and what that would replace."""

    points: tuple[str, str]
    replaces: tuple[str, ...]
    # The members that each have a feature map, and so a kernel function, of their own.
    members: tuple[str, ...] = ()
    # The feature maps on its two sides.
    maps: tuple[str, ...] = ()
    # Their two stacks, if it is the plain product of those.
    stacks: tuple[str, ...] = ()


class Move(NamedTuple):
    """What is added to a variable when an offset is added to the data."""

    offset: str
    variable: str
    change: Formula


class Shift(NamedTuple):
    """Adding one row, the offset, to all rows of the stacks changes the solution only by the moves."""

    offset: str
    is_scalar: bool
    stacks: tuple[str, ...]
    # The same data at a model's new points.
    new_stacks: tuple[str, ...]
    moves: tuple[Move, ...]
    # The models that keep their values when the new points get the offset too.
    invariant_models: tuple[str, ...]


class Requirement(NamedTuple):
    """An assumption or a condition. Its formula gives the two sides, and then any terms that may cancel in them."""

    text: str
    is_assumed: bool
    operator: str
    sides: Formula


class Output(NamedTuple):
    """A model: its forms in order of preference, and what each of their new values is passed as."""

    forms: tuple[Formula, ...]
    arguments: dict[str, str]
    # The arguments that are points.
    points: tuple[str, ...]
    # For a kernel at new points: the kernel, the side that is new, and the argument with the points.
    new_kernels: dict[str, tuple[str, int, str]]
    takes_all_solutions: bool
    is_scalar: bool
    # For a kernel of each new point with itself: the kernel, and the argument with the points.
    new_diagonals: dict[str, tuple[str, str]]
    # For a family of models.
    members: tuple[str, ...] = ()
    # For a kernel at new points: the stack of those points' features.
    new_stacks: Mapping[str, str] = {}

    def points_first(self, values: Any) -> Any:
        """Its values have the axes of a family first."""
        return np.moveaxis(values, len(self.members), 0)


class Eigenvalue(NamedTuple):
    name: str
    parameter: str
    # 1 or -1 where the assumptions fix the eigenvalue's sign, and otherwise 0.
    sign: int
    may_be_zero: bool
    # The size that counts the solutions which the problem holds at once; "1" if there is none.
    space: str
    # The variables among the unknowns that nothing penalises.
    biases: tuple[str, ...]
    normalisations: tuple[Formula, ...]
    # 1 where the largest come first, and -1 where the smallest do.
    direction: int = 1
    # The multipliers of constraints that make the columns orthonormal. They are reported as diagonal matrices.
    orthonormal: tuple[str, ...] = ()
    # The variables in the norm constraint, where the eigenvalue is its multiplier and so ranks the objective.
    normed: tuple[str, ...] = ()
    # Where the inputs decide that order: a number that is negative if `direction` must be reversed.
    gain: Formula | None = None
    # Whether each solution has a mirror image with the opposite eigenvalue, of which `sign` keeps one.
    is_mirrored: bool = False


class Restricted(NamedTuple):
    """A constraint of a program, with the name that its multiplier is given; None if it is not wanted."""

    is_equation: bool
    multiplier: str | None


class ProgramLayout(NamedTuple):
    """What the system of a problem with inequalities is."""

    rows: tuple[Restricted, ...]
    is_dual: bool
    is_curved: bool
    # Without these, the problem is not convex.
    pivots: tuple[Requirement, ...]
    # Whether the objective has no linear term, whatever the input is.
    is_homogeneous: bool


class Clusters(NamedTuple):
    """The model that gives clusters, and the result that has its values at the training points."""

    model: str
    scores: str


class Family(NamedTuple):
    """An input or a result that there is for each member."""

    key: str
    # Where its members stand among its indices, if they are not the first: (1,) for y_il.
    member_axes: tuple[int, ...] = ()
    # Whether one value may stand for all members.
    may_be_shared: bool = False


class MemberBlock(NamedTuple):
    """What multiplies an unknown: the keys of both."""

    unknown: str
    value: str


class MemberRow(NamedTuple):
    """A row of blocks for each of the members. It sums over any other member that an unknown has."""

    members: tuple[str, ...]
    blocks: tuple[MemberBlock, ...]
    constant: str
    # In an eigenproblem: the blocks of B, and the normals of the borders if there are any.
    scaled: tuple[MemberBlock, ...] = ()
    border: str = ""


class Plan(NamedTuple):
    """In keys and sizes, `w@v:V` stands for each of `w@1:V`, `w@2:V` and so on.

    An export drops statements under tests such as `if plan.families:`, so the names `plan` and `eigenvalue` are kept
    for the plan of the run and its eigenvalue.
    """

    known: dict[str, Known]
    formulas: dict[str, Formula]
    kernels: dict[str, KernelUse]
    requirements: tuple[Requirement, ...]
    # The unknowns of the system in order, each with whether it is solved for as its transpose.
    unknowns: dict[str, bool]
    # None where the unknowns are families, which have `rows`.
    system: Formula | None
    # Every unknown that a solution reports, with its shape as declared.
    results: dict[str, tuple[str, str]]
    outputs: dict[str, Output]
    eigenvalue: Eigenvalue | None
    program: ProgramLayout | None = None
    families: Mapping[str, Family] = {}
    # For each sum over members, the key of its terms.
    sums: Mapping[str, str] = {}
    rows: tuple[MemberRow, ...] = ()
    # Other names under which a kernel may be passed.
    aliases: Mapping[str, str] = {}
    # The inputs whose formulas are for when they are not passed.
    defaults: tuple[str, ...] = ()
    clustering: Clusters | None = None
    shifts: tuple[Shift, ...] = ()
    # Once the members are written out: the same plan for each group of unknowns that no other is coupled to.
    parts: tuple[Plan, ...] = ()

    @property
    def systems(self) -> tuple[Plan, ...]:
        return self.parts or (self,)

    @property
    def equations(self) -> Formula:
        assert self.system
        return self.system

    @property
    def solved_for(self) -> list[str]:
        """List the values that the routines find. The way back gives the others."""
        layouts = [part.program for part in self.systems if part.program]
        multipliers = [row.multiplier for layout in layouts for row in layout.rows if row.multiplier]
        return [*self.unknowns, *multipliers, *([self.eigenvalue.name] if self.eigenvalue else [])]

    @property
    def has_exclusions(self) -> bool:
        return any(own.operator == "!=" for own in self.requirements)

    @property
    def takes_tol(self) -> bool:
        """The option gives way to a value of that name."""
        return self.eigenvalue is None and "tol" not in self.known
