"""Writes out a plan with families for given numbers of members. What is left is a plan like any other."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph

from symsvd._checker.spaces import Key, Member, Space, members_of_key, renamed_key
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.combined import with_kernels_added
from symsvd._numeric.operators import zeros
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.members import Counts, Numbering, formula_at, members_among, numbered_keys, numberings
from symsvd._numeric.runtime.plan import (
    Eigenvalue,
    Formula,
    KernelAtNewPoints,
    KernelUse,
    Known,
    MemberBlock,
    MemberRow,
    Move,
    Output,
    Plan,
    ProgramRow,
    Requirement,
    Shift,
)

_MOST_BLOCKS = 250_000


def write_out(plan: Plan, counts: Counts) -> Plan:
    """Make a plan without families, which has an entry for each member wherever this one has one for all."""

    def for_each_member(entries: Mapping[Key, Any]) -> Iterator[tuple[Key, Any, Numbering]]:
        _limit_blocks(entries, counts)
        for key, entry in entries.items():
            for numbering in numberings(members_of_key(key), counts):
                yield renamed_key(key, numbering), entry, numbering

    formulas = {key: formula_at(formula, numbering) for key, formula, numbering in for_each_member(plan.formulas)}
    for key, term, numbering in for_each_member(plan.sums):
        formulas[key] = Formula(numbered_keys([term], counts, numbering), _sum_of_terms)
    results = {
        key: (_size_at(rows, numbering), _size_at(cols, numbering))
        for key, (rows, cols), numbering in for_each_member(plan.results)
    }
    written = plan._replace(
        known={key: _known_at(known, numbering) for key, known, numbering in for_each_member(plan.known)},
        formulas=formulas,
        kernels={key: _kernel_use_at(use, counts, numbering) for key, use, numbering in for_each_member(plan.kernels)},
        shifts=tuple(numbered for shift in plan.shifts for numbered in _written_shifts(shift, counts)),
        requirements=_written_requirements(plan.requirements, counts),
        unknowns={key: is_transposed for key, is_transposed, _ in for_each_member(plan.unknowns)},
        results=results,
        outputs={model: _written_output(output, counts) for model, output in plan.outputs.items()},
        eigenvalue=plan.eigenvalue and _written_eigenvalue(plan.eigenvalue, counts),
        program=plan.program and plan.program._replace(pivots=_written_requirements(plan.program.pivots, counts)),
        families={},
        sums={},
        rows=(),
    )
    return _with_systems(written, list(_written_rows(plan, counts))) if plan.rows else written


def _limit_blocks(keys: Iterable[Key], counts: Counts) -> None:
    for key in keys:
        if math.prod(counts[member.last] for member in set(members_of_key(key))) > _MOST_BLOCKS:
            raise SolverError(f"with so many members, the blocks pass the limit of {_MOST_BLOCKS:,}")


def _sum_of_terms(*terms: Any) -> Any:
    if isinstance(terms[0], Operator):
        products = [product for term in terms for product in term.terms]
        return with_kernels_added(Operator(terms[0].shape, products))
    return functools.reduce(np.add, terms)


def _size_at(size: Space, numbering: Numbering) -> Space:
    """Number the members in a size, so that d_v becomes d_1."""
    return _renamed_size(size, tuple(numbering.items())) if size.members else size


@functools.lru_cache(maxsize=4096)
def _renamed_size(size: Space, renaming: tuple[tuple[Member, Member], ...]) -> Space:
    """Rename the members of a size. Without the cache, this would be a tenth of the time of a small solve."""
    return size.renamed(dict(renaming))


def _known_at(known: Known, numbering: Numbering) -> Known:
    return known._replace(rows=_size_at(known.rows, numbering), cols=known.cols and _size_at(known.cols, numbering))


def _kernel_use_at(use: KernelUse, counts: Counts, numbering: Numbering) -> KernelUse:
    row_points, column_points = (renamed_key(points, numbering) for points in use.points)
    return KernelUse(
        points=(row_points, column_points),
        replaces=numbered_keys(use.replaces, counts, numbering),
        maps=tuple(renamed_key(feature_map, numbering) for feature_map in use.maps),
        stacks=tuple(renamed_key(stack, numbering) for stack in use.stacks),
    )


def _written_eigenvalue(eigenvalue: Eigenvalue, counts: Counts) -> Eigenvalue:
    biases = numbered_keys(eigenvalue.biases, counts)
    return eigenvalue._replace(biases=biases, normed=numbered_keys(eigenvalue.normed, counts))


def _written_shifts(shift: Shift, counts: Counts) -> Iterator[Shift]:
    """Yield a shift for each member that has an offset to itself."""
    moves_by_offset: dict[Key, list[Move]] = {}
    for move in shift.moves:
        for numbering in numberings(members_among([move.offset, move.variable, *move.change.needs]), counts):
            offset = renamed_key(move.offset, numbering)
            written = Move(offset, renamed_key(move.variable, numbering), formula_at(move.change, numbering))
            moves_by_offset.setdefault(offset, []).append(written)
    for numbering in numberings(members_of_key(shift.offset), counts):
        offset = renamed_key(shift.offset, numbering)
        yield shift._replace(
            offset=offset,
            stacks=numbered_keys(shift.stacks, counts, numbering),
            new_stacks=numbered_keys(shift.new_stacks, counts, numbering),
            moves=tuple(moves_by_offset.get(offset, ())),
        )


def _written_requirements(requirements: Iterable[Requirement], counts: Counts) -> tuple[Requirement, ...]:
    """Repeat each requirement for each of its members, with a text that says which those are."""
    written = []
    for requirement in requirements:
        for numbering in numberings(members_among(requirement.sides.needs), counts):
            which = " and ".join(f"{member.name} = {numbered.name}" for member, numbered in numbering.items())
            text = f"{requirement.text} for {which}" if which else requirement.text
            written.append(requirement._replace(text=text, sides=formula_at(requirement.sides, numbering)))
    return tuple(written)


def _written_output(output: Output, counts: Counts) -> Output:
    """Write out a model. A family of models becomes one model, with the values of its members side by side."""
    arguments = {}
    for argument, key in output.arguments.items():
        for numbering in numberings(members_of_key(key), counts):
            arguments[renamed_key(argument, numbering)] = renamed_key(key, numbering)
    new_kernels = {}
    for key, new in output.new_kernels.items():
        for numbering in numberings(members_among([key, new.kernel]), counts):
            kernel, points, stack = (renamed_key(part, numbering) for part in (new.kernel, new.points, new.stack))
            new_kernels[renamed_key(key, numbering)] = KernelAtNewPoints(kernel, new.side, points, stack)
    written = output._replace(arguments=arguments, points=numbered_keys(output.points, counts), new_kernels=new_kernels)
    if not output.members:
        return written
    each_member = list(numberings(output.members, counts))
    forms = tuple(_joined_formulas([formula_at(form, numbering) for numbering in each_member]) for form in output.forms)
    return written._replace(forms=forms, takes_all_solutions=False, is_scalar=False, members=())


def _joined_formulas(formulas: Sequence[Formula]) -> Formula:
    """Make one formula that puts the values of several side by side."""
    needs = tuple(dict.fromkeys(key for formula in formulas for key in formula.needs))

    def joined(*arguments: Any) -> Array:
        values = dict(zip(needs, arguments, strict=True))
        return np.hstack([formula.function(*(values[key] for key in formula.needs)) for formula in formulas])

    return Formula(needs, joined)


class _WrittenRow(NamedTuple):
    """One member's row of the system. It belongs to an unknown, or else it is a constraint of a program."""

    owner: Key | ProgramRow
    row: MemberRow


