"""Finds the plain terms of a row: those in which only scalars and diagonal matrices multiply an unknown.

In K alpha + alpha/gamma, or in K alpha - lambda D alpha, the second term is plain. Plain terms tell which unknown a
row belongs to, where the eigenvalue stands, and whether an eigenproblem is a generalized one.
"""

from __future__ import annotations

from collections.abc import Mapping

from symsvd._checker.algebra import Poly, identity
from symsvd._checker.letters import Letter, Monomial, is_diagonal, letters_in
from symsvd._derive.workbench import Sides, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.scope import Scope


def plain_terms(row: Poly, unknown: Letter) -> Poly:
    """Pick the terms in which nothing but scalars and diagonal matrices multiply the unknown."""

    def is_plain(monomial: Monomial) -> bool:
        _, word = monomial
        is_factor = unknown in word or unknown.is_scalar
        beside = tuple(letter for letter in word if letter != unknown)
        return is_factor and letters_in(monomial).count(unknown) == 1 and is_diagonal(beside)

    return polys.part(row, is_plain)


def row_owners(rows: Mapping[Letter, Poly]) -> dict[Letter, Letter]:
    """Map each unknown to the owner of the row that it is shown with, which is usually itself.

    In a homogeneous system, two unknowns exchange rows if the plain terms of each are only in the other's row.
    """
    owners = {unknown: unknown for unknown in rows}
    if not polys.is_homogeneous(rows.values(), rows):
        return owners
    holders_of = {}
    for unknown in rows:
        if not unknown.is_scalar:
            holders_of[unknown] = [owner for owner, row in rows.items() if plain_terms(row, unknown)]
    for unknown, holders in holders_of.items():
        if len(holders) == 1 and holders_of.get(holders[0]) == [unknown]:
            owners[unknown] = holders[0]
    return owners


def diagonal_weight(scope: Scope, term: Poly, z: Letter) -> Poly | None:
    """Return G, if the term is lambda G z for a diagonal matrix G that is surely invertible and is no scalar."""
    assert scope.folding.spectral
    eigenvalue = scope.folding.spectral.letter
    without_eigenvalue = polys.substitute(term, {eigenvalue: identity(eigenvalue.rows)})
    weight = polys.left_factor(without_eigenvalue, z)
    if weight is None or len(weight.terms) > 1 or not weight.is_diagonal:
        return None
    if scope.signs.is_invertible(weight) and polys.scalar_multiple(weight) is None:
        return weight
    return None


def divide_by_weight(workbench: Workbench, sides: Sides, weight: Poly) -> Sides:
    """Multiply both sides from the left by the inverse of the weight."""
    inverse = workbench.inverse(weight)
    return Sides(workbench.simplify(inverse * sides.left), workbench.simplify(inverse * sides.right))
