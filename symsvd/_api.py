"""The public objects: a problem, its derivation, and what that is made of."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symsvd import _catalogue
from symsvd._checker import storage
from symsvd._checker.algebra import product
from symsvd._derive.engine import Engine
from symsvd._errors import SymsvdError
from symsvd._language import problem as language
from symsvd._language import spaces
from symsvd._language.printer import text
from symsvd._language.raising import Raising
from symsvd._language.reader import read_claims, read_problem
from symsvd._record import Derived, Judgement, NumericCheck, Record
from symsvd._render import document as doc
from symsvd._render.summary import Summary
from symsvd._render.tex_math import TexPrinter, tex_printer
from symsvd._render.verdict_lines import claim_lines
from symsvd._symbolic.expressions import UserExpressions

if TYPE_CHECKING:
    from symsvd._solving import Solver


class Document:
    """A document in any format. `notation` is "index" or "matrix"."""

    def __init__(self, compose: Callable[[str, bool], doc.Document], problem: language.Problem) -> None:
        self._compose, self._problem = compose, problem

    def _document(self, notation: str, with_digits: bool = False) -> tuple[doc.Document, TexPrinter]:
        if notation not in ("index", "matrix"):
            raise SymsvdError(f'notation is "index" or "matrix", not {notation!r}')
        return self._compose(notation, with_digits), tex_printer(self._problem.scope)

    def _prefix(self) -> str:
        name, source = self._problem.source
        stem = "" if name.startswith("<") else Path(name).stem
        return (
            stem if stem.isascii() and stem else "problem-" + hashlib.sha256((stem or source).encode()).hexdigest()[:6]
        )

    def text(self, notation: str = "index") -> str:
        from symsvd._render.text import write_text

        return write_text(self._document(notation, with_digits=True)[0])

    def latex(self, notation: str = "index", fragment: bool = False, prefix: str | None = None) -> str:
        """A whole document, or a fragment to `\\input`. Labels start with `prefix`, by default the file's name."""
        from symsvd._render.latex import write_latex

        return write_latex(*self._document(notation), prefix or self._prefix(), fragment)

    def markdown(self, notation: str = "index") -> str:
        from symsvd._render.markdown import write_markdown

        return write_markdown(*self._document(notation))

    def html(self, notation: str = "index", fragment: bool = False) -> str:
        from symsvd._render.html import write_html

        return write_html(*self._document(notation), self._prefix(), fragment)

    def pdf(self, notation: str = "index") -> bytes:
        """Needs pdflatex."""
        from symsvd._render.pdf import compile_pdf

        return compile_pdf(self.latex(notation))

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html(fragment=True)


class Equations(list[Any]):
    """SymPy equations, which a notebook displays as the documents do."""

    def __init__(self, equations: list[Any], latex: list[str]) -> None:
        super().__init__(equations)
        self._latex = latex

    def _repr_latex_(self) -> str:
        return "$$\\begin{gathered} " + r" \\ ".join(self._latex) + " \\end{gathered}$$"


@dataclass(frozen=True)
class Dual:
    """`kind` is "svd", "eigen", "generalized-eigen", "linear", or "none" with a `reason`."""

    kind: str
    reason: str
    unknowns: list[str]
    equations: list[Any]
    conditions: list[str]
    way_back: list[Any]

    def _repr_latex_(self) -> str | None:
        return self.equations._repr_latex_() if isinstance(self.equations, Equations) and self.equations else None


@dataclass(frozen=True)
class InducedKernel:
    """The space in which the maps of a kernel meet, and the equation for their inner product."""

    name: str
    space: str
    kernel: str


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """`verdict` is "proved", "conditional", "refuted" or "undecided". Formulas are in the problem language."""

    name: str
    verdict: str
    conditions: list[str]
    counterexample: dict[str, Any] | None
    assumptions: list[str]
    remainder: str | None
    witnessed: bool
    _lines: list[str] = field(repr=False, compare=False)
    _latex: str = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        """True only for a proved claim, so that `assert d.check(...)` means what it says."""
        return self.verdict == "proved"

    def __str__(self) -> str:
        return "\n".join(self._lines)

    def _repr_latex_(self) -> str:
        return f"$${self._latex}$$"


class Problem:
    """A problem that has been read and whose shapes have been checked."""

    def __init__(self, name: str, source: str) -> None:
        self._source = name, source
        self._read: language.Problem | None = read_problem(name, source)

    def derive(self) -> Derivation:
        # Deriving adds names to a problem, so each derivation has its own.
        read, self._read = self._read or read_problem(*self._source), None
        return Derivation(read)


