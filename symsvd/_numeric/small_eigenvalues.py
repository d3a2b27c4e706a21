"""The eigenvalues near 0 of a matrix whose rows differ greatly in size, as the scatter matrix of raw data does.

Beside the largest eigenvalue they are rounding errors. They are the largest of the reversed pencil B z = A z / lambda,
in which each unknown can have a separate unit.
"""

from __future__ import annotations

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, LARGEST_OUTPUT_ERROR, Array, units_of_diagonal

# An eigenvalue below this share of the largest has fewer than five digits.
_SMALLEST_RESOLVED = 10 * EPSILON / LARGEST_OUTPUT_ERROR
# A diagonal whose nonzero entries all exceed this share of the largest hides nothing.
_EVEN_DIAGONAL = 1e-6
# A matrix is symmetric if mirrored entries differ by at most these shares, of their size and of the largest entry.
_ASYMMETRY_BESIDE_ENTRY = 1e-12
_ASYMMETRY_BESIDE_LARGEST = 1e-14
# A value that exceeds the reversed pencil's largest by less than this share may be the same one.
_SAME_IN_BOTH_PENCILS = 1e-3


def hides_small_values(a: Array) -> bool:
    """Tell whether A has singular values that are lost beside its largest, but not once its diagonal is 1."""
    sizes = np.abs(a.diagonal())
    if sizes.min(initial=np.inf, where=sizes > 0) > _EVEN_DIAGONAL * sizes.max():
        return False
    units = units_of_diagonal(a)
    return _count_unresolved(a) > _count_unresolved(a / units / units[:, None])


def _count_unresolved(square: Array) -> int:
    values = scipy.linalg.svdvals(square)
    return int(np.count_nonzero(values < _SMALLEST_RESOLVED * values[0]))


def joined_with_small(values: Array, vectors: Array, a: Array, b: Array, rank: int | None) -> tuple[Array, Array]:
    """Replace the eigenpairs that were found near 0 by accurate ones. Return all, from the largest value down."""
    small_values, small_vectors = _smallest_pairs(a, b)
    beyond_small = (1 + _SAME_IN_BOTH_PENCILS) * np.abs(small_values).max()
    resolved = _SMALLEST_RESOLVED * np.abs(values).max(initial=0.0)
    is_large = np.abs(values) > max(beyond_small, resolved)
    joined = np.concatenate([small_values, values[is_large]])
    if len(joined) < np.linalg.matrix_rank(b):
        # Values that neither pencil resolves lie between the two groups, so only the first group can be used.
        count_before_gap = len(small_values) if joined.max() < 0 else np.count_nonzero(is_large)
        if not rank or rank > count_before_gap:
            raise _small_values_lost_error()
    order = np.argsort(-joined, kind="stable")
    return joined[order], np.hstack([small_vectors, vectors[:, is_large]])[:, order]


def _smallest_pairs(a: Array, b: Array) -> tuple[Array, Array]:
    """Find the eigenvalues that the reversed pencil resolves, from the nearest to 0 on, and their vectors.

    They are refused unless both matrices are symmetric, and A is definite.
    """
    units = units_of_diagonal(a)
    a, b = (square / units / units[:, None] for square in (a, b))
    if not _is_nearly_symmetric(a) or not _is_nearly_symmetric(b):
        raise _small_values_lost_error()
    sign = np.sign(a.trace())
    if not np.linalg.eigvalsh(sign * a)[0] > _SMALLEST_RESOLVED * len(a):
        raise _small_values_lost_error()
    reciprocals, vectors = scipy.linalg.eigh(b, sign * a)
    sizes = np.abs(reciprocals)
    order = np.argsort(-sizes)
    order = order[sizes[order] > _SMALLEST_RESOLVED * sizes.max()]
    return sign / reciprocals[order], vectors[:, order] / units[:, None]


def _is_nearly_symmetric(square: Array) -> bool:
    largest = np.abs(square).max()
    return np.allclose(square, square.T, rtol=_ASYMMETRY_BESIDE_ENTRY, atol=_ASYMMETRY_BESIDE_LARGEST * largest)


def _small_values_lost_error() -> SolverError:
    return SolverError("the small eigenvalues are lost in the rounding errors of the large ones; scale the data")
