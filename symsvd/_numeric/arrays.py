"""Small tools for arrays: checks, slices, sizes, products and seeded probes."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
import os
import pathlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.linalg

from symsvd._errors import SolverError

Array = npt.NDArray[Any]
Index = slice | Array
# A function that multiplies columns by a matrix, or by its inverse.
LinearMap = Callable[[Array], Array]
EVERYTHING = slice(None)
EPSILON = sys.float_info.epsilon
# A solution is refused if its models could be wrong by more than this share of their values.
LARGEST_OUTPUT_ERROR = 1e-5
# Rows or columns whose sizes differ by more than this factor are graded: the small ones need special care.
GRADED_RATIO = 1e3
# So many rows, or entries, are handled at a time, so that temporaries stay in cache.
PANEL_ROWS = 128
PANEL_ENTRIES = 2**16

# Up to so many columns, BLAS spends more time on repacking a matrix than on multiplying by it.
_FEW_COLUMNS = 15
_BLAS_TILE_ENTRIES = 2**15
_BLAS_TILE_COLUMNS = 4096
_FEWEST_BLAS_TILE_ROWS = 16
_PROBE_SEED = 0x5EED

# A test for definiteness adds one of these to a unit diagonal, times the root of the number of rows.
_DEFINITE_SHIFT = -1e-14
_SEMIDEFINITE_SHIFT = 2e-7
# In a semidefinite matrix, a row whose unit is below this share of the largest may be all rounding errors.
_NEGLIGIBLE_UNIT = 1e-8


def real_array(values: Any, name: str) -> Array:
    """View the values as a real array, without a copy or a change of dtype. Messages call them `name`."""
    if np.ma.is_masked(values):
        raise SolverError(f"{name} has masked entries")
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise SolverError(f"{name} is not an array of real numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise SolverError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def precision_of(values: Any) -> float:
    """Give the relative error that each entry may have come with, judging by its dtype."""
    if values.dtype.kind != "f":
        return EPSILON
    return max(EPSILON, float(np.finfo(values.dtype).eps))


def require_finite(values: Array, name: str) -> Array:
    """Refuse NaN and infinity, and hand the values back."""
    if not np.isfinite(values).all():
        raise SolverError(f"{name} contains NaN or infinity")
    return values


def require_count(count: object, name: str) -> None:
    """Refuse anything but a positive whole number, or None for a count that was not given."""
    if count is None:
        return
    if isinstance(count, bool) or not isinstance(count, numbers.Integral) or int(count) < 1:
        raise SolverError(f"{name} must be a positive whole number, not {count!r}")


def as_tolerance(given: Any) -> float | None:
    """Read the argument `tol`, which is a positive number or None."""
    if given is None:
        return None
    if np.size(given) != 1 or not 0 < real_array(given, "tol").item() < np.inf:
        raise SolverError(f"tol must be a positive number, not {given!r}")
    return float(np.asarray(given).item())


def spans(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into slices of `step` positions. The last may be shorter."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def row_spans(shape: Sequence[int], entries: int, fewest_rows: int) -> list[slice]:
    """Cut the rows of a matrix into slices that hold about so many entries."""
    height, width = shape
    return spans(height, max(fewest_rows, entries // max(1, width)))


def block_spans(sizes: Sequence[int]) -> list[slice]:
    """Give the slice of each block, where blocks of these sizes follow each other."""
    return [slice(sum(sizes[:i]), sum(sizes[: i + 1])) for i in range(len(sizes))]


def add_product(out: Array, values: Array, x: Array) -> None:
    """Add `values @ x` to `out`, reading the values in the order of memory."""
    transposed = values.strides[0] < values.strides[1]
    by_rows = values.T if transposed else values
    x = np.ascontiguousarray(x)
    if not 1 < x.shape[1] <= _FEW_COLUMNS:
        out += values @ x
    elif _multiplies_tiles_in_place():
        _add_by_tiles(out, by_rows, x, transposed)
    else:
        _add_by_panels(out, by_rows, x, transposed)


@functools.cache
def _multiplies_tiles_in_place() -> bool:
    """Tell whether the processor has AVX-512. Only there does OpenBLAS multiply a small matrix without repacking it."""
    if os.environ.get("OPENBLAS_CORETYPE", "").lower() in ("haswell", "zen"):
        return False
    with contextlib.suppress(OSError):
        return "avx512f" in pathlib.Path("/proc/cpuinfo").read_text()
    return False


def _add_by_tiles(out: Array, values: Array, x: Array, transposed: bool) -> None:
    """Add the product in tiles that are too small to be repacked. Repacking would triple the time."""
    for columns in spans(values.shape[1], _BLAS_TILE_COLUMNS):
        for rows in row_spans(values.shape, _BLAS_TILE_ENTRIES, _FEWEST_BLAS_TILE_ROWS):
            if transposed:
                out[columns] += values[rows, columns].T @ x[rows]
            else:
                out[rows] += values[rows, columns] @ x[columns]


def _add_by_panels(out: Array, values: Array, x: Array, transposed: bool) -> None:
    """Add the product with the large matrix on the right, where repacking it is cheaper."""
    for rows in row_spans(values.shape, PANEL_ENTRIES, 4 * PANEL_ROWS):
        if transposed:
            out += (x[rows].T @ values[rows]).T
        else:
            out[rows] += (x.T @ values[rows].T).T


def probes(rows: int, columns: int) -> Array:
    """Draw Gaussian columns, the same on every call."""
    return np.random.default_rng(_PROBE_SEED).standard_normal((rows, columns))


def magnitude(values: Array) -> float:
    """Compute the Frobenius norm, safe from overflow and underflow."""
    if not np.size(values):
        return 0.0
    return float(scipy.linalg.norm(np.ravel(values, order="K"), check_finite=False))


def column_lengths_or_one(columns: Array) -> Array:
    """Compute the length of each column, to divide it by. A column of zeros gets 1."""
    return np.array([magnitude(column) or 1.0 for column in columns.T])


def column_peaks_or_one(columns: Array) -> Array:
    """Find the largest absolute entry of each column, to divide it by. A column of zeros gets 1."""
    return np.where(columns.any(axis=0), np.abs(columns).max(axis=0), 1.0)


def positive_or(sizes: Array, fallback: float) -> Array:
    """Replace the sizes that are not positive, so that all can be divided by."""
    return np.where(sizes > 0, sizes, fallback)


def units_of_diagonal(square: Array, negligible: float = 0.0) -> Array:
    """Find what to divide the rows and the columns by, so that the diagonal becomes 1 or -1.

    A unit that is at most the share `negligible` of the largest is replaced by the largest.
    """
    units: Array = np.sqrt(np.abs(square.diagonal()))
    units[units <= negligible * units.max()] = units.max()
    return units


def count_leading(conditions: Array) -> int:
    """Count the conditions that hold before the first that fails."""
    return int(np.count_nonzero(np.logical_and.accumulate(conditions)))


def is_definite(symmetric: Array, is_strict: bool) -> bool:
    """Tell whether the matrix is positive definite, or semidefinite, by Cholesky with its diagonal scaled to 1.

    The test for semidefinite allows for the errors of single precision, which kernels often have.
    """
    if not symmetric.diagonal().any():
        return not is_strict and not symmetric.any()
    units = units_of_diagonal(symmetric, 0.0 if is_strict else _NEGLIGIBLE_UNIT)
    scaled = symmetric / units / units[:, None]
    shift = _DEFINITE_SHIFT if is_strict else _SEMIDEFINITE_SHIFT
    scaled.flat[:: len(scaled) + 1] += shift * math.sqrt(len(scaled))
    try:
        np.linalg.cholesky(scaled)
    except np.linalg.LinAlgError:
        return False
    return True
