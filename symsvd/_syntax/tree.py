"""Expressions as their author wrote them. Derived expressions are raised to the same trees for printing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from fractions import Fraction

from symsvd._checker.names import variant
from symsvd._checker.spaces import Member, Shape, Space
from symsvd._errors import Source, Span

NOWHERE = Span(Source("<derived>", ""), 0, 0)


def giving_way(name: str) -> str:
    """The name of a built-in function that a file may also declare for something of its own."""
    return variant(name, "builtin")


def other_index(index: str) -> str:
    """An index on the same range, for where the first is taken."""
    return variant(index, "b")


# The index of the new points at which a model is evaluated. It is never printed.
NEW_INDEX = variant("at", "new")


ENTRYWISE_PRODUCT = giving_way("hadamard")


class Sense(StrEnum):
    EQUAL = "="
    UNEQUAL = "!="
    GREATER = ">"
    LESS = "<"
    AT_LEAST = ">="
    AT_MOST = "<="
    INVERTIBLE = "invertible"
    SEMIDEFINITE = "positive semidefinite"
    DEFINITE = "positive definite"


ENTRYWISE = (Sense.GREATER, Sense.LESS, Sense.AT_LEAST, Sense.AT_MOST)
DEFINITENESS = (Sense.SEMIDEFINITE, Sense.DEFINITE)
INEQUALITIES = (*ENTRYWISE, *DEFINITENESS)
# These are said of the left side, with "is".
PROPERTIES = (Sense.INVERTIBLE, *DEFINITENESS)


@dataclass(frozen=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(Node):
    value: Fraction


@dataclass(frozen=True)
class Size(Node):
    """A size, as a number or as the argument of `ones`, `eye` and `zeros`."""

    space: Space


@dataclass(frozen=True)
class Index(Node):
    """An index, as the second argument of `row` and `col`."""

    name: str


@dataclass(frozen=True)
class Name(Node):
    name: str
    indices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple[Node, ...]
    # Which member of a family of functions it is.
    indices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Add(Node):
    """Terms with their signs, 1 or -1. A negation is a sum of one term."""

    terms: tuple[tuple[int, Node], ...]


@dataclass(frozen=True)
class Product(Node):
    factors: tuple[Node, ...]


@dataclass(frozen=True)
class Quotient(Node):
    numerator: Node
    denominator: Node


@dataclass(frozen=True)
class Transpose(Node):
    base: Node


@dataclass(frozen=True)
class Power(Node):
    base: Node
    exponent: Fraction


@dataclass(frozen=True)
class Sum(Node):
    index: str
    body: Node


@dataclass(frozen=True)
class RestrictedSum(Node):
    """Over `index != other`; or over `index < other`, which binds both."""

    index: str
    body: Node
    other: str
    operator: Sense

    @property
    def bound(self) -> tuple[str, ...]:
        return (self.index, self.other) if self.operator is Sense.LESS else (self.index,)


@dataclass(frozen=True)
class Vector(Node):
    """Scalars, vectors or matrices, each below the one before."""

    items: tuple[Node, ...]


@dataclass(frozen=True)
class Component(Node):
    base: Node
    position: int
    # For an entry of a matrix.
    column: int | None = None


@dataclass(frozen=True)
class Relation(Node):
    left: Node
    right: Node
    operator: Sense = Sense.EQUAL
    # Without this, `>` between matrices is about their diagonals.
    has_every_entry: bool = field(default=False, compare=False, repr=False, kw_only=True)

    @property
    def is_rising(self) -> bool:
        return self.operator in (Sense.LESS, Sense.AT_MOST)

    @property
    def ordered(self) -> tuple[Node, Node]:
        """The sides, with the larger first."""
        return (self.right, self.left) if self.is_rising else (self.left, self.right)


@dataclass(frozen=True)
class Grid(Node):
    """A matrix written out in entries or blocks."""

    rows: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class ZeroBlock(Node):
    """A 0 in a matrix, with the shape that fits there."""

    shape: Shape


@dataclass(frozen=True)
class Lagrangian(Node):
    """The engine's Lagrangian or, for display, its derivative in `variable`."""

    variable: Node | None = None
    # Whether the author has given its letter to the objective.
    is_marked: bool = False


@dataclass(frozen=True)
class Verbatim(Node):
    """The checker's plain form of a value, shown where no other form reads back as that value."""

    written: str


class Doubt(Enum):
    IDENTITY = auto()
    ONES = auto()
    INNER_PRODUCT = auto()
    # A power written `**`, and two whole numbers in brackets after their base.
    NUMPY_POWER = auto()
    ENTRY = auto()
    # Single bars, which around anything but a scalar have several meanings.
    BARS = auto()
    # These stand for a factor, by how it is joined to those before: by a dot, NumPy's `*` or a cross, or as a bare 1.
    DOTTED = auto()
    STARRED = auto()
    CROSSED = auto()
    BARE_ONE = auto()


@dataclass(frozen=True)
class Unsettled(Node):
    """What only shapes can give a meaning. None is left once they are inferred."""

    doubt: Doubt
    parts: tuple[Node, ...] = ()


ZERO = Number(Fraction(0))


