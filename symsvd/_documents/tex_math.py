"""The mathematics of a document as LaTeX."""

from __future__ import annotations

from symsvd._documents.document import Mathematics, Membership, Range, Typeset
from symsvd._printing.latex import TexPrinter


def typeset(printer: TexPrinter, part: Mathematics) -> str:
    if isinstance(part, Typeset):
        return part.latex
    if isinstance(part, Range):
        return f"{', '.join(map(printer.index, part.indices))} = 1, \\ldots, {printer.size(part.space)}"
    if isinstance(part, Membership):
        sizes = r" \times ".join(map(printer.size, part.sizes))
        names = ", ".join(map(printer.print, part.names)) + (r" \in " if part.names else "")
        return names + r"\mathbb{R}" + (f"^{{{sizes}}}" if sizes else "")
    return printer.print(part)
