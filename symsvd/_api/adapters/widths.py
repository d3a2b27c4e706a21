"""The widths of an estimator's kernels, which come from the training points and their sample weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import base

from symsvd._api.roles import Roles
from symsvd._numeric.arrays import Array
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.kernels import Kernel, UserKernel, as_kernel

# For each of scikit-learn's named kernels with a width: what gamma multiplies, for one typical feature of two
# typical points, from the mean and the variance of all the entries.
TYPICAL_TERMS: dict[str, Callable[[float, float], float]] = {
    "laplacian": lambda mean, variance: variance**0.5,
    "chi2": lambda mean, variance: variance / mean if mean > 0 else 0.0,
    "sigmoid": lambda mean, variance: variance + mean**2,
}


@dataclasses.dataclass(frozen=True)
class UnscaledKernel(UserKernel):
    """A `PairwiseKernel` whose gamma is to come from the training points."""

    function: Any

    @property
    def _needs_a_width(self) -> bool:
        return True

    def scaled_to(self, points: Any) -> Kernel:
        if points is None:
            return self
        typical = points.shape[1] * TYPICAL_TERMS[self.function.name](*_moments(points, np.ones(points.shape[0])))
        return UserKernel(base.clone(self.function).set_params(gamma=1 / typical if typical else 1.0))


def scaled_with_weights(kernel: Any, roles: Roles, points: Any, weights: Array) -> Any:
    """Give each kernel of these points the width that it would have if each point were there as often as its weight."""
    mean, variance = _moments(points, weights)
    # A width depends on the number of features and on these two moments alone.
    stand_in = np.outer([mean - variance**0.5, mean + variance**0.5], np.ones(points.shape[1]))
    functions = kernel if isinstance(kernel, Mapping) else dict.fromkeys(roles.plan.kernels, kernel)
    scaled = dict(functions)
    for name, function in functions.items():
        use = roles.plan.kernels.get(roles.plan.aliases.get(name, name))
        if use and use.points[0] == roles.points:
            scaled[name] = as_kernel(function).scaled_to(stand_in)
    return scaled or kernel


def _moments(points: Any, weights: Array) -> tuple[float, float]:
    """Give the mean and the variance of all the entries, where each row counts as often as its weight."""
    shares, width = weights / weights.sum(), points.shape[1]
    if not scipy.sparse.issparse(points):
        mean = float(shares @ points.mean(axis=1))
        # Rounding in the mean must not pass for a spread.
        variance = float(shares @ ((points - mean) ** 2).mean(axis=1)) if np.ptp(points) else 0.0
        return mean, variance
    rows = compressed_rows(points).copy()
    rows.sum_duplicates()
    stored = np.diff(rows.indptr)
    entry_shares = np.repeat(shares, stored) / width
    mean = float(entry_shares @ rows.data)
    share_of_zeros = shares @ (width - stored) / width
    return mean, float(entry_shares @ (rows.data - mean) ** 2 + share_of_zeros * mean**2)
