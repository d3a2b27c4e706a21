"""Writes a posed problem as the start of a problem file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from symsvd._errors import Span, printable
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.stems import stem_of
from symsvd._paper.outline import Posed
from symsvd._paper.paper import Paper
from symsvd._paper.primal.analysis import Analysis
from symsvd._paper.primal.declaring import Declaring
from symsvd._paper.primal.defining import Definer
from symsvd._paper.primal.mending import Mender
from symsvd._paper.primal.statement import Chain, Statement
from symsvd._paper.sheet import EVERY_LINE, Entry, Origin, Sheet, free_name
from symsvd._paper.trees import functions_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node

# How many clauses after a problem are searched for names that an index must not take.
_FOLLOWING = 200


@dataclass(frozen=True)
class Primal:
    statement: Statement
    sheet: Sheet
    # For the paper's names, feature maps and upper limits, those of the file.
    names: Mapping[str, str]
    maps: Mapping[str, str]
    limits: Mapping[str, str]
    variables: frozenset[str]
    # The clauses that it was written from.
    used: frozenset[Clause]

    @cached_property
    def essence(self) -> list[str]:
        """The same for two statements of one problem."""
        problem = self.sheet.problem
        assert problem.objective
        constraints = (
            f"{own.ordered[0] - own.ordered[1]} >= 0" if own.ordered else str(own.gap) for own in problem.constraints
        )
        return [str(problem.objective.sign), str(problem.objective.poly), *sorted(self.variables), *sorted(constraints)]


def primal_of(paper: Paper, posed: Posed) -> Primal:
    """A definition that spoils the problem is left out, and its name is an input."""
    statement = _mended(paper, posed)
    Definer(paper, statement).define()
    try:
        return _written(Analysis(paper, statement))
    except Unreadable:
        if not statement.definitions:
            raise
    return _written(Analysis(paper, _mended(paper, posed)))


def _mended(paper: Paper, posed: Posed) -> Statement:
    statement = Statement(paper, posed)
    Mender(paper, statement).mend()
    return statement


def _written(analysis: Analysis) -> Primal:
    statement, sheet, variables = analysis.statement, _empty_sheet(analysis), analysis.variables
    *relations, [objective] = (sheet.spelled(own, analysis.sizes.name) for own in analysis.reading.sides)
    definitions, constraints = (
        relations[: len(statement.definitions)],
        relations[len(statement.definitions) :][: len(statement.constraints)],
    )
    declaring = Declaring(analysis, sheet, objective, [side for own in relations for side in own])
    head = statement.function.name
    taken = {*analysis.uses, *analysis.sizes.names}
    name = free_name(head.name if head and stem_of(head.name) == "J" else "J", taken.__contains__)
    if functions_in(objective).count("tr") > functions_in(statement.objective).count("tr") and isinstance(
        objective, tree.Call
    ):
        statement.notes.append(
            Entry(
                "", Origin.SUPPLIED, "the objective is a matrix, and its trace is taken", statement.function.clause.at
            )
        )
    unknowns = {*variables, *(own.defined for own in statement.definitions)}
    sheet.entries = [
        *(entry for own in analysis.inputs if own not in variables for entry in declaring.value(own)),
        *declaring.abstract_maps(),
        *(entry for own in analysis.inputs if own in variables for entry in declaring.value(own)),
        *(
            declaring.definition(left, right, own.clause.at)
            for (left, right), own in zip(definitions, statement.definitions, strict=True)
        ),
        Entry(f"{statement.posed.word} {name} = {text(objective)}", Origin.STATED, "", statement.function.clause.at),
        *(
            entry
            for pair in zip(constraints, statement.constraints, strict=True)
            for entry in _constraint(*pair, unknowns)
        ),
        *statement.notes,
        *(
            Entry("", Origin.STATED, f"{own} is listed, but is not in the problem", statement.posed.objective.at)
            for own in statement.listed
            if own not in {*analysis.uses, *unknowns} and not statement.replaced
        ),
    ]
    sheet.checked()
    add_declared(analysis.paper, sheet, analysis.paper.declared.constraints)
    names = ({head.name: name} if head else {}) | {
        own: own for own in analysis.uses if own not in analysis.sizes.limits
    }
    maps = {own.function: own.function for own in analysis.maps}
    used = frozenset({*statement.clauses, *declaring.used})
    return Primal(statement, sheet, names, maps, analysis.sizes.limits, frozenset(variables), used)


def _empty_sheet(analysis: Analysis) -> Sheet:
    paper, clause = analysis.paper, analysis.statement.posed.objective
    near = [side for own in paper.after(clause, _FOLLOWING) for side in paper.phrase(own).readable]
    own_parts = (
        part for name in (*analysis.uses, *functions_in(*analysis.statement.sides)) for part in name.split("_")
    )
    labels = (part for name in values_in(*near) for part in name.split("_")[1:])
    reserved = {*own_parts, *labels, *functions_in(*near), *analysis.sizes.names}
    title = f"The problem on {paper.place(clause.at)} of {Path(paper.document.source.name).name}"
    return Sheet(paper, printable(re.sub(r'["$\\]', " ", title)), reserved, analysis.sizes.evidence)


def _constraint(sides: list[Node], relation: Chain, unknowns: Collection[str]) -> Iterator[Entry]:
    """One without an unknown is an assumption, but a declaration has the bound `>= 0` already."""
    origin = Origin.SUPPLIED if relation.remark else Origin.STATED
    for (left, right), sense in zip(pairwise(sides), relation.senses, strict=True):
        names, written = values_in(left, right), f"{text(left)} {sense} {text(right)}"
        if any(own in unknowns for own in names):
            yield Entry(
                f"subject to {written}",
                origin,
                relation.remark,
                relation.clause.at,
                (EVERY_LINE,) if relation.remark else (),
            )
        elif not _is_a_lower_bound(left, sense, right):
            yield Entry(f"assume {written}", origin, "", relation.clause.at)


def _is_a_lower_bound(left: Node, sense: str, right: Node) -> bool:
    larger, smaller = (right, left) if sense == "<=" else (left, right)
    return sense in ("<=", ">=") and isinstance(larger, Name) and smaller == tree.ZERO


def add_declared(paper: Paper, sheet: Sheet, spans: Iterable[Span]) -> None:
    """Each goes to every problem that it fits."""
    for span in spans:
        try:
            sheet.add(Entry(span.text.partition("#")[0].strip(), Origin.DECLARED, ""))
            paper.declared.settle(span)
        except Unreadable as reason:
            if span in paper.declared.unused:
                paper.declared.unused[span] = str(reason)
