"""The widths of an estimator's kernels, which come from the training points and their sample weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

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


class _Moments(NamedTuple):
    mean: float
    variance: float


@dataclasses.dataclass(frozen=True)
class UnscaledKernel(UserKernel):
    """A `PairwiseKernel` whose gamma is to come from the training points."""

    function: Any

    @property
    def _needs_a_width(self) -> bool:
        return True

    def scaled_to(self, points: Any) -> Kernel:
        """Choose gamma so that the kernel's argument is about 1 for two typical points.

        For the Laplacian kernel exp(-gamma |x - z|_1), gamma is 1 / (number of features * standard deviation).
        """
        if points is None:
            return self
        point_count, feature_count = points.shape
        mean, variance = _moments_of(points, np.ones(point_count))
        typical_sum = feature_count * TYPICAL_TERMS[self.function.name](mean, variance)
        gamma = 1 / typical_sum if typical_sum else 1.0
        return UserKernel(base.clone(self.function).set_params(gamma=gamma))


def scaled_with_weights(kernel: Any, roles: Roles, points: Any, weights: Array) -> Any:
    """Set the widths that the kernels would have if each row of `points` were there as often as its weight.

    `kernel` is one function for all of the problem's kernels, or a mapping with a function for each. `points` is the
    estimator's X, which the problem calls `roles.points`. A kernel is scaled only if those are the points of its rows,
    since the solver takes a width from the feature map on a kernel's left. A width that is a number already stays as it
    is.
    """
    plan = roles.plan
    mean, variance = _moments_of(points, weights)
    deviation = variance**0.5
    # A width depends only on the number of features and on these two moments, so two points can stand in for all.
    stand_ins = np.outer([mean - deviation, mean + deviation], np.ones(points.shape[1]))
    functions = kernel if isinstance(kernel, Mapping) else dict.fromkeys(plan.kernels, kernel)
    if not functions:
        return kernel
    scaled = dict(functions)
    for name, function in functions.items():
        use = plan.kernels.get(plan.aliases.get(name, name))
        if not use:
            continue
        row_points_name, _ = use.points
        if row_points_name == roles.points:
            scaled[name] = as_kernel(function).scaled_to(stand_ins)
    return scaled


def _moments_of(points: Any, weights: Array) -> _Moments:
    """Give the mean and the variance of all the entries, where each row counts as often as its weight."""
    row_shares = weights / weights.sum()
    if scipy.sparse.issparse(points):
        return _sparse_moments(points, row_shares)
    mean = float(row_shares @ points.mean(axis=1))
    # Rounding in the mean must not pass for a spread.
    if np.ptp(points) == 0:
        return _Moments(mean, 0.0)
    return _Moments(mean, float(row_shares @ ((points - mean) ** 2).mean(axis=1)))


def _sparse_moments(points: Any, row_shares: Array) -> _Moments:
    """Compute the moments from the stored entries, and from the share of the zeros that are not stored."""
    feature_count = points.shape[1]
    rows = compressed_rows(points).copy()
    rows.sum_duplicates()
    stored_counts = np.diff(rows.indptr)
    entry_shares = np.repeat(row_shares, stored_counts) / feature_count
    share_of_zeros = row_shares @ (feature_count - stored_counts) / feature_count
    mean = float(entry_shares @ rows.data)
    return _Moments(mean, float(entry_shares @ (rows.data - mean) ** 2 + share_of_zeros * mean**2))
