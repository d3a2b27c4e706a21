"""Gram matrices by the singular values of their features, which keeps the digits that squaring would lose."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import Array, block_spans
from symsvd._numeric.factors import ArrayFactor
from symsvd._numeric.known_products import Image, carrying, image_of
from symsvd._numeric.products import Operator

_REFINEMENTS = 3


def dense_svd(values: Array) -> tuple[Array, Array, Array]:
    """U, the singular values, and V."""
    if not values.size:
        return np.empty((len(values), 0)), np.empty(0), np.empty((values.shape[1], 0))
    try:
        u, singular_values, vt = np.linalg.svd(values, full_matrices=False)
    except np.linalg.LinAlgError:  # The slower driver converges where divide and conquer does not.
        u, singular_values, vt = scipy.linalg.svd(values, full_matrices=False, lapack_driver="gesvd")
    return u, singular_values, vt.T


def graded_svd(values: Array, sizes: Array, noise: float) -> tuple[Array, Array, Array]:
    """Without the directions that are lost in the columns' errors, which are `noise` times their `sizes`."""
    sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
    q, r, order = scipy.linalg.qr(values / sizes, mode="economic", pivoting=True)
    rank = int((np.abs(r.diagonal()) > noise).sum())
    kept = r[:rank, np.argsort(order)] * sizes
    if rank and sizes.max() > 1e3 * sizes.min():
        # Jacobi's method finds each value to its own precision, however the columns are scaled.
        scaled, v, u, work, _, failed = scipy.linalg.lapack.dgejsv(kept.T, joba=2, jobr=0)
        if not failed:
            return q[:, :rank] @ u, scaled * (work[0] / work[1]), v
    u, singular_values, v = dense_svd(kept)
    return q[:, :rank] @ u, singular_values, v


class Root(ArrayFactor):
    """Features in the coordinates of a basis. `sizes` are their lengths before any centring."""

    def __init__(self, array: Array, sizes: Array, noise: float) -> None:
        super().__init__(array, "a product of matrices")
        self.sizes, self.noise = sizes, noise

    @functools.cached_property
    def svd(self) -> tuple[Array, Array, Array]:
        return graded_svd(self.array, self.sizes, self.noise)

    def along(self, weights: Array, rest: Array | float = 0.0) -> Array:
        """U weights + rest, where the rest is orthogonal to U."""
        u, values, v = self.svd
        return carrying(u @ weights + rest, self._images(v @ (values[:, None] * weights)))

    def _images(self, product: Array) -> list[Image]:
        return [image_of((self,), product)]


class _JoinedRoots(Root):
    """The root of a sum of Gram matrices with positive weights."""

    def __init__(self, parts: list[tuple[float, Root]]) -> None:
        self._parts = [(weight**0.5, root) for weight, root in parts]
        array, sizes = (
            np.hstack(own) for own in zip(*((c * r.array, c * r.sizes) for c, r in self._parts), strict=True)
        )
        super().__init__(array, sizes, max(root.noise for _, root in parts))

    def _images(self, product: Array) -> list[Image]:
        rows = block_spans([root.shape[1] for _, root in self._parts])
        return [image_of((root,), product[own] / c) for (c, root), own in zip(self._parts, rows, strict=True)]


class GramFactor(ArrayFactor):
    """A root times its transpose."""

    def __init__(self, array: Array, scale: float, root: Root) -> None:
        super().__init__(array, root.name, scale)
        self.root = root


class CrossFactor(ArrayFactor):
    """One root times the transpose of another."""

    def __init__(self, array: Array, scale: float, left: Root, right: Root) -> None:
        super().__init__(array, left.name, scale)
        self.left, self.right = left, right

    def svd(self) -> tuple[Array, Array, Array]:
        """Compute U, the singular values and V, each value to its own precision, without forming the product.

        The sizes of the left root's columns move to the right root, whose SVD then grades the columns of the product.
        """
        left, right = self.left, self.right
        units = np.where(left.sizes > 0, left.sizes, 1.0)
        right_u, weights, right_v = graded_svd(right.array * units, right.sizes * units, right.noise)
        if not len(weights):
            return np.empty((left.shape[0], 0)), weights, right_u
        u, values, v = graded_svd((left.array / units) @ right_v * weights, weights, left.noise)
        v = right_u @ v
        with_left = carrying(u, [image_of((left,), _refined_image(left, right, u, v * values))])
        with_right = carrying(v, [image_of((right,), _refined_image(right, left, v, u * values))])
        return with_left, values, with_right


def _refined_image(root: Root, other: Root, vectors: Array, wanted: Array) -> Array:
    """Compute root' vectors, given that `other` times it is `wanted`.

    For a small singular value that product cancels. Its rounding errors show in the second one, and are taken off.
    """
    image = root.array.T @ vectors
    # Each entry is corrected in proportion to the error that it can have.
    errors = np.where(root.sizes > 0, root.sizes, root.sizes.max())
    u, values, v = graded_svd(other.array * errors, other.sizes * errors, other.noise)
    for _ in range(_REFINEMENTS):
        image = image + errors[:, None] * (v @ (u.T @ (wanted - other.array @ image) / values[:, None]))
    return np.asarray(image)


class Ridged(NamedTuple):
    """`ridge` times the identity, plus `weight` times the Gram matrix of `root`."""

    ridge: float
    weight: float
    root: Root | None


def as_ridged(block: Operator) -> Ridged | None:
    diagonal, rest = block.split_diagonal()
    ridge = diagonal.identity_multiple()
    grams = [(c, own) for c, factors in rest.terms for f in factors for own in (f, f.T) if isinstance(own, GramFactor)]
    if ridge is None or len(grams) != len(rest.terms):
        return None
    if len({id(own.root) for _, own in grams}) > 1:
        parts = [(c / grams[0][0], own.root) for c, own in grams]
        return Ridged(ridge, grams[0][0], _JoinedRoots(parts)) if all(c > 0 for c, _ in parts) else None
    return Ridged(ridge, sum(c for c, _ in grams), grams[0][1].root if grams else None)
