"""Decides claims. "Proved" needs the checker's theorem, and "refuted" an exact evaluation."""

from __future__ import annotations

from dataclasses import replace

from symsvd._checker.certificate import Theorem
from symsvd._derive.workbench import Workbench
from symsvd._errors import Span
from symsvd._judge.attempts import Attempts
from symsvd._judge.contradiction import refuse_contradiction
from symsvd._judge.findings import Findings, Judgement, MapKernel, Outcome, Rescaling, Residue
from symsvd._judge.induced_kernels import induced_kernels
from symsvd._judge.mercer import mercer_questions
from symsvd._judge.near_miss import near_miss
from symsvd._judge.relevant_assumptions import grounds_of
from symsvd._judge.remainders import residue_of
from symsvd._judge.rescaling import rescalings
from symsvd._model.claims import posed
from symsvd._model.indices import Indices
from symsvd._model.problem import Question, Stance
from symsvd._model.scope import Scope
from symsvd._model.slack_form import in_slack_form
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._record import Record, Stationarity
from symsvd._search.counterexamples.points import Points
from symsvd._search.proofs.inequalities import Effort
from symsvd._syntax.tree import Sense


class Judge:
    def __init__(self, record: Record) -> None:
        """Hypotheses that cannot hold are an error."""
        self._record, self._problem = record, record.problem
        self._kkt = record.stationarity.equations if record.stationarity else ()
        self.points = Points(record)
        self._has_witness = self.points.has_witness()
        if not self._has_witness:
            self._refuse_contradictions()

    def _bench(self, scope: Scope) -> Workbench:
        return Workbench(self._problem, scope.child())

    def _refuse_contradictions(self) -> None:
        problem, bench = self._problem, self._bench(self._record.scope)
        start = problem.objective.expression.span if problem.objective else Span(problem.source, 0, 1)
        relations = [*problem.scope.assumed.listed, *(own.relation for own in problem.stated)]
        refuse_contradiction(bench, (), (), relations[-1].span if relations else start)
        if problem.objective:
            refuse_contradiction(
                bench, (), self._kkt, problem.constraints[-1].relation.span if problem.constraints else start
            )

    def findings(self) -> Findings:
        scope, questions = self._record.scope, []
        # What one claim names is unknown to the next, but no two use one name.
        taken: set[str] = set()
        for claim in self._problem.claims:
            questions.append(posed(claim, scope.child(reserving=taken)))
            taken.update(questions[-1].scope.symbols)
        return Findings(
            tuple(map(self._with_properties, induced_kernels(self._problem, scope))),
            tuple(self.residue(own) for own in questions if own.claim.stance is Stance.WHEN),
            tuple(self.decide(own) for own in questions if own.claim.stance is not Stance.WHEN),
            self._has_witness,
        )

    def _with_properties(self, kernel: MapKernel) -> MapKernel:
        questions = mercer_questions(self._record.scope, kernel.name)
        cases = (_Case(self._bench(own.scope), own, None, self.points) for own in questions)
        outcomes = [case.decided_briefly().outcome for case in cases]
        return replace(kernel, symmetric=outcomes[0], semidefinite=outcomes[1]) if outcomes else kernel

    def residue(self, question: Question) -> Residue:
        return residue_of(self._bench(question.scope), question)

    def decide(self, question: Question) -> Judgement:
        return self._case(question).judgement()

    def sceptically(self, question: Question) -> Judgement:
        """For a claim that is more likely false: a counterexample is sought before any proof."""
        case = self._case(question)
        return case.refuted() or case.judgement()

    def proved_briefly(self, question: Question) -> Judgement:
        """A proof that needs no long search, or else no verdict."""
        return self._case(question).proved(thoroughly=False) or Judgement(question, Outcome.UNDECIDED)

    def at_a_glance(self, question: Question) -> Judgement | None:
        """A proof of an inequality from what it is given, if there is one that takes no search."""
        bench = self._bench(question.scope)
        theorem = Attempts(bench, question, None).by_order(Effort.GLANCE)
        return _Case(bench, question, None, self.points).proved_by(theorem) if theorem else None

    def _case(self, question: Question) -> _Case:
        stationarity = self._record.stationarity if question.claim.given is None else None
        return _Case(self._bench(question.scope), question, stationarity, self.points)


