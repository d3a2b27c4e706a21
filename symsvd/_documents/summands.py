"""The parts of an inequality's certificate as trees, with each square left as a square."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from symsvd._checker.algebra import Poly, identity, total
from symsvd._checker.order import Known, Pairing, Signed, Square, Summand, Total, polys_in, value_of
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT
from symsvd._model.functions.matrices import TRACE
from symsvd._model.functions.roots import LENGTH
from symsvd._printing.checked_printer import Raising
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Node


def summands_tree(raising: Raising, named: Callable[[Poly], Poly], parts: Sequence[Summand]) -> Node | None:
    """None if the tree would not read back as their sum."""

    def value(poly: Poly) -> Node:
        return raising.matrix(polys.plus_first(named(poly)))

    def factors(piece: Signed) -> list[Node]:
        match piece:
            case Total(summand, over):
                return [tree.summed(tuple(own.name for own in over), value(summand.poly))]
            case Known(poly):
                return [] if poly == identity(poly.rows) else [value(poly)]
            case Pairing(Square(root, weight), closing) if not factors(weight) and not factors(closing):
                return [squared(root)]
            case Pairing(left, right):
                flipped = (
                    left._replace(weight=Known(left.weight.poly.T)) if isinstance(left, Square) else Known(left.poly.T)
                )
                first = factors(flipped)
                return [Call(TRACE.name, (tree.times(*first, *factors(right)),))]
            case Square(root, weight) if root == identity(root.rows):
                return factors(weight)
            case Square(root, weight) if root.cols == ONE and not factors(weight):
                return [squared(root)]
        assert isinstance(piece, Square)
        is_a_sum = len(piece.root.terms) > 1
        return [
            tree.Transpose(value(piece.root)) if is_a_sum else value(piece.root.T),
            *factors(piece.weight),
            value(piece.root),
        ]

    def squared(root: Poly) -> Node:
        return tree.raised(value(root) if root.is_scalar else Call(LENGTH.name, (value(root),)), 2)

    def product_tree(part: Summand) -> Node:
        groups = _closed_groups(part)
        plain = [
            own for own in groups if all(isinstance(p, Known) and not p.fact for p in own) and value_of(own).is_scalar
        ]
        nodes = factors(Known(value_of(tuple(piece for own in plain for piece in own))))
        for group in (own for own in groups if own not in plain):
            picks_entry = any(UNIT.among(poly.letters()) for poly in polys_in(group)) and group[1:]
            own = [value(value_of(group))] if picks_entry else [node for piece in group for node in factors(piece)]
            nodes += [tree.Product(tuple(own))] if own[1:] and groups[len(plain) + 1 :] else own
        whole = value_of(part)
        if polys.scalar_multiple(whole) is not None and not whole.is_scalar:
            return value(whole)
        return tree.Product(tuple(nodes)) if nodes[1:] else tree.times(*nodes)

    written = tree.plus([(1, product_tree(part)) for part in parts])
    return written if parts and raising.means(written, total(value_of(parts[0]).shape, map(value_of, parts))) else None


def _closed_groups(part: Summand) -> list[Summand]:
    """The part, cut after each run of pieces whose product is a scalar."""
    groups: list[Summand] = []
    for piece in part:
        is_open = groups and not value_of(groups[-1]).is_scalar
        groups[len(groups) - bool(is_open) :] = [(*groups[-1], piece) if is_open else (piece,)]
    return groups
