"""Vectors and matrices that are put together from parts: components and blocks.

A block matrix is the sum of its blocks, each between the *injections* that put it in its place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations_with_replacement, pairwise
from typing import TYPE_CHECKING, NamedTuple

from symsvd import _limits
from symsvd._checker.algebra import Poly, identity, number, product, total, word_poly
from symsvd._checker.letters import Kind, Letter, Word
from symsvd._checker.spaces import ONE, Space, direct_sum
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal, bounded
from symsvd._model.functions.base import Arithmetic, Arity, Entries, Function, Law, Part, position_of
from symsvd._model.functions.kronecker import KRON
from symsvd._syntax.printer import ATOM, Piece, Printer
from symsvd._syntax.tree import Call, Node, Number, Size

if TYPE_CHECKING:
    from symsvd._model.scope import Scope

_BY_COMPONENTS = "writing out components"
_BY_BLOCKS = "multiplying block by block"


def has_components(space: Space) -> bool:
    """Tell whether the size is a number, and small enough for its components to be named one by one."""
    return space.is_number and int(space) <= _limits.COMPONENTS


class BasisVector(Part):
    """The basis vector that picks a component, counted from 1."""

    name = "component"
    can_be_typed = False

    def at(self, scope: Scope, space: Space, position: int) -> Poly:
        """Make the basis vector, or refuse a component that the space does not have."""
        if space.is_number and not 1 <= position <= int(space):
            raise Refusal(f"there is no component {position}: they run from 1 to {space}")
        if not has_components(space):
            wanted = f"a whole number up to the limit of {_limits.COMPONENTS}"
            raise Refusal(f"a component needs a size that is {wanted}, not {space.written}")
        if space == ONE:
            return number(1)
        return self.make_letter(scope, (), ((space, ONE), Kind.GENERAL), (position,))

    def basis(self, scope: Scope, space: Space) -> list[Poly]:
        """List the basis vectors e_1, ..., e_n of a size n that is a number."""
        return [self.at(scope, space, position) for position in range(1, int(space) + 1)]

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield the laws that write letters out in components, for each size that needs them.

        A size needs them if one of its basis vectors is among the letters, or if it is split up in two ways, such as
        into blocks and into Kronecker factors.
        """
        by_space: dict[Space, list[tuple[Part, Letter]]] = {}
        for function in (self, BLOCK, KRON):
            for letter in function.parts(letters):
                by_space.setdefault(letter.rows, []).append((function, letter))
        for space, parts in by_space.items():
            layouts = {function.layout(letter) for function, letter in parts}
            composites = [(function, letter) for function, letter in parts if function is not self]
            has_named_component = len(composites) < len(parts)
            if has_components(space) and (len(layouts) > 1 or has_named_component):
                yield from self._written_out(scope, space, composites)

    def _written_out(self, scope: Scope, space: Space, composites: list[tuple[Part, Letter]]) -> Iterator[Law]:
        """Yield each letter as the sum of its rows, and the laws of an orthonormal basis."""
        basis = self.basis(scope, space)
        for function, letter in composites:
            rows = function.rows(letter, partial(self.basis, scope))
            placed = (unit * row for unit, row in zip(basis, rows, strict=False))
            yield Law(_BY_COMPONENTS, product(letter), total(letter.shape, placed))
        for first, second in combinations_with_replacement(basis, 2):
            yield Law(_BY_COMPONENTS, first.T * second, number(1 if first == second else 0))
        for unit in basis:
            yield Law(_BY_COMPONENTS, polys.ones(space).T * unit, number(1))
        yield Law(_BY_COMPONENTS, identity(space), total((space, space), (unit * unit.T for unit in basis)))

    def written(self, letter: Letter, arguments: tuple[Node, ...]) -> Node:
        """Write the basis vector e_k of size n as `col(eye(n), k)`."""
        return Call("col", (Call("eye", (Size(letter.rows),)), Number(Fraction(position_of(letter)))))

    def value_of_letter(
        self, arithmetic: Arithmetic, letter: Letter, arguments: list[Entries], sizes: list[int]
    ) -> Entries:
        return arithmetic.eye(int(letter.rows))[:, [position_of(letter) - 1]]

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return f"ops.eye({letter.rows})[:, [{position_of(letter) - 1}]]"


class Place(NamedTuple):
    """Where a block stands: its position from 0, among blocks of these sizes."""

    position: int
    sizes: list[Space]


