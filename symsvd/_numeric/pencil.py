"""A block pencil A - lambda B with borders, seen on the complement of the borders.

A border is a set of columns to which one block of each eigenvector must be orthogonal, such as ones for centring.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._numeric.arrays import EPSILON, Array, block_spans
from symsvd._numeric.known_products import recombined
from symsvd._numeric.products import Operator
from symsvd._numeric.structure import Grid, grid_times

# However small a pencil is, its rounding errors are taken to be this many times the machine's precision.
_FEWEST_ROUNDINGS = 8


class Spectrum(NamedTuple):
    """Eigenvalues in descending order, the blocks of their vectors as columns, and the method that found them."""

    values: Array
    vectors: list[Array]
    method: str


class Complement:
    """Orthonormal coordinates on the vectors orthogonal to a border, by Householder reflections."""

    def __init__(self, length: int, border: Array | None) -> None:
        self.border = border
        self._reflections = []
        if border is not None:
            (packed, weights), _ = scipy.linalg.qr(border, mode="raw")
            normals = np.tril(packed, -1) + np.eye(*border.shape)
            self._reflections = list(zip(weights, normals.T, strict=True))
        self.size = length - len(self._reflections)

    def reduce(self, x: Array) -> Array:
        """Compute the coordinates of the columns, which leaves out their part along the border."""
        for weight, normal in self._reflections:
            x = x - np.outer(normal, weight * (normal @ x))
        return x[len(self._reflections) :]

    def lift(self, y: Array) -> Array:
        """Compute the full columns that have these coordinates."""
        if not self._reflections:
            return y
        x = np.vstack([np.zeros((len(self._reflections), y.shape[1])), y])
        for weight, normal in reversed(self._reflections):
            x -= np.outer(normal, weight * (normal @ x))
        return x


@dataclasses.dataclass
class NumericPencil:
    """The eigenproblem A z = lambda B z on the complements `spaces`, and which of its values are wanted."""

    a: Grid
    b: Grid
    spaces: list[Complement]
    # How many of the largest values are wanted. None stands for all.
    rank: int | None
    # Whether only positive values count.
    positive: bool
    # The largest block before any compression, which rounding errors grow with.
    longest: int

    @property
    def size(self) -> int:
        return sum(space.size for space in self.spaces)

    @functools.cached_property
    def precision(self) -> float:
        """Give the share of an operator's scale below which values are rounding errors."""
        of_data = max(block.precision for block in itertools.chain(*self.a, *self.b))
        return max(max(self.longest, _FEWEST_ROUNDINGS) * EPSILON, 2 * of_data)

    @property
    def is_two_cyclic(self) -> bool:
        """Tell whether A is [[0, A01], [A10, 0]] and B is [[B0, 0], [0, B1]]."""
        if len(self.a) != 2:
            return False
        return not any(block.terms for block in (self.a[0][0], self.a[1][1], self.b[0][1], self.b[1][0]))

    def dense(self, block: Operator, i: int, j: int) -> Array:
        """Write out an operator that stands in block row i and block column j, on their complements."""
        return self.spaces[j].reduce(self.spaces[i].reduce(block.dense()).T).T

    def dense_grid(self, grid: Grid) -> Array:
        return np.block([[self.dense(block, i, j) for j, block in enumerate(row)] for i, row in enumerate(grid)])

    def split(self, y: Array) -> list[Array]:
        """Cut coordinates on all the complements into their blocks."""
        return [y[part] for part in block_spans([space.size for space in self.spaces])]

    def block_times(self, block: Operator, i: int, j: int, y: Array) -> Array:
        """Multiply coordinates on complement j by the operator, and give the image's coordinates on complement i."""
        return self.spaces[i].reduce(block @ self.spaces[j].lift(y))

    def times(self, grid: Grid, y: Array) -> Array:
        """Multiply coordinates on all the complements by the grid."""
        lifted = np.vstack([space.lift(part) for space, part in zip(self.spaces, self.split(y), strict=True)])
        image = grid_times(grid, lifted)
        parts = block_spans([row[0].shape[0] for row in grid])
        return np.vstack([space.reduce(image[part]) for space, part in zip(self.spaces, parts, strict=True)])

    def empty_spectrum(self) -> Spectrum:
        return Spectrum(np.empty(0), self.split(np.empty((self.size, 0))), "none")

    def mirrored_spectrum(self, values: Array, first: Array, second: Array, method: str) -> Spectrum:
        """Complete the positive values of a two-cyclic pencil by its negative ones, if those are wanted.

        Such a pencil has (-lambda, z0, -z1) for each (lambda, z0, z1).
        """
        if self.positive or (self.rank and len(values) >= self.rank):
            return Spectrum(values, [first, second], method)
        vectors = [
            recombined(first, lambda z: np.hstack([z, z[:, ::-1]])),
            recombined(second, lambda z: np.hstack([z, -z[:, ::-1]])),
        ]
        return Spectrum(np.concatenate([values, -values[::-1]]), vectors, method)
