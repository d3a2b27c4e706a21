"""Restates a claim with the objective's slack form, in which new variables stand in place of its losses and errors.

The objective's name means the objective as written. The slack form is another function, with other gradients. The two
have the same value at a KKT point: there, a slack exceeds its loss only if every term that holds it is 0.
"""

from __future__ import annotations

from dataclasses import replace

from symsvd._model.claims import lower_claim
from symsvd._model.functions.calculus import GRAD
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Objective, Question
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._syntax.tree import Call, Node, walk


def in_slack_form(question: Question, objective: Objective) -> Question | None:
    """Restate a claim about KKT points with the slack form as the objective.

    Return None where that changes nothing, or where the claim takes more of the objective than its value.
    """
    claim = question.claim
    scope = question.scope.child()
    relations: list[Node] = [claim.relation, *claim.premises]
    mentioned = scope.mentioned(relations)
    if not objective.has_slack_form or objective.name not in mentioned:
        return None
    # The definitions through which the claim depends on the objective.
    definitions = {
        symbol.name: symbol.definition
        for symbol in scope.with_role(Role.DEFINED)
        if symbol.name in mentioned and symbol.definition and objective.name in scope.mentioned([symbol.definition])
    }
    if any(_differentiates(scope, node, objective.name) for node in (*relations, *definitions.values())):
        return None
    scope.add(replace(scope.symbols[objective.name], definition=objective.expression, is_lowered_on_use=False))
    lowering = Lowering(scope)
    for name, definition in definitions.items():
        symbol = scope.symbols[name]
        # A definition with indices may be a separate letter. It keeps the objective as written, of the same value.
        if not symbol.subscripts:
            scope.add(replace(symbol, value=lowering.lower(definition)))
    restated = lower_claim(claim, scope)
    return replace(restated, presumed=question.presumed)


def _differentiates(scope: Scope, node: Node, name: str) -> bool:
    """Tell whether the tree takes a gradient of something that depends on the name."""
    gradients = [part for part in walk(node) if isinstance(part, Call) and part.function == GRAD.name]
    return name in scope.mentioned([gradient.arguments[0] for gradient in gradients])
