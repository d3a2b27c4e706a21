"""The Nyström approximation C pinv(W) R of a matrix, from some of its columns C and rows R, which cross in W."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, EVERYTHING, Array, probes, row_spans
from symsvd._numeric.factors import ArrayFactor, DiagonalFactor, MatrixFactor
from symsvd._numeric.landmarks import sampled_positions
from symsvd._numeric.lowrank import is_thin
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import FactorProduct, Operator, chain_operator
from symsvd._numeric.roots import dense_svd
from symsvd._numeric.structure import Grid, evident_ratio, grid_sizes, measured_ratio

# What messages call the factors of an approximation. They are also recognised by it.
_APPROXIMATION_NAME = "the Nyström approximation"
# The error is estimated on so many rows from each extreme, and so many from between them.
_UNUSUAL_ROWS = 16
_USUAL_ROWS = 64
_LIKENESS_PROBES = 4
_EXACT_ENTRIES_AT_A_TIME = 2**20


def nystrom_refusal() -> SolverError:
    return SolverError(
        "nystrom= serves only problems whose large matrices are kernels, and singular value problems and symmetric "
        "eigenvalue problems with a definite diagonal right-hand matrix"
    )


def is_cheap(block: Operator) -> bool:
    """Tell whether each term is diagonal, thin or an approximation already, so that there is nothing to approximate."""
    return all(map(_is_cheap_term, block.terms))


def _is_cheap_term(term: FactorProduct) -> bool:
    return term.is_diagonal or is_thin(term) or any(map(_is_nystrom_factor, term.factors))


def _is_nystrom_factor(factor: MatrixFactor) -> bool:
    return any(isinstance(turned, ArrayFactor) and turned.name == _APPROXIMATION_NAME for turned in (factor, factor.T))


def nystrom_approximation(kernel: Operator, samples: int, rank: int) -> Operator:
    """Approximate one matrix from `samples` rows and columns, unless it is cheap as it is."""
    if is_cheap(kernel):
        return kernel
    random = np.random.default_rng(0)
    rows = sampled_positions(kernel.shape[0], samples, random)
    symmetric = _seems_symmetric(kernel, rows)
    columns = rows if symmetric else sampled_positions(kernel.shape[1], samples, random)
    return _nystrom_block(kernel, rows, columns, rank, symmetric)


def _seems_symmetric(kernel: Operator, positions: Array) -> bool:
    """Tell whether the matrix is symmetric by its terms, or else at these rows and columns."""
    if kernel.shape[0] != kernel.shape[1]:
        return False
    if evident_ratio(kernel.T, kernel) == 1:
        return True
    crossing = kernel.entries(positions, positions)
    return bool(measured_ratio(crossing, crossing.T, kernel.precision))


def nystrom_grid(grid: Grid, samples: int, rank: int) -> Grid:
    """Approximate the full-rank terms of a grid, which must be symmetric up to weights, and keep that symmetry."""
    random = np.random.default_rng(0)
    positions = [sampled_positions(size, samples, random) for size in grid_sizes(grid)]
    # This starts with the cheap terms, and the approximations of the others are added to it.
    cheap = [[Operator(block.shape, filter(_is_cheap_term, block.terms)) for block in row] for row in grid]
    for i, rows in enumerate(positions):
        for j in range(i, len(grid)):
            block = grid[i][j] - cheap[i][j]
            mirror = grid[j][i] - cheap[j][i]
            if not block.terms and not mirror.terms:
                continue
            ratio = _sampled_transpose_ratio(block, mirror, rows)
            if ratio is None or (i == j and ratio < 0):
                raise nystrom_refusal()
            approximation = _nystrom_block(block, rows, positions[j], rank, symmetric=i == j)
            cheap[i][j] += approximation
            if i != j:
                cheap[j][i] += ratio * approximation.T
    return cheap


def _sampled_transpose_ratio(first: Operator, second: Operator, rows: Array) -> float | None:
    """Find the c with second = c first', from their terms or else from these rows of the first."""
    ratio = evident_ratio(first.T, second)
    if ratio is not None:
        return ratio
    return measured_ratio(first.entries(rows, EVERYTHING).T, second.entries(EVERYTHING, rows))


