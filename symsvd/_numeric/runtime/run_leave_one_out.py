"""Predicts each point with the first model, from the fit to all the other points."""

from __future__ import annotations

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array, require_finite
from symsvd._numeric.progress import Progress
from symsvd._numeric.runtime.centring import centre_alike
from symsvd._numeric.runtime.deletable import is_deletable
from symsvd._numeric.runtime.deletion_shortcut import DeletionShortcut
from symsvd._numeric.runtime.member_values import split_inputs
from symsvd._numeric.runtime.members import Counts
from symsvd._numeric.runtime.models import with_member_axes
from symsvd._numeric.runtime.plan import Arguments, Form, Plan
from symsvd._numeric.runtime.points import Points
from symsvd._numeric.runtime.run_linear import prepared_workspaces
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.runtime.writing_out import write_out


def leave_one_out(plan: Plan, inputs: Arguments) -> Array:
    """Compute the prediction at each point. A list of values of one parameter gives the result a first axis."""
    if plan.eigenvalue or plan.program or not plan.outputs:
        raise SolverError("leave_one_out needs a problem with a model, whose dual is a linear system")
    inputs = _without_options(plan, inputs)
    listed = _listed_parameter(plan, inputs)
    if listed is None:
        [predictions] = _predictions_of_variants(plan, [inputs], [""])
        return require_finite(np.array(predictions), "a prediction")
    values = real_array(inputs[listed], listed)
    variants = [inputs | {listed: value} for value in values]
    message_openings = [f"at {listed} = {value:g}, " for value in values]
    return require_finite(np.array(_predictions_of_variants(plan, variants, message_openings)), "a prediction")


def _without_options(plan: Plan, inputs: Arguments) -> Arguments:
    """Keep the values of the problem. `tol` has no effect here, and the other options are refused."""
    inputs = {name: value for name, value in inputs.items() if value is not None}
    for option in ("rank", "nystrom"):
        if option in inputs:
            raise SolverError(f"leave_one_out is exact, and takes no {option}")
    if plan.takes_tol:
        inputs.pop("tol", None)
    return inputs


def _listed_parameter(plan: Plan, inputs: Arguments) -> str | None:
    """Find the one scalar that is passed as a list of values, if there is one."""
    listed: list[str] = []
    for name, value in inputs.items():
        known = plan.known.get(name.removesuffix("_"))
        if known and known.form is Form.SCALAR and real_array(value, name).ndim == 1:
            listed.append(name)
    if not listed:
        return None
    if len(listed) > 1 or not len(inputs[listed[0]]):
        raise SolverError(f"leave_one_out takes one list of values, and none that is empty: see {' and '.join(listed)}")
    return listed[0]


def _predictions_of_variants(plan: Plan, variants: list[Arguments], message_openings: list[str]) -> list[Array]:
    """Compute the predictions for each variant of the inputs, in the shape in which the model gives its values."""
    counts: Counts = {}
    written = plan
    if plan.families:
        split = [split_inputs(plan, inputs) for inputs in variants]
        counts, _ = split[0]
        variants = [inputs for _, inputs in split]
        written = write_out(plan, counts)
    model = next(iter(plan.outputs))
    workspaces = prepared_workspaces(written, variants)
    centre_alike(workspaces, [shift for shift in written.shifts if model in shift.invariant_models])
    tables = _prediction_tables(workspaces, message_openings)
    if written.outputs[model].is_scalar:
        return [table[:, 0] for table in tables]
    return [with_member_axes(plan, model, table, counts) for table in tables]


def _prediction_tables(workspaces: list[Workspace], message_openings: list[str]) -> list[Array]:
    """Compute for each workspace a table with a row for each point."""
    shortcut = DeletionShortcut(len(workspaces) > 1) if is_deletable(_spread_of(workspaces)) else None
    progress = Progress()
    tables = []
    for points, opening in zip(map(Points, workspaces), message_openings, strict=True):
        try:
            tables.append(_prediction_table(points, shortcut, progress))
        except SolverError as error:
            raise SolverError(f"{opening}{error}") from None
    return tables


def _spread_of(workspaces: list[Workspace]) -> list[Workspace]:
    """Pick those with the least, the middle and the largest value of the parameter.

    A term that one value makes 0, or too small to see, shows at another.
    """

    def parameters(workspace: Workspace) -> list[float]:
        return [value for value in workspace.values.values() if isinstance(value, float)]

    ranked = sorted(workspaces, key=parameters)
    return list(dict.fromkeys((ranked[0], ranked[len(ranked) // 2], ranked[-1])))


def _prediction_table(points: Points, shortcut: DeletionShortcut | None, progress: Progress) -> Array:
    """Take what the shortcut gives. A point that it cannot give, or not accurately, gets a separate fit."""
    table = shortcut.predictions(points) if shortcut else None
    rows = list(np.full((points.count, 1), np.nan) if table is None else table)
    for point in np.flatnonzero(np.isnan(rows).any(axis=1)):
        progress.report(f"leaving out point {point + 1} of {points.count}, by a fit of its own")
        [rows[point]] = points.predicted(np.array([point]))
    return np.array(rows)
