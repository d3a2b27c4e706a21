"""Puts a dual eigenproblem in the form that a solver takes: A z = lambda B z, for one eigenvector at a time."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from symsvd._checker.algebra import Poly, product, total
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter, letter
from symsvd._checker.names import variant
from symsvd._checker.signs import Signs
from symsvd._codegen.recipe.borders import bordered, shown_rows, uncentred
from symsvd._codegen.recipe.order import SolutionOrder
from symsvd._codegen.recipe.recipe import Spectrum
from symsvd._derive.blocks import pencil_blocks, pencil_sides
from symsvd._derive.columns import column_rows, one_column
from symsvd._derive.workbench import Workbench, confirm
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import NamedEigenvalue
from symsvd._model.symbols import Role
from symsvd._record import DualKind, Pencil, PencilBlocks, PencilRows, Reduction, Rows, Stationarity


class _Linearisation(NamedTuple):
    """Rows that are linear in lambda, in which lambda z, lambda^2 z and so on are further unknowns."""

    rows: dict[Letter, Poly]
    # For each row, the z that its unknown is a multiple of.
    origins: list[Letter]


def eigenproblem(
    bench: Workbench, dual: Pencil, stationarity: Stationarity, order: SolutionOrder
) -> tuple[PencilBlocks | PencilRows, Spectrum]:
    """Return the pencil that the solver takes, and what it must know of the eigenvalue."""
    named_eigenvalue = dual.spectral
    eigenvalue = letter(named_eigenvalue.letter.name)
    _refuse_unclear_order(bench, named_eigenvalue)
    all_columns = bordered(bench, dual.rows, stationarity)
    rows = _rows_of_one_column(bench, all_columns)
    _refuse_nonpolynomial(rows, named_eigenvalue)

    sign = _assumed_sign(bench.scope.signs, named_eigenvalue)
    is_mirrored = sign == 0 and dual.kind is DualKind.SVD
    if is_mirrored:
        sign = order.direction
    may_be_zero = sign == 0 and not _excludes_zero(bench.scope.signs, named_eigenvalue, stationarity)
    if not may_be_zero:
        rows = uncentred(bench, rows, eigenvalue)
    linear = _linearise(rows.polys, eigenvalue)

    normalisations = tuple(
        (one_column(bench, equation.left), one_column(bench, equation.right))
        for equation in stationarity.reduction.normalisations
    )
    normals = tuple(tuple(border.normal for border in rows.borders.get(origin, ())) for origin in linear.origins)
    spectrum = Spectrum(
        spectral=named_eigenvalue,
        sign=sign,
        may_be_zero=may_be_zero,
        biases=_biases(bench, all_columns),
        normalisations=normalisations,
        borders=normals,
        order=order,
        is_mirrored=is_mirrored,
    )
    if any(unknown.members for unknown in linear.rows):
        return pencil_sides(linear.rows, eigenvalue), spectrum
    return pencil_blocks(linear.rows, eigenvalue), spectrum


def shown_pencil(bench: Workbench, dual: Pencil, reduction: Reduction) -> PencilBlocks | None:
    """Return the blocks of the eigenproblem as the document shows it, or None if that has no block form."""
    try:
        return pencil_blocks(column_rows(bench, shown_rows(reduction)), letter(dual.spectral.letter.name))
    except SolverError:
        return None


def _rows_of_one_column(bench: Workbench, rows: Rows) -> Rows:
    """Write the rows for a single column of each unknown, which keeps that unknown's borders."""
    columns = column_rows(bench, rows.polys)
    pairs = zip(columns, rows.polys, strict=True)
    return Rows(columns, {column: rows.borders[unknown] for column, unknown in pairs if unknown in rows.borders})


def _biases(bench: Workbench, rows: Rows) -> tuple[Letter, ...]:
    """List the variables among the unknowns that are missing from their rows, since nothing penalises them."""
    variables = bench.scope.letters(Role.VARIABLE)
    return tuple(
        unknown for unknown, row in rows.polys.items() if unknown in variables and not polys.holds(row, {unknown})
    )


def _refuse_nonpolynomial(rows: Rows, eigenvalue: NamedEigenvalue) -> None:
    """Raise an error if the eigenvalue stands inside a function, such as an inverse."""
    letters = [factor for row in rows.polys.values() for factor in row.letters()]
    if eigenvalue.parameter in closure(factor for factor in letters if factor.definition):
        raise SolverError(f"there is no solver: the dual is not a polynomial in {eigenvalue.parameter.name}")


