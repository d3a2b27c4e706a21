"""Routes: one routine for each structure of a pencil. Each returns None if the pencil lacks its structure.

A route returns nonzero real eigenvalues in descending order, at least the first `rank` if there are so many, and the
blocks of their vectors in the coordinates of the borders' complements. cyclic_routes.py has two more.
"""

from __future__ import annotations

import functools
import itertools
import math

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arpack import arpack_singular
from symsvd._numeric.arrays import EVERYTHING, GRADED_RATIO, Array
from symsvd._numeric.known_products import recombined
from symsvd._numeric.krylov import krylov_eigen, krylov_pays, krylov_singular
from symsvd._numeric.memory import fits_in_memory, require_memory
from symsvd._numeric.pencil import NumericPencil, Spectrum
from symsvd._numeric.products import Operator
from symsvd._numeric.qz import general_pairs
from symsvd._numeric.resolution import require_ridge
from symsvd._numeric.roots import FEATURE_NOISE, CrossFactor, as_ridged, dense_svd, graded_svd
from symsvd._numeric.structure import (
    Grid,
    block_balance,
    grid_factors,
    is_smaller_unformed,
    scaled_grid,
    symmetrising_weights,
    transpose_ratio,
)

# Up to this size, an iteration gives up early, since a dense routine can follow. Up to twice the size, one still does.
_LARGEST_DENSE_RETRY = 5000
_MOST_KRYLOV_PRODUCTS = 20_000
_PRODUCTS_FOR_LOWEST_VALUE = 200
# A quantity is told from 0 if it is this many times the pencil's precision.
ABOVE_ROUNDING = 10
# The rank decisions before QZ take singular values of up to this many times the precision for 0.
_QZ_NOISE = 4


def product_budget(size: int) -> int:
    """Choose how many columns an iteration may multiply: about the cost of the dense routine, where that can follow."""
    return size if size <= _LARGEST_DENSE_RETRY else _MOST_KRYLOV_PRODUCTS


def _require_dense_retry(size: int, method: str) -> None:
    """Report that an iteration has failed, unless a dense routine can take over."""
    if size > 2 * _LARGEST_DENSE_RETRY or not fits_in_memory(size, size, copies=8):
        raise SolverError(
            f"{method} did not converge: the wanted eigenvalues lie too close to the others; "
            "try another rank, or none for a dense method"
        )


def identity_multiples(grid: Grid) -> list[float] | None:
    """Return the numbers c_i, if the grid is diag(c_i I) and none of them is 0."""
    if any(grid[i][j].terms for i, j in itertools.permutations(range(len(grid)), 2)):
        return None
    multiples = [row[i].identity_multiple() or 0.0 for i, row in enumerate(grid)]
    return multiples if all(multiples) else None


def _grid_scale(grid: Grid) -> float:
    return float(np.linalg.norm([[block.scale for block in row] for row in grid], 2))


def gram_route(pencil: NumericPencil) -> Spectrum | None:
    """Solve for one block that is a compressed Gram matrix, by the SVD of its features."""
    gram = as_ridged(pencil.a[0][0])
    multiples = identity_multiples(pencil.b)
    if len(pencil.a) > 1 or multiples is None or gram is None or gram.root is None or gram.ridge:
        return None
    values = gram.weight / multiples[0] * gram.root.svd.values**2
    order = np.argsort(-values, kind="stable")
    vectors = gram.root.along(np.eye(len(values))[:, order])
    return Spectrum(values[order], [vectors], "dense SVD of the features")


def scatter_route(pencil: NumericPencil) -> Spectrum | None:
    """Solve for one block X'X by the SVD of X, if its columns differ so much in size that X'X loses the small ones."""
    multiples = identity_multiples(pencil.b)
    if len(pencil.a) > 1 or multiples is None or pencil.spaces[0].border is not None:
        return None
    terms = pencil.a[0][0].terms
    if len(terms) != 1 or len(terms[0].factors) != 2:
        return None
    transposed, data = terms[0].factors
    is_tall = data.is_dense and data.shape[1] <= min(data.shape[0], _LARGEST_DENSE_RETRY)
    if not (transposed.T.same(data) and is_tall and fits_in_memory(*data.shape, copies=4)):
        return None
    x = data.entries(EVERYTHING, EVERYTHING)
    lengths = np.linalg.norm(x, axis=0)
    if not lengths.max() > GRADED_RATIO * lengths[lengths > 0].min(initial=np.inf):
        return None
    _, singular_values, vectors = graded_svd(x, lengths, max(4 * data.precision, FEATURE_NOISE))
    weight = terms[0].coefficient / multiples[0]
    order = np.argsort(-weight * singular_values)
    return Spectrum(weight * singular_values[order] ** 2, [vectors[:, order]], "dense SVD of the features")


