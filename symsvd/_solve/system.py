"""The dual's rows as block matrices, which is the structure that the numeric routines choose by."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, letter, product, total
from symsvd._errors import SolverError
from symsvd._prove.coefficients import by_power

Blocks = list[list[Poly]]


class LinearSystem(NamedTuple):
    """`blocks` times the unknowns, some of them transposed, is `right`."""

    unknowns: list[Letter]
    blocks: Blocks
    right: list[Poly]


def linear_system(rows: dict[Letter, Poly]) -> LinearSystem | None:
    """None if the unknowns are multiplied from both sides, or stand in traces."""
    first = next(iter(rows))
    for cols in dict.fromkeys((first.cols, first.rows)):
        unknowns = [x if x.cols == cols else x.T for x in rows]
        oriented = [row if row.cols == cols else row.T for row in rows.values()]
        if {x.cols for x in unknowns} | {row.cols for row in oriented} == {cols} and (
            blocks := _blocks(oriented, unknowns)
        ):
            return LinearSystem(unknowns, blocks, [polys.with_letters(row, rows) - row for row in oriented])
    return None


def _blocks(rows: list[Poly], unknowns: list[Letter]) -> Blocks | None:
    blocks: Blocks = []
    for row in rows:
        blocks.append([])
        present = row.letters()
        for x in unknowns:
            parts = polys.linear_parts(row, x.base) if x.base in present else []
            if (
                parts is None
                or parts[1:]
                or (parts and (parts[0].x != x or parts[0].right != polys.word_poly((), x.cols)))
            ):
                return None
            blocks[-1].append(parts[0].left if parts else Poly(row.rows, x.rows))
    return blocks


def uncentred(rows: dict[Letter, Poly], x: Letter, h: Letter, eigenvalue: Letter) -> dict[Letter, Poly] | None:
    """The rows without the centring matrix H beside x, if the row of x is H (…) - lambda x.

    For lambda other than 0, that is the same as a border of ones, which loses fewer digits and is faster.
    """
    centred = polys.part(rows[x], lambda monomial: monomial[1][:1] == (h,))
    plain = polys.only_monomial(rows[x] - centred)
    if not centred or plain is None or plain[1:] != ((((eigenvalue,), 1),), (x,)):
        return None
    bare = Poly(*centred.shape, (((atoms, word[1:]), c) for (atoms, word), c in centred.terms.items()))
    return {
        z: Poly(*row.shape, (((a, (*w[:-2], x) if w[-2:] == (h, x) else w), c) for (a, w), c in row.terms.items()))
        for z, row in (rows | {x: rows[x] - centred + bare}).items()
    }


def linearised(rows: dict[Letter, Poly], eigenvalue: Letter) -> tuple[dict[Letter, Poly], list[Letter]]:
    """Rows that are linear in lambda, by naming lambda z, lambda^2 z and so on. Also the z behind each unknown."""
    highest = max(max(by_power(row, (eigenvalue,)), default=0) for row in rows.values())
    powers = [{x: letter(f"{x.name}#{n}", x.rows, x.cols) if n else x for x in rows} for n in range(max(highest, 1))]
    scale, result = product(eigenvalue), {}
    for x, row in rows.items():
        parts = [
            scale * polys.substitute(part, {z: product(own) for z, own in powers[n - 1].items()}) if n else part
            for n, part in by_power(row, (eigenvalue,)).items()
        ]
        result[x] = total(row.shape, parts)
    for lower, higher in pairwise(powers):
        result |= {higher[x]: product(higher[x]) - scale * product(lower[x]) for x in rows}
    return result, list(rows) * len(powers)


def pencil(rows: dict[Letter, Poly], eigenvalue: Letter) -> tuple[Blocks, Blocks]:
    """A and B of A z = lambda B z."""
    if matrix := next((x for x in rows if x.cols != ONE), None):
        raise SolverError(
            f"every column of {matrix.name} solves the same eigenproblem; "
            "make the parameter a diagonal matrix, or the variable a vector"
        )
    powers = [by_power(row, (eigenvalue,)) for row in rows.values()]
    if any(set(own) - {0, 1} for own in powers):
        raise SolverError(f"the dual is not linear in {eigenvalue.name}")
    zeros = [polys.zero_like(row) for row in rows.values()]
    a = _blocks([own.get(0, zero) for own, zero in zip(powers, zeros, strict=True)], list(rows))
    b = _blocks([-own.get(1, zero) for own, zero in zip(powers, zeros, strict=True)], list(rows))
    if a is None or b is None or not polys.is_homogeneous(rows.values(), rows):
        raise SolverError("the dual has no block form that a routine solves")
    return a, b
