"""Trees of expressions whose names have been looked up, and the functions that walk, change and build them.

A tree keeps an expression as its author wrote it. A derived polynomial is turned into the same kind of tree to be
printed. Trees are immutable, and are equal if they have the same structure.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from fractions import Fraction
from itertools import chain

from symsvd._checker.names import variant
from symsvd._checker.spaces import Member, Shape, Space
from symsvd._errors import Source, Span

# The span of a node that nobody typed.
NOWHERE = Span(Source("<derived>", ""), 0, 0)


def shadowable_name(name: str) -> str:
    """Make the internal name of a built-in function whose typed name a file may declare as something else."""
    return variant(name, "builtin")


def other_index(index: str) -> str:
    """Make another index on the same range, for where the first is taken."""
    return variant(index, "b")


# The index of the new points at which a model is evaluated. It is never printed.
NEW_INDEX = variant("at", "new")
# The function that `.*` calls.
ENTRYWISE_PRODUCT = shadowable_name("hadamard")


class Sense(StrEnum):
    """The operator of a relation."""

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
    """Any part of a tree. Its span is for error messages, and does not count when nodes are compared."""

    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


# A term of a sum after its sign, which is 1 or -1.
SignedTerm = tuple[int, Node]


@dataclass(frozen=True)
class Number(Node):
    """An exact number."""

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
    """A declared name at some indices, such as `w` or `K_ij`."""

    name: str
    indices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Call(Node):
    """A built-in or declared function with its arguments."""

    function: str
    arguments: tuple[Node, ...]
    # Which member of a family of functions it is.
    indices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Add(Node):
    """Terms that are added or subtracted. A negation has one term."""

    terms: tuple[SignedTerm, ...]


@dataclass(frozen=True)
class Product(Node):
    """Factors that are multiplied in order."""

    factors: tuple[Node, ...]


@dataclass(frozen=True)
class Quotient(Node):
    """A value divided by a scalar."""

    numerator: Node
    denominator: Node


@dataclass(frozen=True)
class Transpose(Node):
    """The transpose of a value."""

    base: Node


@dataclass(frozen=True)
class Power(Node):
    """A value raised to a fixed exponent."""

    base: Node
    exponent: Fraction


@dataclass(frozen=True)
class Sum(Node):
    """A sum over the whole range of an index."""

    index: str
    body: Node


@dataclass(frozen=True)
class RestrictedSum(Node):
    """A sum over `index != other`, or over all the pairs with `index < other`."""

    index: str
    body: Node
    other: str
    operator: Sense

    @property
    def bound(self) -> tuple[str, ...]:
        """Return the indices that the sum binds."""
        return (self.index, self.other) if self.operator is Sense.LESS else (self.index,)


@dataclass(frozen=True)
class Vector(Node):
    """Scalars, vectors or matrices, each below the one before."""

    items: tuple[Node, ...]


@dataclass(frozen=True)
class Component(Node):
    """One entry of a vector or a matrix, counted from 1, such as `w[2]` or `A[1,2]`."""

    base: Node
    position: int
    # For an entry of a matrix, whose row is `position`.
    column: int | None = None


@dataclass(frozen=True)
class Relation(Node):
    """An equation, an inequality, or a property of the left side."""

    left: Node
    right: Node
    operator: Sense = Sense.EQUAL
    # Whether an inequality between matrices is about all their entries. Otherwise `>` is about their diagonals.
    has_every_entry: bool = field(default=False, compare=False, repr=False, kw_only=True)

    @property
    def is_rising(self) -> bool:
        """Tell whether the right side is the larger."""
        return self.operator in (Sense.LESS, Sense.AT_MOST)

    @property
    def ordered(self) -> tuple[Node, Node]:
        """Return the sides, with the larger first."""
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
    """The letter L for the engine's Lagrangian or, for display, its derivative in `variable`."""

    variable: Node | None = None
    # Whether the letter gets a tilde, because the author has called the objective L.
    is_marked: bool = False


@dataclass(frozen=True)
class Verbatim(Node):
    """The checker's plain form of a value, shown where no other form reads back as that value."""

    written: str


class Ambiguity(Enum):
    """A question that only shapes can settle."""

    # The size of `I`, and that of a vector of ones.
    IDENTITY = auto()
    ONES = auto()
    # Whether angle brackets hold vectors or matrices.
    INNER_PRODUCT = auto()
    # A power written `**`, which on a matrix works entry by entry.
    NUMPY_POWER = auto()
    # Two whole numbers in brackets after their base: an entry of a matrix, or a vector that is multiplied.
    ENTRY = auto()
    # Single bars, which around anything but a scalar have several meanings.
    BARS = auto()
    # A factor that is joined to those before it by a dot, by NumPy's `*` or by a cross, and a factor that is a bare 1.
    DOTTED = auto()
    STARRED = auto()
    CROSSED = auto()
    BARE_ONE = auto()


@dataclass(frozen=True)
class Unsettled(Node):
    """A node whose meaning depends on shapes. None is left once they are inferred."""

    ambiguity: Ambiguity
    parts: tuple[Node, ...] = ()


ZERO = Number(Fraction(0))
UNITY = Number(Fraction(1))


# Walking


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call(_, parts) | Product(parts) | Vector(parts) | Unsettled(_, parts):
            return parts
        case Grid(rows):
            return tuple(chain.from_iterable(rows))
        case Add(terms):
            return tuple(term for _, term in terms)
        case Quotient(first, second) | Relation(first, second):
            return first, second
        case Transpose(child) | Power(child) | Component(child) | Sum(_, child) | RestrictedSum(_, child):
            return (child,)
    return ()


