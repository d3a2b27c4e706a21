"""The section that restates the problem: its names, its objective and constraints, and its assumptions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symsvd._documents.document import Aside, Block, Equations, Heading, Lead, Row
from symsvd._documents.prose import Phrase, joined_paragraphs, listed, say
from symsvd._documents.sections.declarations import declarations, opening_definitions
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Findings
from symsvd._model.problem import Aim, Constraint, Objective, Problem, Replacement
from symsvd._model.symbols import Role, Symbol
from symsvd._printing.to_tree import Notation
from symsvd._syntax.tree import Name, Relation, Sense, free_indices


def problem_section(writing: Writing, findings: Findings) -> Iterator[Block]:
    """Write the section, and before it the file's notes and sources."""
    if not writing.options.brief:
        yield from (say(note) for note in writing.problem.notes)
        yield from (say("Source: ", source) for source in writing.problem.sources)
    yield Heading("Problem")
    yield from joined_paragraphs(_body(writing, findings))


def _body(writing: Writing, findings: Findings) -> Iterator[Block]:
    yield declarations(writing)
    definitions = opening_definitions(writing, findings)
    if definitions and writing.options.brief:
        yield say("Let ", listed(definitions), ".")
    elif definitions:
        yield say("Define")
        yield Equations.unnumbered(definitions)
    if objective := writing.problem.objective:
        yield from _optimisation_problem(writing, objective)
        yield from _remarks(writing, objective)
    yield from _assumptions(writing)
    if not findings.has_witness:
        yield say("No small example was found in which all hypotheses hold, so it is not known that they can.")


def _optimisation_problem(writing: Writing, objective: Objective) -> Iterator[Block]:
    """Display the objective and the constraints. If slacks replace losses, display the author's objective first."""
    problem = writing.problem
    name = Name(objective.name)
    variables = [symbol for symbol in writing.scope.with_role(Role.VARIABLE) if not symbol.is_slack]
    slacks = [symbol for symbol in writing.scope.with_role(Role.VARIABLE) if symbol.is_slack]
    value = objective.expression if writing.notation is Notation.INDEX else writing.matrix(objective.poly)

    if objective.has_slack_form:
        yield say("The objective is")
        yield Equations([Row(Relation(name, objective.stated), lead=_lead(objective, variables))])
        yield say(_replacements(problem), "The problem is then")
    elif objective.aim is Aim.STATIONARY:
        yield say("The problem is to find the stationary points of")
    else:
        yield say("The problem is")

    objective_row = writing.numbering.add("objective", value if objective.has_slack_form else Relation(name, value))
    objective_row = replace(objective_row, lead=_lead(objective, variables + slacks))
    constraint_rows = [_constraint_row(writing, constraint) for constraint in problem.constraints]
    yield Equations([objective_row, *writing.subject_to(constraint_rows)])

    if objective.has_slack_form:
        yield say(f"At every {writing.point_name}, this objective has the value of ", name, ".")
    elif problem.replacements:
        yield say(_replacements(problem))


def _lead(objective: Objective, variables: Sequence[Symbol]) -> Lead | None:
    """Make the "min" or "max" before the objective. A problem that asks for stationary points has none."""
    if objective.aim is Aim.STATIONARY:
        return None
    return Lead(objective.aim, tuple(variable.at() for variable in variables))


def _constraint_row(writing: Writing, constraint: Constraint) -> Row:
    """Number a constraint. An inequality is a KKT condition as it stands, but an equation comes again among them."""
    relation = writing.constraint(constraint)
    stationarity = writing.record.stationarity
    if stationarity and constraint.is_inequality:
        condition = stationarity.kkt[constraint.multiplier]
        return writing.numbering.add(condition.key, relation, condition.fact)
    return writing.numbering.add(f"constraint:{constraint.multiplier.name}", relation)


def _replacements(problem: Problem) -> Phrase:
    """Say which new variables stand in place of which terms, and why that leaves the optima as they are."""
    losses = [replaced for replaced in problem.replacements if replaced.is_loss]
    errors = [replaced for replaced in problem.replacements if not replaced.is_loss]
    sentences: Phrase = []
    if losses:
        sentences += ["New variables put ", *_in_place_of(losses), ". "]
        sentences.append("The constraints keep them from being smaller, and larger is never better. ")
    if errors:
        sentences += ["New equations put ", *_in_place_of(errors), ". "]
    return sentences


def _in_place_of(replacements: list[Replacement]) -> Phrase:
    return listed([replaced.replacement, " in place of ", replaced.term] for replaced in replacements)


def _remarks(writing: Writing, objective: Objective) -> Iterator[Block]:
    """Give the remarks on the file, and warn that extrema and points that meet the conditions are not the same."""
    yield from (Aside([remark]) for remark in writing.problem.remarks)
    if objective.aim is Aim.STATIONARY or writing.options.brief:
        return
    yield say(f"The conditions below hold at every {writing.point_name}, whether or not it is an extremum.")
    if not writing.problem.has_affine_constraints:
        yield say(f"Under constraints that are not linear, an extremum need not be a {writing.point_name}.")


def _assumptions(writing: Writing) -> Iterator[Block]:
    """State the assumptions. Equations are displayed, so that proofs can cite them, except in the brief form."""
    displayed: list[Relation] = []
    inline: list[Relation] = []
    for assumption in writing.problem.assumptions:
        if assumption.operator is Sense.EQUAL and not writing.options.brief:
            displayed.append(assumption)
        else:
            inline.append(assumption)

    if inline:
        for_every = ", for all values of the indices" if any(map(free_indices, inline)) else ""
        yield say("Throughout", for_every, ", ", listed(inline), " and" if displayed else ".")
    elif displayed:
        yield say("Throughout")
    if displayed:
        rows = [
            writing.numbering.add(f"assumption:{number}", equation, fact=equation)
            for number, equation in enumerate(displayed, 1)
        ]
        yield Equations([writing.with_ranges(row) for row in rows])
