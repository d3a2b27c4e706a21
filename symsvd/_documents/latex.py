"""Writes a document as LaTeX that needs only amsmath, amssymb and amsthm."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from symsvd._documents import document as doc
from symsvd._documents.options import Options
from symsvd._documents.typesetting.alignment import Aligner
from symsvd._documents.typesetting.line_breaking import break_lines, width
from symsvd._documents.typesetting.tex_math import typeset
from symsvd._documents.typesetting.tex_text import escaped
from symsvd._printing.latex import TexPrinter

_ENVIRONMENTS = {
    doc.Standing.PROVED: "proposition",
    doc.Standing.REFUTED: "counterexample",
    doc.Standing.UNDECIDED: "openclaim",
}
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage{amsmath,amssymb,amsthm}
\addtolength{\textheight}{80pt}
\addtolength{\topmargin}{-50pt}
"""
_USUAL_PAGE = r"""\addtolength{\textwidth}{60pt}
\addtolength{\oddsidemargin}{-30pt}
"""
_PAGE_OF_WIDTH = r"""\setlength{\textwidth}{%gpt}
\setlength{\oddsidemargin}{\dimexpr(\paperwidth-\textwidth)/2-1in}
"""
# Without the line skip, lines with matrices or fractions would touch.
_BODY_SETTINGS = r"""\begingroup
\allowdisplaybreaks
\sloppy
\setlength{\lineskip}{3pt}\setlength{\lineskiplimit}{2pt}
"""
# A reason that takes this share of a line is set as a small paragraph.
_LONG_REASON = 0.75
# TeX is offered a break in an inline formula after each such share of a line.
_INLINE_PIECE = 0.5
_NO_NUMBER = r" \notag"


def label_prefix(name: str) -> str:
    """Reduce a name to characters that are safe in a label."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


def write_latex(document: doc.Document, printer: TexPrinter, prefix: str, is_fragment: bool, options: Options) -> str:
    """Write a whole article, or a fragment for another paper.

    Labels start with `prefix`, so that two derivations can share a paper.
    """
    document = document.without_asides()
    heading_command = "subsection*" if is_fragment else "section"
    writer = _LatexWriter(printer, prefix, heading_command, options.text_width)
    comments = "".join(f"% {line}\n" for line in (doc.MARK, options.comment) if line)
    standings = [block.standing for block in document.blocks if isinstance(block, doc.Assertion)]
    theorems = "".join(map(_theorem_environment, dict.fromkeys(standings)))
    body = f"{_BODY_SETTINGS}{writer.blocks(document.blocks)}\n{writer.aliases(document.aliases)}\\par\\endgroup\n"
    if is_fragment:
        return f"{comments}% It needs amsmath, amssymb and amsthm.\n{theorems}{body}"
    page = _PAGE_OF_WIDTH % options.width if options.width else _USUAL_PAGE
    title = f"\\title{{{writer.inlines(document.title)}}}\n\\author{{}}\n\\date{{}}\n"
    return f"{comments}{_PREAMBLE}{page}{theorems}{title}\\begin{{document}}\n\\maketitle\n{body}\\end{{document}}\n"


def _theorem_environment(standing: doc.Standing) -> str:
    """Define the environment for assertions of this standing, unless the surrounding paper has done so."""
    environment = _ENVIRONMENTS[standing]
    definition = rf"\newtheorem{{{environment}}}{{{standing.value}}}"
    if standing is not doc.Standing.PROVED:
        definition = rf"\theoremstyle{{definition}}{definition}\theoremstyle{{plain}}"
    return rf"\ifcsname {environment}\endcsname\else{definition}\fi" + "\n"


def _starts_a_paragraph(block: doc.Block, previous: doc.Block | None) -> bool:
    """Tell whether a blank line comes before the block. A paragraph goes on through its displays, and after them."""
    if previous is None or isinstance(block, doc.Display):
        return False
    return not (isinstance(block, doc.Paragraph) and isinstance(previous, doc.Display))


def _full_stop_before(following: doc.Block | None) -> str:
    """Return the full stop that ends a display, or nothing if its sentence goes on in the following block."""
    opening = following.parts[0] if isinstance(following, doc.Paragraph) and following.parts else None
    sentence_goes_on = isinstance(opening, str) and opening[:1].islower()
    return "" if sentence_goes_on else "."


def _align(rows: list[list[str]], endings: list[str]) -> Iterator[str]:
    """Write an `align` environment from the lines of each row, and what follows the row's last line."""
    written_rows = [
        "  " + " \\notag \\\\\n  ".join(lines) + ending for lines, ending in zip(rows, endings, strict=True)
    ]
    yield r"\begin{align}"
    yield " \\\\\n".join(written_rows)
    yield r"\end{align}"


