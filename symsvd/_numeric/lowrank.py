"""The primal side: block matrices that are identities plus thin products, compressed by a streamed QR.

The tall factors in a block row and its block column span a subspace that the matrix keeps invariant. On
the rest of the space it is a multiple of the identity, so the problem shrinks to that subspace.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, Array, magnitude
from symsvd._numeric.factors import ArrayFactor, Chain, DiagonalFactor, same_chain, transposed_chain
from symsvd._numeric.known_products import carrying, image_of
from symsvd._numeric.memory import fits_in_memory
from symsvd._numeric.products import FactorProduct, Operator, chain_operator
from symsvd._numeric.roots import CrossFactor, GramFactor, Root
from symsvd._numeric.streamed_qr import TallBasis
from symsvd._numeric.structure import Grid, grid_sizes

_WIDEST_SPARSE_FACTOR = 500  # Beyond it, iterating on the sparse factor beats a dense QR.
_MOST_DENSIFIED_ENTRIES = 1e7


class _Split(NamedTuple):
    """A chain as left @ middle @ right', where left and right are tall or empty."""

    left: Chain
    middle: Chain
    right: Chain


def is_thin(term: FactorProduct) -> bool:
    """Whether the product passes through fewer dimensions than it has rows and columns."""
    factors = term.factors
    return any(f.shape[0] < min(factors[0].shape[0], factors[-1].shape[1]) for f in factors[1:])


def _split(factors: Chain, tall_left: bool, tall_right: bool, at_features: bool) -> _Split:
    """Cut the chain where it is narrowest. With `at_features`, cut it between two matrices even if they are wide."""
    widths: list[float] = [factors[0].shape[0], *(factor.shape[1] for factor in factors)]
    full = [at for at, factor in enumerate(factors) if not isinstance(factor, DiagonalFactor)]
    if at_features and len(full) > 1:
        widths = [width if full[0] < at <= full[-1] else np.inf for at, width in enumerate(widths)]
    narrowest = [i for i, width in enumerate(widths) if width == min(widths)]
    first = narrowest[0] if tall_left else 0
    last = narrowest[-1] if tall_right else len(factors)
    return _Split(factors[:first], factors[first:last], transposed_chain(factors[last:]))


def _tall_chains(grids: Sequence[Grid], large: set[int], at_features: bool) -> dict[int, list[Chain]] | None:
    chains: dict[int, list[Chain]] = {i: [] for i in large}
    for grid, (i, j) in itertools.product(grids, itertools.product(range(len(grids[0])), repeat=2)):
        for term in grid[i][j].terms if {i, j} & large else ():
            if i == j and not term.factors:
                continue
            if term.is_diagonal:
                return None
            split = _split(term.factors, i in large, j in large, at_features)
            for block, chain in (i, split.left), (j, split.right):
                if block in large and not chain:
                    return None
                if block in large and not any(same_chain(chain, other) for other in chains[block]):
                    chains[block].append(chain)
    return chains


class Compression:
    """A basis for each large block, whose first columns span the array given for that block."""

    def __init__(
        self, chains: dict[int, list[Chain]], leading: Sequence[Array | None], drop: bool, is_whole: bool = False
    ) -> None:
        self._is_whole = is_whole
        self.bases: dict[int, TallBasis] = {}
        self._roots: dict[TallBasis, list[Root]] = {}
        self.dropped = {i: e.shape[1] if drop and (e := leading[i]) is not None else 0 for i in chains}
        for i, own in chains.items():
            # Blocks on the same products share a basis, which keeps a symmetric block between them so.
            twins = [
                j
                for j in self.bases
                if len(own) == len(chains[j])
                and all(any(same_chain(c, d) for d in chains[j]) for c in own)
                and np.array_equal(np.asarray(leading[i]), np.asarray(leading[j]))
            ]
            first = [] if (e := leading[i]) is None else [(ArrayFactor(e, "a border"),)]
            self.bases[i] = self.bases[twins[0]] if twins else TallBasis([*first, *own])
            if not twins and not drop:
                self.bases[i].grade(0 if e is None else e.shape[1])

    def compress(self, grid: Grid) -> Grid:
        return [[self._block(block, i, j) for j, block in enumerate(row)] for i, row in enumerate(grid)]

    def expand(self, i: int, y: Array) -> Array:
        if i not in self.bases:
            return y
        basis = self.bases[i]
        images = (image_of(chain, chain_operator(self._root(i, chain).T) @ y) for chain in basis.chains)
        return carrying(basis.expand(np.vstack([np.zeros((self.dropped[i], y.shape[1])), y])), images)

    def _root(self, i: int, chain: Chain) -> Root:
        basis = self.bases[i]
        if basis not in self._roots:
            self._roots[basis] = []
            for own in basis.chains:
                whole = basis.coordinates(own)
                noise = max(4 * max(factor.precision for factor in own), min(basis.length, 4096) * EPSILON)
                self._roots[basis].append(Root(whole[self.dropped[i] :], np.abs(whole).max(axis=0), noise))
        return next(root for root, own in zip(self._roots[basis], basis.chains, strict=True) if same_chain(own, chain))

    def _block(self, block: Operator, i: int, j: int) -> Operator:
        if i not in self.bases and j not in self.bases:
            return block
        rows, columns = (
            self.bases[k].size - self.dropped[k] if k in self.bases else size
            for k, size in zip((i, j), block.shape, strict=True)
        )
        terms = [FactorProduct(c, (self._factor(factors, i, j),) if factors else ()) for c, factors in block.terms]
        return Operator((rows, columns), terms)

    def _factor(self, factors: Chain, i: int, j: int) -> ArrayFactor:
        split = _split(factors, i in self.bases, j in self.bases, self._is_whole)
        left = self.bases[i].coordinates(split.left) if split.left else np.eye(factors[0].shape[0])
        right = self.bases[j].coordinates(split.right) if split.right else np.eye(factors[-1].shape[1])
        left = left @ chain_operator(*split.middle) if split.middle else left
        whole = left @ right.T
        top, side = self.dropped.get(i, 0), self.dropped.get(j, 0)
        # Each side is centred before they meet, so their two means never multiply into the rounding error.
        scale = max(_two_norm(whole[top:]), _two_norm(whole[:, side:]))
        # The product is a sum of outer products, and where those cancel their rounding errors remain.
        for u, v in (left[top:], right), (left, right[side:]):
            scale = max(scale, float((np.abs(u).max(axis=0) * np.abs(v).max(axis=0)).max()))
        if split.left and same_chain(split.left, split.right) and not split.middle and self.bases[i] is self.bases[j]:
            return GramFactor(whole[top:, side:], scale, self._root(i, split.left))
        if split.left and split.right and not split.middle:
            return CrossFactor(whole[top:, side:], scale, self._root(i, split.left), self._root(j, split.right))
        return ArrayFactor(whole[top:, side:], "a product of matrices", scale)


