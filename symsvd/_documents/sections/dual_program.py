"""The dual of a problem with inequalities, which is a quadratic program, and the way back from a dual."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from symsvd._checker.letters import Letter
from symsvd._derive.duality import direction_of
from symsvd._documents.document import Block, Equations, Heading, Lead, Row
from symsvd._documents.dual_objective import dual_objective
from symsvd._documents.prose import Phrase, by_count, clause, listed, say
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Optimality
from symsvd._model.problem import Aim
from symsvd._model.symbols import Role
from symsvd._record import QP, Derived, Stationarity
from symsvd._syntax.tree import Relation, Sense

OBJECTIVE_KEY = "dual:objective"


def dual_program(writing: Writing, stationarity: Stationarity, dual: QP, optimality: Optimality) -> Iterator[Block]:
    """Write the whole section: the dual, and then how each primal variable is found."""
    reduction = stationarity.reduction
    title = "Dual problem" if optimality.dual_aim else "Stationary value"
    yield Heading(title)
    yield say(f"Eliminating the primal variables from the Lagrangian gives the {title.lower()}")
    yield from displayed_program(writing, stationarity, dual, optimality.dual_aim)
    yield from way_back(writing, stationarity, [condition.relation for condition in reduction.conditions])
    yield from tight_constraints(optimality)
    biases = list(dict.fromkeys(bias for margin in optimality.margins for bias in margin.biases))
    yield from _limits_on_biases(writing, optimality, biases)

    explained = (*reduction.way_back, *biases)
    remaining = [variable for variable in writing.scope.letters(Role.VARIABLE) if variable not in explained]
    if remaining:
        source = "the multipliers of the dual's own constraints" if optimality.dual_aim else "the KKT conditions"
        yield say(
            by_count(remaining, "The variable ", "The variables "),
            writing.names(remaining),
            f" {by_count(remaining, 'is', 'are')} found from {source}.",
        )


def displayed_program(writing: Writing, stationarity: Stationarity, dual: QP, aim: Aim | None) -> Iterator[Block]:
    """Display the dual. Unless it is known to be the Lagrange dual, it has no aim, and a sentence says why."""
    reduction = stationarity.reduction
    objective = writing.numbering.add(OBJECTIVE_KEY, dual_objective(writing, stationarity, writing.notation))
    if aim:
        objective = replace(objective, lead=Lead(aim, tuple(map(writing.matrix, reduction.unknowns))))
    constraints = list(_bound_rows(writing, dual.bounds.values()))
    constraints += [writing.numbering.add(equation.key, writing.relation(equation)) for equation in reduction.rows]
    writing.numbering.dual_constraints = [row.key for row in constraints if row.key]
    yield Equations([objective, *writing.subject_to(constraints)])
    if aim is None:
        curvature = "convex" if direction_of(writing.problem) > 0 else "concave"
        yield say(
            f"The Lagrangian was not shown to be {curvature} in all the variables together. "
            "So this value need not be the Lagrange dual function: it need not bound the "
            "objective, and need not be at an extremum at a KKT point."
        )


def _bound_rows(writing: Writing, bounds: Iterable[Derived]) -> Iterator[Row]:
    """Number the bounds. A lower and an upper bound on one value share a row, as in `0 <= alpha <= C`."""
    waiting = list(bounds)
    while waiting:
        bound = waiting.pop(0)
        opposites = [later for later in waiting if later.left == bound.left and later.operator != bound.operator]
        if opposites:
            waiting.remove(opposites[0])
            relation = _two_sided_bound(writing, bound, opposites[0])
        else:
            relation = writing.relation(bound)
        yield writing.numbering.add(bound.key, relation)


def _two_sided_bound(writing: Writing, first: Derived, second: Derived) -> Relation:
    lower, upper = (first, second) if first.operator is Sense.AT_LEAST else (second, first)
    low, value, high = writing.checked_printer.in_one_notation([lower.right, lower.left, upper.right], writing.notation)
    return Relation(low, Relation(value, high, Sense.AT_MOST), Sense.AT_MOST)


def way_back(writing: Writing, stationarity: Stationarity, provisos: Sequence[Relation] = ()) -> Iterator[Block]:
    """Say how the eliminated unknowns follow. Cite the equations that have a number, and display the rest."""
    equations = list(stationarity.reduction.way_back.values())
    if not equations:
        return
    shown = [equation.fact for equation in equations if writing.numbering.has_number(equation.fact)]
    new = [equation for equation in equations if equation.fact not in shown]
    sentence = clause("Given that ", provisos, ", the") or ["The"]
    sentence.append(by_count(equations, " other unknown follows", " other unknowns follow"))
    if shown:
        sentence += [" from ", *writing.numbering.cite(shown)]
    if new:
        yield say(sentence, " and from" if shown else " from")
        yield Equations([writing.row(equation) for equation in new])
    else:
        yield say(sentence, ".")


def tight_constraints(optimality: Optimality) -> Iterator[Block]:
    """Display what each constraint says at the points where it is tight."""
    for margin in optimality.margins:
        yield say("At any point with ", listed_conditions(margin.tight.where), ", complementary slackness gives")
        yield Equations.unnumbered([margin.tight.relation])


def listed_conditions(conditions: tuple[Relation, ...]) -> Phrase:
    """List the conditions. Two strict bounds on one value are joined, as in `0 < alpha_i < C`."""
    match conditions:
        case (Relation(value, low, Sense.GREATER), Relation(same_value, high, Sense.LESS)) if value == same_value:
            return [Relation(low, Relation(value, high, Sense.LESS), Sense.LESS)]
    return listed(conditions)


def _limits_on_biases(writing: Writing, optimality: Optimality, biases: list[Letter]) -> Iterator[Block]:
    """Display what is known of the biases if no constraint is sure to be tight."""
    limits = [limit for margin in optimality.margins for limit in margin.limits]
    if not limits:
        return
    region = by_count(biases, "an interval", "a polygon")
    yield say("Where there is no such point, it only confines ", writing.names(biases), f" to {region}. At each point,")
    yield Equations([Row(limit.relation, premise=limit.where[0] if limit.where else None) for limit in limits])
