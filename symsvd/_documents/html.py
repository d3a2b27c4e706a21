"""The document as one HTML file with MathML, which needs no script and no network."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from html import escape

from symsvd._documents import document as doc
from symsvd._documents.alignment import Aligner
from symsvd._documents.breaking import lines
from symsvd._documents.mathml import mathml
from symsvd._documents.options import Options
from symsvd._documents.tex_math import typeset
from symsvd._documents.text import mathematics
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


def write_html(document: doc.Document, printer: TexPrinter, prefix: str, is_fragment: bool, options: Options) -> str:
    document = document.for_a_paper()
    writer = _HtmlWriter(printer, document.numbers(), prefix, options.text_width)
    parts = [
        f"<h1>{writer.inlines(document.title)}</h1>",
        *(part for block in document.blocks for part in writer.block(block)),
    ]
    style = f"<style>{_STYLE}</style>"
    article = '<article class="symsvd">\n' + "\n".join(parts) + "\n</article>"
    if is_fragment:
        return f"{style}\n{article}\n"
    title = "".join(
        part if isinstance(part, str) else mathematics(part) for part in document.title if not isinstance(part, doc.Ref)
    )
    head = f"<head>\n{_META}\n<title>{escape(title)}</title>\n{style}\n</head>"
    return f'<!DOCTYPE html>\n<!-- {doc.MARK} -->\n<html lang="en">\n{head}\n<body>\n{article}\n</body>\n</html>\n'


class _HtmlWriter:
    def __init__(self, printer: TexPrinter, numbers: dict[str, int], prefix: str, text_width: float) -> None:
        self._aligner = Aligner(printer, text_width)
        self._printer = printer
        self._numbers = numbers
        self._prefix = prefix
        self._counts = Counter[doc.Standing]()

    def _anchor(self, key: str) -> str:
        return re.sub(r"[^A-Za-z0-9_]+", "-", f"{self._prefix}-{key}")

    def inlines(self, parts: doc.Inlines) -> str:
        return "".join(map(self._inline, parts))

    def _inline(self, part: doc.Inline) -> str:
        if isinstance(part, str):
            return escape(part)
        if isinstance(part, doc.Ref):
            return f'<a href="#{self._anchor(part.key)}">({self._numbers[part.key]})</a>'
        return mathml(typeset(self._printer, part))

    def _row(self, latex: str, note: str, attributes: str = 'class="row"', remark: str = "") -> str:
        body = "<br>".join(map(mathml, lines(latex, 1.1 * self._aligner.room)))
        return (
            f"<div {attributes}><div>{body}{f',&emsp;{mathml(remark)}' if remark else ''}</div><div>{note}</div></div>"
        )

    def _numbered(self, key: str | None) -> tuple[str, str]:
        """Its number, and the attribute that links find it by."""
        return (f"({self._numbers[key]})", f' id="{self._anchor(key)}"') if key else ("", "")

    def block(self, block: doc.Block) -> Iterator[str]:
        match block:
            case doc.Heading(heading):
                yield f"<h2>{escape(heading)}</h2>"
            case doc.Paragraph(parts):
                yield f"<p>{self.inlines(parts)}</p>"
            case doc.Equations(rows):
                for row in rows:
                    number, anchor = self._numbered(row.key)
                    left, right, ranges = self._aligner.cells(row, any(own.lead for own in rows))
                    left = left or r"\qquad\qquad\quad" * any(own.lead for own in rows)
                    attributes = f'class="row" title="{escape(text(row.equation))}"{anchor}'
                    yield self._row(f"{left} {right}", number, attributes, ranges)
            case doc.Chain(start, links, key):
                number, anchor = self._numbered(key)
                yield self._row(self._printer.print(start), number, f'class="row"{anchor}')
                yield from (
                    self._row("= " + self._printer.print(v), self.inlines(why), 'class="row more"') for v, why in links
                )
            case doc.Values(equations):
                yield '<p class="values">' + ",&emsp;".join(map(self._inline, equations)) + ".</p>"
            case doc.Assertion(standing, _, body, proof, is_named):
                self._counts[standing] += 1
                title = f" ({escape(block.caption)})" * is_named
                yield f"<section>\n<p><strong>{standing.value} {self._counts[standing]}</strong>{title}.</p>"
                yield from (part for own in body for part in self.block(own))
                if proof:
                    yield from (
                        "<p><em>Proof.</em></p>",
                        *(part for own in proof for part in self.block(own)),
                        '<p class="end">∎</p>',
                    )
                yield "</section>"
            case doc.Algorithm(steps):
                yield '<div class="box">' + "".join(f"<div>{self.inlines(step)}</div>" for step in steps) + "</div>"
