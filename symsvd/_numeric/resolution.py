"""Refuses eigenvalues that the rounding errors of a kernel matrix would decide.

A small residual does not show them: they solve a problem that differs from the given one only by rounding.
"""

from __future__ import annotations

import itertools

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, LARGEST_OUTPUT_ERROR, Array, magnitude, probes
from symsvd._numeric.pencil import NumericPencil

# What is dropped as a rounding error may be at most this share of the centred matrix.
_LARGEST_DROPPED = 1e-6


def require_ridge(pencil: NumericPencil) -> None:
    """Refuse a B whose diagonal term, which alone keeps it regular, is lost beside its kernel."""
    for at, row in enumerate(pencil.b):
        ridge = np.abs(row[at].ridge_column()).min()
        if 0 < ridge < max(EPSILON / LARGEST_OUTPUT_ERROR, 100 * pencil.precision) * row[at].scale:
            raise SolverError("the regularisation is lost in the rounding errors of the kernel; scale the data")


def require_resolved(pencil: NumericPencil, vectors: list[Array], is_complete: bool) -> None:
    """Where centring cancels most digits of a kernel, require that no solution is inaccurate or left out.

    `vectors` are the solutions that are wanted, and `is_complete` says whether those are all that were asked for.
    """
    for row, column in itertools.product(range(len(pencil.a)), repeat=2):
        block = pencil.a[row][column]
        if not block.terms or not _has_lost_its_digits(pencil, row, column):
            continue
        outputs = pencil.spaces[row].reduce(block @ pencil.spaces[column].lift(vectors[column]))
        errors = EPSILON * block.scale * np.linalg.norm(vectors[column], axis=0)
        accurate = int(np.cumprod(errors <= LARGEST_OUTPUT_ERROR * np.linalg.norm(outputs, axis=0)).sum())
        if accurate < len(errors) or not is_complete:
            advice = f", or ask for rank={accurate}" if accurate else ""
            raise SolverError(
                "the kernel matrix is nearly constant, so eigenvalues are lost in its rounding errors: "
                f"centre the data before the kernel is formed, or pass the features{advice}"
            )


def _has_lost_its_digits(pencil: NumericPencil, row: int, column: int) -> bool:
    block, rows, columns = pencil.a[row][column], pencil.spaces[row], pencil.spaces[column]
    if not rows.size or not columns.size or (rows.border is None and columns.border is None):
        return False
    image = rows.reduce(block @ columns.lift(probes(columns.size, 1)))
    return bool(pencil.longest * EPSILON * block.scale > _LARGEST_DROPPED * magnitude(image))
