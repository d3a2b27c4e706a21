"""Dense pencils with no structure, by the QZ algorithm.

Rounding scatters a defective zero or infinite eigenvalue to about the square root of the precision, where
no threshold could tell it from a true one. So those are deflated by rank decisions before QZ sees them.

The matrices have norms near 1 here, and a singular value of at most `noise` counts as 0.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, LARGEST_OUTPUT_ERROR, Array, probes

# How far rounding may move the copies of a defective eigenvalue, and those of any other, relative to its size.
_DEFECTIVE_SCATTER = 1e-3
_SEMISIMPLE_SCATTER = 1e-6
# Once copies are merged, an eigenvalue is real if its imaginary part is at most this share of it.
_IMAGINARY_ROUNDING = 1e-10
# Two unit vectors are parallel if their inner product is above this.
_PARALLEL_OVERLAP = 1 - 1e-6
# Unit vectors with a singular value below this depend on each other.
DEPENDENT_EIGENVECTORS = 1e-4
# If B's condition number is below this, the much faster QR algorithm on inv(B) A is as accurate as QZ.
_WORST_INVERTED_CONDITION = 1e3
# Eigenvalues are confirmed in groups, which end where the next value is this many times smaller.
_WIDE_SPECTRAL_GAP = 1e3
# A value of up to this many times a group's largest is comparable to the group.
_COMPARABLE_EIGENVALUE = 10


class TooSensitive(SolverError):
    """Rounding errors decide an eigenvalue that was asked for."""


class _DeflationStep(NamedTuple):
    """What is needed to undo the removal of B's null space from a pencil."""

    # A basis of the directions that were kept.
    kept: Array
    # Solves the removed equations for the part of a vector that lies in the null space.
    solve_null: Array
    # The removed equations, on the directions that were kept.
    removed_a: Array
    removed_b: Array


def general_pairs(a: Array, b: Array, noise: float, rank: int | None) -> tuple[Array, Array]:
    """Find the real, finite, nonzero eigenvalues in descending order, and their vectors.

    The first `rank` of them are refused if rounding errors decide them.
    """
    # Directions that both matrices annihilate, on both sides, are indeterminate and decouple from the rest.
    columns, _ = _row_and_null_space(np.vstack([a, b]), noise)
    rows, _ = _row_and_null_space(np.hstack([a, b]).T, noise)
    if rows.shape != columns.shape or not rows.size:
        raise _singular_pencil_error()
    if columns.shape[1] < len(a):
        a, b = rows.T @ a @ columns, rows.T @ b @ columns
    else:
        columns = np.eye(len(a))
    small_a, small_b, infinite_steps = _deflate_infinite(a, b, noise)
    # The zero eigenvalues are the infinite ones of the reversed pencil.
    small_b, small_a, zero_steps = _deflate_infinite(small_b, small_a, noise)
    if not len(small_a):
        return np.empty(0), np.empty((len(columns), 0))
    values, vectors = _real_eigenpairs(small_a, small_b, noise)
    vectors = _undo_deflation(zero_steps, 1 / values, vectors)
    vectors = _undo_deflation(infinite_steps, values, vectors)
    if len(values):
        _require_determined_values(a, b, values, rank)
    return values, columns @ vectors


def _row_and_null_space(values: Array, noise: float) -> tuple[Array, Array]:
    """Find orthonormal columns that span the row space, and others that span the null space."""
    is_wide = len(values) < values.shape[1]
    _, singular_values, vt = scipy.linalg.svd(values, full_matrices=is_wide)
    rank = np.count_nonzero(singular_values > noise)
    return vt[:rank].T, vt[rank:].T


def _singular_pencil_error() -> SolverError:
    return SolverError("the eigenvalue problem is singular: every lambda solves it")


def _deflate_infinite(a: Array, b: Array, noise: float) -> tuple[Array, Array, list[_DeflationStep]]:
    """Remove the infinite eigenvalues by the staircase method. Return the smaller A and B, and the steps taken."""
    steps = []
    while len(b):
        kept, null = _row_and_null_space(b, noise)
        count = null.shape[1]
        if not count:
            break
        u, singular_values, vt = scipy.linalg.svd(a @ null)
        if singular_values[-1] <= noise:
            raise _singular_pencil_error()
        # After this rotation, only the first `count` equations involve the null space.
        a, b = u.T @ a @ kept, u.T @ b @ kept
        steps.append(_DeflationStep(kept, null @ vt.T / singular_values, a[:count].copy(), b[:count].copy()))
        a, b = a[count:], b[count:]
    return a, b, steps


def _undo_deflation(steps: list[_DeflationStep], values: Array, vectors: Array) -> Array:
    """Turn eigenvectors of the deflated pencil into those of the pencil before."""
    for step in reversed(steps):
        residuals = step.removed_a @ vectors - step.removed_b @ vectors * values
        vectors = step.kept @ vectors - step.solve_null @ residuals
    return vectors


