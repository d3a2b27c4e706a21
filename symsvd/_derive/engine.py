"""Runs the passes in order, and keeps what later claims about the same problem need."""

from __future__ import annotations

from dataclasses import replace

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.certificate import Fact
from symsvd._derive import kkt as conditions
from symsvd._derive.coefficients import with_coefficients
from symsvd._derive.dual import Dualisation
from symsvd._derive.induced import induced_kernels
from symsvd._derive.models import dual_model
from symsvd._derive.naming import Naming
from symsvd._derive.requirements import requirement
from symsvd._derive.verdicts import Judge, Knowledge
from symsvd._derive.workbench import Unproved, Workbench
from symsvd._errors import ProblemError
from symsvd._language.problem import Claim, Problem
from symsvd._language.scope import Refusal
from symsvd._record import Derived, Dual, Judgement, Record, Requirement, Stationarity


class Engine:
    def __init__(self, problem: Problem) -> None:
        for space in dict.fromkeys(problem.scope.indices.values()):
            problem.scope.spare_index(space)
        self._bench = Workbench(problem)
        self._naming, self._knowledge = Naming(self._bench), Knowledge()
        try:
            stationarity = self._stationarity() if problem.objective else None
        except Refusal as refusal:
            assert problem.objective
            raise ProblemError(str(refusal), problem.objective.expression.span) from None
        self._judge = Judge(self._bench, self._naming, self._knowledge)
        self.record = Record(
            problem, tuple(self._naming.definitions), stationarity, (), (), (), self._judge.has_witness()
        )

    def judged(self) -> Record:
        """The record with the file's claims decided, which a solver has no need of."""
        claims = self.record.problem.claims
        return replace(
            self.record,
            maps=tuple(induced_kernels(self._bench)),
            requirements=tuple(self.requirement(claim) for claim in claims if claim.stance == "when"),
            judgements=tuple(self.decide(claim) for claim in claims if claim.stance != "when"),
        )

    def decide(self, claim: Claim) -> Judgement:
        return self._judge.decide(claim)

    def requirement(self, claim: Claim) -> Requirement:
        return requirement(self._bench, claim)

    def _stationarity(self) -> Stationarity:
        bench = self._bench
        lagrangian = conditions.lagrangian_of(bench.problem)
        facts = conditions.conditions(bench, lagrangian)
        dualisation = Dualisation(bench, self._naming, facts)
        dual = dualisation.run()
        kkt = {x: Derived(f"kkt:{x.name}", fact, fact.left, fact.right) for x, fact in facts.items()}
        value = dualisation.shown("value", self._value(lagrangian, facts, dual, dualisation.coefficients))
        steps = [equation for step in dualisation.steps for equation in step.equations]
        results = [*kkt.values(), *dual.equations, *dual.way_back.values(), value, *steps]
        self._knowledge = Knowledge(list(facts.values()), dualisation.substitutions, dualisation.facts, results)
        models = tuple(dual_model(bench, self._naming, dual, model) for model in bench.problem.models)
        return Stationarity(lagrangian, kkt, tuple(dualisation.steps), dual, value, models)

    def _value(self, lagrangian: Poly, kkt: dict[Letter, Fact], dual: Dual, coefficients: dict[Letter, Fact]) -> Fact:
        """The objective at a stationary point, in the dual's unknowns where that takes no condition."""
        bench = self._bench
        fact = conditions.stationary_value(bench, lagrangian, kkt)
        named = with_coefficients(fact.right, coefficients)
        back = {x: e.fact for x, e in dual.way_back.items() if x in named.letters()}
        value = bench.tidy(polys.substitute(named, {x: own.right for x, own in back.items()}))
        if value == fact.right:
            return fact
        try:
            [step] = bench.prove([("", fact.right, value)], list(back.values()), list(coefficients.values()))
        except Unproved:
            return fact
        joined = Fact(fact.name, fact.left, value, (*(fact.terms or ()), *(step.terms or ())))
        if step.factors or bench.is_conditional(step):
            return fact
        bench.theorems[joined] = bench.checker.check(joined, bench.theorems[step].signs)
        return joined
