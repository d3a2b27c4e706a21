"""From polynomials to trees that are known to say the same. What does not read back is not printed."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import cast

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.members import members_of
from symsvd._model.functions.entries import indices_of
from symsvd._model.indices import Indices
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._printing.round_trip import reads_back
from symsvd._printing.to_tree import Notation, Phrasing, TooFewIndices
from symsvd._syntax import tree
from symsvd._syntax.tree import Node, Relation


class Raising:
    def __init__(self, scope: Scope, aliases: Mapping[Letter, str] | None = None) -> None:
        """`aliases` are names for the values of functions."""
        self._scope, self._aliases = scope, aliases or {}
        self.phrasing = Phrasing(scope, aliases)

    def equation(self, left: Poly, right: Poly, notation: Notation, collect: Collection[Letter] = ()) -> Relation:
        first, second = self.alike([left, right], notation, collect)
        return Relation(first, second)

    def alike(
        self, sides: list[Poly], notation: Notation, collect: Collection[Letter] = (), indices: Sequence[str] = ()
    ) -> list[Node]:
        """Values of one shape. Index notation gives the entry, at `indices` if those fit, where it can."""
        raising = copy.copy(self)
        raising.phrasing = self.phrasing.beside(member for side in sides for member in members_of(side))
        if notation is Notation.INDEX:
            with suppress(TooFewIndices):
                entries = self.phrasing.entries(sides, indices)
                free = indices_of(x for side in entries for x in side.letters())
                nodes = [raising.phrasing.summed(side, free) for side in entries]
                if all(map(self.means, nodes, entries)):
                    return nodes
        return [raising.matrix(side, collect) for side in sides]

    def entry(self, stack: Poly, index: str) -> Node:
        """A stack's number at the index, or its row as a column."""
        return self.matrix(Indices(self._scope).entry(stack, (index,)))

    def with_sums(self, poly: Poly) -> Node:
        """The whole value, not an entry of it, with sums for its inner products over points."""
        return self._summed(poly) or self.matrix(poly)

    def matrix(self, poly: Poly, collect: Collection[Letter] = ()) -> Node:
        """Matrix notation. The terms in each unknown of `collect` are gathered, as in (K + I) alpha."""
        node = self.phrasing.matrix(poly, collect)
        return node if self.means(node, poly) else self._summed(poly) or tree.Verbatim(str(poly))

    def _summed(self, poly: Poly) -> Node | None:
        with suppress(TooFewIndices):
            if self.means(node := self.phrasing.summed(poly, indices_of(poly.letters())), poly):
                return node
        return None

    def means(self, node: Node, value: Poly | Node) -> bool:
        return reads_back(self._scope, node, value, self._aliases)

    def definition(self, symbol: Symbol) -> Node:
        """What a defined name stands for, in its own indices."""
        assert symbol.definition or symbol.letter
        return symbol.definition or self.matrix(cast(Letter, symbol.letter).arguments[0])
