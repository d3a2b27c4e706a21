"""Reference solutions in mpmath, at whatever precision the caller has set."""

import mpmath as mp
import numpy as np

# How near a guessed entry must be to 0 or to the upper bound, relative to its scale, to be tried at that bound.
_NEAR_ZERO = 1e-12
_NEAR_UPPER = 1e-9
# A smaller slope counts as 0.
_SLOPE_TOLERANCE = 1e-30
_STEPS_FOR_EACH_UNKNOWN = 5


def exact(values):
    """Convert an array to an mpmath matrix, without rounding."""
    return mp.matrix(np.asarray(values, dtype=float).tolist())


def rounded(matrix):
    """Convert an mpmath matrix to an array of floats."""
    return np.array(matrix.tolist(), dtype=float)


def centred(rows, by=None):
    """Subtract from the rows the mean row of `by`, which is by default the same matrix."""
    by = rows if by is None else by
    return rows - mp.ones(rows.rows, 1) * (mp.ones(1, by.rows) * by) / by.rows


def ridge_predictions(features, y, gamma, new):
    """Predict at the features `new` by ridge regression with a free bias, from its normal equations."""
    design = centred(features)
    weights = mp.lu_solve(design.T * design + mp.eye(design.cols) / gamma, design.T * centred(exact(y)))
    return rounded(centred(new, features) * weights).ravel() + y.mean()


def box_program(hessian, linear, normal, level, upper, guess):
    """Minimise z'Hz/2 + linear'z over 0 <= z <= upper with normal'z = level. Return z and the equation's multiplier.

    This is an active-set method, and the guess only says which bounds to try first. The result meets the KKT
    conditions, whatever the guess was.
    """
    count = len(guess)
    system, right_side = _kkt_system(hessian, linear, normal, level)
    active_bounds = {i: 0 for i in range(count) if guess[i] <= _NEAR_ZERO * max(guess)}
    active_bounds |= {i: upper for i in range(count) if guess[i] >= upper * (1 - _NEAR_UPPER)}
    for _ in range(_STEPS_FOR_EACH_UNKNOWN * count):
        point = _solve_at_bounds(system, right_side, active_bounds)
        slopes = system * point - right_side
        outside = [i for i in range(count) if i not in active_bounds and not 0 <= point[i] <= upper]
        pulled_in = [i for i, bound in active_bounds.items() if _is_pulled_inside(slopes[i], bound)]
        if outside:
            active_bounds[outside[0]] = 0 if point[outside[0]] < 0 else upper
        elif pulled_in:
            del active_bounds[pulled_in[0]]
        else:
            return point[:count, 0], point[count]
    raise AssertionError("the guess is far from the solution")


def _kkt_system(hessian, linear, normal, level):
    """Write the KKT conditions without the bounds. The last unknown is the equation's multiplier."""
    count = len(normal)
    system = mp.zeros(count + 1)
    system[:count, :count] = hessian
    system[:count, count] = exact(normal)
    system[count, :count] = exact(normal).T
    right_side = mp.zeros(count + 1, 1)
    right_side[:count, 0] = -linear
    right_side[count] = level
    return system, right_side


def _solve_at_bounds(system, right_side, active_bounds):
    """Solve the system with the row of each unknown that is at a bound replaced by `unknown = bound`."""
    system = system.copy()
    right_side = right_side.copy()
    for i, bound in active_bounds.items():
        system[i, :] = mp.zeros(1, system.cols)
        system[i, i] = 1
        right_side[i] = bound
    return mp.lu_solve(system, right_side)


def _is_pulled_inside(slope, bound):
    """Tell whether the objective falls as an unknown leaves its bound."""
    return slope < -_SLOPE_TOLERANCE if bound == 0 else slope > _SLOPE_TOLERANCE
