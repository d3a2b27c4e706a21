"""A plain export copies those of these that it calls, without their annotations."""

from typing import Any

import numpy as np
import scipy.linalg


def _array(value: Any, depth: int = 0) -> Any:
    """A matrix or a column, inside that many lists."""
    if value is None or depth:
        return value if value is None else [_array(own, depth - 1) for own in value]
    value = np.asarray(value.toarray() if hasattr(value, "toarray") else value, dtype=float)
    return value.reshape(len(value), -1)


def _require(holds: Any, assumption: Any) -> Any:
    if not np.all(holds):
        raise ValueError(f"the input breaks {assumption}")


def _lowest(matrix: Any) -> Any:
    """Its least eigenvalue with the diagonal scaled to 1, or minus infinity if it is not symmetric."""
    sizes = np.sqrt(abs(np.atleast_2d(matrix).diagonal()))
    matrix = matrix / np.outer(sizes + (sizes == 0), sizes + (sizes == 0))
    return np.linalg.eigvalsh(matrix)[0] if abs(matrix - matrix.T).max() <= 1e-5 else -np.inf


def _places(sizes: Any) -> Any:
    """A slice for each unknown, and their total size."""
    ends = np.cumsum(list(sizes.values()))
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}, ends[-1]


def _gathered(members: Any) -> Any:
    """One array, unless their shapes differ."""
    return np.array(members) if len({np.shape(own) for own in members}) == 1 else members


def _eigenpairs(left: Any, right: Any, basis: Any) -> Any:
    """The real, finite eigenvalues within the span of the basis, largest first, and their vectors."""
    left, right = basis.T @ left @ basis, basis.T @ right @ basis
    symmetric = all(abs(own - own.T).max() <= 1e-13 * abs(own).max() for own in (left, right))
    definite = symmetric and scipy.linalg.eigvalsh(right)[0] > 0
    values, vectors = (scipy.linalg.eigh if definite else scipy.linalg.eig)(left, right)
    noise = (1e-12 if definite else 1e-7) * abs(values[np.isfinite(values)]).max()
    order = [k for k in np.argsort(-values.real) if np.isfinite(values[k]) and abs(values[k].imag) <= noise]
    vectors = basis @ (vectors.real + vectors.imag)
    return [(values[k].real * (abs(values[k]) > noise), vectors[:, [k]]) for k in order]


def _together(values: Any) -> Any:
    """The solutions along a last axis, for each member by itself where those differ in size."""
    return list(map(_together, zip(*values, strict=True))) if isinstance(values[0], list) else np.stack(values, axis=-1)


def _unit(part: Any) -> Any:
    """The factor that gives it unit norm and a positive largest entry."""
    return np.sign(part.flat[np.argmax(abs(part) > (1 - 1e-6) * abs(part).max())]) / np.linalg.norm(part)
