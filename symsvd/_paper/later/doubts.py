"""Reasons not to call a line wrong although it fails at a solution: papers also write cases, choices and examples."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from symsvd._checker.names import typed
from symsvd._model.problem import Question
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._paper import cues
from symsvd._paper.later.lines import STRICT_SENSES, Draft, Link
from symsvd._paper.notation.phrases import GRAD
from symsvd._paper.paper import Paper
from symsvd._paper.trees import applications_in, uses_in, values_in
from symsvd._record import Pencil, Record
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Name, Node, Relation, Sense, free_indices


def has_role(scope: Scope, node: Node, *roles: Role) -> bool:
    """Whether a name in it has one, or a name in the definition of one."""
    return any(scope.symbols[name].role in roles for name in map(str, scope.mentioned([node])) if name in scope.symbols)


def in_its_setting(paper: Paper, link: Link, draft: Draft) -> str:
    clause, sentence = link.clause, paper.sentence_before(link.clause)
    if clause.has_condition:
        return "it holds only under a condition beside it"
    if found := cues.CONDITION.search(sentence) or cues.RESTRICTION.search(paper.sentence_after(clause)):
        return f'its sentence has "{found[0].strip(" ,;")}", so it is taken as a condition or an example'
    if not clause.formula.is_displayed and not (cues.CONSEQUENCE.search(sentence) and link.sense is Sense.EQUAL):
        return "it stands in a sentence, and is taken as a condition"
    return f"it does not hold as it was read, but {draft.doubt}" if draft.doubt else ""


def in_its_form(record: Record, question: Question) -> str:
    relation, has = question.claim.relation, partial(has_role, question.scope)
    sides, is_equation = (relation.left, relation.right), relation.operator is Sense.EQUAL
    for value, variable in (own.arguments for own in applications_in(relation) if typed(own.function) == GRAD):
        if not question.scope.mentioned([value]).intersection(values_in(variable)):
            return "the function, as it was read, does not hold that variable"
    if question.claim.given is not None:
        return ""
    at_new_points = [any(typed(own.name) != own.name for own in uses_in(side)) for side in sides]
    constants = [
        own for own in sides if not has(own, *UNKNOWN_ROLES, Role.OBJECTIVE, Role.FEATURE, Role.DATA, Role.POINTS)
    ]
    if any(at_new_points) and not (all(at_new_points) and is_equation):
        return "it describes some points, and not all"
    if not has(relation, *UNKNOWN_ROLES, Role.OBJECTIVE):
        return "it is a condition on known values, or an example"
    if isinstance(relation.left, Name) and (1, relation.left) in tree.signed_terms(relation.right):
        return "it updates a value"
    if constants and any(
        isinstance(own, Name) and has(own, *UNKNOWN_ROLES) and not has(own, Role.OBJECTIVE) for own in sides
    ):
        return "it is a case, or gives a value"
    if relation.operator in STRICT_SENSES or not (is_equation or has(relation, Role.MULTIPLIER)):
        return "it is a case, or a constraint of another problem"
    if record.stationarity and isinstance(record.stationarity.solvable_dual, Pencil) and set(constants) - {tree.ZERO}:
        return "it is a choice of scale"
    return _only_where_tight(record, relation) if record.problem.inequalities else ""


def _only_where_tight(record: Record, relation: Relation) -> str:
    multipliers = {own.multiplier.name for own in record.problem.inequalities}
    gradients = [own for own in applications_in(relation) if typed(own.function) == GRAD]
    if any(multipliers.intersection(values_in(own.arguments[1])) for own in gradients):
        return "the derivative in the multiplier of an inequality vanishes only where that is tight"
    has_its_multiplier = any(own.name in multipliers and own.indices for own in _outside_sums(relation))
    if set(free_indices(relation)) - {NEW_INDEX} and not has_its_multiplier and not gradients:
        return "it is a case: it holds at some points, such as those on the margin"
    biases = {own.entry for own in record.scope.with_role(Role.VARIABLE) if own.stack.is_scalar}
    if biases & {relation.left, relation.right}:
        return "it gives a bias, which takes the points on the margin"
    return ""


def _outside_sums(node: Node) -> Iterator[Name]:
    """The names that carry no index of a sum around them."""
    if isinstance(node, Name):
        yield node
    for child in tree.children(node):
        yield from (
            own for own in _outside_sums(child) if not (isinstance(node, tree.Sum) and node.index in own.indices)
        )
