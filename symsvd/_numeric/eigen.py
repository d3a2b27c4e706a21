"""Block eigenvalue problems A z = lambda B z, with borders.

Blocks that are made of features are first compressed to a basis of those. Then each route is tried in turn, until one
finds the structure that it needs.
"""

from __future__ import annotations

import contextlib
import itertools
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array, require_count, require_finite
from symsvd._numeric.cyclic_routes import cyclic_gram_route, cyclic_route
from symsvd._numeric.known_products import pick_columns, with_rows_scaled
from symsvd._numeric.lowrank import (
    LONGEST_ROUNDED_SUM,
    Compression,
    diagonal_scaling,
    find_compression,
    is_thin,
    whole_compression,
    with_unit_diagonals,
)
from symsvd._numeric.pencil import Complement, NumericPencil, Spectrum
from symsvd._numeric.resolution import require_resolved
from symsvd._numeric.routes import (
    general_route,
    gram_route,
    identity_multiples,
    scatter_route,
    singular_route,
    symmetric_route,
)
from symsvd._numeric.structure import Grid, grid_sizes, grid_terms, scaled_grid

# An export keeps only those that its dual can take.
_ROUTES = (gram_route, scatter_route, singular_route, symmetric_route, cyclic_gram_route, cyclic_route, general_route)
# For a few values of a wider matrix, iterating is cheaper than its QR.
_WIDEST_BEFORE_KRYLOV = 200
# An eigenvalue below this share of a Gram matrix has lost half of its digits.
_SMALLEST_FROM_GRAM = 1e-7


class TooFewEigenvalues(SolverError):
    """More eigenvalues were asked for than there are."""


class _ScaledEigenproblem(NamedTuple):
    """The arguments of `solve_eigen`, once the blocks are scaled and the borders are orthonormal."""

    a: Grid
    b: Grid
    borders: list[Array | None]
    rank: int | None
    positive: bool


def solve_eigen(
    a: Grid, b: Grid, borders: list[Array | None], rank: int | None, positive: bool, is_approximate: bool = False
) -> Spectrum:
    """Find the `rank` largest real, finite, nonzero eigenvalues and their vectors. Without a rank, find all.

    A border E of block i demands E'z_i = 0, and lets block row i hold only up to a vector in its span. With `positive`,
    only positive values count. `is_approximate` says that the blocks are Nyström approximations.
    """
    sizes = grid_sizes(a)
    if grid_sizes(b) != sizes or len(borders) != len(sizes):
        raise SolverError("the two matrices and the borders differ in their blocks")
    require_count(rank, "rank")
    scalings = [diagonal_scaling(row[i]) for i, row in enumerate(b)]
    a = scaled_grid(a, scalings, scalings)
    b = with_unit_diagonals(b, scaled_grid(b, scalings, scalings), scalings)
    borders = [_orthonormal_border(border, scalings[i], sizes[i]) for i, border in enumerate(borders)]
    try:
        values, vectors, method = _leading_pairs(_ScaledEigenproblem(a, b, borders, rank, positive), is_approximate)
    except np.linalg.LinAlgError as error:
        raise SolverError(f"the eigenvalue routine did not converge: {error}") from error
    vectors = [
        with_rows_scaled(require_finite(z, "an eigenvector"), scaling)
        for z, scaling in zip(vectors, scalings, strict=True)
    ]
    return Spectrum(require_finite(values, "the spectrum"), vectors, method)


def _orthonormal_border(border: Array | None, scaling: Array | float, size: int) -> Array | None:
    """Check a border, scale its rows as its block was scaled, and find a basis for it. A border of zeros is None."""
    if border is None:
        return None
    columns = require_finite(real_array(border, "a border"), "a border")
    if columns.ndim != 2 or len(columns) != size:
        raise SolverError(f"a border has shape {columns.shape}, for a block of size {size}")
    is_nonzero = columns.any(axis=0)
    columns = (np.reshape(scaling, (-1, 1)) * columns)[:, is_nonzero]
    if not columns.size:
        return None
    return scipy.linalg.orth(columns / np.abs(columns).max(axis=0))


