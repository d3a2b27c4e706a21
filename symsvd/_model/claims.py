"""Reads claims, and lowers each into a question.

A claim can use two kinds of name that the file does not declare: a new point, as the `x` of `f(x)`, and `L` for the
engine's Lagrangian.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count, pairwise

from symsvd._checker.algebra import letter, product
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model.comparisons import compared, hypotheses
from symsvd._model.lowering import Lowering
from symsvd._model.names import Names
from symsvd._model.problem import Claim, Question, Stance, equations_among
from symsvd._model.resolve import Resolver
from symsvd._model.resolve_sums import check_range
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, Role, Symbol, UserFunction, new_point
from symsvd._syntax import tree
from symsvd._syntax.raw import ClaimLine, Enclosed, Letters, Operand, Statement
from symsvd._syntax.tree import NEW_INDEX, Name, Node, Relation, Sense

_LAGRANGIAN = "L"
# The relations that give an equation. That of a definite matrix is its symmetry.
_WITH_EQUATIONS = (Sense.EQUAL, *tree.DEFINITENESS)
# In x_1, x_N and x_k, the subscript more likely picks one of the points that there are than names a new one.
_PICKING_SUBSCRIPT = re.compile(r"_(?:[A-Za-z]|[0-9]+)$")


def claims_in(statement: Statement, scope: Scope, lagrangian: Node | None, taken: set[str] | None) -> list[Claim]:
    """Read one claim for each link of the statement.

    `taken` has the names of the file's earlier claims. It is None for a claim that is not in a file.
    """
    [line] = statement.lines
    assert isinstance(line, ClaimLine)
    check_ranges(statement, scope)
    scope, symbols = _with_local_symbols(scope, line, lagrangian)
    local = {typed(symbol.name): Name(symbol.name, symbol.indices) for symbol in symbols}
    resolver = Resolver(scope, statement, local)
    stance = Stance(line.keyword)
    relations = [compared(scope, relation) for raw in line.relations for relation in resolver.relations(raw)]
    _check_relations(stance, relations)
    given = tuple(hypotheses(scope, resolver, line.given)) if line.given else None
    assuming = tuple(hypotheses(scope, resolver, line.assuming))
    names = _names_of_links(line, len(relations), resolver.names, taken)
    return [
        Claim(stance, name, relation, given, assuming, symbols) for name, relation in zip(names, relations, strict=True)
    ]


def _check_relations(stance: Stance, relations: list[Relation]) -> None:
    """Refuse relations that a claim of this stance cannot state."""
    first = relations[0]
    if stance is Stance.WHEN and first.operator is not Sense.EQUAL:
        raise ProblemError("when takes an equation", first.span)
    if any(relation.operator not in (Sense.EQUAL, *tree.INEQUALITIES) for relation in relations):
        raise ProblemError("a claim is an equation, an inequality, or says that a matrix is definite", first.span)
    if len(relations) > 1 and stance is not Stance.PROVE:
        raise ProblemError(f"{stance} takes one relation", first.span)


def _names_of_links(line: ClaimLine, link_count: int, names: Names, taken: set[str] | None) -> list[str]:
    """Name each link after the line's label, or else after the line's number among the claims."""
    if line.label:
        stem = names.spelled(line.label)
    elif taken is None:
        stem = "claim"
    else:
        numbered = (f"claim_{number}" for number in count(len(taken) + 1))
        stem = next(name for name in numbered if name not in taken)
    link_names = [f"{stem}_{link}" for link in range(1, link_count + 1)] if link_count > 1 else [stem]
    for name in link_names:
        if taken and name in taken:
            raise ProblemError(f"there is already a claim called {name}", (line.label or line).span)
    return link_names


def _with_local_symbols(scope: Scope, line: ClaimLine, lagrangian: Node | None) -> tuple[Scope, tuple[Symbol, ...]]:
    """Declare the new points and the Lagrangian that the line uses. Return a scope that has them, and their symbols."""
    sides = [side for raw in (*line.relations, *line.given, *line.assuming) for side in raw.sides]
    products = [operands for side in sides for operands in side.products()]
    symbols = []
    for point, function in _new_points_in_calls(scope, products).items():
        declared = scope.symbols.get(new_point(point).name)
        symbols.append(declared or new_points(scope, point, [function]))
    if lagrangian is not None and _uses_the_lagrangian(scope, products):
        value = Lowering(scope.trial()).lower(lagrangian)
        symbols.append(Symbol(_LAGRANGIAN, Role.OBJECTIVE, value, definition=lagrangian))
    if not symbols:
        return scope, ()
    child = scope.child(work=scope.work)
    # Sizes that the claim brings stay the file's.
    child.sizes = scope.sizes
    return child, tuple(map(child.add, symbols))


def _uses_the_lagrangian(scope: Scope, products: list[tuple[Operand, ...]]) -> bool:
    """Tell whether `L` is written, and is not the name of anything else."""
    names = Names(scope)
    words = (operand.atom for operand in chain(*products) if isinstance(operand.atom, Letters))
    return _LAGRANGIAN in map(names.spelled, words) and not scope.what_is(_LAGRANGIAN)


def _new_points_in_calls(scope: Scope, products: list[tuple[Operand, ...]]) -> dict[str, UserFunction]:
    """Find the names with no index that stand where a function takes a point.

    Each comes with the first function that takes it, cut down to the parameter that it stands for.
    """
    names = Names(scope)
    functions: dict[str, UserFunction] = {}
    for head, following in chain.from_iterable(map(pairwise, products)):
        word, bracket = head.atom, following.atom
        if not (isinstance(word, Letters) and isinstance(bracket, Enclosed)):
            continue
        written = names.spelled(names.pieces(word)[-1])
        function = scope.functions.get(names.declared(written)) or names.member_of_function(written)
        if function is None or len(function.parameters) != len(bracket.items):
            continue
        for argument, parameter in zip(bracket.items, function.parameters, strict=True):
            point = argument.only_atom
            if isinstance(point, Letters) and _is_new_point(scope, names, point):
                functions.setdefault(names.spelled(point), replace(function, parameters=(parameter,)))
    return functions


def _is_new_point(scope: Scope, names: Names, word: Letters) -> bool:
    """Tell whether an argument is the name of some points without its index, or a name that means nothing yet."""
    name = names.spelled(word)
    if symbol := scope.symbols.get(name):
        return symbol.role in (Role.POINTS, Role.DATA) and bool(symbol.indices)
    _, indices = scope.split(name)
    if indices or _PICKING_SUBSCRIPT.search(name):
        return False
    return not (scope.what_is(name) or names.is_known(names.pieces(word)[0]))


def new_points(scope: Scope, name: str, maps: Sequence[UserFunction]) -> Symbol:
    """Make the symbol for the new points of this name, which the maps take. It has a value if their size is known."""
    new_name = new_point(name).name
    similar = _similar_points(scope, name, maps)
    if similar is None or similar.value is None or similar.value.cols.members:
        return Symbol(new_name, Role.POINTS, None, (NEW_INDEX,))
    stack = letter(new_name, NEW_SPACE, similar.value.cols)
    return Symbol(new_name, Role.POINTS, product(stack), (NEW_INDEX,), stack)


def _similar_points(scope: Scope, name: str, maps: Sequence[UserFunction]) -> Symbol | None:
    """Find the points that new ones are like: those of their name, those that a map takes, or the only data vectors."""
    parameters = [function.parameters[0].name for function in maps]
    candidates = [name, *(new_point(parameter).name for parameter in parameters), *parameters]
    vectors = [data.name for data in scope.with_role(Role.DATA) if data.indices and data.stack.cols != ONE]
    if len(vectors) == 1:
        candidates += vectors
    return next((scope.symbols[candidate] for candidate in candidates if candidate in scope.symbols), None)


def check_ranges(statement: Statement, scope: Scope) -> None:
    """Check that each "for all" of the statement gives its index the declared range."""
    for quantifier in statement.quantifiers:
        check_range(scope, quantifier.index.written, quantifier.last, quantifier.span)


def posed(claim: Claim, scope: Scope) -> Question:
    """Lower a claim. The scope must be for this claim alone, since it takes whatever the claim names or assumes."""
    for symbol in claim.symbols:
        scope.add(symbol)
    lowering = Lowering(scope)
    listed_before = len(scope.assumed.listed)
    with_equations = [premise for premise in claim.premises if premise.operator in _WITH_EQUATIONS]
    equations = tuple(equations_among(map(lowering.relation, with_equations)))
    for premise in claim.premises:
        if premise.operator is not Sense.EQUAL:
            lowering.assume(premise)
    goal = lowering.relation(claim.relation)
    return Question(claim, scope.frozen(), goal, equations, presumed=scope.assumed.listed[listed_before:])
