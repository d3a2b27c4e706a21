"""The function `grad`. This file checks a call of it, and `gradients.py` has the chain rule."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter
from symsvd._checker.members import renamed_letter
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.families import is_column, members_for
from symsvd._model.functions.base import Arity, Function
from symsvd._model.symbols import Symbol
from symsvd._syntax.printer import PRODUCT, Piece, Printer, describe_shape
from symsvd._syntax.tree import Call, Name, Node, shadowable_name

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope


class Grad(Function):
    """The gradient of a scalar in a declared name, or in one entry of it.

    It has no `value`: that takes a whole point, and so the evaluator of trees finds it.
    """

    name = shadowable_name("grad")
    arity = Arity.exactly(2)

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        """Lower `grad(f, w)`: take the gradient in the whole stack of w, and pick the entry at any indices of w."""
        scope = lowering.scope
        function, name = call.arguments
        if not (isinstance(name, Name) and _is_independent(scope.symbols[name.name])):
            cause = "a gradient is taken in a declared name, and not in a formula or a definition"
            raise ProblemError(cause, name.span)
        scalar = lowering.lower(function)
        if not scalar.is_scalar:
            raise ProblemError(f"grad takes a scalar, but this is {describe_shape(scalar.shape)}", function.span)
        # Lowering the name checks its indices.
        lowering.lower(name)
        symbol = scope.symbols[name.name]
        variable = _letter_at_members(scope, symbol, name)
        if maps := _abstract_maps_depending_on(scope, scalar, variable):
            raise ProblemError(f"the feature map {maps[0]} has no formula, and so no gradient in its points", name.span)
        stack = lowering.gradient(scalar, variable)
        if symbol.is_per_point:
            stack = stack * polys.ones(stack.cols)
        axes = scope.axes(name.indices)
        entry = lowering.indices.entry(stack.T if is_column(scope, symbol, axes) else stack, axes)
        return entry.T if axes and symbol.has_row_entries else entry

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        function, variable = arguments
        if isinstance(function, Name):
            return f"\\frac{{\\partial {printer.print(function)}}}{{\\partial {printer.print(variable)}}}", PRODUCT
        return f"\\nabla_{{{printer.print(variable)}}} {printer.bracketed(printer.print(function), '()')}", PRODUCT


def _is_independent(symbol: Symbol) -> bool:
    """Tell whether the symbol is a declared value, which can vary by itself."""
    return symbol.letter is not None and symbol.definition is None and not symbol.is_new


def _letter_at_members(scope: Scope, symbol: Symbol, name: Name) -> Letter:
    """Return the symbol's letter for the members that this use of it names."""
    assert symbol.letter
    members = members_for(scope, symbol, name.indices) or ()
    if len(set(members)) < len(members):
        raise ProblemError("a gradient is taken in a member whose indices differ", name.span)
    return renamed_letter(symbol.letter, dict(zip(symbol.members, members, strict=True)))


def _abstract_maps_depending_on(scope: Scope, scalar: Poly, variable: Letter) -> list[str]:
    """Name the scalar's abstract maps whose points change with the variable.

    A stack such as Phi is one letter with no definition, so its dependence on x does not show in the polynomial.
    """
    names = []
    for letter in closure(scalar.letters()):
        # A map that is given by a formula has a definition, through which the chain rule goes.
        map_at = None if letter.definition else scope.map_behind(letter)
        if map_at is None or map_at.points not in scope.symbols:
            continue
        points = scope.symbols[map_at.points].value
        if points and polys.dependencies_among([variable], points.letters()):
            names.append(map_at.function)
    return sorted(names)


GRAD: Grad = Grad()
