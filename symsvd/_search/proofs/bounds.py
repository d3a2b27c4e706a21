"""Gathers what a proof of an inequality may use: beside the equations, everything that has a known sign."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from symsvd._checker.algebra import Poly, number
from symsvd._checker.certificate import Fact
from symsvd._checker.definitions import closure
from symsvd._checker.order import Known, Order, shows
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.entry_laws import stack_bounds
from symsvd._model.functions import FUNCTIONS
from symsvd._model.functions.base import Law, bound
from symsvd._model.functions.roots import LENGTH, SQRT
from symsvd._model.indices import Lowered
from symsvd._model.polynomials import atoms_of
from symsvd._model.scope import Scope
from symsvd._search.proofs.premises import TAKING_AN_ENTRY, Gathering, Supposition
from symsvd._search.proofs.prover import Premises
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Sense

_ORDERS = {
    Sense.EQUAL: Order.EQUAL,
    Sense.AT_LEAST: Order.AT_LEAST,
    Sense.AT_MOST: Order.AT_LEAST,
    Sense.GREATER: Order.GREATER,
    Sense.LESS: Order.GREATER,
    Sense.SEMIDEFINITE: Order.SEMIDEFINITE,
    Sense.DEFINITE: Order.DEFINITE,
}


def order_of(lowered: Lowered) -> Order:
    """What the relation says of its larger side less its smaller, at its free indices."""
    order, slack = _ORDERS[lowered.relation.operator], lowered.slack
    if slack.is_scalar:
        return {Order.SEMIDEFINITE: Order.AT_LEAST, Order.DEFINITE: Order.GREATER}.get(order, order)
    is_of_diagonals = order is Order.GREATER and slack.is_diagonal and not lowered.relation.has_every_entry
    return Order.DEFINITE if is_of_diagonals else order


def gather_bounds(
    scope: Scope,
    goals: Sequence[Poly],
    assumed: Iterable[Lowered],
    given: Iterable[Lowered] = (),
    substitutions: Sequence[Fact] = (),
    facts: Sequence[Fact] = (),
) -> Premises:
    """As `gather`, but hypotheses and facts may be inequalities."""
    gathering = _BoundGathering(scope.trial(), goals, substitutions, facts)
    gathering.add_hypotheses(assumed, given)
    return gathering.finished()


class _BoundGathering(Gathering):
    def __init__(
        self, scope: Scope, goals: Sequence[Poly], substitutions: Sequence[Fact], facts: Sequence[Fact]
    ) -> None:
        self._bounds = [fact for fact in facts if fact.order is not Order.EQUAL]
        equations = [fact for fact in facts if fact.order is Order.EQUAL]
        super().__init__(scope, [*goals, *(fact.poly for fact in self._bounds)], substitutions, equations)

    def _add_bound(self, fact: Fact) -> None:
        if not shows(fact.order, [(Known(fact.poly),)], self._scope.signs):
            self._letters |= fact.poly.letters()
            self._bounds.append(fact)

    def add_hypothesis(self, hypothesis: Lowered, is_assumed: bool) -> None:
        order, indices = order_of(hypothesis), self._scope.axes(hypothesis.indices)
        if order is Order.EQUAL:
            super().add_hypothesis(hypothesis, is_assumed)
            return
        name = ("the assumption " if is_assumed else "the hypothesis ") + text(hypothesis.relation)
        supposed = partial(Supposition, name, relation=hypothesis.relation, is_assumed=is_assumed)
        larger, smaller = (self._indices.stacked(side, indices, exactly=False) for side in hypothesis.ordered)
        if larger is not None and smaller is not None:
            self._add_bound(supposed(larger, smaller, order=_possible(order, larger)))
        for names in self._instances(indices) if indices else ():
            larger, smaller = (self._indices.renamed(side, names) for side in hypothesis.ordered)
            self._add_bound(supposed(larger, smaller, order=_possible(order, larger)))

    def finished(self) -> Premises:
        scope, letters = self._scope, closure(self._letters)
        laws = [law for function in FUNCTIONS.values() for law in function.bounds(scope, letters)]
        for law in (*laws, *stack_bounds(scope, letters), *self._counting_laws()):
            fact = Fact(law.name, law.left, law.right, order=law.order)
            self._add(fact) if law.order is Order.EQUAL else self._add_bound(fact)
        premises = super().finished()
        # Squares are read off inner products, so a squared norm or root is always written out.
        squared = [own for own in premises.facts if LENGTH.gave(own.defines) or SQRT.gave(own.defines)]
        facts = [own for own in premises.facts if own not in squared]
        return replace(premises, substitutions=[*premises.substitutions, *squared], facts=facts, bounds=self._bounds)

    def _counting_laws(self) -> Iterator[Law]:
        for unit in map(self._indices.unit, self._free):
            yield from (bound(TAKING_AN_ENTRY, unit), bound(TAKING_AN_ENTRY, polys.ones(unit.rows), unit))
        for atom in filter(polys.is_size, sorted(atoms_of(*self._goals))):
            yield bound(f"{atom[1].rows} >= 1", polys.atom_power(atom), number(1))


def _possible(order: Order, value: Poly) -> Order:
    """The checker has no strict order for the entries of a matrix, so a hypothesis loses that."""
    return Order.AT_LEAST if order is Order.GREATER and ONE not in value.shape else order
