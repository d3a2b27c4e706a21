"""Writes the engine's Lagrangian, which is used unless the author states one, as a tree in the author's terms."""

from __future__ import annotations

from symsvd._checker.spaces import ONE
from symsvd._model.builder.draft import Draft
from symsvd._model.functions.matrices import TRACE
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Node


def usual_lagrangian(scope: Scope, problem: Problem | Draft) -> Node | None:
    """Write J - sum of <multiplier, left - right>. Return None if there is no J, or the author states a Lagrangian."""
    if problem.objective is None or problem.lagrangian:
        return None
    terms = [(1, problem.objective.expression)]
    for constraint in problem.constraints:
        multiplier = scope.by_letter[constraint.multiplier]
        pairing = paired(multiplier, multiplier.indices, constraint.written_gap)
        terms.append((-1, tree.summed(outermost_first(multiplier), pairing)))
    return tree.plus(terms)


def outermost_first(multiplier: Symbol, with_indices: bool = True) -> tuple[str, ...]:
    """List what the multiplier's pairing is summed over. Members go first, since an index's range may depend on one."""
    members = tuple(member.name for member in multiplier.members)
    return members + multiplier.indices if with_indices else members


def paired(multiplier: Symbol, indices: tuple[str, ...], gap: Node) -> Node:
    """Write the inner product of the multiplier, at the indices, with a constraint's gap: a g, a'g, g a' or tr(a'g)."""
    name = multiplier.at(indices)
    # The shape of the multiplier's entry, in which each index has taken away one axis.
    rows, cols = (*multiplier.stack.shape[len(indices) :], ONE, ONE)[:2]
    is_row = (indices and multiplier.has_row_entries) or rows == ONE != cols
    if is_row:
        return tree.Product((gap, tree.Transpose(name)))
    if rows == ONE:
        return tree.Product((name, gap))
    product = tree.Product((tree.Transpose(name), gap))
    return product if cols == ONE else Call(TRACE.name, (product,))
