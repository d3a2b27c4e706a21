"""One routine for each structure of a pencil. Each returns None if the pencil lacks its structure.

A routine returns nonzero real eigenvalues in descending order, at least the first `rank` if there are so
many, and the blocks of their vectors in the coordinates of the borders' complements.
"""

from __future__ import annotations

import math

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arpack import arpack_singular
from symsvd._numeric.arrays import EPSILON, EVERYTHING, Array, magnitude
from symsvd._numeric.cholesky import Solve, cholesky_solver
from symsvd._numeric.known_products import recombined
from symsvd._numeric.krylov import Pairs, krylov_eigen, krylov_pays, krylov_singular
from symsvd._numeric.memory import fits_in_memory, require_memory
from symsvd._numeric.pencil import NumericPencil
from symsvd._numeric.products import Operator
from symsvd._numeric.qz import general_pairs
from symsvd._numeric.resolution import require_ridge
from symsvd._numeric.roots import CrossFactor, as_ridged, dense_svd, graded_svd
from symsvd._numeric.structure import (
    Grid,
    block_balance,
    definite_sign,
    is_smaller_unformed,
    is_symmetric,
    scaled_grid,
    symmetrising_weights,
    transpose_ratio,
)

Spectrum = tuple[Array, list[Array], str]
_LARGEST_DENSE_RETRY = 5000


def _product_budget(size: int) -> int:
    """Columns to multiply before giving up: about the cost of the dense routine, where that can follow."""
    return size if size <= _LARGEST_DENSE_RETRY else 20_000


def _require_dense_retry(size: int, method: str) -> None:
    if size > 2 * _LARGEST_DENSE_RETRY or not fits_in_memory(size, size, copies=8):
        raise SolverError(
            f"{method} did not converge: the wanted eigenvalues lie too close to the others; "
            "try another rank, or none for a dense method"
        )


def identity_multiples(b: Grid) -> list[float] | None:
    """The c of a grid that is diag(c_i I), all of them nonzero."""
    if any(block.terms for i, row in enumerate(b) for j, block in enumerate(row) if i != j):
        return None
    multiples = [row[i].identity_multiple() or 0.0 for i, row in enumerate(b)]
    return multiples if all(multiples) else None


def _is_two_cyclic(pencil: NumericPencil) -> bool:
    a, b = pencil.a, pencil.b
    return len(a) == 2 and not (a[0][0].terms or a[1][1].terms or b[0][1].terms or b[1][0].terms)


def _mirrored(pencil: NumericPencil, values: Array, first: Array, second: Array, method: str) -> Spectrum:
    """A two-cyclic pencil has (-lambda, z1, -z2) for each (lambda, z1, z2)."""
    if pencil.positive or len(values) >= (pencil.rank or math.inf):
        return values, [first, second], method
    vectors = [
        recombined(first, lambda z: np.hstack([z, z[:, ::-1]])),
        recombined(second, lambda z: np.hstack([z, -z[:, ::-1]])),
    ]
    return np.concatenate([values, -values[::-1]]), vectors, method


def _no_spectrum(pencil: NumericPencil) -> Spectrum:
    return np.empty(0), pencil.split(np.empty((pencil.size, 0))), "none"


def singular_route(pencil: NumericPencil) -> Spectrum | None:
    multiples = identity_multiples(pencil.b)
    if multiples is None or not _is_two_cyclic(pencil):
        return None
    m = pencil.a[0][1] / multiples[0]
    ratio = transpose_ratio(m, pencil.a[1][0] / multiples[1])
    if ratio is None:
        return None
    (rows, columns), transposed = pencil.spaces, m.T
    size = min(rows.size, columns.size)
    if ratio < 0 or not size:
        return _no_spectrum(pencil)
    if cross := _cross_factor(m):
        u, values, v = cross.svd()
        weight, root = m.terms[0].coefficient, math.sqrt(ratio)
        v = recombined(v, lambda columns: math.copysign(root, weight) * columns)
        return _mirrored(pencil, root * abs(weight) * values, u, v, "dense SVD")
    found, method = None, "block Lanczos SVD"
    if pencil.rank and krylov_pays(size, pencil.rank):

        def forth(y: Array) -> Array:
            return rows.reduce(m @ columns.lift(y))

        def back(y: Array) -> Array:
            return columns.reduce(transposed @ rows.lift(y))

        is_sparse = is_smaller_unformed(pencil.a) and not any(own.is_dense for term in m.terms for own in term.factors)
        if size > _LARGEST_DENSE_RETRY and is_sparse and m.scale:
            found, method = arpack_singular(forth, back, columns.size, pencil.rank, m.scale), "ARPACK with deflation"
        if found is None:
            method = "block Lanczos SVD"
            found = krylov_singular(forth, back, (rows.size, columns.size), pencil.rank, m.scale, _product_budget(size))
        if found is None:
            _require_dense_retry(size, method)
    if found is None:
        require_memory(*m.shape, copies=3 + 5 * size / max(m.shape))
        u, values, v = dense_svd(pencil.dense(m, 0, 1))
        found, method = (values, [u, v]), "dense SVD"
    values, (u, v) = found
    count = int((values > pencil.precision * max(m.scale, values[0])).sum())
    root = math.sqrt(ratio)
    return _mirrored(pencil, root * values[:count], u[:, :count], root * v[:, :count], method)


