"""Writes a document as text for a terminal. Its mathematics is in the problem language."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from symsvd._documents import document as doc
from symsvd._model.problem import Aim
from symsvd._syntax.printer import text

_WIDTH = 100
# The reasons of a chain are aligned behind its longest value, but not behind one that reaches this column.
_LAST_REASON_COLUMN = 80
_NUMBER_WIDTH = 6
_DISPLAY_INDENT = " " * 8
_STEP_INDENT = " " * 4
# It stands for the spaces in a formula until the lines are wrapped, so that no formula is broken.
_UNBREAKABLE_SPACE = "\0"
_ALGORITHM_WORDS = {r"\gets": "<-", r"\mathbf{given}": "given", r"\mathbf{return}": "return"}


def write_text(document: doc.Document) -> str:
    writer = _TextWriter(document.equation_numbers())
    title = writer.inlines(document.title)
    lines = [title, "=" * len(title), *writer.blocks(document.blocks)]
    return "\n".join(line.rstrip() for line in lines).replace(_UNBREAKABLE_SPACE, " ") + "\n"


def plain_mathematics(part: doc.Mathematics) -> str:
    """Write a piece of mathematics as a problem file would."""
    if isinstance(part, doc.Typeset):
        return _ALGORITHM_WORDS[part.latex]
    if isinstance(part, doc.Range):
        return f"{', '.join(part.indices)} in 1..{part.space.written}"
    if isinstance(part, doc.Membership):
        reals = _reals(part)
        return f"{', '.join(map(text, part.names))} in {reals}" if part.names else reals
    return text(part)


def _reals(membership: doc.Membership) -> str:
    sizes = " x ".join(size.written for size in membership.sizes)
    if not sizes:
        return "R"
    return f"R^{sizes}" if sizes.isalnum() else f"R^({sizes})"


def _lead(lead: doc.Lead | None) -> str:
    if lead is None:
        return ""
    if lead.aim is None:
        return "subject to  "
    operator = "max" if lead.aim is Aim.MAXIMIZE else "min"
    return f"{operator} over {', '.join(map(text, lead.variables))}  "


def _wrapped(prose: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        prose, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


class _TextWriter:
    """Turns blocks into lines, given the number of each equation."""

    def __init__(self, numbers: dict[str, int]) -> None:
        self._numbers = numbers

    def inlines(self, parts: doc.Inlines) -> str:
        return "".join(map(self._inline, parts))

    def _inline(self, part: doc.Inline) -> str:
        if isinstance(part, str):
            return "-" if part == doc.EN_DASH else part
        if isinstance(part, doc.Ref):
            return f"({self._numbers[part.key]})"
        return plain_mathematics(part).replace(" ", _UNBREAKABLE_SPACE)

    def blocks(self, blocks: Iterable[doc.Block]) -> Iterator[str]:
        for block in blocks:
            yield from self._block(block)

    def _block(self, block: doc.Block) -> Iterator[str]:
        match block:
            case doc.Heading(heading):
                yield from ("", heading, "-" * len(heading))
            case doc.Paragraph(parts) | doc.Aside(parts):
                yield from _wrapped(self.inlines(parts))
            case doc.Equations(rows):
                yield from self._equations(rows)
            case doc.Chain():
                yield from self._chain(block)
            case doc.Values(equations):
                yield from _wrapped(",  ".join(map(self._inline, equations)), _DISPLAY_INDENT)
            case doc.Assertion():
                yield from self._assertion(block)
            case doc.Algorithm(lines, source):
                steps = source or f"\n{_STEP_INDENT}".join(map(self.inlines, lines))
                yield from textwrap.indent(steps, _STEP_INDENT).splitlines()

    def _margin(self, key: str | None) -> str:
        """Write the left margin of a displayed line, which holds its number if it has one."""
        number = f"({self._numbers[key]})" if key else ""
        return number.rjust(_NUMBER_WIDTH) + "  "

    def _equations(self, rows: Sequence[doc.Row]) -> Iterator[str]:
        premises = [text(row.premise) if row.premise else "" for row in rows]
        leads = [_lead(row.lead) for row in rows]
        premise_width = max(map(len, premises), default=0)
        lead_width = max(map(len, leads), default=0)
        for row, premise, lead in zip(rows, premises, leads, strict=True):
            implication = premise.ljust(premise_width) + "  =>  " if premise else ""
            ranges = "".join(f",  {plain_mathematics(index_range)}" for index_range in row.ranges)
            yield self._margin(row.key) + implication + lead.ljust(lead_width) + text(row.equation) + ranges

    def _chain(self, chain: doc.Chain) -> Iterator[str]:
        yield self._margin(chain.key) + text(chain.start)
        lines = [f"{_DISPLAY_INDENT}  = {text(link.value)}" for link in chain.links]
        reason_column = max((len(line) for line in lines if len(line) < _LAST_REASON_COLUMN), default=0)
        for line, link in zip(lines, chain.links, strict=True):
            yield f"{line.ljust(reason_column)}   {self.inlines(link.reason)}"

    def _assertion(self, assertion: doc.Assertion) -> Iterator[str]:
        verdict = "conditional" if assertion.is_conditional else assertion.standing.name.lower()
        yield ""
        yield f"[{verdict}] {assertion.name}"
        yield from self.blocks(assertion.body)
        if assertion.proof:
            yield "Proof."
            yield from self.blocks(assertion.proof)
