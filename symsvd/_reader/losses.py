"""Losses that are not smooth, as slack variables with linear constraints.

A slack is at least its loss. That changes no optimum as long as a larger slack is never better.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from symsvd._checker.algebra import Letter, Monomial, Poly, letter, letters_in, number, product, scalars
from symsvd._checker.members import opened
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE, Shape
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.comparisons import compared
from symsvd._model.draft import Draft
from symsvd._model.families import too_many_axes
from symsvd._model.functions.elementwise import RELU
from symsvd._model.functions.entries import UNIT
from symsvd._model.functions.matrices import ONES
from symsvd._model.functions.piecewise import ABS, MAX, MIN, ONE_NORM
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Replacement
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._reader.declarations import add_symbol
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import ENTRYWISE, Call, Name, Node, Relation, Sense, free_indices

_LOSSES = (ABS.name, ONE_NORM.name, MAX.name, MIN.name, RELU.name)
_SLACK_NAMES = ("xi", "zeta")
_HINT = (
    "a loss such as abs or max takes a positive weight in what is minimised, or on the smaller side of an inequality"
)


class Slacks:
    """Rewrites the expressions of one statement. The constraints that this takes wait in the draft."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._scope = draft, draft.scope
        self._not_negative: set[Letter] = set()
        # Each slack, with the loss that it stands for.
        self._letters: dict[Letter, Node] = {}
        self._values: dict[Node, Node] = {}

    def minimised(self, node: Node, sign: int) -> Node:
        """The expression without its losses. `sign` times it is something that the problem wants small."""
        rewritten = self._rewritten(node)
        if rewritten != node:
            self._check_rising(self._lowered(rewritten).scaled(sign), node)
        return rewritten

    def _lowered(self, node: Node) -> Poly:
        return Lowering(self._scope.child(work=self._scope.work)).lower(node)

    def _check_rising(self, poly: Poly, node: Node) -> None:
        """Each term with a slack is a weight times slacks, which are not negative if there are several."""
        if polys.reached(self._letters, polys.beyond_polynomials(poly)):
            raise ProblemError(f"{_HINT}, and cannot stand in a divisor or inside another function", node.span)
        weights: dict[Monomial, Poly] = {}
        summands = (body for _, body in opened(polys.with_letters(poly, self._letters)))
        for (atoms, word), coefficient in (term for body in summands for term in body.terms.items()):
            own = tuple(item for item in atoms if any(polys.is_one_of(x, self._letters) for x in item[0]))
            weight = scalars(tuple(item for item in atoms if item not in own), coefficient)
            weights[own, word] = weights.get((own, word), number(0)) + weight
        for monomial, weight in weights.items():
            letters = {x.base for x in letters_in(monomial)}
            slacks = {x for x in letters if polys.is_one_of(x, self._letters)}
            others = polys.of_letters(x for x in letters - slacks if not (x.is_ones or UNIT.gave(x)))
            have_signs = all(polys.is_one_of(x, self._not_negative) for x in slacks)
            is_rising = polys.degree(monomial, self._letters) == 1 or have_signs
            if not (is_rising and all(map(self._is_not_negative, (weight, *others)))):
                raise ProblemError(f"{_HINT}; say before this line that each weight is > 0", node.span)
        self._check_held_down(list(weights), node)

    def _check_held_down(self, monomials: list[Monomial], node: Node) -> None:
        """Where one loss of a product is 0, only a term of its own keeps the other's slack at its loss."""
        present = ({x.base for x in letters_in(own) if not (x.is_ones or UNIT.gave(x))} for own in monomials)
        losses = [{loss for x, loss in self._letters.items() if polys.is_one_of(x, own)} for own in present]
        if any({loss} not in losses for own in losses for loss in own):
            raise ProblemError("a product of losses needs each of them in a term of its own too", node.span)

    def _is_not_negative(self, weight: Poly) -> bool:
        """By the declarations; or as a multiple of what an `assume` line says so of."""
        scope = self._scope
        bounded = (own for own in scope.symbols.values() if own.bound and own.bound.operator is Sense.AT_LEAST)
        positive = scope.signs.positive.union(own.letter for own in bounded if own.letter and own.stack.cols == ONE)
        signs = Signs(frozenset(x for x in positive if x.is_scalar or x.is_diagonal))
        # A basis vector picks an entry, as a vector of ones would if there were only one.
        weight = polys.substitute(weight, {x: polys.ones(x.rows) for x in UNIT.among(weight.letters())})
        assumed = [
            own.slack for own in self._draft.stated if own.relation.operator in ENTRYWISE and own.slack.is_scalar
        ]
        multiples = (
            (term * polys.reciprocal(next(polys.monomials(own))), own)
            for own in filter(None, assumed if weight.is_scalar else ())
            for term in polys.monomials(weight)
        )
        is_assumed = any(ratio * own == weight and signs.is_positive(ratio) for ratio, own in multiples)
        return is_assumed or signs.sign(weight) >= Sign.NOT_NEGATIVE

    def _has_variables(self, node: Node) -> bool:
        return bool(polys.reached(self._scope.letters(Role.VARIABLE), self._lowered(node).letters()))

    def _rewritten(self, node: Node) -> Node:
        if isinstance(node, Name) and (definition := self._definition(node)):
            rewritten = self._rewritten(definition)
            return node if rewritten == definition else rewritten
        call, is_squared = node, False
        match node:
            case tree.Power(Call(name) as base, 2) if name in _LOSSES and self._lowered(base).is_scalar:
                call, is_squared = base, True
        if not (isinstance(call, Call) and call.function in _LOSSES and self._has_variables(call)):
            return tree.mapped(node, self._rewritten)
        if call.function == MIN.name:
            opposite = replace(call, function=MAX.name, arguments=tuple(map(_negated, call.arguments)))
            if not is_squared:
                return _negated(self._rewritten(opposite))
            call = opposite
        # Without its bound, a slack equals its hinge only once both are squared.
        term = tree.raised(call, 1 + is_squared)
        if term not in self._values:
            self._values[term] = tree.raised(self._value(call, is_squared), 1 + is_squared)
            self._draft.replacements.append(Replacement(term, self._values[term]))
        return replace(self._values[term], span=node.span)

    def _value(self, call: Call, is_squared: bool) -> Node:
        first, last = call.arguments[0], call.arguments[-1]
        if call.function in (ABS.name, ONE_NORM.name):
            return self._absolute(call, first)
        if call.function == RELU.name or tree.ZERO in call.arguments:
            return self._hinge(call, last if first == tree.ZERO else first, is_squared)
        slack = self._slack(call, call)
        for own in call.arguments:
            self._at_least(slack, own)
        return slack

    def _definition(self, name: Name) -> Node | None:
        symbol = self._scope.symbols[name.name]
        if symbol.is_lowered_on_use:
            return symbol.definition
        if symbol.role is not Role.DEFINED or not symbol.definition or len(name.indices) != len(symbol.subscripts):
            return None
        # A loss in the variables is a function of them, and most definitions have none.
        if not variables_inside_functions(self._scope, symbol.stack):
            return None
        return tree.substituted(symbol.definition, {}, dict(zip(symbol.subscripts, name.indices, strict=True)))

    def _absolute(self, call: Call, inside: Node) -> Node:
        """The inside is a difference of two slacks, and its size is their sum."""
        self._lowered(call)
        above, below = self._slack(call, inside), self._slack(call, inside)
        self._constrain(Relation(tree.Add(((1, above), (-1, below))), inside, span=call.span))
        self._not_below_zero(above, below)
        both, (rows, cols) = tree.Add(((1, above), (1, below))), self._lowered(inside).shape
        if call.function == ABS.name or rows == cols:
            return both
        return tree.Product((tree.Transpose(ONES.call(rows)), both) if cols == ONE else (both, ONES.call(cols)))

    def _hinge(self, call: Call, inside: Node, is_squared: bool) -> Node:
        """Around a tube whose width is not negative, each side gets a slack of its own."""
        sides = [inside]
        match inside:
            case tree.Add(((1, Call(ABS.name, (error,))), (-1, width))) if self._is_width(width):
                sides = [tree.plus([*tree.signed_terms(error, sign), (-1, width)]) for sign in (1, -1)]
        slacks = [self._slack(call, inside) for _ in sides]
        for slack, side in zip(slacks, sides, strict=True):
            self._at_least(slack, side)
        if is_squared and not slacks[1:]:
            # A square is least at 0 anyway, so this slack needs no bound.
            self._not_negative |= self._scope.symbols[slacks[0].name].stack.letters()
        else:
            self._not_below_zero(*slacks)
        return tree.plus([(1, slack) for slack in slacks])

    def _is_width(self, node: Node) -> bool:
        is_bounded = Relation(node, tree.ZERO, Sense.AT_LEAST) in self._draft.implied
        return is_bounded or self._is_not_negative(self._lowered(node))

    def _slack(self, call: Call, like: Node) -> Name:
        name = new_variable(self._draft, _SLACK_NAMES, call, self._lowered(like).shape)
        self._letters |= dict.fromkeys(self._scope.symbols[name.name].stack.letters(), call)
        return name

    def _at_least(self, slack: Node, value: Node) -> None:
        self._constrain(Relation(slack, self.minimised(value, 1), Sense.AT_LEAST, span=slack.span))

    def _not_below_zero(self, *slacks: Name) -> None:
        for slack in slacks:
            self._not_negative |= self._scope.symbols[slack.name].stack.letters()
            self._constrain(Relation(slack, tree.ZERO, Sense.AT_LEAST, span=slack.span))

    def _constrain(self, relation: Relation) -> None:
        self._draft.implied.append(compared(self._scope, relation))


def new_variable(draft: Draft, usual_names: Sequence[str], term: Node, entry: Shape) -> Name:
    """Declares one with the free indices of the term that it stands for, and entries of the shape."""
    scope, name = draft.scope, draft.free_name(usual_names)
    indices = tuple(sorted(free_indices(term), key=list(scope.indices).index))
    axes = scope.axes(indices)
    rows, cols, *more = *map(scope.space_of, axes), *(space for space in entry if space != ONE), ONE, ONE
    if set(more) - {ONE} or (axes and entry[1] != ONE):
        cause = "this has no matrix form: it is more than one table of values, or a row"
        raise too_many_axes(scope, axes, cause, term.span)
    x = letter(name, *((rows, cols) if axes else entry), members=scope.members(indices))
    add_symbol(scope, Symbol(name, Role.VARIABLE, product(x), indices, x, is_slack=True), term.span)
    draft.spans[name] = term.span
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
    return polys.reached(scope.letters(Role.VARIABLE), polys.applied_in(poly))


def _negated(node: Node) -> Node:
    return replace(tree.plus(tree.signed_terms(node, -1)), span=node.span)
