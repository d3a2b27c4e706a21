"""The Hessian of a large program, as rows that are computed when they are needed and kept in a bounded cache."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import EVERYTHING, Array, Index, is_definite, require_finite, spans
from symsvd._numeric.factors import gram_half
from symsvd._numeric.memory import available_memory
from symsvd._numeric.panels import KernelFactor
from symsvd._numeric.products import FactorProduct, Operator
from symsvd._numeric.qp.program import Indefinite
from symsvd._numeric.qp.shared_core import points_of_unknowns, shared_core
from symsvd._numeric.structure import Grid

_CACHE_BYTES = 2**30
_BYTES_PER_CACHED_ENTRY = 8
# How many rows are computed at a time, which is also the least that the cache holds; and how many are combined.
_ROWS_AT_A_TIME = 256
_ROWS_COMBINED_AT_A_TIME = 4 * _ROWS_AT_A_TIME
# A large block is read from the cache if more than this share of its rows is there already.
_LEAST_CACHED_SHARE = 0.5
# A core with at most this many columns in a factor is kept as that product, and has no cache.
_WIDEST_THIN_FACTOR = 256
# A matrix of unknown origin is tested for convexity on this many of its points, and twice as many unknowns.
_POINTS_TESTED_FOR_CONVEXITY = 4000
_SAMPLED_DIAGONAL_ENTRIES = 64


def require_semidefinite(matrix: Array) -> None:
    if not is_definite(matrix, is_strict=False):
        raise Indefinite


class Hessian:
    """The matrix H[a, b] = scales[a] scales[b] core[points[a], points[b]], plus a ridge on the diagonal.

    Blocks that are multiples of one kernel, as for the two sides of a tube, so share its rows. Where the blocks have no
    such form, the core is the whole matrix and each unknown has a point to itself.
    """

    def __init__(self, grid: Grid) -> None:
        self._kernel: KernelFactor | None = None
        self._thin: _ThinProduct | None = None
        shared = shared_core(grid)
        if shared:
            self._core = [[shared.core]]
            self._points = points_of_unknowns(grid, shared.core.shape[0])
            self._scales = shared.scales
            self._ridge = shared.ridge
            self._kernel = _as_single_kernel(shared.core)
            self._thin = _as_thin_product(shared.core)
        else:
            unknown_count = sum(row[0].shape[0] for row in grid)
            self._core = grid
            self._points = np.arange(unknown_count)
            self._scales = np.ones(unknown_count)
            self._ridge = np.zeros(unknown_count)
        self._block_starts = np.cumsum([0, *(row[0].shape[0] for row in self._core)])
        self._point_count = int(self._block_starts[-1])

        # A slot is a row of the cache. In the two maps, -1 stands for a point that is not cached and an empty slot.
        capacity = 0 if self._thin else _cache_capacity(self._point_count)
        self._cache = np.empty((capacity, self._point_count))
        self._slot_of_point = np.full(self._point_count, -1)
        self._point_in_slot = np.full(capacity, -1)
        self._filled_slots = 0
        self._clock = 0
        self._last_use = np.zeros(capacity, dtype=int)

        # The largest diagonal entry of the blocks that were asked for so far.
        self.largest_diagonal = 0.0

    def require_convex(self) -> None:
        """Raise `Indefinite` if a sample of the matrix is. One that is semidefinite by construction needs no test."""
        is_core_semidefinite = self._kernel.is_semidefinite if self._kernel else self._is_core_a_gram_matrix()
        if is_core_semidefinite and (self._ridge >= 0).all():
            return
        points = np.random.default_rng(0).permutation(self._point_count)[:_POINTS_TESTED_FOR_CONVEXITY]
        unknowns = np.flatnonzero(np.isin(self._points, points))[: 2 * _POINTS_TESTED_FOR_CONVEXITY]
        require_semidefinite(self.block(unknowns))

    def block(self, unknowns: Array) -> Array:
        """Compute the square submatrix at these unknowns."""
        values = self._core_block(self._points[unknowns])
        values *= self._scales[unknowns]
        values *= self._scales[unknowns, None]
        values.flat[:: len(values) + 1] += self._ridge[unknowns]
        self.largest_diagonal = max(self.largest_diagonal, values.diagonal().max(initial=0.0))
        return values

    def note_diagonal(self, unknowns: Array) -> None:
        """Let `largest_diagonal` take in a sample of these unknowns."""
        if len(unknowns):
            stride = 1 + len(unknowns) // _SAMPLED_DIAGONAL_ENTRIES
            self.block(unknowns[::stride])

    def times(self, unknowns: Array, values: Array) -> Array:
        """Multiply the Hessian by the vector that has these values at these unknowns, and 0 elsewhere."""
        points, places = np.unique(self._points[unknowns], return_inverse=True)
        weights = np.bincount(places, self._scales[unknowns] * values, len(points))
        image = self._scales * self._combine_core_rows(points, weights)[self._points]
        image[unknowns] += self._ridge[unknowns] * values
        return require_finite(image, "the kernel matrix")

    def _is_core_a_gram_matrix(self) -> bool:
        terms = self._core[0][0].terms if len(self._core) == 1 else ()
        return len(terms) == 1 and terms[0].coefficient > 0 and gram_half(terms[0].factors) is not None

    def _core_block(self, points: Array) -> Array:
        """Compute the core's square submatrix at these points, which may repeat, as a new array."""
        if self._kernel:
            if self._is_worth_reading_from_cache(points):
                return self._core_block_from_cache(points)
            return require_finite(self._kernel.sample(points), self._kernel.name)
        if self._thin:
            return np.asarray(self._thin.left[points] @ self._thin.right[points].T)
        distinct, places = np.unique(points, return_inverse=True)
        return self._core_entries(distinct, distinct)[np.ix_(places, places)]

    def _is_worth_reading_from_cache(self, points: Array) -> bool:
        if not _ROWS_AT_A_TIME < len(points) < len(self._cache):
            return False
        return bool((self._slot_of_point[points] >= 0).mean() > _LEAST_CACHED_SHARE)

    def _core_block_from_cache(self, points: Array) -> Array:
        values = np.empty((len(points), len(points)))
        distinct, places = np.unique(points, return_inverse=True)
        for row, slot in zip(values, self._load_rows(distinct)[places], strict=True):
            self._cache[slot].take(points, out=row, mode="clip")
        return values

    def _core_entries(self, rows: Array, columns: Index) -> Array:
        """Compute the core's entries at sorted rows and columns."""
        column_parts = self._split_by_block(columns)
        entries = []
        for blocks, row_part in zip(self._core, self._split_by_block(rows), strict=True):
            pairs = zip(blocks, column_parts, strict=True)
            entries.append([_entries_of_block(block, row_part, column_part) for block, column_part in pairs])
        return require_finite(np.block(entries), "the kernel matrix")

    def _split_by_block(self, points: Index) -> list[Index]:
        """Split sorted points, or the slice of all, into the positions within each block of the core."""
        if isinstance(points, slice):
            return [EVERYTHING] * len(self._core)
        parts = np.split(points, np.searchsorted(points, self._block_starts[1:-1]))
        return [part - start for part, start in zip(parts, self._block_starts, strict=False)]

    def _combine_core_rows(self, points: Array, weights: Array) -> Array:
        """Sum the core's rows at these distinct points, each times its weight."""
        if self._thin:
            return np.asarray(self._thin.left @ (weights @ self._thin.right[points]))
        total = np.zeros(self._point_count)
        for batch in spans(len(points), min(len(self._cache), _ROWS_COMBINED_AT_A_TIME)):
            slots = self._load_rows(points[batch])
            # Unlike indexing, a product with a sparse row reads the cached rows where they are.
            picker = scipy.sparse.csr_array((weights[batch], slots, [0, len(slots)]), (1, len(self._cache)))
            total += np.asarray(picker @ self._cache)[0]
        return total

    def _load_rows(self, points: Array) -> Array:
        """Bring the core's rows at these distinct points into the cache, and return their slots."""
        self._clock += 1
        is_missing = self._slot_of_point[points] < 0
        self._last_use[self._slot_of_point[points[~is_missing]]] = self._clock
        missing = points[is_missing]
        for batch in spans(len(missing), _ROWS_AT_A_TIME):
            new_points = missing[batch]
            if self._filled_slots + len(new_points) <= len(self._cache):
                slots = self._append_rows(new_points)
            else:
                slots = self._replace_oldest_rows(new_points)
            self._slot_of_point[new_points] = slots
            self._point_in_slot[slots] = new_points
            self._last_use[slots] = self._clock
        return np.asarray(self._slot_of_point[points])

    def _append_rows(self, points: Array) -> Array:
        """Compute the rows straight into the next empty slots, and return those."""
        first_slot = self._filled_slots
        self._filled_slots += len(points)
        self._compute_rows(points, self._cache[first_slot : self._filled_slots])
        return np.arange(first_slot, self._filled_slots)

    def _replace_oldest_rows(self, points: Array) -> Array:
        """Put the rows into the slots that were used longest ago, and return those."""
        self._filled_slots = len(self._cache)
        slots = np.argpartition(self._last_use, len(points) - 1)[: len(points)]
        evicted = self._point_in_slot[slots]
        self._slot_of_point[evicted[evicted >= 0]] = -1
        rows = np.empty((len(points), self._point_count))
        self._compute_rows(points, rows)
        self._cache[slots] = rows
        return slots

    def _compute_rows(self, points: Array, out: Array) -> None:
        if self._kernel:
            self._kernel.fill_rows(points, out)
        else:
            out[:] = self._core_entries(points, EVERYTHING)


