"""Solves a dual that is an eigenproblem A z = lambda B z, and gives its leading solutions in order."""

from __future__ import annotations

from symsvd._checker.spaces import ONE, Space
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, require_count
from symsvd._numeric.combined import grid_with_kernels_added
from symsvd._numeric.eigen import solve_eigen
from symsvd._numeric.known_products import pick_columns
from symsvd._numeric.null_vectors import solve_with_zeros
from symsvd._numeric.nystrom import is_cheap, nystrom_approximation, nystrom_grid, nystrom_refusal
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.centring import centre
from symsvd._numeric.runtime.eigen_residuals import backward_error_of_pairs, error_of_approximation
from symsvd._numeric.runtime.eigen_selection import admissible_positions, without_the_excluded
from symsvd._numeric.runtime.eigenpairs import (
    BlockEigenpairs,
    BlockEigenproblem,
    scaling_factors,
    with_one_solution,
    with_orthonormal_columns,
    with_solutions,
)
from symsvd._numeric.runtime.fit import Fit, finished_fit
from symsvd._numeric.runtime.plan import Arguments, Eigenvalue, Plan
from symsvd._numeric.runtime.workspace import Workspace

_LARGEST_BACKWARD_ERROR = 1e-6
_LARGEST_APPROXIMATION_ERROR = 0.5


def run_eigen(plan: Plan, inputs: Arguments) -> Fit:
    """Solve for the `rank` leading solutions, exactly or from `nystrom` samples."""
    eigenvalue = plan.eigenvalue
    assert eigenvalue
    rank = inputs.pop("rank", None)
    samples = inputs.pop("nystrom", None)
    require_count(rank, "rank")
    workspace = Workspace(plan)
    workspace.prepare(inputs, is_sampled=samples is not None)
    if plan.shifts:
        centre(workspace, plan.shifts)
    rank = _rank_to_find(workspace, eigenvalue.solutions, rank)
    if eigenvalue.gain:
        eigenvalue = _oriented(eigenvalue, as_array(workspace.compute(eigenvalue.gain)).item())

    exact = workspace.copy()
    if samples is None:
        a, b, borders = workspace.compute(plan.equations)
    else:
        a, b, borders = _approximate_problem(workspace, samples, rank or 1)
    problem = BlockEigenproblem(grid_with_kernels_added(a), grid_with_kernels_added(b), borders)
    pairs, method = _leading_solutions(workspace, eigenvalue, problem, rank, is_approximate=samples is not None)
    if eigenvalue.orthonormal:
        pairs = with_orthonormal_columns(workspace, eigenvalue, pairs)

    if samples is None:
        residual = _checked_backward_error(problem, pairs)
    else:
        residual = _checked_approximation_error(exact, problem, pairs, samples)
        method = f"Nyström on {samples} samples (relative residual about {residual:.0e}), then {method}"
    if eigenvalue.solutions == ONE:
        for position in range(len(pairs.values)):
            with_one_solution(workspace, pairs, position).check_requirements()
    return finished_fit(with_solutions(workspace, pairs), residual, method)


def _rank_to_find(workspace: Workspace, solutions: Space, rank: int | None) -> int | None:
    """Reconcile `rank` with the size that counts the solutions, where the problem fixes that or it was passed."""
    is_fixed = solutions.is_number and solutions != ONE
    is_passed = solutions.symbol is not None and solutions.symbol.key in workspace.passed
    if not (is_fixed or is_passed):
        return rank
    if rank is None:
        rank = workspace.length_of(solutions)
        require_count(rank, str(solutions))
    workspace.bind_size(solutions, int(rank), "rank")
    return rank


def _oriented(eigenvalue: Eigenvalue, gain: float) -> Eigenvalue:
    """Reverse the order of the solutions if the objective gets worse as the eigenvalue grows."""
    if gain >= 0:
        return eigenvalue
    sign = -eigenvalue.sign if eigenvalue.is_mirrored else eigenvalue.sign
    return eigenvalue._replace(direction=-eigenvalue.direction, sign=sign)


