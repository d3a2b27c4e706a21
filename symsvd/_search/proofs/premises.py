"""What a proof may use. `gathering.py` and `bounds.py` collect it from a problem."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from symsvd._checker.algebra import Poly, number
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Member
from symsvd._search.proofs.rewriting import itself
from symsvd._syntax.tree import Relation

# The name of the laws behind index notation, which a reader needs no word for.
TAKING_AN_ENTRY = "taking an entry"


@dataclass(frozen=True, eq=False, kw_only=True)
class Supposition(Fact):
    """A hypothesis that the author stated."""

    relation: Relation
    # Whether it stands after `assume`. Otherwise it stands after `given`.
    is_assumed: bool
    # Whether the fact is the statement itself. Otherwise it follows from the statement by a law, which its name gives.
    is_as_stated: bool = True


class InversePair(NamedTuple):
    """A matrix M and its inverse X, with the facts that they cancel."""

    inverse: Poly
    matrix: Poly
    # X M = I
    inverse_first: Fact
    # M X = I
    matrix_first: Fact


@dataclass(frozen=True)
class Premises:
    """The facts that a proof may cite, sorted by how they are used, and what is known of the letters in them."""

    signs: Signs
    unknowns: frozenset[Letter]
    # Equations whose left side is always replaced by their right side.
    substitutions: list[Fact] = field(default_factory=list)
    # Equations that the searches may use in any way.
    facts: list[Fact] = field(default_factory=list)
    # Equations that are cited where the goal is just a multiple of one.
    results: list[Fact] = field(default_factory=list)
    inverses: list[InversePair] = field(default_factory=list)
    # Inequalities. Only a proof of an inequality has any.
    bounds: list[Fact] = field(default_factory=list)
    # For each family, the member that facts are stated for.
    members: tuple[Member, ...] = ()

    @cached_property
    def hypotheses(self) -> set[Fact]:
        """The facts without a proof on which the premises rest in the end."""
        facts = [*self.substitutions, *self.facts, *self.results, *self.bounds]
        citing_all = Fact("", number(0), number(0), tuple(map(itself, facts)))
        return {fact for fact in citing_all.support() if fact.terms is None}
