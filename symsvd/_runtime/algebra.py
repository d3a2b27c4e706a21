"""The functions that generated formulas call. Known matrices are operators, and unknowns are arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, require_finite
from symsvd._numeric.operators import diagonal, matrix
from symsvd._numeric.products import Operator

_LARGEST_CONDITION = 1e14


def as_array(value: Any) -> Array:
    """A 2-D array. A product is evaluated from its narrow end."""
    if not isinstance(value, Operator):
        return np.atleast_2d(np.asarray(value, dtype=float))
    rows, cols = value.shape
    if min(rows, cols) > 256:
        return value.dense()
    return value @ np.eye(cols) if cols <= rows else (value.T @ np.eye(rows)).T


def written_out(value: Any) -> Any:
    """A sparse matrix or a LinearOperator as an array; anything else as it is."""
    if isinstance(value, scipy.sparse.linalg.LinearOperator):
        return value @ np.eye(value.shape[1])
    return value.toarray() if hasattr(value, "toarray") else value


def as_column(value: Operator) -> Array:
    """The diagonal of a diagonal matrix."""
    return value @ np.ones((value.shape[0], 1))


def side_by_side(*blocks: Array) -> Array:
    return np.hstack(blocks)


def inner(first: Array, second: Array) -> Array:
    """Inner products, column by column."""
    return np.asarray((first * second).sum(axis=0, keepdims=True))


def trace(value: Any) -> float:
    return float(np.trace(as_array(value)))


def reciprocal(value: Any, what: str) -> Any:
    if not np.all(value):
        raise SolverError(f"{what} is zero, and the derivation divides by it")
    return 1 / value


def inverse(value: Operator, what: str) -> Operator:
    entries = value.diagonal_entries()
    if entries is not None:
        return diagonal(reciprocal(entries, f"an entry of {what}"))
    square = as_array(value)
    if not is_invertible(square):
        raise SolverError(f"{what} is singular, and the derivation inverts it")
    return matrix(scipy.linalg.inv(square), f"the inverse of {what}")


def is_invertible(square: Array) -> bool:
    values = np.linalg.svd(require_finite(square, "a matrix to invert"), compute_uv=False)
    return bool(np.all(values[..., -1] * _LARGEST_CONDITION > values[..., 0]))


def root(value: Any, what: str) -> Any:
    entries = as_column(value) if isinstance(value, Operator) else value
    if np.any(entries < 0):
        raise SolverError(f"{what} is negative, and its square root is taken")
    return diagonal(np.sqrt(entries)) if isinstance(value, Operator) else np.sqrt(entries)
