"""The engine: all that is known of one problem. The public objects, the command line and the adapters read it here."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from symsvd._derive.passes import derive_record
from symsvd._errors import ProblemError, SolverError
from symsvd._judge.chains import chains_for
from symsvd._judge.findings import Convexity, Findings, Optimality, Outcome
from symsvd._judge.optimality import convexity_of, dual_aim_of, optimality_of
from symsvd._judge.verdicts import Judge
from symsvd._model.problem import Aim, Problem, Question, Stance
from symsvd._reader.problem_file import read_questions, read_with_stacks

# To keep start-up short, each of these packages is imported by the property that needs it.
if TYPE_CHECKING:
    from symsvd._codegen.recipe.recipe import Recipe
    from symsvd._documents.writing import Report
    from symsvd._numeric.runtime.plan import Plan
    from symsvd._sympy.checks import Comparison, NumericCheck


class ReadClaim(NamedTuple):
    """A claim as questions, one for each link of its chain, and the engine that can answer them."""

    engine: Engine
    questions: list[Question]


class Engine:
    """A problem with its record, and all that follows from them.

    Each further part is worked out when it is first asked for, and no question changes any of them.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.record = derive_record(problem)
        self.judge = Judge(self.record)

    @cached_property
    def findings(self) -> Findings:
        """The answers to all that the problem's file asks."""
        return self.judge.findings()

    @cached_property
    def optimality(self) -> Optimality:
        """What is proved of whether a KKT point is an optimum."""
        return optimality_of(self.record, self._convexity)

    @cached_property
    def _convexity(self) -> Convexity | None:
        return convexity_of(self.record, self.judge)

    @property
    def dual_aim(self) -> Aim | None:
        """The proved aim of a dual with inequalities. No other dual has an objective."""
        return dual_aim_of(self.record, self._convexity) if self.problem.inequalities else None

    def questions(self, claim: str, stance: Stance = Stance.PROVE) -> list[Question]:
        """Read a claim that is not in the file, and lower each of its links."""
        return read_questions(self.problem, self.record.scope, claim, stance)

    def read_claim(self, claim: str, stance: Stance = Stance.PROVE) -> ReadClaim:
        """Read a claim for this engine or, failing that, for one that has the problem without families.

        Only in that second reading is there a stack of all the members, which a claim may name.
        """
        try:
            return ReadClaim(self, self.questions(claim, stance))
        except ProblemError as error:
            if self.problem.scope.families:
                with suppress(ProblemError):
                    return ReadClaim(self._with_stacks, self._with_stacks.questions(claim, stance))
            raise error

    @cached_property
    def _with_stacks(self) -> Engine:
        """An engine for the same problem, read without families, so that all the members form one stack."""
        return Engine(read_with_stacks(self.problem))

    def proves(self, claim: str) -> bool:
        """Tell whether every link of a claim is proved."""
        engine, questions = self.read_claim(claim)
        return all(engine.judge.decide(question).outcome is Outcome.PROVED for question in questions)

    @cached_property
    def recipe(self) -> Recipe:
        """The polynomials that the solver computes. It raises SolverError where there is no solver."""
        from symsvd._codegen.recipe.building import recipe_for

        stationarity = self.record.stationarity
        # The symmetric form of coupled members can take a condition, which a solver can do without.
        if stationarity and stationarity.reduction.conditions and self.record.scope.families:
            return recipe_for(derive_record(self.problem, prefers_symmetry=False))
        return recipe_for(self.record)

    @cached_property
    def plan(self) -> Plan:
        """The recipe as Python functions, which the runtime can run."""
        from symsvd._codegen.solver.plan import Planner

        return Planner(self.recipe).plan()

    @cached_property
    def numeric_check(self) -> NumericCheck | None:
        """The solver's result on random data, tested against the KKT conditions. It is None without an objective."""
        from symsvd._codegen.numeric_check import numeric_check
        from symsvd._sympy.checks import NumericCheck

        if not self.problem.objective:
            return None
        try:
            return numeric_check(self.recipe)
        except SolverError as error:
            return NumericCheck({}, {}, str(error))

    @cached_property
    def comparison(self) -> Comparison | None:
        """The comparison with the derivation entry by entry. It is None without an objective."""
        from symsvd._sympy.comparison import compared_at_small_sizes

        return compared_at_small_sizes(self.record) if self.problem.objective else None

    @property
    def is_as_stated(self) -> bool:
        """Whether each `prove` of the file is proved, and each `refute` refuted."""
        return all(judgement.is_as_stated for judgement in self.findings.judgements)

    @property
    def checks_pass(self) -> bool:
        """Whether no check failed. One that did not run has not failed."""
        checks = [self.numeric_check, self.comparison]
        return all(check is None or check.passed is not False for check in checks)

    @cached_property
    def report(self) -> Report:
        """All that the problem's document is written from."""
        from symsvd._documents.writing import Report

        try:
            recipe = self.recipe
        except SolverError:
            recipe = None
        chains = chains_for(self.record, [*self.findings.judgements, *self.optimality.judgements])
        return Report(self.record, self.findings, self.optimality, chains, recipe, self.numeric_check, self.comparison)
