"""Solves for several unknowns at once, where only scalars couple them."""

from __future__ import annotations

from typing import NamedTuple

from symsvd._checker.algebra import Letter, Monomial, Poly, merged, product, scalars, total, word_poly
from symsvd._checker.members import has_sum, members_of, summed_over
from symsvd._checker.spaces import ONE
from symsvd._derive.workbench import Workbench
from symsvd._model import polynomials as polys
from symsvd._model.matching import core
from symsvd._model.polynomials import atoms_of
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._search.proofs.field import Element, ScalarField


class JointSolution(NamedTuple):
    values: dict[Letter, Poly]
    divisor: Poly


def solve_together(bench: Workbench, rows: list[Poly], unknowns: list[Letter]) -> JointSolution | None:
    """The value of each unknown, with its fractions cancelled; and what solving divides by."""
    matrix = [[scale for x in unknowns if (scale := _coefficient(row, x)) is not None] for row in rows]
    if any(len(scales) < len(unknowns) for scales in matrix):
        return None
    rests = [polys.with_letters(row, unknowns) - row for row in rows]
    every = bench.scope.letters(*UNKNOWN_ROLES)
    known = {atom for atom in atoms_of(*rests) if not any(x.base in every for x in atom)}
    known |= atoms_of(*(scale for scales in matrix for scale in scales))
    field = ScalarField(known)
    inverse = field.inverse([[field.element(scale) for scale in scales] for scales in matrix])
    if inverse is None:
        return None
    values, divisor = {}, field.field.ring.one
    for x, weights in zip(unknowns, inverse, strict=True):
        sums: dict[Monomial, Element] = {}
        for weight, rest in zip(weights, rests, strict=True):
            divisor = divisor.lcm(weight.denom)
            for monomial, coefficient in rest.terms.items():
                scale = field.monomial(tuple(item for item in monomial[0] if item[0] in known), coefficient)
                key = core(monomial, known)
                sums[key] = weight * scale + sums.get(key, 0)
        parts = (
            field.poly(own.numer) * bench.inverse(field.poly(own.denom)) * scalars(atoms) * word_poly(word, x.rows)
            for (atoms, word), own in sums.items()
            if own
        )
        values[x] = total((x.rows, x.cols), parts)
    return JointSolution(values, field.poly(divisor))


def _coefficient(row: Poly, x: Letter) -> Poly | None:
    """c, if the row's terms in x are c x for a scalar c."""
    own = polys.with_letters(row, {x})
    if not own:
        return Poly(ONE, ONE)
    left = polys.left_factor(own, x)
    return polys.scalar_multiple(left) if left else None


def solve_across_members(bench: Workbench, row: Poly, x: Letter) -> tuple[Poly, list[Poly]] | None:
    """x_v, if the row is c x_v + d sum_u x_u - r_v for scalars c and d; and what solving divides by."""
    if len(x.members) != 1:
        return None
    [member], whole = x.members, polys.with_letters(row, {x})
    sums = polys.part(whole, has_sum)
    if not sums or x.rows.members or x.cols.members:
        return None
    own, shared = _coefficient(whole - sums, x), _ratio(sums, summed_over(product(x), [member]))
    if not (own and shared) or members_of(own + shared):
        return None
    rest, together = whole - row, own + polys.size(member.last) * shared
    if not together:
        return None
    mean = shared * bench.inverse(together) * summed_over(rest, [member])
    return bench.inverse(own) * (rest - mean), [own, together]


def _ratio(poly: Poly, term: Poly) -> Poly | None:
    """The scalar c, if the polynomial is c times the one term."""
    [(atoms, _)] = term.terms
    ratio = Poly(ONE, ONE, (((merged(own, polys.inverted(atoms)), ()), c) for (own, _), c in poly.terms.items()))
    return ratio if ratio * term == poly else None
