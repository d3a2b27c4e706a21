"""The document as Markdown whose mathematics GitHub renders."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from symsvd._documents import document as doc
from symsvd._documents.alignment import Aligner
from symsvd._documents.options import Options
from symsvd._documents.tex_math import typeset
from symsvd._printing.latex import TexPrinter


def escaped(text: str) -> str:
    # GitHub finds mathematics after it has undone backslash escapes, so a dollar sign needs an element.
    own = re.sub(r"([\\`*_\[\]<>#|~&!@]|(?<=\w):(?=[\w/])|(?<=www)\.)", r"\\\1", text)
    return own.replace("$", "<span>$</span>")


def write_markdown(document: doc.Document, printer: TexPrinter, options: Options) -> str:
    document = document.for_a_paper()
    writer = _MarkdownWriter(printer, document.numbers(), options.text_width)
    parts = [
        "\n".join(f"<!-- {line} -->" for line in (doc.MARK, options.remark) if line),
        "# " + writer.inlines(document.title),
    ]
    return "\n\n".join(parts + [part for block in document.blocks for part in writer.block(block)]) + "\n"


class _MarkdownWriter:
    def __init__(self, printer: TexPrinter, numbers: dict[str, int], text_width: float) -> None:
        self._aligner = Aligner(printer, text_width)
        self._printer, self._numbers, self._counts = printer, numbers, Counter[doc.Standing]()

    def inlines(self, parts: doc.Inlines) -> str:
        merged: list[doc.Inline] = []
        for part in parts:
            part = f"({self._numbers[part.key]})" if isinstance(part, doc.Ref) else part
            if isinstance(part, str) and merged and isinstance(merged[-1], str):
                merged[-1] += part
            else:
                merged.append(part)
        return "".join(
            escaped(p) if isinstance(p, str) else self._mathematics(p) for p in merged if not isinstance(p, doc.Ref)
        ).strip()

    def _mathematics(self, part: doc.Mathematics) -> str:
        return f"$`{_for_github(typeset(self._printer, part))}`$"

    def _display(self, rows: list[list[str]], notes: list[str]) -> str:
        ends = [f" && {note}" if note else "" for note in notes]
        body = " \\\\\n".join(" \\\\\n".join(row) + end for row, end in zip(rows, ends, strict=True))
        return f"```math\n\\begin{{aligned}}\n{_for_github(body)}\n\\end{{aligned}}\n```"

    def block(self, block: doc.Block) -> Iterator[str]:
        match block:
            case doc.Heading(heading):
                yield "## " + escaped(heading)
            case doc.Paragraph(parts):
                # These would start a list or a rule.
                yield re.sub(r"^(\d+(?=[.)])|(?=[-+=]))", r"\1\\", self.inlines(parts))
            case doc.Equations(rows):
                yield self._display(
                    self._aligner.rows(rows), [self._note([doc.Ref(r.key)] if r.key else []) for r in rows]
                )
            case doc.Chain(start, links, key):
                notes = [self._note(reason) for _, reason in links] or [""]
                notes[-1] += r" \quad " + self._note([doc.Ref(key)]) if key else ""
                yield self._display(self._aligner.chain(start, [value for value, _ in links]), notes)
            case doc.Values(equations):
                yield ", ".join(map(self._mathematics, equations)) + "."
            case doc.Assertion(standing, _, body, proof, is_named):
                self._counts[standing] += 1
                yield f"**{standing.value} {self._counts[standing]}**" + f" ({escaped(block.caption)})" * is_named + "."
                yield from (part for own in body for part in self.block(own))
                if proof:
                    yield from ("*Proof.*", *(part for own in proof for part in self.block(own)), "∎")
            case doc.Algorithm((head, *steps)):
                yield "> " + self.inlines(head) + "\n>\n" + "\n".join(f"> 1. {self.inlines(step)}" for step in steps)

    def _note(self, reason: doc.Inlines) -> str:
        """As mathematics."""
        parts = (f"({self._numbers[part.key]})" if isinstance(part, doc.Ref) else part for part in reason)
        return "".join(
            f"\\text{{{''.join(map(str, own)).replace('_', ' ')}}}" if is_text else "".join(map(self._typeset, own))
            for is_text, own in groupby(parts, lambda part: isinstance(part, str))
        )

    def _typeset(self, part: str | doc.Mathematics) -> str:
        return part if isinstance(part, str) else typeset(self._printer, part)


def _for_github(latex: str) -> str:
    """Angle brackets would be read as HTML."""
    return latex.replace(" > ", r" \gt ").replace(" < ", r" \lt ")
