"""The errors for operands whose shapes do not fit, each with the likeliest remedy."""

from __future__ import annotations

from symsvd._checker.algebra import Poly
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._syntax import tree
from symsvd._syntax.printer import describe_shape, text
from symsvd._syntax.tree import Call, Name, Node, free_indices


def not_square(node: Node, value: Poly, use: str, hint: str = "") -> ProblemError:
    """Make the error for a value that `use`, such as "an inverse", cannot be taken of."""
    cause = f"{use} needs a scalar or a square matrix, but {text(node)} is {describe_shape(value.shape)}"
    return ProblemError(cause + hint, node.span)


def shapes_differ(verb: str, first: Node, left: Poly, second: Node, right: Poly) -> ProblemError:
    """Make the error for two values that cannot be added or compared."""
    cause = (
        f"cannot {verb} {text(first)}, {describe_shape(left.shape)}, and {text(second)}, {describe_shape(right.shape)}"
    )
    if left.is_scalar or right.is_scalar:
        rows, cols = right.shape if left.is_scalar else left.shape
        if rows != ONE:
            factor = f"eye({rows})" if rows == cols else f"ones({rows})"
            cause += f" (is a factor {factor} or an index missing?)"
    return ProblemError(cause, second.span)


def cannot_multiply(first: Node, left: Poly, second: Node, right: Poly) -> ProblemError:
    """Make the error for the factor `second`. `left` is the product before it, whose last matrix is `first`."""
    span = first.span._replace(end=max(first.span.end, second.span.end))
    if isinstance(first, tree.Transpose) and left.rows == right.cols == ONE:
        return ProblemError(_why_no_inner_product(first.base, left, second, right), span)
    cause = (
        f"what stands before {text(second)} is {describe_shape(left.shape)}, and it is {describe_shape(right.shape)}"
    )
    if left.rows == right.rows or left.cols == right.cols:
        cause += " (is a transpose missing, as in w'v?)"
    return ProblemError(f"cannot multiply: {cause}", span)


def _why_no_inner_product(first: Node, row: Poly, second: Node, column: Poly) -> str:
    first_size = row.cols.written
    second_size = column.rows.written
    cause = f"{text(first)} is in R^{first_size} and {text(second)} is in R^{second_size}: they have no inner product"
    are_points = isinstance(first, Call | Name) and isinstance(second, Call | Name) and free_indices(second)
    if are_points:
        cause += (
            ". Like the rows and the columns of a matrix, they live in different spaces. "
            f"A map C in R^({first_size} x {second_size}) would join them: "
            f"take C' {text(first)} for the first, or C {text(second)} for the second"
        )
    return cause
