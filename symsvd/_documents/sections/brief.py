"""The dual and the model in a few lines, for a short appendix."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._documents.document import Block, Equations, Paragraph
from symsvd._documents.prose import by_count, clause, listed, say
from symsvd._documents.sections.abbreviations import choice_of_basis, definition_of
from symsvd._documents.sections.block_forms import block_equation
from symsvd._documents.sections.declarations import definitions_in_kernels
from symsvd._documents.sections.dual import KIND_NAMES, no_dual_derived
from symsvd._documents.sections.dual_program import displayed_program, tight_constraints
from symsvd._documents.sections.models import model_chain
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Optimality
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.symbols import Role
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Action, Linear, NoDual, Pencil, Stationarity
from symsvd._syntax.tree import Relation


def dual_in_brief(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> Iterator[Block]:
    """State the dual without its derivation."""
    dual = stationarity.solvable_dual
    if dual is None or not (stationarity.reduction.unknowns or isinstance(dual, QP)):
        yield no_dual_derived(writing)
        return
    yield from names_in_the_dual(writing, stationarity)
    yield _introduction(writing, stationarity, optimality)
    if isinstance(dual, QP):
        yield from displayed_program(writing, stationarity, dual, optimality.dual_aim)
        yield from tight_constraints(optimality)
    else:
        yield _system(writing, stationarity, dual)
        yield from _needed_way_back(writing, stationarity)


def names_in_the_dual(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """Define in one sentence the coefficients and the abbreviations in which the dual is written."""
    steps = {step.action: step for step in stationarity.steps}
    definitions = []
    if Action.DEFINE in steps:
        definitions += [writing.relation(equation) for equation in steps[Action.DEFINE].equations]
    definitions += [definition_of(writing, kernel, writing.notation) for kernel in writing.folding.used_as(Use.KERNEL)]
    definitions += definitions_in_kernels(writing)
    for abbreviation in writing.folding.abbreviations:
        is_new_centring = abbreviation.use is Use.CENTRED_FEATURES and abbreviation.is_introduced
        if is_new_centring or abbreviation.use in (Use.EIGENVALUE, Use.CENTRING):
            definitions.append(definition_of(writing, abbreviation, Notation.MATRIX))
    if definitions:
        yield say("Let ", listed(definitions), ".")
    if stationarity.basis:
        yield choice_of_basis(writing, stationarity.basis, ".")


def _introduction(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> Paragraph:
    """Lead up to the dual's display, as in "Eliminating w and e leaves the linear system"."""
    reduction = stationarity.reduction
    is_a_program = isinstance(stationarity.solvable_dual, QP)
    if is_a_program:
        outcome = "the dual problem" if optimality.dual_aim else "the stationary value"
    elif isinstance(stationarity.dual, NoDual):
        outcome = "a system that is no kernel dual,"
    else:
        outcome = f"the {KIND_NAMES[stationarity.dual.kind]}"
    provisos = clause(", provided that ", [condition.relation for condition in reduction.conditions], ",")
    unknowns = writing.scope.letters(Role.VARIABLE, Role.MULTIPLIER)
    eliminated = [unknown for unknown in unknowns if unknown not in reduction.unknowns]
    if eliminated:
        return say("Eliminating ", writing.names(eliminated), provisos, " leaves ", outcome)
    if is_a_program:
        return say("The conditions", provisos, " give ", outcome)
    return say("The conditions", provisos, " are ", outcome)


def _system(writing: Writing, stationarity: Stationarity, dual: Linear | Pencil) -> Equations:
    """Display the dual in block form, whose number then stands for all its rows, or else row by row."""
    reduction = stationarity.reduction
    in_blocks = block_equation(writing, dual)
    if not in_blocks:
        return Equations([writing.row(equation, Notation.MATRIX) for equation in reduction.equations])
    rows = [writing.numbering.add("block", in_blocks)]
    rows += [writing.row(normalisation) for normalisation in reduction.normalisations]
    for equation in reduction.rows:
        writing.numbering.alias(equation.key, "block", equation.fact)
    return Equations(rows)


def _needed_way_back(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """Display the way back to the biases, and to the other unknowns that a model needs."""
    reduction = stationarity.reduction
    rows = []
    for unknown, equation in reduction.way_back.items():
        if unknown in reduction.biases or any(
            polys.holds(model.with_kernels, {unknown}) for model in stationarity.models
        ):
            rows.append(writing.row(equation))
    if rows:
        yield say("Then")
        yield Equations(rows)


def models_in_brief(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """State each model in its last form only."""
    rows = []
    for model in stationarity.models:
        chain = model_chain(writing, stationarity, model)
        rows.append(writing.numbering.add(f"model:{model.model.name}", Relation(chain.start, chain.links[-1].value)))
    if rows:
        yield say("At a new point, ", by_count(rows, "the model is", "the models are"))
        yield Equations(rows)
