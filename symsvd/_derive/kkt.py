"""The Lagrangian, its stationarity conditions, and the objective's value where they hold.

The checker takes the conditions as hypotheses, so the Lagrangian must be right as it is formed here.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from symsvd._checker.algebra import Poly, identity, number, product, total
from symsvd._checker.certificate import check
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Letter
from symsvd._derive.coefficients import with_coefficients
from symsvd._derive.system import System
from symsvd._derive.workbench import Goal, Sides, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.gradients import checker_differentiates, full_gradient
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role


def lagrangian_of(problem: Problem) -> Poly:
    """Form J - sum of <multiplier, left - right>. A Lagrangian that the author states scales J, and sets the sides."""
    assert problem.objective
    objective = scale_of(problem) * problem.objective.poly
    return total(objective.shape, [objective, *(-constraint.pairing for constraint in problem.constraints)])


def scale_of(problem: Problem) -> Poly:
    """Return the factor that the objective has in the Lagrangian."""
    return problem.lagrangian.scale if problem.lagrangian else number(1)


def conditions(problem: Problem, scope: Scope, lagrangian: Poly) -> dict[Letter, Fact]:
    """State that the Lagrangian is stationary in each variable, and in the multiplier of each equation.

    SymPy finds each gradient, and the checker confirms it by the product rule where it can. Inequalities are left out.
    """
    sides = {}
    for variable in scope.letters(Role.VARIABLE):
        sides[variable] = _condition_sides(full_gradient(scope, lagrangian, variable), variable, scope)
    for constraint in problem.constraints:
        if not constraint.is_inequality:
            sides[constraint.multiplier] = Sides(constraint.left, constraint.right)
    facts = {}
    for unknown, (left, right) in sides.items():
        gradient = (lagrangian, unknown) if checker_differentiates(lagrangian, unknown) else None
        fact = Fact(f"stationarity in {unknown.name}", left, right, gradient=gradient)
        facts[unknown] = check(fact, scope.signs).claim
    return facts


def _condition_sides(gradient: Poly, variable: Letter, scope: Scope) -> Sides:
    """Write `gradient = 0` with the variables on one side and the multipliers on the other, and a lone letter first."""
    multipliers = set(scope.letters(Role.MULTIPLIER))
    multiplier_terms = polys.with_letters(gradient, multipliers)
    on_the_left = scope.letters(Role.VARIABLE) if multiplier_terms else [variable]
    variable_terms = polys.with_letters(gradient - multiplier_terms, on_the_left)
    left = variable_terms or multiplier_terms or gradient
    if left and polys.first_coefficient(left) < 0:
        left = -left
        gradient = -gradient
    right = left - gradient
    if polys.as_letter(right) in multipliers and not polys.as_letter(left):
        return Sides(right, left)
    return Sides(left, right)


def paired_term(unknown: Letter, fact: Fact, scale: Poly) -> Term:
    """Make a certificate's term for `scale` times the inner product of the unknown with the fact, over all members."""
    return Term(product(unknown.T), fact, False, identity(unknown.cols), scale, over=unknown.members)


def _stationary_value(workbench: Workbench, lagrangian: Poly, kkt: Mapping[Letter, Fact]) -> Fact:
    """Prove a value of the objective at stationary points that has no quadratic terms.

    By Euler's identity, pairing each gradient with its variable gives twice the quadratic part.
    """
    problem = workbench.problem
    assert problem.objective
    inverse_scale = polys.reciprocal(scale_of(problem))
    terms = []
    for variable in workbench.scope.letters(Role.VARIABLE):
        sign = 1 if kkt[variable].poly == workbench.gradient(lagrangian, variable) else -1
        terms.append(paired_term(variable, kkt[variable], inverse_scale.scaled(Fraction(sign, 2))))
    for constraint in problem.constraints:
        multiplier = constraint.multiplier
        share = 1 if multiplier in problem.norm_multipliers else Fraction(1, 2)
        terms.append(paired_term(multiplier, kkt[multiplier], inverse_scale.scaled(share)))
    objective = problem.objective.poly
    value = objective - total(objective.shape, (term.value() for term in terms))
    return workbench.theorem(Fact("the stationary value", objective, value, tuple(terms))).claim


def value_in_the_dual(workbench: Workbench, lagrangian: Poly, system: System) -> Fact:
    """Prove the objective's value at stationary points, in the dual's unknowns if that takes no condition."""
    primal = _stationary_value(workbench, lagrangian, system.kkt)
    value = with_coefficients(primal.right, system.coefficients)
    recovery = system.reduction.way_back
    formulas = {unknown: recovery[unknown].fact for unknown in recovery if polys.holds(value, {unknown})}
    value = workbench.substituted(value, {unknown: formula.right for unknown, formula in formulas.items()})
    if value == primal.right:
        return primal
    goal = Goal("", primal.right, value)
    try:
        [to_dual] = workbench.prove([goal], list(formulas.values()), list(system.coefficients.values()))
    except Unproved:
        return primal
    # The two proofs are joined into one step, which is possible only if the second is a plain sum of terms.
    if to_dual.factors or to_dual.squared or workbench.theorem(to_dual).is_conditional:
        return primal
    terms = (*(primal.terms or ()), *(to_dual.terms or ()))
    return workbench.theorem(Fact(primal.name, primal.left, value, terms)).claim
