"""Checks one passed value against its declaration, and gives it the form in which a run keeps it."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from symsvd._checker.spaces import ONE
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, magnitude, probes, real_array, require_finite
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.operators import diagonal, matrix
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.algebra import densified
from symsvd._numeric.runtime.plan import Form, Known

# Kernel matrices are often stored in single precision.
_AGREEMENT_OF_KERNELS = 1e-5
_AGREEMENT_UP_TO_ROUNDING = 1e-14
# A larger matrix is not read entry by entry here.
_MOST_CHECKED_ENTRIES = 1e6


def checked_table(value: Any, known: Known, label: str) -> Any:
    """Return a passed value with two axes. Messages call it `label`.

    A sparse matrix or a LinearOperator stays one, where the declared form allows that.
    """
    is_sparse = scipy.sparse.issparse(value)
    is_implicit = is_sparse or isinstance(value, scipy.sparse.linalg.LinearOperator)
    if known.form is Form.POINTS and np.ndim(value) == 2 and is_sparse:
        table = compressed_rows(value)
    elif is_implicit and known.form in (Form.MATRIX, Form.SYMMETRIC, Form.ROWS):
        table = value
    elif known.form in (Form.SCALAR, Form.SIZE, Form.VECTOR, Form.DIAGONAL):
        table = _checked_line(real_array(densified(value), label), known, label)
    else:
        table = _checked_matrix(real_array(densified(value), label), known, label)
    if 0 in table.shape:
        raise SolverError(f"{label} is empty: it has shape {table.shape}")
    return table


def _checked_line(values: Array, known: Known, label: str) -> Array:
    """Make a row or a column of a number, a vector, or the entries of a diagonal matrix."""
    shape = values.shape
    if known.form is Form.DIAGONAL and _is_diagonal_square(values):
        values = values.diagonal()
    is_line = values.ndim <= 1 or (values.ndim == 2 and 1 in shape)
    if known.form in (Form.SCALAR, Form.SIZE):
        if not is_line or values.size != 1:
            raise SolverError(f"{label} must be one number, but has shape {shape}")
    elif not is_line or values.ndim == 0:
        raise SolverError(f"{label} must be a 1-D array, but has shape {shape}")
    line_shape = (1, -1) if known.rows == ONE else (-1, 1)
    return require_finite(values.astype(float).reshape(line_shape), label)


def _is_diagonal_square(values: Array) -> bool:
    is_square = values.ndim == 2 and values.shape[0] == values.shape[1] > 1
    return is_square and np.array_equal(values, np.diag(values.diagonal()))


def _checked_matrix(values: Array, known: Known, label: str) -> Array:
    if values.ndim == 1 and known.form in (Form.POINTS, Form.ROWS):
        values = values[:, None]
    if values.ndim != 2:
        raise SolverError(f"{label} must be a 2-D array, but has shape {values.shape}")
    if isinstance(values, np.memmap) or values.size > _MOST_CHECKED_ENTRIES:
        return values
    return require_finite(values, label)


def checked_size(number: float, label: str) -> int:
    if number < 1 or number != int(number):
        raise SolverError(f"{label} is a size, so it must be a positive whole number")
    return int(number)


def checked_operator(table: Any, form: Form, label: str) -> Operator:
    """Wrap a checked table as formulas take it. Refuse one that is declared symmetric and is not."""
    if form is Form.DIAGONAL:
        return diagonal(table)
    operator = matrix(table, label)
    if form is not Form.SYMMETRIC:
        return operator
    if not is_nearly_symmetric(table, operator):
        raise SolverError(f"{label} must be symmetric, and it is not")
    if operators_agree(operator, operator.T, _AGREEMENT_UP_TO_ROUNDING):
        return operator
    # What passes as symmetric here must be so for the routes.
    return matrix((table + table.T) / 2, label)


def is_nearly_symmetric(table: Any, operator: Operator) -> bool:
    """Tell whether a matrix, which is given in both forms, is symmetric up to the errors of single precision."""
    if not isinstance(table, np.ndarray) or table.size > _MOST_CHECKED_ENTRIES:
        return operators_agree(operator, operator.T)
    entries = table.astype(float)
    sizes = np.abs(entries)
    row_scales = np.sqrt(sizes.diagonal())
    allowed = (
        _AGREEMENT_OF_KERNELS * (sizes + np.outer(row_scales, row_scales)) + _AGREEMENT_UP_TO_ROUNDING * sizes.max()
    )
    return bool(np.all(np.abs(entries - entries.T) <= allowed))


def operators_agree(first: Operator, second: Operator, tolerance: float = _AGREEMENT_OF_KERNELS) -> bool:
    """Compare two matrices on one random vector. One that cannot be applied, for lack of a transpose, passes."""
    probe = probes(first.shape[1], 1)
    try:
        first_image = first @ probe
        second_image = second @ probe
    except NotImplementedError:
        return True
    return magnitude(first_image - second_image) <= tolerance * magnitude(first_image)
