"""The functions that the checker knows: the letter that each gives, its equations and its differential."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import ClassVar

from symsvd._checker.algebra import (
    MEMBER_SUM,
    Definition,
    Kind,
    Letter,
    Poly,
    ShapeError,
    Word,
    identity,
    merged,
    new_letter,
    ones_letter,
    product,
    scalars,
    total,
    word_poly,
)
from symsvd._checker.members import bound_by, members_among, renamed_letter, sum_letter, summed_over
from symsvd._checker.spaces import ONE, Member, Shape


class NoDifferential(ValueError):
    """A letter depends on the variable through a function that the checker cannot differentiate."""


class Meaning(ABC):
    """In these methods, `x` is the function's value at `a`."""

    name: ClassVar[str]
    # What a proof calls the equations.
    reason: ClassVar[str]

    @abstractmethod
    def form(self, a: Poly) -> tuple[Shape, Kind]: ...

    @abstractmethod
    def equations(self, x: Poly, a: Poly) -> list[tuple[Poly, Poly]]: ...

    def differential(self, x: Poly, a: Poly, change: Poly) -> Poly:
        raise NoDifferential(f"the checker cannot differentiate through {self.name}")

    def argument(self, x: Letter | None) -> Poly | None:
        """a, if the letter stands for this function of a."""
        if x is None or x.definition is None or x.definition.function != self.name:
            return None
        return x.definition.arguments[0].T if x.transposed else x.definition.arguments[0]


class _InverseMeaning(Meaning):
    name, reason = "inv", "the definition of the inverse"

    def form(self, a: Poly) -> tuple[Shape, Kind]:
        if a.rows != a.cols:
            raise ShapeError("only a square matrix has an inverse")
        return a.shape, Kind.DIAGONAL if a.is_diagonal else Kind.SYMMETRIC if a == a.T else Kind.GENERAL

    def equations(self, x: Poly, a: Poly) -> list[tuple[Poly, Poly]]:
        return [(a * x, identity(a.rows)), (x * a, identity(a.rows))]

    def differential(self, x: Poly, a: Poly, change: Poly) -> Poly:
        return -x * change * x


class _PseudoinverseMeaning(Meaning):
    name, reason = "pinv", "Penrose's equations"

    def form(self, a: Poly) -> tuple[Shape, Kind]:
        return (a.cols, a.rows), Kind.GENERAL

    def equations(self, x: Poly, a: Poly) -> list[tuple[Poly, Poly]]:
        return [(a * x * a, a), (x * a * x, x), ((a * x).T, a * x), ((x * a).T, x * a)]


class _RootMeaning(Meaning):
    name, reason = "sqrt", "the definition of the root"

    def form(self, a: Poly) -> tuple[Shape, Kind]:
        if not a.is_diagonal:
            raise ShapeError("only a scalar or a diagonal matrix has a root")
        return a.shape, Kind.DIAGONAL

    def equations(self, x: Poly, a: Poly) -> list[tuple[Poly, Poly]]:
        return [(x * x, a)]

    def differential(self, x: Poly, a: Poly, change: Poly) -> Poly:
        return _over(change, x).scaled(Fraction(1, 2)) if x.is_scalar else super().differential(x, a, change)


class _NormMeaning(Meaning):
    name, reason = "norm", "the definition of the norm"

    def form(self, a: Poly) -> tuple[Shape, Kind]:
        return (ONE, ONE), Kind.GENERAL

    def equations(self, x: Poly, a: Poly) -> list[tuple[Poly, Poly]]:
        return [(x * x, (a.T * a).trace())]

    def differential(self, x: Poly, a: Poly, change: Poly) -> Poly:
        return _over((a.T * change).trace(), x)


class _DiagonalMeaning(Meaning):
    name, reason = "diag", "the definition of diag"

    def form(self, a: Poly) -> tuple[Shape, Kind]:
        if a.cols != ONE or a.rows == ONE:
            raise ShapeError("diag takes a vector")
        return (a.rows, a.rows), Kind.DIAGONAL

    def equations(self, x: Poly, a: Poly) -> list[tuple[Poly, Poly]]:
        return [(x * product(ones_letter(a.rows)), a)]


