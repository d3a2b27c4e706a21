"""The Lagrangian and its KKT conditions."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.algebra import Letter
from symsvd._documents.document import (
    Block,
    Equations,
    Heading,
    say,
)
from symsvd._documents.program_sections import inequality_conditions
from symsvd._documents.writing import Writing
from symsvd._model.problem import Constraint
from symsvd._model.usual_lagrangian import outermost_first, paired
from symsvd._printing.to_tree import Notation
from symsvd._record import Stationarity
from symsvd._syntax import tree
from symsvd._syntax.tree import Name, Node, Relation, Sense


def lagrangian_tree(writing: Writing) -> Node:
    """Write the objective, or its slack form, less each constraint paired with its multiplier."""
    objective = writing.problem.objective
    assert objective
    if stated := writing.problem.lagrangian:
        is_index = writing.notation is Notation.INDEX
        return stated.expression if is_index else writing.value(writing.scope.symbols[stated.name].stack)
    pairings = [(-1, _pairing(writing, constraint)) for constraint in writing.problem.constraints]
    if not objective.has_slack_form:
        first: Node = Name(objective.name)
    elif writing.notation is Notation.INDEX:
        first = objective.expression
    else:
        first = writing.value(objective.poly)
    written = tree.plus([*tree.signed_terms(first), *pairings])
    assert writing.record.stationarity
    value = writing.record.stationarity.lagrangian
    return written if writing.raising.means(written, value) else writing.value(value)


def _pairing(writing: Writing, constraint: Constraint) -> Node:
    symbol, is_index = writing.scope.by_letter[constraint.multiplier], writing.notation is Notation.INDEX
    indices = symbol.indices if is_index else ()
    sides = (
        constraint.sides if is_index else writing.raising.alike([constraint.left, constraint.right], Notation.MATRIX)
    )
    gap = tree.plus([*tree.signed_terms(sides[0]), *tree.signed_terms(sides[1], -1)])
    return tree.summed(outermost_first(symbol, is_index), paired(symbol, indices, gap))


def kkt_section(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    multipliers = [c.multiplier for c in writing.problem.constraints]
    is_marked = bool(writing.problem.objective and writing.problem.objective.name == "L")
    yield Heading("Lagrangian and KKT conditions")
    if multipliers:
        yield say(
            "With the multiplier" + "s" * (len(multipliers) > 1) + " ",
            writing.names(multipliers),
            ", the Lagrangian is",
        )
    else:
        yield say("There are no constraints, so the Lagrangian is")
    yield Equations(
        [writing.numbered("lagrangian", Relation(tree.Lagrangian(None, is_marked), lagrangian_tree(writing)))]
    )
    yield say("Its derivatives vanish where")
    rows = []
    for x, derived in (item for item in stationarity.kkt.items() if item[1].operator is Sense.EQUAL):
        relation = writing.condition(x)
        variable = writing.scope.symbols[x.name].at(_indices_for(writing, x, relation))
        premise = Relation(tree.Lagrangian(variable, is_marked), tree.ZERO)
        rows.append(writing.numbered(derived.key, relation, derived.fact, premise))
    yield Equations(rows)
    if stationarity.complements:
        yield from inequality_conditions(writing, stationarity)


def _indices_for(writing: Writing, x: Letter, relation: Node) -> tuple[str, ...]:
    free, own = writing.scope.axes(tree.free_indices(relation)), writing.scope.symbols[x.name].indices
    if set(free) == set(own):
        return own
    return tuple(
        sorted(free, key=lambda i: (writing.scope.space_of(i) != x.rows, list(writing.scope.indices).index(i)))
    )
