"""Solves for several unknowns at once, where only scalars couple them. The caller has the values proved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symsvd._checker.algebra import Poly, product, scalars, total, word_poly
from symsvd._checker.letters import Letter, Monomial, Word
from symsvd._checker.members import has_sum, members_of, summed_over
from symsvd._checker.normal_form import merged
from symsvd._checker.spaces import ONE
from symsvd._derive.workbench import Workbench
from symsvd._model import polynomials as polys
from symsvd._model.matching import without_coefficients
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._search.proofs.field import Element, ScalarField


class Solution(NamedTuple):
    """The value of one unknown, and what solving for it divides by."""

    value: Poly
    divisors: list[Poly]


class JointSolution(NamedTuple):
    """The values of several unknowns, and the common denominator that solving for them divides by."""

    values: dict[Letter, Poly]
    divisor: Poly


def solve_together(workbench: Workbench, rows: list[Poly], unknowns: list[Letter]) -> JointSolution | None:
    """Solve a square system whose coefficients are scalars, with the fractions cancelled.

    Return None if a coefficient is no scalar, or if the system is singular.
    """
    matrix = _coefficient_matrix(rows, unknowns)
    if matrix is None:
        return None
    right_sides = [polys.with_letters(row, unknowns) - row for row in rows]
    all_unknowns = workbench.scope.letters(*UNKNOWN_ROLES)
    known = {atom for atom in polys.atoms_of(*right_sides) if not any(letter.base in all_unknowns for letter in atom)}
    for coefficients in matrix:
        known |= polys.atoms_of(*coefficients)
    field = ScalarField(known)
    inverse = field.inverse([list(map(field.element, coefficients)) for coefficients in matrix])
    if inverse is None:
        return None
    values = {}
    denominator = field.field.ring.one
    for unknown, weights in zip(unknowns, inverse, strict=True):
        for weight in weights:
            denominator = denominator.lcm(weight.denom)
        terms = []
        for (atoms, word), fraction in _weighted_sum(field, known, weights, right_sides).items():
            if fraction:
                scale = field.poly(fraction.numer) * workbench.inverse(field.poly(fraction.denom))
                terms.append(scale * scalars(atoms) * word_poly(word, unknown.rows))
        values[unknown] = total(unknown.shape, terms)
    return JointSolution(values, field.poly(denominator))


def _coefficient_matrix(rows: list[Poly], unknowns: list[Letter]) -> list[list[Poly]] | None:
    """Find the scalar that multiplies each unknown in each row. Return None if there is a matrix in its place."""
    matrix = []
    for row in rows:
        coefficients = []
        for unknown in unknowns:
            coefficient = _scalar_coefficient(row, unknown)
            if coefficient is None:
                return None
            coefficients.append(coefficient)
        matrix.append(coefficients)
    return matrix


def _weighted_sum(
    field: ScalarField, known: set[Word], weights: Sequence[Element], summands: Sequence[Poly]
) -> dict[Monomial, Element]:
    """Add up multiples of polynomials, with their known atoms moved into coefficients in the field."""
    coefficients: dict[Monomial, Element] = {}
    for weight, summand in zip(weights, summands, strict=True):
        for monomial, number in summand.terms.items():
            atoms, _ = monomial
            scale = field.monomial(tuple((atom, power) for atom, power in atoms if atom in known), number)
            rest = without_coefficients(monomial, known)
            coefficients[rest] = weight * scale + coefficients.get(rest, 0)
    return coefficients


def _scalar_coefficient(row: Poly, x: Letter) -> Poly | None:
    """Return c, if the row's terms in x are c x for a scalar c. That is 0 if there are none."""
    terms = polys.with_letters(row, {x})
    if not terms:
        return Poly(ONE, ONE)
    left = polys.left_factor(terms, x)
    return polys.scalar_multiple(left) if left else None


def solve_across_members(workbench: Workbench, row: Poly, x: Letter) -> Solution | None:
    """Solve a row c x_v + d sum_u x_u - r_v for x_v, where c and d are scalars. Return None for any other row.

    Summing the row over the V members gives (c + V d) sum_u x_u = sum_u r_u, which is then put back in.
    """
    if len(x.members) != 1:
        return None
    [member] = x.members
    terms = polys.with_letters(row, {x})
    summed_terms = polys.part(terms, has_sum)
    if not summed_terms or x.rows.members or x.cols.members:
        return None
    c = _scalar_coefficient(terms - summed_terms, x)
    d = _scalar_ratio(summed_terms, summed_over(product(x), [member]))
    if not (c and d) or members_of(c + d):
        return None
    right_side = terms - row
    coefficient_of_sum = c + polys.size(member.last) * d
    if not coefficient_of_sum:
        return None
    shared_term = d * workbench.inverse(coefficient_of_sum) * summed_over(right_side, [member])
    return Solution(workbench.inverse(c) * (right_side - shared_term), [c, coefficient_of_sum])


def _scalar_ratio(poly: Poly, term: Poly) -> Poly | None:
    """Find the scalar c for which `poly` is c times `term`, a single monomial. Return None if there is none.

    For example, 2 x + gamma x and x give c = 2 + gamma. The coefficient of `term` must be 1.
    """
    [(term_atoms, _term_word)] = term.terms
    # Guess c from the scalar parts alone. Multiplying back then shows whether the words agree too.
    quotients = []
    for (atoms, _word), coefficient in poly.terms.items():
        scalar_monomial = (merged(atoms, polys.inverted(term_atoms)), ())
        quotients.append((scalar_monomial, coefficient))
    ratio = Poly(ONE, ONE, quotients)
    return ratio if ratio * term == poly else None
