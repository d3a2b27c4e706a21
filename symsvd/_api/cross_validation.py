"""Predicts points that are left out of a fit, for each setting of a grid of parameters."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from symsvd._api.fitting import Fitter
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, as_tolerance
from symsvd._numeric.progress import Progress
from symsvd._numeric.runtime.member_values import split_inputs
from symsvd._numeric.runtime.models import stream_kernels
from symsvd._numeric.runtime.plan import Plan
from symsvd._numeric.runtime.points import Points
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.runtime.writing_out import write_out

FOLD_COUNT = 5

# The values to choose from, for each parameter that is tuned.
Grid = Mapping[str, Sequence[float]]
# One value for each of those parameters.
Setting = dict[str, float]
# For one setting: a table of predictions with a row for each point, or why there is none.
Outcome = Array | SolverError


def settings_of(grid: Grid) -> list[Setting]:
    """List every combination of values. The last parameter changes fastest."""
    return [dict(zip(grid, map(float, values), strict=True)) for values in itertools.product(*grid.values())]


def check_inputs_and_count_points(plan: Plan, variants: Sequence[dict[str, Any]], grid: Grid) -> int:
    """Refuse input that no setting could mend, and any value that breaks an assumption. Return the number of points."""
    assumptions = tuple(requirement for requirement in plan.requirements if requirement.is_assumed)
    plan = plan._replace(requirements=assumptions)
    first_setting = {name: values[0] for name, values in grid.items()}
    for name, values in grid.items():
        for value in values[1:]:
            _prepared_workspace(plan, variants[0] | first_setting | {name: value})
    for inputs in variants:
        workspace = _prepared_workspace(plan, inputs | first_setting)
    for system in workspace.plan.systems:
        if workspace.missing(system.equations.needs):
            raise SolverError(f"an input is missing: pass {workspace.wanted(system.equations.needs)}")
    # This tries each kernel function on some of the points.
    stream_kernels(workspace)
    return Points(workspace).count


def predict_left_out(fitter: Fitter, inputs: dict[str, Any], grid: Grid) -> Iterator[Outcome]:
    """Yield the outcome of each setting, where each point is predicted from all the others."""
    *outer_names, last_name = grid
    for setting in settings_of({name: grid[name] for name in outer_names}):
        yield from _left_out_for_each_value(fitter, inputs | setting, last_name, grid[last_name])


def _left_out_for_each_value(
    fitter: Fitter, inputs: dict[str, Any], name: str, values: Sequence[float]
) -> list[Outcome]:
    """Leave one out for each value of one parameter. The values share their work, unless one of them fails."""

    def as_table(predictions: Array) -> Array:
        by_point: Array = fitter.roles.output.points_first(predictions)
        return by_point.reshape(len(by_point), -1)

    def outcome_at(value: float) -> Outcome:
        try:
            return as_table(fitter.leave_one_out(inputs | {name: value}))
        except SolverError as error:
            return _without_traceback(error)

    # For a family, a list would be read as a value for each member.
    if name not in fitter.plan.families:
        with suppress(SolverError):
            return list(map(as_table, fitter.leave_one_out(inputs | {name: list(values)})))
    return list(map(outcome_at, values))


def predict_in_folds(plan: Plan, inputs: dict[str, Any], grid: Grid, folds: list[Array]) -> Iterator[Outcome]:
    """Yield the outcome of each setting, with the rows of one fold after another."""
    progress = Progress()
    options = _solver_options(plan, inputs)
    for number, setting in enumerate(settings_of(grid), 1):
        progress.report(f"cross-validation of setting {number}")
        try:
            points = Points(_prepared_workspace(plan, inputs | setting))
            yield np.vstack([points.predicted(fold, **options) for fold in folds])
        except SolverError as error:
            yield _without_traceback(error)


def _without_traceback(error: SolverError) -> SolverError:
    """Copy an error that is to be kept. Its traceback would keep the kernel matrices of its fit."""
    return SolverError(str(error))


def random_folds(point_count: int) -> list[Array]:
    """Split the points into folds, in the same way at every call."""
    order = np.random.default_rng(0).permutation(point_count)
    return [np.sort(fold) for fold in np.array_split(order, min(FOLD_COUNT, point_count))]


def stratified_folds(signs: Array) -> list[Array]:
    """Deal the points of each class out to the folds in turn. The only point of a class is never left out."""
    is_positive = signs > 0
    class_sizes = np.where(is_positive, is_positive.sum(axis=0), (~is_positive).sum(axis=0))
    is_alone = (class_sizes == 1).any(axis=1)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~is_alone))
    if not len(shuffled):
        raise SolverError("tuning leaves points out, so it needs a class with more than one point")
    by_class = shuffled[np.lexsort(is_positive[shuffled].T)]
    return [np.sort(by_class[start::FOLD_COUNT]) for start in range(min(FOLD_COUNT, len(shuffled)))]


def _solver_options(plan: Plan, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the inputs that steer the solver, and are no values of the problem."""
    names = ("rank", "nystrom", "tol") if plan.takes_tol else ("rank", "nystrom")
    return {name: inputs[name] for name in names if name in inputs}


def _prepared_workspace(plan: Plan, inputs: Mapping[str, Any]) -> Workspace:
    """Take the inputs in as a solver does, with all its checks, but solve nothing."""
    options = _solver_options(plan, inputs)
    # This refuses a bad tolerance.
    as_tolerance(options.get("tol"))
    values = {name: value for name, value in inputs.items() if name not in options}
    if plan.families:
        counts, values = split_inputs(plan, values)
        plan = write_out(plan, counts)
    workspace = Workspace(plan)
    workspace.prepare(values, is_sampled=options.get("nystrom") is not None)
    return workspace
