"""The public objects: a problem, its derivation, and what that is made of."""

from __future__ import annotations

import copy
import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from symsvd import _catalogue
from symsvd._api.engine import Engine
from symsvd._checker import storage
from symsvd._documents import document as doc
from symsvd._documents.options import Options, options_of
from symsvd._documents.summary import Summary, properties_of, residue_text
from symsvd._documents.verdict_lines import claim_lines
from symsvd._documents.writing import Writing
from symsvd._errors import SymsvdError
from symsvd._judge.findings import Judgement
from symsvd._model.problem import Stance
from symsvd._printing.latex import TexPrinter
from symsvd._printing.to_tree import Notation
from symsvd._reader.problem_file import read_problem
from symsvd._record import QP, Derived, Record, Reduction
from symsvd._sympy.expressions import UserExpressions
from symsvd._syntax.printer import text

if TYPE_CHECKING:
    from symsvd._api.solution import Solver


class _Layout(TypedDict, total=False):
    brief: bool
    sections: Sequence[str] | None
    width: float | None


def _whole_only(document: doc.Document, options: Options, _: bool) -> doc.Document:
    if options.brief or options.sections:
        raise SymsvdError("a derivation at given sizes or values has no brief form and no sections")
    return document


class Document:
    """A document in any format.

    `notation` is "index" or "matrix". `brief` gives a short appendix, `sections` names the parts that are wanted,
    and `width` is that of the text, in points.
    """

    def __init__(self, compose: Callable[[Options, bool], doc.Document], record: Record) -> None:
        self._compose, self._record = compose, record

    def _document(self, options: Options) -> tuple[doc.Document, TexPrinter]:
        return self._compose(options, False), TexPrinter(self._record.scope)

    def _prefix(self) -> str:
        name, source = self._record.problem.source
        stem = "" if name.startswith("<") else Path(name).stem
        return (
            stem if stem.isascii() and stem else "problem-" + hashlib.sha256((stem or source).encode()).hexdigest()[:6]
        )

    def text(self, notation: str = "index", **layout: Unpack[_Layout]) -> str:
        from symsvd._documents.text import write_text

        return write_text(self._compose(options_of(notation, **layout), True))

    def latex(
        self, notation: str = "index", fragment: bool = False, prefix: str | None = None, **layout: Unpack[_Layout]
    ) -> str:
        """A whole document, or a fragment to `\\input`. Labels start with `prefix`, by default the file's name."""
        from symsvd._documents.latex import label_prefix, write_latex

        options = options_of(notation, prefix=label_prefix(prefix or "") or None, **layout)
        return write_latex(*self._document(options), prefix or self._prefix(), fragment, options)

    def markdown(self, notation: str = "index", **layout: Unpack[_Layout]) -> str:
        from symsvd._documents.markdown import write_markdown

        options = options_of(notation, **layout)
        return write_markdown(*self._document(options), options)

    def html(self, notation: str = "index", fragment: bool = False, **layout: Unpack[_Layout]) -> str:
        from symsvd._documents.html import write_html

        options = options_of(notation, **layout)
        return write_html(*self._document(options), self._prefix(), fragment, options)

    def pdf(self, notation: str = "index", **layout: Unpack[_Layout]) -> bytes:
        """Needs pdflatex."""
        from symsvd._documents.pdf import compile_pdf

        return compile_pdf(self.latex(notation, **layout))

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
    """`kind` is "svd", "eigen", "generalized-eigen", "linear", "qp", or "none" with a `reason`.

    A "qp" is to "maximize" or "minimize" `objective`, as `sense` says, under `constraints`. Unless the Lagrangian
    was shown to be convex in all the variables, `sense` is None and `objective` is only its stationary value.
    """

    kind: str
    reason: str
    unknowns: list[str]
    equations: list[Any]
    conditions: list[str]
    way_back: list[Any]
    objective: Any = None
    sense: str | None = None
    constraints: list[Any] = field(default_factory=list)

    def _repr_latex_(self) -> str | None:
        shown = self.constraints or self.equations
        return shown._repr_latex_() if isinstance(shown, Equations) and shown else None


