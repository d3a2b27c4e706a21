"""Puts claims to the engine's judge, and adds to a refutation what a referee needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from symsvd._derive.passes import derive_record
from symsvd._errors import SymsvdError
from symsvd._judge.findings import Judgement, Outcome
from symsvd._judge.optimality import convexity_of, dual_aim_of
from symsvd._judge.verdicts import Judge
from symsvd._model.problem import Aim, Question
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.lines import Draft
from symsvd._paper.later.repairs import nearest_derived, variants
from symsvd._paper.later.screen import Screen
from symsvd._paper.sheet import EVERY_LINE, Entry, Sheet, cause_of
from symsvd._paper.trees import functions_in
from symsvd._paper.unreadable import Unreadable, attempt
from symsvd._syntax.printer import text


@dataclass(frozen=True)
class Ruling:
    at: Token
    draft: Draft
    judgement: Judgement
    # The true statement that is nearest to a wrong one.
    nearest: str | None = None
    # What symsvd chose, and a refutation may be due to.
    choices: tuple[Entry, ...] = ()


class Decider:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self.record = sheet, derive_record(sheet.problem)
        self._judge = Judge(self.record)
        self.screen = Screen(self.record, self._judge.points)
        self._judgements: dict[str, Judgement] = {}
        self._repairs: dict[str, str | None] = {}

    @cached_property
    def dual_aim(self) -> Aim | None:
        """Give the proved aim of a dual with inequalities."""
        if not self.record.problem.inequalities:
            return None
        return dual_aim_of(self.record, convexity_of(self.record, self._judge))

    def question(self, draft: Draft) -> Question:
        return self.screen.question(draft.text)

    def fails(self, draft: Draft) -> bool:
        """At one of a few points. If not, it may still be false."""
        return self.screen.holds(self.question(draft)) is False

    def is_refuted(self, draft: Draft) -> bool:
        if self.fails(draft):
            return True
        judgement = attempt(self._judgement, draft)
        return isinstance(judgement, Judgement) and judgement.outcome is Outcome.REFUTED

    def _judgement(self, draft: Draft) -> Judgement:
        if draft.text not in self._judgements:
            try:
                self._judgements[draft.text] = self._judge.decide(self.question(draft))
            except SymsvdError as error:
                raise Unreadable(cause_of(error)) from None
        return self._judgements[draft.text]

    def is_proved_quickly(self, draft: Draft) -> bool:
        is_open = draft.text not in self._judgements and not self.fails(draft)
        if is_open and (judgement := self._judge.prove_quickly(self.question(draft))).theorem:
            self._judgements[draft.text] = judgement
        return draft.text in self._judgements and self._judgements[draft.text].outcome is Outcome.PROVED

    def repair(self, draft: Draft) -> str | None:
        """The claim with one small change, if that is proved."""
        if draft.text not in self._repairs:
            question = self.question(draft)
            others = (
                own
                for own in variants(question.claim.relation, self.record.scope, self.screen.scales)
                if self.screen.holds(question, own)
            )
            proved = (own for own in others if attempt(self.is_proved_quickly, replace(draft, relation=own)) is True)
            self._repairs[draft.text] = next(map(text, proved), None)
        return self._repairs[draft.text]

    def ruling(self, at: Token, draft: Draft, withheld: str = "", instead: str | None = None) -> Ruling:
        """With a reason in `withheld`, a claim is proved or else unread. `instead` is what to offer if it is wrong."""
        if withheld and not self.is_proved_quickly(draft):
            raise Unreadable(
                "no quick search decided it, and it may be no claim" if not self.fails(draft) else withheld
            )
        judgement = self._judgement(draft)
        if judgement.outcome is not Outcome.REFUTED:
            return Ruling(at, draft, judgement)
        nearest = self.repair(draft) or instead or nearest_derived(self.record, judgement)
        return Ruling(at, draft, judgement, nearest, self._choices(judgement))

    def _choices(self, judgement: Judgement) -> tuple[Entry, ...]:
        relation = judgement.claim.relation
        names = {*map(str, judgement.question.scope.mentioned([relation])), *functions_in(relation), EVERY_LINE}
        return tuple(own for own in self._sheet.entries if names & set(own.chose))
