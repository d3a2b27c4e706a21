"""Rational functions of scalars, by SymPy's polynomial rings."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import sympy
from sympy.polys.fields import FracField
from sympy.polys.matrices import DomainMatrix

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Atoms, Word
from symsvd._checker.normal_form import merged
from symsvd._checker.spaces import ONE
from symsvd._model.polynomials import atom_power, atoms_of, reciprocal

# An element of one of SymPy's fields of fractions, or its numerator `numer` or its denominator `denom`.
Element = Any


class ScalarField:
    """The fractions of polynomials in some atoms. It converts scalars to elements of SymPy's `field`, and back."""

    def __init__(self, atoms: Iterable[Word]) -> None:
        self._atoms = sorted(set(atoms))
        # SymPy needs at least one generator.
        generator_count = max(len(self._atoms), 1)
        self.field = FracField([f"t{position}" for position in range(generator_count)], sympy.QQ)
        self._values: dict[Word, Element] = dict(zip(self._atoms, self.field.gens, strict=False))

    def define(self, atom: Word, value: Element) -> None:
        """From now on, convert the atom to this value in place of a generator."""
        self._values[atom] = value

    def monomial(self, atoms: Atoms, coefficient: Fraction) -> Element:
        """Convert a number times powers of atoms to an element."""
        value = self.field(sympy.QQ(coefficient.numerator, coefficient.denominator))
        for atom, power in atoms:
            value *= self._values[atom] ** power
        return value

    def element(self, scalar: Poly) -> Element:
        """Convert a scalar polynomial to an element."""
        terms = (self.monomial(atoms, coefficient) for (atoms, _), coefficient in scalar.terms.items())
        return sum(terms, self.field.zero)

    def poly(self, polynomial: Element) -> Poly:
        """Convert a numerator or a denominator back to a scalar polynomial."""
        terms = []
        for powers, coefficient in polynomial.terms():
            atoms = merged((), zip(self._atoms, powers, strict=False))
            terms.append(((atoms, ()), _as_fraction(coefficient)))
        return Poly(ONE, ONE, terms)

    def factors(self, polynomial: Element) -> tuple[Fraction, list[Poly]]:
        """Split a numerator or a denominator into a number and irreducible factors, each as often as it divides."""
        if len(polynomial) == 1:
            [((atoms, _), constant)] = self.poly(polynomial).terms.items()
            return constant, [atom_power(atom) for atom, power in atoms for _ in range(power)]
        content, factor_powers = polynomial.factor_list()
        return _as_fraction(content), [self.poly(factor) for factor, power in factor_powers for _ in range(power)]

    def inverse(self, rows: list[list[Element]]) -> list[list[Element]] | None:
        """Invert a square matrix of elements. Return None if it is singular."""
        matrix = DomainMatrix(rows, (len(rows), len(rows)), self.field.to_domain())
        return list(matrix.inv().to_list()) if matrix.rank() == len(rows) else None


def _as_fraction(rational: Any) -> Fraction:
    return Fraction(int(rational.numerator), int(rational.denominator))


def factorised(scalar: Poly) -> tuple[Poly, list[Poly]]:
    """Split a scalar into a monomial and the irreducible factors that have several terms."""
    field = ScalarField(atoms_of(scalar))
    element = field.element(scalar)
    constant, factors = field.factors(element.numer)
    monomial = reciprocal(field.poly(element.denom)).scaled(constant)
    sums = []
    for factor in factors:
        if len(factor.terms) == 1:
            monomial = monomial * factor
        else:
            sums.append(factor)
    return monomial, sums


def exact_quotient(scalar: Poly, divisor: Poly) -> Poly | None:
    """Divide one scalar by another. Return None if that leaves more than a monomial below the line."""
    field = ScalarField(atoms_of(scalar, divisor))
    ratio = field.element(scalar) / field.element(divisor)
    if len(ratio.denom) != 1:
        return None
    return field.poly(ratio.numer) * reciprocal(field.poly(ratio.denom))
