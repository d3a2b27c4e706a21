"""Mends what papers leave to their reader: a bare point, a ball's radius, a vector of ones, a slack's bound."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fractions import Fraction

from symsvd._paper import cues
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.phrases import TWO_NORM, Sized
from symsvd._paper.notation.stems import (
    SLACK_STEMS,
    stem_of,
)
from symsvd._paper.paper import Paper
from symsvd._paper.primal.statement import (
    BOUND_NEARBY,
    Chain,
    Statement,
)
from symsvd._paper.sheet import Entry, Origin
from symsvd._paper.trees import (
    changed,
    factors_of,
    summands,
    uses_in,
    values_in,
)
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Ambiguity, Call, Name, Node, Transpose


class Mender:
    def __init__(self, paper: Paper, statement: Statement) -> None:
        self._paper, self._statement = paper, statement

    def _change(self, change: Callable[[Node], Node | None]) -> None:
        self._statement.objective = changed(self._statement.objective, change)
        self._statement.constraints = [
            own._replace(sides=tuple(changed(side, change) for side in own.sides))
            for own in self._statement.constraints
        ]

    def mend(self) -> None:
        self._statement.constraints = [
            self._with_a_squared_norm(self._with_indexed_points(own)) for own in self._statement.constraints
        ]
        for radius in ("R", "r"):
            self._square_as_a_variable(radius)
        if self._has_ones_called_e():
            self._statement.replaced[Name("e")] = Sized(Ambiguity.ONES)
            self._statement.note('e is a vector of ones; or --declare "data e"', self._statement.posed.objective)
        for name, clause in self._called_ones():
            self._statement.replaced[name] = Sized(Ambiguity.ONES)
            self._statement.notes.append(Entry("", Origin.STATED, f"{name.name} is a vector of ones", clause.at))
        self._change(self._statement.replaced.get)
        self._statement.constraints += self._bounds_on_slacks()

    def _called_ones(self) -> Iterator[tuple[Name, Clause]]:
        """The names that stand alone just before words such as "a vector of ones"."""
        wanted = {
            own
            for own in uses_in(*self._statement.sides)
            if own not in self._statement.replaced and own.name not in self._paper.declared.values
        }
        for clause in (
            own for own in self._paper.around(self._statement.posed.objective, BOUND_NEARBY) if not own.is_relation
        ):
            name, words = self._paper.phrase(clause).sides[0], self._paper.sentence_after(clause, 1)
            found = cues.ONES.search(words)
            is_about_it = found and re.fullmatch(
                rf"(?i)(?:\W*and {cues.FORMULA})?(?:[ ,]*[a-z]+\b){{0,4}}[ ,]*", words[: found.start()]
            )
            if is_about_it and isinstance(name, Name) and name in wanted:
                wanted.remove(name)
                yield name, clause

    def _with_a_squared_norm(self, constraint: Chain) -> Chain:
        match constraint.sides:
            case (Call(function, (_,)) as norm, tree.Number(value)) if function in ("norm", TWO_NORM) and value > 0:
                self._statement.is_rewritten = True
                self._statement.note("both sides of a constraint on a norm are squared", constraint.clause)
                return constraint._replace(sides=(tree.raised(norm, 2), tree.Number(value**2)))
        return constraint

    def _square_as_a_variable(self, name: str) -> None:
        """In the radius itself, a ball's problem would not be convex."""
        square, squared = tree.Power(Name(name), Fraction(2)), f"{name}_squared"
        signs = (((Name(name), tree.ZERO), (">=",)), ((tree.ZERO, Name(name)), ("<=",)))
        rest = [own for own in self._statement.constraints if (own.sides, own.senses) not in signs]
        parts = [own for one in rest for side in one.sides for own in tree.walk(side)]
        bounds_a_distance = any(square in tree.walk(side) for one in rest if one.is_inequality for side in one.sides)
        parts += tree.walk(self._statement.objective)
        is_only_squared = square in tree.walk(self._statement.objective) and parts.count(square) == parts.count(
            Name(name)
        )
        if bounds_a_distance and is_only_squared and name not in self._paper.declared.values:
            self._statement.constraints, self._statement.replaced[square] = rest, Name(squared)
            self._statement.listed.append(squared)
            self._statement.note(
                f"{name}^2 is one variable, {squared}, which may have either sign",
                self._statement.posed.objective,
                squared,
            )

    def _has_ones_called_e(self) -> bool:
        """Errors would carry an index somewhere, or be squared."""
        if "e" in (*self._statement.listed, *self._paper.declared.values):
            return False
        terms = [uses_in(own) for own in summands(self._statement.objective)]
        is_transposed = any(Transpose(Name("e")) in tree.walk(side) for side in self._statement.sides)
        has_index = any(own.name == "e" and own.indices for own in uses_in(*self._statement.sides))
        return is_transposed and not has_index and all(own.count(Name("e")) < 2 for own in terms)

    def _with_indexed_points(self, constraint: Chain) -> Chain:
        """In a constraint for each point, a bare `x` is that point."""
        free = {index for side in constraint.sides for index in tree.free_indices(side)}
        if (
            len(free) != 1
            or Name("x") not in uses_in(*constraint.sides)
            or "x" in (*self._statement.listed, *values_in(self._statement.objective))
        ):
            return constraint
        point = Name("x", tuple(free))
        self._statement.note(f"x is read as {text(point)}", constraint.clause)
        return constraint._replace(
            sides=tuple(changed(own, dict[Node, Node]({Name("x"): point}).get) for own in constraint.sides)
        )

    def _bounds_on_slacks(self) -> list[Chain]:
        """A slack that is penalised linearly often has its bound in a sentence, or nowhere."""
        factors = (own for term in summands(self._statement.objective) for own in factors_of(term))
        slacks = dict.fromkeys(
            own for own in factors if isinstance(own, Name) and own.indices and stem_of(own.name) in SLACK_STEMS
        )
        return [bound for own in slacks if (bound := self._bound_on(own))]

    def _bound_on(self, slack: Name) -> Chain | None:
        uses = [own for own in self._statement.constraints if slack.name in values_in(*own.sides)]
        if len(uses) != 1 or not uses[0].is_inequality or slack.name in self._paper.declared.values:
            return None
        for clause in (
            own for own in self._paper.around(self._statement.posed.objective, BOUND_NEARBY) if own.senses == [">="]
        ):
            name, bound = self._paper.phrase(clause).sides
            if isinstance(name, Name) and name.name == slack.name and bound == tree.ZERO:
                return Chain((name, tree.ZERO), (">=",), clause, "a bound on a slack, beside the problem")
        why = f'the paper does not state it, but a slack needs it; or --declare "variable {text(slack)}"'
        return Chain((slack, tree.ZERO), (">=",), uses[0].clause, why)
