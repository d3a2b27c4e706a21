"""Recognises a Hessian whose blocks are all one matrix, the core, with its rows and columns scaled.

The dual of support vector regression has the Hessian [[K, -K], [-K, K]], for the two sides of its tube. Its core is K,
and its scales are 1 and -1. Each row of K then serves two unknowns.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array
from symsvd._numeric.factors import Chain, DiagonalFactor, same_chain
from symsvd._numeric.products import FactorProduct, Operator
from symsvd._numeric.structure import Grid

# The scales must give each block's diagonal factors to within this share.
_SCALE_MISMATCH = 1e-13


class SharedCore(NamedTuple):
    """A Hessian as H[a, b] = scales[a] scales[b] core[point of a, point of b], plus `ridge` on the diagonal."""

    core: Operator
    scales: Array
    ridge: Array


class ScaledCore(NamedTuple):
    """A product diag(left) core diag(right)."""

    left: Array
    core: Chain
    right: Array


def shared_core(grid: Grid) -> SharedCore | None:
    """Find the core, the scales and the ridge of a Hessian. Return None if it does not have that form."""
    core: Chain = ()
    scaled_blocks: dict[tuple[int, int], ScaledCore] = {}
    ridges = []
    for row, blocks in enumerate(grid):
        for column, block in enumerate(blocks):
            diagonal_part, rest = block.split_diagonal()
            if len(rest.terms) > 1 or (diagonal_part.terms and row != column):
                return None
            if row == column:
                ridges.append(block.ridge_column())
            for coefficient, factors in rest.terms:
                scaled = peel_diagonals(factors)
                core = core or scaled.core
                if not same_chain(core, scaled.core):
                    return None
                scaled_blocks[row, column] = scaled._replace(left=coefficient * scaled.left)

    # The blocks that hold the core must be all those of some block rows and the same block columns.
    core_rows = sorted({row for row, _ in scaled_blocks})
    has_diagonal_blocks = all((row, row) in scaled_blocks for row in core_rows)
    if not core_rows or len(scaled_blocks) != len(core_rows) ** 2 or not has_diagonal_blocks:
        return None
    scales = _scales_of_block_rows(scaled_blocks, core_rows, [len(ridge) for ridge in ridges])
    if scales is None:
        return None
    size = len(scaled_blocks[core_rows[0], core_rows[0]].left)
    return SharedCore(
        core=Operator((size, size), [FactorProduct(1.0, core)]),
        scales=np.concatenate(scales),
        ridge=np.vstack(ridges)[:, 0],
    )


def points_of_unknowns(grid: Grid, point_count: int) -> Array:
    """Give each unknown of a Hessian its row of the core. Each block of unknowns runs through the points anew."""
    return np.concatenate([np.arange(row[0].shape[0]) % point_count for row in grid])


def peel_diagonals(factors: Chain) -> ScaledCore:
    """Take the diagonal factors off both ends of a product. Where there is none, the scales are 1."""
    left = np.ones(factors[0].shape[0])
    right = np.ones(factors[-1].shape[1])
    if isinstance(factors[0], DiagonalFactor):
        left = factors[0].values
        factors = factors[1:]
    if isinstance(factors[-1], DiagonalFactor):
        right = factors[-1].values
        factors = factors[:-1]
    return ScaledCore(left, factors, right)


def _scales_of_block_rows(
    blocks: dict[tuple[int, int], ScaledCore], core_rows: list[int], sizes: list[int]
) -> list[Array] | None:
    """Find a vector for each block row, whose outer products are those of the blocks' left and right diagonals."""
    first = core_rows[0]
    corner = blocks[first, first]
    pivot = int(np.abs(corner.right).argmax())
    squared_pivot_scale = corner.left[pivot] * corner.right[pivot]
    if not squared_pivot_scale > 0:
        return None
    # The pivot's column of all the outer products is the scales times the pivot's scale.
    scales = [np.zeros(size) for size in sizes]
    for row in core_rows:
        block = blocks[row, first]
        scales[row] = block.left * block.right[pivot] / np.sqrt(squared_pivot_scale)
    if all(_is_scaled_by(block, scales[row], scales[column]) for (row, column), block in blocks.items()):
        return scales
    return None


def _is_scaled_by(block: ScaledCore, row_scales: Array, column_scales: Array) -> bool:
    """Tell whether two outer products agree. It is enough to compare the largest row and the largest column."""
    row = np.abs(block.left).argmax()
    column = np.abs(block.right).argmax()
    columns_agree = np.allclose(
        block.left * block.right[column], row_scales * column_scales[column], rtol=_SCALE_MISMATCH, atol=0
    )
    rows_agree = np.allclose(
        block.left[row] * block.right, row_scales[row] * column_scales, rtol=_SCALE_MISMATCH, atol=0
    )
    return columns_agree and rows_agree
