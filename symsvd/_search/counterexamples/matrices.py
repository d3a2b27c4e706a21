"""Small matrices of exact numbers, and their linear algebra."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.numbers import Real, Undefined

Matrix = np.ndarray[Any, np.dtype[Any]]
_MOST_ENTRIES = 40_000

# With these, the module is the exact `Arithmetic` that functions take their values in.
root, positive_part, elementary = numbers.root, numbers.positive_part, numbers.elementary


def filled(rows: int, cols: int, value: Real = 0) -> Matrix:
    if rows * cols > _MOST_ENTRIES:
        raise Undefined
    return np.full((rows, cols), Fraction(value) if isinstance(value, int) else value, dtype=object)


def eye(size: int) -> Matrix:
    matrix = filled(size, size)
    np.fill_diagonal(matrix, Fraction(1))
    return matrix


def each(function: Callable[[Real], Real], matrix: Matrix) -> Matrix:
    return np.array([[function(entry) for entry in row] for row in matrix], dtype=object)


def stacked(parts: Sequence[Matrix]) -> Matrix:
    return np.vstack(parts)


def times(left: Matrix, right: Matrix) -> Matrix:
    if len(left) * right.shape[1] > _MOST_ENTRIES:
        raise Undefined
    return each(numbers.tidy, left * right if 1 in (left.size, right.size) else left @ right)


def echelon(matrix: Matrix) -> tuple[Matrix, list[int]]:
    """The reduced row echelon form, and its pivot columns."""
    rows, pivots = matrix.copy(), list[int]()
    for column in range(rows.shape[1]):
        top = len(pivots)
        found = next((r for r in range(top, len(rows)) if numbers.sign(rows[r, column])), None)
        if found is not None:
            rows[[top, found]] = rows[[found, top]]
            pivot_row = rows[[top]] * numbers.reciprocal(rows[top, column])
            rows = rows - rows[:, [column]] @ pivot_row
            rows[[top]] = pivot_row
            rows = each(numbers.tidy, rows)
            pivots.append(column)
    return rows, pivots


def inverse(matrix: Matrix) -> Matrix:
    if matrix.size == 1:
        return filled(1, 1, numbers.reciprocal(matrix[0, 0]))
    if not all(map(numbers.is_algebraic, matrix.flat)):
        raise Undefined
    size = len(matrix)
    rows, pivots = echelon(np.hstack([matrix, eye(size)]))
    if pivots != list(range(size)):
        raise Undefined
    return rows[:, size:]


def log_determinant(matrix: Matrix) -> Real:
    determinant = numbers.tidy(sympy.Matrix(matrix).det(method="berkowitz"))
    if numbers.sign(determinant) <= 0:
        raise Undefined
    return numbers.tidy(sympy.expand_log(sympy.log(sympy.sympify(determinant, strict=True)), factor=True))


def is_symmetric(matrix: Matrix) -> bool:
    return not any(map(numbers.sign, (matrix - matrix.T).flat))


def falling_direction(form: Matrix, or_level: bool) -> Matrix | None:
    """For a symmetric matrix M, a vector z other than 0 with z'Mz < 0; with `or_level`, z'Mz <= 0."""
    basis = eye(len(form))
    for n in range(len(form)):
        z = basis[:, [n]]
        products = times(times(z.T, form), basis)
        if numbers.sign(pivot := products[0, n]) < or_level:
            return z
        if numbers.sign(pivot):
            basis = each(numbers.tidy, basis - z * products * numbers.reciprocal(pivot))
        elif (k := next((k for k in range(n, len(form)) if numbers.sign(products[0, k])), None)) is not None:
            other = basis[:, [k]]
            step = (times(times(other.T, form), other)[0, 0] + 1) * numbers.reciprocal(2 * products[0, k])
            return each(numbers.tidy, other - z * step)
    return None


def pseudoinverse(matrix: Matrix) -> Matrix:
    """From the factorisation into a tall and a wide matrix of full rank."""
    rows, pivots = echelon(matrix)
    if not pivots:
        return matrix.T
    tall, wide = matrix[:, pivots], rows[: len(pivots)]
    return each(numbers.tidy, wide.T @ inverse(tall.T @ matrix @ wide.T) @ tall.T)
