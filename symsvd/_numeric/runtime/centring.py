"""Solving on centred data, where a free bias or centre takes up the offset.

With features near 1e8 that vary by 1, a kernel matrix holds nothing but the offset. The plan's shifts say which data
may be centred, and how the variables then move. Only a workspace's `values` are centred: `passed` keeps the inputs.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import Array
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.memory import fits_in_memory
from symsvd._numeric.operators import diagonal, matrix
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.plan import Form, Shift
from symsvd._numeric.runtime.workspace import Workspace

_SAMPLED_ROWS = 101
# A column is centred where it lies this many times its spread from 0. Nearer ones cost at most three digits.
_FAR = 16


def centre(space: Workspace, shifts: Iterable[Shift]) -> None:
    """Centre the data of these shifts, where they lie far from the origin."""
    offsets = {shift.offset: _offset_of(space, shift) for shift in shifts if _can_be_undone(space, shift)}
    subtract_offsets(space, {key: offset for key, offset in offsets.items() if offset.any()})


def centre_alike(spaces: Sequence[Workspace], shifts: Sequence[Shift]) -> None:
    """Centre each workspace. Where one has the data of the first, it shares their centred copy too."""
    first = spaces[0].copy()
    for space in spaces:
        shared = [shift for shift in shifts if all(_is_shared(first, space, stack) for stack in shift.stacks)]
        centre(space, shifts)
        space.values |= {stack: spaces[0].values[stack] for shift in shared for stack in shift.stacks}


def _is_shared(first: Workspace, second: Workspace, stack: str) -> bool:
    if stack not in first.values or stack not in second.values:
        return False
    return not (first.values[stack] - second.values[stack]).terms


def subtract_offsets(space: Workspace, offsets: Mapping[str, Array]) -> None:
    """Subtract each offset, a row, from the training data of its shift."""
    # A default is made of the data as they were passed.
    for name in space.plan.defaults if offsets else ():
        if not space.missing([name]):
            space.values[name] = space[name]
    for shift in space.plan.shifts:
        if shift.offset in offsets:
            offset = space.offsets[shift.offset] = offsets[shift.offset]
            space.values[shift.offset] = float(offset[0, 0]) if shift.is_scalar else matrix(offset.T)
            _subtract(space, shift.stacks, offset)


def centre_new_points(space: Workspace) -> None:
    """Subtract the training data's offsets from the new points of a model."""
    for shift in _applied_shifts(space):
        _subtract(space, shift.new_stacks, space.offsets[shift.offset])


def moves_by_variable(space: Workspace) -> dict[str, Array]:
    """Compute by how much each variable is larger for the data as passed than for the centred data."""
    totals: dict[str, Array] = {}
    for shift in _applied_shifts(space):
        for move in shift.moves:
            if not space.missing([move.variable]):
                totals[move.variable] = totals.get(move.variable, 0.0) + as_array(space.compute(move.change))
    return totals


def _applied_shifts(space: Workspace) -> list[Shift]:
    return [shift for shift in space.plan.shifts if shift.offset in space.offsets]


def _can_be_undone(space: Workspace, shift: Shift) -> bool:
    """Tell whether the stacks are at hand, all else follows from them, and the moves will be known once solved."""
    tables = [space.table_of(stack) for stack in shift.stacks]
    if not all(map(_can_be_copied, tables)):
        return False
    given = {*space.passed, *space.kernels_by_function} - set(space.plan.defaults)
    if not given.isdisjoint(made_from(space, shift.stacks)):
        return False
    solved = space.copy()
    solved.values |= dict.fromkeys([shift.offset, *space.plan.solved_for])
    wanted = [move for move in shift.moves if not solved.missing([move.variable])]
    return not any(solved.missing(move.change.needs) for move in wanted)


def _can_be_copied(table: Any) -> bool:
    if isinstance(table, np.ndarray):
        return fits_in_memory(table.size, 1, copies=3)
    return bool(scipy.sparse.issparse(table))


def made_from(space: Workspace, stacks: Iterable[str]) -> set[str]:
    """Find the values whose formulas take one of the stacks, directly or through others. Defaults do not count."""
    formulas = {name: formula for name, formula in space.plan.formulas.items() if name not in space.plan.defaults}
    found: set[str] = set()
    latest = set(stacks)
    while latest:
        latest = {name for name, formula in formulas.items() if not latest.isdisjoint(formula.needs)} - found
        found |= latest
    return found


def _offset_of(space: Workspace, shift: Shift) -> Array:
    """Choose a row to subtract: the median of each column that is far from the origin, and 0 for the others.

    A median is one of the entries, so the entries near it are centred without rounding.
    """
    samples = [_sample_of(space.table_of(stack)) for stack in shift.stacks]
    offset = np.zeros((1, samples[0].shape[1]))
    if any(map(scipy.sparse.issparse, samples)):
        sparse = compressed_rows(scipy.sparse.vstack([compressed_rows(sample) for sample in samples]))
        columns = np.flatnonzero(2 * np.bincount(sparse.indices, minlength=offset.size) > sparse.shape[0])
        sample = sparse[:, columns].toarray().astype(float)
    else:
        columns = np.arange(offset.size)
        sample = np.vstack(samples).astype(float)
    # An entry that is not finite is reported where the data are used.
    with np.errstate(invalid="ignore", over="ignore"):
        medians = np.sort(sample, axis=0)[len(sample) // 2]
        spreads = np.sort(np.abs(sample - medians), axis=0)[3 * len(sample) // 4]
        offset[0, columns] = np.where(np.abs(medians) > _FAR * spreads, medians, 0.0)
    return offset


def _sample_of(table: Any) -> Any:
    count = table.shape[0]
    rows = np.linspace(0, count - 1, min(count, _SAMPLED_ROWS)).astype(int)
    return compressed_rows(table)[rows] if scipy.sparse.issparse(table) else table[rows]


def _subtract(space: Workspace, stacks: Iterable[str], offset: Array) -> None:
    """Replace the stacks that are at hand by their centred copies, and forget what was computed from them."""
    at_hand = [stack for stack in stacks if stack in space.values]
    for name in made_from(space, at_hand) - set(space.passed) - set(space.plan.results):
        space.values.pop(name, None)
    for stack in at_hand:
        centred = _less_offset(space.table_of(stack), offset)
        is_diagonal = space.plan.known[stack].form is Form.DIAGONAL
        space.values[stack] = diagonal(centred) if is_diagonal else matrix(centred, space.label_of(stack))


def _less_offset(table: Any, offset: Array) -> Any:
    if scipy.sparse.issparse(table):
        rows = compressed_rows(table)
        return rows - compressed_rows(np.ones((rows.shape[0], 1))) @ compressed_rows(offset)
    values = table if isinstance(table, np.ndarray) else as_array(matrix(table))
    # Data in single precision stay so, which tells the routines how many of their digits count.
    is_exact = values.dtype.kind == "f" and np.array_equal(offset.astype(values.dtype), offset)
    return values - (offset.astype(values.dtype) if is_exact else offset)