def singular_route(pencil: NumericPencil) -> Spectrum | None:
    """Solve M z1 = lambda z0 and c M' z0 = lambda z1 by the SVD of M. Each lambda is sqrt(c) times a singular value."""
    multiples = identity_multiples(pencil.b)
    if multiples is None or not pencil.is_two_cyclic:
        return None
    upper = pencil.a[0][1] / multiples[0]
    ratio = transpose_ratio(upper, pencil.a[1][0] / multiples[1])
    if ratio is None:
        return None
    if ratio < 0 or not all(space.size for space in pencil.spaces):
        return pencil.empty_spectrum()
    root = math.sqrt(ratio)
    match upper.terms:
        case [(weight, [CrossFactor() as product_of_features])]:
            u, values, v = product_of_features.svd()
            v = recombined(v, lambda columns: math.copysign(root, weight) * columns)
            return pencil.mirrored_spectrum(root * abs(weight) * values, u, v, "dense SVD")
    values, (u, v), method = _iterated_triplets(pencil, upper) or _dense_triplets(pencil, upper)
    count = np.count_nonzero(values > pencil.precision * max(upper.scale, values[0]))
    return pencil.mirrored_spectrum(root * values[:count], u[:, :count], root * v[:, :count], method)


def _iterated_triplets(pencil: NumericPencil, upper: Operator) -> Spectrum | None:
    """Find the leading singular triplets of the upper block by iterating. Return None to ask for a dense SVD."""
    rows, columns = pencil.spaces
    size = min(rows.size, columns.size)
    if not pencil.rank or not krylov_pays(size, pencil.rank):
        return None
    times = functools.partial(pencil.block_times, upper, 0, 1)
    transposed = functools.partial(pencil.block_times, upper.T, 1, 0)
    is_sparse = is_smaller_unformed(pencil.a) and not any(factor.is_dense for factor in grid_factors([[upper]]))
    if size > _LARGEST_DENSE_RETRY and is_sparse and upper.scale:
        triplets = arpack_singular(times, transposed, columns.size, pencil.rank, upper.scale)
        if triplets is not None:
            return Spectrum(*triplets, "ARPACK with deflation")
    method = "block Lanczos SVD"
    shape = (rows.size, columns.size)
    triplets = krylov_singular(times, transposed, shape, pencil.rank, upper.scale, product_budget(size))
    if triplets is None:
        _require_dense_retry(size, method)
        return None
    return Spectrum(*triplets, method)


def _dense_triplets(pencil: NumericPencil, upper: Operator) -> Spectrum:
    shorter_side = min(space.size for space in pencil.spaces)
    # LAPACK needs three matrices of the block's shape, and five squares on its shorter side.
    require_memory(*upper.shape, copies=3 + 5 * shorter_side / max(upper.shape))
    u, values, v = dense_svd(pencil.dense(upper, 0, 1))
    return Spectrum(values, [u, v], "dense SVD")


def symmetric_route(pencil: NumericPencil) -> Spectrum | None:
    """Solve a pencil whose block rows have weights that make A symmetric and B positive definite."""
    weights = symmetrising_weights(pencil.b, pencil.a)
    if weights is None:
        return None
    multiples = identity_multiples(pencil.b)
    if multiples:
        b_sizes = [weight * multiple for weight, multiple in zip(weights, multiples, strict=True)]
    else:
        b_sizes = [abs(weight) * pencil.b[i][i].scale for i, weight in enumerate(weights)]
    if min(b_sizes) <= 0:
        return None
    # These weights also bring each diagonal block of B to a norm of 1.
    column_weights = [size**-0.5 for size in b_sizes]
    row_weights = [weight * column_weight for weight, column_weight in zip(weights, column_weights, strict=True)]
    a = scaled_grid(pencil.a, row_weights, column_weights)
    b = scaled_grid(pencil.b, row_weights, column_weights)
    if multiples:
        spectrum: Spectrum | None = _lanczos_pairs(pencil, a) or _dense_symmetric_pairs(pencil, a)
    else:
        spectrum = _dense_definite_pairs(pencil, a, b)
    return None if spectrum is None else _with_blocks_weighted(spectrum, column_weights)


