"""Decides claims. "Proved" needs the checker's theorem, and "refuted" an exact evaluation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Poly, number, scalars
from symsvd._checker.certificate import Fact, Rejected, Theorem
from symsvd._checker.signs import Signs
from symsvd._derive.naming import Naming
from symsvd._derive.near_miss import near_miss
from symsvd._derive.workbench import Workbench, by_sign
from symsvd._errors import ProblemError, Span
from symsvd._language import spaces, tree
from symsvd._language.functions import Needs
from symsvd._language.lowering import Equation
from symsvd._language.printer import text
from symsvd._language.problem import Claim
from symsvd._language.scope import UNKNOWN_ROLES, Refusal
from symsvd._language.tree import Relation
from symsvd._prove import numbers
from symsvd._prove.budget import Budget, OutOfSteps
from symsvd._prove.evaluation import Evaluation, Matrix
from symsvd._prove.examples import Examples
from symsvd._prove.numbers import Undefined
from symsvd._prove.premises import entry_sides, gather, stacked_sides
from symsvd._prove.prover import Prover
from symsvd._record import Counterexample, Derived, Entries, Judgement

_EVALUATION_STEPS = 150_000
_SHORT_PROOF = 16


@dataclass
class Knowledge:
    """What is known of the stationary points: the KKT conditions, and an equivalent that is solved further."""

    kkt: list[Fact] = field(default_factory=list)
    substitutions: list[Fact] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    results: list[Derived] = field(default_factory=list)


class Judge:
    def __init__(self, bench: Workbench, naming: Naming, knowledge: Knowledge) -> None:
        self._bench, self._naming, self._knowledge, self._problem = bench, naming, knowledge, bench.problem
        self._examples: dict[tuple[tuple[Relation, ...] | None, int], Examples] = {}

    def has_witness(self) -> bool:
        """Whether the file's hypotheses were seen to hold somewhere. It is an error if they cannot."""
        problem = self._problem
        if any(True for _ in self._points(None, (), problem.needs)):
            return True
        start = problem.objective.expression.span if problem.objective else Span(problem.source, 0, 1)
        spans = [start, *(relation.span for relation in (*problem.needs.listed, *problem.assumed))]
        self._refuse_contradiction(problem.needs, (), [], [], spans[-1])
        spans = [start, *(constraint.relation.span for constraint in problem.constraints)]
        self._refuse_contradiction(problem.needs, (), self._knowledge.kkt, [], spans[-1])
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
        if claim.stance == "refute" and (example := self._counterexample(claim)):
            return Judgement(claim, "refuted", counterexample=example)
        theorem = self._theorem(claim, thoroughly=False)
        conditions = self._bench.conditions([theorem] if theorem else [])
        is_met = theorem is not None and self._witness(claim, conditions)
        may_be_false = not is_met and (theorem is None or conditions) and claim.stance != "refute"
        if may_be_false and (example := self._counterexample(claim)):
            return Judgement(claim, "refuted", counterexample=example)
        if not is_met and not self._witness(claim, None):
            facts = self._knowledge.kkt if claim.given is None else []
            sides = [claim.equation.left, claim.equation.right]
            span = (claim.given or [claim.equation.relation])[-1].span
            self._refuse_contradiction(claim.needs, claim.hypotheses, facts, sides, span)
        if theorem is None and (theorem := self._theorem(claim, thoroughly=True)):
            conditions = self._bench.conditions([theorem])
            is_met = self._witness(claim, conditions)
        if theorem is None:
            return Judgement(
                claim, "undecided", remainder=self._remainder(claim), has_witness=self._witness(claim, None)
            )
        return Judgement(
            claim, "conditional" if theorem.is_conditional else "proved", theorem, conditions, has_witness=is_met
        )

    def _provers(self, claim: Claim) -> Iterator[tuple[Prover, tuple[Poly, Poly]]]:
        """The claim in matrix form and entry by entry; from the dual, and from the bare KKT conditions."""
        problem, known = self._problem, self._knowledge if claim.given is None else Knowledge()
        forms = dict.fromkeys([stacked_sides(problem, claim.equation), entry_sides(problem, claim.equation)])
        settings = [(known.substitutions, known.facts)] + [([], known.kkt)] * bool(known.substitutions)
        for sides in (form for form in forms if form):
            for substitutions, facts in settings:
                try:
                    premises = gather(problem, claim.needs, sides, claim.hypotheses, substitutions, facts)
                except Refusal:
                    continue
                premises.results = [
                    e.fact for e in known.results if substitutions or not self._bench.is_conditional(e.fact)
                ]
                yield Prover(premises, *sides), sides

    def _theorem(self, claim: Claim, thoroughly: bool) -> Theorem | None:
        """The best of the proofs found: one without conditions, and a short one."""
        found: list[Theorem] = []
        for prover, sides in self._provers(claim):
            fact = prover.prove(claim.name, *sides, thoroughly)
            try:
                theorem = self._bench.checker.check(fact, prover.signs) if fact else None
            except Rejected:
                continue
            found += [theorem] if theorem else []
            if theorem and not theorem.is_conditional and (thoroughly or _length(theorem) <= _SHORT_PROOF):
                break
        return min(found, key=lambda theorem: (theorem.is_conditional, _length(theorem)), default=None)

    def _remainder(self, claim: Claim) -> Relation:
        found = [prover.simplified(left - right) for prover, (left, right) in self._provers(claim)]
        if not any(found):
            return claim.equation.relation
        rest = next(poly for poly in found if poly)
        return self._bench.raising.equation(*by_sign(self._naming.with_kernels(rest)), "matrix")

    def _points(
        self, given: tuple[Relation, ...] | None, hypotheses: Sequence[Equation], needs: Needs
    ) -> Iterator[Evaluation]:
        """Exact points at which every assumption, and every given equation, is confirmed to hold."""
        problem = self._problem
        key = given, len(problem.scope.sizes)
        if key not in self._examples:
            equations = [fact.poly for fact in self._knowledge.kkt] if given is None else []
            for equation in (*problem.hypotheses, *hypotheses):
                left, right = stacked_sides(problem, equation) or (equation.left, equation.right)
                equations.append(left - right)
            self._examples[key] = Examples(problem, equations)
        budget = Budget(_EVALUATION_STEPS + 100 * len(problem.scope.symbols) ** 2)
        for sizes, values in self._examples[key]:
            point = Evaluation(problem, sizes, values, budget)
            try:
                if (
                    all(map(point.holds, [*problem.assumptions(needs), *(given or ())]))
                    and point.features_are_functions()
                ):
                    yield point
            except Undefined:
                continue
            except OutOfSteps:
                return

    def _witness(self, claim: Claim, conditions: tuple[Relation, ...] | None) -> bool:
        """Whether the hypotheses and conditions hold at some point. A proved claim must hold there too."""
        for point in self._points(claim.given, claim.hypotheses, claim.needs):
            try:
                if not all(map(point.holds, conditions or ())):
                    continue
                is_broken = conditions is not None and point.breach(claim.equation.relation)
                if is_broken and (claim.given is not None or not self._problem.objective or point.is_stationary()):
                    raise AssertionError(f"a certificate and an exact evaluation disagree on {claim.name}")
                return True
            except Undefined:
                continue
            except OutOfSteps:
                break
        return False

    def _counterexample(self, claim: Claim) -> Counterexample | None:
        needs_stationarity = claim.given is None and self._problem.objective is not None
        for point in self._points(claim.given, claim.hypotheses, claim.needs):
            try:
                breach = point.breach(claim.equation.relation)
                if breach and (not needs_stationarity or point.is_stationary()):
                    return self._described(claim, point, breach, needs_stationarity)
            except Undefined:
                continue
            except OutOfSteps:
                break
        return None

    def _described(
        self, claim: Claim, point: Evaluation, breach: tuple[dict[str, int], Matrix, Matrix], is_stationary: bool
    ) -> Counterexample:
        """Only what the claim and its hypotheses mention is shown."""
        problem, scope = self._problem, self._problem.scope
        trees: list[tree.Node] = [claim.equation.relation, *(claim.given or ())]
        if is_stationary and problem.objective:
            trees += [problem.objective.expression, *(c.relation for c in problem.constraints)]
            trees += [tree.Name(c.multiplier.name) for c in problem.constraints]
        names = scope.mentioned(trees)
        for relation in problem.assumptions(claim.needs) * 2:
            names |= own if (own := scope.mentioned([relation])) & names & point.values.keys() else set()
        values = {name: _entries(value) for name, value in point.values.items() if name in names}
        used = {s for name in values for space in scope.symbols[name].stack.shape for s in spaces.symbols(space)}
        sizes = {name: size for name, size in point.sizes.items() if name in used | names}
        place = {index: at + 1 for index, at in breach[0].items()}
        return Counterexample(sizes, values, place, _entries(breach[1]), _entries(breach[2]))

    def _refuse_contradiction(
        self, needs: Needs, given: Sequence[Equation], facts: list[Fact], sides: list[Poly], span: Span
    ) -> None:
        """Raises if the hypotheses imply that something surely nonzero is zero."""
        premises = gather(
            self._problem, needs, [*sides, *needs.nonzero, *polys.of_letters(needs.letters)], given, (), facts
        )
        signs = premises.signs
        bounded = [*signs.nonzero, *polys.of_letters(sorted(signs.positive))]
        prover = Prover(replace(premises, signs=Signs()), *bounded)
        suspects = [fact.poly for fact in prover.consequences()]
        vectors = [polys.ones(space) for space in self._problem.scope.sizes]
        cancelling = Prover(premises, *vectors)
        for vector in vectors:
            proof = cancelling.prove("", vector, polys.zero_like(vector))
            suspects += [vector] if proof and not self._bench.checker.check(proof, signs).is_conditional else []
        for poly in bounded:
            rest = prover.simplified(poly)
            if not rest or (signs.is_positive(poly) and signs.is_positive(-rest)):
                suspects.append(poly - rest)
        for poly in suspects:
            own = polys.as_diagonal(poly) or poly
            own = polys.scalar_multiple(own) or own
            own = scalars(polys.denominators(own)) * own if own else number(0)
            if own and (signs.is_nonzero(own) if own.is_scalar else signs.is_positive(own) or signs.is_positive(-own)):
                implied = text(self._bench.raising.equation(*by_sign(poly), "matrix"))
                what = (
                    "the problem has no stationary point: its conditions"
                    if facts
                    else "the hypotheses contradict each other: they"
                )
                raise ProblemError(f"{what} imply {implied}, which cannot hold", span)


def _length(theorem: Theorem) -> int:
    """The monomials that the last step writes down."""
    return sum(len(term.fact.poly.terms) for term in theorem.claim.terms or ())


def _entries(matrix: Matrix) -> Entries:
    return tuple(tuple(map(numbers.as_tree, row)) for row in matrix)
