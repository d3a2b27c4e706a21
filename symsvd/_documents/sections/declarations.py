"""Introduces the names of a problem: the ranges of indices, the shapes of values, and the author's definitions."""

from __future__ import annotations

from itertools import groupby

from symsvd._checker.letters import Kind
from symsvd._checker.spaces import ONE, Shape
from symsvd._documents.definitions import symbols_to_define
from symsvd._documents.document import Membership, Paragraph, Range
from symsvd._documents.prose import Phrase, by_count, clause, listed, say
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Findings
from symsvd._model.abbreviations import Use
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax.tree import Node, Relation, Transpose

_ROLES_BY_NOUN = {
    "known value": (Role.PARAMETER, Role.DATA),
    "feature map": (Role.FEATURE,),
    "variable": (Role.VARIABLE,),
}


def declarations(writing: Writing) -> Paragraph:
    """Say what the indices run over, which shape each name has, and how stacks are formed."""
    scope = writing.scope
    ranges = [Range(tuple(scope.indices_on(space)), space) for space in dict.fromkeys(scope.indices.values())]
    sentences = clause("Indices run over ", ranges, ". ")
    for noun, roles in _ROLES_BY_NOUN.items():
        symbols = [symbol for symbol in scope.symbols.values() if symbol.role in roles and not symbol.is_new]
        subject = by_count(symbols, f"The {noun} is ", f"The {noun}s are ")
        sentences += clause(subject, _memberships(symbols), ". ")
    return say(sentences, _stacks(scope))


def _memberships(symbols: list[Symbol]) -> list[Phrase]:
    """Give the shapes of the symbols. Neighbours of one shape and structure share a statement."""
    groups = groupby(symbols, lambda symbol: (_entry_shape(symbol), _structure(symbol)))
    return [[Membership(tuple(map(_entry, alike)), shape), structure] for (shape, structure), alike in groups]


def _stacks(scope: Scope) -> Phrase:
    """Explain the stacks of feature maps, and the names that are written without their index."""
    symbols = scope.symbols.values()
    sentences: Phrase = []
    stacks = [symbol for symbol in symbols if symbol.stack_of and not symbol.is_new and not symbol.is_introduced]
    if stacks:
        names = listed(stack.at() for stack in stacks)
        rows = listed(Transpose(_entry(stack)) for stack in stacks)
        sentences += ["The rows of ", *names, " are ", *rows, ". "]
    if any(symbol.indices and symbol.role in (Role.VARIABLE, Role.DATA) for symbol in symbols):
        index = "the index of its points" if scope.families else "its index"
        sentences.append(f"A name without {index} is the stack of its values, one to a row. ")
    return sentences


def _entry(symbol: Symbol) -> Node:
    """Write a symbol at its indices: `e_i` for the stack `e`, and `phi(x_i)` for `Phi`."""
    return symbol.row_at(symbol.indices) if symbol.stack_of else symbol.entry


def _entry_shape(symbol: Symbol) -> Shape:
    """Return the shape of a symbol at its indices. Each index takes one axis from the front of the stack's shape."""
    axes_left = symbol.stack.shape[len(symbol.indices) :]
    rows, cols, *_ = (*axes_left, ONE, ONE)
    return rows, cols


def _structure(symbol: Symbol) -> str:
    """Name the structure of a matrix, as in " (symmetric)", if it has one."""
    letter = symbol.letter
    if letter and letter.kind is not Kind.GENERAL and symbol.stack.cols != ONE:
        return f" ({letter.kind})"
    return ""


def opening_definitions(writing: Writing, findings: Findings) -> list[Relation]:
    """List the definitions that stand before the problem. Those that use a kernel wait until it is defined."""
    definitions = [
        _definition(writing.within(scope), symbol)
        for symbol, scope in symbols_to_define(writing.record, findings)
        if not _uses_a_kernel(writing, symbol)
    ]
    return [definition for definition in definitions if definition]


def definitions_in_kernels(writing: Writing) -> list[Relation]:
    """List the author's definitions that use a kernel."""
    symbols = [symbol for symbol in writing.scope.symbols.values() if _uses_a_kernel(writing, symbol)]
    definitions = [_definition(writing, symbol) for symbol in symbols]
    return [definition for definition in definitions if definition]


def _uses_a_kernel(writing: Writing, symbol: Symbol) -> bool:
    if not symbol.definition or symbol.name not in writing.scope.symbols:
        return False
    other_kernels = {kernel.letter.name for kernel in writing.folding.used_as(Use.KERNEL)} - {symbol.name}
    return bool(writing.scope.mentioned([symbol.definition]) & other_kernels)


def _definition(writing: Writing, symbol: Symbol) -> Relation | None:
    """Write a definition of the author's, or of a stack that the engine had to name. For other symbols return None."""
    if symbol.role not in (Role.DEFINED, Role.KERNEL) or symbol.is_new or _is_defined_later(writing, symbol):
        return None
    if not symbol.is_introduced:
        assert symbol.definition
        return Relation(_entry(symbol), symbol.definition)
    # The diagonal of a kernel matrix is written as its entries, and needs no name.
    if symbol.letter and writing.checked_printer.builder.is_diagonal_of_a_kernel(symbol.letter):
        return None
    if symbol.stack_of and not writing.record.stationarity:
        return None
    return Relation(symbol.entry, writing.checked_printer.definition(symbol))


def _is_defined_later(writing: Writing, symbol: Symbol) -> bool:
    """Tell whether the elimination or the dual defines the symbol, as they do kernels and centring matrices."""
    if writing.record.stationarity and symbol.role is Role.KERNEL:
        return True
    return any(
        abbreviation.letter.name == symbol.name and (abbreviation.is_introduced or abbreviation.use is Use.CENTRING)
        for abbreviation in writing.folding.abbreviations
    )
