"""Small matrices of exact numbers, as NumPy arrays of objects, and their linear algebra.

The module itself serves as the exact `Arithmetic`, in which the functions of the problem language take their values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import sympy

from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.numbers import Real, Undefined

Matrix = np.ndarray[Any, np.dtype[Any]]
_MOST_ENTRIES = 40_000

# An `Arithmetic` has these functions of numbers too.
root = numbers.root
positive_part = numbers.positive_part
elementary = numbers.elementary


class Echelon(NamedTuple):
    """The reduced row echelon form of a matrix, and the column in which each nonzero row starts."""

    rows: Matrix
    pivots: list[int]


def filled(rows: int, cols: int, value: Real = 0) -> Matrix:
    """Make a matrix that has the value in every entry."""
    if rows * cols > _MOST_ENTRIES:
        raise Undefined
    entry = Fraction(value) if isinstance(value, int) else value
    return np.full((rows, cols), entry, dtype=object)


def eye(size: int) -> Matrix:
    matrix = filled(size, size)
    np.fill_diagonal(matrix, Fraction(1))
    return matrix


def each(function: Callable[[Real], Real], matrix: Matrix) -> Matrix:
    """Apply the function to each entry, row by row."""
    return np.array([[function(entry) for entry in row] for row in matrix], dtype=object)


def tidied(matrix: Matrix) -> Matrix:
    """Turn each entry into a fraction, or else expand it."""
    return each(numbers.tidy, matrix)


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """Put the matrices one below the other."""
    return np.vstack(parts)


def times(left: Matrix, right: Matrix) -> Matrix:
    """Multiply two matrices. One that is 1 x 1 acts as a scalar."""
    if len(left) * right.shape[1] > _MOST_ENTRIES:
        raise Undefined
    has_scalar = left.size == 1 or right.size == 1
    return tidied(left * right if has_scalar else left @ right)


def is_zero(matrix: Matrix) -> bool:
    return all(numbers.sign(entry) == 0 for entry in matrix.flat)


def is_symmetric(matrix: Matrix) -> bool:
    return is_zero(matrix - matrix.T)


def _first_nonzero(entries: Matrix, start: int) -> int | None:
    return next((n for n in range(start, len(entries)) if numbers.sign(entries[n]) != 0), None)


def echelon(matrix: Matrix) -> Echelon:
    """Reduce the matrix by Gauss-Jordan elimination."""
    rows = matrix.copy()
    pivots: list[int] = []
    for column in range(rows.shape[1]):
        top = len(pivots)
        chosen = _first_nonzero(rows[:, column], start=top)
        if chosen is None:
            continue
        rows[[top, chosen]] = rows[[chosen, top]]
        pivot_row = rows[[top]] * numbers.reciprocal(rows[top, column])
        rows = rows - rows[:, [column]] @ pivot_row
        rows[[top]] = pivot_row
        rows = tidied(rows)
        pivots.append(column)
    return Echelon(rows, pivots)


def inverse(matrix: Matrix) -> Matrix:
    """Invert the matrix. Unless it is 1 x 1, its entries must be algebraic."""
    if matrix.size == 1:
        return filled(1, 1, numbers.reciprocal(matrix[0, 0]))
    if not all(map(numbers.is_algebraic, matrix.flat)):
        raise Undefined
    size = len(matrix)
    rows, pivots = echelon(np.hstack([matrix, eye(size)]))
    if pivots != list(range(size)):
        raise Undefined
    return rows[:, size:]


def pseudoinverse(matrix: Matrix) -> Matrix:
    """Compute the Moore-Penrose inverse, from the factorisation into a tall and a wide matrix of full rank."""
    rows, pivots = echelon(matrix)
    if not pivots:
        return matrix.T
    tall = matrix[:, pivots]
    wide = rows[: len(pivots)]
    return tidied(wide.T @ inverse(tall.T @ matrix @ wide.T) @ tall.T)


def log_determinant(matrix: Matrix) -> Real:
    determinant = numbers.tidy(sympy.Matrix(matrix).det(method="berkowitz"))
    if numbers.sign(determinant) <= 0:
        raise Undefined
    logarithm = sympy.log(sympy.sympify(determinant, strict=True))
    return numbers.tidy(sympy.expand_log(logarithm, factor=True))


def negative_direction(form: Matrix, allow_zero: bool) -> Matrix | None:
    """Find a nonzero vector z with z'Mz < 0, for a symmetric matrix M. With `allow_zero`, z'Mz = 0 will do too.

    Return None if there is none. The method is Gram-Schmidt in the inner product that M defines.
    """
    basis = eye(len(form))
    for n in range(len(form)):
        z = basis[:, [n]]
        products = times(times(z.T, form), basis)
        pivot = products[0, n]
        pivot_sign = numbers.sign(pivot)
        if pivot_sign < 0 or (allow_zero and pivot_sign == 0):
            return z
        if pivot_sign > 0:
            basis = tidied(basis - z * products * numbers.reciprocal(pivot))
            continue
        # Here z'Mz = 0. If z'My is not 0 for some y, then the form is -1 at y less the right multiple of z.
        partner = _first_nonzero(products[0], start=n)
        if partner is not None:
            y = basis[:, [partner]]
            form_at_y = times(times(y.T, form), y)[0, 0]
            multiple = (form_at_y + 1) * numbers.reciprocal(2 * products[0, partner])
            return tidied(y - z * multiple)
    return None
