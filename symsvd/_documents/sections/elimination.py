"""The section that eliminates the primal variables, with a sentence and a display for each step of the record."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.facts import Fact
from symsvd._documents.document import Block, Equations, Heading
from symsvd._documents.prose import Phrase, by_count, clause, joined_paragraphs, say
from symsvd._documents.sections.abbreviations import centring_matrices, choice_of_basis, definition_of, kernel_matrices
from symsvd._documents.sections.declarations import definitions_in_kernels
from symsvd._documents.writing import Writing
from symsvd._judge.proof_step import rearranges
from symsvd._model.abbreviations import Use
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Action, Derived, Stationarity, Step

# The steps whose equations give values, which later steps substitute.
_GIVING_VALUES = (Action.SOLVE, Action.TIE, Action.CHOOSE)


def elimination_section(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    if not (writing.folding.used_as(Use.KERNEL) or stationarity.steps):
        return
    yield Heading("Elimination")
    yield from _abbreviations(writing)
    yield from joined_paragraphs(_steps(writing, stationarity))


def _abbreviations(writing: Writing) -> Iterator[Block]:
    if kernels := writing.folding.used_as(Use.KERNEL):
        yield say(f"Write the kernel {by_count(kernels, 'matrix', 'matrices')} as")
        yield kernel_matrices(writing, kernels)
    if definitions := definitions_in_kernels(writing):
        yield say("and let")
        yield Equations.unnumbered(definitions)
    if centrings := writing.folding.used_as(Use.CENTRED_FEATURES):
        yield say(f"Write the centring {by_count(centrings, 'matrix', 'matrices')} as")
        yield centring_matrices(writing, centrings)


def _steps(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """Write the steps, without the equations that a later step restates. Centring is left to the dual's section."""
    restated = _restatements(stationarity)
    for step in stationarity.steps:
        equations = [equation for equation in step.equations if equation not in restated]
        if step.action is Action.CENTRE or not equations:
            continue
        if step.action is Action.CHOOSE:
            assert stationarity.basis
            yield choice_of_basis(writing, stationarity.basis, ", and")
            yield Equations([writing.row(equation, Notation.MATRIX) for equation in equations])
        else:
            yield from _step(writing, stationarity, step, equations)


def _step(writing: Writing, stationarity: Stationarity, step: Step, equations: list[Derived]) -> Iterator[Block]:
    """Display the step's new equations after a sentence on where they come from. Cite those that have a number."""
    shown = [equation for equation in equations if writing.numbering.has_number(equation.fact)]
    new = [equation for equation in equations if equation not in shown]
    if step.action is Action.SOLVE and shown:
        yield say(
            by_count(shown, "Equation ", "Equations "),
            writing.numbering.cite(equation.fact for equation in shown),
            by_count(shown, " gives ", " give "),
            _solved_for(writing, step, shown),
            ". ",
        )
    if new:
        yield say(_introduction(writing, stationarity, step, new, is_whole_step=not shown))
        yield Equations([writing.row(equation) for equation in new])
        alias_restated_equations(writing, stationarity)


def _solved_for(writing: Writing, step: Step, equations: list[Derived]) -> Phrase:
    """Name the unknowns that these equations of the step give."""
    pairs = zip(step.unknowns, step.equations, strict=False)
    return writing.names(unknown for unknown, equation in pairs if equation in equations)


def _introduction(
    writing: Writing, stationarity: Stationarity, step: Step, equations: list[Derived], is_whole_step: bool
) -> Phrase:
    """Write the words that lead up to the display of the equations."""
    cite = writing.numbering.cite
    sources = writing.numbering.sources(equations)
    match step.action:
        case Action.DEFINE:
            return ["To make the weights combinations of the features, define"]
        case Action.REWRITE:
            return ["Then ", *cite(sources), " give"]
        case Action.SOLVE:
            unknowns = writing.names(step.unknowns) if is_whole_step else _solved_for(writing, step, equations)
            provisos = clause(", where ", [divisor.relation for divisor in step.divisors], ",")
            return ["Solving ", *cite(sources), " for ", *unknowns, *provisos, " gives"]
        case Action.SUBSTITUTE:
            all_values = [equation.fact for equation in _equations_of(stationarity, *_GIVING_VALUES)]
            values = [fact for fact in sources if fact in all_values]
            rows = [fact for fact in sources if fact not in all_values]
            return ["Substituting ", *cite(values), " into ", *cite(rows), " leaves"]
        case Action.TIE:
            return ["Pairing each variable with its own condition, ", *cite(sources), " give"]
    assert step.action is Action.ARRANGE
    return how_derived(writing, stationarity, sources, defines_eigenvalue=True)


def how_derived(writing: Writing, stationarity: Stationarity, sources: list[Fact], defines_eigenvalue: bool) -> Phrase:
    """Say how equations come from their sources, as in "Substituting (3) into (4) gives"."""
    cite = writing.numbering.cite
    values = [fact for fact in sources if fact in stationarity.substitutions]
    rows = [fact for fact in sources if fact not in values]
    if values and rows:
        words = ["Substituting ", *cite(values), " into ", *cite(rows), " gives"]
    elif len(sources) > 1:
        words = ["Together, ", *cite(sources), " give"]
    else:
        words = ["Rearranged, ", *cite(sources), " gives"]
    eigenvalues = writing.folding.used_as(Use.EIGENVALUE)
    if defines_eigenvalue and eigenvalues:
        words += [", with ", definition_of(writing, eigenvalues[0], Notation.MATRIX), ","]
    return words


def alias_restated_equations(writing: Writing, stationarity: Stationarity) -> None:
    """Let each equation that was skipped share the number of its restatement, if that has been displayed by now."""
    for skipped, restatement in _restatements(stationarity).items():
        key = writing.numbering.key_of(restatement.fact)
        if key and not writing.numbering.has_number(skipped.fact):
            writing.numbering.alias(skipped.key, key, skipped.fact)


def _restatements(stationarity: Stationarity) -> dict[Derived, Derived]:
    """Map each result of substituting to the first later equation that only rearranges it, where there is one."""
    later_equations = _equations_of(stationarity, Action.ARRANGE)
    if not isinstance(stationarity.dual, QP):
        later_equations += stationarity.reduction.rows
    restatements: dict[Derived, Derived] = {}
    for substituted in _equations_of(stationarity, Action.SUBSTITUTE):
        for later in later_equations:
            if later is not substituted and rearranges(later.fact) is substituted.fact:
                restatements.setdefault(substituted, later)
    return restatements


def _equations_of(stationarity: Stationarity, *actions: Action) -> list[Derived]:
    steps = [step for step in stationarity.steps if step.action in actions]
    return [equation for step in steps for equation in step.equations]
