"""Inner products, distances and spreads of points. Points are the rows of a dense or a sparse matrix."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import Array, positive_or, spans
from symsvd._numeric.factors import compressed_rows

# Terms of an exponent up to this size leave an error of about 1e-13 where they cancel.
_LARGEST_CANCELLED = 500
# Two points are near each other if their squared distance is below this share of their squared lengths.
_NEAR_PAIR = 1e-3
_PAIRS_SUBTRACTED_TOGETHER = 2**14


class DistanceFactors(NamedTuple):
    """Two thin matrices, for which `left @ right.T` holds the weighted squared distances between two sets of points."""

    left: Array
    right: Array


def pairwise_inner_products(x: Any, z: Any) -> Array:
    """Compute x'z for all pairs, as a dense array."""
    products = x @ z.T
    is_sparse = bool(scipy.sparse.issparse(products))
    return np.asarray(products.toarray() if is_sparse else products)


def _squared_row_lengths(points: Any) -> Array:
    return np.asarray((points * points).sum(axis=1))


def variance_of_entries(points: Any) -> float:
    """Compute the variance of all the entries, counting the zeros that a sparse matrix does not store."""
    if not scipy.sparse.issparse(points):
        return float(points.astype(float).var())
    rows = compressed_rows(points).astype(float)
    rows.sum_duplicates()
    stored = rows.data
    count = math.prod(rows.shape)
    mean = stored.sum() / count
    from_stored = ((stored - mean) ** 2).sum()
    from_zeros = (count - len(stored)) * mean**2
    return float((from_stored + from_zeros) / count)


def unit_rows(points: Any) -> Any:
    """Scale each point to length 1. A point at the origin stays there."""
    if scipy.sparse.issparse(points):
        reciprocals = 1 / positive_or(np.sqrt(_squared_row_lengths(points)), 1.0)
        return compressed_rows(compressed_rows(points) * reciprocals[:, None])
    # Dividing by the largest entry first keeps the squares from overflowing.
    largest = np.abs(points).max(axis=1, keepdims=True)
    scaled = points / positive_or(largest, 1.0)
    return np.asarray(scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1.0))


@np.errstate(over="ignore", invalid="ignore")
def pairwise_squared_distances(x: Array, z: Array, weight: float) -> Array:
    """Compute weight |x - z|^2 for all pairs, to an absolute error of about 1e-13 or a relative one of rounding."""
    factors = distance_factors(x, z, weight)
    if factors is not None:
        return np.asarray(factors.left @ factors.right.T)
    if scipy.sparse.issparse(x) or scipy.sparse.issparse(z):
        return _sparse_squared_distances(x, z, weight)
    # Slow to import, and seldom needed.
    from scipy.spatial.distance import cdist

    distances: Array = cdist(x, z, "sqeuclidean")
    distances *= weight
    return distances


@np.errstate(over="ignore", invalid="ignore")
def distance_factors(x: Array, z: Array, weight: float) -> DistanceFactors | None:
    """Write weight (|x|^2 + |z|^2 - 2 x'z) as one product, after centring the points.

    Return None for sparse points, and for points so widely spread that the three terms would cancel.
    """
    if scipy.sparse.issparse(x) or scipy.sparse.issparse(z):
        return None
    centre = x.mean(axis=0)
    # The rows become (weight |x|^2, 1, -2 weight x) and (1, weight |z|^2, z).
    left = np.ones((len(x), x.shape[1] + 2))
    right = np.ones((len(z), x.shape[1] + 2))
    centred_x = np.subtract(x, centre, out=left[:, 2:])
    centred_z = np.subtract(z, centre, out=right[:, 2:])
    left[:, 0] = weight * np.einsum("ij,ij->i", centred_x, centred_x)
    right[:, 1] = weight * np.einsum("ij,ij->i", centred_z, centred_z)
    if not np.abs(left[:, 0]).max() < _LARGEST_CANCELLED:
        return None
    centred_x *= -2 * weight
    return DistanceFactors(left, right)


def _sparse_squared_distances(x: Any, z: Any, weight: float) -> Array:
    """Expand the squares, and subtract the points of each pair for which that cancels. Centring would fill zeros in."""
    x, z = compressed_rows(x), compressed_rows(z)
    lengths = _squared_row_lengths(x)[:, None] + _squared_row_lengths(z)
    squares = lengths - 2 * pairwise_inner_products(x, z)
    rows, columns = np.nonzero((abs(weight) * lengths > _LARGEST_CANCELLED) & (squares < _NEAR_PAIR * lengths))
    for pairs in spans(len(rows), _PAIRS_SUBTRACTED_TOGETHER):
        squares[rows[pairs], columns[pairs]] = _squared_row_lengths(x[rows[pairs]] - z[columns[pairs]])
    return np.asarray(weight * np.maximum(squares, 0.0))
