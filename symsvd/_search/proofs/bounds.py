"""Gathers the premises for an inequality: beside the equations, everything that has a known sign."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from symsvd._checker.algebra import Poly, number
from symsvd._checker.definitions import closure
from symsvd._checker.facts import Fact
from symsvd._checker.order import Known, Order, shows
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.entry_laws import stack_bounds
from symsvd._model.functions import FUNCTIONS
from symsvd._model.functions.base import Law, bound
from symsvd._model.functions.roots import NORM_FUNCTION, SQRT
from symsvd._model.indices import Lowered
from symsvd._model.polynomials import atoms_of
from symsvd._model.scope import Scope
from symsvd._search.proofs.gathering import Gathering, hypothesis_name
from symsvd._search.proofs.premises import TAKING_AN_ENTRY, Premises, Supposition
from symsvd._syntax.tree import Sense

# What each sign of a relation says of the larger side less the smaller.
_ORDERS = {
    Sense.EQUAL: Order.EQUAL,
    Sense.AT_LEAST: Order.AT_LEAST,
    Sense.AT_MOST: Order.AT_LEAST,
    Sense.GREATER: Order.GREATER,
    Sense.LESS: Order.GREATER,
    Sense.SEMIDEFINITE: Order.SEMIDEFINITE,
    Sense.DEFINITE: Order.DEFINITE,
}
_ORDERS_FOR_SCALARS = {Order.SEMIDEFINITE: Order.AT_LEAST, Order.DEFINITE: Order.GREATER}


def order_of(lowered: Lowered) -> Order:
    """Tell what the relation says of its larger side less its smaller, at its free indices."""
    order = _ORDERS[lowered.relation.operator]
    slack = lowered.slack
    if slack.is_scalar:
        return _ORDERS_FOR_SCALARS.get(order, order)
    is_about_the_diagonal = slack.is_diagonal and not lowered.relation.has_every_entry
    if order is Order.GREATER and is_about_the_diagonal:
        return Order.DEFINITE
    return order


def gather_bounds(
    scope: Scope,
    goals: Sequence[Poly],
    assumed: Iterable[Lowered],
    given: Iterable[Lowered] = (),
    substitutions: Sequence[Fact] = (),
    facts: Sequence[Fact] = (),
) -> Premises:
    """Collect what proofs of the goals may use, as `gather` does. Here hypotheses and facts may be inequalities."""
    gathering = _BoundGathering(scope.trial(), goals, substitutions, facts)
    gathering.add_hypotheses(assumed, given)
    return gathering.finish()


class _BoundGathering(Gathering):
    """Premises while they are being collected, with the inequalities among them."""

    def __init__(
        self, scope: Scope, goals: Sequence[Poly], substitutions: Sequence[Fact], facts: Sequence[Fact]
    ) -> None:
        self._bounds = [fact for fact in facts if fact.order is not Order.EQUAL]
        equations = [fact for fact in facts if fact.order is Order.EQUAL]
        super().__init__(scope, [*goals, *(fact.poly for fact in self._bounds)], substitutions, equations)

    def finish(self) -> Premises:
        """Add the bounds that functions, stacks and sizes obey, and then all that equations need."""
        letters = closure(self._letters)
        laws = [law for function in FUNCTIONS.values() for law in function.bounds(self._scope, letters)]
        laws += stack_bounds(self._scope, letters)
        laws += self._counting_laws()
        for law in laws:
            fact = Fact(law.name, law.left, law.right, order=law.order)
            if law.order is Order.EQUAL:
                self._add(fact)
            else:
                self._add_bound(fact)
        premises = super().finish()
        # Squares are read off inner products, so a squared norm or square root is always written out.
        squared_roots = [
            fact
            for fact in premises.facts
            if NORM_FUNCTION.is_function_of(fact.defines) or SQRT.is_function_of(fact.defines)
        ]
        return replace(
            premises,
            substitutions=[*premises.substitutions, *squared_roots],
            facts=[fact for fact in premises.facts if fact not in squared_roots],
            bounds=self._bounds,
        )

    def _add_bound(self, fact: Fact) -> None:
        """Add an inequality, unless the signs of its letters show it already."""
        if not shows(fact.order, [(Known(fact.poly),)], self._scope.signs):
            self._letters |= fact.poly.letters()
            self._bounds.append(fact)

    def _add_hypothesis(self, hypothesis: Lowered, is_assumed: bool) -> None:
        """Add an inequality in matrix form, if it has one, and at the free indices of the goals."""
        if order_of(hypothesis) is Order.EQUAL:
            super()._add_hypothesis(hypothesis, is_assumed)
            return
        indices = self._scope.axes(hypothesis.indices)
        larger, smaller = (self._indices.stacked(side, indices, exactly=False) for side in hypothesis.ordered)
        if larger is not None and smaller is not None:
            self._add_bound(_stated_bound(hypothesis, is_assumed, larger, smaller))
        if not indices:
            return
        for renaming in self._renamings_to_free_indices(indices):
            larger, smaller = (self._indices.renamed(side, renaming) for side in hypothesis.ordered)
            self._add_bound(_stated_bound(hypothesis, is_assumed, larger, smaller))

    def _counting_laws(self) -> Iterator[Law]:
        """Yield that the entries of each basis vector lie between 0 and 1, and that each size is at least 1."""
        for index in self._free_indices:
            basis_vector = self._indices.unit(index)
            yield bound(TAKING_AN_ENTRY, basis_vector)
            yield bound(TAKING_AN_ENTRY, polys.ones(basis_vector.rows), basis_vector)
        for atom in sorted(atoms_of(*self._goals)):
            if polys.is_size(atom):
                # A size is the atom 1'1.
                _ones_transposed, ones = atom
                yield bound(f"{ones.rows} >= 1", polys.atom_power(atom), number(1))


def _stated_bound(hypothesis: Lowered, is_assumed: bool, larger: Poly, smaller: Poly) -> Supposition:
    """Make the fact for one of the author's inequalities, with these sides."""
    order = order_of(hypothesis)
    if order is Order.GREATER and ONE not in larger.shape:
        # The checker has no strict order for the entries of a matrix.
        order = Order.AT_LEAST
    name = hypothesis_name(hypothesis, is_assumed)
    return Supposition(name, larger, smaller, order=order, relation=hypothesis.relation, is_assumed=is_assumed)
