"""Decides what is asked of every problem: whether it is convex, and so whether its dual bounds the objective."""

from __future__ import annotations

from collections.abc import Mapping

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._errors import ProblemError
from symsvd._judge.findings import Convexity, Judgement, Optimality, Outcome
from symsvd._judge.margins import margins_of
from symsvd._judge.verdicts import Judge
from symsvd._model import polynomials as polys
from symsvd._model.claims import lower_claim
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Aim, Claim, Objective, Problem, Stance
from symsvd._model.symbols import Role
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._record import Record
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense


def optimality_of(record: Record, convexity: Convexity | None) -> Optimality:
    """Put the verdict on convexity together with the margins and the dual's aim."""
    return Optimality(convexity, tuple(margins_of(record)), dual_aim_of(record, convexity))


def dual_aim_of(record: Record, convexity: Convexity | None) -> Aim | None:
    """Tell whether the dual is maximised or minimised, where that is proved.

    The dual's objective is the Lagrangian where its derivatives in the variables vanish. That is its extremum, and so
    a bound on the objective, only if it is convex in all the variables together.
    """
    return record.problem.dual_aim if convexity and convexity.in_all_directions else None


def convexity_of(record: Record, judge: Judge) -> Convexity | None:
    """Decide whether the problem is convex. Return None if it has no objective, or asks for stationary points."""
    problem = record.problem
    if problem.objective is None or problem.objective.aim is Aim.STATIONARY:
        return None
    if not problem.is_quadratic:
        return Convexity(Outcome.UNDECIDED)
    return _QuadraticProblem(record, judge, problem.objective).convexity()


class _QuadraticProblem:
    """A problem of degree two at most. A quadratic is convex exactly when its terms of degree two are not negative."""

    def __init__(self, record: Record, judge: Judge, objective: Objective) -> None:
        self._problem = record.problem
        self._scope = record.scope
        self._judge = judge
        self._objective = objective
        self._printer = CheckedPrinter(record.scope)
        self._variables = record.scope.letters(Role.VARIABLE)
        self._equations = [constraint for constraint in record.problem.constraints if not constraint.is_inequality]

    def convexity(self) -> Convexity:
        for equation in self._equations:
            if self._terms_of_degree(2, equation.gap):
                return Convexity(Outcome.REFUTED, curved_equation=equation.multiplier)
        try:
            judgements = self._judge_all_squares()
        except ProblemError:
            return Convexity(Outcome.UNDECIDED)
        outcome = _combined_outcome(self._problem, judgements)
        needs_equations = any(judgement.claim.premises for judgement in judgements.values())
        return Convexity(outcome, judgements, in_all_directions=outcome is Outcome.PROVED and not needs_equations)

    def _terms_of_degree(self, degree: int, poly: Poly) -> Poly:
        return polys.part(poly, lambda monomial: polys.degree(monomial, self._variables) == degree)

    def _judge_all_squares(self) -> dict[Letter | None, Judgement]:
        """Judge the sign of the terms of degree two: the objective's under None, and each inequality's."""
        judgements: dict[Letter | None, Judgement] = {}
        if squares := self._terms_of_degree(2, self._objective.poly):
            operator = Sense.AT_LEAST if self._objective.sign > 0 else Sense.AT_MOST
            judgements[None] = self._judge_sign("convexity", squares, operator)
        for constraint in self._problem.inequalities:
            slack = Lowering(self._scope.child()).relation(constraint.relation).slack
            if squares := self._terms_of_degree(2, -slack):
                name = f"convexity_{constraint.multiplier.name}"
                judgements[constraint.multiplier] = self._judge_sign(name, squares, Sense.AT_LEAST)
        return judgements

    def _judge_sign(self, name: str, squares: Poly, operator: Sense) -> Judgement:
        """Judge whether the squares have this sign, in all directions or at least in those that the equations allow."""
        relation = Relation(self._printer.matrix(squares), tree.ZERO, operator, span=self._objective.expression.span)
        # Two feasible points differ by a solution of the equations without their constants.
        linear_terms = (self._terms_of_degree(1, equation.gap) for equation in self._equations)
        directions = tuple(Relation(self._printer.matrix(terms), tree.ZERO) for terms in linear_terms)
        in_all_directions = lower_claim(Claim(Stance.PROVE, name, relation, given=()), self._scope.child())
        if proved := self._judge.prove_at_a_glance(in_all_directions):
            return proved
        along_equations = lower_claim(Claim(Stance.PROVE, name, relation, given=directions), self._scope.child())
        weaker = self._judge.decide_sceptically(along_equations)
        # Only a dual with inequalities rests on the stronger statement, so no other is worth a second search.
        if directions and self._problem.inequalities and weaker.outcome is Outcome.PROVED:
            stronger = self._judge.decide_sceptically(in_all_directions)
            if stronger.outcome is Outcome.PROVED:
                return stronger
        return weaker


def _combined_outcome(problem: Problem, judgements: Mapping[Letter | None, Judgement]) -> Outcome:
    """Give the verdict on the whole problem from those on its parts. A conditional proof leaves it undecided."""
    outcomes = {judgement.outcome for judgement in judgements.values()}
    if outcomes <= {Outcome.PROVED}:
        return Outcome.PROVED
    # A convex loss can be written in slacks that are not jointly convex.
    if Outcome.REFUTED in outcomes and not problem.replacements:
        return Outcome.REFUTED
    return Outcome.UNDECIDED
