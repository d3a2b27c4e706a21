"""The named indices of a problem, such as `i` in `e_i`, and the indices of formulas that they stand for.

A *binder* is a named index with its size. *Bindings* map each binder to the `Index` that a formula uses for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from symsvd._checker.spaces import Member, Space
from symsvd._coq.formulas import Axis, Index
from symsvd._coq.names import identifier, index_type
from symsvd._model.scope import Scope
from symsvd._syntax import tree


class Binder(NamedTuple):
    """A named index with the size that it runs over, as a Coq `forall` or sum binds it. A member is one too."""

    name: str
    space: Space

    @property
    def coq_name(self) -> str:
        return identifier(self.name)

    @property
    def text(self) -> str:
        """Write the name with its type, as in `(i : 'I_N)`."""
        return f"({self.coq_name} : {index_type(self.space)})"


# The index of a formula that each named index stands for.
Bindings = Mapping[Binder, Index]


def member_binder(member: Member) -> Binder:
    return Binder(member.name, member.last)


def index_binder(scope: Scope, index_name: str) -> Binder:
    return Binder(index_name, scope.space_of(index_name))


def free_binders(scope: Scope, node: tree.Node) -> tuple[Binder, ...]:
    """List the indices in a tree that no sum binds, each with its size. For `sum_j K_ij alpha_j`, that is `i`."""
    return tuple(index_binder(scope, name) for name in tree.free_indices(node))


def bindings_for_members(member_pairs: Iterable[tuple[Member, Member]], bindings: Bindings) -> dict[Binder, Index]:
    """Bind the first member of each pair to the index that the second member has in `bindings`."""
    return {member_binder(declared): bindings[member_binder(used)] for declared, used in member_pairs}


def innermost_first(bindings: Bindings, axes: Iterable[Axis]) -> list[Index]:
    """List the indices of a fact on an entry in the library's order: the column, the row, then the named indices."""
    outermost_first = [*bindings.values(), *filter(None, axes)]
    return outermost_first[::-1]


def for_all(binders: Sequence[Binder], statement: str) -> str:
    """Quantify a Coq statement over the binders, if there are any."""
    if not binders:
        return statement
    return f"forall {' '.join(binder.text for binder in binders)}, {statement}"
