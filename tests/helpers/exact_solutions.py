"""Reference solutions in mpmath, at whatever precision the caller has set."""

import mpmath as mp
import numpy as np


def exact(values):
    return mp.matrix(np.asarray(values, dtype=float).tolist())


def rounded(matrix):
    return np.array(matrix.tolist(), dtype=float)


def centred(rows, by=None):
    """The rows less the mean row of `by`, which is by default the same matrix."""
    by = rows if by is None else by
    return rows - mp.ones(rows.rows, 1) * (mp.ones(1, by.rows) * by) / by.rows


def ridge_predictions(features, y, gamma, new):
    """Ridge regression with a free bias, from its normal equations."""
    design = centred(features)
    weights = mp.lu_solve(design.T * design + mp.eye(design.cols) / gamma, design.T * centred(exact(y)))
    return rounded(centred(new, features) * weights).ravel() + y.mean()


def box_program(hessian, linear, normal, level, upper, guess):
    """Minimise z'Hz/2 + linear'z over 0 <= z <= upper with normal'z = level. Return z and the equation's multiplier.

    The guess only says which bounds to try first. The result meets the KKT conditions, whatever the guess was.
    """
    count = len(guess)
    fixed = {i: 0 for i in range(count) if guess[i] <= 1e-12 * max(guess)}
    fixed |= {i: upper for i in range(count) if guess[i] >= upper * (1 - 1e-9)}
    for _ in range(5 * count):
        system, right = mp.zeros(count + 1), mp.zeros(count + 1, 1)
        system[:count, :count], right[:count, 0] = hessian, -linear
        system[:count, count], system[count, :count], right[count] = exact(normal), exact(normal).T, level
        equations, wanted = system.copy(), right.copy()
        for i, bound in fixed.items():
            equations[i, :] = mp.zeros(1, count + 1)
            equations[i, i], wanted[i] = 1, bound
        point = mp.lu_solve(equations, wanted)
        slopes = system * point - right
        outside = [i for i in range(count) if i not in fixed and not 0 <= point[i] <= upper]
        pulled_in = [i for i, bound in fixed.items() if (slopes[i] > 1e-30 if bound else slopes[i] < -1e-30)]
        if outside:
            fixed[outside[0]] = 0 if point[outside[0]] < 0 else upper
        elif pulled_in:
            del fixed[pulled_in[0]]
        else:
            return point[:count, 0], point[count]
    raise AssertionError("the guess is far from the solution")
