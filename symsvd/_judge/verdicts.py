"""Decides claims. "Proved" needs the checker's theorem, and "refuted" an exact evaluation."""

from __future__ import annotations

from dataclasses import replace

from symsvd._checker.certificate import Theorem
from symsvd._derive.workbench import Workbench
from symsvd._errors import Span
from symsvd._judge.attempts import ProofAttempts
from symsvd._judge.contradiction import refuse_contradiction
from symsvd._judge.findings import Findings, Judgement, MapKernel, NearMiss, Outcome, Rescaling, Residue
from symsvd._judge.induced_kernels import induced_kernels
from symsvd._judge.mercer import mercer_questions
from symsvd._judge.near_miss import find_near_miss
from symsvd._judge.relevant_assumptions import relevant_assumptions
from symsvd._judge.remainders import answer_when
from symsvd._judge.rescaling import plausible_rescalings
from symsvd._model.claims import lower_claim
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
    """What answers questions about one derivation. No question changes the derivation or a later answer."""

    def __init__(self, record: Record) -> None:
        """Raise a `ProblemError` if the file's hypotheses are proved to contradict each other."""
        self._record = record
        self._problem = record.problem
        # The search for exact values at which the hypotheses hold.
        self.points = Points(record)
        self._has_witness = self.points.has_witness()
        if not self._has_witness:
            self._refuse_contradictions()

    def _new_workbench(self, scope: Scope) -> Workbench:
        return Workbench(self._problem, scope.child())

    def _refuse_contradictions(self) -> None:
        """Seek a contradiction in the assumptions alone, and then in the assumptions with the KKT conditions."""
        problem = self._problem
        workbench = self._new_workbench(self._record.scope)
        default_span = problem.objective.expression.span if problem.objective else Span(problem.source, 0, 1)
        assumptions = [*problem.scope.assumed.listed, *(assumption.relation for assumption in problem.stated)]
        span = assumptions[-1].span if assumptions else default_span
        refuse_contradiction(workbench, given=(), kkt=(), span=span)
        if self._record.stationarity:
            span = problem.constraints[-1].relation.span if problem.constraints else default_span
            refuse_contradiction(workbench, given=(), kkt=self._record.stationarity.equations, span=span)

    def findings(self) -> Findings:
        """Answer all that the file asks."""
        questions = self._pose_claims()
        kernels = induced_kernels(self._problem, self._record.scope)
        maps = tuple(map(self._with_mercer_verdicts, kernels))
        residues = tuple(self.answer_when(question) for question in questions if question.claim.stance is Stance.WHEN)
        claims = [question for question in questions if question.claim.stance is not Stance.WHEN]
        return Findings(maps, residues, tuple(map(self.decide, claims)), self._has_witness)

    def _pose_claims(self) -> list[Question]:
        """Lower each claim in a separate scope. What one names is unknown to the next, but no two use one name."""
        questions = []
        taken_names: set[str] = set()
        for claim in self._problem.claims:
            question = lower_claim(claim, self._record.scope.child(reserving=taken_names))
            taken_names.update(question.scope.symbols)
            questions.append(question)
        return questions

    def _with_mercer_verdicts(self, kernel: MapKernel) -> MapKernel:
        """Add to the kernel whether it is symmetric and positive semidefinite, if that can be asked."""
        questions = mercer_questions(self._record.scope, kernel.name)
        if questions is None:
            return kernel
        symmetric = self._case_without_kkt(questions.symmetric).decide_quickly()
        semidefinite = self._case_without_kkt(questions.semidefinite).decide_quickly()
        return replace(kernel, symmetric=symmetric.outcome, semidefinite=semidefinite.outcome)

    def answer_when(self, question: Question) -> Residue:
        """Find what is left of a `when` equation once definitions and assumptions are used."""
        return answer_when(self._new_workbench(question.scope), question)

    def decide(self, question: Question) -> Judgement:
        """Give the verdict on a `prove` or a `refute`."""
        return self._case(question).decide()

    def decide_sceptically(self, question: Question) -> Judgement:
        """Decide a claim that is more likely false, by seeking a counterexample before any proof."""
        case = self._case(question)
        return case.refute() or case.decide()

    def prove_quickly(self, question: Question) -> Judgement:
        """Seek a proof that needs no long search. Without one, the claim is left undecided."""
        return self._case(question).prove(thoroughly=False) or Judgement(question, Outcome.UNDECIDED)

    def prove_at_a_glance(self, question: Question) -> Judgement | None:
        """Prove an inequality from what it is given, if one round of search without a linear program is enough."""
        return self._case_without_kkt(question).prove_at_a_glance()

    def _case(self, question: Question) -> _Case:
        """Set up the claim. One with a `given` rests on that, and any other on the KKT conditions."""
        if question.claim.given is not None:
            return self._case_without_kkt(question)
        return _Case(self._new_workbench(question.scope), question, self._record.stationarity, self.points)

    def _case_without_kkt(self, question: Question) -> _Case:
        return _Case(self._new_workbench(question.scope), question, None, self.points)