def mapped(node: Node, change: Callable[[Node], Node]) -> Node:
    """The node with each of its children changed."""
    match node:
        case Call():
            return replace(node, arguments=tuple(map(change, node.arguments)))
        case Add():
            return replace(node, terms=tuple((sign, change(term)) for sign, term in node.terms))
        case Product():
            return replace(node, factors=tuple(map(change, node.factors)))
        case Vector():
            return replace(node, items=tuple(map(change, node.items)))
        case Unsettled():
            return replace(node, parts=tuple(map(change, node.parts)))
        case Grid():
            return replace(node, rows=tuple(tuple(map(change, row)) for row in node.rows))
        case Quotient():
            return replace(node, numerator=change(node.numerator), denominator=change(node.denominator))
        case Transpose() | Power() | Component():
            return replace(node, base=change(node.base))
        case Sum() | RestrictedSum():
            return replace(node, body=change(node.body))
        case Relation():
            return replace(node, left=change(node.left), right=change(node.right))
    return node


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call(_, parts) | Product(parts) | Vector(parts) | Unsettled(_, parts):
            return parts
        case Grid(rows):
            return tuple(cell for row in rows for cell in row)
        case Add(terms):
            return tuple(term for _, term in terms)
        case Quotient(first, second) | Relation(first, second):
            return first, second
        case Transpose(child) | Power(child) | Component(child) | Sum(_, child) | RestrictedSum(_, child):
            return (child,)
    return ()


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def free_indices(node: Node) -> tuple[str, ...]:
    """The indices that no sum binds, in the order of their first appearance."""
    match node:
        case Name(_, indices):
            return tuple(dict.fromkeys(indices))
        case Index(name):
            return (name,)
        case Sum(index, body):
            return tuple(i for i in free_indices(body) if i != index)
        case RestrictedSum(_, body, other):
            return tuple(i for i in dict.fromkeys((other, *free_indices(body))) if i not in node.bound)
        case Size(space):
            return tuple(sorted(member.name for member in space.members))
        case Call(_, arguments, indices):
            return tuple(dict.fromkeys((*indices, *(i for own in arguments for i in free_indices(own)))))
    return tuple(dict.fromkeys(i for child in children(node) for i in free_indices(child)))


def substituted(node: Node, names: dict[Name, Node], indices: dict[str, str]) -> Node:
    """The node with names and free indices replaced. A sum's index steps aside where it would capture."""
    match node:
        case Name() if node in names:
            return names[node]
        case Name():
            return replace(node, indices=tuple(indices.get(i, i) for i in node.indices))
        case Index():
            return replace(node, name=indices.get(node.name, node.name))
        case Size(space):
            return replace(node, space=_renamed_size(space, indices))
        case ZeroBlock((rows, cols)):
            return replace(node, shape=(_renamed_size(rows, indices), _renamed_size(cols, indices)))
        case Call():
            node = replace(node, indices=tuple(indices.get(i, i) for i in node.indices))
        case Sum() | RestrictedSum():
            return _substituted_in_sum(node, names, indices)
    return mapped(node, lambda child: substituted(child, names, indices))


def _renamed_size(space: Space, indices: Mapping[str, str]) -> Space:
    renaming = {own: Member(indices.get(own.name, own.name), own.last) for own in space.members}
    return space.renamed(renaming)


def _substituted_in_sum(node: Sum | RestrictedSum, names: dict[Name, Node], indices: dict[str, str]) -> Node:
    bound = node.bound if isinstance(node, RestrictedSum) else (node.index,)
    inner = {name: value for name, value in names.items() if set(bound).isdisjoint(name.indices)}
    taken = {*indices.values(), *free_indices(node), *(i for value in inner.values() for i in free_indices(value))}
    indices = dict(indices)
    for index in bound:
        indices[index] = index
        while indices[index] in taken:
            indices[index] = other_index(indices[index])
        taken.add(indices[index])
    if isinstance(node, RestrictedSum):
        node = replace(node, other=indices.get(node.other, node.other))
    return replace(node, index=indices[node.index], body=substituted(node.body, inner, indices))


def swapped(node: Node, first: str, second: str) -> Node:
    """With two indices in each other's places, in sums too."""
    names = {first: second, second: first}
    match node:
        case Name() | Index() | Size() | ZeroBlock():
            return substituted(node, {}, names)
        case Call():
            node = replace(node, indices=tuple(names.get(i, i) for i in node.indices))
        case Sum():
            node = replace(node, index=names.get(node.index, node.index))
        case RestrictedSum():
            node = replace(node, index=names.get(node.index, node.index), other=names.get(node.other, node.other))
    return mapped(node, lambda child: swapped(child, first, second))


def times(*factors: Node) -> Node:
    flat = [part for f in factors for part in (f.factors if isinstance(f, Product) else (f,))]
    return Number(Fraction(1)) if not flat else flat[0] if len(flat) == 1 else Product(tuple(flat))


def summed(indices: tuple[str, ...], body: Node) -> Node:
    return Sum(indices[0], summed(indices[1:], body)) if indices else body


def raised(node: Node, power: int) -> Node:
    return node if power == 1 else Power(node, Fraction(power))


def signed_terms(node: Node, sign: int = 1) -> list[tuple[int, Node]]:
    """The terms of `sign` times the node."""
    terms = node.terms if isinstance(node, Add) else () if node == ZERO else ((1, node),)
    return [(sign * own, term) for own, term in terms]


def plus(terms: list[tuple[int, Node]]) -> Node:
    if not terms:
        return Number(Fraction(0))
    return terms[0][1] if len(terms) == 1 and terms[0][0] > 0 else Add(tuple(terms))
