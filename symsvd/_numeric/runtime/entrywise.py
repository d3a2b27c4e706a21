"""Index notation on NumPy arrays or PyTorch tensors, for the generated formulas that call `ops`.

A value's last two axes are its rows and columns, and each free index has one more axis before those. The index with
axis 0 is nearest to the rows. `torch.compile` must be able to trace all of this module.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

# Under this key, a formula asks for an `Entrywise`.
OPERATIONS = "(ops)"


class _Scaling(NamedTuple):
    """A diagonal matrix in a product, as the column of its entries."""

    column: Any


class _BasisVector(NamedTuple):
    """In a product, the basis vector at the index that has this axis."""

    length: int
    axis: int
    is_row: bool


def _place_of_least(sizes: list[int]) -> int:
    """Find the first of the smallest sizes. torch.compile cannot trace `min` with a key."""
    best = 0
    for position, size in enumerate(sizes):
        if size < sizes[best]:
            best = position
    return best


class Entrywise:
    """The operations of a formula with indices, in one array library.

    `library` is NumPy or PyTorch, and `options` say what kind of array to make. Where the indices take `depth` axes,
    any before those belong to a batch.
    """

    # Formulas make these factors for `product` and `trace`.
    diagonal = _Scaling
    unit = _BasisVector

    def __init__(self, library: Any = np, depth: int | None = None, **options: Any) -> None:
        self.library = library
        self._depth = depth
        self._options = options

    def array(self, value: Any) -> Any:
        """Make a 1 x 1 matrix of a number. Leave a value that has rows and columns as it is."""
        return value if getattr(value, "ndim", 0) > 1 else value + self.zeros(1, 1)

    def zeros(self, rows: int, cols: int) -> Any:
        return self.library.zeros((rows, cols), **self._options)

    def ones(self, rows: int) -> Any:
        return self.zeros(rows, 1) + 1

    def eye(self, size: int) -> Any:
        return self.library.eye(size, **self._options)

    @staticmethod
    def transpose(value: Any) -> Any:
        return value.swapaxes(-1, -2)

    def product(self, *factors: Any) -> Any:
        """Multiply matrices. The smallest products come first, so that no table of all pairs of points is formed."""
        arrays = self._as_arrays(list(factors))
        while len(arrays) > 1:
            at = _place_of_least([arrays[n].shape[-2] * arrays[n + 1].shape[-1] for n in range(len(arrays) - 1)])
            left, right = arrays[at : at + 2]
            is_outer = left.shape[-1] == 1
            arrays[at : at + 2] = [left * right if is_outer else left @ right]
        return arrays[0]

    def trace(self, *factors: Any) -> Any:
        """Compute the trace of a product, as a 1 x 1 matrix, without the last multiplication."""
        for at, factor in enumerate(factors):
            rest = [*factors[at + 1 :], *factors[:at]]
            has_only_arrays = not any(isinstance(remaining, (_Scaling, _BasisVector)) for remaining in rest)
            # Weighting the diagonal of the rest spares a pass over the largest matrix, both ways in training.
            if isinstance(factor, _Scaling) and len(rest) > 1 and has_only_arrays:
                entries = (self.transpose(self.product(*rest[:-1])) * rest[-1]).sum(-2, keepdims=True)
                return (entries * self.transpose(factor.column)).sum(-1, keepdims=True)
        arrays = self._as_arrays(list(factors))
        start = _place_of_least([array.shape[-2] for array in arrays])
        *leading, last = arrays[start:] + arrays[:start]
        front = self.product(*leading) if leading else self.eye(last.shape[-1])
        return (front * self.transpose(last)).sum((-2, -1), keepdims=True)

    def _as_arrays(self, factors: list[Any]) -> list[Any]:
        """Leave only arrays in a product: a diagonal scales its neighbour, and a basis vector picks from it."""
        for at, factor in enumerate(factors):
            if isinstance(factor, _Scaling):
                return self._as_arrays(self._without_diagonal(factors[:at], factor.column, factors[at + 1 :]))
        for at, factor in enumerate(factors):
            if isinstance(factor, _BasisVector):
                return self._as_arrays(self._without_basis_vector(factors[:at], factor, factors[at + 1 :]))
        return factors

    def _without_diagonal(self, before: list[Any], column: Any, after: list[Any]) -> list[Any]:
        """Merge a diagonal matrix into one of the factors beside it."""
        following = after[0] if after else None
        if isinstance(following, _Scaling):
            return [*before, _Scaling(column * following.column), *after[1:]]
        if isinstance(following, _BasisVector):
            return [*before, following, self._row(column, following), *after[1:]]
        if before and isinstance(before[-1], _BasisVector):
            return [*before[:-1], self._row(column, before[-1]), before[-1], *after]
        if following is not None:
            return [*before, column * following, *after[1:]]
        preceding = before[-1] if before else self.eye(column.shape[-2])
        return [*before[:-1], preceding * self.transpose(column)]

    def _without_basis_vector(self, before: list[Any], unit: _BasisVector, after: list[Any]) -> list[Any]:
        """Merge a basis vector into the factor that it picks a row or a column from."""
        if not unit.is_row:
            columns_as_rows = self.transpose(before[-1]) if before else self.eye(unit.length)
            return [*before[:-1], self.transpose(self._row(columns_as_rows, unit)), *after]
        if after and not isinstance(after[0], _BasisVector):
            return [*before, self._row(after[0], unit), *after[1:]]
        if after and after[0].axis == unit.axis:
            return [*before, self.ones(1), *after[1:]]
        return [*before, self._row(self.eye(unit.length), unit), *after]

    def _row(self, value: Any, unit: _BasisVector) -> Any:
        """Pick the row at an index, by moving the rows to that index's axis."""
        index_axis = -3 - unit.axis
        lacking_axes = [1] * (-index_axis - value.ndim)
        value = value.reshape(*lacking_axes, *value.shape)
        if value.shape[index_axis] == 1:
            return value.swapaxes(index_axis, -2)
        # The value depends on that index already.
        return self._row(self.eye(unit.length), unit) @ value

    def stacked(self, value: Any, *indices: tuple[int, int]) -> Any:
        """Make the stack of a value, given the axis and the length of each of its one or two indices."""
        for axis, length in indices:
            value = value + self.zeros(length, 1).reshape(length, *[1] * (axis + 2))
        batch = () if self._depth is None else (*value.shape[: -2 - self._depth], *[1] * self._depth)
        first_axis, first_length = indices[0]
        last_axis, last_length = indices[-1]
        if first_axis < last_axis:
            return self.transpose(value.reshape(*batch, last_length, -1))
        return value.reshape(*batch, first_length, -1)

    def inv(self, value: Any) -> Any:
        return self.library.linalg.inv(value)

    def pinv(self, value: Any) -> Any:
        cutoff = max(value.shape[-2:]) * self.library.finfo(value.dtype).eps
        return self.library.linalg.pinv(value, cutoff)

    def sqrt(self, value: Any) -> Any:
        return self.library.sqrt(value)

    def norm(self, value: Any) -> Any:
        """Compute the Euclidean or Frobenius norm, as a 1 x 1 matrix."""
        return self.sqrt((value * value).sum((-2, -1), keepdims=True))

    def positive_part(self, value: Any) -> Any:
        return self.library.where(value > 0, value, 0 * value)

    def block(self, position: int, *sizes: int) -> Any:
        """Make the matrix that puts a vector at this position among blocks of these sizes."""
        width = sizes[position]
        blocks = [self.eye(size) if at == position else self.zeros(size, width) for at, size in enumerate(sizes)]
        return self.library.concatenate(blocks, 0)

    def kron(self, first: Any, second: Any) -> Any:
        pairs = first[..., :, None, :, None] * second[..., None, :, None, :]
        return pairs.reshape(*pairs.shape[:-4], first.shape[-2] * second.shape[-2], -1)

    def vec(self, value: Any) -> Any:
        """Put the columns of a matrix below each other, as one column."""
        return self.transpose(value).reshape(*value.shape[:-2], -1, 1)

    def diagonal_of(self, value: Any) -> Any:
        """Give the diagonal of a matrix as a column."""
        return value.diagonal(0, -2, -1)[..., None]

    def logdet(self, value: Any) -> Any:
        """Compute the logarithm of the determinant. It is NaN where the determinant is negative."""
        sign, log_of_size = self.library.linalg.slogdet(value)
        return (log_of_size + self.library.log(sign))[..., None, None]


class Magnitudes(Entrywise):
    """Products in which nothing cancels, to tell a small value from a rounded zero."""

    def _as_arrays(self, factors: list[Any]) -> list[Any]:
        """Take the absolute value of every factor, so that no terms of the product cancel."""
        return [abs(array) for array in super()._as_arrays(factors)]
