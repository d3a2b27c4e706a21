"""What all the sections of a document share: the derivation, and one way to write its formulas."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, cast

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Letter
from symsvd._documents.definitions import Definitions
from symsvd._documents.document import SUBJECT_TO, Range, Row
from symsvd._documents.numbering import Numbering
from symsvd._documents.options import Options
from symsvd._documents.prose import Phrase, listed
from symsvd._documents.typesetting.line_breaking import INDENT, room_in, width
from symsvd._judge.findings import Findings, Optimality
from symsvd._judge.proof_step import Chains
from symsvd._model.functions.matrices import COL, ROW
from symsvd._model.problem import Constraint
from symsvd._model.scope import Scope
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._printing.latex import TexPrinter
from symsvd._printing.to_tree import Notation
from symsvd._record import Derived, Record
from symsvd._sympy.checks import Comparison, NumericCheck
from symsvd._syntax.tree import NEW_INDEX, Call, Node, Relation, Sense, free_indices, swapped, walk

if TYPE_CHECKING:
    from symsvd._codegen.recipe.recipe import Recipe


@dataclass(frozen=True)
class Report:
    """Everything that the document of a derivation says."""

    record: Record
    findings: Findings
    optimality: Optimality
    chains: Chains
    recipe: Recipe | None
    numeric_check: NumericCheck | None
    comparison: Comparison | None


class Writing:
    """A document that is being written.

    It turns the record's polynomials into trees, in the chosen notation and with the author's definitions. Its
    `numbering` knows which equations have been displayed so far.
    """

    def __init__(self, record: Record, notation: Notation, options: Options | None = None) -> None:
        self.record = record
        self.problem = record.problem
        self.scope = record.scope
        self.folding = record.scope.folding
        self.notation = notation
        self.options = options or Options(notation)
        # Turns polynomials into trees, and checks that each tree reads back as its polynomial.
        self.checked_printer = CheckedPrinter(record.scope)
        self.definitions = Definitions(record.scope)
        self.numbering = Numbering()

    def within(self, scope: Scope) -> Writing:
        """Go on with the same document and numbering, in the scope of a claim, which may know more names."""
        inner = copy.copy(self)
        inner.scope = scope
        inner.checked_printer = CheckedPrinter(scope)
        return inner

    @property
    def point_name(self) -> str:
        """Return the term for a point that meets the conditions."""
        return "KKT point" if self.problem.inequalities else "stationary point"

    def name(self, letter: Letter) -> Node:
        """Write a letter's name, with its indices if the notation has them."""
        symbol = self.scope.symbols[letter.name]
        return symbol.entry if self.notation is Notation.INDEX else symbol.at()

    def names(self, letters: Iterable[Letter]) -> Phrase:
        """List the letters' names in prose, as in "w, b and e"."""
        return listed(self.name(letter) for letter in letters)

    def matrix(self, value: Poly | Letter) -> Node:
        """Write a value in matrix notation, whatever the notation of the document is."""
        return self.checked_printer.matrix(product(value) if isinstance(value, Letter) else self.folded(value))

    def folded(self, poly: Poly, notation: Notation = Notation.MATRIX) -> Poly:
        """Put the names that the author defined in place of their values."""
        folded = self.definitions.folded(poly)
        return self.definitions.with_diagonals(folded) if notation is Notation.MATRIX else folded

    def relation(self, derived: Derived, notation: Notation | None = None) -> Relation:
        """Write a derived relation. Use matrices where that avoids the slices which indices would need."""
        notation = notation or self.notation
        left = self.folded(derived.left, notation)
        right = self.folded(derived.right, notation)
        relation = self.checked_printer.equation(left, right, notation, derived.collect)
        if notation is Notation.INDEX and _has_slices(relation):
            in_matrices = self.relation(derived, Notation.MATRIX)
            if not _has_slices(in_matrices):
                return in_matrices
        return replace(relation, operator=derived.operator)

    def constraint(self, constraint: Constraint) -> Relation:
        """Write a constraint as the author did, or the same in matrix notation."""
        if self.notation is Notation.INDEX:
            return constraint.relation
        operator = constraint.relation.operator
        sides = constraint.ordered or (constraint.left, constraint.right)
        left, right = reversed(sides) if operator is Sense.AT_MOST else sides
        return replace(self.checked_printer.equation(left, right, Notation.MATRIX), operator=operator)

    def condition(self, unknown: Letter) -> Relation:
        """Write the KKT condition of an unknown. For a multiplier, that is its constraint."""
        for constraint in self.problem.constraints:
            if constraint.multiplier == unknown and (constraint.is_inequality or self.notation is Notation.INDEX):
                return self.constraint(constraint)
        assert self.record.stationarity
        return self._with_index_of(unknown, self.relation(self.record.stationarity.kkt[unknown]))

    def _with_index_of(self, unknown: Letter, relation: Relation) -> Relation:
        """Rename a relation's one free index to the index with which the unknown was declared.

        So the condition for `r_j` has `j`, even if `i` runs over the same range.
        """
        free = self.scope.axes(free_indices(relation))
        declared = self.scope.symbols[unknown.name].indices
        if len(free) != 1 or len(declared) != 1 or free == declared or self.scope.space_of(free[0]) != unknown.rows:
            return relation
        return cast(Relation, swapped(relation, free[0], declared[0]))

    def row(self, derived: Derived, notation: Notation | None = None) -> Row:
        """Display a derived relation, and number it unless it has a number already."""
        relation = self.relation(derived, notation)
        if self.numbering.has_number(derived.fact):
            return Row(relation)
        return self.numbering.add(derived.key, relation, derived.fact)

    def with_ranges(self, row: Row) -> Row:
        """Add to a row the ranges of its free indices."""
        indices = [index for index in free_indices(row.equation) if index != NEW_INDEX]
        ranges = [Range(tuple(alike), space) for space, alike in groupby(indices, self.scope.space_of)]
        return replace(row, ranges=tuple(ranges))

    def subject_to(self, constraints: Iterable[Row]) -> Iterator[Row]:
        """Set the rows as the constraints of a problem: each with its ranges, and "subject to" before the first."""
        for position, row in enumerate(constraints):
            yield replace(self.with_ranges(row), lead=SUBJECT_TO if position == 0 else None)

    def all_fit(self, formulas: Iterable[Node]) -> bool:
        """Tell whether each formula has room on one indented line."""
        printer = TexPrinter(self.scope)
        room = room_in(self.options.text_width) - INDENT
        return all(width(printer.print(formula)) < room for formula in formulas)


def _has_slices(formula: Node) -> bool:
    """Tell whether the formula takes a row or a column of a matrix that was declared without indices."""
    return any(isinstance(node, Call) and node.function in (ROW.name, COL.name) for node in walk(formula))
