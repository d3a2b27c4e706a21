"""Writes the objective of a dual with inequalities as a paper would.

A polynomial is stored multiplied out. If a weight is `Phi' (alpha - beta)`, then its squared norm is several terms in
the dual's objective. This file gathers them again into `(alpha - beta)' K (alpha - beta)`.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

from symsvd._checker.algebra import Poly, number, product, scalars
from symsvd._checker.letters import Letter
from symsvd._checker.members import members_of
from symsvd._checker.spaces import ONE
from symsvd._documents.writing import Writing
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Abbreviation, Use
from symsvd._printing.to_tree import Notation
from symsvd._record import Stationarity
from symsvd._syntax import tree
from symsvd._syntax.tree import Name, Node


class _Square(NamedTuple):
    """Terms of the objective that are a multiple of a weight's squared norm. They equal `sign * formula`."""

    terms: Poly
    sign: int
    formula: Node


def dual_objective(writing: Writing, stationarity: Stationarity, notation: Notation) -> Node:
    """Write the dual's objective, with the squared norm of each weight kept together.

    If the author has a name for a part of the objective, that is used instead.
    """
    objective = stationarity.dual_value.right
    rest = writing.folded(objective, notation)
    squares: list[_Square] = []
    if rest == objective:
        rest, squares = _split_off_squares(writing, stationarity, notation)
    [written_rest] = writing.checked_printer.in_one_notation([polys.plus_first(rest)], notation)
    written = tree.plus([*tree.signed_terms(written_rest), *((square.sign, square.formula) for square in squares)])
    if writing.checked_printer.reads_back_as(written, objective):
        return written
    return writing.checked_printer.in_one_notation([objective], notation)[0]


def _split_off_squares(writing: Writing, stationarity: Stationarity, notation: Notation) -> tuple[Poly, list[_Square]]:
    """Return the objective without the squared norms of the weights, and those norms."""
    rest = stationarity.dual_value.right
    weights = [equation.right for equation in stationarity.reduction.way_back.values()]
    squares = []
    for kernel, weight in itertools.product(writing.folding.used_as(Use.KERNEL), weights):
        square = _find_square(writing, rest, kernel, weight, notation)
        if square:
            rest -= square.terms
            squares.append(square)
    return rest, squares


def _find_square(
    writing: Writing, objective: Poly, kernel: Abbreviation, weight: Poly, notation: Notation
) -> _Square | None:
    """Gather the objective's terms in this kernel, if they are a multiple of the weight's squared norm."""
    coefficients = _feature_coefficients(weight, kernel)
    if coefficients is None:
        return None
    terms = polys.with_letters(objective, {kernel.letter})
    ratio = _ratio(terms, coefficients.T * product(kernel.letter) * coefficients)
    if ratio is None:
        return None
    sign = 1 if polys.first_coefficient(ratio) > 0 else -1
    scale = [] if ratio == number(sign) else [writing.checked_printer.matrix(ratio.scaled(sign))]
    return _Square(terms, sign, tree.times(*scale, _quadratic_form(writing, kernel.letter, coefficients, notation)))


def _feature_coefficients(weight: Poly, kernel: Abbreviation) -> Poly | None:
    """Find the sum c, free of denominators, for which the weight is a multiple of `Phi' c` and K is `Phi Phi'`."""
    if kernel.letter.members or members_of(weight) or len(weight.terms) < 2 or weight.cols != ONE:
        return None
    first_letters = {word[:1] for _, word in weight.terms}
    last_letters_of_kernel = {word[-1:] for _, word in kernel.value.terms}
    if first_letters != last_letters_of_kernel:
        return None
    without_features = [((atoms, word[1:]), coefficient) for (atoms, word), coefficient in weight.terms.items()]
    common_denominator = scalars(polys.denominators(weight))
    return polys.plus_first(common_denominator * Poly(kernel.letter.cols, ONE, without_features))


def _ratio(multiple: Poly, base: Poly) -> Poly | None:
    """Find the monomial `m` with `m * base == multiple`, if there is one."""
    for term in polys.monomials(multiple):
        ratio = term * polys.reciprocal(next(polys.monomials(base)))
        if ratio * base == multiple:
            return ratio
    return None


def _quadratic_form(writing: Writing, kernel: Letter, vector: Poly, notation: Notation) -> Node:
    """Write `vector' K vector`, as a double sum if the notation and the kernel have indices."""
    indices = writing.scope.symbols[kernel.name].indices
    if notation is Notation.INDEX and indices:
        entries = [writing.checked_printer.entry(vector, index) for index in indices]
        return tree.summed(indices, tree.times(*entries, Name(kernel.name, indices)))
    written = writing.checked_printer.matrix(vector)
    return tree.times(tree.Transpose(written), Name(kernel.name), written)
