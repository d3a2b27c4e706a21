"""Reads a user's numbers for a worked example as exact fractions, and finds the sizes from their shapes."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from symsvd._checker.letters import Kind, Letter
from symsvd._checker.spaces import ONE, Shape
from symsvd._errors import SymsvdError
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES
from symsvd._search.counterexamples.entry_equations import Sizes
from symsvd._search.counterexamples.matrices import Matrix, each
from symsvd._sympy.entries import training_letters


class ExactInputs(NamedTuple):
    """A stack of fractions for each known name, and the sizes that these fix."""

    values: dict[str, Matrix]
    sizes: Sizes


def read_inputs(scope: Scope, given: Mapping[str, Any]) -> ExactInputs:
    """Convert and check a value for each known name, except a parameter that is solved for as the eigenvalue."""
    eigenvalue = scope.folding.spectral
    solved_for = eigenvalue.parameter if eigenvalue else None
    wanted = {letter.name: letter for letter in training_letters(scope, *KNOWN_ROLES) if letter != solved_for}
    if set(given) != set(wanted):
        raise SymsvdError(f"exact working takes a value for each of {', '.join(wanted)}, and no other")
    values: dict[str, Matrix] = {}
    sizes: Sizes = {}
    for name, letter in wanted.items():
        shape = scope.by_letter[letter].stack.shape
        values[name] = _as_fractions(letter, shape, given[name])
        if values[name].size == 0:
            raise SymsvdError(f"{name} is empty: give it at least one number")
        _check_kind(letter, shape, values[name])
        for space, size in zip(shape, values[name].shape, strict=True):
            if space in scope.sizes:
                sizes.setdefault(space, size)
    if missing := [space for space in scope.sizes if space not in sizes]:
        raise SymsvdError(f"no input fixes the size {missing[0]}")
    for name, matrix in values.items():
        rows, cols = scope.symbols[name].stack.shape
        if matrix.shape != (rows.dimension(sizes), cols.dimension(sizes)):
            raise SymsvdError(f"{name} has the wrong shape for R^({rows.written} x {cols.written}): {matrix.shape}")
    return ExactInputs(values, sizes)


def _as_fractions(letter: Letter, shape: Shape, value: Any) -> Matrix:
    """Convert a number, a list or a table. A list may give a diagonal matrix, and a single row may give a column."""
    is_column = shape[1] == ONE
    try:
        array = np.array(value, dtype=object)
        if array.ndim == 1 and letter.is_diagonal and not is_column:
            array = np.diag(array)
        if array.ndim < 2 or (is_column and len(array) == 1):
            array = array.reshape(-1, 1)
        # By way of its text, 0.1 becomes 1/10 and not the nearest binary fraction.
        return each(lambda entry: Fraction(str(entry)), array)
    except (ValueError, TypeError, ZeroDivisionError):
        raise SymsvdError(f"{letter.name} must be a number, or a list or table of numbers") from None


def _check_kind(letter: Letter, shape: Shape, matrix: Matrix) -> None:
    """Raise an error if a matrix that is declared symmetric or diagonal is not."""
    if letter.kind is Kind.SYMMETRIC:
        expected = matrix.T
    elif letter.is_diagonal and shape[1] != ONE:
        expected = np.diag(matrix.diagonal())
    else:
        return
    if not np.array_equal(matrix, expected):
        raise SymsvdError(f"{letter.name} must be {letter.kind}")