class _Case:
    """One claim while it is decided. With `stationarity` it is about KKT points; else it rests on what it is given."""

    def __init__(
        self, workbench: Workbench, question: Question, stationarity: Stationarity | None, points: Points
    ) -> None:
        self._workbench = workbench
        self._question = question
        self._claim = question.claim
        self._stationarity = stationarity
        self._points = points
        self._attempts = ProofAttempts(workbench, question, stationarity)

    def decide(self) -> Judgement:
        """Give the verdict. For an unproved equation about KKT points, add hints on what the author may have meant."""
        judgement = self._verdict()
        if self._claim.relation.operator is not Sense.EQUAL or not self._stationarity:
            return judgement
        if judgement.counterexample:
            judgement = replace(judgement, rescaling=self._find_rescaling())
        if not judgement.theorem:
            judgement = replace(judgement, near_miss=self._find_near_miss(self._stationarity))
        return judgement

    def decide_quickly(self) -> Judgement:
        """Give a verdict without the long search, for a question that no one asked."""
        return self.prove(thoroughly=False) or self.refute() or Judgement(self._question, Outcome.UNDECIDED)

    def _verdict(self) -> Judgement:
        """Try a quick proof and a counterexample, and then the long search for a proof."""
        # A claim that needs a condition may have a counterexample too. The author's stance picks which is shown.
        expects_refutation = self._claim.stance is Stance.REFUTE
        if expects_refutation and (refuted := self.refute()):
            return refuted
        proved = self.prove(thoroughly=False)
        if proved and proved.has_witness:
            return proved
        if not expects_refutation and (refuted := self.refute()):
            return refuted
        has_witness = self._points.has_witness(self._question)
        if not has_witness:
            self._refuse_contradiction()
        proved = proved or self.prove(thoroughly=True)
        if proved:
            return proved
        remainder = self._attempts.remainder()
        return Judgement(self._question, Outcome.UNDECIDED, remainder=remainder, has_witness=has_witness)

    def _refuse_contradiction(self) -> None:
        """Raise a `ProblemError` if the claim's hypotheses are proved to contradict each other."""
        last_relation = self._claim.premises[-1] if self._claim.premises else self._claim.relation
        kkt = self._stationarity.equations if self._stationarity else ()
        refuse_contradiction(self._workbench, self._question.hypotheses, kkt, last_relation.span)

    def refute(self) -> Judgement | None:
        """Seek a counterexample."""
        example = self._points.counterexample(self._question)
        return Judgement(self._question, Outcome.REFUTED, counterexample=example) if example else None

    # Proofs

    def prove(self, thoroughly: bool) -> Judgement | None:
        """Seek a proof: first with the objective's slack form if the claim is about its value, and then as posed."""
        restated = self._in_slack_form()
        if restated and (judgement := restated._prove_as_posed(thoroughly)):
            # The claim as the author wrote it must hold at the witnesses too.
            self._points.cross_check(self._question, [condition.relation for condition in judgement.conditions])
            return judgement
        return self._prove_as_posed(thoroughly)

    def prove_at_a_glance(self) -> Judgement | None:
        """Seek a proof from inequalities with the least effort: one round of search, and no linear program."""
        theorem = self._attempts.prove_by_inequalities(Effort.GLANCE)
        return self._judgement_from(theorem) if theorem else None

    def _in_slack_form(self) -> _Case | None:
        """Restate a claim about the objective's value at KKT points, whose conditions speak of the slacks."""
        problem = self._workbench.problem
        if not (self._stationarity and problem.objective):
            return None
        question = in_slack_form(self._question, problem.objective)
        if question is None:
            return None
        return _Case(Workbench(problem, question.scope.child()), question, self._stationarity, self._points)

    def _prove_as_posed(self, thoroughly: bool) -> Judgement | None:
        """Seek a proof of the claim as it stands, without restating it in slack form."""
        theorem = self._attempts.prove(thoroughly, is_false=lambda: self._points.fails_at_a_glance(self._question))
        return self._judgement_from(theorem) if theorem else None

    def _judgement_from(self, theorem: Theorem) -> Judgement:
        """Turn the checker's theorem into a verdict, after testing the claim at exact points as a safeguard."""
        conditions = self._workbench.conditions([theorem])
        relations = [condition.relation for condition in conditions]
        self._points.cross_check(self._question, relations)
        outcome = Outcome.CONDITIONAL if theorem.is_conditional else Outcome.PROVED
        has_witness = self._points.has_witness(self._question, relations)
        assumptions = relevant_assumptions(self._workbench.problem, self._question, theorem)
        return Judgement(
            self._question, outcome, theorem, conditions, has_witness=has_witness, relevant_assumptions=assumptions
        )

    # Hints for a claim that was not proved

    def _find_rescaling(self) -> Rescaling | None:
        """Find a sign or a scale of the multipliers under which the claim is proved with no condition."""
        for rescaling, question in plausible_rescalings(self._question, self._points):
            theorem = ProofAttempts(self._workbench, question, self._stationarity).prove(thoroughly=False)
            if theorem and not theorem.is_conditional:
                return rescaling
        return None

    def _find_near_miss(self, stationarity: Stationarity) -> NearMiss | None:
        """Find a derived equation that differs from the claim's matrix form by a slip, such as a sign."""
        scope = self._workbench.scope
        sides = Indices(scope).stacked_sides(self._question.goal)
        if sides is None:
            return None
        left, right = sides
        return find_near_miss(left - right, stationarity.results, scope.letters(*UNKNOWN_ROLES))
