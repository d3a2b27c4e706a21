"""Writes a document as Markdown whose mathematics GitHub renders."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from symsvd._documents import document as doc
from symsvd._documents.options import Options
from symsvd._documents.typesetting.alignment import Aligner
from symsvd._documents.typesetting.tex_math import typeset
from symsvd._printing.latex import TexPrinter

# Markdown's punctuation, and the colon or the dot with which GitHub would start a link or an emoji.
_SPECIAL = re.compile(r"([\\`*_\[\]<>#|~&!@]|(?<=\w):(?=[\w/])|(?<=www)\.)")
# The place for a backslash in a paragraph whose first characters would start a list or a rule.
_LIST_MARKER = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")
_LINE_BREAK = " \\\\\n"


def write_markdown(document: doc.Document, printer: TexPrinter, options: Options) -> str:
    document = document.without_asides()
    writer = _MarkdownWriter(printer, document.equation_numbers(), options.text_width)
    comments = "\n".join(f"<!-- {line} -->" for line in (doc.MARK, options.comment) if line)
    title = "# " + writer.inlines(document.title)
    return "\n\n".join([comments, title, *writer.blocks(document.blocks)]) + "\n"


def escaped(text: str) -> str:
    """Escape plain text, so that GitHub shows it as it is."""
    with_backslashes = _SPECIAL.sub(r"\\\1", text)
    # GitHub finds mathematics after it has undone backslash escapes, so a dollar sign needs an element.
    return with_backslashes.replace("$", "<span>$</span>")


def _without_angle_brackets(latex: str) -> str:
    """Spell out the signs that GitHub would read as HTML."""
    return latex.replace(" > ", r" \gt ").replace(" < ", r" \lt ")


def _display(rows: list[list[str]], notes: list[str]) -> str:
    """Write a block of aligned mathematics from the lines of each row, and the note that stands to its right."""
    written_rows = []
    for lines, note in zip(rows, notes, strict=True):
        ending = f" && {note}" if note else ""
        written_rows.append(_LINE_BREAK.join(lines) + ending)
    body = _without_angle_brackets(_LINE_BREAK.join(written_rows))
    return f"```math\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n```"


class _MarkdownWriter:
    """Turns blocks into Markdown's paragraphs, given the number of each equation."""

    def __init__(self, printer: TexPrinter, numbers: dict[str, int], text_width: float) -> None:
        self._printer = printer
        self._aligner = Aligner(printer, text_width)
        self._numbers = numbers
        self._assertion_counts = Counter[doc.Standing]()

    def inlines(self, parts: doc.Inlines) -> str:
        runs = self._text_and_mathematics(parts)
        return "".join(escaped(run) if isinstance(run, str) else self._mathematics(run) for run in runs).strip()

    def _text_and_mathematics(self, parts: doc.Inlines) -> list[str | doc.Mathematics]:
        """Turn references into text, and join neighbouring text, since an escape can depend on its neighbours."""
        runs: list[str | doc.Mathematics] = []
        for part in parts:
            run = f"({self._numbers[part.key]})" if isinstance(part, doc.Ref) else part
            if isinstance(run, str) and runs and isinstance(runs[-1], str):
                runs[-1] += run
            else:
                runs.append(run)
        return runs

    def _mathematics(self, part: doc.Mathematics) -> str:
        return f"$`{_without_angle_brackets(typeset(self._printer, part))}`$"

    def blocks(self, blocks: Iterable[doc.Block]) -> Iterator[str]:
        for block in blocks:
            yield from self._block(block)

    def _block(self, block: doc.Block) -> Iterator[str]:
        match block:
            case doc.Heading(heading):
                yield "## " + escaped(heading)
            case doc.Paragraph(parts):
                yield _LIST_MARKER.sub(r"\1\\", self.inlines(parts))
            case doc.Equations(rows):
                yield _display(self._aligner.rows(rows), [self._number(row.key) for row in rows])
            case doc.Chain():
                yield self._chain(block)
            case doc.Values(equations):
                yield ", ".join(map(self._mathematics, equations)) + "."
            case doc.Assertion():
                yield from self._assertion(block)
            case doc.Algorithm((head, *steps)):
                numbered_steps = "\n".join(f"> 1. {self.inlines(step)}" for step in steps)
                yield f"> {self.inlines(head)}\n>\n{numbered_steps}"

    def _chain(self, chain: doc.Chain) -> str:
        notes = [self._note(link.reason) for link in chain.links] or [""]
        if chain.key:
            notes[-1] += r" \quad " + self._number(chain.key)
        return _display(self._aligner.chain(chain), notes)

    def _assertion(self, assertion: doc.Assertion) -> Iterator[str]:
        self._assertion_counts[assertion.standing] += 1
        caption = f" ({escaped(assertion.caption)})" if assertion.is_named else ""
        yield f"**{assertion.standing.value} {self._assertion_counts[assertion.standing]}**{caption}."
        yield from self.blocks(assertion.body)
        if assertion.proof:
            yield "*Proof.*"
            yield from self.blocks(assertion.proof)
            yield "∎"

    def _number(self, key: str | None) -> str:
        return self._note([doc.Ref(key)]) if key else ""

    def _note(self, parts: doc.Inlines) -> str:
        """Write prose as LaTeX, so that it can stand inside a display."""
        latex = ""
        for run in self._text_and_mathematics(parts):
            if isinstance(run, str):
                latex += r"\text{" + run.replace("_", " ") + "}"
            else:
                latex += typeset(self._printer, run)
        return latex
