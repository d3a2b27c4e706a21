"""The small dense program that one round of the working set method solves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from symsvd._numeric.arrays import Array


class Subproblem(NamedTuple):
    """The task to minimise a convex quadratic over a box, while `equations @ point` stays as it is at `start`."""

    hessian: Array
    # The gradient at `start`.
    gradient: Array
    start: Array
    lower: Array
    upper: Array
    equations: Array
    # A guess at the equations' multipliers.
    multipliers: Array

    def gradient_at(self, point: Array) -> Array:
        return np.asarray(self.gradient + blas.dsymv(1.0, self.hessian.T, point - self.start))

    def slopes_at(self, point: Array, multipliers: Array) -> Array:
        """Compute the gradient less the equations times their multipliers."""
        return np.asarray(self.gradient_at(point) - multipliers @ self.equations)


class SubproblemSolution(NamedTuple):
    """The point at which a method ended, and the equations' multipliers there."""

    point: Array
    multipliers: Array
