"""Small questions about trees."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from symsvd._paper.notation.phrases import BUILT_IN, Sized
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.tree import Add, Call, Name, Node, Product, Quotient, Transpose


def uses_in(*nodes: Node) -> list[Name]:
    return [own for node in nodes for own in tree.walk(node) if isinstance(own, Name)]


def values_in(*nodes: Node) -> list[str]:
    return list(dict.fromkeys(own.name for own in uses_in(*nodes)))


def applications_in(*nodes: Node) -> list[Call]:
    return [own for node in nodes for own in tree.walk(node) if isinstance(own, Call)]


def functions_in(*nodes: Node) -> list[str]:
    return list(dict.fromkeys(own.function for own in applications_in(*nodes)))


def changed(node: Node, change: Callable[[Node], Node | None]) -> Node:
    """From the top down. Where `change` gives None, the node's children are changed."""
    return change(node) or tree.mapped(node, lambda child: changed(child, change))


def head_of(node: Node | Unreadable) -> Name | None:
    """`J`, of `J` and of `J(w, b)`."""
    if isinstance(node, Call) and all(isinstance(own, Name) for own in node.arguments):
        return None if node.function in BUILT_IN else Name(node.function, node.indices)
    return node if isinstance(node, Name) else None


def transposed(node: Node) -> Node:
    return node.base if isinstance(node, Transpose) else Transpose(node)


def untransposed(node: Node) -> Node:
    return untransposed(node.base) if isinstance(node, Transpose) else node


def factors_of(node: Node) -> list[Node]:
    return [own for part in node.factors for own in factors_of(part)] if isinstance(node, Product) else [node]


def opened_terms(node: Node, sign: int = 1) -> list[tuple[int, Node]]:
    """Its terms with their signs, where a bracket that is a whole term is opened."""
    terms = tree.signed_terms(node, sign)
    return [own for outer, term in terms for own in opened_terms(term, outer)] if isinstance(node, Add) else terms


def summands(node: Node) -> list[Node]:
    """Its terms without their signs and sums. A product with one bracket is multiplied out."""
    match node:
        case Add(terms):
            return [own for _, term in terms for own in summands(term)]
        case tree.Sum(_, body) | tree.RestrictedSum(_, body) | Quotient(body):
            return summands(body)
        case Product(factors):
            parts = [summands(own) for own in factors]
            if sum(len(own) > 1 for own in parts) < 2:
                return [tree.times(*own) for own in itertools.product(*parts)]
    return [node]


def is_numeric(node: Node | Unreadable) -> bool:
    """Whether it is written in numbers alone."""
    return isinstance(node, Node) and not any(isinstance(own, Name | Call | Sized) for own in tree.walk(node))
