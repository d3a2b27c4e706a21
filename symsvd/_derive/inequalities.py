"""The conditions that an inequality adds: it holds, its multiplier is not negative, and one of the two is tight.

The checker takes these facts as hypotheses, so each must be true at a KKT point as it is stated here.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.definitions import closure
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import indices_of
from symsvd._model.functions.products import DIAG
from symsvd._model.indices import Indices
from symsvd._model.problem import Constraint
from symsvd._model.scope import Scope
from symsvd._model.usual_lagrangian import paired
from symsvd._record import Complement, Derived
from symsvd._search.proofs.premises import Supposition
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense


def feasibility(constraint: Constraint) -> Derived:
    """State that the inequality holds. It is shown in the direction in which the author wrote it."""
    assert constraint.ordered
    larger, smaller = constraint.ordered
    name = constraint.multiplier.name
    operator = constraint.relation.operator
    fact = Fact(f"the constraint of {name}", larger, smaller, order=Order.AT_LEAST)
    left, right = (larger, smaller) if operator is Sense.AT_LEAST else (smaller, larger)
    return Derived(f"kkt:{name}", fact, left, right, operator=operator)


def complement_of(scope: Scope, constraint: Constraint) -> Complement:
    """State that the inequality's multiplier is not negative, and that its product with the slack is zero."""
    assert constraint.ordered
    multiplier = constraint.multiplier
    sign = Fact(f"the sign of {multiplier.name}", product(multiplier), Poly(*multiplier.shape), order=Order.AT_LEAST)
    shown_sign = Derived(f"sign:{multiplier.name}", sign, sign.left, sign.right, operator=Sense.AT_LEAST)

    written_larger, written_smaller = constraint.relation.ordered
    written_slack = tree.plus([*tree.signed_terms(written_larger), *tree.signed_terms(written_smaller, -1)])
    symbol = scope.by_letter[multiplier]
    relation = Relation(paired(symbol, symbol.indices, written_slack), tree.ZERO)

    larger, smaller = constraint.ordered
    slack = larger - smaller
    slackness = _slackness(multiplier, relation, (product(multiplier.T) * slack).trace())
    return Complement(multiplier, slack, shown_sign, relation, slackness)


def _slackness(multiplier: Letter, relation: Relation, value: Poly) -> Fact:
    """State that the value is zero by complementary slackness, which a proof cites as the relation."""
    name = f"complementary slackness of {multiplier.name}"
    return Supposition(name, value, polys.zero_like(value), relation=relation, is_assumed=True)


def slackness_facts(scope: Scope, complements: Iterable[Complement], goals: Sequence[Poly]) -> Iterator[Fact]:
    """Yield complementary slackness in each form that a proof of the goals may need.

    The forms are: summed; at the free indices of the goals; and as a vector, where the goals hold diag(multiplier).
    """
    letters = closure(letter for goal in goals for letter in goal.letters())
    basis_vectors = [Indices(scope).unit(index) for index in sorted(indices_of(letters))]

    def basis_vectors_on(space: Space) -> list[Poly]:
        return [number(1)] if space == ONE else [vector for vector in basis_vectors if vector.rows == space]

    for complement in complements:
        multiplier = complement.multiplier
        yield complement.slackness
        if not multiplier.is_scalar:
            for row, column in itertools.product(basis_vectors_on(multiplier.rows), basis_vectors_on(multiplier.cols)):
                multiplier_entry = row.T * product(multiplier) * column
                slack_entry = row.T * complement.slack * column
                yield _slackness(multiplier, complement.relation, multiplier_entry * slack_entry)
        for diagonal in DIAG.among(letters):
            if diagonal.arguments[0] == product(multiplier):
                yield _slackness(multiplier, complement.relation, product(diagonal) * complement.slack)
