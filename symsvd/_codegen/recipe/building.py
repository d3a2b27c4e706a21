"""Builds the recipe of a record, whose dual is a linear system, an eigenproblem or a quadratic program."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import cast

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import letter
from symsvd._checker.members import members_of
from symsvd._codegen.recipe.eigenproblem import eigenproblem, shown_pencil
from symsvd._codegen.recipe.order import solution_order
from symsvd._codegen.recipe.program import minimisation
from symsvd._codegen.recipe.recipe import ModelForms, Precondition, Recipe, Spectrum
from symsvd._codegen.recipe.shifts import Symmetry, symmetries
from symsvd._derive.columns import one_column
from symsvd._derive.workbench import Workbench
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import NamedEigenvalue
from symsvd._model.functions.products import DIAG
from symsvd._model.indices import Indices, Lowered
from symsvd._model.lowering import Lowering
from symsvd._record import (
    QP,
    DualModel,
    Linear,
    LinearBlocks,
    NoDual,
    Pencil,
    PencilBlocks,
    PencilRows,
    Record,
    Rows,
    Stationarity,
)
from symsvd._syntax.tree import NEW_INDEX, Sense


def recipe_for(record: Record) -> Recipe:
    """Build the recipe, or raise a `SolverError` that says why the problem has no solver."""
    stationarity = record.stationarity
    if stationarity is None:
        raise SolverError("the file has no objective, so there is nothing to solve")
    dual = stationarity.solvable_dual
    if dual is None:
        raise SolverError(f"there is no solver: {cast(NoDual, stationarity.dual).reason}")
    bench = Workbench(record.problem, record.scope.child())
    if isinstance(dual, QP):
        return _for_inequalities(bench, record, stationarity, dual)
    return _for_equations(bench, record, stationarity, dual)


def _for_equations(bench: Workbench, record: Record, stationarity: Stationarity, dual: Linear | Pencil) -> Recipe:
    """Build the recipe of a linear system or an eigenproblem."""
    reduction = stationarity.reduction
    for_one_solution = partial(_for_one_solution, bench, stationarity)
    way_back = {unknown.name: for_one_solution(equation.right) for unknown, equation in reduction.way_back.items()}
    system: LinearBlocks | PencilBlocks | PencilRows | Rows
    shown: LinearBlocks | PencilBlocks | None
    if isinstance(dual, Linear):
        system = _linear_system(dual)
        spectrum = None
        shown = dual.blocks
    else:
        system, spectrum = eigenproblem(bench, dual, stationarity, solution_order(record))
        shown = shown_pencil(bench, dual, reduction)
        way_back = _with_parameter_first(way_back, dual.spectral, for_one_solution)
    models = tuple(
        ModelForms(model, tuple(map(for_one_solution, _stacked_forms(bench, model)))) for model in stationarity.models
    )
    preconditions = tuple(
        precondition
        for precondition in _preconditions(bench, reduction.conditions)
        if _must_be_tested(precondition, stationarity, spectrum)
    )
    centrings = tuple(_symmetries(bench, preconditions, for_one_solution))
    scope = bench.scope.frozen()
    kkt_terms = tuple(
        tuple(map(for_one_solution, polys.monomials(condition.fact.poly))) for condition in stationarity.kkt.values()
    )
    # With a diagonal eigenvalue the objective sums over the columns, so it has no formula for one.
    has_value = spectrum is None or not spectrum.spectral.is_one_of_several
    return Recipe(
        record=record,
        scope=scope,
        unknowns=tuple(dual.rows.polys),
        system=system,
        shown_system=shown,
        spectrum=spectrum,
        way_back=way_back,
        models=models,
        preconditions=preconditions,
        kkt_terms=kkt_terms,
        value_terms=_value_terms(stationarity) if has_value else (),
        symmetries=centrings,
    )


def _for_inequalities(bench: Workbench, record: Record, stationarity: Stationarity, dual: QP) -> Recipe:
    """Build the recipe of a quadratic program."""
    program = minimisation(bench, stationarity, dual)
    models = tuple(ModelForms(model, tuple(_stacked_forms(bench, model))) for model in stationarity.models)
    pivots = tuple(_testable(bench, pivot) for pivot in program.convexity_conditions)
    preconditions = _preconditions(bench, ())
    centrings = symmetries(bench.problem, bench.scope, ())
    equations = (*stationarity.equations, *(complement.slackness for complement in stationarity.complements))
    return Recipe(
        record=record,
        scope=bench.scope.frozen(),
        unknowns=tuple(program.slopes),
        system=replace(program, convexity_conditions=pivots),
        shown_system=None,
        spectrum=None,
        way_back=program.way_back,
        models=models,
        preconditions=preconditions,
        kkt_terms=tuple(tuple(polys.monomials(fact.poly)) for fact in equations),
        value_terms=() if stationarity.reduction.conditions else _value_terms(stationarity),
        symmetries=centrings,
    )


def _for_one_solution(bench: Workbench, stationarity: Stationarity, poly: Poly) -> Poly:
    """Write a polynomial for a single column of the unknowns, in the chosen basis if there is one."""
    if stationarity.basis and stationarity.basis.multipliers:
        way_back = stationarity.reduction.way_back
        chosen = {multiplier: way_back[multiplier].right for multiplier in stationarity.basis.multipliers}
        poly = polys.substitute(poly, chosen)
    return one_column(bench, poly)


def _linear_system(dual: Linear) -> LinearBlocks | Rows:
    """Take the block form, unless there is none or the unknowns are families."""
    rows = dual.rows
    if polys.is_homogeneous(rows.polys.values(), rows.polys):
        raise SolverError(
            "the conditions are homogeneous, so for most parameters zero is the only solution; "
            "say which parameter to solve for, as in: eigenvalue lambda = 1/gamma"
        )
    if any(unknown.members for unknown in rows.polys):
        return rows
    return dual.blocks or rows


def _with_parameter_first(
    way_back: dict[str, Poly], eigenvalue: NamedEigenvalue, for_one_solution: Callable[[Poly], Poly]
) -> dict[str, Poly]:
    """Add the formula of a parameter such as gamma = 1/lambda, and put it in the other formulas."""
    if eigenvalue.letter == eigenvalue.parameter:
        return way_back
    parameter = letter(eigenvalue.parameter.name)
    value = for_one_solution(eigenvalue.parameter_value)
    substituted = {name: polys.substitute(formula, {parameter: value}) for name, formula in way_back.items()}
    return {parameter.name: value} | substituted


def _value_terms(stationarity: Stationarity) -> tuple[Poly, ...]:
    """List the terms of the objective less its value in the dual. At a solution they add up to 0."""
    return tuple(polys.monomials(stationarity.dual_value.fact.poly))


def _stacked_forms(bench: Workbench, model: DualModel) -> list[Poly]:
    """Write the model with a row for each new point: as the author wrote it, and with kernels if that differs."""
    indices = Indices(bench.scope.trial(model.model.assumed))

    def stacked(form: Poly) -> Poly:
        if bench.problem.inequalities or bench.scope.families:
            # Stacked term by term, kernels stay operators.
            by_terms = indices.stacked(form, (NEW_INDEX,), exactly=False)
            if by_terms is not None and not any(map(DIAG.is_function_of, by_terms.letters())):
                return by_terms
        return indices.named_stack(form, (NEW_INDEX,))

    return [stacked(form) for form in dict.fromkeys([model.model.poly, model.with_kernels])]


def _preconditions(bench: Workbench, dual_conditions: Iterable[Lowered]) -> tuple[Precondition, ...]:
    """List the file's assumptions and the dual's conditions. A relation that is both counts as a condition."""
    lowering = Lowering(bench.scope.trial())
    assumptions = {relation: lowering.relation(relation) for relation in bench.problem.assumptions}
    conditions = {condition.relation: condition for condition in dual_conditions}
    return tuple(
        Precondition(_testable(bench, lowered), is_assumed=relation not in conditions)
        for relation, lowered in (assumptions | conditions).items()
    )


def _must_be_tested(precondition: Precondition, stationarity: Stationarity, spectrum: Spectrum | None) -> bool:
    """Tell whether the solver of an eigenproblem or a linear system must test this precondition on its inputs."""
    slack = precondition.lowered.slack
    # The solver sees to it that no eigenvalue is 0 where the dual divides by them.
    if stationarity.basis and stationarity.basis.eigenvalue in slack.letters():
        return False
    # Where each member has a separate eigenvalue, only what holds no member is tested.
    return not (spectrum and spectrum.spectral.letter.members and members_of(slack))


def _testable(bench: Workbench, lowered: Lowered) -> Lowered:
    """Write a relation as the solver tests it: with the names of kernels, which can be passed as they are."""
    relation = lowered.relation
    left = bench.with_kernel_names(lowered.left)
    right = bench.with_kernel_names(lowered.right)
    if relation.operator is Sense.GREATER and not relation.has_every_entry:
        # It is the entries on the diagonal that are positive.
        left = left * polys.ones(left.cols)
        right = right * polys.ones(right.cols)
    return Lowered(relation, left, right)


def _symmetries(
    bench: Workbench, preconditions: Iterable[Precondition], for_one_solution: Callable[[Poly], Poly]
) -> Iterator[Symmetry]:
    """Find the data that may be centred. What is tested after centring must not be shifted.

    An assumption is tested before centring, unless it is about the eigenvalue. A condition is tested after it.
    """
    folding = bench.scope.folding
    eigenvalues = [folding.spectral.letter, folding.spectral.parameter] if folding.spectral else []
    tested_later = [
        folding.written_out(lowered.slack)
        for lowered, is_assumed in preconditions
        if not is_assumed or polys.dependencies_among(eigenvalues, lowered.slack.letters())
    ]
    for symmetry in symmetries(bench.problem, bench.scope, tested_later):
        moves = {variable: for_one_solution(move) for variable, move in symmetry.moves.items()}
        yield symmetry._replace(moves=moves)
