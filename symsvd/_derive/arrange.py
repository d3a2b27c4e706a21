"""The pass that scales and orders the equations of the dual as a person would leave them."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction
from math import gcd

from symsvd._checker.algebra import Poly, number, scalars, total
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter, Monomial
from symsvd._derive.plain_terms import plain_terms, row_owners
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Goal, Sides, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import NamedEigenvalue
from symsvd._model.functions.inverses import INV
from symsvd._model.matching import summand
from symsvd._model.scope import Scope
from symsvd._record import Derived, Reduction


def arrange(system: System) -> PassResult:
    """Give each row its two sides, prove it in that form, and put the rows into the system's reduction."""
    workbench = system.new_workbench()
    named_eigenvalue = workbench.scope.folding.spectral
    rows = system.rows_with_kernels()
    owners = row_owners(rows)
    unknowns = tuple(owners)
    if named_eigenvalue:
        # The first unknown sets a solution's scale, so it is not one that merely keeps a side condition.
        unknowns = tuple(sorted(unknowns, key=lambda unknown: unknown not in rows[owners[unknown]].letters()))
    sides = {}
    for unknown in unknowns:
        row = rows[owners[unknown]]
        if named_eigenvalue:
            sides[unknown] = _eigen_sides(workbench, named_eigenvalue, row, unknown)
        else:
            if system.coefficients:
                row = _without_leading_parameters(workbench.scope, row, unknowns)
            sides[unknown] = _linear_sides(row, unknown, unknowns)
    for multiplier in system.problem.norm_multipliers:
        sides[multiplier] = _norm_sides(workbench, system.rows[multiplier].poly, unknowns)
    facts = {}
    equations = []
    for unknown, (left, right) in sides.items():
        source = system.rows[owners.get(unknown, unknown)]
        facts[unknown] = _restate(workbench, unknown, Sides(left, right), source)
        equations.append(Derived(f"dual:{unknown.name}", facts[unknown], left, right, collect=unknowns))
    row_count = len(unknowns)
    reduction = Reduction(unknowns, rows=tuple(equations[:row_count]), normalisations=tuple(equations[row_count:]))
    return PassResult(system.after(workbench, rows=facts, reduction=reduction), [])


def _restate(workbench: Workbench, unknown: Letter, sides: Sides, row: Fact) -> Fact:
    """Prove the equation with these sides from the row, unless the row is already a step that has them."""
    left, right = map(workbench.scope.folding.written_out, sides)
    if (left, right) == (row.left, row.right) and row.terms is not None:
        return row
    [restated] = workbench.prove([Goal(f"the dual equation for {unknown.name}", left, right)], facts=[row])
    return restated


# Linear systems and norm constraints


def _linear_sides(row: Poly, owner: Letter, unknowns: Collection[Letter]) -> Sides:
    """Put the unknowns on the left, with kernels before the ridge, and with the owner's plain terms positive."""
    row = _without_common_factor(row)
    left = polys.with_letters(row, unknowns)
    to_be_positive = plain_terms(row, owner) or left
    if to_be_positive and polys.first_coefficient(to_be_positive) < 0:
        left = -left
        row = -row
    return Sides(_longest_first(left), left - row)


def _without_leading_parameters(scope: Scope, row: Poly, unknowns: Collection[Letter]) -> Poly:
    """Divide the row by the parameters in its longest term, which turns gamma K + I into K + I/gamma."""
    terms = _longest_first(polys.with_letters(row, unknowns)).terms
    atoms, _ = next(iter(terms), ((), ()))
    parameters = [
        (atom, power) for atom, power in atoms if atom[0].is_scalar and not polys.dependencies_among(unknowns, atom)
    ]
    scale = scalars(tuple(parameters))
    return polys.reciprocal(scale) * row if scope.signs.is_invertible(scale) else row


