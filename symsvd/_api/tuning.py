"""Picks parameters by how well the first model predicts points that were left out.

A grid lists values for some parameters, and a setting takes one value for each. `cross_validation.py` makes the
predictions, and this file scores them and fits the best setting.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.alignment import align_inputs
from symsvd._api.cross_validation import (
    FOLD_COUNT,
    Grid,
    Outcome,
    Setting,
    check_inputs_and_count_points,
    predict_in_folds,
    predict_left_out,
    random_folds,
    settings_of,
    stratified_folds,
)
from symsvd._api.fitting import FittedProblem, Fitter
from symsvd._api.labels import decode_labels
from symsvd._api.roles import Roles
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array

_MOST_SETTINGS = 10_000
_MOST_FAILURES_SHOWN = 20


class Trial(NamedTuple):
    """A setting and its error: the share of labels that are wrong, or else the mean squared error."""

    parameters: Setting
    error: float


class Failure(NamedTuple):
    """A setting that was passed over, because the problem is infeasible, degenerate or singular there."""

    parameters: Setting
    cause: str

    def __str__(self) -> str:
        return f"at {_in_words(self.parameters)}, {self.cause}"


class Tuning(NamedTuple):
    """What a search found. `fits` are to all the points at the best setting, one for each variant of the inputs."""

    method: str
    trials: list[Trial]
    best: Trial
    passed_over: list[Failure]
    fits: list[FittedProblem]


class _HeldOut(NamedTuple):
    """Predictions of points that were left out, by the named `method`. `points` says which point each row is."""

    method: str
    points: Array
    # For each variant of the inputs, the outcome of each setting.
    outcomes: list[list[Outcome]]


class _Errors(NamedTuple):
    """What settings are ranked by. The mean squared error decides between those that have as many labels wrong."""

    reported: float
    squared: float


def tune(fitter: Fitter, variants: Sequence[dict[str, Any]], grid: Grid, weights: Array | None = None) -> Tuning:
    """Fit with the setting that predicts best, of those at which the problem has a solution.

    Several variants of the inputs are the classes of one classifier, each against the rest. A point's error counts as
    often as its weight.
    """
    roles = fitter.roles
    _check_grid(roles, variants[0], grid)
    variants = [align_inputs(fitter.plan, inputs).values for inputs in variants]
    point_count = check_inputs_and_count_points(fitter.plan, variants, grid)
    targets = [_target_table(roles, inputs, point_count) for inputs in variants]
    held_out = _predict_held_out(fitter, variants, grid, targets)
    targets = [table[held_out.points] for table in targets]
    weights = np.ones(len(held_out.points)) if weights is None else weights[held_out.points]

    scored: list[tuple[_Errors, Trial]] = []
    passed_over: list[Failure] = []
    outcomes_by_setting = zip(*held_out.outcomes, strict=True)
    for setting, outcomes in zip(settings_of(grid), outcomes_by_setting, strict=True):
        failures = [outcome for outcome in outcomes if isinstance(outcome, SolverError)]
        if failures:
            passed_over.append(Failure(setting, str(failures[0])))
        else:
            errors = _errors_of(roles, outcomes, targets, weights)
            scored.append((errors, Trial(setting, errors.reported)))

    trials = [trial for _, trial in scored]
    # The best setting can still fail on all the points, and then the next is taken.
    for _, trial in sorted(scored, key=lambda errors_and_trial: errors_and_trial[0]):
        try:
            fits = fitter.fit_variants([inputs | trial.parameters for inputs in variants])
        except SolverError as error:
            trials.remove(trial)
            passed_over.append(Failure(trial.parameters, f"on all the points, {error}"))
        else:
            return Tuning(held_out.method, trials, trial, passed_over, fits)
    raise SolverError(f"no value of {' and '.join(grid)} gives a solution: {_summary_by_cause(passed_over)}")


def _check_grid(roles: Roles, inputs: dict[str, Any], grid: Grid) -> None:
    """Refuse a problem without targets, and a grid that is too large or is not lists of values for its scalars."""
    if roles.target is None or inputs.get(roles.target) is None:
        raise SolverError("tuning compares a model with its targets, and this problem or its input has none")
    tunable = roles.scalar_parameters
    for name, values in grid.items():
        if name not in tunable:
            raise SolverError(f"{name} cannot be tuned: the problem's parameters are {', '.join(tunable) or 'none'}")
        if real_array(values, name).ndim != 1 or not len(values):
            raise SolverError(f"{name} takes a list of numbers to choose from")
    if math.prod(map(len, grid.values())) > _MOST_SETTINGS:
        raise SolverError(f"the values to choose from pass the limit of {_MOST_SETTINGS:,} combinations")


def _target_table(roles: Roles, inputs: dict[str, Any], point_count: int) -> Array:
    """Give the targets as a table with a row for each point."""
    assert roles.target is not None
    targets = real_array(inputs[roles.target], "the targets").astype(float)
    table = targets.reshape(len(targets), -1)
    if len(table) != point_count:
        table = table.T
    if len(table) != point_count:
        raise _wrong_shape(roles)
    return table


def _wrong_shape(roles: Roles) -> SolverError:
    return SolverError(f"the values of {roles.model} do not have the shape of {roles.target}")


def _predict_held_out(
    fitter: Fitter, variants: Sequence[dict[str, Any]], grid: Grid, targets: Sequence[Array]
) -> _HeldOut:
    """Leave out one point at a time. For a program or a Nyström approximation, leave out one fold at a time."""
    point_count = len(targets[0])
    if not fitter.plan.program and variants[0].get("nystrom") is None:
        outcomes = [list(predict_left_out(fitter, inputs, grid)) for inputs in variants]
        return _HeldOut("leave-one-out", np.arange(point_count), outcomes)
    folds = stratified_folds(np.hstack(targets)) if fitter.roles.has_labels else random_folds(point_count)
    outcomes = [list(predict_in_folds(fitter.plan, inputs, grid, folds)) for inputs in variants]
    return _HeldOut(f"{FOLD_COUNT}-fold cross-validation", np.concatenate(folds), outcomes)


def _errors_of(roles: Roles, predictions: Sequence[Array], targets: Sequence[Array], weights: Array) -> _Errors:
    """Compare the predictions for one setting with the targets. Both have a table for each variant."""
    shape = predictions[0].shape
    if targets[0].shape[1] not in (1, shape[1]):
        raise _wrong_shape(roles)
    predicted = np.hstack(predictions)
    true = np.hstack([np.broadcast_to(table, shape) for table in targets])

    def weighted_mean(errors: Array) -> float:
        return float(np.average(errors, axis=0, weights=weights).mean())

    squared = weighted_mean((predicted - true) ** 2)
    if not roles.has_labels:
        return _Errors(squared, squared)
    is_one_class_of_several = true.shape[1] > 1 and ((true > 0).sum(axis=1) == 1).all()
    if is_one_class_of_several:
        return _Errors(weighted_mean(predicted.argmax(axis=1) != true.argmax(axis=1)), squared)
    return _Errors(weighted_mean(decode_labels(predicted, ()) != true), squared)


def _summary_by_cause(failures: list[Failure]) -> str:
    """Say each cause once, after the settings that have it."""
    settings_by_cause = defaultdict(list)
    for failure in failures[:_MOST_FAILURES_SHOWN]:
        settings_by_cause[failure.cause].append(_in_words(failure.parameters))
    sentences = [f"at {' and at '.join(settings)}, {cause}" for cause, settings in settings_by_cause.items()]
    if len(failures) > _MOST_FAILURES_SHOWN:
        sentences.append(f"and {len(failures) - _MOST_FAILURES_SHOWN} more fail")
    return "; ".join(sentences)


def _in_words(setting: Setting) -> str:
    return " and ".join(f"{name} = {value:g}" for name, value in setting.items())