def walk(node: Node) -> Iterator[Node]:
    """Yield the node and all that is below it, with each parent before its children."""
    yield node
    for child in children(node):
        yield from walk(child)


def free_indices(node: Node) -> tuple[str, ...]:
    """Find the indices that no sum binds, in the order of their first appearance."""
    match node:
        case Name(_, indices):
            return _distinct(indices)
        case Index(name):
            return (name,)
        case Size(space):
            return tuple(sorted(member.name for member in space.members))
        case Sum(summed_index, body):
            return tuple(index for index in free_indices(body) if index != summed_index)
        case RestrictedSum(_, body, other):
            return tuple(index for index in _distinct((other,), free_indices(body)) if index not in node.bound)
        case Call(_, arguments, indices):
            return _distinct(indices, *map(free_indices, arguments))
    return _distinct(*map(free_indices, children(node)))


def _distinct(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain(*groups)))


# Changing


def mapped(node: Node, change: Callable[[Node], Node]) -> Node:
    """Return the node with `change` applied to each of its children. This does not go deeper by itself."""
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


def substituted(node: Node, names: dict[Name, Node], indices: dict[str, str]) -> Node:
    """Replace names by values, and rename free indices. A sum's index is renamed where it would capture another."""
    match node:
        case Name() if node in names:
            return names[node]
        case Name():
            return replace(node, indices=_renamed_indices(node.indices, indices))
        case Index():
            return replace(node, name=indices.get(node.name, node.name))
        case Size(space):
            return replace(node, space=_renamed_size(space, indices))
        case ZeroBlock((rows, cols)):
            return replace(node, shape=(_renamed_size(rows, indices), _renamed_size(cols, indices)))
        case Call():
            node = replace(node, indices=_renamed_indices(node.indices, indices))
        case Sum() | RestrictedSum():
            return _substituted_in_sum(node, names, indices)
    return mapped(node, lambda child: substituted(child, names, indices))


def _renamed_indices(indices: Iterable[str], renaming: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(renaming.get(index, index) for index in indices)


def _renamed_size(space: Space, renaming: Mapping[str, str]) -> Space:
    members = {member: Member(renaming.get(member.name, member.name), member.last) for member in space.members}
    return space.renamed(members)


def _substituted_in_sum(node: Sum | RestrictedSum, names: dict[Name, Node], indices: dict[str, str]) -> Node:
    bound = node.bound if isinstance(node, RestrictedSum) else (node.index,)
    # Inside the sum, a name at a bound index is not the name that was meant outside.
    inner_names = {name: value for name, value in names.items() if set(bound).isdisjoint(name.indices)}
    taken = {*indices.values(), *free_indices(node)}
    for value in inner_names.values():
        taken.update(free_indices(value))

    inner_indices = dict(indices)
    for index in bound:
        unused = index
        while unused in taken:
            unused = other_index(unused)
        inner_indices[index] = unused
        taken.add(unused)
    return replace(_with_renamed_limits(node, inner_indices), body=substituted(node.body, inner_names, inner_indices))


def _with_renamed_limits(node: Sum | RestrictedSum, renaming: Mapping[str, str]) -> Sum | RestrictedSum:
    """Rename the indices under a sum's sign, and leave its body as it is."""
    if isinstance(node, RestrictedSum):
        node = replace(node, other=renaming.get(node.other, node.other))
    return replace(node, index=renaming.get(node.index, node.index))


def swapped(node: Node, first: str, second: str) -> Node:
    """Put two indices in each other's places, also where a sum binds them."""
    swap = {first: second, second: first}
    match node:
        case Name() | Index() | Size() | ZeroBlock():
            return substituted(node, {}, swap)
        case Call():
            node = replace(node, indices=_renamed_indices(node.indices, swap))
        case Sum() | RestrictedSum():
            node = _with_renamed_limits(node, swap)
    return mapped(node, lambda child: swapped(child, first, second))


# Building


def factors_of(node: Node) -> tuple[Node, ...]:
    """Return the factors of a product. Any other node is one factor."""
    return node.factors if isinstance(node, Product) else (node,)


def times(*factors: Node) -> Node:
    """Multiply the factors, merging those that are products. No factors give 1, and one factor gives itself."""
    merged = tuple(chain.from_iterable(map(factors_of, factors)))
    if not merged:
        return UNITY
    return merged[0] if len(merged) == 1 else Product(merged)


def signed_terms(node: Node, sign: int = 1) -> list[SignedTerm]:
    """List the terms of `sign` times the node. Zero has none."""
    if isinstance(node, Add):
        return [(sign * term_sign, term) for term_sign, term in node.terms]
    return [] if node == ZERO else [(sign, node)]


def plus(terms: list[SignedTerm]) -> Node:
    """Add the terms. No terms give 0, and one positive term gives itself."""
    if not terms:
        return ZERO
    sign, first = terms[0]
    return first if len(terms) == 1 and sign > 0 else Add(tuple(terms))


def summed(indices: tuple[str, ...], body: Node) -> Node:
    """Sum the body over the indices, with the first outermost."""
    for index in reversed(indices):
        body = Sum(index, body)
    return body


def raised(node: Node, power: int) -> Node:
    return node if power == 1 else Power(node, Fraction(power))
