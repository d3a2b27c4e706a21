"""The primal side: block matrices that are identities plus thin products, compressed by a streamed QR.

The tall factors in a block row and its block column span a subspace that the matrix keeps invariant. On
the rest of the space it is a multiple of the identity, so the problem shrinks to that subspace.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, Array, magnitude
from symsvd._numeric.factors import ArrayFactor, Chain, DiagonalFactor, same_chain, transposed_chain
from symsvd._numeric.known_products import image_of, with_images
from symsvd._numeric.memory import fits_in_memory
from symsvd._numeric.products import FactorProduct, Operator, chain_operator
from symsvd._numeric.roots import CrossFactor, GramFactor, Root
from symsvd._numeric.streamed_qr import TallBasis
from symsvd._numeric.structure import Grid, grid_sizes

# The QR works on short pieces, so its rounding errors stop growing with the number of points here.
LONGEST_ROUNDED_SUM = 4096
# Beyond this width, iterating on a sparse factor beats a dense QR.
_WIDEST_SPARSE_FACTOR = 500
# Sparse features that outnumber the points are written out only up to so many entries.
_MOST_DENSIFIED_ENTRIES = 1e7

# For each block that is compressed, by its position: the tall products that its basis must span.
_ChainsByBlock = dict[int, list[Chain]]


class _CutChain(NamedTuple):
    """A chain as left @ middle @ right', where left and right are tall or empty."""

    left: Chain
    middle: Chain
    right: Chain


def is_thin(term: FactorProduct) -> bool:
    """Tell whether the product passes through fewer dimensions than it has rows and columns."""
    if not term.factors:
        return False
    shorter_side = min(term.factors[0].shape[0], term.factors[-1].shape[1])
    return any(factor.shape[0] < shorter_side for factor in term.factors[1:])


def _cut_chain(factors: Chain, tall_left: bool, tall_right: bool, at_features: bool) -> _CutChain:
    """Cut the chain where it is narrowest. With `at_features`, cut it between two matrices even if they are wide."""
    # A cut at position n comes before factor n.
    widths: list[float] = [factors[0].shape[0], *(factor.shape[1] for factor in factors)]
    matrices = [at for at, factor in enumerate(factors) if not isinstance(factor, DiagonalFactor)]
    if at_features and len(matrices) > 1:
        widths = [width if matrices[0] < at <= matrices[-1] else np.inf for at, width in enumerate(widths)]
    narrowest = [at for at, width in enumerate(widths) if width == min(widths)]
    first = narrowest[0] if tall_left else 0
    last = narrowest[-1] if tall_right else len(factors)
    return _CutChain(factors[:first], factors[first:last], transposed_chain(factors[last:]))


def _has_chain(chains: Sequence[Chain], wanted: Chain) -> bool:
    return any(same_chain(wanted, chain) for chain in chains)


def _terms_touching(grids: Sequence[Grid], blocks: set[int]) -> Iterator[tuple[int, int, FactorProduct]]:
    """Yield each term in the rows or columns of these blocks, after its block row and block column."""
    for grid in grids:
        for i, j in itertools.product(range(len(grid)), repeat=2):
            if i in blocks or j in blocks:
                yield from ((i, j, term) for term in grid[i][j].terms)


def _tall_chains(grids: Sequence[Grid], large: set[int], at_features: bool) -> _ChainsByBlock | None:
    """Collect the tall ends of the terms of the large blocks. Return None if one lacks them and is no identity."""
    chains: _ChainsByBlock = {i: [] for i in large}
    for i, j, term in _terms_touching(grids, large):
        if i == j and not term.factors:
            continue
        if term.is_diagonal:
            return None
        cut = _cut_chain(term.factors, i in large, j in large, at_features)
        for block, chain in (i, cut.left), (j, cut.right):
            if block not in large:
                continue
            if not chain:
                return None
            if not _has_chain(chains[block], chain):
                chains[block].append(chain)
    return chains


def _compressible_choices(grids: Sequence[Grid], at_features: bool) -> Iterator[_ChainsByBlock]:
    """Yield the tall products of all the blocks, and then of ever fewer of the largest, where each block has some."""
    sizes = grid_sizes(grids[0])
    for least in sorted(set(sizes)):
        large = {i for i, size in enumerate(sizes) if size >= least}
        chains = _tall_chains(grids, large, at_features)
        if chains is not None and all(chains.values()):
            yield chains


def _leading_width(columns: Array | None) -> int:
    return 0 if columns is None else int(columns.shape[1])


