"""Tells a paper's problems from their duals and restatements, and gives each the formulas that follow it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from symsvd._paper import cues
from symsvd._paper.finding.passages import Token
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.lexicon import bound_in
from symsvd._paper.notation.nodes import names_in
from symsvd._paper.notation.stems import (
    KERNEL_STEMS,
    MULTIPLIER_STEMS,
    SURE_MULTIPLIER_STEMS,
    stem_of,
)
from symsvd._paper.outline import Posed, function_of, listed_in, posed_in
from symsvd._paper.paper import Paper
from symsvd._paper.primal.roles import Ambiguous
from symsvd._paper.primal.writing import Primal, primal_of
from symsvd._paper.trees import uses_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree

# In place of a reason, for what is set aside as a problem stated again, or as a part of something unread.
UNREMARKED = ""
_DUAL_STEMS = ("alpha", "lambda", "a", "mu", "h")
# How many clauses later a problem may be given in its final form.
_REWORDED_WITHIN = 40


class Unread(NamedTuple):
    at: Token
    reason: str


@dataclass(eq=False)
class Part:
    """A problem and the clauses that follow it, wherever the paper states it."""

    primal: Primal
    clauses: list[Clause] = field(default_factory=list)


class Survey:
    def __init__(self, paper: Paper) -> None:
        self._paper = paper
        self.parts: list[Part] = []
        self.duals: list[Posed] = []
        # Clauses that are not judged, each with the reason; with none, if they only state a problem again.
        self.set_aside: dict[Clause, str] = {}
        # Objectives before the first problem, and first forms.
        self.unread: list[Unread] = []
        self.ambiguous: list[Unread] = []
        self._current: Part | None = None
        # A problem that was not read, and that the formulas since then are about.
        self._rival: Posed | None = None
        posed = {own.objective: own for own in posed_in(paper)}
        self._stating = {clause for own in posed.values() if not own.is_minimax for clause in own.clauses}
        self._has_displayed = any(own.formula.is_displayed for own in posed)
        for clause in paper.clauses:
            self._go_back(clause)
            if clause in posed:
                self._classify(posed[clause])
            if self._current:
                self._current.clauses.append(clause)
            if self._rival:
                reason = f"it follows the problem on {paper.place(self._rival.objective.at)}, which is unread"
                self.set_aside.setdefault(clause, reason)

    def _go_back(self, clause: Clause) -> None:
        """To an earlier problem, at a display that has all its variables, and one that the current problem lacks."""
        if not (self._current and clause.formula.is_displayed) or clause in self._stating:
            return
        names = {own.name for own in _uses_written_in(self._paper, clause)}
        lacking = names - self._current.primal.names.keys()
        for part in reversed(self.parts):
            if part.primal.variables <= names and part.primal.variables & lacking:
                self._current, self._rival = part, None
                return

    def _classify(self, posed: Posed) -> None:
        paper, current = self._paper, self._current.primal if self._current else None
        if current and self._is_a_lagrangian(current, posed):
            return
        if self._is_a_dual(current, posed):
            if current and not self._rival:
                self.duals.append(posed)
            else:
                self._set_aside(posed, "it is a dual, and its primal problem was not read")
            return
        try:
            primal = primal_of(paper, posed)
            is_a_mention = not primal.statement.function.clause.formula.is_displayed and self._has_displayed
            if is_a_mention and not (posed.constraints and primal.sheet.problem.is_quadratic):
                raise Unreadable("it mentions an objective in a sentence")
        except Unreadable as reason:
            if isinstance(reason, Ambiguous):
                self.ambiguous.append(Unread(posed.objective.at, str(reason)))
            if posed.objective.aim or posed.constraints:
                self._set_aside(posed, str(reason))
            if current and not self._rival and self._is_a_rival(current, posed):
                self._rival = posed
        else:
            self._turn_to(primal)

    def _turn_to(self, primal: Primal) -> None:
        posed, last = primal.statement.posed, self._current
        self._rival = None
        if (
            last
            and not last.primal.sheet.problem.is_quadratic
            and len(last.clauses) < _REWORDED_WITHIN
            and last.primal.names.keys() & primal.names.keys()
        ):
            self.parts.remove(last)
            why = "it is beyond quadratic, and is taken as a first form of the problem on " + self._paper.place(
                posed.objective.at
            )
            self.unread.append(Unread(last.primal.statement.posed.objective.at, why))
        self._current = next((own for own in self.parts if own.primal.essence == primal.essence), None)
        if self._current:
            self.set_aside |= dict.fromkeys(posed.clauses, UNREMARKED)
        else:
            self._current = Part(primal)
            self.parts.append(self._current)

    def _set_aside(self, posed: Posed, reason: str) -> None:
        if self._current:
            self.set_aside |= dict.fromkeys(posed.constraints, UNREMARKED) | {posed.objective: reason}
        else:
            self.unread.append(Unread(posed.objective.at, reason))

    def _objective_uses(self, posed: Posed) -> list[tree.Name]:
        """Even where the objective cannot be read."""
        with suppress(Unreadable):
            return uses_in(function_of(self._paper, posed).body)
        return _uses_written_in(self._paper, posed.objective)

    def _is_a_lagrangian(self, primal: Primal, posed: Posed) -> bool:
        names = self._objective_uses(posed)
        new = [own for own in names if own.name not in primal.names]
        if not (primal.sheet.problem.constraints and new and primal.variables & {own.name for own in names}):
            return posed.is_minimax
        clause, listed = posed.objective, listed_in(self._paper, posed)
        is_named = cues.LAGRANGIAN.search(self._paper.sentence_before(clause))
        has_multipliers = any(stem_of(own.name) in SURE_MULTIPLIER_STEMS and own.indices for own in new)
        return bool(
            posed.is_minimax
            or has_multipliers
            or (is_named and not posed.constraints)
            or (listed and all(stem_of(own) in _DUAL_STEMS and own not in primal.names for own in listed))
        )

    def _is_a_dual(self, primal: Primal | None, posed: Posed) -> bool:
        names, listed = self._objective_uses(posed), listed_in(self._paper, posed)
        weights = {own.name for own in names if stem_of(own.name) in ("w", "W") and not own.indices}
        if weights or (primal and primal.variables & {own.name for own in names}):
            return False
        is_cued = cues.DUAL.search(self._paper.sentence_before(posed.objective))
        indexed = [own for own in names if own.indices and stem_of(own.name) in MULTIPLIER_STEMS]
        is_paired = any(first.name == second.name and first != second for first, second in combinations(indexed, 2))
        if not primal:
            return bool(is_paired and (self.unread or is_cued))
        multipliers = [own for own in (*listed, *(own.name for own in names)) if own not in primal.names]
        has_its_data = any(own.name in primal.names or stem_of(own.name) in (*KERNEL_STEMS, "Q", "H") for own in names)
        is_listed = has_its_data and any(stem_of(own) in _DUAL_STEMS for own in listed)
        is_usual = is_listed or any(stem_of(own) == "alpha" for own in multipliers)
        return bool(is_cued or is_paired or is_usual)

    def _is_a_rival(self, primal: Primal, posed: Posed) -> bool:
        """Whether the formulas after it are likely to be about it."""
        names = {own.name for own in self._objective_uses(posed)}
        is_whole = (
            posed.constraints
            or len(names - primal.names.keys()) > 1
            or (not names <= primal.names.keys() and names & primal.variables)
        )
        return bool(posed.objective.formula.is_displayed and posed.objective.aim and is_whole)


def _uses_written_in(paper: Paper, clause: Clause) -> list[tree.Name]:
    """Even where it cannot be read."""
    return uses_in(*(paper.lexicon.named(own, bound_in(clause)) for own in names_in(*clause.sides)))
