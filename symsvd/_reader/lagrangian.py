"""The author's own Lagrangian, checked against the problem."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import permutations

from symsvd._checker.algebra import Poly, number, total
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.draft import Draft
from symsvd._model.families import too_many_axes
from symsvd._model.indices import Lowered
from symsvd._model.names import Names
from symsvd._model.problem import Constraint, Objective, StatedLagrangian
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._printing.checked_printer import Raising
from symsvd._reader.constraints import usual_name, with_multiplier
from symsvd._reader.declarations import Declarations
from symsvd._syntax.printer import text
from symsvd._syntax.raw import Expression, Letters, Statement
from symsvd._syntax.tree import Name, Node, free_indices, substituted

_MOST_IN_ANY_ORDER = 5


def read_lagrangian(draft: Draft, statement: Statement, name: Name, body: Expression) -> None:
    """The names that are new in it are the multipliers of the constraints that wait for one."""
    if draft.objective is None:
        raise ProblemError("a lagrangian needs an objective, without faults, before it", name.span)
    if draft.lagrangian:
        raise ProblemError("a problem has one lagrangian", name.span)
    waiting, draft.unlabelled = draft.unlabelled, []
    names = _new_names(draft.scope, body)[: len(waiting)]
    names += [None] * (len(waiting) - len(names))
    errors = []
    for order in permutations(names) if len(names) <= _MOST_IN_ANY_ORDER else [tuple(names)]:
        trial = replace(draft, constraints=list(draft.constraints))
        trial.scope = draft.scope.child(work=draft.scope.work)
        try:
            _read_paired(trial, statement, name, body, list(zip(order, waiting, strict=True)))
        except ProblemError as error:
            errors.append(error)
        else:
            vars(draft).update(vars(trial))
            return
    draft.constraints += [with_multiplier(draft, usual_name(draft, own), own) for own in waiting]
    if len(names) > _MOST_IN_ANY_ORDER:
        order_note = (
            f"with over {_MOST_IN_ANY_ORDER} constraints that have no label, the multipliers must come in their order"
        )
        raise ProblemError(f"{errors[0].cause} ({order_note})", body.span)
    raise errors[0]


def _new_names(scope: Scope, body: Expression) -> list[Name | None]:
    names, found = Names(scope), dict[str, Name]()
    words = (own.atom for operands in body.products() for own in operands if isinstance(own.atom, Letters))
    for word in sorted(words, key=lambda word: word.span.start):
        name, indices = scope.split(names.spelled(word))
        if not names.is_known(names.pieces(word)[0]) and not scope.what_is(name) and name != "Sigma":
            found.setdefault(name, Name(name, indices, span=word.span))
    return list(found.values())


def _read_paired(
    draft: Draft, statement: Statement, name: Name, body: Expression, pairs: list[tuple[Name | None, Lowered]]
) -> None:
    scope = draft.scope
    for written, lowered in pairs:
        draft.constraints.append(with_multiplier(draft, _multiplier(draft, written, lowered), lowered))
    declarations = Declarations(draft, statement)
    assert draft.objective
    expression = _with_slack_form(declarations.resolver.expression(body), draft.objective)
    poly = declarations.lowering.lower(expression)
    if not poly.is_scalar or free_indices(expression):
        raise ProblemError("a Lagrangian is a scalar with no free index", expression.span)
    parts = [draft.objective.poly, *(own.pairing for own in draft.constraints)]
    multipliers = [own.multiplier for own in draft.constraints]
    shares = [poly - polys.with_letters(poly, multipliers), *(polys.with_letters(poly, {x}) for x in multipliers)]
    scale, *weights = (_multiple(scope, share, part) for share, part in zip(shares, parts, strict=True))
    if rest := poly - total(poly.shape, (c * part for c, part in zip([scale, *weights], parts, strict=True))):
        cause = "this is not a multiple of the objective plus a multiple of each multiplier times its constraint"
        cause += " (a multiple is a product of numbers, sizes and nonzero parameters)"
        # Products of tables have several normal forms, where those of their members have one.
        tables = [i for x in multipliers if len(axes := scope.by_letter[x].indices) > 1 for i in axes]
        raise too_many_axes(
            scope, tables, f"{cause}: it differs by {text(Raising(scope).with_sums(rest))}", expression.span
        )
    weighted = (_weighted(own, weight, scale) for own, weight in zip(draft.constraints, weights, strict=True))
    draft.constraints = sorted(weighted, key=lambda own: own.relation.span.start)
    for own in (own for own in draft.constraints if own.is_inequality):
        _check_sign(scope, own, scale, expression)
    declarations.define(Role.OBJECTIVE, name, expression, poly)
    draft.lagrangian = StatedLagrangian(name.name, expression, scale)


def _with_slack_form(lagrangian: Node, objective: Objective) -> Node:
    """Put the slack form in place of the objective's name, since the multipliers are those of that form."""
    if not objective.has_slack_form:
        return lagrangian
    restated = substituted(lagrangian, {Name(objective.name): objective.expression}, {})
    return replace(restated, span=lagrangian.span)


def _check_sign(scope: Scope, inequality: Constraint, scale: Poly, expression: Node) -> None:
    name = inequality.multiplier.name
    if scope.signs.is_positive(-inequality.to_usual):
        cause = f"the multiplier of an inequality is never negative, so the term of {name} needs the opposite sign"
        raise ProblemError(cause, expression.span)
    if not (scope.signs.is_positive(inequality.to_usual) and any(map(scope.signs.is_positive, (scale, -scale)))):
        raise ProblemError(
            f"with an inequality, the factors of {name} and of the objective need known signs", expression.span
        )


def _multiplier(draft: Draft, written: Name | None, lowered: Lowered) -> Name:
    """The Lagrangian may write it whole, or in other indices on the same ranges."""
    usual = usual_name(draft, lowered)
    if written is None:
        return usual
    spaces = [draft.scope.space_of(index) for index in written.indices]
    if set(written.indices) == set(usual.indices):
        return written
    places = {space: n for n, space in reversed(list(enumerate(spaces)))}
    indices = sorted(usual.indices, key=lambda index: places.get(draft.scope.space_of(index), len(spaces)))
    return replace(written, indices=tuple(indices))


def _multiple(scope: Scope, share: Poly, part: Poly) -> Poly:
    """The nonzero known factor that takes the most terms of `part` to terms of `share`."""
    unknowns = set(scope.letters(*UNKNOWN_ROLES))
    scope.work.spend(len(share.terms) * len(part.terms))
    ratios = Counter(
        term * polys.reciprocal(other) for term in polys.monomials(share) for other in polys.monomials(part)
    )
    usable = (
        c for c, _ in ratios.most_common() if not polys.reached(unknowns, c.letters()) and scope.signs.is_invertible(c)
    )
    return next(usable, number(1))


def _weighted(constraint: Constraint, weight: Poly, scale: Poly) -> Constraint:
    """With sides such that the Lagrangian's term is minus the multiplier times `left - right`."""
    constraint = replace(constraint, to_usual=-weight * polys.reciprocal(scale))
    if polys.first_coefficient(weight) < 0:
        return replace(constraint, left=-weight * constraint.left, right=-weight * constraint.right)
    return replace(constraint, left=weight * constraint.right, right=weight * constraint.left)
