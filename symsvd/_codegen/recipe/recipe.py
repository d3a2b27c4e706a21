"""Every polynomial that a solver computes, in the form in which it is computed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, cast

from symsvd._checker.algebra import Letter, Poly, letter, product, total
from symsvd._checker.definitions import closure
from symsvd._checker.members import members_of
from symsvd._checker.names import variant
from symsvd._checker.signs import Signs
from symsvd._codegen.recipe.borders import bordered, uncentred
from symsvd._codegen.recipe.order import SolutionOrder, solution_order
from symsvd._codegen.recipe.program import Minimisation, minimisation
from symsvd._codegen.recipe.shifts import Symmetry, symmetries
from symsvd._derive.blocks import pencil_blocks, pencil_sides
from symsvd._derive.columns import column_rows, one_column
from symsvd._derive.workbench import Workbench, confirm
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Spectral
from symsvd._model.functions.matrices import DIAG
from symsvd._model.indices import Indices, Lowered
from symsvd._model.lowering import Lowering
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._record import (
    QP,
    DualKind,
    DualModel,
    Linear,
    LinearBlocks,
    NoDual,
    Pencil,
    PencilBlocks,
    PencilRows,
    Record,
    Reduction,
    Rows,
    Stationarity,
)
from symsvd._syntax.tree import NEW_INDEX, Sense


class ModelForms(NamedTuple):
    """A model with a row for each new point: as the author wrote it, and then with kernels."""

    dual_model: DualModel
    forms: tuple[Poly, ...]


class Precondition(NamedTuple):
    """An assumption of the file, or else a condition of the dual."""

    lowered: Lowered
    is_assumed: bool


@dataclass(frozen=True)
class Spectrum:
    """What a solver must know of the eigenvalue."""

    spectral: Spectral
    # 1 or -1 where the assumptions fix its sign, and otherwise 0.
    sign: int
    may_be_zero: bool
    # The variables among the unknowns that nothing penalises.
    biases: tuple[Letter, ...]
    normalisations: tuple[tuple[Poly, Poly], ...]
    # For each block row, the normals of its borders.
    borders: tuple[tuple[Poly, ...], ...]
    order: SolutionOrder
    # Whether `sign` only picks one of two mirror images, as in an SVD, and so follows the order.
    is_mirrored: bool


@dataclass(frozen=True)
class Recipe:
    """In an eigenproblem, each polynomial is for one solution."""

    record: Record
    scope: Scope
    unknowns: tuple[Letter, ...]
    # Rows are a linear system that has no block form.
    system: LinearBlocks | PencilBlocks | PencilRows | Rows | Minimisation
    # The same as the document shows it.
    shown: LinearBlocks | PencilBlocks | None
    spectrum: Spectrum | None
    way_back: Mapping[str, Poly]
    models: tuple[ModelForms, ...]
    preconditions: tuple[Precondition, ...]
    # The terms of each KKT condition; then, where one solution has it, those of the objective less its value.
    kkt_terms: tuple[tuple[Poly, ...], ...]
    value_terms: tuple[Poly, ...]
    # The data that may be centred, with each move in the form in which it is computed.
    symmetries: tuple[Symmetry, ...]

    def named(self, poly: Poly) -> Poly:
        """A function's argument with the names of kernels, which can be passed as they are."""
        return Workbench(self.record.problem, self.scope).named(poly)


def recipe_for(record: Record) -> Recipe:
    stationarity = record.stationarity
    if stationarity is None:
        raise SolverError("the file has no objective, so there is nothing to solve")
    dual, reduction = stationarity.solvable, stationarity.reduction
    if dual is None:
        raise SolverError(f"there is no solver: {cast(NoDual, stationarity.dual).reason}")
    bench = Workbench(record.problem, record.scope.child())
    if isinstance(dual, QP):
        return _for_inequalities(bench, record, stationarity, dual)
    chosen = {x: reduction.way_back[x].right for x in stationarity.basis.multipliers} if stationarity.basis else {}

    def column(poly: Poly) -> Poly:
        return one_column(bench, polys.substitute(poly, chosen) if chosen else poly)

    way_back = {x.name: column(own.right) for x, own in reduction.way_back.items()}
    system: LinearBlocks | PencilBlocks | PencilRows | Rows
    shown: LinearBlocks | PencilBlocks | None
    if isinstance(dual, Linear):
        _refuse_homogeneous(dual.rows)
        has_members = any(x.members for x in dual.rows.polys)
        system, shown, spectrum = dual.rows if has_members else dual.blocks or dual.rows, dual.blocks, None
    else:
        system, spectrum = _eigenproblem(bench, dual, stationarity, solution_order(record))
        shown = _shown_pencil(bench, dual, reduction)
        if dual.spectral.letter != dual.spectral.parameter:
            parameter, value = letter(dual.spectral.parameter.name), column(dual.spectral.parameter_value)
            way_back = {name: polys.substitute(own, {parameter: value}) for name, own in way_back.items()}
            way_back = {parameter.name: value} | way_back
    models = tuple(ModelForms(own, tuple(map(column, _stacked_forms(bench, own)))) for own in stationarity.models)
    # With a diagonal eigenvalue the objective sums over the columns, so it has no formula for one.
    has_value = spectrum is None or not spectrum.spectral.is_one_of_several
    preconditions = _preconditions(bench, reduction.conditions)
    if stationarity.basis:
        # The solver sees to it that no eigenvalue is 0 where the dual divides by them.
        preconditions = tuple(
            own for own in preconditions if stationarity.basis.eigenvalue not in own.lowered.slack.letters()
        )
    if spectrum and spectrum.spectral.letter.members:
        preconditions = tuple(own for own in preconditions if not members_of(own.lowered.slack))
    found = _symmetries(bench, preconditions, column)
    return Recipe(
        record,
        bench.scope.frozen(),
        tuple(dual.rows.polys),
        system,
        shown,
        spectrum,
        way_back,
        models,
        preconditions,
        tuple(tuple(map(column, polys.monomials(own.fact.poly))) for own in stationarity.kkt.values()),
        tuple(polys.monomials(stationarity.dual_value.fact.poly)) if has_value else (),
        found,
    )


