"""The leading singular values of a sparse matrix by ARPACK, whose single vectors are cheapest there.

ARPACK can miss the copies of a repeated value. So what it found is deflated, and it is asked again.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse.linalg

from symsvd._numeric.arrays import Array, LinearMap
from symsvd._numeric.krylov import Eigenpairs
from symsvd._numeric.roots import dense_svd

_MOST_ARPACK_RESTARTS = 400
_ARPACK_TOLERANCE = 1e-11
_ROUGH_ARPACK_TOLERANCE = 1e-4
# A value was missed if it exceeds the least of those that were found by more than this share.
_MISSED_BY = 1e-9
# A square below this share of the largest has too few digits.
_SMALLEST_SQUARE = 1e-6


def arpack_singular(times: LinearMap, transposed: LinearMap, size: int, rank: int, scale: float) -> Eigenpairs | None:
    """Find the leading singular triplets of a matrix M with `size` columns, from the eigenvectors of M'M.

    Return None if ARPACK does not converge, or if the values are too small to be found from their squares.
    """
    random = np.random.default_rng(0)
    # The eigenvectors so far, as rows.
    deflated = np.empty((0, size))

    def squared(x: Array) -> Array:
        image = transposed(times(x.reshape(size, 1)) / scale)[:, 0] / scale
        if len(deflated):
            image = image - (deflated @ image) @ deflated
        return np.asarray(image)

    def leading(count: int, tolerance: float, start: Array) -> tuple[Array, Array]:
        operator = scipy.sparse.linalg.LinearOperator((size, size), squared, dtype=float)
        start = start - (deflated @ start) @ deflated
        values, vectors = scipy.sparse.linalg.eigsh(
            operator, count, which="LA", tol=tolerance, v0=start, maxiter=_MOST_ARPACK_RESTARTS
        )
        return values, vectors.T

    least_square = 0.0
    try:
        squares, deflated = leading(rank, _ARPACK_TOLERANCE, random.standard_normal(size))
        for _ in range(rank):
            least_square = np.sort(squares)[-rank]
            # A random start has as much of a missed copy as of anything, so a rough answer would show it.
            rough_squares, rough_vectors = leading(1, _ROUGH_ARPACK_TOLERANCE, random.standard_normal(size))
            if rough_squares[0] <= least_square * (1 + _MISSED_BY):
                break
            missed_square, missed_vector = leading(1, _ARPACK_TOLERANCE, rough_vectors[0])
            squares = np.append(squares, missed_square)
            deflated = np.vstack([deflated, missed_vector])
    except scipy.sparse.linalg.ArpackError:
        return None
    if not least_square > _SMALLEST_SQUARE * squares.max():
        return None
    basis = np.linalg.qr(deflated.T)[0]
    u, singular_values, rotation = dense_svd(times(basis))
    return Eigenpairs(singular_values[:rank], [u[:, :rank], basis @ rotation[:, :rank]])
