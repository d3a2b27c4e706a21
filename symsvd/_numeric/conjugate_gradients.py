"""Definite systems that do not fit in memory, by conjugate gradients with a Nyström preconditioner.

The matrix is a positive diagonal D plus a kernel. The preconditioner is D + L L', where L L' approximates the kernel
from a sample of its columns, the landmarks.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import EVERYTHING, Array, LinearMap, block_spans, column_lengths_or_one, spans
from symsvd._numeric.borders import BorderedSystem
from symsvd._numeric.factors import gram_half
from symsvd._numeric.landmarks import LandmarkFeatures, divided_by_triangle, pivoted_root, sampled_positions
from symsvd._numeric.memory import BYTES_PER_ENTRY, available_memory
from symsvd._numeric.operators import matrix
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.progress import Progress
from symsvd._numeric.structure import Grid, grid_sizes, grid_times

_MOST_LANDMARKS = 2000
_FEWEST_POINTS_PER_LANDMARK = 8
_MOST_CONJUGATE_STEPS = 1000
_PRECONDITIONER_PANEL_ROWS = 1024
# Each column is solved this many times more accurately than asked, since eliminating the borders combines them.
_COLUMN_TOLERANCE_MARGIN = 4
# A border is too near to singular if its scaled Schur complement has a singular value below this.
_SMALLEST_ITERATED_COMPLEMENT = 1e-10


class IteratedSolution(NamedTuple):
    """A solution, and the number of iterations that it took."""

    solution: Array
    iterations: int


def conjugate_gradients(system: BorderedSystem, tolerance: float) -> IteratedSolution | None:
    """Solve a system whose main blocks are symmetric, to a relative residual of `tolerance`.

    Return None if they have no positive diagonal term, are not definite, or take too many iterations.
    """
    main = system.main_grid
    diagonal = np.vstack([row[i].ridge_column() for i, row in enumerate(main)])
    if not diagonal.min() > 0:
        return None
    progress = Progress()
    right = np.vstack(system.right)
    # The border's columns are solved for beside the right side.
    columns = np.hstack([right[: len(diagonal)], system.border_columns()])
    kernels = _without_diagonal_terms(main)
    try:
        root = _landmark_root(kernels) or _sampled_root(kernels, progress)
        precondition = _woodbury_inverse(diagonal, root, progress)
        iterated = _conjugate_steps(main, precondition, columns, tolerance / _COLUMN_TOLERANCE_MARGIN, progress)
        if iterated is None or not system.has_borders:
            return iterated
        unconstrained, border_images = np.hsplit(iterated.solution, [right.shape[1]])
        rows = system.border_rows()
        row_lengths = column_lengths_or_one(rows.T)[:, None]
        complement = (rows / row_lengths) @ (border_images / column_lengths_or_one(border_images))
        if scipy.linalg.svdvals(complement)[-1] < _SMALLEST_ITERATED_COMPLEMENT:
            return None
        multipliers = np.linalg.solve(rows @ border_images, rows @ unconstrained - right[len(diagonal) :])
    except np.linalg.LinAlgError:
        return None
    solution = np.vstack([unconstrained - border_images @ multipliers, multipliers])
    return IteratedSolution(solution, iterated.iterations)


def _without_diagonal_terms(grid: Grid) -> Grid:
    kernels = [list(row) for row in grid]
    for i, row in enumerate(kernels):
        row[i] = row[i].split_diagonal().rest
    return kernels


def _landmark_root(kernels: Grid) -> Operator | None:
    """Return L, if the grid is already one block L L' of landmarks' features."""
    match kernels:
        case [[Operator(terms=[(weight, factors)])]] if weight > 0:
            half = gram_half(factors)
            if half and isinstance(half[-1], LandmarkFeatures):
                return chain_operator(*half) * math.sqrt(weight)
    return None


def _sampled_root(kernels: Grid, progress: Progress) -> Operator:
    """Compute Nyström's L, with L L' below the grid. It takes at most a third of the free memory."""
    sizes = grid_sizes(kernels)
    n = sum(sizes)
    affordable = available_memory() / (3 * BYTES_PER_ENTRY * n)
    count = min(_MOST_LANDMARKS, n / _FEWEST_POINTS_PER_LANDMARK, affordable)
    random = np.random.default_rng(0)
    landmarks = [sampled_positions(size, int(count * size / n) + 1, random) for size in sizes]

    def at_landmarks(block_row: list[Operator], rows: Array) -> Array:
        return np.hstack([block.entries(rows, columns) for block, columns in zip(block_row, landmarks, strict=True)])

    kept, triangle = pivoted_root(
        np.vstack([at_landmarks(block_row, rows) for block_row, rows in zip(kernels, landmarks, strict=True)])
    )
    root = np.zeros((n, max(1, len(kept))))
    if len(kept):
        for block_row, part in zip(kernels, block_spans(sizes), strict=True):
            for rows in spans(part.stop - part.start, _PRECONDITIONER_PANEL_ROWS):
                positions = np.arange(rows.start, rows.stop)
                root[part][rows] = divided_by_triangle(triangle, at_landmarks(block_row, positions)[:, kept])
                progress.report(f"preconditioner, row {part.start + rows.stop} of {n}")
    return matrix(root, "the preconditioner")


def _woodbury_inverse(diagonal: Array, root: Operator, progress: Progress) -> LinearMap:
    """Invert the diagonal plus L L' by Woodbury's identity, where L is the root."""
    capacitance = np.eye(root.shape[1], order="F")
    for rows in spans(len(diagonal), _PRECONDITIONER_PANEL_ROWS):
        piece = root.entries(rows, EVERYTHING) / np.sqrt(diagonal[rows])
        capacitance = scipy.linalg.blas.dsyrk(1.0, piece.T, 1.0, capacitance, overwrite_c=True)
        progress.report(f"Gram matrix of {len(capacitance)} landmarks, row {rows.stop} of {len(diagonal)}")
    factor = scipy.linalg.cho_factor(capacitance, overwrite_a=True)

    def solve(residual: Array) -> Array:
        weights = scipy.linalg.cho_solve(factor, root.T @ (residual / diagonal))
        return np.asarray((residual - root @ weights) / diagonal)

    return solve


def _conjugate_steps(
    grid: Grid, precondition: LinearMap, right: Array, tolerance: float, progress: Progress
) -> IteratedSolution | None:
    """Run a separate iteration for each column of the right side. They share the passes over the kernel."""
    lengths = column_lengths_or_one(right)
    residual = right / lengths
    x = np.zeros(right.shape)
    direction = np.zeros(right.shape)
    last_overlap = np.ones(len(lengths))
    for step in range(_MOST_CONJUGATE_STEPS):
        errors = np.linalg.norm(residual, axis=0)
        active = np.flatnonzero(errors > tolerance)
        if not active.size:
            return IteratedSolution(x * lengths, step)
        progress.report(f"conjugate gradients, iteration {step + 1}, relative residual {errors.max():.0e}")
        preconditioned = precondition(residual[:, active])
        overlap = (preconditioned * residual[:, active]).sum(axis=0)
        direction[:, active] = preconditioned + direction[:, active] * (overlap / last_overlap[active])
        image = grid_times(grid, direction[:, active])
        curvature = (direction[:, active] * image).sum(axis=0)
        if not (curvature > 0).all():
            return None
        step_length = overlap / curvature
        x[:, active] += direction[:, active] * step_length
        residual[:, active] -= image * step_length
        last_overlap[active] = overlap
    return None
