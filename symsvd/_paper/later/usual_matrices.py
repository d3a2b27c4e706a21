"""What papers usually mean by a name such as `K`, `X` or `Y` that they never define."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._model.symbols import Role
from symsvd._paper.later.definitions import is_homogeneous
from symsvd._paper.later.glossary import Glossary
from symsvd._paper.notation.phrases import ONE
from symsvd._paper.notation.stems import (
    MAP_STEMS,
    TARGET_STEMS,
    stem_of,
)
from symsvd._paper.trees import transposed
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Transpose

_ONES_NAMES = ("e", "u", "j")


def usual_matrices(glossary: Glossary, name: str) -> Iterator[Node]:
    scope, sheet, stem = glossary.scope, glossary.sheet, stem_of(name)
    labels = [own for own in scope.with_role(Role.DATA) if own.is_per_point and stem_of(own.name) in TARGET_STEMS][:1]
    for points in glossary.points()[:2]:
        symbol, maps = scope.symbols[points], [own for own in scope.stacks if own.points == points]
        if symbol.members or any(scope.functions[own.function].indices for own in maps):
            continue
        stack = Name(scope.stacks[maps[0]] if maps else points)
        if stem in (MAP_STEMS if maps else (points.upper(), "A")) or (maps and name == "X"):
            yield from (stack, Transpose(stack))
        if stem in ("K", "Omega", "G", "Q", "H"):
            others = (Name(own) for own in scope.stacks.values()) if maps else [stack]
            for gram in (tree.times(stack, Transpose(other)) for other in others):
                yield gram
                for signs in (Call("diag", (Name(own.name),)) for own in labels):
                    yield tree.times(signs, gram, signs)
    for table in (own for own in scope.with_role(Role.DATA) if own.name == "X" and not own.indices):
        if stem in ("K", "G", "x"):
            for rows in (Name(table.name), Transpose(Name(table.name))):
                yield (rows if stem == "x" else tree.times(rows, transposed(rows)))
    for parameter in scope.with_role(Role.PARAMETER) if name == "lambda" and is_homogeneous(sheet.problem) else ():
        yield from [tree.Quotient(ONE, parameter.entry)] if not parameter.subscripts else []
    for space in dict.fromkeys(map(scope.space_of, scope.axes(scope.indices))) if name == "E" else ():
        yield Call("eye", (tree.Size(space),))
    if (swapped := f"{name[:-2]}{name[:-3:-1]}") in glossary.names and name[:-2].endswith("_"):
        # C_yx, beside C_xy.
        yield Transpose(Name(glossary.names[swapped]))
    for own in labels if name in ("Y", "D", "T") else ():
        yield from (Name(own.name), Call("diag", (Name(own.name),)))
    for space in dict.fromkeys(map(scope.space_of, scope.axes(scope.indices))) if name in _ONES_NAMES else ():
        yield Call("ones", (tree.Size(space),))
