"""Solves a dual that is a linear system."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, as_tolerance, block_spans, magnitude, require_count
from symsvd._numeric.combined import in_one_buffer
from symsvd._numeric.factors import DiagonalFactor
from symsvd._numeric.kernels import as_kernel
from symsvd._numeric.known_products import picked, with_rows_scaled
from symsvd._numeric.landmarks import NystromKernel
from symsvd._numeric.linear import solve_linear
from symsvd._numeric.nystrom import is_cheap, sampled_product, telling_rows
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.algebra import unflattened
from symsvd._numeric.runtime.centring import centre_alike, subtract_offsets
from symsvd._numeric.runtime.fit import Fit, finished_fit
from symsvd._numeric.runtime.models import stream_kernels
from symsvd._numeric.runtime.plan import Arguments, Form, Plan
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.structure import Grid, scaled_grid

_LARGEST_RESIDUAL = 1e-5


def run_linear(plan: Plan, inputs: Arguments) -> Fit:
    return run_together(plan, [inputs])[0]


def run_together(plan: Plan, variants: list[Arguments]) -> list[Fit]:
    """Solves for inputs that have the same points and kernels. Those with the same matrix share its factorisation."""
    tolerance, samples = None, None
    for inputs in variants:
        if inputs.pop("rank", None) is not None:
            raise SolverError("rank applies to eigenproblems, and this dual is a linear system")
        tolerance = as_tolerance(inputs.pop("tol", None)) if plan.takes_tol else None
        require_count(samples := inputs.pop("nystrom", None), "nystrom")
    workspaces = prepared(plan, variants, samples)
    if plan.shifts:
        centre_alike(workspaces, plan.shifts)
    systems = [
        own
        for workspace in workspaces
        for own in systems_of(workspace, has_others=len(workspaces) * len(plan.systems) > 1)
    ]
    groups = list(sharing_a_matrix(systems))
    solved = [_solve_group(group, tolerance) for group in groups]
    method = "; ".join(dict.fromkeys(method for _, method in solved))
    if systems[1:]:
        method += f", {'once' if len(solved) == 1 else f'{len(solved)} times'} for {len(systems)} members"
    results = []
    for workspace in workspaces:
        workspace.check_requirements()
        residual = max(own for own, _ in solved)
        if samples:
            residual = max(residual, _residual_of_the_exact_system(workspace))
        results.append(
            finished_fit(workspace, residual, f"Nyström on {samples} samples, then " * bool(samples) + method)
        )
    return results


def prepared(plan: Plan, variants: list[Arguments], samples: int | None = None) -> list[Workspace]:
    """A workspace for each. They share the matrices of their kernel functions."""
    workspaces = [Workspace(plan) for _ in variants]
    for workspace, inputs in zip(workspaces, variants, strict=True):
        workspace.prepare(inputs, is_sampled=samples is not None)
        if samples and workspace is workspaces[0]:
            _use_landmarks(workspace, samples)
        workspace.kernels = workspaces[0].kernels
        workspace.values |= {
            name: workspaces[0][name] for name in workspace.kernels_by_function if not workspace.missing([name])
        }
    return workspaces


def _use_landmarks(workspace: Workspace, samples: int) -> None:
    """The model must take the same approximation at new points, so it is made of the kernel function."""
    names = [name for name in workspace.kernels if not workspace.missing([name])]
    if not names:
        raise SolverError("nystrom= needs points and a kernel function here, since the model takes its landmarks too")
    for name in (own for own in names if not is_cheap(workspace[own])):
        first, second = workspace.plan.kernels[name].points
        if first != second or workspace.plan.known[name].form is not Form.SYMMETRIC:
            raise SolverError("nystrom= serves a linear dual only where each kernel pairs one map at one set of points")
        workspace.kernels[name] = NystromKernel.of(as_kernel(workspace.kernels[name]), workspace.passed[first], samples)
        del workspace.values[name]


def _residual_of_the_exact_system(workspace: Workspace) -> float:
    """From a sample of its rows."""
    exact = Workspace(workspace.plan)
    for name, value in workspace.passed.items():
        exact.put(name, value, str(name))
    exact.kernels = {
        name: own.exact if isinstance(own, NystromKernel) else own for name, own in workspace.kernels.items()
    }
    exact.use_points_as_features()
    if workspace.offsets:
        subtract_offsets(exact, workspace.offsets)
    stream_kernels(exact)
    worst = 0.0
    for system, approximate in zip(systems_of(exact, False), systems_of(workspace, False), strict=True):
        unknowns = [
            workspace.values[name].T if is_transposed else workspace.values[name]
            for name, is_transposed in system.part.unknowns.items()
        ]
        for row, other, right in zip(system.blocks, approximate.blocks, system.right, strict=True):
            if right.any() and not system.shapes:
                sample = telling_rows(other)
                gap = sampled_product(row, unknowns, sample) - right[sample.rows] * sample.weights
                worst = max(worst, magnitude(gap) / magnitude(right))
    return worst


class System(NamedTuple):
    """The unknowns of `part` are those of the blocks, times the signs."""

    workspace: Workspace
    part: Plan
    blocks: Grid
    right: list[Array]
    shapes: list[tuple[int, int]] | None
    signs: list[Array | float]


def systems_of(workspace: Workspace, has_others: bool) -> Iterator[System]:
    for part in workspace.plan.systems:
        blocks, right, shapes = workspace.compute(part.equations)
        # Labels of 1 and -1 on both sides of a kernel move into the unknowns, which leaves one matrix for all classes.
        signs = [_signs_around(row[n]) if has_others else 1.0 for n, row in enumerate(blocks)]
        right = [np.reshape(sign, (-1, 1)) * own for sign, own in zip(signs, right, strict=True)]
        yield System(workspace, part, scaled_grid(blocks, signs, signs) if has_others else blocks, right, shapes, signs)


def sharing_a_matrix(systems: list[System]) -> Iterator[list[System]]:
    group: list[System] = []
    for system in systems:
        if group and not _are_same(group[0].blocks, system.blocks):
            yield group
            group = []
        group.append(system)
    yield group


def _signs_around(block: Operator) -> Array | float:
    firsts = (term.factors[0] for term in block.terms if term.factors[1:])
    return next((own.values for own in firsts if isinstance(own, DiagonalFactor) and (abs(own.values) == 1).all()), 1.0)


def _are_same(first: Grid, second: Grid) -> bool:
    pairs = zip(itertools.chain(*first), itertools.chain(*second), strict=True)
    return len(first) == len(second) and all(a.shape == b.shape and not (a - b).terms for a, b in pairs)


def _solve_group(group: list[System], tolerance: float | None) -> tuple[float, str]:
    """Puts the unknowns in their workspaces, and gives the largest relative residual and the method."""
    blocks = in_one_buffer(group[0].blocks)
    right = [np.hstack(own) for own in zip(*(system.right for system in group), strict=True)]
    solution, method = solve_linear(blocks, right, tolerance)
    parts = block_spans([own.right[0].shape[1] for own in group])
    for system, columns in zip(group, parts, strict=True):
        values = [with_rows_scaled(picked(z, columns), sign) for sign, z in zip(system.signs, solution, strict=True)]
        values = unflattened(values[0], system.shapes) if system.shapes else values
        for (name, is_transposed), value in zip(system.part.unknowns.items(), values, strict=True):
            system.workspace.values[name] = value.T if is_transposed else value
    workspace = group[0].workspace
    if workspace.kernels_by_function:
        # The models will have only the multipliers, so those must do without what the primal side knows.
        solution = [np.asarray(own) for own in solution]
    residual = _relative_residual(blocks, right, solution, parts)
    if not residual <= max(_LARGEST_RESIDUAL, 10 * (tolerance or 0.0)):
        raise SolverError(
            f"the system is too ill-conditioned for double precision: the relative residual is {residual:.0e}; "
            "scale the data or regularise more"
        )
    return residual, method


def _relative_residual(blocks: Grid, right: list[Array], solution: list[Array], parts: list[slice]) -> float:
    """Each block row against its right side or, where that is 0, against what its terms could have come to."""
    errors = []
    for row, wanted in zip(blocks, right, strict=True):
        gap = sum((block @ z for block, z in zip(row, solution, strict=True)), -wanted)
        for part in parts:
            size = magnitude(wanted[:, part]) or _reach(row, [magnitude(z[:, part]) for z in solution])
            if not wanted[:, part].any() and magnitude(gap[:, part]) > 1e-12 * size:
                # An unknown that should be 0 is rounding error alone, so take what its own right side would make it.
                pairs = ((magnitude(own[:, part]), blocks[n][n].scale) for n, own in enumerate(right))
                size += _reach(row, [length / scale if scale else 0.0 for length, scale in pairs])
            errors.append(magnitude(gap[:, part]) / (size or 1.0))
    return float(np.max(errors))


def _reach(row: list[Operator], lengths: list[float]) -> float:
    return sum(block.scale * length for block, length in zip(row, lengths, strict=True))
