"""Settles what an inequality compares with what."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from symsvd._checker.spaces import ONE, Shape
from symsvd._model.functions.matrices import ONES
from symsvd._model.lowering import Lowering
from symsvd._model.scope import Scope
from symsvd._syntax import tree
from symsvd._syntax.tree import ENTRYWISE, Node, Relation, Sense


def with_matching_sides(scope: Scope, relation: Relation) -> Relation:
    """Give the sides of an inequality one shape, and mark which entries it compares.

    Beside a vector, a scalar stands for as many copies. Between matrices, `>` is about every entry unless both are
    diagonal.
    """
    if relation.operator not in ENTRYWISE:
        return relation
    lowering = Lowering(scope.child(work=scope.work))
    left = lowering.lower(relation.left)
    right = lowering.lower(relation.right)
    if left.is_scalar and relation.left != tree.ZERO:
        relation = replace(relation, left=_copies(relation.left, right.shape))
    if right.is_scalar and relation.right != tree.ZERO:
        relation = replace(relation, right=_copies(relation.right, left.shape))
    lowered = lowering.relation(relation)
    are_diagonal = lowered.left.is_diagonal and lowered.right.is_diagonal
    return replace(relation, has_every_entry=not are_diagonal)


def _copies(scalar: Node, shape: Shape) -> Node:
    """Fill a vector of the shape with the scalar. If the shape is not a vector's, return the scalar itself."""
    rows, cols = shape
    if cols == ONE != rows:
        ones: Node = ONES.call(rows)
    elif rows == ONE != cols:
        ones = tree.Transpose(ONES.call(cols))
    else:
        return scalar
    vector = ones if scalar == tree.Number(Fraction(1)) else tree.times(scalar, ones)
    return replace(vector, span=scalar.span)


def as_hypotheses(scope: Scope, relations: Sequence[Relation]) -> tuple[Relation, ...]:
    """Prepare relations that are to be assumed. `a < b` becomes `b > a`."""
    return tuple(_without_less_than(with_matching_sides(scope, relation)) for relation in relations)


def _without_less_than(relation: Relation) -> Relation:
    if relation.operator is not Sense.LESS:
        return relation
    return replace(relation, left=relation.right, right=relation.left, operator=Sense.GREATER)
