"""The section on the dual. This file writes it for a linear system or an eigenproblem.

With inequalities the dual is a quadratic program, which `dual_program.py` writes.
"""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.spaces import ONE
from symsvd._documents.document import Aside, Block, Equations, Heading, Paragraph, Ref
from symsvd._documents.prose import Phrase, by_count, clause, joined_paragraphs, say
from symsvd._documents.sections.abbreviations import centring_matrices
from symsvd._documents.sections.block_forms import block_equation, coupled_form, stacked_form
from symsvd._documents.sections.dual_program import dual_program, way_back
from symsvd._documents.sections.elimination import alias_restated_equations, how_derived
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Optimality
from symsvd._model.abbreviations import Use
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Action, DualKind, Linear, NoDual, Pencil, Stationarity, Step

# What each kind of dual is called.
KIND_NAMES = {
    DualKind.SVD: "singular value problem",
    DualKind.EIGEN: "eigenvalue problem",
    DualKind.GENERALIZED_EIGEN: "generalised eigenvalue problem",
    DualKind.LINEAR: "linear system",
}


def dual_section(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> list[Block]:
    """Write the section. Its first block is always its heading."""
    dual = stationarity.solvable_dual
    if isinstance(dual, QP):
        return joined_paragraphs(dual_program(writing, stationarity, dual, optimality))
    return joined_paragraphs(_dual_system(writing, stationarity, dual))


def no_dual_derived(writing: Writing) -> Paragraph:
    """Say what symsvd did not do. The problem may well have a dual."""
    missing = "kernel dual" if writing.problem.is_quadratic else "dual"
    return say(f"symsvd derives no {missing} for this problem.")


def _dual_system(writing: Writing, stationarity: Stationarity, dual: Linear | Pencil | None) -> Iterator[Block]:
    """Write the section for a problem without inequalities: the dual, its other forms, and the way back."""
    if isinstance(stationarity.dual, NoDual):
        yield Heading("No kernel dual derived")
        yield no_dual_derived(writing)
        yield Aside([f"The reason: {stationarity.dual.reason}."])
    else:
        yield Heading("Dual problem")
    if not stationarity.reduction.equations:
        return
    yield from _equations(writing, stationarity)
    yield from _matrix_form(writing, stationarity, dual)
    yield from stacked_form(writing, dual)
    yield from way_back(writing, stationarity)
    yield _converse(writing, stationarity)
    yield from _choices_of_the_solver(writing, stationarity)


def _equations(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """Display the dual's equations, after a sentence on where they come from and what kind of problem they are."""
    reduction = stationarity.reduction
    steps = {step.action: step for step in stationarity.steps}
    sources = writing.numbering.sources(reduction.equations)
    kind = KIND_NAMES.get(stationarity.dual.kind, "system")
    article = "an" if stationarity.dual.kind is DualKind.EIGEN else "a"
    description = [f"{article} {kind} in ", *writing.names(reduction.unknowns), ":"]
    if Action.CENTRE in steps:
        yield from _centring(writing, steps[Action.CENTRE], writing.numbering.cite(sources))
        yield say("What is left is ", description)
    else:
        # A step that arranges has defined the eigenvalue already.
        origin = how_derived(writing, stationarity, sources, defines_eigenvalue=Action.ARRANGE not in steps)
        yield say(origin, " ", description)
    yield Equations([writing.row(equation) for equation in reduction.equations])
    alias_restated_equations(writing, stationarity)


def _centring(writing: Writing, step: Step, cited_equations: Phrase) -> Iterator[Block]:
    """Say that centring removes the biases from the cited equations, and display its matrices if they have names."""
    centrings = writing.folding.used_as(Use.CENTRING)
    if centrings:
        yield say(f"The centring {by_count(centrings, 'matrix', 'matrices')}")
        yield centring_matrices(writing, centrings)
        opening = by_count(centrings, "removes ", "remove ")
    else:
        opening = "Centring removes "
    provisos = clause(", given that ", [divisor.relation for divisor in step.divisors])
    yield say(opening, writing.names(step.unknowns), " from ", cited_equations, provisos, ". ")


def _matrix_form(writing: Writing, stationarity: Stationarity, dual: Linear | Pencil | None) -> Iterator[Block]:
    """Display the dual again in block form if it has one, or else in matrix notation if that is different."""
    if in_blocks := block_equation(writing, dual):
        is_svd = stationarity.dual.kind is DualKind.SVD
        yield say("In block form, this is the shifted eigenvalue problem" if is_svd else "In block form,")
        yield Equations([writing.numbering.add("block", in_blocks)])
    elif coupled := coupled_form(writing, dual):
        yield say("In block form,")
        yield Equations([writing.numbering.add("block", coupled)])
    else:
        equations = stationarity.reduction.equations
        in_matrices = [writing.relation(equation, Notation.MATRIX) for equation in equations]
        if in_matrices != [writing.relation(equation) for equation in equations]:
            yield say("In matrix notation,")
            yield Equations.unnumbered(in_matrices)


def _converse(writing: Writing, stationarity: Stationarity) -> Paragraph:
    """Say that the dual and the way back imply the KKT conditions."""
    reduction = stationarity.reduction
    premises = writing.numbering.cite(
        equation.fact for equation in (*reduction.equations, *reduction.way_back.values())
    )
    conclusions = writing.numbering.cite(condition.fact for condition in stationarity.kkt.values())
    # Equations of a section that is left out would be written out, which is too long here.
    is_by_numbers = all(isinstance(part, str | Ref) for part in (*premises, *conclusions))
    implication = [*premises, " imply ", *conclusions] if is_by_numbers else ["these imply the KKT conditions"]
    return say(
        "Conversely, ",
        implication,
        ", so the two systems are equivalent",
        " up to the choice of basis" if stationarity.basis else "",
        clause(", provided that ", [condition.relation for condition in reduction.conditions]),
        ".",
    )


def _choices_of_the_solver(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """Say what the solver chooses where the dual leaves it open: which eigenvalues, and what each column holds."""
    if stationarity.basis:
        end = "largest" if stationarity.basis.direction > 0 else "smallest"
        yield say(f"The solver takes the {end} eigenvalues.")
    eigenvalue = writing.folding.spectral
    if eigenvalue and eigenvalue.columns != ONE:
        yield say("Each column solves this by itself. As a choice, the solver gives each eigenvector as one column.")
