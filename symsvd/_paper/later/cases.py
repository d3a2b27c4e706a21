"""Gives each Lagrangian of a paper to the problem that it fits, and with it the formulas that follow."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from symsvd._paper import cues
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.glossary import Glossary
from symsvd._paper.later.lagrangian import Candidate, candidates_in, convention_of, with_lagrangian
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.paper import Paper
from symsvd._paper.primal.writing import Primal
from symsvd._paper.survey import UNREMARKED, Survey
from symsvd._paper.trees import values_in
from symsvd._paper.unreadable import Unreadable

# How many earlier problems a Lagrangian is tried on, and how many clauses later its definitions may stand.
_MOST_EARLIER, _FOLLOWING = 4, 10


class Rejected(NamedTuple):
    candidate: Candidate
    reason: str


@dataclass(eq=False)
class Case:
    """A problem under one Lagrangian, and the clauses that are about it."""

    primal: Primal
    at: Token
    region: list[Clause] = field(default_factory=list)
    lagrangian: Candidate | None = None
    # The first that the paper calls its Lagrangian, if none fits.
    rejected: Rejected | None = None
    # The multipliers' names, signs and scales.
    convention: object = None

    @property
    def stated(self) -> Candidate | None:
        return self.lagrangian or (self.rejected.candidate if self.rejected else None)


def cases_in(paper: Paper, survey: Survey) -> list[Case]:
    """A second Lagrangian with other names, signs or scales begins another case of the same problem.

    What follows the Lagrangian of no known problem is set aside in the survey.
    """
    cases = [Case(part.primal, part.primal.statement.posed.objective.at) for part in survey.parts]
    for first, part in zip(list(cases), survey.parts, strict=True):
        case, stranger = first, None
        for _, group in groupby(part.clauses, key=lambda own: id(own.formula)):
            clauses = list(group)
            if any(survey.set_aside.get(own) == UNREMARKED and own.aim for own in clauses):
                case, stranger = first, None
            for clause in (own for own in clauses if own not in part.primal.used and own not in survey.set_aside):
                if found := _case_with(paper, clause, case, cases):
                    case, stranger = found, None
                elif _is_a_stranger(paper, clause, case):
                    stranger = stranger or clause
            case.region += clauses
            if stranger:
                reason = f"the Lagrangian on {paper.place(stranger.at)} is that of no problem that was read"
                survey.set_aside |= {own: reason for own in clauses if own not in survey.set_aside}
    return sorted(cases, key=lambda own: paper.position(own.region[0]))


def _case_with(paper: Paper, clause: Clause, current: Case, cases: list[Case]) -> Case | None:
    """The case whose Lagrangian the clause states: the current one if that fits, or else an earlier one."""
    earlier = [own for own in reversed(cases) if own.region and own is not current]
    for case in (current, *earlier[:_MOST_EARLIER]):
        plain = Glossary(paper, case.primal, [*case.region, *paper.after(clause, _FOLLOWING)])
        for candidate in candidates_in(plain, clause) if case.primal.sheet.problem.constraints else ():
            if case is not current and not candidate.is_named:
                continue
            try:
                convention = convention_of(with_lagrangian(plain, candidate))
            except Unreadable as reason:
                if case is current and candidate.is_named and not case.stated and _is_presented(paper, clause):
                    case.rejected = Rejected(candidate, str(reason))
                continue
            if current.rejected and current.rejected.candidate.clause is clause:
                current.rejected = None
            if case.lagrangian and convention != case.convention:
                cases.append(case := Case(case.primal, clause.at))
            if not case.lagrangian:
                case.lagrangian, case.rejected, case.convention = candidate, None, convention
            return case
    return None


def _is_presented(paper: Paper, clause: Clause) -> bool:
    return clause.formula.is_displayed or bool(cues.LAGRANGIAN.search(paper.sentence_before(clause)))


def _is_a_stranger(paper: Paper, clause: Clause, case: Case) -> bool:
    """Whether it is a Lagrangian with more new names than the one that the case has."""
    if not (case.lagrangian and clause.formula.is_displayed):
        return False
    candidates = candidates_in(Glossary(paper, case.primal, ()), clause)
    return any(
        own.is_named and set(own.new) > set(case.lagrangian.new) and case.primal.variables <= set(values_in(own.body))
        for own in candidates
    )
