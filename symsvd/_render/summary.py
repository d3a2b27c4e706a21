"""The record as JSON."""

from __future__ import annotations

from typing import Any

from symsvd._checker.certificate import Theorem
from symsvd._language import spaces
from symsvd._language.printer import text
from symsvd._language.tree import Name, Node, Relation
from symsvd._record import Counterexample, Derived, Entries, Judgement, NumericCheck, Record, Requirement
from symsvd._render.claim_sections import first_wrong
from symsvd._render.tex_math import tex_printer
from symsvd._render.writing import Writing

FORMAT = 1


class Summary:
    def __init__(self, record: Record) -> None:
        self._record, self._writing = record, Writing(record, "matrix")
        self._printer = tex_printer(record.problem.scope)

    def _both(self, node: Node) -> dict[str, str]:
        return {"text": text(node), "latex": self._printer.print(node)}

    def _equation(self, derived: Derived) -> dict[str, str]:
        return self._both(self._writing.relation(derived))

    def derivation(self, check: NumericCheck | None) -> dict[str, Any]:
        record, stationarity = self._record, self._record.stationarity
        result: dict[str, Any] = {
            "format": FORMAT,
            "definitions": self.definitions(),
            "assumptions": [text(relation) for relation in record.problem.assumptions()],
            "kkt": [],
            "dual": {
                "kind": "none",
                "reason": "the file has no objective",
                "unknowns": [],
                "conditions": [],
                "equations": [],
                "way_back": [],
            },
        }
        if stationarity:
            dual, writing = stationarity.dual, self._writing
            assert record.problem.objective
            result["kkt"] = [{"wrt": x.name, **self._equation(e)} for x, e in stationarity.kkt.items()]
            result["dual"] = {
                "kind": dual.kind,
                **({"reason": dual.reason} if dual.reason else {}),
                "unknowns": [x.name for x in dual.unknowns],
                "conditions": [text(relation) for relation in dual.conditions],
                "equations": [self._equation(e) for e in dual.equations],
                "way_back": [self._equation(e) for e in dual.way_back.values()],
            }
            result["lagrangian"] = self._both(writing.value(stationarity.lagrangian))
            result["value"] = self._both(
                Relation(Name(record.problem.objective.name), writing.value(stationarity.value.right))
            )
            result["models"] = [
                {"name": m.model.name, **self._both(writing.value(m.with_features))} for m in stationarity.models
            ]
        numeric = {"numeric_check": {"passed": check.passed, "skipped": check.skipped or None}} if check else {}
        return result | self.verdicts() | numeric

    def definitions(self) -> list[str]:
        """Statements for the names that the engine introduced."""
        problem, found = self._record.problem, []
        for symbol in (s for s in problem.scope.symbols.values() if s.is_introduced and s.letter):
            assert symbol.letter
            value = symbol.definition or self._writing.value(problem.functions.fresh[symbol.letter].arguments[0])
            found.append(f"let {text(Name(symbol.name, symbol.indices))} = {text(value)}")
        introduced = (d for d in self._record.definitions if d.is_introduced)
        return found + [f"let {d.letter.name} = {text(self._writing.value(d.value))}" for d in introduced]

    def theorems(self) -> list[tuple[Theorem, dict[str, str]]]:
        """The claims' theorems, each with what the fresh letters stand for."""
        legend = {
            x.name: text(self._writing.value(x)) for x in list(self._record.problem.functions.fresh) if "#" in x.name
        }
        return [(judgement.theorem, legend) for judgement in self._record.judgements if judgement.theorem]

    def verdicts(self) -> dict[str, Any]:
        record, wrong = self._record, first_wrong(self._record.judgements)
        return {
            "format": FORMAT,
            "maps": [{"name": m.name, "space": spaces.written(m.space), **self._both(m.equation)} for m in record.maps],
            "when": [{"name": r.claim.name, "text": self.remainder(r)} for r in record.requirements],
            "claims": [self.claim(judgement) for judgement in record.judgements],
            "first_wrong": wrong.claim.name if wrong else None,
            "witnessed": record.has_witness,
        }

    def remainder(self, requirement: Requirement) -> str:
        own = ", ".join(map(text, self._record.problem.assumed_by(requirement.claim)))
        left = text(requirement.remainder) if requirement.remainder else "always"
        return f"{left} given {own}" if own else left

    def claim(self, judgement: Judgement) -> dict[str, Any]:
        claim, example = judgement.claim, judgement.counterexample
        near = judgement.near_miss
        return {
            "name": claim.name,
            "verdict": judgement.verdict,
            "conditions": [text(relation) for relation in judgement.conditions],
            "counterexample": _counterexample(example) if example else None,
            "stance": claim.stance,
            "line": claim.equation.relation.span.line,
            **self._both(claim.equation.relation),
            "given": None if claim.given is None else [text(relation) for relation in claim.given],
            "assumptions": [text(relation) for relation in self._record.problem.assumed_by(claim)],
            "remainder": text(judgement.remainder) if judgement.remainder else None,
            "near_miss": {"differs_by": near[0], **self._equation(near[1])} if near else None,
            "witnessed": judgement.has_witness,
        }


def _counterexample(example: Counterexample) -> dict[str, Any]:
    def plain(entries: Entries) -> Any:
        rows = [[text(entry) for entry in row] for row in entries]
        return rows if len(rows[0]) > 1 else [row[0] for row in rows] if len(rows) > 1 else rows[0][0]

    return {
        "sizes": example.sizes,
        "values": {name: plain(entries) for name, entries in example.values.items()},
        "indices": example.place,
        "left": plain(example.left),
        "right": plain(example.right),
    }
