"""Writes a document as one HTML file with MathML, which needs no script and no network."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from symsvd._documents import document as doc
from symsvd._documents.options import Options
from symsvd._documents.text import plain_mathematics
from symsvd._documents.typesetting.alignment import Aligner
from symsvd._documents.typesetting.line_breaking import break_lines
from symsvd._documents.typesetting.mathml import mathml
from symsvd._documents.typesetting.tex_math import typeset
from symsvd._printing.latex import TexPrinter
from symsvd._syntax.printer import text

_META = '<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">'
_STYLE = """
.symsvd { max-width: 46em; margin: 2em auto; padding: 0 1em; font-family: Georgia, serif; line-height: 1.5; }
.symsvd .row { display: flex; align-items: center; gap: 1em; margin: 0.45em 0 0.45em 2em; }
.symsvd .row > :first-child { flex: 1; overflow-x: auto; overflow-y: hidden; padding: 0.2em 0; }
.symsvd .more { margin-left: 3.5em; }
.symsvd .row math { math-style: normal; }
.symsvd .box { border: 1px solid; padding: 0.5em 1em; width: fit-content; margin: 1em auto; }
.symsvd .box > div + div { margin: 0.4em 0 0 1em; }
.symsvd mtd { padding: 0.25em 0.5em; }
.symsvd .values { text-align: center; line-height: 2.5; }
.symsvd .end { text-align: right; }
.symsvd a { color: inherit; text-decoration: none; }
"""
# How long a displayed line may be, as a multiple of a line on paper.
_LINE_STRETCH = 1.1
# A gap that is about as wide as "subject to", for the constraints after the first.
_BLANK_LEAD = r"\qquad\qquad\quad"


def write_html(document: doc.Document, printer: TexPrinter, prefix: str, is_fragment: bool, options: Options) -> str:
    """Write a whole page, or a fragment for another page or a notebook. Anchors start with `prefix`."""
    document = document.without_asides()
    writer = _HtmlWriter(printer, document.equation_numbers(), prefix, options.text_width)
    heading = f"<h1>{writer.inlines(document.title)}</h1>"
    article = "\n".join(['<article class="symsvd">', heading, *writer.blocks(document.blocks), "</article>"])
    style = f"<style>{_STYLE}</style>"
    if is_fragment:
        return f"{style}\n{article}\n"
    head = f"<head>\n{_META}\n<title>{escape(_plain_title(document.title))}</title>\n{style}\n</head>"
    return f'<!DOCTYPE html>\n<!-- {doc.MARK} -->\n<html lang="en">\n{head}\n<body>\n{article}\n</body>\n</html>\n'


def _plain_title(title: doc.Inlines) -> str:
    parts = [part for part in title if not isinstance(part, doc.Ref)]
    return "".join(part if isinstance(part, str) else plain_mathematics(part) for part in parts)


class _HtmlWriter:
    """Turns blocks into HTML elements, given the number of each equation."""

    def __init__(self, printer: TexPrinter, numbers: dict[str, int], prefix: str, text_width: float) -> None:
        self._printer = printer
        self._aligner = Aligner(printer, text_width)
        self._numbers = numbers
        self._prefix = prefix
        self._assertion_counts = Counter[doc.Standing]()

    def _anchor(self, key: str) -> str:
        return re.sub(r"[^A-Za-z0-9_]+", "-", f"{self._prefix}-{key}")

    def _id_attribute(self, key: str | None) -> str:
        return f' id="{self._anchor(key)}"' if key else ""

    def _number(self, key: str | None) -> str:
        return f"({self._numbers[key]})" if key else ""

    def inlines(self, parts: doc.Inlines) -> str:
        return "".join(map(self._inline, parts))

    def _inline(self, part: doc.Inline) -> str:
        if isinstance(part, str):
            return escape(part)
        if isinstance(part, doc.Ref):
            return f'<a href="#{self._anchor(part.key)}">{self._number(part.key)}</a>'
        return mathml(typeset(self._printer, part))

    def blocks(self, blocks: Iterable[doc.Block]) -> Iterator[str]:
        for block in blocks:
            yield from self._block(block)

    def _block(self, block: doc.Block) -> Iterator[str]:
        match block:
            case doc.Heading(heading):
                yield f"<h2>{escape(heading)}</h2>"
            case doc.Paragraph(parts):
                yield f"<p>{self.inlines(parts)}</p>"
            case doc.Equations(rows):
                yield from self._equations(rows)
            case doc.Chain():
                yield from self._chain(block)
            case doc.Values(equations):
                yield '<p class="values">' + ",&emsp;".join(map(self._inline, equations)) + ".</p>"
            case doc.Assertion():
                yield from self._assertion(block)
            case doc.Algorithm(lines):
                yield '<div class="box">' + "".join(f"<div>{self.inlines(line)}</div>" for line in lines) + "</div>"

    def _row(self, attributes: str, latex: str, note: str, remark: str = "") -> str:
        """Display a formula. The remark is LaTeX that follows it, and the note is HTML for the right margin."""
        formula = "<br>".join(map(mathml, break_lines(latex, _LINE_STRETCH * self._aligner.room)))
        if remark:
            formula += f",&emsp;{mathml(remark)}"
        return f"<div {attributes}><div>{formula}</div><div>{note}</div></div>"

    def _equations(self, rows: Sequence[doc.Row]) -> Iterator[str]:
        is_a_problem = any(row.lead for row in rows)
        for row in rows:
            left, right, ranges = self._aligner.cells(row, is_a_problem)
            if is_a_problem and not left:
                left = _BLANK_LEAD
            attributes = f'class="row" title="{escape(text(row.equation))}"{self._id_attribute(row.key)}'
            yield self._row(attributes, f"{left} {right}", self._number(row.key), ranges)

    def _chain(self, chain: doc.Chain) -> Iterator[str]:
        attributes = f'class="row"{self._id_attribute(chain.key)}'
        yield self._row(attributes, self._printer.print(chain.start), self._number(chain.key))
        for link in chain.links:
            yield self._row('class="row more"', "= " + self._printer.print(link.value), self.inlines(link.reason))

    def _assertion(self, assertion: doc.Assertion) -> Iterator[str]:
        self._assertion_counts[assertion.standing] += 1
        title = f"{assertion.standing.value} {self._assertion_counts[assertion.standing]}"
        caption = f" ({escape(assertion.caption)})" if assertion.is_named else ""
        yield "<section>"
        yield f"<p><strong>{title}</strong>{caption}.</p>"
        yield from self.blocks(assertion.body)
        if assertion.proof:
            yield "<p><em>Proof.</em></p>"
            yield from self.blocks(assertion.proof)
            yield '<p class="end">∎</p>'
        yield "</section>"
