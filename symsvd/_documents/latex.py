"""The document as LaTeX, on amsmath, amssymb and amsthm alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from symsvd._documents import document as doc
from symsvd._documents.alignment import Aligner
from symsvd._documents.breaking import lines, width
from symsvd._documents.options import Options
from symsvd._documents.tex_math import typeset
from symsvd._documents.tex_text import escaped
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
_USUAL_PAGE = "\\addtolength{\\textwidth}{60pt}\n\\addtolength{\\oddsidemargin}{-30pt}\n"
_OWN_PAGE = "\\setlength{\\textwidth}{%gpt}\n\\setlength{\\oddsidemargin}{\\dimexpr(\\paperwidth-\\textwidth)/2-1in}\n"
# Lines with matrices or fractions would otherwise touch.
_SETTINGS = (
    "\\begingroup\n\\allowdisplaybreaks\n\\sloppy\n\\setlength{\\lineskip}{3pt}\\setlength{\\lineskiplimit}{2pt}\n"
)
_LONGEST_TAG = 0.75


def label_prefix(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


def write_latex(document: doc.Document, printer: TexPrinter, prefix: str, is_fragment: bool, options: Options) -> str:
    """Labels start with `prefix`, so that two derivations can share a paper."""
    document = document.for_a_paper()
    writer = _LatexWriter(printer, prefix, "subsection*" if is_fragment else "section", options.text_width)
    kinds = dict.fromkeys(block.standing for block in document.blocks if isinstance(block, doc.Assertion))
    theorems = "".join(
        f"\\ifcsname {_ENVIRONMENTS[kind]}\\endcsname\\else"
        + (r"\theoremstyle{definition}" if kind is not doc.Standing.PROVED else "")
        + f"\\newtheorem{{{_ENVIRONMENTS[kind]}}}{{{kind.value}}}"
        + (r"\theoremstyle{plain}" if kind is not doc.Standing.PROVED else "")
        + "\\fi\n"
        for kind in kinds
    )
    marks = "".join(f"% {line}\n" for line in (doc.MARK, options.remark) if line)
    body = f"{_SETTINGS}{writer.blocks(document.blocks)}\n{writer.aliases(document.aliases)}\\par\\endgroup\n"
    if is_fragment:
        return f"{marks}% It needs amsmath, amssymb and amsthm.\n{theorems}{body}"
    page = _PREAMBLE + (_OWN_PAGE % options.width if options.width else _USUAL_PAGE)
    title = f"\\title{{{writer.inlines(document.title)}}}\n\\author{{}}\n\\date{{}}\n"
    return f"{marks}{page}{theorems}{title}\\begin{{document}}\n\\maketitle\n{body}\\end{{document}}\n"


class _LatexWriter:
    def __init__(self, printer: TexPrinter, prefix: str, section: str, text_width: float) -> None:
        self._printer, self._aligner = printer, Aligner(printer, text_width)
        self._prefix, self._section = label_prefix(prefix), section
        self._uses = Counter[str]()

    def _label(self, key: str) -> str:
        return f"{self._prefix}:{key.replace('_', '-')}"

    def aliases(self, aliases: Mapping[str, str]) -> str:
        """amsmath allows an equation one label."""
        own = "".join(
            f"\\expandafter\\def\\csname @currentlabel\\endcsname{{\\protect\\ref{{{self._label(same)}}}}}"
            f"\\label{{{self._label(key)}}}%\n"
            for key, same in aliases.items()
        )
        return own and f"% More labels for equations above.\n{own}"

    def inlines(self, parts: doc.Inlines) -> str:
        return "".join(map(self._inline, parts)).strip()

    def _inline(self, part: doc.Inline) -> str:
        if isinstance(part, str):
            return escaped(part)
        if isinstance(part, doc.Ref):
            return f"\\eqref{{{self._label(part.key)}}}"
        return "$" + " \\allowbreak ".join(lines(typeset(self._printer, part), self._aligner.room / 2)) + "$"

    def blocks(self, blocks: Sequence[doc.Block], is_proof: bool = False) -> str:
        """A paragraph goes on through its displays, and after one unless a sentence has ended there."""
        parts = []
        for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
            is_display = isinstance(block, doc.Equations | doc.Chain | doc.Values)
            goes_on = isinstance(block, doc.Paragraph) and isinstance(before, doc.Equations | doc.Chain | doc.Values)
            parts.append(
                "\n" * (before is not None and not is_display and not goes_on)
                + "\n".join(self._block(block, after, is_proof and after is None))
            )
        return "\n".join(parts)

    def _block(self, block: doc.Block, after: doc.Block | None, ends_proof: bool) -> Iterator[str]:
        stop = doc.closing_mark(after)
        match block:
            case doc.Heading(heading):
                yield f"\\{self._section}{{{escaped(heading)}}}"
            case doc.Paragraph(parts):
                yield self.inlines(parts)
            case doc.Equations(rows):
                marks = ["" if row.lead and row.lead.aim else "," for row in rows[:-1]] + [stop]
                ends = [mark + self._number(row.key) for mark, row in zip(marks, rows, strict=True)]
                yield from self._align(self._aligner.rows(rows), ends)
            case doc.Chain():
                yield from self._chain(block, stop, ends_proof)
            case doc.Values(equations):
                yield ("\\begin{center}\n" + ",\\quad\n".join(map(self._inline, equations)) + ".\n\\end{center}")
            case doc.Assertion(standing, name, body, proof, is_named):
                own = _ENVIRONMENTS[standing]
                label = self._label(own + ":" + name.replace(" ", "-"))
                # A claim may have the name of one of the engine's propositions.
                self._uses[label] += 1
                label += f":{self._uses[label]}" * (self._uses[label] > 1)
                yield f"\\begin{{{own}}}" + f"[{{{escaped(block.caption)}}}]" * is_named + f"\\label{{{label}}}"
                yield f"{self.blocks(body)}\n\\end{{{own}}}"
                if proof:
                    yield f"\\begin{{proof}}\n{self.blocks(proof, True)}\n\\end{{proof}}"
            case doc.Algorithm((head, *steps)):
                yield r"\begin{center}\fbox{\parbox{0.92\linewidth}{\raggedright\setlength{\parskip}{3pt}%"
                yield r"\hangindent=2.5em " + self.inlines(head) + r"\par"
                yield from (r"\hangindent=2.5em\quad " + self.inlines(step) + r"\par" for step in steps)
                yield r"}}\end{center}"

    def _number(self, key: str | None) -> str:
        return f" \\label{{{self._label(key)}}}" if key else r" \notag"

    def _chain(self, chain: doc.Chain, stop: str, ends_proof: bool) -> Iterator[str]:
        """A reason stands where a number would. Beside a number, it follows the formula."""
        notes = [self._reason(reason) for _, reason in chain.links] or [""]
        notes[-1] += r"\quad\qedhere" * (ends_proof and not chain.key)
        ends = [f" \\tag*{{\\upshape {note}}}" if note else r" \notag" for note in notes]
        ends[-1] = stop + (self._number(chain.key) if chain.key else ends[-1])
        remark = f"\\text{{{notes[-1]}}}" if chain.key and notes[-1] else ""
        yield from self._align(self._aligner.chain(chain.start, [value for value, _ in chain.links], remark), ends)

    def _reason(self, reason: doc.Inlines) -> str:
        written = self.inlines(reason)
        is_short = width(written) < _LONGEST_TAG * self._aligner.room
        return written if is_short else f"\\parbox[t]{{0.7\\linewidth}}{{\\raggedleft {written}}}"

    @staticmethod
    def _align(rows: list[list[str]], ends: list[str]) -> Iterator[str]:
        yield r"\begin{align}"
        yield " \\\\\n".join("  " + " \\notag \\\\\n  ".join(row) + end for row, end in zip(rows, ends, strict=True))
        yield r"\end{align}"