def _with_blocks_weighted(spectrum: Spectrum, column_weights: list[float]) -> Spectrum:
    """Turn the vectors of a pencil whose block columns were weighted into those of the pencil itself."""
    vectors = [weight * block for weight, block in zip(column_weights, spectrum.vectors, strict=True)]
    return spectrum._replace(vectors=vectors)


def _lanczos_pairs(pencil: NumericPencil, a: Grid) -> Spectrum | None:
    """Find the leading eigenpairs of a symmetric grid by iterating. Return None to ask for the dense routine."""
    size = pencil.size
    if not pencil.rank or not krylov_pays(size, pencil.rank):
        return None
    method = "block Lanczos"
    scale = _grid_scale(a)
    times = functools.partial(pencil.times, a)
    pairs = krylov_eigen(times, size, pencil.rank, scale, product_budget(size), symmetric=True)
    if pairs is None:
        _require_dense_retry(size, method)
        return None
    values, [vectors] = pairs
    noise = pencil.precision * max(scale, np.abs(values).max())
    is_nonzero = np.abs(values) > noise
    # Negative values may follow a run of zeros, which only the dense routine can cross.
    if is_nonzero.all() or pencil.positive or _has_no_negative_value(pencil, a, scale, noise):
        return Spectrum(values[is_nonzero], pencil.split(vectors[:, is_nonzero]), method)
    return None


def _has_no_negative_value(pencil: NumericPencil, a: Grid, scale: float, noise: float) -> bool:
    """Tell whether a short iteration shows that no eigenvalue lies below `-noise`."""

    def negated(y: Array) -> Array:
        return -pencil.times(a, y)

    lowest = krylov_eigen(negated, pencil.size, 1, scale, _PRODUCTS_FOR_LOWEST_VALUE, symmetric=True)
    return lowest is not None and bool(lowest.values[0] <= noise)


def _dense_symmetric_pairs(pencil: NumericPencil, a: Grid) -> Spectrum:
    scale = _grid_scale(a)
    require_memory(pencil.size, pencil.size, copies=5)
    values, vectors = np.linalg.eigh(pencil.dense_grid(a))
    noise = pencil.precision * max(scale, np.abs(values).max())
    order = np.flatnonzero(np.abs(values) > noise)[::-1]
    return Spectrum(values[order], pencil.split(vectors[:, order]), "dense symmetric eigenvalues")


def _dense_definite_pairs(pencil: NumericPencil, a: Grid, b: Grid) -> Spectrum | None:
    """Solve a symmetric pencil by Cholesky of B. Return None unless B is positive definite and far from singular."""
    require_memory(pencil.size, pencil.size, copies=6)
    dense_b = pencil.dense_grid(b)
    factor, failed = scipy.linalg.lapack.dpotrf(dense_b)
    if failed:
        return None
    norm = max(1.0, float(np.linalg.norm(dense_b, 1)))
    reciprocal_condition, _ = scipy.linalg.lapack.dpocon(factor, norm)
    if not reciprocal_condition > ABOVE_ROUNDING * pencil.precision:
        return None
    values, vectors = scipy.linalg.eigh(pencil.dense_grid(a), dense_b)
    # An error E in A moves a value by z'Ez, for z'Bz = 1.
    sensitivities = _grid_scale(a) * (vectors**2).sum(axis=0)
    noise = pencil.precision * np.maximum(sensitivities, np.abs(values).max())
    order = np.flatnonzero(np.abs(values) > noise)[::-1]
    return Spectrum(values[order], pencil.split(vectors[:, order]), "dense symmetric-definite eigenvalues")


def general_route(pencil: NumericPencil) -> Spectrum:
    """Solve any pencil by QZ, once its blocks are balanced and its two matrices have norms near 1."""
    require_memory(pencil.size, pencil.size, copies=16)
    require_ridge(pencil)
    row_weights, column_weights = (weights.tolist() for weights in block_balance(pencil.a, pencil.b))
    a = scaled_grid(pencil.a, row_weights, column_weights)
    b = scaled_grid(pencil.b, row_weights, column_weights)
    a_scale = _grid_scale(a) or 1.0
    b_scale = _grid_scale(b) or 1.0
    dense_a = pencil.dense_grid(a) / a_scale
    dense_b = pencil.dense_grid(b) / b_scale
    values, vectors = general_pairs(dense_a, dense_b, _QZ_NOISE * pencil.precision, pencil.rank)
    spectrum = Spectrum(values * (a_scale / b_scale), pencil.split(vectors), "dense QZ")
    return _with_blocks_weighted(spectrum, column_weights)
