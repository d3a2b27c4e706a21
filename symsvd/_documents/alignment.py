"""Displayed equations as lines of LaTeX that fit a width, with an alignment mark in each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symsvd._documents import document as doc
from symsvd._documents.breaking import INDENT, lines, room_in, width
from symsvd._documents.options import USUAL_WIDTH
from symsvd._documents.tex_math import typeset
from symsvd._model.problem import Aim
from symsvd._printing.latex import TexPrinter
from symsvd._syntax.tree import Node, Relation


class Cells(NamedTuple):
    left: str
    right: str
    # It follows on the last line if there is room, and is never broken.
    remark: str = ""


class Aligner:
    def __init__(self, printer: TexPrinter, text_width: float) -> None:
        self._printer, self.room, self._is_narrow = printer.displayed(), room_in(text_width), text_width < USUAL_WIDTH

    def cells(self, row: doc.Row, is_of_a_problem: bool) -> Cells:
        printer, whole = self._printer, self._printer.print(row.equation)
        ranges = r",\; ".join(typeset(printer, own) for own in row.ranges)
        if is_of_a_problem:
            return Cells(self._lead(row.lead), whole, ranges)
        if row.premise:
            return Cells(printer.print(row.premise), r"\;\Rightarrow\; " + whole, ranges)
        left = printer.print(row.equation.left) if isinstance(row.equation, Relation) else ""
        return Cells(left, whole[len(left) :].lstrip(), ranges)

    def _lead(self, lead: doc.Lead | None) -> str:
        if lead is None:
            return ""
        if lead.aim is None:
            return r"\text{s.t.}\quad" if self._is_narrow else r"\text{subject to}\quad"
        below = ", ".join(map(self._printer.print, lead.variables))
        return (r"\max" if lead.aim is Aim.MAXIMIZE else r"\min") + (f"_{{{below}}}" if below else "") + r"\quad"

    def rows(self, rows: Sequence[doc.Row]) -> list[list[str]]:
        """The lines of each."""
        return self._laid_out([self.cells(row, any(own.lead for own in rows)) for row in rows])

    def chain(self, start: Node, values: Sequence[Node], last_remark: str = "") -> list[list[str]]:
        first = self._printer.print(start)
        cells = [Cells("", "= " + self._printer.print(value)) for value in values]
        cells[-1:] = [own._replace(remark=last_remark) for own in cells[-1:]]
        if width(first) < self.room / 3 and cells:
            return self._laid_out([cells[0]._replace(left=first), *cells[1:]])
        opening, *rest = self._laid_out([Cells("", first), *cells])
        return [opening + rest[0], *rest[1:]] if rest else [opening]

    def _laid_out(self, cells: list[Cells]) -> list[list[str]]:
        margin = max(width(own.left) for own in cells)
        if margin > self.room / 3 and margin + max(width(own.right) for own in cells) > self.room:
            margin, cells = 0, [own._replace(left="", right=f"{own.left} {own.right}".strip()) for own in cells]
        result = []
        for left, right, remark in cells:
            first, *rest = lines(right, self.room - margin)
            own = [f"{left} &{first}".lstrip(), *(f"&\\qquad {{}}{line}" for line in rest)]
            if remark:
                used = margin + (INDENT + width(rest[-1]) if rest else width(first))
                has_room = used + width(r",\quad " + remark) <= self.room
                own[-1:] = [f"{own[-1]},\\quad {remark}"] if has_room else [own[-1] + ",", f"&\\qquad {remark}"]
            result.append(own)
        return result
