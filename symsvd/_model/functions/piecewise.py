"""Absolute values, maxima and minima. Each is a sum of positive parts, and so has the laws of `relu`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import NORM
from symsvd._checker.names import typed, variant
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, SCALAR_SHAPE, Arithmetic, Arity, Entries, Function
from symsvd._model.functions.elementwise import RELU
from symsvd._syntax.printer import ATOM, Piece, Printer, describe_shape
from symsvd._syntax.tree import Call, Node, shadowable_name

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


class Absolute(Function):
    """The absolute value of each entry, as relu(a) + relu(-a)."""

    name = shadowable_name("abs")
    shape_rule = SAME_SHAPE

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [argument] = arguments
        return RELU.of(scope, argument) + RELU.of(scope, -argument)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        [argument] = arguments
        return RELU.value(arithmetic, argument) + RELU.value(arithmetic, -argument)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\lvert {printer.print(arguments[0])} \\rvert", ATOM


class OneNorm(Function):
    """The sum of the absolute values of a vector's entries. The author writes it as `norm(u, 1)`."""

    name = variant(NORM.name, "one")
    arity = Arity.exactly(2)
    shape_rule = SCALAR_SHAPE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        """Lower the norm of a vector u to 1' abs(u)."""
        vector = lowering.lower(call.arguments[0])
        if ONE not in vector.shape:
            raise Refusal("a matrix has several 1-norms: sum abs(…) over its entries")
        column = vector if vector.cols == ONE else vector.T
        return polys.ones(column.rows).T * ABS.of(lowering.scope, column)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(1, 1, ABS.value(arithmetic, arguments[0]).sum())

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\lVert {printer.print(arguments[0])} \\rVert_1", ATOM


class Extreme(Function):
    """The larger or the smaller of two values, entry by entry. A scalar stands for as many copies as fit.

    max(a, b) is a + relu(b - a). With the sign -1, min(a, b) is a - relu(a - b).
    """

    arity = Arity.exactly(2)

    def __init__(self, name: str, sign: int) -> None:
        self.name = shadowable_name(name)
        self._sign = sign

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        first, second = arguments
        if first.is_scalar:
            first = first * polys.all_ones(second.shape)
        elif second.is_scalar:
            second = second * polys.all_ones(first.shape)
        if first.shape != second.shape:
            raise Refusal(f"cannot compare {describe_shape(first.shape)} and {describe_shape(second.shape)}")
        if not second:
            # With the 0 first, max(a, 0) is simply relu(a).
            first, second = second, first
        excess = RELU.of(scope, (second - first).scaled(self._sign))
        return first + excess.scaled(self._sign)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        first, second = arguments
        return first + self._sign * RELU.value(arithmetic, self._sign * (second - first))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        values = ", ".join(map(printer.print, arguments))
        return f"\\{typed(self.name)}{printer.bracketed(values, '()')}", ATOM


ABS = Absolute()
ONE_NORM = OneNorm()
MAX = Extreme("max", sign=1)
MIN = Extreme("min", sign=-1)
