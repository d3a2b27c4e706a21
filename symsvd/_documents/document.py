"""A document in no particular format: a title and a list of blocks, such as paragraphs and displayed equations.

A string is always plain text, and a formula is a tree. Each format escapes the one and prints the other.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._model.problem import Aim
from symsvd._syntax.tree import Node

MARK = "Written by symsvd. To change it, change the problem file and regenerate."
# It joins the first and the last of a run of references, as in (3)–(6).
EN_DASH = "–"


@dataclass(frozen=True)
class Ref:
    """A reference to the equation with this key. It is printed as that equation's number."""

    key: str


@dataclass(frozen=True)
class Membership:
    """The statement that the names have this shape, such as `w, v in R^d`. With no names it is just the set `R^d`."""

    names: tuple[Node, ...]
    shape: Shape

    @property
    def sizes(self) -> tuple[Space, ...]:
        """List the sizes in the exponent of R: none for a scalar, and one for a column. A row keeps its 1."""
        rows, cols = self.shape
        if cols != ONE:
            return (rows, cols)
        return (rows,) if rows != ONE else ()


@dataclass(frozen=True)
class Range:
    """The statement that the indices run from 1 to a size."""

    indices: tuple[str, ...]
    space: Space


@dataclass(frozen=True)
class Typeset:
    """Mathematics that is LaTeX already, such as a line of an algorithm."""

    latex: str


Mathematics = Node | Membership | Range | Typeset
# One piece of a line of prose.
Inline = str | Ref | Mathematics
Inlines = Sequence[Inline]


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Running prose. A sentence may go on into the display that follows."""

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


SUBJECT_TO = Lead()


@dataclass(frozen=True)
class Row:
    """One displayed equation."""

    equation: Node
    # The name by which it is cited. Only a row with a key has a number.
    key: str | None = None
    # What stands before it, with an arrow between them.
    premise: Node | None = None
    lead: Lead | None = None
    # The ranges of its free indices, which follow it.
    ranges: tuple[Range, ...] = ()


@dataclass(frozen=True)
class Equations:
    """A display of equations, one below the other."""

    rows: Sequence[Row]

    @classmethod
    def unnumbered(cls, equations: Iterable[Node]) -> Equations:
        return cls([Row(equation) for equation in equations])


class ChainLink(NamedTuple):
    """One line of a chain: the next value, and why it equals the value before it. The reason may be empty."""

    value: Node
    reason: Inlines


@dataclass(frozen=True)
class Chain:
    """A display of `start = a = b = ...`, with one link to a line. With a key, the whole chain has a number."""

    start: Node
    links: Sequence[ChainLink]
    key: str | None = None


@dataclass(frozen=True)
class Values:
    """A display of short equations that flow across the page."""

    equations: Sequence[Node]


class Standing(Enum):
    """What is known of an assertion. The value is the title under which it is printed."""

    PROVED = "Proposition"
    REFUTED = "Counterexample"
    UNDECIDED = "Open claim"


@dataclass(frozen=True)
class Assertion:
    """A statement in the manner of a theorem: a proposition with its proof, a counterexample or an open claim."""

    standing: Standing
    name: str
    body: Sequence[Block]
    proof: Sequence[Block] = ()
    # A name such as "claim 2" is the engine's, and a paper does not print it.
    is_named: bool = True
    # Whether the proof needs a condition that the file does not assume.
    is_conditional: bool = False

    @property
    def caption(self) -> str:
        return f"{self.name}, conditional" if self.is_conditional else self.name


@dataclass(frozen=True)
class Algorithm:
    """A box with a solver's steps. The first line is its head."""

    lines: Sequence[Inlines]
    # The same steps as a Python function, where they are one.
    source: str = ""


Display = Equations | Chain | Values
Block = Heading | Paragraph | Aside | Display | Assertion | Algorithm


@dataclass
class Document:
    """A title, and the blocks below it."""

    title: Inlines
    blocks: list[Block] = field(default_factory=list)
    # The key of each equation that is not printed again, with the key of the printed equation that says the same.
    aliases: dict[str, str] = field(default_factory=dict)

    def without_asides(self) -> Document:
        return replace(self, blocks=_without_asides(self.blocks))

    def equation_numbers(self) -> dict[str, int]:
        """Number the keys of the equations from 1, in the order in which they are printed."""
        keys = [key for block in flattened(self.blocks) for key in _keys_in(block)]
        return {key: number for number, key in enumerate(keys, 1)}


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, with the body and the proof of each assertion in its place."""
    for block in blocks:
        if isinstance(block, Assertion):
            yield from block.body
            yield from block.proof
        else:
            yield block


def _keys_in(block: Block) -> list[str]:
    if isinstance(block, Equations):
        return [row.key for row in block.rows if row.key]
    if isinstance(block, Chain) and block.key:
        return [block.key]
    return []


def _without_asides(blocks: Iterable[Block]) -> list[Block]:
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Assertion):
            kept.append(replace(block, body=_without_asides(block.body)))
        elif not isinstance(block, Aside):
            kept.append(block)
    return kept
