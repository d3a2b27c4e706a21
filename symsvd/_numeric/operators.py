"""The constructors of operators: from arrays, diagonals, constants and kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import real_array, require_finite
from symsvd._numeric.factors import ArrayFactor, DiagonalFactor, ImplicitFactor, SparseFactor
from symsvd._numeric.kernel_matrices import new_rows
from symsvd._numeric.known_products import has_images
from symsvd._numeric.products import FactorProduct, Operator, chain_operator

__all__ = ["Operator", "diagonal", "identity", "kernel_matrix", "matrix", "ones", "zeros"]

# Every column of ones is a view of this array, so they are known to be the same.
_SHARED_ONE = np.ones(1)


def matrix(source: Any, name: str = "K") -> Operator:
    """Wrap an array, memory map, sparse matrix or LinearOperator, without a copy. Messages call it `name`."""
    if isinstance(source, Operator):
        return source
    if isinstance(source, scipy.sparse.linalg.LinearOperator):
        return chain_operator(ImplicitFactor(source, name))
    is_sparse = bool(scipy.sparse.issparse(source))
    values = source if is_sparse else real_array(source, name)
    if len(values.shape) != 2:
        raise SolverError(f"{name} must be a matrix, but has shape {values.shape}")
    factor = SparseFactor(values, name) if is_sparse else ArrayFactor(values, name)
    return chain_operator(factor)


def diagonal(vector: Any) -> Operator:
    """Make the diagonal matrix of a vector, or of a single row or column."""
    values = real_array(vector, "a diagonal")
    if values.ndim > 2 or (values.ndim == 2 and 1 not in values.shape):
        raise SolverError(f"a diagonal must be a vector, but has shape {values.shape}")
    entries = require_finite(values.astype(float).ravel(), "a diagonal")
    column = vector if has_images(vector) else None
    return chain_operator(DiagonalFactor(entries, column))


def identity(n: int) -> Operator:
    return Operator((n, n), [FactorProduct(1.0, ())])


def ones(n: int) -> Operator:
    """Make a column of ones."""
    return matrix(np.broadcast_to(_SHARED_ONE, (n, 1)))


def zeros(rows: int, columns: int) -> Operator:
    return Operator((rows, columns))


def kernel_matrix(kernel: Callable[..., Any], x: Any, z: Any = None) -> Operator:
    """Make the matrix k(x_i, z_j) of points given as rows, to be built when first needed. Without z, k(x_i, x_j)."""
    return new_rows(kernel, x, x, z)
