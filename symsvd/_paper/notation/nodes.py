"""The parts of a formula. A row of them has no more structure than its brackets give it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum

from symsvd._paper.finding.passages import NO_TOKEN, Token


@dataclass(frozen=True)
class Node:
    at: Token = field(default=NO_TOKEN, compare=False, repr=False, kw_only=True)


Row = tuple[Node, ...]


@dataclass(frozen=True)
class Name(Node):
    """`key` is the name in the problem language. Scripts join it, or become indices, once the indices are known."""

    key: str
    # The symbols of the subscript, in its parts between commas; and those of a superscript that is no power.
    below: tuple[tuple[str, ...], ...] = ()
    above: tuple[str, ...] = ()
    is_bold: bool = field(default=False, compare=False)
    is_calligraphic: bool = field(default=False, compare=False)

    @property
    def stem(self) -> str:
        return self.key.partition("_")[0]


@dataclass(frozen=True)
class Number(Node):
    text: str


@dataclass(frozen=True)
class Ones(Node):
    """A vector of ones, of any size or of the one below it."""

    size: str = ""


@dataclass(frozen=True)
class Sign(Node):
    text: str


@dataclass(frozen=True)
class Word(Node):
    """Prose inside a formula, in lower case."""

    text: str


class Pair(StrEnum):
    ROUND = "("
    SQUARE = "["
    CURLY = "{"
    ANGLES = "⟨"
    BARS = "|"
    NORM = "||"


@dataclass(frozen=True)
class Bracket(Node):
    pair: Pair
    inside: Row
    below: Row = ()


@dataclass(frozen=True)
class Fraction(Node):
    top: Row
    bottom: Row


@dataclass(frozen=True)
class Power(Node):
    base: Node
    exponent: Row


@dataclass(frozen=True)
class Transposed(Node):
    base: Node
    # Unlike a T, a prime can also make another name.
    is_prime: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Sum(Node):
    """The sign alone. It covers the rest of its product."""

    indices: tuple[str, ...] = ()
    last: Row = ()
    # As in `u != v`: the sign and the other index.
    restriction: tuple[str, str] | None = None
    is_over_the_support: bool = False


@dataclass(frozen=True)
class Aim(Node):
    """`word` is minimize, maximize or stationary."""

    word: str
    below: Row = ()


@dataclass(frozen=True)
class Matrix(Node):
    rows: tuple[tuple[Row, ...], ...]


@dataclass(frozen=True)
class Call(Node):
    name: Name
    arguments: tuple[Row, ...]


@dataclass(frozen=True)
class Range(Node):
    """ "For all" of the indices, up to `last` if that is said."""

    indices: tuple[str, ...]
    last: Row = ()


@dataclass(frozen=True)
class Unknown(Node):
    reason: str


@dataclass(frozen=True)
class KroneckerCases(Unknown):
    """Cases that give 1 where two indices are equal, and otherwise 0."""


RELATIONS = ("=", "!=", "<", ">", "<=", ">=")
OPERATORS = ("+", "-", "·", "×", "*", "/", "∘", "⊗")
IMPLIES, LINE_END, WIDE_GAP, GAP, COLUMN = "⇒", "\\\\", "quad", "gap", "&"
GAPS = (LINE_END, WIDE_GAP, GAP, COLUMN)
DOTS, PARTIAL, NABLA = "..", "∂", "∇"


def is_sign(node: Node | None, *texts: str) -> bool:
    return isinstance(node, Sign) and node.text in texts


def is_operand(node: Node | None) -> bool:
    return node is not None and not isinstance(node, Sign | Word | Sum | Aim | Range)


def round_bracket(*nodes: Node) -> Bracket:
    return Bracket(Pair.ROUND, nodes, at=nodes[0].at if nodes else NO_TOKEN)


def split(row: Iterable[Node], *signs: str) -> list[Row]:
    parts = [list[Node]()]
    for node in row:
        if is_sign(node, *signs):
            parts.append([])
        else:
            parts[-1].append(node)
    return list(map(tuple, parts))


def without(row: Iterable[Node], *signs: str) -> Row:
    return tuple(node for node in row if not is_sign(node, *signs))


def terms(row: Row) -> list[Row]:
    """Each with the sign before it."""
    starts = [0, *(at for at in range(1, len(row)) if is_sign(row[at], "+", "-") and is_operand(row[at - 1]))]
    return [row[start:end] for start, end in zip(starts, [*starts[1:], len(row)], strict=True)]


def with_rows(node: Node, change: Callable[[Row], Row]) -> Node:
    """The node with each row in it changed. What is raised or transposed is a row of one."""

    def alone(base: Node) -> Node:
        changed = change((base,))
        return changed[0] if len(changed) == 1 else round_bracket(*changed)

    match node:
        case Bracket():
            return replace(node, inside=change(node.inside))
        case Fraction():
            return replace(node, top=change(node.top), bottom=change(node.bottom))
        case Power():
            return replace(node, base=alone(node.base), exponent=change(node.exponent))
        case Transposed():
            return replace(node, base=alone(node.base))
        case Matrix():
            return replace(node, rows=tuple(tuple(map(change, cells)) for cells in node.rows))
        case Call():
            return replace(node, arguments=tuple(map(change, node.arguments)))
    return node


def rows_in(node: Node) -> tuple[Row, ...]:
    match node:
        case Bracket():
            return (node.inside,)
        case Fraction():
            return node.top, node.bottom
        case Power():
            return (node.base,), node.exponent
        case Transposed():
            return ((node.base,),)
        case Matrix():
            return tuple(cell for cells in node.rows for cell in cells)
        case Call():
            return node.arguments
    return ()


def mapped(row: Row, change: Callable[[Node], Node]) -> Row:
    """With every node changed, the innermost first."""
    return tuple(change(with_rows(node, lambda inner: mapped(inner, change))) for node in row)


def walk(*rows: Row) -> Iterator[Node]:
    for node in (node for row in rows for node in row):
        yield node
        yield from walk(*rows_in(node))


def names_in(*rows: Row) -> list[Name]:
    """Of values, and not of functions."""
    return [node for node in walk(*rows) if isinstance(node, Name)]


def only_name(row: Row) -> Name | None:
    return row[0] if len(row) == 1 and isinstance(row[0], Name) else None


def bare(node: Node) -> Node:
    """Without its transposes."""
    return bare(node.base) if isinstance(node, Transposed) else node
