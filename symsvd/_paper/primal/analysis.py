"""What the names of a posed problem are: their shapes, their sizes and their roles."""

from __future__ import annotations

from functools import cached_property

from symsvd._paper.kinds import SCALAR_KIND, VECTOR_KIND, Costs, Equation, Reading, cheapest_readings, usual_costs
from symsvd._paper.notation.nodes import names_in
from symsvd._paper.notation.stems import LOSS_STEMS, stem_of
from symsvd._paper.paper import Paper
from symsvd._paper.primal.facts import Facts
from symsvd._paper.primal.groups import letters_of_two_groups
from symsvd._paper.primal.roles import Ambiguous, Roles
from symsvd._paper.primal.sizes import Sizes
from symsvd._paper.primal.statement import Statement
from symsvd._paper.shapes import Signature, function_key
from symsvd._paper.trees import applications_in, changed, summands, uses_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.raw import DefinitionKeyword
from symsvd._syntax.tree import Call, Name, Node

_SPACES = ("R", "R^n", "R^(n x m)")


class Analysis:
    def __init__(self, paper: Paper, statement: Statement) -> None:
        """Raises Unreadable if it is no problem with variables and data."""
        self.paper, self.statement, self.facts = paper, statement, Facts(paper, statement.posed.objective)
        sides = statement.sides
        self.maps = [own for own in applications_in(*sides) if paper.lexicon.is_map(own.function)]
        if not all(map(_is_at_a_point, self.maps)):
            raise Unreadable("a feature map stands at something that is no point with an index")
        fullest = {own.name: own for own in sorted(uses_in(*sides), key=lambda own: len(own.indices))}
        self.uses = {name: fullest[name] for name in values_in(*sides)}
        without_maps = (changed(side, lambda own: tree.ZERO if own in self.maps else None) for side in sides)
        self._mere_points = self.uses.keys() - values_in(*without_maps)
        self.reading = self._cheapest_reading()
        self.sizes = Sizes(paper, statement, self.facts, self.reading)
        others = {*self._mere_points, *(own.defined for own in statement.definitions), *self.sizes.limits}
        declared_by_formula = {
            name for name, own in paper.declared.values.items() if own.keyword == DefinitionKeyword.LET
        }
        self.inputs = sorted((name for name in self.uses if name not in others), key=declared_by_formula.__contains__)
        self.variables = Roles(paper, statement, {name: self.reading.kinds[name] for name in self.inputs}).variables
        self._refuse_misreadings()
        self._refuse_two_groups()
        self._refuse_a_loss_as_a_factor()

    def signature(self, name: str | Call) -> Signature:
        return self.reading.signatures[function_key(name.function) if isinstance(name, Call) else name]

    def _cheapest_reading(self) -> Reading:
        statement = self.statement
        relations = (*statement.definitions, *statement.constraints)
        equations = [
            Equation(own.sides, own.clause.ranges, own.is_inequality, is_curly=own.clause.has_a_curly_sign)
            for own in relations
        ]
        squares = (own for own in self.uses.values() if own.name in self.facts.structures and not own.indices)
        equations += [Equation((own, tree.Transpose(own))) for own in squares if own.name[0].isupper()]
        rows = (row for clause in statement.clauses for row in clause.sides)
        bold = {own.key for own in names_in(*rows) if own.is_bold}
        costs = {name: self._costs(use, name in bold) for name, use in self.uses.items()}
        costs |= {function_key(own.function): {VECTOR_KIND: 0} for own in self.maps}
        first, *others = cheapest_readings([*equations, Equation((statement.objective,))], costs)
        if others:
            name = next(own for own in first.kinds if first.kinds[own] != others[0].kinds[own])
            keyword = "variable" if name in statement.listed else "data"
            options = (
                f'--declare "{keyword} {text(self.uses[name])} in {_SPACES[own.kinds[name]]}"'
                for own in (first, others[0])
            )
            raise Ambiguous(f"{name} has two shapes that fit: add {' or '.join(options)}")
        return first

    @cached_property
    def _may_be_all_scalars(self) -> bool:
        """As in the fit of a line, where nothing is transposed, dotted or measured, and no table stands."""
        nodes = [own for side in self.statement.sides for own in tree.walk(side)]
        has_a_table = any(own[0].isupper() and stem_of(own) not in ("C", "N", "M") for own in self.uses)
        return not (has_a_table or any(isinstance(own, tree.Transpose | tree.Unsettled | Call) for own in nodes))

    def _costs(self, use: Name, is_bold: bool) -> Costs:
        name, declared = use.name, self.paper.declared.values.get(use.name)
        if name in self._mere_points:
            return {SCALAR_KIND: 0}
        if declared and declared.sizes is not None:
            return {max(0, len(declared.sizes) - (0 if declared.has_index else len(use.indices))): 0}
        costs = usual_costs(name, bool(use.indices), is_bold)
        if self._may_be_all_scalars and not is_bold and stem_of(name).islower():
            costs = {**costs, SCALAR_KIND: 0, VECTOR_KIND: max(1, costs[VECTOR_KIND])}
        if name not in self.facts.spaces:
            return costs
        stated = len(self.facts.spaces[name].sizes) - len(use.indices)
        return {kind: 0 if kind == stated else cost + 3 for kind, cost in costs.items()}

    def _refuse_misreadings(self) -> None:
        statement, root = self.statement, self.reading.dimensions.root
        bodies = (own.sides[1] for own in statement.definitions)
        if not self.variables.keys() & values_in(statement.objective, *bodies):
            raise Unreadable("its objective has no variable")
        is_unlisted = statement.listed and not self.uses.keys() & statement.listed
        if is_unlisted and not any(stem_of(own) in ("w", "W", "beta") for own in self.variables):
            raise Unreadable(
                f"{statement.listed[0]} stands under {statement.posed.word[:3]}, but is not in the problem"
            )
        known = (self.signature(own) for own in self.inputs if own not in self.variables)
        if not self.maps and all(own == Signature((), ()) for own in known):
            raise Unreadable("it has no data")
        coupled = [*(own for own in summands(statement.objective) if self._has_two_arrays(own)), *statement.sides[1:]]
        if alone := [own for own in self.variables if self.signature(own).entry and own not in values_in(*coupled)]:
            raise Unreadable(f"{alone[0]} meets no data, so a definition or a constraint was probably missed")
        given = {own.defined for own in statement.definitions}
        for call in self.maps if not given & {own.function for own in self.maps} else ():
            [space], point = self.signature(call).entry, self.signature(values_in(call)[0])
            if root(space) in map(root, point.axes):
                raise Unreadable("one letter seems to name both a vector of weights and a value for each point")

    def _refuse_two_groups(self) -> None:
        """Points that differ only in the letter of their index, as `x_i` and `x_l` may, would become one set."""
        mapped = values_in(*self.maps)
        points = {
            own for own in self.uses if own in mapped or (own not in self.variables and self.signature(own).entry)
        }
        if letters := letters_of_two_groups(self.statement, sorted(points)):
            raise Unreadable(
                f"{' and '.join(letters)} seem to count two groups of points: give each group its own names, "
                "or both letters one range"
            )

    def _refuse_a_loss_as_a_factor(self) -> None:
        """In `sum_i V(y_i - w'x_i)`, V is hardly a constant, unless the paper gives it a sign."""
        sums = (own for own in tree.walk(self.statement.objective) if isinstance(own, tree.Sum))
        for product in (own for total in sums for own in tree.walk(total) if isinstance(own, tree.Product)):
            match product.factors[-2:]:
                case (Name() as head, tree.Add() | tree.Product() as bracket) if self._may_be_a_loss(head):
                    if self.variables.keys() & values_in(bracket):
                        fix = f'--declare "{"data" if head.indices else "parameter"} {text(head)}"'
                        raise Unreadable(f"the function {head.name} is not known; if it is a factor, add {fix}")

    def _may_be_a_loss(self, use: Name) -> bool:
        """With an index, most letters are weights."""
        values = {*self.statement.listed, *self.facts.bounds, *self.paper.declared.values, *self.sizes.limits}
        has_the_letter = stem_of(use.name) in (("ell",) if use.indices else LOSS_STEMS)
        return has_the_letter and use.name not in values and not self.signature(use.name).entry

    def _has_two_arrays(self, term: Node) -> bool:
        return sum(self.signature(own) != Signature((), ()) for own in values_in(term)) > 1


def _is_at_a_point(call: Call) -> bool:
    return len(call.arguments) == 1 and isinstance(point := call.arguments[0], Name) and bool(point.indices)
