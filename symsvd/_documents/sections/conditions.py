"""The section on the Lagrangian and its KKT conditions."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.letters import Letter
from symsvd._documents.document import Block, Equations, Heading, Row
from symsvd._documents.prose import by_count, say
from symsvd._documents.writing import Writing
from symsvd._model.problem import Constraint, Objective
from symsvd._model.usual_lagrangian import outermost_first, paired
from symsvd._printing.to_tree import Notation
from symsvd._record import Derived, Stationarity
from symsvd._syntax import tree
from symsvd._syntax.tree import Name, Node, Relation, Sense


def kkt_section(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    yield Heading("Lagrangian and KKT conditions")
    multipliers = [constraint.multiplier for constraint in writing.problem.constraints]
    if multipliers:
        opening = by_count(multipliers, "With the multiplier ", "With the multipliers ")
        yield say(opening, writing.names(multipliers), ", the Lagrangian is")
    else:
        yield say("There are no constraints, so the Lagrangian is")
    lagrangian = Relation(_lagrangian_symbol(writing), _lagrangian_formula(writing, stationarity))
    yield Equations([writing.numbering.add("lagrangian", lagrangian)])

    yield say("Its derivatives vanish where")
    rows = [
        _condition_row(writing, unknown, condition)
        for unknown, condition in stationarity.kkt.items()
        if condition.operator is Sense.EQUAL
    ]
    yield Equations(rows)
    if stationarity.complements:
        yield from _inequality_conditions(writing, stationarity)


def _lagrangian_symbol(writing: Writing, variable: Node | None = None) -> Node:
    """Write the Lagrangian's symbol, or its derivative in a variable. If the objective is called L, mark it."""
    objective = writing.problem.objective
    is_marked = objective is not None and objective.name == "L"
    return tree.Lagrangian(variable, is_marked)


def _lagrangian_formula(writing: Writing, stationarity: Stationarity) -> Node:
    """Write the author's Lagrangian, or else the objective less each constraint paired with its multiplier."""
    problem = writing.problem
    if stated := problem.lagrangian:
        if writing.notation is Notation.INDEX:
            return stated.expression
        return writing.matrix(writing.scope.symbols[stated.name].stack)
    assert problem.objective
    terms = list(tree.signed_terms(_objective_term(writing, problem.objective)))
    terms += [(-1, _pairing(writing, constraint)) for constraint in problem.constraints]
    written = tree.plus(terms)
    if writing.checked_printer.reads_back_as(written, stationarity.lagrangian):
        return written
    return writing.matrix(stationarity.lagrangian)


def _objective_term(writing: Writing, objective: Objective) -> Node:
    """Write the objective's name. A slack form has no name, and is written out."""
    if not objective.has_slack_form:
        return Name(objective.name)
    return objective.expression if writing.notation is Notation.INDEX else writing.matrix(objective.poly)


def _pairing(writing: Writing, constraint: Constraint) -> Node:
    """Write the inner product of a multiplier with the difference of its constraint's sides."""
    multiplier = writing.scope.by_letter[constraint.multiplier]
    has_indices = writing.notation is Notation.INDEX
    if has_indices:
        left, right = constraint.sides
    else:
        left, right = writing.checked_printer.in_one_notation([constraint.left, constraint.right], Notation.MATRIX)
    difference = tree.plus([*tree.signed_terms(left), *tree.signed_terms(right, -1)])
    summand = paired(multiplier, multiplier.indices if has_indices else (), difference)
    return tree.summed(outermost_first(multiplier, has_indices), summand)


def _condition_row(writing: Writing, unknown: Letter, condition: Derived) -> Row:
    """Number the line `dL/dw = 0  =>  condition`."""
    relation = writing.condition(unknown)
    variable = writing.scope.symbols[unknown.name].at(_derivative_indices(writing, unknown, relation))
    premise = Relation(_lagrangian_symbol(writing, variable), tree.ZERO)
    return writing.numbering.add(condition.key, relation, condition.fact, premise)


def _derivative_indices(writing: Writing, unknown: Letter, condition: Node) -> tuple[str, ...]:
    """Choose the indices of the unknown in dL/d(unknown): those that are free in its condition, the row's first."""
    scope = writing.scope
    free = scope.axes(tree.free_indices(condition))
    declared = scope.symbols[unknown.name].indices
    if set(free) == set(declared):
        return declared
    in_order = sorted(free, key=list(scope.indices).index)
    row_indices = [index for index in in_order if scope.space_of(index) == unknown.rows]
    column_indices = [index for index in in_order if index not in row_indices]
    return (*row_indices, *column_indices)


def _inequality_conditions(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    """Cite the inequalities, and display the signs of their multipliers and complementary slackness."""
    # Each holds an inequality's multiplier, the statement of its sign, and complementary slackness as `relation`.
    complements = stationarity.complements
    inequalities = writing.numbering.cite(stationarity.kkt[complement.multiplier].fact for complement in complements)
    signs = by_count(complements, "the sign of the multiplier", "the signs of the multipliers")
    yield say("The KKT conditions also include ", inequalities, f", {signs} and complementary slackness:")
    rows = [writing.row(complement.sign) for complement in complements]
    for complement in complements:
        key = f"slackness:{complement.multiplier.name}"
        rows.append(writing.numbering.add(key, complement.relation, fact=complement.relation))
    yield Equations(rows)
