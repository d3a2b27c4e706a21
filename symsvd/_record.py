"""The record of a derivation: what the passes found and the checker accepted.

Documents, verdicts and solvers are all made from a `Record`, which is at the end of this file. Nothing here changes
once it is made. A *row* is an equation, held as a polynomial that is zero.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity
from symsvd._checker.certificate import Theorem
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._model.abbreviations import NamedEigenvalue
from symsvd._model.indices import Lowered
from symsvd._model.problem import Model, Problem
from symsvd._model.scope import Scope
from symsvd._syntax.tree import Relation, Sense


@dataclass(frozen=True, eq=False)
class Derived:
    """A checked relation. `left` and `right` are the fact's sides, written with the names of abbreviations."""

    # The label by which documents refer to it, such as "kkt:w".
    key: str
    fact: Fact
    left: Poly
    right: Poly
    # The unknowns whose terms are gathered in print.
    collect: tuple[Letter, ...] = ()
    operator: Sense = Sense.EQUAL

    @classmethod
    def of(cls, key: str, fact: Fact) -> Derived:
        """Present an equation with its sides as they are."""
        return cls(key, fact, fact.left, fact.right)

    @property
    def row(self) -> Poly:
        """The equation as one polynomial that is zero."""
        return self.left - self.right


class Action(StrEnum):
    """What one step of a derivation does."""

    # Name a coefficient, such as alpha in w = Phi' alpha.
    DEFINE = auto()
    # Write the conditions with those coefficients.
    REWRITE = auto()
    # Write the multipliers of norm constraints as multiples of the first.
    TIE = auto()
    # Choose the basis in which a matrix multiplier is diagonal.
    CHOOSE = auto()
    # Solve conditions for some unknowns.
    SOLVE = auto()
    # Put those values into the other conditions.
    SUBSTITUTE = auto()
    # Show the dual as it is before centring or weighting.
    ARRANGE = auto()
    # Remove the biases from an eigenproblem.
    CENTRE = auto()


@dataclass(frozen=True)
class Step:
    """One step that a reader is shown: what was done, to which unknowns, and the equations that came of it."""

    action: Action
    unknowns: tuple[Letter, ...]
    equations: tuple[Derived, ...]
    # For each value that the step divides by, the statement that it is nonzero or invertible.
    divisors: tuple[Lowered, ...] = ()


@dataclass(frozen=True)
class Reduction:
    """What is left of the KKT conditions after elimination, with the formulas that recover what was eliminated."""

    unknowns: tuple[Letter, ...] = ()
    # An equation for each unknown.
    rows: tuple[Derived, ...] = ()
    # The norm constraints, in those unknowns.
    normalisations: tuple[Derived, ...] = ()
    # A formula for each eliminated unknown, in the dual's unknowns and the eliminated ones that come before it.
    way_back: Mapping[Letter, Derived] = field(default_factory=dict)
    # The eliminated unknowns that centring removed.
    biases: tuple[Letter, ...] = ()
    # What the reduction needs and the file does not assume, such as c != 0.
    conditions: tuple[Lowered, ...] = ()
    # The proofs that the equations and those formulas imply each KKT condition. They are kept as evidence.
    converse: tuple[Theorem, ...] = ()

    @property
    def equations(self) -> tuple[Derived, ...]:
        return self.rows + self.normalisations


# A block matrix, as a tuple of its rows of blocks.
Blocks = tuple[tuple[Poly, ...], ...]


@dataclass(frozen=True)
class LinearBlocks:
    """A linear system in block form: `blocks` times the unknowns, some of them transposed, is `right`."""

    unknowns: tuple[Letter, ...]
    blocks: Blocks
    right: tuple[Poly, ...]


@dataclass(frozen=True)
class PencilBlocks:
    """An eigenproblem A z = lambda B z, as the blocks of A and B. The vector z stacks the unknowns."""

    unknowns: tuple[Letter, ...]
    a: Blocks
    b: Blocks

    @property
    def is_standard(self) -> bool:
        """Tell whether B is the identity."""
        for row, blocks in enumerate(self.b):
            for column, block in enumerate(blocks):
                expected = identity(block.rows) if row == column else Poly(*block.shape)
                if block != expected:
                    return False
        return True


@dataclass(frozen=True)
class PencilRows:
    """An eigenproblem A z = lambda B z, as the rows of A z and of B z."""

    unknowns: tuple[Letter, ...]
    a: tuple[Poly, ...]
    b: tuple[Poly, ...]


class Coupling(NamedTuple):
    """One term of a row: a block times an unknown, summed over the unknown's members that are not those of the row."""

    unknown: Letter
    block: Poly


class Border(NamedTuple):
    """A side condition `normal' z = 0` on an unknown z. In return, z's row need only equal `normal` times `amount`."""

    normal: Poly
    amount: Poly


@dataclass(frozen=True)
class Rows:
    """A square system: for each unknown a polynomial that is zero, except along that unknown's borders."""

    polys: Mapping[Letter, Poly]
    borders: Mapping[Letter, tuple[Border, ...]] = field(default_factory=dict)


class DualKind(StrEnum):
    """The type of a dual, spelled as users see it."""

    LINEAR = auto()
    SVD = auto()
    EIGEN = auto()
    GENERALIZED_EIGEN = "generalized-eigen"
    QP = auto()
    NONE = auto()


