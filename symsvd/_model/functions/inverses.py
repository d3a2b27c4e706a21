"""The inverse, the pseudoinverse, and the logarithm of the determinant."""

from __future__ import annotations

from math import lcm
from typing import TYPE_CHECKING, Any

from symsvd._checker.algebra import Kind, Letter, Poly, identity, is_diagonal, number, product
from symsvd._checker.definitions import INVERSE, PSEUDOINVERSE
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, SCALAR_SHAPE, Arithmetic, Axis, Entries, Expr, Function
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer
from symsvd._syntax.tree import ZERO, Call, Node, Relation, Sense, giving_way

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


class Inverse(Function):
    name, shape_rule, takes_square = INVERSE.name, SAME_SHAPE, True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return self.at(lowering, lowering.square(call.arguments[0], "an inverse"), call.arguments[0])

    def at(self, lowering: Lowering, value: Poly, node: Node) -> Poly:
        """The inverse of what the author wrote as `node`."""
        operator = Sense.UNEQUAL if value.is_scalar else Sense.INVERTIBLE
        return lowering.partial(self, value, Relation(node, ZERO, operator, span=node.span), Signs.is_invertible)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [poly] = arguments
        if not poly:
            raise Refusal("this divides by zero" if poly.is_scalar else "the zero matrix has no inverse")
        monomial = polys.only_monomial(poly)
        if monomial is None:
            scale = poly.terms[min(poly.terms)]
            if poly.is_scalar:
                scope.assumed = scope.assumed.plus(nonzero=[poly])
                scale /= lcm(*((c / scale).denominator for c in poly.terms.values()))
            return self._letter(scope, poly.scaled(1 / scale)).scaled(1 / scale)
        _, atoms, word = monomial
        scope.assumed = scope.assumed.plus(nonzero=[polys.atom_power(a) for a, _ in atoms if not polys.is_size(a)])
        result = polys.reciprocal(poly) * identity(poly.rows)
        for piece in ((x,) for x in word) if is_diagonal(word) else [word]:
            result = result * self._letter(scope, product(*piece))
        return result

    def _letter(self, scope: Scope, poly: Poly) -> Poly:
        if (inner := INVERSE.argument(polys.as_letter(poly))) is not None:
            return inner
        if poly != poly.T and self.made(scope, (poly.T,)):
            return self.make(scope, (poly.T,)).T
        return self.make(scope, (poly,))

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        return [-product(x.T) * outer * product(x.T)]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.inverse(*arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.at_least(arguments[0], ATOM) + "^{-1}", POWER

    def in_sympy(self, sympy: Any, x: Letter, *arguments: Expr) -> Expr:
        return 1 / arguments[0] if x.is_scalar else sympy.Inverse(*arguments)

    def array_code(self, x: Letter, *arguments: str) -> str:
        return super().array_code(x, *arguments) if not (x.is_scalar or x.is_diagonal) else f"1 / ({arguments[0]})"

    def operator_routine(self, x: Letter) -> str:
        return "reciprocal" if x.is_scalar else "inverse"


class Pseudoinverse(Function):
    name, shape_rule = PSEUDOINVERSE.name, (Axis.COLS, Axis.ROWS)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        if not arguments[0]:
            return arguments[0].T
        if arguments[0] == identity(arguments[0].rows):
            return arguments[0]
        if not self.made(scope, arguments):
            # Penrose's first equation multiplies the argument by itself.
            scope.work.spend(4 * len(arguments[0].terms) ** 2)
        return self.make(scope, arguments)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.pseudoinverse(*arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.at_least(arguments[0], ATOM) + "^{+}", POWER


class LogDeterminant(Function):
    """It exists where the determinant is positive."""

    name, shape_rule, takes_square, is_irrational = giving_way("logdet"), SCALAR_SHAPE, True, True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        square = lowering.square(call.arguments[0], "a determinant")
        INV.at(lowering, square, call.arguments[0])
        return self.of(lowering.scope, square)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [square] = arguments
        if square == identity(square.rows):
            return number(0)
        is_met = self.made(scope, (square.T,), (ONE, ONE))
        return self.make(scope, (square.T if is_met else square,), ((ONE, ONE), Kind.GENERAL))

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        return [outer * INV.of(scope, x.arguments[0]).T]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(1, 1, arithmetic.log_determinant(*arguments))

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"ops.logdet({arguments[0]})"


INV, PINV, LOGDET = Inverse(), Pseudoinverse(), LogDeterminant()
