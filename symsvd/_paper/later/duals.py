"""The dual problems that a paper states: each objective, and that no constraint is missing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from symsvd._documents.dual_objective import dual_objective
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Outcome
from symsvd._model import polynomials as polys
from symsvd._model.problem import Aim, Question
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._paper import cues
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.cases import Case
from symsvd._paper.later.deciding import Decider, Ruling
from symsvd._paper.later.glossary import Written
from symsvd._paper.later.lines import NOTHING, Draft, links_in
from symsvd._paper.later.preparing import Prepared
from symsvd._paper.later.screen import Scale
from symsvd._paper.notation.nodes import Unknown, walk
from symsvd._paper.notation.phrases import GRAD
from symsvd._paper.outline import Posed, function_of
from symsvd._paper.trees import values_in
from symsvd._paper.unreadable import Unreadable, attempt
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Linear
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Relation, Sense


class Objective(NamedTuple):
    draft: Draft
    # Why it is not to be refuted, if it is not.
    withheld: str = ""


class StatedDuals:
    def __init__(self, case: Case, prepared: Prepared, decider: Decider) -> None:
        self._case = case
        self._prepared, self._decider, self._paper = prepared, decider, prepared.glossary.paper
        self._record, self._problem = decider.record, decider.record.problem
        assert self._record.stationarity and self._problem.objective
        self._known, self._primal = self._record.stationarity, self._problem.objective
        self._writing, self._scales = Writing(self._record, Notation.INDEX), decider.screen.scales
        self._objectives = {posed: attempt(self._objective, posed) for posed in prepared.duals}

    def is_of_this_problem(self, posed: Posed) -> bool:
        """Whether its constraints can be held against the derived ones."""
        found = self._objectives[posed]
        return isinstance(found, Objective) and bool(found.draft.given) and not found.withheld

    def rulings(self, posed: Posed) -> Iterator[Ruling]:
        if isinstance(found := self._objectives[posed], Unreadable):
            raise found
        at = function_of(self._paper, posed).clause.at
        yield (ruling := self._decider.ruling(at, *found, instead=self._derived_objective()))
        if found.draft.given and ruling.judgement.outcome is Outcome.PROVED:
            yield from self._completeness(posed)

    def _objective(self, posed: Posed) -> Objective:
        """The Lagrangian is a multiple of it where its gradients vanish. Minimising it changes the multiple's sign."""
        if isinstance(body := self._prepared.duals[posed], Unreadable):
            raise body
        [value], problem = body.sides, self._problem
        if not (isinstance(self._known.dual, QP | Linear) and problem.constraints):
            if found := self._fitting(Draft(Relation(Name(self._primal.name), value)), self._scales):
                return Objective(replace(found, meaning="this is only the dual's value at the solution"))
            raise Unreadable("the derived dual is no optimisation problem in multipliers, and their values differ")
        name = Name(problem.lagrangian.name if problem.lagrangian else "L")
        is_negated = bool(problem.lagrangian and self._record.scope.signs.is_positive(-problem.lagrangian.scale))
        scales = (
            self._scales
            if posed.word == Aim.STATIONARY
            else self._signed((posed.word == problem.dual_aim) != is_negated)
        )
        variables = self._record.scope.with_role(Role.VARIABLE)
        gradients = tuple(text(Relation(Call(GRAD, (name, own.entry)), tree.ZERO)) for own in variables)
        is_only_stationary = isinstance(self._known.dual, QP) and self._decider.dual_aim is None
        subject = "the Lagrangian's stationary value" if is_only_stationary else "the dual objective"
        plain = Draft(Relation(name, value), gradients, meaning=f"this is {subject}, up to its scale")
        if found := self._fitting(plain, scales):
            return Objective(found)
        wrong = replace(plain, relation=Relation(name, scales[0].times(value)))
        if self._fitting(plain, [own for own in self._scales if own not in scales]):
            wrong = replace(
                wrong, meaning=f"this says that it is the dual to {posed.word}, but it is that in the other sense"
            )
            return Objective(wrong, body.doubt)
        return Objective(wrong, self._excuse(posed, body, wrong))

    def _signed(self, is_positive: bool) -> list[Scale]:
        return [own for own in self._scales if (own.number > 0) == is_positive]

    def _fitting(self, draft: Draft, scales: Sequence[Scale]) -> Draft | None:
        question, relation = self._decider.question(draft), draft.relation
        scale = self._decider.screen.scale(question, question.claim.relation, scales)
        return replace(draft, relation=Relation(relation.left, scale.times(relation.right))) if scale else None

    def _excuse(self, posed: Posed, body: Written, draft: Draft) -> str:
        clause, sentence = posed.objective, self._paper.sentence_before(posed.objective)
        is_called_so = cues.DUAL.search(clause.formula.prose + sentence) or self._problem.lagrangian
        if body.doubt or cues.CONDITION.search(sentence) or not (clause.formula.is_displayed and is_called_so):
            return "it is not the derived dual, and may be that of another problem"
        if self._fitting(
            Draft(Relation(Name(self._primal.name), body.sides[0])), self._signed(posed.word == self._primal.aim)
        ):
            return "it is not the Lagrange dual, but has the problem's value at the solution"
        unknowns = set(self._record.scope.letters(*UNKNOWN_ROLES))
        both = (self._decider.question(draft).goal.right, self._known.dual_value.fact.right)
        if any(not polys.dependencies_among(unknowns, term.letters()) for own in both for term in polys.monomials(own)):
            return "it differs from the derived dual, but perhaps only by a constant"
        return ""

    def _derived_objective(self) -> str | None:
        if not isinstance(self._known.dual, QP):
            return None
        objective = text(dual_objective(self._writing, self._known, Notation.INDEX))
        return f"{self._decider.dual_aim or Aim.STATIONARY} {objective}"

    @cached_property
    def _needed(self) -> list[Relation]:
        """The constraints of the derived dual."""
        known, variables = self._known, self._record.scope.letters(Role.VARIABLE)
        if isinstance(known.dual, QP):
            rows = [*known.dual.bounds.values(), *known.reduction.rows]
        else:
            rows = [known.kkt[x] for x in variables]
        return [
            self._writing.relation(own)
            for own in rows
            if not polys.dependencies_among(variables, own.fact.poly.letters())
        ]

    def _stated(self, posed: Posed) -> list[Draft]:
        """Those of its constraints that were read."""
        drafts = (self._prepared.links.get(own) for own in links_in(posed.constraints))
        return [
            own
            for own in drafts
            if isinstance(own, Draft) and isinstance(attempt(self._decider.question, own), Question)
        ]

    def _implied(self, posed: Posed) -> list[Draft]:
        """That each derived constraint follows from the stated ones, unless it is one of them."""
        stated = self._stated(posed)
        given = tuple(text(own.relation) for own in stated) or (NOTHING,)
        missing = (own for own in self._needed if not any(self._is_the_same(Draft(own), other) for other in stated))
        return [Draft(own, given, meaning="this says that the dual lacks no constraint") for own in missing]

    def _is_the_same(self, first: Draft, second: Draft) -> bool:
        one, other = (self._decider.question(own).goal.slack for own in (first, second))
        equations = sum(own.relation.operator is Sense.EQUAL for own in (first, second))
        return (equations != 1 and one == other) or (equations == 2 and one == -other)

    def _completeness(self, posed: Posed) -> Iterator[Ruling]:
        """A dual that lacks a constraint may be another problem's, if the paper also has one that lacks none."""
        if not (implied := self._implied(posed)):
            return
        links = links_in(posed.constraints)
        is_all_read = (
            links
            and len(self._stated(posed)) == len(links)
            and all(own.formula.is_displayed and not own.is_doubtful for own in posed.constraints)
            and not self._has_more_constraints(posed)
        )
        has_a_whole_one = (
            not any(map(self._decider.is_refuted, self._implied(own)))
            for own in self._prepared.duals
            if own is not posed
        )
        section = self._case.primal.statement.posed.objective.formula.section
        is_about_it = (self._case.stated or posed.objective.formula.section == section) and not cues.CONDITION.search(
            self._paper.sentence_before(posed.objective)
        )
        is_sure = is_all_read and is_about_it and not any(has_a_whole_one)
        for draft in implied:
            needed = text(draft.relation)
            withheld = "" if is_sure else f"the derived dual also has the constraint {needed}, which was not read here"
            yield self._decider.ruling(self._place_of(draft, posed), draft, withheld, f"the dual also needs {needed}")

    def _has_more_constraints(self, posed: Posed) -> bool:
        """Such as one with a sign that is not known, or one that the text adds."""
        beside = (own for stated in posed.clauses for own in self._paper.beside(stated))
        has_a_strange_one = any(isinstance(node, Unknown) for own in beside for node in walk(*own.sides))
        return has_a_strange_one or bool(cues.ONE_MORE.search(self._paper.sentence_after(posed.clauses[-1])))

    def _place_of(self, needed: Draft, posed: Posed) -> Token:
        """That of a stated constraint of the same kind and unknowns, which is the one to mend; or else the dual's."""
        unknowns = self._record.scope.names_with_role(*UNKNOWN_ROLES)

        def kind(draft: Draft) -> tuple[object, ...]:
            relation = draft.relation
            return (
                relation.operator is Sense.EQUAL,
                unknowns.intersection(values_in(relation)),
                bool(tree.free_indices(relation)),
            )

        links = links_in(posed.constraints)
        alike = (
            own
            for own in links
            if isinstance(draft := self._prepared.links.get(own), Draft) and kind(draft) == kind(needed)
        )
        return next((own.at for own in alike), posed.objective.at)
