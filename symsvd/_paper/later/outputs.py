"""The output that a problem has for each point, such as `w'x_i + b`: all of it, or none."""

from __future__ import annotations

from symsvd._model.problem import Constraint
from symsvd._model.symbols import Role
from symsvd._paper.later.glossary import Glossary
from symsvd._paper.trees import changed, opened_terms, uses_in, values_in
from symsvd._syntax import tree
from symsvd._syntax.tree import Add, Name, Node

Terms = list[tuple[int, Node]]


class Outputs:
    def __init__(self, glossary: Glossary) -> None:
        scope, self._points, self._problem = glossary.scope, set(glossary.points()), glossary.sheet.problem
        ranges = {scope.space_of(scope.symbols[own].indices[0]) for own in self._points}
        # Errors and slacks have a value for each point, and are no part of a model.
        self._weights = {
            own.name for own in scope.with_role(Role.VARIABLE) if ranges.isdisjoint(map(scope.space_of, own.indices))
        }
        self._parameters = scope.names_with_role(Role.PARAMETER)

    def of_the_problem(self) -> Node | None:
        """The first that a constraint has, or else the objective."""
        assert self._problem.objective
        constraints = [own for own in self._problem.constraints if self._meets_points(own.relation)]
        outputs = [self._in_constraint(own) for own in constraints]
        first = next(filter(None, outputs), None) or self._within(self._problem.objective.stated)
        if not first:
            return None
        products = {(sign, term) for sign, term in first if self._is_linear(term)}
        weights = self._weights.intersection(values_in(*(term for _, term in products)))
        # A constraint whose output was not found may give the same weights a bias.
        unclear = [own.relation for own, output in zip(constraints, outputs, strict=True) if not output]
        if weights.intersection(values_in(*unclear)):
            return None
        alike = [first, *(own for own in outputs if products <= set(own))]
        # The width of a tube has one sign above the output, and the other below.
        every = {own for output in alike for own in output}
        kept = [[(sign, own) for sign, own in output if (-sign, own) not in every] for output in alike]
        if any(set(own) != set(kept[0]) for own in kept):
            return None
        return changed(tree.plus(kept[0]), self._without_index)

    def _without_index(self, node: Node) -> Node | None:
        return Name(node.name) if isinstance(node, Name) and node.name in self._points else None

    def _meets_points(self, node: Node) -> bool:
        names = values_in(node)
        return not (self._weights.isdisjoint(names) or self._points.isdisjoint(names))

    def _is_linear(self, term: Node) -> bool:
        is_plain = not any(isinstance(own, Add | tree.Power | tree.Number | tree.Size) for own in tree.walk(term))
        kinds = sorted((own.name in self._weights, own.name in self._points) for own in uses_in(term))
        a_point, a_weight = (False, True), (True, False)
        return is_plain and kinds == [a_point, a_weight]

    def _with_weights(self, terms: Terms) -> Terms:
        return [(sign, own) for sign, own in terms if self._weights.intersection(values_in(own))]

    def _in_constraint(self, constraint: Constraint) -> Terms:
        left, right = constraint.relation.left, constraint.relation.right
        terms = [*opened_terms(left), *opened_terms(right, -1)]
        if any(self._is_linear(own) for _, own in terms):
            # In an inequality, a parameter is a bound.
            return self._among(self._with_weights(terms) if constraint.is_inequality else terms)
        side, other = (left, right) if self._meets_points(left) else (right, left)
        is_a_margin = all(isinstance(own, Name) for _, own in self._with_weights(opened_terms(other)))
        return self._within(side) if is_a_margin else []

    def _within(self, node: Node) -> Terms:
        """However deep in brackets it stands."""
        terms = opened_terms(node)
        if any(self._is_linear(own) for _, own in terms):
            return self._among(terms)
        inner = [own for _, own in terms if self._meets_points(own)]
        # Beside a total over the points stand penalties. What stands beside one point's term is part of its output.
        if len(inner) != 1 or (len(self._with_weights(terms)) > 1 and tree.free_indices(inner[0])):
            return []
        return next(filter(None, map(self._within, tree.children(inner[0]))), [])

    def _among(self, terms: Terms) -> Terms:
        """The terms in which a weight meets the points, and the biases; none, if others may have a share in it."""
        own_terms = self._with_weights(terms)
        has_an_offset = any(isinstance(own, Name) and own.name in self._parameters for _, own in terms)
        if has_an_offset or not all(self._is_linear(own) or isinstance(own, Name) for _, own in own_terms):
            return []
        first = next(sign for sign, own in own_terms if self._is_linear(own))
        return [(first * sign, own) for sign, own in own_terms]
