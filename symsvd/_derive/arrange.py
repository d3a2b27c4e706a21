"""Scales and orders an equation of the dual as a person would leave it."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction
from itertools import combinations
from math import gcd

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Monomial, Poly, is_diagonal, letters_in, scalars
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Workbench


def own_diagonal(row: Poly, x: Letter) -> Poly:
    """The terms in which nothing but scalars and diagonal matrices multiply x."""

    def is_plain(monomial: Monomial) -> bool:
        return letters_in(monomial).count(x) == 1 and is_diagonal(tuple(y for y in monomial[1] if y != x))

    return polys.part(row, lambda monomial: is_plain(monomial) and (x in monomial[1] or x.is_scalar))


def crossed_pairs(system: dict[Letter, Poly]) -> list[tuple[Letter, Letter]]:
    """In a homogeneous system, unknowns whose plain terms stand in each other's rows."""
    if not polys.is_homogeneous(system.values(), system):
        return []
    holders = {x: [z for z, row in system.items() if own_diagonal(row, x)] for x in system if not x.is_scalar}
    return [(x, z) for x, z in combinations(holders, 2) if holders[x] == [z] and holders[z] == [x]]


def linear_sides(row: Poly, owner: Letter, unknowns: Collection[Letter]) -> tuple[Poly, Poly]:
    """Unknowns on the left, kernels before the ridge, and the owner's terms positive."""
    row = _without_common_factor(row)
    left = polys.with_letters(row, unknowns)
    guide = own_diagonal(row, owner) or left
    if guide and next(iter(guide.terms.values())) < 0:
        left, row = -left, -row
    return _longest_first(left), left - row


def with_plain_lead(bench: Workbench, row: Poly, unknowns: Collection[Letter]) -> Poly:
    """The row over the parameters in its longest term, which turns gamma K + I into K + I/gamma."""
    lead = next(iter(_longest_first(polys.with_letters(row, unknowns)).terms), ((), ()))
    scale = scalars(tuple(item for item in lead[0] if item[0][0].is_scalar and item[0][0] not in unknowns))
    return polys.reciprocal(scale) * row if bench.functions.is_invertible(scale) else row


def _without_common_factor(row: Poly) -> Poly:
    return row.scaled(Fraction(1, gcd(*(c.numerator for c in row.terms.values())) or 1))


def _longest_first(poly: Poly) -> Poly:
    def length(monomial: Monomial) -> int:
        return -sum(x.kind not in ("diagonal", "ones") for x in monomial[1])

    return Poly(*poly.shape, sorted(poly.terms.items(), key=lambda term: length(term[0])))


def eigen_sides(bench: Workbench, naming: Naming, row: Poly, owner: Letter) -> tuple[Poly, Poly]:
    """A z = lambda B z, with the owner's plain term in B equal to 1 where that takes no condition."""
    spectral = naming.spectral
    assert spectral
    x = spectral.letter
    if x.is_scalar:
        row = naming.with_eigenvalue(row)
        lowest = min((polys.degree(monomial, {x}) for monomial in row.terms), default=0)
        row = polys.atom_power((x,), -lowest) * row
    else:
        opposite = bench.inverse(spectral.value).letters()
        for _ in range(max((polys.degree(monomial, opposite) for monomial in row.terms), default=0)):
            row = bench.tidy(row * spectral.value)
        row = naming.with_eigenvalue(row)
    row = _without_common_factor(row)
    right = -polys.with_letters(row, {x})
    if not right:
        return linear_sides(row, owner, row.letters())
    plain = own_diagonal(right, owner)
    (atoms, _), coefficient = next(iter((plain or right).terms.items()))
    scale = scalars(tuple(item for item in atoms if item[0] not in ((x,), (owner,))), coefficient)
    if len(plain.terms) != 1 or not bench.functions.is_invertible(scale):
        scale = scalars((), 1 if coefficient > 0 else -1)
    return _longest_first(polys.reciprocal(scale) * (row + right)), _longest_first(polys.reciprocal(scale) * right)


def unweighted(bench: Workbench, naming: Naming, sides: tuple[Poly, Poly], owner: Letter) -> tuple[Poly, Poly]:
    """The sides over the diagonal matrix in the owner's plain term."""
    weight = weight_of(bench, naming, own_diagonal(sides[1], owner), owner)
    return over(bench, sides, weight) if weight else sides


def over(bench: Workbench, sides: tuple[Poly, Poly], weight: Poly) -> tuple[Poly, Poly]:
    return bench.tidy(bench.inverse(weight) * sides[0]), bench.tidy(bench.inverse(weight) * sides[1])


def weight_of(bench: Workbench, naming: Naming, right: Poly, owner: Letter) -> Poly | None:
    """G, if the right side is lambda G z for a diagonal matrix G that is surely invertible."""
    assert naming.spectral
    plain = polys.substitute(right, {naming.spectral.letter: polys.word_poly((), naming.spectral.letter.rows)})
    weight = polys.left_factor(plain, owner)
    if weight is None or len(weight.terms) > 1 or not polys.is_diagonal_poly(weight):
        return None
    return weight if bench.functions.is_invertible(weight) and polys.scalar_multiple(weight) is None else None
