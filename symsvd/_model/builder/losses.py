"""Restates losses that are not smooth, such as the hinge, as slack variables with linear constraints.

A slack is at least its loss. That changes no optimum as long as a larger slack is never better.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Letter, letter
from symsvd._checker.spaces import ONE, Shape
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.builder.declarations import MOST_AXES, add_symbol, axes_of, stack_shape
from symsvd._model.builder.draft import Draft
from symsvd._model.builder.monotonicity import check_grows_with_slacks, is_not_negative
from symsvd._model.comparisons import with_matching_sides
from symsvd._model.families import too_many_axes
from symsvd._model.functions.elementwise import RELU
from symsvd._model.functions.matrices import ONES
from symsvd._model.functions.piecewise import ABS, MAX, MIN, ONE_NORM
from symsvd._model.problem import Replacement
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Node, Relation, Sense, free_indices

_LOSSES = (ABS.name, ONE_NORM.name, MAX.name, MIN.name, RELU.name)
_SLACK_NAMES = ("xi", "zeta")


class Slacks:
    """The slack variables of one statement. The constraints on them wait in the draft."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._scope = draft.scope
        self._loss_of_slack: dict[Letter, Node] = {}
        self._not_negative: set[Letter] = set()
        # A loss that stands twice gets the same slacks.
        self._slack_forms: dict[Node, Node] = {}

    def minimised(self, node: Node, sign: int) -> Node:
        """Put slacks in place of the losses in an expression, and check that no larger slack is ever better.

        `sign` is 1 if the problem wants the expression small, and -1 if it wants it large.
        """
        rewritten = self._without_losses(node)
        if rewritten != node:
            poly = self._draft.lowered_aside(rewritten).scaled(sign)
            check_grows_with_slacks(self._draft, poly, self._loss_of_slack, self._not_negative, node.span)
        return rewritten

    def _without_losses(self, node: Node) -> Node:
        """Replace each loss in the variables by its slack form, also inside defined names. A min becomes -max."""
        if isinstance(node, Name) and (definition := self._definition_with_losses(node)):
            rewritten = self._without_losses(definition)
            return node if rewritten == definition else rewritten
        call, is_squared = node, False
        match node:
            case tree.Power(Call(name) as base, 2) if name in _LOSSES and self._draft.lowered_aside(base).is_scalar:
                call, is_squared = base, True
        if not (isinstance(call, Call) and call.function in _LOSSES and self._has_variables(call)):
            return tree.mapped(node, self._without_losses)
        if call.function == MIN.name:
            call = replace(call, function=MAX.name, arguments=tuple(map(_negated, call.arguments)))
            if not is_squared:
                return _negated(self._without_losses(call))

        # Without its bound, a slack equals its hinge only once both are squared.
        power = 2 if is_squared else 1
        loss = tree.raised(call, power)
        if loss not in self._slack_forms:
            self._slack_forms[loss] = tree.raised(self._slack_form(call, is_squared), power)
            self._draft.replacements.append(Replacement(loss, self._slack_forms[loss]))
        return replace(self._slack_forms[loss], span=node.span)

    def _has_variables(self, node: Node) -> bool:
        return bool(
            polys.dependencies_among(self._scope.letters(Role.VARIABLE), self._draft.lowered_aside(node).letters())
        )

    def _definition_with_losses(self, name: Name) -> Node | None:
        """Return the definition of a name at its indices, if a loss in the variables can be hidden there."""
        symbol = self._scope.symbols[name.name]
        if symbol.is_lowered_on_use:
            return symbol.definition
        if symbol.role is not Role.DEFINED or not symbol.definition or len(name.indices) != len(symbol.subscripts):
            return None
        if not variables_inside_functions(self._scope, symbol.stack):
            return None
        return tree.substituted(symbol.definition, {}, dict(zip(symbol.subscripts, name.indices, strict=True)))

    def _slack_form(self, loss: Call, is_squared: bool) -> Node:
        """Declare the slacks of one loss, with their constraints, and return what stands in its place."""
        first, last = loss.arguments[0], loss.arguments[-1]
        if loss.function in (ABS.name, ONE_NORM.name):
            return self._for_absolute_value(loss, first)
        if loss.function == RELU.name or tree.ZERO in loss.arguments:
            return self._for_hinge(loss, last if first == tree.ZERO else first, is_squared)
        slack = self._new_slack(loss, like=loss)
        for argument in loss.arguments:
            self._keep_above(slack, argument)
        return slack

    def _for_absolute_value(self, loss: Call, inside: Node) -> Node:
        """Write the inside as the difference of two slacks, and return their sum."""
        # This refuses an argument of the wrong shape.
        self._draft.lowered_aside(loss)
        above = self._new_slack(loss, like=inside)
        below = self._new_slack(loss, like=inside)
        self._constrain(Relation(tree.Add(((1, above), (-1, below))), inside, span=loss.span))
        self._keep_not_negative(above, below)
        both = tree.Add(((1, above), (1, below)))
        rows, cols = self._draft.lowered_aside(inside).shape
        if loss.function == ABS.name or rows == cols:
            return both
        if cols == ONE:
            return tree.Product((tree.Transpose(ONES.call(rows)), both))
        return tree.Product((both, ONES.call(cols)))

    def _for_hinge(self, loss: Call, inside: Node, is_squared: bool) -> Node:
        """Return the slack of max(0, inside). For a tube `abs(error) - width`, return a sum of one for each side."""
        sides = [inside]
        match inside:
            case tree.Add(((1, Call(ABS.name, (error,))), (-1, width))) if self._is_not_negative(width):
                sides = [tree.plus([*tree.signed_terms(error, sign), (-1, width)]) for sign in (1, -1)]
        slacks = [self._new_slack(loss, like=inside) for _ in sides]
        for slack, side in zip(slacks, sides, strict=True):
            self._keep_above(slack, side)
        if is_squared and len(slacks) == 1:
            # A square is least at 0 anyway, so this slack needs no bound.
            self._not_negative |= self._letters_of(slacks[0])
        else:
            self._keep_not_negative(*slacks)
        return tree.plus([(1, slack) for slack in slacks])

    def _is_not_negative(self, node: Node) -> bool:
        is_bounded = Relation(node, tree.ZERO, Sense.AT_LEAST) in self._draft.implied
        return is_bounded or is_not_negative(self._draft, self._draft.lowered_aside(node))

    def _new_slack(self, loss: Call, like: Node) -> Name:
        slack = new_variable(self._draft, _SLACK_NAMES, loss, self._draft.lowered_aside(like).shape)
        self._loss_of_slack |= dict.fromkeys(self._letters_of(slack), loss)
        return slack

    def _letters_of(self, slack: Name) -> set[Letter]:
        return self._scope.symbols[slack.name].stack.letters()

    def _keep_above(self, slack: Node, value: Node) -> None:
        """Add the constraint slack >= value, with slacks in place of any losses in the value."""
        self._constrain(Relation(slack, self.minimised(value, 1), Sense.AT_LEAST, span=slack.span))

    def _keep_not_negative(self, *slacks: Name) -> None:
        for slack in slacks:
            self._not_negative |= self._letters_of(slack)
            self._constrain(Relation(slack, tree.ZERO, Sense.AT_LEAST, span=slack.span))

    def _constrain(self, relation: Relation) -> None:
        self._draft.implied.append(with_matching_sides(self._scope, relation))


