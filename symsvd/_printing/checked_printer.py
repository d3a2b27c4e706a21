"""Turns polynomials into trees that are known to have the same value.

Each tree that `to_tree.py` proposes is printed and read back. If it does not read back as its polynomial, the other
notation is tried, and last the checker's plain form. So a fault in printing can make a formula ugly, but not wrong.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.members import members_of
from symsvd._checker.spaces import Member
from symsvd._model.indices import Indices
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._printing.round_trip import reads_back
from symsvd._printing.to_tree import Notation, TreeBuilder, free_indices_in
from symsvd._printing.word_to_tree import TooFewIndices
from symsvd._syntax import tree
from symsvd._syntax.tree import Node, Relation


class CheckedPrinter:
    """Makes checked trees for polynomials, in the names of one scope. `aliases` name the values of functions."""

    def __init__(self, scope: Scope, aliases: Mapping[Letter, str] | None = None) -> None:
        self._scope = scope
        self._aliases = aliases or {}
        # Proposes the trees, and checks nothing.
        self.builder = TreeBuilder(scope, aliases)

    def equation(self, left: Poly, right: Poly, notation: Notation, collect: Collection[Letter] = ()) -> Relation:
        """Write `left = right`, with both sides in one notation."""
        left_node, right_node = self.in_one_notation([left, right], notation, collect)
        return Relation(left_node, right_node)

    def in_one_notation(
        self, sides: list[Poly], notation: Notation, collect: Collection[Letter] = (), indices: Sequence[str] = ()
    ) -> list[Node]:
        """Write values of one shape in one notation.

        Index notation gives one entry of each value, at `indices` if those fit. If it fails for any value, all are
        written as matrices.
        """
        free_members = set[Member]().union(*map(members_of, sides))
        printer = self._avoiding(free_members)
        if notation is Notation.INDEX:
            nodes = printer._entries(sides, indices)
            if nodes is not None:
                return nodes
        return [printer.matrix(side, collect) for side in sides]

    def _avoiding(self, members: Iterable[Member]) -> CheckedPrinter:
        """Return a copy whose sums do not use the names of these members."""
        printer = copy.copy(self)
        printer.builder = self.builder.avoiding(members)
        return printer

    def _entries(self, sides: list[Poly], wanted_indices: Sequence[str]) -> list[Node] | None:
        """Write the same entry of each value in index notation. Return None if that fails for any of them."""
        try:
            entries = self.builder.entries(sides, wanted_indices)
            free = free_indices_in(entries)
            nodes = [self.builder.summed(entry, free) for entry in entries]
        except TooFewIndices:
            return None
        return nodes if all(map(self.reads_back_as, nodes, entries)) else None

    def entry(self, stack: Poly, index: str) -> Node:
        """Write a stack's number at the index, or its row as a column."""
        return self.matrix(Indices(self._scope).entry(stack, (index,)))

    def with_sums(self, poly: Poly) -> Node:
        """Write the whole value, not an entry of it, with sums for its inner products over points."""
        return self._try_with_sums(poly) or self.matrix(poly)

    def matrix(self, poly: Poly, collect: Collection[Letter] = ()) -> Node:
        """Write a value in matrix notation. The terms in each unknown of `collect` are gathered: (K + I) alpha."""
        node = self.builder.matrix(poly, collect)
        if self.reads_back_as(node, poly):
            return node
        return self._try_with_sums(poly) or tree.Verbatim(str(poly))

    def _try_with_sums(self, poly: Poly) -> Node | None:
        try:
            node = self.builder.summed(poly, free_indices_in([poly]))
        except TooFewIndices:
            return None
        return node if self.reads_back_as(node, poly) else None

    def reads_back_as(self, node: Node, value: Poly | Node) -> bool:
        """Tell whether the tree has this value, also when it is printed and read back."""
        return reads_back(self._scope, node, value, self._aliases)

    def definition(self, symbol: Symbol) -> Node:
        """Write what a defined name stands for, in the indices that it was declared with."""
        if symbol.definition:
            return symbol.definition
        assert symbol.letter
        return self.matrix(symbol.letter.arguments[0])
