"""Derives the dual of a problem with inequalities: the Lagrangian where its derivatives in the variables vanish.

A variable whose square the Lagrangian holds is solved for. Any other leaves its condition as a constraint of the dual,
and that condition is solved for a multiplier where one stands alone in it. In the SVM, w is solved for, b leaves
y'alpha = 0, and the condition for the slack xi gives mu = C - alpha, so that mu >= 0 becomes alpha <= C.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from symsvd._checker.algebra import Poly, number, product, total
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Letter
from symsvd._checker.order import Known, Order
from symsvd._checker.spaces import ONE
from symsvd._derive.coupled_unknowns import Solution, solve_across_members
from symsvd._derive.eliminate import factors_around, solve_between
from symsvd._derive.kkt import paired_term, scale_of
from symsvd._derive.naming import introduce_kernels
from symsvd._derive.recover_primal import recover_primal
from symsvd._derive.substitution import Substitution, apply_substitution
from symsvd._derive.system import System
from symsvd._derive.workbench import Goal, Sides, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import INV
from symsvd._model.problem import Problem, inner_product
from symsvd._model.symbols import Role
from symsvd._record import QP, Action, Complement, Derived, Reduction, Step
from symsvd._search.proofs.rewriting import itself, scaled
from symsvd._syntax.tree import Sense


class Dualised(NamedTuple):
    """The system once the dual is found, the steps that a reader is shown, and the dual itself."""

    system: System
    steps: list[Step]
    dual: QP


def dualise(system: System, lagrangian: Poly, complements: Sequence[Complement]) -> Dualised:
    """Derive the dual, or raise `Unproved`. The system's rows must be the conditions for the variables."""
    dualising = _Dualising(system, lagrangian, {complement.multiplier: complement for complement in complements})
    dualising.shift_variables()
    dualising.solve_for_variables()
    dualising.solve_for_multipliers()
    return dualising.finish()


def direction_of(problem: Problem) -> int:
    """Return 1 if the Lagrangian is minimised in the variables, and -1 if it is maximised."""
    assert problem.objective
    is_negated = problem.lagrangian and problem.scope.signs.is_positive(-problem.lagrangian.scale)
    return -problem.objective.sign if is_negated else problem.objective.sign


