"""The document model. Text is always text, and mathematics is always a tree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._model.problem import Aim
from symsvd._syntax.tree import Node

MARK = "Written by symsvd. To change it, change the problem file and regenerate."


@dataclass(frozen=True)
class Ref:
    """A reference to the equation with this key."""

    key: str


@dataclass(frozen=True)
class Membership:
    """That the names stand for values of this shape."""

    names: tuple[Node, ...]
    shape: Shape

    @property
    def sizes(self) -> tuple[Space, ...]:
        """None for a scalar and one for a column. A row keeps its 1."""
        rows, cols = self.shape
        return (rows, cols) if cols != ONE else (rows,) if rows != ONE else ()


@dataclass(frozen=True)
class Range:
    indices: tuple[str, ...]
    space: Space


@dataclass(frozen=True)
class Typeset:
    """Mathematics that a library has printed, from names of ours."""

    latex: str


Mathematics = Node | Membership | Range | Typeset
Inline = str | Ref | Mathematics
Inlines = Sequence[Inline]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    parts: Inlines


@dataclass(frozen=True)
class Aside:
    """A remark on the file or the program. It has no place in a paper, so only a terminal shows it."""

    parts: Inlines


@dataclass(frozen=True)
class Lead:
    """What stands before a line of a problem: "min" or "max" over the variables or, with no aim, "subject to"."""

    aim: Aim | None = None
    variables: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Row:
    """A displayed equation; with a key it is numbered. `premise` stands before it with an arrow."""

    equation: Node
    key: str | None = None
    premise: Node | None = None
    lead: Lead | None = None
    ranges: tuple[Range, ...] = ()


@dataclass(frozen=True)
class Equations:
    rows: Sequence[Row]


@dataclass(frozen=True)
class Chain:
    """`start`, and each value that it equals with the reason. With a key, the whole has a number."""

    start: Node
    links: Sequence[tuple[Node, Inlines]]
    key: str | None = None


@dataclass(frozen=True)
class Values:
    """Short equations that flow across the page."""

    equations: Sequence[Node]


class Standing(Enum):
    """Of an assertion, by its title."""

    PROVED = "Proposition"
    REFUTED = "Counterexample"
    UNDECIDED = "Open claim"


@dataclass(frozen=True)
class Assertion:
    """A proposition with its proof, or a remark with what backs it."""

    standing: Standing
    name: str
    body: Sequence[Block]
    proof: Sequence[Block] = ()
    # A name such as "claim 2" is the engine's, and a paper does not print it.
    is_named: bool = True
    is_conditional: bool = False

    @property
    def caption(self) -> str:
        return self.name + ", conditional" * self.is_conditional


@dataclass(frozen=True)
class Algorithm:
    """The first line is its head. `source` is the same as a Python function, where it is one."""

    lines: Sequence[Inlines]
    source: str = ""


Block = Heading | Paragraph | Aside | Equations | Chain | Values | Assertion | Algorithm


@dataclass
class Document:
    title: Inlines
    blocks: list[Block] = field(default_factory=list)
    # The keys of equations that are not printed again, each with that of the one that says the same.
    aliases: dict[str, str] = field(default_factory=dict)

    def for_a_paper(self) -> Document:
        return replace(self, blocks=_without_asides(self.blocks))

    def numbers(self) -> dict[str, int]:
        keys = (key for block in flattened(self.blocks) for key in _keys_of(block))
        return {key: n for n, key in enumerate(filter(None, keys), 1)}


def _keys_of(block: Block) -> list[str | None]:
    return (
        [row.key for row in block.rows]
        if isinstance(block, Equations)
        else [block.key]
        if isinstance(block, Chain)
        else []
    )


def _without_asides(blocks: Iterable[Block]) -> list[Block]:
    kept = (block for block in blocks if not isinstance(block, Aside))
    return [replace(own, body=_without_asides(own.body)) if isinstance(own, Assertion) else own for own in kept]


def flattened(blocks: Iterable[Block]) -> Iterable[Block]:
    for block in blocks:
        yield from [*block.body, *block.proof] if isinstance(block, Assertion) else [block]


def joined_paragraphs(blocks: Iterable[Block]) -> list[Block]:
    """The blocks, with paragraphs that follow each other joined."""
    result: list[Block] = []
    for block in (own for own in blocks if own != Paragraph([])):
        if result and isinstance(block, Paragraph) and isinstance(result[-1], Paragraph):
            last = result[-1].parts[-1]
            space = [] if isinstance(last, str) and last.endswith(" ") else [" "]
            result[-1] = Paragraph([*result[-1].parts, *space, *block.parts])
        else:
            result.append(block)
    return result


def say(*parts: Inline | Inlines) -> Paragraph:
    inlines = (one for part in parts for one in ([part] if isinstance(part, Inline) else part))
    return Paragraph([own for own in inlines if own != ""])


def listed(items: Iterable[Inline | list[Inline]], last: str = " and ") -> list[Inline]:
    """The items as "a, b and c"."""
    groups = [item if isinstance(item, list) else [item] for item in items]
    glue = ["", *[", "] * (len(groups) - 2), last]
    return [part for before, group in zip(glue, groups, strict=False) for part in (before, *group) if part != ""]


def closing_mark(following: Block | None) -> str:
    """The full stop after a display, unless its sentence goes on."""
    first = following.parts[0] if isinstance(following, Paragraph) and following.parts else None
    return "" if isinstance(first, str) and first[:1].islower() else "."
