"""Solves a problem with inequalities: its dual, or the problem itself where that is the better form."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from symsvd._checker.spaces import Key, Space
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, as_tolerance, require_finite
from symsvd._numeric.combined import grid_with_kernels_added
from symsvd._numeric.known_products import with_images
from symsvd._numeric.operators import matrix
from symsvd._numeric.qp.curved import CurvedProgram, solve_curved
from symsvd._numeric.qp.hessian import require_semidefinite
from symsvd._numeric.qp.program import (
    Constraints,
    Indefinite,
    LostInRounding,
    NoMargin,
    NoOptimum,
    Purpose,
    Stalled,
    sparse_grid,
)
from symsvd._numeric.qp.routes import solve_program
from symsvd._numeric.runtime.algebra import as_array, entry_count, flattened, probed_matrix, unflattened
from symsvd._numeric.runtime.centring import centre
from symsvd._numeric.runtime.fit import Fit, finished_fit
from symsvd._numeric.runtime.models import stream_kernels
from symsvd._numeric.runtime.plan import Arguments, Form, Plan, ProgramLayout
from symsvd._numeric.runtime.workspace import Workspace

_MOST_CURVED_UNKNOWNS = 2000
_MOST_NAMED_PARAMETERS = 6
# The eigenvalues of a kernel matrix below this share of the largest give no feature.
_LEAST_KEPT_EIGENVALUE = 1e-14
_AGREEMENT_OF_THE_WAY_BACK = 1e-6
_NOT_CONVEX = "the problem is indefinite, and the solver needs one that is convex in all directions"


def run_program(plan: Plan, inputs: Arguments) -> Fit:
    """Solve a problem with inequalities, by one program for each group of coupled unknowns."""
    layout = _layout_of(plan)
    for option in ("rank", "nystrom"):
        if inputs.pop(option, None) is not None:
            raise SolverError(f"{option} does not apply to a problem with inequalities")
    tolerance = as_tolerance(inputs.pop("tol", None)) if plan.takes_tol else None
    workspace = Workspace(plan)
    workspace.prepare(inputs)
    if plan.shifts:
        centre(workspace, plan.shifts)
    solve = _solve_with_curved_constraints if layout.is_curved else _solve_with_linear_constraints
    with _failures_explained(workspace, layout):
        _require_positive_pivots(workspace, layout)
        violations, methods = zip(*(solve(workspace, part, tolerance) for part in plan.systems), strict=True)
    stream_kernels(workspace)
    method = "; ".join(dict.fromkeys(methods))
    if len(methods) > 1:
        method += f", for each of {len(methods)} members"
    return finished_fit(workspace, float(max(violations)), method)


def _layout_of(plan: Plan) -> ProgramLayout:
    assert plan.program
    return plan.program


def _require_positive_pivots(workspace: Workspace, layout: ProgramLayout) -> None:
    """Refuse an input for which a matrix that the derivation inverted is not positive definite."""
    for pivot in layout.pivots:
        fault = workspace.fault(pivot)
        if fault is not None:
            raise SolverError(f"{_NOT_CONVEX}: that needs {pivot.text}{fault}")


@contextlib.contextmanager
def _failures_explained(workspace: Workspace, layout: ProgramLayout) -> Iterator[None]:
    """Turn what the routines report of the program, which may be the dual, into a message about the problem."""
    try:
        yield
    except NoOptimum as error:
        # A ray of the dual shows that the problem has no point, and the other way round.
        is_infeasible = error.has_ray if layout.is_dual else error.is_infeasible
        where = _for_this_input(workspace)
        if is_infeasible:
            raise SolverError(f"the problem is infeasible: {where}, no point meets all its constraints") from None
        raise SolverError(f"the problem is unbounded: {where}, its objective improves without end") from None
    except NoMargin:
        raise SolverError(
            f"the problem is degenerate: {_for_this_input(workspace)}, there is no margin. "
            "The weights are 0 up to rounding, so the model's values would be rounding errors"
        ) from None
    except Indefinite:
        cause = "its kernel matrix is not positive semidefinite" if layout.is_dual else "it curves the wrong way"
        raise SolverError(f"{_NOT_CONVEX}: for this input, {cause}") from None
    except LostInRounding as error:
        raise SolverError(
            f"the model is lost in the kernel's rounding errors: {error}; centre and scale the data"
        ) from None
    except Stalled as error:
        raise SolverError(f"the solver did not converge: {error}; centre and scale the data, or raise tol") from None


def _for_this_input(workspace: Workspace) -> str:
    """Name the input by the values of its parameters."""
    values = workspace.values
    scalars = [key for key, known in workspace.plan.known.items() if known.form is Form.SCALAR and key in values]
    settings = [f"{key} = {values[key]:g}" for key in scalars[:_MOST_NAMED_PARAMETERS]]
    return f"for this input with {' and '.join(settings)}" if settings else "for this input"


def _solve_with_linear_constraints(workspace: Workspace, part: Plan, tolerance: float | None) -> tuple[float, str]:
    """Solve a quadratic program into the workspace, and return the KKT violation and the method.

    The rows of the system are the slopes, which are the objective's gradients in the unknowns, and then the
    constraints. The plan's formula gives their linear part as blocks, or else as a function to probe.
    """
    layout = _layout_of(part)
    linear_part, constants, shapes = workspace.compute(part.equations)
    slope_count = len(part.unknowns)
    unknown_count = entry_count(shapes)
    if callable(linear_part):
        whole = probed_matrix(linear_part, shapes)
        hessian = [[matrix(whole[:unknown_count], "the Hessian")]]
        constraint_rows = whole[unknown_count:]
    else:
        hessian = grid_with_kernels_added(linear_part[:slope_count])
        constraint_rows = sparse_grid(linear_part[slope_count:])
    constraint_shapes = [constant.shape for constant in constants[slope_count:]]
    all_constants = require_finite(flattened(constants), "the problem")
    constraints = Constraints(constraint_rows, all_constants[unknown_count:], _is_equation(layout, constraint_shapes))
    program = constraints.program(hessian, all_constants[:unknown_count])
    purpose = Purpose(
        layout.is_dual,
        needs_margin=layout.is_dual and layout.is_homogeneous and bool(part.outputs),
        # A model that has only a kernel function cannot use the weights.
        takes_weights=layout.is_dual and not workspace.kernels_by_function,
    )
    optimum = solve_program(program, tolerance, purpose)
    multipliers = unflattened(constraints.multipliers(program, optimum), constraint_shapes)
    unknowns = unflattened(optimum.point, shapes)
    if optimum.images:
        unknowns = [with_images(block, images) for block, images in zip(unknowns, optimum.images, strict=True)]
    _store_optimum(workspace, part, unknowns, multipliers)
    return optimum.violation, optimum.method


def _is_equation(layout: ProgramLayout, constraint_shapes: list[tuple[int, int]]) -> Array:
    """Tell for each entry of each constraint whether it is an equation."""
    return np.repeat([row.is_equation for row in layout.rows], [rows * cols for rows, cols in constraint_shapes])


def _store_optimum(workspace: Workspace, part: Plan, unknowns: list[Array], multipliers: list[Array]) -> None:
    """Put a program's unknowns, and those of its multipliers that are wanted, in the workspace."""
    layout = _layout_of(part)
    for key, value in zip(part.unknowns, unknowns, strict=True):
        # A variable that the dual keeps is the multiplier of its equation, and has a formula that takes it from there.
        if not (layout.is_dual and key in part.formulas):
            workspace.values[key] = value
    for row, multiplier in zip(layout.rows, multipliers, strict=True):
        if row.multiplier:
            workspace.values[row.multiplier] = multiplier


