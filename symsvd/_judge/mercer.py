"""Poses the two questions that make a function of two points a kernel in Mercer's sense."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from symsvd._errors import ProblemError
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.claims import lower_claim
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Claim, Question, Stance
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Node, Relation, Sense


class MercerQuestions(NamedTuple):
    """The claims that a Gram matrix is symmetric, and that it is positive semidefinite."""

    symmetric: Question
    semidefinite: Question


def mercer_questions(scope: Scope, name: str) -> MercerQuestions | None:
    """Pose the questions for a kernel, or for a feature map with itself, on its first set of points.

    Return None if its two sides do not take the same points.
    """
    scope = scope.child()
    function = scope.functions.get(name)
    if function is None:
        return None
    declared_point = function.parameters[0]
    [declared_index] = scope.axes(declared_point.indices)
    indices = tuple(scope.indices_on(scope.space_of(declared_index))[:2])
    if len(indices) < 2:
        return None
    points = tuple(tree.substituted(declared_point, {}, {declared_index: index}) for index in indices)
    entry: Node
    if function.role is Role.FEATURE:
        left, right = (Call(name, (point,), function.indices) for point in points)
        entry = tree.Product((tree.Transpose(left), right))
    else:
        entry = Call(name, points, function.indices)
    gram = _declare_gram_matrix(scope, entry, indices)
    if gram is None:
        return None

    def question(relation: Relation) -> Question:
        claim = Claim(Stance.PROVE, name, relation, given=())
        return replace(lower_claim(claim, scope.child()), presumed=scope.assumed.listed)

    return MercerQuestions(
        symmetric=question(Relation(gram.entry, gram.at(indices[::-1]))),
        semidefinite=question(Relation(gram.at(), tree.ZERO, Sense.SEMIDEFINITE)),
    )


def _declare_gram_matrix(scope: Scope, entry: Node, axes: tuple[str, ...]) -> Symbol | None:
    """Add a name for the matrix that has this entry at the two indices. Return None if the entry has no meaning."""
    members = tuple(member.name for member in scope.members(tree.free_indices(entry)))
    indices = (*members, *axes)
    name = scope.unused_name("G")
    lowering = Lowering(scope)
    try:
        stack = lowering.indices.named_stack(lowering.lower(entry), indices, name, entry)
    except (ProblemError, Refusal):
        return None
    # An entry that has no matrix form has just been given a letter under that name.
    letter = scope.symbols[name].letter if name in scope.symbols else None
    return scope.add(Symbol(name, Role.DEFINED, stack, indices, letter, entry))
