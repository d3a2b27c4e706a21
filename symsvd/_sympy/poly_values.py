"""Evaluates the checker's polynomials at a point whose entries are SymPy expressions.

This is where the derivation for all sizes meets the one entry by entry. It uses neither a tree nor the printer.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

import numpy as np
import sympy

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter, Word
from symsvd._checker.spaces import ONE, Space
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr, index_labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix, eye, filled
from symsvd._sympy.rational import SymbolicArithmetic


def poly_value(
    poly: Poly, point: Evaluation, arithmetic: SymbolicArithmetic, place: Mapping[str, int] | None = None
) -> Matrix:
    """Compute the polynomial at the point. `place` gives the values of its free indices, counted from 0."""
    letter_values: dict[Letter, Matrix] = {}

    def letter_value(letter: Letter) -> Matrix:
        if letter.base not in letter_values:
            letter_values[letter.base] = _letter_value(letter.base, point, arithmetic, place or {})
        value = letter_values[letter.base]
        return value.T if letter.transposed else value

    def word_value(word: Word, rows: Space) -> Matrix:
        return reduce(np.matmul, map(letter_value, word)) if word else eye(point.dimension(rows))

    total = filled(*map(point.dimension, poly.shape))
    for (atoms, word), coefficient in poly.terms.items():
        matrix = word_value(word, poly.rows)
        powers = [sympy.S(word_value(atom, ONE).trace()) ** power for atom, power in atoms]
        total = total + matrix * sympy.Mul(coefficient, *powers)
    return total


def poly_entries(poly: Poly, point: Evaluation, arithmetic: SymbolicArithmetic) -> list[Expr]:
    """List the entries of the polynomial at the point, row by row."""
    return [sympy.S(entry) for entry in poly_value(poly, point, arithmetic).flat]


def _letter_value(
    letter: Letter, point: Evaluation, arithmetic: SymbolicArithmetic, place: Mapping[str, int]
) -> Matrix:
    """Compute a letter that is not transposed."""
    rows, cols = map(point.dimension, letter.shape)
    if letter.is_ones:
        return filled(rows, 1, 1)
    if index := UNIT.index_of(letter):
        # The letter is the basis vector of a free index.
        return eye(rows)[:, [place[index]]]
    if STACK.is_function_of(letter):
        body = letter.arguments[0]
        parts = [
            poly_value(body, point, arithmetic, {**place, **bound}) for bound in point.places(index_labels_of(letter))
        ]
        value = np.array(parts, dtype=object).reshape(rows, -1)
    elif letter.definition:
        function = function_of(letter)
        sizes = [point.dimension(space) for space in function.sizes(letter)]
        arguments = [poly_value(argument, point, arithmetic, place) for argument in letter.arguments]
        value = function.value_of_letter(arithmetic, letter, arguments, sizes)
    elif letter.name in point.values:
        value = point.values[letter.name]
    else:
        abbreviations = point.scope.folding.abbreviations
        meaning = next(abbreviation.value for abbreviation in abbreviations if abbreviation.letter == letter)
        value = poly_value(meaning, point, arithmetic, place)
    # The stack of per-point scalars is a column, but their letter is a diagonal matrix.
    if letter.is_diagonal and value.shape != (rows, cols):
        value = eye(rows) * value
    return value
