"""Block eigenvalue problems A z = lambda B z, with borders."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array, require_count, require_finite
from symsvd._numeric.known_products import picked, with_rows_scaled
from symsvd._numeric.lowrank import (
    Compression,
    diagonal_scaling,
    find_compression,
    is_thin,
    whole_compression,
    with_unit_diagonals,
)
from symsvd._numeric.pencil import Complement, NumericPencil
from symsvd._numeric.products import Operator
from symsvd._numeric.resolution import require_resolved
from symsvd._numeric.routes import (
    Spectrum,
    cyclic_gram_route,
    cyclic_route,
    general_route,
    gram_route,
    identity_multiples,
    scatter_route,
    singular_route,
    symmetric_route,
)
from symsvd._numeric.structure import Grid, grid_sizes, scaled_grid

# An export keeps only those that its dual can take.
_ROUTES = (gram_route, scatter_route, singular_route, symmetric_route, cyclic_gram_route, cyclic_route, general_route)
_WIDEST_BEFORE_KRYLOV = 200  # For a few values of a wider matrix, iterating is cheaper than its QR.
# An eigenvalue below this share of a Gram matrix has lost half of its digits.
_SMALLEST_FROM_GRAM = 1e-7


class TooFewEigenvalues(SolverError):
    """More eigenvalues were asked for than there are."""


def solve_eigen(
    a: list[list[Operator]],
    b: list[list[Operator]],
    borders: list[Array | None],
    rank: int | None,
    positive: bool,
    is_approximate: bool = False,
) -> tuple[Array, list[Array], str]:
    """The largest real, finite, nonzero eigenvalues, the blocks of their vectors, and the method's name.

    A border E of block i demands E'z_i = 0, and lets block row i hold only up to a vector in its span.
    Without a rank, all such values are returned.
    """
    sizes = grid_sizes(a)
    if grid_sizes(b) != sizes or len(borders) != len(sizes):
        raise SolverError("the two matrices and the borders differ in their blocks")
    require_count(rank, "rank")
    scalings = [diagonal_scaling(row[i]) for i, row in enumerate(b)]
    a = scaled_grid(a, scalings, scalings)
    b = with_unit_diagonals(b, scaled_grid(b, scalings, scalings), scalings)
    borders = [_orthonormal_border(*each) for each in zip(borders, scalings, sizes, strict=True)]
    try:
        values, vectors, method = _leading_pairs(a, b, borders, rank, positive, is_approximate)
    except np.linalg.LinAlgError as error:
        raise SolverError(f"the eigenvalue routine did not converge: {error}") from error
    vectors = [with_rows_scaled(require_finite(z, "an eigenvector"), s) for s, z in zip(scalings, vectors, strict=True)]
    return require_finite(values, "the spectrum"), vectors, method


def _orthonormal_border(border: Array | None, scaling: Array | float, size: int) -> Array | None:
    if border is None:
        return None
    values = require_finite(real_array(border, "a border"), "a border")
    if values.ndim != 2 or len(values) != size:
        raise SolverError(f"a border has shape {values.shape}, for a block of size {size}")
    values = (np.reshape(scaling, (-1, 1)) * values)[:, values.any(axis=0)]
    return scipy.linalg.orth(values / np.abs(values).max(axis=0)) if values.size else None


def _leading_pairs(
    a: Grid, b: Grid, borders: list[Array | None], rank: int | None, positive: bool, approximate: bool
) -> Spectrum:
    # Outside the compressed space the values are zero, unless A has a diagonal part.
    may_compress = not any(row[i].split_diagonal()[0].terms for i, row in enumerate(a))
    compression = None
    if may_compress:
        features = any(is_thin(term) for row in a + b for block in row for term in block.terms)
        can_iterate = rank and identity_multiples(b) and (approximate or not features)
        compression = find_compression([a, b], borders, True, _WIDEST_BEFORE_KRYLOV if can_iterate else np.inf)
    takes_all_features = compression and len(compression.bases) >= sum(1 for size in grid_sizes(a) if size > 1)
    if takes_all_features or approximate or not may_compress:
        return _pairs_in_basis(a, b, borders, rank, positive, compression)
    try:
        found = _pairs_in_basis(a, b, borders, rank, positive, compression)
    except SolverError:
        if compression := whole_compression([a, b], borders, True):
            return _pairs_in_basis(a, b, borders, rank, positive, compression)
        raise
    if _may_lack_digits(a, b, borders, rank, found[0]) and (compression := whole_compression([a, b], borders, True)):
        return _pairs_in_basis(a, b, borders, rank, positive, compression)
    return found


def _may_lack_digits(a: Grid, b: Grid, borders: list[Array | None], rank: int | None, values: Array) -> bool:
    """Tell whether the Gram matrices of wide features could have lost an eigenvalue, or the digits of one."""
    pairs = zip(grid_sizes(a), borders, strict=True)
    most = min(size if border is None else size - border.shape[1] for size, border in pairs)
    if len(values) < (rank or most):
        return True
    ridges = [np.abs(row[at].ridge_column()).min() for at, row in enumerate(b)]
    largest = max(block.scale for row in a for block in row)
    return bool(np.abs(values).min() * min(ridges) < _SMALLEST_FROM_GRAM * largest)


def _pairs_in_basis(
    a: Grid, b: Grid, borders: list[Array | None], rank: int | None, positive: bool, compression: Compression | None
) -> Spectrum:
    longest = max(grid_sizes(a))
    if compression is not None:
        a, b = compression.compress(a), compression.compress(b)
        # The QR works on short pieces, so its rounding errors stop growing with the number of points.
        longest = max(min(longest, 4096), *grid_sizes(a))
        borders = [None if i in compression.bases else border for i, border in enumerate(borders)]
    spaces = [Complement(size, border) for size, border in zip(grid_sizes(a), borders, strict=True)]
    pencil = NumericPencil(a, b, spaces, rank, positive, longest)
    if not pencil.size:
        raise _too_few(0, rank, positive)
    if (found := next(filter(None, (_tried(route, pencil) for route in _ROUTES)), None)) is None:
        raise SolverError("the eigenvalue routine did not converge")
    values, vectors, method = found
    count = int((values > 0).sum()) if positive else len(values)
    wanted = [picked(y, slice(min(count, rank or count))) for y in vectors]
    if count:
        require_resolved(pencil, wanted, is_complete=count >= (rank or min(space.size for space in spaces)))
    if count < (rank or 1):
        raise _too_few(count, rank, positive)
    vectors = [space.lift(y) for space, y in zip(spaces, wanted, strict=True)]
    if compression is not None:
        vectors = [compression.expand(i, y) for i, y in enumerate(vectors)]
        method = f"streamed QR of the features, then {method}"
    return values[: rank or count], vectors, method


def _tried(route: Callable[[NumericPencil], Spectrum | None], pencil: NumericPencil) -> Spectrum | None:
    """Where LAPACK gives up, the next route has its turn."""
    with contextlib.suppress(np.linalg.LinAlgError):
        return route(pencil)
    return None


def _too_few(count: int, rank: int | None, positive: bool) -> SolverError:
    kind = "positive" if positive else "nonzero real"
    have = f"only {count} {kind} eigenvalue{'s' * (count > 1)}" if count else f"no {kind} eigenvalue (rank 0)"
    return TooFewEigenvalues(f"the problem has {have}" + (f", and rank={rank} was asked for" if rank else ""))
