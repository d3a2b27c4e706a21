"""Finds the definitions of the names and the feature maps that a problem uses."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from symsvd._paper import cues
from symsvd._paper.notation.clauses import Clause, Lead
from symsvd._paper.notation.phrases import ACROSS, DOWN
from symsvd._paper.notation.stems import (
    stem_of,
)
from symsvd._paper.paper import Paper
from symsvd._paper.primal.statement import (
    DEFINED_AFTER,
    DEFINED_BEFORE,
    Chain,
    Statement,
    has_multipliers,
)
from symsvd._paper.trees import (
    applications_in,
    changed,
    functions_in,
    head_of,
    uses_in,
    values_in,
)
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Transpose

_NEVER_DEFINED = ("w", "b", "x", "y", "z", "t", "X", "Y", "beta", "theta", "xi")


class Definer:
    def __init__(self, paper: Paper, statement: Statement) -> None:
        self._paper, self._statement = paper, statement

    def define(self) -> None:
        while found := next(self._definitions(), None):
            self._statement.definitions.insert(0, found)

    def _definitions(self) -> Iterator[Chain]:
        paper, last = self._paper, self._statement.posed.clauses[-1]
        settled = {
            *self._statement.listed,
            *paper.declared.values,
            *paper.declared.maps,
            *(own.defined for own in self._statement.definitions),
        }
        maps = {
            own.function: own for own in applications_in(*self._statement.sides) if paper.lexicon.is_map(own.function)
        }
        wanted = {*values_in(*self._statement.sides), *maps} - settled
        following = list(takewhile(self._is_defining, paper.after(last, DEFINED_AFTER)))
        for clause in (*following, *paper.before(self._statement.posed.objective, DEFINED_BEFORE)):
            left, *bodies = paper.phrase(clause).sides
            name = head_of(left)
            if (
                not (clause.is_equation and name and name.name in wanted)
                or clause in self._statement.clauses
                or isinstance(body := bodies[0], Unreadable)
            ):
                continue
            with suppress(Unreadable):
                if isinstance(left, Name) and name.name not in maps and self._is_a_formula_for(left, body, clause):
                    yield Chain(
                        (left, changed(self._statement.expanded(body), self._statement.replaced.get)), ("=",), clause
                    )
                elif isinstance(left, Call) and name.name in maps and self._is_a_given_map(left, body, clause):
                    [parameter], [point] = uses_in(left), uses_in(maps[name.name])[:1]
                    yield Chain(
                        (maps[name.name], tree.substituted(self._statement.expanded(body), {parameter: point}, {})),
                        ("=",),
                        clause,
                    )

    def _is_a_given_map(self, head: Call, body: Node, clause: Clause) -> bool:
        """A map that is written out in components, or stands in an example, leaves the problem's map abstract."""
        is_example = cues.CONDITION.search(self._paper.sentence_before(clause)) or any(
            isinstance(own, tree.Vector | tree.Grid) for own in tree.walk(body)
        )
        is_of_its_point = len(head.arguments) == 1 and head.arguments[0] in uses_in(body)
        return (
            is_of_its_point
            and not is_example
            and not {ACROSS, DOWN} & set(functions_in(body))
            and self._is_defining(clause)
        )

    def _is_defining(self, clause: Clause) -> bool:
        sentence = self._paper.sentence_before(clause)
        is_led = any(own.lead is Lead.WHERE for own in self._paper.beside(clause))
        return is_led or bool(cues.DEFINING.search(sentence) and not cues.LAGRANGIAN.search(sentence))

    def _is_a_formula_for(self, name: Name, body: Node, clause: Clause) -> bool:
        """A number, a list, or one parameter in terms of another, leaves the name an input."""
        functions = set(functions_in(body))
        if (
            len(name.indices) == 1
            and not any(own.name == name.name and own.indices for own in uses_in(*self._statement.sides))
            and not self._is_defining(clause)
        ):
            return False
        if stem_of(name.name) in _NEVER_DEFINED:
            is_an_output = name.name != stem_of(name.name) and set(self._statement.listed).intersection(values_in(body))
            return bool(functions & {"row", "col"} or (is_an_output and not has_multipliers(body)))
        has_structure = any(
            isinstance(own, Transpose | Call | tree.Sum) or tree.free_indices(own) for own in tree.walk(body)
        )
        is_circular = {name.name, *(own.defined for own in self._statement.definitions)} & set(values_in(body))
        is_meant = (
            name.name[0].isupper() or (clause.formula.is_displayed and not name.indices) or self._is_defining(clause)
        )
        return has_structure and is_meant and not (functions & {ACROSS, DOWN} or is_circular or has_multipliers(body))
