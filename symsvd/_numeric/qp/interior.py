"""The route for any program: PIQP's interior point method on a balanced copy, whose answer is then polished."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.memory import require_memory
from symsvd._numeric.progress import reporting
from symsvd._numeric.qp.hessian import require_semidefinite
from symsvd._numeric.qp.polishing import PolishedPoint, polish
from symsvd._numeric.qp.program import Indefinite, NoOptimum, Optimum, Program, Stalled, sparse_grid
from symsvd._numeric.qp.sparse_program import ACCEPTABLE_KKT_ERROR, EXACT_KKT_ERROR, SparseProgram

_RUIZ_PASSES = 12
_PIQP_TOLERANCE = 1e-11
_MOST_PIQP_ITERATIONS = 100
# The dense matrices that the test for convexity holds at once.
_COPIES_FOR_CONVEXITY_TEST = 6
# In balanced units: an entry below this share of the largest is 0, and a point beyond this size may be on a ray.
_ROUNDED_ENTRY = 1e-15
_FAR_POINT = 1e7
# A direction of size 1 is a ray if the objective, whose largest coefficient is 1, falls by more than this.
_LEAST_FALL_ALONG_RAY = 1e-7
# An eigenvalue below this share of the largest is 0.
_FLAT_EIGENVALUE = 1e-13
# What `scipy.optimize.milp` reports for constraints that no point meets.
_MILP_INFEASIBLE = 2


class _Magnitude(NamedTuple):
    """A guess at the size of the solution, and the factor that then brings the objective near 1."""

    length: float
    objective_factor: float


class _PiqpAttempt(NamedTuple):
    """The program in the units of one guessed magnitude, and its solution in those units."""

    magnitude: _Magnitude
    balanced: SparseProgram
    solution: PolishedPoint


def solve_by_interior_points(program: Program, tolerance: float | None) -> Optimum:
    """Solve any convex program. The tolerance only allows an answer that would otherwise be too inexact."""
    if (program.lower > program.upper).any():
        raise NoOptimum(is_infeasible=True, has_ray=False)
    given = SparseProgram(
        sparse_grid(program.hessian),
        program.linear,
        program.lower,
        program.upper,
        program.rows,
        program.offsets,
        program.is_equation,
    )
    _require_convex_hessian(given.hessian)
    units, row_factors = _equilibrate_kkt_matrix(given)
    magnitude, balanced, solution = _best_piqp_attempt(given, units, row_factors)

    balanced_point = solution.point
    balanced_point[np.abs(balanced_point) < _ROUNDED_ENTRY * np.abs(balanced_point).max()] = 0.0
    point = balanced_point * magnitude.length * units
    # Scaling back must leave an unknown exactly on its bound.
    point = np.where(balanced_point >= balanced.upper, given.upper, point)
    point = np.where(balanced_point <= balanced.lower, given.lower, point)
    multipliers = solution.multipliers * row_factors / magnitude.length / magnitude.objective_factor
    violation = max(float(errors.max(initial=0.0)) for errors in given.kkt_errors(point, multipliers))

    # A point very far out has small relative errors even where there is no optimum.
    if not solution.error <= EXACT_KKT_ERROR or np.abs(balanced_point).max() > _FAR_POINT:
        _require_an_optimum(balanced)
    if not (solution.error <= ACCEPTABLE_KKT_ERROR or violation <= (tolerance or 0.0)):
        raise Stalled(f"the relative KKT violation is still {solution.error:.0e}")
    return Optimum(point, multipliers, given.slopes(point, multipliers), violation, "PIQP, polished")


def _require_convex_hessian(hessian: Any) -> None:
    """Raise `Indefinite` if the sparse matrix is. Only unknowns with an entry off the diagonal need a dense test."""
    if (hessian.diagonal() < 0).any():
        raise Indefinite
    off_diagonal = hessian - scipy.sparse.diags_array(hessian.diagonal())
    coupled = np.unique(off_diagonal.nonzero()[0])
    if len(coupled):
        require_memory(len(coupled), len(coupled), copies=_COPIES_FOR_CONVEXITY_TEST)
        require_semidefinite(hessian[coupled][:, coupled].toarray())


def _equilibrate_kkt_matrix(program: SparseProgram) -> tuple[Array, Array]:
    """Find units for the unknowns, and factors for the rows, by Ruiz's method.

    With those, each row of the KKT matrix has a largest entry near 1.
    """
    entries = abs(scipy.sparse.block_array([[program.hessian, program.rows.T], [program.rows, None]], format="coo"))
    scales = np.ones(entries.shape[0])
    for _ in range(_RUIZ_PASSES):
        largest = np.zeros(len(scales))
        np.maximum.at(largest, entries.row, entries.data * scales[entries.row] * scales[entries.col])
        scales /= np.sqrt(np.where(largest > 0, largest, 1.0))
    unknown_count = len(program.linear)
    return scales[:unknown_count], scales[unknown_count:]


def _best_piqp_attempt(program: SparseProgram, units: Array, row_factors: Array) -> _PiqpAttempt:
    """Solve the program at one guessed magnitude after another, until a solution is exact."""
    attempts = []
    for magnitude in _guess_magnitudes(program.rescaled(units, row_factors)):
        length = magnitude.length
        balanced = program.rescaled(length * units, row_factors / length, magnitude.objective_factor)
        with reporting("PIQP is at work"):
            point, multipliers = _run_piqp(balanced)
            solution = polish(balanced, point, multipliers)
        attempts.append(_PiqpAttempt(magnitude, balanced, solution))
        if solution.error <= EXACT_KKT_ERROR:
            break
    return min(attempts, key=lambda attempt: attempt.solution.error)


def _guess_magnitudes(program: SparseProgram) -> list[_Magnitude]:
    """Guess the size of the solution: first from the objective alone, and then from the constraints' constants."""
    slope = float(np.abs(program.linear).max())
    curvature = float(abs(program.hessian).max())
    lengths = []
    if slope and curvature:
        lengths.append(slope / curvature)
    constants = np.abs(np.concatenate([program.offsets, program.lower, program.upper]))
    constants = constants[np.isfinite(constants) & (constants > 0)]
    if len(constants):
        lengths += [float(np.median(constants)), float(constants.max()), float(constants.min())]
    magnitudes = []
    for length in dict.fromkeys(lengths or [1.0]):
        objective_size = max(slope * length, curvature * length**2)
        magnitudes.append(_Magnitude(length, 1 / (objective_size or 1.0)))
    return magnitudes


