"""Small tools for arrays: checks, slices, seeded probes and the memory guard."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import pathlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from symsvd._errors import SolverError

Array = npt.NDArray[Any]
Index = slice | Array
EVERYTHING = slice(None)
EPSILON = sys.float_info.epsilon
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


def require_finite(values: Array, name: str) -> Array:
    if not np.isfinite(values).all():
        raise SolverError(f"{name} contains NaN or infinity")
    return values


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def block_spans(sizes: Sequence[int]) -> list[slice]:
    return [slice(sum(sizes[:i]), sum(sizes[: i + 1])) for i in range(len(sizes))]


@functools.cache
def _multiplies_tiles_in_place() -> bool:
    """OpenBLAS repacks a matrix before multiplying, except a small one on a processor with AVX-512."""
    with contextlib.suppress(OSError):
        return "avx512f" in pathlib.Path("/proc/cpuinfo").read_text()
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
        for rows in spans(len(values), max(PANEL_ROWS, 2**16 // max(1, values.shape[1]))):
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
    largest = float(np.abs(values).max(initial=0.0))
    return largest * float(np.linalg.norm(values / largest)) if largest else 0.0


def _proc_bytes(path: str, label: str) -> float:
    """The number after `label` in a file of the Linux kernel; NaN where there is none."""
    with contextlib.suppress(OSError, ValueError, IndexError):
        words = pathlib.Path(path).read_text().split()
        at = words.index(label) + 1 if label else 0
        return int(words[at]) * (1024 if words[at + 1 : at + 2] == ["kB"] else 1)
    return math.nan


def _cgroup_headrooms() -> list[float]:
    groups = [pathlib.PurePosixPath("/")]
    with contextlib.suppress(OSError):
        for line in pathlib.Path("/proc/self/cgroup").read_text().splitlines():
            own = pathlib.PurePosixPath(line.split(":", 2)[-1])
            groups += [own, *own.parents]
    layouts = [
        ("/sys/fs/cgroup", "max", "current", "inactive_file"),
        ("/sys/fs/cgroup/memory", "limit_in_bytes", "usage_in_bytes", "total_inactive_file"),
    ]
    return [
        _proc_bytes(f"{root}{group}/memory.{limit}", "")
        - _proc_bytes(f"{root}{group}/memory.{used}", "")
        + _proc_bytes(f"{root}{group}/memory.stat", reclaimable)
        for group in set(groups)
        for root, limit, used, reclaimable in layouts
    ]


def available_memory() -> float:
    """Bytes that this process may still allocate, as far as the system tells."""
    limits = [_proc_bytes("/proc/meminfo", "MemAvailable:"), *_cgroup_headrooms()]
    if sys.platform != "win32":
        import resource  # Not on Windows.

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
        if address_space != resource.RLIM_INFINITY:
            limits += [address_space, address_space - _proc_bytes("/proc/self/status", "VmSize:")]
    return min((limit for limit in limits if not math.isnan(limit)), default=math.inf)


def require_memory(rows: int, columns: int, copies: float = 1.0) -> None:
    """Refuse work that needs so many copies of a dense matrix, unless they fit."""
    needed = 8.0 * rows * columns * copies
    if needed > 2**24 and needed > (available := available_memory()):
        raise SolverError(
            f"a dense {rows} x {columns} matrix needs {needed / 2**30:.3g} GiB of memory here, and "
            f"{available / 2**30:.3g} GiB is available; give explicit features or a LinearOperator, "
            "or approximate an eigenvalue problem with nystrom="
        )
