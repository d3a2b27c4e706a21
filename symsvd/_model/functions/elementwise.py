"""The functions that act entry by entry: exp, sin, cos, tanh, relu and elu."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce
from itertools import permutations
from math import gcd, lcm
from typing import TYPE_CHECKING, Any, NamedTuple

from symsvd._checker.algebra import Poly, identity, product, scalars
from symsvd._checker.definitions import DIAGONAL
from symsvd._checker.letters import Kind, Letter, Monomial
from symsvd._checker.order import Order
from symsvd._checker.signs import Sign
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import SAME_SHAPE, Arithmetic, Entries, Expr, Function, Law, bound
from symsvd._model.functions.products import DIAG, HADAMARD
from symsvd._syntax.printer import ATOM, Piece, Printer
from symsvd._syntax.tree import Node

if TYPE_CHECKING:
    from symsvd._model.scope import Scope

# A sum of more angles or exponents than this is left whole.
_MOST_SUMMANDS = 8


class Elementwise(Function):
    """A function of one number, which is applied to each entry of its argument."""

    is_irrational = True
    shape_rule = SAME_SHAPE
    # Whether SymPy, NumPy, PyTorch and LaTeX all know it by its name.
    is_standard = True
    # Its value at 0.
    at_zero = 0
    # Whether all its values lie between -1 and 1.
    is_within_one = False

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply the function. Where it can, reuse the letter for the argument's transpose or negative."""
        [argument] = arguments
        if not argument:
            return polys.all_ones(argument.shape).scaled(self.at_zero)
        if argument.rows == ONE != argument.cols:
            return self.of(scope, argument.T).T
        # The laws are about columns, so a matrix meets its transpose and its opposite here.
        if argument.cols != ONE and not self._was_made(scope, argument):
            if self._was_made(scope, argument.T):
                return self.of(scope, argument.T).T
            if self._was_made(scope, -argument):
                value = self.from_opposite(argument, self.of(scope, -argument))
                if value is not None:
                    return value
        return self.make_letter(scope, arguments, (argument.shape, Kind.GENERAL))

    def _was_made(self, scope: Scope, argument: Poly) -> bool:
        return self.existing_letter(scope, (argument,), argument.shape) is not None

    def from_opposite(self, argument: Poly, opposite: Poly) -> Poly | None:
        """Return the value at the argument, if it follows from `opposite`, the value at minus the argument."""
        return None

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arithmetic.each(partial(self.of_number, arithmetic), *arguments)

    def of_number(self, arithmetic: Arithmetic, value: Any) -> Any:
        return arithmetic.elementary(self.name, value)

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        """Return the gradient in the argument a, which is f'(a) times `outer`, entry by entry."""
        return [HADAMARD.of(scope, self.slope(scope, product(letter), letter.arguments[0]), outer)]

    def slope(self, scope: Scope, value: Poly, argument: Poly) -> Poly:
        """Return the derivative at each entry of the argument, given the function's value there."""
        raise Refusal("abs, max and relu have a corner, and so no gradient")

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        if not self.is_standard:
            return None
        return f"\\{self.name}{printer.bracketed(printer.print(arguments[0]), '()')}", ATOM

    def in_sympy(self, sympy: Any, letter: Letter, *arguments: Expr) -> Expr | None:
        return getattr(sympy, self.name)(*arguments) if letter.is_scalar and self.is_standard else None

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return f"ops.library.{self.name}({arguments[0]})"

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield 1 >= f(a) and 1 >= -f(a), if the values lie between -1 and 1."""
        if not self.is_within_one:
            return
        for column in self._columns(letters):
            for sign in (1, -1):
                yield bound(f"the range of {self.name}", polys.ones(column.rows), product(column).scaled(sign))

    def _columns(self, letters: list[Letter]) -> list[Letter]:
        """Select the values of this function that are scalars or columns."""
        return [letter for letter in self.among(letters) if letter.cols == ONE]

    def _as_diagonal(self, scope: Scope, argument: Poly) -> Poly:
        """Return the values at a column as a scalar or a diagonal matrix, in which form they commute."""
        term = polys.only_monomial(argument)
        if term and len(term.word) == 1 and term.word[0].is_ones:
            # All the entries are equal.
            return self.of(scope, scalars(term.atoms, term.coefficient)) * identity(argument.rows)
        return DIAG.of(scope, self.of(scope, argument))

    def _with_minus_first(self, scope: Scope, letters: list[Letter]) -> Iterator[tuple[Letter, Poly]]:
        """Yield each column whose argument starts with a minus sign, with the value at the opposite argument."""
        for column in self._columns(letters):
            [argument] = column.arguments
            if argument.terms[min(argument.terms)] < 0:
                yield column, self.of(scope, -argument)


def is_not_negative(scope: Scope, poly: Poly) -> bool:
    """Tell whether the signs of the factors show that no entry is negative."""
    for (atoms, word), coefficient in poly.terms.items():
        signed_atoms = tuple(
            (atom, power) for atom, power in atoms if not (len(atom) == 1 and RELU.is_function_of(atom[0]))
        )
        signed_letters = [
            letter
            for letter in word
            if not (letter.is_ones or RELU.is_function_of(letter) or EXP.is_function_of(letter))
        ]
        factors = [scalars(signed_atoms, coefficient), *polys.of_letters(signed_letters)]
        if min(map(scope.signs.sign, factors)) < Sign.NOT_NEGATIVE:
            return False
    return True


class _Multiple(NamedTuple):
    """A whole multiple of one summand of an argument."""

    summand: Poly
    times: int


def _as_sums(letters: list[Letter]) -> Iterator[tuple[Letter, list[_Multiple]]]:
    """Write each letter's argument as whole multiples of common summands, so that exp(a) meets exp(a/2).

    For those two, the summand is a/2, taken twice and once. A letter that needs too many summands is left out.
    """
    # For each monomial, the largest coefficient of which all those that it has are whole multiples.
    divisors: dict[tuple[Monomial, Space], Fraction] = {}
    for letter in letters:
        for monomial, coefficient in letter.arguments[0].terms.items():
            key = monomial, letter.rows
            divisors[key] = _common_divisor(divisors.get(key, coefficient), coefficient)
    for letter in letters:
        [argument] = letter.arguments
        multiples = []
        for monomial, coefficient in argument.terms.items():
            divisor = divisors[monomial, argument.rows]
            multiples.append(_Multiple(Poly(*argument.shape, [(monomial, divisor)]), int(coefficient / divisor)))
        if sum(abs(multiple.times) for multiple in multiples) <= _MOST_SUMMANDS:
            yield letter, multiples


def _common_divisor(first: Fraction, second: Fraction) -> Fraction:
    """Return the largest fraction of which both are whole multiples: 1/6 for 1/2 and 1/3."""
    return Fraction(gcd(first.numerator, second.numerator), lcm(first.denominator, second.denominator))


def _replacements(scope: Scope, name: str, column: Letter, value: Poly) -> Iterator[Law]:
    """Yield the laws diag(column) = value and column = value 1, where `value` is a scalar or a diagonal matrix."""
    diagonal = DIAG.of(scope, product(column))
    if diagonal == value:
        name = DIAGONAL.reason
    else:
        yield Law(name, diagonal, value)
    if not column.is_scalar:
        yield Law(name, product(column), value * polys.ones(column.rows))


class Exp(Elementwise):
    """The exponential of each entry, and never the matrix exponential."""

    name = "exp"
    at_zero = 1

    def slope(self, scope: Scope, value: Poly, argument: Poly) -> Poly:
        return value

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply exp, and record in the scope that a scalar value of it is positive."""
        value = super().of(scope, *arguments)
        if value.is_scalar:
            scope.assumed = scope.assumed.plus(positive=value.letters())
        return value

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield exp(a + b) = exp(a) exp(b), and exp(a) exp(-a) = 1."""
        name = "products of exponentials"
        for column, multiples in _as_sums(self._columns(letters)):
            factors = [
                polys.power(self._as_diagonal(scope, summand if times > 0 else -summand), abs(times))
                for summand, times in multiples
            ]
            yield from _replacements(scope, name, column, reduce(Poly.__mul__, factors))
            for summand, times in multiples:
                if times < 0:
                    cancelling = self._as_diagonal(scope, summand) * self._as_diagonal(scope, -summand)
                    yield Law(name, cancelling, identity(cancelling.rows), is_substitution=False)

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for column in self._columns(letters):
            [argument] = column.arguments
            ones = polys.ones(column.rows)
            yield bound("the sign of exp", product(column), order=Order.GREATER)
            yield bound("exp(a) >= 1 + a", product(column), ones + argument)
            if is_not_negative(scope, -argument):
                yield bound("exp is increasing", ones, product(column))


class Sin(Elementwise):
    """The sine. Its laws are also those of the cosine."""

    name = "sin"
    is_within_one = True

    def slope(self, scope: Scope, value: Poly, argument: Poly) -> Poly:
        return COS.of(scope, argument)

    def from_opposite(self, argument: Poly, opposite: Poly) -> Poly:
        return -opposite

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Write each sine and cosine in those of its summands, by adding one angle at a time."""
        for column, multiples in _as_sums(self._columns(letters) + COS._columns(letters)):
            cos = identity(column.rows)
            sin = polys.zero_like(cos)
            for angle, times in multiples:
                step_cos = COS._as_diagonal(scope, angle)
                step_sin = self._as_diagonal(scope, angle).scaled(1 if times > 0 else -1)
                squares = step_sin * step_sin + step_cos * step_cos
                yield Law("the Pythagorean identity", squares, identity(step_cos.rows), is_substitution=False)
                for _ in range(abs(times)):
                    cos, sin = cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin
            yield from _replacements(scope, "angle addition", column, sin if self.is_function_of(column) else cos)


