"""Looks up the names of a claim.

A claim can use two kinds of name that the file does not declare: a new point, as the `x` of `f(x)`, and `L` for the
engine's Lagrangian.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

from symsvd._checker.names import typed
from symsvd._model.claims import ClaimStatement, new_points, with_symbols
from symsvd._model.lowering import Lowering
from symsvd._model.names import Names
from symsvd._model.problem import Stance
from symsvd._model.resolve import Resolver
from symsvd._model.resolve_sums import check_range
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol, UserFunction, new_point
from symsvd._syntax.raw import ClaimLine, Enclosed, Letters, Operand, RawRelation, Statement
from symsvd._syntax.tree import Name, Node, Relation

_LAGRANGIAN = "L"
# In x_1, x_N and x_k, the subscript more likely picks one of the points that there are than names a new one.
_PICKING_SUBSCRIPT = re.compile(r"_(?:[A-Za-z]|[0-9]+)$")


def read_claim(statement: Statement, scope: Scope, lagrangian: Node | None) -> ClaimStatement:
    """Resolve a `prove`, `refute` or `when` statement. `lagrangian` is what `L` stands for, if anything."""
    [line] = statement.lines
    assert isinstance(line, ClaimLine)
    check_ranges(statement, scope)
    symbols = _local_symbols(scope, line, lagrangian)
    local = {typed(symbol.name): Name(symbol.name, symbol.indices) for symbol in symbols}
    resolver = Resolver(with_symbols(scope, symbols), statement, local)

    def relations(chains: Sequence[RawRelation]) -> tuple[Relation, ...]:
        return tuple(chain.from_iterable(map(resolver.relations, chains)))

    return ClaimStatement(
        Stance(line.keyword),
        relations(line.relations),
        label=Name(resolver.names.spelled(line.label), span=line.label.span) if line.label else None,
        given=relations(line.given) if line.given else None,
        assuming=relations(line.assuming),
        symbols=symbols,
    )


def _local_symbols(scope: Scope, line: ClaimLine, lagrangian: Node | None) -> tuple[Symbol, ...]:
    """Make symbols for the new points and the Lagrangian that the line uses."""
    sides = [side for raw in (*line.relations, *line.given, *line.assuming) for side in raw.sides]
    products = [operands for side in sides for operands in side.products()]
    symbols = []
    for point, function in _new_points_in_calls(scope, products).items():
        declared = scope.symbols.get(new_point(point).name)
        symbols.append(declared or new_points(scope, point, [function]))
    if lagrangian is not None and _uses_the_lagrangian(scope, products):
        value = Lowering(scope.trial()).lower(lagrangian)
        symbols.append(Symbol(_LAGRANGIAN, Role.OBJECTIVE, value, definition=lagrangian))
    return tuple(symbols)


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


def check_ranges(statement: Statement, scope: Scope) -> None:
    """Check that each "for all" of the statement gives its index the declared range."""
    for quantifier in statement.quantifiers:
        check_range(scope, quantifier.index.written, quantifier.last, quantifier.span)
