"""The Hessian of a large program, as rows that are computed when they are needed and kept in a bounded cache."""

from __future__ import annotations

import numpy as np
import scipy.linalg
import scipy.sparse

from symsvd._numeric.arrays import EVERYTHING, Array, Index, is_definite, require_finite, spans
from symsvd._numeric.factors import Chain, DiagonalFactor, gram_half, same_chain
from symsvd._numeric.memory import available_memory
from symsvd._numeric.panels import KernelFactor
from symsvd._numeric.products import FactorProduct, Operator
from symsvd._numeric.qp.program import Indefinite
from symsvd._numeric.structure import Grid

_CACHE_BYTES = 2**30
_ROWS_AT_A_TIME = 256
# A matrix of unknown origin is tested on this many of its rows and columns.
_LARGEST_TEST = 4000


def require_semidefinite(matrix: Array) -> None:
    if not is_definite(matrix, is_strict=False):
        raise Indefinite


class Hessian:
    """H[a, b] = scales[a] scales[b] core[points[a], points[b]], plus `ridge` on the diagonal.

    Blocks that are multiples of one kernel, as for the two sides of a tube, so share its rows.
    """

    def __init__(self, grid: Grid) -> None:
        sizes = [row[0].shape[0] for row in grid]
        if shared := shared_core(grid):
            core, self.scales, self.ridge = shared
            self._grid, self.points = [[core]], np.concatenate([np.arange(size) % core.shape[0] for size in sizes])
        else:
            self._grid, self.points = grid, np.arange(sum(sizes))
            self.scales, self.ridge = np.ones(sum(sizes)), np.zeros(sum(sizes))
        self._starts = np.cumsum([0, *(row[0].shape[0] for row in self._grid)])
        count = int(self._starts[-1])
        factors = self._grid[0][0].terms[0].factors if shared else ()
        self._kernel = factors[0] if len(factors) == 1 and isinstance(factors[0], KernelFactor) else None
        self._thin = _thin_factors(self._grid[0][0]) if shared else None
        room = int(min(_CACHE_BYTES, available_memory() / 2) / (8 * count))
        self._cache = np.empty((0 if self._thin else min(count, max(room, _ROWS_AT_A_TIME)), count))
        self._slot_of, self._point_in = np.full(count, -1), np.full(len(self._cache), -1)
        self._last_use, self._clock, self._filled = np.zeros(len(self._cache), dtype=int), 0, 0
        # Of the blocks that were asked for so far.
        self.largest_diagonal = 0.0

    def require_convex(self) -> None:
        is_known = self._kernel.is_semidefinite if self._kernel else self._is_gram()
        if is_known and (self.ridge >= 0).all():
            return
        count = len(self._slot_of)
        sample = np.random.default_rng(0).permutation(count)[:_LARGEST_TEST]
        require_semidefinite(self.block(np.flatnonzero(np.isin(self.points, sample))[: 2 * _LARGEST_TEST]))

    def _is_gram(self) -> bool:
        terms = self._grid[0][0].terms if len(self._grid) == 1 else ()
        return len(terms) == 1 and terms[0].coefficient > 0 and gram_half(terms[0].factors) is not None

    def block(self, unknowns: Array) -> Array:
        points = self.points[unknowns]
        slots = self._slot_of[points]
        if (
            len(points) > _ROWS_AT_A_TIME
            and self._kernel
            and (slots >= 0).mean() > 0.5
            and len(points) < len(self._cache)
        ):
            values = np.empty((len(points), len(points)))
            distinct, places = np.unique(points, return_inverse=True)
            for row, slot in zip(values, self._slots(distinct)[places], strict=True):
                self._cache[slot].take(points, out=row, mode="clip")
        elif self._kernel:
            values = require_finite(self._kernel.sample(points), self._kernel.name)
        elif self._thin:
            values = self._thin[0][points] @ self._thin[1][points].T
        else:
            distinct, places = np.unique(points, return_inverse=True)
            values = self._entries(distinct, distinct)[np.ix_(places, places)]
        values *= self.scales[unknowns]
        values *= self.scales[unknowns, None]
        values.flat[:: len(values) + 1] += self.ridge[unknowns]
        self.largest_diagonal = max(self.largest_diagonal, values.diagonal().max(initial=0.0))
        return values

    def note_diagonal(self, unknowns: Array) -> None:
        """Let `largest_diagonal` take in some of these unknowns."""
        if len(unknowns):
            self.block(unknowns[:: 1 + len(unknowns) // 64])

    def _entries(self, rows: Array, columns: Index) -> Array:
        """Of the core, at sorted rows and columns."""

        def parts(index: Index) -> list[Index]:
            if isinstance(index, slice):
                return [EVERYTHING] * len(self._grid)
            pieces = np.split(index, np.searchsorted(index, self._starts[1:-1]))
            return [piece - start for piece, start in zip(pieces, self._starts, strict=False)]

        blocks = [
            [_block_entries(block, down, across) for block, across in zip(row, parts(columns), strict=True)]
            for row, down in zip(self._grid, parts(rows), strict=True)
        ]
        return require_finite(np.block(blocks), "the kernel matrix")

    def times(self, unknowns: Array, values: Array) -> Array:
        """H times the vector that is zero but at these unknowns."""
        points, places = np.unique(self.points[unknowns], return_inverse=True)
        weights = np.bincount(places, self.scales[unknowns] * values, len(points))
        if self._thin:
            image = self._thin[0] @ (weights @ self._thin[1][points])
        else:
            image = np.zeros(len(self._slot_of))
            for part in spans(len(points), min(len(self._cache), 4 * _ROWS_AT_A_TIME)):
                slots = self._slots(points[part])
                # Unlike indexing, this reads the rows where they are.
                picker = scipy.sparse.csr_array((weights[part], slots, [0, len(slots)]), (1, len(self._cache)))
                image += np.asarray(picker @ self._cache)[0]
        result = self.scales * image[self.points]
        result[unknowns] += self.ridge[unknowns] * values
        return require_finite(result, "the kernel matrix")

    def _slots(self, points: Array) -> Array:
        """Where the rows are in the cache. Those that were not there replace the rows that were used longest ago."""
        self._clock += 1
        is_new = self._slot_of[points] < 0
        self._last_use[self._slot_of[points[~is_new]]] = self._clock
        new = points[is_new]
        for part in spans(len(new), _ROWS_AT_A_TIME):
            rows, start = new[part], self._filled
            if start + len(rows) <= len(self._cache):
                self._filled += len(rows)
                slots = np.arange(start, self._filled)
                self._compute(rows, self._cache[start : self._filled])
            else:
                self._filled, slots = len(self._cache), np.argpartition(self._last_use, len(rows) - 1)[: len(rows)]
                self._slot_of[self._point_in[slots][self._point_in[slots] >= 0]] = -1
                self._cache[slots] = self._compute(rows, np.empty((len(rows), len(self._slot_of))))
            self._slot_of[rows], self._point_in[slots], self._last_use[slots] = slots, rows, self._clock
        return np.asarray(self._slot_of[points])

    def _compute(self, rows: Array, out: Array) -> Array:
        if self._kernel:
            self._kernel.fill_rows(rows, out)
        else:
            out[:] = self._entries(rows, EVERYTHING)
        return out


def _block_entries(block: Operator, rows: Index, columns: Index) -> Array:
    """A kernel takes no empty set of points."""
    counts = [
        size if isinstance(own, slice) else len(own) for own, size in zip((rows, columns), block.shape, strict=True)
    ]
    return block.entries(rows, columns) if all(counts) else np.zeros(counts)


def _thin_factors(core: Operator) -> tuple[Array, Array] | None:
    """P and Q with few columns, if the core is P Q'. They multiply faster than cached rows would."""
    [(coefficient, factors)], count = core.terms, core.shape[0]
    widths = [factor.shape[1] for factor in factors[:-1]]
    if not widths or min(widths) > min(count, _ROWS_AT_A_TIME):
        return None
    cut = widths.index(min(widths)) + 1
    left = Operator((count, min(widths)), [FactorProduct(coefficient, factors[:cut])])
    right = Operator((min(widths), count), [FactorProduct(1.0, factors[cut:])])
    return left @ np.eye(min(widths)), right.T @ np.eye(min(widths))


def shared_core(grid: Grid) -> tuple[Operator, Array, Array] | None:
    """The core, the scales and the ridge, if the blocks have that form."""
    core: Chain = ()
    sides: dict[tuple[int, int], tuple[Array, Array]] = {}
    ridges = []
    for r, row in enumerate(grid):
        for c, block in enumerate(row):
            diagonal, rest = block.split_diagonal()
            if rest.terms[1:] or (diagonal.terms and r != c):
                return None
            if r == c:
                ridges.append(block.ridge_column())
            for coefficient, factors in rest.terms:
                left, own, right = peeled_diagonals(factors)
                if not same_chain(core := core or own, own):
                    return None
                sides[r, c] = coefficient * left, right
    used = sorted({r for r, _ in sides})
    if not used or len(sides) != len(used) ** 2 or any((r, r) not in sides for r in used):
        return None
    scales = _scales(sides, used, [len(own) for own in ridges])
    size = len(sides[used[0], used[0]][0])
    if scales is None:
        return None
    return Operator((size, size), [FactorProduct(1.0, core)]), np.concatenate(scales), np.vstack(ridges)[:, 0]


def peeled_diagonals(factors: Chain) -> tuple[Array, Chain, Array]:
    left, right = np.ones(factors[0].shape[0]), np.ones(factors[-1].shape[1])
    if isinstance(factors[0], DiagonalFactor):
        left, factors = factors[0].values, factors[1:]
    if isinstance(factors[-1], DiagonalFactor):
        right, factors = factors[-1].values, factors[:-1]
    return left, factors, right


def _scales(sides: dict[tuple[int, int], tuple[Array, Array]], used: list[int], sizes: list[int]) -> list[Array] | None:
    """A vector for each block row, whose outer products are those of the blocks' left and right diagonals."""
    left, right = sides[used[0], used[0]]
    at = int(np.abs(right).argmax())
    if not left[at] * right[at] > 0:
        return None
    lead, scales = np.sqrt(left[at] * right[at]), [np.zeros(size) for size in sizes]
    for r in used:
        scales[r] = sides[r, used[0]][0] * sides[r, used[0]][1][at] / lead
    for (r, c), (left, right) in sides.items():
        a, b = np.abs(left).argmax(), np.abs(right).argmax()
        pairs = (left * right[b], scales[r] * scales[c][b]), (left[a] * right, scales[r][a] * scales[c])
        if not all(np.allclose(one, other, rtol=1e-13, atol=0) for one, other in pairs):
            return None
    return scales
