"""Block matrices of operators, and the symmetries that they have."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, Array, block_spans, magnitude, probes
from symsvd._numeric.factors import DiagonalFactor, same_chain
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import Operator, chain_operator

Grid = list[list[Operator]]


def grid_sizes(grid: Grid) -> list[int]:
    if not grid or any(len(row) != len(grid) for row in grid):
        raise SolverError("the blocks do not form a square")
    sizes = [row[0].shape[0] for row in grid]
    for i, j in itertools.product(range(len(grid)), repeat=2):
        if grid[i][j].shape != (sizes[i], sizes[j]):
            raise SolverError(f"block ({i}, {j}) has shape {grid[i][j].shape}, not {(sizes[i], sizes[j])}")
    if not all(sizes):
        raise SolverError("a block is empty: there are no data")
    return sizes


def grid_times(grid: Grid, x: Array) -> Array:
    parts = block_spans([block.shape[1] for block in grid[0]])
    return np.vstack([np.sum([b @ x[p] for b, p in zip(row, parts, strict=True)], axis=0) for row in grid])


def grid_dense(grid: Grid) -> Array:
    down = block_spans([row[0].shape[0] for row in grid])
    across = block_spans([b.shape[1] for b in grid[0]])
    require_memory(down[-1].stop, across[-1].stop)
    values = np.empty((down[-1].stop, across[-1].stop))
    for row, rows in zip(grid, down, strict=True):
        for block, columns in zip(row, across, strict=True):
            block.fill(values[rows, columns])
    return values


def scaled_grid(grid: Grid, rows: Sequence[Array | float], columns: Sequence[Array | float]) -> Grid:
    """The grid with each block row and block column multiplied by a number, or by a vector entrywise."""

    def scaled(block: Operator, weight: Array | float) -> Operator:
        if isinstance(weight, np.ndarray):
            return chain_operator(DiagonalFactor(weight)) @ block
        return block * weight

    return [
        [scaled(scaled(block, left).T, right).T for block, right in zip(row, columns, strict=True)]
        for row, left in zip(grid, rows, strict=True)
    ]


def is_smaller_unformed(grid: Grid) -> bool:
    """Whether a dense copy would be much larger than the factors are."""
    factors = [f for row in grid for b in row for term in b.terms for f in term.factors]
    held = sum(factor.shape[0] * factor.shape[1] for factor in factors if factor.is_dense)
    return 20 * held < sum(grid_sizes(grid)) ** 2


def evident_ratio(first: Operator, second: Operator) -> float | None:
    """The c with second = c first, if their terms show it."""
    ratios = [d / c for c, factors in first.terms for d, others in second.terms if same_chain(factors, others)]
    if not ratios or not len(ratios) == len(first.terms) == len(second.terms):
        return None
    return ratios[0] if all(math.isclose(r, ratios[0], rel_tol=8 * EPSILON) for r in ratios) else None


def measured_ratio(first: Array, second: Array, precision: float = EPSILON) -> float | None:
    """The nonzero c with second = c first, up to rounding."""
    sizes = magnitude(first), magnitude(second)
    if not all(sizes):
        return None if any(sizes) else 1.0
    first, second = first / sizes[0], second / sizes[1]
    sign = math.copysign(1.0, np.vdot(first, second))
    tolerance = 8 * max(precision, EPSILON * math.sqrt(max(100, len(first))))
    return sign * sizes[1] / sizes[0] if magnitude(second - sign * first) <= tolerance else None


def transpose_ratio(first: Operator, second: Operator) -> float | None:
    """The c with second = c first', from their terms or else from their products with random vectors."""
    if (ratio := evident_ratio(first.T, second)) is not None:
        return ratio
    x = probes(first.shape[0], 3)
    return measured_ratio(first.T @ x, second @ x, max(first.precision, second.precision))


def is_symmetric(block: Operator) -> bool:
    if block.known_symmetric is None:
        rest = block.split_diagonal()[1]  # A large diagonal would hide the asymmetry of the rest.
        block.known_symmetric = not rest.terms or (transpose_ratio(rest, rest) or 0.0) > 0
    return block.known_symmetric


def definite_sign(block: Operator) -> float:
    """The sign that the block has, if it is definite."""
    x = probes(block.shape[0], 1)
    return math.copysign(1.0, np.vdot(x, block @ x))


def symmetrising_weights(definite: Grid, *others: Grid) -> list[float] | None:
    """Weights of the block rows that make every grid symmetric, and the first positive if it is definite."""
    grids, count = (definite, *others), len(definite)
    if not all(is_symmetric(grid[i][i]) for grid in grids for i in range(count)):
        return None
    weights: dict[int, float] = {}
    pending: list[int] = []
    finished: set[int] = set()
    while len(finished) < count:
        if not pending:
            pending.append(first := min(set(range(count)) - finished))
            weights[first] = definite_sign(definite[first][first])
        finished.add(i := pending.pop())
        for grid, j in itertools.product(grids, sorted(set(range(count)) - finished)):
            if not grid[i][j].terms and not grid[j][i].terms:
                continue
            if (ratio := transpose_ratio(grid[i][j], grid[j][i])) is None:
                return None
            if j not in weights:
                weights[j] = weights[i] / ratio
                pending.append(j)
            elif not math.isclose(weights[j] * ratio, weights[i], rel_tol=1e-13):
                return None
    return [weights[i] for i in range(count)]


def block_balance(*grids: Grid) -> tuple[Array, Array]:
    """Weights of the block rows and columns that even out the blocks' norms, so that one threshold suits them all."""
    scales = np.array([[[block.scale for block in row] for row in grid] for grid in grids])
    rows, columns = np.ones(len(grids[0])), np.ones(len(grids[0]))
    # In logarithms, a least-squares fit has one answer whatever the units were.
    grid, i, j = np.nonzero(scales)
    design = np.zeros((len(grid), 2 * len(rows) + len(grids)))
    for offset, position in ((0, i), (len(rows), j), (2 * len(rows), grid)):
        design[np.arange(len(grid)), offset + position] = 1.0
    if len(grid):
        fit = np.exp(np.linalg.lstsq(design, -np.log(scales[grid, i, j]), rcond=None)[0])
        rows, columns = fit[: len(rows)], fit[len(rows) : 2 * len(rows)]
    # Then no row or column is left with only small blocks.
    for _ in range(20):
        weighted = scales * rows[:, None] * columns
        joint = sum(own / (own.max() or 1.0) for own in weighted) + np.zeros(scales.shape[1:])
        rows = rows / np.sqrt(np.where(joint.any(axis=1), joint.max(axis=1), 1.0))
        columns = columns / np.sqrt(np.where(joint.any(axis=0), joint.max(axis=0), 1.0))
    return rows, columns
