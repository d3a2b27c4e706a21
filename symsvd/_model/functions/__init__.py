"""The built-in functions, one class each.

In go the polynomials of a call's arguments, and out comes that of its value. A value that is no polynomial is a new
letter, which carries its definition. Each class also gives its function's laws, derivative, exact value, LaTeX and
array code. Read `base.py` first. To add a function, write its class and list it here.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Letter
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

# All the functions, by name. A proof takes their laws in this order.
FUNCTIONS: dict[str, Function] = {
    function.name: function
    for function in (
        *(matrices.TRACE, inverses.INV, inverses.PINV, products.DIAG, matrices.ONES, matrices.EYE, matrices.ZEROS),
        *(roots.SQRT, roots.NORM_FUNCTION, roots.NORMALIZE, matrices.ROW, matrices.COL, entries.UNIT, entries.STACK),
        entries.SUM_OVER_MEMBERS,
        *(assembly.COMPONENT, assembly.BLOCK, assembly.CONCAT, kronecker.KRON, kronecker.VEC),
        *(products.HADAMARD, products.DIAGONAL_OF, inverses.LOGDET, calculus.GRAD),
        *(elementwise.EXP, elementwise.SIN, elementwise.COS, elementwise.TANH, elementwise.RELU, elementwise.ELU),
        *(piecewise.ABS, piecewise.ONE_NORM, piecewise.MAX, piecewise.MIN),
    )
}
# Those that an author can write.
BUILTINS = {name: function for name, function in FUNCTIONS.items() if function.can_be_typed}


def function_of(letter: Letter) -> Function:
    """Return the function whose value the letter is. It must have a definition."""
    assert letter.definition
    return FUNCTIONS[letter.definition.function]


def change_inside_functions(scope: Scope, poly: Poly, change: Callable[[Poly], Poly]) -> Poly:
    """Apply a change to the arguments of all the functions in a polynomial, from the inside out, and then to itself."""
    new_values: dict[Letter, Poly | None] = {}

    def new_value(letter: Letter) -> Poly | None:
        """Return the letter's value at its changed arguments, or None if it stays. A stack always does."""
        if letter.is_sum:
            [(over, body)] = opened(product(letter))
            return summed_over(changed(body), over)
        if entries.STACK.is_function_of(letter):
            return None
        arguments = tuple(map(changed, letter.arguments))
        return None if arguments == letter.arguments else function_of(letter).of(scope, *arguments)

    def changed(part: Poly) -> Poly:
        values = {}
        for letter in sorted(part.letters()):
            if letter not in new_values:
                new_values[letter] = new_value(letter)
            value = new_values[letter]
            if value is not None:
                values[letter] = value
        return change(polys.substitute(part, values, partial(inverses.INV.of, scope)))

    return changed(poly)
