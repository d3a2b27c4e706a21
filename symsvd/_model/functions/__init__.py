"""The built-in functions, one class each. To add one, write its class and list it here."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from symsvd._checker.algebra import Letter, Poly, product
from symsvd._checker.members import opened, summed_over
from symsvd._model import polynomials as polys
from symsvd._model.functions import (
    assembly,
    calculus,
    elementwise,
    entries,
    inverses,
    kronecker,
    matrices,
    piecewise,
    products,
    roots,
)
from symsvd._model.functions.base import Function

if TYPE_CHECKING:
    from symsvd._model.scope import Scope

# A proof takes their laws in this order.
FUNCTIONS: dict[str, Function] = {
    function.name: function
    for function in (
        *(matrices.TRACE, inverses.INV, inverses.PINV, matrices.DIAG, matrices.ONES, matrices.EYE, matrices.ZEROS),
        *(roots.SQRT, roots.LENGTH, roots.NORMALIZE, matrices.ROW, matrices.COL, entries.UNIT, entries.STACK),
        entries.SUM_OVER_MEMBERS,
        *(assembly.COMPONENT, assembly.BLOCK, assembly.CONCAT, kronecker.KRON, kronecker.VEC),
        *(products.HADAMARD, products.DIAGONAL_OF, inverses.LOGDET, calculus.GRAD),
        *(elementwise.EXP, elementwise.SIN, elementwise.COS, elementwise.TANH, elementwise.RELU, elementwise.ELU),
        *(piecewise.ABS, piecewise.ONE_NORM, piecewise.MAX, piecewise.MIN),
    )
}
BUILTINS = {name: function for name, function in FUNCTIONS.items() if function.can_be_typed}


def function_of(x: Letter) -> Function:
    assert x.definition
    return FUNCTIONS[x.definition.function]


def rebuilt(scope: Scope, poly: Poly, change: Callable[[Poly], Poly]) -> Poly:
    """The polynomial changed, and likewise the arguments of the functions in it."""
    done: dict[Letter, Poly | None] = {}

    def new_value(x: Letter) -> Poly | None:
        if x.is_sum and x not in done:
            [(over, body)] = opened(product(x))
            done[x] = summed_over(changed(body), over)
        if x not in done:
            arguments = x.arguments if entries.STACK.gave(x) else tuple(map(changed, x.arguments))
            done[x] = function_of(x).of(scope, *arguments) if arguments != x.arguments else None
        return done[x]

    def changed(own: Poly) -> Poly:
        values = {x: value for x in sorted(own.letters()) if (value := new_value(x)) is not None}
        return change(polys.substitute(own, values, lambda divisor: inverses.INV.of(scope, divisor)))

    return changed(poly)