def _symmetries(
    bench: Workbench, preconditions: Iterable[Precondition], column: Callable[[Poly], Poly]
) -> tuple[Symmetry, ...]:
    """Find the data that may be centred. An assumption is checked before that, unless it is about the eigenvalue."""
    folding = bench.scope.folding
    eigenvalues = [folding.spectral.letter, folding.spectral.parameter] if folding.spectral else []
    fixed = [
        folding.written_out(lowered.slack)
        for lowered, is_assumed in preconditions
        if not is_assumed or polys.reached(eigenvalues, lowered.slack.letters())
    ]
    found = symmetries(bench.problem, bench.scope, fixed)
    return tuple(symmetry._replace(moves={x: column(move) for x, move in symmetry.moves.items()}) for symmetry in found)


def _for_inequalities(bench: Workbench, record: Record, stationarity: Stationarity, dual: QP) -> Recipe:
    program = minimisation(bench, stationarity, dual)
    models = tuple(ModelForms(own, tuple(_stacked_forms(bench, own))) for own in stationarity.models)
    conditions = stationarity.reduction.conditions
    equations = (*stationarity.equations, *(own.summed for own in stationarity.complements))
    return Recipe(
        record,
        unknowns=tuple(program.slopes),
        system=replace(program, pivots=tuple(_checkable(bench, own) for own in program.pivots)),
        shown=None,
        spectrum=None,
        way_back=program.way_back,
        models=models,
        preconditions=_preconditions(bench, ()),
        kkt_terms=tuple(tuple(polys.monomials(fact.poly)) for fact in equations),
        value_terms=() if conditions else tuple(polys.monomials(stationarity.dual_value.fact.poly)),
        symmetries=symmetries(bench.problem, bench.scope, ()),
        scope=bench.scope.frozen(),
    )


def _refuse_homogeneous(rows: Rows) -> None:
    if polys.is_homogeneous(rows.polys.values(), rows.polys):
        raise SolverError(
            "the conditions are homogeneous, so for most parameters zero is the only solution; "
            "say which parameter to solve for, as in: eigenvalue lambda = 1/gamma"
        )


def _eigenproblem(
    bench: Workbench, dual: Pencil, stationarity: Stationarity, order: SolutionOrder
) -> tuple[PencilBlocks | PencilRows, Spectrum]:
    spectral, reduction, eigenvalue = dual.spectral, stationarity.reduction, letter(dual.spectral.letter.name)
    _refuse_unclear_order(bench, spectral)
    whole = bordered(bench, dual.rows, stationarity)
    columns = column_rows(bench, whole.polys)
    if spectral.parameter in closure(x for row in columns.values() for x in row.letters() if x.definition):
        raise SolverError(f"there is no solver: the dual is not a polynomial in {spectral.parameter.name}")
    borders = {own: whole.borders[x] for own, x in zip(columns, whole.polys, strict=True) if x in whole.borders}
    sign = _assumed_sign(bench.scope.signs, spectral)
    is_mirrored = not sign and dual.kind is DualKind.SVD
    if is_mirrored:
        sign = order.direction
    is_excluded = any(spectral.parameter in closure((c.left - c.right).letters()) for c in reduction.conditions)
    if spectral.letter.is_scalar and not spectral.letter.members:
        is_nonzero = spectral.power < 0 or bench.scope.signs.is_nonzero(spectral.value)
    else:
        is_nonzero = stationarity.basis is None
    may_be_zero = not (sign or is_excluded or is_nonzero)
    rows = Rows(columns, borders) if may_be_zero else uncentred(bench, Rows(columns, borders), eigenvalue)
    linear, origins = _linearised(rows.polys, eigenvalue)
    variables = bench.scope.letters(Role.VARIABLE)
    spectrum = Spectrum(
        spectral,
        sign,
        may_be_zero,
        tuple(x for x, row in whole.polys.items() if x in variables and not polys.holds(row, {x})),
        tuple((one_column(bench, own.left), one_column(bench, own.right)) for own in reduction.normalisations),
        tuple(tuple(border.normal for border in rows.borders.get(x, ())) for x in origins),
        order,
        is_mirrored,
    )
    return (pencil_sides if any(x.members for x in linear) else pencil_blocks)(linear, eigenvalue), spectrum


