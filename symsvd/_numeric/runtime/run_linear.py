"""Solves a dual that is a linear system. Systems with the same matrix, as for several classes, are solved at once."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, as_tolerance, block_spans, magnitude, require_count
from symsvd._numeric.combined import grid_with_kernels_added
from symsvd._numeric.factors import DiagonalFactor
from symsvd._numeric.kernels import as_kernel
from symsvd._numeric.known_products import pick_columns, with_rows_scaled
from symsvd._numeric.landmarks import NystromKernel
from symsvd._numeric.linear import solve_linear
from symsvd._numeric.nystrom import error_sample_rows, is_cheap, sampled_product
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.algebra import unflattened
from symsvd._numeric.runtime.centring import centre_alike, subtract_offsets
from symsvd._numeric.runtime.fit import Fit, finished_fit
from symsvd._numeric.runtime.models import stream_kernels
from symsvd._numeric.runtime.plan import Arguments, Form, Plan
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.structure import Grid, scaled_grid

_LARGEST_RESIDUAL = 1e-5
# Where `tol` is passed, a residual of so many times that is accepted too.
_SLACK_OF_TOL = 10
# In a row whose right side is 0, a relative residual above this is measured again with more care.
_RESIDUAL_TO_MEASURE_AGAIN = 1e-12


class System(NamedTuple):
    """One linear system of a workspace: `blocks` times its solution is `right`."""

    workspace: Workspace
    # The plan whose unknowns are the blocks of the solution, times the signs.
    part: Plan
    blocks: Grid
    right: list[Array]
    # For equations with no block form: the shapes of the unknowns, whose entries are all in one block.
    shapes: list[tuple[int, int]] | None
    signs: list[Array | float]

    @property
    def has_plain_unknowns(self) -> bool:
        """Tell whether each unknown is one block of the solution, and not its transpose."""
        return not self.shapes and not any(self.part.unknowns.values())

    @property
    def column_count(self) -> int:
        return int(self.right[0].shape[1])


def run_linear(plan: Plan, inputs: Arguments) -> Fit:
    """Solve a linear dual for one set of inputs."""
    [fit] = run_together(plan, [inputs])
    return fit


def run_together(plan: Plan, variants: list[Arguments]) -> list[Fit]:
    """Solve for inputs that have the same points and kernels. Those with the same matrix share its factorisation."""
    tolerance = None
    samples = None
    for inputs in variants:
        if inputs.pop("rank", None) is not None:
            raise SolverError("rank applies to eigenproblems, and this dual is a linear system")
        tolerance = as_tolerance(inputs.pop("tol", None)) if plan.takes_tol else None
        samples = inputs.pop("nystrom", None)
        require_count(samples, "nystrom")
    workspaces = prepared_workspaces(plan, variants, samples)
    if plan.shifts:
        centre_alike(workspaces, plan.shifts)

    has_several = len(workspaces) * len(plan.systems) > 1
    systems = [system for workspace in workspaces for system in systems_of(workspace, has_several)]
    groups = list(sharing_a_matrix(systems))
    residuals, methods = zip(*(_solve_group(group, tolerance) for group in groups), strict=True)
    method = "; ".join(dict.fromkeys(methods))
    if has_several:
        times = "once" if len(groups) == 1 else f"{len(groups)} times"
        method += f", {times} for {len(systems)} members"
    if samples:
        method = f"Nyström on {samples} samples, then {method}"

    fits = []
    for workspace in workspaces:
        workspace.check_requirements()
        residual = max(residuals)
        if samples:
            residual = max(residual, _residual_of_the_exact_system(workspace))
        fits.append(finished_fit(workspace, residual, method))
    return fits


def prepared_workspaces(plan: Plan, variants: list[Arguments], samples: int | None = None) -> list[Workspace]:
    """Make a workspace for each variant of the inputs. All share the kernels of the first."""
    workspaces = [Workspace(plan) for _ in variants]
    first = workspaces[0]
    for workspace, inputs in zip(workspaces, variants, strict=True):
        workspace.prepare(inputs, is_sampled=samples is not None)
        if samples and workspace is first:
            _use_landmarks(workspace, samples)
        workspace.kernels = first.kernels
        workspace.values |= {key: first[key] for key in workspace.kernels_by_function if workspace.has(key)}
    return workspaces


def _use_landmarks(workspace: Workspace, samples: int) -> None:
    """Replace the kernel functions by Nyström's approximations, which the model must take at new points too."""
    keys = [key for key in workspace.kernels if workspace.has(key)]
    if not keys:
        raise SolverError("nystrom= needs points and a kernel function here, since the model takes its landmarks too")
    for key in keys:
        if is_cheap(workspace[key]):
            continue
        row_points, column_points = workspace.plan.kernels[key].points
        if row_points != column_points or workspace.plan.known[key].form is not Form.SYMMETRIC:
            raise SolverError("nystrom= serves a linear dual only where each kernel pairs one map at one set of points")
        exact = as_kernel(workspace.kernels[key])
        workspace.kernels[key] = NystromKernel.of(exact, workspace.passed[row_points], samples)
        del workspace.values[key]


def _with_exact_kernels(workspace: Workspace) -> Workspace:
    """Make a workspace with the same inputs, in which no kernel is approximated and none is formed."""
    exact = Workspace(workspace.plan)
    for key, table in workspace.passed.items():
        exact.put(key, table, str(key))
    for key, kernel in workspace.kernels.items():
        exact.kernels[key] = kernel.exact if isinstance(kernel, NystromKernel) else kernel
    exact.use_points_as_features()
    if workspace.offsets:
        subtract_offsets(exact, workspace.offsets)
    stream_kernels(exact)
    return exact


