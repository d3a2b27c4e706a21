"""Functions that act entry by entry."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce
from itertools import permutations
from math import gcd, lcm
from typing import TYPE_CHECKING, Any

from symsvd._checker.algebra import Kind, Letter, Monomial, Poly, identity, product, scalars
from symsvd._checker.definitions import DIAGONAL
from symsvd._checker.order import Order
from symsvd._checker.signs import Sign
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, Arithmetic, Entries, Expr, Function, Law, bound
from symsvd._model.functions.matrices import DIAG
from symsvd._model.functions.products import HADAMARD
from symsvd._syntax.printer import ATOM, Piece, Printer
from symsvd._syntax.tree import Node

if TYPE_CHECKING:
    from symsvd._model.scope import Scope

# A sum of more angles or exponents than this is left whole.
_MOST_SUMMANDS = 8


class Elementwise(Function):
    """By default SymPy, NumPy, PyTorch and LaTeX all know it under its own name."""

    is_irrational, is_standard = True, True
    at_zero, shape_rule = 0, SAME_SHAPE
    is_within_one = False

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [a] = arguments
        if not a:
            return (polys.ones(a.rows) * polys.ones(a.cols).T).scaled(self.at_zero)
        if a.rows == ONE != a.cols:
            return self.of(scope, a.T).T
        if a.cols != ONE and not self.made(scope, arguments, a.shape):
            # The laws are about columns, so a matrix meets its transpose and its opposite here.
            if self.made(scope, (a.T,), a.T.shape):
                return self.of(scope, a.T).T
            if self.made(scope, (-a,), a.shape) and (value := self.from_opposite(a, self.of(scope, -a))) is not None:
                return value
        return self.make(scope, arguments, (a.shape, Kind.GENERAL))

    def from_opposite(self, a: Poly, opposite: Poly) -> Poly | None:
        """The value at a, if the value at -a gives it."""
        return None

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.each(partial(self.of_number, arithmetic), *arguments)

    def of_number(self, arithmetic: Arithmetic, value: Any) -> Any:
        return arithmetic.elementary(self.name, value)

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        return [HADAMARD.of(scope, self.slope(scope, product(x), x.arguments[0]), outer)]

    def slope(self, scope: Scope, value: Poly, a: Poly) -> Poly:
        """The derivative at each entry of a, where the function has that value."""
        raise Refusal("abs, max and relu have a corner, and so no gradient")

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        if not self.is_standard:
            return None
        return f"\\{self.name}{printer.bracketed(printer.print(arguments[0]), '()')}", ATOM

    def in_sympy(self, sympy: Any, x: Letter, *arguments: Expr) -> Expr | None:
        return getattr(sympy, self.name)(*arguments) if x.is_scalar and self.is_standard else None

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"ops.library.{self.name}({arguments[0]})"

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for x in self._columns(letters) if self.is_within_one else ():
            ones = polys.ones(x.rows)
            yield from (bound(f"the range of {self.name}", ones, product(x).scaled(sign)) for sign in (1, -1))

    def _columns(self, letters: list[Letter]) -> list[Letter]:
        return [x for x in self.among(letters) if x.cols == ONE]

    def _commuting(self, scope: Scope, argument: Poly) -> Poly:
        """The values as a scalar or a diagonal matrix, in which form they commute."""
        monomial = polys.only_monomial(argument)
        if monomial and [x.kind for x in monomial[2]] == [Kind.ONES]:
            return self.of(scope, scalars(monomial[1], monomial[0])) * identity(argument.rows)
        return DIAG.of(scope, self.of(scope, argument))

    def _with_minus_first(self, scope: Scope, letters: list[Letter]) -> Iterator[tuple[Letter, Poly]]:
        """Each letter whose argument starts with a minus sign, and the value at the opposite argument."""
        for x in self._columns(letters):
            [a] = x.arguments
            if a.terms[min(a.terms)] < 0:
                yield x, self.of(scope, -a)


def is_not_negative(scope: Scope, poly: Poly) -> bool:
    """Entry by entry."""

    def is_term_so(term: Poly) -> bool:
        [((atoms, word), coefficient)] = term.terms.items()
        others = tuple((atom, n) for atom, n in atoms if not (len(atom) == 1 and RELU.gave(atom[0])))
        solid = [x for x in word if not (x.is_ones or RELU.gave(x) or EXP.gave(x))]
        signs = (scope.signs.sign(own) for own in (scalars(others, coefficient), *polys.of_letters(solid)))
        return min(signs) >= Sign.NOT_NEGATIVE

    return all(map(is_term_so, polys.monomials(poly)))


def _summands(letters: list[Letter]) -> Iterator[tuple[Letter, list[tuple[Poly, int]]]]:
    """Each argument as whole multiples of common parts, so that exp(a) meets exp(a/2)."""
    shares: dict[tuple[Monomial, Space], Fraction] = {}
    for x in letters:
        for monomial, c in x.arguments[0].terms.items():
            share = shares.get((monomial, x.rows), abs(c))
            shares[monomial, x.rows] = Fraction(
                gcd(share.numerator, c.numerator), lcm(share.denominator, c.denominator)
            )
    for x in letters:
        [a] = x.arguments
        parts = [(Poly(*a.shape, [(m, shares[m, a.rows])]), int(c / shares[m, a.rows])) for m, c in a.terms.items()]
        if sum(abs(n) for _, n in parts) <= _MOST_SUMMANDS:
            yield x, parts


def _replacements(scope: Scope, name: str, x: Letter, value: Poly) -> Iterator[Law]:
    """That the letter is `value`, both as a diagonal matrix and as a vector."""
    diagonal = DIAG.of(scope, product(x))
    if diagonal != value:
        yield Law(name, diagonal, value)
    if not x.is_scalar:
        yield Law(name if diagonal != value else DIAGONAL.reason, product(x), value * polys.ones(x.rows))


class Exp(Elementwise):
    name, at_zero = "exp", 1

    def slope(self, scope: Scope, value: Poly, a: Poly) -> Poly:
        return value

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        value = super().of(scope, *arguments)
        if value.is_scalar:
            scope.assumed = scope.assumed.plus(positive=value.letters())
        return value

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        name = "products of exponentials"
        for x, parts in _summands(self._columns(letters)):
            factors = [polys.power(self._commuting(scope, a if n > 0 else -a), abs(n)) for a, n in parts]
            yield from _replacements(scope, name, x, reduce(Poly.__mul__, factors))
            for a in (a for a, n in parts if n < 0):
                both = self._commuting(scope, a) * self._commuting(scope, -a)
                yield Law(name, both, identity(both.rows), is_substitution=False)

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for x in self._columns(letters):
            [a] = x.arguments
            yield bound("the sign of exp", product(x), order=Order.GREATER)
            yield bound("exp(a) >= 1 + a", product(x), polys.ones(x.rows) + a)
            if is_not_negative(scope, -a):
                yield bound("exp is increasing", polys.ones(x.rows), product(x))


class Sin(Elementwise):
    name, is_within_one = "sin", True

    def slope(self, scope: Scope, value: Poly, a: Poly) -> Poly:
        return COS.of(scope, a)

    def from_opposite(self, a: Poly, opposite: Poly) -> Poly:
        return -opposite

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """The cosine's too."""
        for x, parts in _summands(self._columns(letters) + COS._columns(letters)):
            cos = identity(x.rows)
            sin = polys.zero_like(cos)
            for a, n in parts:
                c = COS._commuting(scope, a)
                s = self._commuting(scope, a).scaled(1 if n > 0 else -1)
                yield Law("the Pythagorean identity", s * s + c * c, identity(c.rows), is_substitution=False)
                for _ in range(abs(n)):
                    cos, sin = cos * c - sin * s, sin * c + cos * s
            yield from _replacements(scope, "angle addition", x, sin if self.gave(x) else cos)


