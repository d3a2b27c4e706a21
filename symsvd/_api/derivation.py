"""The public `Problem` and `Derivation`, and the functions `parse` and `derive` that make them.

A derivation wraps an `Engine`, and turns what that knows into SymPy, text and plain objects. To keep start-up short,
the documents, the solver and the exports are imported by the methods that need them.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from symsvd._api.answers import Dual, Equations, InducedKernel, Verdict
from symsvd._api.documents import Document, FixedDocument, SizedDerivation
from symsvd._api.engine import Engine
from symsvd._api.loading import load_source
from symsvd._checker import json_writer
from symsvd._documents import document as doc
from symsvd._documents.options import Options
from symsvd._documents.summary import Summary, kernel_properties, residue_text
from symsvd._documents.verdict_lines import claim_lines
from symsvd._documents.writing import Writing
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


def parse(text: str) -> Problem:
    """Read a problem from its text."""
    return Problem("<text>", text)


def derive(problem: str | os.PathLike[str]) -> Derivation:
    """Derive the problem in a file, the first of a paper, or the one of that name in the catalogue."""
    return Derivation(engine_of(problem))


def engine_of(problem: str | os.PathLike[str] | Derivation) -> Engine:
    """Return the engine behind a derivation, or make one for a problem's name or path. This is not public."""
    if isinstance(problem, Derivation):
        return problem._engine
    return Engine(read_problem(*load_source(problem)))


class Problem:
    """A problem that has been read and whose shapes have been checked."""

    def __init__(self, name: str, source: str) -> None:
        self._problem = read_problem(name, source)

    @property
    def text(self) -> str:
        """Its problem file."""
        return self._problem.source.text

    def derive(self) -> Derivation:
        """Derive its KKT conditions and its dual."""
        return Derivation(Engine(self._problem))

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, tuple(self._problem.source)