class Injection(Part):
    """The matrix that puts a block in its place. Its labels are the block's position and every block's size."""

    name = "block"
    can_be_typed = False

    def at(self, scope: Scope, position: int, sizes: Sequence[Space]) -> Poly:
        """Make the injection. Where all the blocks are scalars, it is a basis vector."""
        space = direct_sum(*sizes)
        if has_components(space) and set(sizes) == {ONE}:
            return COMPONENT.at(scope, space, position + 1)
        if len(sizes) == 1:
            return identity(space)
        return self.make_letter(scope, (), ((space, sizes[position]), Kind.GENERAL), (position, *sizes))

    @staticmethod
    def place(letter: Letter) -> Place:
        """Read the position of the block and the sizes of all the blocks from the labels of an injection."""
        assert letter.definition
        return Place(position_of(letter), [label for label in letter.definition.labels if isinstance(label, Space)])

    def sizes(self, letter: Letter) -> list[Space]:
        return self.place(letter).sizes

    def layout(self, letter: Letter) -> tuple[str | Space, ...]:
        """Return the function's name and the sizes of all the blocks."""
        return self.name, *self.sizes(letter)

    def rows(self, letter: Letter, basis: Callable[[Space], list[Poly]]) -> list[Poly]:
        """List a zero row for each row above the block, and then the identity's rows, as `basis` gives them."""
        position, sizes = self.place(letter)
        rows_above = sum(map(int, sizes[:position]))
        zero_row = Poly(ONE, letter.cols)
        return [zero_row] * rows_above + [unit.T for unit in basis(letter.cols)]

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield that the injections of one layout are orthonormal, and together fill their space."""
        injections = self.among(letters)
        for first, second in combinations_with_replacement(injections, 2):
            if self.layout(first) == self.layout(second):
                left = product(first.T, second)
                yield Law(_BY_BLOCKS, left, identity(left.rows) if first == second else polys.zero_like(left))
        for injection in injections:
            yield Law(_BY_BLOCKS, product(injection.T) * polys.ones(injection.rows), polys.ones(injection.cols))
        layouts = dict.fromkeys((injection.rows, *self.sizes(injection)) for injection in injections)
        for space, *sizes in layouts:
            parts = [self.at(scope, position, sizes) for position in range(len(sizes))]
            if has_components(space):
                continue
            *earlier, last = parts
            onto_earlier = total((space, space), (part * part.T for part in earlier))
            yield Law(_BY_BLOCKS, last * last.T, identity(space) - onto_earlier)
            ones = total((space, ONE), (part * polys.ones(part.cols) for part in parts))
            yield Law(_BY_BLOCKS, polys.ones(space), ones, is_substitution=False)

    def multiplied_out(self, poly: Poly) -> Poly:
        """Apply J_a' J_b = I if a = b, and 0 otherwise, to the injections J of one layout, also around a trace."""
        terms = []
        for (atoms, word), coefficient in poly.terms.items():
            term = self._multiplied_word(word, poly.rows).scaled(coefficient)
            for atom, exponent in atoms:
                if exponent < 0:
                    term = term * polys.atom_power(atom, exponent)
                    continue
                # An injection at the start of a trace meets the one at its end.
                rotated = atom[1:] + atom[:1] if self.is_function_of(atom[0]) else atom
                term = term * polys.power(self._multiplied_word(rotated, rotated[0].rows).trace(), exponent)
            terms.append(term)
        return total(poly.shape, terms)

    def _multiplied_word(self, word: Word, rows: Space) -> Poly:
        for position, (first, second) in enumerate(pairwise(word)):
            is_inner_product = (
                self.is_function_of(first)
                and self.is_function_of(second)
                and first.transposed
                and not second.transposed
            )
            if is_inner_product and self.layout(first) == self.layout(second):
                if first.base != second:
                    return Poly(rows, word[-1].cols)
                return self._multiplied_word(word[:position] + word[position + 2 :], rows)
        return word_poly(word, rows)

    def written(self, letter: Letter, arguments: tuple[Node, ...]) -> Node:
        """Write the injection as `concat(zeros(...), eye(...), zeros(...))`, with `eye` in the place of the block."""
        position, sizes = self.place(letter)
        blocks = [Call("zeros", (Size(rows), Size(letter.cols))) for rows in sizes]
        blocks[position] = Call("eye", (Size(letter.cols),))
        return Call(CONCAT.name, tuple(blocks))

    def value_of_letter(
        self, arithmetic: Arithmetic, letter: Letter, arguments: list[Entries], sizes: list[int]
    ) -> Entries:
        position = position_of(letter)
        start = sum(sizes[:position])
        return arithmetic.eye(sum(sizes))[:, start : start + sizes[position]]

    def array_code(self, letter: Letter, *arguments: str) -> str:
        """Write the call that makes the injection. Here `arguments` are the sizes of the blocks."""
        return f"ops.block({position_of(letter)}, {', '.join(arguments)})"


class Concat(Function):
    """Scalars, vectors or matrices, each below the one before."""

    name = "concat"
    arity = Arity.at_least(1)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Add up the blocks, each multiplied by the injection that puts it in its place."""
        if len({block.cols for block in arguments}) > 1:
            raise Refusal("concat stacks scalars and vectors, or matrices with the same columns")
        sizes = [block.rows for block in arguments]
        placed = [
            scope.work.multiply(BLOCK.at(scope, position, sizes), block) for position, block in enumerate(arguments)
        ]
        return bounded(total((direct_sum(*sizes), arguments[0].cols), placed))

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.stacked(arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.grid([[printer.print(block)] for block in arguments]), ATOM


COMPONENT = BasisVector()
BLOCK = Injection()
CONCAT = Concat()
