"""A kernel's matrix on training points and new points, as an operator that computes it when asked."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import PANEL_ROWS, Array, Index, spans
from symsvd._numeric.distances import unit_rows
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
)
from symsvd._numeric.panels import CutAxis, EntryFunction, KernelFactor
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.user_kernels import require_independent_columns, require_independent_rows

# Points of many dimensions get taller panels: PANEL_ROWS more for every so many dimensions, up to a limit.
_DIMENSIONS_PER_PANEL = 64
_TALLEST_PANEL = 4 * PANEL_ROWS


def new_rows(kernel: Callable[..., Any], x_new: Any, x: Any, z: Any = None) -> Operator:
    """Make the matrix k(x_new, z), for a kernel that was trained on x and z. Without z, it was trained on x alone."""
    kernel = as_kernel(kernel)
    z = x if z is None else z
    if isinstance(kernel, UserKernel) and x_new is not x:
        require_independent_rows(kernel, finite_points(x, "x"), finite_points(z, "z"))
    return _kernel_operator(kernel, x_new, z, z)


def new_columns(kernel: Callable[..., Any], z_new: Any, x: Any, z: Any = None) -> Operator:
    """Make the matrix k(x, z_new). The rows of SNE and T stay divided by their sums over the training z."""
    kernel = as_kernel(kernel)
    z = x if z is None else z
    if isinstance(kernel, UserKernel) and z_new is not z:
        require_independent_columns(kernel, finite_points(x, "x"), finite_points(z, "z"))
    return _kernel_operator(kernel, x, z_new, z)


def _kernel_operator(kernel: Kernel, row_points: Any, column_points: Any, training_z: Any) -> Operator:
    """Make the kernel's matrix: a product of features if the kernel has few, and else a factor of its values."""
    kernel._require_numbers()
    # A subclass may compute something else, so a shortcut goes by the exact type.
    if type(kernel) is Linear:
        return _linear_kernel_operator(row_points, column_points)
    x = finite_points(row_points, "x", kernel)
    z = x if column_points is row_points else finite_points(column_points, "z", kernel)
    require_same_dimension(x, z)
    row_features = kernel._features(x)
    if row_features is not None:
        column_features = row_features if z is x else kernel._features(z)
        assert column_features is not None
        return chain_operator(row_features, column_features.T)
    if type(kernel) is Cosine:
        unit_x = unit_rows(x)
        return _linear_kernel_operator(unit_x, unit_x if z is x else unit_rows(z))
    return chain_operator(_kernel_factor(kernel, x, z, training_z, has_training_columns=column_points is training_z))


def _linear_kernel_operator(row_points: Any, column_points: Any) -> Operator:
    left = _points_as_factor(row_points, "x")
    right = _points_as_factor(column_points, "z")
    require_same_dimension(left, right)
    return chain_operator(left, right.T)


def _points_as_factor(points: Any, name: str) -> MatrixFactor:
    if scipy.sparse.issparse(points):
        return SparseFactor(points, name)
    return ArrayFactor(point_rows(points, name), name)


def _kernel_factor(kernel: Kernel, x: Array, z: Array, training_z: Any, has_training_columns: bool) -> KernelFactor:
    """Make the factor k(x, z), and tell it all that is known of the kernel."""
    shape = (x.shape[0], z.shape[0])
    name = f"the matrix of the kernel {kernel}"
    if isinstance(kernel, UserKernel):
        # A user's function may depend on all the points at once, so it gets them in one call.
        factor = KernelFactor(_user_kernel_entries(kernel, x, z), shape, name, panel_rows=len(x))
        factor.only_axis = CutAxis.ROWS if has_training_columns else CutAxis.COLUMNS
        return factor

    def evaluate(rows: Index, columns: Index) -> Array:
        return kernel._evaluate(x[rows], z[columns])

    entries: EntryFunction = evaluate
    if isinstance(kernel, RowNormalisedKernel):
        entries = _row_normalised_entries(kernel, x, z, training_z, has_training_columns)
    panel_rows = min(PANEL_ROWS * (1 + x.shape[1] // _DIMENSIONS_PER_PANEL), _TALLEST_PANEL)
    symmetric = kernel.symmetric and (x is z or (not any_sparse(x, z) and np.array_equal(x, z)))
    if type(kernel) not in (RBF, Polynomial):
        return KernelFactor(entries, shape, name, panel_rows, symmetric)
    is_semidefinite = symmetric and kernel._is_semidefinite()
    exponents = functools.partial(kernel._exponents, x, z)
    return KernelFactor(entries, shape, name, panel_rows, symmetric, is_semidefinite, exponents)


def _user_kernel_entries(kernel: UserKernel, x: Array, z: Array) -> EntryFunction:
    """Give the entries of a user's kernel. Before points are first left out, it is checked that this is harmless."""
    check_rows_once = functools.cache(lambda: require_independent_rows(kernel, x, z))
    check_columns_once = functools.cache(lambda: require_independent_columns(kernel, x, z))

    def evaluate(rows: Index, columns: Index) -> Array:
        if not _takes_all_points(rows, x):
            check_rows_once()
        if not _takes_all_points(columns, z):
            check_columns_once()
        return kernel._evaluate(x[rows], z[columns])

    return evaluate


def _row_normalised_entries(
    kernel: RowNormalisedKernel, x: Array, z: Array, training_z: Any, has_training_columns: bool
) -> EntryFunction:
    """Give the entries of a kernel whose rows are divided by their sums over the training z, whatever z is."""

    @functools.cache
    def log_sums() -> Array:
        training_points = finite_points(training_z, "z", kernel)
        sums = np.empty((x.shape[0], 1))
        for rows in spans(len(sums), PANEL_ROWS):
            logarithms = kernel._logarithms(x[rows], training_points)
            largest = logarithms.max(axis=1, keepdims=True)
            sums[rows] = largest + np.log(np.exp(logarithms - largest).sum(axis=1, keepdims=True))
        return sums

    def evaluate(rows: Index, columns: Index) -> Array:
        if has_training_columns and _takes_all_points(columns, z):
            return kernel._evaluate(x[rows], z[columns])
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(np.exp(kernel._logarithms(x[rows], z[columns]) - log_sums()[rows]))

    return evaluate


def _takes_all_points(index: Index, points: Array) -> bool:
    return isinstance(index, slice) and points[index].shape == points.shape
