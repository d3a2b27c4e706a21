"""Grids, which are block matrices of operators, and the symmetries that they have."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, Array, block_spans, column_peaks_or_one, magnitude, probes
from symsvd._numeric.factors import DiagonalFactor, MatrixFactor, same_chain
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import FactorProduct, Operator, chain_operator

Grid = list[list[Operator]]
# A grid is left unformed if a dense copy would have this many times the entries of its dense factors.
_DENSE_COPY_RATIO = 20
# Two matrices are multiples of each other up to this many times their rounding errors.
_RATIO_ROUNDINGS = 8
# The rounding errors of a product grow as the root of its length, counted as at least this.
_SHORTEST_ROUNDED_SUM = 100
_TRANSPOSE_PROBES = 3
# The weights that two blocks demand of one block row must agree to this share.
_SAME_ROW_WEIGHT = 1e-13
_BALANCING_SWEEPS = 20


def grid_sizes(grid: Grid) -> list[int]:
    """List the sizes of the blocks of a square grid, and refuse one whose blocks do not fit together."""
    if not grid or any(len(row) != len(grid) for row in grid):
        raise SolverError("the blocks do not form a square")
    sizes = [row[0].shape[0] for row in grid]
    for i, j in itertools.product(range(len(grid)), repeat=2):
        if grid[i][j].shape != (sizes[i], sizes[j]):
            raise SolverError(f"block ({i}, {j}) has shape {grid[i][j].shape}, not {(sizes[i], sizes[j])}")
    if not all(sizes):
        raise SolverError("a block is empty: there are no data")
    return sizes


def grid_terms(grid: Grid) -> Iterator[FactorProduct]:
    for block in itertools.chain(*grid):
        yield from block.terms


def grid_factors(grid: Grid) -> Iterator[MatrixFactor]:
    for term in grid_terms(grid):
        yield from term.factors


def grid_times(grid: Grid, x: Array) -> Array:
    """Multiply columns, whose blocks are stacked, by the grid."""
    x_blocks = [x[part] for part in block_spans([block.shape[1] for block in grid[0]])]

    def row_times(row: list[Operator]) -> Array:
        return np.asarray(np.sum([block @ x_block for block, x_block in zip(row, x_blocks, strict=True)], axis=0))

    return np.vstack([row_times(row) for row in grid])


def grid_dense(grid: Grid) -> Array:
    """Write a grid out as one array. It need not be square."""
    row_parts = block_spans([row[0].shape[0] for row in grid])
    column_parts = block_spans([block.shape[1] for block in grid[0]])
    shape = (row_parts[-1].stop, column_parts[-1].stop)
    require_memory(*shape)
    values = np.empty(shape)
    for row, rows in zip(grid, row_parts, strict=True):
        for block, columns in zip(row, column_parts, strict=True):
            block.fill(values[rows, columns])
    return values


def scaled_grid(grid: Grid, rows: Sequence[Array | float], columns: Sequence[Array | float]) -> Grid:
    """Multiply each block row and each block column by its weight: a number, or a vector with one for each entry."""

    def rows_scaled(block: Operator, weight: Array | float) -> Operator:
        if isinstance(weight, np.ndarray):
            return chain_operator(DiagonalFactor(weight)) @ block
        return block * weight

    def scaled(block: Operator, row_weight: Array | float, column_weight: Array | float) -> Operator:
        return rows_scaled(rows_scaled(block, row_weight).T, column_weight).T

    return [
        [scaled(block, row_weight, column_weight) for block, column_weight in zip(row, columns, strict=True)]
        for row, row_weight in zip(grid, rows, strict=True)
    ]


def is_smaller_unformed(grid: Grid) -> bool:
    """Tell whether a dense copy of the grid would be much larger than its factors are."""
    held_entries = sum(math.prod(factor.shape) for factor in grid_factors(grid) if factor.is_dense)
    return _DENSE_COPY_RATIO * held_entries < sum(grid_sizes(grid)) ** 2


def evident_ratio(first: Operator, second: Operator) -> float | None:
    """Find the c with second = c first, if their terms show it."""
    ratios = []
    for first_term, second_term in itertools.product(first.terms, second.terms):
        if same_chain(first_term.factors, second_term.factors):
            ratios.append(second_term.coefficient / first_term.coefficient)
    if not ratios or not len(ratios) == len(first.terms) == len(second.terms):
        return None
    are_equal = all(math.isclose(ratio, ratios[0], rel_tol=_RATIO_ROUNDINGS * EPSILON) for ratio in ratios)
    return ratios[0] if are_equal else None


def measured_ratio(first: Array, second: Array, precision: float = EPSILON) -> float | None:
    """Find the nonzero c with second = c first, up to rounding. For two arrays of zeros it is 1."""
    first_size, second_size = magnitude(first), magnitude(second)
    if not first_size and not second_size:
        return 1.0
    if not first_size or not second_size:
        return None
    first, second = first / first_size, second / second_size
    sign = math.copysign(1.0, np.vdot(first, second))
    rounding = max(precision, EPSILON * math.sqrt(max(_SHORTEST_ROUNDED_SUM, len(first))))
    if magnitude(second - sign * first) <= _RATIO_ROUNDINGS * rounding:
        return sign * second_size / first_size
    return None


def transpose_ratio(first: Operator, second: Operator) -> float | None:
    """Find the c with second = c first', from their terms or else from their products with random vectors."""
    ratio = evident_ratio(first.T, second)
    if ratio is not None:
        return ratio
    x = probes(first.shape[0], _TRANSPOSE_PROBES)
    return measured_ratio(first.T @ x, second @ x, max(first.precision, second.precision))


