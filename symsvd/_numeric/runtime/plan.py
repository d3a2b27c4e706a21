"""The plan: all that the runtime knows of a problem.

A plan describes a solver's inputs and results, and holds a Python function for each formula of the derivation.
Values are looked up by keys. A key is a name, or a `MemberKey` for a value that belongs to some members of a family.
A member that is named by its index, such as v in w_v, stands for each of the numbered members w_1, w_2 and so on.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import StrEnum, auto
from typing import Any, NamedTuple

import numpy as np

from symsvd._checker.names import variant
from symsvd._checker.spaces import Key, Member, Shape, SizeSymbol, Space, members_of_key, name_in

# The number of points at which a model is evaluated. No problem file can name it.
NEW_POINTS = Space.named(variant("n", "new"))

# What is passed to a solver or to a model: by name or, once the families are split into members, by key.
Arguments = dict[Any, Any]


def symbol_of_size(size: Space) -> SizeSymbol:
    """Return the symbol of a size that is nothing else, such as N, d_v or k - 1."""
    assert size.symbol
    return size.symbol


def key_of_size(size: Space) -> Key:
    """Return the key under which a run keeps the number for a named size. That of k - 1 is k."""
    return symbol_of_size(size).key


def size_with_key(key: Key) -> Space:
    """Return the named size whose number is kept under this key."""
    members = members_of_key(key)
    return Space.named(name_in(key), members[0] if members else None)


class Formula(NamedTuple):
    """A function, and the keys of the values that it takes."""

    needs: tuple[Key, ...]
    function: Callable[..., Any]


class Form(StrEnum):
    """What kind of value an input is."""

    SCALAR = auto()
    SIZE = auto()
    VECTOR = auto()
    MATRIX = auto()
    SYMMETRIC = auto()
    DIAGONAL = auto()
    # A matrix with a row for each point.
    ROWS = auto()
    # Points of any length, which only a kernel function reads.
    POINTS = auto()


class Known(NamedTuple):
    """A value that can be passed: to the solver or, if it is about new points, to a model."""

    form: Form
    rows: Space
    # None for `Form.POINTS`, whose length no size counts.
    cols: Space | None
    is_new: bool = False

    @property
    def width(self) -> Space:
        """Return the size that counts its columns. It must have one."""
        assert self.cols
        return self.cols


class KernelUse(NamedTuple):
    """A kernel matrix that a kernel function can give."""

    # The keys of the points of its rows, and of those of its columns.
    points: tuple[Key, Key]
    # The inputs that the function makes needless.
    replaces: tuple[Key, ...]
    # The members that each have a separate feature map, and so a separate kernel function.
    members: tuple[Member, ...] = ()
    # The feature maps on its two sides.
    maps: tuple[Key, ...] = ()
    # Their two stacks, if it is the plain product of those.
    stacks: tuple[Key, ...] = ()


class Move(NamedTuple):
    """What is added to a variable when an offset is added to the data."""

    offset: Key
    variable: Key
    change: Formula


class Shift(NamedTuple):
    """Adding one row, the offset, to all rows of the stacks changes the solution only by the moves."""

    offset: Key
    is_scalar: bool
    stacks: tuple[Key, ...]
    # The same data at a model's new points.
    new_stacks: tuple[Key, ...]
    moves: tuple[Move, ...]
    # The models that keep their values when the new points get the offset too.
    invariant_models: tuple[str, ...]


class Relation(StrEnum):
    """What a requirement says of its two sides. In an inequality, the side that must be larger comes first."""

    EQUAL = "="
    UNEQUAL = "!="
    AT_LEAST = ">="
    GREATER = ">"
    LESS = "<"
    INVERTIBLE = "invertible"
    SEMIDEFINITE = "positive semidefinite"
    DEFINITE = "positive definite"


class Requirement(NamedTuple):
    """An assumption of the file, or a condition of the dual, that the solver tests on its inputs."""

    text: str
    is_assumed: bool
    relation: Relation
    # It gives the two sides, and then any terms that may cancel in them.
    sides: Formula


class KernelAtNewPoints(NamedTuple):
    """A kernel matrix between a model's new points and the training points. It has a row for each new point."""

    kernel: Key
    # The side of the kernel that the new points take: 0 for its rows, and 1 for its columns.
    side: int
    # The new points, and the stack of their features.
    points: Key
    stack: Key

    @property
    def is_transposed(self) -> bool:
        """Tell whether users pass it with a column for each new point."""
        return self.side == 1


class KernelDiagonal(NamedTuple):
    """A kernel of each new point with itself."""

    kernel: Key
    points: Key


class Output(NamedTuple):
    """A model, as the runtime evaluates it."""

    # Formulas for its values, in order of preference: as the author wrote it, and then with kernels if that differs.
    forms: tuple[Formula, ...]
    # For each argument that it can be passed, the key by which the formulas take that value.
    arguments: dict[Key, Key]
    # The arguments that are points.
    points: tuple[Key, ...]
    new_kernels: dict[Key, KernelAtNewPoints]
    new_diagonals: dict[Key, KernelDiagonal]
    # Whether one call of a formula gives a column for each solution of an eigenproblem.
    takes_all_solutions: bool
    # Whether it has one value at a point.
    is_scalar: bool
    # For a family of models.
    members: tuple[Member, ...] = ()

    def points_first(self, values: Any) -> Any:
        """Move the axis of the points in front of those of the members, which come first in the model's values."""
        return np.moveaxis(values, len(self.members), 0)


