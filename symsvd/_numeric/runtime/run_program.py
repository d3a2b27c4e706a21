"""Solves a problem with inequalities: its dual, or the problem itself where that is the better form."""

from __future__ import annotations

import itertools

import numpy as np

from symsvd._checker.spaces import Key, Space
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, as_tolerance, require_finite
from symsvd._numeric.combined import in_one_buffer
from symsvd._numeric.known_products import carrying
from symsvd._numeric.operators import matrix
from symsvd._numeric.qp.curved import Curved, solve_curved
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
from symsvd._numeric.runtime.algebra import as_array, flattened, probed_matrix, unflattened
from symsvd._numeric.runtime.centring import centre
from symsvd._numeric.runtime.fit import Fit, finished_fit
from symsvd._numeric.runtime.models import stream_kernels
from symsvd._numeric.runtime.plan import Arguments, Form, Plan, ProgramRow
from symsvd._numeric.runtime.workspace import Workspace

_MOST_CURVED_UNKNOWNS = 2000
_MOST_NAMED = 6
_NOT_CONVEX = "the problem is indefinite, and the solver needs one that is convex in all directions"


def run_program(plan: Plan, inputs: Arguments) -> Fit:
    layout = plan.program
    assert layout
    for option in ("rank", "nystrom"):
        if inputs.pop(option, None) is not None:
            raise SolverError(f"{option} does not apply to a problem with inequalities")
    tolerance = as_tolerance(inputs.pop("tol", None)) if plan.takes_tol else None
    workspace = Workspace(plan)
    workspace.prepare(inputs)
    if plan.shifts:
        centre(workspace, plan.shifts)
    try:
        for pivot in layout.pivots:
            if workspace.missing(pivot.sides.needs):
                workspace.compute(pivot.sides)
            if (fault := workspace.fault(pivot)) is not None:
                raise SolverError(f"{_NOT_CONVEX}: that needs {pivot.text}{fault}")
        solved = [(_curved if layout.is_curved else _quadratic)(workspace, part, tolerance) for part in plan.systems]
    except NoOptimum as error:
        # A ray of the dual shows that the problem has no point, and the other way round.
        if error.has_ray if layout.is_dual else error.is_infeasible:
            raise SolverError(
                f"the problem is infeasible: {_for_this(workspace)}, no point meets all its constraints"
            ) from None
        raise SolverError(
            f"the problem is unbounded: {_for_this(workspace)}, its objective improves without end"
        ) from None
    except NoMargin:
        raise SolverError(
            f"the problem is degenerate: {_for_this(workspace)}, there is no margin. The weights are 0 up to rounding, "
            "so the model's values would be rounding errors"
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
    stream_kernels(workspace)
    method = "; ".join(dict.fromkeys(method for _, method in solved))
    method += f", for each of {len(solved)} members" if solved[1:] else ""
    return finished_fit(workspace, float(max(violation for violation, _ in solved)), method)


def _for_this(workspace: Workspace) -> str:
    """Name the input by the numbers that it has."""
    scalars = [
        name for name, known in workspace.plan.known.items() if known.form is Form.SCALAR and name in workspace.values
    ]
    numbers = [f"{name} = {workspace.values[name]:g}" for name in scalars[:_MOST_NAMED]]
    return "for this input" + (f" with {' and '.join(numbers)}" if numbers else "")


def _quadratic(workspace: Workspace, part: Plan, tolerance: float | None) -> tuple[float, str]:
    """The formula gives the slopes and then the constraints, as blocks or else as a function to probe."""
    blocks, constants, shapes = workspace.compute(part.equations)
    count, flat = len(part.unknowns), np.concatenate([own.ravel() for own in constants])
    unknowns = sum(rows * cols for rows, cols in shapes)
    if callable(blocks):
        whole = probed_matrix(blocks, shapes)
        hessian, rows = [[matrix(whole[:unknowns], "the Hessian")]], whole[unknowns:]
    else:
        hessian, rows = in_one_buffer(blocks[:count]), sparse_grid(blocks[count:])
    is_equation = np.repeat([own.is_equation for own in _rows_of(part)], [own.size for own in constants[count:]])
    constraints = Constraints(rows, require_finite(flat, "the problem")[unknowns:], is_equation)
    program = constraints.program(hessian, flat[:unknowns])
    layout = part.program
    assert layout
    purpose = Purpose(
        layout.is_dual,
        needs_margin=layout.is_dual and layout.is_homogeneous and bool(part.outputs),
        # A model that has only a kernel function cannot use the weights.
        takes_weights=layout.is_dual and not workspace.kernels_by_function,
    )
    optimum = solve_program(program, tolerance, purpose)
    multipliers = unflattened(constraints.multipliers(program, optimum), [own.shape for own in constants[count:]])
    found = unflattened(optimum.point, shapes)
    if optimum.images:
        found = [carrying(block, images) for block, images in zip(found, optimum.images, strict=True)]
    _store(workspace, part, found, multipliers)
    return optimum.violation, optimum.method


def _rows_of(part: Plan) -> tuple[ProgramRow, ...]:
    assert part.program
    return part.program.rows


def _store(workspace: Workspace, plan: Plan, unknowns: list[Array], multipliers: list[Array]) -> None:
    """A variable that the dual keeps is its own equation's multiplier, and is found from that."""
    layout = plan.program
    assert layout
    is_final = [not (layout.is_dual and name in plan.formulas) for name in plan.unknowns]
    workspace.values |= dict(itertools.compress(zip(plan.unknowns, unknowns, strict=True), is_final))
    workspace.values |= {
        row.multiplier: own for row, own in zip(layout.rows, multipliers, strict=True) if row.multiplier
    }


def _curved(workspace: Workspace, part: Plan, tolerance: float | None) -> tuple[float, str]:
    own = workspace.copy()
    stand_ins = _factor_kernels(own) if workspace.missing(part.equations.needs) else set()
    slopes, gaps, shapes = own.compute(part.equations)
    count = sum(rows * cols for rows, cols in shapes)
    if count > _MOST_CURVED_UNKNOWNS:
        raise SolverError(f"with quadratic constraints, {count} unknowns pass the limit of {_MOST_CURVED_UNKNOWNS}")
    gap_shapes = [gap.shape for gap in gaps(*unflattened(np.zeros(count), shapes))]
    program = Curved(
        lambda z, m: flattened(slopes(*unflattened(z, shapes), *unflattened(m, gap_shapes))),
        lambda z: flattened(gaps(*unflattened(z, shapes))),
        np.repeat([row.is_equation for row in _rows_of(part)], [rows * cols for rows, cols in gap_shapes]),
        count,
    )
    point, multipliers, violation = solve_curved(program, tolerance)
    _store(own, part, unflattened(point, shapes), unflattened(multipliers, gap_shapes))
    for name, shape in workspace.plan.results.items():
        if stand_ins.isdisjoint(shape):
            workspace.values[name] = own[name]
        else:
            _require_way_back(own, name)
    return violation, "a sequence of quadratic programs, each by PIQP"


def _factor_kernels(workspace: Workspace) -> set[Space]:
    """Gives each kernel matrix features that have it as their inner products, and returns the workspaces of those."""
    plan, found = workspace.plan, set()
    for name, use in plan.kernels.items():
        features = use.replaces[0]
        if use.replaces[1:] or workspace.missing([name]) or _is_known(workspace, plan.known[features].width):
            continue
        gram = workspace[name].dense()
        require_semidefinite(gram)
        values, vectors = np.linalg.eigh(gram)
        is_kept = values >= 1e-14 * values[-1]
        workspace.put(features, vectors[:, is_kept] * np.sqrt(values[is_kept]), str(name))
        found.add(plan.known[features].width)
    return found


def _is_known(workspace: Workspace, size: Space) -> bool:
    return size.symbol is not None and size.symbol.key in workspace.values


def _require_way_back(workspace: Workspace, name: Key) -> None:
    """Without explicit features, a weight exists only as its formula in the multipliers."""
    formula, solved = workspace.plan.formulas.get(name), workspace[name]
    if not (formula and np.abs(as_array(workspace.compute(formula)) - solved).max() <= 1e-6 * np.abs(solved).max()):
        raise SolverError(f"for this input the multipliers do not determine {name}: pass explicit features")
