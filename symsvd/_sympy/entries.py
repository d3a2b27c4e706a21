"""The steps that every derivation entry by entry shares: symbols for the entries, derivatives, and elimination."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sympy
from sympy.polys.domains import EXRAW
from sympy.polys.rings import PolyRing

from symsvd._budget import Budget
from symsvd._checker.letters import Kind, Letter
from symsvd._checker.spaces import ONE, Key, Space
from symsvd._model.functions.base import Expr
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES, NEW_SPACE, UNKNOWN_ROLES, Role
from symsvd._record import Record
from symsvd._search.counterexamples.entry_equations import Sizes
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.hypotheses import lagrangian_at
from symsvd._search.counterexamples.matrices import Matrix, filled
from symsvd._sympy.rational import RationalFunctions, SparseRow, SymbolicArithmetic

# A linear expression, as the coefficient of each unknown. Its constant term stands under the key CONSTANT.
LinearRow = dict[Expr, Expr]
CONSTANT = sympy.S.One

# Putting the Lagrangian together is cheap. What can swell is the arithmetic, which has a separate budget.
_UNLIMITED_STEPS = 10**9


class Unsolvable(Exception):
    """The problem is not solved entry by entry at these sizes, and the message says why."""


class Derivatives(NamedTuple):
    """A point of symbols, the Lagrangian there, and its derivative in each entry of each variable and multiplier."""

    point: Evaluation
    lagrangian: Expr
    gradients: dict[Expr, Expr]


class Elimination(NamedTuple):
    """Linear equations after Gauss-Jordan elimination, and the number of the row that gives each unknown."""

    rows: list[SparseRow]
    row_of: dict[Expr, int]


def training_letters(scope: Scope, *roles: Role) -> list[Letter]:
    """List the letters with these roles, but not those at a model's new points."""
    return [letter for letter in scope.letters(*roles) if letter.rows != NEW_SPACE]


def entry_symbols(scope: Scope, letter: Letter, sizes: Mapping[Space, int]) -> Matrix:
    """Make the letter's stack, with a symbol such as `A_1_2` for each entry that is free."""
    shape = scope.by_letter[letter].stack.shape if letter in scope.by_letter else letter.shape
    is_diagonal_matrix = letter.is_diagonal and shape[1] != ONE
    matrix = filled(*(space.dimension(sizes) for space in shape))
    for row, col in np.ndindex(matrix.shape):
        if is_diagonal_matrix and row != col:
            continue
        position = sorted([row, col]) if letter.kind is Kind.SYMMETRIC else [row, col]
        subscripts = [str(n + 1) for n, space in zip(position, shape, strict=True) if space != ONE]
        name = "_".join([letter.name, *subscripts])
        matrix[row, col] = sympy.Symbol(scope.unused_name(name) if subscripts else name)
    return matrix


def entries_of(point: Evaluation, letters: Iterable[Letter]) -> list[Expr]:
    """List the entries of all the letters at the point."""
    return [entry for letter in letters for entry in point.values[letter.name].flat]


def by_entry_symbol(symbols: Mapping[Key, Matrix], values: Mapping[Key, Matrix]) -> dict[Expr, Expr]:
    """Map the symbol of each entry to its value, for the names that have values."""
    substitution: dict[Expr, Expr] = {}
    for name, matrix in values.items():
        substitution.update(zip(symbols[name].flat, matrix.flat, strict=True))
    return substitution


def differentiate(
    record: Record, sizes: Sizes, known: Mapping[Key, Matrix], arithmetic: SymbolicArithmetic
) -> Derivatives:
    """Evaluate the Lagrangian on the author's trees, and differentiate it. What is not in `known` is symbolic."""
    scope = record.scope
    letters = training_letters(scope, *KNOWN_ROLES, *UNKNOWN_ROLES)
    values: dict[Key, Matrix] = {letter.name: entry_symbols(scope, letter, sizes) for letter in letters}
    values.update(known)
    point = Evaluation(record.problem, scope, sizes, values, Budget(_UNLIMITED_STEPS), arithmetic)
    lagrangian = sympy.S(lagrangian_at(point))
    unknowns = entries_of(point, record.stationarity.kkt if record.stationarity else ())
    ring = PolyRing(unknowns, EXRAW)
    polynomial = ring.from_expr(lagrangian)
    gradients = {
        unknown: polynomial.diff(generator).as_expr() for unknown, generator in zip(unknowns, ring.gens, strict=True)
    }
    return Derivatives(point, lagrangian, gradients)


def linear_rows(expressions: Sequence[Expr], unknowns: Sequence[Expr]) -> list[LinearRow]:
    """Collect the nonzero coefficients of each expression. SymPy raises a ValueError if one is not linear."""
    matrix, right_sides = sympy.linear_eq_to_matrix([sympy.S(expression) for expression in expressions], list(unknowns))
    rows = []
    for coefficients, right_side in zip(matrix.tolist(), right_sides, strict=True):
        terms = zip([*unknowns, CONSTANT], [*coefficients, -right_side], strict=True)
        rows.append({unknown: coefficient for unknown, coefficient in terms if coefficient != 0})
    return rows


def solve_rows(equations: list[LinearRow], unknowns: list[Expr], budget: Budget) -> Elimination:
    """Solve exactly for the unknowns, where possible from as many leading equations as there are unknowns."""
    coefficients = (coefficient for equation in equations for coefficient in equation.values())
    functions = RationalFunctions.for_entries(coefficients, budget)
    rows = [
        {unknown: functions.convert(coefficient) for unknown, coefficient in equation.items()} for equation in equations
    ]
    row_of = functions.eliminate(rows, unknowns, preferred_rows=len(unknowns))
    for unknown in unknowns:
        if unknown not in row_of:
            raise Unsolvable(f"at these sizes the conditions do not determine {unknown}")
    return Elimination(rows, row_of)
