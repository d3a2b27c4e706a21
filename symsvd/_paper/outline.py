"""Where a paper poses optimisation problems: each objective, with its constraints."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from symsvd._paper import cues
from symsvd._paper.notation.clauses import Clause, Lead
from symsvd._paper.notation.lexicon import bound_in
from symsvd._paper.notation.nodes import RELATIONS, Aim, names_in, only_name, split, walk
from symsvd._paper.notation.phrases import GRAD, ONE
from symsvd._paper.notation.stems import stem_of
from symsvd._paper.paper import Paper
from symsvd._paper.trees import functions_in, head_of, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.tree import Node

# How many clauses away the formula for a named objective, or a constraint that is referred to, may be.
_NEARBY = 40
_OBJECTIVE_STEMS = {*"JLEFWQRDfg", "Phi", "Theta", "theta", "ell"}


@dataclass(frozen=True, eq=False)
class Posed:
    """A primal problem, a dual, or a restatement of either."""

    objective: Clause
    # minimize, maximize or stationary
    word: str
    constraints: tuple[Clause, ...]
    # Whether the prose speaks of constraints that do not follow it.
    refers_to_constraints: bool

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return self.objective, *self.constraints

    @property
    def is_minimax(self) -> bool:
        return any(isinstance(own, Aim) and own.below for own in walk(*self.objective.sides))


class Function(NamedTuple):
    """What is minimised, its name if it has one, and the clause that spells it out."""

    body: Node
    head: Node | None
    clause: Clause

    @property
    def name(self) -> tree.Name | None:
        return head_of(self.head) if self.head else None


def posed_in(paper: Paper) -> list[Posed]:
    found: list[Posed] = []
    for clause in paper.clauses:
        if clause.aim:
            found.append(Posed(clause, clause.aim.word, *_constraints_after(paper, clause)))
        elif not (found and clause in found[-1].constraints) and (
            word := _aim_in_prose(paper, clause) or _aim_unsaid(paper, clause)
        ):
            found.append(Posed(clause, word, *_constraints_after(paper, clause)))
    return found


def _aim_unsaid(paper: Paper, clause: Clause) -> str:
    """Of `J = …` with constraints, or called the objective, the stationary points are taken."""
    head, beside = head_of(paper.phrase(clause).sides[0]), paper.beside(clause)
    if not (
        head
        and stem_of(head.name) == "J"
        and clause.is_equation
        and clause.formula.is_displayed
        and clause is beside[0]
    ):
        return ""
    later = (own for own in paper.after(clause, _NEARBY) if own.aim)
    is_named_later = any(head_of(paper.phrase(own).sides[-1]) == head for own in later)
    is_an_objective = any(own.lead is Lead.SUBJECT_TO for own in beside) or cues.OBJECTIVE.search(
        paper.sentence_before(clause)
    )
    return "stationary" if is_an_objective and not is_named_later else ""


def _aim_in_prose(paper: Paper, clause: Clause) -> str:
    if clause is not paper.beside(clause)[0] or clause.lead is not Lead.NOTHING:
        return ""
    head = head_of(paper.phrase(clause).sides[0])
    is_named = clause.is_equation and head and stem_of(head.name) in _OBJECTIVE_STEMS and not head.indices
    if clause.signs and not is_named:
        return ""
    sentence = paper.sentence_before(clause)
    found = cues.AIM.search(sentence)
    if not found or cues.CONSEQUENCE.search(found[0]):
        return ""
    if not clause.formula.is_displayed and ((head and not clause.signs) or len(found[0].split()) > 3):
        return ""
    return {"min": "minimize", "max": "maximize", "sta": "stationary"}[found["word"][:3].lower()]


def _constraints_after(paper: Paper, objective: Clause) -> tuple[tuple[Clause, ...], bool]:
    own = paper.beside(objective)
    rest = list(takewhile(lambda clause: not clause.aim, own[own.index(objective) + 1 :]))
    found, is_announced, prose = _among(rest), False, ""
    if len(rest) < len(own) - own.index(objective) - 1:
        return tuple(found), False
    for formula, clauses in islice(paper.formulas_after(objective), _NEARBY):
        prose += formula.prose
        is_in_the_sentence = cues.last_sentence(prose) == " ".join(prose.split()) or not found
        is_cued = bool(cues.SUBJECT_TO_WORDS.search(prose) and is_in_the_sentence and len(prose.split()) < 30)
        is_announced |= is_cued
        if formula.section != objective.formula.section or any(clause.aim for clause in clauses):
            break
        if not any(clause.signs for clause in clauses) and not (
            formula.is_displayed and any(own.sides[0] for own in clauses)
        ):
            prose += " "
            continue
        goes_on = cues.CONNECTIVE.fullmatch(prose) and _goes_on(
            paper, objective, (found or [objective])[-1], clauses, prose
        )
        if not (is_cued or goes_on or (clauses and clauses[0].lead is Lead.SUBJECT_TO)):
            break
        if not (more := _among(clauses)) and clauses:
            break
        found, prose = found + more, ""
    return tuple(found), not found and (is_announced or "subject to" in paper.sentence_after(objective))


def _goes_on(paper: Paper, objective: Clause, last: Clause, clauses: Sequence[Clause], prose: str) -> bool:
    """Whether a formula that follows with hardly a word between is one more constraint."""
    if not clauses:
        return True
    first, sides = clauses[0], paper.phrase(clauses[0]).readable
    if prose.lstrip().startswith(".") or last.formula.ends_a_sentence or GRAD in functions_in(*sides):
        return False
    head = head_of(sides[0]) if sides and first.is_equation else None
    if head and head.name not in values_in(*paper.phrase(objective).readable) and not head.indices:
        return False
    if not first.formula.is_displayed:
        return (
            not (head and "with" in prose.lower())
            and not last.aim
            and (not last.formula.is_displayed or bool(re.search("[a-z]", prose)))
        )
    is_for_each = any(map(tree.free_indices, sides))
    return (
        not first.is_equation
        or is_for_each
        or ONE in sides
        or (tree.ZERO in sides and not last.is_equation and not last.aim)
    )


def _among(clauses: Sequence[Clause]) -> list[Clause]:
    """After "where" come definitions, and after an arrow another matter."""
    found, is_defining = [], False
    for clause in takewhile(lambda own: own.lead is not Lead.ARROW, clauses):
        is_defining = clause.lead is Lead.WHERE or (is_defining and clause.lead is not Lead.SUBJECT_TO)
        is_definition = is_defining and clause.is_equation and only_name(clause.sides[0])
        if (clause.is_relation or (clause.lead is Lead.SUBJECT_TO and not clause.signs)) and not is_definition:
            found.append(clause)
    return found


def function_of(paper: Paper, posed: Posed) -> Function:
    """Where only its name follows `min`, the nearest formula that spells it out."""
    clause = posed.objective
    if clause.signs and not clause.is_equation:
        raise Unreadable("its objective runs into a relation")
    sides = paper.phrase(clause, is_closed=True).sides
    head = next((side for side in sides if head_of(side) and not isinstance(side, Unreadable)), None)
    bodies = [side for side, row in zip(sides, clause.sides, strict=True) if row and not head_of(side)]
    # The solution may stand before `arg min`, as a list.
    if bodies := [side for side in bodies if not isinstance(side, tree.Vector)]:
        body = next((side for side in bodies if not isinstance(side, Unreadable)), bodies[0])
        if isinstance(body, Unreadable):
            raise body
        is_the_solution = isinstance(head, tree.Name) and stem_of(head.name) in map(stem_of, values_in(body))
        return Function(body, None if is_the_solution else head, clause)
    last = sides[-1]
    for other in paper.around(clause, _NEARBY):
        phrase = paper.phrase(other, is_closed=True)
        if other.is_equation and head_of(last) and head_of(phrase.sides[0]) == head_of(last) and other is not clause:
            return Function(phrase.side(1), phrase.side(0), other)
    if isinstance(last, tree.Name) and posed.constraints:
        return Function(last, None, clause)
    raise Unreadable("no formula for its objective was found")


def listed_in(paper: Paper, posed: Posed) -> list[str]:
    """The names under `min`."""
    clause = posed.objective
    items = split(split(clause.aim.below if clause.aim else (), ":")[0], ",", ";")
    rows = (next((own for own in split(item, "∈", *RELATIONS) if names_in(own)), ()) for item in items)
    names = (paper.lexicon.named(name, bound_in(clause)) for row in rows for name in names_in(row))
    return values_in(*names)
