"""The searches for a proof of one claim, in each form that it has and from each set of facts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from symsvd._checker.algebra import Poly
from symsvd._checker.certificate import Fact, Theorem
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE
from symsvd._derive.inequalities import slackness_at
from symsvd._derive.workbench import Workbench, certified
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

_SHORT_PROOF = 16
Sides = tuple[Poly, Poly]


class Attempts:
    """Unless the claim has `stationarity` to draw on, it rests on what it is given."""

    def __init__(self, bench: Workbench, question: Question, stationarity: Stationarity | None) -> None:
        self._bench, self._question, self._stationarity = bench, question, stationarity
        self._indices, self._order = Indices(bench.scope), order_of(question.goal)

    def theorem(self, thoroughly: bool, is_false: Callable[[], bool] = lambda: False) -> Theorem | None:
        """A claim that is known to fail somewhere is not worth a search through inequalities."""
        if self._order is not Order.EQUAL:
            return None if is_false() else self.by_order(Effort.THOROUGH if thoroughly else Effort.QUICK)
        found = self._as_equation(thoroughly)
        if found or not self._may_take_inequalities() or is_false():
            return found
        return self.by_order(Effort.THOROUGH if thoroughly else Effort.QUICK)

    def _as_equation(self, thoroughly: bool) -> Theorem | None:
        """The best of the proofs found: one without conditions, and a short one."""
        found: list[Theorem] = []
        for prover, sides in self._provers():
            theorem = certified(prover.prove(self._question.claim.name, *sides, thoroughly), sides, prover.premises)
            found += [theorem] if theorem else []
            if theorem and not theorem.is_conditional and (thoroughly or _length(theorem) <= _SHORT_PROOF):
                break
        return min(found, key=lambda theorem: (theorem.is_conditional, _length(theorem)), default=None)

    def _forms(self, goal: Lowered) -> list[Sides]:
        """In matrix form, and entry by entry."""
        # A new point is one point, and has no stack to show.
        stacked = None if NEW_INDEX in goal.indices else self._indices.stacked_sides(goal)
        if self._order in (Order.SEMIDEFINITE, Order.DEFINITE):
            return [(goal.left, goal.right)]
        forms = filter(None, dict.fromkeys([stacked, self._indices.entry_sides(goal)]))
        return [sides for sides in forms if self._order is not Order.GREATER or ONE in sides[0].shape]

    def _settings(self) -> list[tuple[Sequence[Fact], Sequence[Fact], list[Fact]]]:
        """Substitutions, facts and results to cite: from the dual, and from the bare KKT conditions."""
        known = self._stationarity
        if known is None:
            return [((), (), [])]
        results = [equation.fact for equation in known.results]
        settings = [(known.substitutions, known.facts, results)]
        if known.substitutions:
            settings.append(((), known.equations, [f for f in results if not self._bench.theorem(f).is_conditional]))
        return list(settings)

    def _slackness(self, sides: Sides) -> Iterator[Fact]:
        return slackness_at(self._bench.scope, self._stationarity.complements if self._stationarity else (), sides)

    def _provers(self) -> Iterator[tuple[Prover, Sides]]:
        for sides in self._forms(self._question.goal):
            for substitutions, facts, cited in self._settings():
                try:
                    known = [*facts, *self._slackness(sides)]
                    premises = self._bench.premises(sides, self._question.hypotheses, substitutions, known)
                except Refusal:
                    continue
                yield Prover(replace(premises, results=cited), *sides), sides

    def remainder(self) -> Lowered:
        provers = self._provers() if self._order is Order.EQUAL else ()
        rest = next(filter(None, (prover.simplified(a - b) for prover, (a, b) in provers)), None)
        return self._bench.stated(*polys.by_sign(self._bench.named(rest))) if rest else self._question.goal

    def _inequalities(self) -> tuple[list[Relation], list[Relation]]:
        """Those that the file assumes, and those of the claim. A positive name is among the signs already."""
        problem, question = self._bench.problem, self._question
        bounds = [symbol.bound for symbol in problem.scope.symbols.values() if symbol.bound]
        assumed = [own for own in problem.assumptions if not (own in bounds and own.operator is Sense.GREATER)]
        first, second = (
            [own for own in relations if own.operator in INEQUALITIES]
            for relations in (assumed, (*question.claim.premises, *question.presumed))
        )
        return first, second

    def _may_take_inequalities(self) -> bool:
        has_complements = self._stationarity and self._stationarity.complements
        return bool(has_complements or any(self._inequalities()) or RELU.among(self._question.goal.slack.letters()))

    def by_order(self, effort: Effort) -> Theorem | None:
        goal, found = self._question.goal, None
        for sides in self._forms(Lowered(goal.relation, *goal.ordered)):
            for substitutions, facts, _ in reversed(self._settings()):
                try:
                    prover = OrderProver(self._premises(sides, substitutions, facts), *sides)
                except Refusal:
                    continue
                fact = prover.prove(self._question.claim.name, *sides, self._order, effort)
                theorem = certified(fact, sides, prover.premises, self._order)
                if theorem and not theorem.is_conditional:
                    return theorem
                found = found or theorem
        return found

    def _premises(self, sides: Sides, substitutions: Sequence[Fact], facts: Sequence[Fact]) -> Premises:
        scope, known = self._bench.scope, self._stationarity
        assumed, given = (list(map(Lowering(scope.trial()).relation, own)) for own in self._inequalities())
        facts = [*facts, *self._slackness(sides), *(known.inequalities if known else ())]
        assumed, given = [*self._bench.problem.hypotheses, *assumed], [*self._question.hypotheses, *given]
        return gather_bounds(scope, sides, assumed, given, substitutions, facts)


def _length(theorem: Theorem) -> int:
    """The monomials that the last step writes down."""
    return sum(len(term.fact.poly.terms) for term in theorem.claim.terms or ())
