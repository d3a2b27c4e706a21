"""`grad`: the gradient of a scalar, by the chain rule through the functions in it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.definitions import closure
from symsvd._checker.members import renamed_letter
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.families import is_column, members_for
from symsvd._model.functions.base import Function
from symsvd._syntax.printer import PRODUCT, Piece, Printer, described
from symsvd._syntax.tree import Call, Name, Node, giving_way

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


class Grad(Function):
    """Its value takes a whole point, and so is `Evaluation`'s to find."""

    name, arity = giving_way("grad"), (2, 2)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        value, variable = arguments
        if isinstance(value, Name):
            return f"\\frac{{\\partial {printer.print(value)}}}{{\\partial {printer.print(variable)}}}", PRODUCT
        return f"\\nabla_{{{printer.print(variable)}}} {printer.bracketed(printer.print(value), '()')}", PRODUCT

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        from symsvd._model.gradients import full_gradient

        (node, name), scope = call.arguments, lowering.scope
        symbol = scope.symbols[name.name] if isinstance(name, Name) else None
        if not (
            isinstance(name, Name) and symbol and symbol.letter and symbol.definition is None and not symbol.is_new
        ):
            raise ProblemError(
                "a gradient is taken in a declared name, and not in a formula or a definition", name.span
            )
        scalar = lowering.lower(node)
        if not scalar.is_scalar:
            raise ProblemError(f"grad takes a scalar, but this is {described(scalar.shape)}", node.span)
        lowering.lower(name)
        members = members_for(scope, symbol, name.indices) or ()
        x = renamed_letter(symbol.letter, dict(zip(symbol.members, members, strict=True)))
        if len(set(members)) < len(members):
            raise ProblemError("a gradient is taken in a member whose indices differ", name.span)
        if hidden := _abstract_maps_that_follow(scope, scalar, symbol.letter):
            raise ProblemError(
                f"the feature map {hidden[0]} has no formula, and so no gradient in its points", name.span
            )
        whole = full_gradient(scope, scalar, x)
        stack = whole * polys.ones(whole.cols) if symbol.is_per_point else whole
        axes = scope.axes(name.indices)
        entry = lowering.indices.entry(stack.T if is_column(scope, symbol, axes) else stack, axes)
        return entry.T if axes and symbol.has_row_entries else entry


def _abstract_maps_that_follow(scope: Scope, scalar: Poly, x: Letter) -> list[str]:
    """Those whose points change with x. Their stacks are letters of their own, which hide that."""
    maps = filter(None, (scope.map_behind(own) for own in closure(scalar.letters()) if not own.definition))
    declared = ((own.function, scope.symbols[own.points]) for own in maps if own.points in scope.symbols)
    return sorted(name for name, points in declared if points.value and polys.reached([x], points.value.letters()))


GRAD: Grad = Grad()
