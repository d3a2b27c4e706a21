"""The record of a derivation: what the passes found and the checker accepted. Nothing here changes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly, identity
from symsvd._checker.certificate import Fact, Theorem
from symsvd._model.abbreviations import Spectral
from symsvd._model.indices import Lowered
from symsvd._model.problem import Model, Problem
from symsvd._model.scope import Scope
from symsvd._syntax.tree import Relation, Sense


@dataclass(frozen=True, eq=False)
class Derived:
    """A checked relation. `left` and `right` are the fact's sides, written with the names of abbreviations."""

    key: str
    fact: Fact
    left: Poly
    right: Poly
    # The unknowns whose terms are gathered in print.
    collect: tuple[Letter, ...] = ()
    operator: Sense = Sense.EQUAL

    @classmethod
    def of(cls, key: str, fact: Fact) -> Derived:
        return cls(key, fact, fact.left, fact.right)

    @property
    def row(self) -> Poly:
        return self.left - self.right


class Action(StrEnum):
    DEFINE = auto()
    REWRITE = auto()
    TIE = auto()
    CHOOSE = auto()
    SOLVE = auto()
    SUBSTITUTE = auto()
    ARRANGE = auto()
    CENTRE = auto()


@dataclass(frozen=True)
class Step:
    action: Action
    unknowns: tuple[Letter, ...]
    equations: tuple[Derived, ...]
    divisors: tuple[Lowered, ...] = ()


@dataclass(frozen=True)
class Reduction:
    """What is left of the KKT conditions, and the way back to them."""

    unknowns: tuple[Letter, ...] = ()
    # An equation for each unknown, and then the norm constraints.
    rows: tuple[Derived, ...] = ()
    normalisations: tuple[Derived, ...] = ()
    # The other unknowns, each from those of the dual and those before it.
    way_back: Mapping[Letter, Derived] = field(default_factory=dict)
    # Those of them that centring removed.
    biases: tuple[Letter, ...] = ()
    conditions: tuple[Lowered, ...] = ()
    # That the equations and the way back imply each KKT condition. It is kept as evidence, which the tests check.
    converse: tuple[Theorem, ...] = ()

    @property
    def equations(self) -> tuple[Derived, ...]:
        return self.rows + self.normalisations


Blocks = tuple[tuple[Poly, ...], ...]


@dataclass(frozen=True)
class LinearBlocks:
    """`blocks` times the unknowns, some of them transposed, is `right`."""

    unknowns: tuple[Letter, ...]
    blocks: Blocks
    right: tuple[Poly, ...]


@dataclass(frozen=True)
class PencilBlocks:
    """A z = lambda B z."""

    unknowns: tuple[Letter, ...]
    a: Blocks
    b: Blocks

    @property
    def is_standard(self) -> bool:
        """Whether B is the identity."""
        cells = ((r == c, block) for r, row in enumerate(self.b) for c, block in enumerate(row))
        return all(block == identity(block.rows) if is_own else not block for is_own, block in cells)


@dataclass(frozen=True)
class PencilRows:
    """A z = lambda B z, as the rows of A z and of B z."""

    unknowns: tuple[Letter, ...]
    a: tuple[Poly, ...]
    b: tuple[Poly, ...]


class Coupling(NamedTuple):
    """A block times an unknown, summed over the unknown's members that are not those of the row."""

    unknown: Letter
    block: Poly


class Border(NamedTuple):
    """An unknown z keeps `normal' z = 0`, and its row need only equal a multiple of the normal: `normal amount`."""

    normal: Poly
    amount: Poly


@dataclass(frozen=True)
class Rows:
    """A square system: a polynomial for each unknown that is zero, but for its borders."""

    polys: Mapping[Letter, Poly]
    borders: Mapping[Letter, tuple[Border, ...]] = field(default_factory=dict)


class DualKind(StrEnum):
    LINEAR = auto()
    SVD = auto()
    EIGEN = auto()
    GENERALIZED_EIGEN = "generalized-eigen"
    QP = auto()
    NONE = auto()


@dataclass(frozen=True)
class Linear:
    kind = DualKind.LINEAR
    rows: Rows
    # None if the unknowns are multiplied from both sides, or stand in traces.
    blocks: LinearBlocks | None


