"""Picks parameters by how well the first model predicts points that were left out."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.alignment import aligned_inputs
from symsvd._api.labels import decoded
from symsvd._api.roles import Roles
from symsvd._api.solution import Solution, Solver
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, as_tolerance, real_array
from symsvd._numeric.progress import Progress
from symsvd._numeric.runtime.member_values import split_inputs
from symsvd._numeric.runtime.models import stream_kernels
from symsvd._numeric.runtime.plan import Form, Plan
from symsvd._numeric.runtime.points import Points
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.runtime.writing_out import write_out

_FOLDS, _MOST_SETTINGS = 5, 10_000
_MOST_FAILURES_SHOWN = 20

# A value for each parameter that is tuned.
Setting = dict[str, float]
Grid = Mapping[str, Sequence[float]]
# For one setting: a prediction with a row for each point, or why there is none.
Outcome = Array | SolverError


class Trial(NamedTuple):
    """For labels, the error is the share that is wrong. Otherwise it is the mean squared error."""

    parameters: Setting
    error: float


class Failure(NamedTuple):
    """A setting that was passed over, because the problem is infeasible, degenerate or singular there."""

    parameters: Setting
    cause: str

    def __str__(self) -> str:
        return f"at {_in_words(self.parameters)}, {self.cause}"


class Tuning(NamedTuple):
    """`solutions` are the fits to all the points at the best setting, one for each variant of the inputs."""

    method: str
    trials: list[Trial]
    best: Trial
    passed_over: list[Failure]
    solutions: list[Solution]


def tuned(solve: Solver, variants: Sequence[dict[str, Any]], grid: Grid, weights: Array | None = None) -> Tuning:
    """Fit with the setting that predicts best, of those at which the problem has a solution.

    Several variants of the inputs are the classes of one classifier, each against the rest. A point's error counts as
    often as its weight.
    """
    roles = solve._roles
    _check(roles, variants[0], grid)
    settings = _settings(grid)
    variants = [aligned_inputs(roles.plan, inputs)[0] for inputs in variants]
    count = _checked_count(roles.plan, variants, grid)
    targets = [_target_table(roles, inputs, count) for inputs in variants]
    weights = np.ones(count) if weights is None else weights
    if roles.plan.program or variants[0].get("nystrom") is not None:
        method = f"{_FOLDS}-fold cross-validation"
        folds = _stratified_folds(np.hstack(targets)) if roles.has_labels else _random_folds(count)
        left_out = np.concatenate(folds)
        targets = [table[left_out] for table in targets]
        weights = weights[left_out]
        outcomes = [list(_in_folds(roles.plan, inputs, settings, folds)) for inputs in variants]
    else:
        method = "leave-one-out"
        outcomes = [list(_left_out(solve, inputs, grid)) for inputs in variants]

    scored: list[tuple[tuple[float, float], Trial]] = []
    passed_over: list[Failure] = []
    for setting, predictions in zip(settings, zip(*outcomes, strict=True), strict=True):
        failed = [outcome for outcome in predictions if isinstance(outcome, SolverError)]
        if failed:
            passed_over.append(Failure(setting, str(failed[0])))
        else:
            errors = _errors(roles, predictions, targets, weights)
            scored.append((errors, Trial(setting, errors[0])))

    trials = [trial for _, trial in scored]
    for _, trial in sorted(scored, key=lambda pair: pair[0]):
        try:
            solutions = solve._for_each([inputs | trial.parameters for inputs in variants])
        except SolverError as error:
            trials.remove(trial)
            passed_over.append(Failure(trial.parameters, f"on all the points, {error}"))
        else:
            return Tuning(method, trials, trial, passed_over, solutions)
    raise SolverError(f"no value of {' and '.join(grid)} gives a solution: {_by_cause(passed_over)}")


def _by_cause(failures: list[Failure]) -> str:
    """Say each cause once, after the settings that have it."""
    settings = defaultdict(list)
    for failure in failures[:_MOST_FAILURES_SHOWN]:
        settings[failure.cause].append(_in_words(failure.parameters))
    sentences = [f"at {' and at '.join(places)}, {cause}" for cause, places in settings.items()]
    if len(failures) > _MOST_FAILURES_SHOWN:
        sentences.append(f"and {len(failures) - _MOST_FAILURES_SHOWN} more fail")
    return "; ".join(sentences)


def _settings(grid: Grid) -> list[Setting]:
    return [dict(zip(grid, map(float, values), strict=True)) for values in itertools.product(*grid.values())]


def _in_words(setting: Setting) -> str:
    return " and ".join(f"{name} = {value:g}" for name, value in setting.items())


def _check(roles: Roles, inputs: dict[str, Any], grid: Grid) -> None:
    if roles.target is None or inputs.get(roles.target) is None:
        raise SolverError("tuning compares a model with its targets, and this problem or its input has none")
    names = [name for name in roles.parameters if roles.known[name].form is Form.SCALAR]
    for name, values in grid.items():
        if name not in names:
            raise SolverError(f"{name} cannot be tuned: the problem's parameters are {', '.join(names) or 'none'}")
        if real_array(values, name).ndim != 1 or not len(values):
            raise SolverError(f"{name} takes a list of numbers to choose from")
    if np.prod([len(own) for own in grid.values()], dtype=float) > _MOST_SETTINGS:
        raise SolverError(f"the values to choose from pass the limit of {_MOST_SETTINGS:,} combinations")


def _checked_count(plan: Plan, variants: Sequence[dict[str, Any]], grid: Grid) -> int:
    """Refuse the input that no setting could mend, and a value that breaks an assumption. Count the points."""
    assumptions = tuple(requirement for requirement in plan.requirements if requirement.is_assumed)
    plan = plan._replace(requirements=assumptions)
    first = {name: values[0] for name, values in grid.items()}
    others = [variants[0] | first | {name: value} for name, values in grid.items() for value in values[1:]]
    for inputs in [*others, *(variant | first for variant in variants)]:
        space = _prepared(plan, inputs)
    for system in space.plan.systems:
        if space.missing(system.equations.needs):
            raise SolverError(f"an input is missing: pass {space.wanted(system.equations.needs)}")
    # This tries each kernel function on some of the points.
    stream_kernels(space)
    return Points(space).count


def _options(plan: Plan, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the inputs that steer the solver, and are no values of the problem."""
    names = ("rank", "nystrom", "tol") if plan.takes_tol else ("rank", "nystrom")
    return {name: inputs[name] for name in names if name in inputs}


