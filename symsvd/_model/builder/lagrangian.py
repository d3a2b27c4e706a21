"""Checks the author's Lagrangian against the problem, and finds which multiplier goes with which constraint."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations

from symsvd._checker.algebra import Poly, number, total
from symsvd._errors import ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.builder.constraints import usual_multiplier, with_multiplier
from symsvd._model.builder.definitions import RightSide
from symsvd._model.builder.draft import Draft
from symsvd._model.families import too_many_axes
from symsvd._model.indices import Lowered
from symsvd._model.problem import Constraint, Objective, StatedLagrangian
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node, free_indices, substituted

_MOST_IN_ANY_ORDER = 5

# Makes a tree in the given scope. A Lagrangian's tree depends on the shapes that its multipliers get.
TreeMaker = Callable[[Scope], Node]
# Writes a polynomial as a tree, for a message.
TreeWriter = Callable[[Scope, Poly], Node]


class LagrangianCheck:
    """The author's Lagrangian, with the draft that it is checked against."""

    def __init__(self, draft: Draft, name: Name, body: TreeMaker, to_tree: TreeWriter) -> None:
        if draft.objective is None:
            raise ProblemError("a lagrangian needs an objective, without faults, before it", name.span)
        if draft.lagrangian:
            raise ProblemError("a problem has one lagrangian", name.span)
        self._draft = draft
        self._objective = draft.objective
        self._name = name
        self._body = body
        self._to_tree = to_tree

    def draft_with_lagrangian(self, multipliers: Sequence[Name]) -> Draft:
        """Try each way to give the multipliers to the constraints with no label. Return the first draft that fits."""
        draft = self._draft
        waiting = draft.unlabelled
        draft.unlabelled = []
        names: list[Name | None] = list(multipliers[: len(waiting)])
        names += [None] * (len(waiting) - len(names))
        may_reorder = len(names) <= _MOST_IN_ANY_ORDER

        errors = []
        for order in permutations(names) if may_reorder else [tuple(names)]:
            trial = replace(draft, scope=draft.scope.child(work=draft.scope.work), constraints=list(draft.constraints))
            try:
                for name, constraint in zip(order, waiting, strict=True):
                    trial.constraints.append(with_multiplier(trial, _multiplier(trial, name, constraint), constraint))
                self._add_to(trial)
            except ProblemError as error:
                errors.append(error)
            else:
                return trial

        # Later statements are still checked, and need the constraints.
        for constraint in waiting:
            draft.constraints.append(with_multiplier(draft, usual_multiplier(draft, constraint), constraint))
        if may_reorder:
            raise errors[0]
        note = (
            f"with over {_MOST_IN_ANY_ORDER} constraints that have no label, the multipliers must come in their order"
        )
        raise ProblemError(f"{errors[0].cause} ({note})", self._name.span)

    def _add_to(self, trial: Draft) -> None:
        """Add the Lagrangian to a draft whose constraints all have multipliers, and scale those constraints to it."""
        lagrangian = RightSide(trial.scope, _with_slack_form(self._body(trial.scope), self._objective))
        expression = lagrangian.expression
        if not lagrangian.value.is_scalar or free_indices(expression):
            raise ProblemError("a Lagrangian is a scalar with no free index", expression.span)
        scale, *weights = self._weights(trial, lagrangian.value, expression.span)
        weighted = [_weighted(*pair, scale) for pair in zip(trial.constraints, weights, strict=True)]
        trial.constraints = sorted(weighted, key=lambda constraint: constraint.relation.span.start)
        for constraint in trial.constraints:
            if constraint.is_inequality:
                _check_sign(trial.scope, constraint, scale, expression.span)
        lagrangian.define(Role.OBJECTIVE, self._name)
        trial.lagrangian = StatedLagrangian(self._name.name, expression, scale)

    def _weights(self, trial: Draft, lagrangian: Poly, span: Span) -> list[Poly]:
        """Find the factor of the objective in the Lagrangian, and then that of each constraint's term."""
        scope = trial.scope
        multipliers = [constraint.multiplier for constraint in trial.constraints]
        expected_parts = [self._objective.poly, *(constraint.pairing for constraint in trial.constraints)]
        stated_parts = [lagrangian - polys.with_letters(lagrangian, multipliers)]
        stated_parts += [polys.with_letters(lagrangian, {multiplier}) for multiplier in multipliers]
        weights = [_best_ratio(scope, *pair) for pair in zip(stated_parts, expected_parts, strict=True)]
        explained = (weight * part for weight, part in zip(weights, expected_parts, strict=True))
        rest = lagrangian - total(lagrangian.shape, explained)
        if not rest:
            return weights

        cause = "this is not a multiple of the objective plus a multiple of each multiplier times its constraint"
        cause += " (a multiple is a product of numbers, sizes and nonzero parameters)"
        cause += f": it differs by {text(self._to_tree(scope, rest))}"
        # Products of tables have several normal forms, where those of their members have one.
        axes = [scope.by_letter[multiplier].indices for multiplier in multipliers]
        table_indices = [index for indices in axes if len(indices) > 1 for index in indices]
        raise too_many_axes(scope, table_indices, cause, span)


