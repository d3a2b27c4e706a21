"""The functions that the checker knows: the letter that each gives, its equations and its differential."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import ClassVar

from symsvd._checker.algebra import Poly, identity, product, scalars
from symsvd._checker.letters import MEMBER_SUM, Definition, Kind, Letter, ShapeError, new_letter, ones_letter
from symsvd._checker.members import members_among, sum_letter
from symsvd._checker.spaces import ONE, Member, Shape


class NoDifferential(ValueError):
    """A letter depends on the variable through a function that the checker cannot differentiate."""


class Meaning(ABC):
    """What the checker knows of a function of one matrix. In its methods, `value` is the function at `argument`."""

    name: ClassVar[str]
    # What a proof calls the equations.
    reason: ClassVar[str]

    @abstractmethod
    def form(self, argument: Poly) -> tuple[Shape, Kind]:
        """Work out the shape and the kind of the value. Refuse an argument that the function does not take."""

    @abstractmethod
    def equations(self, value: Poly, argument: Poly) -> list[tuple[Poly, Poly]]:
        """List the two sides of each equation that defines the value."""

    def differential(self, value: Poly, argument: Poly, change: Poly) -> Poly:
        """Work out the first-order change of the value, when the argument moves by `change`."""
        raise NoDifferential(f"the checker cannot differentiate through {self.name}")

    def argument(self, letter: Letter | None) -> Poly | None:
        """Return the argument, if the letter stands for a value of this function."""
        if letter is None or letter.definition is None or letter.definition.function != self.name:
            return None
        argument = letter.definition.arguments[0]
        return argument.T if letter.transposed else argument


class _InverseMeaning(Meaning):
    name = "inv"
    reason = "the definition of the inverse"

    def form(self, argument: Poly) -> tuple[Shape, Kind]:
        if argument.rows != argument.cols:
            raise ShapeError("only a square matrix has an inverse")
        if argument.is_diagonal:
            return argument.shape, Kind.DIAGONAL
        return argument.shape, Kind.SYMMETRIC if argument == argument.T else Kind.GENERAL

    def equations(self, value: Poly, argument: Poly) -> list[tuple[Poly, Poly]]:
        return [(argument * value, identity(argument.rows)), (value * argument, identity(argument.rows))]

    def differential(self, value: Poly, argument: Poly, change: Poly) -> Poly:
        return -value * change * value


class _PseudoinverseMeaning(Meaning):
    name = "pinv"
    reason = "Penrose's equations"

    def form(self, argument: Poly) -> tuple[Shape, Kind]:
        return (argument.cols, argument.rows), Kind.GENERAL

    def equations(self, value: Poly, argument: Poly) -> list[tuple[Poly, Poly]]:
        onto_range = argument * value
        onto_rows = value * argument
        return [
            (onto_range * argument, argument),
            (onto_rows * value, value),
            (onto_range.T, onto_range),
            (onto_rows.T, onto_rows),
        ]


class _RootMeaning(Meaning):
    name = "sqrt"
    reason = "the definition of the root"

    def form(self, argument: Poly) -> tuple[Shape, Kind]:
        if not argument.is_diagonal:
            raise ShapeError("only a scalar or a diagonal matrix has a root")
        return argument.shape, Kind.DIAGONAL

    def equations(self, value: Poly, argument: Poly) -> list[tuple[Poly, Poly]]:
        return [(value * value, argument)]

    def differential(self, value: Poly, argument: Poly, change: Poly) -> Poly:
        """Apply d sqrt(a) = da / (2 sqrt(a)), for a scalar only."""
        if not value.is_scalar:
            return super().differential(value, argument, change)
        return _divided(change, value).scaled(Fraction(1, 2))


class _NormMeaning(Meaning):
    name = "norm"
    reason = "the definition of the norm"

    def form(self, argument: Poly) -> tuple[Shape, Kind]:
        return (ONE, ONE), Kind.GENERAL

    def equations(self, value: Poly, argument: Poly) -> list[tuple[Poly, Poly]]:
        return [(value * value, (argument.T * argument).trace())]

    def differential(self, value: Poly, argument: Poly, change: Poly) -> Poly:
        """Apply d norm(A) = tr(A' dA) / norm(A)."""
        return _divided((argument.T * change).trace(), value)


class _DiagonalMeaning(Meaning):
    name = "diag"
    reason = "the definition of diag"

    def form(self, argument: Poly) -> tuple[Shape, Kind]:
        if argument.cols != ONE or argument.rows == ONE:
            raise ShapeError("diag takes a vector")
        return (argument.rows, argument.rows), Kind.DIAGONAL

    def equations(self, value: Poly, argument: Poly) -> list[tuple[Poly, Poly]]:
        return [(value * product(ones_letter(argument.rows)), argument)]


INVERSE = _InverseMeaning()
PSEUDOINVERSE = _PseudoinverseMeaning()
ROOT = _RootMeaning()
NORM = _NormMeaning()
DIAGONAL = _DiagonalMeaning()
MEANINGS = {meaning.name: meaning for meaning in (INVERSE, PSEUDOINVERSE, ROOT, NORM, DIAGONAL)}


def _divided(poly: Poly, scalar_letter: Poly) -> Poly:
    """Divide by a polynomial that is one scalar letter."""
    [divisor] = scalar_letter.letters()
    return scalars((((divisor,), -1),)) * poly


def defined_letter(
    name: str, definition: Definition, form: tuple[Shape, Kind] | None = None, members: tuple[Member, ...] = ()
) -> Letter:
    """Make the letter for a function's value. `form` is for a function that the checker knows nothing of."""
    if definition.function == MEMBER_SUM:
        [argument] = definition.arguments
        return sum_letter(argument, members_among(definition.labels))
    if meaning := MEANINGS.get(definition.function):
        [argument] = definition.arguments
        form = meaning.form(argument)
    if form is None:
        raise ShapeError(f"the shape of {definition.function} is not known")
    (rows, cols), kind = form
    return new_letter(name, rows, cols, kind, definition, members)


@lru_cache(maxsize=1 << 12)
def defining_equations(letter: Letter) -> tuple[tuple[Poly, Poly], ...]:
    """List the equations that define a letter, without repeats and without those that the normal form makes true."""
    if letter.definition is None or letter.definition.function not in MEANINGS:
        return ()
    equations = MEANINGS[letter.definition.function].equations(product(letter), letter.arguments[0])
    return tuple((left, right) for left, right in dict.fromkeys(equations) if left != right)


def closure(letters: Iterable[Letter]) -> list[Letter]:
    """List the letters, and then all those that their definitions are made of, at any depth."""
    listed = sorted(set(letters))
    seen = set(listed)
    # The list grows while it is walked.
    for letter in listed:
        inside = {inner for argument in letter.arguments for inner in argument.letters()}
        listed += sorted(inside - seen)
        seen |= inside
    return listed
