"""The sections that restate the problem: what is declared and assumed, the objective, and given feature maps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from symsvd._checker.algebra import Kind
from symsvd._checker.spaces import ONE, Shape
from symsvd._documents.definitions import symbols_to_define
from symsvd._documents.document import (
    Aside,
    Block,
    Equations,
    Heading,
    Inline,
    Lead,
    Membership,
    Range,
    Row,
    joined_paragraphs,
    listed,
    say,
)
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Findings, Outcome
from symsvd._model.abbreviations import Use
from symsvd._model.problem import Aim, Problem, Replacement
from symsvd._model.symbols import Role, Symbol
from symsvd._printing.to_tree import Notation
from symsvd._syntax.tree import Name, Node, Relation, Sense, Transpose, free_indices

_HEDGES = {Outcome.PROVED: "", Outcome.REFUTED: "not always "}


def problem_section(writing: Writing, findings: Findings) -> Iterator[Block]:
    problem, is_brief = writing.problem, writing.options.brief
    if not is_brief:
        yield from (say(list(note)) for note in problem.notes)
        yield from (say("Source: ", list(source)) for source in problem.sources)
    yield Heading("Problem")
    defined = [
        own
        for symbol, scope in symbols_to_define(writing.record, findings)
        if not _has_kernels(writing, symbol) and (own := _definition(writing.within(scope), symbol))
    ]
    opening = [say(*_declarations(writing))]
    opening += [say("Let ", listed(defined), ".")] if defined and is_brief else []
    displays: list[Block] = [say("Define"), Equations(list(map(Row, defined)))] if defined and not is_brief else []
    yield from joined_paragraphs([*opening, *displays, *_posed(writing), *_assumptions(writing, findings.has_witness)])


def _posed(writing: Writing) -> Iterator[Block]:
    problem, objective = writing.problem, writing.problem.objective
    if objective is None:
        return
    variables = [own for own in writing.scope.with_role(Role.VARIABLE) if not own.is_slack]
    slacks = [own for own in writing.scope.with_role(Role.VARIABLE) if own.is_slack]
    aim = None if objective.aim is Aim.STATIONARY else objective.aim

    def lead(symbols: list[Symbol]) -> Lead | None:
        return Lead(aim, tuple(own.at() for own in symbols)) if aim else None

    name = Name(objective.name)
    value = objective.expression if writing.notation is Notation.INDEX else writing.value(objective.poly)
    if objective.has_slack_form:
        yield say("The objective is")
        yield Equations([Row(Relation(name, objective.stated), lead=lead(variables))])
        yield say(_replacements(problem), "The problem is then")
        first_row = writing.numbered("objective", value)
    else:
        yield say("The problem is" if aim else "The problem is to find the stationary points of")
        first_row = writing.numbered("objective", Relation(name, value))
    rows = [replace(first_row, lead=lead(variables + slacks))]
    for n, constraint in enumerate(problem.constraints):
        relation, known = writing.constraint(constraint), writing.record.stationarity
        # An equation comes again as a condition. An inequality is one as it stands.
        derived = known.kkt[constraint.multiplier] if known and constraint.is_inequality else None
        key = derived.key if derived else f"constraint:{constraint.multiplier.name}"
        row = writing.numbered(key, relation, derived.fact if derived else None)
        rows.append(replace(row, lead=None if n else Lead(), ranges=writing.ranges(relation)))
    yield Equations(rows)
    if objective.has_slack_form:
        yield say(f"At every {writing.points}, this objective has the value of ", name, ".")
    elif problem.replacements:
        yield say(_replacements(problem))
    yield from (Aside([remark]) for remark in problem.remarks)
    if aim and not writing.options.brief:
        yield say(f"The conditions below hold at every {writing.points}, whether or not it is an extremum.")
        if not problem.has_affine_constraints:
            yield say(f"Under constraints that are not linear, an extremum need not be a {writing.points}.")


def _has_kernels(writing: Writing, symbol: Symbol) -> bool:
    """Such a definition waits for those of the kernels."""
    kernels = {own.letter.name for own in writing.folding.used_as(Use.KERNEL)} - {symbol.name}
    return bool(
        symbol.definition
        and symbol.name in writing.scope.symbols
        and writing.scope.mentioned([symbol.definition]) & kernels
    )


def definitions_in_kernels(writing: Writing) -> list[Node]:
    symbols = (own for own in writing.scope.symbols.values() if _has_kernels(writing, own))
    return [node for own in symbols if (node := _definition(writing, own))]


def _replacements(problem: Problem) -> list[Inline]:
    """Say which new variables stand in place of which terms, and why that leaves the optima as they are."""
    losses = [replaced for replaced in problem.replacements if replaced.is_loss]
    errors = [replaced for replaced in problem.replacements if not replaced.is_loss]
    sentences: list[Inline] = []
    if losses:
        sentences += ["New variables put ", *_changes(losses), ". "]
        sentences.append("The constraints keep them from being smaller, and larger is never better. ")
    if errors:
        sentences += ["New equations put ", *_changes(errors), ". "]
    return sentences


def _changes(replacements: list[Replacement]) -> list[Inline]:
    return listed([replaced.replacement, " in place of ", replaced.term] for replaced in replacements)


def _declarations(writing: Writing) -> list[Inline | list[Inline]]:
    scope, parts = writing.scope, list[Inline | list[Inline]]()
    ranges = [Range(tuple(scope.indices_on(space)), space) for space in dict.fromkeys(scope.indices.values())]
    if ranges:
        parts += ["Indices run over ", listed(ranges), ". "]
    roles = {
        (Role.PARAMETER, Role.DATA): "known value",
        (Role.FEATURE,): "feature map",
        (Role.VARIABLE,): "variable",
    }
    for own, noun in roles.items():
        symbols = [s for s in scope.symbols.values() if s.role in own and not s.is_new]
        groups = groupby(symbols, lambda s: (_entry_shape(s), _structure(s)))
        items: list[Inline | list[Inline]] = [
            [Membership(tuple(map(_entry, group)), shape), note] for (shape, note), group in groups
        ]
        if items:
            parts += [f"The {noun}s are " if symbols[1:] else f"The {noun} is ", listed(items), ". "]
    stacks = [s for s in scope.symbols.values() if s.stacks and not s.is_new and not s.is_introduced]
    if stacks:
        names = listed(s.at() for s in stacks)
        rows = listed(Transpose(_entry(s)) for s in stacks)
        parts += ["The rows of ", names, " are ", rows, ". "]
    if any(s.indices and s.role in (Role.VARIABLE, Role.DATA) for s in scope.symbols.values()):
        index = "the index of its points" if scope.families else "its index"
        parts.append(f"A name without {index} is the stack of its values, one to a row. ")
    return parts


def _entry(symbol: Symbol) -> Node:
    if symbol.stacks:
        return symbol.row_at(symbol.indices)
    return symbol.entry


def _entry_shape(symbol: Symbol) -> Shape:
    rows, cols, *_ = *symbol.stack.shape[len(symbol.indices) :], ONE, ONE
    return rows, cols


def _structure(symbol: Symbol) -> str:
    x = symbol.letter
    return f" ({x.kind})" if x and x.kind is not Kind.GENERAL and symbol.stack.cols != ONE else ""


def _definition(writing: Writing, symbol: Symbol) -> Node | None:
    """The author's own definitions, and the stacks that the engine had to name. Kernels come later."""
    is_later = writing.record.stationarity and symbol.role is Role.KERNEL
    is_engines = any(
        d.letter.name == symbol.name and (d.is_introduced or d.use is Use.CENTRING)
        for d in writing.folding.abbreviations
    )
    if symbol.role not in (Role.DEFINED, Role.KERNEL) or symbol.is_new or is_later or is_engines:
        return None
    if symbol.is_introduced:
        # The diagonal of a kernel matrix is written as its entries.
        if symbol.letter and writing.raising.phrasing.is_diagonal_of_a_kernel(symbol.letter):
            return None
        if symbol.stacks and not writing.record.stationarity:
            return None
        return Relation(symbol.entry, writing.raising.definition(symbol))
    assert symbol.definition
    return Relation(_entry(symbol), symbol.definition)