def new_variable(draft: Draft, usual_names: Sequence[str], term: Node, entry: Shape) -> Name:
    """Declare a variable that stands for a term: it has the term's free indices, and entries of this shape."""
    scope = draft.scope
    name = draft.free_name(usual_names)
    indices = tuple(sorted(free_indices(term), key=list(scope.indices).index))
    axes = scope.axes(indices)
    has_row_entries = bool(axes) and entry[1] != ONE
    if len(axes) + len(axes_of(entry)) > MOST_AXES or has_row_entries:
        cause = "this has no matrix form: it is more than one table of values, or a row"
        raise too_many_axes(scope, axes, cause, term.span)
    stack = letter(name, *stack_shape(scope, indices, entry), members=scope.members(indices))
    add_symbol(scope, Symbol(name, Role.VARIABLE, product(stack), indices, stack, is_slack=True), term.span)
    draft.declared_at[name] = term.span
    return Name(name, indices, span=term.span)


def refuse_constrained_slacks(draft: Draft, relation: Relation) -> None:
    """Refuse a constraint on the slack of a loss, which would change the loss."""
    names = draft.scope.mentioned([relation])
    for loss in (replaced for replaced in draft.replacements if replaced.is_loss):
        for slack in tree.walk(loss.replacement):
            if isinstance(slack, Name) and slack.name in names:
                cause = f"{slack.name} is a slack of {text(loss.term)}, and a constraint on it would change that loss"
                raise ProblemError(f"{cause}: constrain the loss, or declare the slack as a variable", relation.span)


def variables_inside_functions(scope: Scope, poly: Poly) -> set[Letter]:
    """Collect the variables that stand in the argument of some function, such as w in abs(w)."""
    return polys.dependencies_among(scope.letters(Role.VARIABLE), polys.applied_in(poly))


def _negated(node: Node) -> Node:
    return replace(tree.plus(tree.signed_terms(node, -1)), span=node.span)
