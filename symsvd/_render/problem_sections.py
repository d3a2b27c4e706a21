"""The sections that restate the problem: what is declared and assumed, the objective, and given feature maps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from symsvd._checker.algebra import ONE
from symsvd._language.scope import Symbol
from symsvd._language.tree import Call, Name, Node, Relation, free_indices, walk
from symsvd._render.document import Block, Equations, Heading, Inline, Range, Row, Space, listed, say
from symsvd._render.writing import Writing

_SENSES = {
    "minimize": "The problem is to minimise",
    "maximize": "The problem is to maximise",
    "stationary": "The problem is to find the stationary points of",
}


def problem_section(writing: Writing) -> Iterator[Block]:
    problem = writing.problem
    yield from (say(list(note)) for note in problem.notes)
    yield from (say("Source: ", list(source)) for source in problem.sources)
    yield Heading("Problem")
    yield say(*_declarations(writing))
    definitions = [Row(own) for symbol in writing.scope.symbols.values() if (own := _definition(writing, symbol))]
    if definitions:
        yield say("Define")
        yield Equations(definitions)
    if problem.objective:
        objective = problem.objective
        is_index = writing.notation == "index"
        yield say(_SENSES[objective.sense])
        value = objective.expression if is_index else writing.value(objective.poly)
        yield Equations([writing.numbered("objective", Relation(Name(objective.name), value))])
        if problem.constraints:
            has_indices = is_index and any(c.multiplier.indices for c in problem.constraints)
            yield say("subject to, for all values of the indices," if has_indices else "subject to")
            yield Equations(
                [
                    Row(c.relation if is_index else writing.raising.equation(c.left, c.right, "matrix"))
                    for c in problem.constraints
                ]
            )
        if objective.sense != "stationary":
            yield say("What follows holds at every stationary point, whether or not it is an extremum.")
    yield from _assumptions(writing)


def _declarations(writing: Writing) -> list[Inline | list[Inline]]:
    scope, parts = writing.scope, list[Inline | list[Inline]]()
    ranges = [Range(tuple(scope.indices_on(space)), space) for space in dict.fromkeys(scope.indices.values())]
    if ranges:
        parts += ["Indices run over ", listed(ranges), ". "]
    roles = {
        ("parameter", "data"): "known value",
        ("feature",): "feature map",
        ("variable",): "variable",
    }
    for own, noun in roles.items():
        symbols = [s for s in scope.symbols.values() if s.role in own and "#" not in s.name]
        groups = groupby(symbols, lambda s: (_entry_shape(s), _structure(s)))
        items: list[Inline | list[Inline]] = [
            [Space(tuple(map(_entry, group)), shape), note] for (shape, note), group in groups
        ]
        if items:
            parts += [f"The {noun}s are " if symbols[1:] else f"The {noun} is ", listed(items), ". "]
    stacks = [s for s in scope.symbols.values() if s.call and "#" not in s.name and not s.is_introduced]
    if stacks:
        names = listed(Name(s.name) for s in stacks)
        parts += ["The rows of ", names, " are the transposes of ", listed(map(_entry, stacks)), ". "]
    if any(s.indices and s.role in ("variable", "data") for s in scope.symbols.values()):
        parts.append("A name without its index is the stack of its values, one to a row. ")
    written = [node for symbol in scope.symbols.values() if symbol.definition for node in walk(symbol.definition)]
    has_tables = any(len(s.indices) == 2 and s.role != "kernel" for s in scope.symbols.values())
    if has_tables or any(isinstance(node, Call) and node.function in ("row", "col") for node in written):
        parts.append("The functions row and col give a row and a column of a matrix, both as column vectors.")
    return parts


def _entry(symbol: Symbol) -> Node:
    if symbol.call:
        return Call(symbol.call[0], (Name(symbol.call[1], symbol.indices),))
    return Name(symbol.name, symbol.indices)


def _entry_shape(symbol: Symbol) -> tuple[str, str]:
    rows, cols, *_ = *symbol.stack.shape[len(symbol.indices) :], ONE, ONE
    return rows, cols


def _structure(symbol: Symbol) -> str:
    x = symbol.letter
    return f" ({x.kind})" if x and x.kind != "general" and symbol.stack.cols != ONE else ""


def _definition(writing: Writing, symbol: Symbol) -> Node | None:
    """The author's own definitions, and the stacks that the engine had to name. Kernels come later."""
    is_later = writing.record.stationarity and symbol.role == "kernel"
    is_engines = any(d.is_introduced and d.letter.name == symbol.name for d in writing.record.definitions)
    if symbol.role not in ("defined", "kernel") or "#" in symbol.name or is_later or is_engines:
        return None
    if symbol.is_introduced:
        assert symbol.letter
        if symbol.call and not writing.record.stationarity:
            return None
        value = symbol.definition or writing.value(writing.problem.functions.fresh[symbol.letter].arguments[0])
        return Relation(Name(symbol.name, symbol.indices), value)
    assert symbol.definition
    return Relation(_entry(symbol), symbol.definition)


def _assumptions(writing: Writing) -> Iterator[Block]:
    assumptions = writing.problem.assumptions()
    equations = [relation for relation in assumptions if relation.operator == "="]
    others = [relation for relation in assumptions if relation.operator != "="]
    if assumptions or not writing.record.has_witness:
        yield Heading("Assumptions")
    for_every = ", for all values of the indices" if any(map(free_indices, assumptions)) else ""
    if others or equations:
        yield say(
            "Throughout",
            for_every,
            ", " * bool(others),
            listed(others),
            ", and" if others and equations else "",
            "." * (not equations),
        )
    if equations:
        yield Equations([writing.assumption(n, relation) for n, relation in enumerate(equations, 1)])
    if not writing.record.has_witness:
        yield say("No small example was found in which all hypotheses hold, so it is not known that they can.")


def maps_section(writing: Writing) -> Iterator[Block]:
    record = writing.record
    if record.maps or record.requirements:
        yield Heading("Feature maps" if record.maps else "Requirements")
    for induced in record.maps:
        is_kernel = writing.scope.symbols.get(induced.name) is not None
        opening: list[Inline] = (
            ["The maps of ", Name(induced.name), " land in one space, "]
            if is_kernel
            else ["The map ", Name(induced.name), " lands in "]
        )
        yield say(opening, Space((), (induced.space, ONE)), ", and induce" + "s" * (not is_kernel) + " the kernel")
        yield Equations([writing.numbered(f"induced:{induced.name}", induced.equation)])
    for requirement in record.requirements:
        relation = requirement.claim.equation.relation
        own = writing.problem.assumed_by(requirement.claim)
        opening = ["Where ", *listed(own), ", the equation "] if own else ["The equation "]
        if requirement.remainder is None:
            yield say(opening, relation, " always holds.")
        else:
            yield say(opening, relation, " holds exactly when")
            yield Equations([writing.numbered(f"when:{requirement.claim.name}", requirement.remainder)])
