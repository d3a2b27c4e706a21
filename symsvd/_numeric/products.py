"""The Operator: a lazy matrix held as a sum of products, so that routines can read its structure."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple, overload

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, EVERYTHING, PANEL_ROWS, Array, Index, real_array, require_finite, spans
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


class FactorProduct(NamedTuple):
    """A coefficient times a chain of factors. The empty chain is the identity."""

    coefficient: float
    factors: Chain

    @property
    def is_diagonal(self) -> bool:
        return all(isinstance(factor, DiagonalFactor) for factor in self.factors)


def chain_operator(*factors: MatrixFactor) -> Operator:
    return Operator((factors[0].shape[0], factors[-1].shape[1]), [_merged(1.0, factors)])


def _merged(coefficient: float, factors: Chain) -> FactorProduct:
    """The product with neighbouring diagonals multiplied out, and constant ones in the coefficient."""
    kept: list[MatrixFactor] = []
    for factor in factors:
        if isinstance(factor, DiagonalFactor):
            if kept and isinstance(last := kept[-1], DiagonalFactor):
                kept.pop()
                factor = _product_of_diagonals(last, factor)
            if len(factor.values) and (factor.values == factor.values[0]).all():
                coefficient *= float(factor.values[0])
                continue
        kept.append(factor)
    if len(kept) == 3 and isinstance(kept[1], DiagonalFactor):
        known = known_between(kept[0], kept[1], kept[2])
        kept = kept if known is None else [ArrayFactor(known, "a product of matrices")]
    return FactorProduct(coefficient, tuple(kept))


def _product_of_diagonals(first: DiagonalFactor, second: DiagonalFactor) -> DiagonalFactor:
    values = require_finite(first.values * second.values, "a diagonal")
    for carrier, other in ((first, second), (second, first)):
        if carrier.column is not None and other.values.all():
            return DiagonalFactor(values, with_rows_scaled(carrier.column, other.values))
    return DiagonalFactor(values)


def _chain_entries(factors: Chain, rows: Index, columns: Index) -> Array:
    if (
        len(factors) == 2
        and not isinstance(rows, slice)
        and all(isinstance(own, ArrayFactor) for own in (factors[0], factors[1].T))
    ):
        return np.asarray(factors[0].entries(rows, EVERYTHING) @ factors[1].entries(EVERYTHING, columns))
    first, last = factors[0], factors[-1]
    if len(factors) == 1:
        return first.entries(rows, columns)
    if isinstance(first, DiagonalFactor):
        return np.asarray(first.values[rows, None] * _chain_entries(factors[1:], rows, columns))
    if isinstance(last, DiagonalFactor):
        return np.asarray(_chain_entries(factors[:-1], rows, columns) * last.values[columns])
    if (
        len(factors) == 2
        and (left := _sparse_matrix(first)) is not None
        and (right := _sparse_matrix(last.T)) is not None
    ):
        return np.asarray((left[rows] @ right[columns].T).toarray())
    if isinstance(rows, slice) and not isinstance(columns, slice):  # Start from the short side.
        return _chain_entries(transposed_chain(factors), columns, rows).T
    values = first.entries(rows, EVERYTHING).T
    for factor in factors[1:]:
        values = factor.times(values, True)
    return values[columns].T


def _sparse_matrix(factor: MatrixFactor) -> Any:
    return factor.compressed if isinstance(factor, SparseFactor) else None


class Operator:
    """A real matrix that is evaluated only as far as it is needed."""

    __array_ufunc__ = None  # Makes `array @ operator` and `np.float64(2) * operator` come here.

    def __init__(self, shape: tuple[int, int], terms: Iterable[FactorProduct] = ()) -> None:
        collected: list[FactorProduct] = []
        for term in terms:
            for i, other in enumerate(collected):
                if same_chain(term.factors, other.factors):
                    collected[i] = FactorProduct(other.coefficient + term.coefficient, term.factors)
                    break
            else:
                collected.append(term)
        if not all(math.isfinite(term.coefficient) for term in collected):
            raise SolverError("a coefficient is NaN or infinity")
        self.shape = shape
        self.known_symmetric: bool | None = None
        self.terms = tuple(term for term in collected if term.coefficient)

    def __repr__(self) -> str:
        return f"<{self.shape[0]} x {self.shape[1]} Operator of {len(self.terms)} terms>"

    @property
    def T(self) -> Operator:
        terms = [FactorProduct(c, transposed_chain(factors)) for c, factors in self.terms]
        return Operator((self.shape[1], self.shape[0]), terms)

    def __add__(self, other: Operator) -> Operator:
        if self.shape != other.shape:
            raise SolverError(f"cannot add matrices of shapes {self.shape} and {other.shape}")
        return Operator(self.shape, self.terms + other.terms)

    def __sub__(self, other: Operator) -> Operator:
        return self + -other

    def __neg__(self) -> Operator:
        return self * -1.0

    def __mul__(self, number: float) -> Operator:
        if not math.isfinite(number):
            raise SolverError("a coefficient is NaN or infinity")
        return Operator(self.shape, [FactorProduct(c * float(number), factors) for c, factors in self.terms])

    __rmul__ = __mul__

    def __truediv__(self, number: float) -> Operator:
        if number == 0:
            raise SolverError("a matrix is divided by zero")
        return self * (1.0 / float(number))

    @overload
    def __matmul__(self, other: Operator) -> Operator: ...
    @overload
    def __matmul__(self, other: Array) -> Array: ...
    def __matmul__(self, other: Operator | Array) -> Operator | Array:
        if len(other.shape) != 2 or self.shape[1] != other.shape[0]:
            raise SolverError(f"cannot multiply matrices of shapes {self.shape} and {other.shape}")
        if isinstance(other, Operator):
            terms = [_merged(c * d, f + g) for c, f in self.terms for d, g in other.terms]
            return Operator((self.shape[0], other.shape[1]), terms)
        x = real_array(other, "a multiplied array").astype(float, copy=False)
        total = None
        for coefficient, factors in self.terms:
            factors, image = known_product(factors, other) or (factors, x)
            for factor in reversed(factors):
                image = factor.times(image)
            image = np.multiply(image, coefficient, out=image if factors else None)
            total = image if total is None else np.add(total, image, out=total)
        return np.zeros((self.shape[0], x.shape[1])) if total is None else total

    def __rmatmul__(self, other: Array) -> Array:
        return (self.T @ other.T).T

    def entries(self, rows: Index, columns: Index) -> Array:
        """A submatrix, which must not be written to. Index arrays sample a kernel without building it."""
        if len(self.terms) == 1 and self.terms[0].coefficient == 1 and self.terms[0].factors:
            return _chain_entries(self.terms[0].factors, rows, columns)
        down, across = _positions(rows, self.shape[0]), _positions(columns, self.shape[1])
        diagonal_part, rest = self.split_diagonal()
        parts = (c * _chain_entries(factors, rows, columns) for c, factors in rest.terms)
        total = functools.reduce(np.add, parts) if rest.terms else np.zeros((len(down), len(across)))
        if diagonal_part.terms and (values := diagonal_part.diagonal_entries()) is not None:
            shared, i, j = np.intersect1d(down, across, assume_unique=True, return_indices=True)
            total[i, j] += values[shared]
        return total

    def fill(self, out: Array) -> None:
        for rows in spans(self.shape[0], max(PANEL_ROWS, 2**18 // max(1, self.shape[1]))):
            out[rows] = require_finite(self.entries(rows, EVERYTHING), "a product of matrices")

    def dense(self) -> Array:
        """The entries as a new array; refused if that would not fit in memory."""
        require_memory(*self.shape)
        values = np.empty(self.shape)
        self.fill(values)
        return values

    def diagonal_entries(self) -> Array | None:
        """The diagonal, or None unless the operator is diagonal by construction."""
        if self.shape[0] != self.shape[1] or not all(term.is_diagonal for term in self.terms):
            return None
        return (self @ np.ones((self.shape[0], 1)))[:, 0]

    def computed_diagonal(self) -> Array:
        """Compute the diagonal of any square operator, from small blocks along it."""
        positions = np.arange(self.shape[0])
        blocks = (self.entries(positions[part], positions[part]) for part in spans(len(positions), 64))
        return np.concatenate([block.diagonal() for block in blocks])

    def identity_multiple(self) -> float | None:
        """The c of an operator that is c I by construction, or None."""
        return None if any(t.factors for t in self.terms) else sum(t.coefficient for t in self.terms)

    def split_diagonal(self) -> tuple[Operator, Operator]:
        """The diagonal terms, and the others."""
        return (
            Operator(self.shape, [term for term in self.terms if term.is_diagonal]),
            Operator(self.shape, [term for term in self.terms if not term.is_diagonal]),
        )

    def ridge_column(self) -> Array:
        """The sum of the diagonal terms, as a column."""
        return self.split_diagonal()[0] @ np.ones((self.shape[1], 1))

    @property
    def precision(self) -> float:
        """Of its least precise matrix. A product of matrices is taken in double precision, and is as exact as that."""
        alone = (
            own[0]
            for term in self.terms
            if len(own := [f for f in term.factors if f.shape == self.shape and not isinstance(f, DiagonalFactor)]) == 1
        )
        return max((own.precision for own in alone), default=EPSILON)

    @functools.cached_property
    def scale(self) -> float:
        """An estimate of the 2-norm before any terms cancel, which is what rounding errors scale with."""
        total = sum((abs(coefficient) * _norm(factors) for coefficient, factors in self.terms), 0.0)
        if not math.isfinite(total):
            raise SolverError("a product of matrices overflows")
        return total


def _norm(factors: Chain) -> float:
    if len(factors) > 1:
        return estimated_norm(factors)
    return factors[0].scale if factors else 1.0


def _positions(index: Index, length: int) -> Array:
    return np.arange(*index.indices(length)) if isinstance(index, slice) else index
