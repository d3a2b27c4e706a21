"""Reads mathematics that states nothing about the problem: a formula by itself, or one in a title or a note."""

from __future__ import annotations

import re

from symsvd._errors import ProblemError, Span, printable
from symsvd._model.problem import Prose
from symsvd._model.resolve import Resolver
from symsvd._model.scope import Scope
from symsvd._syntax.cursor import Vocabulary
from symsvd._syntax.grammar import parse_formula
from symsvd._syntax.raw import RawRelation
from symsvd._syntax.tree import Name, Node

_BETWEEN_DOLLARS = re.compile(r"(?<!\\)\$([^$]+)\$")
_ESCAPED = re.compile(r'\\([$"])')


def vocabulary_of(scope: Scope) -> Vocabulary:
    """Let the parser ask which words are in use, and which of them are values."""
    return Vocabulary(lambda word: scope.what_is(word) is not None, lambda word: word in scope.symbols)


def read_formula(scope: Scope, span: Span) -> Node:
    """Read an expression or one relation as a tree. The scope stays as it is."""
    scope = scope.child()
    statement, parsed = parse_formula(span, vocabulary_of(scope))
    resolver = Resolver(scope, statement)
    if not isinstance(parsed, RawRelation):
        return resolver.expression(parsed)
    relations = resolver.relations(parsed)
    if len(relations) > 1:
        raise ProblemError("one relation is expected here", span)
    return relations[0]


def read_prose(scope: Scope, span: Span) -> Prose:
    """Split a text into words and formulas. Between dollar signs, what does not read as a formula stays text."""
    parts: list[str | Node] = []
    end_of_last = 0
    for stretch in _BETWEEN_DOLLARS.finditer(span.text):
        inside = Span(span.source, span.start + stretch.start(1), span.start + stretch.end(1))
        formula = _formula_if_any(scope, inside)
        if formula is not None:
            parts += [_unescaped(span.text[end_of_last : stretch.start()]), formula]
            end_of_last = stretch.end()
    parts.append(_unescaped(span.text[end_of_last:]))
    return tuple(part for part in parts if part != "")


def _unescaped(text: str) -> str:
    return printable(_ESCAPED.sub(r"\1", text))


def _formula_if_any(scope: Scope, span: Span) -> Node | None:
    """Read the text as a formula or as a function's bare name. Return None if it is neither."""
    if span.text in scope.functions:
        return Name(span.text)
    try:
        return read_formula(scope, span)
    except ProblemError:
        return None
