"""Definite systems that do not fit in memory, by conjugate gradients with a Nyström preconditioner."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import EVERYTHING, Array, block_spans, magnitude, spans
from symsvd._numeric.factors import gram_half
from symsvd._numeric.landmarks import LandmarkFeatures, divided_by, pivoted_root, sampled
from symsvd._numeric.memory import available_memory
from symsvd._numeric.operators import matrix
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.progress import Progress
from symsvd._numeric.structure import Grid, grid_dense, grid_sizes, grid_times

_MOST_LANDMARKS, _MOST_ITERATIONS = 2000, 1000
_ROWS_OF_A_PIECE = 1024


def landmark_root(rest: Grid) -> Operator | None:
    """L, where the grid is one block L L' of landmarks' features."""
    match rest:
        case [[Operator(terms=[(weight, factors)])]] if weight > 0:
            if (left := gram_half(factors)) and isinstance(left[-1], LandmarkFeatures):
                return chain_operator(*left) * math.sqrt(weight)
    return None


def _sampled_root(rest: Grid, progress: Progress) -> Operator:
    """L, with L L' below the grid. It takes at most a third of the free memory."""
    sizes, random = grid_sizes(rest), np.random.default_rng(0)
    count = min(_MOST_LANDMARKS, sum(sizes) / 8, available_memory() / (24 * sum(sizes)))
    chosen = [sampled(size, int(count * size / sum(sizes)) + 1, random) for size in sizes]

    def columns(row: list[Operator], rows: Array) -> Array:
        return np.hstack([block.entries(rows, own) for block, own in zip(row, chosen, strict=True)])

    kept, triangle = pivoted_root(np.vstack([columns(*pair) for pair in zip(rest, chosen, strict=True)]))
    root = np.zeros((sum(sizes), max(1, len(kept))))
    for row, part in zip(rest, block_spans(sizes), strict=True) if len(kept) else ():
        for rows in spans(part.stop - part.start, _ROWS_OF_A_PIECE):
            root[part][rows] = divided_by(triangle, columns(row, np.arange(rows.start, rows.stop))[:, kept])
            progress.report(f"preconditioner, row {part.start + rows.stop} of {len(root)}")
    return matrix(root, "the preconditioner")


def _inverse_of(diagonal: Array, root: Operator, progress: Progress) -> Callable[[Array], Array]:
    """Of the diagonal plus L L', by Woodbury's identity."""
    inner = np.eye(root.shape[1], order="F")
    for rows in spans(len(diagonal), _ROWS_OF_A_PIECE):
        piece = root.entries(rows, EVERYTHING) / np.sqrt(diagonal[rows])
        inner = scipy.linalg.blas.dsyrk(1.0, piece.T, 1.0, inner, overwrite_c=True)
        progress.report(f"Gram matrix of {len(inner)} landmarks, row {rows.stop} of {len(diagonal)}")
    factor = scipy.linalg.cho_factor(inner, overwrite_a=True)
    return lambda r: (r - root @ scipy.linalg.cho_solve(factor, root.T @ (r / diagonal))) / diagonal


def conjugate_gradients(grid: Grid, count: int, right: Array, tolerance: float) -> tuple[Array, int] | None:
    """The solution and the iterations, where the first `count` blocks are definite and the others are borders.

    None if those have no positive diagonal term, are not definite, or take too many iterations.
    """
    main = [row[:count] for row in grid[:count]]
    rest = [[b.split_diagonal()[1] if i == j else b for j, b in enumerate(row)] for i, row in enumerate(main)]
    diagonal = np.vstack([row[i].ridge_column() for i, row in enumerate(main)])
    if not diagonal.min() > 0:
        return None
    n, width, progress = len(diagonal), right.shape[1], Progress()
    columns = grid_dense([row[count:] for row in grid[:count]]) if count < len(grid) else np.empty((n, 0))
    try:
        precondition = _inverse_of(diagonal, landmark_root(rest) or _sampled_root(rest, progress), progress)
        found = _iterated(main, precondition, np.hstack([right[:n], columns]), tolerance / 4, progress)
        if found is None or count == len(grid):
            return found
        free, images = np.hsplit(found[0], [width])
        rows = grid_dense([row[:count] for row in grid[count:]])
        sizes = np.array([magnitude(own) or 1.0 for own in images.T])
        complement = (rows / np.array([[magnitude(own) or 1.0] for own in rows])) @ (images / sizes)
        if scipy.linalg.svdvals(complement)[-1] < 1e-10:
            return None
        multipliers = np.linalg.solve(rows @ images, rows @ free - right[n:])
    except np.linalg.LinAlgError:
        return None
    return np.vstack([free - images @ multipliers, multipliers]), found[1]


def _iterated(
    grid: Grid, precondition: Callable[[Array], Array], right: Array, tolerance: float, progress: Progress
) -> tuple[Array, int] | None:
    """Each column has its own iteration, and they share the passes over the kernel."""
    sizes = np.array([magnitude(own) or 1.0 for own in right.T])
    residual, x, direction = right / sizes, np.zeros(right.shape), np.zeros(right.shape)
    before = np.ones(len(sizes))
    for step in range(_MOST_ITERATIONS):
        errors = np.linalg.norm(residual, axis=0)
        if not (active := np.flatnonzero(errors > tolerance)).size:
            return x * sizes, step
        progress.report(f"conjugate gradients, iteration {step + 1}, relative residual {errors.max():.0e}")
        guess = precondition(residual[:, active])
        overlap = (guess * residual[:, active]).sum(axis=0)
        direction[:, active] = guess + direction[:, active] * (overlap / before[active])
        image = grid_times(grid, direction[:, active])
        curvature = (direction[:, active] * image).sum(axis=0)
        if not (curvature > 0).all():
            return None
        x[:, active] += direction[:, active] * (overlap / curvature)
        residual[:, active] -= image * (overlap / curvature)
        before[active] = overlap
    return None
