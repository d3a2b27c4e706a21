"""Completes a problem's file from the formulas that follow it, before any of them is judged."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from symsvd._model.symbols import Role
from symsvd._paper import cues
from symsvd._paper.later.cases import Case, Rejected
from symsvd._paper.later.definitions import add_eigenvalue, is_homogeneous
from symsvd._paper.later.glossary import Glossary, Written
from symsvd._paper.later.lagrangian import with_lagrangian, written_out
from symsvd._paper.later.lines import NOTHING, Draft, Link, drafted, links_in
from symsvd._paper.later.meanings import settle_names
from symsvd._paper.later.models import add_models
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.stems import stem_of
from symsvd._paper.outline import Posed, function_of
from symsvd._paper.paper import Paper
from symsvd._paper.primal.writing import add_declared
from symsvd._paper.sheet import Entry, Origin
from symsvd._paper.survey import Survey
from symsvd._paper.trees import head_of, is_numeric, values_in
from symsvd._paper.unreadable import Unreadable, attempt
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Relation, Sense

# How many clauses before a problem an assumption may stand; twice as many after it.
_ASSUMED_WITHIN = 15


@dataclass
class Prepared:
    """Each link as a claim, or why it is none. Links that the file itself states are left out."""

    glossary: Glossary
    links: dict[Link, Draft | Unreadable]
    duals: dict[Posed, Written | Unreadable]
    # That the paper's Lagrangian, which does not fit, is the one that does.
    lagrangian: Draft | None
    supplied_models: set[str]


def prepared(paper: Paper, survey: Survey, case: Case) -> Prepared:
    glossary, stated = Glossary(paper, case.primal, case.region), case.stated
    if case.lagrangian:
        glossary = with_lagrangian(glossary, case.lagrangian)
    duals = [own for own in survey.duals if own.objective in case.region and own.objective not in survey.set_aside]
    skipped = {*case.primal.used, *survey.set_aside, *(own.objective for own in duals), *_add_assumptions(glossary)}
    links = [
        own
        for own in links_in(own for own in glossary.region if own not in skipped)
        if not (stated and own.clause is stated.clause and own.number < stated.side)
    ]
    if not case.lagrangian and (case.rejected or any(_is_an_unread_lagrangian(glossary, own) for own in links)):
        glossary.lagrangian = None
    _add_declared(glossary)
    supplied = add_models(glossary)
    objectives = []
    for posed in duals:
        with suppress(Unreadable):
            objectives.append((posed.objective, function_of(paper, posed).body))
    settle_names(glossary, links, objectives, case.rejected.candidate if case.rejected else None)
    drafts = {link: attempt(drafted, glossary, link) for link in links}
    written = {posed: attempt(_dual_objective, glossary, posed) for posed in duals}
    _supply_eigenvalue(glossary)
    # The formula for a dual's objective is judged as that.
    spelled_out = {
        Link(function_of(paper, own).clause, 0) for own, body in written.items() if isinstance(body, Written)
    }
    drafts = {
        link: own for link, own in drafts.items() if link not in spelled_out and not _is_a_definition(glossary, link)
    }
    return Prepared(
        glossary, drafts, written, _against_the_lagrangian(glossary, case.rejected) if case.rejected else None, supplied
    )


def _is_an_unread_lagrangian(glossary: Glossary, link: Link) -> bool:
    head, *rest = glossary.paper.phrase(link.clause).sides
    name = head_of(head)
    return bool(name and stem_of(name.name) == "L" and isinstance(rest[0], Unreadable))


def _is_a_definition(glossary: Glossary, link: Link) -> bool:
    sides, name = glossary.paper.phrase(link.clause).sides, glossary.defining.get(link.clause)
    heads = [own.name if (own := head_of(side)) else None for side in sides]
    return name is not None and name in heads and link.number == max(0, heads.index(name) - 1)


def _add_declared(glossary: Glossary) -> None:
    """A value that is in no problem may be in a later line."""
    declared, known = glossary.paper.declared, glossary.scope
    values = [
        own.span for name, own in declared.values.items() if name not in glossary.names and name in glossary.paper.words
    ]
    add_declared(glossary.paper, glossary.sheet, dict.fromkeys([*values, *declared.others]))
    glossary.names |= {own: own for own in glossary.scope.symbols if own not in known.symbols}
    glossary.functions |= {own: own for own in glossary.scope.functions if own not in known.functions}


def _add_assumptions(glossary: Glossary) -> Iterator[Clause]:
    """Relations between known values in a sentence that assumes them, before the Lagrangian."""
    paper, primal = glossary.paper, glossary.primal
    objective = primal.statement.posed.objective
    earlier = (
        own for own in paper.before(objective, _ASSUMED_WITHIN) if own.formula.section == objective.formula.section
    )
    later = takewhile(lambda own: not cues.LAGRANGIAN.search(own.formula.prose), glossary.region[: 2 * _ASSUMED_WITHIN])
    for clause in (own for own in (*earlier, *later) if own not in primal.used and _is_an_assumption(glossary, own)):
        with suppress(Unreadable):
            sides = glossary.written(paper.phrase(clause).whole, clause, not clause.is_equation).sides
            pairs = zip(pairwise(sides), clause.senses, strict=True)
            known = set(map(text, glossary.sheet.problem.assumptions))
            if new := [own for pair, sense in pairs if (own := text(Relation(*pair, Sense(sense)))) not in known]:
                glossary.sheet.add(Entry("assume " + ", ".join(new), Origin.STATED, "", clause.at))
            yield clause


def _is_an_assumption(glossary: Glossary, clause: Clause) -> bool:
    """A bound on parameters needs no word to make it one."""
    sentence, sides = glossary.paper.sentence_before(clause), glossary.paper.phrase(clause).readable
    symbols = [glossary.scope.symbols.get(glossary.primal.names.get(own, "")) for own in values_in(*sides)]
    roles = {own.role if own else Role.VARIABLE for own in symbols}
    if not (clause.is_relation and roles) or roles & {Role.VARIABLE, Role.OBJECTIVE} or clause.has_condition:
        return False
    if cues.NOT_ASSUMING.search(sentence) or cues.DENIAL.search(glossary.paper.sentence_after(clause, 1)):
        return False
    is_a_bound = roles == {Role.PARAMETER} and not {"=", "!="} & set(clause.senses) and any(map(is_numeric, sides))
    return bool(cues.ASSUMING.search(sentence) or (is_a_bound and not cues.CONDITION.search(sentence)))


def _supply_eigenvalue(glossary: Glossary) -> None:
    """With one parameter, the engine finds it."""
    problem = glossary.sheet.problem
    parameters = [own.name for own in problem.scope.with_role(Role.PARAMETER)]
    name = next((own for own in ("gamma", "lambda") if own in parameters), None)
    if name and parameters[1:] and not problem.eigenvalue and is_homogeneous(problem):
        parameter = problem.scope.symbols[name].entry
        head = replace(parameter, name=glossary.unused("lambda" if name == "gamma" else "sigma"))
        statement = f"eigenvalue {text(head)} = {'1/' if name == 'gamma' else ''}{text(parameter)}"
        why = 'the problem is homogeneous; or --declare "eigenvalue …" with another parameter'
        with suppress(Unreadable):
            add_eigenvalue(glossary.sheet, Entry(statement, Origin.SUPPLIED, why))


def _against_the_lagrangian(glossary: Glossary, rejected: Rejected) -> Draft | None:
    candidate, problem = rejected.candidate, glossary.sheet.problem
    is_complete = len(candidate.new) == len(problem.constraints) and all(own in glossary.names for own in candidate.new)
    if not (is_complete and problem.lagrangian):
        return None
    if isinstance(found := attempt(written_out, glossary, candidate), Unreadable) or tree.free_indices(found[0]):
        return None
    doubt = glossary.paper.phrase(candidate.clause, is_closed=True).doubt
    meaning = "this says that it is a Lagrangian of the problem"
    return Draft(Relation(found[0], Name(problem.lagrangian.name)), (NOTHING,), doubt=doubt, meaning=meaning)


def _dual_objective(glossary: Glossary, posed: Posed) -> Written:
    function = function_of(glossary.paper, posed)
    written = glossary.written([function.body], function.clause)
    if tree.free_indices(written.sides[0]) or glossary.new_points([function.body]):
        raise Unreadable("an index is free in its objective")
    primal = {glossary.lagrangian, *(own.name for own in glossary.scope.with_role(Role.VARIABLE, Role.OBJECTIVE))}
    if primal.intersection(values_in(*written.sides)):
        raise Unreadable("it states the dual by way of the Lagrangian, and is no claim")
    return written._replace(doubt=written.doubt or glossary.paper.phrase(function.clause, is_closed=True).doubt)
