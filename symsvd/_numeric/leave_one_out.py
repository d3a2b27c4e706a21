"""What a linear system becomes when all the unknowns of one point are deleted, for every point at once.

With S the places of those unknowns, the rows S of the system then come to `right - inv(inverse[S, S]) solution[S]`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import LARGEST_OUTPUT_ERROR, Array, block_spans, magnitude
from symsvd._numeric.factors import gram_half
from symsvd._numeric.known_products import picked
from symsvd._numeric.linear import solve_linear
from symsvd._numeric.lowrank import is_thin
from symsvd._numeric.memory import require_memory
from symsvd._numeric.operators import matrix
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.ridges import Diagonalised, Tridiagonal
from symsvd._numeric.roots import graded_svd
from symsvd._numeric.structure import Grid, evident_ratio, grid_dense, grid_sizes, is_symmetric


class _Decomposition(NamedTuple):
    """Of `rest`, with its rows and columns divided by the roots of `diagonal`."""

    rest: Operator
    diagonal: Array
    parts: Diagonalised | Tridiagonal


class Deletions:
    """Systems that differ only in a multiple of their diagonal share one decomposition."""

    def __init__(self, has_several: bool) -> None:
        self._has_several = has_several
        self._last: _Decomposition | None = None

    def rows(self, blocks: Grid, right: list[Array], of_points: list[int]) -> list[Array]:
        """For each block of `of_points`: each of its rows times the solution without that row's point."""
        [first, *others] = of_points
        found = None if others else self._by_one_decomposition(blocks, right, first)
        return [found] if found is not None else _by_its_inverse(blocks, right, of_points)

    def _by_one_decomposition(self, blocks: Grid, right: list[Array], main: int) -> Array | None:
        part, rest = blocks[main][main].split_diagonal()
        diagonal, root = part.ridge_column(), _root_of(rest)
        is_worth_it = root is not None or (self._has_several and len(diagonal) > 1)
        if not (is_worth_it and (diagonal.min() > 0 or diagonal.max() < 0) and is_symmetric(rest)):
            return None
        own, ridge, weight = self._decomposed(rest, diagonal, root)
        if (found := own.parts.inverse(ridge, weight)) is None:
            return None
        units = np.sqrt(np.abs(own.diagonal))

        def solved(x: Array) -> Array:
            return np.asarray(found.times(x / units) / units)

        inverse = found.diagonal[:, None] / units**2
        if not (borders := [n for n in range(len(blocks)) if n != main]):
            return np.asarray(right[main] - solved(right[main]) / _usable(inverse))
        across = grid_dense([[blocks[main][n] for n in borders]])
        down = grid_dense([[blocks[n][main]] for n in borders])
        corner, width = grid_dense([[blocks[m][n] for n in borders] for m in borders]), right[main].shape[1]
        solution, images, mirrored = np.hsplit(
            solved(np.hstack([right[main], across, down.T])), [width, width + len(down)]
        )
        complement = [[matrix(corner - down @ images, "the borders' complement")]]
        wanted = np.hstack([np.vstack([right[n] for n in borders]) - down @ solution, mirrored.T])
        multipliers, spread = np.hsplit(solve_linear(complement, [wanted])[0][0], [width])
        solution, inverse = solution - images @ multipliers, inverse + (images * spread.T).sum(axis=1, keepdims=True)
        return np.asarray(right[main] - solution / _usable(inverse))

    def _decomposed(
        self, rest: Operator, diagonal: Array, root: Operator | None
    ) -> tuple[_Decomposition, float, float]:
        """With the multiples of its diagonal and of its rest that these are."""
        if last := self._last:
            weight, ridges = evident_ratio(last.rest, rest), diagonal / np.abs(last.diagonal)
            if weight is not None and np.ptp(ridges) <= 1e-15 * abs(ridges[0, 0]):
                return last, float(ridges[0, 0]), weight
        units = np.sqrt(np.abs(diagonal))
        if root is None:
            require_memory(*rest.shape, copies=5)
            scaled = rest.dense()
            scaled /= units
            scaled /= units.T
            parts: Diagonalised | Tridiagonal = Tridiagonal(scaled)
        else:
            features = root.dense() / units
            vectors, values, _ = graded_svd(features, np.linalg.norm(features, axis=0), 1e-13)
            parts = Diagonalised(rest.terms[0].coefficient * values**2, vectors)
        self._last = _Decomposition(rest, diagonal, parts)
        return self._last, float(np.sign(diagonal[0, 0])), 1.0


def _root_of(rest: Operator) -> Operator | None:
    """The features, where it is a multiple of their Gram matrix and they are fewer than the points."""
    if len(rest.terms) != 1 or not is_thin(rest.terms[0]):
        return None
    left = gram_half(rest.terms[0].factors)
    return chain_operator(*left) if left else None


def _usable(inverse: Array) -> Array:
    """NaN where too few digits are left: at a point on which the fit hinges."""
    return np.where(np.abs(inverse) > 1e-7 * np.abs(inverse).max(), inverse, np.nan)


def _by_its_inverse(blocks: Grid, right: list[Array], of_points: list[int]) -> list[Array]:
    sizes = grid_sizes(blocks)
    parts, count, width = block_spans(sizes), sizes[of_points[0]], right[0].shape[1]
    require_memory(sum(sizes), sum(sizes), copies=6)
    places = np.column_stack([np.arange(parts[n].start, parts[n].stop) for n in of_points])
    units = np.zeros((sum(sizes), places.size))
    units[places.T.ravel(), np.arange(places.size)] = 1.0
    solution, _ = solve_linear(
        blocks, [np.hstack([side, units[part]]) for side, part in zip(right, parts, strict=True)]
    )
    found = np.vstack(solution)
    fitted = [picked(unknown, slice(width)) for unknown in solution]
    gaps = [sum((block @ z for block, z in zip(blocks[n], fitted, strict=True)), -right[n]) for n in of_points]
    # Each point then gets a fit of its own, which says why it fails.
    is_inaccurate = magnitude(np.vstack(gaps)) > LARGEST_OUTPUT_ERROR * magnitude(np.vstack(right))
    columns = width + np.arange(places.size).reshape(len(of_points), count).T
    corners = found[places[:, :, None], columns[:, None, :]]
    is_lost = np.isnan(_usable(np.linalg.svd(corners, compute_uv=False)[:, -1]))
    corners[is_lost] = np.eye(len(of_points))
    lost = np.linalg.solve(corners, found[:, :width][places])
    lost[is_lost | is_inaccurate] = np.nan
    return [right[n] - lost[:, at] for at, n in enumerate(of_points)]
