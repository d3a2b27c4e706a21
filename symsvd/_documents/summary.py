"""Describes a derivation and its verdicts as JSON. Formulas are in matrix notation, as text and as LaTeX."""

from __future__ import annotations

from typing import Any

from symsvd._documents.definitions import symbols_to_define
from symsvd._documents.dual_objective import dual_objective
from symsvd._documents.sections.abbreviations import diagonalised_matrix
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Findings, Judgement, MapKernel, NearMiss, Optimality, Rescaling, Residue
from symsvd._model.problem import Aim, Objective
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._printing.latex import TexPrinter
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Derived, NoDual, Record, Reduction, Stationarity
from symsvd._search.counterexamples.counterexample import Counterexample
from symsvd._search.counterexamples.to_tree import Table
from symsvd._sympy.checks import Comparison, NumericCheck
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node, Relation

JSON_FORMAT = 1

Json = dict[str, Any]


class Summary:
    """The JSON of one record: of the whole derivation, or of its dual, its verdicts or one claim."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._writing = Writing(record, Notation.MATRIX)
        self._printer = TexPrinter(record.scope).unspelled()

    def derivation(
        self, findings: Findings, optimality: Optimality, check: NumericCheck | None, comparison: Comparison | None
    ) -> Json:
        """Describe everything, as `symsvd derive --format json` prints it."""
        problem = self._record.problem
        stationarity = self._record.stationarity
        summary: Json = {
            "format": JSON_FORMAT,
            "definitions": self._definitions(findings),
            "assumptions": list(map(text, problem.assumptions)),
            "kkt": self._kkt(stationarity) if stationarity else [],
            "slackness": self._slackness(stationarity) if stationarity else [],
            "dual": self.dual(optimality.dual_aim),
            "convex": str(optimality.convexity.outcome) if optimality.convexity else None,
        }
        if problem.inequalities:
            summary["dual"]["margins"] = self._margins(optimality)
            summary["slacks"] = [
                {"term": text(replaced.term), "text": text(replaced.replacement)} for replaced in problem.replacements
            ]
        if stationarity and problem.objective:
            summary["lagrangian"] = self._formula(self._writing.matrix(stationarity.lagrangian))
            summary["value"] = self._stationary_value(problem.objective, stationarity)
            summary["models"] = [
                {"name": model.model.name, **self._formula(self._writing.matrix(model.with_features))}
                for model in stationarity.models
            ]
        summary |= self.verdicts(findings)
        if check and comparison:
            summary["numeric_check"] = {"passed": check.passed, "skipped": check.skipped or None}
            summary["comparison"] = comparison_summary(comparison)
        return summary

    def dual(self, aim: Aim | None) -> Json:
        """Describe the dual. `aim` is that of its objective, if it has one and that is proved."""
        stationarity = self._record.stationarity
        dual = stationarity.dual if stationarity else NoDual("the file has no objective")
        reduction = stationarity.reduction if stationarity else Reduction()
        summary: Json = {"kind": str(dual.kind)}
        if isinstance(dual, NoDual):
            summary["reason"] = dual.reason
        if stationarity and isinstance(dual, QP):
            summary["objective"] = self._formula(dual_objective(self._writing, stationarity, Notation.MATRIX))
            summary["sense"] = str(aim) if aim else None
            summary["constraints"] = list(map(self._relation, (*dual.bounds.values(), *reduction.rows)))
        if stationarity and stationarity.basis:
            matrix = diagonalised_matrix(self._writing, stationarity.basis)
            summary["choice"] = f"a basis in which {text(matrix)} is diagonal"
        return summary | {
            "unknowns": [unknown.name for unknown in reduction.unknowns],
            "conditions": [text(condition.relation) for condition in reduction.conditions],
            "equations": list(map(self._relation, reduction.equations)),
            "way_back": list(map(self._relation, reduction.way_back.values())),
        }

    def verdicts(self, findings: Findings) -> Json:
        """Describe the answers to all that the file asks, as `symsvd check --json` prints them."""
        first_wrong = findings.first_wrong
        answers = [
            {"name": residue.question.claim.name, "text": residue_text(residue)} for residue in findings.residues
        ]
        return {
            "format": JSON_FORMAT,
            "maps": list(map(self._induced_kernel, findings.maps)),
            "when": answers,
            "claims": list(map(self.claim, findings.judgements)),
            "first_wrong": first_wrong.claim.name if first_wrong else None,
            "witnessed": findings.has_witness,
            "remarks": list(self._record.problem.remarks),
        }

    def claim(self, judgement: Judgement) -> Json:
        """Describe a claim with its verdict."""
        claim = judgement.claim
        assumptions = dict.fromkeys([*judgement.question.presumed, *judgement.relevant_assumptions])
        return {
            "name": claim.name,
            "verdict": str(judgement.outcome),
            "conditions": [text(condition.relation) for condition in judgement.conditions],
            "counterexample": _counterexample(judgement.counterexample) if judgement.counterexample else None,
            "stance": str(claim.stance),
            "line": claim.relation.span.line,
            **self._formula(claim.relation),
            "given": None if claim.given is None else list(map(text, claim.given)),
            "assuming": list(map(text, claim.assuming)),
            "assumptions": list(map(text, assumptions)),
            "holds_with": _images_by_multiplier(judgement.rescaling) if judgement.rescaling else None,
            "remainder": text(judgement.remainder.relation) if judgement.remainder else None,
            "near_miss": self._near_miss(judgement.near_miss) if judgement.near_miss else None,
            "witnessed": judgement.has_witness,
        }

    def _formula(self, formula: Node) -> dict[str, str]:
        return formula_summary(formula, self._printer)

    def _relation(self, derived: Derived) -> dict[str, str]:
        return self._formula(self._writing.relation(derived))

    def _definitions(self, findings: Findings) -> list[str]:
        """Write a `let` statement for each name that the engine introduced."""
        definitions = []
        for symbol, scope in symbols_to_define(self._record, findings):
            if symbol.is_introduced and symbol.letter:
                definitions.append(Relation(symbol.entry, CheckedPrinter(scope).definition(symbol)))
        for abbreviation in self._writing.folding.abbreviations:
            if abbreviation.is_introduced:
                name = self._record.scope.symbols[abbreviation.letter.name].at()
                definitions.append(Relation(name, self._writing.matrix(abbreviation.value)))
        return [f"let {text(definition)}" for definition in definitions]

    def _kkt(self, stationarity: Stationarity) -> list[Json]:
        return [{"wrt": unknown.name, **self._relation(condition)} for unknown, condition in stationarity.kkt.items()]

    def _slackness(self, stationarity: Stationarity) -> list[Json]:
        """Give for each inequality the sign of its multiplier, and complementary slackness."""
        conditions = []
        for complement in stationarity.complements:
            conditions.append({"of": complement.multiplier.name, **self._relation(complement.sign)})
            conditions.append({"of": complement.multiplier.name, **self._formula(complement.relation)})
        return conditions

    def _margins(self, optimality: Optimality) -> list[Json]:
        """Give what each constraint says of the biases: where it is tight, and then at the other points."""
        statements = [statement for margin in optimality.margins for statement in (margin.tight, *margin.limits)]
        return [
            {"where": list(map(text, statement.where)), **self._formula(statement.relation)} for statement in statements
        ]

    def _stationary_value(self, objective: Objective, stationarity: Stationarity) -> Json | None:
        if stationarity.value is None:
            return None
        return self._formula(Relation(Name(objective.name), self._writing.matrix(stationarity.value.right)))

    def _induced_kernel(self, kernel: MapKernel) -> Json:
        return {
            "name": kernel.name,
            "space": kernel.space.written,
            **self._formula(kernel.equation),
            **kernel_properties(kernel),
        }

    def _near_miss(self, near_miss: NearMiss) -> Json:
        """Give the derived equation that a claim was probably meant to be, and how the two differ."""
        return {"differs_by": near_miss.difference, **self._relation(near_miss.equation)}


def formula_summary(formula: Node, printer: TexPrinter) -> dict[str, str]:
    return {"text": text(formula), "latex": printer.print(formula)}


def kernel_properties(kernel: MapKernel) -> dict[str, str | None]:
    """Give the verdicts on whether a kernel is symmetric and semidefinite. Each is None if it was not asked."""
    outcomes = {"symmetric": kernel.symmetric, "positive_semidefinite": kernel.semidefinite}
    return {key: str(outcome) if outcome else None for key, outcome in outcomes.items()}


def residue_text(residue: Residue) -> str:
    """Write the answer to a `when`: the condition under which its equation holds, or "always"."""
    presumed = ", ".join(map(text, residue.question.presumed))
    answer = text(residue.remainder.relation) if residue.remainder else "always"
    return f"{answer} given {presumed}" if presumed else answer


def comparison_summary(comparison: Comparison) -> Json:
    """Describe the comparison with the derivation entry by entry."""
    return {
        "passed": comparison.passed,
        "skipped": comparison.skipped or None,
        "sizes": {str(name): size for name, size in comparison.sizes.items()},
        "disagreement": comparison.disagreement or None,
    }


def _images_by_multiplier(rescaling: Rescaling) -> dict[str, str]:
    """Map each multiplier to what must stand in its place for the claim to be true."""
    pairs = zip(rescaling.multipliers, rescaling.images, strict=True)
    return {text(multiplier): text(image) for multiplier, image in pairs}


def _counterexample(example: Counterexample) -> Json:
    summary: Json = {
        "sizes": {str(name): size for name, size in example.sizes.items()},
        "values": {name: _exact_value(entries) for name, entries in example.values.items()},
        "indices": example.place,
        "block": list(example.block) or None,
        "left": _exact_value(example.left),
        "right": _exact_value(example.right),
    }
    if example.direction:
        summary["direction"] = _exact_value(example.direction)
    return summary


def _exact_value(entries: Table) -> str | list[str] | list[list[str]]:
    """Write a matrix as a list of rows, a column as a list, and a scalar alone. Each entry is text."""
    rows = [list(map(text, row)) for row in entries]
    if len(rows[0]) > 1:
        return rows
    column = [row[0] for row in rows]
    return column if len(column) > 1 else column[0]
