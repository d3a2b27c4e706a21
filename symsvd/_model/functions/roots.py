"""The square root, and the functions that take one: the norm, and a vector over its norm."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

from symsvd._checker.algebra import Poly, identity, number, product
from symsvd._checker.definitions import INVERSE, NORM, ROOT
from symsvd._checker.letters import Letter
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, SCALAR_SHAPE, Arithmetic, Arity, Entries, Expr, Function
from symsvd._model.functions.inverses import INV
from symsvd._syntax.printer import ATOM, PRODUCT, Piece, Printer
from symsvd._syntax.tree import ZERO, Call, Node, Number, Relation, Sense

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope

# Under a root, a number is split into the primes below this, and one factor for the rest.
_PRIME_LIMIT = 1000


class Root(Function):
    """The square root of a scalar or a diagonal matrix. Writing it assumes that the argument is positive."""

    name = ROOT.name
    is_irrational = True
    shape_rule = SAME_SHAPE
    takes_square = True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        [node] = call.arguments
        return self.at(lowering, lowering.square(node, "a root"), node)

    def at(self, lowering: Lowering, value: Poly, node: Node) -> Poly:
        """Take the root of a value that the author wrote as `node`, and list what that assumes."""
        needs = Relation(node, ZERO, Sense.GREATER, span=node.span)
        return lowering.partial_function(self, value, needs, Signs.is_positive)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Take the square root. A product of positive factors is split, so that sqrt(8 g) is 2 sqrt(2) sqrt(g)."""
        [poly] = arguments
        if not poly.is_diagonal:
            raise Refusal("sqrt takes a positive scalar or a positive diagonal matrix")
        if not poly or scope.signs.is_positive(-poly):
            raise Refusal("sqrt takes a positive value, and this is not one")
        term = polys.only_monomial(poly)
        if term is None:
            return self.make_letter(scope, arguments)
        factors = [(polys.atom_power(atom), exponent) for atom, exponent in term.atoms]
        factors += [(product(letter), 1) for letter in term.word]
        if not all(scope.signs.is_positive(base) for base, _ in factors):
            return self.make_letter(scope, arguments)
        # Roots of positive factors are taken one by one, so that sqrt(8 g) meets sqrt(2) and sqrt(g).
        numbers = [(number(base), exponent) for base, exponent in _small_factors(term.coefficient)]
        root = identity(poly.rows)
        for base, exponent in numbers + factors:
            whole_power, half_power = divmod(exponent, 2)
            root = root * polys.power(base if exponent > 0 else polys.reciprocal(base), abs(whole_power))
            if half_power:
                root = root * self._of_factor(scope, base)
        return root

    def _of_factor(self, scope: Scope, base: Poly) -> Poly:
        """Take the root of one positive factor. That of an inverse is the inverse of a root."""
        inverted = INVERSE.argument(polys.as_letter(base))
        return self.make_letter(scope, (base,)) if inverted is None else INV.of(scope, self.of(scope, inverted))

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        return [(INV.of(scope, product(letter)) * outer).scaled(Fraction(1, 2))]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.each(arithmetic.root, *arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\sqrt{{{printer.print(arguments[0])}}}", ATOM

    def in_sympy(self, sympy: Any, letter: Letter, *arguments: Expr) -> Expr | None:
        return sympy.sqrt(*arguments) if letter.is_scalar else None

    def operator_routine(self, letter: Letter) -> str:
        return "root"


def _small_factors(value: Fraction) -> list[tuple[int, int]]:
    """List bases and exponents whose product is the value: (2, 3) and (3, -1) for 8/3. Large factors stay whole."""
    factors = []
    for rest, sign in ((value.numerator, 1), (value.denominator, -1)):
        for base in range(2, _PRIME_LIMIT):
            exponent = 0
            while rest % base == 0:
                rest //= base
                exponent += 1
            if exponent > 0:
                factors.append((base, sign * exponent))
        if rest > 1:
            factors.append((rest, sign))
    return factors


class Norm(Function):
    """The Euclidean norm of a vector, or the Frobenius norm of a matrix."""

    name = NORM.name
    arity = Arity(1, 2)
    is_irrational = True
    shape_rule = SCALAR_SHAPE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return self.of(lowering.scope, self.inside(call, lowering))

    @staticmethod
    def inside(call: Call, lowering: Lowering) -> Poly:
        """Lower what the call is the norm of. Refuse any order but 2, and that order on a matrix."""
        node, *order = call.arguments
        value = lowering.lower(node)
        is_euclidean = order == [Number(Fraction(2))] and ONE in value.shape
        if order and not is_euclidean:
            raise Refusal(
                "the only norms are the 1-norm and the Euclidean one of a vector, and the Frobenius one of a matrix"
            )
        return value

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Take the norm. Reuse an existing letter by norm(c a) = abs(c) norm(a), if the sign of c is known."""
        [argument] = arguments
        scope.work.spend(len(argument.terms) ** 2)
        if not argument:
            return number(0)
        if self.existing_letter(scope, arguments):
            return self.make_letter(scope, arguments)
        # A norm that was met before is met again, whatever its sign, scale or orientation. A scalar is a multiple of 1.
        known = [(argument, number(1))] if argument.is_scalar else []
        for oriented in (argument, argument.T):
            known += [(ratio, product(letter)) for ratio, letter in self.multiples(scope, oriented)]
        for ratio, norm in known:
            magnitude = _absolute_value(scope.signs, ratio)
            if magnitude is not None:
                return magnitude * norm
        return self.make_letter(scope, arguments)

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        """Return the gradient in a, which is outer a / norm(a).

        This does not assume that the norm is nonzero. If it stays a divisor, a proof is conditional.
        """
        return [outer * polys.atom_power((letter,), -1) * letter.arguments[0]]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        entries = arguments[0]
        return arithmetic.filled(1, 1, arithmetic.root((entries * entries).sum()))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\lVert {printer.print(arguments[0])} \\rVert", ATOM


def _absolute_value(signs: Signs, scalar: Poly) -> Poly | None:
    """Return the absolute value, if the scalar's sign is known and its divisors are known not to be 0."""
    if not all(signs.is_nonzero(polys.atom_power(atom)) for atom, _ in polys.denominators(scalar)):
        return None
    return next((signed for signed in (scalar, -scalar) if signs.sign(signed) >= Sign.NOT_NEGATIVE), None)


class Normalize(Function):
    """A vector over its norm. Writing it assumes that the norm is not 0."""

    name = "normalize"
    is_irrational = True
    shape_rule = SAME_SHAPE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        [node] = call.arguments
        vector = lowering.column(node, self.name)
        norm = NORM_FUNCTION.of(lowering.scope, vector)
        reciprocal = INV.at(lowering, norm, Call(NORM_FUNCTION.name, (node,), span=node.span))
        return lowering.scope.work.multiply(vector, reciprocal)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.times(arguments[0], arithmetic.inverse(NORM_FUNCTION.value(arithmetic, *arguments)))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        vector = printer.print(arguments[0])
        norm, _ = NORM_FUNCTION.latex(printer, arguments)
        return f"\\frac{{{vector}}}{{{norm}}}", PRODUCT


SQRT = Root()
NORM_FUNCTION = Norm()
NORMALIZE = Normalize()
