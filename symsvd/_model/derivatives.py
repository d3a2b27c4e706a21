"""Takes gradients of polynomials by SymPy, in the one form in which its matrix derivatives are right.

SymPy returns 0 for many sums of traces, so it gets one unevaluated trace at a time, in plain matrix symbols. A call is
slow, so the letters around the variable are merged and the result is kept by pattern.

The values of functions count as constants here. `gradients.py` goes through them by the chain rule.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, reduce

import sympy

from symsvd._checker.algebra import Poly, product, scalars, total, word_poly
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter, Word, transposed
from symsvd._checker.members import Opened, opened, renamed, summed_over
from symsvd._checker.normal_form import merged
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import Expr

# What SymPy calls the variable.
_VARIABLE = "X"


class NoCommonGradient(Refusal):
    """A refusal because the members of a family have gradients of different forms."""

    def __init__(self, variable: Letter) -> None:
        super().__init__(f"the gradient in one member of {variable.name} is not the same formula for all")


def gradient(scalar: Poly, variable: Letter) -> Poly:
    """Differentiate a scalar. The values of functions are held fixed, but sums over members are not."""
    parts = [through_sum(term, variable, gradient_in_letter) for term in opened(scalar, variable.members)]
    return total(variable.shape, parts)


def through_sum(term: Opened, variable: Letter, gradient_in: Callable[[Poly, Letter], Poly]) -> Poly:
    """Differentiate a sum over members, given a function that differentiates what is summed.

    The gradient in one member of a family comes from the summands in which that member stands.
    """
    over, body = term
    if not (variable.members and over):
        return summed_over(gradient_in(body, variable), over)
    parts = []
    for family_member in closure(body.letters()):
        if family_member.name != variable.name or not family_member.members:
            continue
        pairs = zip(family_member.members, variable.members, strict=True)
        differing = [(member, wanted) for member, wanted in pairs if member != wanted]
        renaming = dict(differing)
        if len(renaming) < len(differing) or not set(over).issuperset(renaming):
            raise NoCommonGradient(variable)
        slope = renamed(gradient_in(body, family_member), renaming)
        parts.append(summed_over(slope, [member for member in over if member not in family_member.members]))
    return total(variable.shape, parts)


def gradient_in_letter(scalar: Poly, variable: Letter) -> Poly:
    """Differentiate a scalar with every other letter held fixed, also the other members of the variable's family."""
    parts = []
    for (atoms, _), coefficient in scalar.terms.items():
        for atom, power in atoms:
            if variable in atom or variable.T in atom:
                outer_derivative = scalars(merged(atoms, [(atom, -1)]), coefficient * power)
                parts.append(outer_derivative * _gradient_of_atom(atom, variable))
    return total(variable.shape, parts)


def _gradient_of_atom(atom: Word, variable: Letter) -> Poly:
    """Differentiate an atom as tr(X C0 X' C1 …), where each C is all that stands between two uses of the variable."""
    if variable not in atom:
        atom = transposed(atom)
    first_use = atom.index(variable)
    word = atom[first_use:] + atom[:first_use]
    uses = [position for position, letter in enumerate(word) if letter.base == variable]
    ends = [*uses[1:], len(word)]
    values = {_VARIABLE: product(variable)}
    for number, (start, end) in enumerate(zip(uses, ends, strict=True)):
        values[_constant_name(number)] = word_poly(word[start + 1 : end], word[start].cols)
    pattern = tuple(word[position].transposed for position in uses)
    return _from_sympy(_gradient_of_pattern(pattern), values)


def _constant_name(number: int) -> str:
    return f"C{number}"


@cache
def _gradient_of_pattern(pattern: tuple[bool, ...]) -> Expr:
    """Have SymPy differentiate tr(X C0 X' C1 …). The pattern says which uses of X are transposed."""
    rows, cols = sympy.symbols("m n", integer=True, positive=True)
    variable = sympy.MatrixSymbol(_VARIABLE, rows, cols)
    uses = [sympy.Transpose(variable) if is_transposed else variable for is_transposed in pattern]
    factors = []
    for number, use in enumerate(uses):
        following = uses[(number + 1) % len(uses)]
        factors += [use, sympy.MatrixSymbol(_constant_name(number), use.shape[1], following.shape[0])]
    return sympy.Trace(sympy.MatMul(*factors)).diff(variable)


def _from_sympy(expr: Expr, values: dict[str, Poly]) -> Poly:
    """Turn SymPy's gradient into a polynomial, given the value of each of its matrix symbols."""
    if isinstance(expr, sympy.MatrixSymbol):
        return values[expr.name]
    if expr.is_Rational:
        return scalars((), Fraction(expr.p, expr.q))
    operands = [_from_sympy(argument, values) for argument in expr.args]
    if isinstance(expr, sympy.Transpose):
        return operands[0].T
    if isinstance(expr, sympy.MatAdd):
        return total(operands[0].shape, operands)
    if isinstance(expr, sympy.MatMul):
        return reduce(operator.mul, operands)
    raise TypeError(f"SymPy gave a gradient with {type(expr).__name__} in it")
