"""The objective and the models as functions of the free variables, for a library that differentiates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly, product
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
    """`result`, once each variable in `values` is computed."""

    scope: Scope
    values: Mapping[Letter, Poly]
    result: Poly
    # There is a result for each of these.
    members: tuple[Member, ...] = ()


def objective_substitution(problem: Problem) -> Substitution:
    if problem.objective is None:
        raise SolverError("the file has no objective")
    values = _defined_variables(problem)
    written = (c for c in problem.constraints if not _is_implied(problem, c))
    if free := next((c for c in written if c.multiplier not in values), None):
        raise SolverError(f"the constraint of {free.multiplier.name} defines no variable, so it cannot be substituted")
    scope = problem.scope.child()
    poly = Lowering(scope).lower(problem.objective.stated) if problem.replacements else problem.objective.poly
    return Substitution(scope.frozen(), dict(values.values()), poly)


def _is_implied(problem: Problem, constraint: Constraint) -> bool:
    """Whether the constraint only defines a term of the objective."""
    terms = set(tree.walk(problem.objective.stated)) if problem.objective else ()
    spans = (own.span for loss in problem.replacements if loss.term in terms for own in tree.walk(loss.term))
    return constraint.relation.span in spans


def model_substitution(problem: Problem, model: Model) -> Substitution:
    """The result has a row for each new point."""
    scope = problem.scope.child()
    stack = Indices(scope.trial(model.assumed)).named_stack(model.poly, (*model.indices, NEW_INDEX))
    return Substitution(scope.frozen(), dict(_defined_variables(problem).values()), stack, scope.members(model.indices))


def _defined_variables(problem: Problem) -> dict[Letter, tuple[Letter, Poly]]:
    """By the multiplier of each constraint that defines a variable: that variable, and its value."""
    scope, found = problem.scope, {}
    # A variable that an earlier value is made of, or that has one, cannot be defined: that could be a circle.
    taken: set[Letter] = set()
    for constraint in (own for own in problem.constraints if not own.is_inequality and not _is_implied(problem, own)):
        present = [x for x in scope.letters(Role.VARIABLE) if x in constraint.gap.letters() - taken]
        present = [x for x in present if x.free == constraint.multiplier.free]
        for x in sorted(present, key=lambda x: not scope.by_letter[x].indices):
            own = polys.with_letters(constraint.gap, {x})
            left = polys.left_factor(own, x)
            scale = polys.scalar_multiple(left) if left else None
            if scale and len(scale.terms) == 1:
                value = polys.reciprocal(scale) * (own - constraint.gap)
                confirm(f"the value of {x.name}", scale * (product(x) - value), constraint.gap)
                found[constraint.multiplier] = x, value
                taken |= {x, *(y for y in present if scope.by_letter[y].indices)}
                break
    return found
