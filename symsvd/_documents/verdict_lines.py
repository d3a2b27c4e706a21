"""Writes the verdicts alone, as the few lines of text that `symsvd check` prints."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.spaces import ONE
from symsvd._documents.document import Membership
from symsvd._documents.sections.counterexamples import block_in_words, entries_tree
from symsvd._documents.summary import Json, Summary, residue_text
from symsvd._documents.text import plain_mathematics
from symsvd._judge.findings import Findings, Judgement, MapKernel, Residue
from symsvd._record import Record
from symsvd._search.counterexamples.counterexample import Counterexample
from symsvd._syntax.printer import text

# The width of the first column, which holds a verdict or another label.
_LABEL_WIDTH = 12
# Before the details below a verdict.
INDENT = " " * 15


def finding_lines(record: Record, findings: Findings) -> Iterator[str]:
    """Yield the lines for all that a file asks."""
    yield from record.problem.remarks
    for kernel in findings.maps:
        yield from _kernel_lines(kernel)
    yield from map(_when_line, findings.residues)
    summary = Summary(record)
    for judgement in findings.judgements:
        yield from claim_lines(summary.claim(judgement), judgement)
    if not findings.has_witness:
        yield "No small example was found in which the hypotheses hold, so it is not known that they can."
    if wrong := findings.first_wrong:
        yield f"The first wrong claim is {wrong.claim.name}, on line {wrong.claim.relation.span.line}."


def _labelled(label: str, content: str) -> str:
    return f"{label.ljust(_LABEL_WIDTH)} {content}"


def _kernel_lines(kernel: MapKernel) -> Iterator[str]:
    feature_space = plain_mathematics(Membership((), (kernel.space, ONE)))
    yield _labelled("space", f"{kernel.name}: {feature_space}")
    yield _labelled("kernel", text(kernel.equation))
    if kernel.outcomes:
        properties = ", ".join(f"{adjective} ({outcome})" for adjective, outcome in kernel.outcomes.items())
        yield _labelled("on one set", f"{kernel.name}: {properties}")


def _when_line(residue: Residue) -> str:
    claim = residue.question.claim
    holds = "holds exactly when" if residue.remainder else "holds"
    return _labelled("when", f"{claim.name}: {text(claim.relation)} {holds} {residue_text(residue)}")


def claim_lines(summary: Json, judgement: Judgement) -> Iterator[str]:
    """Yield a claim with its verdict, and the details below it. `summary` is the claim's JSON."""
    statement = f"{summary['name']}: {summary['text']}"
    for keyword in ("given", "assuming"):
        if summary[keyword]:
            statement += f" {keyword} {', '.join(summary[keyword])}"
    if not judgement.is_as_stated:
        statement += f"   <- line {summary['line']} says {summary['stance']}"
    yield _labelled(summary["verdict"], statement)
    yield from detail_lines(summary, judgement)


def detail_lines(summary: Json, judgement: Judgement) -> list[str]:
    """List the indented lines below a verdict. `summary` is the claim's JSON."""
    return [INDENT + detail for detail in _details(summary, judgement)]


def _details(summary: Json, judgement: Judgement) -> Iterator[str]:
    if summary["assumptions"]:
        yield f"assuming {', '.join(summary['assumptions'])}"
    if summary["conditions"]:
        yield f"if {', '.join(summary['conditions'])}"
    if judgement.counterexample:
        yield from _counterexample_details(judgement.counterexample)
    if summary["holds_with"]:
        changes = [f"{image} in place of {multiplier}" for multiplier, image in summary["holds_with"].items()]
        yield f"it is true with {', '.join(changes)}, as from another Lagrangian"
    if summary["remainder"]:
        yield f"what is left: {summary['remainder']}"
    if near_miss := summary["near_miss"]:
        yield f"it differs by {near_miss['differs_by']} from the derived {near_miss['text']}"
    if not judgement.has_witness:
        yield "no small example was found in which its hypotheses hold"


def _counterexample_details(example: Counterexample) -> Iterator[str]:
    settings = [f"{name} = {integer}" for name, integer in (*example.sizes.items(), *example.place.items())]
    settings += [f"{name} = {text(entries_tree(entries))}" for name, entries in example.values.items()]
    if settings:
        yield f"at {', '.join(settings)}"
    left = text(entries_tree(example.left))
    if example.direction and example.form_value:
        direction = text(entries_tree(example.direction))
        yield f"the matrix is {left}, and its quadratic form is {text(example.form_value)} at {direction}"
    elif example.is_about_definiteness:
        yield f"the matrix is {left}, which is not symmetric"
    else:
        yield f"the left side is {left} and the right side is {text(entries_tree(example.right))}"
    if example.block:
        yield f"they differ in {block_in_words(example.block)}"
