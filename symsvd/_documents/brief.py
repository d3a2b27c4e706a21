"""The dual and the model in a few lines, for a short appendix."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._documents import block_forms, dual_sections, model_sections, program_sections
from symsvd._documents.document import Block, Equations, Inline, Row, listed, say
from symsvd._documents.problem_sections import definitions_in_kernels
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Optimality
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.symbols import Role
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Action, NoDual, Stationarity
from symsvd._syntax.tree import Relation


def dual_in_brief(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> Iterator[Block]:
    reduction, dual = stationarity.reduction, stationarity.solvable
    if dual is None or not (reduction.unknowns or isinstance(dual, QP)):
        yield dual_sections.no_dual_derived(writing)
        return
    yield from names_in_the_dual(writing, stationarity)
    gone = [x for x in writing.scope.letters(Role.VARIABLE, Role.MULTIPLIER) if x not in reduction.unknowns]
    opening: list[Inline] = ["Eliminating ", *writing.names(gone), " leaves "] if gone else ["The conditions are "]
    provisos = [", provided that ", *listed(own.relation for own in reduction.conditions), ","]
    provisos = provisos if reduction.conditions else []
    if isinstance(dual, QP):
        result = "the dual problem" if optimality.dual_aim else "the stationary value"
        opening = opening if gone else ["The conditions", " give "]
        yield say(opening[:-1], provisos, opening[-1], result)
        yield from program_sections.stated_dual(writing, stationarity, dual, optimality)
        yield from program_sections.tight_constraints(optimality)
        return
    kind = "a system that is no kernel dual," if isinstance(stationarity.dual, NoDual) else ""
    kind = kind or "the " + dual_sections.KINDS[stationarity.dual.kind].partition(" ")[2]
    yield say(opening[:-1], provisos, opening[-1], kind)
    if block := block_forms.block_equation(writing, dual):
        yield Equations([writing.numbered("block", block), *map(writing.row, reduction.normalisations)])
        for row in reduction.rows:
            writing.alias(row.key, "block", row.fact)
    else:
        yield Equations([writing.row(own, Notation.MATRIX) for own in reduction.equations])
    needed = [
        own
        for x, own in reduction.way_back.items()
        if x in reduction.biases or any(polys.holds(model.with_kernels, {x}) for model in stationarity.models)
    ]
    if needed:
        yield from (say("Then"), Equations([writing.row(own) for own in needed]))


def names_in_the_dual(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """What the dual is written in."""
    folding = writing.folding
    steps = {step.action: step for step in stationarity.steps}
    coefficients = [writing.relation(own) for own in steps[Action.DEFINE].equations] if Action.DEFINE in steps else []
    named = [
        *coefficients,
        *(dual_sections.definition(writing, own, writing.notation) for own in folding.used_as(Use.KERNEL)),
        *definitions_in_kernels(writing),
        *(
            dual_sections.definition(writing, own, Notation.MATRIX)
            for own in folding.abbreviations
            if own.use in (Use.EIGENVALUE, Use.CENTRING) or (own.use is Use.CENTRED_FEATURES and own.is_introduced)
        ),
    ]
    if named:
        yield say("Let ", listed(named), ".")
    if stationarity.basis:
        yield dual_sections.choice_of_basis(writing, stationarity.basis, ".")


def models_in_brief(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    rows = []
    for model in stationarity.models:
        forms = model_sections.model_forms(writing, model)
        value = forms[-1] if model_sections.facts_put_into(stationarity, model) else forms[0]
        rows.append(writing.numbered(f"model:{model.model.name}", Relation(model_sections.head_of(model), value)))
    if rows:
        yield from (say("At a new point, the model", "s are" if rows[1:] else " is"), Equations(list[Row](rows)))
