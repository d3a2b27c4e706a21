"""What the parts of a document share: the notation, the numbers given so far, and citing by them."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, cast

from symsvd._checker.algebra import Letter, Poly, product
from symsvd._checker.certificate import Fact
from symsvd._documents.breaking import INDENT, room_in, width
from symsvd._documents.definitions import Definitions
from symsvd._documents.document import Inline, Range, Ref, Row, listed
from symsvd._documents.options import Options
from symsvd._judge.findings import Findings, Optimality
from symsvd._judge.proof_step import Chains
from symsvd._model.functions.matrices import COL, ROW
from symsvd._model.problem import Constraint
from symsvd._model.scope import Scope
from symsvd._printing.checked_printer import Raising
from symsvd._printing.latex import TexPrinter
from symsvd._printing.to_tree import Notation
from symsvd._record import Derived, Record
from symsvd._search.proofs.premises import TAKING_AN_ENTRY, Supposition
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
    def __init__(self, record: Record, notation: Notation, options: Options | None = None) -> None:
        self.record, self.problem, self.notation = record, record.problem, notation
        self.options = options or Options(notation)
        # While this is set, what is numbered will not be printed, and so is cited by writing it out.
        self.is_left_out = False
        self.aliases: dict[str, str] = {}
        # The keys of the constraints of a dual with inequalities.
        self.dual_constraints: list[str] = []
        self._left_out: dict[str, Node] = {}
        self.definitions = Definitions(record.scope)
        self.scope, self.raising, self.folding = record.scope, Raising(record.scope), record.scope.folding
        self._keys: dict[Fact | Relation, str] = {}
        self._order: dict[str, int] = {}

    def within(self, scope: Scope) -> Writing:
        """The same document, with the names of a claim."""
        other = copy.copy(self)
        other.scope, other.raising = scope, Raising(scope)
        return other

    def numbered(
        self, key: str, equation: Node, fact: Fact | Relation | None = None, premise: Node | None = None
    ) -> Row:
        """A row with a number, by which `fact` is cited from now on."""
        self._order[key] = len(self._order)
        if self.is_left_out:
            self._left_out[key] = equation
        if fact is not None:
            self._keys[fact] = key
        return Row(equation, key, premise)

    def alias(self, key: str, same: str, fact: Fact | None = None) -> None:
        """What would have had this key is the equation that has the other."""
        if same not in self._left_out and not self.is_left_out:
            self.aliases[key] = self.aliases.get(same, same)
        if fact is not None:
            self._keys[fact] = same

    def reference(self, key: str) -> Inline:
        return self._left_out.get(key) or Ref(key)

    def ranges(self, node: Node) -> tuple[Range, ...]:
        """Of its free indices."""
        indices = (index for index in free_indices(node) if index != NEW_INDEX)
        by_space = groupby(indices, self.scope.space_of)
        return tuple(Range(tuple(own), space) for space, own in by_space)

    def fits(self, *nodes: Node) -> bool:
        """Whether each has room on a line."""
        printer = TexPrinter(self.scope)
        return all(width(printer.print(node)) < room_in(self.options.text_width) - INDENT for node in nodes)

    def folded(self, poly: Poly, notation: Notation = Notation.MATRIX) -> Poly:
        folded = self.definitions.folded(poly)
        return self.definitions.with_diagonals(folded) if notation is Notation.MATRIX else folded

    def assumption(self, number: int, relation: Relation) -> Row:
        return self.numbered(f"assumption:{number}", relation, relation)

    def relation(self, derived: Derived, notation: Notation | None = None) -> Relation:
        notation = notation or self.notation
        left, right = (self.folded(side, notation) for side in (derived.left, derived.right))
        equation = self.raising.equation(left, right, notation, derived.collect)
        if notation is Notation.INDEX and _has_slices(equation):
            plain = self.relation(derived, Notation.MATRIX)
            equation = equation if _has_slices(plain) else plain
        return replace(equation, operator=derived.operator)

    def constraint(self, constraint: Constraint) -> Relation:
        if self.notation is Notation.INDEX:
            return constraint.relation
        operator, sides = constraint.relation.operator, constraint.ordered or (constraint.left, constraint.right)
        left, right = reversed(sides) if operator is Sense.AT_MOST else sides
        return replace(self.raising.equation(left, right, Notation.MATRIX), operator=operator)

    def condition(self, x: Letter) -> Relation:
        """The KKT condition of an unknown. That for r_j is written with j, even if i runs over the same range."""
        assert self.record.stationarity
        constraint = next((own for own in self.problem.constraints if own.multiplier == x), None)
        if constraint and (constraint.is_inequality or self.notation is Notation.INDEX):
            return self.constraint(constraint)
        relation = self.relation(self.record.stationarity.kkt[x])
        free, own = self.scope.axes(free_indices(relation)), self.scope.symbols[x.name].indices
        if len(free) != 1 or len(own) != 1 or free == own or self.scope.space_of(free[0]) != x.rows:
            return relation
        return cast(Relation, swapped(relation, free[0], own[0]))

    @property
    def points(self) -> str:
        """What the points that meet the conditions are called."""
        return "KKT point" if self.problem.inequalities else "stationary point"

    def row(self, derived: Derived, notation: Notation | None = None) -> Row:
        """The equation, numbered unless it has a number already."""
        relation = self.relation(derived, notation)
        return Row(relation) if self.has_number(derived.fact) else self.numbered(derived.key, relation, derived.fact)

    def has_number(self, fact: Fact) -> bool:
        return fact in self._keys

    def name(self, x: Letter) -> Node:
        symbol = self.scope.symbols[x.name]
        return symbol.entry if self.notation is Notation.INDEX else symbol.at()

    def names(self, letters: Iterable[Letter]) -> list[Inline]:
        return listed(self.name(x) for x in letters)

    def value(self, poly: Poly | Letter) -> Node:
        return self.raising.matrix(product(poly) if isinstance(poly, Letter) else self.folded(poly))

    def key(self, fact: Fact) -> str | None:
        return self._keys.get(
            fact.relation if isinstance(fact, Supposition) and fact.is_assumed and fact.is_as_stated else fact
        )

    def grounds(self, facts: Iterable[Fact]) -> list[Fact]:
        """The facts, with each step that has no number replaced by what it rests on."""
        found = list(facts)
        for fact in found:
            if not self.key(fact):
                found += [own for own in fact.cited() if own not in found]
        return [fact for fact in found if self.key(fact) or fact.terms is None]

    def cite(self, facts: Iterable[Fact]) -> list[Inline]:
        """The facts by their numbers, or else by their names."""
        grounds = self.grounds(facts)
        keys = {key for fact in grounds if (key := self.key(fact))}
        unnumbered = [fact for fact in grounds if not self.key(fact) and fact.name != TAKING_AN_ENTRY]
        names = dict.fromkeys(
            f.relation if isinstance(f, Supposition) and f.is_as_stated else f.name for f in unnumbered
        )
        ordered = sorted(keys, key=self._order.__getitem__)
        items: list[Inline | list[Inline]] = []
        for _, group in groupby(enumerate(ordered), lambda item: self._order[item[1]] - item[0]):
            run = [self.reference(key) for _, key in group]
            items += [[run[0], "–", run[-1]]] if len(run) > 2 and all(isinstance(own, Ref) for own in run) else run
        return listed([*items, *names])

    def sources(self, derived: Iterable[Derived]) -> list[Fact]:
        """The displayed equations that these were derived from."""
        grounds = self.grounds(term.fact for equation in derived for term in equation.fact.terms or ())
        return [fact for fact in grounds if self.has_number(fact)]


def _has_slices(node: Node) -> bool:
    """A row or a column of a matrix that has no indices of its own reads worse than the matrix."""
    return any(isinstance(own, Call) and own.function in (ROW.name, COL.name) for own in walk(node))