INVERSE, PSEUDOINVERSE, ROOT, NORM, DIAGONAL = (
    _InverseMeaning(),
    _PseudoinverseMeaning(),
    _RootMeaning(),
    _NormMeaning(),
    _DiagonalMeaning(),
)
MEANINGS = {meaning.name: meaning for meaning in (INVERSE, PSEUDOINVERSE, ROOT, NORM, DIAGONAL)}


def _over(poly: Poly, scalar_letter: Poly) -> Poly:
    [x] = scalar_letter.letters()
    return scalars((((x,), -1),)) * poly


def defined_letter(
    name: str, definition: Definition, form: tuple[Shape, Kind] | None = None, members: tuple[Member, ...] = ()
) -> Letter:
    """The letter for a function's value. `form` is for a function that the checker knows nothing of."""
    if definition.function == MEMBER_SUM:
        [argument] = definition.arguments
        return sum_letter(argument, members_among(definition.labels))
    if meaning := MEANINGS.get(definition.function):
        [argument] = definition.arguments
        form = meaning.form(argument)
    if form is None:
        raise ShapeError(f"the shape of {definition.function} is not known")
    return new_letter(name, *form[0], form[1], definition, members)


@lru_cache(maxsize=1 << 12)
def defining_equations(x: Letter) -> tuple[tuple[Poly, Poly], ...]:
    if x.definition is None or x.definition.function not in MEANINGS:
        return ()
    equations = MEANINGS[x.definition.function].equations(product(x), x.definition.arguments[0])
    return tuple((left, right) for left, right in dict.fromkeys(equations) if left != right)


def closure(letters: Iterable[Letter]) -> list[Letter]:
    """The letters, and all that their definitions are made of."""
    found = sorted(set(letters))
    seen = set(found)
    for x in found:
        new = sorted({y for poly in x.arguments for y in poly.letters()} - seen)
        seen.update(new)
        found += new
    return found


def differential(
    poly: Poly, variable: Letter, step: Letter, spend: Callable[[int], None], through_functions: bool = True
) -> Poly:
    """The first-order change when `variable` moves by `step`, by the product rule and the chain rule."""
    changes = {variable: product(step)}
    # Each member of a family moves by that member of the step.
    for x in closure(poly.letters()) if variable.members and through_functions else ():
        if x.name == variable.name and not x.definition and x.base != variable:
            renaming = dict(zip(variable.members, x.members, strict=True))
            if renamed_letter(variable, renaming) != x.base:
                raise NoDifferential(f"{x.name} names two things")
            changes[x.base] = product(renamed_letter(step, renaming))

    def of_word(word: Word) -> Iterator[Poly]:
        for at, x in enumerate(word):
            if change := changes.get(x.base):
                spend(len(change.terms) * (1 + (len(word) + change.longest) ** 2 // 64))
                before, after = word_poly(word[:at], x.rows), word_poly(word[at + 1 :], x.cols)
                yield before * (change.T if x.transposed else change) * after

    def of_poly(own: Poly) -> Poly:
        parts = []
        for (atoms, word), coefficient in own.terms.items():
            parts += [scalars(atoms, coefficient) * moved for moved in of_word(word)]
            for atom, power in atoms:
                for moved in of_word(atom):
                    rest = scalars(merged(atoms, [(atom, -1)]), coefficient * power) * word_poly(word, own.rows)
                    parts.append(moved.trace() * rest)
        return total(own.shape, parts)

    for x in sorted(closure(poly.letters()) if through_functions else (), key=lambda x: x.depth):
        if x.definition and any(a.letters() & changes.keys() for a in x.arguments):
            if x.is_sum:
                changes[x] = summed_over(of_poly(x.arguments[0]), bound_by(x))
                continue
            if x.definition.function not in MEANINGS:
                raise NoDifferential(f"the checker cannot differentiate through {x.definition.function}")
            [argument] = x.arguments
            change = of_poly(argument)
            spend(len(change.terms) * len(argument.terms))
            changes[x] = MEANINGS[x.definition.function].differential(product(x), argument, change)
    return of_poly(poly)