def _cross_factor(block: Operator) -> CrossFactor | None:
    """Return the block's one factor, if that is a product of features."""
    match block.terms:
        case [(_, [CrossFactor() as cross])]:
            return cross
    return None


def _grid_scale(grid: Grid) -> float:
    return float(np.linalg.norm([[block.scale for block in row] for row in grid], 2))


def gram_route(pencil: NumericPencil) -> Spectrum | None:
    """One block, which is the Gram matrix of features."""
    gram, multiples = as_ridged(pencil.a[0][0]), identity_multiples(pencil.b)
    if pencil.a[1:] or multiples is None or gram is None or gram.root is None or gram.ridge:
        return None
    values = gram.weight / multiples[0] * gram.root.svd[1] ** 2
    order = np.argsort(-values, kind="stable")
    return values[order], [gram.root.along(np.eye(len(values))[:, order])], "dense SVD of the features"


def scatter_route(pencil: NumericPencil) -> Spectrum | None:
    """One block X'X, where the columns of X differ so much in size that the product would lose the small ones."""
    terms, multiples = pencil.a[0][0].terms, identity_multiples(pencil.b)
    if (
        pencil.a[1:]
        or not multiples
        or pencil.spaces[0].border is not None
        or [len(own.factors) for own in terms] != [2]
    ):
        return None
    weight, (first, x) = terms[0].coefficient / multiples[0], terms[0].factors
    is_tall = x.is_dense and x.shape[1] <= min(x.shape[0], _LARGEST_DENSE_RETRY)
    if not (first.T.same(x) and is_tall and fits_in_memory(*x.shape, copies=4)):
        return None
    values = x.entries(EVERYTHING, EVERYTHING)
    if not (sizes := np.linalg.norm(values, axis=0)).max() > 1e3 * sizes[sizes > 0].min(initial=np.inf):
        return None
    _, roots, vectors = graded_svd(values, sizes, max(4 * x.precision, 1e-13))
    order = np.argsort(-weight * roots)
    return weight * roots[order] ** 2, [vectors[:, order]], "dense SVD of the features"


def symmetric_route(pencil: NumericPencil) -> Spectrum | None:
    weights = symmetrising_weights(pencil.b, pencil.a)
    if weights is None:
        return None
    multiples = identity_multiples(pencil.b)
    sizes = [w * c for w, c in zip(weights, multiples, strict=True)] if multiples else []
    sizes = sizes or [abs(w) * pencil.b[i][i].scale for i, w in enumerate(weights)]
    if min(sizes) <= 0:
        return None
    columns = [size**-0.5 for size in sizes]
    rows = [weight * column for weight, column in zip(weights, columns, strict=True)]
    a, b = scaled_grid(pencil.a, rows, columns), scaled_grid(pencil.b, rows, columns)
    found = _standard_pairs(pencil, a) if multiples else _definite_pairs(pencil, a, b)
    if found is None:
        return None
    values, vectors, method = found
    return values, [c * part for c, part in zip(columns, pencil.split(vectors), strict=True)], method


def _standard_pairs(pencil: NumericPencil, a: Grid) -> tuple[Array, Array, str]:
    size, scale = pencil.size, _grid_scale(a)
    if pencil.rank and krylov_pays(size, pencil.rank):
        found = krylov_eigen(lambda y: pencil.times(a, y), size, pencil.rank, scale, _product_budget(size), True)
        if found is None:
            _require_dense_retry(size, "block Lanczos")
        else:
            values, (vectors,) = found
            noise = pencil.precision * max(scale, np.abs(values).max())
            keep = np.abs(values) > noise
            # Negative values may follow a run of zeros, which only the dense routine can cross.
            if keep.all() or pencil.positive or _has_no_negative_value(pencil, a, scale, noise):
                return values[keep], vectors[:, keep], "block Lanczos"
    require_memory(size, size, copies=5)
    values, vectors = np.linalg.eigh(pencil.dense_grid(a))
    order = np.flatnonzero(np.abs(values) > pencil.precision * max(scale, np.abs(values).max()))[::-1]
    return values[order], vectors[:, order], "dense symmetric eigenvalues"


