"""The list of variables under `min`."""

from __future__ import annotations

from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model.draft import Draft
from symsvd._model.names import Names
from symsvd._model.symbols import Role
from symsvd._syntax.printer import described


def remarks_on_the_list(draft: Draft) -> list[str]:
    """The declarations decide what a variable is. Where the list under `min` says otherwise, the reader is told."""
    scope, listed, remarks = draft.scope, set(), []
    names = Names(scope)
    for group in draft.listed:
        for word in names.pieces(group.name):
            name, indices = scope.split(names.spelled(word))
            symbol = scope.symbols.get(names.declared(name))
            if symbol is None:
                remarks.append(f"The list under the objective has {name}, which is not declared: it is left out.")
                continue
            if symbol.role is not Role.VARIABLE or group.structure or group.bounds:
                cause = (
                    "a structure or a bound belongs in the declaration"
                    if symbol.role is Role.VARIABLE
                    else f"{name} is not declared as a variable"
                )
                raise ProblemError(cause, group.span)
            sizes = [*map(scope.space_of, scope.axes(indices)), *(own.space for own in group.shape or ())]
            if group.shape is not None and [s.written for s in sizes if s != ONE] != [
                s.written for s in symbol.stack.shape if s != ONE
            ]:
                raise ProblemError(f"{name} is declared as {described(symbol.stack.shape)}", group.span)
            listed.add(symbol.name)
    left_out = [
        x.name
        for x in scope.letters(Role.VARIABLE)
        if draft.listed and x.name not in listed and not scope.by_letter[x].is_slack
    ]
    return remarks + [f"The list under the objective leaves out {name}, which stays a variable." for name in left_out]
