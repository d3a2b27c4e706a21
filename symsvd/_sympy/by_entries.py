"""Derives the dual of a problem without inequalities a second time: at fixed sizes, entry by entry, by SymPy alone.

It reads the author's trees. Of the derivation for all sizes it takes only the choice of which unknowns stay.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import sympy

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Key
from symsvd._model.functions.base import Expr
from symsvd._model.symbols import Role
from symsvd._record import Action, Record, Stationarity
from symsvd._search.counterexamples.entry_equations import Sizes
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._sympy.entries import CONSTANT, LinearRow, differentiate, entries_of, entry_symbols, linear_rows, solve_rows
from symsvd._sympy.poly_values import poly_value
from symsvd._sympy.rational import SparseRow, SymbolicArithmetic


class Sides(NamedTuple):
    """The two sides of a linear equation."""

    left: LinearRow
    right: LinearRow


@dataclass(frozen=True)
class ByEntries:
    """The derivation entry by entry of a linear system or an eigenproblem. Its mappings are keyed by entries."""

    sizes: Sizes
    symbols: Mapping[Key, Matrix]
    lagrangian: Expr
    # The derivative in each entry of each variable and multiplier, and the definitions of named coefficients.
    gradients: Mapping[Expr, Expr]
    definitions: Mapping[Expr, Expr]
    # The value of each entry that was eliminated; and for each entry that stays, a row that is zero.
    values: Mapping[Expr, LinearRow]
    dual: Mapping[Expr, LinearRow]
    # The quadratic constraints, with those values put in.
    normalisations: tuple[Expr, ...]
    # What solving divided by.
    divisors: tuple[Expr, ...]
    # Each entry of the eigenvalue in terms of its parameter, and the other way round.
    eigenvalues: Mapping[Expr, Expr]
    parameters: Mapping[Expr, Expr]

    def dual_sides(self) -> dict[Expr, Sides]:
        """Write each row of the dual as an equation, with the eigenvalue or the constant on the right."""
        return {owner: self._as_equation(owner, row) for owner, row in self.dual.items()}

    def _as_equation(self, owner: Expr, row: LinearRow) -> Sides:
        """Split the row of the entry `owner` into two sides, with the eigenvalue or the constant on the right."""
        left: LinearRow = {}
        right: LinearRow = {}
        for unknown, coefficient in row.items():
            coefficient = sympy.cancel(coefficient.xreplace(self.parameters))
            if unknown == CONSTANT or coefficient.free_symbols & self.eigenvalues.keys():
                right[unknown] = -coefficient
            else:
                left[unknown] = coefficient
        # The row's unknown gets no minus sign on the right. If it is not there, the first term on the left gets none.
        leading = right.get(owner) or next(iter(left.values()), CONSTANT)
        if leading.could_extract_minus_sign():
            return Sides(_negated(left), _negated(right))
        return Sides(left, right)

    def divisor_factors(self) -> list[Expr]:
        """List the irreducible factors of what solving divided by."""
        factors = []
        for divisor in self.divisors:
            _, powers = sympy.factor_list(divisor)
            factors += [factor for factor, _ in powers]
        return list(dict.fromkeys(factors))


class _Reduced(NamedTuple):
    """The outcome of the elimination. The fields are those of `ByEntries`."""

    values: dict[Expr, LinearRow]
    dual: dict[Expr, LinearRow]
    divisors: tuple[Expr, ...]


def by_entries(record: Record, sizes: Sizes, known: Mapping[Key, Matrix], arithmetic: SymbolicArithmetic) -> ByEntries:
    """Differentiate the Lagrangian and eliminate the primal variables. What is not in `known` is symbolic."""
    problem, scope, stationarity = record.problem, record.scope, record.stationarity
    assert stationarity
    point, lagrangian, gradients = differentiate(record, sizes, known, arithmetic)
    definitions: dict[Expr, Expr] = {}
    for coefficient in scope.letters(Role.COEFFICIENT):
        definitions |= _paired_entries(coefficient, scope.by_letter[coefficient].stack, point, arithmetic)

    # The conditions of these multipliers are the quadratic constraints, which take no part in the elimination.
    norm_multipliers = entries_of(point, problem.norm_multipliers)
    equations = {unknown: gradient for unknown, gradient in gradients.items() if unknown not in norm_multipliers}
    equations |= {unknown: unknown - value for unknown, value in definitions.items()}
    equations |= _rewritten_conditions(stationarity, point, arithmetic)

    staying = (*stationarity.reduction.biases, *problem.norm_multipliers)
    eliminated = entries_of(point, (letter for letter in stationarity.reduction.way_back if letter not in staying))
    reduced = _eliminate(equations, eliminated, arithmetic.budget)
    solved = {unknown: _as_expression(row) for unknown, row in reduced.values.items()}
    normalisations = tuple(-gradients[multiplier].xreplace(solved) for multiplier in norm_multipliers)
    eigenvalues, parameters = _eigenvalues_and_parameters(point, arithmetic)
    return ByEntries(
        sizes=sizes,
        symbols=point.values,
        lagrangian=lagrangian,
        gradients=gradients,
        definitions=definitions,
        values=reduced.values,
        dual=reduced.dual,
        normalisations=normalisations,
        divisors=reduced.divisors,
        eigenvalues=eigenvalues,
        parameters=parameters,
    )


def _paired_entries(letter: Letter, poly: Poly, point: Evaluation, arithmetic: SymbolicArithmetic) -> dict[Expr, Expr]:
    """Map each entry of the letter to the same entry of the polynomial."""
    return dict(zip(point.values[letter.name].flat, poly_value(poly, point, arithmetic).flat, strict=True))


def _rewritten_conditions(
    stationarity: Stationarity, point: Evaluation, arithmetic: SymbolicArithmetic
) -> dict[Expr, Expr]:
    """Collect the conditions that were rewritten in named coefficients, which is a change of variables."""
    conditions: dict[Expr, Expr] = {}
    for step in stationarity.steps:
        if step.action is Action.REWRITE:
            for unknown, equation in zip(step.unknowns, step.equations, strict=False):
                conditions |= _paired_entries(unknown, equation.fact.poly, point, arithmetic)
    return conditions


def _eliminate(equations: dict[Expr, Expr], eliminated: list[Expr], budget: Budget) -> _Reduced:
    """Solve for the eliminated entries, each from its condition where possible, and put them in the other equations."""
    staying = [unknown for unknown in equations if unknown not in eliminated]
    unknowns = [*eliminated, *staying]
    linear = linear_rows([equations[unknown] for unknown in unknowns], unknowns)
    rows, row_of = solve_rows(linear, eliminated, budget)
    values = {unknown: _solved_for(unknown, rows[n]) for unknown, n in row_of.items()}
    remaining = [_as_linear_row(row) for n, row in enumerate(rows) if n not in row_of.values()]
    denominators = [entry.denom for row in rows for entry in row.values()]
    divisors = dict.fromkeys(denominator.as_expr() for denominator in denominators if not denominator.is_ground)
    return _Reduced(values, dict(zip(staying, remaining, strict=True)), tuple(divisors))


def _solved_for(unknown: Expr, row: SparseRow) -> LinearRow:
    """Return the unknown's value, from a row in which its coefficient is 1."""
    return _as_linear_row({column: -entry for column, entry in row.items() if column != unknown})