def _has_no_negative_value(pencil: NumericPencil, a: Grid, scale: float, noise: float) -> bool:
    lowest = krylov_eigen(lambda y: -pencil.times(a, y), pencil.size, 1, scale, 200, True)
    return lowest is not None and bool(lowest[0][0] <= noise)


def _definite_pairs(pencil: NumericPencil, a: Grid, b: Grid) -> tuple[Array, Array, str] | None:
    require_memory(pencil.size, pencil.size, copies=6)
    right = pencil.dense_grid(b)
    factor, failed = scipy.linalg.lapack.dpotrf(right)
    norm = max(1.0, float(np.linalg.norm(right, 1)))
    if failed or not scipy.linalg.lapack.dpocon(factor, norm)[0] > 10 * pencil.precision:
        return None
    values, vectors = scipy.linalg.eigh(pencil.dense_grid(a), right)
    # An error E in A moves a value by z'Ez, for z'Bz = 1.
    noise = pencil.precision * np.maximum(_grid_scale(a) * (vectors**2).sum(axis=0), np.abs(values).max())
    order = np.flatnonzero(np.abs(values) > noise)[::-1]
    return values[order], vectors[:, order], "dense symmetric-definite eigenvalues"


def cyclic_route(pencil: NumericPencil) -> Spectrum | None:
    """A01 z1 = lambda B0 z0 and A10 z0 = lambda B1 z1: lambda^2 belongs to A01 inv(B1) A10 inv(B0)."""
    if not _is_two_cyclic(pencil) or not all(is_symmetric(pencil.b[i][i]) for i in (0, 1)):
        return None
    require_ridge(pencil)
    if pencil.rank and krylov_pays(min(space.size for space in pencil.spaces), pencil.rank):
        found = _cyclic_by_arnoldi(pencil, pencil.rank)
        if found is not None:
            return found[0], found[1], "block Arnoldi on the two-cyclic product"
    return _cyclic_by_roots(pencil)


def cyclic_gram_route(pencil: NumericPencil) -> Spectrum | None:
    """As `_cyclic_by_roots`, where each side's A and B are made of the Gram matrix of the same features."""
    if not _is_two_cyclic(pencil):
        return None
    sides = []
    for i in (0, 1):
        a, b = as_ridged(pencil.a[1 - i][i]), as_ridged(pencil.b[i][i])
        if not (a and a.root and b and b.ridge) or a.ridge or b.root not in (None, a.root) or b.ridge * b.weight < 0:
            return None
        u, values, _ = a.root.svd
        divisors = b.ridge + b.weight * values**2
        sides.append((a.root, b.ridge, divisors, u * (values * np.sqrt(abs(a.weight / divisors))), a.weight * b.ridge))
    (*_, f, sign), (*_, g, other_sign) = sides
    if sign * other_sign < 0 or not f.size or not g.size:
        return _no_spectrum(pencil)
    u, values, v = dense_svd(f.T @ g)
    count = int((values > pencil.precision * np.abs(f).max() * np.abs(g).max()).sum())
    vectors = []
    for (root, ridge, divisors, *_), right in zip(
        sides, (g @ v[:, :count], np.sign(sign) * f @ u[:, :count]), strict=True
    ):
        along = root.svd[0].T @ right
        rest = right - root.svd[0] @ along
        # Where both sides span one space, only rounding errors are left, and the inverse would magnify them.
        rest *= np.linalg.norm(rest, axis=0) > pencil.precision * np.linalg.norm(right, axis=0)
        vectors.append(root.along(along / divisors[:, None], rest / ridge))
    return _mirrored(pencil, values[:count], vectors[0], vectors[1], "dense SVD of the features")


def _complement_solver(pencil: NumericPencil, i: int) -> Solve | None:
    """Solves with block i of B on the complement of its border."""
    block, space = pencil.b[i][i], pencil.spaces[i]
    if multiple := block.identity_multiple():
        return lambda y: y / multiple
    sign = definite_sign(block)
    border = np.empty((space.size, 0)) if space.border is None else space.border
    factorised = cholesky_solver([[sign * block]], border, border.T, np.empty((sum(border.shape), 0)))
    if factorised is None:
        return None
    solve, padding = factorised[0], ((0, border.shape[1]), (0, 0))
    return lambda y: sign * space.reduce(solve(np.pad(space.lift(y), padding))[: block.shape[0]])


