"""A solver's system as rows of blocks for each member, where its unknowns or its constraints are families."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.spaces import ONE, Member
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._derive.blocks import couplings
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._record import Coupling, LinearBlocks, PencilRows, Rows


class CoupledRow(NamedTuple):
    """The couplings plus the constant. In an eigenproblem they equal the eigenvalue times `scaled`, up to a border."""

    members: tuple[Member, ...]
    couplings: Sequence[Coupling]
    constant: Poly
    scaled: Sequence[Coupling] = ()
    normals: Sequence[Poly] = ()


def has_member_rows(recipe: Recipe) -> bool:
    system = recipe.system
    if isinstance(system, Minimisation):
        return any(x.members for x in system.slopes) or any(own.members for own in system.restrictions)
    return isinstance(system, PencilRows) or (isinstance(system, Rows) and any(x.members for x in system.polys))


def oriented_unknowns(recipe: Recipe) -> tuple[Letter, ...]:
    """As the blocks multiply them: in a linear system, some are transposed to have the columns of the first."""
    system = recipe.system
    if isinstance(system, LinearBlocks | PencilRows):
        return system.unknowns
    if isinstance(system, Rows) and has_member_rows(recipe):
        return tuple(x if x.cols == recipe.unknowns[0].cols else x.T for x in recipe.unknowns)
    return recipe.unknowns


def member_rows(recipe: Recipe, unknowns: Sequence[Letter]) -> Iterator[CoupledRow]:
    system, plain, cols = recipe.system, [x.base for x in unknowns], unknowns[0].cols

    def coupled(members: tuple[Member, ...], row: Poly) -> CoupledRow:
        row = row if row.cols == cols else row.T
        found = couplings(recipe.scope, row, members, unknowns) if row.cols == cols else None
        if found is None:
            raise SolverError("there is no solver: the equations of the members have no block form")
        return CoupledRow(members, found, row - polys.with_letters(row, plain))

    if isinstance(system, Minimisation):
        if system.is_curved or cols != ONE:
            raise SolverError("there is no solver: a program in families takes vectors and linear constraints")
        yield from (coupled(x.members, slope) for x, slope in system.slopes.items())
        yield from (coupled(own.members, own.poly) for own in system.restrictions)
    elif isinstance(system, Rows):
        yield from (coupled(x.members, row) for x, row in system.polys.items())
    else:
        assert isinstance(system, PencilRows) and recipe.spectrum
        for x, a, b, normals in zip(unknowns, system.a, system.b, recipe.spectrum.borders, strict=True):
            yield coupled(x.members, a)._replace(scaled=coupled(x.members, b).couplings, normals=normals)