def _as_linear_row(row: SparseRow) -> LinearRow:
    return {column: entry.as_expr() for column, entry in row.items() if entry}


def _as_expression(row: LinearRow) -> Expr:
    return sympy.Add(*(coefficient * unknown for unknown, coefficient in row.items()))


def _negated(row: LinearRow) -> LinearRow:
    return {unknown: -coefficient for unknown, coefficient in row.items()}


def _eigenvalues_and_parameters(
    point: Evaluation, arithmetic: SymbolicArithmetic
) -> tuple[dict[Expr, Expr], dict[Expr, Expr]]:
    """Express each entry of the eigenvalue by its parameter, as in lambda = 1/gamma, and the other way round."""
    eigenvalue = point.scope.folding.spectral
    if eigenvalue is None:
        return {}, {}
    extended = point.with_values({eigenvalue.letter.name: entry_symbols(point.scope, eigenvalue.letter, point.sizes)})

    def along_diagonal(letter: Letter, value: Poly) -> dict[Expr, Expr]:
        stack = extended.values[letter.name]
        # A parameter with an index is kept as a column.
        symbols = stack[:, 0] if stack.shape[1] == 1 else stack.diagonal()
        return dict(zip(symbols, poly_value(value, extended, arithmetic).diagonal(), strict=True))

    eigenvalues = along_diagonal(eigenvalue.letter, eigenvalue.value)
    parameters = along_diagonal(eigenvalue.parameter, eigenvalue.parameter_value)
    return eigenvalues, parameters
