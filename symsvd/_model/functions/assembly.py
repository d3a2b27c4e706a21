"""Vectors that are put together from parts: components and blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement, pairwise
from typing import TYPE_CHECKING

from symsvd import _limits
from symsvd._checker.algebra import Kind, Letter, Poly, Word, identity, number, product, total, word_poly
from symsvd._checker.spaces import ONE, Space, direct_sum
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal, bounded
from symsvd._model.functions.base import Arithmetic, Entries, Function, Law, position_of
from symsvd._syntax.printer import ATOM, Piece, Printer
from symsvd._syntax.tree import Call, Node, Number, Size

if TYPE_CHECKING:
    from symsvd._model.scope import Scope


def has_components(space: Space) -> bool:
    return space.is_number and int(space) <= _limits.COMPONENTS


class Part(Function):
    """Its letters are parts of a vector in one layout. Different layouts can meet only component by component."""

    def parts(self, letters: list[Letter]) -> list[Letter]:
        return self.among(letters)

    def layout(self, x: Letter) -> tuple[str | Space, ...]:
        return (self.name,)

    def rows(self, scope: Scope, x: Letter) -> list[Poly]:
        """The letter's leading rows, in a space that has components."""
        raise NotImplementedError


class BasisVector(Part):
    """The basis vector that picks a component, counted from 1."""

    name, can_be_typed = "component", False

    def at(self, scope: Scope, space: Space, position: int) -> Poly:
        if space.is_number and not 1 <= position <= int(space):
            raise Refusal(f"there is no component {position}: they run from 1 to {space}")
        if not has_components(space):
            wanted = f"a whole number up to the limit of {_limits.COMPONENTS}"
            raise Refusal(f"a component needs a size that is {wanted}, not {space.written}")
        return number(1) if space == ONE else self.make(scope, (), ((space, ONE), Kind.GENERAL), (position,))

    def basis(self, scope: Scope, space: Space) -> list[Poly]:
        return [self.at(scope, space, n) for n in range(1, int(space) + 1)]

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        from symsvd._model.functions import FUNCTIONS

        by_space: dict[Space, list[tuple[Part, Letter]]] = {}
        for part in (own for own in FUNCTIONS.values() if isinstance(own, Part)):
            for x in part.parts(letters):
                by_space.setdefault(x.rows, []).append((part, x))
        for space, parts in by_space.items():
            layouts = {part.layout(x) for part, x in parts}
            if has_components(space) and (len(layouts) > 1 or (self.name,) in layouts):
                yield from self._written_out(scope, space, [(part, x) for part, x in parts if part is not self])

    def _written_out(self, scope: Scope, space: Space, parts: list[tuple[Part, Letter]]) -> Iterator[Law]:
        name, basis = "writing out components", self.basis(scope, space)
        for part, x in parts:
            placed = (unit * row for unit, row in zip(basis, part.rows(scope, x), strict=False))
            yield Law(name, product(x), total(x.shape, placed))
        for first, second in combinations_with_replacement(basis, 2):
            yield Law(name, first.T * second, number(first == second))
        yield from (Law(name, polys.ones(space).T * unit, number(1)) for unit in basis)
        yield Law(name, identity(space), total((space, space), (unit * unit.T for unit in basis)))

    def written(self, x: Letter, arguments: tuple[Node, ...]) -> Node:
        return Call("col", (Call("eye", (Size(x.rows),)), Number(Fraction(position_of(x)))))

    def value_of_letter(self, arithmetic: Arithmetic, x: Letter, arguments: list[Entries], sizes: list[int]) -> Entries:
        return arithmetic.eye(int(x.rows))[:, [position_of(x) - 1]]

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"ops.eye({x.rows})[:, [{position_of(x) - 1}]]"


