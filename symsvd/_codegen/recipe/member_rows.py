"""Writes a solver's system as rows of blocks for each member, where its unknowns or its constraints are families."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import ONE, Member
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._derive.blocks import couplings
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.scope import Scope
from symsvd._record import Coupling, LinearBlocks, PencilRows, Rows


class CoupledRow(NamedTuple):
    """A block row that stands once for each of `members`. It is the sum of its couplings and its constant.

    A coupling is a block times one unknown. In an eigenproblem, the row equals the eigenvalue times the couplings in
    `scaled`, up to the borders with these normals.
    """

    members: tuple[Member, ...]
    couplings: Sequence[Coupling]
    constant: Poly
    scaled: Sequence[Coupling] = ()
    normals: Sequence[Poly] = ()


def has_member_rows(recipe: Recipe) -> bool:
    """Tell whether an unknown or a constraint of the recipe's system is a family."""
    system = recipe.system
    if isinstance(system, Minimisation):
        has_family_of_unknowns = any(unknown.members for unknown in system.slopes)
        return has_family_of_unknowns or any(restriction.members for restriction in system.restrictions)
    if isinstance(system, Rows):
        return any(unknown.members for unknown in system.polys)
    return isinstance(system, PencilRows)


def oriented_unknowns(recipe: Recipe) -> tuple[Letter, ...]:
    """List the unknowns as the blocks multiply them. In a linear system, some are transposed to match the first."""
    system = recipe.system
    if isinstance(system, LinearBlocks | PencilRows):
        return system.unknowns
    if isinstance(system, Rows) and has_member_rows(recipe):
        cols = recipe.unknowns[0].cols
        return tuple(unknown if unknown.cols == cols else unknown.T for unknown in recipe.unknowns)
    return recipe.unknowns


def member_rows(recipe: Recipe, unknowns: Sequence[Letter]) -> Iterator[CoupledRow]:
    """Yield the row of each unknown, and then, in a quadratic program, the row of each constraint."""
    system = recipe.system
    coupled_row = partial(_coupled_row, recipe.scope, unknowns)
    if isinstance(system, Minimisation):
        if system.has_quadratic_constraints or unknowns[0].cols != ONE:
            raise SolverError("there is no solver: a program in families takes vectors and linear constraints")
        for unknown, slope in system.slopes.items():
            yield coupled_row(unknown.members, slope)
        for restriction in system.restrictions:
            yield coupled_row(restriction.members, restriction.poly)
    elif isinstance(system, Rows):
        for unknown, row in system.polys.items():
            yield coupled_row(unknown.members, row)
    else:
        assert isinstance(system, PencilRows) and recipe.spectrum
        for unknown, left, right, normals in zip(unknowns, system.a, system.b, recipe.spectrum.borders, strict=True):
            left_row = coupled_row(unknown.members, left)
            right_row = coupled_row(unknown.members, right)
            yield left_row._replace(scaled=right_row.couplings, normals=normals)


def _coupled_row(scope: Scope, unknowns: Sequence[Letter], members: tuple[Member, ...], row: Poly) -> CoupledRow:
    """Split a row into couplings and a constant, after transposing it if its columns are not those of the unknowns."""
    cols = unknowns[0].cols
    if row.cols != cols:
        row = row.T
    row_couplings = couplings(scope, row, members, unknowns) if row.cols == cols else None
    if row_couplings is None:
        raise SolverError("there is no solver: the equations of the members have no block form")
    constant = row - polys.with_letters(row, [unknown.base for unknown in unknowns])
    return CoupledRow(members, row_couplings, constant)