def _cyclic_by_arnoldi(pencil: NumericPencil, rank: int) -> Pairs | None:
    first, second = _complement_solver(pencil, 0), _complement_solver(pencil, 1)
    if first is None or second is None:
        return None

    def times(grid: Grid, i: int, j: int, y: Array) -> Array:
        return pencil.spaces[i].reduce(grid[i][j] @ pencil.spaces[j].lift(y))

    def product(w: Array) -> Array:
        return times(pencil.a, 0, 1, second(times(pencil.a, 1, 0, first(w))))

    size = pencil.spaces[0].size
    found = krylov_eigen(product, size, rank, 0.0, _product_budget(size), False)
    if found is None or found[0][-1] <= 0 or scipy.linalg.svdvals(found[1][0])[-1] < 1e-4:
        return None
    values, z0 = np.sqrt(found[0]), first(found[1][0])
    z = [z0, second(times(pencil.a, 1, 0, z0)) / values]
    # Squaring loses small values, so each pair must stand the test of the pencil itself.
    for i, j in (0, 1), (1, 0):
        image = times(pencil.a, i, j, z[j])
        residual = image - times(pencil.b, i, i, z[i]) * values
        noise = 10 * pencil.precision * pencil.a[i][j].scale
        for k in range(rank):
            reach = magnitude(image[:, k])
            if magnitude(residual[:, k]) > 1e-8 * reach or reach <= noise * magnitude(z[j][:, k]):
                return None
    return values, z


def _semidefinite_root(pencil: NumericPencil, k: Operator, j: int) -> tuple[float, Array, Array] | None:
    """The sign s and root F with K inv(B) = s F F', and inv(B), if K and B commute and allow it."""
    values, vectors = np.linalg.eigh(pencil.dense(k, j, j))
    b = pencil.b[j][j]
    image = pencil.dense(b, j, j) @ vectors
    divisors = (vectors * image).sum(axis=0)
    noise = 10 * pencil.precision * b.scale
    if np.abs(image - vectors * divisors).max() > noise or np.abs(divisors).min() <= noise:
        return None
    keep = np.abs(values) > pencil.precision * max(k.scale, np.abs(values).max())
    quotients = values[keep] / divisors[keep]
    sign = -1.0 if (quotients < 0).any() else 1.0
    if (sign * quotients < 0).any():
        return None
    return sign, vectors[:, keep] * np.sqrt(sign * quotients), (vectors / divisors) @ vectors.T


def _cyclic_by_roots(pencil: NumericPencil) -> Spectrum | None:
    """With A10 inv(B0) = F F' and A01 inv(B1) = G G', the values are the singular values of F'G."""
    upper, lower = pencil.a[0][1], pencil.a[1][0]
    borders = [np.asarray(space.border) for space in pencil.spaces]
    if upper.shape != lower.shape or not np.array_equal(borders[0], borders[1]):
        return None
    if not is_symmetric(upper) or not is_symmetric(lower):
        return None
    require_memory(*upper.shape, copies=12)
    first = _semidefinite_root(pencil, lower, 0)
    if first is None or (second := _semidefinite_root(pencil, upper, 1)) is None:
        return None
    (sign, f, first_inverse), (other_sign, g, second_inverse) = first, second
    if sign != other_sign or not f.size or not g.size:
        return _no_spectrum(pencil)
    u, values, v = dense_svd(f.T @ g)
    f_sizes, g_sizes = np.linalg.norm(f, axis=0), np.linalg.norm(g, axis=0)
    # A short column of a root comes from a small eigenvalue, whose vector is that much less accurate.
    blur = f_sizes.max() / f_sizes @ np.abs(u) + g_sizes.max() / g_sizes @ np.abs(v)
    keep = values > (pencil.precision + EPSILON * blur) * f_sizes.max() * g_sizes.max()
    count = int(np.cumprod(keep).sum())
    z0, z1 = first_inverse @ (g @ v[:, :count]), sign * second_inverse @ (f @ u[:, :count])
    return _mirrored(pencil, values[:count], z0, z1, "dense SVD of the blocks' square roots")


def general_route(pencil: NumericPencil) -> Spectrum:
    require_memory(pencil.size, pencil.size, copies=16)
    require_ridge(pencil)
    rows, columns = block_balance(pencil.a, pencil.b)
    a, b = (scaled_grid(grid, rows.tolist(), columns.tolist()) for grid in (pencil.a, pencil.b))
    top, bottom = _grid_scale(a) or 1.0, _grid_scale(b) or 1.0
    left, right = pencil.dense_grid(a) / top, pencil.dense_grid(b) / bottom
    values, z = general_pairs(left, right, 4 * pencil.precision, pencil.rank)
    return values * (top / bottom), [c * p for c, p in zip(columns, pencil.split(z), strict=True)], "dense QZ"
