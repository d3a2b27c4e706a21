"""The features of an entrywise product of two kernels: for each point, all products of a feature of each.

With those, the product is solved on the primal side, as any other kernel with few features is.
"""

from __future__ import annotations

import numpy as np

from symsvd._numeric.arrays import Array, column_peaks_or_one
from symsvd._numeric.factors import MatrixFactor, RowProducts
from symsvd._numeric.memory import fits_in_memory
from symsvd._numeric.products import Operator, chain_operator

# So few products are written out even where they outnumber the points.
_FEW_ROW_PRODUCTS = 1e6
# Past it, the products of nearly parallel features are parallel up to rounding, though they differ.
_WORST_JOINT_CONDITION = 1e11
# A singular value below this share of the largest comes from a column that depends on others.
_DEPENDENT_FEATURE = 1e-14


def product_of_features(first: Operator, second: Operator) -> Operator | None:
    """Return the entrywise product as features times features, or None unless both kernels are such."""
    if not all(len(kernel.terms) == 1 and len(kernel.terms[0].factors) == 2 for kernel in (first, second)):
        return None
    [(first_weight, (first_left, first_right))] = first.terms
    [(second_weight, (second_left, second_right))] = second.terms
    count = max(first.shape)
    width = first_left.shape[1] * second_left.shape[1]
    is_worth_it = width < min(first.shape) or count * width <= _FEW_ROW_PRODUCTS
    if not is_worth_it or not fits_in_memory(count, width, copies=4):
        return None
    left = _row_products(first_left, second_left)
    is_gram = first_left.same(first_right.T) and second_left.same(second_right.T)
    right = left if is_gram else _row_products(first_right.T, second_right.T)
    if left is None or right is None:
        return None
    return first_weight * second_weight * chain_operator(left, right.T)


def _row_products(first: MatrixFactor, second: MatrixFactor) -> RowProducts | None:
    """Multiply each feature of the first by each of the second. Return None if rounding would blur the products."""
    first_rows = chain_operator(first).dense()
    second_rows = chain_operator(second).dense()
    if _condition_of_columns(first_rows) * _condition_of_columns(second_rows) > _WORST_JOINT_CONDITION:
        return None
    products = first_rows[:, :, None] * second_rows[:, None, :]
    return RowProducts(products.reshape(len(products), -1), first, second)


def _condition_of_columns(features: Array) -> float:
    """Compute the condition number once the columns have one size. Columns that depend on others do not count."""
    values = np.linalg.svd(features / column_peaks_or_one(features), compute_uv=False)
    largest = values[0]
    if not largest:
        return 1.0
    return float(largest / values[values > _DEPENDENT_FEATURE * largest].min())
