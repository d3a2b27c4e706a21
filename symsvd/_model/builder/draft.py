"""The parts of a problem while it is being built."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._errors import Span
from symsvd._model.indices import Lowered
from symsvd._model.lowering import Lowering
from symsvd._model.problem import (
    Claim,
    Clustering,
    Constraint,
    DeclaredEigenvalue,
    Default,
    Model,
    Objective,
    Replacement,
    StatedLagrangian,
)
from symsvd._model.scope import Scope
from symsvd._syntax.tree import Node, Relation


class Outline(NamedTuple):
    """What the whole problem will hold, including the statements that are still to come."""

    # The names that the author uses, without subscripts. No multiplier or slack is given one of them.
    names: frozenset[str] = frozenset()
    has_lagrangian: bool = False
    has_inequalities: bool = False


@dataclass
class Draft:
    """All that has been stated so far."""

    scope: Scope
    # A function, since most problems never need their outline.
    outline: Callable[[], Outline]
    assumptions: list[Lowered] = field(default_factory=list)
    objective: Objective | None = None
    constraints: list[Constraint] = field(default_factory=list)
    # Constraints that wait for the author's Lagrangian to name their multipliers.
    unlabelled: list[Lowered] = field(default_factory=list)
    # Constraints that come from bounds and losses. They wait until the written ones have their multipliers.
    implied: list[Relation] = field(default_factory=list)
    replacements: list[Replacement] = field(default_factory=list)
    lagrangian: StatedLagrangian | None = None
    eigenvalue: DeclaredEigenvalue | None = None
    models: list[Model] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    defaults: list[Default] = field(default_factory=list)
    clustering: Clustering | None = None
    declared_at: dict[str, Span] = field(default_factory=dict)

    def free_name(self, usual: Sequence[str]) -> str:
        """Choose the first of the usual names that the author does not use, or else a numbered one."""
        numbered = (f"{usual[0]}{number}" for number in itertools.count(1))
        candidates = itertools.chain(usual, numbered)
        return next(name for name in candidates if not self.scope.what_is(name) and name not in self.outline().names)

    def lowered_aside(self, node: Node) -> Poly:
        """Lower a tree just to look at it, so that the problem gains no letter or assumption."""
        return Lowering(self.scope.child(work=self.scope.work)).lower(node)
