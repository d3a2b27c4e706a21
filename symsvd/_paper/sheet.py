"""The problem file that a paper amounts to, as it grows. Every statement has its evidence."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum, auto
from typing import NamedTuple, cast

from symsvd._checker.spaces import Space
from symsvd._errors import ProblemError, SymsvdError, printable
from symsvd._model.problem import Problem
from symsvd._paper.finding.passages import Token
from symsvd._paper.notation.lexicon import INDEX_LETTERS
from symsvd._paper.paper import Paper
from symsvd._paper.shapes import Dimension, Letter, Place
from symsvd._paper.unreadable import Unreadable
from symsvd._reader.problem_file import read_problem
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node


class Origin(StrEnum):
    """A formula says so; it follows from how formulas use the name; it is symsvd's guess; the user said so."""

    STATED = auto()
    INFERRED = auto()
    SUPPLIED = auto()
    DECLARED = auto()


# In `Entry.chose`, for a choice that changes the problem itself.
EVERY_LINE = "*"


class Entry(NamedTuple):
    """One without a statement only says how the paper was read."""

    statement: str
    origin: Origin
    evidence: str
    at: Token | None = None
    # The names whose meaning it chose, so that a refutation with one of them may be due to it.
    chose: tuple[str, ...] = ()


class Sheet:
    def __init__(self, paper: Paper, title: str, reserved: Collection[str], ranges: Mapping[str, Entry]) -> None:
        """No index is named like a `reserved` word. `ranges` says where each upper limit comes from."""
        self._paper, self._title, self._reserved = paper, title, set(reserved)
        self.entries: list[Entry] = []
        # The upper limit of each index.
        self.indices: dict[str, str] = {}
        self._ranges = ranges
        self._read: tuple[object, Problem] | None = None

    def copy(self) -> Sheet:
        other = copy.copy(self)
        other.entries, other.indices = list(self.entries), dict(self.indices)
        return other

    @property
    def declarations(self) -> list[Entry]:
        # A limit such as N_t needs its own index first.
        limits = sorted(dict.fromkeys(self.indices.values()), key=lambda limit: "_" in limit)
        lines = (f"index {', '.join(self._letters_on(limit))} in 1..{limit}" for limit in limits)
        sources = (self._ranges.get(limit, Entry("", Origin.INFERRED, "it picks entries")) for limit in limits)
        return [*(own._replace(statement=line) for line, own in zip(lines, sources, strict=True)), *self.entries]

    def _letters_on(self, limit: str) -> list[str]:
        return [index for index, own in self.indices.items() if own == limit]

    def source_of(self, entry: Entry) -> str:
        place = f", {self._paper.place(entry.at)}" if entry.at else ""
        return printable(f"{entry.origin}{place}" + (f": {entry.evidence}" if entry.evidence else ""))

    @property
    def text(self) -> str:
        lines = (f"{own.statement}  # {self.source_of(own)}".strip() for own in self.declarations)
        notation = [f'notation "{self._paper.notation}"'] if self._paper.notation else []
        return "\n".join([f'title "{self._title}"', *notation, "", *lines, ""])

    @property
    def problem(self) -> Problem:
        return self.checked()

    def checked(self) -> Problem:
        state = tuple(self.entries), tuple(self.indices.items())
        if self._read is None or self._read[0] != state:
            try:
                self._read = state, read_problem(self._paper.document.source.name, self.text)
            except SymsvdError as error:
                raise Unreadable(cause_of(error)) from None
        return self._read[1]

    def add(self, *entries: Entry) -> None:
        """Raises Unreadable, and changes nothing, if the file would not read with them."""
        before, self.entries = (self.entries, self._read), [*self.entries, *entries]
        try:
            self.checked()
        except Unreadable:
            self.entries, self._read = before
            raise

    def letter_on(self, limit: str, wanted: str, taken: Collection[str] = ()) -> str:
        """An index for the range, which is declared if need be."""
        for index in (wanted, *self._letters_on(limit), *INDEX_LETTERS):
            is_free = len(index) == 1 and index in INDEX_LETTERS and index not in (*self._reserved, *taken)
            if is_free and (
                self.indices.get(index) == limit or (index not in self.indices and self._declares(index, limit))
            ):
                return index
        raise Unreadable("an index of it runs over a range that the problem does not have")

    def _declares(self, index: str, limit: str) -> bool:
        """A name that is in the file already may not allow it."""
        self.indices[index] = limit
        try:
            if self.entries:
                self.checked()
        except Unreadable:
            del self.indices[index]
            return False
        return True

    def spelled(self, nodes: Sequence[Node], size: Callable[[Dimension], str]) -> list[Node]:
        """Fitted trees as the file writes them. `size` gives nothing for a dimension that has no name."""
        letters: dict[int, str] = {}

        def chosen(index: str, taken: Collection[str]) -> str:
            if id(index) not in letters:
                if not (limit := size(cast(Letter, index).dimension) or self.indices.get(index)):
                    raise Unreadable(f"it is not clear what {index} runs over")
                letters[id(index)] = self.letter_on(limit, str(index), taken)
            return letters[id(index)]

        def spelled(node: Node, taken: tuple[str, ...]) -> Node:
            match node:
                case tree.Sum() | tree.RestrictedSum():
                    index = chosen(node.index, taken)
                    if isinstance(node, tree.Sum):
                        return tree.Sum(index, spelled(node.body, (*taken, index)))
                    other = chosen(node.other, (*taken, index))
                    return replace(node, index=index, other=other, body=spelled(node.body, (*taken, index, other)))
                case Call(function, (Place() as place, *_)):
                    limit = size(place.dimension)
                    return (
                        Call(function, (tree.Size(Space.of_word(limit)),))
                        if limit
                        else Name("I" if function == "eye" else "𝟏")
                    )
                case tree.Index(index):
                    return tree.Index(letters[id(index)])
                case Name() | Call():
                    node = replace(node, indices=tuple(letters[id(index)] for index in node.indices))
            return tree.mapped(node, lambda child: spelled(child, taken))

        free = [index for node in nodes for index in tree.free_indices(node)]
        for index in sorted(free, key=lambda own: own not in self.indices):
            chosen(index, list(letters.values()))
        outermost = tuple(letters.values())
        return [spelled(node, outermost) for node in nodes]


def cause_of(error: SymsvdError) -> str:
    return error.cause if isinstance(error, ProblemError) else str(error)


def free_name(wanted: str, taken: Callable[[str], object]) -> str:
    names = (wanted, *(f"{wanted}{'_' * wanted[-1].isdigit()}{n}" for n in range(1, 1000)))
    return next(name for name in names if not taken(name))
