"""The `Problem` and its parts: all that a problem file says, checked and lowered. Nothing here changes once made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Kind, Letter
from symsvd._checker.members import summed_over
from symsvd._errors import Source, Span
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.functions.products import DIAG, HADAMARD
from symsvd._model.indices import Lowered
from symsvd._model.scope import Assumed, Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Node, Relation, Sense

# Text for the document: plain stretches, and the expressions that stood between dollar signs.
Prose = tuple[str | Node, ...]


class Aim(StrEnum):
    """What is asked of the objective."""

    MINIMIZE = auto()
    MAXIMIZE = auto()
    STATIONARY = auto()

    @property
    def sign(self) -> int:
        """Return the factor with which the objective is minimised."""
        return -1 if self is Aim.MAXIMIZE else 1


class Stance(StrEnum):
    """What a claim asks: that it is true, that it is false, or when it is true."""

    PROVE = auto()
    REFUTE = auto()
    WHEN = auto()


@dataclass(frozen=True)
class Objective:
    """The function that the problem optimises. `poly` is the value of `expression`."""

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


def inner_product(letter: Letter, value: Poly) -> Poly:
    """Take the inner product of a letter and a value of its shape, summed over all the members of its family."""
    return summed_over((product(letter.T) * value).trace(), letter.members)


@dataclass(frozen=True)
class Constraint:
    """An equation or an inequality that the variables must satisfy.

    Its sides are stacked over its indices, and so have the shape of its multiplier. The Lagrangian takes the *gap*,
    `left - right`.
    """

    multiplier: Letter
    relation: Relation
    left: Poly
    right: Poly
    # The author's trees for `left` and `right`, before any scaling.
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
        """Write the gap in the author's terms."""
        left, right = self.sides
        return tree.plus([*tree.signed_terms(left), *tree.signed_terms(right, -1)])

    @property
    def pairing(self) -> Poly:
        """Return the inner product of the multiplier and the gap, which is one term of the Lagrangian."""
        return inner_product(self.multiplier, self.gap)


@dataclass(frozen=True)
class StatedLagrangian:
    """The Lagrangian that the author wrote. It is `scale` times the objective, less the constraints' pairings."""

    name: str
    expression: Node
    scale: Poly


@dataclass(frozen=True)
class DeclaredEigenvalue:
    """The statement `eigenvalue name = value`. The value is a multiple of `parameter` to the power 1 or -1."""

    name: str
    parameter: Letter
    power: int
    value: Poly
    span: Span


@dataclass(frozen=True)
class Model:
    """An output at a new point, such as `f(x) = w' phi(x) + b`. `poly` is its value there."""

    name: str
    parameters: tuple[str, ...]
    body: Node
    poly: Poly
    # What is assumed where it is evaluated.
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
        """Return all that the claim itself supposes."""
        return *(self.given or ()), *self.assuming


@dataclass(frozen=True)
class Question:
    """A claim that has been lowered, with the child scope in which that was done."""

    claim: Claim
    scope: Scope
    goal: Lowered
    # The equations among what is given.
    hypotheses: tuple[Lowered, ...]
    # What the claim assumes by writing inverses and roots.
    presumed: tuple[Relation, ...]


def equations_among(relations: Iterable[Lowered]) -> Iterator[Lowered]:
    """Yield the relations that are equations, and for each semidefinite matrix that it is symmetric."""
    for lowered in relations:
        written = lowered.relation
        if written.operator is Sense.EQUAL:
            yield lowered
        elif written.operator in tree.DEFINITENESS and lowered.left != lowered.left.T:
            symmetry = Relation(tree.Transpose(written.left), written.left, span=written.span)
            yield Lowered(symmetry, lowered.left.T, lowered.left)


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
    """An optimisation problem with its declarations, models and claims. One with no objective has only claims."""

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
        """List the assumptions that are equations."""
        return list(equations_among(self.stated))

    @property
    def inequalities(self) -> list[Constraint]:
        return [constraint for constraint in self.constraints if constraint.is_inequality]

    @property
    def parts(self) -> list[Poly]:
        """List the objective, and the gap of each constraint."""
        gaps = [constraint.gap for constraint in self.constraints]
        return [self.objective.poly, *gaps] if self.objective else gaps

    @cached_property
    def is_quadratic(self) -> bool:
        return self._are_polynomials(self.parts, most_degree=2)

    @property
    def has_affine_constraints(self) -> bool:
        return self._are_polynomials([constraint.gap for constraint in self.constraints], most_degree=1)

    def _are_polynomials(self, values: list[Poly], most_degree: int) -> bool:
        """Tell whether the values are polynomials in the variables, with none inside a function or a divisor."""
        variables = set(self.scope.letters(Role.VARIABLE))
        if polys.dependencies_among(variables, polys.beyond_polynomials(*values)):
            return False
        return all(polys.highest_degree(value, variables) <= most_degree for value in values)

    @property
    def obstacle(self) -> str:
        """Say why no dual is looked for. The text is empty if one is."""
        if not self.is_quadratic:
            alternative = ", or multiplies them entry by entry" if self._has_only_entrywise_functions else ""
            return f"the problem is beyond quadratic in its variables{alternative}"
        for variable in self.scope.letters(Role.VARIABLE):
            if variable.kind is Kind.SYMMETRIC:
                return f"the variable {variable.name} is symmetric"
        return ""

    @property
    def _has_only_entrywise_functions(self) -> bool:
        """Tell whether the problem has functions, and they are all of the kinds that index notation brings.

        It may then be quadratic after all, in a way that no product of matrices can write.
        """
        letters = closure(polys.applied_in(*self.parts))
        applied = [letter for letter in letters if letter.definition and not UNIT.is_function_of(letter)]
        return bool(applied) and all(
            letter.is_sum
            or STACK.is_function_of(letter)
            or DIAG.is_function_of(letter)
            or HADAMARD.is_function_of(letter)
            for letter in applied
        )

    @property
    def dual_aim(self) -> Aim:
        """Return the opposite of the objective's aim. It is the derived dual's only if the Lagrangian is convex."""
        return Aim.MINIMIZE if self.objective and self.objective.aim is Aim.MAXIMIZE else Aim.MAXIMIZE

    @property
    def plain_title(self) -> str:
        return "".join(part if isinstance(part, str) else text(part) for part in self.title)

    @cached_property
    def assumptions(self) -> tuple[Relation, ...]:
        """List the bounds, the `assume` lines, and what writing an inverse or a root assumes."""
        bounds = [symbol.bound for symbol in self.scope.symbols.values() if symbol.bound]
        stated = [lowered.relation for lowered in self.stated]
        return tuple(dict.fromkeys([*bounds, *stated, *self.scope.assumed.listed]))

    @cached_property
    def norm_multipliers(self) -> tuple[Letter, ...]:
        """List the multipliers of the constraints that are not linear, if all the constraints are equations."""
        if self.inequalities:
            return ()
        variables = set(self.scope.letters(Role.VARIABLE))
        return tuple(
            constraint.multiplier
            for constraint in self.constraints
            if polys.highest_degree(constraint.gap, variables) > 1
        )