def _leading_pairs(problem: _ScaledEigenproblem, is_approximate: bool) -> Spectrum:
    """Solve in the basis that is cheapest. If that loses digits, solve again in a basis of all the features."""
    # Outside the compressed space the values are zero, unless A has a diagonal part.
    if any(row[i].split_diagonal().diagonal.terms for i, row in enumerate(problem.a)):
        return _pairs_in_basis(problem, None)
    grids = [problem.a, problem.b]
    has_features = any(map(is_thin, grid_terms(problem.a + problem.b)))
    can_iterate = problem.rank and identity_multiples(problem.b) and (is_approximate or not has_features)
    widest = _WIDEST_BEFORE_KRYLOV if can_iterate else np.inf
    compression = find_compression(grids, problem.borders, drops_leading=True, widest=widest)
    vector_blocks = [size for size in grid_sizes(problem.a) if size > 1]
    takes_all_features = compression is not None and len(compression.bases) >= len(vector_blocks)
    if takes_all_features or is_approximate:
        return _pairs_in_basis(problem, compression)
    try:
        spectrum = _pairs_in_basis(problem, compression)
    except SolverError:
        compression = whole_compression(grids, problem.borders, drops_leading=True)
        if compression is None:
            raise
        return _pairs_in_basis(problem, compression)
    if not _may_lack_digits(problem, spectrum.values):
        return spectrum
    compression = whole_compression(grids, problem.borders, drops_leading=True)
    return spectrum if compression is None else _pairs_in_basis(problem, compression)


def _may_lack_digits(problem: _ScaledEigenproblem, values: Array) -> bool:
    """Tell whether the Gram matrices of wide features could have lost an eigenvalue, or the digits of one."""
    border_widths = [0 if border is None else border.shape[1] for border in problem.borders]
    most_values = min(size - width for size, width in zip(grid_sizes(problem.a), border_widths, strict=True))
    if len(values) < (problem.rank or most_values):
        return True
    least_ridge = min(np.abs(row[i].ridge_column()).min() for i, row in enumerate(problem.b))
    largest_scale = max(block.scale for block in itertools.chain(*problem.a))
    return bool(np.abs(values).min() * least_ridge < _SMALLEST_FROM_GRAM * largest_scale)


def _pairs_in_basis(problem: _ScaledEigenproblem, compression: Compression | None) -> Spectrum:
    """Find the wanted eigenpairs in the compression's basis, if there is one, and expand their vectors."""
    rank = problem.rank
    pencil = _compressed_pencil(problem, compression)
    if not pencil.size:
        raise _too_few_eigenvalues(0, rank, problem.positive)
    values, vectors, method = _by_first_route(pencil)
    count = int(np.count_nonzero(values > 0)) if problem.positive else len(values)
    wanted = [pick_columns(y, slice(min(count, rank or count))) for y in vectors]
    if count:
        most_values = min(space.size for space in pencil.spaces)
        require_resolved(pencil, wanted, is_complete=count >= (rank or most_values))
    if count < (rank or 1):
        raise _too_few_eigenvalues(count, rank, problem.positive)
    vectors = [space.lift(y) for space, y in zip(pencil.spaces, wanted, strict=True)]
    if compression is not None:
        vectors = [compression.expand(i, y) for i, y in enumerate(vectors)]
        method = f"streamed QR of the features, then {method}"
    return Spectrum(values[: rank or count], vectors, method)


def _compressed_pencil(problem: _ScaledEigenproblem, compression: Compression | None) -> NumericPencil:
    a, b, borders, rank, positive = problem
    longest = max(grid_sizes(a))
    if compression is not None:
        a = compression.compress(a)
        b = compression.compress(b)
        longest = max(min(longest, LONGEST_ROUNDED_SUM), *grid_sizes(a))
        # A compressed block has left its border out already.
        borders = [None if i in compression.bases else border for i, border in enumerate(borders)]
    spaces = [Complement(size, border) for size, border in zip(grid_sizes(a), borders, strict=True)]
    return NumericPencil(a, b, spaces, rank, positive, longest)


def _by_first_route(pencil: NumericPencil) -> Spectrum:
    """Take the first route that suits the pencil. Where LAPACK gives up, the next has its turn."""
    for route in _ROUTES:
        with contextlib.suppress(np.linalg.LinAlgError):
            spectrum = route(pencil)
            if spectrum is not None:
                return spectrum
    raise SolverError("the eigenvalue routine did not converge")


def _too_few_eigenvalues(count: int, rank: int | None, positive: bool) -> TooFewEigenvalues:
    kind = "positive" if positive else "nonzero real"
    if count == 0:
        message = f"the problem has no {kind} eigenvalue (rank 0)"
    elif count == 1:
        message = f"the problem has only 1 {kind} eigenvalue"
    else:
        message = f"the problem has only {count} {kind} eigenvalues"
    if rank:
        message += f", and rank={rank} was asked for"
    return TooFewEigenvalues(message)
