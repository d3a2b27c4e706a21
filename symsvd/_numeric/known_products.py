"""Columns that carry their products with tall matrices.

With features of very different sizes, w = Phi' alpha cancels to nothing in floating point. A route that solved the
primal side has w to full accuracy, and passes it along with alpha.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array
from symsvd._numeric.factors import Chain, DiagonalFactor, MatrixFactor, RowProducts, same_chain, transposed_chain


class Image(NamedTuple):
    """`value` is the transpose of the chain, times the columns with their rows weighted."""

    chain: Chain
    weights: Array | float
    value: Array


class _Carrier(np.ndarray[Any, Any]):
    """Whatever is computed from it has no images."""

    images: tuple[Image, ...] = ()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)


def image_of(chain: Chain, value: Array) -> Image:
    first = chain[0]
    return Image(chain[1:], first.values, value) if isinstance(first, DiagonalFactor) else Image(chain, 1.0, value)


def carrying(columns: Array, images: Iterable[Image]) -> Array:
    carrier = columns.view(_Carrier)
    carrier.images = tuple(images)
    return carrier if carrier.images else columns


def _images(columns: Array) -> tuple[Image, ...]:
    return columns.images if isinstance(columns, _Carrier) else ()


def has_images(columns: Any) -> bool:
    return bool(_images(columns))


def recombined(columns: Array, change: Callable[[Array], Array]) -> Array:
    """`change` picks, scales or mixes columns."""
    return carrying(change(columns), (own._replace(value=change(own.value)) for own in _images(columns)))


def picked(columns: Array, which: Any) -> Array:
    return recombined(columns, lambda own: own[:, which])


def with_rows_scaled(columns: Array, scaling: Array | float) -> Array:
    if not isinstance(scaling, np.ndarray) and scaling == 1:
        return columns
    images = (own._replace(weights=own.weights / scaling) for own in _images(columns))
    return carrying(np.reshape(scaling, (-1, 1)) * columns, images)


def known_between(left: MatrixFactor, middle: DiagonalFactor, right: MatrixFactor) -> Array | None:
    """Look up A' diag(z) B, which has the entries of z's product with the row products of A and B."""
    for chain, _, _ in _images(middle.column) if middle.column is not None else ():
        features = chain[0]
        if len(chain) > 1 or not isinstance(features, RowProducts) or middle.column is None:
            continue
        found = known_product((features.T,), middle.column)
        if found is None:
            continue
        table = found[1].reshape(features.first.shape[1], features.second.shape[1])
        if features.first.same(left.T) and features.second.same(right):
            return table
        if features.second.same(left.T) and features.first.same(right):
            return table.T
    return None


def known_product(factors: Chain, columns: Array) -> tuple[Chain, Array] | None:
    """The factors that are left, and the product of the others with the columns."""
    weights: Array | float = 1.0
    if factors and isinstance(last := factors[-1], DiagonalFactor):
        factors, weights = factors[:-1], last.values
    for chain, own, value in _images(columns):
        if chain and same_chain(factors[-len(chain) :], transposed_chain(chain)):
            at = np.argmax(np.abs(own))
            ratio = np.ravel(weights)[at % np.size(weights)] / np.ravel(own)[at]
            if np.allclose(weights, ratio * own, rtol=1e-14, atol=0):
                return factors[: -len(chain)], ratio * value
    return None