class _LatexWriter:
    """Turns blocks into LaTeX. Equations get labels, and LaTeX numbers them."""

    def __init__(self, printer: TexPrinter, prefix: str, heading_command: str, text_width: float) -> None:
        self._printer = printer
        self._aligner = Aligner(printer, text_width)
        self._prefix = label_prefix(prefix)
        self._heading_command = heading_command
        self._label_counts = Counter[str]()

    def _label(self, key: str) -> str:
        return f"{self._prefix}:{key.replace('_', '-')}"

    def aliases(self, aliases: Mapping[str, str]) -> str:
        """Define more labels for equations that have one already. Inside an equation, amsmath allows only one."""
        if not aliases:
            return ""
        latex = "% More labels for equations above.\n"
        for key, printed_key in aliases.items():
            latex += rf"\expandafter\def\csname @currentlabel\endcsname{{\protect\ref{{{self._label(printed_key)}}}}}"
            latex += rf"\label{{{self._label(key)}}}%" + "\n"
        return latex

    def inlines(self, parts: doc.Inlines) -> str:
        return "".join(map(self._inline, parts)).strip()

    def _inline(self, part: doc.Inline) -> str:
        if isinstance(part, str):
            return escaped(part)
        if isinstance(part, doc.Ref):
            return rf"\eqref{{{self._label(part.key)}}}"
        pieces = break_lines(typeset(self._printer, part), _INLINE_PIECE * self._aligner.room)
        return "$" + r" \allowbreak ".join(pieces) + "$"

    def blocks(self, blocks: Sequence[doc.Block], is_proof: bool = False) -> str:
        written = []
        for position, block in enumerate(blocks):
            is_last = position == len(blocks) - 1
            previous = blocks[position - 1] if position > 0 else None
            following = None if is_last else blocks[position + 1]
            if _starts_a_paragraph(block, previous):
                written.append("")
            written += self._block(block, _full_stop_before(following), ends_proof=is_proof and is_last)
        return "\n".join(written)

    def _block(self, block: doc.Block, full_stop: str, ends_proof: bool) -> Iterator[str]:
        """Yield the lines of one block. `full_stop` ends a display, and `ends_proof` marks a proof's last block."""
        match block:
            case doc.Heading(heading):
                yield f"\\{self._heading_command}{{{escaped(heading)}}}"
            case doc.Paragraph(parts):
                yield self.inlines(parts)
            case doc.Equations(rows):
                yield from self._equations(rows, full_stop)
            case doc.Chain():
                yield from self._chain(block, full_stop, ends_proof)
            case doc.Values(equations):
                yield r"\begin{center}"
                yield ",\\quad\n".join(map(self._inline, equations)) + "."
                yield r"\end{center}"
            case doc.Assertion():
                yield from self._assertion(block)
            case doc.Algorithm((head, *steps)):
                yield r"\begin{center}\fbox{\parbox{0.92\linewidth}{\raggedright\setlength{\parskip}{3pt}%"
                yield rf"\hangindent=2.5em {self.inlines(head)}\par"
                for step in steps:
                    yield rf"\hangindent=2.5em\quad {self.inlines(step)}\par"
                yield r"}}\end{center}"

    def _number(self, key: str | None) -> str:
        """Write what ends a displayed row: a label if it has a key, and otherwise the command for no number."""
        return rf" \label{{{self._label(key)}}}" if key else _NO_NUMBER

    def _equations(self, rows: Sequence[doc.Row], full_stop: str) -> Iterator[str]:
        # No comma stands between an objective and "subject to".
        commas = ["" if row.lead and row.lead.aim else "," for row in rows[:-1]]
        endings = [mark + self._number(row.key) for mark, row in zip([*commas, full_stop], rows, strict=True)]
        return _align(self._aligner.rows(rows), endings)

    def _chain(self, chain: doc.Chain, full_stop: str, ends_proof: bool) -> Iterator[str]:
        """Write a chain with each reason where a number would stand. Beside a number, it follows the formula."""
        reasons = [self._reason(link.reason) for link in chain.links] or [""]
        if ends_proof and not chain.key:
            reasons[-1] += r"\quad\qedhere"
        endings = [rf" \tag*{{\upshape {reason}}}" if reason else _NO_NUMBER for reason in reasons]
        last_remark = ""
        if chain.key:
            endings[-1] = self._number(chain.key)
            last_remark = rf"\text{{{reasons[-1]}}}" if reasons[-1] else ""
        endings[-1] = full_stop + endings[-1]
        return _align(self._aligner.chain(chain, last_remark), endings)

    def _reason(self, reason: doc.Inlines) -> str:
        """Write the reason for a link of a chain. A long one is set as a small paragraph."""
        written = self.inlines(reason)
        if width(written) < _LONG_REASON * self._aligner.room:
            return written
        return rf"\parbox[t]{{0.7\linewidth}}{{\raggedleft {written}}}"

    def _assertion(self, assertion: doc.Assertion) -> Iterator[str]:
        environment = _ENVIRONMENTS[assertion.standing]
        label = self._unique_label(f"{environment}:{assertion.name.replace(' ', '-')}")
        caption = f"[{{{escaped(assertion.caption)}}}]" if assertion.is_named else ""
        yield rf"\begin{{{environment}}}{caption}\label{{{label}}}"
        yield self.blocks(assertion.body)
        yield rf"\end{{{environment}}}"
        if assertion.proof:
            yield r"\begin{proof}"
            yield self.blocks(assertion.proof, is_proof=True)
            yield r"\end{proof}"

    def _unique_label(self, key: str) -> str:
        """Add a number to a label that was used before. A claim may be named like one of the engine's propositions."""
        label = self._label(key)
        self._label_counts[label] += 1
        count = self._label_counts[label]
        return f"{label}:{count}" if count > 1 else label
