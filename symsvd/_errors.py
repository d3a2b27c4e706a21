"""The errors that users see. Each names the place and the cause."""

from __future__ import annotations

from typing import NamedTuple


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
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


_WIDEST_EXCERPT = 100


class ProblemError(SymsvdError):
    """One or more faults in a problem's text. `line` and `column` locate the first."""

    def __init__(self, cause: str, span: Span, others: tuple[ProblemError, ...] = ()) -> None:
        super().__init__(cause, span, others)
        self.cause, self._span, self._others = cause, span, others
        self.line, self.column = span.line, span.column

    def __str__(self) -> str:
        line = self._span.source.text.split("\n")[self.line - 1]
        first = max(0, self.column - _WIDEST_EXCERPT) if len(line) > _WIDEST_EXCERPT else 0
        excerpt = printable(line[first : first + 2 * _WIDEST_EXCERPT])
        offset = self.column - 1 - first
        width = max(1, min(self._span.end - self._span.start, len(excerpt) - offset))
        own = (
            f"{self._span.source.name}:{self.line}:{self.column}: {self.cause}\n"
            f"  {excerpt}\n  {' ' * offset}{'^' * width}"
        )
        return "\n".join([own, *map(str, self._others)])


class PastLimit(ProblemError):
    """Text past a stated limit. Reading ends there, since going on could take as long again."""


class Undeclared(ProblemError):
    """A name that is used and was never declared."""

    name = ""

    def of(self, name: str) -> Undeclared:
        self.name = name
        return self


def together(errors: list[ProblemError]) -> ProblemError:
    """One error that reports all of them, in the order of the text."""
    first, *rest = sorted(errors, key=lambda error: (error.line, error.column))
    return ProblemError(first.cause, first._span, tuple(rest))


def reported(error: SymsvdError) -> str:
    """As the command prints it: a located error starts with its file, and any other with the command's name."""
    return str(error) if isinstance(error, ProblemError) else f"symsvd: {error}"


def printable(text: str) -> str:
    """The text with a space for each character that would steer a terminal."""
    return "".join(c if c.isprintable() else " " for c in text)
