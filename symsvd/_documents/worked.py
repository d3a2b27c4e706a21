"""The document of a derivation that was worked exactly on small inputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symsvd._documents.claim_sections import entries_tree
from symsvd._documents.document import Block, Document, Equations, Heading, Inline, Row, Values, listed, say
from symsvd._documents.writing import Writing
from symsvd._printing.to_tree import Notation
from symsvd._record import Record
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.to_tree import as_table, as_tree
from symsvd._syntax.tree import ZERO, Call, Name, Node, Relation

if TYPE_CHECKING:
    from symsvd._sympy.worked import StationaryPoint, Worked


def worked_document(record: Record, worked: Worked) -> Document:
    title = [*(record.problem.title or ["A derivation"]), ": an exact example"]
    return Document(title, list(_blocks(Writing(record, Notation.MATRIX), worked)))


def _matrix(matrix: Matrix) -> Node:
    return entries_tree(as_table(matrix))


def _values(values: dict[str, Matrix]) -> Values:
    return Values([Relation(Name(name), _matrix(value)) for name, value in values.items()])


def _blocks(writing: Writing, worked: Worked) -> Iterator[Block]:
    assert writing.record.stationarity
    reduction = writing.record.stationarity.reduction
    yield from (Heading("Data"), say("Take"), _values(worked.inputs))
    if worked.defined:
        yield from (say("The definitions then give"), Values(list(_definitions(writing, worked))))
    yield from (
        Heading("Dual problem"),
        say("The dual is"),
        Equations([Row(writing.relation(e)) for e in reduction.equations]),
    )
    yield say("Written out, it " + (f"has the {len(worked.equations)} equations" if worked.equations[1:] else "is"))
    yield Equations([Row(equation, f"entry:{n}") for n, equation in enumerate(worked.equations, 1)])
    if worked.determinant and writing.folding.spectral:
        yield from (
            say("They have a solution other than zero where their determinant vanishes,"),
            Equations([Row(Relation(worked.determinant, ZERO))]),
        )
        roots: list[Inline | list[Inline]] = [
            [as_tree(root), f" ({count} times)" if count > 1 else ""] for root, count in worked.spectrum
        ]
        sentences: list[Inline] = ["The spectrum of the block matrix has ", *listed(roots), "."] if roots else []
        if worked.other_roots:
            sentences.append(
                f" Another {worked.other_roots} roots are complex, or cannot be written with square roots."
            )
        yield say(sentences)
    for vector in worked.null_vectors:
        yield from (say("A null vector, for the eigenvalue 0, is"), _values(vector))
    for number, point in enumerate(worked.points, 1):
        yield Heading(f"Solution {number}" if worked.points[1:] else "Solution")
        yield from _solution(writing, point)


def _definitions(writing: Writing, worked: Worked) -> Iterator[Node]:
    for name, value in worked.defined.items():
        symbol = writing.scope.symbols[name]
        if len(symbol.indices) != 1 or value.shape[1] == 1:
            yield Relation(Name(name), _matrix(value))
            continue
        for number, row in enumerate(value, 1):
            entry = Name(f"{symbol.stacks.points if symbol.stacks else name}_{number}")
            yield Relation(Call(symbol.stacks.function, (entry,)) if symbol.stacks else entry, _matrix(row[:, None]))


def _solution(writing: Writing, point: StationaryPoint) -> Iterator[Block]:
    assert writing.problem.objective
    positive, zero, negative = point.inertia
    kind = "a saddle" if positive and negative else "degenerate" if zero else "a minimum" if positive else "a maximum"
    curvature = (
        f"Along the constraints, the Hessian has {positive} positive, {zero} zero "
        f"and {negative} negative eigenvalues, so the point is {kind}"
    )
    yield from (say("The stationary point is"), _values(point.values))
    yield say(
        "There the objective is ",
        Relation(Name(writing.problem.objective.name), as_tree(point.objective)),
        f". {curvature if any(point.inertia) else 'The constraints leave no direction free'}.",
    )