class Injection(Part):
    """The matrix that puts a block in its place. Its labels are the block's position and every block's size."""

    name, can_be_typed = "block", False

    def at(self, scope: Scope, position: int, sizes: Sequence[Space]) -> Poly:
        space = direct_sum(*sizes)
        if has_components(space) and set(sizes) == {ONE}:
            return COMPONENT.at(scope, space, position + 1)
        if len(sizes) == 1:
            return identity(space)
        return self.make(scope, (), ((space, sizes[position]), Kind.GENERAL), (position, *sizes))

    @staticmethod
    def place(x: Letter) -> tuple[int, list[Space]]:
        assert x.definition
        return position_of(x), [label for label in x.definition.labels if isinstance(label, Space)]

    def layout(self, x: Letter) -> tuple[str | Space, ...]:
        return self.name, *self.place(x)[1]

    def rows(self, scope: Scope, x: Letter) -> list[Poly]:
        position, sizes = self.place(x)
        return [Poly(ONE, x.cols)] * sum(map(int, sizes[:position])) + [
            unit.T for unit in COMPONENT.basis(scope, x.cols)
        ]

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        name, blocks = "multiplying block by block", self.among(letters)
        for first, second in combinations_with_replacement(blocks, 2):
            if self.layout(first) == self.layout(second):
                left = product(first.T, second)
                yield Law(name, left, identity(left.rows) if first == second else polys.zero_like(left))
        yield from (Law(name, product(x.T) * polys.ones(x.rows), polys.ones(x.cols)) for x in blocks)
        layouts = dict.fromkeys((x.rows, *self.place(x)[1]) for x in blocks)
        for space, *sizes in layouts:
            parts = [self.at(scope, position, sizes) for position in range(len(sizes))]
            if not has_components(space):
                rest = total((space, space), (part * part.T for part in parts[:-1]))
                yield Law(name, parts[-1] * parts[-1].T, identity(space) - rest)
                ones = total((space, ONE), (part * polys.ones(part.cols) for part in parts))
                yield Law(name, polys.ones(space), ones, is_substitution=False)

    def multiplied_out(self, poly: Poly) -> Poly:
        """With each product of blocks in one layout worked out, also around a trace."""
        parts = []
        for (atoms, word), coefficient in poly.terms.items():
            part = self._multiplied(word, poly.rows).scaled(coefficient)
            for atom, n in atoms:
                turned = atom[1:] + atom[:1] if self.gave(atom[0]) else atom
                value = self._multiplied(turned, turned[0].rows).trace()
                part = part * (polys.power(value, n) if n > 0 else polys.atom_power(atom, n))
            parts.append(part)
        return total(poly.shape, parts)

    def _multiplied(self, word: Word, space: Space) -> Poly:
        for at, (first, second) in enumerate(pairwise(word)):
            are_blocks = self.gave(first) and self.gave(second) and first.transposed and not second.transposed
            if are_blocks and self.layout(first) == self.layout(second):
                is_same = first.base == second
                return self._multiplied(word[:at] + word[at + 2 :], space) if is_same else Poly(space, word[-1].cols)
        return word_poly(word, space)

    def written(self, x: Letter, arguments: tuple[Node, ...]) -> Node:
        position, sizes = self.place(x)
        blocks = [Call("zeros", (Size(rows), Size(x.cols))) for rows in sizes]
        blocks[position] = Call("eye", (Size(x.cols),))
        return Call(CONCAT.name, tuple(blocks))

    def sizes(self, x: Letter) -> list[Space]:
        return self.place(x)[1]

    def value_of_letter(self, arithmetic: Arithmetic, x: Letter, arguments: list[Entries], sizes: list[int]) -> Entries:
        position = self.place(x)[0]
        return arithmetic.eye(sum(sizes))[:, sum(sizes[:position]) : sum(sizes[: position + 1])]

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"ops.block({self.place(x)[0]}, {', '.join(arguments)})"


class Concat(Function):
    name, arity = "concat", (1, 1000)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        if len({part.cols for part in arguments}) > 1:
            raise Refusal("concat stacks scalars and vectors, or matrices with the same columns")
        sizes = [part.rows for part in arguments]
        placed = [scope.work.multiply(BLOCK.at(scope, n, sizes), part) for n, part in enumerate(arguments)]
        return bounded(total((direct_sum(*sizes), arguments[0].cols), placed))

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.stacked(arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.grid([[printer.print(own)] for own in arguments]), ATOM


COMPONENT, BLOCK, CONCAT = BasisVector(), Injection(), Concat()
