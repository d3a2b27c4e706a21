"""Users' kernel functions, of matrices or of pairs of points."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array


def spread_rows(points: Array, count: int) -> Array:
    return np.asarray(points[np.linspace(0, len(points) - 1, count).astype(int)])


def _attempt(function: Callable[..., Any], x: Array, z: Array) -> tuple[Array | None, str]:
    """What a call of possibly the wrong kind returns, and a description of the outcome."""
    try:
        with np.errstate(all="ignore"):
            result = function(x.copy(), z.copy())
        if result is None:
            return None, "returned None"
        values = real_array(result, "its result")
    except Exception as error:
        return None, f"raised {type(error).__name__}: {error}"
    return values, f"returned shape {values.shape}"


def call_user_kernel(function: Callable[..., Any], x: Array, z: Array) -> Array:
    # With these counts no mistaken broadcast or product has the shape of a kernel matrix.
    p, q = [count for count in (2, 3, 5) if count != x.shape[1]][:2]
    trial, on_matrices = _attempt(function, spread_rows(x, p), spread_rows(z, q))
    single, on_points = _attempt(function, x[0], z[0])
    of_matrices = trial is not None and trial.shape == (p, q)
    if not of_matrices and (single is None or single.size != 1):
        raise SolverError(
            "the kernel must be f(X, Z) -> len(X) x len(Z) array, or f(x, z) -> number: "
            f"on {p} and {q} points it {on_matrices}; on one pair it {on_points}"
        )
    try:
        if of_matrices:
            result = function(x.copy(), z.copy())
        else:
            result = np.empty((len(x), len(z)))
            for i, point in enumerate(x):
                row = [function(point.copy(), other) for other in z.copy()]
                result[i] = real_array(row, "its result").reshape(len(z))
    except Exception as error:
        raise SolverError(f"the kernel raised {type(error).__name__}: {error}") from error
    values = real_array(result, "the kernel's result").astype(float, copy=False)
    if values.shape != (len(x), len(z)):
        raise SolverError(f"the kernel returned shape {values.shape} for {len(x)} and {len(z)} points")
    if of_matrices and single is not None and single.ndim == 0:
        _require_one_reading(function, x, z, values)
    return values


def _require_one_reading(function: Callable[..., Any], x: Array, z: Array, values: Array) -> None:
    """A pairwise formula such as x @ z.T / norm(x) also runs on matrices, with another meaning."""
    extremes = int(values.argmax()), int(values.argmin())
    size = max(abs(values.flat[at]) for at in extremes)
    for at in (*extremes, 0, values.size // 3, values.size - 1):
        i, j = divmod(at, len(z))
        single, _ = _attempt(function, x[i], z[j])
        if single is not None and abs(single - values[i, j]) > 1e-6 * size:
            raise SolverError(
                "the kernel runs on two points and on two matrices, with different values; "
                "wrap its result in float() if it is pairwise, or its arguments in np.atleast_2d() if not"
            )


def require_no_noise_term(function: Callable[..., Any], points: Array) -> None:
    """Refuse a function for which k(X) is not k(X, X), as with scikit-learn's WhiteKernel in any sum or product."""
    x = spread_rows(points, min(len(points), 5))
    alone, _ = _attempt(lambda rows, _: function(rows), x, x)
    if alone is None or alone.shape != (len(x), len(x)):
        return
    paired, _ = _attempt(lambda rows, _: function(rows, rows), x, x)
    if paired is None or paired.shape != alone.shape:
        return
    if np.abs(alone - paired).max() > 1e-11 * np.abs(alone).max():
        raise SolverError(
            "the kernel has a term that is in k(X) but not in k(X, X), as a WhiteKernel is, and it would be lost: "
            "leave it out and use the problem's own regularisation, or pass the kernel matrix itself"
        )


def require_independent_rows(kernel: Callable[[Array, Array], Array], x: Array, z: Array) -> None:
    """Refuse a function whose value for one point changes with the points passed beside it."""
    x, z = spread_rows(x, 5), spread_rows(z, 4)
    together = kernel(x, z)
    apart = np.vstack([kernel(x[:2], z), kernel(x[2:], z)])
    if np.abs(together - apart).max() > 1e-6 * np.abs(together).max():
        raise SolverError(
            "the kernel's value for a pair of points depends on the other points passed with them, "
            "so it cannot be evaluated on new or sampled points"
        )
