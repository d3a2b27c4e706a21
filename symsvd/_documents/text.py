"""The document as text for a terminal. Its mathematics is in the problem language."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from symsvd._documents import document as doc
from symsvd._syntax.printer import text

_WIDTH = 100
_KEEP_TOGETHER = "\0"
_PLAIN_WORDS = {r"\gets": "<-", r"\mathbf{given}": "given", r"\mathbf{return}": "return"}


def mathematics(part: doc.Mathematics) -> str:
    if isinstance(part, doc.Typeset):
        return _PLAIN_WORDS[part.latex]
    if isinstance(part, doc.Range):
        return f"{', '.join(part.indices)} in 1..{part.space.written}"
    if isinstance(part, doc.Membership):
        sizes = " x ".join(space.written for space in part.sizes)
        reals = f"R^{sizes}" if sizes.isalnum() else f"R^({sizes})" if sizes else "R"
        return f"{', '.join(map(text, part.names))} in {reals}" if part.names else reals
    return text(part)


def write_text(document: doc.Document) -> str:
    writer = _TextWriter(document.numbers())
    title = writer.inlines(document.title).replace(_KEEP_TOGETHER, " ")
    lines = [title, "=" * len(title), *(line for block in document.blocks for line in writer.block(block))]
    return "\n".join(line.rstrip() for line in lines).replace(_KEEP_TOGETHER, " ") + "\n"


def _lead(lead: doc.Lead | None) -> str:
    if lead is None or lead.aim is None:
        return "subject to  " if lead else ""
    return f"{lead.aim[:3]} over {', '.join(map(text, lead.variables))}  "


class _TextWriter:
    def __init__(self, numbers: dict[str, int]) -> None:
        self._numbers = numbers

    def inlines(self, parts: doc.Inlines) -> str:
        return "".join(map(self._inline, parts))

    def _inline(self, part: doc.Inline) -> str:
        if isinstance(part, str):
            return "-" if part == "–" else part
        if isinstance(part, doc.Ref):
            return f"({self._numbers[part.key]})"
        return mathematics(part).replace(" ", _KEEP_TOGETHER)

    def block(self, block: doc.Block) -> Iterator[str]:
        match block:
            case doc.Heading(heading):
                yield from ("", heading, "-" * len(heading))
            case doc.Paragraph(parts) | doc.Aside(parts):
                yield from textwrap.wrap(self.inlines(parts), _WIDTH, break_long_words=False, break_on_hyphens=False)
            case doc.Equations(rows):
                premises = [text(row.premise) if row.premise else "" for row in rows]
                leads = [_lead(row.lead) for row in rows]
                for row, premise, lead in zip(rows, premises, leads, strict=True):
                    label = f"({self._numbers[row.key]})" if row.key else ""
                    front = f"{premise:<{max(map(len, premises))}}  =>  " if premise else ""
                    ranges = "".join(f",  {mathematics(own)}" for own in row.ranges)
                    yield f"{label:>6}  {front}{lead:<{max(map(len, leads))}}{text(row.equation)}{ranges}"
            case doc.Chain(start, links, key):
                yield f"{f'({self._numbers[key]})' if key else '':>6}  {text(start)}"
                values = [f"          = {text(value)}" for value, _ in links]
                column = max((len(value) for value in values if len(value) < _WIDTH - 20), default=0)
                yield from (
                    f"{value:<{column}}   {self.inlines(reason)}"
                    for value, (_, reason) in zip(values, links, strict=True)
                )
            case doc.Values(equations):
                joined = ",  ".join(text(equation).replace(" ", _KEEP_TOGETHER) for equation in equations)
                yield from textwrap.wrap(
                    joined,
                    _WIDTH,
                    initial_indent=" " * 8,
                    subsequent_indent=" " * 8,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
            case doc.Assertion(standing, name, body, proof):
                yield from ("", f"[{'conditional' if block.is_conditional else standing.name.lower()}] {name}")
                yield from (line for part in body for line in self.block(part))
                if proof:
                    yield "Proof."
                yield from (line for part in proof for line in self.block(part))
            case doc.Algorithm(lines, source):
                steps = source or "\n    ".join(map(self.inlines, lines))
                yield from textwrap.indent(steps, " " * 4).splitlines()
