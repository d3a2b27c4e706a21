"""The constructors of operators."""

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

_SHARED_ONE = np.ones(1)  # Every column of ones is a view of it, so they are known to be the same.


def matrix(a: Any, name: str = "K") -> Operator:
    """An array, memory map, sparse matrix or LinearOperator, uncopied. Messages call it `name`."""
    if isinstance(a, Operator):
        return a
    if isinstance(a, scipy.sparse.linalg.LinearOperator):
        return chain_operator(ImplicitFactor(a, name))
    is_sparse = bool(scipy.sparse.issparse(a))
    a = a if is_sparse else real_array(a, name)
    if len(a.shape) != 2:
        raise SolverError(f"{name} must be a matrix, but has shape {a.shape}")
    return chain_operator(SparseFactor(a, name) if is_sparse else ArrayFactor(a, name))


def diagonal(v: Any) -> Operator:
    """The diagonal matrix of a vector, or of a single row or column."""
    values = real_array(v, "a diagonal")
    if values.ndim > 2 or (values.ndim == 2 and 1 not in values.shape):
        raise SolverError(f"a diagonal must be a vector, but has shape {values.shape}")
    entries = require_finite(values.astype(float).ravel(), "a diagonal")
    return chain_operator(DiagonalFactor(entries, v if has_images(v) else None))


def identity(n: int) -> Operator:
    return Operator((n, n), [FactorProduct(1.0, ())])


def ones(n: int) -> Operator:
    return matrix(np.broadcast_to(_SHARED_ONE, (n, 1)))


def zeros(r: int, c: int) -> Operator:
    return Operator((r, c))


def kernel_matrix(kernel: Callable[..., Any], x: Any, z: Any = None) -> Operator:
    """The matrix k(x_i, z_j) of points given as rows, built when first needed. Without z, k(x_i, x_j)."""
    return new_rows(kernel, x, x, z)