class _Case:
    """One claim. Unless it has `stationarity` to draw on, it rests on what it is given."""

    def __init__(self, bench: Workbench, question: Question, stationarity: Stationarity | None, points: Points) -> None:
        self._bench, self._question, self._stationarity, self._points = bench, question, stationarity, points
        self._claim, self._indices = question.claim, Indices(bench.scope)
        self._kkt = stationarity.equations if stationarity else ()
        self._attempts = Attempts(bench, question, stationarity)

    def _in_slack_form(self) -> _Case | None:
        """Restate a claim about the objective's value at KKT points, whose conditions speak of the slacks."""
        problem = self._bench.problem
        if not (self._stationarity and problem.objective):
            return None
        question = in_slack_form(self._question, problem.objective)
        if question is None:
            return None
        return _Case(Workbench(problem, question.scope.child()), question, self._stationarity, self._points)

    def judgement(self) -> Judgement:
        judgement = self._decided()
        if self._claim.relation.operator is not Sense.EQUAL:
            return judgement
        if self._stationarity and judgement.counterexample:
            judgement = replace(judgement, rescaling=self._rescaling())
        if self._stationarity and not judgement.theorem and (sides := self._indices.stacked_sides(self._question.goal)):
            unknowns = self._bench.scope.letters(*UNKNOWN_ROLES)
            return replace(judgement, near_miss=near_miss(sides[0] - sides[1], self._stationarity.results, unknowns))
        return judgement

    def decided_briefly(self) -> Judgement:
        """For a question that no one asked, and so without the long search."""
        return self.proved(thoroughly=False) or self.refuted() or Judgement(self._question, Outcome.UNDECIDED)

    def _rescaling(self) -> Rescaling | None:
        for rescaling, question in rescalings(self._question, self._points):
            theorem = Attempts(self._bench, question, self._stationarity).theorem(thoroughly=False)
            if theorem and not theorem.is_conditional:
                return rescaling
        return None

    def _decided(self) -> Judgement:
        # A claim that needs a condition may have a counterexample too. The author's stance picks which is shown.
        expects_refutation = self._claim.stance is Stance.REFUTE
        if expects_refutation and (refuted := self.refuted()):
            return refuted
        proved = self.proved(thoroughly=False)
        if proved and proved.has_witness:
            return proved
        if not expects_refutation and (refuted := self.refuted()):
            return refuted
        has_witness = self._points.has_witness(self._question)
        if not has_witness:
            span = (self._claim.premises or [self._claim.relation])[-1].span
            refuse_contradiction(self._bench, self._question.hypotheses, self._kkt, span)
        proved = proved or self.proved(thoroughly=True)
        return proved or Judgement(
            self._question, Outcome.UNDECIDED, remainder=self._attempts.remainder(), has_witness=has_witness
        )

    def refuted(self) -> Judgement | None:
        example = self._points.counterexample(self._question)
        return Judgement(self._question, Outcome.REFUTED, counterexample=example) if example else None

    def proved(self, thoroughly: bool) -> Judgement | None:
        restated = self._in_slack_form()
        if restated and (judgement := restated._proved_as_posed(thoroughly)):
            self._points.cross_check(self._question, [condition.relation for condition in judgement.conditions])
            return judgement
        return self._proved_as_posed(thoroughly)

    def _proved_as_posed(self, thoroughly: bool) -> Judgement | None:
        theorem = self._attempts.theorem(thoroughly, lambda: self._points.fails_at_a_glance(self._question))
        return self.proved_by(theorem) if theorem else None

    def proved_by(self, theorem: Theorem) -> Judgement:
        conditions = self._bench.conditions([theorem])
        relations = [own.relation for own in conditions]
        self._points.cross_check(self._question, relations)
        outcome = Outcome.CONDITIONAL if theorem.is_conditional else Outcome.PROVED
        has_witness = self._points.has_witness(self._question, relations)
        grounds = grounds_of(self._bench.problem, self._question, theorem)
        return Judgement(self._question, outcome, theorem, conditions, has_witness=has_witness, grounds=grounds)
