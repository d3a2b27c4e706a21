"""What counts as a small error in the solution of a dual program.

The gradient of a dual is the model's output at each training point, less its target. So a KKT violation is an error in
the outputs, and it is judged against how much the outputs vary. A constant that a bias takes up does not count.
"""

from __future__ import annotations

import functools

import numpy as np

from symsvd._numeric.arrays import EPSILON, LARGEST_OUTPUT_ERROR, Array
from symsvd._numeric.qp.hessian import Hessian
from symsvd._numeric.qp.program import LostInRounding

_SAMPLED_UNKNOWNS = 200
# A margin below this many times the rounding error of the gradient cannot be told from none.
_LEAST_MARGIN = 1e4
# The size of the outputs counts for at most this many times that of the targets or the margin.
_FAR_OUTPUT = 1e3
# Outputs and targets cancel if their difference varies by less than this share of either.
_CANCELLING_SHARE = 1e-2
# Every point lies on the margin if the outputs vary by less than this share of it.
_ON_THE_MARGIN = 1e-3
# Outputs that meet their targets to this share are judged as if they missed them by that much.
EXACT_FIT = 1e-6


class OutputScale:
    """Measures the outputs that a point of the program stands for."""

    def __init__(self, hessian: Hessian, linear: Array, equations: Array) -> None:
        self._hessian = hessian
        self._linear = linear
        self._equations = equations
        self._basis = np.linalg.qr(equations.T)[0]

    def rounding(self, point: Array, gradient: Array) -> float:
        """Estimate the rounding error of the gradient."""
        size = np.abs(self._linear).max() + np.abs(gradient).max()
        return float(EPSILON * (size + self._hessian.largest_diagonal * np.linalg.norm(point)))

    def size(self, point: Array, gradient: Array) -> float:
        """Measure how much the targets and the outputs vary."""
        spread = max(self._spread(self._linear), self._spread(gradient - self._linear))
        # The two terms can both follow a large feature that cancels in their sum. A fit can also be exact.
        if self._spread(gradient) < _CANCELLING_SHARE * spread:
            spread = max(self._spread(gradient), min(EXACT_FIT * spread, self._typical_spread(point)))
        if self.has_no_margin(point, gradient):
            return max(spread, self._typical_spread(point))
        margin = self._margin(point, gradient)
        # The output at one far outlier must not excuse errors at the other points.
        spread = min(spread, _FAR_OUTPUT * max(self._spread(self._linear), abs(margin)) or spread)
        # Where every point lies on the margin, the outputs vary only between the points.
        if spread < _ON_THE_MARGIN * margin:
            return max(spread, min(margin, self._typical_spread(point)))
        return spread

    def has_no_margin(self, point: Array, gradient: Array) -> bool:
        """Tell whether there are no targets, and the weights are 0 up to rounding. They can only shrink further."""
        if self._linear.any() or not point.any():
            return False
        return self._margin(point, gradient) <= _LEAST_MARGIN * self.rounding(point, gradient)

    def require_accurate(self, point: Array, gradient: Array, violation: float, tolerance: float | None) -> None:
        """Raise `LostInRounding` if the violation is beyond the tolerance, and large beside the outputs."""
        size = self.size(point, gradient)
        if violation > max(tolerance or 0.0, LARGEST_OUTPUT_ERROR * size):
            raise LostInRounding(f"its outputs vary by {size:.1e}, and could be wrong by {violation:.1e}")

    def _spread(self, values: Array) -> float:
        """Find the largest entry, without what the equations' multipliers can take up."""
        return float(np.abs(values - self._basis @ (values @ self._basis)).max())

    def _margin(self, point: Array, gradient: Array) -> float:
        """Compute the squared length of the weights over the sum of the multipliers: a support vector's output."""
        return float(point @ (gradient - self._linear) / (np.abs(point).sum() or 1.0))

    def _typical_spread(self, point: Array) -> float:
        """Estimate how much the outputs would vary at another point of this size."""
        return self._curvature * float(np.abs(point).max())

    @functools.cached_property
    def _curvature(self) -> float:
        """Find the largest entry of a sample of the Hessian, along the equations. It is infinite if they fix all."""
        count = len(self._linear)
        sample = np.sort(np.random.default_rng(0).permutation(count)[:_SAMPLED_UNKNOWNS])
        if len(sample) <= len(self._equations):
            return float(np.finfo(float).max ** 0.5)
        basis = np.linalg.qr(self._equations[:, sample].T)[0]
        projection = np.eye(len(sample)) - basis @ basis.T
        return float(np.abs(projection @ self._hessian.block(sample) @ projection).max())