class Derivation(Document):
    """All that follows from a problem. Claims are decided when they are first asked for."""

    def __init__(self, problem: language.Problem) -> None:
        super().__init__(self._whole, problem)
        self._engine = Engine(problem)
        self._raising = Raising(problem.lowering)
        self._sympy = UserExpressions(problem.lowering, lambda x: text(self._raising.matrix(product(x))))

    @cached_property
    def _record(self) -> Record:
        return self._engine.judged()

    @cached_property
    def _numeric_check(self) -> NumericCheck | None:
        from symsvd._solve.numeric_check import numeric_check

        return numeric_check(self._engine.record) if self._problem.objective else None

    def _whole(self, notation: str, with_digits: bool) -> doc.Document:
        from symsvd._render.compose import derivation_document

        return derivation_document(self._record, notation, self._numeric_check, with_digits)

    def _equations(self, derived: list[Derived]) -> Equations:
        printer = tex_printer(self._problem.scope)
        shown = [printer.print(self._raising.equation(e.left, e.right, "matrix", e.collect)) for e in derived]
        return Equations([self._sympy.equation(e.left, e.right) for e in derived], shown)

    @property
    def lagrangian(self) -> Any:
        """A SymPy expression, or None if the file has no objective."""
        stationarity = self._engine.record.stationarity
        return self._sympy.expression(stationarity.lagrangian) if stationarity else None

    @property
    def kkt(self) -> list[Any]:
        """A SymPy equation for each variable and then each multiplier, in the order of the file."""
        stationarity = self._engine.record.stationarity
        return self._equations(list(stationarity.kkt.values()) if stationarity else [])

    @property
    def dual(self) -> Dual:
        stationarity = self._engine.record.stationarity
        if stationarity is None:
            return Dual("none", "the file has no objective", [], [], [], [])
        own = stationarity.dual
        equations = self._equations(list(own.equations))
        way_back = self._equations(list(own.way_back.values()))
        return Dual(
            own.kind, own.reason, [x.name for x in own.unknowns], equations, list(map(text, own.conditions)), way_back
        )

    @property
    def claims(self) -> list[Verdict]:
        """The verdicts on the file's `prove` and `refute` lines."""
        return [self._verdict(judgement) for judgement in self._record.judgements]

    @property
    def maps(self) -> list[InducedKernel]:
        """What the given feature maps induce."""
        return [InducedKernel(m.name, spaces.written(m.space), text(m.equation)) for m in self._record.maps]

    def check(self, claim: str) -> Verdict:
        """Decides a claim, written as after `prove`. Of a chain `a = b = c`, the first link that is not proved."""
        verdicts = (self._verdict(self._engine.decide(own)) for own in read_claims(self._problem, claim, "prove"))
        return min(verdicts, key=bool)

    def when(self, equation: str) -> str:
        """What is left of the equation once definitions and assumptions are used, or "always"."""
        return Summary(self._engine.record).remainder(
            self._engine.requirement(read_claims(self._problem, equation, "when")[0])
        )

    def _verdict(self, judgement: Judgement) -> Verdict:
        summary, printer = Summary(self._engine.record), tex_printer(self._problem.scope)
        own = summary.claim(judgement)
        suppositions = ", ".join(map(printer.print, (*(judgement.claim.given or ()), *judgement.conditions)))
        latex = rf"\text{{{judgement.verdict}:}}\quad {own['latex']}"
        if suppositions:
            latex += rf"\quad\text{{if }} {suppositions}"
        public = {key: value for key, value in own.items() if key in Verdict.__annotations__}
        return Verdict(**public, _lines=list(claim_lines(summary, judgement)), _latex=latex)

    def json(self) -> dict[str, Any]:
        """What `symsvd derive --format json` prints."""
        return Summary(self._record).derivation(self._numeric_check)

    def certificates(self) -> str:
        """The certificates of the proved and conditional claims, as the JSON that `symsvd verify` reads."""
        return storage.dumps(Summary(self._record).theorems())

    def solver(self) -> Solver:
        from symsvd._solving import Solver

        return Solver(self._engine.record)

    def export(self) -> str:
        """The source of a module with `solve(...)` that needs only NumPy and SciPy."""
        from symsvd._solve.export import module_source

        return module_source(self._engine.record)

    def worked(self, /, **known: Any) -> Document:
        """The derivation worked in exact arithmetic on small inputs: whole numbers, fractions or decimals."""
        from symsvd._derive.worked import work
        from symsvd._render.worked import worked_document

        example = work(self._engine.record, known)
        return Document(lambda *_: worked_document(self._engine.record, example), self._problem)

    def __repr__(self) -> str:
        return f"<derivation of {self._problem.source.name}; dual: {self.dual.kind}>"


def parse(text: str) -> Problem:
    """Reads a problem from its text."""
    return Problem("<text>", text)


def derive(problem: str | os.PathLike[str]) -> Derivation:
    """Derives the problem in a file, or the one of that name in the catalogue."""
    return Problem(*_catalogue.load(problem)).derive()