class Derivation(Document):
    """All that follows from a problem. Claims are decided when they are first asked for."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine.record)
        self._engine = engine
        # It is None if the file has no objective.
        self._stationarity = engine.record.stationarity
        self._sympy = UserExpressions(engine.record.scope)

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
        relations = []
        for complement in complements:
            relations += [complement.sign, Derived.of("", complement.slackness)]
        return self._equations(relations)

    @property
    def dual(self) -> Dual:
        """What is left after the primal variables are eliminated, and the way back to them."""
        stationarity = self._stationarity
        summary = Summary(self._record).dual(self._engine.dual_aim)
        reduction = stationarity.reduction if stationarity else Reduction()
        dual = Dual(
            kind=summary["kind"],
            reason=summary.get("reason", ""),
            unknowns=summary["unknowns"],
            equations=self._equations(reduction.equations),
            conditions=summary["conditions"],
            way_back=self._equations(reduction.way_back.values()),
        )
        if not (stationarity and isinstance(stationarity.dual, QP)):
            return dual
        aim = summary["sense"] or "stationary value"
        heading = rf"\text{{{aim}}}\quad {summary['objective']['latex']}"
        constraints = self._equations([*stationarity.dual.bounds.values(), *reduction.rows], heading)
        objective = self._sympy.expression(stationarity.dual_value.right)
        return replace(dual, objective=objective, sense=summary["sense"], constraints=constraints)

    @property
    def claims(self) -> list[Verdict]:
        """The verdicts on the file's `prove` and `refute` lines."""
        return [_verdict_of(judgement, self._record) for judgement in self._engine.findings.judgements]

    @property
    def maps(self) -> list[InducedKernel]:
        """The kernels that the given feature maps induce."""
        return [
            InducedKernel(kernel.name, kernel.space.written, text(kernel.equation), **kernel_properties(kernel))
            for kernel in self._engine.findings.maps
        ]

    def check(self, claim: str) -> Verdict:
        """Decide a claim, written as after `prove`. Of a chain `a = b = c`, give the first link that is not proved."""
        engine, questions = self._engine.read_claim(claim)
        verdicts = [_verdict_of(engine.judge.decide(question), engine.record) for question in questions]
        return next((verdict for verdict in verdicts if not verdict), verdicts[0])

    def when(self, equation: str) -> str:
        """Say what is left of the equation once definitions and assumptions are used, or "always"."""
        engine, questions = self._engine.read_claim(equation, Stance.WHEN)
        return residue_text(engine.judge.answer_when(questions[0]))

    def json(self) -> dict[str, Any]:
        """Return what `symsvd derive --format json` prints."""
        engine = self._engine
        summary = Summary(self._record)
        return summary.derivation(engine.findings, engine.optimality, engine.numeric_check, engine.comparison)

    def certificates(self) -> str:
        """Write the certificates of the proved and conditional claims, as the JSON that `symsvd verify` reads."""
        return json_writer.dumps(self._engine.findings.theorems)

    def solver(self) -> Solver:
        """Make the function that solves the problem on data."""
        from symsvd._api.fitting import Fitter
        from symsvd._api.solution import Solver

        return Solver(Fitter(self._engine))

    def export(self, *, plain: bool = False) -> str:
        """Write a module with `solve(...)` that needs only NumPy and SciPy. A plain one is short and dense."""
        if plain:
            from symsvd._codegen.export.plain import plain_source

            return plain_source(self._engine.recipe, self._engine.plan)
        from symsvd._codegen.export.standalone import module_source

        return module_source(self._record, self._engine.plan)

    def worked(self, /, **known: Any) -> Document:
        """Work the derivation in exact arithmetic on small inputs: whole numbers, fractions or decimals."""
        from symsvd._documents.worked import worked_document
        from symsvd._sympy.worked import work_exactly

        example = work_exactly(self._record, known)
        return FixedDocument(worked_document(self._record, example), self._record)

    def at_sizes(self, /, **sizes: int) -> SizedDerivation:
        """Derive the problem once more, entry by entry and by SymPy alone. It is an error if the two disagree."""
        from symsvd._documents.sized import sized_document, sized_summary
        from symsvd._sympy.comparison import compared_at

        by_entries, comparison = compared_at(self._record, sizes)
        document = sized_document(self._record, by_entries, comparison, self._engine.dual_aim)
        summary = sized_summary(self._record, by_entries, comparison, self._engine.dual_aim)
        return SizedDerivation(document, self._record, summary)

    def __repr__(self) -> str:
        return f"<derivation of {self._record.problem.source.name}; dual: {self.dual.kind}>"

    def _compose(self, options: Options, with_digits: bool = False) -> doc.Document:
        """Make the document of the whole derivation, with the verdicts and the checks."""
        from symsvd._documents.compose import derivation_document

        return derivation_document(self._engine.report, options, with_digits)

    def _equations(self, relations: Iterable[Derived], heading: str | None = None) -> Equations:
        """Turn derived relations into SymPy's. A notebook shows the `heading`, which is LaTeX, above them."""
        writing = Writing(self._record, Notation.MATRIX)
        printer = self._printer()
        equations = []
        latex_lines = [heading] if heading else []
        for relation in relations:
            equations.append(self._sympy.relation(relation.left, relation.right, relation.operator))
            latex_lines.append(printer.print(writing.relation(relation)))
        return Equations(equations, latex_lines)


def _verdict_of(judgement: Judgement, record: Record) -> Verdict:
    """Turn the judge's decision on a claim into the public `Verdict`, which holds only plain data."""
    summary = Summary(record).claim(judgement)
    return Verdict(
        name=summary["name"],
        verdict=summary["verdict"],
        conditions=summary["conditions"],
        counterexample=summary["counterexample"],
        assumptions=summary["assumptions"],
        remainder=summary["remainder"],
        witnessed=summary["witnessed"],
        _latex=_verdict_latex(judgement, summary["latex"]),
        _lines=list(claim_lines(summary, judgement)),
    )


def _verdict_latex(judgement: Judgement, claim_latex: str) -> str:
    """Write the outcome and the claim, and then the claim's premises and the conditions that its proof needs."""
    latex = rf"\text{{{judgement.outcome}:}}\quad {claim_latex}"
    suppositions = [*judgement.claim.premises, *(condition.relation for condition in judgement.conditions)]
    if not suppositions:
        return latex
    printer = TexPrinter(judgement.question.scope)
    return latex + r"\quad\text{if } " + ", ".join(map(printer.print, suppositions))
