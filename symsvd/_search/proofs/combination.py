"""What each search for an equation returns: the goal, perhaps times some scalars, as a sum of multiples of facts."""

from __future__ import annotations

from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, number, scalars
from symsvd._checker.facts import Fact, Factor, Term
from symsvd._checker.signs import Signs
from symsvd._model import polynomials as polys
from symsvd._model.polynomials import atoms_of
from symsvd._search.proofs.field import exact_quotient
from symsvd._search.proofs.rewriting import Rewriter, terms_of

# Rewriting can bring new denominators. This is how often a goal is multiplied by them.
_MOST_CLEARINGS = 3


class Combination(NamedTuple):
    """The statement that the product of `factors` and a goal is the sum of `terms`.

    It shows that the goal is 0, provided that the factors are not.
    """

    factors: list[Poly]
    terms: list[Term]

    def as_fact(self, name: str, left: Poly, right: Poly, signs: Signs) -> Fact:
        """Make the step `left = right`, whose goal was the difference of the two."""
        factors = tuple(Factor(factor, cofactor(factor, signs) or number(1)) for factor in self.factors)
        return Fact(name, left, right, tuple(self.terms), factors)


def cofactor(factor: Poly, signs: Signs) -> Poly | None:
    """Find what the factor must be multiplied by to be evidently nonzero. Return None if it may be 0."""
    if signs.is_nonzero(factor):
        return number(1)
    for nonzero in signs.nonzero:
        if not atoms_of(factor) <= atoms_of(nonzero):
            continue
        quotient = exact_quotient(nonzero, factor)
        if quotient is None:
            continue
        if all(signs.is_nonzero(polys.atom_power(atom)) for atom, _ in polys.denominators(quotient)):
            return quotient
    return None


def clear_and_rewrite(goal: Poly, rewriter: Rewriter, budget: Budget) -> tuple[Poly, Combination]:
    """Rewrite the goal, after multiplying away each denominator that the rewriter may not divide by.

    Return what is left, and the combination that accounts for all the rest.
    """
    factors: list[Poly] = []
    while True:
        remainder, uses = rewriter.reduce(goal, budget)
        divisors = tuple((atom, power) for atom, power in polys.denominators(remainder) if atom not in rewriter.units)
        if not divisors or len(factors) == _MOST_CLEARINGS:
            return remainder, Combination(factors, terms_of(uses, goal.rows))
        factor = scalars(divisors)
        factors.append(factor)
        goal = factor * goal


def by_rewriting(goal: Poly, rewriter: Rewriter, budget: Budget) -> Combination | None:
    """Show that the goal is 0 by rewriting alone, once its denominators are cleared."""
    remainder, combination = clear_and_rewrite(goal, rewriter, budget)
    return None if remainder else combination
