"""Evaluates a fit's models at new points, which come as points, as features, or as rows of a kernel matrix."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse.linalg

from symsvd._checker.spaces import Key, name_in
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, require_finite
from symsvd._numeric.kernel_matrices import new_columns, new_rows
from symsvd._numeric.operators import kernel_matrix
from symsvd._numeric.panels import stream_kernel_matrices
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.algebra import as_array, diagonal_part
from symsvd._numeric.runtime.centring import centre_new_points, made_from, moves_by_variable, subtract_offsets
from symsvd._numeric.runtime.fit import Fit, as_columns
from symsvd._numeric.runtime.members import Counts
from symsvd._numeric.runtime.output_error import differ_beyond_rounding, rounded_otherwise
from symsvd._numeric.runtime.plan import Arguments, Formula, KernelAtNewPoints, Output, Plan, Shift
from symsvd._numeric.runtime.workspace import Workspace

_HOW_TO_PASS_POINTS = "for points, if the maps are given or the solver had a kernel function (or add kernel=)"
_HOW_TO_PASS_FEATURES = "for their features, if the solver had explicit features"
_HOW_TO_PASS_KERNELS = "for their kernel values with the solver's points"


def evaluate_model(plan: Plan, fit: Fit, model: str, arguments: Arguments) -> Array:
    """Compute a model's values, with a row for each new point. A plan with families must be written out."""
    output = plan.outputs[model]
    workspace = _restored_workspace(plan, fit, output, arguments.pop("kernel", None))
    _refuse_other_kernels(workspace, fit, output, arguments)
    unknowns = {key: as_columns(plan, key, value) for key, value in fit.values.items()}
    _bind_sizes_of_unknowns(workspace, unknowns)
    applied = [shift for shift in plan.shifts if shift.offset in fit.offsets]
    usable = [shift for shift in applied if _can_centre(workspace, shift, model, arguments)]
    if usable:
        subtract_offsets(workspace, {shift.offset: fit.offsets[shift.offset] for shift in usable})
    put_new_points(workspace, output, arguments)
    solved = workspace.copy()
    solved.values |= unknowns
    if usable:
        unknowns |= {key: solved[key] - move for key, move in moves_by_variable(solved).items()}
    stream_kernels(workspace)
    form = next((form for form in output.forms if not solved.missing(form.needs)), None)
    if form is None:
        raise SolverError(f"{model} cannot be evaluated from these arguments: {_advice_on_arguments(output)}")
    values = require_finite(_values_of_form(workspace, output, form, unknowns), f"the value of {model}")
    if len(usable) < len(fit.offsets):
        perturbed = {key: rounded_otherwise(value) for key, value in unknowns.items()}
        if differ_beyond_rounding(values, _values_of_form(workspace, output, form, perturbed)):
            raise SolverError(
                f"the values of {model} are lost in rounding errors, since the features lie far from the origin: "
                "pass the new points or their features in place of their kernel values, or centre the data"
            )
    return values


def _restored_workspace(plan: Plan, fit: Fit, output: Output, kernel: Any) -> Workspace:
    """Make a workspace with the fit's inputs and kernel functions, and with any `kernel` that the model was passed."""
    workspace = Workspace(plan)
    for key, table in fit.inputs.items():
        workspace.put(key, table, str(key))
    workspace.kernels = dict(fit.kernels)
    if isinstance(kernel, Mapping):
        workspace.use_kernels(kernel)
    elif kernel is not None:
        workspace.use_kernels({new.kernel: kernel for new in output.new_kernels.values()})
    workspace.use_points_as_features()
    return workspace


def _refuse_other_kernels(workspace: Workspace, fit: Fit, output: Output, arguments: Arguments) -> None:
    """Refuse to replace a kernel from landmarks. The multipliers that it gave mean nothing beside the exact one."""
    for key, kernel in fit.kernels.items():
        is_approximate = getattr(kernel, "landmarks", None) is not None
        if is_approximate and (workspace.kernels[key] is not kernel or key in arguments):
            raise SolverError(f"this solution has its own approximation of {key}: pass {output.points[0]}= alone")


def _bind_sizes_of_unknowns(workspace: Workspace, unknowns: dict[Key, Array]) -> None:
    """Note the sizes that the unknowns show by their numbers of rows, so that new inputs are checked against them."""
    plan = workspace.plan
    for key, columns in unknowns.items():
        rows, _ = plan.results[key]
        counts_solutions = plan.eigenvalue is not None and rows == plan.eigenvalue.solutions
        if not counts_solutions:
            workspace.bind_size(rows, len(columns), str(key))


def _can_centre(workspace: Workspace, shift: Shift, model: str, arguments: Arguments) -> bool:
    """Tell whether the model can be evaluated on centred data. Kernel values that are passed are those of raw data."""
    if model not in shift.invariant_models:
        return False
    keys = workspace.plan.outputs[model].arguments
    raw = {*map(keys.get, arguments), *workspace.kernels_by_function}
    return raw.isdisjoint(made_from(workspace, [*shift.stacks, *shift.new_stacks]))