def _norm_sides(workbench: Workbench, row: Poly, unknowns: tuple[Letter, ...]) -> Sides:
    """Write a norm constraint with no division by a multiplier, and with 1 as its first coefficient."""
    row = workbench.with_kernel_names(row)
    multipliers = workbench.problem.norm_multipliers
    denominators = tuple((atom, power) for atom, power in polys.denominators(row) if atom[0] in multipliers)
    left, right = _linear_sides(scalars(denominators) * row, unknowns[0], unknowns)
    scale = 1 / polys.first_coefficient(left) if left else 1
    return Sides(left.scaled(scale), right.scaled(scale))


def _without_common_factor(row: Poly) -> Poly:
    """Divide the row by the greatest common divisor of its coefficients' numerators."""
    common = gcd(*(coefficient.numerator for coefficient in row.terms.values()))
    return row.scaled(Fraction(1, common or 1))


def _longest_first(poly: Poly) -> Poly:
    """Order the terms by how many full matrices and vectors they multiply, most first."""

    def length(monomial: Monomial) -> int:
        _members, (_atoms, word) = summand(monomial)
        return len([letter for letter in word if not (letter.is_diagonal or letter.is_ones)])

    monomials = sorted(poly.terms, key=lambda monomial: -length(monomial))
    return Poly(*poly.shape, ((monomial, poly.terms[monomial]) for monomial in monomials))


# Eigenproblems


def _eigen_sides(workbench: Workbench, named_eigenvalue: NamedEigenvalue, row: Poly, owner: Letter) -> Sides:
    """Write the row as A z = lambda B z, with the owner's plain term in B equal to 1 where that takes no condition."""
    eigenvalue = named_eigenvalue.letter
    if eigenvalue.is_scalar:
        row = _in_scalar_eigenvalue(workbench.scope, named_eigenvalue, row)
    else:
        row = _in_diagonal_eigenvalue(workbench, named_eigenvalue, row)
    row = _without_common_factor(row)
    right = -polys.with_letters(row, {eigenvalue})
    if not right:
        return _linear_sides(row, owner, row.letters())
    plain = plain_terms(right, owner)
    (atoms, _), coefficient = next(iter((plain or right).terms.items()))
    beside = tuple((atom, power) for atom, power in atoms if atom not in ((eigenvalue,), (owner,)))
    divisor = scalars(beside, coefficient)
    if len(plain.terms) != 1 or not workbench.scope.signs.is_invertible(divisor):
        divisor = number(1 if coefficient > 0 else -1)
    scale = polys.reciprocal(divisor)
    return Sides(_longest_first(scale * (row + right)), _longest_first(scale * right))


def _in_scalar_eigenvalue(scope: Scope, named_eigenvalue: NamedEigenvalue, row: Poly) -> Poly:
    """Write the row as a polynomial in the eigenvalue whose lowest power is 0."""
    row = scope.folding.with_eigenvalue(_without_divisions(row, named_eigenvalue.parameter))
    lowest = min((polys.degree(monomial, {named_eigenvalue.letter}) for monomial in row.terms), default=0)
    return polys.atom_power((named_eigenvalue.letter,), -lowest) * row


def _in_diagonal_eigenvalue(workbench: Workbench, named_eigenvalue: NamedEigenvalue, row: Poly) -> Poly:
    """Write the row with the diagonal matrix of eigenvalues, after multiplying its inverse away."""
    inverse_letters = workbench.inverse(named_eigenvalue.value).letters()
    for _ in range(polys.highest_degree(row, inverse_letters)):
        # With an index on the variables, each solution is a row, and the eigenvalue stands on the left.
        has_solutions_in_columns = row.cols == named_eigenvalue.letter.rows
        row = workbench.simplify(
            row * named_eigenvalue.value if has_solutions_in_columns else named_eigenvalue.value * row
        )
    return workbench.scope.folding.with_eigenvalue(row)


def _without_divisions(row: Poly, parameter: Letter) -> Poly:
    """Multiply the row by each scalar sum that it divides by and that holds the parameter."""
    for inverse in INV.among(sorted(row.letters())):
        denominator = inverse.arguments[0]
        if inverse.is_scalar and parameter in denominator.letters():
            parts = polys.by_power(row, (inverse,))
            cleared = (polys.power(denominator, max(parts) - power) * part for power, part in parts.items())
            row = total(row.shape, cleared)
    return row
