"""Finds what the constraints say of a bias, which the dual of a problem with inequalities has only as a multiplier.

In the SVM, b = y_i - sum_k K_ik y_k alpha_k at each point with 0 < alpha_i < C, and the other points bound b.
Each such statement is proved from the KKT conditions before it is reported.

A constraint's *surplus* is its larger side minus its smaller side, with its slack variables set to 0. In the SVM it is
y_i (w'phi(x_i) + b) - 1 in the primal variables. Putting in the formula for w gives it in the dual's unknowns.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from symsvd._checker.algebra import Poly, identity, number, product
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import ONE
from symsvd._derive.workbench import Sides, Workbench
from symsvd._errors import ProblemError
from symsvd._judge.attempts import ProofAttempts
from symsvd._judge.findings import Margin, Pointwise
from symsvd._model import polynomials as polys
from symsvd._model.claims import lower_claim
from symsvd._model.problem import Claim, Constraint, Stance
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Record, Stationarity
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense, free_indices

_STRICT = {Sense.AT_LEAST: Sense.GREATER, Sense.AT_MOST: Sense.LESS}


def margins_of(record: Record) -> Iterator[Margin]:
    """Yield a margin for each constraint on the points that holds a bias, as far as it can be proved."""
    stationarity = record.stationarity
    if stationarity is None or not isinstance(stationarity.dual, QP):
        return
    for constraint in record.problem.constraints:
        biases = _biases_in(record, stationarity, constraint)
        multiplier = constraint.multiplier
        # `swaps` has the multipliers that were eliminated from the dual, as the SVM's mu is by mu = C - alpha.
        if not biases or multiplier in stationarity.dual.swaps:
            continue
        if polys.dependencies_among(biases, (letter for letter in constraint.gap.letters() if letter.is_sum)):
            # The constraint gives only a sum of the biases.
            continue
        is_number_per_point = multiplier.cols == ONE and len(record.scope.by_letter[multiplier].indices) == 1
        if is_number_per_point:
            with suppress(ProblemError):
                if margin := _MarginSearch(record, stationarity, stationarity.dual, constraint, biases).margin():
                    yield margin


def _biases_in(record: Record, stationarity: Stationarity, constraint: Constraint) -> list[Letter]:
    """List the constraint's variables that are neither in the dual nor recovered from it, and are not per point.

    A variable with the shape of the constraint's multiplier has one entry for each point, as a slack does.
    """
    reduction = stationarity.reduction
    determined = {*reduction.unknowns, *reduction.way_back}
    variables = record.scope.in_order(polys.factors_among(record.scope.letters(Role.VARIABLE), constraint.gap))
    per_point = constraint.multiplier.shape
    return [variable for variable in variables if variable not in determined and variable.shape != per_point]


class _MarginSearch:
    """The search for the margin of one constraint, which has one index."""

    def __init__(
        self, record: Record, stationarity: Stationarity, dual: QP, constraint: Constraint, biases: list[Letter]
    ) -> None:
        self._workbench = Workbench(record.problem, record.scope.child())
        self._dual = dual
        self._constraint = constraint
        self._biases = biases
        [self._index] = record.scope.by_letter[constraint.multiplier].indices
        # The constraint's slack variables, each under the eliminated multiplier of its bound: {mu: xi} in the SVM.
        self._slack_variables = {
            multiplier: variable
            for multiplier, variable in dual.swaps.items()
            if polys.holds(constraint.gap, {variable}) and variable not in biases
        }
        involved = (constraint.multiplier, *self._slack_variables)
        # Where all of these are positive, the constraint is tight and its slack variables are 0.
        self._multipliers = [multiplier for multiplier in involved if multiplier in dual.bounds]
        # No other inequality bears on the margin, and the searches are far quicker without.
        complements = tuple(complement for complement in stationarity.complements if complement.multiplier in involved)
        self._stationarity = replace(stationarity, complements=complements)

    def margin(self) -> Margin | None:
        """State what holds where the constraint is tight, and elsewhere. Return None if the first is not proved."""
        if not self._multipliers:
            return None
        workbench = self._workbench
        constraint = self._constraint
        larger, smaller = constraint.ordered or (constraint.left, constraint.right)
        no_slack = {variable: Poly(*variable.shape) for variable in self._slack_variables.values()}
        primal_surplus = polys.substitute(larger - smaller, no_slack)
        recovery = self._stationarity.reduction.way_back
        values = {unknown: formula.fact.right for unknown, formula in recovery.items()}
        dual_surplus = workbench.substituted(primal_surplus, values)
        # `dual_sides` has the terms in the unknowns on the left, and the rest on the right.
        left = polys.with_letters(dual_surplus, workbench.scope.letters(*UNKNOWN_ROLES))
        dual_sides = Sides(left, left - dual_surplus)

        factor, tight_sides = self._solve_for_bias(dual_surplus) or (number(1), dual_sides)
        tight = self._relation(tight_sides, Sense.EQUAL)
        is_proved = (
            # The surplus times the multipliers is 0, so the surplus is 0 wherever they are all positive.
            self._is_proved(
                Sides(primal_surplus, polys.zero_like(primal_surplus)), Sense.EQUAL, times=self._multipliers
            )
            # Putting in the recovery formulas has not changed the surplus.
            and self._is_proved(Sides(primal_surplus, dual_surplus), Sense.EQUAL, times=[])
            # The equation that is reported is a multiple of `surplus = 0`.
            and self._is_proved(Sides(factor * primal_surplus, tight_sides.difference), Sense.EQUAL, times=[])
        )
        if not is_proved:
            return None
        limits = tuple(self._limits(primal_surplus, dual_sides))
        return Margin(tuple(self._biases), self._where_positive(self._multipliers, tight), limits)

    def _limits(self, primal_surplus: Poly, dual_sides: Sides) -> Iterator[Pointwise]:
        """Yield, for each multiplier, the inequality between `dual_sides` that is proved where it is positive.

        In the SVM, the surplus is at most 0 where alpha_i > 0, and at least 0 where alpha_i < C.
        """
        if not self._slack_variables:
            # The constraint itself is then all there is to say.
            yield self._where_positive([], self._relation(dual_sides, Sense.AT_LEAST))
            return
        # A sign is far quicker to prove before the weights are put in.
        surplus_and_zero = Sides(primal_surplus, polys.zero_like(primal_surplus))
        for multiplier in self._multipliers:
            if multiplier == self._constraint.multiplier:
                likelier_first = (Sense.AT_MOST, Sense.AT_LEAST)
            else:
                likelier_first = (Sense.AT_LEAST, Sense.AT_MOST)
            for operator in likelier_first:
                if self._is_proved(surplus_and_zero, operator, times=[multiplier]):
                    yield self._where_positive([multiplier], self._relation(dual_sides, operator))
                    break

    def _solve_for_bias(self, surplus: Poly) -> tuple[Poly, Sides] | None:
        """Solve `surplus = 0` for a single scalar bias whose coefficients are 1 or -1, as labels are.

        Return the diagonal matrix of those coefficients, and the equation times that, with the bias on the left.
        """
        if len(self._biases) > 1 or not self._biases[0].is_scalar:
            return None
        [bias] = self._biases
        bias_terms = polys.with_letters(surplus, {bias})
        signs = polys.as_diagonal(polys.substitute(bias_terms, {bias: number(1)}))
        if signs is None or self._workbench.simplify(signs * signs) != identity(signs.rows):
            return None
        value = polys.plus_first(self._workbench.simplify(signs * (bias_terms - surplus)))
        return signs, Sides(product(bias) * polys.ones(signs.rows), value)

    def _relation(self, sides: Sides, operator: Sense) -> Relation:
        """Write a relation between two vectors as one between their entries at the constraint's index."""
        workbench = self._workbench
        named = [workbench.with_kernel_names(side) for side in sides]
        left, right = workbench.checked_printer.in_one_notation(named, Notation.INDEX, indices=(self._index,))
        if not workbench.scope.axes(free_indices(Relation(left, right))):
            left, right = (workbench.checked_printer.entry(side, self._index) for side in named)
        return Relation(left, right, operator)

    def _is_proved(self, sides: Sides, operator: Sense, times: list[Letter]) -> bool:
        """Tell whether the relation is proved with no condition, once each entry is multiplied by these multipliers."""
        workbench = self._workbench
        relation = self._relation(sides, operator)
        factors = [workbench.checked_printer.entry(product(multiplier), self._index) for multiplier in times]
        multiplied = Relation(tree.times(*factors, relation.left), tree.times(*factors, relation.right), operator)
        question = lower_claim(Claim(Stance.PROVE, "", multiplied, given=None), workbench.scope.child())
        attempts = ProofAttempts(Workbench(workbench.problem, question.scope.child()), question, self._stationarity)
        theorem = attempts.prove(thoroughly=False)
        return theorem is not None and not theorem.is_conditional

    def _where_positive(self, multipliers: list[Letter], relation: Relation) -> Pointwise:
        """Restrict the relation to the points at which the multipliers are positive, in the dual's unknowns."""
        bounds = [self._dual.bounds[multiplier] for multiplier in multipliers]
        where = tuple(self._relation(Sides(bound.left, bound.right), _STRICT[bound.operator]) for bound in bounds)
        return Pointwise(where, relation)