def _prepared(plan: Plan, inputs: Mapping[str, Any]) -> Workspace:
    options = _options(plan, inputs)
    as_tolerance(options.get("tol"))
    values = {name: value for name, value in inputs.items() if name not in options}
    if plan.families:
        counts, values = split_inputs(plan, values)
        plan = write_out(plan, counts)
    space = Workspace(plan)
    space.prepare(values, is_sampled=options.get("nystrom") is not None)
    return space


def _left_out(solve: Solver, inputs: dict[str, Any], grid: Grid) -> Iterator[Outcome]:
    """Yield the outcome of each setting. The values of the last parameter share their work, unless one fails."""
    *others, last = grid
    roles = solve._roles

    def as_table(values: Array) -> Array:
        rows: Array = roles.plan.outputs[roles.model].points_first(values)
        return rows.reshape(len(rows), -1)

    for setting in _settings({name: grid[name] for name in others}):
        if last not in roles.plan.families:
            with suppress(SolverError):
                yield from map(as_table, solve.leave_one_out(**inputs | setting | {last: list(grid[last])}))
                continue
        for value in grid[last]:
            try:
                yield as_table(solve.leave_one_out(**inputs | setting | {last: value}))
            except SolverError as error:
                yield SolverError(str(error))


def _in_folds(plan: Plan, inputs: dict[str, Any], settings: list[Setting], folds: list[Array]) -> Iterator[Outcome]:
    """Yield the outcome of each setting, with the rows of one fold after another."""
    progress, options = Progress(), _options(plan, inputs)
    for number, setting in enumerate(settings, 1):
        progress.report(f"cross-validation of setting {number}")
        try:
            points = Points(_prepared(plan, inputs | setting))
            yield np.vstack([points.predicted(fold, **options) for fold in folds])
        except SolverError as error:
            # The error's traceback would keep the kernel matrices of its fit.
            yield SolverError(str(error))


def _random_folds(count: int) -> list[Array]:
    order = np.random.default_rng(0).permutation(count)
    return [np.sort(fold) for fold in np.array_split(order, min(_FOLDS, count))]


def _stratified_folds(labels: Array) -> list[Array]:
    """Deal the points of each class out to the folds in turn. The only point of a class is never left out."""
    is_positive = labels > 0
    is_alone = np.where(is_positive, is_positive.sum(axis=0), (~is_positive).sum(axis=0)) == 1
    order = np.random.default_rng(0).permutation(np.flatnonzero(~is_alone.any(axis=1)))
    if not len(order):
        raise SolverError("tuning leaves points out, so it needs a class with more than one point")
    by_class = order[np.lexsort(is_positive[order].T)]
    return [np.sort(by_class[start::_FOLDS]) for start in range(min(_FOLDS, len(order)))]


def _target_table(roles: Roles, inputs: dict[str, Any], count: int) -> Array:
    """Give the targets a row for each point."""
    values = real_array(inputs[roles.target or ""], "the targets").astype(float)
    values = values.reshape(len(values), -1)
    values = values if len(values) == count else values.T
    if len(values) != count:
        raise SolverError(f"the values of {roles.model} do not have the shape of {roles.target}")
    return values


def _errors(roles: Roles, predicted: Sequence[Array], wanted: Sequence[Array], weights: Array) -> tuple[float, float]:
    """Give the error, and the mean squared error, which decides between settings that have as many labels wrong."""
    if wanted[0].shape[1] not in (1, predicted[0].shape[1]):
        raise SolverError(f"the values of {roles.model} do not have the shape of {roles.target}")
    predictions = np.hstack(predicted)
    targets = np.hstack([np.broadcast_to(table, predicted[0].shape) for table in wanted])

    def mean(errors: Array) -> float:
        return float(np.average(errors, axis=0, weights=weights).mean())

    squared = mean((predictions - targets) ** 2)
    if not roles.has_labels:
        return squared, squared
    is_one_of_several = targets.shape[1] > 1 and ((targets > 0).sum(axis=1) == 1).all()
    if is_one_of_several:
        return mean(predictions.argmax(axis=1) != targets.argmax(axis=1)), squared
    return mean(decoded(predictions, ()) != targets), squared
