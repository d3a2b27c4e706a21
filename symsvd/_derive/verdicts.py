"""Decides claims. "Proved" needs the checker's theorem, and "refuted" an exact evaluation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from symsvd._checker.algebra import Poly
from symsvd._checker.certificate import Fact, Theorem
from symsvd._derive.contradiction import refuse_contradiction
from symsvd._derive.naming import Naming
from symsvd._derive.near_miss import near_miss
from symsvd._derive.points import Points
from symsvd._derive.workbench import Workbench, by_sign
from symsvd._errors import Span
from symsvd._language.problem import Claim
from symsvd._language.scope import UNKNOWN_ROLES, Refusal
from symsvd._language.tree import Relation
from symsvd._prove.premises import entry_sides, gather, stacked_sides
from symsvd._prove.prover import Prover
from symsvd._record import Derived, Judgement

_SHORT_PROOF = 16


@dataclass(frozen=True)
class Knowledge:
    """What is known of the stationary points: the KKT conditions, and an equivalent that is solved further."""

    kkt: list[Fact] = field(default_factory=list)
    substitutions: list[Fact] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    results: list[Derived] = field(default_factory=list)


class Judge:
    def __init__(self, bench: Workbench, naming: Naming, knowledge: Knowledge) -> None:
        self._bench = bench
        self._naming = naming
        self._knowledge = knowledge
        self._problem = bench.problem
        self._points = Points(bench.problem, [fact.poly for fact in knowledge.kkt])

    def has_witness(self) -> bool:
        """Whether the file's hypotheses were seen to hold somewhere. It is an error if they cannot."""
        problem = self._problem
        if self._points.has_witness():
            return True
        start = problem.objective.expression.span if problem.objective else Span(problem.source, 0, 1)
        spans = [start, *(relation.span for relation in (*problem.needs.listed, *problem.assumed))]
        refuse_contradiction(self._bench, problem.needs, (), (), spans[-1])
        if problem.objective:
            spans = [start, *(constraint.relation.span for constraint in problem.constraints)]
            refuse_contradiction(self._bench, problem.needs, (), self._knowledge.kkt, spans[-1])
        return False

    def decide(self, claim: Claim) -> Judgement:
        judgement = self._decide(claim)
        if claim.given is None and judgement.verdict in ("refuted", "undecided"):
            sides = stacked_sides(self._problem, claim.equation)
            unknowns = self._bench.scope.letters(*UNKNOWN_ROLES)
            found = near_miss(sides[0] - sides[1], self._knowledge.results, unknowns) if sides else None
            return replace(judgement, near_miss=found)
        return judgement

    def _decide(self, claim: Claim) -> Judgement:
        # A claim that needs a condition may have a counterexample too. The author's stance picks which is shown.
        if claim.stance == "refute" and (refuted := self._refuted(claim)):
            return refuted
        proved = self._proved(claim, thoroughly=False)
        if proved and proved.has_witness:
            return proved
        if claim.stance != "refute" and (refuted := self._refuted(claim)):
            return refuted
        has_witness = self._points.has_witness(claim)
        if not has_witness:
            kkt = self._knowledge.kkt if claim.given is None else ()
            span = (claim.given or [claim.equation.relation])[-1].span
            refuse_contradiction(self._bench, claim.needs, claim.hypotheses, kkt, span)
        proved = proved or self._proved(claim, thoroughly=True)
        return proved or Judgement(claim, "undecided", remainder=self._remainder(claim), has_witness=has_witness)

    def _refuted(self, claim: Claim) -> Judgement | None:
        example = self._points.counterexample(claim)
        return Judgement(claim, "refuted", counterexample=example) if example else None

    def _proved(self, claim: Claim, thoroughly: bool) -> Judgement | None:
        theorem = self._theorem(claim, thoroughly)
        if theorem is None:
            return None
        conditions = self._bench.conditions([theorem])
        self._points.cross_check(claim, conditions)
        verdict = "conditional" if theorem.is_conditional else "proved"
        return Judgement(claim, verdict, theorem, conditions, has_witness=self._points.has_witness(claim, conditions))

    def _theorem(self, claim: Claim, thoroughly: bool) -> Theorem | None:
        """The best of the proofs found: one without conditions, and a short one."""
        found: list[Theorem] = []
        for prover, sides in self._provers(claim):
            theorem = self._bench.certify(prover.prove(claim.name, *sides, thoroughly), sides, prover.premises)
            found += [theorem] if theorem else []
            if theorem and not theorem.is_conditional and (thoroughly or _length(theorem) <= _SHORT_PROOF):
                break
        return min(found, key=lambda theorem: (theorem.is_conditional, _length(theorem)), default=None)

    def _provers(self, claim: Claim) -> Iterator[tuple[Prover, tuple[Poly, Poly]]]:
        """The claim in matrix form and entry by entry; from the dual, and from the bare KKT conditions."""
        problem = self._problem
        known = self._knowledge if claim.given is None else Knowledge()
        forms = dict.fromkeys([stacked_sides(problem, claim.equation), entry_sides(problem, claim.equation)])
        results = [equation.fact for equation in known.results]
        settings = [(known.substitutions, known.facts, results)]
        if known.substitutions:
            settings.append(([], known.kkt, [fact for fact in results if not self._bench.is_conditional(fact)]))
        for sides in (form for form in forms if form):
            for substitutions, facts, cited in settings:
                try:
                    premises = gather(problem, claim.needs, sides, claim.hypotheses, substitutions, facts)
                except Refusal:
                    continue
                yield Prover(replace(premises, results=cited), *sides), sides

    def _remainder(self, claim: Claim) -> Relation:
        rest = next(filter(None, (prover.simplified(a - b) for prover, (a, b) in self._provers(claim))), None)
        if rest is None:
            return claim.equation.relation
        return self._bench.raising.equation(*by_sign(self._naming.with_kernels(rest)), "matrix")


def _length(theorem: Theorem) -> int:
    """The monomials that the last step writes down."""
    return sum(len(term.fact.poly.terms) for term in theorem.claim.terms or ())
