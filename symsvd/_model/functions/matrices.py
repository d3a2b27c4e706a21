"""Traces, diagonal matrices, constant matrices, rows and columns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symsvd._checker.algebra import Letter, Poly, identity, product, scalars, total, word_poly
from symsvd._checker.definitions import DIAGONAL
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.assembly import COMPONENT
from symsvd._model.functions.base import SCALAR_SHAPE, Arithmetic, Axis, Entries, Function
from symsvd._model.functions.entries import UNIT
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer, described, text
from symsvd._syntax.tree import Call, Index, Node, Number, Size

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


class Trace(Function):
    name, shape_rule, takes_square = "tr", SCALAR_SHAPE, True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return lowering.square(call.arguments[0], "a trace").trace()

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(1, 1, arguments[0].trace())


class Diag(Function):
    name = DIAGONAL.name

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        from symsvd._model.functions.products import DIAGONAL_OF

        inside = lowering.lower(call.arguments[0])
        if inside.rows != inside.cols != ONE:
            raise Refusal(f"diag needs a vector or a square matrix, but this is {described(inside.shape)}")
        return (self if inside.cols == ONE else DIAGONAL_OF).of(lowering.scope, inside)

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        from symsvd._model.functions.products import DIAGONAL_OF

        return [DIAGONAL_OF.of(scope, outer)]

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [vector] = arguments
        if vector.is_scalar:
            return vector
        parts = []
        for (atoms, word), coefficient in vector.terms.items():
            at = next(n for n, x in enumerate(word) if not x.is_diagonal)
            part = scalars(atoms, coefficient) * word_poly(word[:at], vector.rows)
            parts.append(part if word[at].is_ones else part * self.make(scope, (product(*word[at:]),)))
        return total((vector.rows, vector.rows), parts)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        [inside] = arguments
        return arithmetic.eye(len(inside)) * inside if inside.shape[1] == 1 else inside.diagonal()[:, None]

    def array_code(self, x: Letter, *arguments: str) -> str:
        return arguments[0]


class Constant(Function):
    """A function of sizes."""

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return self.at(*(size.space for size in call.arguments if isinstance(size, Size)))

    def at(self, *spaces: Space) -> Poly:
        raise NotImplementedError

    def call(self, *spaces: Space) -> Call:
        return Call(self.name, tuple(map(Size, spaces)))

    @staticmethod
    def _subscripted(symbol: str, printer: Printer, size: Node) -> Piece | None:
        return (
            (f"{symbol}_{{{printer.print(size)}}}", ATOM)
            if isinstance(size, Size) and size.space.is_simple and not any(symbol.less for symbol in size.space.factors)
            else None
        )


class Ones(Constant):
    name = "ones"

    def at(self, *spaces: Space) -> Poly:
        return polys.ones(*spaces)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(int(arguments[0].item()), 1, 1)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        return self._subscripted(r"\mathbf{1}", printer, *arguments)


class Eye(Constant):
    name = "eye"

    def at(self, *spaces: Space) -> Poly:
        return identity(*spaces)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.eye(int(arguments[0].item()))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        return self._subscripted(printer.name("I", ()), printer, *arguments)


class Zeros(Constant):
    name, arity = "zeros", (1, 2)

    def at(self, *spaces: Space) -> Poly:
        return Poly(spaces[0], (*spaces, ONE)[1])

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        rows, cols, *_ = *(int(size.item()) for size in arguments), 1
        return arithmetic.filled(rows, cols)


class Line(Function):
    """A row or a column, as a column. Its position is an index or a number."""

    arity = 2, 2

    def __init__(self, name: str, is_row: bool) -> None:
        self.name, self._is_row = name, is_row
        self.shape_rule = Axis.COLS if is_row else Axis.ROWS, Axis.SINGLE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        node, position = call.arguments
        matrix = lowering.lower(node).T if self._is_row else lowering.lower(node)
        if isinstance(position, Number):
            return matrix * COMPONENT.at(lowering.scope, matrix.cols, int(position.value))
        assert isinstance(position, Index)
        space = lowering.scope.space_of(position.name)
        if space != matrix.cols:
            lines = f"{matrix.cols} {'rows' if self._is_row else 'columns'}"
            raise Refusal(f"{position.name} runs over 1..{space}, but {text(node)} has {lines}")
        if lowering.scope.members([position.name]):
            raise Refusal(f"{position.name} picks a member of a family, and so no row or column of {text(node)}")
        return matrix * product(UNIT.at(position.name, space))

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        matrix, position = arguments
        return (matrix.T if self._is_row else matrix)[:, [int(position.item()) - 1]]

    def slice(self, printer: Printer, arguments: tuple[Node, ...]) -> str:
        """As it lies in the matrix."""
        matrix, position = printer.at_least(arguments[0], ATOM), printer.print(arguments[1])
        matrix = printer.bracketed(matrix, "()") if "_" in matrix and not matrix.endswith(")") else matrix
        return matrix + (f"_{{{position},:}}" if self._is_row else f"_{{:,{position}}}")

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return self.slice(printer, arguments) + r"^{\top}" * self._is_row, POWER if self._is_row else ATOM


TRACE, DIAG, ONES, EYE, ZEROS = Trace(), Diag(), Ones(), Eye(), Zeros()
ROW, COL = Line("row", is_row=True), Line("col", is_row=False)
