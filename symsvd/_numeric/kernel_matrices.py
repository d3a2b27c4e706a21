"""A kernel's matrix on training points and new points, as an operator that computes it when asked."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import PANEL_ROWS, Array, Index, spans
from symsvd._numeric.factors import ArrayFactor, MatrixFactor, SparseFactor
from symsvd._numeric.kernels import (
    RBF,
    Cosine,
    Kernel,
    Linear,
    Polynomial,
    RowNormalisedKernel,
    UserKernel,
    any_sparse,
    as_kernel,
    finite_points,
    point_rows,
    require_same_dimension,
    unit_rows,
)
from symsvd._numeric.panels import KernelFactor
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.user_kernels import require_independent_rows


def new_rows(kernel: Callable[..., Any], x_new: Any, x: Any, z: Any = None) -> Operator:
    """The matrix k(x_new, z), for a kernel trained on x and z. Without z, it was trained on x alone."""
    kernel, z = as_kernel(kernel), x if z is None else z
    if isinstance(kernel, UserKernel) and x_new is not x:
        require_independent_rows(kernel, finite_points(x, "x"), finite_points(z, "z"))
    return _kernel_operator(kernel, x_new, z, z)


def new_columns(kernel: Callable[..., Any], z_new: Any, x: Any, z: Any = None) -> Operator:
    """The matrix k(x, z_new). The rows of SNE and T stay divided by their sums over the training z."""
    kernel, z = as_kernel(kernel), x if z is None else z
    if isinstance(kernel, UserKernel) and z_new is not z:
        _require_independent_columns(kernel, finite_points(x, "x"), finite_points(z, "z"))
    return _kernel_operator(kernel, x, z_new, z)


def _require_independent_columns(kernel: Kernel, x: Array, z: Array) -> None:
    require_independent_rows(lambda first, second: kernel(second, first).T, z, x)


def _kernel_operator(kernel: Kernel, row_points: Any, column_points: Any, training_z: Any) -> Operator:
    kernel._require_numbers()
    # A subclass may compute something else, so a shortcut goes by the exact type.
    if type(kernel) is Linear:
        left, right = _feature_factor(row_points, "x"), _feature_factor(column_points, "z")
        require_same_dimension(left, right)
        return chain_operator(left, right.T)
    x = finite_points(row_points, "x", kernel)
    z = x if column_points is row_points else finite_points(column_points, "z", kernel)
    require_same_dimension(x, z)
    if features := kernel._features(x):
        return chain_operator(features, (features if z is x else kernel._features(z) or features).T)
    if type(kernel) is Cosine:
        return _kernel_operator(Linear(), unit := unit_rows(x), unit if z is x else unit_rows(z), None)

    @functools.cache
    def log_sums(kernel: RowNormalisedKernel) -> Array:
        training, sums = finite_points(training_z, "z", kernel), np.empty((x.shape[0], 1))
        for rows in spans(len(sums), PANEL_ROWS):
            logarithms = kernel._logarithms(x[rows], training)
            top = logarithms.max(axis=1, keepdims=True)
            sums[rows] = top + np.log(np.exp(logarithms - top).sum(axis=1, keepdims=True))
        return sums

    @functools.cache
    def require_free_axis(axis: int) -> None:
        (_require_independent_columns if axis else require_independent_rows)(kernel, x, z)

    def evaluate(rows: Index, columns: Index) -> Array:
        if isinstance(kernel, UserKernel) and not _is_all(rows, x):
            require_free_axis(0)
        if isinstance(kernel, UserKernel) and not _is_all(columns, z):
            require_free_axis(1)
        whole_rows = column_points is training_z and isinstance(columns, slice) and z[columns].shape == z.shape
        if isinstance(kernel, RowNormalisedKernel) and not whole_rows:
            with np.errstate(over="ignore", invalid="ignore"):
                return np.asarray(np.exp(kernel._logarithms(x[rows], z[columns]) - log_sums(kernel)[rows]))
        return kernel._evaluate(x[rows], z[columns])

    # A user's function may depend on all the points at once, so it gets them in one call.
    panel_rows = len(x) if isinstance(kernel, UserKernel) else PANEL_ROWS * min(1 + x.shape[1] // 64, 4)
    symmetric = kernel.symmetric and (x is z or (not any_sparse(x, z) and np.array_equal(x, z)))
    name = f"the matrix of the kernel {kernel}"
    is_built_in = type(kernel) in (RBF, Polynomial)
    is_semidefinite = symmetric and is_built_in and kernel._is_semidefinite()
    exponents = functools.partial(kernel._exponents, x, z) if is_built_in else None
    factor = KernelFactor(evaluate, (x.shape[0], z.shape[0]), name, panel_rows, symmetric, is_semidefinite, exponents)
    if isinstance(kernel, UserKernel):
        factor.only_axis = int(column_points is not training_z)
    return chain_operator(factor)


def _is_all(index: Index, points: Array) -> bool:
    return isinstance(index, slice) and len(points[index]) == len(points)


def _feature_factor(points: Any, name: str) -> MatrixFactor:
    if scipy.sparse.issparse(points):
        return SparseFactor(points, name)
    return ArrayFactor(point_rows(points, name), name)
