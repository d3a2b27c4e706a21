"""Beside inequalities, what a square holds gets a variable of its own. Its multiplier is then the dual's unknown."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.draft import Draft
from symsvd._model.functions.roots import LENGTH
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Replacement
from symsvd._model.symbols import Role
from symsvd._reader.losses import new_variable, variables_inside_functions
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation

_RESIDUAL_NAMES = ("e", "r")


def with_residuals(draft: Draft, node: Node) -> Node:
    match node:
        case tree.Power(Call(LENGTH.name, (inside, *rest)) as norm, 2) if name := _residual(draft, inside):
            return replace(node, base=replace(norm, arguments=(name, *rest)))
        case tree.Power(inside, 2) if name := _residual(draft, inside):
            return replace(node, base=name)
        case tree.Product(factors):
            for inside in (own for own in factors if tree.Transpose(own) in factors):
                if name := _residual(draft, inside):
                    named = {inside: name, tree.Transpose(inside): tree.Transpose(name)}
                    return replace(node, factors=tuple(named.get(own, own) for own in factors))
    return tree.mapped(node, partial(with_residuals, draft))


def _residual(draft: Draft, inside: Node) -> Name | None:
    """Where a variable stands behind features; or, beside a loss, behind any matrix."""
    scope = draft.scope
    if isinstance(inside, Name) and scope.symbols[inside.name].role is Role.VARIABLE:
        return None
    value, variables = Lowering(scope.child(work=scope.work)).lower(inside), scope.letters(Role.VARIABLE)
    factors = [
        x for x in polys.factors_in(polys.with_letters(value, variables).terms) if not polys.is_one_of(x, variables)
    ]
    has_matrix = any(ONE not in x.shape and not x.is_diagonal for x in factors)
    if not (any(map(scope.map_behind, factors)) or (has_matrix and draft.replacements)):
        return None
    is_affine = not variables_inside_functions(scope, value) and all(
        polys.degree(m, variables) < 2 for m in value.terms
    )
    if (
        not is_affine
        or draft.announced().has_lagrangian
        or not (draft.replacements or draft.announced().has_inequalities)
    ):
        return None
    name = new_variable(draft, _RESIDUAL_NAMES, inside, value.shape)
    draft.implied.insert(0, Relation(name, inside, span=inside.span))
    draft.replacements.append(Replacement(inside, name, is_loss=False))
    return name
