"""Square roots, and the functions that take one: the norm, and a vector over its norm."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

from symsvd._checker.algebra import Letter, Poly, identity, number, product
from symsvd._checker.definitions import INVERSE, NORM, ROOT
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, SCALAR_SHAPE, Arithmetic, Entries, Expr, Function
from symsvd._model.functions.inverses import INV
from symsvd._syntax.printer import ATOM, PRODUCT, Piece, Printer
from symsvd._syntax.tree import ZERO, Call, Node, Number, Relation, Sense

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


class Root(Function):
    name, is_irrational = ROOT.name, True
    shape_rule, takes_square = SAME_SHAPE, True

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return self.at(lowering, lowering.square(call.arguments[0], "a root"), call.arguments[0])

    def at(self, lowering: Lowering, value: Poly, node: Node) -> Poly:
        """The root of what the author wrote as `node`."""
        return lowering.partial(self, value, Relation(node, ZERO, Sense.GREATER, span=node.span), Signs.is_positive)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [poly] = arguments
        if not poly.is_diagonal:
            raise Refusal("sqrt takes a positive scalar or a positive diagonal matrix")
        if not poly or scope.signs.is_positive(-poly):
            raise Refusal("sqrt takes a positive value, and this is not one")
        if (monomial := polys.only_monomial(poly)) is None:
            return self.make(scope, arguments)
        coefficient, atoms, word = monomial
        factors = [(polys.atom_power(atom), n) for atom, n in atoms] + [(product(x), 1) for x in word]
        if not all(scope.signs.is_positive(base) for base, _ in factors):
            return self.make(scope, arguments)
        # Roots of positive factors are taken one by one, so that sqrt(8 g) meets sqrt(2) and sqrt(g).
        result = identity(poly.rows)
        for base, n in [*((number(p), n) for p, n in _small_factors(coefficient)), *factors]:
            result = result * polys.power(base if n > 0 else polys.reciprocal(base), abs(n // 2))
            result = result * self._of_factor(scope, base) if n % 2 else result
        return result

    def _of_factor(self, scope: Scope, base: Poly) -> Poly:
        inverted = INVERSE.argument(polys.as_letter(base))
        return self.make(scope, (base,)) if inverted is None else INV.of(scope, self.of(scope, inverted))

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        return [(INV.of(scope, product(x)) * outer).scaled(Fraction(1, 2))]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.each(arithmetic.root, *arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\sqrt{{{printer.print(arguments[0])}}}", ATOM

    def in_sympy(self, sympy: Any, x: Letter, *arguments: Expr) -> Expr | None:
        return sympy.sqrt(*arguments) if x.is_scalar else None

    def operator_routine(self, x: Letter) -> str:
        return "root"


def _small_factors(value: Fraction) -> list[tuple[int, int]]:
    """Bases and powers whose product is the value. Large factors stay whole."""
    found = []
    for whole, sign in ((value.numerator, 1), (value.denominator, -1)):
        for base in range(2, 1000):
            power = 0
            while whole % base == 0:
                whole, power = whole // base, power + 1
            if power > 0:
                found.append((base, sign * power))
        if whole > 1:
            found.append((whole, sign))
    return found


class Norm(Function):
    name, arity, is_irrational = NORM.name, (1, 2), True
    shape_rule = SCALAR_SHAPE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        return self.of(lowering.scope, self.inside(call, lowering))

    @staticmethod
    def inside(call: Call, lowering: Lowering) -> Poly:
        inside, *order = call.arguments
        value = lowering.lower(inside)
        if order and (order != [Number(Fraction(2))] or ONE not in value.shape):
            raise Refusal(
                "the only norms are the 1-norm and the Euclidean one of a vector, and the Frobenius one of a matrix"
            )
        return value

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [inside], signs = arguments, scope.signs
        scope.work.spend(len(inside.terms) ** 2)
        if not inside:
            return number(0)
        if self.made(scope, arguments):
            return self.make(scope, arguments)
        # A norm that was met before is met again, whatever its sign, scale or orientation.
        known = [(inside, number(1))] if inside.is_scalar else []
        known += [(c, product(x)) for own in (inside, inside.T) for c, x in self.multiples(scope, own)]
        for ratio, norm in known:
            for size in (ratio, -ratio):
                if signs.sign(size) >= Sign.NOT_NEGATIVE and all(
                    signs.is_nonzero(polys.atom_power(a)) for a, _ in polys.denominators(size)
                ):
                    return size * norm
        return self.make(scope, arguments)

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        """This assumes nothing. Where the norm stays below the line, a proof is conditional on its not being 0."""
        return [outer * polys.atom_power((x,), -1) * x.arguments[0]]

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.filled(1, 1, arithmetic.root((arguments[0] * arguments[0]).sum()))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\lVert {printer.print(arguments[0])} \\rVert", ATOM


class Normalize(Function):
    name, is_irrational = "normalize", True
    shape_rule = SAME_SHAPE

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        [node] = call.arguments
        vector = lowering.column(node, self.name)
        length = LENGTH.of(lowering.scope, vector)
        return lowering.scope.work.multiply(
            vector, INV.at(lowering, length, Call(LENGTH.name, (node,), span=node.span))
        )

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.times(arguments[0], arithmetic.inverse(LENGTH.value(arithmetic, *arguments)))

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return f"\\frac{{{printer.print(arguments[0])}}}{{{LENGTH.latex(printer, arguments)[0]}}}", PRODUCT


SQRT, LENGTH, NORMALIZE = Root(), Norm(), Normalize()
