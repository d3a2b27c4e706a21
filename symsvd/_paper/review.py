"""A paper's problems, each with its problem file and the verdicts on the lines that follow it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from symsvd._errors import ProblemError, Span, SymsvdError, combine_errors
from symsvd._model.problem import Aim
from symsvd._paper.declared import declared_in
from symsvd._paper.finding.passages import Document, Token
from symsvd._paper.later.cases import cases_in
from symsvd._paper.later.deciding import Ruling
from symsvd._paper.later.referee import Referee
from symsvd._paper.paper import Paper
from symsvd._paper.sheet import Entry, Sheet
from symsvd._paper.survey import Survey, Unread
from symsvd._record import Record


@dataclass(frozen=True)
class Review:
    number: int
    at: Token
    sheet: Sheet
    record: Record
    # By their names in the file.
    rulings: Mapping[str, Ruling]
    unread: Sequence[Unread]
    # That of a dual with inequalities, where it is proved.
    dual_aim: Aim | None

    @property
    def declarations(self) -> list[Entry]:
        return self.sheet.declarations


class Reviewer:
    """Finds the problems at once, and referees each when it is asked for."""

    def __init__(
        self, document: Document, declarations: Sequence[str] = (), report: Callable[[str], object] = str
    ) -> None:
        """`report` is told what is being worked on."""
        self.paper, self._report = Paper(document, declared_in(document.declarations, declarations)), report
        self.survey = Survey(self.paper)
        self._cases = cases_in(self.paper, self.survey)
        if not self._cases:
            raise self._no_problem()

    def __len__(self) -> int:
        return len(self._cases)

    def _no_problem(self) -> ProblemError:
        unread = [*self.survey.ambiguous, *self.survey.unread]
        errors = [ProblemError(f"this problem is unread: {own.reason}", own.at.span) for own in dict.fromkeys(unread)]
        cause = "no optimisation problem was found: one starts with \\min, \\max, or a word such as minimise"
        return combine_errors(errors[:5]) if errors else ProblemError(cause, Span(self.paper.document.source, 0, 1))

    def in_order(self, at: Token) -> tuple[int, int]:
        files = self.paper.document.files
        return next(
            (n for n, own in enumerate(files) if os.path.normpath(own) == os.path.normpath(at.span.source.name)), 0
        ), at.span.start

    def review(self, number: int) -> Review:
        if not 1 <= number <= len(self):
            raise SymsvdError(f"there is no problem {number}: the paper has {len(self)}, counted from 1")
        case = self._cases[number - 1]
        at = case.at
        self._report(f"problem {number} of {len(self)}")
        try:
            referee = Referee(
                self.paper,
                self.survey,
                case,
                lambda line: self._report(f"problem {number} of {len(self)}, {self.paper.place(line)}"),
            )
        except ProblemError as error:
            others = f". The paper has {len(self)} problems: --problem picks another" if len(self) > 1 else ""
            raise ProblemError(f"as this problem was read, {error.cause}{others}", at.span) from None
        rulings: dict[str, Ruling] = {}
        for ruling in sorted(referee.rulings, key=lambda own: self.in_order(own.at)):
            stem = f"line{ruling.at.span.line}"
            rulings[next(own for n in count(1) if (own := stem if n == 1 else f"{stem}_{n}") not in rulings)] = ruling
        once = {(self.paper.place(own.at), own.reason): own for own in reversed(referee.unread)}
        unread = sorted(once.values(), key=lambda own: self.in_order(own.at))
        return Review(number, at, referee.sheet, referee.record, rulings, unread, referee.dual_aim)

    def file_of(self, review: Review) -> str:
        place = self.paper.place
        claims = [f"prove {name}: {own.draft.text}  # {place(own.at)}" for name, own in review.rulings.items()]
        unread = dict.fromkeys(f"# unread: {place(own.at)}" for own in review.unread)
        return "\n".join([review.sheet.text, *claims, *unread, ""]).rstrip() + "\n"
