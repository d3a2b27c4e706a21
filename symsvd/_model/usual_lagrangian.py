"""The engine's own Lagrangian, as a tree in the author's terms."""

from __future__ import annotations

from symsvd._checker.spaces import ONE
from symsvd._model.draft import Draft
from symsvd._model.functions.matrices import TRACE
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Node


def usual_lagrangian(scope: Scope, problem: Problem | Draft) -> Node | None:
    """J - sum of <multiplier, left - right>, in the author's own trees; unless the author has stated another."""
    if problem.objective is None or problem.lagrangian:
        return None
    terms = [(1, problem.objective.expression)]
    for constraint in problem.constraints:
        symbol = scope.by_letter[constraint.multiplier]
        terms.append((-1, tree.summed(outermost_first(symbol), paired(symbol, symbol.indices, constraint.written_gap))))
    return tree.plus(terms)


def outermost_first(multiplier: Symbol, with_indices: bool = True) -> tuple[str, ...]:
    """What its constraint is summed over. The range of an index may depend on a member."""
    return *(own.name for own in multiplier.members), *(multiplier.indices if with_indices else ())


def paired(multiplier: Symbol, indices: tuple[str, ...], gap: Node) -> Node:
    """The inner product of the multiplier, at the indices, with something of its shape."""
    name = multiplier.at(indices)
    rows, cols, *_ = *multiplier.stack.shape[len(indices) :], ONE, ONE
    if (indices and multiplier.has_row_entries) or rows == ONE != cols:
        return tree.Product((gap, tree.Transpose(name)))
    both = tree.Product((name if rows == ONE else tree.Transpose(name), gap))
    return both if ONE in (rows, cols) else Call(TRACE.name, (both,))
