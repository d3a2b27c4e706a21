"""Writes the parts of an inequality's certificate so that a reader sees their signs: a square stays a square.

A part is a product of pieces, each of a known sign. `_checker/order.py` defines the kinds of piece.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from symsvd._checker.algebra import Poly, identity, total
from symsvd._checker.order import Known, Pairing, Signed, Square, Summand, Total, polys_in, value_of
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT
from symsvd._model.functions.matrices import TRACE
from symsvd._model.functions.roots import NORM_FUNCTION
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Node


def summands_tree(printer: CheckedPrinter, abbreviate: Callable[[Poly], Poly], parts: Sequence[Summand]) -> Node | None:
    """Write the sum of the parts. Return None if there are none, or if the tree would not read back as their sum."""
    if not parts:
        return None
    writer = _PartWriter(printer, abbreviate)
    written = tree.plus([(1, writer.part(part)) for part in parts])
    values = [value_of(part) for part in parts]
    return written if printer.reads_back_as(written, total(values[0].shape, values)) else None


class _PartWriter:
    """Writes parts as trees. `abbreviate` puts names, such as those of kernels, into each polynomial."""

    def __init__(self, printer: CheckedPrinter, abbreviate: Callable[[Poly], Poly]) -> None:
        self._printer = printer
        self._abbreviate = abbreviate

    def part(self, part: Summand) -> Node:
        """Write a part as a product. The scalars whose signs need no fact are multiplied out, and come first."""
        value = value_of(part)
        if polys.scalar_multiple(value) is not None and not value.is_scalar:
            return self._formula(value)
        groups = _scalar_groups(part)
        plain_groups = [group for group in groups if _is_plain_scalar(group)]
        other_groups = [group for group in groups if not _is_plain_scalar(group)]
        coefficient = value_of(tuple(piece for group in plain_groups for piece in group))
        factors = self._factors(Known(coefficient))
        for group in other_groups:
            group_factors = self._group_factors(group)
            needs_brackets = len(group_factors) > 1 and len(other_groups) > 1
            factors += [tree.Product(tuple(group_factors))] if needs_brackets else group_factors
        return tree.Product(tuple(factors)) if len(factors) > 1 else tree.times(*factors)

    def _group_factors(self, group: Summand) -> list[Node]:
        """Write the pieces of a group. If a basis vector among them picks an entry, write that entry instead."""
        if len(group) > 1 and any(UNIT.among(poly.letters()) for poly in polys_in(group)):
            return [self._formula(value_of(group))]
        return [factor for piece in group for factor in self._factors(piece)]

    def _factors(self, piece: Signed) -> list[Node]:
        """Write a piece as factors. The identity has none."""
        match piece:
            case Total(summand, members):
                return [tree.summed(tuple(member.name for member in members), self._formula(summand.poly))]
            case Known(poly):
                return [] if poly == identity(poly.rows) else [self._formula(poly)]
            case Pairing():
                return [self._pairing(piece)]
            case Square():
                return self._square_factors(piece)

    def _pairing(self, pairing: Pairing) -> Node:
        """Write `tr(left' right)`, as a squared norm if it is one."""
        left, right = pairing
        transposed: Signed
        if isinstance(left, Square):
            if not self._factors(left.weight) and not self._factors(right):
                return self._squared_norm(left.root)
            transposed = left._replace(weight=Known(left.weight.poly.T))
        else:
            transposed = Known(left.poly.T)
        return Call(TRACE.name, (tree.times(*self._factors(transposed), *self._factors(right)),))

    def _square_factors(self, square: Square) -> list[Node]:
        """Write the square `R' W R`, as a squared norm if it is one. R is its `root`, and W its `weight`."""
        root = square.root
        weight = self._factors(square.weight)
        if root == identity(root.rows):
            return weight
        if root.cols == ONE and not weight:
            return [self._squared_norm(root)]
        written_root = self._formula(root)
        transposed_root = tree.Transpose(written_root) if len(root.terms) > 1 else self._formula(root.T)
        return [transposed_root, *weight, written_root]

    def _squared_norm(self, value: Poly) -> Node:
        """Write `||value||^2`, or `value^2` for a scalar."""
        written = self._formula(value)
        return tree.raised(written if value.is_scalar else Call(NORM_FUNCTION.name, (written,)), 2)

    def _formula(self, poly: Poly) -> Node:
        return self._printer.matrix(polys.plus_first(self._abbreviate(poly)))


def _scalar_groups(part: Summand) -> list[Summand]:
    """Cut a part after each run of pieces whose product is a scalar: `c, a', b, M` into `c`, `a' b` and `M`."""
    groups: list[Summand] = []
    for piece in part:
        if groups and not value_of(groups[-1]).is_scalar:
            groups[-1] = (*groups[-1], piece)
        else:
            groups.append((piece,))
    return groups


def _is_plain_scalar(group: Summand) -> bool:
    """Tell whether a group is a scalar whose sign is known without a square or a cited fact."""
    return all(isinstance(piece, Known) and not piece.fact for piece in group) and value_of(group).is_scalar
