"""Solves a dual that is an eigenproblem A z = lambda B z."""

from __future__ import annotations

from itertools import islice

import numpy as np

from symsvd._checker.spaces import ONE
from symsvd._errors import SolverError
from symsvd._numeric.arrays import EVERYTHING, Array, require_count
from symsvd._numeric.combined import in_one_buffer
from symsvd._numeric.eigen import solve_eigen
from symsvd._numeric.known_products import picked, recombined
from symsvd._numeric.null_vectors import solve_with_zeros
from symsvd._numeric.nystrom import (
    approximated,
    is_cheap,
    least_error,
    nystrom_grid,
    nystrom_refusal,
    sampled_product,
    telling_rows,
)
from symsvd._numeric.routes import identity_multiples
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.centring import centre
from symsvd._numeric.runtime.fit import Fit, finished_fit
from symsvd._numeric.runtime.plan import Arguments, Eigenvalue, Plan, Relation
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.structure import Grid, block_balance

_LARGEST_BACKWARD_ERROR = 1e-6
_LARGEST_APPROXIMATION_ERROR = 0.5
_SAME_EIGENVALUE = 1e-8
_ROUNDING = 1e-11


def run_eigen(plan: Plan, inputs: Arguments) -> Fit:
    eigenvalue = plan.eigenvalue
    assert eigenvalue
    rank, nystrom = inputs.pop("rank", None), inputs.pop("nystrom", None)
    require_count(rank, "rank")
    workspace = Workspace(plan)
    workspace.prepare(inputs, is_sampled=nystrom is not None)
    if plan.shifts:
        centre(workspace, plan.shifts)
    if eigenvalue.solutions != ONE and eigenvalue.solutions.is_number:
        rank = rank or int(eigenvalue.solutions)
        workspace.bind_size(eigenvalue.solutions, int(rank), "rank")
    is_passed = eigenvalue.solutions.symbol is not None and eigenvalue.solutions.symbol.key in workspace.passed
    if rank is None and is_passed:
        rank = workspace.length_of(eigenvalue.solutions)
        require_count(rank, str(eigenvalue.solutions))
    elif is_passed:
        workspace.bind_size(eigenvalue.solutions, int(rank), "rank")
    if eigenvalue.gain:
        eigenvalue = _oriented(eigenvalue, as_array(workspace.compute(eigenvalue.gain)).item())
    exact = workspace.copy()
    a, b, borders = (
        workspace.compute(plan.equations) if nystrom is None else _approximate_system(workspace, nystrom, rank or 1)
    )
    a, b = in_one_buffer(a), in_one_buffer(b)
    solve, direction = solve_eigen, eigenvalue.direction
    if eigenvalue.may_be_zero:
        solve = solve_with_zeros
    ordered = a if direction > 0 else [[-block for block in row] for row in a]
    # Where some solutions are dropped, those that were asked for are found among all.
    for wanted in dict.fromkeys((rank, None)):
        values, vectors, method = solve(ordered, b, borders, wanted, eigenvalue.sign * direction > 0, bool(nystrom))
        values = direction * values
        # The dual leaves out the eigenvalue 0, which would come before all of these.
        may_miss_best = eigenvalue.normed and not (
            eigenvalue.may_be_zero or eigenvalue.sign or values[0] * direction > 0
        )
        if may_miss_best and wanted is not None:
            continue
        if may_miss_best:
            _require_every_solution(_with_solutions(workspace, values, vectors), eigenvalue, len(values))
        if plan.has_exclusions:
            values, vectors = _without_the_excluded(workspace, (a, b, borders), values, vectors)
        scale = _scale(vectors)
        if eigenvalue.normalisations:
            scale *= _normalising(workspace, eigenvalue, values, _times(vectors, scale))
        is_kept = np.isfinite(scale) & (values * eigenvalue.sign >= 0) & ~_is_only_biases(plan, a, b, values, vectors)
        if eigenvalue.orthonormal and not eigenvalue.may_be_zero:
            # Columns outside the span of the features have the eigenvalue 0, and would do better than the rest.
            is_kept &= values * direction > 0
        kept = list(
            islice((k for k in np.flatnonzero(is_kept).tolist() if _is_assumed(workspace, values, vectors, k)), rank)
        )
        if len(kept) >= (rank or 1):
            break
    else:
        asked = f", and rank={rank} was asked for" if rank else ""
        if eigenvalue.orthonormal and not eigenvalue.may_be_zero:
            raise SolverError(f"only {len(kept)} columns beat the eigenvalue 0, which the dual leaves out{asked}")
        raise SolverError(f"only {len(kept)} eigenvalues meet the problem's assumptions and constraints{asked}")
    values = values[kept]
    vectors = _times([z if len(kept) == len(scale) else picked(z, kept) for z in vectors], scale[kept])
    if eigenvalue.orthonormal:
        _orthonormalise(workspace, eigenvalue, values, vectors)
    if nystrom is not None:
        residual = _error_of_the_approximation(exact.compute(plan.equations), (a, b), values, vectors)
        if residual > _LARGEST_APPROXIMATION_ERROR:
            raise SolverError(
                f"nystrom={nystrom} samples are too few for this matrix: the relative residual is about "
                f"{residual:.1g}; take more, or none for the exact solution"
            )
        method = f"Nyström on {nystrom} samples (relative residual about {residual:.0e}), then {method}"
    elif not (residual := _residual(a, b, borders, values, vectors)) <= _LARGEST_BACKWARD_ERROR:
        raise SolverError(f"the eigenproblem is too ill-conditioned: the relative residual is {residual:.0e}")
    for k in range(len(values)) if eigenvalue.solutions == ONE else ():
        _with_solutions(workspace, values, vectors, slice(k, k + 1)).check_requirements()
    return finished_fit(_with_solutions(workspace, values, vectors), residual, method)