def _refuse_unclear_order(bench: Workbench, eigenvalue: NamedEigenvalue) -> None:
    """Raise an error if the author's Lagrangian leaves open which solutions are the leading ones.

    That is so if it scales a multiplier by the parameter that is solved for, and the file does not say what the
    eigenvalue is. It is also so if that parameter is itself a multiplier, and has a factor of unknown sign.
    """
    signs = bench.scope.signs
    for constraint in bench.problem.constraints:
        factor = constraint.to_usual
        name = constraint.multiplier.name
        if eigenvalue.parameter in closure(factor.letters()) and not bench.problem.eigenvalue:
            raise SolverError(
                f"the lagrangian scales {name} by {eigenvalue.parameter.name}, which leaves the order of the solutions "
                f"open; say what the eigenvalue is, as in: eigenvalue lambda = 1/{eigenvalue.parameter.name}"
            )
        has_sign = signs.is_positive(factor) or signs.is_positive(-factor)
        if constraint.multiplier == eigenvalue.parameter and not has_sign:
            raise SolverError(
                f"the factor of {name} in the lagrangian has no known sign, so the solutions have no order"
            )


def _assumed_sign(signs: Signs, eigenvalue: NamedEigenvalue) -> int:
    """Return 1 or -1 where the assumptions fix the eigenvalue's sign, and otherwise 0."""
    if signs.is_positive(-eigenvalue.value):
        return -1
    is_positive_diagonal = eigenvalue.parameter in signs.positive and not eigenvalue.letter.is_scalar
    return 1 if signs.is_positive(eigenvalue.value) or is_positive_diagonal else 0


def _excludes_zero(signs: Signs, eigenvalue: NamedEigenvalue, stationarity: Stationarity) -> bool:
    """Tell whether the solver must leave out the eigenvalue 0, whatever sign it looks for."""
    for condition in stationarity.reduction.conditions:
        if eigenvalue.parameter in closure((condition.left - condition.right).letters()):
            return True
    if eigenvalue.letter.is_scalar and not eigenvalue.letter.members:
        return eigenvalue.power < 0 or signs.is_nonzero(eigenvalue.value)
    # A diagonal or a family of eigenvalues may hold 0 only if it comes from a choice of basis.
    return stationarity.basis is None


def _linearise(rows: Mapping[Letter, Poly], eigenvalue: Letter) -> _Linearisation:
    """Make the rows linear in lambda, as a companion matrix does, and have the checker confirm each new row."""
    degree = max(max(polys.by_power(row, (eigenvalue,)), default=0) for row in rows.values())
    # multiples[n][z] is the unknown that stands for lambda^n z.
    multiples = [{unknown: unknown for unknown in rows}]
    multiples += [{unknown: _multiple_of(unknown, power) for unknown in rows} for power in range(1, degree)]

    linear = {unknown: _linear_row(row, eigenvalue, multiples) for unknown, row in rows.items()}
    for lower, higher in pairwise(multiples):
        for unknown in rows:
            linear[higher[unknown]] = product(higher[unknown]) - product(eigenvalue) * product(lower[unknown])

    meanings = {}
    for power, named in enumerate(multiples):
        for unknown, multiple in named.items():
            meanings[multiple] = polys.atom_power((eigenvalue,), power) * product(unknown)
    for unknown, row in linear.items():
        original = rows.get(unknown, polys.zero_like(row))
        confirm("naming powers of the eigenvalue", polys.substitute(row, meanings), original)
    return _Linearisation(linear, list(rows) * len(multiples))


def _multiple_of(unknown: Letter, power: int) -> Letter:
    """Make the unknown that stands for this one times a power of the eigenvalue."""
    return letter(variant(unknown.name, str(power)), *unknown.shape, members=unknown.members)


def _linear_row(row: Poly, eigenvalue: Letter, multiples: list[dict[Letter, Letter]]) -> Poly:
    """Write each lambda^n z in the row as lambda times the unknown that stands for lambda^(n-1) z."""
    parts = []
    for power, part in polys.by_power(row, (eigenvalue,)).items():
        if power > 0:
            values = {unknown: product(multiple) for unknown, multiple in multiples[power - 1].items()}
            parts.append(product(eigenvalue) * polys.substitute(part, values))
        else:
            parts.append(part * polys.atom_power((eigenvalue,), power))
    return total(row.shape, parts)
