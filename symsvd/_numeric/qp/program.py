"""A quadratic program, as formulas give it and as routines take it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.known_products import Image
from symsvd._numeric.products import Operator
from symsvd._numeric.structure import Grid


class NoOptimum(SolverError):
    """No point meets the constraints; or the objective falls without end along a ray that they allow; or both."""

    def __init__(self, is_infeasible: bool, has_ray: bool) -> None:
        super().__init__("the program has no optimum")
        self.is_infeasible, self.has_ray = is_infeasible, has_ray


class Indefinite(SolverError):
    """The objective has a direction of negative curvature."""


class Stalled(SolverError):
    """A routine gave up before it met its tolerance."""


class LostInRounding(Stalled):
    """The rounding errors of the Hessian are too large for any routine."""


class NoMargin(SolverError):
    """The weights of the model are 0, so that its outputs are rounding errors."""


class Purpose(NamedTuple):
    """What a program's solution is for."""

    is_dual: bool = False
    # Whether a model is made of the weights, which must then not vanish.
    needs_margin: bool = False
    # Whether the way back can use weights that a routine found, in place of computing them from the multipliers.
    takes_weights: bool = False


class Program(NamedTuple):
    """Minimise z'Hz/2 + linear'z over a box, where each entry of `rows z + offsets` is 0, or else at least 0."""

    hessian: Grid
    linear: Array
    lower: Array
    upper: Array
    rows: Any
    offsets: Array
    is_equation: Array


class Optimum(NamedTuple):
    """`slopes` is the gradient less the rows times their multipliers. What is left of it belongs to the bounds."""

    point: Array
    multipliers: Array
    slopes: Array
    violation: float
    method: str
    # For each block of unknowns, its products with features, where the routine found those more accurately.
    images: tuple[tuple[Image, ...], ...] = ()


class Constraints:
    """Affine constraints, of which each inequality in one unknown becomes a bound."""

    def __init__(self, rows: Any, offsets: Array, is_equation: Array) -> None:
        self._rows = scipy.sparse.csr_array(rows)
        self._rows.eliminate_zeros()
        self._offsets, self._is_equation = offsets, is_equation
        self._is_bound = ~is_equation & (np.diff(self._rows.indptr) == 1)
        first = self._rows.indptr[:-1][self._is_bound]
        self._owners, self._weights = self._rows.indices[first], self._rows.data[first]
        self._levels = -offsets[self._is_bound] / self._weights + 0.0

    def program(self, hessian: Grid, linear: Array) -> Program:
        lower, upper = np.full(len(linear), -np.inf), np.full(len(linear), np.inf)
        is_lower, others = self._weights > 0, np.flatnonzero(~self._is_bound)
        np.maximum.at(lower, self._owners[is_lower], self._levels[is_lower])
        np.minimum.at(upper, self._owners[~is_lower], self._levels[~is_lower])
        return Program(
            hessian, linear, lower, upper, self._rows[others], self._offsets[others], self._is_equation[others]
        )

    def multipliers(self, program: Program, optimum: Optimum) -> Array:
        """One for each constraint. Of several bounds on one side of an unknown, the first tightest takes all."""
        is_lower = self._weights > 0
        is_tightest = self._levels == np.where(is_lower, program.lower[self._owners], program.upper[self._owners])
        tightest = np.flatnonzero(is_tightest)
        chosen = tightest[np.unique((2 * self._owners + is_lower)[tightest], return_index=True)[1]]
        of_bounds, result = np.zeros(len(is_lower)), np.zeros(len(self._offsets))
        of_bounds[chosen] = np.maximum(optimum.slopes[self._owners[chosen]] / self._weights[chosen], 0.0)
        result[self._is_bound], result[~self._is_bound] = of_bounds, optimum.multipliers
        return result


def sparse_grid(grid: Grid) -> Any:
    def block(operator: Operator) -> Any:
        if not operator.terms:
            return scipy.sparse.csr_array(operator.shape)
        if (entries := operator.diagonal_entries()) is not None:
            return scipy.sparse.diags_array(entries)
        return scipy.sparse.csr_array(operator.dense())

    return scipy.sparse.block_array([[block(own) for own in row] for row in grid], format="csr")


def unmet(point: Array, slopes: Array, lower: Array, upper: Array) -> Array:
    """For each unknown, how fast the objective falls if it moves as its bounds allow."""
    return np.asarray(np.maximum(np.where(point > lower, slopes, 0.0), np.where(point < upper, -slopes, 0.0)))