def _oriented(eigenvalue: Eigenvalue, gain: float) -> Eigenvalue:
    """Reverse the order of the solutions if the objective gets worse as the eigenvalue grows."""
    if gain >= 0:
        return eigenvalue
    sign = -eigenvalue.sign if eigenvalue.is_mirrored else eigenvalue.sign
    return eigenvalue._replace(direction=-eigenvalue.direction, sign=sign)


def _require_every_solution(solved: Workspace, eigenvalue: Eigenvalue, count: int) -> None:
    """Require a nonzero eigenvalue for each entry of the variables in the norm constraint. Then 0 is none."""
    is_known = not solved.missing(eigenvalue.normed)
    if not is_known or count < sum(len(as_array(solved[name])) for name in eigenvalue.normed):
        raise SolverError(
            f"the best solution may have {eigenvalue.name} = 0, which the dual leaves out: it can be found only from "
            "explicit features that are linearly independent and fewer than the points"
        )


def _times(vectors: list[Array], factors: Array) -> list[Array]:
    return [recombined(z, lambda own: own * factors) for z in vectors]


def _approximate_system(workspace: Workspace, samples: int, rank: int) -> tuple[Grid, Grid, list[Array | None]]:
    """The kernels are replaced in the workspace, so that the way back takes the same approximation."""
    require_count(samples, "nystrom")
    if samples < rank:
        raise SolverError(f"nystrom={samples} samples cannot give rank={rank} values")
    for name in (own for own in workspace.plan.kernels if not workspace.missing([own])):
        workspace.values[name] = approximated(workspace[name], samples, rank)
    a, b, borders = workspace.compute(workspace.plan.equations)
    if not all(is_cheap(block) for row in b for block in row):
        raise nystrom_refusal()
    return nystrom_grid(a, samples, rank), b, borders


def _with_solutions(workspace: Workspace, values: Array, vectors: list[Array], which: slice = EVERYTHING) -> Workspace:
    plan, own = workspace.plan, workspace.copy()
    assert plan.eigenvalue
    own.values[plan.eigenvalue.name] = values[None, which]
    # Blocks beyond the unknowns only served to make the problem linear in its eigenvalue.
    own.values |= {name: picked(z, which) for name, z in zip(plan.unknowns, vectors, strict=False)}
    return own


def _without_the_excluded(
    workspace: Workspace, system: tuple[Grid, Grid, list[Array | None]], values: Array, vectors: list[Array]
) -> tuple[Array, list[Array]]:
    plan, (a, b, borders) = workspace.plan, system
    assert plan.eigenvalue
    if not (is_valid := _meet_the_conditions(workspace, plan.eigenvalue, values)).all():
        _refuse_to_drop(plan, a, b, values, vectors, ~is_valid)
        return values[is_valid], [picked(z, is_valid) for z in vectors]
    if any(own is not None for own in borders):
        _refuse_to_drop(plan, a, b, values, vectors, _fail_a_proviso(workspace, plan.eigenvalue, values, vectors))
    return values, vectors


