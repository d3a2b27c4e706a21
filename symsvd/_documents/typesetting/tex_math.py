"""Writes the mathematics of a document as LaTeX."""

from __future__ import annotations

from symsvd._documents.document import Mathematics, Membership, Range, Typeset
from symsvd._printing.latex import TexPrinter


def typeset(printer: TexPrinter, part: Mathematics) -> str:
    """Write a piece of mathematics as LaTeX, without dollar signs."""
    if isinstance(part, Typeset):
        return part.latex
    if isinstance(part, Range):
        indices = ", ".join(map(printer.index, part.indices))
        return rf"{indices} = 1, \ldots, {printer.size(part.space)}"
    if isinstance(part, Membership):
        return _membership(printer, part)
    return printer.print(part)


def _membership(printer: TexPrinter, membership: Membership) -> str:
    sizes = r" \times ".join(map(printer.size, membership.sizes))
    reals = rf"\mathbb{{R}}^{{{sizes}}}" if sizes else r"\mathbb{R}"
    names = ", ".join(map(printer.print, membership.names))
    return rf"{names} \in {reals}" if membership.names else reals