@dataclass(frozen=True)
class Pencil:
    kind: DualKind
    spectral: Spectral
    # The rows before any centring or weighting, which keep more structure for a solver than those that are shown.
    rows: Rows
    # The rows that are shown, if they are linear in a scalar eigenvalue.
    blocks: PencilBlocks | None


@dataclass(frozen=True)
class QP:
    """The dual of a problem with inequalities. Its equations are the rows of the reduction."""

    kind = DualKind.QP
    # The dual objective, with the sign and the scale in which it is maximised and the Lagrangian has it.
    function: Poly
    # The derivative in each variable that stays, which is zero. That variable is this equation's multiplier.
    slopes: Mapping[Letter, Poly]
    # That the multiplier of each inequality is not negative.
    bounds: Mapping[Letter, Derived]
    # Each multiplier that was solved for, with the variable whose condition that took.
    swaps: Mapping[Letter, Letter]
    # What a variable exceeds its equation's multiplier by.
    shifts: Mapping[Letter, Poly]
    # What solving for the variables divided by. The Lagrangian is convex in them if all are positive definite.
    pivots: tuple[Poly, ...]


@dataclass(frozen=True)
class NoDual:
    kind = DualKind.NONE
    reason: str
    # What a solver can still do with explicit features.
    explicit: Linear | Pencil | None = None


Dual = Linear | Pencil | QP | NoDual


class Complement(NamedTuple):
    """A multiplier and the slack of its inequality. Neither is negative, and in each entry one of them is 0."""

    multiplier: Letter
    slack: Poly
    sign: Derived
    # Complementary slackness: as it is shown, and as an inner product.
    relation: Relation
    summed: Fact


class Basis(NamedTuple):
    """A choice: the columns are turned so that the multipliers of their constraints are multiples of one diagonal."""

    eigenvalue: Letter
    multipliers: tuple[Letter, ...]
    # 1 if larger eigenvalues make the objective better, and -1 if smaller ones do.
    direction: int


class NewKernel(NamedTuple):
    """A kernel with new points on one side, 0 or 1. `stack` holds their features, and `value` has a row for each."""

    kernel: Letter
    side: int
    stack: Letter
    value: Poly


@dataclass(frozen=True)
class DualModel:
    """A model in the dual's unknowns: with feature maps, and with kernels in their place."""

    model: Model
    with_features: Poly
    with_kernels: Poly
    new_kernels: Mapping[Letter, NewKernel]


@dataclass(frozen=True)
class Stationarity:
    """All that follows from the objective. `substitutions` and `facts` together are equivalent to its equations."""

    lagrangian: Poly
    kkt: Mapping[Letter, Derived]
    steps: tuple[Step, ...]
    reduction: Reduction
    dual: Dual
    # The objective where the conditions hold; None beyond quadratics.
    value: Derived | None
    models: tuple[DualModel, ...]
    substitutions: tuple[Fact, ...]
    facts: tuple[Fact, ...]
    complements: tuple[Complement, ...] = ()
    # With one, the steps, the reduction and the dual are of the stationary points in that basis.
    basis: Basis | None = None

    @property
    def dual_value(self) -> Derived:
        """A problem that has a dual has its value too."""
        assert self.value
        return self.value

    @property
    def equations(self) -> tuple[Fact, ...]:
        return tuple(own.fact for own in self.kkt.values() if own.operator is Sense.EQUAL)

    @property
    def inequalities(self) -> list[Fact]:
        return [fact for own in self.complements for fact in (self.kkt[own.multiplier].fact, own.sign.fact)]

    @property
    def results(self) -> list[Derived]:
        steps = [equation for step in self.steps for equation in step.equations]
        kkt = [own for own in self.kkt.values() if own.operator is Sense.EQUAL]
        if self.basis:
            return [*kkt, self.dual_value]
        return [*kkt, *self.reduction.equations, *self.reduction.way_back.values(), *filter(None, [self.value]), *steps]

    @property
    def solvable(self) -> Linear | Pencil | QP | None:
        return self.dual.explicit if isinstance(self.dual, NoDual) else self.dual


@dataclass(frozen=True)
class Record:
    problem: Problem
    # The problem's names, and those that the derivation added.
    scope: Scope
    stationarity: Stationarity | None
