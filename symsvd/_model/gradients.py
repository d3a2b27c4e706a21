"""Takes gradients through functions by the chain rule, from the outside in.

SymPy differentiates each polynomial on the way, with its letters held apart, and the checker confirms that step. The
checker also confirms the whole gradient, where it knows every function. The derivatives of the other functions are
trusted, as their laws are.

The *adjoint* of a letter is the gradient of the whole scalar in that letter.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import partial

from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.certificate import Rejected, is_gradient
from symsvd._checker.definitions import closure
from symsvd._checker.differentials import differential
from symsvd._checker.letters import Kind, Letter, letters_in
from symsvd._checker.letters import letter as free_letter
from symsvd._checker.members import has_sum, members_of, opened
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal, bounded
from symsvd._model.derivatives import NoCommonGradient, gradient_in_letter, through_sum
from symsvd._model.functions import function_of
from symsvd._model.functions.base import index_labels_of
from symsvd._model.functions.entries import STACK, indices_of
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import DIAG, DIAGONAL_OF
from symsvd._model.functions.roots import NORM_FUNCTION, SQRT
from symsvd._model.indices import Indices
from symsvd._model.scope import Scope
from symsvd._syntax.tree import other_index


def full_gradient(scope: Scope, scalar: Poly, variable: Letter) -> Poly:
    """Differentiate a scalar through all its functions.

    In a symmetric or diagonal variable, this is the gradient among the matrices of that kind.
    """
    for letter in closure(scalar.letters()):
        is_another_member = letter != variable and polys.is_one_of(letter, {variable})
        if is_another_member and letter.free & members_of(scalar):
            raise NoCommonGradient(variable)
    gradient = _pulled_back(scope, number(1), scalar, variable)
    if variable.is_diagonal:
        return DIAG.of(scope, DIAGONAL_OF.of(scope, gradient))
    if variable.kind is Kind.SYMMETRIC:
        gradient = (gradient + gradient.T).scaled(Fraction(1, 2))
    if checker_differentiates(scalar, variable) and not is_gradient(gradient, scalar, variable):
        raise Rejected(f"this is not the gradient in {variable.name}")
    return gradient


def checker_differentiates(scalar: Poly, variable: Letter) -> bool:
    """Tell whether the checker can confirm the whole gradient."""
    if variable.members and members_of(scalar):
        return False
    dependent = (letter for letter in closure(scalar.letters()) if _is_function_of(letter, variable))
    return all(map(_checker_knows_differential, dependent))


def _checker_knows_differential(letter: Letter) -> bool:
    is_scalar_root = SQRT.is_function_of(letter) and letter.is_scalar
    return letter.is_sum or INV.is_function_of(letter) or NORM_FUNCTION.is_function_of(letter) or is_scalar_root


def _is_function_of(letter: Letter, variable: Letter) -> bool:
    """Tell whether the letter has a definition that depends on the variable."""
    return bool(letter.definition and polys.dependencies_among({variable}, [letter]))


def _pulled_back(scope: Scope, weight: Poly, value: Poly, variable: Letter) -> Poly:
    """Differentiate the inner product <weight, value>, with the weight held fixed."""
    adjoints = {variable: Poly(*variable.shape)}

    def propagate(outer: Poly, inner: Poly) -> None:
        """Add the share of <outer, inner> to the adjoint of each letter of `inner` that depends on the variable."""
        outside_sums = polys.part(inner, lambda monomial: not has_sum(monomial))
        for letter in sorted(outside_sums.letters()):
            if letter == variable or _is_function_of(letter, variable):
                so_far = adjoints.get(letter, Poly(*letter.shape))
                adjoints[letter] = bounded(so_far + _partial_gradient(scope, outer, outside_sums, letter))
        for term in opened(inner - outside_sums, {*variable.members, *members_of(outer)}):
            adjoints[variable] += through_sum(term, variable, partial(_gradient_of_summand, scope, outer))

    propagate(weight, value)
    while len(adjoints) > 1:
        # No letter that is left holds the outermost one, so its adjoint is complete.
        outermost = max(adjoints, key=lambda letter: letter.depth)
        adjoint = adjoints.pop(outermost)
        if outermost.is_sum:
            propagate(adjoint, product(outermost))
        elif STACK.is_function_of(outermost):
            adjoints[variable] += _through_entries(scope, outermost, adjoint, variable)
        else:
            shares = function_of(outermost).adjoints(scope, outermost, adjoint)
            for share, argument in zip(shares, outermost.arguments, strict=True):
                propagate(share, argument)
    return adjoints[variable]


def _gradient_of_summand(scope: Scope, weight: Poly, body: Poly, variable: Letter) -> Poly:
    """Differentiate <weight, body>, where the body stands inside a sum over members."""
    if variable.members:
        inner_sums = [letter for letter in closure(body.letters()) if letter.is_sum]
        if polys.dependencies_among({variable}, inner_sums):
            raise Refusal(
                f"a gradient in {variable.name} through a sum inside a function inside a sum is not supported"
            )
    return _pulled_back(scope, weight, body, variable)


def _partial_gradient(scope: Scope, weight: Poly, value: Poly, letter: Letter) -> Poly:
    """Differentiate <weight, value> in one letter, with the weight and every other letter held fixed."""
    fixed_weight = free_letter("(weight)", *value.shape)
    step = free_letter("(step)", *letter.shape, letter.kind)
    dependent = polys.part(value, lambda monomial: any(factor.base == letter for factor in letters_in(monomial)))
    pairing = (product(fixed_weight.T) * dependent).trace()
    scope.work.spend(len(pairing.terms) * pairing.longest * max(1, len(weight.terms)))
    gradient = gradient_in_letter(pairing, letter)
    change = differential(pairing, letter, step, scope.work.spend, through_functions=False)
    if change != (gradient.T * product(step)).trace():
        raise Rejected(f"this is not the gradient in {letter.name}")
    return polys.substitute(gradient, {fixed_weight: weight})


def _through_entries(scope: Scope, stack: Letter, adjoint: Poly, variable: Letter) -> Poly:
    """Find a stack's share of the gradient, which is the sum of its entries' shares."""
    indices = Indices(scope)
    renaming = _renamed_apart(index_labels_of(stack), indices_of(adjoint.letters()))
    entry_indices = tuple(renaming.values())
    # A diagonal stack has one index, for both its row and its column.
    weight = indices.entry(adjoint, entry_indices * 2 if stack.is_diagonal else entry_indices)
    entry = indices.renamed(stack.arguments[0], renaming)
    return indices.sum_over_all(_pulled_back(scope, weight, entry, variable), entry_indices)


def _renamed_apart(indices: Iterable[str], in_use: Iterable[str]) -> dict[str, str]:
    """Map each index to one on the same range that is not in use: to itself, if possible."""
    taken = set(in_use)
    renaming = {}
    for index in indices:
        unused = index
        while unused in taken:
            unused = other_index(unused)
        taken.add(unused)
        renaming[index] = unused
    return renaming
