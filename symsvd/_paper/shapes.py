"""Fits a tree to the shapes of its names: `w x` becomes `w' x`, and each index finds its range."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from typing import NamedTuple, cast

from symsvd._checker.names import variant
from symsvd._checker.spaces import Space
from symsvd._paper.notation.phrases import ACROSS, DOWN, GRAD, HADAMARD, ONE, TWO_NORM, Over, OverSome, Sized
from symsvd._paper.notation.symbols import SIGN_FUNCTION
from symsvd._paper.trees import transposed, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.tree import Add, Ambiguity, Call, Name, Node, Product, Transpose, Unsettled, free_indices

# A size by its name, or a number for one that is not known yet.
Dimension = str | int
Shape = tuple[Dimension, Dimension]
UNIT = "1"
SCALAR: Shape = (UNIT, UNIT)
_ENTRYWISE = ("exp", "sin", "cos", "tanh", "relu", "elu", "abs", "sqrt", "normalize", "inv", SIGN_FUNCTION)


class Misfit(Unreadable):
    def __init__(self, reason: str = "its shapes do not fit") -> None:
        super().__init__(reason)


class Signature(NamedTuple):
    """The ranges of the indices that a name is declared with, and the dimensions of one entry."""

    axes: tuple[Dimension, ...]
    entry: tuple[Dimension, ...]
    is_row: bool = False


def function_key(name: str) -> str:
    """Where a function's signature is kept, since a value may have its name."""
    return variant(name, "function")


class Dimensions:
    """Which dimensions are one. Two that have different names never are."""

    def __init__(self) -> None:
        self._same: dict[int, Dimension] = {}
        self._count = count()

    def fresh(self) -> int:
        return next(self._count)

    def root(self, own: Dimension) -> Dimension:
        while isinstance(own, int) and own in self._same:
            own = self._same[own]
        return own

    def unite(self, first: Dimension, second: Dimension) -> None:
        first, second = sorted(map(self.root, (first, second)), key=lambda own: isinstance(own, str))
        if first != second:
            if isinstance(first, str) or second == UNIT:
                raise Misfit
            self._same[first] = second


@dataclass(frozen=True)
class Place(tree.Size):
    """A size that is known once all is fitted."""

    dimension: Dimension = UNIT


class Letter(str):
    """An index as the paper writes it. Each sum makes its own, so two that look alike may differ in range."""

    dimension: Dimension


