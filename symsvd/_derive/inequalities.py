"""The conditions that inequalities add: each holds, its multiplier is not negative, and one of the two is tight."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from symsvd._checker.algebra import Letter, Poly, number, product
from symsvd._checker.certificate import Fact
from symsvd._checker.definitions import closure
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import indices_of
from symsvd._model.functions.matrices import DIAG
from symsvd._model.indices import Indices
from symsvd._model.problem import Constraint
from symsvd._model.scope import Scope
from symsvd._model.usual_lagrangian import paired
from symsvd._record import Complement, Derived
from symsvd._search.proofs.premises import Supposition
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense


def feasibility(constraint: Constraint) -> Derived:
    assert constraint.ordered
    name, operator = constraint.multiplier.name, constraint.relation.operator
    fact = Fact(f"the constraint of {name}", *constraint.ordered, order=Order.AT_LEAST)
    sides = constraint.ordered if operator is Sense.AT_LEAST else constraint.ordered[::-1]
    return Derived(f"kkt:{name}", fact, sides[0], sides[1], operator=operator)


def complement(scope: Scope, constraint: Constraint) -> Complement:
    assert constraint.ordered
    x, (larger, smaller) = constraint.multiplier, constraint.relation.ordered
    symbol, slack = scope.by_letter[x], constraint.ordered[0] - constraint.ordered[1]
    sign = Fact(f"the sign of {x.name}", product(x), Poly(*x.shape), order=Order.AT_LEAST)
    written = tree.plus([*tree.signed_terms(larger), *tree.signed_terms(smaller, -1)])
    relation = Relation(paired(symbol, symbol.indices, written), tree.ZERO)
    summed = _slackness(x, relation, (product(x.T) * slack).trace())
    return Complement(
        x, slack, Derived(f"sign:{x.name}", sign, sign.left, sign.right, operator=Sense.AT_LEAST), relation, summed
    )


def _slackness(x: Letter, relation: Relation, value: Poly) -> Fact:
    name = f"complementary slackness of {x.name}"
    return Supposition(name, value, polys.zero_like(value), relation=relation, is_assumed=True)


def slackness_at(scope: Scope, complements: Iterable[Complement], goals: Sequence[Poly]) -> Iterator[Fact]:
    """Each condition summed; at the free indices of the goals; and as a vector, where they have a diagonal for that."""
    letters = closure(x for goal in goals for x in goal.letters())
    units = [Indices(scope).unit(index) for index in sorted(indices_of(letters))]
    for own in complements:
        x, multiplier = own.multiplier, product(own.multiplier)
        yield own.summed
        rows, cols = ([number(1)] if s == ONE else [u for u in units if u.rows == s] for s in x.shape)
        for row, col in () if x.is_scalar else itertools.product(rows, cols):
            yield _slackness(x, own.relation, (row.T * multiplier * col) * (row.T * own.slack * col))
        for diagonal in (y for y in DIAG.among(letters) if y.arguments[0] == multiplier):
            yield _slackness(x, own.relation, product(diagonal) * own.slack)
