"""All that is known of one problem. The public objects, the command line and the adapters read it from here."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from symsvd._derive.passes import derived_record
from symsvd._errors import ProblemError, SolverError
from symsvd._judge.chains import chains_for
from symsvd._judge.findings import Convexity, Findings, Optimality
from symsvd._judge.optimality import convexity_of, dual_aim_of, optimality_of
from symsvd._judge.verdicts import Judge
from symsvd._model.problem import Aim, Problem, Question, Stance
from symsvd._reader.problem_file import read_questions, read_with_stacks

if TYPE_CHECKING:
    from symsvd._codegen.recipe.recipe import Recipe
    from symsvd._documents.writing import Report
    from symsvd._numeric.runtime.plan import Plan
    from symsvd._sympy.checks import Comparison, NumericCheck


class Engine:
    """Each part is worked out when it is first asked for, and no question changes any of them."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.record = problem, derived_record(problem)
        self.judge = Judge(self.record)

    @cached_property
    def findings(self) -> Findings:
        return self.judge.findings()

    @cached_property
    def optimality(self) -> Optimality:
        return optimality_of(self.record, self._convexity)

    @cached_property
    def _convexity(self) -> Convexity | None:
        return convexity_of(self.record, self.judge)

    @property
    def dual_aim(self) -> Aim | None:
        """Give the proved aim of a dual with inequalities. No other dual has an objective."""
        return dual_aim_of(self.record, self._convexity) if self.problem.inequalities else None

    def questions(self, text: str, stance: Stance = Stance.PROVE) -> list[Question]:
        return read_questions(self.problem, self.record.scope, text, stance)

    def answered(self, text: str, stance: Stance = Stance.PROVE) -> tuple[Engine, list[Question]]:
        """The questions, and who answers them. A stack of all members exists only in a reading without families."""
        try:
            return self, self.questions(text, stance)
        except ProblemError as error:
            if self.problem.scope.families:
                with suppress(ProblemError):
                    return self._with_stacks, self._with_stacks.questions(text, stance)
            raise error

    @cached_property
    def _with_stacks(self) -> Engine:
        return Engine(read_with_stacks(self.problem))

    @cached_property
    def recipe(self) -> Recipe:
        """Raises SolverError where there is no solver."""
        from symsvd._codegen.recipe.recipe import recipe_for

        known = self.record.stationarity
        # The symmetric form of coupled members can take a condition, which a solver can do without.
        has_choice = known and known.reduction.conditions and self.record.scope.families
        return recipe_for(derived_record(self.problem, prefers_symmetry=False) if has_choice else self.record)

    @cached_property
    def plan(self) -> Plan:
        from symsvd._codegen.solver.plan import Planner

        return Planner(self.recipe).plan()

    @cached_property
    def numeric_check(self) -> NumericCheck | None:
        from symsvd._codegen.numeric_check import numeric_check
        from symsvd._sympy.checks import NumericCheck

        try:
            return numeric_check(self.recipe) if self.problem.objective else None
        except SolverError as error:
            return NumericCheck({}, {}, str(error))

    @cached_property
    def comparison(self) -> Comparison | None:
        from symsvd._sympy.comparison import compared_at_small_sizes

        return compared_at_small_sizes(self.record) if self.problem.objective else None

    @property
    def is_as_stated(self) -> bool:
        return all(judgement.is_as_stated for judgement in self.findings.judgements)

    @property
    def checks_pass(self) -> bool:
        """Tell whether no check failed. One that did not run has not failed."""
        return all(check is None or check.passed is not False for check in (self.numeric_check, self.comparison))

    @cached_property
    def report(self) -> Report:
        from symsvd._documents.writing import Report

        recipe = None
        with suppress(SolverError):
            recipe = self.recipe
        chains = chains_for(self.record, [*self.findings.judgements, *self.optimality.judgements])
        return Report(self.record, self.findings, self.optimality, chains, recipe, self.numeric_check, self.comparison)