def _advice_on_arguments(output: Output) -> str:
    """Say in which ways a model can be given its new points, for an error message."""
    names_by_way: dict[str, list[str]] = {_HOW_TO_PASS_POINTS: [], _HOW_TO_PASS_FEATURES: [], _HOW_TO_PASS_KERNELS: []}
    for argument, key in output.arguments.items():
        if key in output.new_kernels:
            way = _HOW_TO_PASS_KERNELS
        elif argument in output.points:
            way = _HOW_TO_PASS_POINTS
        else:
            way = _HOW_TO_PASS_FEATURES
        names_by_way[way].append(name_in(argument) + "=")
    ways = [f"{' and '.join(dict.fromkeys(names))} {way}" for way, names in names_by_way.items() if names]
    return "pass " + "; or ".join(ways)


def put_new_points(workspace: Workspace, output: Output, arguments: Arguments) -> None:
    """Take a model's arguments, and make the kernel matrices at the new points that kernel functions can give."""
    for argument, value in arguments.items():
        if argument not in output.arguments:
            names = dict.fromkeys(map(name_in, output.arguments))
            raise SolverError(f"the model takes no {argument}: it takes {', '.join(names)}")
        key = output.arguments[argument]
        is_transposed = key in output.new_kernels and output.new_kernels[key].is_transposed
        workspace.put(key, _transposed_table(value) if is_transposed else value, str(argument))
    for key, new in output.new_kernels.items():
        if key in workspace.values or new.kernel not in workspace.kernels or new.points not in workspace.passed:
            continue
        if workspace.is_by_function(new.kernel):
            workspace.values[key] = _kernel_at_new_points(workspace, new)
        else:
            workspace.put_points_as_features(new.stack, new.points)
    for key, (kernel, points) in output.new_diagonals.items():
        if key not in workspace.values and workspace.is_by_function(kernel) and points in workspace.passed:
            workspace.values[key] = diagonal_part(kernel_matrix(workspace.kernels[kernel], workspace.passed[points]))
    if workspace.offsets:
        centre_new_points(workspace)


def _transposed_table(table: Any) -> Any:
    """Transpose a matrix of any kind. NumPy would take a LinearOperator for one object."""
    return table.T if isinstance(table, scipy.sparse.linalg.LinearOperator) else np.transpose(table)


def _kernel_at_new_points(workspace: Workspace, new: KernelAtNewPoints) -> Operator:
    """Make the kernel matrix between the new points and the training points, with a row for each new point."""
    function = workspace.kernels[new.kernel]
    new_points = workspace.passed[new.points]
    x, z = (workspace.passed[points] for points in workspace.plan.kernels[new.kernel].points)
    second_points = None if z is x else z
    if new.is_transposed:
        return new_columns(function, new_points, x, second_points).T
    return new_rows(function, new_points, x, second_points)


def stream_kernels(workspace: Workspace) -> None:
    """Have each kernel matrix computed in pieces when it is applied, so that none is formed.

    Where most multipliers are 0, as in a program, a kernel is evaluated only at the support vectors.
    """
    at_training_points = [key for key in workspace.kernels if workspace.has(key)]
    values = list(workspace.values.values())
    values += [workspace[key] for key in at_training_points]
    for value in values:
        if isinstance(value, Operator):
            stream_kernel_matrices(value, skips_zeros=workspace.plan.program is not None)


def _values_of_form(workspace: Workspace, output: Output, form: Formula, unknowns: dict[Key, Array]) -> Array:
    """Compute a model by one of its formulas. In an eigenproblem, the last axis runs over the solutions."""

    def values_at(columns: dict[Key, Array]) -> Array:
        solved = workspace.copy()
        solved.values |= columns
        return as_array(solved.compute(form))

    eigenvalue = workspace.plan.eigenvalue
    if eigenvalue is None:
        values = values_at(unknowns)
    else:
        solution_count = unknowns[eigenvalue.name].shape[1]
        if output.takes_all_solutions:
            return values_at(unknowns) * np.ones(solution_count)
        solutions = ({key: columns[:, [k]] for key, columns in unknowns.items()} for k in range(solution_count))
        values = np.stack(list(map(values_at, solutions)), axis=-1)
    return values[:, 0] if output.is_scalar else values


def with_member_axes(plan: Plan, model: str, values: Array, counts: Counts) -> Array:
    """Give the values of a family of models, which come side by side, a leading axis for each of its members."""
    output = plan.outputs[model]
    if not output.members:
        return values
    if plan.eigenvalue and output.members[0].last == plan.eigenvalue.solutions:
        return np.moveaxis(values, -1, 0)
    member_axes = [counts[member.last] for member in output.members]
    entry_axes = [] if output.is_scalar else [-1]
    solution_axes = values.shape[2:]
    by_point = values.reshape(len(values), *member_axes, *entry_axes, *solution_axes)
    return np.moveaxis(by_point, 0, len(member_axes))
