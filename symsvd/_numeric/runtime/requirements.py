"""Tests the two sides of a requirement, which were computed in floating point, and says where it is broken."""

from __future__ import annotations

import numpy as np

from symsvd._numeric.arrays import Array, is_definite
from symsvd._numeric.operators import matrix
from symsvd._numeric.runtime.algebra import is_invertible
from symsvd._numeric.runtime.input_checks import is_nearly_symmetric
from symsvd._numeric.runtime.plan import Relation

# These are said of a whole matrix. The other relations compare entries.
MATRIX_PROPERTIES = (Relation.INVERTIBLE, Relation.SEMIDEFINITE, Relation.DEFINITE)

# Shares of the sides' size: by which the sides of = may differ, and by which >= may fail.
_SLACK_OF_EQUAL = 1e-8
_SLACK_OF_AT_LEAST = 1e-12
# Shares of the terms' size: what rounding leaves of a sum, and by which the sides of != must differ.
_ROUNDING_OF_A_SUM = 1e-14
_GAP_OF_UNEQUAL = 1e-13

_ORDER_IN_WORDS = {Relation.AT_LEAST: "at least", Relation.GREATER: "above", Relation.LESS: "above"}


def has_matrix_property(relation: Relation, left: Array, right: Array) -> bool:
    """Tell whether the left side is invertible, or the difference of the sides is definite or semidefinite."""
    if relation is Relation.INVERTIBLE:
        return is_invertible(left)
    squares = (left - right).reshape(-1, *left.shape[-2:])
    is_strict = relation is Relation.DEFINITE
    return all(is_nearly_symmetric(square, matrix(square)) and is_definite(square, is_strict) for square in squares)


def comparison_fault(relation: Relation, left: Array, right: Array, term_sizes: Array) -> str | None:
    """Say where a comparison fails, as the end of a sentence. Return None if it holds.

    `term_sizes` are the sizes of what was summed to give each entry, before anything cancelled.
    """
    is_broken = ~_comparison_holds(relation, left, right, term_sizes)
    if not is_broken.any():
        return None
    position = int(is_broken.argmax())
    where = f" at entry {position + 1}" if is_broken.size > 1 else ""
    if is_broken.shape != left.shape:
        return where
    left_entry = left.flat[position]
    right_entry = right.flat[position]
    if relation not in _ORDER_IN_WORDS:
        return f": the left side is {left_entry:g}{where}"
    caveat = " by more than rounding" if left_entry > right_entry else ""
    return f": {left_entry:g} is not {_ORDER_IN_WORDS[relation]} {right_entry:g}{caveat}{where}"


def _comparison_holds(relation: Relation, larger: Array, smaller: Array, term_sizes: Array) -> Array:
    """Tell for each entry whether the relation holds, allowing for rounding. With !=, tell it for each matrix."""
    difference = larger - smaller
    side_sizes = np.maximum(np.abs(larger), np.abs(smaller))
    rounding = _ROUNDING_OF_A_SUM * term_sizes
    if relation is Relation.UNEQUAL:
        return np.asarray((np.abs(difference) > _GAP_OF_UNEQUAL * term_sizes).any(axis=(-2, -1), keepdims=True))
    if relation is Relation.AT_LEAST:
        return np.asarray(difference >= -np.maximum(_SLACK_OF_AT_LEAST * side_sizes, rounding))
    if relation is not Relation.EQUAL:
        return np.asarray(difference > rounding)
    if larger.any() and smaller.any():
        scale = side_sizes.max()
    elif (np.abs(difference) < term_sizes).any():
        # One side is 0, and terms were seen to cancel. They give the scale, where they are small.
        scale = min(term_sizes.max(), 1.0)
    else:
        scale = 1.0
    return np.asarray(np.abs(difference) <= np.maximum(_SLACK_OF_EQUAL * scale, rounding))
