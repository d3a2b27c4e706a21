"""Runs the searches for a proof of one claim, in each form that it has and from each set of facts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from symsvd._checker.certificate import Theorem
from symsvd._checker.facts import Fact
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE
from symsvd._derive.inequalities import slackness_facts
from symsvd._derive.workbench import Sides, Workbench, certified
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.elementwise import RELU
from symsvd._model.indices import Indices, Lowered
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Question
from symsvd._record import Stationarity
from symsvd._search.proofs.bounds import gather_bounds, order_of
from symsvd._search.proofs.inequalities import Effort, OrderProver
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.prover import Prover
from symsvd._syntax.tree import INEQUALITIES, NEW_INDEX, Relation, Sense

# A proof whose last step writes down no more monomials than this is short enough: no shorter one is sought.
_SHORT_PROOF = 16


class _FactSet(NamedTuple):
    """Equations of the derivation that one search starts from. The fields mean what those of `Premises` do."""

    substitutions: Sequence[Fact]
    facts: Sequence[Fact]
    results: list[Fact]


class ProofAttempts:
    """The searches for one claim. Each theorem that they return has been verified by the checker.

    With `stationarity`, proofs may use the KKT conditions. Without it, they rest on what the claim is given.
    """

    def __init__(self, workbench: Workbench, question: Question, stationarity: Stationarity | None) -> None:
        self._workbench = workbench
        self._question = question
        self._stationarity = stationarity
        self._indices = Indices(workbench.scope)
        self._order = order_of(question.goal)

    def prove(self, thoroughly: bool, is_false: Callable[[], bool] = lambda: False) -> Theorem | None:
        """Seek a proof from equations if the claim is one, and then from inequalities.

        `is_false` tells whether the claim is known to fail somewhere. It is then not worth the second search.
        """
        if self._order is Order.EQUAL:
            if theorem := self._prove_by_equations(thoroughly):
                return theorem
            if not self._has_inequalities_to_use():
                return None
        if is_false():
            return None
        return self.prove_by_inequalities(Effort.THOROUGH if thoroughly else Effort.QUICK)

    def remainder(self) -> Lowered:
        """Simplify an equation by what is known, and return what is left. Any other claim is returned as it is."""
        if self._order is Order.EQUAL:
            for prover, sides in self._equation_provers():
                if rest := prover.simplified(sides.difference):
                    return self._workbench.relation_between(*polys.by_sign(self._workbench.with_kernel_names(rest)))
        return self._question.goal

    def _forms(self, goal: Lowered) -> list[Sides]:
        """List the goal's sides in matrix form, and entry by entry."""
        # A new point is one point, and has no stack to show.
        stacked = None if NEW_INDEX in goal.indices else self._indices.stacked_sides(goal)
        if self._order in (Order.SEMIDEFINITE, Order.DEFINITE):
            return [Sides(goal.left, goal.right)]
        entrywise = self._indices.entry_sides(goal)
        forms = [Sides(*sides) for sides in dict.fromkeys([stacked, entrywise]) if sides]
        if self._order is Order.GREATER:
            # A strict inequality between matrices is proved only entry by entry.
            return [sides for sides in forms if ONE in sides.left.shape]
        return forms

    def _fact_sets(self) -> list[_FactSet]:
        """List what a search may start from: the dual with the eliminated unknowns, and then the bare conditions."""
        stationarity = self._stationarity
        if stationarity is None:
            return [_FactSet((), (), [])]
        results = [equation.fact for equation in stationarity.results]
        fact_sets = [_FactSet(stationarity.substitutions, stationarity.facts, results)]
        if stationarity.substitutions:
            unconditional = [fact for fact in results if not self._workbench.theorem(fact).is_conditional]
            fact_sets.append(_FactSet((), stationarity.equations, unconditional))
        return fact_sets

    def _slackness(self, sides: Sides) -> Iterator[Fact]:
        """Yield complementary slackness for each inequality constraint, in the forms that these sides may need."""
        complements = self._stationarity.complements if self._stationarity else ()
        return slackness_facts(self._workbench.scope, complements, sides)

    # From equations

    def _prove_by_equations(self, thoroughly: bool) -> Theorem | None:
        """Return the best of the proofs that are found: one without conditions, and then a short one."""
        theorems = []
        for prover, sides in self._equation_provers():
            proof = prover.prove(self._question.claim.name, sides.left, sides.right, thoroughly)
            theorem = certified(proof, sides, prover.premises)
            if theorem is None:
                continue
            theorems.append(theorem)
            if not theorem.is_conditional and (thoroughly or _length(theorem) <= _SHORT_PROOF):
                break
        return min(theorems, key=lambda theorem: (theorem.is_conditional, _length(theorem)), default=None)

    def _equation_provers(self) -> Iterator[tuple[Prover, Sides]]:
        """Yield a prover for each form of the goal and each set of facts, with the sides in that form."""
        given = self._question.hypotheses
        for sides in self._forms(self._question.goal):
            for fact_set in self._fact_sets():
                try:
                    facts = [*fact_set.facts, *self._slackness(sides)]
                    premises = self._workbench.premises(sides, given, fact_set.substitutions, facts)
                except Refusal:
                    continue
                yield Prover(replace(premises, results=fact_set.results), *sides), sides

    # From inequalities

    def prove_by_inequalities(self, effort: Effort) -> Theorem | None:
        """Return the first proof that has no conditions, or else the first that has some."""
        goal = self._question.goal
        conditional = None
        for sides in self._forms(Lowered(goal.relation, *goal.ordered)):
            for fact_set in reversed(self._fact_sets()):
                try:
                    prover = OrderProver(self._premises_with_bounds(sides, fact_set), *sides)
                except Refusal:
                    continue
                proof = prover.prove(self._question.claim.name, sides.left, sides.right, self._order, effort)
                theorem = certified(proof, sides, prover.premises, self._order)
                if theorem and not theorem.is_conditional:
                    return theorem
                conditional = conditional or theorem
        return conditional

    def _has_inequalities_to_use(self) -> bool:
        """Tell whether inequalities could prove an equation: some are known, or the goal holds a relu."""
        if self._stationarity and self._stationarity.complements:
            return True
        if self._assumed_inequalities() or self._given_inequalities():
            return True
        return bool(RELU.among(self._question.goal.slack.letters()))

    def _assumed_inequalities(self) -> list[Relation]:
        """List the file's inequalities. A name that is declared positive is among the signs already."""
        problem = self._workbench.problem
        bounds = [symbol.bound for symbol in problem.scope.symbols.values() if symbol.bound]
        declared_positive = [bound for bound in bounds if bound.operator is Sense.GREATER]
        inequalities = [relation for relation in problem.assumptions if relation.operator in INEQUALITIES]
        return [relation for relation in inequalities if relation not in declared_positive]

    def _given_inequalities(self) -> list[Relation]:
        """List the inequalities that the claim is given, and those that its square roots presume."""
        relations = (*self._question.claim.premises, *self._question.presumed)
        return [relation for relation in relations if relation.operator in INEQUALITIES]

    def _premises_with_bounds(self, sides: Sides, fact_set: _FactSet) -> Premises:
        """Collect the premises for a proof from inequalities: the set's equations, and all known inequalities."""
        assumed = [*self._workbench.problem.hypotheses, *self._lowered(self._assumed_inequalities())]
        given = [*self._question.hypotheses, *self._lowered(self._given_inequalities())]
        facts = [*fact_set.facts, *self._slackness(sides)]
        if self._stationarity:
            facts += self._stationarity.inequalities
        return gather_bounds(self._workbench.scope, sides, assumed, given, fact_set.substitutions, facts)

    def _lowered(self, relations: list[Relation]) -> list[Lowered]:
        lowering = Lowering(self._workbench.scope.trial())
        return [lowering.relation(relation) for relation in relations]


def _length(theorem: Theorem) -> int:
    """Count the monomials that the proof's last step writes down."""
    return sum(len(term.fact.poly.terms) for term in theorem.claim.terms or ())