def _assumptions(writing: Writing, has_witness: bool) -> Iterator[Block]:
    assumptions = writing.problem.assumptions
    equations = [relation for relation in assumptions if relation.operator is Sense.EQUAL]
    others = [relation for relation in assumptions if relation.operator is not Sense.EQUAL]
    if writing.options.brief:
        others, equations = list(assumptions), []
    if others or equations:
        for_every = ", for all values of the indices" if any(map(free_indices, others)) else ""
        yield say("Throughout", for_every, ", " * bool(others), listed(others), "." * (not equations))
    if equations:
        yield say("and" * bool(others))
        rows = (writing.assumption(n, relation) for n, relation in enumerate(equations, 1))
        yield Equations([replace(row, ranges=writing.ranges(row.equation)) for row in rows])
    if not has_witness:
        yield say("No small example was found in which all hypotheses hold, so it is not known that they can.")


def maps_section(writing: Writing, findings: Findings) -> Iterator[Block]:
    if findings.maps or findings.residues:
        yield Heading("Feature maps" if findings.maps else "Requirements")
    for induced in findings.maps:
        is_kernel = writing.scope.symbols.get(induced.name) is not None
        opening: list[Inline] = (
            ["The maps of ", Name(induced.name), " land in one space, "]
            if is_kernel
            else ["The map ", Name(induced.name), " lands in "]
        )
        yield say(opening, Membership((), (induced.space, ONE)), ", and induce" + "s" * (not is_kernel) + " the kernel")
        yield Equations([writing.numbered(f"induced:{induced.name}", induced.equation)])
        if said := [_HEDGES[own] + name for name, own in induced.outcomes.items() if own in _HEDGES]:
            yield say("With the same points on both sides, it is ", listed(said), ".")
    for residue in findings.residues:
        relation = residue.question.claim.relation
        own = residue.question.presumed
        opening = ["Where ", *listed(own), ", the equation "] if own else ["The equation "]
        if residue.remainder is None:
            yield say(opening, relation, " always holds.")
        else:
            yield say(opening, relation, " holds exactly when")
            yield Equations([writing.numbered(f"when:{residue.question.claim.name}", residue.remainder.relation)])
