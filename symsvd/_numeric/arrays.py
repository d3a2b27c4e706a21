"""Small tools for arrays: checks, slices and seeded probes."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
import os
import pathlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.linalg

from symsvd._errors import SolverError

Array = npt.NDArray[Any]
Index = slice | Array
EVERYTHING = slice(None)
EPSILON = sys.float_info.epsilon
# A solution is refused if its models could be wrong by more than this share of their values.
LARGEST_OUTPUT_ERROR = 1e-5
PANEL_ROWS = 128  # Rows handled at a time, so that temporaries stay in cache.


def real_array(values: Any, name: str) -> Array:
    """The values as a real array of their own dtype, without a copy."""
    if np.ma.is_masked(values):
        raise SolverError(f"{name} has masked entries")
    try:
        array = np.asarray(values)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise SolverError(f"{name} is not an array of real numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise SolverError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def precision_of(values: Any) -> float:
    """The relative error that each entry may have come with."""
    return max(EPSILON, float(np.finfo(values.dtype).eps)) if values.dtype.kind == "f" else EPSILON


def require_finite(values: Array, name: str) -> Array:
    if not np.isfinite(values).all():
        raise SolverError(f"{name} contains NaN or infinity")
    return values


def require_count(count: object, name: str) -> None:
    """None stands for a count that was not given."""
    if count is not None and (isinstance(count, bool) or not isinstance(count, numbers.Integral) or int(count) < 1):
        raise SolverError(f"{name} must be a positive whole number, not {count!r}")


def as_tolerance(given: Any) -> float | None:
    if given is not None and not (np.size(given) == 1 and 0 < real_array(given, "tol").item() < np.inf):
        raise SolverError(f"tol must be a positive number, not {given!r}")
    return None if given is None else float(np.asarray(given).item())


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def block_spans(sizes: Sequence[int]) -> list[slice]:
    return [slice(sum(sizes[:i]), sum(sizes[: i + 1])) for i in range(len(sizes))]


@functools.cache
def _multiplies_tiles_in_place() -> bool:
    """OpenBLAS repacks a matrix before multiplying, except a small one on a processor with AVX-512."""
    is_overridden = os.environ.get("OPENBLAS_CORETYPE", "").lower() in ("haswell", "zen")
    with contextlib.suppress(OSError):
        return not is_overridden and "avx512f" in pathlib.Path("/proc/cpuinfo").read_text()
    return False


def add_product(out: Array, values: Array, x: Array) -> None:
    """Add values @ x to `out`, reading the values in the order of memory."""
    transposed = values.strides[0] < values.strides[1]
    values, x = values.T if transposed else values, np.ascontiguousarray(x)
    if not 1 < x.shape[1] <= 15:
        out += values.T @ x if transposed else values @ x
    elif _multiplies_tiles_in_place():
        # For a few columns x, repacking would triple the time.
        _add_by_tiles(out, values, x, transposed)
    else:
        # Repacking is cheaper with the large matrix on the right.
        for rows in spans(len(values), max(4 * PANEL_ROWS, 2**16 // max(1, values.shape[1]))):
            if transposed:
                out += (x[rows].T @ values[rows]).T
            else:
                out[rows] += (x.T @ values[rows].T).T


def _add_by_tiles(out: Array, values: Array, x: Array, transposed: bool) -> None:
    for columns in spans(values.shape[1], 4096):
        for rows in spans(len(values), max(16, 2**15 // max(1, values.shape[1]))):
            if transposed:
                out[columns] += values[rows, columns].T @ x[rows]
            else:
                out[rows] += values[rows, columns] @ x[columns]


def probes(rows: int, columns: int) -> Array:
    """Gaussian columns, the same on every call."""
    return np.random.default_rng(0x5EED).standard_normal((rows, columns))


def magnitude(values: Array) -> float:
    """The Frobenius norm, safe from overflow and underflow."""
    return float(scipy.linalg.norm(np.ravel(values, order="K"), check_finite=False)) if np.size(values) else 0.0


def is_definite(symmetric: Array, is_strict: bool) -> bool:
    """Judged with its diagonal scaled to 1. Semidefinite allows for single precision, as kernels often have."""
    sizes = np.sqrt(np.abs(symmetric.diagonal()))
    if not sizes.any():
        return not (is_strict or symmetric.any())
    sizes[sizes <= (0.0 if is_strict else 1e-8 * sizes.max())] = sizes.max()
    scaled = symmetric / sizes / sizes[:, None]
    scaled.flat[:: len(scaled) + 1] += (-1e-14 if is_strict else 2e-7) * math.sqrt(len(scaled))
    try:
        np.linalg.cholesky(scaled)
    except np.linalg.LinAlgError:
        return False
    return True
