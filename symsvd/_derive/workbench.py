"""The tools that all passes share: simplifying by the assumptions, inverting, and having a step proved and checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from symsvd._checker.algebra import Poly, product, scalars
from symsvd._checker.certificate import Rejected, Theorem, TooLarge, check
from symsvd._checker.definitions import closure
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._checker.members import members_of, renamed
from symsvd._checker.order import Order
from symsvd._checker.signs import Signs
from symsvd._model import polynomials as polys
from symsvd._model.derivatives import gradient
from symsvd._model.functions import change_inside_functions
from symsvd._model.functions.entries import STACK
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import DIAGONAL_OF
from symsvd._model.gradients import full_gradient
from symsvd._model.indices import Lowered
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._record import Derived
from symsvd._search.proofs.field import factorised
from symsvd._search.proofs.gathering import gather
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.prover import Prover
from symsvd._syntax.tree import Relation, Sense


class Unproved(Exception):
    """No certificate was found for a step, so the step is not taken. The message is the name of its goal."""


class Sides(NamedTuple):
    """The two sides of an equation or an inequality."""

    left: Poly
    right: Poly

    @property
    def difference(self) -> Poly:
        return self.left - self.right


class Goal(NamedTuple):
    """An equation to prove, with the name that its fact will have."""

    name: str
    left: Poly
    right: Poly


class Workbench:
    """A problem's assumptions and a scope that may be changed, with the operations that need both.

    The prover treats the unknowns in `as_parameters` as known, so it may divide by them under a condition.
    """

    def __init__(self, problem: Problem, scope: Scope, as_parameters: frozenset[Letter] = frozenset()) -> None:
        self.problem = problem
        self.scope = scope
        # Turns polynomials into trees that can be printed.
        self.checked_printer = CheckedPrinter(scope)
        self._as_parameters = as_parameters

    # Computing. These results are only proposals until a proof confirms them.

    def simplify(self, poly: Poly) -> Poly:
        """Simplify by the assumptions and the definitions of inverses.

        A result with more terms is taken only if it has fewer stacks that are defined entry by entry.
        """
        if not self.problem.hypotheses and not polys.applied_in(poly):
            return poly
        premises = gather(self.scope, [poly], self.problem.hypotheses, is_kept=self._is_a_kernel)
        simpler = Prover(premises, poly).simplified(poly)
        is_no_longer = len(simpler.terms) <= len(poly.terms)
        has_fewer_stacks = len(STACK.among(simpler.letters())) < len(STACK.among(poly.letters()))
        return simpler if is_no_longer or has_fewer_stacks else poly

    def _is_a_kernel(self, gram: Poly) -> bool:
        """Tell whether a product of stacks stays whole: the author has named it, or it can be computed as it is."""
        is_named = any(kernel.value == gram for kernel in self.scope.with_role(Role.KERNEL))
        return is_named or not polys.dependencies_among(self.scope.letters(Role.FEATURE), gram.letters())

    def substituted(self, poly: Poly, values: Mapping[Letter, Poly]) -> Poly:
        """Put the values in, also inside the diagonal of a product, and simplify."""
        if _has_diagonal_of_product(poly):
            return self.simplify(
                change_inside_functions(self.scope.trial(), poly, partial(polys.substitute, values=values))
            )
        return self.simplify(polys.substitute(poly, values))

    def gradient(self, quadratic: Poly, unknown: Letter) -> Poly:
        """Differentiate a scalar that is at most quadratic in the unknown."""
        if _has_diagonal_of_product(quadratic):
            return full_gradient(self.scope.trial(), quadratic, unknown)
        return gradient(quadratic, unknown)

    def inverse(self, poly: Poly) -> Poly:
        """Invert a scalar or a matrix. This assumes nothing: a proof that uses the inverse says what it needs."""
        if not poly.is_scalar and self.scope.signs.is_invertible(poly):
            return INV.of(self.scope, poly)
        trial = self.scope.trial()
        if not poly.is_scalar or len(poly.terms) == 1:
            return INV.of(trial, poly)
        monomial, factors = factorised(poly)
        inverse = polys.reciprocal(monomial)
        for factor in factors:
            inverse = inverse * INV.of(trial, factor)
        return inverse

    # Proving

    def premises(
        self,
        goals: Sequence[Poly],
        given: Iterable[Lowered] = (),
        substitutions: Sequence[Fact] = (),
        facts: Sequence[Fact] = (),
    ) -> Premises:
        """Collect what proofs of the goals may use: the problem's assumptions, and what is passed here."""
        return gather(self.scope, goals, self.problem.hypotheses, given, substitutions, facts)

    def prove(
        self,
        goals: Sequence[Goal],
        substitutions: Sequence[Fact] = (),
        facts: Sequence[Fact] = (),
        thoroughly: bool = True,
    ) -> list[Fact]:
        """Return a checked fact for each goal, or raise `Unproved`. With `thoroughly`, a long search may be made."""
        sides = [side for goal in goals for side in (goal.left, goal.right)]
        premises = self.premises(sides, (), substitutions, facts)
        premises = replace(premises, results=list(facts), unknowns=premises.unknowns - self._as_parameters)
        prover = Prover(premises, *sides)
        proved = []
        for goal in goals:
            proof = prover.prove(*goal)
            if proof is None and thoroughly:
                proof = prover.prove(*goal, thoroughly=True)
            theorem = certified(proof, (goal.left, goal.right), premises)
            if theorem is None:
                raise Unproved(goal.name)
            proved.append(theorem.claim)
        return proved

    def prove_value(self, unknown: Letter, value: Poly, facts: Sequence[Fact]) -> Fact:
        """Prove from the facts that the unknown has this value, or raise `Unproved`."""
        [fact] = self.prove([value_goal(unknown, value)], facts=facts)
        return fact

    def theorem(self, fact: Fact) -> Theorem:
        """Have the checker verify the fact, under the signs that are assumed."""
        return check(fact, self.scope.signs)

    # Stating results

    def conditions(self, theorems: Iterable[Theorem]) -> tuple[Lowered, ...]:
        """State, once each, what the theorems need to be nonzero or invertible."""
        by_relation = {}
        for theorem in theorems:
            for divisor in theorem.conditions:
                condition = self.divisor_condition(divisor)
                by_relation[condition.relation] = condition
        return tuple(by_relation.values())

    def divisor_condition(self, divisor: Poly) -> Lowered:
        """State that a scalar is not zero, or that a matrix is invertible. All its multiples give one statement."""
        divisor = renamed(divisor, self.scope.first_members_for(sorted(members_of(divisor))))
        if divisor.is_scalar:
            divisor = scalars(polys.denominators(divisor)) * divisor
        divisor = divisor.scaled(1 / divisor.terms[min(divisor.terms)])
        if not divisor.is_scalar:
            return self.relation_between(divisor, polys.zero_like(divisor), Sense.INVERTIBLE)
        in_order = Poly(*divisor.shape, sorted(divisor.terms.items()))
        return self.relation_between(*polys.by_sign(in_order), Sense.UNEQUAL)

    def relation_between(self, left: Poly, right: Poly, operator: Sense = Sense.EQUAL) -> Lowered:
        """Make a relation between two polynomials, with trees by which it can be printed."""
        relation = Relation(self.checked_printer.matrix(left), self.checked_printer.matrix(right), operator)
        return Lowered(relation, left, right)

    def with_kernel_names(self, poly: Poly) -> Poly:
        """Write the polynomial with the names of kernels. The checker confirms that this leaves its value."""
        folding = self.scope.folding
        with_kernels = folding.with_kernels(poly)
        confirm("naming the kernels", folding.written_out(with_kernels), folding.written_out(poly))
        return with_kernels

    def present(self, key: str, fact: Fact) -> Derived:
        """Give an equation the form in which readers see it, with the names of kernels."""
        return Derived(key, fact, self.with_kernel_names(fact.left), self.with_kernel_names(fact.right))


def _has_diagonal_of_product(poly: Poly) -> bool:
    return bool(DIAGONAL_OF.among(closure(poly.letters())))


def value_goal(unknown: Letter, value: Poly) -> Goal:
    return Goal(f"the value of {unknown.name}", product(unknown), value)


def certified(
    fact: Fact | None, sides: tuple[Poly, Poly], premises: Premises, order: Order = Order.EQUAL
) -> Theorem | None:
    """Have the checker verify what a search returned. Return None if that is nothing, or is too large to check.

    The search is not trusted: its proof must be of what was asked, from what it was given.
    """
    if fact is None:
        return None
    try:
        theorem = check(fact, premises.signs)
    except TooLarge:
        return None
    is_what_was_asked = (fact.left, fact.right, fact.order) == (*sides, order)
    if not (is_what_was_asked and premises.hypotheses.issuperset(theorem.hypotheses)):
        raise Rejected(f"{fact.name}: the proof is of another statement, or from other hypotheses")
    return theorem


def confirm(name: str, left: Poly, right: Poly) -> None:
    """Have the checker accept an identity that needs no other fact. It raises `Rejected` otherwise."""
    check(Fact(name, left, right, ()), Signs())
