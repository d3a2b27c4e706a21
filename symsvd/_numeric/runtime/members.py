"""A plan with families, written out for given numbers of members. What is left is a plan like any other."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.combined import with_kernels_added
from symsvd._numeric.operators import zeros
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.plan import (
    Formula,
    KernelUse,
    Known,
    MemberBlock,
    MemberRow,
    Move,
    Output,
    Plan,
    Requirement,
    Restricted,
    Shift,
)

_MEMBER = re.compile(r"@([^:+*@ ]*:[\w#]+)")
_MOST_BLOCKS = 250_000

# How many members there are, by the size that counts them.
Counts = Mapping[str, int]
# A number, such as `2:V`, for each member, such as `v:V`.
Numbering = Mapping[str, str]


def members_among(keys: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(member for key in keys for member in _MEMBER.findall(key)))


def count_of(member: str) -> str:
    return member.partition(":")[2]


def each_member(keys: Iterable[str], counts: Counts, fixed: Numbering | None = None) -> Iterator[Numbering]:
    """Each way to number the members in the keys, beside those that are fixed."""
    fixed = fixed or {}
    members = [member for member in members_among(keys) if member not in fixed]
    choices = ([f"{n + 1}:{count_of(member)}" for n in range(counts[count_of(member)])] for member in members)
    return ({**fixed, **dict(zip(members, choice, strict=True))} for choice in itertools.product(*choices))


def key_at(key: str, numbering: Numbering) -> str:
    return _MEMBER.sub(lambda found: "@" + numbering[found[1]], key) if "@" in key else key


def formula_at(formula: Formula, numbering: Numbering) -> Formula:
    return Formula(tuple(key_at(key, numbering) for key in formula.needs), formula.function)


@contextlib.contextmanager
def members_named() -> Iterator[None]:
    """Messages call the second member of x `x_2`."""
    try:
        yield
    except SolverError as error:
        error.args = (_MEMBER.sub(lambda found: "_" + found[1].partition(":")[0], str(error.args[0])),)
        raise


def written_for(plan: Plan, counts: Counts) -> Plan:
    def numbered(items: Mapping[str, Any]) -> Iterator[tuple[str, Any, Numbering]]:
        if any(math.prod(counts[count_of(own)] for own in members_among([key])) > _MOST_BLOCKS for key in items):
            raise SolverError(f"with so many members, the blocks pass the limit of {_MOST_BLOCKS:,}")
        return ((key_at(key, own), value, own) for key, value in items.items() for own in each_member([key], counts))

    formulas = {key: formula_at(formula, own) for key, formula, own in numbered(plan.formulas)}
    formulas |= {key: Formula(_keys_at([term], counts, own), _total) for key, term, own in numbered(plan.sums)}
    eigenvalue = plan.eigenvalue and plan.eigenvalue._replace(
        biases=_keys_at(plan.eigenvalue.biases, counts, {}), normed=_keys_at(plan.eigenvalue.normed, counts, {})
    )
    whole = plan._replace(
        known={key: _known_at(known, own) for key, known, own in numbered(plan.known)},
        formulas=formulas,
        kernels={key: _kernel_use_at(use, counts, numbering) for key, use, numbering in numbered(plan.kernels)},
        shifts=tuple(written for shift in plan.shifts for written in _shifts_for(shift, counts)),
        requirements=_requirements(plan.requirements, counts),
        unknowns={key: is_transposed for key, is_transposed, _ in numbered(plan.unknowns)},
        results={key: (key_at(rows, own), key_at(cols, own)) for key, (rows, cols), own in numbered(plan.results)},
        outputs={name: _output_for(output, counts) for name, output in plan.outputs.items()},
        eigenvalue=eigenvalue,
        program=plan.program and plan.program._replace(pivots=_requirements(plan.program.pivots, counts)),
        families={},
        sums={},
        rows=(),
    )
    return _with_systems(whole, list(_written_rows(plan, counts))) if plan.rows else whole


def _kernel_use_at(use: KernelUse, counts: Counts, numbering: Numbering) -> KernelUse:
    first, second = (key_at(points, numbering) for points in use.points)
    maps = tuple(key_at(key, numbering) for key in use.maps)
    stacks = tuple(key_at(key, numbering) for key in use.stacks)
    return KernelUse((first, second), _keys_at(use.replaces, counts, numbering), (), maps, stacks)


def _shifts_for(shift: Shift, counts: Counts) -> Iterator[Shift]:
    """Yield a shift for each member that has an offset to itself."""
    moves_by_offset: dict[str, list[Move]] = {}
    for move in shift.moves:
        for numbering in each_member([move.offset, move.variable, *move.change.needs], counts):
            offset = key_at(move.offset, numbering)
            written = Move(offset, key_at(move.variable, numbering), formula_at(move.change, numbering))
            moves_by_offset.setdefault(offset, []).append(written)
    for numbering in each_member([shift.offset], counts):
        offset = key_at(shift.offset, numbering)
        yield shift._replace(
            offset=offset,
            stacks=_keys_at(shift.stacks, counts, numbering),
            new_stacks=_keys_at(shift.new_stacks, counts, numbering),
            moves=tuple(moves_by_offset.get(offset, ())),
        )


def _keys_at(keys: Iterable[str], counts: Counts, fixed: Numbering) -> tuple[str, ...]:
    """List the keys for every numbering of their members that agrees with the fixed one."""
    return tuple(key_at(key, numbering) for key in keys for numbering in each_member([key], counts, fixed))


def _total(*terms: Any) -> Any:
    if isinstance(terms[0], Operator):
        return with_kernels_added(Operator(terms[0].shape, [one for own in terms for one in own.terms]))
    return functools.reduce(np.add, terms)


def _known_at(known: Known, numbering: Numbering) -> Known:
    return known._replace(rows=key_at(known.rows, numbering), cols=key_at(known.cols, numbering))


def _requirements(requirements: Iterable[Requirement], counts: Counts) -> tuple[Requirement, ...]:
    def which(numbering: Numbering) -> str:
        pairs = (f"{member.partition(':')[0]} = {number.partition(':')[0]}" for member, number in numbering.items())
        return f" for {' and '.join(pairs)}" if numbering else ""

    return tuple(
        own._replace(text=own.text + which(numbering), sides=formula_at(own.sides, numbering))
        for own in requirements
        for numbering in each_member(own.sides.needs, counts)
    )


def _output_for(output: Output, counts: Counts) -> Output:
    """The members of a family of models come side by side."""
    members = [f"@{member}" for member in output.members]

    def side_by_side(form: Formula) -> Formula:
        parts = [formula_at(form, own) for own in each_member(members, counts)]
        needs = tuple(dict.fromkeys(key for part in parts for key in part.needs))

        def function(*values: Any) -> Array:
            given = dict(zip(needs, values, strict=True))
            return np.hstack([part.function(*(given[key] for key in part.needs)) for part in parts])

        return Formula(needs, function)

    return Output(
        tuple(map(side_by_side, output.forms)) if members else output.forms,
        {key_at(a, own): key_at(key, own) for a, key in output.arguments.items() for own in each_member([key], counts)},
        tuple(key_at(point, own) for point in output.points for own in each_member([point], counts)),
        {
            key_at(key, own): (key_at(kernel, own), side, key_at(points, own))
            for key, (kernel, side, points) in output.new_kernels.items()
            for own in each_member([key, kernel], counts)
        },
        output.takes_all_solutions and not members,
        output.is_scalar and not members,
        output.new_diagonals,
        new_stacks={
            key_at(key, numbering): key_at(stack, numbering)
            for key, stack in output.new_stacks.items()
            for numbering in each_member([key], counts)
        },
    )


class _Row(NamedTuple):
    """One member's row. It is that of an unknown, or else a constraint of a program."""

    owner: str | Restricted
    keys: MemberRow


