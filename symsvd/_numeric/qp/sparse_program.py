"""A quadratic program whose matrices are written out: how to change its units, and how far a point is from optimal."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import EPSILON, Array
from symsvd._numeric.qp.program import descent_rates

# Two relative KKT errors: one that ends a search, and the largest that is returned.
EXACT_KKT_ERROR = 1e-11
ACCEPTABLE_KKT_ERROR = 1e-7

# An error is compared with the terms of its condition, plus this share of the largest terms and this constant.
_SHARE_OF_LARGEST_TERMS = 1e-5
_LEAST_TERM_SIZE = 1e-9
# An error as large as the sums that the terms add up to counts as this relative error.
_WEIGHT_OF_SUMS = 1e-2
# Dense routines are used where more than one in this many entries is not 0.
_ENTRIES_PER_NONZERO = 8


class KktErrors(NamedTuple):
    """By how much each unknown and each row misses its KKT condition."""

    of_unknowns: Array
    of_rows: Array


class SparseProgram(NamedTuple):
    """The task to minimise z'Hz/2 + linear'z over a box, where `rows z + offsets` is 0, or else at least 0.

    It is a `Program` with the Hessian, like the rows, as one sparse matrix.
    """

    hessian: Any
    linear: Array
    lower: Array
    upper: Array
    rows: Any
    offsets: Array
    is_equation: Array

    @property
    def is_dense(self) -> bool:
        entry_count = len(self.linear) * (len(self.linear) + len(self.offsets))
        return bool(self.hessian.nnz + self.rows.nnz > entry_count / _ENTRIES_PER_NONZERO)

    def rescaled(self, units: Array, row_factors: Array, objective_factor: float = 1.0) -> SparseProgram:
        """Rewrite the program for the unknowns z / units, with its rows and its objective times their factors."""
        column_scaling = scipy.sparse.diags_array(units)
        row_scaling = scipy.sparse.diags_array(row_factors)
        return SparseProgram(
            hessian=(objective_factor * column_scaling @ self.hessian @ column_scaling).tocsr(),
            linear=objective_factor * units * self.linear,
            lower=self.lower / units,
            upper=self.upper / units,
            rows=(row_scaling @ self.rows @ column_scaling).tocsr(),
            offsets=row_factors * self.offsets,
            is_equation=self.is_equation,
        )

    def slopes(self, point: Array, multipliers: Array) -> Array:
        """Compute the gradient less the rows times their multipliers."""
        return np.asarray(self.hessian @ point + self.linear - self.rows.T @ multipliers)

    def slacks(self, point: Array) -> Array:
        return np.asarray(self.rows @ point + self.offsets)

    def kkt_errors(self, point: Array, multipliers: Array) -> KktErrors:
        """Measure the errors at a point of the box, where no inequality has a negative multiplier."""
        slacks = self.slacks(point)
        is_tight = self.is_equation | (multipliers != 0)
        return KktErrors(
            of_unknowns=descent_rates(point, self.slopes(point, multipliers), self.lower, self.upper),
            of_rows=np.where(is_tight, np.abs(slacks), np.maximum(-slacks, 0.0)),
        )

    def relative_error(self, point: Array, multipliers: Array) -> float:
        """Measure the worst KKT error, relative to the terms that its condition is made of."""
        errors = self.kkt_errors(point, multipliers)
        slope_terms = abs(self.hessian) @ np.abs(point) + np.abs(self.linear) + abs(self.rows.T) @ np.abs(multipliers)
        error = _largest_share_of_terms(errors.of_unknowns, slope_terms)
        if len(self.offsets):
            row_terms = abs(self.rows) @ np.abs(point) + np.abs(self.offsets)
            error = max(error, _largest_share_of_terms(errors.of_rows, row_terms))
        # Terms that cancel almost wholly must not excuse an error as large as their sum.
        if self.linear.any():
            largest_sum = np.abs([self.hessian @ point, self.linear, self.rows.T @ multipliers]).max()
            slope_error = float(errors.of_unknowns.max() + EPSILON * slope_terms.max())
            error = max(error, _WEIGHT_OF_SUMS * slope_error / largest_sum)
        if self.offsets.any():
            largest_sum = np.abs([self.offsets, self.rows @ point]).max()
            error = max(error, _WEIGHT_OF_SUMS * float(errors.of_rows.max()) / largest_sum)
        return error


def _largest_share_of_terms(errors: Array, terms: Array) -> float:
    return float((errors / (terms + _SHARE_OF_LARGEST_TERMS * terms.max() + _LEAST_TERM_SIZE)).max())