def _cache_capacity(point_count: int) -> int:
    """Choose how many rows to cache, within half of the available memory."""
    budget = min(_CACHE_BYTES, available_memory() / 2)
    affordable_rows = int(budget / (_BYTES_PER_CACHED_ENTRY * point_count))
    return min(point_count, max(affordable_rows, _ROWS_AT_A_TIME))


def _entries_of_block(block: Operator, rows: Index, columns: Index) -> Array:
    """Compute entries of a block. A kernel takes no empty set of points, so it is not asked for none."""
    row_count = block.shape[0] if isinstance(rows, slice) else len(rows)
    column_count = block.shape[1] if isinstance(columns, slice) else len(columns)
    if row_count and column_count:
        return block.entries(rows, columns)
    return np.zeros((row_count, column_count))


def _as_single_kernel(core: Operator) -> KernelFactor | None:
    factors = core.terms[0].factors
    if len(factors) == 1 and isinstance(factors[0], KernelFactor):
        return factors[0]
    return None


class _ThinProduct(NamedTuple):
    """A matrix `left @ right.T`, whose two factors have few columns. They multiply faster than cached rows would."""

    left: Array
    right: Array


def _as_thin_product(core: Operator) -> _ThinProduct | None:
    """Cut the core's product of factors where it is narrowest, if that is narrow enough."""
    [(coefficient, factors)] = core.terms
    point_count = core.shape[0]
    inner_widths = [factor.shape[1] for factor in factors[:-1]]
    if not inner_widths:
        return None
    width = min(inner_widths)
    if width > min(point_count, _WIDEST_THIN_FACTOR):
        return None
    cut = inner_widths.index(width) + 1
    left = Operator((point_count, width), [FactorProduct(coefficient, factors[:cut])])
    right = Operator((width, point_count), [FactorProduct(1.0, factors[cut:])])
    return _ThinProduct(left @ np.eye(width), right.T @ np.eye(width))
