"""Compares the list of variables under `min` with the declarations, which decide what a variable is."""

from __future__ import annotations

from collections.abc import Sequence

from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model.names import Names
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax.printer import describe_shape
from symsvd._syntax.raw import Declaration


def remarks_on_the_list(scope: Scope, listed: Sequence[Declaration]) -> list[str]:
    """Say which names the list has too many or too few. Refuse a list that contradicts a declaration."""
    if not listed:
        return []
    names = Names(scope)
    remarks = []
    listed_variables = set()
    for declaration in listed:
        for word in names.pieces(declaration.name):
            name, indices = scope.split(names.spelled(word))
            symbol = scope.symbols.get(names.declared(name))
            if symbol is None:
                remarks.append(f"The list under the objective has {name}, which is not declared: it is left out.")
            else:
                _check_as_declared(scope, symbol, indices, declaration)
                listed_variables.add(symbol.name)
    for variable in scope.letters(Role.VARIABLE):
        if variable.name not in listed_variables and not scope.by_letter[variable].is_slack:
            remarks.append(f"The list under the objective leaves out {variable.name}, which stays a variable.")
    return remarks


def _check_as_declared(scope: Scope, symbol: Symbol, indices: tuple[str, ...], declaration: Declaration) -> None:
    """Refuse an entry of the list that is no variable, has a structure or a bound, or has another shape."""
    if symbol.role is not Role.VARIABLE:
        raise ProblemError(f"{symbol.name} is not declared as a variable", declaration.span)
    if declaration.structure or declaration.bounds:
        raise ProblemError("a structure or a bound belongs in the declaration", declaration.span)
    if declaration.shape is None:
        return
    sizes = [*map(scope.space_of, scope.axes(indices)), *(raw_size.space for raw_size in declaration.shape)]
    # The list's sizes are only text: its `d_v` is a plain name, where the declaration's is a member's size.
    listed_sizes = [size.written for size in sizes if size != ONE]
    if listed_sizes != [size.written for size in symbol.stack.shape if size != ONE]:
        raise ProblemError(f"{symbol.name} is declared as {describe_shape(symbol.stack.shape)}", declaration.span)