def _real_eigenpairs(a: Array, b: Array, noise: float) -> tuple[Array, Array]:
    """Find the real eigenvalues in descending order, and their vectors. Both matrices are regular."""
    if np.linalg.cond(b) < _WORST_INVERTED_CONDITION:
        values, vectors = np.linalg.eig(np.linalg.solve(b, a))
    else:
        values, vectors = scipy.linalg.eig(a, b)
    vectors = vectors / np.linalg.norm(vectors, axis=0)
    real_values = [np.empty(0)]
    real_vectors = [np.empty((len(a), 0))]
    for cluster in _nearly_real_clusters(values, vectors):
        copies, z = _merged_copies(a, b, noise, values[cluster], vectors[:, cluster])
        is_real = np.abs(copies.imag) <= _IMAGINARY_ROUNDING * np.abs(copies)
        real_values.append(copies.real[is_real])
        # The real and imaginary parts of a pair that rounding has split span its eigenvectors.
        real_vectors.append(np.where(copies.imag < 0, z.imag, z.real)[:, is_real])
    return np.concatenate(real_values), np.hstack(real_vectors)


def _nearly_real_clusters(values: Array, unit_vectors: Array) -> list[Array]:
    """Group the positions of the nearly real values, from the largest down, into those that may be copies."""
    is_nearly_real = np.isfinite(values) & (np.abs(values.imag) <= _DEFECTIVE_SCATTER * np.abs(values))
    positions = np.flatnonzero(is_nearly_real)
    if not len(positions):
        return []
    order = positions[np.argsort(-values.real[positions], kind="stable")]
    # The copies of a defective value lie further apart, and give themselves away by parallel vectors.
    overlaps = np.abs((unit_vectors[:, order[1:]].conj() * unit_vectors[:, order[:-1]]).sum(axis=0))
    scatter = np.where(overlaps > _PARALLEL_OVERLAP, _DEFECTIVE_SCATTER, _SEMISIMPLE_SCATTER)
    is_gap = -np.diff(values.real[order]) > scatter * np.abs(values.real[order[1:]])
    return np.split(order, np.flatnonzero(is_gap) + 1)


def _merged_copies(a: Array, b: Array, noise: float, values: Array, vectors: Array) -> tuple[Array, Array]:
    """Replace a cluster by its mean and the null vectors of A - mean B. It stays as it is if those are too few.

    Rounding splits a repeated value, perhaps into complex pairs, and may align its vectors.
    """
    count = len(values)
    if count == 1:
        return values, vectors
    mean = float(values.real.mean())
    are_dependent = count > len(a) or scipy.linalg.svdvals(vectors)[-1] < DEPENDENT_EIGENVECTORS
    if are_dependent:
        span = np.eye(len(a))
    else:
        span = np.linalg.svd(np.hstack([vectors.real, vectors.imag]), full_matrices=False)[0][:, :count]
    null_in_span = _row_and_null_space(a @ span - mean * (b @ span), noise * (1 + abs(mean)))[1]
    # A defective value has fewer vectors than copies.
    fewest_vectors = 1 if are_dependent else count
    if null_in_span.shape[1] < fewest_vectors:
        return values, vectors
    null = (span @ null_in_span)[:, -count:]
    return np.full(null.shape[1], mean), null


def _require_determined_values(a: Array, b: Array, values: Array, rank: int | None) -> None:
    """Require that the pencil has these eigenvalues also without any deflation, and with other rounding errors.

    An eigenvalue can be all rounding error and yet have no residual, and a wrong rank decision can lose true ones.
    """
    n = len(a)
    # Seeded Gaussian noise, about as large as rounding errors.
    errors = EPSILON / math.sqrt(n) * probes(n, 2 * n)
    perturbed = scipy.linalg.eigvals(a + errors[:, :n], b + errors[:, n:])
    perturbed = perturbed[np.isfinite(perturbed)]
    # The tolerance is relative to a group's largest value, so one huge value would hide errors in the rest. The values
    # after a wide gap are therefore judged by themselves. Huge ones come from solutions with nothing but a bias.
    by_size = values[np.argsort(-np.abs(values))]
    gaps = np.flatnonzero(np.abs(by_size[:-1]) > _WIDE_SPECTRAL_GAP * np.abs(by_size[1:])) + 1
    for group in np.split(by_size, gaps):
        is_wanted = np.isin(group, values[:rank]).any()
        if is_wanted and not _is_confirmed_group(group, values, perturbed):
            raise TooSensitive("the eigenvalues are too sensitive for double precision; centre and scale the data")


def _is_confirmed_group(group: Array, values: Array, perturbed: Array) -> bool:
    """Tell whether `perturbed` has each value of the group, and no real value of their size that `values` lacks."""
    largest = np.abs(group).max()
    scatter = _DEFECTIVE_SCATTER * largest
    for value in group:
        near = perturbed[np.abs(perturbed - value) <= scatter]
        # Rounding scatters the copies of a defective value, but not their mean.
        candidates = np.append(near, near.mean()) if len(near) else near
        if not (np.abs(candidates - value) <= LARGEST_OUTPUT_ERROR * largest).any():
            return False
    shares = np.abs(perturbed) / largest
    comparable = perturbed[(perturbed.imag == 0) & (shares > _DEFECTIVE_SCATTER) & (shares < _COMPARABLE_EIGENVALUE)]
    distances = np.abs(comparable[:, None] - values).min(axis=1)
    return bool((distances <= scatter).all())
