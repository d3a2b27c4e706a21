"""How far the points on a detector's margin fall outside it, by rounding and by the solver's tolerance."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from symsvd._api.fitting import FittedProblem
from symsvd._api.roles import Margin
from symsvd._numeric.arrays import Array

# The multiplier of a slack's sign counts as 0 below this share of the multiplier of the point's constraint.
_NEGLIGIBLE = 1e-6
# The relative change in the unknowns whose effect on a score stands for its rounding.
_NUDGE = 1e-12


def margin_error(fitted: FittedProblem, training_points: Mapping[str, Any]) -> float:
    """Bound the error in the scores of the training points that have no slack, and so are no outliers."""
    model = fitted.roles.model
    margin = fitted.roles.margin
    assert margin is not None
    scores = margin.sign * fitted.evaluate(model, **training_points)
    nudged_scores = margin.sign * _nudged(fitted).evaluate(model, **training_points)
    has_no_slack = _points_without_slack(fitted, margin, len(scores))
    shortfall = np.max(-scores[has_no_slack], initial=0.0)
    # Only points near the margin count towards the rounding, since those far from it may have far larger terms.
    distances = np.abs(scores)
    is_near = (distances <= np.median(distances)) | (has_no_slack & (scores <= 0))
    rounding = np.abs(nudged_scores - scores)[is_near].max()
    return float(shortfall + rounding)


def _points_without_slack(fitted: FittedProblem, margin: Margin, point_count: int) -> Array:
    """Mark the points whose slack is 0 by complementary slackness. The slacks themselves carry the error."""
    if margin.slack_multipliers is None or margin.multiplier not in fitted:
        return np.zeros(point_count, dtype=bool)
    threshold = _NEGLIGIBLE * np.abs(fitted[margin.multiplier])
    has_no_slack = np.ones(point_count, dtype=bool)
    for name in margin.slack_multipliers:
        sign_multiplier = fitted[name] if name and name in fitted else 0.0
        has_no_slack &= np.abs(sign_multiplier) >= threshold
    return has_no_slack


def _nudged(fitted: FittedProblem) -> FittedProblem:
    """Copy a solution, with a tiny random change to each unknown that is one array."""
    random = np.random.default_rng(0)
    fit = fitted.saved.fit
    values = dict(fit.values)
    for key, value in fit.values.items():
        if not isinstance(value, list):
            values[key] = value * (1 + _NUDGE * random.uniform(-1, 1, np.shape(value)))
    return fitted.with_saved(fitted.saved._replace(fit=fit._replace(values=values)))