def _approximate_problem(workspace: Workspace, samples: int, rank: int) -> BlockEigenproblem:
    """Apply Nyström's method. The kernels are replaced in the workspace, so that the way back takes the same ones."""
    require_count(samples, "nystrom")
    if samples < rank:
        raise SolverError(f"nystrom={samples} samples cannot give rank={rank} values")
    for kernel in workspace.plan.kernels:
        if workspace.has(kernel):
            workspace.values[kernel] = nystrom_approximation(workspace[kernel], samples, rank)
    a, b, borders = workspace.compute(workspace.plan.equations)
    if not all(is_cheap(block) for row in b for block in row):
        raise nystrom_refusal()
    return BlockEigenproblem(nystrom_grid(a, samples, rank), b, borders)


def _leading_solutions(
    workspace: Workspace, eigenvalue: Eigenvalue, problem: BlockEigenproblem, rank: int | None, is_approximate: bool
) -> tuple[BlockEigenpairs, str]:
    """Find the first `rank` solutions that the problem admits, scaled, and name the method."""
    plan = workspace.plan
    solve = solve_eigen
    if eigenvalue.may_be_zero:
        solve = solve_with_zeros
    # The routines give the largest eigenvalues first.
    a = problem.a if eigenvalue.direction > 0 else [[-block for block in row] for row in problem.a]
    wants_positive = eigenvalue.sign * eigenvalue.direction > 0
    # Where some of the first solutions are dropped, those that were asked for are then sought among all.
    for wanted in dict.fromkeys((rank, None)):
        values, vectors, method = solve(a, problem.b, problem.borders, wanted, wants_positive, is_approximate)
        pairs = BlockEigenpairs(eigenvalue.direction * values, vectors)
        if _may_miss_the_best(eigenvalue, pairs.values):
            if wanted is not None:
                continue
            _require_every_solution(with_solutions(workspace, pairs), eigenvalue, len(values))
        if plan.has_exclusions:
            pairs = without_the_excluded(workspace, eigenvalue, problem, pairs)
        factors = scaling_factors(workspace, eigenvalue, pairs)
        kept = admissible_positions(workspace, eigenvalue, problem, pairs, factors, rank)
        if len(kept) >= (rank or 1):
            vectors = pairs.vectors if len(kept) == len(factors) else [pick_columns(z, kept) for z in pairs.vectors]
            return BlockEigenpairs(pairs.values[kept], vectors).times(factors[kept]), method
    asked = f", and rank={rank} was asked for" if rank else ""
    if eigenvalue.orthonormal and not eigenvalue.may_be_zero:
        raise SolverError(f"only {len(kept)} columns beat the eigenvalue 0, which the dual leaves out{asked}")
    raise SolverError(f"only {len(kept)} eigenvalues meet the problem's assumptions and constraints{asked}")


def _may_miss_the_best(eigenvalue: Eigenvalue, values: Array) -> bool:
    """Tell whether the eigenvalue 0, which the dual leaves out, would come before all of these sorted `values`."""
    if not eigenvalue.normed or eigenvalue.may_be_zero or eigenvalue.sign:
        return False
    return not values[0] * eigenvalue.direction > 0


def _require_every_solution(solved: Workspace, eigenvalue: Eigenvalue, count: int) -> None:
    """Raise an error unless 0 is certainly no eigenvalue of the problem.

    The problem has as many eigenvalues as the variables in its norm constraint have entries. If the dual gave that
    many, `count`, then none is left to be 0.
    """
    is_known = not solved.missing(eigenvalue.normed)
    if not is_known or count < sum(len(as_array(solved[key])) for key in eigenvalue.normed):
        raise SolverError(
            f"the best solution may have {eigenvalue.name} = 0, which the dual leaves out: it can be found only from "
            "explicit features that are linearly independent and fewer than the points"
        )


def _checked_backward_error(problem: BlockEigenproblem, pairs: BlockEigenpairs) -> float:
    error = backward_error_of_pairs(problem, pairs)
    if not error <= _LARGEST_BACKWARD_ERROR:
        raise SolverError(f"the eigenproblem is too ill-conditioned: the relative residual is {error:.0e}")
    return error


def _checked_approximation_error(
    exact: Workspace, approximate: BlockEigenproblem, pairs: BlockEigenpairs, samples: int
) -> float:
    error = error_of_approximation(BlockEigenproblem(*exact.compute(exact.plan.equations)), approximate, pairs)
    if error > _LARGEST_APPROXIMATION_ERROR:
        raise SolverError(
            f"nystrom={samples} samples are too few for this matrix: the relative residual is about "
            f"{error:.1g}; take more, or none for the exact solution"
        )
    return error
