"""The exact linear algebra that tells a minimum from a maximum or a saddle: null spaces, and inertia."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.matrices import Matrix, echelon, tidied
from symsvd._search.counterexamples.numbers import Real


class Inertia(NamedTuple):
    """How many eigenvalues of a symmetric matrix are positive, zero and negative."""

    positive: int
    zero: int
    negative: int


def null_space(matrix: Matrix) -> list[list[Real]]:
    """Find a basis of the null space, with one vector for each column that has no pivot."""
    rows, pivots = echelon(matrix)
    width = matrix.shape[1]
    basis = []
    for free in range(width):
        if free in pivots:
            continue
        vector: list[Real] = [Fraction(0)] * width
        vector[free] = Fraction(1)
        for row, pivot in enumerate(pivots):
            vector[pivot] = -rows[row, free]
        basis.append(vector)
    return basis


def inertia_of(form: Matrix) -> Inertia:
    """Count the positive, zero and negative eigenvalues of the symmetric matrix `form`.

    By Sylvester's law, those are the signs of the pivots in a symmetric elimination.
    """
    signs = []
    while nonzero := [position for position in np.ndindex(form.shape) if numbers.sign(form[position]) != 0]:
        # Pick a vector z with z'Mz != 0: a basis vector if the diagonal allows it, and otherwise the sum of two.
        on_diagonal = [row for row, col in nonzero if row == col]
        if on_diagonal:
            row = on_diagonal[0]
            image = form[:, [row]]
            pivot = image[row, 0]
        else:
            row, col = nonzero[0]
            image = form[:, [row]] + form[:, [col]]
            pivot = image[row, 0] + image[col, 0]
        signs.append(numbers.sign(pivot))
        form = tidied(form - image @ image.T * numbers.reciprocal(pivot))
    return Inertia(positive=signs.count(1), zero=len(form) - len(signs), negative=signs.count(-1))
