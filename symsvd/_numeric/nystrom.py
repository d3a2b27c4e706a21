"""The Nyström approximation C pinv(W) R of a matrix, from some of its columns C and rows R."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, EVERYTHING, Array, probes, spans
from symsvd._numeric.factors import ArrayFactor, Chain, DiagonalFactor
from symsvd._numeric.landmarks import sampled
from symsvd._numeric.lowrank import is_thin
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.roots import dense_svd
from symsvd._numeric.structure import Grid, evident_ratio, grid_sizes, measured_ratio

_NAME = "the Nyström approximation"
_UNUSUAL_ROWS, _USUAL_ROWS = 16, 64


def _sampled_ratio(first: Operator, second: Operator, rows: Array) -> float:
    ratio = evident_ratio(first.T, second)
    if ratio is None:
        ratio = measured_ratio(first.entries(rows, EVERYTHING).T, second.entries(EVERYTHING, rows))
    if ratio is None:
        raise nystrom_refusal()
    return ratio


def nystrom_refusal() -> SolverError:
    return SolverError(
        "nystrom= serves only problems whose large matrices are kernels, and singular value problems and symmetric "
        "eigenvalue problems with a definite diagonal right-hand matrix"
    )


def _approximate(block: Operator, rows: Array, columns: Array, rank: int, symmetric: bool) -> Operator:
    require_memory(sum(block.shape), max(len(rows), len(columns)), copies=2)
    tall = block.entries(EVERYTHING, columns)
    if symmetric:
        values, vectors = np.linalg.eigh(tall[rows])
        order = np.argsort(-np.abs(values))
        u = v = vectors[:, order]
        values = values[order]
    else:
        u, values, v = dense_svd(tall[rows])
    count = int((np.abs(values) > len(rows) * EPSILON * abs(values[0])).sum())
    complete = len(rows) == block.shape[0] or len(columns) == block.shape[1]
    if not complete and count == len(values) and not (symmetric and abs(np.sign(values).sum()) == count):
        # Unless W is definite, its smallest values are accidents of the sample that pinv would magnify.
        count = min(count, max(count // 2, rank))
    if not count:
        return Operator(block.shape)
    roots = np.sqrt(np.abs(values[:count]))
    left = ArrayFactor(tall @ (v[:, :count] / roots), _NAME)
    if symmetric:
        return chain_operator(left, DiagonalFactor(np.sign(values[:count])), left.T)
    del tall
    return chain_operator(left, ArrayFactor((u[:, :count] / roots).T @ block.entries(rows, EVERYTHING), _NAME))


def approximated(kernel: Operator, samples: int, rank: int) -> Operator:
    """One matrix, unless it is thin as it is."""
    if is_cheap(kernel):
        return kernel
    random = np.random.default_rng(0)
    rows = sampled(kernel.shape[0], samples, random)
    if kernel.shape[0] == kernel.shape[1] and evident_ratio(kernel.T, kernel) == 1:
        return _approximate(kernel, rows, rows, rank, symmetric=True)
    if kernel.shape[0] == kernel.shape[1]:
        corner = kernel.entries(rows, rows)
        if measured_ratio(corner, corner.T, kernel.precision):
            return _approximate(kernel, rows, rows, rank, symmetric=True)
    return _approximate(kernel, rows, sampled(kernel.shape[1], samples, random), rank, symmetric=False)


def is_cheap(block: Operator) -> bool:
    return all(term.is_diagonal or is_thin(term) or _is_factored(term.factors) for term in block.terms)


def _is_factored(factors: Chain) -> bool:
    return any(isinstance(own, ArrayFactor) and own.name == _NAME for factor in factors for own in (factor, factor.T))


def nystrom_grid(grid: Grid, samples: int, rank: int) -> Grid:
    """The grid, which must be symmetric up to weights, with its full-rank terms approximated."""
    random = np.random.default_rng(0)
    chosen = [sampled(n, samples, random) for n in grid_sizes(grid)]
    exact = [[Operator(b.shape, [t for t in b.terms if is_cheap(Operator(b.shape, [t]))]) for b in row] for row in grid]
    for i, rows in enumerate(chosen):
        for j in range(i, len(grid)):
            block, mirror = grid[i][j] - exact[i][j], grid[j][i] - exact[j][i]
            if not block.terms and not mirror.terms:
                continue
            ratio = _sampled_ratio(block, mirror, rows)
            if i == j and ratio < 0:
                raise nystrom_refusal()
            approximation = _approximate(block, rows, chosen[j], rank, symmetric=i == j)
            exact[i][j] += approximation
            if i != j:
                exact[j][i] += ratio * approximation.T
    return exact


class RowSample(NamedTuple):
    """Sums of squares over these rows, with these weights, estimate those over all."""

    rows: Array
    weights: Array


def telling_rows(approximate: list[Operator]) -> RowSample:
    """Of a block row. Those least or most like the landmarks are all taken, since the errors gather there."""
    count = approximate[0].shape[0]
    parts = (own.split_diagonal()[1] if own.shape[0] == own.shape[1] else own for own in approximate)
    order = np.argsort(sum((np.abs(own @ probes(own.shape[1], 4)).sum(axis=1) for own in parts), np.zeros(count)))
    if count <= 2 * _UNUSUAL_ROWS + _USUAL_ROWS:
        return RowSample(np.arange(count), np.ones((count, 1)))
    usual = order[_UNUSUAL_ROWS:-_UNUSUAL_ROWS]
    chosen = usual[sampled(len(usual), _USUAL_ROWS, np.random.default_rng(1))]
    weights = np.repeat([1.0, math.sqrt(len(usual) / _USUAL_ROWS)], [2 * _UNUSUAL_ROWS, _USUAL_ROWS])
    return RowSample(np.concatenate([order[:_UNUSUAL_ROWS], order[-_UNUSUAL_ROWS:], chosen]), weights[:, None])


def sampled_product(row: list[Operator], vectors: list[Array], sample: RowSample) -> Array:
    """The block row times the vectors, at the sample and with its weights."""
    total = np.zeros((len(sample.rows), vectors[0].shape[1]))
    for block, z in (pair for pair in zip(row, vectors, strict=True) if pair[0].terms):
        for part in spans(len(sample.rows), max(1, 2**20 // block.shape[1])):
            total[part] += block.entries(sample.rows[part], EVERYTHING) @ z
    return np.asarray(total * sample.weights)


def least_error(exact: Operator, approximate: Operator, sample: RowSample) -> float:
    """A lower bound on the norm of their difference, from the unusual rows."""
    rows = sample.rows[:_UNUSUAL_ROWS]
    if not (exact - approximate).terms:
        return 0.0
    gap = exact.entries(rows, EVERYTHING) - approximate.entries(rows, EVERYTHING)
    return float(scipy.linalg.svdvals(gap)[0])
