"""The functions behind index notation. No author writes them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache

from symsvd._checker.algebra import MEMBER_SUM, Definition, Kind, Letter
from symsvd._checker.definitions import defined_letter
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE, Space
from symsvd._model.functions.base import Function, labels_of
from symsvd._syntax.tree import Call, Index, Node, Size


class Unit(Function):
    """The basis vector at a free index."""

    name, can_be_typed = "unit", False

    @staticmethod
    @cache
    def at(index: str, space: Space) -> Letter:
        return defined_letter(
            variant(Unit.name, index), Definition(Unit.name, (), (index,)), ((space, ONE), Kind.GENERAL)
        )

    def index_of(self, x: Letter) -> str | None:
        return labels_of(x)[0] if self.gave(x) else None

    def written(self, x: Letter, arguments: tuple[Node, ...]) -> Node:
        return Call("col", (Call("eye", (Size(x.rows),)), Index(labels_of(x)[0])))


class Stack(Function):
    """A matrix that has a formula only entry by entry. Its labels are the indices that the formula is in."""

    name, can_be_typed = "stack", False


class MemberSum(Function):
    """A sum over the members of a family. The checker knows it, and makes its letters."""

    name, can_be_typed = MEMBER_SUM, False


UNIT, STACK, SUM_OVER_MEMBERS = Unit(), Stack(), MemberSum()


def indices_of(letters: Iterable[Letter]) -> frozenset[str]:
    """The free indices that the letters depend on."""
    return frozenset(index for x in letters if x.definition for index in _indices_of(x))


@lru_cache(maxsize=1 << 12)
def _indices_of(x: Letter) -> frozenset[str]:
    if UNIT.gave(x):
        return frozenset(labels_of(x))
    return frozenset() if STACK.gave(x) else indices_of(y for poly in x.arguments for y in poly.letters())
