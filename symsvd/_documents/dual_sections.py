"""The elimination of the primal variables, and the dual that it leaves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from symsvd._checker.certificate import Fact
from symsvd._checker.spaces import ONE
from symsvd._documents import block_forms
from symsvd._documents.document import (
    Aside,
    Block,
    Equations,
    Heading,
    Inline,
    Paragraph,
    Ref,
    Row,
    joined_paragraphs,
    listed,
    say,
)
from symsvd._documents.problem_sections import definitions_in_kernels
from symsvd._documents.program_sections import dual_program, way_back
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Optimality
from symsvd._judge.proof_step import rearranges
from symsvd._model.abbreviations import Abbreviation, Use
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Action, Basis, Derived, DualKind, Linear, NoDual, Pencil, Stationarity, Step
from symsvd._syntax.tree import Relation

KINDS = {
    DualKind.SVD: "a singular value problem",
    DualKind.EIGEN: "an eigenvalue problem",
    DualKind.GENERALIZED_EIGEN: "a generalised eigenvalue problem",
    DualKind.LINEAR: "a linear system",
}


def definition(writing: Writing, own: Abbreviation, notation: Notation) -> Relation:
    symbol = writing.scope.symbols[own.letter.name]
    if symbol.definition and (notation is Notation.INDEX or not symbol.indices):
        return Relation(symbol.entry, symbol.definition)
    return Relation(symbol.at(), writing.raising.matrix(own.value))


def elimination_section(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    kernels = writing.folding.used_as(Use.KERNEL)
    if not (kernels or stationarity.steps):
        return
    yield Heading("Elimination")
    if kernels:
        yield say("Write the kernel matri" + ("ces" if kernels[1:] else "x") + " as")
        yield Equations(
            [writing.numbered(f"kernel:{d.letter.name}", definition(writing, d, writing.notation)) for d in kernels]
        )
    if defined := definitions_in_kernels(writing):
        yield from (say("and let"), Equations(list(map(Row, defined))))
    if centrings := writing.folding.used_as(Use.CENTRED_FEATURES):
        yield say("Write the centring matri" + ("ces" if centrings[1:] else "x") + " as")
        yield _centring_matrices(writing, centrings)
    solved = [
        e.fact
        for step in stationarity.steps
        if step.action in (Action.SOLVE, Action.TIE, Action.CHOOSE)
        for e in step.equations
    ]
    restated = _restated(stationarity)
    steps = (
        replace(step, equations=tuple(own for own in step.equations if own not in restated))
        for step in stationarity.steps
        if step.action is not Action.CENTRE
    )
    yield from joined_paragraphs(block for step in steps for block in _step(writing, step, solved, restated))


def _restated(stationarity: Stationarity) -> dict[Derived, Derived]:
    """The results of substituting that a later equation only rearranges, each with that one."""
    later = [own for step in stationarity.steps if step.action is Action.ARRANGE for own in step.equations]
    later += [] if isinstance(stationarity.dual, QP) else stationarity.reduction.rows
    substituted = (own for step in stationarity.steps if step.action is Action.SUBSTITUTE for own in step.equations)
    pairs = ((own, other) for own in substituted for other in reversed(later) if own is not other)
    return {own: other for own, other in pairs if rearranges(other.fact) is own.fact}


def _shown_again(writing: Writing, restated: dict[Derived, Derived]) -> None:
    for old, new in restated.items():
        if (key := writing.key(new.fact)) and not writing.has_number(old.fact):
            writing.alias(old.key, key, old.fact)


def _centring_matrices(writing: Writing, definitions: list[Abbreviation]) -> Equations:
    return Equations(
        [writing.numbered(f"centring:{d.letter.name}", definition(writing, d, Notation.MATRIX)) for d in definitions]
    )


def _step(writing: Writing, step: Step, solved_facts: list[Fact], restated: dict[Derived, Derived]) -> Iterator[Block]:
    if not step.equations:
        return
    if step.action is Action.CHOOSE:
        yield from _choice(writing, step)
        return
    names = writing.names(step.unknowns)
    given = [e for e in step.equations if writing.has_number(e.fact)]
    new = [e for e in step.equations if e not in given]
    opening: list[Inline] = []
    if step.action is Action.SOLVE and given:
        solved = writing.names(x for x, e in zip(step.unknowns, step.equations, strict=False) if e in given)
        opening = [
            "Equation" + "s" * (len(given) > 1) + " ",
            *writing.cite(e.fact for e in given),
            " give" + "s" * (len(given) == 1) + " ",
            *solved,
            ". ",
        ]
        names = writing.names(x for x, e in zip(step.unknowns, step.equations, strict=False) if e in new)
    if not new:
        if opening:
            yield say(opening)
        return
    used = writing.sources(new)
    sources = writing.cite(used)
    values, rows = (writing.cite(f for f in used if (f in solved_facts) == is_value) for is_value in (True, False))
    divisors = [", where ", *listed(own.relation for own in step.divisors), ","] if step.divisors else []
    sentences: dict[Action, list[Inline]] = {
        Action.DEFINE: ["To make the weights combinations of the features, define"],
        Action.REWRITE: ["Then ", *sources, " give"],
        Action.SOLVE: ["Solving ", *sources, " for ", *names, *divisors, " gives"],
        Action.SUBSTITUTE: ["Substituting ", *values, " into ", *rows, " leaves"],
        Action.TIE: ["Pairing each variable with its own condition, ", *sources, " give"],
        Action.ARRANGE: _giving(writing, used, with_eigenvalue=True),
    }
    yield say(opening, sentences[step.action])
    yield Equations([writing.row(e) for e in new])
    _shown_again(writing, restated)


def _choice(writing: Writing, step: Step) -> Iterator[Block]:
    stationarity = writing.record.stationarity
    assert stationarity and stationarity.basis
    yield choice_of_basis(writing, stationarity.basis, ", and")
    yield Equations([writing.row(e, Notation.MATRIX) for e in step.equations])


def choice_of_basis(writing: Writing, basis: Basis, ending: str) -> Paragraph:
    symbol = writing.scope.symbols[basis.eigenvalue.name]
    return say(
        "Turning the columns of all unknowns by one orthogonal matrix leaves the problem as it is. Only the symmetric "
        "part of a multiplier enters the conditions, and such a turn makes ",
        Relation(symbol.entry, writing.raising.definition(symbol)),
        " diagonal. So, as a choice of basis and not as a consequence, take it to be diagonal" + ending,
    )


def _giving(writing: Writing, used: list[Fact], with_eigenvalue: bool) -> list[Inline]:
    """How equations come from these: what is put into what."""
    known, eigenvalues = writing.record.stationarity, writing.folding.used_as(Use.EIGENVALUE)
    values = [fact for fact in used if known and fact in known.substitutions]
    rows = [fact for fact in used if fact not in values]
    named: list[Inline] = []
    if with_eigenvalue and eigenvalues:
        named = [", with ", definition(writing, eigenvalues[0], Notation.MATRIX), ","]
    if values and rows:
        return ["Substituting ", *writing.cite(values), " into ", *writing.cite(rows), " gives", *named]
    return [
        "Together, " if used[1:] else "Rearranged, ",
        *writing.cite(used),
        " give" if used[1:] else " gives",
        *named,
    ]


def dual_section(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> Iterator[Block]:
    solvable = stationarity.solvable
    if isinstance(solvable, QP):
        yield from joined_paragraphs(dual_program(writing, stationarity, solvable, optimality))
    else:
        yield from joined_paragraphs(_dual_system(writing, stationarity, solvable))


def no_dual_derived(writing: Writing) -> Paragraph:
    """Say what symsvd did not do. The problem may well have a dual."""
    missing = "kernel dual" if writing.problem.is_quadratic else "dual"
    return say(f"symsvd derives no {missing} for this problem.")


def _dual_system(writing: Writing, stationarity: Stationarity, solvable: Linear | Pencil | None) -> Iterator[Block]:
    reduction = stationarity.reduction
    yield Heading("No kernel dual derived" if isinstance(stationarity.dual, NoDual) else "Dual problem")
    if isinstance(stationarity.dual, NoDual):
        yield no_dual_derived(writing)
        yield Aside([f"The reason: {stationarity.dual.reason}."])
    if not reduction.equations:
        return
    yield from _dual_equations(writing, stationarity)
    block = block_forms.block_equation(writing, solvable)
    in_matrices = [writing.relation(equation, Notation.MATRIX) for equation in reduction.equations]
    if block:
        yield say(
            "In block form, this is the shifted eigenvalue problem"
            if stationarity.dual.kind is DualKind.SVD
            else "In block form,"
        )
        yield Equations([writing.numbered("block", block)])
    elif coupled := list(block_forms.coupled_form(writing, solvable)):
        yield from coupled
    elif in_matrices != [writing.relation(equation) for equation in reduction.equations]:
        yield from (say("In matrix notation,"), Equations(list(map(Row, in_matrices))))
    yield from block_forms.stacked_form(writing, solvable)
    yield from way_back(writing, stationarity)
    conditions = (
        [", provided that ", *listed(own.relation for own in reduction.conditions)] if reduction.conditions else []
    )
    facts = [e.fact for e in (*reduction.equations, *reduction.way_back.values())]
    kkt = writing.cite(e.fact for e in stationarity.kkt.values())
    ending = ", so the two systems are equivalent" + (" up to the choice of basis" if stationarity.basis else "")
    cited = writing.cite(facts)
    if all(isinstance(own, str | Ref) for own in (*cited, *kkt)):
        yield say("Conversely, ", cited, " imply ", kkt, ending, conditions, ".")
    else:
        yield say("Conversely, these imply the KKT conditions", ending, conditions, ".")
    spectral = writing.folding.spectral
    if stationarity.basis:
        yield say(f"The solver takes the {'largest' if stationarity.basis.direction > 0 else 'smallest'} eigenvalues.")
    if spectral and spectral.columns != ONE:
        yield say("Each column solves this by itself. As a choice, the solver gives each eigenvector as one column.")


def _dual_equations(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    reduction, steps = stationarity.reduction, {step.action: step for step in stationarity.steps}
    used = writing.sources(reduction.equations)
    sources = writing.cite(used)
    what = [KINDS.get(stationarity.dual.kind, "a system"), " in ", *writing.names(reduction.unknowns), ":"]
    if Action.CENTRE in steps:
        centring = writing.folding.used_as(Use.CENTRING)
        if centring:
            yield say("The centring matri" + ("ces" if centring[1:] else "x"))
            yield _centring_matrices(writing, centring)
        needs = (
            [", given that ", *listed(own.relation for own in steps[Action.CENTRE].divisors)]
            if steps[Action.CENTRE].divisors
            else []
        )
        removes = "remove " if centring[1:] else "removes " if centring else "Centring removes "
        yield say(
            removes, writing.names(steps[Action.CENTRE].unknowns), " from ", sources, needs, ". What is left is ", what
        )
    else:
        yield say(_giving(writing, used, with_eigenvalue=Action.ARRANGE not in steps), " ", what)
    yield Equations([writing.row(equation) for equation in reduction.equations])
    _shown_again(writing, _restated(stationarity))
