"""The verdicts alone, as a few lines of text."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.algebra import ONE
from symsvd._language.printer import text
from symsvd._record import Judgement, Record
from symsvd._render.claim_sections import entries_tree, first_wrong
from symsvd._render.document import Space
from symsvd._render.summary import Summary
from symsvd._render.text import mathematics


def record_lines(record: Record) -> Iterator[str]:
    summary = Summary(record)
    for induced in record.maps:
        yield f"{'space':<12} {induced.name}: {mathematics(Space((), (induced.space, ONE)))}"
        yield f"{'kernel':<12} {text(induced.equation)}"
    for own in record.requirements:
        holds = "holds exactly when" if own.remainder else "holds"
        yield f"{'when':<12} {own.claim.name}: {text(own.claim.equation.relation)} {holds} {summary.remainder(own)}"
    for judgement in record.judgements:
        yield from claim_lines(summary, judgement)
    if not record.has_witness:
        yield "No small example was found in which the hypotheses hold, so it is not known that they can."
    if wrong := first_wrong(record.judgements):
        yield f"The first wrong claim is {wrong.claim.name}, on line {wrong.claim.equation.relation.span.line}."


def claim_lines(summary: Summary, judgement: Judgement) -> Iterator[str]:
    own, example, indent = summary.claim(judgement), judgement.counterexample, " " * 15
    given = " given " + ", ".join(own["given"]) if own["given"] else ""
    surprise = "" if judgement.is_as_stated else f"   <- line {own['line']} says {own['stance']}"
    yield f"{own['verdict']:<12} {own['name']}: {own['text']}{given}{surprise}"
    for word, key in (("assuming", "assumptions"), ("if", "conditions")):
        if own[key]:
            yield f"{indent}{word} {', '.join(own[key])}"
    if example:
        values = [f"{name} = {n}" for name, n in (*example.sizes.items(), *example.place.items())]
        values += [f"{name} = {text(entries_tree(entries))}" for name, entries in example.values.items()]
        if values:
            yield f"{indent}at {', '.join(values)}"
        left, right = (text(entries_tree(side)) for side in (example.left, example.right))
        yield f"{indent}the left side is {left} and the right side is {right}"
    if own["remainder"]:
        yield f"{indent}what is left: {own['remainder']}"
    if near := own["near_miss"]:
        yield f"{indent}it differs by {near['differs_by']} from the derived {near['text']}"
    if not judgement.has_witness:
        yield f"{indent}no small example was found in which its hypotheses hold"
