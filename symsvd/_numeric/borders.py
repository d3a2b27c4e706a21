"""Linear systems with borders: [[H, columns], [rows, 0]].

A border is a block of unknowns whose diagonal block is zero, such as a bias. The other blocks are the main ones, H.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array, block_spans
from symsvd._numeric.structure import Grid, grid_dense, grid_sizes, scaled_grid


class BorderedSystem(NamedTuple):
    """A system whose blocks were reordered, so that the borders come last."""

    grid: Grid
    right: list[Array]
    # The original position of each block.
    order: list[int]
    main_count: int

    @property
    def main_grid(self) -> Grid:
        return [row[: self.main_count] for row in self.grid[: self.main_count]]

    @property
    def main_size(self) -> int:
        return sum(grid_sizes(self.grid)[: self.main_count])

    @property
    def has_borders(self) -> bool:
        return self.main_count < len(self.grid)

    def border_columns(self) -> Array:
        """Write out the blocks to the right of the main ones."""
        if not self.has_borders:
            return np.empty((self.main_size, 0))
        return grid_dense([row[self.main_count :] for row in self.grid[: self.main_count]])

    def border_rows(self) -> Array:
        """Write out the blocks below the main ones."""
        if not self.has_borders:
            return np.empty((0, self.main_size))
        return grid_dense([row[: self.main_count] for row in self.grid[self.main_count :]])

    def with_main_rows_scaled(self, weights: list[float]) -> BorderedSystem:
        """Multiply both sides of each main block row by its weight. The solution stays the same."""
        row_weights = weights + [1.0] * (len(self.grid) - self.main_count)
        right = [weight * part for weight, part in zip(row_weights, self.right, strict=True)]
        return self._replace(grid=scaled_grid(self.grid, row_weights, [1.0] * len(self.grid)), right=right)

    def in_original_order(self, solution: Array) -> list[Array]:
        """Split a solution into its blocks, in the order that they had at first."""
        parts = block_spans(grid_sizes(self.grid))
        return [solution[parts[self.order.index(i)]] for i in range(len(self.order))]


def main_and_border_blocks(blocks: Grid) -> tuple[list[int], list[int]]:
    """List the positions of the main blocks, and those of the borders."""
    main = [i for i, row in enumerate(blocks) if row[i].terms]
    borders = [i for i in range(len(blocks)) if i not in main]
    return main, borders


def with_borders_last(blocks: Grid, right: list[Array]) -> BorderedSystem | None:
    """Reorder the system. Return None if it has no main block, or if two borders meet in a nonzero block."""
    main, borders = main_and_border_blocks(blocks)
    if not main or any(blocks[i][j].terms for i, j in itertools.product(borders, repeat=2)):
        return None
    order = main + borders
    grid = [[blocks[i][j] for j in order] for i in order]
    return BorderedSystem(grid, [right[i] for i in order], order, len(main))