def _total_chain_width(chains: list[Chain]) -> int:
    return sum(chain[-1].shape[1] for chain in chains)


class Compression:
    """An orthonormal basis for each large block, and the maps into and out of those bases.

    The first columns of block i's basis span `leading[i]`: a right side, or a border. With `drops_leading`, the
    compressed space leaves those columns out. `is_whole` says that the features may outnumber the points.
    """

    def __init__(
        self, chains: _ChainsByBlock, leading: Sequence[Array | None], drops_leading: bool, is_whole: bool = False
    ) -> None:
        self.bases: dict[int, TallBasis] = {}
        self._is_whole = is_whole
        self._roots: dict[TallBasis, list[Root]] = {}
        self._dropped = {i: _leading_width(leading[i]) if drops_leading else 0 for i in chains}
        for i, block_chains in chains.items():
            # Blocks on the same products share a basis, which keeps a symmetric block between them so.
            twins = [j for j in self.bases if _have_same_span(block_chains, leading[i], chains[j], leading[j])]
            if twins:
                self.bases[i] = self.bases[twins[0]]
                continue
            columns = leading[i]
            leading_chains = [] if columns is None else [(ArrayFactor(columns, "a border"),)]
            self.bases[i] = TallBasis([*leading_chains, *block_chains])
            if not drops_leading:
                self.bases[i].grade(_leading_width(columns))

    def compress(self, grid: Grid) -> Grid:
        """Express a grid in the bases."""
        return [[self._compress_block(block, i, j) for j, block in enumerate(row)] for i, row in enumerate(grid)]

    def expand(self, i: int, y: Array) -> Array:
        """Turn coordinates in block i's basis into full vectors, which carry their products with the features."""
        if i not in self.bases:
            return y
        basis = self.bases[i]
        vectors = basis.expand(np.vstack([np.zeros((self._dropped[i], y.shape[1])), y]))
        images = [image_of(chain, chain_operator(self._root(i, chain).T) @ y) for chain in basis.chains]
        return with_images(vectors, images)

    def _root(self, i: int, chain: Chain) -> Root:
        """Give one of block i's tall products in its basis. It is the same object on each call."""
        basis = self.bases[i]
        if basis not in self._roots:
            self._roots[basis] = [_root_in_basis(basis, spanned, self._dropped[i]) for spanned in basis.chains]
        return self._roots[basis][basis.position_of(chain)]

    def _compress_block(self, block: Operator, i: int, j: int) -> Operator:
        if i not in self.bases and j not in self.bases:
            return block
        height = self.bases[i].size - self._dropped[i] if i in self.bases else block.shape[0]
        width = self.bases[j].size - self._dropped[j] if j in self.bases else block.shape[1]
        terms = []
        for coefficient, factors in block.terms:
            # An identity stays an identity.
            compressed = (self._compress_chain(factors, i, j),) if factors else ()
            terms.append(FactorProduct(coefficient, compressed))
        return Operator((height, width), terms)

    def _compress_chain(self, factors: Chain, i: int, j: int) -> ArrayFactor:
        """Multiply a chain of block (i, j) out in the bases. A product of two sets of features remembers them."""
        cut = _cut_chain(factors, i in self.bases, j in self.bases, self._is_whole)
        left = self.bases[i].coordinates(cut.left) if cut.left else np.eye(factors[0].shape[0])
        right = self.bases[j].coordinates(cut.right) if cut.right else np.eye(factors[-1].shape[1])
        if cut.middle:
            left = left @ chain_operator(*cut.middle)
        whole = left @ right.T
        top = self._dropped.get(i, 0)
        side = self._dropped.get(j, 0)
        # Each side is centred before they meet, so their two means never multiply into the rounding error.
        centred_norms = [_two_norm_from_below(whole[top:]), _two_norm_from_below(whole[:, side:])]
        # The product is a sum of outer products, and where those cancel their rounding errors remain.
        outer_peaks = [_largest_outer_product(left[top:], right), _largest_outer_product(left, right[side:])]
        scale = max(centred_norms + outer_peaks)
        kept = whole[top:, side:]
        if cut.middle or not cut.left or not cut.right:
            return ArrayFactor(kept, "a product of matrices", scale)
        if same_chain(cut.left, cut.right) and self.bases[i] is self.bases[j]:
            return GramFactor(kept, scale, self._root(i, cut.left))
        return CrossFactor(kept, scale, self._root(i, cut.left), self._root(j, cut.right))


