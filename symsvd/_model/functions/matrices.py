"""The trace, the constant matrices, and the rows and columns of a matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symsvd._checker.algebra import Poly, identity, product
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.assembly import COMPONENT
from symsvd._model.functions.base import SCALAR_SHAPE, Arithmetic, Arity, Axis, Entries, Function
from symsvd._model.functions.entries import UNIT
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer, text
from symsvd._syntax.tree import Call, Index, Node, Number, Size

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering


class Trace(Function):
    """The trace. It makes no letter, since a trace is an atom of the algebra."""

    name = "tr"
    shape_rule = SCALAR_SHAPE
    takes_square = True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return lowering.square(call.arguments[0], "a trace").trace()

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(1, 1, arguments[0].trace())


class Constant(Function):
    """A function whose arguments are sizes."""

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return self.at(*(size.space for size in call.arguments if isinstance(size, Size)))

    def at(self, *spaces: Space) -> Poly:
        """Return the value at these sizes."""
        raise NotImplementedError

    def call(self, *spaces: Space) -> Call:
        """Write the call at these sizes as a tree."""
        return Call(self.name, tuple(map(Size, spaces)))


def _with_size_below(symbol: str, printer: Printer, size: Node) -> Piece | None:
    """Typeset a symbol with a size as its subscript, if the size is one name or one number."""
    if not isinstance(size, Size) or not size.space.is_simple or any(factor.less for factor in size.space.factors):
        return None
    return f"{symbol}_{{{printer.print(size)}}}", ATOM


class Ones(Constant):
    """The column of ones."""

    name = "ones"

    def at(self, *spaces: Space) -> Poly:
        return polys.ones(*spaces)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(int(arguments[0].item()), 1, 1)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        return _with_size_below(r"\mathbf{1}", printer, *arguments)


class Eye(Constant):
    """The identity matrix."""

    name = "eye"

    def at(self, *spaces: Space) -> Poly:
        return identity(*spaces)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.eye(int(arguments[0].item()))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        return _with_size_below(printer.name("I", ()), printer, *arguments)


class Zeros(Constant):
    """A column or a matrix of zeros."""

    name = "zeros"
    arity = Arity(1, 2)

    def at(self, *spaces: Space) -> Poly:
        cols = spaces[1] if len(spaces) > 1 else ONE
        return Poly(spaces[0], cols)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        sizes = [int(size.item()) for size in arguments]
        cols = sizes[1] if len(sizes) > 1 else 1
        return arithmetic.filled(sizes[0], cols)


class Line(Function):
    """A row or a column of a matrix, always as a column. Its position is an index, or a number from 1."""

    arity = Arity.exactly(2)

    def __init__(self, name: str, is_row: bool) -> None:
        self.name = name
        self._is_row = is_row
        self.shape_rule = (Axis.COLS if is_row else Axis.ROWS), Axis.SINGLE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        """Lower `col(A, i)` to A e_i, and `row(A, i)` to A' e_i, where e_i is a basis vector."""
        scope = lowering.scope
        node, position = call.arguments
        matrix = lowering.lower(node)
        columns = matrix.T if self._is_row else matrix
        if isinstance(position, Number):
            return columns * COMPONENT.at(scope, columns.cols, int(position.value))
        assert isinstance(position, Index)
        index = position.name
        space = scope.space_of(index)
        if space != columns.cols:
            lines = "rows" if self._is_row else "columns"
            raise Refusal(f"{index} runs over 1..{space}, but {text(node)} has {columns.cols} {lines}")
        if scope.members([index]):
            raise Refusal(f"{index} picks a member of a family, and so no row or column of {text(node)}")
        return columns * product(UNIT.at(index, space))

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        matrix, position = arguments
        columns = matrix.T if self._is_row else matrix
        return columns[:, [int(position.item()) - 1]]

    def slice(self, printer: Printer, arguments: tuple[Node, ...]) -> str:
        """Typeset the line as it lies in the matrix, so a row as a row."""
        matrix = printer.at_least(arguments[0], ATOM)
        position = printer.print(arguments[1])
        would_have_two_subscripts = "_" in matrix and not matrix.endswith(")")
        if would_have_two_subscripts:
            matrix = printer.bracketed(matrix, "()")
        subscript = f"{position},:" if self._is_row else f":,{position}"
        return f"{matrix}_{{{subscript}}}"

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        line = self.slice(printer, arguments)
        return (line + r"^{\top}", POWER) if self._is_row else (line, ATOM)


TRACE = Trace()
ONES = Ones()
EYE = Eye()
ZEROS = Zeros()
ROW = Line("row", is_row=True)
COL = Line("col", is_row=False)