def _two_norm(values: Array) -> float:
    """A close lower bound, from the largest row."""
    if not np.isfinite(values).all():
        raise SolverError("a product of matrices overflows")
    row = values[np.abs(values).max(axis=1).argmax()]
    return magnitude(values @ (row / (magnitude(row) or 1.0)))


def find_compression(
    grids: Sequence[Grid], leading: Sequence[Array | None], drop: bool, widest: float = np.inf
) -> Compression | None:
    """A compression of as many blocks as allow one. With `drop`, it leaves out the span of `leading`."""
    sizes = grid_sizes(grids[0])
    for least in sorted(set(sizes)):
        chains = _tall_chains(grids, {i for i, size in enumerate(sizes) if size >= least}, False)
        if chains is None or not all(chains.values()):
            continue
        for i, own in chains.items():
            width = sum(c[-1].shape[1] for c in own) + (0 if (e := leading[i]) is None else e.shape[1])
            sparse = any(not f.is_dense and f.shape[0] != f.shape[1] for chain in own for f in chain)
            if not 0 < width < min(sizes[i], widest, _WIDEST_SPARSE_FACTOR if sparse else np.inf):
                break
        else:
            return Compression(chains, leading, drop)
    return None


def whole_compression(grids: Sequence[Grid], leading: Sequence[Array | None], drop: bool) -> Compression | None:
    """Find a basis for the features even where they outnumber the points.

    That makes nothing smaller, but keeps the small features that their Gram matrix loses.
    """
    sizes = grid_sizes(grids[0])
    for least in sorted(set(sizes)):
        chains = _tall_chains(grids, {i for i, size in enumerate(sizes) if size >= least}, True)
        if chains is None or not all(chains.values()):
            continue
        widths = {i: sum(chain[-1].shape[1] for chain in block) for i, block in chains.items()}
        is_dense = all(_is_dense(chain) for block in chains.values() for chain in block)
        if all(fits_in_memory(sizes[i], width, copies=16) for i, width in widths.items()) and (
            is_dense or sum(sizes[i] * width for i, width in widths.items()) <= _MOST_DENSIFIED_ENTRIES
        ):
            return Compression(chains, leading, drop, is_whole=True)
    return None


def _is_dense(chain: Chain) -> bool:
    return all(factor.is_dense or isinstance(factor, DiagonalFactor) for factor in chain)


def diagonal_scaling(block: Operator) -> Array | float:
    """The s that turns the diagonal part d of an otherwise thin block into s d s = +-1; else 1."""
    part, rest = block.split_diagonal()
    if part.identity_multiple() is not None or not all(map(is_thin, rest.terms)):
        return 1.0
    values = part.diagonal_entries()
    if values is None or not ((values > 0).all() or (values < 0).all()):
        return 1.0
    return np.asarray(1 / np.sqrt(np.abs(values)))


def with_unit_diagonals(grid: Grid, scaled: Grid, scalings: Sequence[Array | float]) -> Grid:
    """The scaled grid, with the diagonals that the scalings made +-1 up to rounding as exact identities."""
    result = [list(row) for row in scaled]
    for i, scaling in enumerate(scalings):
        if isinstance(scaling, np.ndarray):
            sign = float(np.sign(grid[i][i].split_diagonal()[0].entries(slice(0, 1), slice(0, 1))[0, 0]))
            result[i][i] = scaled[i][i].split_diagonal()[1] + Operator(grid[i][i].shape, [FactorProduct(sign, ())])
    return result
