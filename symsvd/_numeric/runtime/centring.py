"""Solving on centred data, where a free bias or centre takes up the offset.

With features near 1e8 that vary by 1, a kernel matrix holds nothing but the offset. The plan's shifts say which data
may be centred, and how the variables then move. Only a workspace's `values` are centred: `passed` keeps the inputs.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from symsvd._checker.spaces import Key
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


def centre(workspace: Workspace, shifts: Iterable[Shift]) -> None:
    """Centre the data of these shifts, where they lie far from the origin."""
    offsets = {shift.offset: _offset_of(workspace, shift) for shift in shifts if _can_be_undone(workspace, shift)}
    subtract_offsets(workspace, {key: offset for key, offset in offsets.items() if offset.any()})


def centre_alike(workspaces: Sequence[Workspace], shifts: Sequence[Shift]) -> None:
    """Centre each workspace. Where one has the data of the first, it shares their centred copy too."""
    first = workspaces[0].copy()
    for workspace in workspaces:
        shared = [shift for shift in shifts if all(_is_shared(first, workspace, stack) for stack in shift.stacks)]
        centre(workspace, shifts)
        workspace.values |= {stack: workspaces[0].values[stack] for shift in shared for stack in shift.stacks}


def _is_shared(first: Workspace, second: Workspace, stack: Key) -> bool:
    """Tell whether both workspaces hold the same operator for a stack, so that their difference has no terms."""
    if stack not in first.values or stack not in second.values:
        return False
    return not (first.values[stack] - second.values[stack]).terms


def subtract_offsets(workspace: Workspace, offsets: Mapping[Key, Array]) -> None:
    """Subtract each offset, a row, from the training data of its shift."""
    # A default is made of the data as they were passed.
    for key in workspace.plan.defaults:
        if offsets and workspace.has(key):
            workspace.values[key] = workspace[key]
    for shift in workspace.plan.shifts:
        if shift.offset in offsets:
            offset = offsets[shift.offset]
            workspace.offsets[shift.offset] = offset
            workspace.values[shift.offset] = float(offset[0, 0]) if shift.is_scalar else matrix(offset.T)
            _subtract(workspace, shift.stacks, offset)


def centre_new_points(workspace: Workspace) -> None:
    """Subtract the training data's offsets from the new points of a model."""
    for shift in _applied_shifts(workspace):
        _subtract(workspace, shift.new_stacks, workspace.offsets[shift.offset])


def moves_by_variable(workspace: Workspace) -> dict[Key, Array]:
    """Compute by how much each variable is larger for the data as passed than for the centred data."""
    totals: dict[Key, Array] = {}
    for shift in _applied_shifts(workspace):
        for move in shift.moves:
            if workspace.has(move.variable):
                totals[move.variable] = totals.get(move.variable, 0.0) + as_array(workspace.compute(move.change))
    return totals


def _applied_shifts(workspace: Workspace) -> list[Shift]:
    return [shift for shift in workspace.plan.shifts if shift.offset in workspace.offsets]


def _can_be_undone(workspace: Workspace, shift: Shift) -> bool:
    """Tell whether a shift's data can be centred now, and the solution moved back afterwards.

    The stacks must be arrays that can be copied. No value that follows from them may have been passed or come from a
    kernel function, since it would stay uncentred. And each move must be computable once the system is solved.
    """
    tables = [workspace.table_of(stack) for stack in shift.stacks]
    if not all(map(_can_be_copied, tables)):
        return False
    given = {*workspace.passed, *workspace.kernels_by_function} - set(workspace.plan.defaults)
    if not given.isdisjoint(made_from(workspace, shift.stacks)):
        return False
    # Only the keys matter to `has` and `missing`, so None stands for each value that solving will give.
    solved = workspace.copy()
    solved.values |= dict.fromkeys([shift.offset, *workspace.plan.solved_for])
    wanted = [move for move in shift.moves if solved.has(move.variable)]
    return not any(solved.missing(move.change.needs) for move in wanted)


def _can_be_copied(table: Any) -> bool:
    if isinstance(table, np.ndarray):
        return fits_in_memory(table.size, 1, copies=3)
    return bool(scipy.sparse.issparse(table))


def made_from(workspace: Workspace, stacks: Iterable[Key]) -> set[Key]:
    """Find the values whose formulas take one of the stacks, directly or through others. Defaults do not count."""
    formulas = {key: formula for key, formula in workspace.plan.formulas.items() if key not in workspace.plan.defaults}
    derived: set[Key] = set()
    latest = set(stacks)
    while latest:
        latest = {key for key, formula in formulas.items() if not latest.isdisjoint(formula.needs)} - derived
        derived |= latest
    return derived


def _offset_of(workspace: Workspace, shift: Shift) -> Array:
    """Choose a row to subtract: the median of each column that is far from the origin, and 0 for the others.

    A median is one of the entries, so the entries near it are centred without rounding.
    """
    samples = [_sample_of(workspace.table_of(stack)) for stack in shift.stacks]
    offset = np.zeros((1, samples[0].shape[1]))
    if any(map(scipy.sparse.issparse, samples)):
        sparse = compressed_rows(scipy.sparse.vstack([compressed_rows(sample) for sample in samples]))
        # Only a column that is stored in most rows can have a median other than 0.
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
    """Pick evenly spaced rows."""
    count = table.shape[0]
    rows = np.linspace(0, count - 1, min(count, _SAMPLED_ROWS)).astype(int)
    return compressed_rows(table)[rows] if scipy.sparse.issparse(table) else table[rows]


def _subtract(workspace: Workspace, stacks: Iterable[Key], offset: Array) -> None:
    """Replace the stacks that are at hand by their centred copies, and forget what was computed from them."""
    at_hand = [stack for stack in stacks if stack in workspace.values]
    for key in made_from(workspace, at_hand) - set(workspace.passed) - set(workspace.plan.results):
        workspace.values.pop(key, None)
    for stack in at_hand:
        centred = _less_offset(workspace.table_of(stack), offset)
        is_diagonal = workspace.plan.known[stack].form is Form.DIAGONAL
        workspace.values[stack] = diagonal(centred) if is_diagonal else matrix(centred, workspace.label_of(stack))


def _less_offset(table: Any, offset: Array) -> Any:
    """Subtract the offset from each row of a table. A sparse table stays sparse."""
    if scipy.sparse.issparse(table):
        rows = compressed_rows(table)
        return rows - compressed_rows(np.ones((rows.shape[0], 1))) @ compressed_rows(offset)
    values = table if isinstance(table, np.ndarray) else as_array(matrix(table))
    # Data in single precision stay so, which tells the routines how many of their digits count.
    is_exact = values.dtype.kind == "f" and np.array_equal(offset.astype(values.dtype), offset)
    return values - (offset.astype(values.dtype) if is_exact else offset)
