"""Absolute values, maxima and minima. Each is a sum of positive parts, and so has the laws of `relu`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import NORM
from symsvd._checker.names import typed, variant
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, SCALAR_SHAPE, Arithmetic, Entries, Function
from symsvd._model.functions.elementwise import RELU
from symsvd._syntax.printer import ATOM, Piece, Printer, described
from symsvd._syntax.tree import Call, Node, giving_way

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


def _positive_part(arithmetic: Arithmetic, matrix: Entries) -> Entries:
    return arithmetic.each(arithmetic.positive_part, matrix)


class Absolute(Function):
    name, shape_rule = giving_way("abs"), SAME_SHAPE

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        return RELU.of(scope, *arguments) + RELU.of(scope, -arguments[0])

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return _positive_part(arithmetic, arguments[0]) + _positive_part(arithmetic, -arguments[0])

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\lvert {printer.print(arguments[0])} \\rvert", ATOM


class OneNorm(Function):
    """What `norm(u, 1)` stands for."""

    name, arity, shape_rule = variant(NORM.name, "one"), (2, 2), SCALAR_SHAPE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        inside = lowering.lower(call.arguments[0])
        if ONE not in inside.shape:
            raise Refusal("a matrix has several 1-norms: sum abs(…) over its entries")
        column = inside if inside.cols == ONE else inside.T
        return polys.ones(column.rows).T * ABS.of(lowering.scope, column)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(1, 1, ABS.value(arithmetic, arguments[0]).sum())

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\lVert {printer.print(arguments[0])} \\rVert_1", ATOM


class Extreme(Function):
    """The larger or the smaller of two values, entry by entry. A scalar stands for as many copies as fit."""

    arity = 2, 2

    def __init__(self, name: str, sign: int) -> None:
        self.name, self._sign = giving_way(name), sign

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        rows, cols = next((own.shape for own in arguments if not own.is_scalar), (ONE, ONE))
        first, second = (own * polys.ones(rows) * polys.ones(cols).T if own.is_scalar else own for own in arguments)
        if first.shape != second.shape:
            raise Refusal(f"cannot compare {described(first.shape)} and {described(second.shape)}")
        base, other = (first, second) if second else (second, first)
        return base + RELU.of(scope, (other - base).scaled(self._sign)).scaled(self._sign)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        first, second = arguments
        return first + self._sign * _positive_part(arithmetic, self._sign * (second - first))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\{typed(self.name)}{printer.bracketed(', '.join(map(printer.print, arguments)), '()')}", ATOM


ABS, ONE_NORM, MAX, MIN = Absolute(), OneNorm(), Extreme("max", 1), Extreme("min", -1)
