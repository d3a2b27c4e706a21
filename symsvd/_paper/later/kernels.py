"""Kernels and feature maps that a paper brings in after its problem."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from symsvd._paper.later.definitions import UnknownName
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.nodes import KroneckerCases, Number, Row
from symsvd._paper.notation.stems import KERNEL_STEMS, stem_of
from symsvd._paper.sheet import Entry, Origin
from symsvd._paper.trees import applications_in, changed, head_of, uses_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Node

if TYPE_CHECKING:
    from symsvd._paper.later.glossary import Glossary


class StatedKernel(NamedTuple):
    clause: Clause
    maps: list[str]


def add_kernel(glossary: Glossary, call: Call, clause: Clause) -> None:
    """A kernel at two points is the inner product of their maps, whatever examples the paper gives."""
    if glossary.trial_scope:
        raise UnknownName(call.function)
    scope, stated = glossary.scope, _stated(glossary, call.function)
    left, right = _values(glossary, call, stated)
    body, known = tree.times(tree.Transpose(left), right), glossary.names.get(call.function, "")
    if known in scope.functions and scope.functions[known].body == body:
        glossary.functions[call.function] = known
        return
    name = glossary.unused(call.function)
    indices = sorted(tree.free_indices(body), key=lambda own: bool(glossary.scope.axes([own])))
    statement = f"kernel {text(Name(name, tuple(indices)))} = {text(body)}"
    if stated:
        entry = Entry(statement, Origin.STATED, "", stated.clause.at)
    elif isinstance(left, Call):
        entry = Entry(statement, Origin.SUPPLIED, "a kernel is the inner product of the maps", clause.at)
    else:
        entry = Entry(statement, Origin.SUPPLIED, "the problem has no feature map", clause.at, (name,))
    glossary.sheet.add(entry)
    glossary.functions[call.function] = name
    if stated and isinstance(glossary.paper.phrase(stated.clause).sides[0], Call):
        glossary.defining.setdefault(stated.clause, call.function)


def _values(glossary: Glossary, call: Call, stated: StatedKernel | None) -> Iterator[Node]:
    """The features at its two points, each with an index. A new point is of the other's set."""
    scope, sheet, points = glossary.scope, glossary.sheet, glossary.points()
    names = [values_in(own)[0] for own in call.arguments]
    default, indices = next((own for own in names if own in points), points[0]), list[str]()
    for n, name in enumerate(own if own in points else default for own in names):
        maps = [stated.maps[n]] if stated else [own.function for own in scope.stacks if own.points == name]
        if maps[1:]:
            raise Unreadable(f"it is not clear which maps {call.function} is the kernel of")
        axis = scope.symbols[name].indices[0]
        indices.append(sheet.letter_on(sheet.indices[axis], axis, indices))
        point = scope.symbols[name].at(indices[-1:])
        yield Call(maps[0], (point,), scope.functions[maps[0]].indices) if maps else point


def _stated(glossary: Glossary, function: str) -> StatedKernel | None:
    for clause in (own for own in glossary.nearby() if own.is_equation):
        sides = glossary.paper.phrase(clause).readable
        for side in sides if any(isinstance(own, Call) and own.function == function for own in sides) else ():
            maps = [own.function for own in applications_in(side) if own.function in glossary.primal.maps]
            is_plain = not any(isinstance(own, tree.Add | tree.Number | tree.Power) for own in tree.walk(side))
            if is_plain and len(maps) == 2 == len(uses_in(side)):
                return StatedKernel(clause, maps)
    return None


def without_foreign_maps(glossary: Glossary, sides: Sequence[Node], clause: Clause) -> Sequence[Node]:
    """A linear problem holds for any vectors, and so for features, if every point of a line stands in one map."""
    calls, points = applications_in(*sides), glossary.points()
    maps = [own for own in calls if glossary.paper.lexicon.is_map(own.function) and len(own.arguments) == 1]
    if glossary.primal.maps or not points or len({(own.function, own.indices) for own in maps}) != 1:
        return sides
    covering = [
        *maps,
        *(own for own in calls if stem_of(own.function) in KERNEL_STEMS or own.function in glossary.functions),
    ]
    rest = (changed(side, lambda own: tree.ZERO if own in covering else None) for side in sides)
    if set(points).intersection(values_in(*rest)):
        return sides
    note = f"in a line with {maps[0].function}, the features take the place of the points"
    if not glossary.trial_scope and all(own.evidence != note for own in glossary.sheet.entries):
        glossary.sheet.add(Entry("", Origin.SUPPLIED, note, clause.at))
    return [
        changed(side, lambda own: own.arguments[0] if isinstance(own, Call) and own in maps else None) for side in sides
    ]


def is_delta_kroneckers(glossary: Glossary, use: Clause) -> bool:
    """Unless the paper defines it as something else."""
    for equation in (own for own in glossary.nearby(use) if own.is_equation):
        head = head_of(glossary.paper.phrase(equation).sides[0])
        if head and is_a_delta(head) and not _is_a_value_of_kroneckers(equation.sides[1]):
            return False
    return True


def is_a_delta(name: Name) -> bool:
    return name.name == "delta" and len(name.indices) == 2


def _is_a_value_of_kroneckers(side: Row) -> bool:
    match side:
        case (Number("0" | "1") | KroneckerCases(),):
            return True
    return False


def add_kronecker_delta(glossary: Glossary, clause: Clause) -> None:
    if "delta" not in glossary.names and glossary.points() and not glossary.trial_scope:
        name, index = glossary.unused("delta"), glossary.scope.symbols[glossary.points()[0]].indices[0]
        statement = f"let {name} = eye({glossary.sheet.indices[index]})"
        glossary.adopt("delta", name, Entry(statement, Origin.SUPPLIED, "Kronecker's delta", clause.at, (name,)))
