"""Decides the lines that follow one problem. A line that fails is refuted only if it can be nothing but a claim."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from symsvd._judge.findings import Outcome
from symsvd._paper import cues
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.cases import Case, Rejected
from symsvd._paper.later.context import Context
from symsvd._paper.later.deciding import Decider, Ruling
from symsvd._paper.later.doubts import in_its_form, in_its_setting
from symsvd._paper.later.duals import StatedDuals
from symsvd._paper.later.implications import conclusion, is_a_premise, links_before_the_arrow
from symsvd._paper.later.lines import STRICT_SENSES, Draft, Link
from symsvd._paper.later.preparing import prepared
from symsvd._paper.paper import Paper
from symsvd._paper.survey import Survey, Unread
from symsvd._paper.trees import functions_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Relation, Sense


class Referee:
    def __init__(self, paper: Paper, survey: Survey, case: Case, report: Callable[[Token], object]) -> None:
        """`report` is told of each line as it is reached."""
        self._paper, self._case, self._prepared = paper, case, prepared(paper, survey, case)
        self.sheet = self._prepared.glossary.sheet
        self._decider = Decider(self.sheet)
        self.record, self._context = self._decider.record, Context(case, self._prepared, self._decider)
        self._duals = StatedDuals(case, self._prepared, self._decider)
        self.dual_aim = self._decider.dual_aim
        self.rulings: list[Ruling] = []
        self.unread = list(self._without_a_claim(survey))
        self._unread_links: set[Link] = set()
        # Names and models whose meaning in the file is no longer the paper's.
        self._redefined: set[str] = set()
        if case.rejected:
            with self._noting(case.rejected.candidate.at):
                self.rulings.append(self._lagrangian(case.rejected))
        wrong = [paper.place(own.at) for own in self.rulings if own.judgement.outcome is Outcome.REFUTED]
        # A line may be a correct step from a wrong Lagrangian.
        self._follows_a_slip = f"it fails, as may follow from the wrong Lagrangian on {wrong[0]}" if wrong else ""
        for link in self._prepared.links:
            report(link.at)
            self._add_line(link)
        for posed in self._prepared.duals:
            report(posed.objective.at)
            with self._noting(posed.objective.at):
                for ruling in self._duals.rulings(posed):
                    if self._follows_a_slip and ruling.judgement.outcome is Outcome.REFUTED:
                        raise Unreadable(self._follows_a_slip)
                    self.rulings.append(ruling)

    @contextmanager
    def _noting(self, at: Token) -> Iterator[None]:
        try:
            yield
        except Unreadable as reason:
            self.unread.append(Unread(at, str(reason)))

    def _without_a_claim(self, survey: Survey) -> Iterator[Unread]:
        case, paper = self._case, self._paper
        taken = {
            *case.primal.used,
            *(own.objective for own in self._prepared.duals),
            *([case.stated.clause] if case.stated else []),
        }
        for clause in (own for own in case.region if own not in taken):
            is_a_whole_display = (
                clause.formula.is_displayed and paper.beside(clause) == [clause] and len(clause.sides[0]) > 2
            )
            if clause in survey.set_aside:
                if survey.set_aside[clause] and (clause.signs or clause.aim):
                    yield Unread(clause.at, survey.set_aside[clause])
            elif not clause.signs and (clause.aim or is_a_whole_display):
                yield Unread(
                    clause.at, "it restates the problem by its Lagrangian" if clause.aim else "it has no relation"
                )

    def _add_line(self, link: Link) -> None:
        try:
            self.rulings.append(self._line(link))
        except Unreadable as reason:
            self._unread_links.add(link)
            is_example = link.gives_a_value(self._paper)
            self.unread.append(
                Unread(link.at, "it gives a value, as a case or a numeric example does" if is_example else str(reason))
            )

    def _line(self, link: Link) -> Ruling:
        if isinstance(draft := self._prepared.links[link], Unreadable):
            raise draft
        decider, question = self._decider, self._decider.question(draft)
        used = {*functions_in(draft.relation), *map(str, question.scope.mentioned([question.claim.relation]))}
        if unsure := self._redefined & used:
            raise Unreadable(f"the paper has defined {min(unsure)} in another way than the problem file does")
        if not used & question.scope.symbols.keys():
            raise Unreadable("it is about sizes and numbers alone")
        if not decider.fails(draft):
            return decider.ruling(link.at, draft, self._doubt(link, draft))
        if premises := [own for own in links_before_the_arrow(self._paper, link) if own in self._unread_links]:
            return self._conclusion(link, draft, premises)
        if (name := self._context.defined_anew(link)) and not decider.repair(draft):
            self._redefined.add(name)
            raise Unreadable("it does not hold as a claim, and is taken as a definition")
        return decider.ruling(link.at, draft, self._doubt(link, draft) or self._excuse(link, draft))

    def _doubt(self, link: Link, draft: Draft) -> str:
        """Why it may be no claim. A constraint of the problem's dual is one, whatever its form."""
        clause, context = link.clause, self._context
        dual = next((own for own in self._prepared.duals if clause in own.constraints), None)
        if not dual or clause.has_condition or draft.doubt:
            reason = in_its_setting(self._paper, link, draft) or in_its_form(self.record, self._decider.question(draft))
        else:
            is_ours = self._duals.is_of_this_problem(dual) and link.sense not in STRICT_SENSES
            reason = "" if is_ours else "it is a constraint of another problem"
        return reason or context.with_an_unread_definition(link) or ("" if dual else context.in_another_section(link))

    def _excuse(self, link: Link, draft: Draft) -> str:
        """For a line that fails and has the look of a claim."""
        decider, relation = self._decider, draft.relation
        if self._follows_a_slip:
            return self._follows_a_slip
        if (is_a_premise(self._paper, link) or not link.clause.formula.is_displayed) and not decider.repair(draft):
            return "it is taken as a condition"
        if draft.is_of_signs:
            agree = Relation(tree.times(relation.left, relation.right), tree.ZERO, Sense.AT_LEAST)
            if not decider.fails(replace(draft, relation=agree)):
                return "the values inside sign differ, but may have one sign"
        return self._context.under_a_condition(link, draft)

    def _conclusion(self, link: Link, draft: Draft, premises: Sequence[Link]) -> Ruling:
        drafts = [own for own in map(self._prepared.links.get, premises) if isinstance(own, Draft)]
        if len(drafts) < len(premises):
            raise Unreadable("it follows from a relation that is unread")
        has_more = len(self._paper.beside(link.clause)) > 2
        withheld = (
            "it may follow from more than stands before its arrow"
            if has_more
            else in_its_setting(self._paper, link, draft)
        )
        return conclusion(self._decider, link, draft, [own.relation for own in drafts], withheld)

    def _lagrangian(self, rejected: Rejected) -> Ruling:
        draft, stated, clause = self._prepared.lagrangian, self.record.problem.lagrangian, rejected.candidate.clause
        reason = f"it does not fit as the Lagrangian: {rejected.reason}"
        if not (draft and stated):
            raise Unreadable(reason)
        is_doubtful = (
            draft.doubt
            or self._case.primal.statement.is_rewritten
            or clause.is_doubtful
            or cues.CONDITION.search(self._paper.sentence_before(clause))
        )
        return self._decider.ruling(
            rejected.candidate.at, draft, reason if is_doubtful else "", f"{stated.name} = {text(stated.expression)}"
        )
