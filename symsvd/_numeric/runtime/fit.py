"""What a run leaves behind: the unknowns in the shapes that users get, and the inputs that the models will need."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd._checker.spaces import ONE, Key
from symsvd._numeric.arrays import Array, require_finite
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.known_products import has_images
from symsvd._numeric.memory import fits_in_memory
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.centring import moves_by_variable
from symsvd._numeric.runtime.output_error import require_stable_models
from symsvd._numeric.runtime.plan import Form, Formula, Output, Plan, Shift
from symsvd._numeric.runtime.workspace import Workspace


class Fit(NamedTuple):
    """A solution as plain data."""

    # The unknowns that the input determines.
    values: dict[Key, Any]
    # The relative residual of the derived equations, or the KKT violation.
    residual: float
    method: str
    # What the models need: some of the inputs, the kernel functions, and what was subtracted from the features.
    inputs: dict[Key, Any]
    kernels: dict[Key, Any]
    offsets: dict[Key, Array]


def finished_fit(workspace: Workspace, residual: float, method: str) -> Fit:
    """Take the way back to every unknown that the input determines, and keep what the models need."""
    plan = workspace.plan
    if not plan.eigenvalue and any(has_images(workspace.values.get(key)) for key in plan.unknowns):
        require_stable_models(workspace)
    solution_count = workspace.values[plan.eigenvalue.name].shape[1] if plan.eigenvalue else 1
    columns = {key: as_array(workspace[key]) * np.ones(solution_count) for key in plan.results if workspace.has(key)}
    if workspace.offsets:
        columns |= {key: columns[key] + move for key, move in moves_by_variable(workspace).items()}
    values = {key: _as_reported(plan, key, require_finite(value, str(key))) for key, value in columns.items()}
    # A model at new points is centred as the training data were. A shift of the targets is not needed again.
    applied = [shift for shift in plan.shifts if shift.offset in workspace.offsets]
    shifts = [shift for shift in applied if shift.new_stacks or shift.invariant_models]
    inputs = _kept_inputs(workspace, _needs_of_models(workspace, shifts, values))
    offsets = {shift.offset: workspace.offsets[shift.offset] for shift in shifts}
    return Fit(values, residual, method, inputs, workspace.kernels, offsets)


def _needs_of_models(workspace: Workspace, shifts: list[Shift], unknowns: dict[Key, Any]) -> list[Key]:
    """List what the models and the moves take, and then what those values are computed from."""
    plan = workspace.plan
    needs: list[Key] = []
    for output in plan.outputs.values():
        needs += [key for form in _forms_to_keep(workspace, output) for key in form.needs]
    for output in plan.outputs.values():
        for new in output.new_kernels.values():
            if new.kernel in workspace.kernels:
                needs += plan.kernels[new.kernel].points
    for shift in shifts:
        needs += [key for move in shift.moves for key in move.change.needs]
    # The list grows while it is read.
    for key in needs:
        if key in plan.formulas and key not in unknowns and key not in workspace.passed:
            needs += [source for source in plan.formulas[key].needs if source not in needs]
    return needs


def _forms_to_keep(workspace: Workspace, output: Output) -> tuple[Formula, ...]:
    """Choose the formulas of a model whose inputs the fit must keep.

    The primal formula, such as w' phi(x) + b, is enough if its unknowns are known and no kernel function was passed.
    Otherwise all the formulas are kept.
    """
    primal = output.forms[0]
    lacks_unknowns = workspace.missing(key for key in primal.needs if key in workspace.plan.results)
    return output.forms if lacks_unknowns or workspace.kernels else (primal,)


def _kept_inputs(workspace: Workspace, needs: list[Key]) -> dict[Key, Any]:
    """Collect the inputs and sizes among the needs. Later changes to the caller's arrays do not reach them."""
    known = workspace.plan.known
    inputs = {key: _private_copy(table) for key, table in workspace.passed.items() if key in needs}
    for key in needs:
        if key in known and known[key].form is Form.SIZE and key in workspace.values:
            inputs[key] = np.array([[workspace[key]]])
    return inputs


def _private_copy(table: Any) -> Any:
    """Copy a table. A LinearOperator cannot be copied, nor can a memory map that is larger than the memory."""
    if isinstance(table, np.ndarray):
        return np.array(table) if fits_in_memory(table.size, 1, copies=2) else table
    return compressed_rows(table).copy() if scipy.sparse.issparse(table) else table


def _as_reported(plan: Plan, key: Key, columns: Array) -> Any:
    """Give an unknown the shape that users get: vectors are 1-D and scalars are floats.

    `columns` is always 2-D. In an eigenproblem it has a column for each solution, so a scalar is one row. The solutions
    stay the last axis, unless the problem declares them as the rows.
    """
    rows, cols = plan.results[key]
    if plan.eigenvalue is None:
        if rows == cols == ONE:
            return float(columns[0, 0])
        return columns.ravel() if ONE in (rows, cols) else columns
    if key in plan.eigenvalue.orthonormal:
        # The key is a matrix multiplier, which the choice of basis made diagonal. Each solution gave one entry.
        return np.diag(columns[0])
    if {rows, cols} <= {ONE, plan.eigenvalue.solutions}:
        # The unknown is one number for each solution.
        return columns[0]
    return columns.T if rows == plan.eigenvalue.solutions != ONE else columns


def as_columns(plan: Plan, key: Key, reported: Any) -> Array:
    """Give a reported unknown the shape in which formulas take it. This undoes `_as_reported`."""
    rows, cols = plan.results[key]
    if plan.eigenvalue is None:
        height = 1 if rows == ONE else len(reported)
        return np.reshape(reported, (height, -1))
    if key in plan.eigenvalue.orthonormal:
        return np.diag(reported)[None]
    solutions_are_rows = rows == plan.eigenvalue.solutions != ONE and cols not in (ONE, rows)
    return np.atleast_2d(np.transpose(reported) if solutions_are_rows else reported)
