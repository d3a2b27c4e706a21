"""The record as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from symsvd._checker.algebra import Letter
from symsvd._documents.definitions import symbols_to_define
from symsvd._documents.program_sections import dual_objective
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Findings, Judgement, MapKernel, Optimality, Residue
from symsvd._model.problem import Aim
from symsvd._printing.checked_printer import Raising
from symsvd._printing.latex import TexPrinter
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Basis, Derived, NoDual, Record, Reduction
from symsvd._search.counterexamples.counterexample import Counterexample
from symsvd._search.counterexamples.to_tree import Table
from symsvd._sympy.checks import Comparison, NumericCheck
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node, Relation

JSON_FORMAT = 1


class Summary:
    def __init__(self, record: Record) -> None:
        self._record, self._writing = record, Writing(record, Notation.MATRIX)
        self._printer = TexPrinter(record.scope).unspelled()

    def _both(self, node: Node) -> dict[str, str]:
        return {"text": text(node), "latex": self._printer.print(node)}

    def _equation(self, derived: Derived) -> dict[str, str]:
        return self._both(self._writing.relation(derived))

    def derivation(
        self, findings: Findings, optimality: Optimality, check: NumericCheck | None, comparison: Comparison | None
    ) -> dict[str, Any]:
        problem, stationarity, writing = self._record.problem, self._record.stationarity, self._writing
        result: dict[str, Any] = {
            "format": JSON_FORMAT,
            "definitions": self._definitions(findings),
            "assumptions": list(map(text, problem.assumptions)),
            "kkt": [{"wrt": x.name, **self._equation(e)} for x, e in stationarity.kkt.items()] if stationarity else [],
            "slackness": [{"of": x.name, **self._both(own)} for x, own in self.slackness()],
            "dual": self.dual(optimality.dual_aim),
            "convex": str(optimality.convexity.outcome) if optimality.convexity else None,
        }
        if problem.inequalities:
            result["dual"]["margins"] = [
                {"where": list(map(text, own.where)), **self._both(own.relation)}
                for margin in optimality.margins
                for own in (margin.tight, *margin.limits)
            ]
            result["slacks"] = [{"term": text(own.term), "text": text(own.replacement)} for own in problem.replacements]
        if stationarity and problem.objective:
            result["lagrangian"] = self._both(writing.value(stationarity.lagrangian))
            value = stationarity.value and Relation(
                Name(problem.objective.name), writing.value(stationarity.value.right)
            )
            result["value"] = self._both(value) if value else None
            result["models"] = [
                {"name": m.model.name, **self._both(writing.value(m.with_features))} for m in stationarity.models
            ]
        result |= self.verdicts(findings)
        if check and comparison:
            result["numeric_check"] = {"passed": check.passed, "skipped": check.skipped or None}
            result["comparison"] = comparison_summary(comparison)
        return result

    def slackness(self) -> Iterator[tuple[Letter, Relation]]:
        for own in self._record.stationarity.complements if self._record.stationarity else ():
            yield from ((own.multiplier, self._writing.relation(own.sign)), (own.multiplier, own.relation))

    def _program(self, aim: Aim | None) -> dict[str, Any]:
        stationarity = self._record.stationarity
        if not (stationarity and isinstance(stationarity.dual, QP)):
            return {}
        return {
            "objective": self._both(dual_objective(self._writing, stationarity, Notation.MATRIX)),
            "sense": str(aim) if aim else None,
            "constraints": list(
                map(self._equation, (*stationarity.dual.bounds.values(), *stationarity.reduction.rows))
            ),
        }

    def _choice(self, basis: Basis) -> str:
        symbol = self._record.scope.symbols[basis.eigenvalue.name]
        return f"a basis in which {text(Relation(symbol.entry, self._writing.raising.definition(symbol)))} is diagonal"

    def dual(self, aim: Aim | None) -> dict[str, Any]:
        """Describe the dual. `aim` is that of its objective, if it has one and that is proved."""
        stationarity = self._record.stationarity
        dual = stationarity.dual if stationarity else NoDual("the file has no objective")
        reduction = stationarity.reduction if stationarity else Reduction()
        return {
            "kind": str(dual.kind),
            **({"reason": dual.reason} if isinstance(dual, NoDual) else {}),
            **self._program(aim),
            **({"choice": self._choice(stationarity.basis)} if stationarity and stationarity.basis else {}),
            "unknowns": [x.name for x in reduction.unknowns],
            "conditions": [text(own.relation) for own in reduction.conditions],
            "equations": list(map(self._equation, reduction.equations)),
            "way_back": list(map(self._equation, reduction.way_back.values())),
        }

    def _definitions(self, findings: Findings) -> list[str]:
        """Statements for the names that the engine introduced."""
        symbols = symbols_to_define(self._record, findings)
        stacks = [(symbol, scope) for symbol, scope in symbols if symbol.is_introduced and symbol.letter]
        found = [Relation(own.entry, Raising(scope).definition(own)) for own, scope in stacks]
        abbreviations = (own for own in self._writing.folding.abbreviations if own.is_introduced)
        found += [
            Relation(self._record.scope.symbols[own.letter.name].at(), self._writing.value(own.value))
            for own in abbreviations
        ]
        return [f"let {text(relation)}" for relation in found]

    def verdicts(self, findings: Findings) -> dict[str, Any]:
        wrong = findings.first_wrong
        return {
            "format": JSON_FORMAT,
            "maps": [
                {"name": m.name, "space": m.space.written, **self._both(m.equation), **properties_of(m)}
                for m in findings.maps
            ],
            "when": [{"name": own.question.claim.name, "text": residue_text(own)} for own in findings.residues],
            "claims": list(map(self.claim, findings.judgements)),
            "first_wrong": wrong.claim.name if wrong else None,
            "witnessed": findings.has_witness,
            "remarks": list(self._record.problem.remarks),
        }

    def claim(self, judgement: Judgement) -> dict[str, Any]:
        claim, example = judgement.claim, judgement.counterexample
        near = judgement.near_miss
        return {
            "name": claim.name,
            "verdict": str(judgement.outcome),
            "conditions": [text(own.relation) for own in judgement.conditions],
            "counterexample": _counterexample(example) if example else None,
            "stance": str(claim.stance),
            "line": claim.relation.span.line,
            **self._both(claim.relation),
            "given": None if claim.given is None else [text(relation) for relation in claim.given],
            "assuming": list(map(text, claim.assuming)),
            "assumptions": list(map(text, dict.fromkeys([*judgement.question.presumed, *judgement.grounds]))),
            "holds_with": dict(zip(*(map(text, own) for own in judgement.rescaling), strict=True))
            if judgement.rescaling
            else None,
            "remainder": text(judgement.remainder.relation) if judgement.remainder else None,
            "near_miss": {"differs_by": near.difference, **self._equation(near.equation)} if near else None,
            "witnessed": judgement.has_witness,
        }


def properties_of(kernel: MapKernel) -> dict[str, str | None]:
    outcomes = {"symmetric": kernel.symmetric, "positive_semidefinite": kernel.semidefinite}
    return {key: str(outcome) if outcome else None for key, outcome in outcomes.items()}


def residue_text(residue: Residue) -> str:
    presumed = ", ".join(map(text, residue.question.presumed))
    left = text(residue.remainder.relation) if residue.remainder else "always"
    return f"{left} given {presumed}" if presumed else left


def comparison_summary(comparison: Comparison) -> dict[str, Any]:
    return {
        "passed": comparison.passed,
        "skipped": comparison.skipped or None,
        "sizes": {str(name): size for name, size in comparison.sizes.items()},
        "disagreement": comparison.disagreement or None,
    }


def _counterexample(example: Counterexample) -> dict[str, Any]:
    def plain(entries: Table) -> Any:
        rows = [[text(entry) for entry in row] for row in entries]
        return rows if len(rows[0]) > 1 else [row[0] for row in rows] if len(rows) > 1 else rows[0][0]

    return {
        "sizes": {str(name): size for name, size in example.sizes.items()},
        "values": {name: plain(entries) for name, entries in example.values.items()},
        "indices": example.place,
        "block": list(example.block) or None,
        "left": plain(example.left),
        "right": plain(example.right),
        **({"direction": plain(example.direction)} if example.direction else {}),
    }
