"""Settles what only shapes can decide: the sizes of `I`, `1` and `0`, and which product a sign stands for.

One walk over a tree gives each node a pair of dimensions, joins those that must be equal, and returns a function that
builds the settled node. Those functions are called at the end, when all the sizes that can be known are.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.spaces import ONE, Space
from symsvd._errors import ProblemError, Span
from symsvd._model.dimensions import Dimension
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.assembly import BLOCK
from symsvd._model.functions.base import Axis
from symsvd._model.functions.matrices import EYE, ONES, TRACE, Constant
from symsvd._model.functions.products import DIAG, HADAMARD
from symsvd._model.lowering import Lowering
from symsvd._model.scope import Scope
from symsvd._syntax import tree
from symsvd._syntax.printer import describe_shape
from symsvd._syntax.tree import Ambiguity, Call, Name, Node, Unsettled

_NUMBER_ONE = tree.Number(Fraction(1))

_Build = Callable[[], Node]


class _Inferred(NamedTuple):
    """The shape of a node, and how to build the settled node once every size is known."""

    rows: Dimension
    cols: Dimension
    build: _Build

    @property
    def is_scalar(self) -> bool:
        return self.rows.space == self.cols.space == ONE

    @property
    def is_column(self) -> bool:
        return self.cols.space == ONE != self.rows.space


class _Default(NamedTuple):
    """The size that a dimension has unless something says otherwise."""

    dimension: Dimension
    space: Space


def settled(
    scope: Scope, sides: list[Node], names: Mapping[Name, Node] | None = None, are_alike: bool = True
) -> list[Node]:
    """Return the trees with their unsettled nodes decided, so that `I` in `K + I` becomes `eye(N)`.

    The trees must have one shape. If `are_alike` is false, any of them may be a scalar instead. `names` says what a
    model's parameters stand for.
    """
    if not any(map(_is_open, sides)):
        return sides
    return _Inference(scope, names or {}).settled(sides, are_alike)


def _is_open(node: Node) -> bool:
    """Tell whether anything in the tree needs shapes to be settled."""
    return any(isinstance(part, Unsettled) or _has_free_cell(part) for part in tree.walk(node))


def _has_free_cell(node: Node) -> bool:
    return isinstance(node, tree.Grid | tree.Vector) and any(map(_is_free_cell, tree.children(node)))


def _is_free_cell(cell: Node) -> bool:
    """Tell whether a cell of a matrix is a 0 or a 1, which takes the shape of its place."""
    return _is_zero(cell) or cell == _NUMBER_ONE


def _is_zero(node: Node) -> bool:
    return node in (tree.ZERO, tree.Transpose(tree.ZERO))


def _ambiguity_of(node: Node) -> Ambiguity | None:
    return node.ambiguity if isinstance(node, Unsettled) else None


class _Inference:
    """The dimensions of some trees, while they are being solved for."""

    def __init__(self, scope: Scope, names: Mapping[Name, Node]) -> None:
        self._scope = scope.child(work=scope.work)
        self._names = dict(names)
        # The dimensions that are made of blocks.
        self._wholes: list[Dimension] = []
        # The ones in `1 1'/N` are N in number.
        self._defaults_of_means: list[_Default] = []
        # A 0 or a 1 in a matrix is a scalar.
        self._defaults_of_cells: list[_Default] = []

    def settled(self, sides: list[Node], are_alike: bool) -> list[Node]:
        """Join the dimensions that must be equal, work out every size that can be known, and build the trees."""
        _, builds = self._alike(sides, are_alike)
        while self._learn_a_size():
            self._scope.work.spend(len(self._wholes))
        return [build() for build in builds]

    def _learn_a_size(self) -> bool:
        """Take the most certain step that tells something new about the sizes. Tell whether there was one."""
        return (
            any(whole.align() for whole in self._wholes)
            or any(whole.add_up() for whole in self._wholes)
            or _apply_defaults(self._defaults_of_means)
            or _apply_defaults(self._defaults_of_cells)
        )

    def _infer(self, node: Node) -> _Inferred:
        """Give the node its dimensions, and join those in it that must be equal."""
        if not _is_open(node):
            return self._known(node)
        match node:
            case Unsettled():
                return self._unsettled(node)
            case tree.Add(terms):
                shape, builds = self._alike([term for _, term in terms])
                return _rebuilt(node, shape.rows, shape.cols, builds)
            case tree.Product():
                return self._product(node)
            case tree.Grid(rows):
                return self._matrix(node, rows)
            case tree.Vector(blocks):
                return self._matrix(node, [[block] for block in blocks])
            case tree.Quotient(numerator, denominator):
                top = self._infer(numerator)
                bottom = self._infer(denominator)
                self._note_mean(node, top)
                return _rebuilt(node, top.rows, top.cols, [top.build, bottom.build])
            case tree.Transpose(base):
                inner = self._infer(base)
                return _rebuilt(node, inner.cols, inner.rows, [inner.build])
            case tree.Power(base):
                inner = self._infer(base)
                inner.rows.join(inner.cols)
                return _rebuilt(node, inner.rows, inner.cols, [inner.build])
            case tree.Sum(_, body) | tree.RestrictedSum(_, body):
                inner = self._infer(body)
                return _rebuilt(node, inner.rows, inner.cols, [inner.build])
            case Call(DIAG.name, (argument,)):
                inner = self._infer(argument)
                cols = inner.rows if inner.cols.space == ONE else Dimension(ONE)
                return _rebuilt(node, inner.rows, cols, [inner.build])
            case Call(HADAMARD.name, factors):
                shape, builds = self._alike(factors, scalars_too=False)
                return _rebuilt(node, shape.rows, shape.cols, builds)
            case Call(name, (first, *later)) if name in BUILTINS and BUILTINS[name].shape_rule:
                return self._call(node, self._infer(first), later)
        return self._known(tree.mapped(node, self._settled_alone))

    def _known(self, node: Node) -> _Inferred:
        """Take the shape of a tree that has nothing to settle from its polynomial, with the layout of any blocks."""
        value = self._lowered(node)
        blocks = BLOCK.among(sorted(value.letters()))

        def dimension(space: Space) -> Dimension:
            layouts = {tuple(BLOCK.place(block).sizes) for block in blocks if block.rows == space}
            if len(layouts) != 1:
                return Dimension(space)
            [sizes] = layouts
            return self._whole([Dimension(size) for size in sizes], space)

        return _Inferred(dimension(value.rows), dimension(value.cols), lambda: node)

    def _lowered(self, node: Node) -> Poly:
        if self._names:
            node = tree.substituted(node, self._names, {})
        return Lowering(self._scope).lower(node)

    def _settled_alone(self, node: Node) -> Node:
        """Settle a tree on whose shape its surroundings have no say."""
        return settled(self._scope, [node], self._names)[0]

    def _whole(self, parts: list[Dimension], space: Space | None = None) -> Dimension:
        """Make the dimension that the parts add up to."""
        if len(parts) == 1:
            return parts[0]
        whole = Dimension(space, parts)
        self._wholes.append(whole)
        return whole

    def _call(self, call: Call, first: _Inferred, later: list[Node]) -> _Inferred:
        """Infer a call whose shape follows from that of its first argument."""
        function = BUILTINS[call.function]
        if function.takes_square:
            first.rows.join(first.cols)
        assert function.shape_rule
        axes = {Axis.ROWS: first.rows, Axis.COLS: first.cols}
        rows, cols = (axes.get(axis) or Dimension(ONE) for axis in function.shape_rule)

        def build() -> Node:
            return replace(call, arguments=(first.build(), *map(self._settled_alone, later)))

        return _Inferred(rows, cols, build)

    def _alike(self, nodes: Sequence[Node], scalars_too: bool = True) -> tuple[_Inferred, list[_Build]]:
        """Give the nodes one shape. Return a node that has it, and how to build each.

        A written 0 takes any shape. If `scalars_too` is false, scalars are also left as they are.
        """
        inferred = [self._infer(node) for node in nodes]
        nonzero = [part for node, part in zip(nodes, inferred, strict=True) if node != tree.ZERO]
        shaped = nonzero if scalars_too else [part for part in nonzero if not part.is_scalar]
        first, *later = shaped or nonzero or inferred
        for part in later:
            first.rows.join(part.rows)
            first.cols.join(part.cols)
        return first, [part.build for part in inferred]

    def _note_mean(self, term: Node, value: _Inferred) -> None:
        """Note that the ones in a term such as `1 1'/N` are N in number, unless something else gives their size."""
        nodes = list(tree.walk(term))
        divisors = [node.denominator for node in nodes if isinstance(node, tree.Quotient)]
        ones = [node for node in nodes if _ambiguity_of(node) is Ambiguity.ONES]
        if len(ones) == 2 and len(divisors) == 1 and isinstance(divisors[0], tree.Size):
            count = divisors[0].space
            self._defaults_of_means += [_Default(value.rows, count), _Default(value.cols, count)]

    def _unsettled(self, node: Unsettled) -> _Inferred:
        """Infer an unsettled node. Ambiguities in how a factor is joined are left to `_product`."""
        span = node.span
        match node.ambiguity, node.parts:
            case Ambiguity.IDENTITY, _:
                size = Dimension()
                return _Inferred(size, size, partial(_constant, EYE, size, span))
            case Ambiguity.ONES, _:
                size = Dimension()
                return _Inferred(size, Dimension(ONE), partial(_constant, ONES, size, span))
            case Ambiguity.INNER_PRODUCT, sides:
                _, builds = self._alike(sides)
                return _Inferred(Dimension(ONE), Dimension(ONE), partial(self._inner_product, builds, span))
            case Ambiguity.ENTRY, [tree.Component(base, row, int(col)) as entry]:
                inner = self._infer(base)
                if ONE not in (inner.rows.space, inner.cols.space):
                    return _rebuilt(entry, Dimension(ONE), Dimension(ONE), [inner.build])
                # After anything but a matrix, [1, 2] is a vector that multiplies it.
                pair = tree.Vector((tree.Number(Fraction(row)), tree.Number(Fraction(col))), span=span)
                return self._infer(tree.Product((base, pair), span=span))
            case Ambiguity.BARS, [call] if not self._infer(call).is_scalar:
                raise ProblemError("single bars take a scalar: write abs(…) for entries, or ||…|| for a norm", span)
            case Ambiguity.NUMPY_POWER, [power]:
                return self._numpy_power(power, span)
        return self._infer(node.parts[0])

    def _numpy_power(self, power: Node, span: Span) -> _Inferred:
        """Infer a power that is written `**`. Refuse it unless the entrywise power and the matrix power agree."""
        inferred = self._infer(power)
        if inferred.is_scalar:
            return inferred
        is_positive = isinstance(power, tree.Power) and power.exponent > 0
        if is_positive and not _is_open(power) and self._lowered(tree.children(power)[0]).is_diagonal:
            return inferred
        raise ProblemError("in NumPy, ** acts entry by entry: for the power of a matrix, write ^", span)

    def _inner_product(self, builds: list[_Build], span: Span) -> Node:
        """Build <a, b> as a'b for vectors, and as tr(a'b) for matrices."""
        left, right = (build() for build in builds)
        left_shape = self._lowered(left).shape
        right_shape = self._lowered(right).shape
        # For vectors in different spaces, the lowering has more to say.
        are_vectors = all(cols == ONE != rows for rows, cols in (left_shape, right_shape))
        if left_shape != right_shape and not are_vectors:
            raise ProblemError(
                f"{describe_shape(left_shape)} and {describe_shape(right_shape)} have no inner product", span
            )
        product = tree.Product((tree.Transpose(left, span=left.span), right), span=span)
        _, cols = left_shape
        return product if cols == ONE else Call(TRACE.name, (product,), span=span)

    def _product(self, node: tree.Product) -> _Inferred:
        """Infer a product from left to right.

        A dot after a column transposes that column, if the next factor could not follow it otherwise.
        """
        factors: list[_Inferred] = []
        so_far = _Inferred(Dimension(ONE), Dimension(ONE), lambda: _NUMBER_ONE)
        # A dot after a column, until a factor that is no scalar settles it.
        unsettled_dot = None
        # A dot that has transposed a column, until the product has become a scalar.
        unfinished_dot = None
        for factor in node.factors:
            following = self._factor_after(so_far, factor)
            if _ambiguity_of(factor) is Ambiguity.DOTTED and so_far.is_column:
                unsettled_dot = factor
            if unsettled_dot and not following.is_scalar:
                if following.rows.space != ONE:
                    so_far = _Inferred(so_far.cols, so_far.rows, partial(_transposed_product, factors, node.span))
                    factors = [so_far]
                    unfinished_dot = unsettled_dot
                unsettled_dot = None
            factors.append(following)
            so_far = _shape_of_product(so_far, following)
            if so_far.is_scalar:
                unfinished_dot = None
        if unfinished_dot:
            raise ProblemError("a dot product takes two vectors: here, write a transpose", unfinished_dot.span)
        self._note_mean(node, so_far)
        return so_far._replace(build=lambda: replace(node, factors=tuple(factor.build() for factor in factors)))

    def _factor_after(self, before: _Inferred, factor: Node) -> _Inferred:
        """Infer a factor, given the product before it. Refuse a sign that does not mean a matrix product there."""
        ambiguity = _ambiguity_of(factor)
        inferred = self._infer(factor)
        if ambiguity is Ambiguity.BARE_ONE and before.cols.space != ONE:
            return self._infer(Unsettled(Ambiguity.ONES, span=factor.span))
        if ambiguity is Ambiguity.STARRED and not (before.is_scalar or inferred.is_scalar):
            raise ProblemError("in NumPy, * multiplies entry by entry: for a product of matrices, write @", factor.span)
        if ambiguity is Ambiguity.CROSSED and before.is_column and inferred.is_column:
            raise ProblemError("the cross product of vectors is not supported", factor.span)
        return inferred

    def _matrix(self, node: Node, rows: Sequence[Sequence[Node]]) -> _Inferred:
        """Infer a matrix of blocks, which have one height in each row and one width in each column."""
        heights = [Dimension() for _ in rows]
        widths = [Dimension() for _ in rows[0]]
        builds = []
        for row, height in zip(rows, heights, strict=True):
            for cell, width in zip(row, widths, strict=True):
                builds.append(self._cell(cell, height, width))
        return _rebuilt(node, self._whole(heights), self._whole(widths), builds)

    def _cell(self, cell: Node, height: Dimension, width: Dimension) -> _Build:
        """Fit a cell to its place in a matrix, and return how to build it."""
        if not _is_free_cell(cell):
            inferred = self._infer(cell)
            height.join(inferred.rows)
            width.join(inferred.cols)
            return inferred.build
        if cell == _NUMBER_ONE:
            # A plain 1 is a vector only in line with a taller block.
            height.takes_the_rest = False
            width.takes_the_rest = False
        self._defaults_of_cells += [_Default(height, ONE), _Default(width, ONE)]
        return partial(_fitted, cell, height, width)


def _apply_defaults(defaults: list[_Default]) -> bool:
    """Give each unknown dimension its default, and tell whether there was one.

    They are all given at once, so that no cell takes up what another has left.
    """
    has_changed = False
    for dimension, space in defaults:
        if not dimension.space:
            has_changed |= dimension.join(Dimension(space))
    return has_changed


def _rebuilt(node: Node, rows: Dimension, cols: Dimension, builds: list[_Build]) -> _Inferred:
    """Give the node this shape. It is built by building each of its children anew."""

    def build() -> Node:
        children = (build_child() for build_child in builds)
        return tree.mapped(node, lambda _: next(children))

    return _Inferred(rows, cols, build)


def _shape_of_product(left: _Inferred, right: _Inferred) -> _Inferred:
    """Join the inner dimensions of a product, and return its shape. The caller says how it is built."""
    if left.is_scalar:
        return right
    if right.is_scalar:
        return left
    left.cols.join(right.rows)
    return left._replace(cols=right.cols)


def _transposed_product(factors: list[_Inferred], span: Span) -> Node:
    product = tree.times(*(factor.build() for factor in factors))
    return tree.Transpose(replace(product, span=span), span=span)


def _constant(function: Constant, size: Dimension, span: Span) -> Node:
    """Build an identity matrix or a vector of ones, at the size that was inferred."""
    space = size.space
    if space is None or space == ONE:
        raise ProblemError(f"nothing here gives the size of this: write {function.name}(N), with its size", span)
    return replace(function.call(space), span=span)


def _fitted(cell: Node, height: Dimension, width: Dimension) -> Node:
    """Build a 0 or a 1 of a matrix in the shape of its place."""
    rows = height.space or ONE
    cols = width.space or ONE
    if _is_zero(cell):
        return tree.ZERO if rows == cols == ONE else tree.ZeroBlock((rows, cols), span=cell.span)
    return replace(ONES.call(rows), span=cell.span) if cols == ONE != rows else cell