def is_symmetric(block: Operator) -> bool:
    """Tell whether the block is symmetric up to rounding. It remembers the answer."""
    if block.known_symmetric is None:
        # A large diagonal would hide the asymmetry of the rest.
        rest = block.split_diagonal().rest
        ratio = transpose_ratio(rest, rest) if rest.terms else 1.0
        block.known_symmetric = ratio is not None and ratio > 0
    return block.known_symmetric


def definite_sign(block: Operator) -> float:
    """Find the sign that the block has if it is definite, from one random vector."""
    x = probes(block.shape[0], 1)
    return math.copysign(1.0, np.vdot(x, block @ x))


def symmetrising_weights(definite: Grid, *further_grids: Grid) -> list[float] | None:
    """Find weights of the block rows that make every grid symmetric, and the first positive if it is definite.

    A pair of nonzero mirrored blocks fixes the ratio of two weights, so a search follows those pairs from row to row.
    """
    grids = (definite, *further_grids)
    blocks = range(len(definite))
    if not all(is_symmetric(grid[i][i]) for grid, i in itertools.product(grids, blocks)):
        return None
    weights: dict[int, float] = {}
    unfinished = list(blocks)
    pending: list[int] = []
    while unfinished:
        if not pending:
            # Nothing ties this row to the earlier ones.
            first = unfinished[0]
            weights[first] = definite_sign(definite[first][first])
            pending.append(first)
        i = pending.pop()
        unfinished.remove(i)
        for grid, j in itertools.product(grids, unfinished):
            if not grid[i][j].terms and not grid[j][i].terms:
                continue
            ratio = transpose_ratio(grid[i][j], grid[j][i])
            if ratio is None:
                return None
            if j not in weights:
                weights[j] = weights[i] / ratio
                pending.append(j)
            elif not math.isclose(weights[j] * ratio, weights[i], rel_tol=_SAME_ROW_WEIGHT):
                return None
    return [weights[i] for i in blocks]


def block_balance(*grids: Grid) -> tuple[Array, Array]:
    """Find weights of the block rows and of the block columns that even out the norms, so one threshold suits all."""
    scales = np.array([[[block.scale for block in row] for row in grid] for grid in grids])
    row_weights, column_weights = _logarithmic_balance(scales)
    # After these sweeps, no row or column is left with only small blocks.
    for _ in range(_BALANCING_SWEEPS):
        joint = np.zeros(scales.shape[1:])
        for grid_scales in scales * row_weights[:, None] * column_weights:
            joint += grid_scales / (grid_scales.max() or 1.0)
        row_weights = row_weights / np.sqrt(column_peaks_or_one(joint.T))
        column_weights = column_weights / np.sqrt(column_peaks_or_one(joint))
    return row_weights, column_weights


def _logarithmic_balance(scales: Array) -> tuple[Array, Array]:
    """Fit a weight for each row, column and grid that brings `scales[grid, i, j]` near 1. Return the first two kinds.

    In logarithms, a least-squares fit has one answer whatever the units were.
    """
    grid_count, block_count, _ = scales.shape
    grid, i, j = np.nonzero(scales)
    if not len(grid):
        return np.ones(block_count), np.ones(block_count)
    # Each nonzero block gives an equation, in the unknowns of its row, its column and its grid.
    design = np.hstack([np.eye(block_count)[i], np.eye(block_count)[j], np.eye(grid_count)[grid]])
    weights = np.exp(np.linalg.lstsq(design, -np.log(scales[grid, i, j]), rcond=None)[0])
    return weights[:block_count], weights[block_count : 2 * block_count]
