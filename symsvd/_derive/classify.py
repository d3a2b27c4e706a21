"""Reads the type of a dual off its structure, or says why the rows are no kernel dual."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from symsvd._checker.algebra import Poly, scalars
from symsvd._checker.letters import Letter
from symsvd._derive.blocks import linear_blocks, pencil_blocks
from symsvd._derive.plain_terms import plain_terms
from symsvd._derive.system import System
from symsvd._derive.workbench import Sides, Workbench
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._record import Dual, DualKind, Linear, NoDual, Pencil, Rows
from symsvd._syntax.printer import text


def classify_dual(system: System) -> Dual:
    """Describe the arranged rows as a linear system, as an eigenproblem, or as no kernel dual."""
    if system.obstacle:
        return NoDual(system.obstacle)
    reduction = system.reduction
    named_eigenvalue = system.scope.folding.spectral
    equations = {
        unknown: Sides(row.left, row.right) for unknown, row in zip(reduction.unknowns, reduction.rows, strict=True)
    }
    rows = Rows({unknown: sides.difference for unknown, sides in equations.items()})
    # Biases are removed only from rows that are a kernel dual.
    reason = "" if reduction.biases else why_no_kernel_dual(system)
    dual: Linear | Pencil
    if named_eigenvalue is None:
        dual = Linear(rows, linear_blocks(rows.polys))
    else:
        blocks = None
        if named_eigenvalue.letter.is_scalar:
            with suppress(SolverError):
                blocks = pencil_blocks(rows.polys, named_eigenvalue.letter)
        kind = system.kind or eigen_kind(system.scope, equations)
        dual = Pencil(DualKind.NONE if reason else kind, named_eigenvalue, system.solver_rows or rows, blocks)
    return NoDual(reason, explicit=dual) if reason else dual


def eigen_kind(scope: Scope, equations: Mapping[Letter, Sides]) -> DualKind:
    """Tell whether the equations A z = lambda B z are an SVD, a plain eigenproblem or a generalized one."""
    assert scope.folding.spectral
    eigenvalue = scope.folding.spectral.letter
    for unknown, (_, right) in equations.items():
        degrees = {polys.degree(monomial, {eigenvalue}) for monomial in right.terms}
        if degrees != {1} or right != plain_terms(right, unknown):
            return DualKind.GENERALIZED_EIGEN
    if len(equations) == 2 and _are_transposes(scope, equations):
        return DualKind.SVD
    return DualKind.EIGEN


def _are_transposes(scope: Scope, equations: Mapping[Letter, Sides]) -> bool:
    """Tell whether the two equations are M v = lambda u and M'u = lambda v, up to positive factors."""
    blocks = []
    for (left, right), partner in zip(equations.values(), reversed(list(equations)), strict=True):
        block = polys.left_factor(left, partner)
        if block is None or len(right.terms) > 1:
            return False
        blocks.append(block.scaled(polys.first_coefficient(right)))
    first = blocks[0]
    second = blocks[1].T
    # If the two are proportional, then some term of the first corresponds to the leading term of the second.
    inverse_of_lead = polys.reciprocal(next(polys.monomials(second)))
    ratios = (scalars(atoms, coefficient) * inverse_of_lead for (atoms, _), coefficient in first.terms.items())
    return any(ratio * second == first and scope.signs.is_positive(ratio) for ratio in ratios)


def why_no_kernel_dual(system: System) -> str:
    """Say why features still multiply the unknowns in the rows. Return an empty text if they do not."""
    scope = system.scope
    rows = system.rows_with_kernels()
    features: list[Letter] = []
    for row in rows.values():
        factors = set(polys.factors_in(polys.with_letters(row, rows).terms))
        features += filter(scope.map_behind, sorted(factors))
    if not features:
        return ""
    variables = [unknown for unknown in rows if unknown in scope.letters(Role.VARIABLE)]
    weights = [variable for variable in variables if not scope.by_letter[variable].indices and not variable.is_scalar]
    if not weights:
        return f"{features[0].name} enters the equations other than through inner products of features"
    workbench = system.new_workbench()
    return "; ".join(
        f"{weight.name} stays: {_why_it_stays(workbench, weight, rows[weight], variables)}" for weight in weights
    )


def _why_it_stays(workbench: Workbench, weight: Letter, row: Poly, variables: list[Letter]) -> str:
    """Say why a weight with this row was not eliminated."""
    if not polys.holds(row, variables):
        return "the objective does not penalise it, so no condition can be solved for it"
    terms = polys.with_letters(row, {weight})
    if not terms:
        return "no condition can be solved for it without inverting a matrix that need not be square"
    has_inner_products = any(len(atom) > 1 for atom in polys.atoms_of(terms))
    is_plain = not has_inner_products and terms == plain_terms(terms, weight)
    if is_plain and len(terms.terms) == 1:
        return "no constraint defines a per-point variable that could take its place"
    step = "divide by a sum with the eigenvalue in it" if is_plain else "invert a matrix in the feature space"
    written = text(workbench.checked_printer.matrix(terms, (weight,)))
    return f"its condition holds it as {written}, and solving for it would {step}"
