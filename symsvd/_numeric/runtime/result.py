"""A solution, and its models at new points."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, require_finite
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.kernel_matrices import new_columns, new_rows
from symsvd._numeric.known_products import has_images
from symsvd._numeric.memory import fits_in_memory
from symsvd._numeric.operators import kernel_matrix
from symsvd._numeric.panels import stream
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.algebra import as_array, diagonal_part
from symsvd._numeric.runtime.centring import centre_new_points, made_from, moves_by_variable, subtract_offsets
from symsvd._numeric.runtime.clusters import nearest_codes
from symsvd._numeric.runtime.member_values import (
    counts_among,
    inputs_apart,
    new_values_apart,
    results_apart,
    results_together,
    sizes_for,
)
from symsvd._numeric.runtime.members import Counts, count_of, members_named, written_for
from symsvd._numeric.runtime.output_error import differ_beyond_rounding, require_stable_models, rounded_otherwise
from symsvd._numeric.runtime.plan import Form, Formula, Output, Plan, Shift, name_in
from symsvd._numeric.runtime.workspace import Workspace


class Missing(SolverError, KeyError):
    """A name that the solution does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class Result(Mapping[str, Any]):
    """The unknowns by name. `residual` is the relative residual of the derived equations, or the KKT violation."""

    def __init__(
        self,
        plan: Plan | None,
        values: dict[str, Any],
        residual: float,
        method: str,
        inputs: dict[str, Any],
        kernels: dict[str, Any],
        offsets: dict[str, Array],
    ) -> None:
        """`inputs`, `kernels` and `offsets` are what the models need: `offsets` were subtracted from the features."""
        self._offsets = offsets
        self._plan, self._values, self._inputs, self._kernels = plan, values, inputs, kernels
        self.residual, self.method = residual, method

    def _get_plan(self) -> Plan:
        assert self._plan
        return self._plan

    def __getitem__(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        is_unknown = name in map(name_in, self._get_plan().results)
        reason = "the input does not determine it: pass explicit features" if is_unknown else None
        raise Missing(f"the solution has no {name}: {reason or 'it has ' + ', '.join(self._values)}")

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<solution for {', '.join(self)}; residual {self.residual:.0e}; by {self.method}>"

    def evaluate(self, model: str, /, **new: Any) -> Array:
        """A model at new points, one a row: the points, or their features, or their rows of the kernel matrix."""
        plan = self._get_plan()
        if model not in plan.outputs:
            raise SolverError(f"the problem has no model called {model}: it has {', '.join(plan.outputs) or 'none'}")
        if not plan.families:
            return by_member(plan, model, self._evaluated(plan, model, self._values, new), {})
        with members_named():
            counts = counts_among(plan, self._inputs)
            values, new = results_apart(plan, self._values, counts), new_values_apart(plan, model, new, counts)
            return by_member(plan, model, self._evaluated(written_for(plan, counts), model, values, new), counts)

    def clusters(self, /, **new: Any) -> Array:
        """The cluster of each training point, or of new ones. `rank` solutions give up to `rank + 1` clusters."""
        plan = self._get_plan()
        if not plan.clustering:
            raise SolverError("the problem gives no clusters: it would have a line such as cluster by score")
        model, scores = plan.clustering
        return nearest_codes(self[scores], self.evaluate(model, **new) if new else self[scores])

    def _evaluated(self, plan: Plan, model: str, values: dict[str, Any], new: dict[str, Any]) -> Array:
        output, space = plan.outputs[model], Workspace(plan)
        for name, value in self._inputs.items():
            space.put(name, value, name)
        space.kernels = dict(self._kernels)
        if (kernel := new.pop("kernel", None)) is not None:
            space.use_kernels(
                kernel if isinstance(kernel, Mapping) else {own[0]: kernel for own in output.new_kernels.values()}
            )
        space.use_points_as_features()
        _keep_the_approximation(space, self._kernels, output, new)
        columns = {name: as_columns(plan, name, value) for name, value in values.items()}
        for name, value in columns.items():
            if plan.results[name][0] != (plan.eigenvalue.space if plan.eigenvalue else ""):
                space.bind_size(plan.results[name][0], len(value), name)
        shifts = [shift for shift in plan.shifts if shift.offset in self._offsets]
        usable = {
            shift.offset: self._offsets[shift.offset] for shift in shifts if _can_centre(space, shift, model, new)
        }
        if usable:
            subtract_offsets(space, usable)
        put_new(space, output, new)
        trial = space.copy()
        trial.values |= columns
        if usable:
            columns |= {name: trial[name] - move for name, move in moves_by_variable(trial).items()}
        stream_kernels(space)
        form = next((form for form in output.forms if not trial.missing(form.needs)), None)
        if form is None:
            raise SolverError(f"{model} cannot be evaluated from these arguments: {self._advice(output)}")
        outputs = require_finite(_output(space, output, form, columns), f"the value of {model}")
        if len(usable) < len(self._offsets):
            perturbed = {name: rounded_otherwise(value) for name, value in columns.items()}
            if differ_beyond_rounding(outputs, _output(space, output, form, perturbed)):
                raise SolverError(
                    f"the values of {model} are lost in rounding errors, since the features lie far from the origin: "
                    "pass the new points or their features in place of their kernel values, or centre the data"
                )
        return outputs

    def _advice(self, output: Output) -> str:
        by_form: dict[str, list[str]] = {"points": [], "rows": [], "matrix": []}
        for argument, name in output.arguments.items():
            kind = "matrix" if name in output.new_kernels else "points" if argument in output.points else "rows"
            by_form[kind].append(name_in(argument) + "=")
        ways = [
            f"{' and '.join(dict.fromkeys(by_form[kind]))} {meaning}"
            for kind, meaning in (
                ("points", "for points, if the maps are given or the solver had a kernel function (or add kernel=)"),
                ("rows", "for their features, if the solver had explicit features"),
                ("matrix", "for their kernel values with the solver's points"),
            )
            if by_form[kind]
        ]
        return "pass " + "; or ".join(ways)


def _can_centre(space: Workspace, shift: Shift, model: str, new: Mapping[str, Any]) -> bool:
    """Tell whether the model can be evaluated on centred data. Kernel values that are passed are those of raw data."""
    arguments = space.plan.outputs[model].arguments
    raw = {*(arguments.get(argument) for argument in new), *space.kernels_by_function}
    return model in shift.invariant_models and raw.isdisjoint(made_from(space, [*shift.stacks, *shift.new_stacks]))


def _keep_the_approximation(space: Workspace, kernels: dict[str, Any], output: Output, new: dict[str, Any]) -> None:
    """The multipliers of a linear dual from landmarks mean nothing beside the exact kernel."""
    for name, own in kernels.items():
        if getattr(own, "landmarks", None) is not None and (space.kernels[name] is not own or name in new):
            raise SolverError(f"this solution has its own approximation of {name}: pass {output.points[0]}= alone")


def by_member(plan: Plan, model: str, values: Array, counts: Counts) -> Array:
    """The values of a family of models, which come side by side, with the members' axes first."""
    output = plan.outputs[model]
    if not output.members:
        return values
    if plan.eigenvalue and count_of(output.members[0]) == plan.eigenvalue.space:
        return np.moveaxis(values, -1, 0)
    shape = [counts[count_of(member)] for member in output.members]
    values = values.reshape(len(values), *shape, *([] if output.is_scalar else [-1]), *values.shape[2:])
    return np.moveaxis(values, 0, len(shape))


def run_families(run: Callable[[Plan, dict[str, Any]], Result], plan: Plan, inputs: dict[str, Any]) -> Result:
    """Runs the plan as it is written out for the members that the inputs have."""
    if not plan.families:
        return run(plan, inputs)
    with members_named():
        counts, inputs = inputs_apart(plan, inputs)
        found = run(written_for(plan, counts), inputs)
    kept = found._inputs | {name: np.array([[size]]) for name, size in sizes_for(counts).items()}
    values = results_together(plan, dict(found), counts)
    return Result(plan, values, found.residual, found.method, kept, found._kernels, found._offsets)


def put_new(space: Workspace, output: Output, new: dict[str, Any]) -> None:
    for argument, value in new.items():
        if argument not in output.arguments:
            names = dict.fromkeys(map(name_in, output.arguments))
            raise SolverError(f"the model takes no {argument}: it takes {', '.join(names)}")
        name = output.arguments[argument]
        is_transposed = name in output.new_kernels and output.new_kernels[name][1] == 1
        space.put(name, _transposed(value) if is_transposed else value, argument)
    for name, (kernel, side, points) in output.new_kernels.items():
        if name in space.values or kernel not in space.kernels or points not in space.passed:
            continue
        if not space.is_by_function(kernel):
            space.put_points_as_features(output.new_stacks[name], points)
            continue
        x, z = (space.passed[key] for key in space.plan.kernels[kernel].points)
        make = new_columns if side else new_rows
        values = make(space.kernels[kernel], space.passed[points], x, None if z is x else z)
        space.values[name] = values.T if side else values
    for name, (kernel, points) in output.new_diagonals.items():
        if name not in space.values and space.is_by_function(kernel) and points in space.passed:
            space.values[name] = diagonal_part(kernel_matrix(space.kernels[kernel], space.passed[points]))
    if space.offsets:
        centre_new_points(space)


def _transposed(value: Any) -> Any:
    """Transpose a matrix of any kind. NumPy would take a LinearOperator for one object."""
    return value.T if isinstance(value, scipy.sparse.linalg.LinearOperator) else np.transpose(value)


def stream_kernels(space: Workspace) -> None:
    """No kernel matrix is formed. Where most multipliers are 0, it is evaluated only at the support vectors."""
    training = [name for name in space.kernels if not space.missing([name])]
    for value in [*space.values.values(), *(space[name] for name in training)]:
        if isinstance(value, Operator):
            stream(value, skips_zeros=space.plan.program is not None)


def _output(space: Workspace, output: Output, form: Formula, columns: dict[str, Array]) -> Array:
    eigenvalue = space.plan.eigenvalue

    def value(unknowns: dict[str, Array]) -> Array:
        own = space.copy()
        own.values |= unknowns
        return as_array(own.compute(form))

    if eigenvalue is None:
        return value(columns)[:, 0] if output.is_scalar else value(columns)
    count = columns[eigenvalue.name].shape[1]
    if output.takes_all_solutions:
        return value(columns) * np.ones(count)
    each = np.stack([value({n: v[:, [k]] for n, v in columns.items()}) for k in range(count)], axis=-1)
    return each[:, 0] if output.is_scalar else each


def as_columns(plan: Plan, name: str, value: Any) -> Array:
    """A reported value as formulas take it; the inverse of `reported`."""
    rows, cols = plan.results[name]
    if plan.eigenvalue is None:
        return np.reshape(value, (1 if rows == "1" else len(value), -1))
    if name in plan.eigenvalue.orthonormal:
        return np.diag(value)[None]
    solutions_are_rows = rows == plan.eigenvalue.space != "1" and cols not in ("1", rows)
    return np.atleast_2d(np.transpose(value) if solutions_are_rows else value)


def reported(plan: Plan, name: str, value: Array) -> Any:
    """Vectors are 1-D and scalars are floats. In an eigenproblem the last axis runs over the solutions."""
    rows, cols = plan.results[name]
    if plan.eigenvalue is None:
        return float(value[0, 0]) if rows == cols == "1" else value.ravel() if "1" in (rows, cols) else value
    if name in plan.eigenvalue.orthonormal:
        return np.diag(value[0])
    if {rows, cols} <= {"1", plan.eigenvalue.space}:
        return value[0]
    return value.T if rows == plan.eigenvalue.space != "1" else value


def finished(space: Workspace, residual: float, method: str) -> Result:
    """Takes the way back to every unknown that the input determines, and keeps what the models need."""
    plan = space.plan
    if not plan.eigenvalue and any(has_images(space.values.get(name)) for name in plan.unknowns):
        require_stable_models(space)
    count = space.values[space.plan.eigenvalue.name].shape[1] if space.plan.eigenvalue else 1
    found = {name: as_array(space[name]) * np.ones(count) for name in plan.results if not space.missing([name])}
    if space.offsets:
        found |= {name: found[name] + move for name, move in moves_by_variable(space).items()}
    values = {name: reported(plan, name, require_finite(value, name)) for name, value in found.items()}
    needed = [
        n
        for output in plan.outputs.values()
        for form in output.forms[: _forms_to_keep(space, output)]
        for n in form.needs
    ]
    kernels = [kernel for output in plan.outputs.values() for kernel, _, _ in output.new_kernels.values()]
    needed += [points for kernel in kernels if kernel in space.kernels for points in plan.kernels[kernel].points]
    # A model at new points is centred as the training data were. A shift of the targets is not needed again.
    shifts = [shift for shift in plan.shifts if shift.new_stacks or shift.invariant_models]
    shifts = [shift for shift in shifts if shift.offset in space.offsets]
    needed += [name for shift in shifts for move in shift.moves for name in move.change.needs]
    for name in needed:
        if name in plan.formulas and name not in (*values, *space.passed):
            needed += [other for other in plan.formulas[name].needs if other not in needed]
    # Copies, so that later changes to the caller's arrays do not change the model.
    inputs = {name: _own_copy(value) for name, value in space.passed.items() if name in needed}
    inputs |= {
        name: np.array([[space[name]]])
        for name in needed
        if name in plan.known and plan.known[name].form is Form.SIZE and name in space.values
    }
    offsets = {shift.offset: space.offsets[shift.offset] for shift in shifts}
    return Result(plan, values, residual, method, inputs, space.kernels, offsets)


def _own_copy(value: Any) -> Any:
    """A LinearOperator cannot be copied, nor can a memory map that is larger than the memory."""
    if isinstance(value, np.ndarray):
        return np.array(value) if fits_in_memory(value.size, 1, copies=2) else value
    return compressed_rows(value).copy() if scipy.sparse.issparse(value) else value


def _forms_to_keep(space: Workspace, output: Output) -> int:
    """The primal form alone, where explicit features give its unknowns."""
    lacks_unknowns = space.missing(name for name in output.forms[0].needs if name in space.plan.results)
    return len(output.forms) if lacks_unknowns or space.kernels else 1
