"""The functions behind index notation. No author writes them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache

from symsvd._checker.definitions import defined_letter
from symsvd._checker.letters import MEMBER_SUM, Definition, Kind, Letter
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE, Space
from symsvd._model.functions.base import Function, index_labels_of
from symsvd._syntax.tree import Call, Index, Node, Size


class Unit(Function):
    """The basis vector at a free index. Its label is that index."""

    name = "unit"
    can_be_typed = False

    @staticmethod
    @cache
    def at(index: str, space: Space) -> Letter:
        """Make the basis vector of this size that has its 1 at the index."""
        definition = Definition(Unit.name, (), (index,))
        return defined_letter(variant(Unit.name, index), definition, ((space, ONE), Kind.GENERAL))

    def index_of(self, letter: Letter) -> str | None:
        """Return the index, if the letter is the basis vector of one."""
        return index_labels_of(letter)[0] if self.is_function_of(letter) else None

    def written(self, letter: Letter, arguments: tuple[Node, ...]) -> Node:
        """Write the basis vector of size N at the index i as `col(eye(N), i)`."""
        return Call("col", (Call("eye", (Size(letter.rows),)), Index(index_labels_of(letter)[0])))


class Stack(Function):
    """A matrix that has a formula only entry by entry. Its labels are the indices that the formula is in."""

    name = "stack"
    can_be_typed = False


class MemberSum(Function):
    """A sum over the members of a family. The checker knows it, and makes its letters."""

    name = MEMBER_SUM
    can_be_typed = False


UNIT = Unit()
STACK = Stack()
SUM_OVER_MEMBERS = MemberSum()


def indices_of(letters: Iterable[Letter]) -> frozenset[str]:
    """Collect the free indices that the letters depend on."""
    defined = (letter for letter in letters if letter.definition)
    return frozenset(index for letter in defined for index in _indices_of_letter(letter))


@lru_cache(maxsize=1 << 12)
def _indices_of_letter(letter: Letter) -> frozenset[str]:
    if UNIT.is_function_of(letter):
        return frozenset(index_labels_of(letter))
    if STACK.is_function_of(letter):
        # A stack binds the indices of its formula.
        return frozenset()
    return indices_of(inner for argument in letter.arguments for inner in argument.letters())
