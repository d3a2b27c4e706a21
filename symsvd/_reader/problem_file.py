"""Reads a whole problem file, statement by statement, and reports all its faults together."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

from symsvd import _limits
from symsvd._checker.spaces import Space
from symsvd._errors import ProblemError, Source, Span, SymsvdError
from symsvd._model.builder.builder import Description, ProblemBuilder, with_families_as_needed
from symsvd._model.builder.draft import Outline
from symsvd._model.claims import claims_of, lower_claim
from symsvd._model.problem import Problem, Prose, Question, Stance
from symsvd._model.scope import Scope
from symsvd._model.usual_lagrangian import usual_lagrangian
from symsvd._reader.claims import read_claim
from symsvd._reader.formulas import read_prose, vocabulary_of
from symsvd._reader.min_variables import remarks_on_the_list
from symsvd._reader.statements import StatementReader
from symsvd._syntax.cursor import Vocabulary
from symsvd._syntax.grammar import parse_claim, parse_statement
from symsvd._syntax.lines import NOTATION, QuotedText, StatementText, split_statements
from symsvd._syntax.raw import (
    ConstraintLine,
    Declaration,
    DefinitionKeyword,
    DefinitionLine,
    FeatureLine,
    Letters,
    ObjectiveLine,
    StatementLine,
    ValuesLine,
)
from symsvd._syntax.spelling import spelling_of
from symsvd._syntax.tree import Sense

_LINE_ENDS = re.compile("\r\n?|[\u2028\u2029\x85\x0b\x0c]")
_DECLARES_NOTHING = re.compile(r"\s*(prove|refute|when|assume)\b", re.IGNORECASE)


def read_problem(name: str, text: str) -> Problem:
    """Read the text of a problem file. `name` is what messages call the file.

    The text may be read several times, as families are discovered. The first reading has none. The file is read again
    whenever an index turns out to need a family, and to try families that may suit the derivation better.
    """
    return with_families_as_needed(partial(_read, _source(name, text)))


def read_with_stacks(problem: Problem) -> Problem:
    """Read a problem again without families, so that a name with no index is the stack of all its values."""
    return _read(problem.source, frozenset())


def read_questions(problem: Problem, scope: Scope, text: str, stance: Stance) -> list[Question]:
    """Read a claim that is not in the file. A chain of equalities gives several."""
    source = _source("<claim>", text)
    scope = scope.child()
    statement = parse_claim(Span(source, 0, len(source.text)), vocabulary_of(scope), stance)
    stated = read_claim(statement, scope, usual_lagrangian(scope, problem))
    return [lower_claim(claim, scope.child()) for claim in claims_of(stated, scope, taken=None)]


def _source(name: str, text: str) -> Source:
    """Check the length of the text, drop a byte order mark, and make every line end a newline."""
    if len(text) > _limits.FILE_CHARACTERS:
        raise SymsvdError(f"{name} passes the limit on file size, {_limits.FILE_CHARACTERS:,} characters")
    return Source(name, _LINE_ENDS.sub("\n", text.removeprefix("\ufeff")))


def _read(source: Source, families: frozenset[Space]) -> Problem:
    """Read the file once. An index whose range is among `families` picks a member, and any other is an axis."""
    entries = list(split_statements(source))
    texts = [entry for entry in entries if isinstance(entry, QuotedText)]
    statements = [entry for entry in entries if not isinstance(entry, ProblemError | QuotedText)]
    builder = ProblemBuilder(source, families, cache(partial(_outline, statements)))
    notation_samples = [text.span.text for text in texts if text.keyword == NOTATION]
    builder.scope.spelling = spelling_of(notation_samples or [code for _, code in statements])

    min_variables: Sequence[Declaration] = ()
    follows_constraints = False
    for entry in entries:
        if isinstance(entry, ProblemError):
            builder.faults.errors.append(entry)
        elif not isinstance(entry, QuotedText):
            span, code = entry
            with builder.faults.noted(partial(_names_meant_to_be_declared, code, builder.scope)):
                statement = parse_statement(span, code, vocabulary_of(builder.scope), follows_constraints)
                follows_constraints = statement.opens_constraints
                StatementReader(builder, statement).read()
                min_variables = next(
                    (line.variables for line in statement.lines if isinstance(line, ObjectiveLine)), min_variables
                )

    description = None
    if not builder.faults.errors:
        with builder.faults.noted():
            builder.add_implied_constraints()
            description = _description(builder.scope, texts, min_variables)
    return builder.build(description)


def _description(scope: Scope, texts: Sequence[QuotedText], min_variables: Sequence[Declaration]) -> Description:
    """Collect the last title, the notes, the sources, and any remarks on the variables listed under `min`."""

    def prose(keyword: str) -> tuple[Prose, ...]:
        return tuple(read_prose(scope, text.span) for text in texts if text.keyword == keyword)

    remarks = tuple(remarks_on_the_list(scope, min_variables))
    titles = prose("title")
    return Description(titles[-1] if titles else (), prose("note"), prose("source"), remarks)


def _outline(statements: Sequence[StatementText]) -> Outline:
    """Skim the whole file, before any name is known. A statement that does not parse is passed over."""
    lines: list[StatementLine] = []
    for span, code in statements:
        with suppress(ProblemError):
            lines += parse_statement(span, code, Vocabulary(), follows_constraints=True).lines
    words = [word for line in lines for word in _words_declared_by(line)]
    return Outline(
        names=frozenset(word.written.partition("_")[0] for word in words if word),
        has_lagrangian=any(
            isinstance(line, DefinitionLine) and line.keyword is DefinitionKeyword.LAGRANGIAN for line in lines
        ),
        has_inequalities=any(map(_has_inequality, lines)),
    )


def _words_declared_by(line: StatementLine) -> list[Letters | None]:
    match line:
        case ValuesLine():
            return [declaration.name for declaration in line.declarations]
        case FeatureLine():
            return [line.stack, *(head.name for head in line.heads)]
        case DefinitionLine():
            return [line.head.name]
        case ConstraintLine():
            return [line.label]
    return []


def _has_inequality(line: StatementLine) -> bool:
    """Tell whether the line bounds a variable, or is a constraint other than a single equation."""
    if isinstance(line, ValuesLine):
        return line.keyword == "variable" and any(declaration.bounds for declaration in line.declarations)
    return isinstance(line, ConstraintLine) and line.relation.operators != (Sense.EQUAL,)


def _names_meant_to_be_declared(code: str, scope: Scope) -> set[str]:
    """Guess the names that a faulty statement would have declared, stacks of feature maps included."""
    if _DECLARES_NOTHING.match(code):
        return set()
    left_side = re.split("[=:]", code)[0]
    names = {scope.split(word)[0] for word in re.findall(r"\w+", left_side)}
    return names | {name.capitalize() for name in names} | {name.partition("_")[0] for name in names}
