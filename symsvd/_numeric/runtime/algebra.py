"""The functions that generated formulas call. Known matrices are operators, and unknowns are arrays.

An argument `what` names a value in error messages.
"""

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
# An operator with at most so many rows, or columns, is evaluated by applying it to an identity.
_NARROW_SIDE = 256


def as_array(value: Any) -> Array:
    """Evaluate a number, an array or an operator as a 2-D array. A product is evaluated from its narrow end."""
    if has_images(value):
        return cast(Array, value)
    if not isinstance(value, Operator):
        return np.atleast_2d(np.asarray(value, dtype=float))
    rows, cols = value.shape
    if min(rows, cols) > _NARROW_SIDE:
        return value.dense()
    return value @ np.eye(cols) if cols <= rows else (value.T @ np.eye(rows)).T


def densified(value: Any) -> Any:
    """Turn a sparse matrix or a LinearOperator into an array. Leave anything else as it is."""
    if isinstance(value, scipy.sparse.linalg.LinearOperator):
        return value @ np.eye(value.shape[1])
    return value.toarray() if hasattr(value, "toarray") else value


def as_column(diagonal_matrix: Operator) -> Array:
    """Give the entries of a diagonal matrix as a column."""
    return diagonal_matrix @ np.ones((diagonal_matrix.shape[0], 1))


def diagonal_part(square: Operator) -> Operator:
    return diagonal(square.computed_diagonal())


def side_by_side(*blocks: Array) -> Array:
    return np.hstack(blocks)


def inner(first: Array, second: Array) -> Array:
    """Compute inner products column by column, as a row."""
    return np.asarray((first * second).sum(axis=0, keepdims=True))


def trace(value: Any) -> float:
    return float(np.trace(as_array(value)))


def reciprocal(value: Any, what: str) -> Any:
    """Compute 1 / value, entry by entry. Refuse a value with a zero in it."""
    if not np.all(value):
        raise SolverError(f"{what} is zero, and the derivation divides by it")
    return 1 / value


def inverse(value: Operator, what: str) -> Operator:
    """Invert a matrix, or refuse a singular one. A diagonal matrix stays diagonal."""
    entries = value.diagonal_entries()
    if entries is not None:
        return diagonal(reciprocal(entries, f"an entry of {what}"))
    square = as_array(value)
    if not is_invertible(square):
        raise SolverError(f"{what} is singular, and the derivation inverts it")
    return matrix(scipy.linalg.inv(square), f"the inverse of {what}")


def is_invertible(square: Array) -> bool:
    """Tell whether a matrix, or each of a stack of them, can be inverted in double precision."""
    singular_values = np.linalg.svd(require_finite(square, "a matrix to invert"), compute_uv=False)
    return bool(np.all(singular_values[..., -1] * _LARGEST_CONDITION > singular_values[..., 0]))


def root(value: Any, what: str) -> Any:
    """Take the square root of a number, of each entry of an array, or of a diagonal operator."""
    entries = as_column(value) if isinstance(value, Operator) else value
    if np.any(entries < 0):
        raise SolverError(f"{what} is negative, and its square root is taken")
    return diagonal(np.sqrt(entries)) if isinstance(value, Operator) else np.sqrt(entries)


def probed(
    equations: Callable[..., list[Array]], constants: list[Array], shapes: list[tuple[int, int]]
) -> tuple[list[list[Operator]], list[Array], list[tuple[int, int]]]:
    """Make one dense system of `equations(unknowns) + constants = 0`, which has no block form.

    Return its one block, its right side, and the shapes into which its solution must be cut. To probe a linear function
    is to find its matrix by applying it to each unit vector.
    """
    block = matrix(probed_matrix(equations, shapes), "the system")
    right_side = -flattened(constants)[:, None]
    return [[block]], [right_side], shapes


def probed_matrix(equations: Callable[..., list[Array]], shapes: list[tuple[int, int]]) -> Array:
    """Find the matrix of a linear function of unknowns with these shapes, by applying it to each unit vector."""
    count = entry_count(shapes)
    if count > _MOST_PROBED_UNKNOWNS:
        raise SolverError(
            f"the equations couple the columns of a matrix unknown, so they are solved as one dense system, "
            f"and its {count} unknowns pass the limit of {_MOST_PROBED_UNKNOWNS}"
        )
    return np.column_stack([flattened(equations(*unflattened(unit, shapes))) for unit in np.eye(count)])


def entry_count(shapes: list[tuple[int, int]]) -> int:
    return sum(rows * cols for rows, cols in shapes)


def flattened(matrices: list[Array]) -> Array:
    """Put the entries of several matrices in one vector."""
    return np.concatenate([np.ravel(entries) for entries in matrices])


def unflattened(vector: Array, shapes: list[tuple[int, int]]) -> list[Array]:
    """Cut a vector into matrices of these shapes."""
    ends = np.cumsum([rows * cols for rows, cols in shapes])
    pieces = np.split(vector.ravel(), ends[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
