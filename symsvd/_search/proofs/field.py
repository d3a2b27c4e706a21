"""Rational functions of scalars, by SymPy's polynomial rings."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import sympy
from sympy.polys.fields import FracField
from sympy.polys.matrices import DomainMatrix

from symsvd._checker.algebra import Atoms, Poly, Word, merged, scalars
from symsvd._checker.spaces import ONE
from symsvd._model.polynomials import atoms_of, reciprocal

Element = Any


class ScalarField:
    """The fractions of polynomials in some atoms."""

    def __init__(self, atoms: Iterable[Word]) -> None:
        self._atoms = sorted(set(atoms))
        self.field = FracField([f"t{n}" for n in range(len(self._atoms) or 1)], sympy.QQ)
        self.generators: dict[Word, Element] = dict(zip(self._atoms, self.field.gens, strict=False))

    def monomial(self, atoms: Atoms, coefficient: Fraction) -> Element:
        value = self.field(sympy.QQ(coefficient.numerator, coefficient.denominator))
        for atom, power in atoms:
            value *= self.generators[atom] ** power
        return value

    def element(self, scalar: Poly) -> Element:
        return sum((self.monomial(atoms, c) for (atoms, _), c in scalar.terms.items()), self.field.zero)

    def poly(self, polynomial: Element) -> Poly:
        """A numerator or a denominator, as a scalar."""
        terms = (
            ((merged((), zip(self._atoms, powers, strict=False)), ()), Fraction(int(c.numerator), int(c.denominator)))
            for powers, c in polynomial.terms()
        )
        return Poly(ONE, ONE, terms)

    def factors(self, polynomial: Element) -> tuple[Fraction, list[Poly]]:
        """A number and irreducible factors, each as often as it divides."""
        if len(polynomial) == 1:
            [((atoms, _), constant)] = self.poly(polynomial).terms.items()
            return constant, [scalars(((a, 1),)) for a, n in atoms for _ in range(n)]
        content, found = polynomial.factor_list()
        constant = Fraction(int(content.numerator), int(content.denominator))
        return constant, [self.poly(factor) for factor, count in found for _ in range(count)]

    def inverse(self, rows: list[list[Element]]) -> list[list[Element]] | None:
        """The inverse of a square matrix, or None if it has none."""
        matrix = DomainMatrix(rows, (len(rows), len(rows)), self.field.to_domain())
        return list(matrix.inv().to_list()) if matrix.rank() == len(rows) else None


def factorised(scalar: Poly) -> tuple[Poly, list[Poly]]:
    """A monomial, and the irreducible factors that have several terms."""
    field = ScalarField(atoms_of(scalar))
    element = field.element(scalar)
    constant, factors = field.factors(element.numer)
    monomial = reciprocal(field.poly(element.denom)).scaled(constant)
    for factor in factors:
        monomial = monomial * factor if len(factor.terms) == 1 else monomial
    return monomial, [factor for factor in factors if len(factor.terms) > 1]


def exact_quotient(scalar: Poly, divisor: Poly) -> Poly | None:
    """scalar / divisor, if that has only a monomial below the line."""
    field = ScalarField(atoms_of(scalar, divisor))
    ratio = field.element(scalar) / field.element(divisor)
    return field.poly(ratio.numer) * reciprocal(field.poly(ratio.denom)) if len(ratio.denom) == 1 else None
