"""The section on the kernels that given feature maps induce, and on the answers to `when` statements."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.spaces import ONE
from symsvd._documents.document import Block, Equations, Heading, Membership
from symsvd._documents.prose import clause, listed, say
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Findings, MapKernel, Outcome, Residue
from symsvd._syntax.tree import Name

# What stands before a property of a kernel, such as "symmetric". With any other verdict, the property is left out.
_QUALIFIERS = {Outcome.PROVED: "", Outcome.REFUTED: "not always "}


def maps_section(writing: Writing, findings: Findings) -> Iterator[Block]:
    if findings.maps or findings.residues:
        yield Heading("Feature maps" if findings.maps else "Requirements")
    for kernel in findings.maps:
        yield from _induced_kernel(writing, kernel)
    for residue in findings.residues:
        yield from _answer_to_when(writing, residue)


def _induced_kernel(writing: Writing, kernel: MapKernel) -> Iterator[Block]:
    """Give the feature space and the kernel. The name is that of a declared kernel, or else that of its one map."""
    name = Name(kernel.name)
    feature_space = Membership((), (kernel.space, ONE))
    if kernel.name in writing.scope.symbols:
        yield say("The maps of ", name, " land in one space, ", feature_space, ", and induce the kernel")
    else:
        yield say("The map ", name, " lands in ", feature_space, ", and induces the kernel")
    yield Equations([writing.numbering.add(f"induced:{kernel.name}", kernel.equation)])
    properties = [
        _QUALIFIERS[outcome] + adjective for adjective, outcome in kernel.outcomes.items() if outcome in _QUALIFIERS
    ]
    if properties:
        yield say("With the same points on both sides, it is ", listed(properties), ".")


def _answer_to_when(writing: Writing, residue: Residue) -> Iterator[Block]:
    """Say when the equation of a `when` statement holds: always, or exactly when its remainder does."""
    claim = residue.question.claim
    opening = clause("Where ", residue.question.presumed, ", the equation ") or ["The equation "]
    if residue.remainder is None:
        yield say(opening, claim.relation, " always holds.")
    else:
        yield say(opening, claim.relation, " holds exactly when")
        yield Equations([writing.numbering.add(f"when:{claim.name}", residue.remainder.relation)])
