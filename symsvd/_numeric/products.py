"""The Operator: a lazy matrix held as a sum of products, so that routines can read its structure.

For example, `Phi Phi' + I / gamma` has two terms: the chain (Phi, Phi'), and 1 / gamma times the empty chain.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple, overload

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import (
    EPSILON,
    EVERYTHING,
    PANEL_ROWS,
    Array,
    Index,
    real_array,
    require_finite,
    row_spans,
    spans,
)
from symsvd._numeric.factors import (
    ArrayFactor,
    Chain,
    DiagonalFactor,
    MatrixFactor,
    SparseFactor,
    estimated_norm,
    same_chain,
    transposed_chain,
)
from symsvd._numeric.known_products import known_between, known_product, with_rows_scaled
from symsvd._numeric.memory import require_memory

_ENTRIES_FILLED_TOGETHER = 2**18
_DIAGONAL_BLOCK_ROWS = 64


class FactorProduct(NamedTuple):
    """A term of an operator: a coefficient times a chain of factors. The empty chain is the identity."""

    coefficient: float
    factors: Chain

    @property
    def is_diagonal(self) -> bool:
        return all(isinstance(factor, DiagonalFactor) for factor in self.factors)


class DiagonalSplit(NamedTuple):
    """An operator as the sum of its diagonal terms and its other terms."""

    diagonal: Operator
    rest: Operator


class Operator:
    """A real matrix that is evaluated only as far as it is needed. Its terms all have different chains."""

    # Makes `array @ operator` and `np.float64(2) * operator` come here.
    __array_ufunc__ = None

    def __init__(self, shape: tuple[int, int], terms: Iterable[FactorProduct] = ()) -> None:
        collected = _like_terms_collected(terms)
        if not all(math.isfinite(term.coefficient) for term in collected):
            raise SolverError("a coefficient is NaN or infinity")
        self.shape = shape
        self.terms = tuple(term for term in collected if term.coefficient)
        # Remembers what a test for symmetry found.
        self.known_symmetric: bool | None = None

    def __repr__(self) -> str:
        return f"<{self.shape[0]} x {self.shape[1]} Operator of {len(self.terms)} terms>"

    @property
    def T(self) -> Operator:
        terms = [FactorProduct(coefficient, transposed_chain(factors)) for coefficient, factors in self.terms]
        return Operator((self.shape[1], self.shape[0]), terms)

    def __add__(self, addend: Operator) -> Operator:
        if self.shape != addend.shape:
            raise SolverError(f"cannot add matrices of shapes {self.shape} and {addend.shape}")
        return Operator(self.shape, self.terms + addend.terms)

    def __sub__(self, subtrahend: Operator) -> Operator:
        return self + -subtrahend

    def __neg__(self) -> Operator:
        return self * -1.0

    def __mul__(self, number: float) -> Operator:
        if not math.isfinite(number):
            raise SolverError("a coefficient is NaN or infinity")
        terms = [FactorProduct(coefficient * float(number), factors) for coefficient, factors in self.terms]
        return Operator(self.shape, terms)

    __rmul__ = __mul__

    def __truediv__(self, number: float) -> Operator:
        if number == 0:
            raise SolverError("a matrix is divided by zero")
        return self * (1.0 / float(number))

    @overload
    def __matmul__(self, right: Operator) -> Operator: ...
    @overload
    def __matmul__(self, right: Array) -> Array: ...
    def __matmul__(self, right: Operator | Array) -> Operator | Array:
        """Multiply by an operator, which stays lazy, or by an array, which gives an array."""
        if len(right.shape) != 2 or self.shape[1] != right.shape[0]:
            raise SolverError(f"cannot multiply matrices of shapes {self.shape} and {right.shape}")
        if not isinstance(right, Operator):
            return self._times_array(right)
        terms = [
            _simplified_product(first.coefficient * second.coefficient, first.factors + second.factors)
            for first in self.terms
            for second in right.terms
        ]
        return Operator((self.shape[0], right.shape[1]), terms)

    def __rmatmul__(self, left: Array) -> Array:
        return (self.T @ left.T).T

    def _times_array(self, columns: Array) -> Array:
        """Apply each chain from right to left, starting from a product that the columns carry, if there is one."""
        x = real_array(columns, "a multiplied array").astype(float, copy=False)
        total = None
        for coefficient, factors in self.terms:
            remaining, image = known_product(factors, columns) or (factors, x)
            for factor in reversed(remaining):
                image = factor.times(image)
            # Only an array that a factor has just made may be overwritten.
            image = np.multiply(image, coefficient, out=image if remaining else None)
            total = image if total is None else np.add(total, image, out=total)
        return np.zeros((self.shape[0], x.shape[1])) if total is None else total

    def entries(self, rows: Index, columns: Index) -> Array:
        """Compute a submatrix, which must not be written to. Index arrays sample a kernel without building it."""
        if len(self.terms) == 1 and self.terms[0].coefficient == 1 and self.terms[0].factors:
            return _chain_entries(self.terms[0].factors, rows, columns)
        row_positions = _index_positions(rows, self.shape[0])
        column_positions = _index_positions(columns, self.shape[1])
        diagonal_terms, rest = self.split_diagonal()
        if rest.terms:
            parts = (coefficient * _chain_entries(factors, rows, columns) for coefficient, factors in rest.terms)
            total = functools.reduce(np.add, parts)
        else:
            total = np.zeros((len(row_positions), len(column_positions)))
        diagonal_values = diagonal_terms.diagonal_entries() if diagonal_terms.terms else None
        if diagonal_values is not None:
            shared, i, j = np.intersect1d(row_positions, column_positions, assume_unique=True, return_indices=True)
            total[i, j] += diagonal_values[shared]
        return total

    def fill(self, out: Array) -> None:
        """Write all the entries into `out`, a few rows at a time."""
        for rows in row_spans(self.shape, _ENTRIES_FILLED_TOGETHER, PANEL_ROWS):
            out[rows] = require_finite(self.entries(rows, EVERYTHING), "a product of matrices")

    def dense(self) -> Array:
        """Write the entries into a new array. That is refused if it would not fit in memory."""
        require_memory(*self.shape)
        values = np.empty(self.shape)
        self.fill(values)
        return values

    def diagonal_entries(self) -> Array | None:
        """Compute the diagonal, or return None unless the operator is diagonal by construction."""
        if self.shape[0] != self.shape[1] or not all(term.is_diagonal for term in self.terms):
            return None
        return (self @ np.ones((self.shape[0], 1)))[:, 0]

    def computed_diagonal(self) -> Array:
        """Compute the diagonal of any square operator, from small blocks along it."""
        positions = np.arange(self.shape[0])
        parts = spans(len(positions), _DIAGONAL_BLOCK_ROWS)
        return np.concatenate([self.entries(positions[part], positions[part]).diagonal() for part in parts])

    def identity_multiple(self) -> float | None:
        """Return c if the operator is c I by construction, and else None."""
        if any(term.factors for term in self.terms):
            return None
        return sum(term.coefficient for term in self.terms)

    def split_diagonal(self) -> DiagonalSplit:
        """Separate the terms that are diagonal by construction from the others."""
        return DiagonalSplit(
            Operator(self.shape, [term for term in self.terms if term.is_diagonal]),
            Operator(self.shape, [term for term in self.terms if not term.is_diagonal]),
        )

    def ridge_column(self) -> Array:
        """Add up the diagonal terms, as a column."""
        return self.split_diagonal().diagonal @ np.ones((self.shape[1], 1))

    @property
    def precision(self) -> float:
        """Give the relative error of the least precise matrix that was passed whole.

        A product of matrices is taken in double precision, and is as exact as that.
        """
        precisions = []
        for term in self.terms:
            matrices = [factor for factor in term.factors if not isinstance(factor, DiagonalFactor)]
            full_size = [factor for factor in matrices if factor.shape == self.shape]
            if len(full_size) == 1:
                precisions.append(full_size[0].precision)
        return max(precisions, default=EPSILON)

    @functools.cached_property
    def scale(self) -> float:
        """Estimate the 2-norm before any terms cancel, which is what rounding errors scale with."""
        total = sum((abs(coefficient) * _chain_scale(factors) for coefficient, factors in self.terms), 0.0)
        if not math.isfinite(total):
            raise SolverError("a product of matrices overflows")
        return total


def chain_operator(*factors: MatrixFactor) -> Operator:
    """Make the operator that is the product of these factors."""
    return Operator((factors[0].shape[0], factors[-1].shape[1]), [_simplified_product(1.0, factors)])


def _like_terms_collected(terms: Iterable[FactorProduct]) -> list[FactorProduct]:
    """Add up the coefficients of terms that have the same chain."""
    collected: list[FactorProduct] = []
    for term in terms:
        for at, earlier in enumerate(collected):
            if same_chain(term.factors, earlier.factors):
                collected[at] = FactorProduct(earlier.coefficient + term.coefficient, term.factors)
                break
        else:
            collected.append(term)
    return collected


def _simplified_product(coefficient: float, factors: Chain) -> FactorProduct:
    """Multiply neighbouring diagonals out, move constant ones into the coefficient, and use a known A' diag(z) B."""
    kept: list[MatrixFactor] = []
    for factor in factors:
        if isinstance(factor, DiagonalFactor):
            if kept and isinstance(kept[-1], DiagonalFactor):
                factor = _product_of_diagonals(kept[-1], factor)
                kept.pop()
            if len(factor.values) and (factor.values == factor.values[0]).all():
                coefficient *= float(factor.values[0])
                continue
        kept.append(factor)
    if len(kept) == 3 and isinstance(kept[1], DiagonalFactor):
        known = known_between(kept[0], kept[1], kept[2])
        if known is not None:
            kept = [ArrayFactor(known, "a product of matrices")]
    return FactorProduct(coefficient, tuple(kept))


