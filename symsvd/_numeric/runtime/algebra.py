"""The functions that generated formulas call. Known matrices are operators, and unknowns are arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, require_finite
from symsvd._numeric.known_products import has_images
from symsvd._numeric.operators import diagonal, matrix
from symsvd._numeric.products import Operator

_LARGEST_CONDITION = 1e14
_MOST_PROBED_UNKNOWNS = 5000


def as_array(value: Any) -> Array:
    """A 2-D array. A product is evaluated from its narrow end."""
    if has_images(value):
        return cast(Array, value)
    if not isinstance(value, Operator):
        return np.atleast_2d(np.asarray(value, dtype=float))
    rows, cols = value.shape
    if min(rows, cols) > 256:
        return value.dense()
    return value @ np.eye(cols) if cols <= rows else (value.T @ np.eye(rows)).T


def densified(value: Any) -> Any:
    """A sparse matrix or a LinearOperator as an array; anything else as it is."""
    if isinstance(value, scipy.sparse.linalg.LinearOperator):
        return value @ np.eye(value.shape[1])
    return value.toarray() if hasattr(value, "toarray") else value


def as_column(value: Operator) -> Array:
    """The diagonal of a diagonal matrix."""
    return value @ np.ones((value.shape[0], 1))


def diagonal_part(value: Operator) -> Operator:
    return diagonal(value.computed_diagonal())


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


def probed(
    equations: Callable[..., list[Array]], constants: list[Array], shapes: list[tuple[int, int]]
) -> tuple[list[list[Operator]], list[Array], list[tuple[int, int]]]:
    """One dense system for linear equations with no block form, found by applying them to each unit vector."""
    return [[matrix(probed_matrix(equations, shapes), "the system")]], [-flattened(constants)[:, None]], shapes


def probed_matrix(equations: Callable[..., list[Array]], shapes: list[tuple[int, int]]) -> Array:
    count = sum(rows * cols for rows, cols in shapes)
    if count > _MOST_PROBED_UNKNOWNS:
        raise SolverError(
            f"the equations couple the columns of a matrix unknown, so they are solved as one dense system, "
            f"and its {count} unknowns pass the limit of {_MOST_PROBED_UNKNOWNS}"
        )
    return np.column_stack([flattened(equations(*unflattened(unit, shapes))) for unit in np.eye(count)])


def flattened(parts: list[Array]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts])


def unflattened(vector: Array, shapes: list[tuple[int, int]]) -> list[Array]:
    pieces = np.split(vector.ravel(), np.cumsum([rows * cols for rows, cols in shapes])[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
