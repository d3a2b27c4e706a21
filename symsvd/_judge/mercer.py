"""The two questions that make a function of two points a kernel in Mercer's sense."""

from __future__ import annotations

from dataclasses import replace

from symsvd._errors import ProblemError
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.claims import posed
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Claim, Question, Stance
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Node, Relation, Sense


def mercer_questions(scope: Scope, name: str) -> tuple[Question, ...]:
    """Whether a kernel, or a map with itself, is symmetric and semidefinite on its first set of points.

    There are none if its two sides do not take the same points.
    """
    scope, function = scope.child(), scope.functions.get(name)
    if function is None:
        return ()
    first = function.parameters[0]
    [own] = scope.axes(first.indices)
    indices = tuple(scope.indices_on(scope.space_of(own))[:2])
    points = [tree.substituted(first, {}, {own: index}) for index in indices]
    if not points[1:]:
        return ()
    entry: Node = Call(name, tuple(points), function.indices)
    if function.role is Role.FEATURE:
        left, right = (Call(name, (point,), function.indices) for point in points)
        entry = tree.Product((tree.Transpose(left), right))
    members = tuple(member.name for member in scope.members(tree.free_indices(entry)))
    gram, lowering = scope.unused_name("G"), Lowering(scope)
    try:
        stack = lowering.indices.named_stack(lowering.lower(entry), (*members, *indices), gram, entry)
    except (ProblemError, Refusal):
        return ()
    known = scope.symbols.get(gram)
    symbol = scope.add(Symbol(gram, Role.DEFINED, stack, (*members, *indices), known.letter if known else None, entry))
    relations = (
        Relation(symbol.entry, symbol.at(indices[::-1])),
        Relation(symbol.at(), tree.ZERO, Sense.SEMIDEFINITE),
    )
    presumed = scope.assumed.listed
    return tuple(
        replace(posed(Claim(Stance.PROVE, name, own, ()), scope.child()), presumed=presumed) for own in relations
    )
