"""Cholesky factors of symmetric block matrices, in half the memory of a square array."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import PANEL_ROWS, Array, block_spans, magnitude, probes, spans
from symsvd._numeric.memory import require_memory
from symsvd._numeric.structure import Grid, grid_sizes

Solve = Callable[[Array], Array]
# Beyond it, SciPy counts the entries of the packed matrix in a number that overflows.
LARGEST_PACKED = 46_340


@np.errstate(over="ignore")
def _packed_lower_triangle(grid: Grid, single: bool) -> tuple[Array, float]:
    """The matrix in LAPACK's rectangular full packed format, and its trace."""
    parts = block_spans(grid_sizes(grid))
    n = parts[-1].stop
    half, even = (n + 1) // 2, 1 - n % 2
    require_memory(n, n, copies=0.5)
    packed, trace = np.empty((n + even, half), np.float32 if single else float), 0.0
    # The first `half` columns lie as they are; the triangle right of them is folded into the space above.
    left, folded = packed[even:], packed[: n - half, 1 - even :].T
    for i, part in enumerate(parts):
        for rows in spans(part.stop - part.start, PANEL_ROWS):
            widths = [p.stop - p.start for p in parts[:i]] + [rows.stop]
            pieces = [grid[i][j].entries(rows, slice(0, width)) for j, width in enumerate(widths)]
            panel, top = np.hstack(pieces) if i else pieces[0], part.start + rows.start
            trace += float(np.trace(panel, top))
            if single:  # The offset is below its precision, and keeps slow subnormal numbers out.
                panel = np.add(panel, 1e-12, dtype=np.float32)
            _store_lower(left, panel[:, :half], top)
            if top + len(panel) > half:
                _store_lower(folded, panel[max(0, half - top) :, half:], max(0, top - half))
    return packed.ravel(), trace


def _store_lower(target: Array, panel: Array, top: int) -> None:
    rows = target[top : top + len(panel), : panel.shape[1]]
    rows[:, :top] = panel[:, :top]
    corner = panel[:, top:]
    np.copyto(rows[:, top:], corner, where=np.tri(*corner.shape, dtype=np.bool_))


def cholesky_solver(
    grid: Grid, columns: Array, rows: Array, right: Array, single: bool = False
) -> tuple[Solve, Array] | None:
    """A solver for [[H, columns], [rows, 0]], where the grid H is symmetric, and its solution for `right`.

    None unless H is positive definite, and both it and the border are far from singular. With `single`
    it takes half the time and is only approximate; H's eigenvalues should then start at about 1.
    """
    n, width = columns.shape
    if n > LARGEST_PACKED:
        return None
    packed, trace = _packed_lower_triangle(grid, single)
    if not trace < (2e6 if single else np.inf):
        return None
    pftrf, pftrs = (getattr(scipy.linalg.lapack, ("s" if single else "d") + f) for f in ("pftrf", "pftrs"))
    factor, failed = pftrf(n, packed, transr="T", uplo="L", overwrite_a=True)
    if failed:
        return None

    def substitute(b: Array) -> Array:
        units = np.where(b.any(axis=0), np.abs(b).max(axis=0), 1.0)
        return np.asarray(units * pftrs(n, factor, (b / units).astype(packed.dtype), transr="T", uplo="L")[0])

    # A pass over the factor costs the same for several columns as for one.
    trial, images, free = np.hsplit(substitute(np.hstack([probes(n, 3), columns, right[:n]])), [3, 3 + width])
    # The trace bounds the norm, and the image of Gaussian vectors all but surely bounds the inverse's.
    if not trace * magnitude(trial) < 1e13:
        return None
    if not width:
        return substitute, free
    row_sizes = np.array([[magnitude(row) or 1.0] for row in rows])
    sizes = np.array([magnitude(image) or 1.0 for image in images.T])
    complement = (rows / row_sizes) @ (images / sizes)
    if scipy.linalg.svdvals(complement)[-1] < 1e-7:
        return None

    def constrain(x: Array, target: Array) -> Array:
        multipliers = np.linalg.solve(complement, (rows @ x - target) / row_sizes) / sizes[:, None]
        return np.vstack([x - images @ multipliers, multipliers])

    return lambda b: constrain(substitute(b[:n]), b[n:]), constrain(free, right[n:])