class Cos(Elementwise):
    """The cosine. `Sin` has its laws."""

    name = "cos"
    at_zero = 1
    is_within_one = True

    def slope(self, scope: Scope, value: Poly, argument: Poly) -> Poly:
        return -SIN.of(scope, argument)

    def from_opposite(self, argument: Poly, opposite: Poly) -> Poly:
        return opposite


class Tanh(Elementwise):
    """The hyperbolic tangent."""

    name = "tanh"
    is_within_one = True

    def slope(self, scope: Scope, value: Poly, argument: Poly) -> Poly:
        return polys.all_ones(argument.shape) - HADAMARD.of(scope, value, value)

    def from_opposite(self, argument: Poly, opposite: Poly) -> Poly:
        return -opposite

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for column, opposite in self._with_minus_first(scope, letters):
            yield Law("tanh is odd", product(column), -opposite)


class Relu(Elementwise):
    """The positive part, max(0, a)."""

    name = "relu"
    is_standard = False

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply relu. Simplify it if the sign of the argument is known, or by relu(c a) = c relu(a) for c > 0."""
        [argument] = arguments
        if self._was_made(scope, argument) or not argument:
            return super().of(scope, argument)
        if is_not_negative(scope, argument):
            return argument
        if is_not_negative(scope, -argument):
            return polys.zero_like(argument)
        for ratio, letter in self.multiples(scope, argument):
            if scope.signs.is_positive(ratio):
                return ratio * product(letter)
        return super().of(scope, argument)

    def from_opposite(self, argument: Poly, opposite: Poly) -> Poly:
        """Apply relu(a) = a + relu(-a)."""
        return argument + opposite

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for column, opposite in self._with_minus_first(scope, letters):
            yield Law("relu(a) - relu(-a) = a", product(column), opposite + column.arguments[0])

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        """Yield the three conditions that define each value, and relu(a) + relu(b) >= relu(a + b)."""
        name = "the definition of max"
        # Each argument whose positive part is known, with that part.
        known = []
        for letter in self.among(letters):
            [argument] = letter.arguments
            positive_part = product(letter)
            negative_part = positive_part - argument
            yield bound(name, positive_part)
            yield bound(name, positive_part, argument)
            yield bound(name, (positive_part.T * negative_part).trace(), order=Order.EQUAL)
            known += [(argument, positive_part), (-argument, negative_part)]
        for (a, relu_a), (b, relu_b), (c, relu_c) in permutations(known[: 2 * _MOST_SUMMANDS], 3):
            if a.shape == b.shape and a + b == c:
                yield bound("the triangle inequality", relu_a + relu_b, relu_c)

    def of_number(self, arithmetic: Arithmetic, value: Any) -> Any:
        return arithmetic.positive_part(value)

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return f"ops.positive_part({arguments[0]})"


class Elu(Elementwise):
    """The exponential linear unit: a where a > 0, and exp(a) - 1 elsewhere."""

    name = "elu"
    is_standard = False

    def slope(self, scope: Scope, value: Poly, argument: Poly) -> Poly:
        return value - RELU.of(scope, argument) + polys.all_ones(argument.shape)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply elu, which leaves an argument as it is if that is known not to be negative."""
        [argument] = arguments
        if not self._was_made(scope, argument) and is_not_negative(scope, argument):
            return argument
        return super().of(scope, argument)

    def of_number(self, arithmetic: Arithmetic, value: Any) -> Any:
        positive_part = arithmetic.positive_part(value)
        return positive_part + arithmetic.elementary(EXP.name, value - positive_part) - 1

    def array_code(self, letter: Letter, *arguments: str) -> str:
        return f"(lambda a: ops.positive_part(a) + ops.library.expm1(a * (a <= 0)))({arguments[0]})"


EXP = Exp()
SIN = Sin()
COS = Cos()
TANH = Tanh()
RELU = Relu()
ELU = Elu()