class _Dualising:
    """A dual while it is derived. `dualise` calls the public methods in order."""

    def __init__(self, system: System, lagrangian: Poly, complements: Mapping[Letter, Complement]) -> None:
        self._constraints = {constraint.multiplier: constraint for constraint in system.problem.constraints}
        self._complements = complements
        self._variables = set(system.rows)
        # The multiplier of a quadratic constraint stands in front of squares, so solving divides by it.
        divisors = [
            multiplier
            for multiplier, constraint in self._constraints.items()
            if multiplier.is_scalar and not multiplier.members and self._is_quadratic(constraint.gap)
        ]
        self._system = replace(system, as_parameters=frozenset(divisors))
        self._workbench = self._system.new_workbench()
        # The Lagrangian, with the sign in which it is minimised, and with all that has been solved for put in.
        self._lagrangian = lagrangian.scaled(direction_of(system.problem))
        self._steps: list[Step] = []
        # These three become the fields of `QP` that have the same names.
        self._shifts: dict[Letter, Poly] = {}
        self._pivots: list[Poly] = []
        # A swap is a multiplier that is solved for, with the variable whose condition gives it: {mu: xi} in the SVM.
        self._swaps: dict[Letter, Letter] = {}

    def _is_quadratic(self, poly: Poly) -> bool:
        return polys.highest_degree(poly, self._variables) > 1

    def _apply(self, substitution: Substitution) -> None:
        """Put the values into the system's rows, and note the steps for a reader."""
        self._system, steps = apply_substitution(self._workbench, self._system, substitution, Action.SOLVE)
        self._steps += steps

    def _facts_for(self, owner: Letter) -> list[Fact]:
        """List the owner's row, and the rows by which the Lagrangian was shifted."""
        return [self._system.rows[variable] for variable in dict.fromkeys([owner, *self._shifts])]

    def _prove_value(self, unknown: Letter, value: Poly, owner: Letter) -> Fact:
        """Prove the unknown's value from the owner's row. A row that already states the value serves as it is."""
        row = self._system.rows[owner]
        if (row.left, row.right) == (product(unknown), value):
            return row
        return self._workbench.prove_value(unknown, value, self._facts_for(owner))

    def shift_variables(self) -> None:
        """Where a variable's condition fixes a sum of multipliers, put that value for the sum in front of squares.

        The variable takes up the difference. For example, sum_i alpha_i = 1 turns (sum_i alpha_i) c'c into c'c.
        """
        for variable in self._system.rows:
            if not variable.is_scalar or variable.members:
                continue
            gradient = self._workbench.gradient(self._lagrangian, variable)
            multiplier_terms = polys.with_letters(gradient, self._constraints)
            if multiplier_terms == gradient or polys.holds(gradient, self._variables):
                continue
            match polys.only_monomial(multiplier_terms):
                case (coefficient, ((multiplier_sum, 1),), _):
                    squares = polys.part(self._lagrangian, lambda term: polys.degree(term, self._variables) > 1)
                    if behind_the_sum := polys.by_power(squares, multiplier_sum).get(1):
                        self._shifts[variable] = behind_the_sum.scaled(-1 / coefficient)
                        self._lagrangian += gradient * self._shifts[variable]

    # Solving for variables

    def solve_for_variables(self) -> None:
        """Eliminate each variable whose square the Lagrangian holds with a factor that may be inverted."""
        while substitution := self._next_substitution():
            self._apply(substitution)

    def _next_substitution(self) -> Substitution | None:
        """Solve for as many variables as leave each other's conditions alone, and put them into the Lagrangian."""
        workbench = self._workbench
        solved: dict[Letter, Fact] = {}
        doubtful_divisors = []
        for variable, row in self._system.rows.items():
            gradient = workbench.gradient(self._lagrangian, variable)
            if polys.holds(row.poly, solved):
                continue
            solution = self._solve(gradient, variable)
            if solution is None:
                continue
            value, divisors = solution
            with suppress(Unproved):
                solved[variable] = self._prove_value(variable, value, owner=variable)
                doubtful_divisors += [
                    divisor for divisor in divisors if not workbench.scope.signs.is_invertible(divisor)
                ]
                self._pivots += divisors
                # Less half of its gradient times the variable, a quadratic is linear in that variable.
                linear = self._lagrangian - inner_product(variable, gradient).scaled(Fraction(1, 2))
                self._lagrangian = workbench.substituted(linear, {variable: value})
        if not solved:
            return None
        return Substitution(solved, {variable: variable for variable in solved}, doubtful_divisors)

    def _solve(self, gradient: Poly, variable: Letter) -> Solution | None:
        """Find the variable's value at which the gradient is 0. Return None if that needs an unsound inverse."""
        factors = factors_around(gradient, variable)
        if factors is None:
            solution = solve_across_members(self._workbench, gradient, variable)
            return solution if solution and all(map(self._may_invert, solution.divisors)) else None
        if not all(map(self._may_invert, factors)):
            return None
        return Solution(solve_between(self._workbench, gradient, variable, factors), list(factors))

    def _may_invert(self, divisor: Poly) -> bool:
        """Tell whether to invert this. A matrix that need not be invertible stays, so the dual takes no condition."""
        if polys.dependencies_among(self._variables, divisor.letters()):
            return False
        if divisor.is_scalar or (divisor.is_diagonal and not polys.holds(divisor, self._constraints)):
            return True
        needed_inverses = INV.of(self._workbench.scope.trial(), divisor).letters() - divisor.letters()
        return needed_inverses <= self._workbench.problem.scope.signs.inverses

    # Solving for multipliers

    def solve_for_multipliers(self) -> None:
        """Solve conditions that hold no variable for a multiplier that stands alone in them.

        The condition's variable is later found from that multiplier's constraint, so it must be in no earlier one.
        """
        for multiplier, variable in self._possible_swaps():
            is_in_earlier = any(polys.holds(self._constraints[earlier].gap, {variable}) for earlier in self._swaps)
            if not (is_in_earlier or multiplier in self._swaps or variable in self._shifts):
                self._swaps[multiplier] = variable
        if self._swaps:
            values = {multiplier: self._solve_row(variable, multiplier) for multiplier, variable in self._swaps.items()}
            self._apply(Substitution(values, owners=dict(self._swaps)))

    def _possible_swaps(self) -> list[tuple[Letter, Letter]]:
        """List each multiplier with each variable whose condition gives it, for the simplest constraints first."""
        swaps = []
        for variable, row in self._system.rows.items():
            if polys.holds(row.poly, self._variables):
                continue
            for multiplier in reversed(self._constraints):
                if self._stands_alone(multiplier, variable, row.poly):
                    swaps.append((multiplier, variable))
        return sorted(swaps, key=lambda swap: self._variable_count(swap[0]))

    def _variable_count(self, multiplier: Letter) -> int:
        """Count the variables in the multiplier's constraint."""
        return len(polys.factors_among(self._variables, self._constraints[multiplier].gap))

    def _stands_alone(self, multiplier: Letter, variable: Letter, row: Poly) -> bool:
        """Tell whether the variable's row holds the multiplier in one term, behind an invertible factor."""
        if multiplier.shape != variable.shape or multiplier.free != variable.free:
            return False
        factor = polys.left_factor(polys.with_letters(row, {multiplier}), multiplier)
        if factor is None or len(factor.terms) != 1 or not self._workbench.scope.signs.is_invertible(factor):
            return False
        return not variable.is_scalar or self._variable_count(multiplier) == 1

    def _solve_row(self, variable: Letter, multiplier: Letter) -> Fact:
        """Solve the variable's row for a multiplier that stands alone in it."""
        row = self._system.rows[variable].poly
        term = polys.with_letters(row, {multiplier})
        factor = polys.left_factor(term, multiplier)
        assert factor is not None
        value = self._workbench.simplify(self._workbench.inverse(factor) * (term - row))
        return self._prove_value(multiplier, polys.plus_first(value), owner=variable)

    # Stating the dual

    def finish(self) -> Dualised:
        """Read the dual's objective, equations and bounds off what is left of the Lagrangian."""
        system = recover_primal(self._system.after(self._workbench)).system
        workbench = system.new_workbench()
        recovery = system.reduction.way_back
        multiplier_values = {multiplier: recovery[multiplier].fact.right for multiplier in self._swaps}
        staying = [variable for variable in workbench.scope.letters(Role.VARIABLE) if variable not in recovery]
        gradients = {variable: workbench.gradient(self._lagrangian, variable) for variable in staying}
        # Each gradient is zero, so its product with its variable can be taken out of the objective.
        vanishing = total((ONE, ONE), (inner_product(variable, gradient) for variable, gradient in gradients.items()))
        objective = workbench.substituted(self._lagrangian - vanishing, multiplier_values)
        gradients = {
            variable: polys.substitute(gradient, multiplier_values)
            for variable, gradient in gradients.items()
            if variable not in self._swaps.values()
        }
        introduce_kernels(workbench, [objective, *gradients.values()])

        present = polys.factors_among(staying, objective, *gradients.values())
        multipliers = [multiplier for multiplier in self._constraints if multiplier not in self._swaps]
        unknowns = (*multipliers, *(variable for variable in staying if variable in present))
        rows = tuple(
            self._equation(workbench, variable, gradient, unknowns)
            for variable, gradient in gradients.items()
            if gradient
        )
        bounds = {
            multiplier: _bound(workbench, complement, recovery.get(multiplier), unknowns)
            for multiplier, complement in self._complements.items()
        }
        dual = QP(
            objective=workbench.with_kernel_names(objective),
            gradients={variable: workbench.with_kernel_names(gradient) for variable, gradient in gradients.items()},
            bounds=bounds,
            swaps=self._swaps,
            shifts=self._shifts,
            pivots=tuple(dict.fromkeys(self._pivots)),
        )
        reduction = Reduction(unknowns, rows, way_back=recovery)
        return Dualised(system.after(workbench, reduction=reduction), self._steps, dual)

    def _equation(
        self, workbench: Workbench, variable: Letter, gradient: Poly, unknowns: Collection[Letter]
    ) -> Derived:
        """Prove that the gradient in a variable that stays is zero, which is a constraint of the dual."""
        (left, right), _ = _unknowns_first(gradient, unknowns)
        fact = self._system.rows[variable]
        if (fact.left, fact.right) != (left, right) or fact.terms is None:
            goal = Goal(f"the dual equation for {variable.name}", left, right)
            [fact] = workbench.prove([goal], facts=self._facts_for(variable))
        return workbench.present(f"dual:{variable.name}", fact)


