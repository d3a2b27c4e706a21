"""Finds the derived equation that a wrong claim was probably meant to be. It is a hint, and proves nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from enum import Enum

from symsvd._checker.algebra import Poly, scalars
from symsvd._checker.letters import Letter, Monomial, Word, letters_in
from symsvd._checker.members import opened
from symsvd._judge.findings import NearMiss
from symsvd._model import polynomials as polys
from symsvd._model.matching import summand, without_coefficients
from symsvd._record import Derived


class _Slip(Enum):
    """The ways in which a claim may differ from an equation, from the smallest, in the words that a reader sees."""

    SIGN = "a sign"
    FACTOR = "a factor"
    ORDER = "a transpose or the order of factors"
    DIAGONAL = "a diagonal factor"


def find_near_miss(goal: Poly, equations: Iterable[Derived], unknowns: Collection[Letter]) -> NearMiss | None:
    """Find the first equation that differs least from `goal = 0`, if only by a sign, a factor or a transpose."""
    if not goal:
        return None
    first_by_slip: dict[_Slip, Derived] = {}
    for equation in equations:
        for row in (equation.fact.poly, equation.fact.poly.T):
            if slip := _slip_between(goal, row, unknowns):
                first_by_slip.setdefault(slip, equation)
    for slip in _Slip:
        if slip in first_by_slip:
            return NearMiss(slip.value, first_by_slip[slip])
    return None


def _slip_between(goal: Poly, row: Poly, unknowns: Collection[Letter]) -> _Slip | None:
    """Name the difference between two rows. Return None if they are unrelated, or are multiples of each other."""
    known = _known_scalars([goal, row], unknowns)
    if _skeleton(goal, known, with_diagonals=False) != _skeleton(row, known, with_diagonals=False):
        return None
    if _skeleton(goal, known, with_diagonals=True) != _skeleton(row, known, with_diagonals=True):
        return _Slip.DIAGONAL
    goal_scalars = _scalars_by_core(goal, known)
    row_scalars = _scalars_by_core(row, known)
    if goal_scalars.keys() != row_scalars.keys():
        return _Slip.ORDER
    ratios = {scalar * polys.reciprocal(row_scalars[term]) for term, scalar in goal_scalars.items()}
    if len(ratios) == 1:
        return None
    ratio = next(iter(ratios))
    return _Slip.SIGN if ratios == {ratio, -ratio} else _Slip.FACTOR


def _known_scalars(rows: list[Poly], unknowns: Collection[Letter]) -> set[Word]:
    """Collect the atoms that are sizes or known scalars, also inside sums over members."""
    atoms = polys.atoms_of(*(body for row in rows for _, body in opened(row)))
    return {
        atom for atom in atoms if polys.is_size(atom) or (atom[0].is_scalar and not polys.is_one_of(atom[0], unknowns))
    }


def _skeleton(row: Poly, known: set[Word], with_diagonals: bool) -> Counter[tuple[Letter, ...]]:
    """Reduce each term to the sorted tuple of its letters, and count how often each tuple occurs.

    That ignores numbers, the atoms in `known`, transposes, the order of factors and sums over members. Diagonal letters
    are left out too, unless `with_diagonals` is set. For example, 2 gamma A'B x - B A x gives {(A, B, x): 2}.
    """
    counts: Counter[tuple[Letter, ...]] = Counter()
    for monomial in row.terms:
        _members, inside_sums = summand(monomial)
        letters = [
            letter.base
            for letter in letters_in(without_coefficients(inside_sums, known))
            if with_diagonals or not letter.is_diagonal
        ]
        counts[tuple(sorted(letters))] += 1
    return counts


def _scalars_by_core(row: Poly, known: set[Word]) -> dict[Monomial, Poly]:
    """Map each term's core, which is the term without its number and known scalars, to its whole scalar part.

    For example, 2 gamma A x gives {A x: 2 gamma}.
    """
    by_core = {}
    for monomial, coefficient in row.terms.items():
        _members, inside_sums = summand(monomial)
        atoms, _word = inside_sums
        by_core[without_coefficients(inside_sums, known)] = scalars(atoms, coefficient)
    return by_core
