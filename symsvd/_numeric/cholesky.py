"""Cholesky factors of symmetric block matrices, in half the memory of a square array."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import PANEL_ROWS, Array, block_spans, magnitude, probes, require_memory, spans
from symsvd._numeric.structure import Grid, grid_sizes

Solve = Callable[[Array], Array]


def _packed_lower_triangle(grid: Grid) -> tuple[Array, float]:
    """The matrix in LAPACK's rectangular full packed format, and its trace."""
    parts = block_spans(grid_sizes(grid))
    n = parts[-1].stop
    half, even = (n + 1) // 2, 1 - n % 2
    require_memory(n, n, copies=0.5)
    packed, trace = np.empty((n + even, half)), 0.0
    # The first `half` columns lie as they are; the triangle right of them is folded into the space above.
    left, folded = packed[even:], packed[: n - half, 1 - even :].T
    for i, part in enumerate(parts):
        for rows in spans(part.stop - part.start, PANEL_ROWS):
            widths = [p.stop - p.start for p in parts[:i]] + [rows.stop]
            pieces = [grid[i][j].entries(rows, slice(0, width)) for j, width in enumerate(widths)]
            panel, top = np.hstack(pieces) if i else pieces[0], part.start + rows.start
            trace += float(np.trace(panel, top))
            _store_lower(left, panel[:, :half], top)
            if top + len(panel) > half:
                _store_lower(folded, panel[max(0, half - top) :, half:], max(0, top - half))
    return packed.ravel(), trace


def _store_lower(target: Array, panel: Array, top: int) -> None:
    rows = target[top : top + len(panel), : panel.shape[1]]
    rows[:, :top] = panel[:, :top]
    corner = panel[:, top:]
    np.copyto(rows[:, top:], corner, where=np.tri(*corner.shape, dtype=np.bool_))


def cholesky_solver(grid: Grid) -> Solve | None:
    """Solves with a symmetric matrix; None unless that is positive definite and far from singular."""
    n = sum(grid_sizes(grid))
    packed, trace = _packed_lower_triangle(grid)
    factor, failed = scipy.linalg.lapack.dpftrf(n, packed, transr="T", uplo="L", overwrite_a=True)

    def solve(right: Array) -> Array:
        return np.asarray(scipy.linalg.lapack.dpftrs(n, factor, right, transr="T", uplo="L")[0])

    if failed or not np.isfinite(trace):
        return None
    # The trace bounds the norm, and the image of Gaussian vectors all but surely bounds the inverse's.
    return solve if trace * magnitude(solve(probes(n, 3))) < 1e13 else None


def bordered_solver(solve: Solve, columns: Array, rows: Array) -> Solve | None:
    """Solves with [[H, columns], [rows, 0]], given solves with H; None if the border is near singular."""
    images = solve(columns)
    complement = rows @ images
    row_sizes = np.array([[magnitude(row)] for row in rows])
    sizes = np.array([magnitude(image) for image in images.T])
    if not (row_sizes.all() and sizes.all()):
        return None
    complement = complement / row_sizes / sizes
    if scipy.linalg.svdvals(complement)[-1] < 1e-7:
        return None

    def solve_bordered(right: Array) -> Array:
        free = solve(right[: len(columns)])
        excess = (rows @ free - right[len(columns) :]) / row_sizes
        multipliers = np.linalg.solve(complement, excess) / sizes[:, None]
        return np.vstack([free - images @ multipliers, multipliers])

    return solve_bordered