def _meet_the_conditions(workspace: Workspace, eigenvalue: Eigenvalue, values: Array) -> Array:
    """Which eigenvalues are not, up to rounding, a root of something that the derivation divides by."""

    def gaps(at: Array) -> list[Array]:
        trial = workspace.copy()
        trial.values[eigenvalue.name] = at[None]
        conditions = (
            own for own in trial.open_requirements() if own.relation is Relation.UNEQUAL and not own.is_assumed
        )
        return [np.subtract(*trial.compute(own.sides)) for own in conditions if eigenvalue.name in own.sides.needs]

    is_valid = np.ones(len(values), dtype=bool)
    if eigenvalue.solutions != ONE or not len(values):
        return is_valid
    rounding = _ROUNDING * np.abs(values).max()
    for below, above, at_zero in zip(gaps(values - rounding), gaps(values + rounding), gaps(0 * values), strict=True):
        # The routes tell an eigenvalue of 0 from a small one more finely.
        if below.shape == (1, len(values)) and at_zero.all():
            is_valid &= (below * above > 0)[0]
    return is_valid


def _fail_a_proviso(workspace: Workspace, eigenvalue: Eigenvalue, values: Array, vectors: list[Array]) -> Array:
    """Which break an assumed `!=` between the eigenvalue and the inputs, such as centring needs."""
    provisos = [
        own
        for own in workspace.plan.requirements
        if own.relation is Relation.UNEQUAL and workspace.passed.keys() & own.sides.needs
    ]
    fails = np.zeros(len(values), dtype=bool)
    for k in range(len(values)) if provisos and eigenvalue.solutions == ONE else ():
        one = _with_solutions(workspace, values, vectors, slice(k, k + 1))
        fails[k] = any(one.fault(own) is not None for own in provisos if not one.missing(own.sides.needs))
        if not fails[k]:
            break
    return fails


def _refuse_to_drop(plan: Plan, a: Grid, b: Grid, values: Array, vectors: list[Array], is_at_a_root: Array) -> None:
    """The leading solution may be a true one that only lies close to the root."""
    if not is_at_a_root.any():
        return
    true = np.flatnonzero(~_is_only_biases(plan, a, b, values, vectors))
    if true.size and is_at_a_root[true[0]] and not is_at_a_root[true].all():
        raise SolverError(
            f"the leading eigenvalue {values[true[0]]:g} cannot be told from a value at which the derivation fails, "
            "so its solution would be left out; regularise more, or scale the data"
        )


def _is_assumed(workspace: Workspace, values: Array, vectors: list[Array], k: int) -> bool:
    """Whether a scalar eigenvalue meets the file's assumptions on its parameter."""
    if workspace.plan.eigenvalue and workspace.plan.eigenvalue.solutions != ONE:
        return True
    one = _with_solutions(workspace, values, vectors, slice(k, k + 1))
    return all(one.fault(own) is None for own in one.open_requirements() if own.is_assumed)


def _is_only_biases(plan: Plan, a: Grid, b: Grid, values: Array, vectors: list[Array]) -> Array:
    """For each solution, whether the rest is negligible, and its biases solve the problem without it."""
    assert plan.eigenvalue
    if not plan.eigenvalue.biases or set(plan.unknowns) <= set(plan.eigenvalue.biases):
        return np.zeros(len(values), dtype=bool)
    biases = [n for n, name in enumerate(plan.unknowns) if name in plan.eigenvalue.biases]
    lengths = [np.linalg.norm(z, axis=0) for z in vectors]
    is_rest_small = sum(own for n, own in enumerate(lengths) if n not in biases) <= 1e-7 * sum(lengths)
    # That alone depends on the units of the data: multipliers can be tiny beside a bias.
    terms = [
        [term for n in biases for term in (left[n] @ vectors[n], -values * (right[n] @ vectors[n]))]
        for left, right in zip(a, b, strict=True)
    ]
    gap = sum(np.linalg.norm(sum(row), axis=0) for row in terms)
    return np.asarray(is_rest_small & (gap <= 1e-5 * sum(np.linalg.norm(t, axis=0) for row in terms for t in row)))


def _scale(vectors: list[Array]) -> Array:
    """Factors that give the first unknown unit norm, and its first large entry a plus sign."""
    factors = np.empty(vectors[0].shape[1])
    lengths = np.array([np.linalg.norm(z, axis=0) for z in vectors])
    for k, own in enumerate(lengths.T):
        first = int(np.argmax(own > 1e-13 * own.max()))
        sizes = np.abs(vectors[first][:, k])
        factors[k] = np.sign(vectors[first][np.argmax(sizes > (1 - 1e-6) * sizes.max()), k]) / own[first]
    return factors