def _have_same_span(
    first: list[Chain], first_leading: Array | None, second: list[Chain], second_leading: Array | None
) -> bool:
    """Tell whether two blocks have the same tall products, in any order, and the same leading columns."""
    if len(first) != len(second) or not all(_has_chain(second, chain) for chain in first):
        return False
    return np.array_equal(np.asarray(first_leading), np.asarray(second_leading))


def _root_in_basis(basis: TallBasis, chain: Chain, dropped_rows: int) -> Root:
    coordinates = basis.coordinates(chain)
    noise_of_data = 4 * max(factor.precision for factor in chain)
    noise_of_qr = min(basis.length, LONGEST_ROUNDED_SUM) * EPSILON
    return Root(coordinates[dropped_rows:], np.abs(coordinates).max(axis=0), max(noise_of_data, noise_of_qr))


def _two_norm_from_below(values: Array) -> float:
    """Compute a close lower bound on the 2-norm, from the largest row."""
    if not np.isfinite(values).all():
        raise SolverError("a product of matrices overflows")
    largest_row = values[np.abs(values).max(axis=1).argmax()]
    direction = largest_row / (magnitude(largest_row) or 1.0)
    return magnitude(values @ direction)


def _largest_outer_product(left: Array, right: Array) -> float:
    """Find the largest entry among the outer products that add up to `left @ right.T`."""
    return float((np.abs(left).max(axis=0) * np.abs(right).max(axis=0)).max())


def find_compression(
    grids: Sequence[Grid], leading: Sequence[Array | None], drops_leading: bool, widest: float = np.inf
) -> Compression | None:
    """Compress as many blocks as have a basis that is narrower than they are, and than `widest`."""
    sizes = grid_sizes(grids[0])

    def is_narrow(i: int, chains: list[Chain]) -> bool:
        width = _total_chain_width(chains) + _leading_width(leading[i])
        factors = itertools.chain(*chains)
        is_sparse = any(not factor.is_dense and factor.shape[0] != factor.shape[1] for factor in factors)
        if is_sparse and width >= _WIDEST_SPARSE_FACTOR:
            return False
        return 0 < width < min(sizes[i], widest)

    for chains_by_block in _compressible_choices(grids, at_features=False):
        if all(is_narrow(i, chains) for i, chains in chains_by_block.items()):
            return Compression(chains_by_block, leading, drops_leading)
    return None


def whole_compression(
    grids: Sequence[Grid], leading: Sequence[Array | None], drops_leading: bool
) -> Compression | None:
    """Find a basis for the features even where they outnumber the points.

    That makes nothing smaller, but keeps the small features that their Gram matrix loses.
    """
    sizes = grid_sizes(grids[0])
    for chains_by_block in _compressible_choices(grids, at_features=True):
        shapes = [(sizes[i], _total_chain_width(chains)) for i, chains in chains_by_block.items()]
        if not all(fits_in_memory(height, width, copies=16) for height, width in shapes):
            continue
        is_dense = all(map(_is_dense_chain, itertools.chain(*chains_by_block.values())))
        if is_dense or sum(height * width for height, width in shapes) <= _MOST_DENSIFIED_ENTRIES:
            return Compression(chains_by_block, leading, drops_leading, is_whole=True)
    return None


def _is_dense_chain(chain: Chain) -> bool:
    return all(factor.is_dense or isinstance(factor, DiagonalFactor) for factor in chain)


def diagonal_scaling(block: Operator) -> Array | float:
    """Find the s that turns the diagonal part d of an otherwise thin block into s d s = 1 or -1. Else return 1."""
    diagonal, rest = block.split_diagonal()
    if diagonal.identity_multiple() is not None or not all(map(is_thin, rest.terms)):
        return 1.0
    values = diagonal.diagonal_entries()
    if values is None or not ((values > 0).all() or (values < 0).all()):
        return 1.0
    return np.asarray(1 / np.sqrt(np.abs(values)))


def with_unit_diagonals(grid: Grid, scaled: Grid, scalings: Sequence[Array | float]) -> Grid:
    """Put exact identities into the scaled grid, for the diagonals that the scalings made 1 or -1 up to rounding."""
    exact = [list(row) for row in scaled]
    for i, scaling in enumerate(scalings):
        if isinstance(scaling, np.ndarray):
            first_entry = grid[i][i].split_diagonal().diagonal.entries(slice(0, 1), slice(0, 1))[0, 0]
            signed_identity = Operator(grid[i][i].shape, [FactorProduct(float(np.sign(first_entry)), ())])
            exact[i][i] = scaled[i][i].split_diagonal().rest + signed_identity
    return exact