def _with_slack_form(lagrangian: Node, objective: Objective) -> Node:
    """Put the slack form in place of the objective's name, since the multipliers are those of that form."""
    if not objective.has_slack_form:
        return lagrangian
    restated = substituted(lagrangian, {Name(objective.name): objective.expression}, {})
    return replace(restated, span=lagrangian.span)


def _check_sign(scope: Scope, inequality: Constraint, scale: Poly, span: Span) -> None:
    """Refuse a term that would make the multiplier of an inequality negative, or leave its sign open."""
    name, is_positive = inequality.multiplier.name, scope.signs.is_positive
    if is_positive(-inequality.to_usual):
        cause = f"the multiplier of an inequality is never negative, so the term of {name} needs the opposite sign"
        raise ProblemError(cause, span)
    scale_has_a_sign = is_positive(scale) or is_positive(-scale)
    if not (is_positive(inequality.to_usual) and scale_has_a_sign):
        raise ProblemError(f"with an inequality, the factors of {name} and of the objective need known signs", span)


def _multiplier(draft: Draft, written: Name | None, constraint: Lowered) -> Name:
    """Give a multiplier the indices of its constraint. The Lagrangian may write it whole, or in other indices."""
    usual = usual_multiplier(draft, constraint)
    if written is None:
        return usual
    if set(written.indices) == set(usual.indices):
        return written
    written_ranges = [draft.scope.space_of(index) for index in written.indices]

    def written_position(index: str) -> int:
        index_range = draft.scope.space_of(index)
        return written_ranges.index(index_range) if index_range in written_ranges else len(written_ranges)

    return replace(written, indices=tuple(sorted(usual.indices, key=written_position)))


def _best_ratio(scope: Scope, stated: Poly, expected: Poly) -> Poly:
    """Find the known nonzero factor c for which the most terms of c times `expected` are terms of `stated`.

    Return 1 if there is none. The caller checks what is left over.
    """
    unknowns = set(scope.letters(*UNKNOWN_ROLES))
    scope.work.spend(len(stated.terms) * len(expected.terms))
    divisors = [polys.reciprocal(term) for term in polys.monomials(expected)]
    ratios = Counter(term * divisor for term in polys.monomials(stated) for divisor in divisors)
    for ratio, _ in ratios.most_common():
        if not polys.dependencies_among(unknowns, ratio.letters()) and scope.signs.is_invertible(ratio):
            return ratio
    return number(1)


def _weighted(constraint: Constraint, weight: Poly, scale: Poly) -> Constraint:
    """Scale the sides so that the Lagrangian's term is minus the multiplier times `left - right`."""
    constraint = replace(constraint, to_usual=-weight * polys.reciprocal(scale))
    if polys.first_coefficient(weight) < 0:
        return replace(constraint, left=-weight * constraint.left, right=-weight * constraint.right)
    return replace(constraint, left=weight * constraint.right, right=weight * constraint.left)
