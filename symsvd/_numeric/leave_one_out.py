"""What a linear system becomes when all the unknowns of one point are deleted, for every point at once.

With S the places of those unknowns, the rows S of the system then come to `right - inv(inverse[S, S]) solution[S]`.
So one solution of the whole system is enough, with the blocks on the diagonal of its inverse.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import LARGEST_OUTPUT_ERROR, Array, LinearMap, block_spans, magnitude
from symsvd._numeric.factors import gram_half
from symsvd._numeric.known_products import pick_columns
from symsvd._numeric.linear import solve_linear
from symsvd._numeric.lowrank import is_thin
from symsvd._numeric.memory import require_memory
from symsvd._numeric.operators import matrix
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.ridges import Diagonalised, Tridiagonal
from symsvd._numeric.roots import FEATURE_NOISE, graded_svd
from symsvd._numeric.structure import Grid, evident_ratio, grid_dense, grid_sizes, is_symmetric

# Two diagonals are multiples of each other if the ratios of their entries vary by at most this share.
_SAME_DIAGONAL = 1e-15
# An entry of the inverse's diagonal that is below this share of the largest has too few digits to divide by.
_SMALLEST_USABLE_INVERSE = 1e-7


class _SharedDecomposition(NamedTuple):
    """A block as `diagonal` plus `rest`. `scaled` decomposes the rest, divided on both sides by the diagonal's root."""

    rest: Operator
    diagonal: Array
    scaled: Diagonalised | Tridiagonal


class _DecomposedBlock(NamedTuple):
    """A block that is `ridge` times the absolute diagonal of a decomposition, plus `weight` times its rest."""

    decomposition: _SharedDecomposition
    ridge: float
    weight: float


class Deletions:
    """Deletes each point from one system, or from several in turn.

    Systems that differ only in a multiple of their diagonal share one decomposition.
    """

    def __init__(self, has_several: bool) -> None:
        self._has_several = has_several
        self._last: _SharedDecomposition | None = None

    def rows(self, blocks: Grid, right: list[Array], of_points: list[int]) -> list[Array]:
        """Compute each row of the system times the solution without that row's point. NaN marks where that failed.

        `of_points` lists the blocks that have a row for each point, and there is an array for each of them.
        """
        if len(of_points) == 1:
            rows = self._by_one_decomposition(blocks, right, of_points[0])
            if rows is not None:
                return [rows]
        return _deletions_by_inverse(blocks, right, of_points)

    def _by_one_decomposition(self, blocks: Grid, right: list[Array], main: int) -> Array | None:
        """Get the inverse's diagonal from a decomposition of the main block. Return None if that does not serve."""
        diagonal_terms, rest = blocks[main][main].split_diagonal()
        diagonal = diagonal_terms.ridge_column()
        features = _thin_gram_features(rest)
        is_worth_it = features is not None or (self._has_several and len(diagonal) > 1)
        has_one_sign = diagonal.min() > 0 or diagonal.max() < 0
        if not (is_worth_it and has_one_sign and is_symmetric(rest)):
            return None
        decomposition, ridge, weight = self._decomposed(rest, diagonal, features)
        scaled_inverse = decomposition.scaled.inverse(ridge, weight)
        if scaled_inverse is None:
            return None
        units = np.sqrt(np.abs(decomposition.diagonal))

        def solve(columns: Array) -> Array:
            return np.asarray(scaled_inverse.times(columns / units) / units)

        inverse_diagonal = scaled_inverse.diagonal[:, None] / units**2
        if len(blocks) == 1:
            solution = solve(right[main])
        else:
            solution, from_borders = _solve_with_borders(blocks, right, main, solve)
            inverse_diagonal = inverse_diagonal + from_borders
        return np.asarray(right[main] - solution / _nan_where_tiny(inverse_diagonal))

    def _decomposed(self, rest: Operator, diagonal: Array, features: Operator | None) -> _DecomposedBlock:
        """Express the block by the last decomposition if that is possible, and else by a new one."""
        if self._last is not None:
            weight = evident_ratio(self._last.rest, rest)
            ridges = diagonal / np.abs(self._last.diagonal)
            if weight is not None and np.ptp(ridges) <= _SAME_DIAGONAL * abs(ridges[0, 0]):
                return _DecomposedBlock(self._last, float(ridges[0, 0]), weight)
        units = np.sqrt(np.abs(diagonal))
        self._last = _SharedDecomposition(rest, diagonal, _decompose_scaled(rest, units, features))
        return _DecomposedBlock(self._last, float(np.sign(diagonal[0, 0])), 1.0)


