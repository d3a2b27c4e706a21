"""Lays out displayed equations as lines of LaTeX that fit a width. Each line has one alignment mark, `&`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symsvd._documents import document as doc
from symsvd._documents.options import USUAL_WIDTH
from symsvd._documents.typesetting.line_breaking import INDENT, break_lines, room_in, width
from symsvd._documents.typesetting.tex_math import typeset
from symsvd._model.problem import Aim
from symsvd._printing.latex import TexPrinter
from symsvd._syntax.tree import Relation


class Cells(NamedTuple):
    """The LaTeX of one equation, to the left and to the right of the alignment mark."""

    left: str
    right: str
    # It follows on the last line if there is room, and is never broken.
    remark: str = ""


class Aligner:
    """Lays out the displays of one document. `room` is the width that a formula may take, in points."""

    def __init__(self, printer: TexPrinter, text_width: float) -> None:
        self.room = room_in(text_width)
        self._printer = printer.displayed()
        self._is_narrow = text_width < USUAL_WIDTH
        # A left cell that is wider takes too much room from the right cells.
        self._widest_left = self.room / 3

    def rows(self, rows: Sequence[doc.Row]) -> list[list[str]]:
        """Return the lines of each row."""
        is_a_problem = any(row.lead for row in rows)
        return self._lay_out([self.cells(row, is_a_problem) for row in rows])

    def chain(self, chain: doc.Chain, last_remark: str = "") -> list[list[str]]:
        """Return the lines of each link. The chain's start goes with its first link: beside it if short, else above."""
        start = self._printer.print(chain.start)
        links = [Cells("", "= " + self._printer.print(link.value)) for link in chain.links]
        if not links:
            return self._lay_out([Cells("", start)])
        links[-1] = links[-1]._replace(remark=last_remark)
        if width(start) < self._widest_left:
            links[0] = links[0]._replace(left=start)
            return self._lay_out(links)
        start_lines, first_link, *later_links = self._lay_out([Cells("", start), *links])
        return [start_lines + first_link, *later_links]

    def cells(self, row: doc.Row, is_of_a_problem: bool) -> Cells:
        """Cut a row where it is aligned: after a problem's "min", after a premise, or before the relation's sign."""
        equation = self._printer.print(row.equation)
        ranges = r",\; ".join(typeset(self._printer, index_range) for index_range in row.ranges)
        if is_of_a_problem:
            return Cells(self._lead(row.lead), equation, ranges)
        if row.premise:
            return Cells(self._printer.print(row.premise), r"\;\Rightarrow\; " + equation, ranges)
        left_side = self._printer.print(row.equation.left) if isinstance(row.equation, Relation) else ""
        return Cells(left_side, equation[len(left_side) :].lstrip(), ranges)

    def _lead(self, lead: doc.Lead | None) -> str:
        """Write what stands before a line of a problem: "min" or "max" over its variables, or "subject to"."""
        if lead is None:
            return ""
        if lead.aim is None:
            return r"\text{s.t.}\quad" if self._is_narrow else r"\text{subject to}\quad"
        operator = r"\max" if lead.aim is Aim.MAXIMIZE else r"\min"
        variables = ", ".join(map(self._printer.print, lead.variables))
        subscript = f"_{{{variables}}}" if variables else ""
        return rf"{operator}{subscript}\quad"

    def _lay_out(self, rows: list[Cells]) -> list[list[str]]:
        """Break each row into lines. If the left cells leave too little room, align the rows at their starts."""
        left_width = max(width(row.left) for row in rows)
        if left_width > self._widest_left and left_width + max(width(row.right) for row in rows) > self.room:
            rows = [Cells("", f"{row.left} {row.right}".strip(), row.remark) for row in rows]
            left_width = 0
        return [self._lines_of(row, left_width) for row in rows]

    def _lines_of(self, row: Cells, left_width: float) -> list[str]:
        """Break one row into lines, and put its remark on the last line if it fits there, or else below."""
        first, *continuations = break_lines(row.right, self.room - left_width)
        lines = [f"{row.left} &{first}".lstrip()]
        lines += [rf"&\qquad {{}}{continuation}" for continuation in continuations]
        if not row.remark:
            return lines
        last_width = INDENT + width(continuations[-1]) if continuations else width(first)
        remark = rf",\quad {row.remark}"
        if left_width + last_width + width(remark) <= self.room:
            lines[-1] += remark
        else:
            lines[-1] += ","
            lines.append(rf"&\qquad {row.remark}")
        return lines