def _bound(
    workbench: Workbench, complement: Complement, formula: Derived | None, unknowns: Collection[Letter]
) -> Derived:
    """Prove in the dual's unknowns that a multiplier is not negative. `formula` gives it, if it was solved for."""
    name = complement.multiplier.name
    sign = complement.sign
    value = formula.fact.right if formula else sign.left
    scale = 1 / abs(polys.first_coefficient(polys.with_letters(value, unknowns) or number(1)))
    (left, right), is_negated = _unknowns_first(value.scaled(scale), unknowns)
    larger, smaller = (right, left) if is_negated else (left, right)
    terms = (scaled(itself(formula.fact), number(-scale)),) if formula else ()
    scaled_multiplier = (Known(number(scale)), Known(sign.left, sign.fact))
    fact = Fact(f"the bound from {name}", larger, smaller, terms, order=Order.AT_LEAST, parts=(scaled_multiplier,))
    shown = Sides(workbench.with_kernel_names(left), workbench.with_kernel_names(right))
    operator = Sense.AT_MOST if is_negated else Sense.AT_LEAST
    return Derived(f"dual:{name}", workbench.theorem(fact).claim, shown.left, shown.right, operator=operator)


def _unknowns_first(poly: Poly, unknowns: Collection[Letter]) -> tuple[Sides, bool]:
    """Put the terms in the unknowns on the left and the rest on the right, and tell whether that negated them.

    They are negated where every term in the unknowns has a minus sign.
    """
    left = polys.with_letters(poly, unknowns)
    if left and all(coefficient < 0 for coefficient in left.terms.values()):
        return Sides(-left, poly - left), True
    return Sides(polys.plus_first(left), left - poly), False


