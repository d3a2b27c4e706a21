"""What the judge finds. Nothing here changes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from symsvd._checker.algebra import Letter
from symsvd._checker.certificate import Theorem
from symsvd._checker.spaces import Space
from symsvd._model.indices import Lowered
from symsvd._model.problem import Aim, Claim, Question, Stance
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._record import Derived
from symsvd._search.counterexamples.points import Counterexample
from symsvd._syntax.tree import Node, Relation


class Outcome(StrEnum):
    PROVED = auto()
    CONDITIONAL = auto()
    REFUTED = auto()
    UNDECIDED = auto()


class NearMiss(NamedTuple):
    """How a wrong claim differs from a derived equation, such as by "a sign"."""

    difference: str
    equation: Derived


class Rescaling(NamedTuple):
    """A wrong claim is proved with the images, which are multiples of the multipliers, in their places."""

    multipliers: tuple[Node, ...]
    images: tuple[Node, ...]


@dataclass(frozen=True)
class Judgement:
    question: Question
    outcome: Outcome
    theorem: Theorem | None = None
    conditions: tuple[Lowered, ...] = ()
    counterexample: Counterexample | None = None
    # What is left of an undecided claim.
    remainder: Lowered | None = None
    near_miss: NearMiss | None = None
    has_witness: bool = True
    rescaling: Rescaling | None = None
    # The file's assumptions that bear on the proof.
    grounds: tuple[Relation, ...] = ()

    @property
    def claim(self) -> Claim:
        return self.question.claim

    @property
    def is_as_stated(self) -> bool:
        return self.outcome is (Outcome.PROVED if self.claim.stance is Stance.PROVE else Outcome.REFUTED)


@dataclass(frozen=True)
class Residue:
    """What is left of a `when`; nothing, if it always holds."""

    question: Question
    remainder: Lowered | None


@dataclass(frozen=True)
class MapKernel:
    """The space in which two feature maps meet, and their inner product, simplified."""

    name: str
    space: Space
    equation: Relation
    theorem: Theorem
    # Whether it is symmetric, and positive semidefinite, where both maps take the same points.
    symmetric: Outcome | None = None
    semidefinite: Outcome | None = None

    @property
    def outcomes(self) -> dict[str, Outcome]:
        named = {"symmetric": self.symmetric, "positive semidefinite": self.semidefinite}
        return {name: outcome for name, outcome in named.items() if outcome}


@dataclass(frozen=True)
class Convexity:
    """Whether the problem is convex for all inputs that the file allows."""

    outcome: Outcome
    # That the terms of second degree are not negative: the objective's under None, and each constraint's.
    judgements: Mapping[Letter | None, Judgement] = field(default_factory=dict)
    curved_equation: Letter | None = None
    # Whether that was proved in all directions, and not only along the equations. The Lagrangian is then convex too.
    in_all_directions: bool = False


class Pointwise(NamedTuple):
    """The relation holds at each index at which the conditions do."""

    where: tuple[Relation, ...]
    relation: Relation


class Margin(NamedTuple):
    """What one constraint says of some variables where it is tight, and elsewhere."""

    biases: tuple[Letter, ...]
    tight: Pointwise
    limits: tuple[Pointwise, ...]


class Optimality(NamedTuple):
    # None for a problem that asks for stationary points.
    convexity: Convexity | None
    margins: tuple[Margin, ...]
    # What is done to the dual's objective. None unless that was shown to be the Lagrange dual function.
    dual_aim: Aim | None

    @property
    def judgements(self) -> list[Judgement]:
        return list(self.convexity.judgements.values()) if self.convexity else []


@dataclass(frozen=True)
class Findings:
    """The answers to all that a file asks."""

    maps: tuple[MapKernel, ...]
    residues: tuple[Residue, ...]
    judgements: tuple[Judgement, ...]
    # Whether the file's hypotheses were seen to hold somewhere.
    has_witness: bool

    @property
    def first_wrong(self) -> Judgement | None:
        """The first of the author's claims that is false."""
        return next(
            (j for j in self.judgements if j.claim.stance is Stance.PROVE and j.outcome is Outcome.REFUTED), None
        )

    @property
    def theorems(self) -> list[Theorem]:
        return [judgement.theorem for judgement in self.judgements if judgement.theorem]

    def symbols(self, scope: Scope) -> list[tuple[Symbol, Scope]]:
        """Those of the derivation's scope and then those that the claims added, each with where it is known."""
        scopes = [
            scope,
            *(own.question.scope for own in self.residues),
            *(own.question.scope for own in self.judgements),
        ]
        return [
            (symbol, own)
            for own in scopes
            for symbol in own.symbols.values()
            if own is scope or symbol.name not in scope.symbols
        ]
