"""Nyström's approximation as a kernel: the inner product of features that come from a few landmarks."""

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
from symsvd._numeric.panels import stream
from symsvd._numeric.products import Operator

# A landmark that adds less than this part of the largest variance is left out.
_REDUNDANT = 1e-11


def sampled(count: int, samples: int, random: np.random.Generator) -> Array:
    return np.sort(random.choice(count, min(samples, count), replace=False))


def pivoted_root(gram: Array) -> tuple[Array, Array]:
    """The rows of a semidefinite matrix that span the others, and their Cholesky factor."""
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(gram, tol=_REDUNDANT * gram.diagonal().max(), lower=True)
    return order[:rank] - 1, np.asfortranarray(np.tril(factor[:rank, :rank]))


def divided_by(triangle: Array, rows: Array) -> Array:
    """The rows times the transposed inverse of a lower triangle."""
    return np.asarray(scipy.linalg.blas.dtrsm(1.0, triangle, rows.T, lower=True).T)


class LandmarkFeatures(MatrixFactor):
    """They are computed anew in each pass, and never stored."""

    def __init__(self, similarities: Operator, triangle: Array) -> None:
        self._similarities, self._triangle, self.shape = similarities, triangle, similarities.shape
        stream(similarities)

    def times(self, x: Array, transposed: bool = False) -> Array:
        solve = functools.partial(scipy.linalg.solve_triangular, self._triangle, lower=True, check_finite=False)
        return np.asarray(solve(self._similarities.T @ x) if transposed else self._similarities @ solve(x, trans=1))

    def entries(self, rows: Index, columns: Index) -> Array:
        return divided_by(self._triangle, self._similarities.entries(rows, EVERYTHING))[:, columns]


class NystromKernel(Kernel):
    """The part of a semidefinite kernel that its values at the landmarks explain."""

    def __init__(self, exact: Kernel, landmarks: Any) -> None:
        self.exact, self.landmarks = exact, landmarks

    @classmethod
    def of(cls, exact: Kernel, points: Any, samples: int) -> NystromKernel:
        chosen = points[sampled(points.shape[0], samples, np.random.default_rng(0))]
        require_memory(chosen.shape[0], chosen.shape[0], copies=5)
        gram = exact(chosen, chosen)
        kept, triangle = pivoted_root(gram)
        trial = np.arange(0, len(gram), max(1, len(gram) // 64))
        features = divided_by(triangle, gram[np.ix_(trial, kept)]) if len(kept) else gram[trial, :0]
        if not len(kept) or np.abs(features @ features.T - gram[np.ix_(trial, trial)]).max() > 1e-6 * gram.max():
            raise SolverError(
                f"nystrom= needs a positive semidefinite kernel here, and {exact} is none on these points"
            )
        kernel = cls(exact, chosen[kept])
        kernel.triangle = triangle
        return kernel

    def __getstate__(self) -> dict[str, Any]:
        return {"exact": self.exact, "landmarks": self.landmarks}

    def __str__(self) -> str:
        return f"{self.exact} on {self.landmarks.shape[0]} landmarks"

    @functools.cached_property
    def triangle(self) -> Array:
        return np.asfortranarray(np.linalg.cholesky(self.exact(self.landmarks, self.landmarks)))

    def _features(self, points: Any) -> MatrixFactor:
        return LandmarkFeatures(new_rows(self.exact, points, self.landmarks), self.triangle)

    def _evaluate(self, x: Array, z: Array) -> Array:
        first, second = (self._features(own).entries(EVERYTHING, EVERYTHING) for own in (x, z))
        return np.asarray(first @ second.T)