@dataclass(frozen=True)
class InducedKernel:
    """The space in which the maps of a kernel meet, and the equation for their inner product.

    The two verdicts are on one set of points, and None where the maps take different ones.
    """

    name: str
    space: str
    kernel: str
    symmetric: str | None = None
    positive_semidefinite: str | None = None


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
        self._read = read_problem(name, source)

    @property
    def text(self) -> str:
        """Its problem file."""
        return self._read.source.text

    def derive(self) -> Derivation:
        return Derivation(Engine(self._read))

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, tuple(self._read.source)


class Derivation(Document):
    """All that follows from a problem. Claims are decided when they are first asked for."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(self._whole, engine.record)
        self._engine, self._stationarity = engine, engine.record.stationarity
        self._sympy = UserExpressions(engine.record.scope)

    def _whole(self, options: Options, with_digits: bool) -> doc.Document:
        from symsvd._documents.compose import derivation_document

        return derivation_document(self._engine.report, options, with_digits)

    def _equations(self, derived: Iterable[Derived], *heading: str) -> Equations:
        writing, printer = Writing(self._record, Notation.MATRIX), TexPrinter(self._record.scope)
        pairs = [
            (self._sympy.relation(own.left, own.right, own.operator), printer.print(writing.relation(own)))
            for own in derived
        ]
        return Equations([equation for equation, _ in pairs], [*heading, *(latex for _, latex in pairs)])

    @property
    def lagrangian(self) -> Any:
        """A SymPy expression, or None if the file has no objective."""
        return self._sympy.expression(self._stationarity.lagrangian) if self._stationarity else None

    @property
    def kkt(self) -> list[Any]:
        """A SymPy relation for each variable and then each multiplier, in the order of the file."""
        return self._equations(self._stationarity.kkt.values() if self._stationarity else ())

    @property
    def slackness(self) -> list[Any]:
        """For each inequality, the sign of its multiplier and then complementary slackness, as an inner product."""
        complements = self._stationarity.complements if self._stationarity else ()
        return self._equations(one for own in complements for one in (own.sign, Derived.of("", own.summed)))

    @property
    def dual(self) -> Dual:
        summary = Summary(self._record).dual(self._engine.dual_aim)
        reduction = self._stationarity.reduction if self._stationarity else Reduction()
        dual = Dual(
            kind=summary["kind"],
            reason=summary.get("reason", ""),
            unknowns=summary["unknowns"],
            equations=self._equations(reduction.equations),
            conditions=summary["conditions"],
            way_back=self._equations(reduction.way_back.values()),
        )
        if not (self._stationarity and isinstance(program := self._stationarity.dual, QP)):
            return dual
        lead = summary["sense"] or "stationary value"
        heading = rf"\text{{{lead}}}\quad {summary['objective']['latex']}"
        constraints = self._equations([*program.bounds.values(), *reduction.rows], heading)
        objective = self._sympy.expression(self._stationarity.dual_value.right)
        return replace(dual, objective=objective, sense=summary["sense"], constraints=constraints)

    @property
    def claims(self) -> list[Verdict]:
        """The verdicts on the file's `prove` and `refute` lines."""
        return [self._verdict(judgement, self._record) for judgement in self._engine.findings.judgements]

    @property
    def maps(self) -> list[InducedKernel]:
        """What the given feature maps induce."""
        return [
            InducedKernel(m.name, m.space.written, text(m.equation), **properties_of(m))
            for m in self._engine.findings.maps
        ]

    def check(self, claim: str) -> Verdict:
        """Decides a claim, written as after `prove`. Of a chain `a = b = c`, the first link that is not proved."""
        engine, questions = self._engine.answered(claim)
        return min((self._verdict(engine.judge.decide(own), engine.record) for own in questions), key=bool)

    def when(self, equation: str) -> str:
        """What is left of the equation once definitions and assumptions are used, or "always"."""
        engine, questions = self._engine.answered(equation, Stance.WHEN)
        return residue_text(engine.judge.residue(questions[0]))

    @staticmethod
    def _verdict(judgement: Judgement, record: Record) -> Verdict:
        own, printer = Summary(record).claim(judgement), TexPrinter(judgement.question.scope)
        suppositions = [*judgement.claim.premises, *(condition.relation for condition in judgement.conditions)]
        latex = rf"\text{{{judgement.outcome}:}}\quad {own['latex']}"
        if suppositions:
            latex += rf"\quad\text{{if }} {', '.join(map(printer.print, suppositions))}"
        public = {key: value for key, value in own.items() if key in Verdict.__annotations__}
        return Verdict(**public, _lines=list(claim_lines(own, judgement)), _latex=latex)

    def json(self) -> dict[str, Any]:
        """What `symsvd derive --format json` prints."""
        engine = self._engine
        return Summary(self._record).derivation(
            engine.findings, engine.optimality, engine.numeric_check, engine.comparison
        )

    def certificates(self) -> str:
        """The certificates of the proved and conditional claims, as the JSON that `symsvd verify` reads."""
        return storage.dumps(self._engine.findings.theorems)

    def solver(self) -> Solver:
        from symsvd._api.solution import Solver

        return Solver(self._engine)

    def export(self, *, plain: bool = False) -> str:
        """The source of a module with `solve(...)` that needs only NumPy and SciPy. A plain one is short and dense."""
        if plain:
            from symsvd._codegen.export.plain import plain_source

            return plain_source(self._engine.recipe, self._engine.plan)
        from symsvd._codegen.export.standalone import module_source

        return module_source(self._record, self._engine.plan)

    def worked(self, /, **known: Any) -> Document:
        """The derivation worked in exact arithmetic on small inputs: whole numbers, fractions or decimals."""
        from symsvd._documents.worked import worked_document
        from symsvd._sympy.worked import work

        example = work(self._record, known)
        return Document(partial(_whole_only, worked_document(self._record, example)), self._record)

    def at_sizes(self, /, **sizes: int) -> SizedDerivation:
        """The derivation once more, entry by entry and by SymPy alone. It is an error if the two disagree."""
        from symsvd._documents.sized import sized_document, sized_summary
        from symsvd._sympy.comparison import compared_at

        found, comparison = compared_at(self._record, sizes)
        document = sized_document(self._record, found, comparison, self._engine.dual_aim)
        summary = sized_summary(self._record, found, comparison, self._engine.dual_aim)
        return SizedDerivation(document, self._record, summary)

    def __repr__(self) -> str:
        return f"<derivation of {self._record.problem.source.name}; dual: {self.dual.kind}>"


class SizedDerivation(Document):
    """A derivation at fixed sizes, with a symbol for each entry."""

    def __init__(self, document: doc.Document, record: Record, summary: dict[str, Any]) -> None:
        super().__init__(partial(_whole_only, document), record)
        self._summary = summary

    def json(self) -> dict[str, Any]:
        return copy.deepcopy(self._summary)


def _loaded(problem: str | os.PathLike[str]) -> tuple[str, str]:
    if not _catalogue.is_paper(problem):
        return _catalogue.load(problem)
    from symsvd._api.papers import first_problem

    return first_problem(problem)


def engine_of(problem: str | os.PathLike[str] | Derivation) -> Engine:
    """For the adapters, which take a problem in any of these forms."""
    return problem._engine if isinstance(problem, Derivation) else Engine(read_problem(*_loaded(problem)))


def parse(text: str) -> Problem:
    """Reads a problem from its text."""
    return Problem("<text>", text)


def derive(problem: str | os.PathLike[str]) -> Derivation:
    """Derives the problem in a file, the first of a paper, or the one of that name in the catalogue."""
    return Problem(*_loaded(problem)).derive()
