"""Sample weights for any problem: a point of weight 2 counts as if it were there twice.

Where it can be, the problem is rewritten with weights in its sums, by `weighted_problem.py`. Otherwise the points are
copied.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.adapters.weighted_problem import has_plain_defaults, weights_every_sum, write_weighted_problem
from symsvd._api.fitting import Fitter, fitter_for
from symsvd._errors import SolverError, Source, SymsvdError
from symsvd._numeric.arrays import Array, real_array

# Copying may make the data this many times larger.
_MOST_MEAN_COPIES = 100


class Sample(NamedTuple):
    """The training data, by their names in the problem. Each array has a row for each point."""

    # What all the fits share: the points or a kernel matrix, and any weights.
    inputs: Mapping[str, Any]
    # The input that also has a column for each point, if one does.
    square_kernel: str | None
    # The target of each fit. It is empty where the problem has none.
    targets: Sequence[Mapping[str, Array]]

    def take(self, rows: Array) -> Sample:
        """Make the sample of the points at these positions, which may repeat."""
        inputs = _take_rows(self.inputs, rows)
        if self.square_kernel:
            inputs[self.square_kernel] = inputs[self.square_kernel][:, rows]
        return Sample(inputs, self.square_kernel, [_take_rows(target, rows) for target in self.targets])

    def variants(self, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
        """List all the solver's inputs, for each fit."""
        return [{**settings, **self.inputs, **target} for target in self.targets]


def _take_rows(tables: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    return {name: table[rows] for name, table in tables.items()}


class Weighted(NamedTuple):
    """A problem and a sample that together apply the weights. `rows` says which original point each point is."""

    fitter: Fitter
    sample: Sample
    rows: Array


def checked_weights(given: Any, point_count: int, name: str) -> Array:
    """Check the weights that were passed as `name`, and give one for each point. One number stands for all."""
    weights = real_array(given, name).astype(float)
    if weights.shape not in ((), (point_count,)):
        raise SolverError(f"{name} has shape {weights.shape}, and there are {point_count} points")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise SolverError(f"{name} must be finite, and not negative")
    if not weights.any():
        raise SolverError(f"{name} must have at least one weight that is not zero")
    return np.full(point_count, weights)


def points_with_weight(point_count: int, weights: Any, sample_weight: Any) -> Array:
    """Find the positions of the points at which neither kind of weight is 0."""
    is_counted = np.ones(point_count, dtype=bool)
    for name, given in (("weights", weights), ("sample_weight", sample_weight)):
        if given is not None:
            is_counted &= checked_weights(given, point_count, name) > 0
    return np.flatnonzero(is_counted)


def apply_weights(fitter: Fitter, sample: Sample, weights: Array) -> Weighted:
    """Put the weights into the problem's objective, if that is the same as repeating points, or else repeat them."""
    rows = np.arange(len(weights))
    problem = fitter.engine.problem
    # The rewritten problem may be one that cannot be read or solved.
    with suppress(SymsvdError):
        weighted_text, weight_name = write_weighted_problem(problem, fitter.roles.points)
        weighted_fitter = fitter_for(Source(fitter.source.name, weighted_text))
        if weights_every_sum(weighted_fitter.engine.problem, weight_name) and has_plain_defaults(problem):
            return Weighted(weighted_fitter, sample._replace(inputs={**sample.inputs, weight_name: weights}), rows)
    has_fractions = (weights % 1).any()
    if has_fractions or weights.mean() > _MOST_MEAN_COPIES:
        raise SolverError(
            "sample_weight takes small whole numbers here: weighting the sums of this objective is not the same as "
            "repeating points, as where a constraint has a sum over them"
        )
    repeated_rows = np.repeat(rows, weights.astype(int))
    return Weighted(fitter, sample.take(repeated_rows), repeated_rows)
