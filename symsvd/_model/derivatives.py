"""Gradients by SymPy, in the one form in which its matrix derivatives are right.

SymPy returns 0 for many sums of traces, so it gets one unevaluated trace at a time, in plain matrix
symbols. A call is slow, so the letters around the variable are merged and the result is kept by pattern.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cache

import sympy

from symsvd._checker.algebra import Letter, Poly, Word, merged, product, scalars, total, transposed, word_poly
from symsvd._checker.definitions import closure
from symsvd._checker.members import Opened, opened, renamed, summed_over
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.base import Expr


def gradient(scalar: Poly, variable: Letter) -> Poly:
    """Functions are held fixed, but sums over members are not."""
    parts = [through_sum(own, variable, gradient_in_letter) for own in opened(scalar, variable.members)]
    return total(variable.shape, parts)


def through_sum(term: Opened, x: Letter, gradient_in: Callable[[Poly, Letter], Poly]) -> Poly:
    """Of a sum over a family, the gradient in one member comes from the terms in which it stands."""
    over, body = term
    if not (x.members and over):
        return summed_over(gradient_in(body, x), over)
    parts = []
    for y in (y for y in closure(body.letters()) if y.name == x.name and y.members):
        pairs = [(own, wanted) for own, wanted in zip(y.members, x.members, strict=True) if own != wanted]
        if len(dict(pairs)) < len(pairs) or not set(over).issuperset(dict(pairs)):
            raise Refusal(f"the gradient in one member of {x.name} is not the same formula for all")
        slope = renamed(gradient_in(body, y), dict(pairs))
        parts.append(summed_over(slope, [own for own in over if own not in y.members]))
    return total(x.shape, parts)


def gradient_in_letter(scalar: Poly, variable: Letter) -> Poly:
    """With every other letter held fixed, other members of its family too."""
    parts = []
    for (atoms, _), coefficient in scalar.terms.items():
        for atom, power in atoms:
            if variable in atom or variable.T in atom:
                rest = scalars(merged(atoms, [(atom, -1)]), coefficient * power)
                parts.append(rest * _of_trace(atom, variable))
    return total((variable.rows, variable.cols), parts)


def _of_trace(atom: Word, variable: Letter) -> Poly:
    """The gradient of tr(X C0 X' C1 …), where each C is all that stands between two uses of the variable."""
    if variable not in atom:
        atom = transposed(atom)
    first = atom.index(variable)
    word = atom[first:] + atom[:first]
    uses = [at for at, x in enumerate(word) if x.base == variable]
    values = {"X": product(variable)}
    for n, (start, end) in enumerate(zip(uses, [*uses[1:], len(word)], strict=True)):
        values[f"C{n}"] = word_poly(word[start + 1 : end], word[start].cols)
    return _from_sympy(_pattern_gradient(tuple(word[at].transposed for at in uses)), values)


@cache
def _pattern_gradient(flips: tuple[bool, ...]) -> Expr:
    rows, cols = sympy.symbols("m n", integer=True, positive=True)
    x = sympy.MatrixSymbol("X", rows, cols)
    uses = [sympy.Transpose(x) if flip else x for flip in flips]
    factors = []
    for n, (use, following) in enumerate(zip(uses, [*uses[1:], uses[0]], strict=True)):
        factors += [use, sympy.MatrixSymbol(f"C{n}", use.shape[1], following.shape[0])]
    return sympy.Trace(sympy.MatMul(*factors)).diff(x)


def _from_sympy(expr: Expr, values: dict[str, Poly]) -> Poly:
    if isinstance(expr, sympy.MatrixSymbol):
        return values[expr.name]
    if expr.is_Rational:
        return scalars((), Fraction(expr.p, expr.q))
    first, *rest = (_from_sympy(argument, values) for argument in expr.args)
    if isinstance(expr, sympy.Transpose):
        return first.T
    if isinstance(expr, sympy.MatAdd):
        return total(first.shape, [first, *rest])
    if not isinstance(expr, sympy.MatMul):
        raise TypeError(f"SymPy gave a gradient with {type(expr).__name__} in it")
    result = first
    for factor in rest:
        result = result * factor
    return result
