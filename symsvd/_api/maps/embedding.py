"""The nonlinear SVD of a matrix: a kernel between its rows and its columns, run through the derived solver."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from symsvd import _catalogue
from symsvd._api.solution import Solution
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array, require_finite
from symsvd._numeric.kernels import Linear
from symsvd._numeric.runtime.algebra import written_out
from symsvd._solving import _solver_for


class Embedding:
    """`rows` and `columns` are the scores, one row each; `singular_values` are those of the kernel matrix."""

    def __init__(self, solution: Solution, compatibility: Array, side: str, spans: tuple[Array, Array] | None) -> None:
        self.solution = solution
        self.compatibility = compatibility
        self.side = side
        self._spans = spans
        self.singular_values: Array = solution["lambda"]
        self.rows: Array = solution["e"]
        self.columns: Array = solution["r"]

    def embed_rows(self, rows: Any) -> Array:
        """The scores of new rows, each as long as a row of A."""
        x = _lines(rows, len(self.compatibility), "a new row")
        if self._spans:
            return self.solution.evaluate("score", K=x @ self._spans[1] @ self._spans[1].T)
        return self.solution.evaluate("score", x=x @ self.compatibility if self.side == "rows" else x)

    def embed_columns(self, columns: Any) -> Array:
        """The scores of new columns, which stand side by side as they do in A."""
        z = _lines(np.transpose(columns), self.compatibility.shape[1], "a new column")
        if self._spans:
            return self.solution.evaluate("column_score", K=self._spans[0] @ (self._spans[0].T @ z.T))
        return self.solution.evaluate("column_score", z=z if self.side == "rows" else z @ self.compatibility.T)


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
    """Embeds the rows and the columns of an N x M matrix by the SVD of a kernel between them.

    `compatibility` is the M x N matrix C that brings them into one space: "pinv", "pca", "random" (from
    `seed`) or your own. With `side="rows"` the kernel is k(C'x, z), and with "columns" it is k(x, Cz); by
    default the longer of the two is mapped. With the linear kernel and "pinv", this is the SVD.
    """
    matrix = require_finite(real_array(written_out(A), "A").astype(float), "A")
    if matrix.ndim != 2 or not matrix.size:
        raise SolverError(f"A must be a matrix, but has shape {matrix.shape}")
    side = side or ("rows" if matrix.shape[1] >= len(matrix) else "columns")
    if side not in ("rows", "columns"):
        raise SolverError(f'side is "rows" or "columns", not {side!r}')
    joining = _compatibility(matrix, compatibility, seed)
    name = "centred_svd" if centre else "svd"
    solve = _solver_for(f"{name}.kkt", _catalogue.entries()[name].read_text("utf-8"), name)
    if (kernel is None or isinstance(kernel, Linear)) and isinstance(compatibility, str) and compatibility == "pinv":
        # A pinv(A) A is A, and multiplying it out would lose digits.
        return Embedding(
            solve(K=matrix, rank=rank), joining, side, (scipy.linalg.orth(matrix), scipy.linalg.orth(matrix.T))
        )
    x, z = (matrix @ joining, matrix.T) if side == "rows" else (matrix, (joining @ matrix).T)
    return Embedding(solve(x=x, z=z, kernel=kernel or Linear(), rank=rank), joining, side, None)


def _compatibility(matrix: Array, choice: Any, seed: int) -> Array:
    rows, cols = matrix.shape
    if not isinstance(choice, str):
        own = require_finite(real_array(choice, "the compatibility matrix").astype(float), "the compatibility matrix")
        if own.shape != (cols, rows):
            raise SolverError(
                f"A is {rows} x {cols}, so the compatibility matrix must be {cols} x {rows}, not {own.shape}"
            )
        return own
    if choice == "pinv":
        return np.asarray(scipy.linalg.pinv(matrix))
    if choice == "random":
        return np.asarray(np.random.default_rng(seed).normal(size=(cols, rows)) / np.sqrt(min(rows, cols)))
    if choice != "pca":
        raise SolverError(f'compatibility is "pinv", "pca", "random" or a matrix, not {choice!r}')
    # The longer vectors are projected on their principal axes through the origin.
    axes = np.linalg.svd(matrix if cols >= rows else matrix.T, full_matrices=False)[2]
    axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return np.asarray(axes.T if cols >= rows else axes)


def _lines(values: Any, length: int, name: str) -> Array:
    lines = require_finite(np.atleast_2d(real_array(values, name)).astype(float), name)
    if lines.ndim != 2 or lines.shape[1] != length:
        raise SolverError(f"{name} must have {length} entries, not {lines.shape[-1]}")
    return lines
