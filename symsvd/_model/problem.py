"""A problem file, read and checked. Nothing here changes once it is made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from symsvd._checker.algebra import Kind, Letter, Poly, number, product
from symsvd._checker.definitions import closure
from symsvd._checker.members import summed_over
from symsvd._errors import Source, Span
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.functions.matrices import DIAG
from symsvd._model.functions.products import HADAMARD
from symsvd._model.indices import Lowered
from symsvd._model.scope import Assumed, Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Node, Relation, Sense

# Text for the document: plain stretches, and the expressions that stood between dollar signs.
Prose = tuple[str | Node, ...]


class Aim(StrEnum):
    MINIMIZE = auto()
    MAXIMIZE = auto()
    STATIONARY = auto()

    @property
    def sign(self) -> int:
        """Times this, the objective is minimised."""
        return -1 if self is Aim.MAXIMIZE else 1


class Stance(StrEnum):
    PROVE = auto()
    REFUTE = auto()
    WHEN = auto()


@dataclass(frozen=True)
class Objective:
    aim: Aim
    name: str
    # What the derivation starts from, with new variables in place of any losses: the slack form.
    expression: Node
    poly: Poly
    # As the author wrote it. This is what the name stands for.
    stated: Node

    @property
    def has_slack_form(self) -> bool:
        return self.expression != self.stated

    @property
    def sign(self) -> int:
        return self.aim.sign


class Replacement(NamedTuple):
    """A term of the problem, and the new variables that stand in its place."""

    term: Node
    replacement: Node
    # Inequalities bound the slacks of a loss. An equation defines the variable of an error.
    is_loss: bool = True


def inner_product(x: Letter, value: Poly) -> Poly:
    """Of a letter and a value of its shape, over all the members of its family."""
    return summed_over((product(x.T) * value).trace(), x.members)


@dataclass(frozen=True)
class Constraint:
    """Stacked over its indices, and so in the shape of its multiplier. The Lagrangian takes `left - right`."""

    multiplier: Letter
    relation: Relation
    left: Poly
    right: Poly
    # The author's trees for the two, before any scaling.
    sides: tuple[Node, Node]
    # Of an inequality, the larger side and the smaller.
    ordered: tuple[Poly, Poly] | None = None
    # The multiplier times this is the one that the engine's Lagrangian would have.
    to_usual: Poly = field(default_factory=lambda: number(1))

    @property
    def is_inequality(self) -> bool:
        return self.ordered is not None

    @property
    def gap(self) -> Poly:
        return self.left - self.right

    @property
    def written_gap(self) -> Node:
        return tree.plus([*tree.signed_terms(self.sides[0]), *tree.signed_terms(self.sides[1], -1)])

    @property
    def pairing(self) -> Poly:
        """<multiplier, left - right>"""
        return inner_product(self.multiplier, self.gap)


@dataclass(frozen=True)
class StatedLagrangian:
    """The author's own. It is `scale` times the objective, less the constraints' pairings."""

    name: str
    expression: Node
    scale: Poly


@dataclass(frozen=True)
class DeclaredEigenvalue:
    """`name = value`, where the value is a multiple of `parameter` to the power 1 or -1."""

    name: str
    parameter: Letter
    power: int
    value: Poly
    span: Span


@dataclass(frozen=True)
class Model:
    """An output: `poly` is its value at the new point."""

    name: str
    parameters: tuple[str, ...]
    body: Node
    poly: Poly
    assumed: Assumed
    # Which member it is, in a family of models.
    indices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Claim:
    """A `prove`, `refute` or `when`. Without `given`, it is about the stationary points."""

    stance: Stance
    name: str
    relation: Relation
    given: tuple[Relation, ...] | None
    assuming: tuple[Relation, ...] = ()
    # The names that only this claim knows.
    symbols: tuple[Symbol, ...] = ()

    @property
    def premises(self) -> tuple[Relation, ...]:
        return *(self.given or ()), *self.assuming


@dataclass(frozen=True)
class Question:
    """A claim, lowered in a scope of its own."""

    claim: Claim
    scope: Scope
    goal: Lowered
    # The equations among what is given.
    hypotheses: tuple[Lowered, ...]
    # What its own inverses and roots assume.
    presumed: tuple[Relation, ...]


def equations_among(relations: Iterable[Lowered]) -> Iterator[Lowered]:
    """The equations among them, and that each semidefinite matrix is symmetric."""
    for own in relations:
        written = own.relation
        if written.operator is Sense.EQUAL:
            yield own
        elif written.operator in tree.DEFINITENESS and own.left != own.left.T:
            yield Lowered(Relation(tree.Transpose(written.left), written.left, span=written.span), own.left.T, own.left)


@dataclass(frozen=True)
class Default:
    """What a solver takes for a value that is not passed."""

    letter: Letter
    stack: Poly
    relation: Relation


@dataclass(frozen=True)
class Clustering:
    """A model, and the variable that holds its values at the training points."""

    model: str
    scores: str


@dataclass(frozen=True)
class Problem:
    source: Source
    scope: Scope
    title: Prose = ()
    notes: tuple[Prose, ...] = ()
    sources: tuple[Prose, ...] = ()
    # Everything that `assume` says.
    stated: tuple[Lowered, ...] = ()
    objective: Objective | None = None
    constraints: tuple[Constraint, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    lagrangian: StatedLagrangian | None = None
    # Where the reading differs from what the author may expect.
    remarks: tuple[str, ...] = ()
    eigenvalue: DeclaredEigenvalue | None = None
    models: tuple[Model, ...] = ()
    claims: tuple[Claim, ...] = ()
    defaults: tuple[Default, ...] = ()
    clustering: Clustering | None = None

    @property
    def hypotheses(self) -> list[Lowered]:
        """The assumptions that are equations."""
        return list(equations_among(self.stated))

    @property
    def inequalities(self) -> list[Constraint]:
        return [constraint for constraint in self.constraints if constraint.is_inequality]

    @property
    def parts(self) -> list[Poly]:
        """The objective, and what each constraint compares with 0."""
        return [*([self.objective.poly] if self.objective else []), *(own.gap for own in self.constraints)]

    @cached_property
    def is_quadratic(self) -> bool:
        variables = set(self.scope.letters(Role.VARIABLE))
        is_polynomial = not polys.reached(variables, polys.beyond_polynomials(*self.parts))
        return is_polynomial and all(polys.highest_degree(own, variables) <= 2 for own in self.parts)

    @property
    def has_affine_constraints(self) -> bool:
        variables = set(self.scope.letters(Role.VARIABLE))
        gaps = [constraint.gap for constraint in self.constraints]
        is_polynomial = not polys.reached(variables, polys.beyond_polynomials(*gaps))
        return is_polynomial and all(polys.highest_degree(gap, variables) <= 1 for gap in gaps)

    @property
    def obstacle(self) -> str:
        """Why no dual is looked for; nothing if one is."""
        if not self.is_quadratic:
            return "the problem is beyond quadratic in its variables" + self._unless_for_its_sums
        symmetric = [x for x in self.scope.letters(Role.VARIABLE) if x.kind is Kind.SYMMETRIC]
        return f"the variable {symmetric[0].name} is symmetric" if symmetric else ""

    @property
    def _unless_for_its_sums(self) -> str:
        """Where no function is to blame, it may only be that a product of matrices cannot write the problem."""
        hiding = [x for x in closure(polys.applied_in(*self.parts)) if x.definition and not UNIT.gave(x)]
        is_doubtful = hiding and all(x.is_sum or STACK.gave(x) or DIAG.gave(x) or HADAMARD.gave(x) for x in hiding)
        return ", or multiplies them entry by entry" if is_doubtful else ""

    @property
    def dual_aim(self) -> Aim:
        """Give the opposite of the objective's aim. It is the derived dual's only if the Lagrangian is convex."""
        return Aim.MINIMIZE if self.objective and self.objective.aim is Aim.MAXIMIZE else Aim.MAXIMIZE

    @property
    def plain_title(self) -> str:
        return "".join(part if isinstance(part, str) else text(part) for part in self.title)

    @cached_property
    def assumptions(self) -> tuple[Relation, ...]:
        """Bounds, `assume` lines, and what writing an inverse or a root assumes."""
        bounds = [symbol.bound for symbol in self.scope.symbols.values() if symbol.bound]
        return tuple(dict.fromkeys([*bounds, *(own.relation for own in self.stated), *self.scope.assumed.listed]))

    @cached_property
    def norm_multipliers(self) -> tuple[Letter, ...]:
        """Those of the constraints that are not linear, where all are equations."""
        if self.inequalities:
            return ()
        variables = set(self.scope.letters(Role.VARIABLE))
        nonlinear = (c for c in self.constraints if polys.highest_degree(c.gap, variables) > 1)
        return tuple(constraint.multiplier for constraint in nonlinear)