def _residual_of_the_exact_system(workspace: Workspace) -> float:
    """Estimate from a sample of rows how well the solution from landmarks solves the exact system."""
    exact_systems = systems_of(_with_exact_kernels(workspace), has_others=False)
    worst = 0.0
    for exact, approximate in zip(exact_systems, systems_of(workspace, has_others=False), strict=True):
        solution = [
            workspace.values[key].T if is_transposed else workspace.values[key]
            for key, is_transposed in exact.part.unknowns.items()
        ]
        for row, approximate_row, right in zip(exact.blocks, approximate.blocks, exact.right, strict=True):
            if right.any() and not exact.shapes:
                sample = error_sample_rows(approximate_row)
                residual = sampled_product(row, solution, sample) - right[sample.rows] * sample.weights
                worst = max(worst, magnitude(residual) / magnitude(right))
    return worst


def systems_of(workspace: Workspace, has_others: bool) -> Iterator[System]:
    """Yield the systems of a workspace. With `has_others`, they are put in a form that may share its matrix.

    Labels of 1 and -1 on both sides of a kernel then move into the unknowns, which leaves one matrix for all classes.
    """
    for part in workspace.plan.systems:
        blocks, right, shapes = workspace.compute(part.equations)
        signs: list[Array | float] = [1.0] * len(blocks)
        if has_others:
            signs = [_signs_around(row[position]) for position, row in enumerate(blocks)]
            blocks = scaled_grid(blocks, signs, signs)
        right = [np.reshape(sign, (-1, 1)) * side for sign, side in zip(signs, right, strict=True)]
        yield System(workspace, part, blocks, right, shapes, signs)


def _signs_around(block: Operator) -> Array | float:
    """Find a diagonal of 1 and -1 with which one of a block's products starts. Return 1 if there is none."""
    for term in block.terms:
        if len(term.factors) > 1:
            first = term.factors[0]
            if isinstance(first, DiagonalFactor) and (abs(first.values) == 1).all():
                return first.values
    return 1.0


def sharing_a_matrix(systems: list[System]) -> Iterator[list[System]]:
    """Group the consecutive systems that have the same blocks."""
    group: list[System] = []
    for system in systems:
        if group and not _have_same_blocks(group[0].blocks, system.blocks):
            yield group
            group = []
        group.append(system)
    yield group


def _have_same_blocks(first: Grid, second: Grid) -> bool:
    if len(first) != len(second):
        return False
    pairs = zip(itertools.chain(*first), itertools.chain(*second), strict=True)
    return all(left.shape == right.shape and not (left - right).terms for left, right in pairs)


def joined_right_sides(group: list[System]) -> list[Array]:
    """Put the right sides of systems that share a matrix side by side."""
    return [np.hstack(sides) for sides in zip(*(system.right for system in group), strict=True)]


def _solve_group(group: list[System], tolerance: float | None) -> tuple[float, str]:
    """Put the unknowns in their workspaces, and return the largest relative residual and the method."""
    blocks = grid_with_kernels_added(group[0].blocks)
    right = joined_right_sides(group)
    solution, method = solve_linear(blocks, right, tolerance)
    column_spans = block_spans([system.column_count for system in group])
    for system, columns in zip(group, column_spans, strict=True):
        _store_solution(system, [pick_columns(z, columns) for z in solution])
    if group[0].workspace.kernels_by_function:
        # The models will have only the multipliers, so those must do without what the primal side knows.
        solution = [np.asarray(z) for z in solution]
    residual = _relative_residual(blocks, right, solution, column_spans)
    if not residual <= max(_LARGEST_RESIDUAL, _SLACK_OF_TOL * (tolerance or 0.0)):
        raise SolverError(
            f"the system is too ill-conditioned for double precision: the relative residual is {residual:.0e}; "
            "scale the data or regularise more"
        )
    return residual, method


def _store_solution(system: System, solution: list[Array]) -> None:
    """Put the blocks of a solution in the workspace as its unknowns, undoing any signs, flattening and transposes."""
    values = [with_rows_scaled(z, sign) for z, sign in zip(solution, system.signs, strict=True)]
    if system.shapes:
        values = unflattened(values[0], system.shapes)
    for (key, is_transposed), value in zip(system.part.unknowns.items(), values, strict=True):
        system.workspace.values[key] = value.T if is_transposed else value


def _relative_residual(blocks: Grid, right: list[Array], solution: list[Array], column_spans: list[slice]) -> float:
    """Find the largest relative residual of any block row, in the columns of any one system.

    A row is measured against its right side or, where that is 0, against what its terms could have come to.
    """
    errors = []
    for row, side in zip(blocks, right, strict=True):
        residual = sum((block @ z for block, z in zip(row, solution, strict=True)), -side)
        for columns in column_spans:
            error = magnitude(residual[:, columns])
            size = magnitude(side[:, columns])
            if not size:
                size = _bound_on_terms(row, [magnitude(z[:, columns]) for z in solution])
                if error > _RESIDUAL_TO_MEASURE_AGAIN * size:
                    # An unknown that should be 0 is rounding error alone, so its length is no measure.
                    size += _bound_on_terms(row, _expected_lengths(blocks, right, columns))
            errors.append(error / (size or 1.0))
    return float(np.max(errors))


def _expected_lengths(blocks: Grid, right: list[Array], columns: slice) -> list[float]:
    """Estimate the length of each unknown from its diagonal block and its right side alone."""
    lengths = []
    for position, side in enumerate(right):
        scale = blocks[position][position].scale
        lengths.append(magnitude(side[:, columns]) / scale if scale else 0.0)
    return lengths


def _bound_on_terms(row: list[Operator], lengths: list[float]) -> float:
    """Estimate how large a block row times unknowns of these lengths can be, if nothing cancels."""
    return sum(block.scale * length for block, length in zip(row, lengths, strict=True))
