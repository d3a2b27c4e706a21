"""The route for any program: PIQP's interior point method on a balanced copy, and then an exact active set."""

from __future__ import annotations

import functools
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, Array
from symsvd._numeric.memory import require_memory
from symsvd._numeric.progress import reporting
from symsvd._numeric.qp.hessian import require_semidefinite
from symsvd._numeric.qp.program import Indefinite, NoOptimum, Optimum, Program, Stalled, sparse_grid, unmet

# Relative errors: one that ends the search, and the largest that is returned.
EXACT, ACCEPTABLE = 1e-11, 1e-7
_MOST_POLISHES = 8


class _SparseProgram(NamedTuple):
    """As a `Program`, with its Hessian written out as a sparse matrix."""

    hessian: Any
    linear: Array
    lower: Array
    upper: Array
    rows: Any
    offsets: Array
    is_equation: Array

    def scaled(self, units: Array, row_units: Array, cost: float = 1.0) -> _SparseProgram:
        across, down = scipy.sparse.diags_array(units), scipy.sparse.diags_array(row_units)
        hessian, rows = (cost * across @ self.hessian @ across).tocsr(), (down @ self.rows @ across).tocsr()
        box = self.lower / units, self.upper / units
        return _SparseProgram(
            hessian, cost * units * self.linear, *box, rows, row_units * self.offsets, self.is_equation
        )

    def slopes(self, point: Array, multipliers: Array) -> Array:
        return np.asarray(self.hessian @ point + self.linear - self.rows.T @ multipliers)

    def errors(self, point: Array, multipliers: Array) -> tuple[Array, Array]:
        """By how much each unknown and each row misses the KKT conditions."""
        gaps = self.rows @ point + self.offsets
        is_tight = self.is_equation | (multipliers != 0)
        falls = unmet(point, self.slopes(point, multipliers), self.lower, self.upper)
        return falls, np.where(is_tight, np.abs(gaps), np.maximum(-gaps, 0.0))

    def relative_error(self, point: Array, multipliers: Array) -> float:
        terms = abs(self.hessian) @ np.abs(point) + np.abs(self.linear) + abs(self.rows.T) @ np.abs(multipliers)
        levels = abs(self.rows) @ np.abs(point) + np.abs(self.offsets)
        pairs = zip(self.errors(point, multipliers), (terms, levels), strict=True)
        error = max(float((own / (size + 1e-5 * size.max() + 1e-9)).max()) for own, size in pairs if len(own))
        # Terms that cancel almost wholly must not excuse an error as large as their sum.
        sums = np.abs([self.hessian @ point, self.linear, self.rows.T @ multipliers]).max()
        if self.linear.any():
            error = max(error, 1e-2 * float(self.errors(point, multipliers)[0].max() + EPSILON * terms.max()) / sums)
        if self.offsets.any():
            row_sums = np.abs([self.offsets, self.rows @ point]).max()
            error = max(error, 1e-2 * float(self.errors(point, multipliers)[1].max()) / row_sums)
        return error

    @property
    def is_dense(self) -> bool:
        return bool(self.hessian.nnz + self.rows.nnz > len(self.linear) * (len(self.linear) + len(self.offsets)) / 8)


def solve_any(program: Program, tolerance: float | None) -> Optimum:
    if (program.lower > program.upper).any():
        raise NoOptimum(is_infeasible=True, has_ray=False)
    given = _SparseProgram(sparse_grid(program.hessian), *program[1:])
    _require_convex(given.hessian)
    units, row_units = _equilibrium(given)
    attempts = []
    for length, cost in _magnitudes(given.scaled(units, row_units)):
        balanced = given.scaled(length * units, row_units / length, cost)
        with reporting("PIQP is at work"):
            attempts.append((*_polished(balanced, *_by_piqp(balanced)), balanced, length, cost))
        if attempts[-1][0] <= EXACT:
            break
    error, found, multipliers, balanced, length, cost = min(attempts, key=lambda attempt: attempt[0])
    found[np.abs(found) < 1e-15 * np.abs(found).max()] = 0.0
    # Scaling back must leave an unknown exactly on its bound.
    point = np.where(
        found <= balanced.lower, given.lower, np.where(found >= balanced.upper, given.upper, found * length * units)
    )
    multipliers = multipliers * row_units / length / cost
    violation = max(float(errors.max(initial=0.0)) for errors in given.errors(point, multipliers))
    # A point very far out has small relative errors even where there is no optimum.
    if not error <= EXACT or np.abs(found).max() > 1e7:
        _require_an_optimum(balanced)
    if not (error <= ACCEPTABLE or violation <= (tolerance or 0.0)):
        raise Stalled(f"the relative KKT violation is still {error:.0e}")
    return Optimum(point, multipliers, given.slopes(point, multipliers), violation, "PIQP, polished")


def _require_convex(hessian: Any) -> None:
    if (hessian.diagonal() < 0).any():
        raise Indefinite
    coupled = np.unique((hessian - scipy.sparse.diags_array(hessian.diagonal())).nonzero()[0])
    if len(coupled):
        require_memory(len(coupled), len(coupled), copies=6)
        require_semidefinite(hessian[coupled][:, coupled].toarray())


def _equilibrium(program: _SparseProgram) -> tuple[Array, Array]:
    """By Ruiz's method, units in which each row of the KKT matrix has a largest entry near 1."""
    count = len(program.linear)
    entries = abs(scipy.sparse.block_array([[program.hessian, program.rows.T], [program.rows, None]], format="coo"))
    units = np.ones(entries.shape[0])
    for _ in range(12):
        largest = np.zeros(len(units))
        np.maximum.at(largest, entries.row, entries.data * units[entries.row] * units[entries.col])
        units /= np.sqrt(np.where(largest > 0, largest, 1.0))
    return units[:count], units[count:]


