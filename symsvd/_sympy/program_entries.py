"""Derives the dual of a problem with inequalities a second time: at fixed sizes, entry by entry, by SymPy alone.

It reads the author's trees. Of the derivation for all sizes it takes only the choice of which unknowns stay.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import sympy

from symsvd._budget import Budget
from symsvd._checker.spaces import Key
from symsvd._derive.kkt import scale_of
from symsvd._model.functions.base import Expr
from symsvd._model.symbols import Role
from symsvd._record import QP, Record
from symsvd._search.counterexamples.entry_equations import Sizes
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._sympy.entries import CONSTANT, Unsolvable, differentiate, entries_of, linear_rows, solve_rows
from symsvd._sympy.poly_values import poly_value
from symsvd._sympy.rational import RationalFunctions, SymbolicArithmetic


@dataclass(frozen=True)
class ProgramEntries:
    """The derivation entry by entry of a dual that is a quadratic program. Its mappings are keyed by entries."""

    sizes: Sizes
    symbols: Mapping[Key, Matrix]
    lagrangian: Expr
    # The derivative in each entry of each variable and multiplier.
    gradients: Mapping[Expr, Expr]
    # For each entry of an inequality's multiplier, the larger side less the smaller.
    slacks: Mapping[Expr, Expr]
    # The value of each entry that was eliminated.
    values: Mapping[Expr, Expr]
    # The conditions of the variables that stay, which are the dual's equations.
    equations: Mapping[Expr, Expr]
    objective: Expr


def program_entries(
    record: Record, sizes: Sizes, known: Mapping[Key, Matrix], arithmetic: SymbolicArithmetic
) -> ProgramEntries:
    """Differentiate the Lagrangian and find the dual objective. What is not in `known` is symbolic."""
    problem, scope, stationarity = record.problem, record.scope, record.stationarity
    assert stationarity and problem.objective and isinstance(stationarity.dual, QP)
    budget = arithmetic.budget
    point, lagrangian, gradients = differentiate(record, sizes, known, arithmetic)
    scale = sympy.S(poly_value(scale_of(problem), point, arithmetic).item())

    # The derivative in a multiplier is its slack, times whatever factors the Lagrangian gives that constraint.
    slacks = {}
    for inequality in problem.inequalities:
        for multiplier in entries_of(point, [inequality.multiplier]):
            factor = poly_value(inequality.to_usual, point, arithmetic).item()
            slacks[multiplier] = sympy.expand(-problem.objective.sign * gradients[multiplier] / scale / factor)

    # A multiplier that is eliminated is solved for from a variable's condition. `swaps` names that variable.
    eliminated = stationarity.reduction.way_back
    owners = [stationarity.dual.swaps.get(letter, letter) for letter in eliminated]
    conditions = [gradients[owner] for owner in entries_of(point, owners)]
    values = _solve(conditions, entries_of(point, eliminated), budget)

    # A variable that stays is the multiplier of an equation of the dual, so its term leaves the objective.
    staying = entries_of(point, (letter for letter in scope.letters(Role.VARIABLE) if letter not in eliminated))
    derivatives = {variable: _simplified(gradients[variable].xreplace(values), budget) for variable in staying}
    pairings = sum(variable * derivative for variable, derivative in derivatives.items())
    objective = _simplified((lagrangian.xreplace(values) - pairings) / scale, budget)
    equations = {variable: derivative for variable, derivative in derivatives.items() if derivative != 0}
    return ProgramEntries(sizes, point.values, lagrangian, gradients, slacks, values, equations, objective)


def _solve(conditions: list[Expr], unknowns: list[Expr], budget: Budget) -> dict[Expr, Expr]:
    """Solve linear conditions for the unknowns."""
    if not unknowns:
        return {}
    try:
        linear = linear_rows(conditions, unknowns)
    except ValueError:
        raise Unsolvable("its conditions are not linear in what is solved for") from None
    rows, row_of = solve_rows(linear, unknowns, budget)
    values = {}
    for unknown, n in row_of.items():
        constant = rows[n].get(CONSTANT)
        values[unknown] = -constant.as_expr() if constant else sympy.S.Zero
    return values


def _simplified(value: Expr, budget: Budget) -> Expr:
    """Write the value as one fraction in lowest terms, or as a sum if its denominator is a single term."""
    fraction = RationalFunctions.for_entries([value], budget).convert(value)
    return sympy.expand(fraction.as_expr()) if len(fraction.denom) == 1 else fraction.as_expr()