def _written_rows(plan: Plan, counts: Counts) -> Iterator[_Row]:
    def blocks_at(blocks: Iterable[MemberBlock], numbering: Numbering) -> tuple[MemberBlock, ...]:
        return tuple(
            MemberBlock(key_at(block.unknown, own), key_at(block.value, own))
            for block in blocks
            for own in each_member([block.unknown], counts, numbering)
        )

    owners: list[str | Restricted] = [*plan.unknowns, *(plan.program.rows if plan.program else ())]
    for owner, row in zip(owners, plan.rows, strict=True):
        for own in each_member([f"@{member}" for member in row.members], counts):
            blocks, scaled = blocks_at(row.blocks, own), blocks_at(row.scaled, own)
            keys = MemberRow((), blocks, key_at(row.constant, own), scaled, key_at(row.border, own))
            if isinstance(owner, str):
                yield _Row(key_at(owner, own), keys)
            else:
                yield _Row(owner._replace(multiplier=owner.multiplier and key_at(owner.multiplier, own)), keys)


def _with_systems(plan: Plan, rows: list[_Row]) -> Plan:
    """Rows that share no unknown are solved apart, unless they share an eigenvalue."""
    numbers = {key: n for n, key in enumerate(plan.unknowns)}
    links = [(n, numbers[block.unknown]) for n, row in enumerate(rows) for block in row.keys.blocks]
    graph = scipy.sparse.coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(rows), len(rows)))
    labels = np.zeros(len(rows), int) if plan.eigenvalue else scipy.sparse.csgraph.connected_components(graph)[1]
    groups: dict[int, list[_Row]] = {}
    for label, row in zip(labels.tolist(), rows, strict=True):
        groups.setdefault(label, []).append(row)
    parts = tuple(_part(plan, group) for group in groups.values())
    return parts[0] if plan.eigenvalue else plan._replace(parts=parts)


def _part(plan: Plan, rows: list[_Row]) -> Plan:
    unknowns = [row.owner for row in rows if isinstance(row.owner, str)]
    if len(rows) * len(unknowns) > _MOST_BLOCKS:
        raise SolverError(f"with so many coupled members, the blocks pass the limit of {_MOST_BLOCKS:,}")
    keys = [row.keys for row in rows]
    values = (block.value for row in keys for block in (*row.blocks, *row.scaled))
    needs = tuple(dict.fromkeys([*values, *(key for row in keys for key in (row.constant, row.border) if key)]))

    def system(*arguments: Any) -> list[Any]:
        given = dict(zip(needs, arguments, strict=True))
        constants = [given[row.constant] for row in keys]

        def line(blocks: Iterable[MemberBlock], height: int) -> list[Operator]:
            cells = {key: zeros(height, len(own)) for key, own in zip(unknowns, constants, strict=False)}
            for block in blocks:
                cells[block.unknown] += given[block.value]
            return list(cells.values())

        grid = [line(row.blocks, len(own)) for row, own in zip(keys, constants, strict=True)]
        if plan.eigenvalue:
            scaled = [line(row.scaled, len(own)) for row, own in zip(keys, constants, strict=True)]
            return [grid, scaled, [given.get(row.border) for row in keys]]
        if plan.program:
            return [grid, constants, [own.shape for own in constants[: len(unknowns)]]]
        return [grid, [-own for own in constants], None]

    restricted = tuple(row.owner for row in rows if isinstance(row.owner, Restricted))
    return plan._replace(
        unknowns={key: plan.unknowns[key] for key in unknowns},
        system=Formula(needs, system),
        program=plan.program and plan.program._replace(rows=restricted),
    )
