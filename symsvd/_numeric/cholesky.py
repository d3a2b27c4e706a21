"""Cholesky factors of symmetric block matrices, in half the memory of a square array."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import (
    PANEL_ROWS,
    Array,
    LinearMap,
    block_spans,
    column_lengths_or_one,
    column_peaks_or_one,
    magnitude,
    probes,
    spans,
)
from symsvd._numeric.memory import require_memory
from symsvd._numeric.structure import Grid, grid_sizes

# Beyond this size, SciPy counts the entries of the packed matrix in a number that overflows.
LARGEST_PACKED = 46_340
# Added to each entry in single precision. It is below that precision, and keeps slow subnormal numbers out.
_SUBNORMAL_GUARD = 1e-12
# Where the eigenvalues start at about 1, the trace bounds the condition number.
_LARGEST_SINGLE_TRACE = 2e6
_WORST_CHOLESKY_CONDITION = 1e13
_CONDITION_PROBES = 3
# A border is too near to singular if its scaled Schur complement has a singular value below this.
_SMALLEST_CHOLESKY_COMPLEMENT = 1e-7


class CholeskySolver(NamedTuple):
    """A function that solves a factorised system, and the solution for the right side that came with the system."""

    solve: LinearMap
    solution: Array


def cholesky_solver(
    grid: Grid, columns: Array, rows: Array, right: Array, single: bool = False
) -> CholeskySolver | None:
    """Factorise [[H, columns], [rows, 0]], where the grid H is symmetric, and solve it for `right`.

    The border is eliminated by its Schur complement. Return None unless H is positive definite, and both it and the
    border are far from singular. With `single`, the factor is in single precision: it takes half the time and is only
    approximate, and H's eigenvalues should start at about 1.
    """
    n, width = columns.shape
    if n > LARGEST_PACKED:
        return None
    packed, trace = _packed_lower_triangle(grid, single)
    largest_trace = _LARGEST_SINGLE_TRACE if single else np.inf
    if not trace < largest_trace:
        return None
    substitute = _factorise_packed(packed, n)
    if substitute is None:
        return None
    # A pass over the factor costs the same for several columns as for one.
    solved = substitute(np.hstack([probes(n, _CONDITION_PROBES), columns, right[:n]]))
    probe_images, border_images, unconstrained = np.hsplit(solved, [_CONDITION_PROBES, _CONDITION_PROBES + width])
    # The trace bounds the norm, and the image of Gaussian vectors all but surely bounds the inverse's.
    if not trace * magnitude(probe_images) < _WORST_CHOLESKY_CONDITION:
        return None
    if not width:
        return CholeskySolver(substitute, unconstrained)
    row_lengths = column_lengths_or_one(rows.T)[:, None]
    image_lengths = column_lengths_or_one(border_images)
    complement = (rows / row_lengths) @ (border_images / image_lengths)
    if scipy.linalg.svdvals(complement)[-1] < _SMALLEST_CHOLESKY_COMPLEMENT:
        return None

    def constrain(x: Array, target: Array) -> Array:
        """Move x so that `rows @ x` is the target, and append the border's multipliers."""
        multipliers = np.linalg.solve(complement, (rows @ x - target) / row_lengths) / image_lengths[:, None]
        return np.vstack([x - border_images @ multipliers, multipliers])

    def solve(b: Array) -> Array:
        return constrain(substitute(b[:n]), b[n:])

    return CholeskySolver(solve, constrain(unconstrained, right[n:]))


def _factorise_packed(packed: Array, n: int) -> LinearMap | None:
    """Factorise a packed matrix in place, and return a function that solves with it. None unless it is definite."""
    prefix = "s" if packed.dtype == np.float32 else "d"
    pftrf = getattr(scipy.linalg.lapack, prefix + "pftrf")
    pftrs = getattr(scipy.linalg.lapack, prefix + "pftrs")
    factor, failed = pftrf(n, packed, transr="T", uplo="L", overwrite_a=True)
    if failed:
        return None

    def substitute(b: Array) -> Array:
        # Scaled columns stay within the range of single precision.
        units = column_peaks_or_one(b)
        scaled_solution, _ = pftrs(n, factor, (b / units).astype(packed.dtype), transr="T", uplo="L")
        return np.asarray(units * scaled_solution)

    return substitute


@np.errstate(over="ignore")
def _packed_lower_triangle(grid: Grid, single: bool) -> tuple[Array, float]:
    """Write the matrix out in LAPACK's rectangular full packed format. Return that and its trace."""
    sizes = grid_sizes(grid)
    n = sum(sizes)
    half = (n + 1) // 2
    extra_rows = 1 - n % 2
    require_memory(n, n, copies=0.5)
    packed = np.empty((n + extra_rows, half), np.float32 if single else float)
    # The first `half` columns lie as they are. The triangle right of them is folded into the space above.
    left = packed[extra_rows:]
    folded = packed[: n - half, 1 - extra_rows :].T
    trace = 0.0
    for i, block_rows in enumerate(block_spans(sizes)):
        for rows in spans(sizes[i], PANEL_ROWS):
            widths = [*sizes[:i], rows.stop]
            pieces = [grid[i][j].entries(rows, slice(0, width)) for j, width in enumerate(widths)]
            panel = np.hstack(pieces) if len(pieces) > 1 else pieces[0]
            top = block_rows.start + rows.start
            trace += float(np.trace(panel, top))
            if single:
                panel = np.add(panel, _SUBNORMAL_GUARD, dtype=np.float32)
            _store_lower(left, panel[:, :half], top)
            if top + len(panel) > half:
                _store_lower(folded, panel[max(0, half - top) :, half:], max(0, top - half))
    return packed.ravel(), trace


def _store_lower(target: Array, panel: Array, top: int) -> None:
    """Copy a panel into the target's rows from `top` on, but only its entries on or below the diagonal."""
    rows = target[top : top + len(panel), : panel.shape[1]]
    rows[:, :top] = panel[:, :top]
    corner = panel[:, top:]
    np.copyto(rows[:, top:], corner, where=np.tri(*corner.shape, dtype=np.bool_))
