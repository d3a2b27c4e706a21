"""Dense pencils with no structure.

Rounding scatters a defective zero or infinite eigenvalue to about the square root of the precision, where
no threshold could tell it from a true one. So those are deflated by rank decisions before QZ sees them.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, LARGEST_OUTPUT_ERROR, Array, probes

_WayBack = Callable[[Array, Array], Array]
# How far rounding may move the copies of a defective eigenvalue, relative to the largest eigenvalue.
_SCATTER = 1e-3
_WIDE_GAP = 1e3


class TooSensitive(SolverError):
    """Rounding errors decide an eigenvalue that was asked for."""


def _row_and_null_space(values: Array, noise: float) -> tuple[Array, Array]:
    _, singular_values, vt = scipy.linalg.svd(values, full_matrices=len(values) < values.shape[1])
    rank = int((singular_values > noise).sum())
    return vt[:rank].T, vt[rank:].T


def _singular_pencil() -> SolverError:
    return SolverError("the eigenvalue problem is singular: every lambda solves it")


def _deflate_infinite(a: Array, b: Array, noise: float) -> tuple[Array, Array, _WayBack]:
    """The pencil without its infinite eigenvalues, and the map from its eigenpairs to the old vectors."""
    steps = []
    while len(b):
        kept, null = _row_and_null_space(b, noise)
        if not null.shape[1]:
            break
        u, singular_values, vt = scipy.linalg.svd(a @ null)
        if singular_values[-1] <= noise:
            raise _singular_pencil()
        count = null.shape[1]
        a, b = u.T @ a @ kept, u.T @ b @ kept
        steps.append((kept, null @ vt.T / singular_values, a[:count].copy(), b[:count].copy()))
        a, b = a[count:], b[count:]

    def way_back(values: Array, y: Array) -> Array:
        for kept, inverse, top_a, top_b in reversed(steps):
            y = kept @ y - inverse @ (top_a @ y - top_b @ y * values)
        return y

    return a, b, way_back


def _real_pairs(a: Array, b: Array, noise: float) -> tuple[Array, Array]:
    """The real eigenpairs of a pencil whose matrices are regular and have norms near 1."""
    if np.linalg.cond(b) < 1e3:  # Then the much faster QR algorithm is as accurate.
        values, vectors = np.linalg.eig(np.linalg.solve(b, a))
    else:
        values, vectors = scipy.linalg.eig(a, b)
    near_real = np.flatnonzero(np.isfinite(values) & (np.abs(values.imag) <= 1e-3 * np.abs(values)))
    order = near_real[np.argsort(-values.real[near_real], kind="stable")]
    vectors = vectors / np.linalg.norm(vectors, axis=0)
    # The copies of a defective value lie further apart, and give themselves away by parallel vectors.
    parallel = np.abs((vectors[:, order[1:]].conj() * vectors[:, order[:-1]]).sum(axis=0)) > 1 - 1e-6
    gaps = -np.diff(values.real[order]) > np.where(parallel, 1e-3, 1e-6) * np.abs(values.real[order[1:]])
    found_values, found_vectors = [np.empty(0)], [np.empty((len(a), 0))]
    for cluster in np.split(order, np.flatnonzero(gaps) + 1) if len(order) else []:
        own, z = values[cluster], vectors[:, cluster]
        centre = float(own.real.mean())
        if len(cluster) > 1:
            # A repeated value: rounding splits it, perhaps into complex pairs, and may align its vectors.
            dependent = len(cluster) > len(a) or scipy.linalg.svdvals(z)[-1] < 1e-4
            span = np.linalg.svd(np.hstack([z.real, z.imag]), full_matrices=False)[0][:, : len(cluster)]
            span = np.eye(len(a)) if dependent else span
            null = span @ _row_and_null_space(a @ span - centre * (b @ span), noise * (1 + abs(centre)))[1]
            if null.shape[1] >= (1 if dependent else len(cluster)):
                z = null[:, -len(cluster) :]
                own = np.full(z.shape[1], centre)
        real = np.abs(own.imag) <= 1e-10 * np.abs(own)
        found_values.append(own.real[real])
        found_vectors.append(np.where(own.imag < 0, z.imag, z.real)[:, real])
    return np.concatenate(found_values), np.hstack(found_vectors)


def _require_determined(a: Array, b: Array, values: Array, rank: int | None) -> None:
    """Require that the pencil has these eigenvalues also without any deflation, and with other rounding errors.

    An eigenvalue can be all rounding error and yet have no residual, and a wrong rank decision can lose true ones.
    """
    errors = EPSILON / math.sqrt(len(a)) * probes(len(a), 2 * len(a))
    others = scipy.linalg.eigvals(a + errors[:, : len(a)], b + errors[:, len(a) :])
    others = others[np.isfinite(others)]
    # A solution in which only the biases are not 0 can have by far the largest value, and is dropped later. So the
    # values after a wide gap are judged by themselves.
    by_size = values[np.argsort(-np.abs(values))]
    gaps = np.flatnonzero(np.abs(by_size[:-1]) > _WIDE_GAP * np.abs(by_size[1:])) + 1
    for group in np.split(by_size, gaps):
        if np.isin(group, values[:rank]).any() and not _is_confirmed(group, values, others):
            raise TooSensitive("the eigenvalues are too sensitive for double precision; centre and scale the data")


def _is_confirmed(group: Array, values: Array, others: Array) -> bool:
    """Tell whether `others` has each value of the group, and no real value of their size that `values` lacks."""
    largest = np.abs(group).max()
    for value in group:
        near = others[np.abs(others - value) <= _SCATTER * largest]
        # Rounding scatters the copies of a defective value, but not their mean.
        candidates = np.append(near, near.mean()) if len(near) else near
        if not (np.abs(candidates - value) <= LARGEST_OUTPUT_ERROR * largest).any():
            return False
    sizes = np.abs(others) / largest
    comparable = others[(others.imag == 0) & (sizes > _SCATTER) & (sizes < 10)]
    return bool((np.abs(comparable[:, None] - values).min(axis=1) <= _SCATTER * largest).all())


def general_pairs(a: Array, b: Array, noise: float, rank: int | None) -> tuple[Array, Array]:
    """The real, finite, nonzero eigenpairs, in descending order, of a pencil scaled to norms near 1."""
    # Directions that both matrices annihilate, on both sides, are indeterminate and decouple from the rest.
    columns, _ = _row_and_null_space(np.vstack([a, b]), noise)
    rows, _ = _row_and_null_space(np.hstack([a, b]).T, noise)
    if rows.shape != columns.shape or not rows.size:
        raise _singular_pencil()
    if columns.shape[1] < len(a):
        a, b = rows.T @ a @ columns, rows.T @ b @ columns
    else:
        columns = np.eye(len(a))
    whole = a, b
    a, b, from_finite = _deflate_infinite(a, b, noise)
    b, a, from_nonzero = _deflate_infinite(b, a, noise)
    if not len(a):
        return np.empty(0), np.empty((len(columns), 0))
    values, vectors = _real_pairs(a, b, noise)
    vectors = from_finite(values, from_nonzero(1 / values, vectors))
    if len(values):
        _require_determined(*whole, values, rank)
    return values, columns @ vectors
