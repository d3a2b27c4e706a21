"""The types of what the judge finds. Nothing here changes once it is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from symsvd._checker.certificate import Theorem
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Space
from symsvd._model.indices import Lowered
from symsvd._model.problem import Aim, Claim, Question, Stance
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._record import Derived
from symsvd._search.counterexamples.counterexample import Counterexample
from symsvd._syntax.tree import Node, Relation


class Outcome(StrEnum):
    """The four verdicts."""

    # The checker accepted a proof that needs only what the file and the claim assume.
    PROVED = auto()
    # The checker accepted a proof that needs more, such as that a divisor is not zero.
    CONDITIONAL = auto()
    # The claim is false at exact values at which all its hypotheses hold.
    REFUTED = auto()
    UNDECIDED = auto()


class NearMiss(NamedTuple):
    """The derived equation that a wrong claim was probably meant to be."""

    # What the two differ by, in words such as "a sign".
    difference: str
    equation: Derived


class Rescaling(NamedTuple):
    """A change of the multipliers under which a wrong claim is proved: each is replaced by its image, a multiple."""

    multipliers: tuple[Node, ...]
    images: tuple[Node, ...]


@dataclass(frozen=True)
class Judgement:
    """The verdict on one claim, with its evidence."""

    question: Question
    outcome: Outcome
    theorem: Theorem | None = None
    # What the theorem needs and nobody assumed.
    conditions: tuple[Lowered, ...] = ()
    counterexample: Counterexample | None = None
    # What is left of an undecided claim.
    remainder: Lowered | None = None
    near_miss: NearMiss | None = None
    # Whether the claim's hypotheses and conditions were seen to hold together somewhere.
    has_witness: bool = True
    rescaling: Rescaling | None = None
    # The file's assumptions that bear on the proof.
    relevant_assumptions: tuple[Relation, ...] = ()

    @property
    def claim(self) -> Claim:
        return self.question.claim

    @property
    def is_as_stated(self) -> bool:
        """Tell whether the verdict is the one that the author asked for."""
        expected = Outcome.PROVED if self.claim.stance is Stance.PROVE else Outcome.REFUTED
        return self.outcome is expected


@dataclass(frozen=True)
class Residue:
    """The answer to a `when`: the equation that is left of it, or None if it always holds."""

    question: Question
    remainder: Lowered | None


@dataclass(frozen=True)
class MapKernel:
    """The kernel that two given feature maps induce."""

    name: str
    # The space in which the two maps meet.
    space: Space
    # Their inner product as it is written, and as it simplifies.
    equation: Relation
    theorem: Theorem
    # Whether it is symmetric, and positive semidefinite. Both are None unless the two maps take the same points.
    symmetric: Outcome | None = None
    semidefinite: Outcome | None = None

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """Give the verdict on each property that was asked about, by its name in words."""
        named = {"symmetric": self.symmetric, "positive semidefinite": self.semidefinite}
        return {name: outcome for name, outcome in named.items() if outcome}


@dataclass(frozen=True)
class Convexity:
    """The verdict on whether the problem is convex for all inputs that the file allows."""

    outcome: Outcome
    # The verdicts on the sign of the terms of second degree: the objective's under None, and each constraint's under
    # its multiplier.
    judgements: Mapping[Letter | None, Judgement] = field(default_factory=dict)
    # The multiplier of a quadratic equation among the constraints, if that is why the problem is not convex.
    curved_equation: Letter | None = None
    # Whether it was proved in all directions, and not only along the equations. The Lagrangian is then convex too.
    in_all_directions: bool = False


class Pointwise(NamedTuple):
    """A relation that holds at each index at which the conditions in `where` do."""

    where: tuple[Relation, ...]
    relation: Relation


class Margin(NamedTuple):
    """What one constraint says of the biases in it."""

    biases: tuple[Letter, ...]
    # The equation at the points where the constraint is tight.
    tight: Pointwise
    # The inequalities at the other points.
    limits: tuple[Pointwise, ...]


class Optimality(NamedTuple):
    """What is known of a problem's optimum, beyond the KKT conditions."""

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
        """Find the first claim that the author wanted proved and that is false."""
        for judgement in self.judgements:
            if judgement.claim.stance is Stance.PROVE and judgement.outcome is Outcome.REFUTED:
                return judgement
        return None

    @property
    def theorems(self) -> list[Theorem]:
        return [judgement.theorem for judgement in self.judgements if judgement.theorem]

    def symbols(self, scope: Scope) -> list[tuple[Symbol, Scope]]:
        """List the symbols of the derivation's scope and then those that claims added, each with its scope."""
        listed = [(symbol, scope) for symbol in scope.symbols.values()]
        questions = [residue.question for residue in self.residues]
        questions += [judgement.question for judgement in self.judgements]
        for question in questions:
            added = [symbol for symbol in question.scope.symbols.values() if symbol.name not in scope.symbols]
            listed += [(symbol, question.scope) for symbol in added]
        return listed
