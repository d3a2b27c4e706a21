"""The Nyström approximation C pinv(W) R of a matrix, from some of its columns C and rows R."""

from __future__ import annotations

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, EVERYTHING, Array, magnitude, require_memory
from symsvd._numeric.factors import ArrayFactor, DiagonalFactor
from symsvd._numeric.lowrank import is_thin
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.structure import Grid, evident_ratio, grid_sizes, measured_ratio


def _sampled_ratio(first: Operator, second: Operator, rows: Array) -> float:
    ratio = evident_ratio(first.T, second)
    if ratio is None:
        ratio = measured_ratio(first.entries(rows, EVERYTHING).T, second.entries(EVERYTHING, rows))
    if ratio is None:
        raise nystrom_refusal()
    return ratio


def nystrom_refusal() -> SolverError:
    return SolverError(
        "nystrom= serves only singular value problems and symmetric eigenvalue problems with a definite "
        "diagonal right-hand matrix"
    )


def _approximate(block: Operator, rows: Array, columns: Array, rank: int, symmetric: bool) -> Operator:
    require_memory(sum(block.shape), max(len(rows), len(columns)), copies=2)
    tall = block.entries(EVERYTHING, columns)
    name = "the Nyström approximation"
    if symmetric:
        values, vectors = np.linalg.eigh(tall[rows])
        order = np.argsort(-np.abs(values))
        u = v = vectors[:, order]
        values = values[order]
    else:
        u, values, vt = scipy.linalg.svd(tall[rows], full_matrices=False)
        v = vt.T
    count = int((np.abs(values) > len(rows) * EPSILON * abs(values[0])).sum())
    complete = len(rows) == block.shape[0] or len(columns) == block.shape[1]
    if not complete and count == len(values) and not (symmetric and abs(np.sign(values).sum()) == count):
        # Unless W is definite, its smallest values are accidents of the sample that pinv would magnify.
        count = min(count, max(count // 2, rank))
    if not count:
        return Operator(block.shape)
    roots = np.sqrt(np.abs(values[:count]))
    left = ArrayFactor(tall @ (v[:, :count] / roots), name)
    if symmetric:
        return chain_operator(left, DiagonalFactor(np.sign(values[:count])), left.T)
    del tall
    return chain_operator(left, ArrayFactor((u[:, :count] / roots).T @ block.entries(rows, EVERYTHING), name))


def nystrom_grid(grid: Grid, samples: int, rank: int) -> Grid:
    """The grid, which must be symmetric up to weights, with its full-rank terms approximated."""
    random = np.random.default_rng(0)
    chosen = [np.sort(random.choice(n, min(samples, n), replace=False)) for n in grid_sizes(grid)]
    exact = [[Operator(b.shape, [t for t in b.terms if t.is_diagonal or is_thin(t)]) for b in row] for row in grid]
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


def nystrom_error(exact: Grid, approximate: Grid, vectors: list[Array]) -> float:
    """How far the two grids differ on the eigenvectors, relatively, judged on a fresh sample of rows."""
    random, worst = np.random.default_rng(1), 0.0
    for row, approximate_row, n in zip(exact, approximate, grid_sizes(exact), strict=True):
        rows = np.sort(random.choice(n, min(n, 64), replace=False))
        true, found = (
            np.sum([b.entries(rows, EVERYTHING) @ z for b, z in zip(blocks, vectors, strict=True) if b.terms], 0)
            for blocks in (row, approximate_row)
        )
        worst = max(worst, magnitude(true - found) / (max(magnitude(true), magnitude(found)) or 1.0))
    return worst