@dataclass(frozen=True)
class Linear:
    """A dual that is a linear system."""

    kind = DualKind.LINEAR
    rows: Rows
    # None if the unknowns are multiplied from both sides, or stand in traces.
    blocks: LinearBlocks | None


@dataclass(frozen=True)
class Pencil:
    """A dual that is an eigenproblem."""

    kind: DualKind
    # The eigenvalue, and how it is related to the parameter or the multiplier that it stands for.
    spectral: NamedEigenvalue
    # The rows before any centring or weighting, which keep more structure for a solver than those that are shown.
    rows: Rows
    # The rows that are shown, if they are linear in a scalar eigenvalue.
    blocks: PencilBlocks | None


@dataclass(frozen=True)
class QP:
    """The dual of a problem with inequalities, which is a quadratic program. Its equations are the reduction's rows."""

    kind = DualKind.QP
    # The dual objective, with the sign and the scale in which it is maximised and the Lagrangian has it.
    objective: Poly
    # The derivative in each variable that stays, which is zero. That variable is this equation's multiplier.
    gradients: Mapping[Letter, Poly]
    # For the multiplier of each inequality, the statement that it is not negative.
    bounds: Mapping[Letter, Derived]
    # Each multiplier that was solved for, with the variable whose condition gave its value. In the SVM this is
    # {mu: xi}, since the condition for the slack xi gives mu = C - alpha.
    swaps: Mapping[Letter, Letter]
    # The amount by which a variable exceeds its equation's multiplier.
    shifts: Mapping[Letter, Poly]
    # What solving for the variables divided by. The Lagrangian is convex in them if all are positive definite.
    pivots: tuple[Poly, ...]


@dataclass(frozen=True)
class NoDual:
    """The reason why a problem has no kernel dual."""

    kind = DualKind.NONE
    reason: str
    # What a solver can still do with explicit features.
    explicit: Linear | Pencil | None = None


Dual = Linear | Pencil | QP | NoDual


class Complement(NamedTuple):
    """A multiplier and the slack of its inequality. Neither is negative, and in each entry one of them is 0."""

    multiplier: Letter
    slack: Poly
    # The statement that the multiplier is not negative.
    sign: Derived
    # Complementary slackness, as it is shown.
    relation: Relation
    # Complementary slackness, as an inner product that is zero.
    slackness: Fact


class Basis(NamedTuple):
    """A choice of basis: columns are rotated so that their constraints' multipliers are multiples of one diagonal."""

    eigenvalue: Letter
    multipliers: tuple[Letter, ...]
    # 1 if larger eigenvalues make the objective better, and -1 if smaller ones do.
    direction: int


class NewKernel(NamedTuple):
    """A kernel that has a model's new points on one side."""

    kernel: Letter
    # 0 if the new points are the kernel's first argument, and 1 if they are its second.
    side: int
    # The features of the new points.
    stack: Letter
    # The kernel in terms of features, with a row for each new point.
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
    """All that follows from the objective and the constraints."""

    lagrangian: Poly
    # The condition that belongs to each variable, and then to each multiplier.
    kkt: Mapping[Letter, Derived]
    steps: tuple[Step, ...]
    reduction: Reduction
    dual: Dual
    # The objective where the conditions hold; None beyond quadratics.
    value: Derived | None
    models: tuple[DualModel, ...]
    # The values of eliminated unknowns, and the equations left. Together they are equivalent to `equations`.
    substitutions: tuple[Fact, ...]
    facts: tuple[Fact, ...]
    # For each inequality constraint, its multiplier and its slack.
    complements: tuple[Complement, ...] = ()
    # If there is a basis, then the steps, the reduction and the dual are of the stationary points in that basis.
    basis: Basis | None = None

    @property
    def dual_value(self) -> Derived:
        """Return the objective's value. The problem must have a dual, and then it has a value too."""
        assert self.value
        return self.value

    @property
    def equations(self) -> tuple[Fact, ...]:
        """List the KKT conditions that are equations."""
        return tuple(condition.fact for condition in self._kkt_equations)

    @property
    def inequalities(self) -> list[Fact]:
        """List each inequality constraint, followed by the sign of its multiplier."""
        facts = []
        for complement in self.complements:
            facts += [self.kkt[complement.multiplier].fact, complement.sign.fact]
        return facts

    @property
    def results(self) -> list[Derived]:
        """List the derived equations that hold at every stationary point, and so may be cited in a proof."""
        if self.basis:
            return [*self._kkt_equations, self.dual_value]
        results = [*self._kkt_equations, *self.reduction.equations, *self.reduction.way_back.values()]
        if self.value:
            results.append(self.value)
        for step in self.steps:
            results += step.equations
        return results

    @property
    def solvable_dual(self) -> Linear | Pencil | QP | None:
        """Return what a solver works on: the dual, or else the system with explicit features."""
        return self.dual.explicit if isinstance(self.dual, NoDual) else self.dual

    @property
    def _kkt_equations(self) -> list[Derived]:
        return [condition for condition in self.kkt.values() if condition.operator is Sense.EQUAL]


@dataclass(frozen=True)
class Record:
    """A problem, with all that was derived from it."""

    problem: Problem
    # The problem's names, and those that the derivation added.
    scope: Scope
    # None for a file that has no objective.
    stationarity: Stationarity | None
