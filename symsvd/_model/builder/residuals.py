"""Gives a variable to the residual inside a square, in a problem with inequalities.

The multiplier of the equation that defines this variable is then the unknown of the dual.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from symsvd._checker.algebra import Poly
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.builder.draft import Draft
from symsvd._model.builder.losses import new_variable, variables_inside_functions
from symsvd._model.functions.roots import NORM_FUNCTION
from symsvd._model.problem import Replacement
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation

_RESIDUAL_NAMES = ("e", "r")


def with_residuals(draft: Draft, node: Node) -> Node:
    """Put a new variable in place of each residual r in `norm(r)^2`, `r^2` or `r' r`, where the dual needs one."""
    match node:
        case tree.Power(Call(NORM_FUNCTION.name, (inside, *others)) as norm, 2):
            if residual := _new_residual(draft, inside):
                return replace(node, base=replace(norm, arguments=(residual, *others)))
        case tree.Power(inside, 2):
            if residual := _new_residual(draft, inside):
                return replace(node, base=residual)
        case tree.Product(factors):
            for inside in factors:
                if tree.Transpose(inside) in factors and (residual := _new_residual(draft, inside)):
                    named = {inside: residual, tree.Transpose(inside): tree.Transpose(residual)}
                    return replace(node, factors=tuple(named.get(factor, factor) for factor in factors))
    return tree.mapped(node, partial(with_residuals, draft))


def _new_residual(draft: Draft, inside: Node) -> Name | None:
    """Declare a variable for the inside of a square, with its equation, if the dual needs one."""
    if isinstance(inside, Name) and draft.scope.symbols[inside.name].role is Role.VARIABLE:
        return None
    value = draft.lowered_aside(inside)
    if not (_couples_the_points(draft, value) and _is_affine(draft.scope, value)):
        return None
    has_inequalities = bool(draft.replacements) or draft.outline().has_inequalities
    # The author's Lagrangian would have no multiplier for the new equation.
    if draft.outline().has_lagrangian or not has_inequalities:
        return None
    residual = new_variable(draft, _RESIDUAL_NAMES, inside, value.shape)
    draft.implied.insert(0, Relation(residual, inside, span=inside.span))
    draft.replacements.append(Replacement(inside, residual, is_loss=False))
    return residual


def _couples_the_points(draft: Draft, value: Poly) -> bool:
    """Tell whether a variable is multiplied by features or, in a problem with a loss, by any full matrix."""
    scope = draft.scope
    variables = scope.letters(Role.VARIABLE)
    factors = polys.factors_in(polys.with_letters(value, variables).terms)
    known_factors = [factor for factor in factors if not polys.is_one_of(factor, variables)]
    has_features = any(map(scope.map_behind, known_factors))
    has_matrix = any(ONE not in factor.shape and not factor.is_diagonal for factor in known_factors)
    return has_features or (has_matrix and bool(draft.replacements))


def _is_affine(scope: Scope, value: Poly) -> bool:
    variables = scope.letters(Role.VARIABLE)
    if variables_inside_functions(scope, value):
        return False
    return all(polys.degree(monomial, variables) <= 1 for monomial in value.terms)