class Cos(Elementwise):
    name, at_zero, is_within_one = "cos", 1, True

    def slope(self, scope: Scope, value: Poly, a: Poly) -> Poly:
        return -SIN.of(scope, a)

    def from_opposite(self, a: Poly, opposite: Poly) -> Poly:
        return opposite


class Tanh(Elementwise):
    name, is_within_one = "tanh", True

    def slope(self, scope: Scope, value: Poly, a: Poly) -> Poly:
        return polys.ones(a.rows) * polys.ones(a.cols).T - HADAMARD.of(scope, value, value)

    def from_opposite(self, a: Poly, opposite: Poly) -> Poly:
        return -opposite

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        return (Law("tanh is odd", product(x), -mirrored) for x, mirrored in self._with_minus_first(scope, letters))


class Relu(Elementwise):
    name, is_standard = "relu", False

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [a] = arguments
        if self.made(scope, arguments, a.shape) or not a:
            return super().of(scope, a)
        if is_not_negative(scope, a):
            return a
        if is_not_negative(scope, -a):
            return polys.zero_like(a)
        multiples = (c * product(x) for c, x in self.multiples(scope, a) if scope.signs.is_positive(c))
        return next(multiples, None) or super().of(scope, a)

    def from_opposite(self, a: Poly, opposite: Poly) -> Poly:
        return a + opposite

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for x, mirrored in self._with_minus_first(scope, letters):
            yield Law("relu(a) - relu(-a) = a", product(x), mirrored + x.arguments[0])

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        name, parts = "the definition of max", []
        for x in self.among(letters):
            r, [a] = product(x), x.arguments
            yield from (bound(name, r), bound(name, r, a), bound(name, (r.T * (r - a)).trace(), order=Order.EQUAL))
            parts += [(a, r), (-a, r - a)]
        for (a, r), (b, s), (c, t) in permutations(parts[: 2 * _MOST_SUMMANDS], 3):
            if a.shape == b.shape and a + b == c:
                yield bound("the triangle inequality", r + s, t)

    def of_number(self, arithmetic: Arithmetic, value: Any) -> Any:
        return arithmetic.positive_part(value)

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"ops.positive_part({arguments[0]})"


class Elu(Elementwise):
    name, is_standard = "elu", False

    def slope(self, scope: Scope, value: Poly, a: Poly) -> Poly:
        return value - RELU.of(scope, a) + polys.ones(a.rows) * polys.ones(a.cols).T

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [a] = arguments
        return a if not self.made(scope, arguments, a.shape) and is_not_negative(scope, a) else super().of(scope, a)

    def of_number(self, arithmetic: Arithmetic, value: Any) -> Any:
        above = arithmetic.positive_part(value)
        return above + arithmetic.elementary(EXP.name, value - above) - 1

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"(lambda a: ops.positive_part(a) + ops.library.expm1(a * (a <= 0)))({arguments[0]})"


EXP, SIN, COS, TANH, RELU, ELU = Exp(), Sin(), Cos(), Tanh(), Relu(), Elu()
