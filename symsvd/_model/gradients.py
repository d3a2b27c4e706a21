"""Gradients through functions, from the outside in.

Each polynomial on the way is differentiated by SymPy, with its letters held apart, and the checker confirms that. So it
does the whole, where it knows every function. The other functions' own derivatives are trusted, as their laws are.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import partial

from symsvd._checker.algebra import Kind, Letter, Poly, letter, letters_in, number, product
from symsvd._checker.certificate import Rejected, is_gradient
from symsvd._checker.definitions import closure, differential
from symsvd._checker.members import has_sum, members_of, opened
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal, bounded
from symsvd._model.derivatives import gradient_in_letter, through_sum
from symsvd._model.functions import function_of
from symsvd._model.functions.base import labels_of
from symsvd._model.functions.entries import STACK, indices_of
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.matrices import DIAG
from symsvd._model.functions.products import DIAGONAL_OF
from symsvd._model.functions.roots import LENGTH, SQRT
from symsvd._model.indices import Indices
from symsvd._model.scope import Scope
from symsvd._syntax.tree import other_index


def full_gradient(scope: Scope, scalar: Poly, x: Letter) -> Poly:
    """In a symmetric or diagonal letter, it is the gradient among the matrices of that kind."""
    others = (y for y in closure(scalar.letters()) if y != x and polys.is_one_of(y, {x}))
    if any(y.free & members_of(scalar) for y in others):
        raise Refusal(f"the gradient in one member of {x.name} is not the same formula for all")
    found = _pulled_back(scope, [(number(1), scalar)], x)
    if x.is_diagonal:
        return DIAG.of(scope, DIAGONAL_OF.of(scope, found))
    found = (found + found.T).scaled(Fraction(1, 2)) if x.kind is Kind.SYMMETRIC else found
    if checker_differentiates(scalar, x) and not is_gradient(found, scalar, x):
        raise Rejected(f"this is not the gradient in {x.name}")
    return found


def checker_differentiates(scalar: Poly, x: Letter) -> bool:
    inner = (y for y in closure(scalar.letters()) if y.definition and polys.reached({x}, [y]))
    is_known = all(y.is_sum or INV.gave(y) or LENGTH.gave(y) or (SQRT.gave(y) and y.is_scalar) for y in inner)
    return is_known and not (x.members and members_of(scalar))


def _pulled_back(scope: Scope, seeds: list[tuple[Poly, Poly]], x: Letter) -> Poly:
    """The gradient of the sum of <weight, value> over the seeds, with each weight held fixed."""
    waiting = {x: Poly(*x.shape)}

    def spread(pairs: Iterable[tuple[Poly, Poly]]) -> None:
        for weight, whole in pairs:
            value = polys.part(whole, lambda monomial: not has_sum(monomial))
            for y in (y for y in sorted(value.letters()) if y == x or (y.definition and polys.reached({x}, [y]))):
                waiting[y] = bounded(waiting.get(y, Poly(*y.shape)) + _partial(scope, weight, value, y))
            for term in opened(whole - value, {*x.members, *members_of(weight)}):
                waiting[x] += through_sum(term, x, partial(_of_summand, scope, weight))

    spread(seeds)
    while len(waiting) > 1:
        y = max(waiting, key=lambda own: own.depth)
        outer = waiting.pop(y)
        if y.is_sum:
            spread([(outer, product(y))])
        elif STACK.gave(y):
            waiting[x] += _through_entries(scope, y, outer, x)
        else:
            spread(zip(function_of(y).adjoints(scope, y, outer), y.arguments, strict=True))
    return waiting[x]


def _of_summand(scope: Scope, weight: Poly, body: Poly, x: Letter) -> Poly:
    if x.members and polys.reached({x}, (y for y in closure(body.letters()) if y.is_sum)):
        raise Refusal(f"a gradient in {x.name} through a sum inside a function inside a sum is not supported")
    return _pulled_back(scope, [(weight, body)], x)


def _partial(scope: Scope, weight: Poly, value: Poly, y: Letter) -> Poly:
    """In one letter, with every other held fixed."""
    held, step = letter("(weight)", *value.shape), letter("(step)", *y.shape, y.kind)
    terms = polys.part(value, lambda monomial: any(own.base == y for own in letters_in(monomial)))
    paired = (product(held.T) * terms).trace()
    scope.work.spend(len(paired.terms) * paired.longest * max(1, len(weight.terms)))
    found = gradient_in_letter(paired, y)
    if differential(paired, y, step, scope.work.spend, through_functions=False) != (found.T * product(step)).trace():
        raise Rejected(f"this is not the gradient in {y.name}")
    return polys.substitute(found, {held: weight})


def _through_entries(scope: Scope, stack: Letter, outer: Poly, x: Letter) -> Poly:
    """A stack's share is the sum of its entries' shares."""
    indices, taken = Indices(scope), set(indices_of(outer.letters()))
    slots: dict[str, str] = {}
    for slot in labels_of(stack):
        slots[slot] = slot
        while slots[slot] in taken:
            slots[slot] = other_index(slots[slot])
        taken.add(slots[slot])
    own = tuple(slots.values())
    weight = indices.entry(outer, own * 2 if stack.is_diagonal else own)
    share = _pulled_back(scope, [(weight, indices.renamed(stack.arguments[0], slots))], x)
    return indices.sum_over_all(share, own)
