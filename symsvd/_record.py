"""The record of a derivation. Documents and solvers read it, and never derive."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.certificate import Fact, Theorem
from symsvd._language.problem import Claim, Model, Problem
from symsvd._language.tree import Node, Relation

TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Derived:
    """A checked equation. `left` and `right` are the fact's sides, written with the names of definitions."""

    key: str
    fact: Fact
    left: Poly
    right: Poly
    # The unknowns whose terms are gathered in print.
    collect: tuple[Letter, ...] = ()


@dataclass(frozen=True)
class Definition:
    """A name for a "kernel", for the "eigenvalue", or for a centring matrix.

    That is a "centring" where it removes a bias, and "centred features" where the problem brought it.
    """

    letter: Letter
    value: Poly
    role: str
    is_introduced: bool


@dataclass(frozen=True)
class Step:
    """What was done ("define", "rewrite", "tie", "solve", "substitute", "arrange" or "centre"), to which unknowns."""

    action: str
    unknowns: tuple[Letter, ...]
    equations: tuple[Derived, ...]
    divisors: tuple[Relation, ...] = ()


@dataclass(frozen=True)
class Spectral:
    """The eigenvalue: `letter` stands for `value`, a multiple of `parameter` to the power 1 or -1."""

    letter: Letter
    parameter: Letter
    power: int
    value: Poly
    # The parameter, in terms of `letter`.
    parameter_value: Poly


@dataclass(frozen=True)
class Dual:
    kind: str
    reason: str
    unknowns: tuple[Letter, ...]
    equations: tuple[Derived, ...]
    conditions: tuple[Relation, ...]
    # The other unknowns, each from those of the dual and those before it.
    way_back: dict[Letter, Derived]
    spectral: Spectral | None
    # The square system that a solver takes: a row for each unknown, before any centring.
    rows: dict[Letter, Poly]
    # For a centred unknown z, each E of E'z = 0. Its row holds up to a vector in their span.
    borders: dict[Letter, list[Poly]] = field(default_factory=dict)
    normalisations: tuple[Derived, ...] = ()
    # That the dual and the way back imply each KKT condition.
    converse: tuple[Theorem, ...] = ()


class NewKernel(NamedTuple):
    """A kernel with new points on one side, 0 or 1. `stack` holds their features, and `value` has a row for each."""

    kernel: str
    side: int
    stack: Letter
    value: Poly


@dataclass(frozen=True)
class DualModel:
    """A model in the dual's unknowns: with feature maps, and with kernels in their place."""

    model: Model
    with_features: Poly
    with_kernels: Poly
    new_kernels: dict[Letter, NewKernel]


@dataclass(frozen=True)
class Stationarity:
    """All that follows from the objective."""

    lagrangian: Poly
    kkt: dict[Letter, Derived]
    steps: tuple[Step, ...]
    dual: Dual
    value: Derived
    models: tuple[DualModel, ...]


Entries = tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class Counterexample:
    """Exact values that meet every hypothesis, and the claim's two sides at the indices in `place`."""

    sizes: dict[str, int]
    values: dict[str, Entries]
    place: dict[str, int]
    left: Entries
    right: Entries


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    verdict: str
    theorem: Theorem | None = None
    conditions: tuple[Relation, ...] = ()
    counterexample: Counterexample | None = None
    # What is left of an undecided claim.
    remainder: Relation | None = None
    # How a wrong claim differs from a derived equation: by "a sign", "a factor" or "a transpose".
    near_miss: tuple[str, Derived] | None = None
    has_witness: bool = True

    @property
    def is_as_stated(self) -> bool:
        return self.verdict == ("proved" if self.claim.stance == "prove" else "refuted")


@dataclass(frozen=True)
class Requirement:
    """What is left of a `when`; nothing, if it always holds."""

    claim: Claim
    remainder: Relation | None


@dataclass(frozen=True)
class InducedKernel:
    """The space in which two feature maps meet, and their inner product, simplified."""

    name: str
    space: str
    equation: Relation
    theorem: Theorem


@dataclass(frozen=True)
class NumericCheck:
    """The solver's run on seeded random data: each measure with its relative size, or why there was no run."""

    sizes: dict[str, int]
    measures: dict[str, float]
    skipped: str = ""

    @property
    def passed(self) -> bool:
        return all(value < TOLERANCE for value in self.measures.values())


@dataclass(frozen=True)
class Record:
    problem: Problem
    definitions: tuple[Definition, ...]
    stationarity: Stationarity | None
    maps: tuple[InducedKernel, ...]
    requirements: tuple[Requirement, ...]
    judgements: tuple[Judgement, ...]
    has_witness: bool