def _decompose_scaled(rest: Operator, units: Array, features: Operator | None) -> Diagonalised | Tridiagonal:
    """Decompose a symmetric matrix with its rows and columns divided by the units: by its features, if it has any."""
    if features is None:
        require_memory(*rest.shape, copies=5)
        scaled = rest.dense()
        scaled /= units
        scaled /= units.T
        return Tridiagonal(scaled)
    scaled = features.dense() / units
    vectors, values, _ = graded_svd(scaled, np.linalg.norm(scaled, axis=0), FEATURE_NOISE)
    return Diagonalised(rest.terms[0].coefficient * values**2, vectors)


def _solve_with_borders(blocks: Grid, right: list[Array], main: int, solve_main: LinearMap) -> tuple[Array, Array]:
    """Eliminate the other blocks by their Schur complement.

    Return the main block's unknowns, and what the other blocks add to the diagonal of its inverse.
    """
    borders = [i for i in range(len(blocks)) if i != main]
    columns = grid_dense([[blocks[main][j] for j in borders]])
    rows = grid_dense([[blocks[i][main]] for i in borders])
    corner = grid_dense([[blocks[i][j] for j in borders] for i in borders])
    width = right[main].shape[1]
    solved = solve_main(np.hstack([right[main], columns, rows.T]))
    unconstrained, column_images, row_images = np.hsplit(solved, [width, width + len(rows)])
    complement = matrix(corner - rows @ column_images, "the borders' complement")
    border_right = np.vstack([right[i] for i in borders]) - rows @ unconstrained
    [border_solution] = solve_linear([[complement]], [np.hstack([border_right, row_images.T])]).unknowns
    multipliers, divided_row_images = np.hsplit(border_solution, [width])
    added_diagonal = (column_images * divided_row_images.T).sum(axis=1, keepdims=True)
    return unconstrained - column_images @ multipliers, added_diagonal


def _thin_gram_features(block: Operator) -> Operator | None:
    """Return the features, if the block is a multiple of their Gram matrix and they are fewer than the points."""
    if len(block.terms) != 1 or not is_thin(block.terms[0]):
        return None
    half = gram_half(block.terms[0].factors)
    return chain_operator(*half) if half else None


def _nan_where_tiny(divisors: Array) -> Array:
    """Put NaN where too few digits are left, which is at a point on which the fit hinges."""
    sizes = np.abs(divisors)
    return np.where(sizes > _SMALLEST_USABLE_INVERSE * sizes.max(), divisors, np.nan)


def _deletions_by_inverse(blocks: Grid, right: list[Array], of_points: list[int]) -> list[Array]:
    """Compute `Deletions.rows` for any system, by solving for the inverse's columns at the points' unknowns."""
    sizes = grid_sizes(blocks)
    parts = block_spans(sizes)
    point_count = sizes[of_points[0]]
    width = right[0].shape[1]
    require_memory(sum(sizes), sum(sizes), copies=6)
    # Each point has a row here, with the places of its unknowns in the system.
    places = np.column_stack([np.arange(parts[i].start, parts[i].stop) for i in of_points])
    unit_columns = np.zeros((sum(sizes), places.size))
    unit_columns[places.T.ravel(), np.arange(places.size)] = 1.0
    unknowns, _ = solve_linear(
        blocks, [np.hstack([side, unit_columns[part]]) for side, part in zip(right, parts, strict=True)]
    )
    solved = np.vstack(unknowns)
    is_inaccurate = _misses_point_rows(blocks, right, of_points, [pick_columns(z, slice(width)) for z in unknowns])
    inverse_columns = width + np.arange(places.size).reshape(len(of_points), point_count).T
    # This is inverse[S, S] for each point.
    corners = solved[places[:, :, None], inverse_columns[:, None, :]]
    least_singular_values = np.linalg.svd(corners, compute_uv=False)[:, -1]
    is_lost = np.isnan(_nan_where_tiny(least_singular_values))
    corners[is_lost] = np.eye(len(of_points))
    changes = np.linalg.solve(corners, solved[:, :width][places])
    # A point with NaN then gets a separate fit, which says why it fails.
    changes[is_lost | is_inaccurate] = np.nan
    return [right[i] - changes[:, at] for at, i in enumerate(of_points)]


def _misses_point_rows(blocks: Grid, right: list[Array], of_points: list[int], unknowns: list[Array]) -> bool:
    """Tell whether the unknowns leave too large a residual in the block rows of the points."""
    residuals = []
    for i in of_points:
        products = (block @ z for block, z in zip(blocks[i], unknowns, strict=True))
        residuals.append(sum(products, -right[i]))
    return magnitude(np.vstack(residuals)) > LARGEST_OUTPUT_ERROR * magnitude(np.vstack(right))
