"""Writes the objective and the models as functions of the free variables, for a library that differentiates.

A constraint such as e = Phi w defines a variable. Computing that variable first leaves a function without constraints.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Member
from symsvd._derive.workbench import confirm
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.indices import Indices
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Constraint, Model, Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX


class Substitution(NamedTuple):
    """A function in two stages: compute each variable in `values`, and then `result`."""

    scope: Scope
    values: Mapping[Letter, Poly]
    result: Poly
    # There is a result for each of these.
    members: tuple[Member, ...] = ()


class _DefinedVariable(NamedTuple):
    """A variable, and the value that a constraint gives it."""

    variable: Letter
    value: Poly


def objective_substitution(problem: Problem) -> Substitution:
    """Write the objective, with its losses as the author stated them. Every constraint must define a variable."""
    if problem.objective is None:
        raise SolverError("the file has no objective")
    defined = _defined_variables(problem)
    for constraint in problem.constraints:
        if not _comes_from_a_loss(problem, constraint) and constraint.multiplier not in defined:
            name = constraint.multiplier.name
            raise SolverError(f"the constraint of {name} defines no variable, so it cannot be substituted")
    scope = problem.scope.child()
    poly = Lowering(scope).lower(problem.objective.stated) if problem.replacements else problem.objective.poly
    return Substitution(scope.frozen(), dict(defined.values()), poly)


def model_substitution(problem: Problem, model: Model) -> Substitution:
    """Write a model, with a row of the result for each new point."""
    scope = problem.scope.child()
    stack = Indices(scope.trial(model.assumed)).named_stack(model.poly, (*model.indices, NEW_INDEX))
    values = dict(_defined_variables(problem).values())
    return Substitution(scope.frozen(), values, stack, scope.members(model.indices))


def _comes_from_a_loss(problem: Problem, constraint: Constraint) -> bool:
    """Tell whether the constraint was not typed, and only defines the slack that replaces a term of the objective."""
    if problem.objective is None:
        return False
    objective_nodes = set(tree.walk(problem.objective.stated))
    losses = [replacement.term for replacement in problem.replacements if replacement.term in objective_nodes]
    # Such a constraint points at the text of its loss.
    return any(node.span == constraint.relation.span for loss in losses for node in tree.walk(loss))


def _defined_variables(problem: Problem) -> dict[Letter, _DefinedVariable]:
    """Solve each equation for one variable where that is possible. The keys are the equations' multipliers."""
    scope = problem.scope
    defined = {}
    # A variable that has a value, or that an earlier value is made of, cannot be defined: that could be a circle.
    taken: set[Letter] = set()
    for constraint in problem.constraints:
        if constraint.is_inequality or _comes_from_a_loss(problem, constraint):
            continue
        available = constraint.gap.letters() - taken
        candidates = [
            variable
            for variable in scope.letters(Role.VARIABLE)
            if variable in available and variable.free == constraint.multiplier.free
        ]
        # Variables with an index, such as the errors e_i, are tried first.
        indexed = [variable for variable in candidates if scope.by_letter[variable].indices]
        plain = [variable for variable in candidates if variable not in indexed]
        for variable in (*indexed, *plain):
            value = _solve_for(constraint.gap, variable)
            if value is not None:
                defined[constraint.multiplier] = _DefinedVariable(variable, value)
                taken |= {variable, *indexed}
                break
    return defined


def _solve_for(gap: Poly, variable: Letter) -> Poly | None:
    """Solve `gap = 0`, if the variable has only a scalar factor of one term. The checker confirms the value."""
    variable_terms = polys.with_letters(gap, {variable})
    factor = polys.left_factor(variable_terms, variable)
    scale = polys.scalar_multiple(factor) if factor else None
    if not scale or len(scale.terms) != 1:
        return None
    value = polys.reciprocal(scale) * (variable_terms - gap)
    confirm(f"the value of {variable.name}", scale * (product(variable) - value), gap)
    return value
