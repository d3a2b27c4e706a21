"""Finds the derived equation that a wrong claim was probably meant to be."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from fractions import Fraction

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Monomial, Poly, letters_in
from symsvd._prove.matching import core
from symsvd._record import Derived
from symsvd._symbolic.field import atoms_of


def near_miss(goal: Poly, derived: Iterable[Derived], unknowns: Collection[Letter]) -> tuple[str, Derived] | None:
    """How the goal differs from the nearest equation, if only by a sign, a factor or a transpose."""
    found = []
    for equation in derived:
        for own in (equation.fact.poly, equation.fact.poly.T):
            if goal and (difference := _difference(goal, own, unknowns)):
                found.append((difference, equation))
    order = ("a sign", "a factor", "a transpose or the order of factors", "a diagonal factor")
    return min(found, key=lambda item: order.index(item[0]), default=None)


def _difference(goal: Poly, known: Poly, unknowns: Collection[Letter]) -> str | None:
    free = {a for a in atoms_of(goal, known) if polys.is_size(a) or (a[0].is_scalar and a[0] not in unknowns)}

    def skeleton(poly: Poly, with_diagonals: bool) -> Counter[tuple[Letter, ...]]:
        kept = (
            [x.base for x in letters_in(core(monomial, free)) if with_diagonals or x.kind != "diagonal"]
            for monomial in poly.terms
        )
        return Counter(tuple(sorted(letters)) for letters in kept)

    def by_core(poly: Poly) -> dict[Monomial, tuple[Monomial, Fraction]]:
        return {core(monomial, free): (monomial, c) for monomial, c in poly.terms.items()}

    if skeleton(goal, False) != skeleton(known, False):
        return None
    if skeleton(goal, True) != skeleton(known, True):
        return "a diagonal factor"
    own, other = by_core(goal), by_core(known)
    if own.keys() != other.keys():
        return "a transpose or the order of factors"
    ratios = {
        Poly("1", "1", [((own[key][0][0], ()), own[key][1])]) * polys.reciprocal(Poly(*known.shape, [other[key]]))
        for key in own
    }
    if len(ratios) == 1:
        return None
    first = next(iter(ratios))
    return "a sign" if ratios == {first, -first} else "a factor"