def _run_piqp(program: SparseProgram) -> tuple[Array, Array]:
    """Return the point and the rows' multipliers at which PIQP ends, whether or not it has converged."""
    # An exported solver that never gets here runs without PIQP.
    try:
        import piqp
    except ImportError:
        raise SolverError("for this input the solver needs PIQP: pip install piqp") from None

    def for_piqp(sparse: Any) -> Any:
        return sparse.toarray(order="F") if program.is_dense else scipy.sparse.csc_matrix(sparse)

    solver: Any = piqp.DenseSolver() if program.is_dense else piqp.SparseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = _PIQP_TOLERANCE
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = _PIQP_TOLERANCE
    solver.settings.max_iter = _MOST_PIQP_ITERATIONS
    equations = np.flatnonzero(program.is_equation)
    inequalities = np.flatnonzero(~program.is_equation)
    constraints = {"x_l": program.lower, "x_u": program.upper}
    if len(equations):
        constraints |= {"A": for_piqp(program.rows[equations]), "b": -program.offsets[equations]}
    if len(inequalities):
        constraints |= {"G": for_piqp(program.rows[inequalities]), "h_l": -program.offsets[inequalities]}
    solver.setup(for_piqp(program.hessian), program.linear, **constraints)
    solver.solve()
    multipliers = np.zeros(len(program.offsets))
    multipliers[equations] = -solver.result.y
    multipliers[inequalities] = solver.result.z_l
    return np.nan_to_num(solver.result.x), np.nan_to_num(multipliers)


def _require_an_optimum(program: SparseProgram) -> None:
    """Raise `NoOptimum` if the program is infeasible or has a ray. A convex program has an optimum otherwise."""
    without_objective = program._replace(linear=0 * program.linear)
    is_infeasible = _minimise_linear_part(without_objective).status == _MILP_INFEASIBLE
    has_ray = _has_ray(program)
    if is_infeasible or has_ray:
        raise NoOptimum(is_infeasible, has_ray)


def _has_ray(program: SparseProgram) -> bool:
    """Tell whether the objective falls along a direction which has no curvature, and which no constraint ends."""
    directions = program._replace(
        linear=program.linear / (np.abs(program.linear).max() or 1.0),
        lower=np.where(np.isinf(program.lower), -1.0, 0.0),
        upper=np.where(np.isinf(program.upper), 1.0, 0.0),
        offsets=0 * program.offsets,
    )
    steepest = _minimise_linear_part(directions, orthogonal_to=_curved_directions(program.hessian))
    return bool((steepest.fun or 0.0) < -_LEAST_FALL_ALONG_RAY)


def _minimise_linear_part(program: SparseProgram, orthogonal_to: Any = None) -> Any:
    """Solve the linear program that is left without the Hessian, among the points orthogonal to the given rows."""
    # This import is slow, and most programs do not get here.
    from scipy.optimize import Bounds, LinearConstraint, milp

    constraints = []
    if len(program.offsets):
        upper_limits = np.where(program.is_equation, -program.offsets, np.inf)
        constraints.append(LinearConstraint(program.rows, -program.offsets, upper_limits))
    if orthogonal_to is not None and orthogonal_to.shape[0]:
        constraints.append(LinearConstraint(orthogonal_to, 0.0, 0.0))
    return milp(program.linear, bounds=Bounds(program.lower, program.upper), constraints=constraints)


def _curved_directions(hessian: Any) -> Any:
    """Find rows that span the range of the sparse Hessian."""
    is_diagonal = hessian.count_nonzero() == np.count_nonzero(hessian.diagonal())
    if is_diagonal:
        return scipy.sparse.eye_array(hessian.shape[0], format="csr")[np.flatnonzero(hessian.diagonal())]
    values, vectors = np.linalg.eigh(hessian.toarray())
    return vectors[:, values > _FLAT_EIGENVALUE * values[-1]].T
