"""Splits a problem file into its statements, each of which may go on over several lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from symsvd._errors import ProblemError, Source, Span

# These keywords take text between quotes, and no mathematics.
TEXT_KEYWORDS = "title", "note", "source"
# This is only a keyword before a quote, since a file may have declared it as a name.
NOTATION = "notation"
KEYWORDS = (
    *TEXT_KEYWORDS,
    *("index", "parameter", "data", "variable", "feature", "let", "assume"),
    *("minimize", "maximize", "stationary", "subject to", "kernel", "eigenvalue", "model", "lagrangian"),
    *("prove", "refute", "when"),
)

_TEXT_KEYWORD = re.compile(r"(?i)\s*(title|note|source|notation(?=\s*[\"“„«”]))\b(?!\s*:)\s*")
_QUOTED_TEXT = re.compile(r'["“„«”](.*?)(?<!\\)["”“»]\s*(?:#.*)?')
_STARTS_WITH_KEYWORD = re.compile(rf"(?i)\s*(?:{'|'.join(KEYWORDS)})\s+[\w\"]")
# A connective is `+`, `-`, `=`, `given` or `assuming`. It joins its line to the line on its open side.
_STARTS_WITH_CONNECTIVE = re.compile(r"(?i)(?:[\s&]|\\q?quad)*(?:[-+=−–—]|(?:given|assuming)\b(?!\s*[:_]))")
_ENDS_WITH_CONNECTIVE = re.compile(r"(?i)(?:[+=]|[-−]|\bgiven|\bassuming)$")
# This many characters at the end of a line hold the longest connective, and the character before it.
_CONNECTIVE_REACH = 10
_STARTS_WITH_MATRIX = re.compile(r"\s*(?:\\begin\{\w*matrix\}|\\left[\[(])")
_ENDS_WITH_MATRIX = re.compile(r"(?:\\end\{\w*matrix\}|\\right[\])])$")
_HYPOTHESIS_WORD = re.compile(r"(?i)\b(?:given|assuming)\b")


class QuotedText(NamedTuple):
    """A `title`, `note`, `source` or `notation`. The span is what stands between the quotes."""

    keyword: str
    span: Span


class StatementText(NamedTuple):
    """The lines of one statement. In `text` the comments are blanked, so its offsets are those of the span."""

    span: Span
    text: str


def split_statements(source: Source) -> Iterator[QuotedText | StatementText | ProblemError]:
    """Yield the statements of a file in order. A fault is yielded too, so that the rest can still be read."""
    lines = source.text.split("\n")
    code_lines = [_blank_comment(line) for line in lines]
    line_starts = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def span_of_lines(first: int, last: int) -> Span:
        return Span(source, line_starts[first], line_starts[last] + len(lines[last]))

    first = 0
    while first < len(lines):
        last = first
        if keyword := _TEXT_KEYWORD.match(lines[first]):
            yield _quoted_text(keyword, span_of_lines(first, last))
        elif code_lines[first].strip():
            last = _last_line_of_statement(code_lines, first)
            yield StatementText(span_of_lines(first, last), "\n".join(code_lines[first : last + 1]))
        first = last + 1


def _blank_comment(line: str) -> str:
    code, _, _ = line.partition("#")
    return code.ljust(len(line))


def _quoted_text(keyword_match: re.Match[str], line: Span) -> QuotedText | ProblemError:
    """Find the text between the quotes that must follow the keyword."""
    keyword = keyword_match[1].lower()
    quoted = _QUOTED_TEXT.fullmatch(keyword_match.string, keyword_match.end())
    if not quoted:
        rest_of_line = line._replace(start=min(line.start + keyword_match.end(), line.end))
        return ProblemError(f'{keyword} takes text between double quotes, on one line: "…"', rest_of_line)
    start, end = quoted.span(1)
    return QuotedText(keyword, Span(line.source, line.start + start, line.start + end))


def _last_line_of_statement(code_lines: list[str], first: int) -> int:
    """Find the last line of the statement that starts on line `first`. Blank lines do not end a statement."""
    statement = _OpenStatement()
    last = first
    for number in range(first, len(code_lines)):
        line = code_lines[number]
        if not line.strip():
            continue
        if number > first and not statement.is_continued_by(line):
            break
        statement.add(line)
        last = number
    return last


class _OpenStatement:
    """What the lines of a statement so far tell about whether it goes on."""

    def __init__(self) -> None:
        self._last_line = ""
        self._open_brackets = 0
        self._has_equals_sign = False
        self._has_hypotheses = False

    def add(self, line: str) -> None:
        self._last_line = line.rstrip()
        self._open_brackets += sum(map(line.count, ("(", "[", "{", r"\begin")))
        self._open_brackets -= sum(map(line.count, (")", "]", "}", r"\end")))
        if "=" in line:
            self._has_equals_sign = True
        if _HYPOTHESIS_WORD.search(line):
            self._has_hypotheses = True

    def is_continued_by(self, line: str) -> bool:
        if _STARTS_WITH_KEYWORD.match(line):
            return False
        return self._is_unfinished() or self._is_next_matrix(line) or bool(_STARTS_WITH_CONNECTIVE.match(line))

    def _is_unfinished(self) -> bool:
        """Tell whether a bracket is open, or the last line ends in a connective, or in a comma among hypotheses."""
        if self._open_brackets > 0 or _ENDS_WITH_CONNECTIVE.search(self._last_line[-_CONNECTIVE_REACH:]):
            return True
        return self._has_hypotheses and self._last_line.endswith(",")

    def _is_next_matrix(self, line: str) -> bool:
        """Tell whether the line holds the next factor on the left side of a block system."""
        if self._has_equals_sign:
            return False
        return bool(_ENDS_WITH_MATRIX.search(self._last_line) and _STARTS_WITH_MATRIX.match(line))
