"""Refuses eigenvalues that the rounding errors of a kernel matrix would decide.

A small residual does not show them: they solve a problem that differs from the given one only by rounding.
"""

from __future__ import annotations

import itertools

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, LARGEST_OUTPUT_ERROR, Array, count_leading, magnitude, probes
from symsvd._numeric.pencil import NumericPencil

# What is dropped as a rounding error may be at most this share of the centred matrix.
_LARGEST_DROPPED = 1e-6
# A ridge must be this many times the rounding errors of its block.
_RIDGE_OVER_ROUNDING = 100


def require_ridge(pencil: NumericPencil) -> None:
    """Refuse a B whose diagonal term, which alone keeps it regular, is lost beside its kernel."""
    least_share = max(EPSILON / LARGEST_OUTPUT_ERROR, _RIDGE_OVER_ROUNDING * pencil.precision)
    for i, row in enumerate(pencil.b):
        ridge = np.abs(row[i].ridge_column()).min()
        if 0 < ridge < least_share * row[i].scale:
            raise SolverError("the regularisation is lost in the rounding errors of the kernel; scale the data")


def require_resolved(pencil: NumericPencil, vectors: list[Array], is_complete: bool) -> None:
    """Where centring cancels most digits of a kernel, require that no solution is inaccurate or left out.

    `vectors` are the solutions that are wanted, and `is_complete` says whether those are all that were asked for.
    """
    for i, j in itertools.product(range(len(pencil.a)), repeat=2):
        block = pencil.a[i][j]
        if not block.terms or not _has_lost_its_digits(pencil, i, j):
            continue
        output_sizes = np.linalg.norm(pencil.block_times(block, i, j, vectors[j]), axis=0)
        errors = EPSILON * block.scale * np.linalg.norm(vectors[j], axis=0)
        accurate_count = count_leading(errors <= LARGEST_OUTPUT_ERROR * output_sizes)
        if accurate_count < len(errors) or not is_complete:
            advice = f", or ask for rank={accurate_count}" if accurate_count else ""
            raise SolverError(
                "the kernel matrix is nearly constant, so eigenvalues are lost in its rounding errors: "
                f"centre the data before the kernel is formed, or pass the features{advice}"
            )


def _has_lost_its_digits(pencil: NumericPencil, i: int, j: int) -> bool:
    """Tell whether the borders leave so little of A's block (i, j) that its rounding errors matter."""
    rows, columns = pencil.spaces[i], pencil.spaces[j]
    if not rows.size or not columns.size or (rows.border is None and columns.border is None):
        return False
    block = pencil.a[i][j]
    image = pencil.block_times(block, i, j, probes(columns.size, 1))
    return bool(pencil.longest * EPSILON * block.scale > _LARGEST_DROPPED * magnitude(image))
