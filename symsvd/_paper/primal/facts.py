"""What formulas near a problem state of its names: sizes, signs, and that labels are 1 or -1."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from symsvd._paper import cues
from symsvd._paper.notation.clauses import MEMBER, Clause
from symsvd._paper.notation.lexicon import bound_in
from symsvd._paper.notation.nodes import (
    Bracket,
    Name,
    Number,
    Pair,
    Power,
    Row,
    Sign,
    is_sign,
    only_name,
    split,
    without,
)
from symsvd._paper.notation.phrases import limit_of
from symsvd._paper.notation.symbols import REALS
from symsvd._paper.paper import Paper
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree

_NEARBY = 150
_FLIPPED = {"<": ">", "<=": ">=", "!=": "!="}
_STRUCTURE = re.compile(
    r"(?i)^\W*(?:(?:which|is|are|be|an?|the|real|positive|definite|semi\S+|□),? )*(symmetric|diagonal)\b"
)
_STRUCTURE_BEFORE = re.compile(r"(?i)(symmetric|diagonal) (?:\w+ ){0,3}matrix\s*$")


class Stated(NamedTuple):
    """`what` is a bound such as `> 0`, or a structure such as `symmetric`."""

    what: str
    clause: Clause


class Shaped(NamedTuple):
    """`sizes` has an empty one for each index that the name carries there."""

    sizes: tuple[str, ...]
    clause: Clause


class Facts:
    """Of two statements on one name, the nearer counts."""

    def __init__(self, paper: Paper, objective: Clause) -> None:
        self._paper = paper
        self.spaces: dict[str, Shaped] = {}
        self.bounds: dict[str, Stated] = {}
        self.structures: dict[str, Stated] = {}
        self.labels: dict[str, Clause] = {}
        for clause in paper.around(objective, _NEARBY):
            is_a_case = clause.has_condition or cues.CASE.search(paper.sentence_before(clause))
            if not is_a_case or MEMBER in clause.senses:
                self._learn(clause)

    def _name(self, clause: Clause, row: Row) -> tree.Name | None:
        name = only_name(row)
        found = self._paper.lexicon.named(name, bound_in(clause)) if name else None
        return found if isinstance(found, tree.Name) else None

    def _learn(self, clause: Clause) -> None:
        first = None if clause.is_relation else self._name(clause, clause.sides[0])
        if first and (
            found := _STRUCTURE.search(self._paper.sentence_after(clause, 1))
            or _STRUCTURE_BEFORE.search(clause.formula.prose)
        ):
            self.structures.setdefault(first.name, Stated(found[1].lower(), clause))
        for (left, right), sense in zip(pairwise(clause.sides), clause.senses, strict=True):
            if (name := self._name(clause, right)) and left == (Number("0"),) and sense in _FLIPPED:
                self.bounds.setdefault(name.name, Stated(f"{_FLIPPED[sense]} 0", clause))
            if not (name := self._name(clause, left)):
                continue
            if right == (Number("0"),) and sense in _FLIPPED.values():
                self.bounds.setdefault(name.name, Stated(f"{sense} 0", clause))
            if sense in (MEMBER, "=") and _is_plus_or_minus_one(right):
                self.labels.setdefault(name.name, clause)
            if sense == MEMBER and (sizes := _sizes_of(right)) is not None:
                self.spaces.setdefault(name.name, Shaped(("",) * len(name.indices) + sizes, clause))


def _is_plus_or_minus_one(row: Row) -> bool:
    match row:
        case (Sign("±"), Number("1")):
            return True
        case (Power(Bracket() as inner),):
            return _is_plus_or_minus_one((inner,))
        case (Bracket(Pair.CURLY, inside),):
            items = {without(item, "+") for item in split(inside, ",", ";")}
            return _is_plus_or_minus_one(inside) or items == {(Number("1"),), (Sign("-"), Number("1"))}
    return False


def _sizes_of(row: Row) -> tuple[str, ...] | None:
    """A size that is no plain name or number is empty."""
    match row:
        case (Name(key),) if key in (REALS, "R"):
            return tuple(row[0].above) if isinstance(row[0], Name) else ()
        case (Power(Name(key), script),) if key in (REALS, "R"):
            parts = [part for part in split(script, "×", "*", "·", ",") if part not in ((Number("1"),), (Sign("+"),))]
            return tuple(map(_size, parts))
    return None


def _size(row: Row) -> str:
    try:
        return limit_of(row)
    except Unreadable:
        return ""


def is_a_whole_space(row: Row) -> bool:
    """Such as R^n, or a Hilbert space."""
    return all(
        is_sign(own, "×")
        or _sizes_of((own,)) is not None
        or (isinstance(own, Name) and own.key in ("H", "F", "X", "V"))
        for own in row
    )
