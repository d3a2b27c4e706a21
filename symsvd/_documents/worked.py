"""The document of a derivation that was worked through exactly, on small inputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symsvd._documents.document import Block, Document, Equations, Heading, Paragraph, Row, Values
from symsvd._documents.prose import Phrase, by_count, clause, say
from symsvd._documents.sections.counterexamples import entries_tree
from symsvd._documents.writing import Writing
from symsvd._model.symbols import Symbol
from symsvd._printing.to_tree import Notation
from symsvd._record import Record
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.to_tree import as_table, as_tree
from symsvd._syntax.tree import ZERO, Call, Name, Node, Relation

if TYPE_CHECKING:
    from symsvd._sympy.worked import StationaryPoint, Worked


def worked_document(record: Record, worked: Worked) -> Document:
    """Show the inputs, the dual written out with them, and its exact solutions."""
    writing = Writing(record, Notation.MATRIX)
    title = [*(record.problem.title or ["A derivation"]), ": an exact example"]
    blocks = [*_data(writing, worked), *_dual(writing, worked)]
    for number, point in enumerate(worked.points, 1):
        blocks.append(Heading(by_count(worked.points, "Solution", f"Solution {number}")))
        blocks += _solution(writing, point)
    return Document(title, blocks)


def _matrix(matrix: Matrix) -> Node:
    return entries_tree(as_table(matrix))


def _values(values: dict[str, Matrix]) -> Values:
    return Values([Relation(Name(name), _matrix(value)) for name, value in values.items()])


def _data(writing: Writing, worked: Worked) -> Iterator[Block]:
    yield Heading("Data")
    yield say("Take")
    yield _values(worked.inputs)
    if worked.defined:
        equations: list[Node] = []
        for name, value in worked.defined.items():
            equations += _defined_value(writing.scope.symbols[name], value)
        yield say("The definitions then give")
        yield Values(equations)


def _defined_value(symbol: Symbol, value: Matrix) -> Iterator[Relation]:
    """Give the value of a defined name. A stack of vectors is given vector by vector, as in `phi(x_1) = ...`."""
    if len(symbol.indices) != 1 or value.shape[1] == 1:
        yield Relation(Name(symbol.name), _matrix(value))
        return
    for number, row in enumerate(value, 1):
        entry: Node = Name(f"{symbol.name}_{number}")
        if symbol.stack_of:
            entry = Call(symbol.stack_of.function, (Name(f"{symbol.stack_of.points}_{number}"),))
        yield Relation(entry, _matrix(row[:, None]))


def _dual(writing: Writing, worked: Worked) -> Iterator[Block]:
    assert writing.record.stationarity
    yield Heading("Dual problem")
    yield say("The dual is")
    yield Equations.unnumbered(map(writing.relation, writing.record.stationarity.reduction.equations))
    yield say("Written out, it ", by_count(worked.equations, "is", f"has the {len(worked.equations)} equations"))
    yield Equations([Row(equation, f"entry:{number}") for number, equation in enumerate(worked.equations, 1)])
    if worked.determinant and writing.folding.spectral:
        yield say("They have a solution other than zero where their determinant vanishes,")
        yield Equations.unnumbered([Relation(worked.determinant, ZERO)])
        yield _spectrum(worked)
    for vector in worked.null_vectors:
        yield say("A null vector, for the eigenvalue 0, is")
        yield _values(vector)


def _spectrum(worked: Worked) -> Paragraph:
    """List the eigenvalues that square roots can write, and say how many others there are."""
    eigenvalues: list[Phrase] = [
        [as_tree(eigenvalue), f" ({multiplicity} times)" if multiplicity > 1 else ""]
        for eigenvalue, multiplicity in worked.spectrum
    ]
    sentences = clause("The spectrum of the block matrix has ", eigenvalues, ".")
    if worked.other_roots:
        sentences.append(f" Another {worked.other_roots} roots are complex, or cannot be written with square roots.")
    return say(sentences)


def _solution(writing: Writing, point: StationaryPoint) -> Iterator[Block]:
    assert writing.problem.objective
    yield say("The stationary point is")
    yield _values(point.values)
    objective = Relation(Name(writing.problem.objective.name), as_tree(point.objective))
    yield say("There the objective is ", objective, f". {_curvature(*point.inertia)}.")


def _curvature(positive: int, zero: int, negative: int) -> str:
    """Classify a stationary point by how many eigenvalues of each sign the Hessian has along the constraints."""
    if not (positive or zero or negative):
        return "The constraints leave no direction free"
    if positive and negative:
        kind = "a saddle"
    elif zero:
        kind = "degenerate"
    else:
        kind = "a minimum" if positive else "a maximum"
    return (
        f"Along the constraints, the Hessian has {positive} positive, {zero} zero "
        f"and {negative} negative eigenvalues, so the point is {kind}"
    )
