"""Decides which solutions of the dual eigenproblem are solutions of the problem.

The dual can have more: at values of the eigenvalue that the derivation divides by, with a sign or a value that the
assumptions rule out, or made of nothing but biases.
"""

from __future__ import annotations

from itertools import islice

import numpy as np

from symsvd._checker.spaces import ONE
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.known_products import pick_columns
from symsvd._numeric.runtime.eigenpairs import BlockEigenpairs, BlockEigenproblem, with_one_solution
from symsvd._numeric.runtime.plan import Eigenvalue, Plan, Relation
from symsvd._numeric.runtime.workspace import Workspace

# The share of the largest eigenvalue by which each may be wrong.
_ROUNDING_OF_EIGENVALUES = 1e-11
# A solution is only biases if the rest is below the first share of it, and they solve the problem up to the second.
_NEGLIGIBLE_BESIDE_BIASES = 1e-7
_RESIDUAL_OF_BIASES = 1e-5


def admissible_positions(
    workspace: Workspace,
    eigenvalue: Eigenvalue,
    problem: BlockEigenproblem,
    pairs: BlockEigenpairs,
    factors: Array,
    rank: int | None,
) -> list[int]:
    """Find the first `rank` solutions that have a scaling factor and meet the assumptions, or all that do."""
    is_admissible = np.isfinite(factors) & (pairs.values * eigenvalue.sign >= 0)
    is_admissible &= ~_is_only_biases(workspace.plan, problem, pairs)
    if eigenvalue.orthonormal and not eigenvalue.may_be_zero:
        # Columns outside the span of the features have the eigenvalue 0, and would do better than the rest.
        is_admissible &= pairs.values * eigenvalue.direction > 0
    positions = np.flatnonzero(is_admissible).tolist()
    if eigenvalue.solutions != ONE:
        return list(islice(positions, rank))
    return list(islice((k for k in positions if _meets_assumptions(with_one_solution(workspace, pairs, k))), rank))


def _meets_assumptions(solved: Workspace) -> bool:
    """Tell whether one solution meets the file's assumptions on the parameter behind its eigenvalue."""
    assumptions = (requirement for requirement in solved.open_requirements() if requirement.is_assumed)
    return all(solved.fault(assumption) is None for assumption in assumptions)


def without_the_excluded(
    workspace: Workspace, eigenvalue: Eigenvalue, problem: BlockEigenproblem, pairs: BlockEigenpairs
) -> BlockEigenpairs:
    """Drop the solutions that break a condition of the dual with `!=`, such as lambda != 1.

    Raise an error if the leading solution breaks one while another solution does not.
    """
    is_valid = _meets_conditions(workspace, eigenvalue, pairs.values)
    if not is_valid.all():
        _refuse_to_drop_the_leader(workspace.plan, problem, pairs, ~is_valid)
        return BlockEigenpairs(pairs.values[is_valid], [pick_columns(z, is_valid) for z in pairs.vectors])
    if any(border is not None for border in problem.borders):
        _refuse_to_drop_the_leader(workspace.plan, problem, pairs, _fails_a_proviso(workspace, eigenvalue, pairs))
    return pairs


def _meets_conditions(workspace: Workspace, eigenvalue: Eigenvalue, values: Array) -> Array:
    """Mark the eigenvalues at which nothing that the derivation divides by is 0, up to rounding.

    A divisor counts as 0 unless it has the same sign just below and just above the eigenvalue. Divisors that vanish at
    the eigenvalue 0 are not tested here.
    """

    def divisors_at(trial_values: Array) -> list[Array]:
        trial = workspace.copy()
        trial.values[eigenvalue.name] = trial_values[None]
        divisors = []
        for requirement in trial.open_requirements():
            is_condition = requirement.relation is Relation.UNEQUAL and not requirement.is_assumed
            if is_condition and eigenvalue.name in requirement.sides.needs:
                divisors.append(np.subtract(*trial.compute(requirement.sides)))
        return divisors

    is_valid = np.ones(len(values), dtype=bool)
    if eigenvalue.solutions != ONE or not len(values):
        return is_valid
    rounding = _ROUNDING_OF_EIGENVALUES * np.abs(values).max()
    trials = map(divisors_at, (values - rounding, values + rounding, 0 * values))
    for below, above, at_zero in zip(*trials, strict=True):
        # The routes tell an eigenvalue of 0 from a small one more finely.
        if below.shape == (1, len(values)) and at_zero.all():
            is_valid &= (below * above > 0)[0]
    return is_valid


def _fails_a_proviso(workspace: Workspace, eigenvalue: Eigenvalue, pairs: BlockEigenpairs) -> Array:
    """Mark the solutions that break a proviso, from the first up to one that meets them all.

    A proviso is a requirement with `!=` that takes a passed input, such as one that centring needs.
    """
    provisos = [
        requirement
        for requirement in workspace.plan.requirements
        if requirement.relation is Relation.UNEQUAL and workspace.passed.keys() & requirement.sides.needs
    ]
    fails = np.zeros(len(pairs.values), dtype=bool)
    if not provisos or eigenvalue.solutions != ONE:
        return fails
    for k in range(len(pairs.values)):
        solved = with_one_solution(workspace, pairs, k)
        testable = (proviso for proviso in provisos if not solved.missing(proviso.sides.needs))
        if all(solved.fault(proviso) is None for proviso in testable):
            break
        fails[k] = True
    return fails


def _refuse_to_drop_the_leader(
    plan: Plan, problem: BlockEigenproblem, pairs: BlockEigenpairs, is_excluded: Array
) -> None:
    """Raise an error if the leading solution is excluded and another is not. Mere biases count as neither.

    The leading solution may be a true one, whose eigenvalue only lies close to an excluded value.
    """
    if not is_excluded.any():
        return
    proper = np.flatnonzero(~_is_only_biases(plan, problem, pairs))
    if proper.size and is_excluded[proper[0]] and not is_excluded[proper].all():
        raise SolverError(
            f"the leading eigenvalue {pairs.values[proper[0]]:g} cannot be told from a value at which the derivation "
            "fails, so its solution would be left out; regularise more, or scale the data"
        )


def _is_only_biases(plan: Plan, problem: BlockEigenproblem, pairs: BlockEigenpairs) -> Array:
    """Tell for each solution whether all but its biases is negligible, and they solve the problem without the rest."""
    values, vectors = pairs
    assert plan.eigenvalue
    if not plan.eigenvalue.biases or set(plan.unknowns) <= set(plan.eigenvalue.biases):
        return np.zeros(len(values), dtype=bool)
    biases = [block for block, key in enumerate(plan.unknowns) if key in plan.eigenvalue.biases]
    lengths = [np.linalg.norm(z, axis=0) for z in vectors]
    length_of_rest = sum(length for block, length in enumerate(lengths) if block not in biases)
    is_rest_small = length_of_rest <= _NEGLIGIBLE_BESIDE_BIASES * sum(lengths)
    # That alone depends on the units of the data: multipliers can be tiny beside a bias.
    terms_by_row = []
    for a_row, b_row in zip(problem.a, problem.b, strict=True):
        terms = []
        for block in biases:
            terms += [a_row[block] @ vectors[block], -values * (b_row[block] @ vectors[block])]
        terms_by_row.append(terms)
    residual = sum(np.linalg.norm(sum(terms), axis=0) for terms in terms_by_row)
    size = sum(np.linalg.norm(term, axis=0) for terms in terms_by_row for term in terms)
    return np.asarray(is_rest_small & (residual <= _RESIDUAL_OF_BIASES * size))