def _written_rows(plan: Plan, counts: Counts) -> Iterator[_WrittenRow]:
    """Yield each row of the system once for each numbering of its members."""
    owners: list[Key | ProgramRow] = list(plan.unknowns)
    if plan.program:
        owners += plan.program.rows
    for owner, row in zip(owners, plan.rows, strict=True):
        for numbering in numberings(row.members, counts):
            written = MemberRow(
                members=(),
                blocks=_written_blocks(row.blocks, counts, numbering),
                constant=renamed_key(row.constant, numbering),
                scaled=_written_blocks(row.scaled, counts, numbering),
                border=row.border and renamed_key(row.border, numbering),
            )
            if isinstance(owner, ProgramRow):
                multiplier = owner.multiplier and renamed_key(owner.multiplier, numbering)
                yield _WrittenRow(owner._replace(multiplier=multiplier), written)
            else:
                yield _WrittenRow(renamed_key(owner, numbering), written)


def _written_blocks(blocks: Iterable[MemberBlock], counts: Counts, of_the_row: Numbering) -> tuple[MemberBlock, ...]:
    """Repeat each block for each member of its unknown that the row's numbering leaves open."""
    return tuple(
        MemberBlock(renamed_key(block.unknown, numbering), renamed_key(block.value, numbering))
        for block in blocks
        for numbering in numberings(members_of_key(block.unknown), counts, of_the_row)
    )


