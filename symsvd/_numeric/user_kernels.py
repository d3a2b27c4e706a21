"""Calls and checks users' kernel functions, which take two matrices of points or one pair of points."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array

# A trial call gets two of these numbers of points, neither of which is the points' dimension. Then no mistaken
# broadcast or product has the shape of a kernel matrix.
_TRIAL_POINT_COUNTS = (2, 3, 5)
# Two calls give the same kernel value if they differ by at most this share of the largest.
_SAME_KERNEL_VALUE = 1e-6
# On so many points, k(X) and k(X, X) may differ by this share of the largest value.
_NOISE_TRIAL_POINTS = 5
_LARGEST_NOISE_TERM = 1e-11


class _TrialCall(NamedTuple):
    """What a call returned, if that was an array of numbers, and its outcome in words for a message."""

    values: Array | None
    outcome: str


def _evenly_spaced_rows(points: Array, count: int) -> Array:
    return np.asarray(points[np.linspace(0, len(points) - 1, count).astype(int)])


def _try_kernel(function: Callable[..., Any], x: Array, z: Array) -> _TrialCall:
    """Call the function with arguments that may be of the wrong kind for it, and catch whatever it raises."""
    try:
        with np.errstate(all="ignore"):
            returned = function(x.copy(), z.copy())
        if returned is None:
            return _TrialCall(None, "returned None")
        values = real_array(returned, "its result")
    except Exception as error:
        return _TrialCall(None, f"raised {type(error).__name__}: {error}")
    return _TrialCall(values, f"returned shape {values.shape}")


def call_user_kernel(function: Callable[..., Any], x: Array, z: Array) -> Array:
    """Compute the kernel matrix. Trial calls tell whether the function takes matrices or pairs; it gets only copies."""
    height, width = [count for count in _TRIAL_POINT_COUNTS if count != x.shape[1]][:2]
    on_matrices = _try_kernel(function, _evenly_spaced_rows(x, height), _evenly_spaced_rows(z, width))
    on_pair = _try_kernel(function, x[0], z[0])
    takes_matrices = on_matrices.values is not None and on_matrices.values.shape == (height, width)
    takes_pairs = on_pair.values is not None and on_pair.values.size == 1
    if not takes_matrices and not takes_pairs:
        raise SolverError(
            "the kernel must be f(X, Z) -> len(X) x len(Z) array, or f(x, z) -> number: "
            f"on {height} and {width} points it {on_matrices.outcome}; on one pair it {on_pair.outcome}"
        )
    try:
        returned = function(x.copy(), z.copy()) if takes_matrices else _pair_by_pair(function, x, z)
    except Exception as error:
        raise SolverError(f"the kernel raised {type(error).__name__}: {error}") from error
    values = real_array(returned, "the kernel's result").astype(float, copy=False)
    if values.shape != (len(x), len(z)):
        raise SolverError(f"the kernel returned shape {values.shape} for {len(x)} and {len(z)} points")
    if takes_matrices and on_pair.values is not None and on_pair.values.ndim == 0:
        _require_one_reading(function, x, z, values)
    return values


def _pair_by_pair(function: Callable[..., Any], x: Array, z: Array) -> Array:
    values = np.empty((len(x), len(z)))
    for i, row_point in enumerate(x):
        row = [function(row_point.copy(), column_point) for column_point in z.copy()]
        values[i] = real_array(row, "its result").reshape(len(z))
    return values


def _require_one_reading(function: Callable[..., Any], x: Array, z: Array, values: Array) -> None:
    """Require that a few entries of the matrix equal the function on their pairs.

    A pairwise formula such as x @ z.T / norm(x) also runs on matrices, with another meaning.
    """
    extremes = int(values.argmax()), int(values.argmin())
    largest = max(abs(values.flat[at]) for at in extremes)
    for at in (*extremes, 0, values.size // 3, values.size - 1):
        i, j = divmod(at, len(z))
        on_pair = _try_kernel(function, x[i], z[j]).values
        if on_pair is not None and abs(on_pair - values[i, j]) > _SAME_KERNEL_VALUE * largest:
            raise SolverError(
                "the kernel runs on two points and on two matrices, with different values; "
                "wrap its result in float() if it is pairwise, or its arguments in np.atleast_2d() if not"
            )


def require_no_noise_term(function: Callable[..., Any], points: Array) -> None:
    """Refuse a function for which k(X) is not k(X, X), as with scikit-learn's WhiteKernel in any sum or product."""
    x = _evenly_spaced_rows(points, min(len(points), _NOISE_TRIAL_POINTS))
    alone = _try_kernel(lambda rows, _: function(rows), x, x).values
    if alone is None or alone.shape != (len(x), len(x)):
        return
    paired = _try_kernel(lambda rows, _: function(rows, rows), x, x).values
    if paired is None or paired.shape != alone.shape:
        return
    if np.abs(alone - paired).max() > _LARGEST_NOISE_TERM * np.abs(alone).max():
        raise SolverError(
            "the kernel has a term that is in k(X) but not in k(X, X), as a WhiteKernel is, and it would be lost: "
            "leave it out and use the problem's own regularisation, or pass the kernel matrix itself"
        )


def require_independent_rows(kernel: Callable[[Array, Array], Array], x: Array, z: Array) -> None:
    """Refuse a function whose values for one point of x change with the points of x that are passed beside it."""
    x = _evenly_spaced_rows(x, count=5)
    z = _evenly_spaced_rows(z, count=4)
    together = kernel(x, z)
    apart = np.vstack([kernel(x[:2], z), kernel(x[2:], z)])
    if np.abs(together - apart).max() > _SAME_KERNEL_VALUE * np.abs(together).max():
        raise SolverError(
            "the kernel's value for a pair of points depends on the other points passed with them, "
            "so it cannot be evaluated on new or sampled points"
        )


def require_independent_columns(kernel: Callable[[Array, Array], Array], x: Array, z: Array) -> None:
    """Refuse a function whose values for one point of z change with the points of z that are passed beside it."""
    require_independent_rows(lambda first, second: kernel(second, first).T, z, x)
