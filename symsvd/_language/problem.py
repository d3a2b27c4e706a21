"""A problem file, read and checked."""

from __future__ import annotations

from dataclasses import dataclass, field

from symsvd._checker.algebra import Letter, Poly
from symsvd._errors import Source, Span
from symsvd._language.functions import Functions, Needs
from symsvd._language.lowering import Equation, Lowering
from symsvd._language.printer import text
from symsvd._language.scope import Scope, Symbol
from symsvd._language.tree import Node, Relation

# Text for the document: plain stretches, and the expressions that stood between dollar signs.
Prose = tuple[str | Node, ...]


@dataclass(frozen=True)
class Objective:
    sense: str
    name: str
    expression: Node
    poly: Poly


@dataclass(frozen=True)
class Constraint:
    """`left = right`, stacked over its indices, and so in the shape of its multiplier."""

    multiplier: Symbol
    relation: Relation
    left: Poly
    right: Poly


@dataclass(frozen=True)
class Eigenvalue:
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
    needs: Needs


@dataclass(frozen=True)
class Claim:
    """A `prove`, `refute` or `when`. Without `given`, it is about the stationary points."""

    stance: str
    name: str
    equation: Equation
    given: tuple[Relation, ...] | None
    hypotheses: tuple[Equation, ...]
    needs: Needs


@dataclass
class Problem:
    source: Source
    lowering: Lowering
    title: Prose = ()
    notes: list[Prose] = field(default_factory=list)
    sources: list[Prose] = field(default_factory=list)
    # Everything that `assume` says, and the equations among it.
    assumed: list[Relation] = field(default_factory=list)
    hypotheses: list[Equation] = field(default_factory=list)
    objective: Objective | None = None
    constraints: list[Constraint] = field(default_factory=list)
    eigenvalue: Eigenvalue | None = None
    models: list[Model] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    needs: Needs = field(default_factory=Needs)
    spans: dict[str, Span] = field(default_factory=dict)

    @property
    def scope(self) -> Scope:
        return self.lowering.scope

    @property
    def functions(self) -> Functions:
        return self.lowering.functions

    @property
    def kernels(self) -> list[Symbol]:
        return [symbol for symbol in self.scope.symbols.values() if symbol.role == "kernel"]

    @property
    def plain_title(self) -> str:
        return "".join(part if isinstance(part, str) else text(part) for part in self.title)

    def assumed_by(self, claim: Claim) -> list[Relation]:
        """What the inverses and roots of the claim assume, beyond what the file does."""
        return [relation for relation in claim.needs.listed if relation not in self.needs.listed]

    def assumptions(self, needs: Needs | None = None) -> list[Relation]:
        """Bounds, `assume` lines, and what writing an inverse or a root assumes."""
        bounds = [symbol.bound for symbol in self.scope.symbols.values() if symbol.bound]
        return list(dict.fromkeys([*bounds, *self.assumed, *(needs or self.needs).listed]))
