"""The inverse, the pseudoinverse, and the logarithm of the determinant."""

from __future__ import annotations

from math import lcm
from typing import TYPE_CHECKING, Any

from symsvd._checker.algebra import Poly, identity, number, product
from symsvd._checker.definitions import INVERSE, PSEUDOINVERSE
from symsvd._checker.letters import Kind, Letter, is_diagonal
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, SCALAR_SHAPE, Arithmetic, Axis, Entries, Expr, Function
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer
from symsvd._syntax.tree import ZERO, Call, Node, Relation, Sense, shadowable_name

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope

# Penrose's first equation multiplies the argument by itself. This is the work for each pair of its terms.
_WORK_OF_PSEUDOINVERSE = 4


class Inverse(Function):
    """The inverse of a square matrix, or the reciprocal of a scalar. Writing it assumes that it exists."""

    name = INVERSE.name
    shape_rule = SAME_SHAPE
    takes_square = True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        [node] = call.arguments
        return self.at(lowering, lowering.square(node, "an inverse"), node)

    def at(self, lowering: Lowering, value: Poly, node: Node) -> Poly:
        """Invert a value that the author wrote as `node`, and list what that assumes."""
        operator = Sense.UNEQUAL if value.is_scalar else Sense.INVERTIBLE
        needs = Relation(node, ZERO, operator, span=node.span)
        return lowering.partial_function(self, value, needs, Signs.is_invertible)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Invert a polynomial, and record in the scope that the scalars it divides by are not 0."""
        [poly] = arguments
        if not poly:
            raise Refusal("this divides by zero" if poly.is_scalar else "the zero matrix has no inverse")
        term = polys.only_monomial(poly)
        if term is None:
            return self._of_sum(scope, poly)
        divisors = [polys.atom_power(atom) for atom, _ in term.atoms if not polys.is_size(atom)]
        scope.assumed = scope.assumed.plus(nonzero=divisors)
        # Diagonal factors are inverted one by one. Other factors need not be square.
        factors = polys.of_letters(term.word) if is_diagonal(term.word) else [product(*term.word)]
        inverse = polys.reciprocal(poly) * identity(poly.rows)
        for factor in factors:
            inverse = inverse * self._as_letter(scope, factor)
        return inverse

    def _of_sum(self, scope: Scope, poly: Poly) -> Poly:
        """Invert a sum, with a number taken out first, so that inv(2 A + 2 B) and inv(A + B) share one letter."""
        scale = poly.terms[min(poly.terms)]
        if poly.is_scalar:
            scope.assumed = scope.assumed.plus(nonzero=[poly])
            # A divisor is kept with whole coefficients.
            scale /= lcm(*((coefficient / scale).denominator for coefficient in poly.terms.values()))
        return self._as_letter(scope, poly.scaled(1 / scale)).scaled(1 / scale)

    def _as_letter(self, scope: Scope, poly: Poly) -> Poly:
        """Make the letter for the inverse, unless the value is itself an inverse or its transpose has one."""
        inverted = INVERSE.argument(polys.as_letter(poly))
        if inverted is not None:
            return inverted
        if poly != poly.T and self.existing_letter(scope, (poly.T,)):
            return self.make_letter(scope, (poly.T,)).T
        return self.make_letter(scope, (poly,))

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        """Return the gradient in A, which is -inv(A)' outer inv(A)'."""
        return [-product(letter.T) * outer * product(letter.T)]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.inverse(*arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.at_least(arguments[0], ATOM) + "^{-1}", POWER

    def in_sympy(self, sympy: Any, letter: Letter, *arguments: Expr) -> Expr:
        return 1 / arguments[0] if letter.is_scalar else sympy.Inverse(*arguments)

    def array_code(self, letter: Letter, *arguments: str) -> str:
        if letter.is_scalar or letter.is_diagonal:
            return f"1 / ({arguments[0]})"
        return super().array_code(letter, *arguments)

    def operator_routine(self, letter: Letter) -> str:
        return "reciprocal" if letter.is_scalar else "inverse"


class Pseudoinverse(Function):
    """The Moore-Penrose inverse, which every matrix has."""

    name = PSEUDOINVERSE.name
    shape_rule = Axis.COLS, Axis.ROWS

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [matrix] = arguments
        if not matrix:
            return matrix.T
        if matrix == identity(matrix.rows):
            return matrix
        if not self.existing_letter(scope, arguments):
            scope.work.spend(_WORK_OF_PSEUDOINVERSE * len(matrix.terms) ** 2)
        return self.make_letter(scope, arguments)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.pseudoinverse(*arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.at_least(arguments[0], ATOM) + "^{+}", POWER


class LogDeterminant(Function):
    """The logarithm of the determinant. It exists where the determinant is positive."""

    name = shadowable_name("logdet")
    shape_rule = SCALAR_SHAPE
    takes_square = True
    is_irrational = True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        [node] = call.arguments
        square = lowering.square(node, "a determinant")
        # Making the inverse lists the assumption that there is one.
        INV.at(lowering, square, node)
        return self.of(lowering.scope, square)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply logdet. It is 0 for the identity, and a matrix shares its letter with its transpose."""
        [square] = arguments
        if square == identity(square.rows):
            return number(0)
        if self.existing_letter(scope, (square.T,), (ONE, ONE)):
            square = square.T
        return self.make_letter(scope, (square,), ((ONE, ONE), Kind.GENERAL))

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        """Return the gradient in A, which is outer inv(A)'."""
        return [outer * INV.of(scope, letter.arguments[0]).T]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(1, 1, arithmetic.log_determinant(*arguments))

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return f"ops.logdet({arguments[0]})"


INV = Inverse()
PINV = Pseudoinverse()
LOGDET = LogDeterminant()