def _product_of_diagonals(first: DiagonalFactor, second: DiagonalFactor) -> DiagonalFactor:
    """Multiply two diagonals. If one carries its products with features, so does the product."""
    values = require_finite(first.values * second.values, "a diagonal")
    for carrier, scaling in ((first, second), (second, first)):
        if carrier.column is not None and scaling.values.all():
            return DiagonalFactor(values, with_rows_scaled(carrier.column, scaling.values))
    return DiagonalFactor(values)


def _chain_entries(factors: Chain, rows: Index, columns: Index) -> Array:
    """Compute a submatrix of a product, with as little of the factors as is possible."""
    first, last = factors[0], factors[-1]
    if len(factors) == 1:
        return first.entries(rows, columns)
    if isinstance(first, DiagonalFactor):
        return np.asarray(first.values[rows, None] * _chain_entries(factors[1:], rows, columns))
    if isinstance(last, DiagonalFactor):
        return np.asarray(_chain_entries(factors[:-1], rows, columns) * last.values[columns])
    if len(factors) == 2:
        # Features times transposed features need only the features of these rows and these columns.
        column_features = last.T
        if isinstance(first, ArrayFactor) and isinstance(column_features, ArrayFactor) and not isinstance(rows, slice):
            return np.asarray(first.entries(rows, EVERYTHING) @ last.entries(EVERYTHING, columns))
        if isinstance(first, SparseFactor) and isinstance(column_features, SparseFactor):
            return np.asarray((first.compressed[rows] @ column_features.compressed[columns].T).toarray())
    if isinstance(rows, slice) and not isinstance(columns, slice):
        # Start from the short side.
        return _chain_entries(transposed_chain(factors), columns, rows).T
    transposed_rows = first.entries(rows, EVERYTHING).T
    for factor in factors[1:]:
        transposed_rows = factor.times(transposed_rows, transposed=True)
    return transposed_rows[columns].T


def _chain_scale(factors: Chain) -> float:
    if len(factors) > 1:
        return estimated_norm(factors)
    return factors[0].scale if factors else 1.0


def _index_positions(index: Index, length: int) -> Array:
    return np.arange(*index.indices(length)) if isinstance(index, slice) else index