def _refuse_unclear_order(bench: Workbench, spectral: Spectral) -> None:
    """An author's own Lagrangian must leave the leading solutions what they are without it."""
    for constraint in bench.problem.constraints:
        factor, name = constraint.to_usual, constraint.multiplier.name
        if spectral.parameter in closure(factor.letters()) and not bench.problem.eigenvalue:
            raise SolverError(
                f"the lagrangian scales {name} by {spectral.parameter.name}, which leaves the order of the solutions "
                f"open; say what the eigenvalue is, as in: eigenvalue lambda = 1/{spectral.parameter.name}"
            )
        has_sign = bench.scope.signs.is_positive(factor) or bench.scope.signs.is_positive(-factor)
        if constraint.multiplier == spectral.parameter and not has_sign:
            raise SolverError(
                f"the factor of {name} in the lagrangian has no known sign, so the solutions have no order"
            )


def _assumed_sign(signs: Signs, spectral: Spectral) -> int:
    """Return 1 or -1 where the assumptions fix the eigenvalue's sign, and otherwise 0."""
    if signs.is_positive(-spectral.value):
        return -1
    is_positive_diagonal = spectral.parameter in signs.positive and not spectral.letter.is_scalar
    return 1 if signs.is_positive(spectral.value) or is_positive_diagonal else 0


def _linearised(rows: Mapping[Letter, Poly], eigenvalue: Letter) -> tuple[dict[Letter, Poly], list[Letter]]:
    """Rows that are linear in lambda, by naming lambda z, lambda^2 z and so on. Also the z behind each unknown."""
    highest = max(max(polys.by_power(row, (eigenvalue,)), default=0) for row in rows.values())
    powers = [
        {x: letter(variant(x.name, str(n)), *x.shape, members=x.members) if n else x for x in rows}
        for n in range(max(highest, 1))
    ]
    meanings = {
        own: polys.atom_power((eigenvalue,), n) * product(x) for n, p in enumerate(powers) for x, own in p.items()
    }
    scale, result = product(eigenvalue), {}
    for x, row in rows.items():
        parts = [
            scale * polys.substitute(part, {z: product(own) for z, own in powers[n - 1].items()})
            if n > 0
            else part * polys.atom_power((eigenvalue,), n)
            for n, part in polys.by_power(row, (eigenvalue,)).items()
        ]
        result[x] = total(row.shape, parts)
    for lower, higher in pairwise(powers):
        result |= {higher[x]: product(higher[x]) - scale * product(lower[x]) for x in rows}
    for x, row in result.items():
        confirm("naming powers of the eigenvalue", polys.substitute(row, meanings), rows.get(x, polys.zero_like(row)))
    return result, list(rows) * len(powers)


def _shown_pencil(bench: Workbench, dual: Pencil, reduction: Reduction) -> PencilBlocks | None:
    rows = {x: own.row for x, own in zip(reduction.unknowns, reduction.rows, strict=True)}
    try:
        return pencil_blocks(column_rows(bench, rows), letter(dual.spectral.letter.name))
    except SolverError:
        return None


def _stacked_forms(bench: Workbench, model: DualModel) -> list[Poly]:
    indices = Indices(bench.scope.trial(model.model.assumed))

    def stack(form: Poly) -> Poly:
        # Term by term, kernels stay operators.
        by_terms = (
            indices.stacked(form, (NEW_INDEX,), exactly=False)
            if bench.problem.inequalities or bench.scope.families
            else None
        )
        is_plain = by_terms is not None and not any(DIAG.gave(x) for x in by_terms.letters())
        return by_terms if by_terms is not None and is_plain else indices.named_stack(form, (NEW_INDEX,))

    return list(map(stack, dict.fromkeys([model.model.poly, model.with_kernels])))


def _preconditions(bench: Workbench, of_the_dual: Iterable[Lowered]) -> tuple[Precondition, ...]:
    lowering = Lowering(bench.scope.trial())
    assumed = {relation: lowering.relation(relation) for relation in bench.problem.assumptions}
    conditions = {own.relation: own for own in of_the_dual}
    every = (assumed | conditions).items()
    return tuple(Precondition(_checkable(bench, own), relation not in conditions) for relation, own in every)


def _checkable(bench: Workbench, lowered: Lowered) -> Lowered:
    """With the names of kernels, which can be passed as they are."""
    relation, left, right = lowered.relation, bench.named(lowered.left), bench.named(lowered.right)
    if relation.operator is Sense.GREATER and not relation.has_every_entry:
        # It is the entries on the diagonal that are positive.
        left, right = left * polys.ones(left.cols), right * polys.ones(right.cols)
    return Lowered(relation, left, right)