def _nystrom_block(block: Operator, rows: Array, columns: Array, rank: int, symmetric: bool) -> Operator:
    """Compute C pinv(W) R as a thin product, with a root of pinv(W) on each side."""
    require_memory(sum(block.shape), max(len(rows), len(columns)), copies=2)
    sampled_columns = block.entries(EVERYTHING, columns)
    if symmetric:
        values, vectors = np.linalg.eigh(sampled_columns[rows])
        order = np.argsort(-np.abs(values))
        u = v = vectors[:, order]
        values = values[order]
    else:
        u, values, v = dense_svd(sampled_columns[rows])
    count = int(np.count_nonzero(np.abs(values) > len(rows) * EPSILON * abs(values[0])))
    is_whole_matrix = len(rows) == block.shape[0] or len(columns) == block.shape[1]
    is_definite = symmetric and ((values > 0).all() or (values < 0).all())
    if count == len(values) and not is_whole_matrix and not is_definite:
        # Unless W is definite, its smallest values are accidents of the sample that pinv would magnify.
        count = min(count, max(count // 2, rank))
    if not count:
        return Operator(block.shape)
    roots = np.sqrt(np.abs(values[:count]))
    left = ArrayFactor(sampled_columns @ (v[:, :count] / roots), _APPROXIMATION_NAME)
    if symmetric:
        return chain_operator(left, DiagonalFactor(np.sign(values[:count])), left.T)
    # The sampled rows need this memory.
    del sampled_columns
    right = ArrayFactor((u[:, :count] / roots).T @ block.entries(rows, EVERYTHING), _APPROXIMATION_NAME)
    return chain_operator(left, right)


class RowSample(NamedTuple):
    """A weighted sample of rows. A sum of squares over them, with their weights, estimates that over all rows."""

    rows: Array
    weights: Array


def error_sample_rows(approximate: list[Operator]) -> RowSample:
    """Choose the rows of a block row on which to estimate the approximation's error.

    Those least or most like the landmarks are all taken, since the errors gather there. The others are sampled.
    """
    count = approximate[0].shape[0]
    # A row of the approximation is as large as its point is like the landmarks.
    likeness = np.zeros(count)
    for block in approximate:
        kernel = block.split_diagonal().rest if block.shape[0] == block.shape[1] else block
        likeness += np.abs(kernel @ probes(kernel.shape[1], _LIKENESS_PROBES)).sum(axis=1)
    if count <= 2 * _UNUSUAL_ROWS + _USUAL_ROWS:
        return RowSample(np.arange(count), np.ones((count, 1)))
    least_alike, usual, most_alike = np.split(np.argsort(likeness), [_UNUSUAL_ROWS, count - _UNUSUAL_ROWS])
    sampled_usual = usual[sampled_positions(len(usual), _USUAL_ROWS, np.random.default_rng(1))]
    usual_weight = math.sqrt(len(usual) / _USUAL_ROWS)
    weights = np.repeat([1.0, usual_weight], [2 * _UNUSUAL_ROWS, _USUAL_ROWS])
    return RowSample(np.concatenate([least_alike, most_alike, sampled_usual]), weights[:, None])


def sampled_product(row: list[Operator], vectors: list[Array], sample: RowSample) -> Array:
    """Multiply the vectors by a block row, only at the sample's rows, and apply its weights."""
    total = np.zeros((len(sample.rows), vectors[0].shape[1]))
    for block, z in zip(row, vectors, strict=True):
        if not block.terms:
            continue
        for part in row_spans((len(sample.rows), block.shape[1]), _EXACT_ENTRIES_AT_A_TIME, fewest_rows=1):
            total[part] += block.entries(sample.rows[part], EVERYTHING) @ z
    return np.asarray(total * sample.weights)


def error_lower_bound(exact: Operator, approximate: Operator, sample: RowSample) -> float:
    """Compute a lower bound on the norm of their difference, from the sample's first rows, which are unusual."""
    if not (exact - approximate).terms:
        return 0.0
    rows = sample.rows[:_UNUSUAL_ROWS]
    difference = exact.entries(rows, EVERYTHING) - approximate.entries(rows, EVERYTHING)
    return float(scipy.linalg.svdvals(difference)[0])
