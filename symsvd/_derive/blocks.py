"""Writes rows as block matrices. The checker confirms that the blocks multiply out to the rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from symsvd._checker.algebra import Poly, identity, product, total
from symsvd._checker.letters import Letter
from symsvd._checker.members import opened, renamed, renamed_letter, summed_over
from symsvd._checker.spaces import ONE, Member
from symsvd._derive.workbench import confirm
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.scope import Scope
from symsvd._record import Blocks, Coupling, LinearBlocks, PencilBlocks, PencilRows


def linear_blocks(rows: Mapping[Letter, Poly]) -> LinearBlocks | None:
    """Write a linear system in block form, transposing rows and unknowns so that all have the same columns.

    Return None if the unknowns are multiplied from both sides, or stand in traces.
    """
    first = next(iter(rows))
    for columns in dict.fromkeys((first.cols, first.rows)):
        unknowns = tuple(unknown if unknown.cols == columns else unknown.T for unknown in rows)
        oriented = [row if row.cols == columns else row.T for row in rows.values()]
        if any(unknown.cols != columns for unknown in unknowns) or any(row.cols != columns for row in oriented):
            continue
        left_sides = [polys.with_letters(row, rows) for row in oriented]
        if blocks := blocks_of(left_sides, unknowns):
            right_sides = tuple(left - row for left, row in zip(left_sides, oriented, strict=True))
            return LinearBlocks(unknowns, blocks, right_sides)
    return None


def pencil_sides(rows: Mapping[Letter, Poly], eigenvalue: Letter) -> PencilRows:
    """Split each row A z - lambda B z into A z and B z. Raise `SolverError` if the rows are not of that form."""
    for unknown in rows:
        if unknown.cols != ONE:
            raise SolverError(f"there is no solver: the eigenproblem couples the columns of {unknown.name}")
    a_rows = []
    b_rows = []
    for row in rows.values():
        by_power = polys.by_power(row, (eigenvalue,))
        if not by_power.keys() <= {0, 1}:
            raise SolverError(f"the dual is not linear in {eigenvalue.name}")
        constant = by_power.get(0, polys.zero_like(row))
        a_rows.append(constant)
        b_rows.append(polys.atom_power((eigenvalue,), -1) * (constant - row))
    return PencilRows(tuple(rows), tuple(a_rows), tuple(b_rows))


def pencil_blocks(rows: Mapping[Letter, Poly], eigenvalue: Letter) -> PencilBlocks:
    """Find the blocks of A and B in the rows A z - lambda B z. Raise `SolverError` if there are none."""
    sides = pencil_sides(rows, eigenvalue)
    a = blocks_of(sides.a, sides.unknowns)
    b = blocks_of(sides.b, sides.unknowns)
    if a is None or b is None:
        raise SolverError("the dual has no block form that a routine solves")
    return PencilBlocks(sides.unknowns, a, b)


def blocks_of(rows: Sequence[Poly], unknowns: tuple[Letter, ...]) -> Blocks | None:
    """Find the block matrix that gives the rows when it multiplies the unknowns. Return None if there is none."""
    matrix = []
    for row in rows:
        blocks = _blocks_of_row(row, unknowns)
        if blocks is None:
            return None
        products = (block * product(unknown) for block, unknown in zip(blocks, unknowns, strict=True) if block)
        confirm("the block form", total(row.shape, products), row)
        matrix.append(blocks)
    return tuple(matrix)


def _blocks_of_row(row: Poly, unknowns: tuple[Letter, ...]) -> tuple[Poly, ...] | None:
    bases = [unknown.base for unknown in unknowns]
    if not polys.is_homogeneous([row], bases):
        return None
    present = polys.factors_among(bases, row)
    blocks = []
    for unknown in unknowns:
        terms = polys.with_letters(row, {unknown.base}) if unknown.base in present else None
        block = _block_before(unknown, terms) if terms else Poly(row.rows, unknown.rows)
        if block is None:
            return None
        blocks.append(block)
    return tuple(blocks)


def couplings(
    scope: Scope, row: Poly, members: Collection[Member], unknowns: Collection[Letter]
) -> list[Coupling] | None:
    """Write a row's terms in the unknowns as blocks times unknowns. Return None if they are not of that form.

    There is such a row for each value of `members`. An unknown that is passed transposed is looked for transposed.
    """
    transposed_names = {unknown.name for unknown in unknowns if unknown.transposed}
    bases = [unknown.base for unknown in unknowns]
    linear_terms = polys.with_letters(row, bases)
    blocks: dict[Letter, Poly] = {}
    for summed_members, summand in opened(linear_terms):
        present = [letter for letter in sorted(summand.letters()) if polys.is_one_of(letter, bases)]
        if not present or not polys.is_homogeneous([summand], bases):
            return None
        unknown = present[0].T if present[0].name in transposed_names else present[0]
        block = _block_before(unknown, summand)
        if block is None:
            return None
        # A sum over the unknown's members stays outside the block, under a name that the row does not use.
        outside = scope.first_members_for(
            dict.fromkeys(member for member in unknown.members if member in summed_members), members
        )
        inside = [member for member in summed_members if member not in outside]
        unknown = renamed_letter(unknown, outside)
        block = summed_over(renamed(block, outside), inside)
        blocks[unknown] = blocks.get(unknown, polys.zero_like(block)) + block
    terms = [
        summed_over(block * product(unknown), sorted(unknown.free - set(members))) for unknown, block in blocks.items()
    ]
    confirm("the block form", total(row.shape, terms), linear_terms)
    return [Coupling(unknown, block) for unknown, block in blocks.items()]


def _block_before(x: Letter, terms: Poly) -> Poly | None:
    """Return L, if the terms are L x. Here x may be the transpose of an unknown."""
    match polys.linear_parts(terms, x.base):
        case [polys.LinearPart(left, middle, right)] if middle == x and right == identity(x.cols):
            return left
    return None
