"""How far the points on a detector's margin fall outside it, by rounding and by the solver's tolerance."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from symsvd._api.solution import Solution
from symsvd._numeric.arrays import Array

# The multiplier of a slack's sign counts as 0 below this share of the point's own multiplier.
_NEGLIGIBLE = 1e-6
# The relative change in the unknowns whose effect on a score stands for its rounding.
_NUDGE = 1e-12


def margin_error(solution: Solution, training: Mapping[str, Any]) -> float:
    """Bound the error in the scores of the training points that have no slack, and so are no outliers."""
    roles = solution._solver._roles
    scores = roles.inside * solution.evaluate(roles.model, **training)
    nudged = roles.inside * _nudged(solution).evaluate(roles.model, **training)
    is_held = _has_no_slack(solution, len(scores))
    shortfall = np.max(-scores[is_held], initial=0.0)
    changes = np.abs(nudged - scores)
    # Points far from the margin may have far larger terms.
    distances = np.abs(scores)
    is_near = (distances <= np.median(distances)) | (is_held & (scores <= 0))
    return float(shortfall + changes[is_near].max())


def _has_no_slack(solution: Solution, count: int) -> Array:
    """Mark the points whose slack is 0 by complementary slackness. The slacks themselves carry the error."""
    margin = solution._solver._roles.margin
    if margin is None or margin.multiplier not in solution:
        return np.zeros(count, dtype=bool)
    is_held = np.ones(count, dtype=bool)
    for name in margin.slack_multipliers:
        of_the_sign = solution[name] if name and name in solution else 0.0
        is_held &= np.abs(of_the_sign) >= _NEGLIGIBLE * np.abs(solution[margin.multiplier])
    return is_held


def _nudged(solution: Solution) -> Solution:
    random = np.random.default_rng(0)
    values = {
        name: value if isinstance(value, list) else value * (1 + _NUDGE * random.uniform(-1, 1, np.shape(value)))
        for name, value in solution.items()
    }
    return Solution(solution._saved._replace(values=dict(values.items())), solution._solver)
