"""Nyström's approximation as a kernel: the inner product of features that come from a few landmarks.

Landmarks are a sample of the training points. With L L' as their kernel matrix, the features of a point x are
inv(L) k(landmarks, x).
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EVERYTHING, Array, Index
from symsvd._numeric.factors import MatrixFactor
from symsvd._numeric.kernel_matrices import new_rows
from symsvd._numeric.kernels import Kernel
from symsvd._numeric.memory import require_memory
from symsvd._numeric.panels import stream_kernel_matrices
from symsvd._numeric.products import Operator

# A landmark that adds less than this part of the largest variance is left out.
_REDUNDANT_LANDMARK = 1e-11
# On about so many landmarks, the features must give the kernel's values back to this share of the largest.
_TESTED_LANDMARKS = 64
_LARGEST_ERROR_AT_LANDMARKS = 1e-6


def sampled_positions(count: int, samples: int, random: np.random.Generator) -> Array:
    """Draw up to `samples` different positions among `count`, in ascending order."""
    return np.sort(random.choice(count, min(samples, count), replace=False))


def pivoted_root(gram: Array) -> tuple[Array, Array]:
    """Find rows of a semidefinite matrix that span the others. Return their positions and their Cholesky factor."""
    tolerance = _REDUNDANT_LANDMARK * gram.diagonal().max()
    factor, pivots, rank, _ = scipy.linalg.lapack.dpstrf(gram, tol=tolerance, lower=True)
    # LAPACK counts from 1.
    positions = pivots[:rank] - 1
    return positions, np.asfortranarray(np.tril(factor[:rank, :rank]))


def divided_by_triangle(triangle: Array, rows: Array) -> Array:
    """Multiply the rows by the transposed inverse of a lower triangle."""
    return np.asarray(scipy.linalg.blas.dtrsm(1.0, triangle, rows.T, lower=True).T)


class LandmarkFeatures(MatrixFactor):
    """The features of some points, from their kernel values at the landmarks. They are computed anew in each pass."""

    def __init__(self, similarities: Operator, triangle: Array) -> None:
        self.shape = similarities.shape
        self._similarities = similarities
        self._triangle = triangle
        stream_kernel_matrices(similarities)

    def times(self, x: Array, transposed: bool = False) -> Array:
        solve = functools.partial(scipy.linalg.solve_triangular, self._triangle, lower=True, check_finite=False)
        if transposed:
            return np.asarray(solve(self._similarities.T @ x))
        return np.asarray(self._similarities @ solve(x, trans=1))

    def entries(self, rows: Index, columns: Index) -> Array:
        return divided_by_triangle(self._triangle, self._similarities.entries(rows, EVERYTHING))[:, columns]


class NystromKernel(Kernel):
    """The part of a semidefinite kernel that its values at the landmarks explain."""

    def __init__(self, exact: Kernel, landmarks: Any) -> None:
        self.exact = exact
        self.landmarks = landmarks

    @classmethod
    def of(cls, exact: Kernel, points: Any, samples: int) -> NystromKernel:
        """Sample landmarks among the points, and keep those that add something to the others."""
        candidates = points[sampled_positions(points.shape[0], samples, np.random.default_rng(0))]
        require_memory(candidates.shape[0], candidates.shape[0], copies=5)
        gram = exact(candidates, candidates)
        kept, triangle = pivoted_root(gram)
        if not len(kept) or _fails_at_landmarks(gram, kept, triangle):
            raise SolverError(
                f"nystrom= needs a positive semidefinite kernel here, and {exact} is none on these points"
            )
        kernel = cls(exact, candidates[kept])
        kernel.triangle = triangle
        return kernel

    def __getstate__(self) -> dict[str, Any]:
        """Leave the triangle out of a pickle. It is computed again when it is needed."""
        return {"exact": self.exact, "landmarks": self.landmarks}

    def __str__(self) -> str:
        return f"{self.exact} on {self.landmarks.shape[0]} landmarks"

    @functools.cached_property
    def triangle(self) -> Array:
        """Compute the Cholesky factor of the landmarks' kernel matrix."""
        return np.asfortranarray(np.linalg.cholesky(self.exact(self.landmarks, self.landmarks)))

    def _features(self, points: Any) -> MatrixFactor:
        return LandmarkFeatures(new_rows(self.exact, points, self.landmarks), self.triangle)

    def _evaluate(self, x: Array, z: Array) -> Array:
        row_features = self._features(x).entries(EVERYTHING, EVERYTHING)
        column_features = self._features(z).entries(EVERYTHING, EVERYTHING)
        return np.asarray(row_features @ column_features.T)


def _fails_at_landmarks(gram: Array, kept: Array, triangle: Array) -> bool:
    """Tell whether the features miss the kernel's values on a sample of the matrix, as they do if it is indefinite."""
    tested = np.arange(0, len(gram), max(1, len(gram) // _TESTED_LANDMARKS))
    features = divided_by_triangle(triangle, gram[np.ix_(tested, kept)])
    error = np.abs(features @ features.T - gram[np.ix_(tested, tested)]).max()
    return bool(error > _LARGEST_ERROR_AT_LANDMARKS * gram.max())
