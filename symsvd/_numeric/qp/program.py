"""A quadratic program, its solution, and the reasons why it may have none.

Two terms recur in this package. The *slack* of a constraint is its value, which must be 0 or at least 0. The *slopes*
are the objective's gradient less the constraints' rows times their multipliers. At an optimum, a slope is 0 unless a
bound holds its unknown back.
"""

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
        self.is_infeasible = is_infeasible
        self.has_ray = has_ray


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
    # Whether the primal variables can be recovered from weights that a routine found, in place of the multipliers.
    takes_weights: bool = False


class Program(NamedTuple):
    """The task to minimise z'Hz/2 + linear'z over the box lower <= z <= upper, under further affine constraints.

    Each entry of `rows z + offsets` must be 0 where `is_equation` says so, and at least 0 elsewhere.
    """

    hessian: Grid
    linear: Array
    lower: Array
    upper: Array
    # A sparse matrix.
    rows: Any
    offsets: Array
    is_equation: Array


class Optimum(NamedTuple):
    """The solution of a `Program`."""

    point: Array
    # One for each of the program's rows.
    multipliers: Array
    # The gradient less the rows times their multipliers. What is left in it belongs to the bounds.
    slopes: Array
    # The largest violation of a KKT condition.
    violation: float
    # The routine, in words for the user.
    method: str
    # For each block of unknowns, its products with features, where the routine found those more accurately.
    images: tuple[tuple[Image, ...], ...] = ()


class Constraints:
    """Affine constraints on `rows z + offsets`, of which each inequality in one unknown is treated as a bound."""

    def __init__(self, rows: Any, offsets: Array, is_equation: Array) -> None:
        self._rows = scipy.sparse.csr_array(rows)
        self._rows.eliminate_zeros()
        self._offsets = offsets
        self._is_equation = is_equation
        entries_per_row = np.diff(self._rows.indptr)
        self._is_bound = ~is_equation & (entries_per_row == 1)
        # The arrays from here on have one entry for each bound.
        only_entries = self._rows.indptr[:-1][self._is_bound]
        self._unknowns = self._rows.indices[only_entries]
        self._coefficients = self._rows.data[only_entries]
        self._is_lower = self._coefficients > 0
        # Adding 0 turns a limit of -0 into 0.
        self._limits = -offsets[self._is_bound] / self._coefficients + 0.0

    def program(self, hessian: Grid, linear: Array) -> Program:
        """Build the program that minimises this objective under the constraints."""
        lower = np.full(len(linear), -np.inf)
        upper = np.full(len(linear), np.inf)
        np.maximum.at(lower, self._unknowns[self._is_lower], self._limits[self._is_lower])
        np.minimum.at(upper, self._unknowns[~self._is_lower], self._limits[~self._is_lower])
        general = np.flatnonzero(~self._is_bound)
        return Program(
            hessian, linear, lower, upper, self._rows[general], self._offsets[general], self._is_equation[general]
        )

    def multipliers(self, program: Program, optimum: Optimum) -> Array:
        """Compute the multiplier of each constraint, bounds included."""
        binding = self._first_tightest_bounds(program)
        slopes = optimum.slopes[self._unknowns[binding]]
        bound_multipliers = np.zeros(len(self._limits))
        bound_multipliers[binding] = np.maximum(slopes / self._coefficients[binding], 0.0)
        multipliers = np.zeros(len(self._offsets))
        multipliers[self._is_bound] = bound_multipliers
        multipliers[~self._is_bound] = optimum.multipliers
        return multipliers

    def _first_tightest_bounds(self, program: Program) -> Array:
        """Pick, of the bounds on each side of each unknown, the one that takes the whole multiplier."""
        box_limits = np.where(self._is_lower, program.lower[self._unknowns], program.upper[self._unknowns])
        tightest = np.flatnonzero(self._limits == box_limits)
        side_numbers = 2 * self._unknowns + np.where(self._is_lower, 1, 0)
        _, first_on_each_side = np.unique(side_numbers[tightest], return_index=True)
        return tightest[first_on_each_side]


def sparse_grid(grid: Grid) -> Any:
    """Write a grid of operators out as one sparse matrix."""
    return scipy.sparse.block_array([[_as_sparse_block(block) for block in row] for row in grid], format="csr")


def _as_sparse_block(block: Operator) -> Any:
    if not block.terms:
        return scipy.sparse.csr_array(block.shape)
    entries = block.diagonal_entries()
    if entries is not None:
        return scipy.sparse.diags_array(entries)
    return scipy.sparse.csr_array(block.dense())


def descent_rates(point: Array, slopes: Array, lower: Array, upper: Array) -> Array:
    """Compute, for each unknown, how fast the objective falls if it moves as its bounds allow. An optimum has all 0."""
    by_falling = np.where(point > lower, slopes, 0.0)
    by_rising = np.where(point < upper, -slopes, 0.0)
    return np.asarray(np.maximum(by_falling, by_rising))