def _with_systems(plan: Plan, rows: list[_WrittenRow]) -> Plan:
    """Give a plan its systems. Rows that share no unknown are solved apart, unless they share an eigenvalue."""
    if plan.eigenvalue:
        return _with_system(plan, rows)
    # The row of each unknown has that unknown's position.
    positions = {key: position for position, key in enumerate(plan.unknowns)}
    edges = [(at, positions[block.unknown]) for at, written in enumerate(rows) for block in written.row.blocks]
    graph = scipy.sparse.coo_array((np.ones(len(edges)), tuple(np.transpose(edges))), shape=(len(rows), len(rows)))
    _, components = scipy.sparse.csgraph.connected_components(graph)
    groups: dict[int, list[_WrittenRow]] = {}
    for component, written in zip(components.tolist(), rows, strict=True):
        groups.setdefault(component, []).append(written)
    return plan._replace(parts=tuple(_with_system(plan, group) for group in groups.values()))


def _with_system(plan: Plan, rows: list[_WrittenRow]) -> Plan:
    """Make the plan whose system is just these rows."""
    unknowns = [written.owner for written in rows if not isinstance(written.owner, ProgramRow)]
    constraints = tuple(written.owner for written in rows if isinstance(written.owner, ProgramRow))
    if len(rows) * len(unknowns) > _MOST_BLOCKS:
        raise SolverError(f"with so many coupled members, the blocks pass the limit of {_MOST_BLOCKS:,}")
    return plan._replace(
        unknowns={key: plan.unknowns[key] for key in unknowns},
        system=_system_formula(plan, unknowns, [written.row for written in rows]),
        program=plan.program and plan.program._replace(rows=constraints),
    )


def _system_formula(plan: Plan, unknowns: list[Key], rows: list[MemberRow]) -> Formula:
    """Make a formula that assembles the rows, and returns what the system of a plan without families would."""
    keys = [block.value for row in rows for block in (*row.blocks, *row.scaled)]
    for row in rows:
        keys += [row.constant, row.border] if row.border else [row.constant]
    needs = tuple(dict.fromkeys(keys))

    def system(*arguments: Any) -> list[Any]:
        values = dict(zip(needs, arguments, strict=True))
        constants = [values[row.constant] for row in rows]
        heights = [len(constant) for constant in constants]

        def block_row(blocks: Iterable[MemberBlock], height: int) -> list[Operator]:
            # The rows of the unknowns come first, and each is as high as its unknown.
            cells = {unknown: zeros(height, width) for unknown, width in zip(unknowns, heights, strict=False)}
            for block in blocks:
                cells[block.unknown] += values[block.value]
            return list(cells.values())

        grid = [block_row(row.blocks, height) for row, height in zip(rows, heights, strict=True)]
        if plan.eigenvalue:
            scaled = [block_row(row.scaled, height) for row, height in zip(rows, heights, strict=True)]
            return [grid, scaled, [values[row.border] if row.border else None for row in rows]]
        if plan.program:
            return [grid, constants, [constant.shape for constant in constants[: len(unknowns)]]]
        return [grid, [-constant for constant in constants], None]

    return Formula(needs, system)