def _magnitudes(program: _SparseProgram) -> list[tuple[float, float]]:
    """Guesses at the size of the solution, each with the factor that then brings the objective near 1."""
    levels = np.abs(np.concatenate([program.offsets, program.lower, program.upper]))
    levels, pull = levels[np.isfinite(levels) & (levels > 0)], float(np.abs(program.linear).max())
    curvature = float(abs(program.hessian).max())
    lengths = [pull / curvature] if pull and curvature else []
    lengths += [float(own(levels)) for own in (np.median, np.max, np.min)] if len(levels) else []
    return [(own, 1 / (max(pull * own, curvature * own**2) or 1.0)) for own in dict.fromkeys(lengths or [1.0])]


def _by_piqp(program: _SparseProgram) -> tuple[Array, Array]:
    try:
        import piqp
    except ImportError:
        raise SolverError("for this input the solver needs PIQP: pip install piqp") from None

    def taken(matrix: Any) -> Any:
        return matrix.toarray(order="F") if program.is_dense else scipy.sparse.csc_matrix(matrix)

    equations, others = np.flatnonzero(program.is_equation), np.flatnonzero(~program.is_equation)
    solver: Any = piqp.DenseSolver() if program.is_dense else piqp.SparseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-11
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-11
    solver.settings.max_iter = 100
    arguments = {"x_l": program.lower, "x_u": program.upper}
    if len(equations):
        arguments |= {"A": taken(program.rows[equations]), "b": -program.offsets[equations]}
    if len(others):
        arguments |= {"G": taken(program.rows[others]), "h_l": -program.offsets[others]}
    solver.setup(taken(program.hessian), program.linear, **arguments)
    solver.solve()
    multipliers = np.zeros(len(program.offsets))
    multipliers[equations], multipliers[others] = -solver.result.y, solver.result.z_l
    return np.nan_to_num(solver.result.x), np.nan_to_num(multipliers)


def _polished(program: _SparseProgram, point: Array, multipliers: Array) -> tuple[float, Array, Array]:
    """Takes each constraint for tight whose multiplier exceeds its slack, and solves the equations that this leaves."""
    best = np.inf, point, multipliers
    for _ in range(_MOST_POLISHES):
        slopes, gaps = program.slopes(point, multipliers), program.rows @ point + program.offsets
        is_low, is_high = slopes > point - program.lower, -slopes > program.upper - point
        is_tight = program.is_equation | (multipliers > gaps)
        point = np.where(is_low, program.lower, np.where(is_high, program.upper, point))
        multipliers = np.where(is_tight, multipliers, 0.0)
        with suppress(RuntimeError, ValueError):
            _solve_tight(program, point, multipliers, np.flatnonzero(~is_low & ~is_high), np.flatnonzero(is_tight))
        inside = np.clip(point, program.lower, program.upper)
        signed = np.where(program.is_equation, multipliers, np.maximum(multipliers, 0.0))
        if (error := program.relative_error(inside, signed)) < best[0]:
            best = error, inside, signed
        if not error > EXACT / 100:
            break
    return best


def _solve_tight(program: _SparseProgram, point: Array, multipliers: Array, free: Array, tight: Array) -> None:
    """In place. The regularised steps go to the nearest solution where there are many."""
    if not len(free):
        return
    rows = program.rows[tight][:, free]
    matrix = scipy.sparse.block_array([[program.hessian[free][:, free], rows.T], [rows, None]])
    matrix = matrix + scipy.sparse.diags_array(np.repeat([1e-10, -1e-10], [len(free), len(tight)]))
    if program.is_dense:
        solve: Any = functools.partial(
            scipy.linalg.lu_solve, scipy.linalg.lu_factor(matrix.toarray(), overwrite_a=True)
        )
    else:
        solve = scipy.sparse.linalg.splu(matrix.tocsc()).solve
    for _ in range(6):
        gaps = program.rows @ point + program.offsets
        step = solve(np.concatenate([program.slopes(point, multipliers)[free], gaps[tight]]))
        point[free] -= step[: len(free)]
        multipliers[tight] += step[len(free) :]


def _require_an_optimum(program: _SparseProgram) -> None:
    """A convex program has one unless it is infeasible or has a ray, and each is a question for a linear program."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    def minimum(costs: Array, box: Bounds, offsets: Array, *more: LinearConstraint) -> Any:
        limits = LinearConstraint(program.rows, -offsets, np.where(program.is_equation, -offsets, np.inf))
        return milp(costs, bounds=box, constraints=[*([limits] if len(offsets) else []), *more])

    is_infeasible = minimum(0 * program.linear, Bounds(program.lower, program.upper), program.offsets).status == 2
    cone = Bounds(-1.0 * np.isinf(program.lower), 1.0 * np.isinf(program.upper))
    curved = _range_of(program.hessian)
    flat = [LinearConstraint(curved, 0.0, 0.0)] if curved.shape[0] else []
    costs = program.linear / (np.abs(program.linear).max() or 1.0)
    has_ray = (minimum(costs, cone, 0 * program.offsets, *flat).fun or 0.0) < -1e-7
    if is_infeasible or has_ray:
        raise NoOptimum(is_infeasible, has_ray)


def _range_of(hessian: Any) -> Any:
    """Rows that span it."""
    if hessian.count_nonzero() == np.count_nonzero(hessian.diagonal()):
        return scipy.sparse.eye_array(hessian.shape[0], format="csr")[np.flatnonzero(hessian.diagonal())]
    values, vectors = np.linalg.eigh(hessian.toarray())
    return vectors[:, values > 1e-13 * values[-1]].T