class Eigenvalue(NamedTuple):
    """The eigenvalue of a dual that is an eigenproblem, and how its solutions are chosen and scaled."""

    name: str
    # The parameter or multiplier of the problem that it is a function of.
    parameter: str
    # 1 or -1 where the assumptions fix its sign, and otherwise 0.
    sign: int
    may_be_zero: bool
    # The size that counts the solutions which the problem holds at once. It is 1 for a problem about one solution.
    solutions: Space
    # The variables among the unknowns that nothing penalises.
    biases: tuple[Key, ...]
    # For each norm constraint: the squared length of a solution, and the level that it must have.
    normalisations: tuple[Formula, ...]
    # 1 where the largest come first, and -1 where the smallest do.
    direction: int = 1
    # The multipliers of constraints that make the columns orthonormal. They are reported as diagonal matrices.
    orthonormal: tuple[str, ...] = ()
    # The variables in the norm constraint, where the eigenvalue is its multiplier and so ranks the objective.
    normed: tuple[Key, ...] = ()
    # Where the inputs decide the order: a number that is negative if `direction` must be reversed.
    gain: Formula | None = None
    # Whether each solution has a mirror image with the opposite eigenvalue, of which `sign` keeps one.
    is_mirrored: bool = False


class ProgramRow(NamedTuple):
    """A constraint of a program."""

    is_equation: bool
    # None if the multiplier is not wanted.
    multiplier: Key | None


class ProgramLayout(NamedTuple):
    """What the system of a problem with inequalities is."""

    rows: tuple[ProgramRow, ...]
    # Whether the program is the dual, and not the problem itself.
    is_dual: bool
    # Whether it has quadratic constraints.
    is_curved: bool
    # Requirements that the matrices which the derivation inverted are positive definite, as convexity needs.
    pivots: tuple[Requirement, ...]
    # Whether the objective has no linear term, whatever the input is.
    is_homogeneous: bool


class Clusters(NamedTuple):
    """The model that gives clusters, and the result that has its values at the training points."""

    model: str
    scores: str


class Family(NamedTuple):
    """An input or a result that there is for each member."""

    key: Key
    # Where its members stand among its indices, if they are not the first: (1,) for y_il.
    member_axes: tuple[int, ...] = ()
    # Whether one value may stand for all members.
    may_be_shared: bool = False


class MemberBlock(NamedTuple):
    """A block of a system with families: the key of an unknown, and that of the matrix which multiplies it."""

    unknown: Key
    value: Key


class MemberRow(NamedTuple):
    """A row of blocks for each of the members. It sums over any other member that an unknown has."""

    members: tuple[Member, ...]
    blocks: tuple[MemberBlock, ...]
    constant: Key
    # In an eigenproblem A z = lambda B z: the blocks of B, and the normals of the borders if there are any.
    scaled: tuple[MemberBlock, ...] = ()
    border: Key | None = None


class Plan(NamedTuple):
    """A solver's formulas, with a description of its inputs and outputs.

    An export drops statements under tests such as `if plan.families:`. So in the runtime, the names `plan`,
    `eigenvalue` and `workspace` are kept for the plan of the run, its eigenvalue and its workspaces.
    """

    known: dict[Key, Known]
    # How each value that is not passed follows from others.
    formulas: dict[Key, Formula]
    kernels: dict[Key, KernelUse]
    requirements: tuple[Requirement, ...]
    # The unknowns of the system in order, each with whether it is solved for as its transpose.
    unknowns: dict[Key, bool]
    # None where the unknowns are families, which have `rows`.
    system: Formula | None
    # Every unknown that a solution reports, with its shape as declared.
    results: dict[Key, Shape]
    outputs: dict[str, Output]
    eigenvalue: Eigenvalue | None
    program: ProgramLayout | None = None
    families: Mapping[str, Family] = {}
    # For each sum over members, the key of its terms.
    sums: Mapping[Key, Key] = {}
    rows: tuple[MemberRow, ...] = ()
    # Other names under which a kernel may be passed.
    aliases: Mapping[str, str] = {}
    # The inputs whose formulas are for when they are not passed.
    defaults: tuple[Key, ...] = ()
    clustering: Clusters | None = None
    shifts: tuple[Shift, ...] = ()
    # Once the members are written out: the same plan for each group of unknowns that no other is coupled to.
    parts: tuple[Plan, ...] = ()

    @property
    def systems(self) -> tuple[Plan, ...]:
        """List a plan for each system that can be solved by itself."""
        return self.parts or (self,)

    @property
    def equations(self) -> Formula:
        """Return the formula of the system. A plan with `rows` must be written out first."""
        assert self.system
        return self.system

    @property
    def solved_for(self) -> list[Key]:
        """List the values that the routines find. The way back gives the others."""
        keys = list(self.unknowns)
        for part in self.systems:
            if part.program:
                keys += [row.multiplier for row in part.program.rows if row.multiplier]
        if self.eigenvalue:
            keys.append(self.eigenvalue.name)
        return keys

    @property
    def has_exclusions(self) -> bool:
        """Tell whether some requirement rules out a value, with `!=`."""
        return any(requirement.relation is Relation.UNEQUAL for requirement in self.requirements)

    @property
    def takes_tol(self) -> bool:
        """Tell whether the solver has the option `tol`. The option gives way to a value of that name."""
        return self.eigenvalue is None and "tol" not in self.known
