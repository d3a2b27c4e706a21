"""What a problem with inequalities adds to the document: signs and slackness, its dual, and the way back."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from symsvd._checker.algebra import Poly, number, product, scalars
from symsvd._checker.members import members_of
from symsvd._checker.spaces import ONE
from symsvd._derive.duality import direction_of
from symsvd._documents.document import Block, Equations, Heading, Inline, Inlines, Lead, Row, listed, say
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Optimality
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Abbreviation, Use
from symsvd._model.problem import Aim
from symsvd._model.symbols import Role
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Derived, Stationarity
from symsvd._syntax import tree
from symsvd._syntax.tree import Name, Node, Relation, Sense


def inequality_conditions(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    complements = stationarity.complements
    feasible = writing.cite(stationarity.kkt[own.multiplier].fact for own in complements)
    signs = "the signs of the multipliers" if complements[1:] else "the sign of the multiplier"
    yield say("The KKT conditions also include ", feasible, f", {signs} and complementary slackness:")
    rows = [writing.row(own.sign) for own in complements]
    rows += [writing.numbered(f"slackness:{own.multiplier.name}", own.relation, own.relation) for own in complements]
    yield Equations(rows)


def dual_objective(writing: Writing, stationarity: Stationarity, notation: Notation) -> Node:
    """With each weight's combination of the multipliers kept together, as in (alpha - beta)' K (alpha - beta)."""
    raising, value = writing.raising, stationarity.dual_value.right
    whole, squares = value, []
    for kernel, own in itertools.product(writing.folding.used_as(Use.KERNEL), stationarity.reduction.way_back.values()):
        if found := _square_in(writing, value, kernel, own.right, notation):
            value -= found[0]
            squares.append(found[1:])
    if (shorter := writing.folded(whole, notation)) != whole:
        value, squares = shorter, []
    written = tree.plus([*tree.signed_terms(raising.alike([polys.plus_first(value)], notation)[0]), *squares])
    return written if raising.means(written, whole) else raising.alike([whole], notation)[0]


def _square_in(
    writing: Writing, value: Poly, kernel: Abbreviation, weight: Poly, notation: Notation
) -> tuple[Poly, int, Node] | None:
    """The terms of the value that are a multiple of the weight's squared norm; that multiple's sign; and its tree."""
    raising, k = writing.raising, kernel.letter
    stacks = {word[:1] for _, word in weight.terms}
    if (
        k.members
        or members_of(weight)
        or len(weight.terms) < 2
        or stacks != {word[-1:] for _, word in kernel.value.terms}
        or weight.cols != ONE
    ):
        return None
    common = scalars(polys.denominators(weight))
    mix = polys.plus_first(common * Poly(k.cols, ONE, (((a, word[1:]), c) for (a, word), c in weight.terms.items())))
    square, terms = mix.T * product(k) * mix, polys.with_letters(value, {k})
    ratios = (own * polys.reciprocal(next(polys.monomials(square))) for own in polys.monomials(terms))
    ratio = next((own for own in ratios if own * square == terms), None)
    if ratio is None:
        return None
    sign, indices = (1 if polys.first_coefficient(ratio) > 0 else -1), writing.scope.symbols[k.name].indices
    body = tree.times(tree.Transpose(raising.matrix(mix)), Name(k.name), raising.matrix(mix))
    if notation is Notation.INDEX and indices:
        body = tree.summed(indices, tree.times(*(raising.entry(mix, i) for i in indices), Name(k.name, indices)))
    return terms, sign, tree.times(*([] if ratio == number(sign) else [raising.matrix(ratio.scaled(sign))]), body)


def _bound_rows(writing: Writing, bounds: list[Derived]) -> Iterator[Row]:
    """A lower and an upper bound on one value are one row."""
    while bounds:
        first = bounds.pop(0)
        other = next((own for own in bounds if own.left == first.left and own.operator != first.operator), None)
        if other is None:
            yield writing.numbered(first.key, writing.relation(first))
            continue
        bounds.remove(other)
        low, high = (first, other) if first.operator is Sense.AT_LEAST else (other, first)
        below, middle, above = writing.raising.alike([low.right, low.left, high.right], writing.notation)
        yield writing.numbered(first.key, Relation(below, Relation(middle, above, Sense.AT_MOST), Sense.AT_MOST))


def stated_dual(writing: Writing, stationarity: Stationarity, dual: QP, optimality: Optimality) -> Iterator[Block]:
    """Display the dual. Unless it is known to be the Lagrange dual, it has no aim, and a sentence says why."""
    yield _dual_rows(writing, stationarity, dual, optimality.dual_aim)
    if optimality.dual_aim is None:
        yield say(
            f"The Lagrangian was not shown to be {_curvature_needed(writing)} in all the variables together. "
            "So this value need not be the Lagrange dual function: it need not bound the "
            "objective, and need not be at an extremum at a KKT point."
        )


def _curvature_needed(writing: Writing) -> str:
    return "convex" if direction_of(writing.problem) > 0 else "concave"


def _dual_rows(writing: Writing, stationarity: Stationarity, dual: QP, aim: Aim | None) -> Equations:
    reduction = stationarity.reduction
    objective = writing.numbered("dual:objective", dual_objective(writing, stationarity, writing.notation))
    lead = Lead(aim, tuple(map(writing.value, reduction.unknowns))) if aim else None
    rows = [replace(objective, lead=lead)]
    constraints = [*_bound_rows(writing, list(dual.bounds.values()))]
    constraints += [writing.numbered(own.key, writing.relation(own)) for own in reduction.rows]
    writing.dual_constraints[:] = [row.key for row in constraints if row.key]
    for n, row in enumerate(constraints):
        rows.append(replace(row, lead=None if n else Lead(), ranges=writing.ranges(row.equation)))
    return Equations(rows)


def between(conditions: tuple[Relation, ...]) -> list[Inline]:
    """0 < a < C, where they are two bounds on one value."""
    match conditions:
        case (Relation(value, low, Sense.GREATER), Relation(same, high, Sense.LESS)) if value == same:
            return [Relation(low, Relation(value, high, Sense.LESS), Sense.LESS)]
    return listed(conditions)


def tight_constraints(optimality: Optimality) -> Iterator[Block]:
    for margin in optimality.margins:
        yield say("At any point with ", between(margin.tight.where), ", complementary slackness gives")
        yield Equations([Row(margin.tight.relation)])


def way_back(writing: Writing, stationarity: Stationarity, provisos: Inlines = ()) -> Iterator[Block]:
    """What has a number already is cited."""
    equations = stationarity.reduction.way_back
    old = {x: own for x, own in equations.items() if writing.has_number(own.fact)}
    new = [own for x, own in equations.items() if x not in old]
    cited = [" from ", *writing.cite(own.fact for own in old.values())] if old else []
    ending = [] if not new else [" and from"] if old else [" from"]
    if equations:
        opening = ["Given that ", *provisos, ", the"] if provisos else ["The"]
        yield say(
            opening, " other unknowns follow" if len(equations) > 1 else " other unknown follows", cited, ending or "."
        )
    if new:
        yield Equations(list(map(writing.row, new)))


def dual_program(writing: Writing, stationarity: Stationarity, dual: QP, optimality: Optimality) -> Iterator[Block]:
    reduction, margins = stationarity.reduction, optimality.margins
    if optimality.dual_aim:
        yield Heading("Dual problem")
        yield say("Eliminating the primal variables from the Lagrangian gives the dual problem")
    else:
        yield Heading("Stationary value")
        yield say("Eliminating the primal variables from the Lagrangian gives the stationary value")
    yield from stated_dual(writing, stationarity, dual, optimality)
    conditions = listed(own.relation for own in reduction.conditions)
    yield from way_back(writing, stationarity, conditions)
    yield from tight_constraints(optimality)
    limits = [own for margin in margins for own in margin.limits]
    biases = list(dict.fromkeys(x for margin in margins for x in margin.biases))
    if limits:
        room = "a polygon" if biases[1:] else "an interval"
        yield say(
            "Where there is no such point, it only confines ",
            writing.names(biases),
            f" to {room}. At each point,",
        )
        yield Equations([Row(own.relation, premise=next(iter(own.where), None)) for own in limits])
    others = [x for x in writing.scope.letters(Role.VARIABLE) if x not in (*reduction.way_back, *biases)]
    if others:
        subject, verb = ("The variables ", " are") if len(others) > 1 else ("The variable ", " is")
        source = "the multipliers of the dual's own constraints" if optimality.dual_aim else "the KKT conditions"
        yield say(subject, writing.names(others), verb, f" found from {source}.")