def dual_value(
    workbench: Workbench, system: System, lagrangian: Poly, dual: QP, complements: Sequence[Complement]
) -> Fact:
    """Prove that the two objectives agree at KKT points, or raise `Unproved`.

    Each constraint times its multiplier is 0, so the objective equals the Lagrangian, which is the dual's objective.
    """
    problem = workbench.problem
    assert problem.objective
    slackness = {complement.multiplier: complement.slackness for complement in complements}
    inverse_scale = polys.reciprocal(scale_of(problem))
    terms = []
    for constraint in problem.constraints:
        multiplier = constraint.multiplier
        if multiplier in slackness:
            scale = constraint.to_usual.scaled(problem.objective.sign)
            terms.append(Term(number(1), slackness[multiplier], False, number(1), scale, over=multiplier.members))
        else:
            terms.append(paired_term(multiplier, system.kkt[multiplier], inverse_scale))
    value = workbench.scope.folding.written_out(inverse_scale.scaled(direction_of(problem)) * dual.objective)
    goal = Goal("", inverse_scale * lagrangian, value)
    [to_dual] = workbench.prove([goal], list(system.solved.values()), list(system.rows.values()))
    # A proof that is a plain sum of terms joins this step. Any other is cited as a lemma.
    if to_dual.factors or to_dual.squared:
        terms.append(itself(to_dual))
    else:
        terms += to_dual.terms or ()
    return workbench.theorem(Fact("the dual value", problem.objective.poly, value, tuple(terms))).claim
