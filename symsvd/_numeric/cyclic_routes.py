"""Routes for two-cyclic pencils, such as that of canonical correlation analysis.

The equations are A01 z1 = lambda B0 z0 and A10 z0 = lambda B1 z1, so lambda^2 is an eigenvalue of
A01 inv(B1) A10 inv(B0). Where A10 inv(B0) = F F' and A01 inv(B1) = G G', the lambdas are the singular values of F'G,
which squares nothing. routes.py says what a route returns.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import EPSILON, Array, LinearMap, count_leading, magnitude
from symsvd._numeric.cholesky import cholesky_solver
from symsvd._numeric.krylov import krylov_eigen, krylov_pays
from symsvd._numeric.memory import require_memory
from symsvd._numeric.pencil import NumericPencil, Spectrum
from symsvd._numeric.qz import DEPENDENT_EIGENVECTORS
from symsvd._numeric.resolution import require_ridge
from symsvd._numeric.roots import Root, as_ridged, dense_svd
from symsvd._numeric.routes import ABOVE_ROUNDING, product_budget
from symsvd._numeric.structure import definite_sign, is_symmetric

# A pair from the squared problem must meet the pencil's equations to this relative residual.
_LARGEST_CYCLIC_RESIDUAL = 1e-8


class _GramSide(NamedTuple):
    """One side of a pencil, whose A and B are both made of the Gram matrix of `features`."""

    features: Root
    # The eigenvalues of B: `ridge` outside the span of the features, and `divisors` along their singular vectors.
    ridge: float
    divisors: Array
    # A inv(B) is `sign` times the Gram matrix of `quotient_root`.
    sign: float
    quotient_root: Array

    def divided_by_b(self, columns: Array, precision: float) -> Array:
        """Solve with B. The solution carries its product with the features."""
        u = self.features.svd.u
        coordinates = u.T @ columns
        outside = columns - u @ coordinates
        # Where both sides span one space, only rounding errors are left, and the inverse would magnify them.
        is_rounding = np.linalg.norm(outside, axis=0) <= precision * np.linalg.norm(columns, axis=0)
        outside[:, is_rounding] = 0.0
        return self.features.along(coordinates / self.divisors[:, None], outside / self.ridge)


class _DenseSide(NamedTuple):
    """One side of a pencil, written out. A inv(B) is `sign` times the Gram matrix of `quotient_root`."""

    sign: float
    quotient_root: Array
    inverse_b: Array


def cyclic_gram_route(pencil: NumericPencil) -> Spectrum | None:
    """Solve by the SVD of F'G, where each side's A and B are made of the Gram matrix of the same features."""
    if not pencil.is_two_cyclic:
        return None
    first = _gram_side(pencil, 0)
    if first is None:
        return None
    second = _gram_side(pencil, 1)
    if second is None:
        return None
    f, g = first.quotient_root, second.quotient_root
    if first.sign * second.sign < 0 or not f.size or not g.size:
        return pencil.empty_spectrum()
    u, values, v = dense_svd(f.T @ g)
    count = np.count_nonzero(values > pencil.precision * np.abs(f).max() * np.abs(g).max())
    z0 = first.divided_by_b(g @ v[:, :count], pencil.precision)
    z1 = second.divided_by_b(first.sign * f @ u[:, :count], pencil.precision)
    return pencil.mirrored_spectrum(values[:count], z0, z1, "dense SVD of the features")


def _gram_side(pencil: NumericPencil, i: int) -> _GramSide | None:
    """Read block column i, if its A is a Gram matrix, and its B is a ridge plus that matrix with the same sign."""
    a = as_ridged(pencil.a[1 - i][i])
    b = as_ridged(pencil.b[i][i])
    if a is None or a.root is None or a.ridge:
        return None
    if b is None or not b.ridge or b.root not in (None, a.root) or b.ridge * b.weight < 0:
        return None
    u, values, _ = a.root.svd
    divisors = b.ridge + b.weight * values**2
    quotient_root = u * (values * np.sqrt(abs(a.weight / divisors)))
    return _GramSide(a.root, b.ridge, divisors, np.sign(a.weight * b.ridge), quotient_root)


def cyclic_route(pencil: NumericPencil) -> Spectrum | None:
    """Solve a two-cyclic pencil with a symmetric B: by Arnoldi for a few values, and else by the SVD of F'G."""
    if not pencil.is_two_cyclic or not all(is_symmetric(pencil.b[i][i]) for i in (0, 1)):
        return None
    require_ridge(pencil)
    if pencil.rank and krylov_pays(min(space.size for space in pencil.spaces), pencil.rank):
        spectrum = _cyclic_by_arnoldi(pencil, pencil.rank)
        if spectrum is not None:
            return spectrum
    return _cyclic_by_roots(pencil)


