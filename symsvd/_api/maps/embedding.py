"""The nonlinear SVD of a matrix: a kernel between its rows and its columns, run through the derived solver.

The rows and the columns of an N x M matrix have different lengths. An M x N compatibility matrix maps one side into
the space of the other, so that a kernel can compare them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from symsvd._api.solution import Solution, catalogue_solver
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array, require_finite
from symsvd._numeric.kernels import Linear
from symsvd._numeric.runtime.algebra import densified


class Embedding:
    """The scores of a matrix's rows and columns, in `rows` and `columns`, with one row for each.

    `singular_values` are those of the kernel matrix. `side` says which of the two `compatibility` was applied to.
    """

    def __init__(self, solution: Solution, compatibility: Array, side: str, spans: tuple[Array, Array] | None) -> None:
        self.solution = solution
        self.compatibility = compatibility
        self.side = side
        # For the plain SVD only: orthonormal bases of the matrix's column space and of its row space.
        self._spans = spans
        self.singular_values: Array = solution["lambda"]
        self.rows: Array = solution["e"]
        self.columns: Array = solution["r"]

    def embed_rows(self, rows: Any) -> Array:
        """Compute the scores of new rows, each as long as a row of A."""
        x = _checked_points(rows, self.compatibility.shape[0], "a new row")
        if self._spans:
            _, row_space = self._spans
            return self.solution.evaluate("score", K=x @ row_space @ row_space.T)
        if self.side == "rows":
            x = x @ self.compatibility
        return self.solution.evaluate("score", x=x)

    def embed_columns(self, columns: Any) -> Array:
        """Compute the scores of new columns, which stand side by side as they do in A."""
        z = _checked_points(np.transpose(columns), self.compatibility.shape[1], "a new column")
        if self._spans:
            column_space, _ = self._spans
            return self.solution.evaluate("column_score", K=column_space @ (column_space.T @ z.T))
        if self.side == "columns":
            z = z @ self.compatibility.T
        return self.solution.evaluate("column_score", z=z)


def nonlinear_svd(
    A: Any,
    kernel: Callable[..., Any] | None = None,
    compatibility: Any = "pinv",
    *,
    side: str | None = None,
    centre: bool = False,
    rank: int | None = None,
    seed: int = 0,
) -> Embedding:
    """Embed the rows and the columns of an N x M matrix by the SVD of a kernel between them.

    `compatibility` is the M x N matrix C that brings them into one space: "pinv", "pca", "random" (from
    `seed`) or an array. With `side="rows"` the kernel is k(C'x, z), and with "columns" it is k(x, Cz); by
    default the longer of the two is mapped. With the linear kernel and "pinv", this is the SVD.
    """
    matrix = _finite_floats(densified(A), "A")
    if matrix.ndim != 2 or not matrix.size:
        raise SolverError(f"A must be a matrix, but has shape {matrix.shape}")
    if not side:
        side = "rows" if _has_long_rows(matrix) else "columns"
    if side not in ("rows", "columns"):
        raise SolverError(f'side is "rows" or "columns", not {side!r}')
    C = _compatibility_matrix(matrix, compatibility, seed)
    solve = catalogue_solver("centred_svd" if centre else "svd")

    is_linear = kernel is None or isinstance(kernel, Linear)
    if is_linear and isinstance(compatibility, str) and compatibility == "pinv":
        # The kernel matrix is A pinv(A) A. That is A, and multiplying it out would lose digits.
        solution = solve(K=matrix, rank=rank)
        return Embedding(solution, C, side, spans=(scipy.linalg.orth(matrix), scipy.linalg.orth(matrix.T)))
    x = matrix @ C if side == "rows" else matrix
    z = matrix.T if side == "rows" else (C @ matrix).T
    return Embedding(solve(x=x, z=z, kernel=kernel or Linear(), rank=rank), C, side, spans=None)


def _has_long_rows(matrix: Array) -> bool:
    row_count, column_count = matrix.shape
    return bool(column_count >= row_count)


def _compatibility_matrix(matrix: Array, choice: Any, seed: int) -> Array:
    """Make the compatibility matrix of the given name, or check the one that is given."""
    rows, columns = matrix.shape
    if not isinstance(choice, str):
        given = _finite_floats(choice, "the compatibility matrix")
        if given.shape != (columns, rows):
            raise SolverError(
                f"A is {rows} x {columns}, so the compatibility matrix must be {columns} x {rows}, not {given.shape}"
            )
        return given
    if choice == "pinv":
        return np.asarray(scipy.linalg.pinv(matrix))
    if choice == "random":
        return np.asarray(np.random.default_rng(seed).normal(size=(columns, rows)) / np.sqrt(min(rows, columns)))
    if choice == "pca":
        # The longer vectors are projected on their principal axes.
        return _principal_axes(matrix).T if _has_long_rows(matrix) else _principal_axes(matrix.T)
    raise SolverError(f'compatibility is "pinv", "pca", "random" or a matrix, not {choice!r}')


def _principal_axes(points: Array) -> Array:
    """Find the principal axes through the origin, one to a row. The largest entry of each is made positive."""
    _, _, axes = np.linalg.svd(points, full_matrices=False)
    largest_entries = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    return np.asarray(axes * np.sign(largest_entries)[:, None])


def _checked_points(values: Any, dimension: int, name: str) -> Array:
    """Take one point or several as a table, with a row for each."""
    points = np.atleast_2d(_finite_floats(values, name))
    if points.ndim != 2 or points.shape[1] != dimension:
        raise SolverError(f"{name} must have {dimension} entries, not {points.shape[-1]}")
    return points


def _finite_floats(values: Any, name: str) -> Array:
    return require_finite(real_array(values, name).astype(float), name)
