"""The errors that users see. Each names the place and the cause."""

from __future__ import annotations

from typing import NamedTuple

# Of a longer line, a message shows this many characters on each side of the fault.
_EXCERPT_REACH = 100


class SymsvdError(ValueError):
    """Bad input, or a request that symsvd refuses."""


class SolverError(SymsvdError):
    """The solver's input is unusable, or the problem has no solution for it."""


class Disagreement(SymsvdError):
    """Two routes to one result differ, so one of them has a fault."""


class Source(NamedTuple):
    """A text as it was typed, and what to call it in messages."""

    name: str
    text: str


class Span(NamedTuple):
    """A stretch of a source, by character offsets."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        """The line on which the span starts, counted from 1."""
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        """The column at which the span starts, counted from 1."""
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


class ProblemError(SymsvdError):
    """One or more faults in a problem's text. `line` and `column` locate the first."""

    def __init__(self, cause: str, span: Span, others: tuple[ProblemError, ...] = ()) -> None:
        super().__init__(cause, span, others)
        self.cause = cause
        self.line = span.line
        self.column = span.column
        self._span = span
        self._others = others

    def __str__(self) -> str:
        location = f"{self._span.source.name}:{self.line}:{self.column}"
        return "\n".join([f"{location}: {self.cause}", self._underlined_excerpt(), *map(str, self._others)])

    def _underlined_excerpt(self) -> str:
        """Quote the faulty line, or the part of a long one around the fault, with carets under the fault."""
        line = self._span.source.text.split("\n")[self.line - 1]
        start = max(0, self.column - _EXCERPT_REACH) if len(line) > _EXCERPT_REACH else 0
        excerpt = printable(line[start : start + 2 * _EXCERPT_REACH])
        indent = self.column - 1 - start
        fault_length = self._span.end - self._span.start
        caret_count = max(1, min(fault_length, len(excerpt) - indent))
        underline = " " * indent + "^" * caret_count
        return f"  {excerpt}\n  {underline}"


class PastLimit(ProblemError):
    """Text past a stated limit. Reading ends there, since going on could take as long again."""


class Undeclared(ProblemError):
    """A name that is used and was never declared."""

    name = ""

    def with_name(self, name: str) -> Undeclared:
        """Record which name is undeclared, and return this error."""
        self.name = name
        return self


def combine_errors(errors: list[ProblemError]) -> ProblemError:
    """Combine the errors into one that reports them all, in the order of the text."""
    first, *later = sorted(errors, key=lambda error: (error.line, error.column))
    return ProblemError(first.cause, first._span, tuple(later))


def command_message(error: SymsvdError) -> str:
    """Write an error as the command prints it: a located one starts with its file, and any other with "symsvd"."""
    return str(error) if isinstance(error, ProblemError) else f"symsvd: {error}"


def printable(text: str) -> str:
    """Put a space in place of each character that would steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