def _cyclic_by_arnoldi(pencil: NumericPencil, rank: int) -> Spectrum | None:
    """Iterate on A01 inv(B1) A10 inv(B0). Return None unless that gives `rank` accurate and independent pairs."""
    solve_first = _complement_solver(pencil, 0)
    solve_second = _complement_solver(pencil, 1)
    if solve_first is None or solve_second is None:
        return None

    def second_from_first(z0: Array) -> Array:
        return solve_second(pencil.block_times(pencil.a[1][0], 1, 0, z0))

    def cyclic_product(w: Array) -> Array:
        return pencil.block_times(pencil.a[0][1], 0, 1, second_from_first(solve_first(w)))

    size = pencil.spaces[0].size
    pairs = krylov_eigen(cyclic_product, size, rank, scale=0.0, budget=product_budget(size), symmetric=False)
    if pairs is None:
        return None
    squares, [w] = pairs
    if squares[-1] <= 0 or scipy.linalg.svdvals(w)[-1] < DEPENDENT_EIGENVECTORS:
        return None
    values = np.sqrt(squares)
    z0 = solve_first(w)
    vectors = [z0, second_from_first(z0) / values]
    # Squaring loses small values, so each pair must stand the test of the pencil itself.
    if not all(_meets_cyclic_row(pencil, i, values, vectors) for i in (0, 1)):
        return None
    return Spectrum(values, vectors, "block Arnoldi on the two-cyclic product")


def _meets_cyclic_row(pencil: NumericPencil, i: int, values: Array, vectors: list[Array]) -> bool:
    """Tell whether each pair has a small residual in block row i, and an image there that is no rounding error."""
    j = 1 - i
    images = pencil.block_times(pencil.a[i][j], i, j, vectors[j])
    residuals = images - pencil.block_times(pencil.b[i][i], i, i, vectors[i]) * values
    noise = ABOVE_ROUNDING * pencil.precision * pencil.a[i][j].scale
    for image, residual, vector in zip(images.T, residuals.T, vectors[j].T, strict=True):
        image_length = magnitude(image)
        if magnitude(residual) > _LARGEST_CYCLIC_RESIDUAL * image_length or image_length <= noise * magnitude(vector):
            return False
    return True


def _complement_solver(pencil: NumericPencil, i: int) -> LinearMap | None:
    """Make a function that solves with block i of B on the complement of its border. None unless it is definite."""
    block = pencil.b[i][i]
    space = pencil.spaces[i]
    multiple = block.identity_multiple()
    if multiple:
        return lambda y: y / multiple
    sign = definite_sign(block)
    border = np.empty((space.size, 0)) if space.border is None else space.border
    length, width = border.shape
    solver = cholesky_solver([[sign * block]], border, border.T, right=np.empty((length + width, 0)))
    if solver is None:
        return None

    def solve(y: Array) -> Array:
        # The border's equations have zeros on the right, and its multipliers are not needed.
        right = np.pad(space.lift(y), ((0, width), (0, 0)))
        return sign * space.reduce(solver.solve(right)[:length])

    return solve


def _cyclic_by_roots(pencil: NumericPencil) -> Spectrum | None:
    """Solve by the SVD of F'G, where the blocks of A are symmetric and both sides have the same border."""
    upper, lower = pencil.a[0][1], pencil.a[1][0]
    first_border, second_border = (np.asarray(space.border) for space in pencil.spaces)
    if upper.shape != lower.shape or not np.array_equal(first_border, second_border):
        return None
    if not is_symmetric(upper) or not is_symmetric(lower):
        return None
    require_memory(*upper.shape, copies=12)
    first = _dense_side(pencil, 0)
    if first is None:
        return None
    second = _dense_side(pencil, 1)
    if second is None:
        return None
    f, g = first.quotient_root, second.quotient_root
    if first.sign != second.sign or not f.size or not g.size:
        return pencil.empty_spectrum()
    u, values, v = dense_svd(f.T @ g)
    f_lengths, g_lengths = np.linalg.norm(f, axis=0), np.linalg.norm(g, axis=0)
    # A short column of a root comes from a small eigenvalue, whose vector is that much less accurate.
    magnification = f_lengths.max() / f_lengths @ np.abs(u) + g_lengths.max() / g_lengths @ np.abs(v)
    noise = (pencil.precision + EPSILON * magnification) * f_lengths.max() * g_lengths.max()
    count = count_leading(values > noise)
    z0 = first.inverse_b @ (g @ v[:, :count])
    z1 = first.sign * second.inverse_b @ (f @ u[:, :count])
    return pencil.mirrored_spectrum(values[:count], z0, z1, "dense SVD of the blocks' square roots")


def _dense_side(pencil: NumericPencil, i: int) -> _DenseSide | None:
    """Diagonalise block column i. Return None unless its A and B commute, B is regular, and A inv(B) has one sign."""
    a = pencil.a[1 - i][i]
    b = pencil.b[i][i]
    values, vectors = np.linalg.eigh(pencil.dense(a, i, i))
    images = pencil.dense(b, i, i) @ vectors
    # If the two commute, these are the eigenvalues of B.
    divisors = (vectors * images).sum(axis=0)
    noise = ABOVE_ROUNDING * pencil.precision * b.scale
    if np.abs(images - vectors * divisors).max() > noise or np.abs(divisors).min() <= noise:
        return None
    is_nonzero = np.abs(values) > pencil.precision * max(a.scale, np.abs(values).max())
    quotients = values[is_nonzero] / divisors[is_nonzero]
    sign = -1.0 if (quotients < 0).any() else 1.0
    if (sign * quotients < 0).any():
        return None
    return _DenseSide(sign, vectors[:, is_nonzero] * np.sqrt(sign * quotients), (vectors / divisors) @ vectors.T)
