"""Makes the formula that gives a plan's system, or the rows that stand for it where the unknowns are families.

What the formula returns depends on the kind of dual:

- a linear system: its blocks, its right sides, and None or the shapes of unknowns that share one block;
- an eigenproblem A z = lambda B z: the blocks of A, those of B, and the borders;
- a program: the linear part of its slopes and constraints, their constants, and the shapes of the unknowns;
- a program with quadratic constraints: a function for the slopes, one for the slacks, and those shapes.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import ONE, Key
from symsvd._codegen.recipe.member_rows import member_rows
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.dialects import OperatorPrinter
from symsvd._codegen.solver.formulas import Formulas
from symsvd._codegen.solver.printer import Closure, Routine
from symsvd._derive.blocks import blocks_of
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.functions.base import Expr
from symsvd._numeric.runtime.plan import Formula, MemberBlock, MemberRow
from symsvd._record import Blocks, LinearBlocks, PencilBlocks, Rows


def system_formula(recipe: Recipe, formulas: Formulas, solved_for: Collection[Letter]) -> Formula:
    """Make the formula of a system whose unknowns are no families. `solved_for` are all that a solution reports."""
    system = recipe.system
    if isinstance(system, Minimisation):
        return _program_formula(system, formulas, solved_for)
    if isinstance(system, Rows):
        return _probed_formula(system, formulas)
    printer = OperatorPrinter()
    if isinstance(system, LinearBlocks):
        blocks = _grid(printer, system.blocks)
        return formulas.make("system", printer, [blocks, list(map(printer.array, system.right)), None])
    assert isinstance(system, PencilBlocks) and recipe.spectrum
    borders = [_border(printer, normals) if normals else None for normals in recipe.spectrum.borders]
    return formulas.make("pencil", printer, [_grid(printer, system.a), _grid(printer, system.b), borders])


def _probed_formula(system: Rows, formulas: Formulas) -> Formula:
    """Make the formula of linear equations with no block form. The runtime finds their matrix by probing them."""
    unknowns = tuple(system.polys)
    rows = list(system.polys.values())
    _refuse_hidden_unknowns(rows, unknowns)
    printer = OperatorPrinter(formulas.results)
    linear_parts = [polys.with_letters(row, unknowns) for row in rows]
    constants = _constants(printer, rows, linear_parts)
    equations = _function(printer, unknowns, linear_parts)
    return formulas.make("system", printer, Routine("probed", equations, constants, _shapes(printer, unknowns)))


def _program_formula(program: Minimisation, formulas: Formulas, solved_for: Collection[Letter]) -> Formula:
    """Give the slopes and the restrictions as blocks and constants where they have those, and else as functions."""
    unknowns = tuple(program.slopes)
    slacks = [restriction.poly for restriction in program.restrictions]
    rows = [*program.slopes.values(), *slacks]
    linear_parts = [polys.with_letters(row, unknowns) for row in rows]
    may_have_blocks = not program.has_quadratic_constraints and all(row.cols == ONE for row in rows)
    blocks = blocks_of(linear_parts, unknowns) if may_have_blocks else None
    if blocks:
        printer = OperatorPrinter()
    else:
        _refuse_hidden_unknowns(rows, solved_for)
        printer = OperatorPrinter({*formulas.results, *(unknown.name for unknown in unknowns)})
    shapes = _shapes(printer, unknowns)
    if program.has_quadratic_constraints:
        multipliers = [restriction.multiplier for restriction in program.restrictions if restriction.multiplier]
        slopes = _function(printer, [*unknowns, *multipliers], program.slopes.values())
        return formulas.make("program", printer, [slopes, _function(printer, unknowns, slacks), shapes])
    constants = _constants(printer, rows, linear_parts)
    linear_part = _grid(printer, blocks) if blocks else _function(printer, unknowns, linear_parts)
    return formulas.make("program", printer, [linear_part, constants, shapes])


def _refuse_hidden_unknowns(rows: Iterable[Poly], unknowns: Collection[Letter]) -> None:
    """Refuse an unknown inside a function's value. A probe changes the unknowns, and nothing computed from them."""
    letters = (letter for row in rows for letter in row.letters())
    hidden = sorted(polys.dependencies_among(unknowns, (letter for letter in letters if letter.definition)))
    if hidden:
        raise SolverError(f"there is no solver: the equations have no block form in {hidden[0].name}")


def _grid(printer: OperatorPrinter, blocks: Blocks) -> list[list[Expr]]:
    return [list(map(printer.block, row)) for row in blocks]


def _border(printer: OperatorPrinter, normals: Iterable[Poly]) -> Expr:
    """Make the expression for a border: one array with its normals side by side."""
    return Routine("side_by_side", *map(printer.array, normals))


def _constants(printer: OperatorPrinter, rows: Iterable[Poly], linear_parts: Iterable[Poly]) -> list[Expr]:
    """Make an array of what each row has besides its linear part."""
    return [printer.array(row - linear) for row, linear in zip(rows, linear_parts, strict=True)]


def _function(printer: OperatorPrinter, parameters: Iterable[Letter], values: Iterable[Poly]) -> Expr:
    """Make a lambda that takes the parameters, and returns the values as a list of arrays."""
    return Closure("", list(map(printer.symbol, parameters)), list(map(printer.array, values)))


def _shapes(printer: OperatorPrinter, unknowns: Iterable[Letter]) -> list[list[Expr]]:
    return [list(map(printer.dimension, unknown.shape)) for unknown in unknowns]


def rows_for_members(recipe: Recipe, formulas: Formulas, unknowns: Sequence[Letter]) -> tuple[MemberRow, ...]:
    """Give each block of a system with families a formula, from which the runtime assembles the system."""

    def block(unknown: Letter, value: Poly) -> MemberBlock:
        printer = OperatorPrinter()
        return MemberBlock(unknown.key, formulas.add_with_new_key("block", printer, printer.block(value), [value]))

    def constant(value: Poly) -> Key:
        printer = OperatorPrinter()
        return formulas.add_with_new_key("constant", printer, printer.array(value), [value])

    def border(normals: Sequence[Poly]) -> Key:
        printer = OperatorPrinter()
        return formulas.add_with_new_key("border", printer, _border(printer, normals), normals)

    return tuple(
        MemberRow(
            members=row.members,
            blocks=tuple(block(*coupling) for coupling in row.couplings),
            constant=constant(row.constant),
            scaled=tuple(block(*coupling) for coupling in row.scaled),
            border=border(row.normals) if row.normals else None,
        )
        for row in member_rows(recipe, unknowns)
    )
