"""The verdicts alone, as a few lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from symsvd._checker.spaces import ONE
from symsvd._documents.claim_sections import block_in_words, entries_tree
from symsvd._documents.document import Membership
from symsvd._documents.summary import Summary, residue_text
from symsvd._documents.text import mathematics
from symsvd._judge.findings import Findings, Judgement
from symsvd._record import Record
from symsvd._syntax.printer import text

INDENT = " " * 15


def finding_lines(record: Record, findings: Findings) -> Iterator[str]:
    summary = Summary(record)
    yield from record.problem.remarks
    for induced in findings.maps:
        yield f"{'space':<12} {induced.name}: {mathematics(Membership((), (induced.space, ONE)))}"
        yield f"{'kernel':<12} {text(induced.equation)}"
        if induced.outcomes:
            answers = ", ".join(f"{name} ({outcome})" for name, outcome in induced.outcomes.items())
            yield f"{'on one set':<12} {induced.name}: {answers}"
    for own in findings.residues:
        holds = "holds exactly when" if own.remainder else "holds"
        yield f"{'when':<12} {own.question.claim.name}: {text(own.question.claim.relation)} {holds} {residue_text(own)}"
    for judgement in findings.judgements:
        yield from claim_lines(summary.claim(judgement), judgement)
    if not findings.has_witness:
        yield "No small example was found in which the hypotheses hold, so it is not known that they can."
    if wrong := findings.first_wrong:
        yield f"The first wrong claim is {wrong.claim.name}, on line {wrong.claim.relation.span.line}."


def claim_lines(own: dict[str, Any], judgement: Judgement) -> Iterator[str]:
    """`own` is the claim's JSON."""
    given = " given " + ", ".join(own["given"]) if own["given"] else ""
    given += " assuming " + ", ".join(own["assuming"]) if own["assuming"] else ""
    surprise = "" if judgement.is_as_stated else f"   <- line {own['line']} says {own['stance']}"
    yield f"{own['verdict']:<12} {own['name']}: {own['text']}{given}{surprise}"
    yield from detail_lines(own, judgement)


def detail_lines(own: dict[str, Any], judgement: Judgement) -> Iterator[str]:
    """What stands below a verdict."""
    example, indent = judgement.counterexample, INDENT
    for word, key in (("assuming", "assumptions"), ("if", "conditions")):
        if own[key]:
            yield f"{indent}{word} {', '.join(own[key])}"
    if example:
        values = [f"{name} = {n}" for name, n in (*example.sizes.items(), *example.place.items())]
        values += [f"{name} = {text(entries_tree(entries))}" for name, entries in example.values.items()]
        if values:
            yield f"{indent}at {', '.join(values)}"
        left, right = (text(entries_tree(side)) for side in (example.left, example.right))
        if example.direction and example.form_value:
            z, value = text(entries_tree(example.direction)), text(example.form_value)
            yield f"{indent}the matrix is {left}, and its quadratic form is {value} at {z}"
        elif example.is_of_a_form:
            yield f"{indent}the matrix is {left}, which is not symmetric"
        else:
            yield f"{indent}the left side is {left} and the right side is {right}"
        if example.block:
            yield f"{indent}they differ in {block_in_words(example.block)}"
    if own["holds_with"]:
        changes = (f"{image} in place of {name}" for name, image in own["holds_with"].items())
        yield f"{indent}it is true with {', '.join(changes)}, as from another Lagrangian"
    if own["remainder"]:
        yield f"{indent}what is left: {own['remainder']}"
    if near := own["near_miss"]:
        yield f"{indent}it differs by {near['differs_by']} from the derived {near['text']}"
    if not judgement.has_witness:
        yield f"{indent}no small example was found in which its hypotheses hold"
