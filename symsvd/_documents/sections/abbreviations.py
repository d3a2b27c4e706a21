"""Defines the names in which a dual is written: kernel matrices, centring matrices and the eigenvalue."""

from __future__ import annotations

from symsvd._documents.document import Equations, Paragraph
from symsvd._documents.prose import say
from symsvd._documents.writing import Writing
from symsvd._model.abbreviations import Abbreviation
from symsvd._printing.to_tree import Notation
from symsvd._record import Basis
from symsvd._syntax.tree import Relation


def definition_of(writing: Writing, abbreviation: Abbreviation, notation: Notation) -> Relation:
    """Write what an abbreviation stands for, as the author defined it if that suits the notation."""
    symbol = writing.scope.symbols[abbreviation.letter.name]
    if symbol.definition and (notation is Notation.INDEX or not symbol.indices):
        return Relation(symbol.entry, symbol.definition)
    return Relation(symbol.at(), writing.checked_printer.matrix(abbreviation.value))


def kernel_matrices(writing: Writing, kernels: list[Abbreviation]) -> Equations:
    """Display and number the definitions of the kernel matrices, in the document's notation."""
    return _numbered_definitions(writing, "kernel", kernels, writing.notation)


def centring_matrices(writing: Writing, centrings: list[Abbreviation]) -> Equations:
    """Display and number the definitions of the centring matrices, in matrix notation."""
    return _numbered_definitions(writing, "centring", centrings, Notation.MATRIX)


def _numbered_definitions(
    writing: Writing, key_prefix: str, abbreviations: list[Abbreviation], notation: Notation
) -> Equations:
    rows = []
    for abbreviation in abbreviations:
        definition = definition_of(writing, abbreviation, notation)
        rows.append(writing.numbering.add(f"{key_prefix}:{abbreviation.letter.name}", definition))
    return Equations(rows)


def diagonalised_matrix(writing: Writing, basis: Basis) -> Relation:
    """Define the matrix of eigenvalues, which the choice of basis makes diagonal."""
    symbol = writing.scope.symbols[basis.eigenvalue.name]
    return Relation(symbol.entry, writing.checked_printer.definition(symbol))


def choice_of_basis(writing: Writing, basis: Basis, ending: str) -> Paragraph:
    """Say why the matrix of eigenvalues may be taken to be diagonal. `ending` closes the last sentence."""
    return say(
        "Turning the columns of all unknowns by one orthogonal matrix leaves the problem as it is. Only the symmetric "
        "part of a multiplier enters the conditions, and such a turn makes ",
        diagonalised_matrix(writing, basis),
        " diagonal. So, as a choice of basis and not as a consequence, take it to be diagonal" + ending,
    )
