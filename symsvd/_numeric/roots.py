"""Gram matrices by the singular values of their features, which keeps the digits that squaring would lose.

A root of a matrix is an F for which the matrix is F F'.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import GRADED_RATIO, Array, block_spans, positive_or
from symsvd._numeric.factors import ArrayFactor
from symsvd._numeric.known_products import Image, image_of, with_images
from symsvd._numeric.products import Operator

# What is left of a feature below this share of its length is rounding error.
FEATURE_NOISE = 1e-13
_IMAGE_REFINEMENTS = 3


class ThinSvd(NamedTuple):
    """A matrix as `u @ diag(values) @ v.T`, with the values in descending order."""

    u: Array
    values: Array
    v: Array


def dense_svd(array: Array) -> ThinSvd:
    """Compute the thin SVD of any array, even an empty one."""
    if not array.size:
        return ThinSvd(np.empty((len(array), 0)), np.empty(0), np.empty((array.shape[1], 0)))
    try:
        u, values, vt = np.linalg.svd(array, full_matrices=False)
    except np.linalg.LinAlgError:
        # The slower driver converges where divide and conquer does not.
        u, values, vt = scipy.linalg.svd(array, full_matrices=False, lapack_driver="gesvd")
    return ThinSvd(u, values, vt.T)


def graded_svd(array: Array, sizes: Array, noise: float) -> ThinSvd:
    """Compute the SVD of columns that may differ greatly in size, each value to full relative precision.

    Each column has errors of `noise` times its size. A pivoted QR first drops the directions that are lost in those.
    """
    sizes = positive_or(sizes, sizes.max() or 1.0)
    q, r, order = scipy.linalg.qr(array / sizes, mode="economic", pivoting=True)
    rank = np.count_nonzero(np.abs(r.diagonal()) > noise)
    kept = r[:rank, np.argsort(order)] * sizes
    if rank and sizes.max() > GRADED_RATIO * sizes.min():
        # Jacobi's method finds the small values accurately too, however the columns are scaled.
        scaled_values, v, u, work, _, failed = scipy.linalg.lapack.dgejsv(kept.T, joba=2, jobr=0)
        if not failed:
            return ThinSvd(q[:, :rank] @ u, scaled_values * (work[0] / work[1]), v)
    u, values, v = dense_svd(kept)
    return ThinSvd(q[:, :rank] @ u, values, v)


class Root(ArrayFactor):
    """Features in the coordinates of a basis.

    `sizes` are their lengths before any centring, and `noise` is their rounding error as a share of those.
    """

    def __init__(self, array: Array, sizes: Array, noise: float) -> None:
        super().__init__(array, "a product of matrices")
        self.sizes = sizes
        self.noise = noise

    @functools.cached_property
    def svd(self) -> ThinSvd:
        return graded_svd(self.array, self.sizes, self.noise)

    def along(self, weights: Array, rest: Array | float = 0.0) -> Array:
        """Compute U weights + rest, where the rest is orthogonal to U. It carries its product with the features."""
        u, values, v = self.svd
        return with_images(u @ weights + rest, self._images(v @ (values[:, None] * weights)))

    def _images(self, product: Array) -> list[Image]:
        """Record that this root's transpose, times some columns, is the product."""
        return [image_of((self,), product)]


class _JoinedRoots(Root):
    """The root of a sum of Gram matrices with positive weights: their roots side by side, each with a multiplier."""

    def __init__(self, weights: list[float], roots: list[Root]) -> None:
        self._parts = [(weight**0.5, root) for weight, root in zip(weights, roots, strict=True)]
        array = np.hstack([multiplier * root.array for multiplier, root in self._parts])
        sizes = np.hstack([multiplier * root.sizes for multiplier, root in self._parts])
        super().__init__(array, sizes, max(root.noise for root in roots))

    def _images(self, product: Array) -> list[Image]:
        parts = block_spans([root.shape[1] for _, root in self._parts])
        return [
            image_of((root,), product[rows] / multiplier)
            for (multiplier, root), rows in zip(self._parts, parts, strict=True)
        ]


class GramFactor(ArrayFactor):
    """A root times its transpose."""

    def __init__(self, array: Array, scale: float, root: Root) -> None:
        super().__init__(array, root.name, scale)
        self.root = root


class CrossFactor(ArrayFactor):
    """One root times the transpose of another."""

    def __init__(self, array: Array, scale: float, left: Root, right: Root) -> None:
        super().__init__(array, left.name, scale)
        self.left = left
        self.right = right

    def svd(self) -> ThinSvd:
        """Compute the SVD, each value to full relative precision, without forming the product.

        The sizes of the left root's columns move to the right root, whose SVD then grades the columns of the product.
        The vectors carry their products with the roots.
        """
        left, right = self.left, self.right
        units = positive_or(left.sizes, 1.0)
        right_u, weights, right_v = graded_svd(right.array * units, right.sizes * units, right.noise)
        if not len(weights):
            return ThinSvd(np.empty((left.shape[0], 0)), weights, right_u)
        u, values, v = graded_svd((left.array / units) @ right_v * weights, weights, left.noise)
        v = right_u @ v
        left_image = image_of((left,), _refined_image(left, right, u, v * values))
        right_image = image_of((right,), _refined_image(right, left, v, u * values))
        return ThinSvd(with_images(u, [left_image]), values, with_images(v, [right_image]))


def _refined_image(root: Root, partner: Root, vectors: Array, wanted: Array) -> Array:
    """Compute root' vectors, given that `partner` times it is `wanted`.

    For a small singular value that product cancels. Its rounding errors show in the second one, and are taken off.
    """
    image = root.array.T @ vectors
    # Each entry is corrected in proportion to the error that it can have.
    errors = positive_or(root.sizes, root.sizes.max())
    u, values, v = graded_svd(partner.array * errors, partner.sizes * errors, partner.noise)
    for _ in range(_IMAGE_REFINEMENTS):
        residual = wanted - partner.array @ image
        correction = v @ (u.T @ residual / values[:, None])
        image = image + errors[:, None] * correction
    return np.asarray(image)


class Ridged(NamedTuple):
    """`ridge` times the identity, plus `weight` times the Gram matrix of `root`."""

    ridge: float
    weight: float
    root: Root | None


def as_ridged(block: Operator) -> Ridged | None:
    """Read a compressed block as a ridge plus a Gram matrix. Gram matrices of one sign are joined into one."""
    diagonal, rest = block.split_diagonal()
    ridge = diagonal.identity_multiple()
    weights = []
    roots = []
    for coefficient, factors in rest.terms:
        for factor in (*factors, *(factor.T for factor in factors)):
            if isinstance(factor, GramFactor):
                weights.append(coefficient)
                roots.append(factor.root)
    if ridge is None or len(roots) != len(rest.terms):
        return None
    if not roots:
        return Ridged(ridge, 0.0, None)
    if all(root is roots[0] for root in roots):
        return Ridged(ridge, sum(weights), roots[0])
    relative_weights = [weight / weights[0] for weight in weights]
    if min(relative_weights) <= 0:
        return None
    return Ridged(ridge, weights[0], _JoinedRoots(relative_weights, roots))
