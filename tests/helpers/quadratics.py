"""Recovers a quadratic function's coefficients from its values, for reference solutions that use no algebra."""

import numpy as np


def derivatives_at_zero(quadratic, unknown_count):
    """Compute the Hessian and the gradient at 0 by differences, which are exact for a quadratic."""
    units = np.eye(unknown_count)
    at_zero = quadratic(np.zeros(unknown_count))
    ahead = np.array([quadratic(unit) for unit in units])
    behind = np.array([quadratic(-unit) for unit in units])
    at_pairs = np.array([[quadratic(first + second) for second in units] for first in units])
    hessian = at_pairs - ahead - ahead[:, None] + at_zero
    return hessian, (ahead - behind) / 2
