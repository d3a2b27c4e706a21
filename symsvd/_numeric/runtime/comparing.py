"""Whether two sides that were computed in floating point stand in a relation."""

from __future__ import annotations

import numpy as np

from symsvd._numeric.arrays import Array

COMPARISONS = ("=", "!=", ">=", ">", "<")
_AGREEMENT, _ROUNDING_OF_A_SUM = 1e-8, 1e-14


def comparison_holds(operator: str, larger: Array, smaller: Array, terms: Array) -> Array:
    """For each entry, or with != for each matrix. `terms` is the size of what was summed, before anything cancelled."""
    gap, sides = larger - smaller, np.maximum(np.abs(larger), np.abs(smaller))
    if operator == "!=":
        return np.asarray((np.abs(gap) > 1e-13 * terms).any(axis=(-2, -1), keepdims=True))
    if operator == ">=":
        return np.asarray(gap >= -np.maximum(1e-12 * sides, _ROUNDING_OF_A_SUM * terms))
    if operator != "=":
        return np.asarray(gap > _ROUNDING_OF_A_SUM * terms)
    if larger.any() and smaller.any():
        unit = sides.max()
    else:
        # Beside 0, the terms give the unit where they are small, and where any were seen to cancel.
        unit = min(terms.max(), 1.0) if (np.abs(gap) < terms).any() else 1.0
    return np.asarray(np.abs(gap) <= np.maximum(_AGREEMENT * unit, _ROUNDING_OF_A_SUM * terms))
