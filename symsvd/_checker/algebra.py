"""Polynomials in matrices of symbolic size, with exact coefficients.

A monomial is a product of commuting scalars, its *atoms*, and one open *word* of letters. An atom is a closed word:
anything 1 x 1, or a trace. The size N is the atom 1'1. Every polynomial is kept in the normal form of `normal_form.py`,
so two with the same terms are equal for all sizes and all values. For sums over a family, see `members.py`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import pairwise

from symsvd._checker.letters import (
    Atoms,
    Letter,
    Monomial,
    ShapeError,
    Word,
    is_diagonal,
    letters_in,
    spelled,
    transposed,
)
from symsvd._checker.normal_form import merged, normal_trace, normal_word
from symsvd._checker.spaces import ONE, Shape, Space

Terms = dict[Monomial, Fraction]


class Poly:
    """A matrix that is a sum of monomials with rational coefficients. A 1 x 1 value multiplies anything."""

    __slots__ = ("cols", "rows", "terms")

    def __init__(self, rows: Space, cols: Space, terms: Iterable[tuple[Monomial, Fraction]] = ()) -> None:
        """Add up terms whose monomials are in normal form."""
        self.rows = rows
        self.cols = cols
        sums: Terms = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
        self.terms: Mapping[Monomial, Fraction] = {monomial: value for monomial, value in sums.items() if value}

    @property
    def shape(self) -> Shape:
        return self.rows, self.cols

    @property
    def is_scalar(self) -> bool:
        return self.rows == self.cols == ONE

    @property
    def is_diagonal(self) -> bool:
        """Tell whether it is a scalar or a diagonal matrix."""
        return self.rows == self.cols and all(is_diagonal(word) for _, word in self.terms)

    @property
    def longest(self) -> int:
        """Count the letters of its longest monomial."""
        return max((len(letters_in(monomial)) for monomial in self.terms), default=0)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.shape == other.shape and self.terms == other.terms

    def __hash__(self) -> int:
        return hash((self.shape, frozenset(self.terms.items())))

    def __add__(self, other: Poly) -> Poly:
        return total(self.shape, (self, other))

    def __neg__(self) -> Poly:
        return self.scaled(-1)

    def __sub__(self, other: Poly) -> Poly:
        return self + -other

    def scaled(self, factor: Fraction | int) -> Poly:
        terms = ((monomial, coefficient * factor) for monomial, coefficient in self.terms.items())
        return Poly(self.rows, self.cols, terms)

    def __mul__(self, other: Poly) -> Poly:
        if self.is_scalar:
            shape = other.shape
        elif other.is_scalar:
            shape = self.shape
        elif self.cols == other.rows:
            shape = self.rows, other.cols
        else:
            raise ShapeError(f"cannot multiply {self.rows} x {self.cols} by {other.rows} x {other.cols}")
        products = (
            _normal_term(coefficient * other_coefficient, merged(atoms, other_atoms), word + other_word)
            for (atoms, word), coefficient in self.terms.items()
            for (other_atoms, other_word), other_coefficient in other.terms.items()
        )
        return Poly(*shape, products)

    @property
    def T(self) -> Poly:
        terms = (
            _normal_term(coefficient, atoms, transposed(word)) for (atoms, word), coefficient in self.terms.items()
        )
        return Poly(self.cols, self.rows, terms)

    def trace(self) -> Poly:
        if self.rows != self.cols:
            raise ShapeError(f"{self.rows} x {self.cols} has no trace")
        terms: list[tuple[Monomial, Fraction]] = []
        for (atoms, word), coefficient in self.terms.items():
            multiple, atoms_of_word = normal_trace(word, self.rows)
            terms.append(((merged(atoms, atoms_of_word), ()), coefficient * multiple))
        return Poly(ONE, ONE, terms)

    def letters(self) -> set[Letter]:
        """Collect its letters, without their transposes and without looking into definitions."""
        return {factor.base for monomial in self.terms for factor in letters_in(monomial)}

    def __str__(self) -> str:
        terms = [_spelled_term(monomial, coefficient, self.rows) for monomial, coefficient in self.terms.items()]
        return " ".join(terms).removeprefix("+ ") or "0"

    __repr__ = __str__


def _normal_term(coefficient: Fraction, atoms: Atoms, word: Word) -> tuple[Monomial, Fraction]:
    """Bring a term to normal form, given that its atoms already are. Scalar pieces of its word become atoms."""
    multiple, atoms_of_word, open_word = normal_word(word)
    if multiple != 1:
        coefficient *= multiple
    return (merged(atoms, atoms_of_word), open_word), coefficient


def total(shape: Shape, parts: Iterable[Poly]) -> Poly:
    """Add polynomials that all have this shape."""
    terms: list[tuple[Monomial, Fraction]] = []
    for part in parts:
        if part.shape != shape:
            raise ShapeError(f"cannot add {shape[0]} x {shape[1]} and {part.rows} x {part.cols}")
        terms += part.terms.items()
    return Poly(*shape, terms)


def identity(space: Space) -> Poly:
    return Poly(space, space, [(((), ()), Fraction(1))])


def number(value: Fraction | int) -> Poly:
    return identity(ONE).scaled(value)


def product(*word: Letter) -> Poly:
    """Multiply one or more letters, each with as many columns as the next has rows."""
    if any(left.cols != right.rows for left, right in pairwise(word)):
        raise ShapeError("the spaces of " + " ".join(factor.name for factor in word) + " do not chain")
    return Poly(word[0].rows, word[-1].cols, [_normal_term(Fraction(1), (), word)])


def scalars(atoms: Atoms, coefficient: Fraction | int = 1) -> Poly:
    """Make the polynomial for a product of atoms that are in normal form."""
    return Poly(ONE, ONE, [((atoms, ()), Fraction(coefficient))])


def word_poly(word: Word, space: Space) -> Poly:
    """Multiply the letters of a word. An empty word gives the identity of this size."""
    return product(*word) if word else identity(space)


def _spelled_term(monomial: Monomial, coefficient: Fraction, rows: Space) -> str:
    """Write a term with its sign in front."""
    atoms, word = monomial
    factors = [_spelled_power(atom, power) for atom, power in atoms]
    if word:
        factors.append(" ".join(map(spelled, word)))
    elif rows != ONE:
        factors.append(f"eye({rows.code})")
    if abs(coefficient) != 1 or not factors:
        factors.insert(0, str(abs(coefficient)))
    return ("+ " if coefficient > 0 else "- ") + " ".join(factors)


def _spelled_power(atom: Word, power: int) -> str:
    base = " ".join(map(spelled, atom))
    if atom[0].rows != ONE:
        base = f"tr({base})"
    elif len(atom) > 1:
        base = f"({base})"
    return base if power == 1 else f"{base}^{power}"
