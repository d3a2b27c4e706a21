"""Builds the trees for notation that needs no name looked up: brackets, bars, matrices and powers.

`resolve.py` calls these functions once it has resolved the parts.
"""

from __future__ import annotations

from fractions import Fraction

from symsvd import _limits
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.kronecker import KRON
from symsvd._model.functions.matrices import ONES, ZEROS
from symsvd._model.functions.piecewise import ABS, MAX, ONE_NORM
from symsvd._model.functions.roots import NORM_FUNCTION, SQRT
from symsvd._syntax import tree
from symsvd._syntax.raw import Enclosure
from symsvd._syntax.tree import Ambiguity, Call, Node, Unsettled


def enclosed(enclosure: Enclosure, parts: tuple[Node, ...], span: Span) -> Node:
    """Build what a pair of brackets or bars, a fraction or a radical means around these parts."""
    match enclosure:
        case Enclosure.KRONECKER:
            return Call(KRON.name, parts, span=span)
        case Enclosure.FRACTION:
            return tree.Quotient(parts[0], parts[1], span=span)
        case Enclosure.RADICAL:
            return Call(SQRT.name, parts, span=span)
        case Enclosure.BARS:
            return Call(NORM_FUNCTION.name, parts, span=span)
        case Enclosure.BARS_OF_TWO:
            return Call(NORM_FUNCTION.name, (*parts, tree.Number(Fraction(2))), span=span)
        case Enclosure.BARS_OF_ONE:
            return Call(ONE_NORM.name, (*parts, tree.Number(Fraction(1))), span=span)
        case Enclosure.SINGLE_BARS:
            return Unsettled(Ambiguity.BARS, (Call(ABS.name, parts, span=span),), span=span)
        case Enclosure.POSITIVE_PART:
            return Call(MAX.name, (tree.ZERO, *parts), span=span)
        case Enclosure.ANGLES if len(parts) != 2:
            raise ProblemError("an inner product has two sides, with a comma between them", span)
        case Enclosure.ANGLES:
            return Unsettled(Ambiguity.INNER_PRODUCT, parts, span=span)
        case Enclosure.ROUND | Enclosure.BRACES if len(parts) > 1:
            raise ProblemError("a list of components takes square brackets: [a, b]", span)
    return tree.Vector(parts, span=span) if len(parts) > 1 else parts[0]


def matrix(rows: list[list[Node]], span: Span) -> Node:
    """Build a matrix that is written out. One column is a vector, and one cell is just that cell."""
    if len({len(row) for row in rows}) > 1:
        raise ProblemError("the rows of this matrix differ in length", span)
    if len(rows[0]) > 1:
        return tree.Grid(tuple(map(tuple, rows)), span=span)
    if len(rows) > 1:
        return tree.Vector(tuple(row[0] for row in rows), span=span)
    return rows[0][0]


def filled(is_ones: bool, sizes: list[tree.Size], span: Span) -> Node:
    """Build a bold 1, or a 1 or a 0 with its sizes below."""
    if not is_ones:
        return Call(ZEROS.name, tuple(sizes), span=span)
    if not sizes:
        return Unsettled(Ambiguity.ONES, span=span)
    vectors = [Call(ONES.name, (size,), span=span) for size in sizes]
    if len(vectors) == 1:
        return vectors[0]
    return tree.Product((vectors[0], tree.Transpose(vectors[1], span=span)), span=span)


def number(written: str, span: Span) -> Node:
    """Build a number from its digits, which may end in a power of ten as in `1e-3`."""
    _, _, power_of_ten = written.lower().partition("e")
    if power_of_ten and abs(int(power_of_ten)) > _limits.DIGITS:
        raise PastLimit(f"a number passes the limit of {_limits.DIGITS} digits", span)
    return tree.Number(Fraction(written), span=span)


def power(base: Node, exponent: Node, exponent_span: Span, span: Span) -> Node:
    """Build a power, whose exponent must be a whole number or a half. The power -1 is the inverse."""
    value = _constant_value(exponent)
    if value is None or value.denominator > 2:
        raise ProblemError("an exponent is a whole number or a half", exponent_span)
    if abs(value) > _limits.EXPONENT:
        raise PastLimit(f"the exponent passes the limit of {_limits.EXPONENT}", exponent_span)
    return Call(INV.name, (base,), span=span) if value == -1 else tree.Power(base, value, span=span)


def _constant_value(node: Node) -> Fraction | None:
    """Evaluate a number, with any signs and divisions by numbers. Return None for any other tree."""
    match node:
        case tree.Number(value):
            return value
        case tree.Add(((sign, term),)):
            unsigned = _constant_value(term)
            return None if unsigned is None else sign * unsigned
        case tree.Quotient(numerator, tree.Number(divisor)) if divisor:
            dividend = _constant_value(numerator)
            return None if dividend is None else dividend / divisor
    return None
