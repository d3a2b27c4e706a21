"""What every pass needs: a scope of its own, simplifying by the assumptions, inverting, and having a step checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly, scalars
from symsvd._checker.certificate import Fact, Rejected, Theorem, TooLarge, check
from symsvd._checker.definitions import closure
from symsvd._checker.members import members_of, renamed
from symsvd._checker.order import Order
from symsvd._checker.signs import Signs
from symsvd._model import polynomials as polys
from symsvd._model.derivatives import gradient
from symsvd._model.functions import rebuilt
from symsvd._model.functions.entries import STACK
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import DIAGONAL_OF
from symsvd._model.gradients import full_gradient
from symsvd._model.indices import Lowered
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._printing.checked_printer import Raising
from symsvd._record import Derived
from symsvd._search.proofs.field import factorised
from symsvd._search.proofs.gathering import gather
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.prover import Prover
from symsvd._syntax.tree import Relation, Sense


class Unproved(Exception):
    """No certificate was found for a step, so the step is not taken."""


class Goal(NamedTuple):
    name: str
    left: Poly
    right: Poly


class Workbench:
    def __init__(self, problem: Problem, scope: Scope, as_parameters: frozenset[Letter] = frozenset()) -> None:
        self.problem, self.scope, self._as_parameters = problem, scope, as_parameters
        self.raising = Raising(scope)

    def premises(
        self,
        goals: Sequence[Poly],
        given: Iterable[Lowered] = (),
        substitutions: Sequence[Fact] = (),
        facts: Sequence[Fact] = (),
    ) -> Premises:
        return gather(self.scope, goals, self.problem.hypotheses, given, substitutions, facts)

    def tidy(self, poly: Poly) -> Poly:
        """The polynomial, simplified by the assumptions and the definitions of inverses."""
        if not self.problem.hypotheses and not polys.applied_in(poly):
            return poly
        premises = gather(self.scope, [poly], self.problem.hypotheses, is_kept=self._is_a_kernel)
        simpler = Prover(premises, poly).simplified(poly)
        has_fewer_stacks = len(STACK.among(simpler.letters())) < len(STACK.among(poly.letters()))
        return simpler if len(simpler.terms) <= len(poly.terms) or has_fewer_stacks else poly

    def _is_a_kernel(self, gram: Poly) -> bool:
        """Whether a product of stacks stays whole: the author has named it, or it can be computed as it is."""
        is_named = any(own.value == gram for own in self.scope.with_role(Role.KERNEL))
        return is_named or not polys.reached(self.scope.letters(Role.FEATURE), gram.letters())

    def substituted(self, poly: Poly, values: Mapping[Letter, Poly]) -> Poly:
        """With the values put in, also inside the diagonal of a product, and simplified."""
        if not DIAGONAL_OF.among(closure(poly.letters())):
            return self.tidy(polys.substitute(poly, values))
        return self.tidy(rebuilt(self.scope.trial(), poly, partial(polys.substitute, values=values)))

    def gradient(self, scalar: Poly, x: Letter) -> Poly:
        """Of a quadratic."""
        has_diagonal = DIAGONAL_OF.among(closure(scalar.letters()))
        return full_gradient(self.scope.trial(), scalar, x) if has_diagonal else gradient(scalar, x)

    def inverse(self, poly: Poly) -> Poly:
        """An inverse that the engine takes. It assumes nothing: a proof that uses it says what it needs."""
        if not poly.is_scalar and self.scope.signs.is_invertible(poly):
            return INV.of(self.scope, poly)
        trial = self.scope.trial()
        if not poly.is_scalar or len(poly.terms) == 1:
            return INV.of(trial, poly)
        monomial, factors = factorised(poly)
        return reduce(Poly.__mul__, (INV.of(trial, factor) for factor in factors), polys.reciprocal(monomial))

    def prove(
        self,
        goals: Sequence[Goal],
        substitutions: Sequence[Fact] = (),
        facts: Sequence[Fact] = (),
        thoroughly: bool = True,
    ) -> list[Fact]:
        """A checked fact for each goal."""
        sides = [side for goal in goals for side in (goal.left, goal.right)]
        premises = self.premises(sides, (), substitutions, facts)
        premises = replace(premises, results=list(facts), unknowns=premises.unknowns - self._as_parameters)
        prover, proved = Prover(premises, *sides), []
        for goal in goals:
            fact = prover.prove(*goal) or (prover.prove(*goal, thoroughly=True) if thoroughly else None)
            theorem = certified(fact, (goal.left, goal.right), premises)
            if theorem is None:
                raise Unproved(goal.name)
            proved.append(theorem.claim)
        return proved

    def theorem(self, fact: Fact) -> Theorem:
        return check(fact, self.scope.signs)

    def conditions(self, theorems: Iterable[Theorem]) -> tuple[Lowered, ...]:
        found = (self.nonzero(poly) for theorem in theorems for poly in theorem.conditions)
        return tuple({own.relation: own for own in found}.values())

    def nonzero(self, poly: Poly) -> Lowered:
        """That a scalar is not zero, or that a matrix is invertible."""
        poly = renamed(poly, self.scope.naming(sorted(members_of(poly))))
        poly = scalars(polys.denominators(poly)) * poly if poly.is_scalar else poly
        poly = poly.scaled(1 / poly.terms[min(poly.terms)])
        if not poly.is_scalar:
            return self.stated(poly, polys.zero_like(poly), Sense.INVERTIBLE)
        return self.stated(*polys.by_sign(Poly(*poly.shape, sorted(poly.terms.items()))), Sense.UNEQUAL)

    def stated(self, left: Poly, right: Poly, operator: Sense = Sense.EQUAL) -> Lowered:
        return Lowered(Relation(self.raising.matrix(left), self.raising.matrix(right), operator), left, right)

    def named(self, poly: Poly) -> Poly:
        """The polynomial with the names of kernels. Written out again, it must be what it was."""
        folding = self.scope.folding
        result = folding.with_kernels(poly)
        confirm("naming the kernels", folding.written_out(result), folding.written_out(poly))
        return result

    def shown(self, key: str, fact: Fact) -> Derived:
        return Derived(key, fact, self.named(fact.left), self.named(fact.right))


def certified(
    fact: Fact | None, sides: tuple[Poly, Poly], premises: Premises, order: Order = Order.EQUAL
) -> Theorem | None:
    """The search is not trusted: its proof must be of what was asked, from what it was given."""
    if fact is None:
        return None
    try:
        theorem = check(fact, premises.signs)
    except TooLarge:
        return None
    if (fact.left, fact.right, fact.order) != (*sides, order) or not premises.hypotheses.issuperset(theorem.hypotheses):
        raise Rejected(f"{fact.name}: the proof is of another statement, or from other hypotheses")
    return theorem


def confirm(name: str, left: Poly, right: Poly) -> None:
    """Has the checker accept an identity that takes no fact."""
    check(Fact(name, left, right, ()), Signs())