class Fitting:
    """Fits the trees of one relation. `cost` counts the liberties that the author must have taken."""

    def __init__(
        self,
        dimensions: Dimensions,
        signatures: Mapping[str, Signature],
        limit: Callable[[str], Dimension],
        has_row_vectors: bool,
    ) -> None:
        """`limit` gives the dimension that an upper limit stands for.

        With `has_row_vectors`, the author's vectors are rows, and `x z^T` is their inner product.
        """
        self._has_row_vectors = has_row_vectors
        self._dimensions, self._signatures, self._limit = dimensions, signatures, limit
        self.letters: dict[str, Letter] = {}
        self.cost, self.doubt, self.compares_matrices = 0, "", False
        # The range that a letter has elsewhere.
        self.usual_ranges: Mapping[str, Dimension] = {}

    def letter(self, index: str) -> Letter:
        if index not in self.letters:
            self.letters[index] = Letter(index)
            self.letters[index].dimension = self._dimensions.fresh()
        return self.letters[index]

    def compared(self, sides: Sequence[Node], may_spread: bool = False) -> list[Node]:
        """With `may_spread`, a scalar stands beside a vector as it is, as in `alpha <= C`."""
        fitted = [self.fit(side) for side in sides]
        nodes, shape = self._alike(fitted, may_spread)
        self.compares_matrices |= may_spread and UNIT not in shape
        return nodes

    def fit(self, node: Node) -> tuple[Node, Shape]:
        match node:
            case Name():
                indices, shape = self._picked(self._signatures[node.name], node.indices)
                return replace(node, indices=indices), shape
            case Add(terms):
                nodes, shape = self._alike([self.fit(term) for _, term in terms])
                return Add(tuple((sign, own) for (sign, _), own in zip(terms, nodes, strict=True))), shape
            case Product(factors):
                return self._product(factors)
            case tree.Quotient(top, bottom):
                (top, shape), (bottom, below) = self.fit(top), self.fit(bottom)
                self._same(below, SCALAR)
                return tree.Quotient(top, bottom), shape
            case Transpose(base):
                return self._transposed(base)
            case tree.Power(base, exponent):
                return self._power(*self.fit(base), exponent)
            case tree.Sum() | tree.RestrictedSum():
                return self._sum(node)
            case Sized(doubt):
                size = self._size_below(node.size)
                name, shape = ("ones", (size, UNIT)) if doubt is Ambiguity.ONES else ("eye", (size, size))
                return Call(name, (Place(Space.of_word(UNIT), size),)), shape
            case Unsettled(Ambiguity.INNER_PRODUCT, (left, right)):
                return self._inner(self.fit(left), self.fit(right))
            case Unsettled(Ambiguity.BARS, (inside,)):
                inside, shape = self.fit(inside)
                if UNIT not in shape:
                    raise Misfit("bars around a matrix have several meanings")
                self.cost += shape != SCALAR
                return Call("abs" if shape == SCALAR else "norm", (inside,)), SCALAR
            case Call():
                return self._call(node)
            case tree.Grid(rows):
                return self._grid(rows)
            case tree.Vector(items):
                return self._grid(tuple((own,) for own in items), is_list=True)
        return node, SCALAR

    def _size_below(self, size: str) -> Dimension:
        """A subscript that is no size is a label, as in `1_v`."""
        with suppress(Unreadable):
            if size:
                return self._limit(size)
        return self._dimensions.fresh()

    def _same(self, first: Shape, second: Shape) -> None:
        for pair in zip(first, second, strict=True):
            self._dimensions.unite(*pair)

    def _picked(self, signature: Signature, indices: tuple[str, ...]) -> tuple[tuple[str, ...], Shape]:
        """An index picks the axis of its own range, or else the first that is left."""
        left, letters, root = (
            [*signature.axes, *signature.entry],
            tuple(map(self.letter, indices)),
            self._dimensions.root,
        )
        for letter in letters:
            if not left:
                raise Misfit("a name has more indices than it had before")
            usual = (root(letter.dimension), self.usual_ranges.get(letter))
            at = next((n for wanted in usual for n, own in enumerate(left) if root(own) == wanted), 0)
            self._dimensions.unite(left.pop(at), letter.dimension)
        if len(left) > 2:
            raise Misfit("a name lacks an index")
        rows, cols, *_ = *left, UNIT, UNIT
        return letters, (cols, rows) if signature.is_row and len(left) == 1 else (rows, cols)

    def _alike(self, parts: list[tuple[Node, Shape]], may_spread: bool = False) -> tuple[list[Node], Shape]:
        shape = next((own for _, own in parts if own != SCALAR), SCALAR)
        nodes = []
        for node, own in parts:
            if own == SCALAR != shape and node != tree.ZERO:
                is_plain = not any(isinstance(part, tree.Sum | Transpose | Call) for part in tree.walk(node))
                if shape[1] != UNIT or free_indices(node) or not is_plain:
                    raise Misfit
                ones = Call("ones", (Place(Space.of_word(UNIT), shape[0]),))
                # Beside two or more terms a scalar is a bias. Beside one, it is more likely a vector too.
                self.cost += 0 if isinstance(node, tree.Number) else 1 if parts[2:] else 3
                node = node if may_spread else ones if node == ONE else tree.times(node, ones)
            elif node != tree.ZERO:
                self._same(own, shape)
            nodes.append(node)
        return nodes, shape

    def _transposed(self, base: Node) -> tuple[Node, Shape]:
        """`[b, alpha]^T` and `(y_1, …, y_N)^T` are columns, as they are without the mark."""
        node, shape = self.fit(base)
        is_list = isinstance(base, tree.Vector) or (isinstance(base, Call) and base.function == ACROSS)
        if is_list and shape[1] == UNIT:
            return node, shape
        self.cost += 5 * (shape == SCALAR and not isinstance(base, Add | Product))
        return transposed(node), (shape[1], shape[0])

    def _power(self, base: Node, shape: Shape, exponent: Fraction) -> tuple[Node, Shape]:
        if shape[1] == UNIT != shape[0] and exponent == 2:
            self.cost += 1
            return Product((Transpose(base), base)), SCALAR
        self._dimensions.unite(*shape)
        return tree.Power(base, exponent), shape

    def _inner(self, left: tuple[Node, Shape], right: tuple[Node, Shape]) -> tuple[Node, Shape]:
        self._same(left[1], right[1])
        self.cost += 5 * (left[1] == SCALAR)
        both = tree.times(Transpose(left[0]), right[0])
        return both if left[1][1] == UNIT else Call("tr", (both,)), SCALAR

    def _product(self, factors: tuple[Node, ...]) -> tuple[Node, Shape]:
        done: list[Node] = []
        # The shape of the factors from `start` on. Those before it make a scalar.
        start, shape, is_dotted = 0, SCALAR, False
        for factor in factors:
            if factor == Unsettled(Ambiguity.DOTTED):
                is_dotted = True
                continue
            node, own = self.fit(factor)
            # A capital between two arrays is more likely a matrix than a scalar.
            self.cost += 3 * (
                own == SCALAR
                and shape[1] != UNIT
                and factor is not factors[-1]
                and "".join(values_in(factor))[:1].isupper()
            )
            if shape == SCALAR:
                start, shape = len(done), own
            elif own != SCALAR and shape[1] == UNIT == own[1]:
                self.cost += not is_dotted
                self._same(shape, own)
                done[start:], shape = [Transpose(tree.times(*done[start:]))], SCALAR
            elif self._has_row_vectors and shape[1] == UNIT == own[0] != own[1]:
                self._dimensions.unite(shape[0], own[1])
                done[start:], node, shape = [Transpose(tree.times(*done[start:]))], Transpose(node), SCALAR
                self.doubt = "its vectors may be rows"
            elif own != SCALAR:
                self._dimensions.unite(shape[1], own[0])
                shape = shape[0], own[1]
            done.append(node)
            is_dotted &= own == SCALAR
        return Product(tuple(done)), shape

    def _sum(self, node: tree.Sum | tree.RestrictedSum) -> tuple[Node, Shape]:
        bound = node.bound if isinstance(node, tree.RestrictedSum) else (node.index,)
        outer = {index: self.letters.pop(index) for index in bound if index in self.letters}
        letter = self.letter(node.index)
        if isinstance(node, Over | OverSome) and node.last:
            self._dimensions.unite(letter.dimension, self._limit(node.last))
        if isinstance(node, tree.RestrictedSum):
            node = replace(node, other=self.letter(node.other))
            self._dimensions.unite(letter.dimension, self.letter(node.other).dimension)
        body, shape = self.fit(node.body)
        root = self._dimensions.root
        if shape != SCALAR and root(shape[0]) == root(letter.dimension):
            self.doubt, self.cost = "a name in a sum may lack its index", self.cost + 2
        for index in bound:
            del self.letters[index]
        self.letters |= outer
        return replace(node, index=letter, body=body), shape

    def _grid(self, rows: tuple[tuple[Node, ...], ...], is_list: bool = False) -> tuple[Node, Shape]:
        """How its blocks fit together is left to the reader of problems."""
        cells = [[self.fit(cell) for cell in row] for row in rows]
        fresh = self._dimensions.fresh
        if is_list and all(shape[0] == UNIT for [(_, shape)] in cells):
            # In [b, w'] each item is a row, and so is the whole.
            cells = [[(own.base if isinstance(own, Transpose) else own, shape[::-1])] for [(own, shape)] in cells]
        if all(len(row) == 1 for row in cells):
            width = next((shape[1] for [(_, shape)] in cells if shape[1] != UNIT), UNIT)
            if is_list and width != UNIT:
                return tree.Grid((tuple(own for [(own, _)] in cells),)), (fresh(), fresh())
            return tree.Vector(tuple(own for [(own, _)] in cells)), (fresh(), width)
        is_row = len(cells) == 1 and all(shape[0] == UNIT for _, shape in cells[0])
        return tree.Grid(tuple(tuple(own for own, _ in row) for row in cells)), (UNIT if is_row else fresh(), fresh())

    def _list(self, call: Call) -> tuple[Node, Shape]:
        """The stack of its items, with one to a row, or the transpose of that."""
        [over] = call.arguments
        if not isinstance(over, Over):
            return self.fit(Sized(Ambiguity.ONES))
        fitted, (rows, cols) = self._sum(over)
        assert isinstance(fitted, Over)
        if UNIT not in (rows, cols):
            raise Misfit("a list of matrices is not understood")
        length = cast(Letter, fitted.index).dimension
        if cols != UNIT:
            fitted = replace(fitted, body=transposed(fitted.body))
        stack = Call(DOWN, (fitted,))
        if rows != UNIT and call.function == ACROSS:
            return Transpose(stack), (rows, length)
        return stack, (length, rows if cols == UNIT else cols)

    def _call(self, call: Call) -> tuple[Node, Shape]:
        if call.function in (ACROSS, DOWN):
            return self._list(call)
        if call.function in ("row", "col") and isinstance(index := call.arguments[1], tree.Index):
            matrix, shape = self.fit(call.arguments[0])
            picked, other = shape if call.function == "row" else shape[::-1]
            self._dimensions.unite(picked, self.letter(index.name).dimension)
            return replace(call, arguments=(matrix, tree.Index(self.letter(index.name)))), (other, UNIT)
        parts = [self.fit(own) for own in call.arguments]
        call, (rows, cols) = replace(call, arguments=tuple(own for own, _ in parts)), parts[0][1]
        if signature := self._signatures.get(function_key(call.function)):
            indices, shape = self._picked(signature, call.indices)
            return replace(call, indices=indices), shape
        match call.function:
            case "tr" | "logdet":
                self._dimensions.unite(rows, cols)
                self.cost += 5 * (rows == UNIT)
                return call, SCALAR
            case "norm":
                self.cost += 2 * ((rows, cols) == SCALAR)
                return call, SCALAR
            case own if own == TWO_NORM:
                if UNIT not in (rows, cols):
                    raise Misfit("the 2-norm of a matrix is not understood")
                self.cost += 2 * ((rows, cols) == SCALAR)
                return replace(call, function="norm"), SCALAR
            case "diag":
                self.cost += 5 * ((rows, cols) == SCALAR)
                return call, (rows, rows if cols == UNIT else UNIT)
            case own if own == GRAD:
                self._same((rows, cols), SCALAR)
                return call, parts[1][1]
            case "pinv":
                return call, (cols, rows)
            case own if own in ("max", "min", HADAMARD):
                return call, self._alike(parts, may_spread=True)[1]
            case own if own in _ENTRYWISE:
                return call, (rows, cols)
            case "vec" | "concat" | "kron":
                is_column = call.function != "kron" or all(shape[1] == UNIT for _, shape in parts)
                return call, (self._dimensions.fresh(), UNIT if is_column else self._dimensions.fresh())
        raise Misfit(f"the function {call.function} is not known")
