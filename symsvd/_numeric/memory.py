"""Refuses dense matrices that would not fit in memory."""

from __future__ import annotations

import math
import os

from symsvd._errors import SolverError
from symsvd._numeric.free_memory import free_memory

BYTES_PER_ENTRY = 8.0
_GIB = 2**30
# So many bytes are taken to be free, without asking the system.
_ALWAYS_FREE = 2**24


def available_memory() -> float:
    """Count the free bytes, or the fewer that SYMSVD_MEMORY_GIB allows: psutil does not see a container's limit."""
    setting = os.environ.get("SYMSVD_MEMORY_GIB") or "inf"
    try:
        allowed = float(setting) * _GIB
    except ValueError:
        allowed = math.nan
    if not allowed > 0:
        raise SolverError(f"SYMSVD_MEMORY_GIB must be a positive number, such as 4 or 0.5, and it is {setting!r}")
    return min(allowed, free_memory())


def fits_in_memory(rows: int, columns: int, copies: float = 1.0) -> bool:
    """Tell whether there is room for so many copies of a dense matrix."""
    needed = BYTES_PER_ENTRY * rows * columns * copies
    return needed <= _ALWAYS_FREE or needed <= available_memory()


def require_memory(rows: int, columns: int, copies: float = 1.0) -> None:
    """Refuse work that needs so many copies of a dense matrix, unless they fit."""
    if fits_in_memory(rows, columns, copies):
        return
    needed = BYTES_PER_ENTRY * rows * columns * copies
    raise SolverError(
        f"a dense {rows} x {columns} matrix needs {needed / _GIB:.3g} GiB of memory here, and "
        f"{available_memory() / _GIB:.3g} GiB is available; give explicit features or a LinearOperator, "
        "or approximate with nystrom="
    )
