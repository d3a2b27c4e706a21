"""Columns that carry their products with tall matrices.

With features of very different sizes, w = Phi' alpha cancels to nothing in floating point. A route that solved the
primal side has w to full accuracy, and passes it along with alpha. Such a product is called an image of the columns.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array, LinearMap
from symsvd._numeric.factors import Chain, DiagonalFactor, MatrixFactor, RowProducts, same_chain, transposed_chain

# Two vectors of weights count as multiples of each other up to this relative error.
_SAME_WEIGHTS = 1e-14


class Image(NamedTuple):
    """A known product of some columns: `value` is the chain's transpose, times the columns with their rows weighted."""

    chain: Chain
    weights: Array | float
    value: Array


class PartialProduct(NamedTuple):
    """A chain times some columns, of which `value` is computed and the factors `remaining` are still to be applied."""

    remaining: Chain
    value: Array


class _Carrier(np.ndarray[Any, Any]):
    """An array with images. Whatever is computed from it is a plain array, and has none."""

    images: tuple[Image, ...] = ()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)


def image_of(chain: Chain, value: Array) -> Image:
    """Record that the chain's transpose times some columns is the value. A leading diagonal becomes the weights."""
    first = chain[0]
    if isinstance(first, DiagonalFactor):
        return Image(chain[1:], first.values, value)
    return Image(chain, 1.0, value)


def with_images(columns: Array, images: Iterable[Image]) -> Array:
    """Attach the images to a view of the columns."""
    carrier = columns.view(_Carrier)
    carrier.images = tuple(images)
    return carrier if carrier.images else columns


def _carried_images(columns: Array) -> tuple[Image, ...]:
    return columns.images if isinstance(columns, _Carrier) else ()


def has_images(columns: Any) -> bool:
    return bool(_carried_images(columns))


def recombined(columns: Array, change: LinearMap) -> Array:
    """Apply a function that picks, scales or mixes columns, to the columns and to their images alike."""
    images = (image._replace(value=change(image.value)) for image in _carried_images(columns))
    return with_images(change(columns), images)


def pick_columns(columns: Array, which: Any) -> Array:
    """Compute `columns[:, which]`, and keep the images."""
    return recombined(columns, lambda values: values[:, which])


def with_rows_scaled(columns: Array, scaling: Array | float) -> Array:
    """Multiply the rows by a number, or each by a separate one, and keep the images."""
    if not isinstance(scaling, np.ndarray) and scaling == 1:
        return columns
    images = (image._replace(weights=image.weights / scaling) for image in _carried_images(columns))
    return with_images(np.reshape(scaling, (-1, 1)) * columns, images)


def known_between(left: MatrixFactor, middle: DiagonalFactor, right: MatrixFactor) -> Array | None:
    """Look up A' diag(z) B, which has the entries of z's product with the row products of A and B."""
    if middle.column is None:
        return None
    for image in _carried_images(middle.column):
        features = image.chain[0]
        if len(image.chain) > 1 or not isinstance(features, RowProducts):
            continue
        known = known_product((features.T,), middle.column)
        if known is None:
            continue
        table = known.value.reshape(features.first.shape[1], features.second.shape[1])
        if features.first.same(left.T) and features.second.same(right):
            return table
        if features.second.same(left.T) and features.first.same(right):
            return table.T
    return None


def known_product(factors: Chain, columns: Array) -> PartialProduct | None:
    """Look up the product of the last factors with the columns, among their images."""
    weights: Array | float = 1.0
    if factors and isinstance(factors[-1], DiagonalFactor):
        weights = factors[-1].values
        factors = factors[:-1]
    for image in _carried_images(columns):
        length = len(image.chain)
        if not length or not same_chain(factors[-length:], transposed_chain(image.chain)):
            continue
        # The image serves if the weights are a multiple of its weights. Either may be a single number.
        largest_at = np.argmax(np.abs(image.weights))
        ratio = np.ravel(weights)[largest_at % np.size(weights)] / np.ravel(image.weights)[largest_at]
        if np.allclose(weights, ratio * image.weights, rtol=_SAME_WEIGHTS, atol=0):
            return PartialProduct(factors[:-length], ratio * image.value)
    return None