def _solve_with_curved_constraints(workspace: Workspace, part: Plan, tolerance: float | None) -> tuple[float, str]:
    """Solve a problem with quadratic constraints into the workspace, and return the KKT violation and the method.

    It is solved for its variables, which need features. Where there is only a kernel, features are made from it.
    """
    with_features = workspace.copy()
    made_up_sizes = _make_up_features(with_features) if workspace.missing(part.equations.needs) else set()
    slopes, slacks, shapes = with_features.compute(part.equations)
    count = entry_count(shapes)
    if count > _MOST_CURVED_UNKNOWNS:
        raise SolverError(f"with quadratic constraints, {count} unknowns pass the limit of {_MOST_CURVED_UNKNOWNS}")
    constraint_shapes = [slack.shape for slack in slacks(*unflattened(np.zeros(count), shapes))]

    def slopes_at(point: Array, multipliers: Array) -> Array:
        return flattened(slopes(*unflattened(point, shapes), *unflattened(multipliers, constraint_shapes)))

    def slacks_at(point: Array) -> Array:
        return flattened(slacks(*unflattened(point, shapes)))

    program = CurvedProgram(slopes_at, slacks_at, _is_equation(_layout_of(part), constraint_shapes), count)
    point, multipliers, violation = solve_curved(program, tolerance)
    _store_optimum(with_features, part, unflattened(point, shapes), unflattened(multipliers, constraint_shapes))
    for key, shape in workspace.plan.results.items():
        if made_up_sizes.isdisjoint(shape):
            workspace.values[key] = with_features[key]
        else:
            _require_way_back(with_features, key)
    return violation, "a sequence of quadratic programs, each by PIQP"


def _make_up_features(workspace: Workspace) -> set[Space]:
    """Give each kernel matrix features that have it as their inner products. Return the sizes that count those."""
    plan = workspace.plan
    sizes = set()
    for kernel, use in plan.kernels.items():
        if len(use.replaces) > 1 or not workspace.has(kernel):
            continue
        [features] = use.replaces
        width = plan.known[features].width
        if width.symbol and width.symbol.key in workspace.values:
            continue
        gram = workspace[kernel].dense()
        require_semidefinite(gram)
        values, vectors = np.linalg.eigh(gram)
        is_kept = values >= _LEAST_KEPT_EIGENVALUE * values[-1]
        workspace.put(features, vectors[:, is_kept] * np.sqrt(values[is_kept]), str(kernel))
        sizes.add(width)
    return sizes


def _require_way_back(workspace: Workspace, key: Key) -> None:
    """Require a weight to equal its formula in the multipliers. Without explicit features, it exists only as that."""
    formula = workspace.plan.formulas.get(key)
    weight = workspace[key]
    if formula:
        error = np.abs(as_array(workspace.compute(formula)) - weight).max()
        if error <= _AGREEMENT_OF_THE_WAY_BACK * np.abs(weight).max():
            return
    raise SolverError(f"for this input the multipliers do not determine {key}: pass explicit features")
