"""The eigenvalues near 0 of a matrix whose rows differ greatly in size, as the scatter matrix of raw data does.

Beside the largest eigenvalue they are rounding errors. They are the largest of the reversed pencil, in which each
unknown can have its own units.
"""

from __future__ import annotations

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, LARGEST_OUTPUT_ERROR, Array

# An eigenvalue below this share of the largest has fewer than five digits.
_RESOLVED = 10 * EPSILON / LARGEST_OUTPUT_ERROR


def hides_small_values(a: Array) -> bool:
    """Tell whether A has singular values that are lost beside its largest, but not once its diagonal is 1."""
    sizes = np.abs(a.diagonal())
    if sizes.min(initial=np.inf, where=sizes > 0) > 1e-6 * sizes.max():
        return False
    units = _units_of(a)
    return _count_unresolved(a) > _count_unresolved(a / units / units[:, None])


def _units_of(a: Array) -> Array:
    sizes = np.sqrt(np.abs(a.diagonal()))
    return np.where(sizes > 0, sizes, sizes.max())


def _count_unresolved(matrix: Array) -> int:
    values = scipy.linalg.svdvals(matrix)
    return int((values < _RESOLVED * values[0]).sum())


def smallest_pairs(a: Array, b: Array) -> tuple[Array, Array] | None:
    """Find the eigenpairs that the reversed pencil resolves, from the nearest to 0 on.

    Return None unless both matrices are symmetric, and A is definite.
    """
    units = _units_of(a)
    a, b = (matrix / units / units[:, None] for matrix in (a, b))
    if not all(np.allclose(matrix, matrix.T, rtol=1e-12, atol=1e-14 * np.abs(matrix).max()) for matrix in (a, b)):
        return None
    sign = np.sign(a.trace())
    if not np.linalg.eigvalsh(sign * a)[0] > _RESOLVED * len(a):
        return None
    reciprocals, vectors = scipy.linalg.eigh(b, sign * a)
    order = np.argsort(-np.abs(reciprocals))
    order = order[np.abs(reciprocals[order]) > _RESOLVED * np.abs(reciprocals).max()]
    return sign / reciprocals[order], vectors[:, order] / units[:, None]


def joined_with_small(values: Array, vectors: Array, a: Array, b: Array, rank: int | None) -> tuple[Array, Array]:
    """Replace the eigenpairs that were found near 0 by accurate ones. Return all, from the largest value down."""
    small = smallest_pairs(a, b)
    if small is None:
        raise _lost_in_rounding()
    small_values, small_vectors = small
    edge = np.abs(small_values).max()
    is_large = np.abs(values) > max((1 + 1e-3) * edge, _RESOLVED * np.abs(values).max(initial=0.0))
    values = np.concatenate([small_values, values[is_large]])
    order = np.argsort(-values, kind="stable")
    # Values that neither run resolves lie between the two groups.
    lacks_some = len(values) < np.linalg.matrix_rank(b)
    is_before_gap = order < len(small_values) if values.max() < 0 else order >= len(small_values)
    if lacks_some and not (rank and rank <= is_before_gap.sum()):
        raise _lost_in_rounding()
    return values[order], np.hstack([small_vectors, vectors[:, is_large]])[:, order]


def _lost_in_rounding() -> SolverError:
    return SolverError("the small eigenvalues are lost in the rounding errors of the large ones; scale the data")
