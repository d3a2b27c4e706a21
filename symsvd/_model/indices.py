"""Writes index notation in matrix form.

A free index is a basis vector, called its *unit*: the entry `e_i` is that vector's transpose times the stack `e`. This
file goes from a stack to its entry and back. `index_sums.py` sums over one index.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from symsvd._checker.algebra import Poly, product, total
from symsvd._checker.letters import Kind
from symsvd._checker.members import members_of, renamed
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE, Member, Shape
from symsvd._model import polynomials as polys
from symsvd._model.functions import function_of
from symsvd._model.functions.entries import STACK, UNIT, indices_of
from symsvd._model.functions.inverses import INV
from symsvd._model.index_sums import IndexSum, NoMatrixForm
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, MapAt, Role, Symbol
from symsvd._syntax.tree import Call, Node, Relation, free_indices, other_index

_AXES_OF_A_MATRIX = 2
# What a stack is called if nobody names it.
_USUAL_STACK_NAME = "S"


@dataclass(frozen=True)
class Lowered:
    """A relation with its sides lowered, entry by entry where it has free indices."""

    relation: Relation
    left: Poly
    right: Poly

    @property
    def indices(self) -> tuple[str, ...]:
        return free_indices(self.relation)

    @property
    def ordered(self) -> tuple[Poly, Poly]:
        """Return the sides, with the larger first."""
        return (self.right, self.left) if self.relation.is_rising else (self.left, self.right)

    @property
    def slack(self) -> Poly:
        """Return the larger side minus the smaller."""
        larger, smaller = self.ordered
        return larger - smaller


class Indices:
    """The operations on free indices in one scope. The scope takes any letters that they make."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def unit(self, index: str) -> Poly:
        """Return the basis vector that stands for a free index."""
        return product(UNIT.at(index, self._scope.space_of(index)))

    def entry(self, stack: Poly, indices: tuple[str, ...]) -> Poly:
        """Take a stack's entry at two indices, or at one. A row of a matrix comes as a column."""
        axes = self._scope.axes(indices)
        if not axes:
            return stack
        if len(axes) == _AXES_OF_A_MATRIX:
            return self.unit(axes[0]).T * stack * self.unit(axes[1])
        return stack.T * self.unit(axes[0])

    def stacked(self, poly: Poly, indices: tuple[str, ...], exactly: bool) -> Poly | None:
        """Find the stack whose entry at the indices is `poly`, or return None: `Phi w` for the entry w' phi(x_i).

        This undoes `entry`. Indices that pick members stay free. With `exactly`, no new stack may be declared.
        """
        axes = self._scope.axes(indices)
        if not axes:
            return poly
        entry_axes = [space for space in poly.shape if space != ONE]
        if len(axes) + len(entry_axes) > _AXES_OF_A_MATRIX:
            return None
        if len(axes) == _AXES_OF_A_MATRIX:
            row = self.unit(axes[1]).T * poly
        elif poly.rows == ONE:
            row = poly
        else:
            row = poly.T
        in_its_place = self.unit(axes[0]) * row
        try:
            return self.sum_over_all(in_its_place, axes, exactly)
        except NoMatrixForm:
            return None

    def named_stack(
        self,
        poly: Poly,
        indices: tuple[str, ...],
        name: str = "",
        definition: Node | None = None,
        stacks: MapAt | None = None,
    ) -> Poly:
        """Find the stack whose entry is `poly`. Where it has no formula, declare a letter with that entry.

        `definition` is the author's tree for the entry, and `stacks` is the feature map whose stack it is.
        """
        exact = self.stacked(poly, indices, exactly=True)
        if exact is not None:
            return exact
        scope = self._scope
        members_in_entry = sorted(members_of(poly))
        members = scope.members(indices) or tuple(members_in_entry)
        if not definition:
            # One letter serves for all the members, so it is declared at the first ones.
            renaming = scope.first_members_for(members)
            if any(old != new for old, new in renaming.items()):
                first_indices = (*(member.name for member in renaming.values()), *scope.axes(indices))
                at_first_members = self.named_stack(renamed(poly, renaming), first_indices, name)
                return renamed(at_first_members, {new: old for old, new in renaming.items()})
        if not set(members).issuperset(members_in_entry):
            members = tuple(dict.fromkeys([*members, *members_in_entry]))
        return self._stack_as_letter(poly, indices, members, name, definition, stacks)

    def _stack_as_letter(
        self,
        entry: Poly,
        indices: tuple[str, ...],
        members: tuple[Member, ...],
        name: str,
        definition: Node | None,
        stacks: MapAt | None,
    ) -> Poly:
        """Make the letter for a stack that is defined entry by entry, and declare it if it is new."""
        scope = self._scope
        axes = scope.axes(indices)
        slots = self._slots(axes)
        column = self.renamed(entry.T if entry.rows == ONE else entry, dict(zip(axes, slots, strict=True)))
        # A scalar for each point is kept as a diagonal matrix, so that it commutes with its like.
        is_per_point = column.is_scalar and len(slots) == 1
        rows = scope.space_of(slots[0])
        if is_per_point:
            shape = rows, rows
        elif len(slots) > 1:
            shape = rows, scope.space_of(slots[1])
        else:
            shape = rows, column.rows
        is_declared = STACK.existing_letter(scope, (column,), shape, slots) is not None
        name = name or self._unused_stack_name(shape)
        kind = Kind.DIAGONAL if is_per_point else Kind.GENERAL
        stack = STACK.make_letter(scope, (column,), (shape, kind), slots, name, members)
        value = stack * polys.ones(rows) if is_per_point else stack
        if is_declared:
            return value
        member_names = [member.name for member in members]
        subscripts = tuple(dict.fromkeys((*indices, *member_names))) if definition else (*member_names, *slots)
        symbol = Symbol(
            name,
            Role.DEFINED,
            value,
            subscripts,
            polys.as_letter(stack),
            definition,
            stack_of=stacks,
            row=definition if stacks and isinstance(definition, Call) else None,
            is_introduced=NEW_SPACE not in shape,
        )
        scope.add(symbol)
        return value

    def _unused_stack_name(self, shape: Shape) -> str:
        """Choose a name for a stack. That of a stack at new points is one that no author can type."""
        if NEW_SPACE in shape:
            return variant(_USUAL_STACK_NAME, str(len(self._scope.symbols)))
        return self._scope.unused_name(_USUAL_STACK_NAME)

    def _slots(self, indices: tuple[str, ...]) -> tuple[str, ...]:
        """Choose the indices in which a stack is defined: the first distinct ones on the same ranges as `indices`.

        So a formula in i and the same formula in k, on one range, give one stack.
        """
        slots: list[str] = []
        for index in indices:
            declared = self._scope.indices_on(self._scope.space_of(index))
            candidates = [*declared, other_index(declared[0])]
            slots.append(next(candidate for candidate in candidates if candidate not in slots))
        return tuple(slots)

    def stacked_sides(self, lowered: Lowered) -> tuple[Poly, Poly] | None:
        """Write the sides of a relation in matrix form, if both have one."""
        left = self.stacked(lowered.left, lowered.indices, exactly=True)
        right = self.stacked(lowered.right, lowered.indices, exactly=True)
        return None if left is None or right is None else (left, right)

    def entry_sides(self, lowered: Lowered) -> tuple[Poly, Poly]:
        """Write the sides of a relation entry by entry, if they hold a stack that has no formula as a whole.

        That is the only way into such a stack.
        """
        left, right = lowered.left, lowered.right
        if not (STACK.among(left.letters()) or STACK.among(right.letters())):
            return left, right
        taken = set(lowered.indices)
        for _ in range(_AXES_OF_A_MATRIX):
            index = next((index for index in self._scope.indices_on(left.rows) if index not in taken), None)
            if index is not None:
                taken.add(index)
                left = self.unit(index).T * left
                right = self.unit(index).T * right
            left, right = left.T, right.T
        return left, right

    def renamed(self, poly: Poly, names: dict[str, str]) -> Poly:
        """Rename free indices, also inside the arguments of functions."""
        values = {}
        for letter in sorted(poly.letters()):
            if indices_of([letter]).isdisjoint(names):
                continue
            if index := UNIT.index_of(letter):
                values[letter] = product(UNIT.at(names[index], letter.rows))
            elif letter.is_sum:
                values[letter] = polys.inside_sums(product(letter), partial(self.renamed, names=names))
            else:
                arguments = [self.renamed(argument, names) for argument in letter.arguments]
                values[letter] = function_of(letter).of(self._scope, *arguments)
        return polys.substitute(poly, values, partial(INV.of, self._scope))

    def sum_over_all(self, poly: Poly, indices: tuple[str, ...], exactly: bool = False) -> Poly:
        """Sum over several indices, as `sum_over` does over one.

        Each term is summed first over the index that it holds least often, which keeps it a matrix product.
        """
        terms_by_order: dict[tuple[str, ...], list[Poly]] = {}
        for term in polys.monomials(poly):
            [monomial] = term.terms
            counts = {index: polys.degree(monomial, self.unit(index).letters()) for index in indices}
            rarest_first = tuple(sorted(indices, key=counts.__getitem__))
            terms_by_order.setdefault(rarest_first, []).append(term)
        parts = []
        for order, terms in terms_by_order.items():
            part = total(poly.shape, terms)
            for index in order:
                part = self.sum_over(part, index, exactly)
            parts.append(part)
        return total(poly.shape, parts)

    def sum_over(self, poly: Poly, index: str, exactly: bool = False) -> Poly:
        """Sum over an index, or raise `NoMatrixForm`. With `exactly`, no stack may be declared for that."""
        return polys.inside_sums(poly, IndexSum(self._scope, self, index, exactly).of)
