"""Claims, with the names that only they know: new points, and the engine's Lagrangian."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise

from symsvd._checker.algebra import letter, product
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model.comparisons import compared, hypotheses
from symsvd._model.lowering import Lowering
from symsvd._model.names import Names
from symsvd._model.problem import Claim, Question, Stance, equations_among
from symsvd._model.resolve import Resolver, check_range
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, Role, Symbol, UserFunction, new_point
from symsvd._syntax import tree
from symsvd._syntax.raw import ClaimLine, Enclosed, Expression, Letters, Operand, Statement
from symsvd._syntax.tree import NEW_INDEX, Name, Node, Sense

_LAGRANGIAN = "L"
_WITH_EQUATIONS = (Sense.EQUAL, *tree.DEFINITENESS)


def claims_in(statement: Statement, scope: Scope, lagrangian: Node | None, taken: set[str] | None) -> list[Claim]:
    """One for each link of the statement. `taken` has the names of the file's claims, if it is in a file."""
    [line] = statement.lines
    assert isinstance(line, ClaimLine)
    check_ranges(statement, scope)
    sides = [side for raw in (*line.relations, *line.given, *line.assuming) for side in raw.sides]
    scope, symbols = _with_own_names(scope, sides, lagrangian)
    local = {typed(symbol.name): Name(symbol.name, symbol.indices) for symbol in symbols}
    resolver, stance = Resolver(scope, statement, local), Stance(line.keyword)
    relations = [compared(scope, relation) for raw in line.relations for relation in resolver.relations(raw)]
    if stance is Stance.WHEN and relations[0].operator is not Sense.EQUAL:
        raise ProblemError("when takes an equation", relations[0].span)
    if any(relation.operator not in (Sense.EQUAL, *tree.INEQUALITIES) for relation in relations):
        raise ProblemError(
            "a claim is an equation, an inequality, or says that a matrix is definite", relations[0].span
        )
    if relations[1:] and stance is not Stance.PROVE:
        raise ProblemError(f"{stance} takes one relation", relations[0].span)
    given = tuple(hypotheses(scope, resolver, line.given)) if line.given else None
    assuming = tuple(hypotheses(scope, resolver, line.assuming))
    numbered = (f"claim_{n}" for n in count(len(taken or ()) + 1))
    unnamed = "claim" if taken is None else next(free for free in numbered if free not in taken)
    name = resolver.names.spelled(line.label) if line.label else unnamed
    names = [f"{name}_{link}" for link in range(1, len(relations) + 1)] if relations[1:] else [name]
    if clash := next((one for one in names if one in (taken or ())), None):
        raise ProblemError(f"there is already a claim called {clash}", (line.label or line).span)
    return [Claim(stance, *pair, given, assuming, symbols) for pair in zip(names, relations, strict=True)]


def _with_own_names(scope: Scope, sides: list[Expression], lagrangian: Node | None) -> tuple[Scope, tuple[Symbol, ...]]:
    names, symbols = Names(scope), []
    products = [operands for side in sides for operands in side.products()]
    words = {names.spelled(one.atom) for operands in products for one in operands if isinstance(one.atom, Letters)}
    for point, function in _points_of_calls(scope, products).items():
        symbols.append(scope.symbols.get(new_point(point).name) or new_points(scope, point, [function]))
    if lagrangian is not None and _LAGRANGIAN in words and not scope.what_is(_LAGRANGIAN):
        value = Lowering(scope.trial()).lower(lagrangian)
        symbols.append(Symbol(_LAGRANGIAN, Role.OBJECTIVE, value, definition=lagrangian))
    if not symbols:
        return scope, ()
    # Sizes that the claim brings stay the file's.
    child = scope.child(work=scope.work)
    child.sizes = scope.sizes
    return child, tuple(map(child.add, symbols))


def _points_of_calls(scope: Scope, products: list[tuple[Operand, ...]]) -> dict[str, UserFunction]:
    """The names with no index that stand where a function takes a point, each with that function."""
    names, found = Names(scope), dict[str, UserFunction]()
    for head, bracket in (pair for operands in products for pair in pairwise(operands)):
        if not (isinstance(head.atom, Letters) and isinstance(bracket.atom, Enclosed)):
            continue
        written = names.spelled(names.pieces(head.atom)[-1])
        function = scope.functions.get(names.declared(written)) or names.member_of_function(written)
        if function is None or len(function.parameters) != len(bracket.atom.items):
            continue
        for word, parameter in zip((item.only_atom for item in bracket.atom.items), function.parameters, strict=True):
            if isinstance(word, Letters) and _is_new_point(scope, names, word):
                found.setdefault(names.spelled(word), replace(function, parameters=(parameter,)))
    return found


def _is_new_point(scope: Scope, names: Names, word: Letters) -> bool:
    name = names.spelled(word)
    if symbol := scope.symbols.get(name):
        return symbol.role in (Role.POINTS, Role.DATA) and bool(symbol.indices)
    # In x_1, x_N and x_k, the subscript more likely picks one of the points that there are.
    has_index = scope.split(name)[1] or re.search(r"_(?:[A-Za-z]|[0-9]+)$", name)
    return not (has_index or scope.what_is(name) or names.is_known(names.pieces(word)[0]))


def new_points(scope: Scope, name: str, maps: Sequence[UserFunction]) -> Symbol:
    """New points are like those of the same name, or else like those of the map that takes them."""
    vectors = [s.name for s in scope.with_role(Role.DATA) if s.indices and s.stack.cols != ONE]
    takers = [function.parameters[0].name for function in maps]
    likes = [name, *(new_point(own).name for own in takers), *takers, *(vectors if len(vectors) == 1 else ())]
    like = next((scope.symbols[own] for own in likes if own in scope.symbols), None)
    new_name = new_point(name).name
    x = (
        letter(new_name, NEW_SPACE, like.value.cols)
        if like and like.value is not None and not like.value.cols.members
        else None
    )
    return Symbol(new_name, Role.POINTS, product(x) if x else None, (NEW_INDEX,), x)


def check_ranges(statement: Statement, scope: Scope) -> None:
    for quantifier in statement.quantifiers:
        check_range(scope, quantifier.index.written, quantifier.last, quantifier.span)


def posed(claim: Claim, scope: Scope) -> Question:
    """`scope` is the claim's own, and takes whatever the claim names or assumes."""
    for symbol in claim.symbols:
        scope.add(symbol)
    lowering, known, given = Lowering(scope), scope.assumed.listed, claim.premises
    hypotheses = tuple(equations_among(lowering.relation(own) for own in given if own.operator in _WITH_EQUATIONS))
    for relation in given:
        if relation.operator is not Sense.EQUAL:
            lowering.assume(relation)
    goal = lowering.relation(claim.relation)
    return Question(claim, scope.frozen(), goal, hypotheses, scope.assumed.listed[len(known) :])
