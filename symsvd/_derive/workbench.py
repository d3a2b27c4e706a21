"""What every pass needs: simplifying by the assumptions, inverting, and having a step checked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, scalars
from symsvd._checker.certificate import Checker, Fact, Rejected, Theorem, TooLarge
from symsvd._language.problem import Problem
from symsvd._language.raising import Raising
from symsvd._language.tree import ZERO, Relation
from symsvd._prove.premises import gather
from symsvd._prove.prover import Premises, Prover
from symsvd._symbolic.field import factorised


class Unproved(Exception):
    """No certificate was found for a step, so the step is not taken."""


class Workbench:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.scope, self.functions = problem, problem.scope, problem.functions
        self.raising, self.checker = Raising(problem.lowering), Checker()
        # Multipliers that play an eigenvalue, and may be divided by under a condition.
        self.as_parameters: frozenset[Letter] = frozenset()
        self.theorems: dict[Fact, Theorem] = {}

    def tidy(self, poly: Poly) -> Poly:
        """The polynomial, simplified by the assumptions and the definitions of inverses."""
        if not self.problem.hypotheses and not poly.letters() & self.functions.fresh.keys():
            return poly
        simpler = Prover(gather(self.problem, self.problem.needs, [poly]), poly).simplified(poly)
        return simpler if len(simpler.terms) <= len(poly.terms) else poly

    def inverse(self, poly: Poly) -> Poly:
        """An inverse that the engine takes. It assumes nothing: a proof that uses it says what it needs."""
        if not poly.is_scalar and self.functions.is_invertible(poly):
            return self.functions.inverse(poly)
        with self.functions.assuming(self.problem.needs):
            if not poly.is_scalar or len(poly.terms) == 1:
                return self.functions.inverse(poly)
            monomial, factors = factorised(poly)
            result = polys.reciprocal(monomial)
            for factor in factors:
                result = result * self.functions.inverse(factor)
            return result

    def prove(
        self,
        goals: Sequence[tuple[str, Poly, Poly]],
        substitutions: Sequence[Fact] = (),
        facts: Sequence[Fact] = (),
        thoroughly: bool = True,
    ) -> list[Fact]:
        """A checked fact for each name and pair of sides."""
        sides = [side for _, left, right in goals for side in (left, right)]
        premises = gather(self.problem, self.problem.needs, sides, (), substitutions, facts)
        premises.results, premises.unknowns = list(facts), premises.unknowns - self.as_parameters
        prover, proved = Prover(premises, *sides), []
        for goal in goals:
            fact = prover.prove(*goal) or (prover.prove(*goal, thoroughly=True) if thoroughly else None)
            theorem = self.certify(fact, goal[1:], premises)
            if theorem is None:
                raise Unproved(goal[0])
            self.theorems[theorem.claim] = theorem
            proved.append(theorem.claim)
        return proved

    def certify(self, fact: Fact | None, sides: tuple[Poly, Poly], premises: Premises) -> Theorem | None:
        """The search is not trusted: its proof must be of what was asked, from what it was given."""
        if fact is None:
            return None
        try:
            theorem = self.checker.check(fact, premises.signs)
        except TooLarge:
            return None
        if (fact.left, fact.right) != sides or not premises.hypotheses.issuperset(theorem.hypotheses):
            raise Rejected(f"{fact.name}: the proof is of another statement, or from other hypotheses")
        return theorem

    def is_conditional(self, fact: Fact) -> bool:
        return fact in self.theorems and self.theorems[fact].is_conditional

    def conditions(self, theorems: Iterable[Theorem]) -> tuple[Relation, ...]:
        needed: list[Poly] = []
        for theorem in theorems:
            needed += theorem.conditions
            for fact in (fact for fact in theorem.hypotheses if fact.extra):
                inverses = [f for x, f in self.functions.fresh.items() if fact in f.facts_as_conditions]
                needed += inverses[0].arguments
        return tuple(dict.fromkeys(map(self.nonzero, needed)))

    def nonzero(self, poly: Poly) -> Relation:
        """That a scalar is not zero, or that a matrix is invertible."""
        if not poly.is_scalar:
            return Relation(self.raising.matrix(poly.scaled(1 / poly.terms[min(poly.terms)])), ZERO, "invertible")
        poly = scalars(polys.denominators(poly)) * poly
        poly = poly.scaled(1 / poly.terms[min(poly.terms)])
        left, right = by_sign(Poly(*poly.shape, sorted(poly.terms.items())))
        return Relation(self.raising.matrix(left), self.raising.matrix(right), "!=")


def by_sign(poly: Poly) -> tuple[Poly, Poly]:
    """Sides for `poly = 0`, with no minus sign."""
    left = polys.part(poly, lambda monomial: poly.terms[monomial] > 0)
    return (left, left - poly) if left else (-poly, left)