def _normalising(workspace: Workspace, eigenvalue: Eigenvalue, values: Array, vectors: list[Array]) -> Array:
    """The factor that makes each solution meet the problem's own norm constraints, or NaN if none does."""
    trial = _with_solutions(workspace, values, vectors)
    with np.errstate(all="ignore"):
        pairs = map(trial.compute, eigenvalue.normalisations)
        ratios = np.vstack([as_array(level) / as_array(length) for length, level in pairs])
        is_met = (ratios[0] > 0) & np.isclose(ratios, ratios[0], rtol=1e-3, atol=0).all(axis=0)
        return np.where(is_met, np.sqrt(ratios[0]), np.nan)


def _orthonormalise(workspace: Workspace, eigenvalue: Eigenvalue, values: Array, vectors: list[Array]) -> None:
    """Columns with different eigenvalues are orthogonal already. Those that share one are made so, in place."""
    ends = np.flatnonzero(np.abs(np.diff(values)) > _SAME_EIGENVALUE * np.abs(values).max()) + 1
    for cluster in (own for own in np.split(np.arange(len(values)), ends) if len(own) > 1):
        gram = np.empty((len(cluster), len(cluster)))
        for n, k in enumerate(cluster):
            sums = _with_solutions(workspace, values[cluster], [z[:, cluster] + z[:, [k]] for z in vectors])
            length, level = sums.compute(eigenvalue.normalisations[0])
            gram[n] = as_array(length) / as_array(level) / 2 - 1
        weights, turn = np.linalg.eigh(gram)
        if not weights[0] > 1e-6:
            raise SolverError("the solutions with a repeated eigenvalue are too close to dependent to be orthonormal")
        mix = np.eye(len(values))
        mix[np.ix_(cluster, cluster)] = (turn / np.sqrt(weights)) @ turn.T
        vectors[:] = [recombined(z, mix.__rmatmul__) for z in vectors]


def _off_the_border(gap: Array, border: Array | None) -> Array:
    return gap if border is None else np.asarray(gap - border @ np.linalg.lstsq(border, gap, rcond=None)[0])


def _lengths(columns: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", columns, columns)))


def _residual(a: Grid, b: Grid, borders: list[Array | None], values: Array, vectors: list[Array]) -> float:
    """The largest backward error of any solution in any block row, with the blocks balanced."""
    units = block_balance(a, b)[1]
    length = sum(_lengths(z) / unit for z, unit in zip(vectors, units, strict=True))
    errors = []
    for left, right, border in zip(a, b, borders, strict=True):
        gap = sum(block @ z for block, z in zip(right, vectors, strict=True) if block.terms) * -values
        gap = sum((block @ z for block, z in zip(left, vectors, strict=True) if block.terms), gap)
        size = sum((p.scale + q.scale * np.abs(values)) * unit for p, q, unit in zip(left, right, units, strict=True))
        errors.append(
            _lengths(_off_the_border(np.atleast_2d(gap), border)) / np.maximum(size * length, np.finfo(float).tiny)
        )
    return float(np.max(errors))


def _error_of_the_approximation(
    exact: tuple[Grid, Grid, list[Array | None]], approximate: tuple[Grid, Grid], values: Array, vectors: list[Array]
) -> float:
    """The relative residual of the exact problem on a sample of rows, or what a part that was left out could add."""
    (a, b, borders), gaps, sizes, missed = exact, [], [], 0.0
    for left, right, near, border in zip(a, b, approximate[0], borders, strict=True):
        sample = telling_rows(near)
        image, scaled = sampled_product(left, vectors, sample), sampled_product(right, vectors, sample) * values
        gaps.append(
            _lengths(_off_the_border(image - scaled, None if border is None else border[sample.rows] * sample.weights))
        )
        sizes.append(_lengths(scaled))
        if multiples := identity_multiples(b):
            errors = (least_error(own, other, sample) for own, other in zip(left, near, strict=True))
            missed = max(missed, max(errors) / max(map(abs, multiples)) / (np.abs(values).max() or 1.0))
    return max(missed, float(np.max(np.sum(gaps, axis=0) / np.maximum(np.sum(sizes, axis=0), np.finfo(float).tiny))))
