"""Compares the two derivations of a quadratic program, at a random point that meets the dual's equations."""

from __future__ import annotations

import random
from collections.abc import Mapping

import sympy

from symsvd._budget import Budget
from symsvd._checker.order import Order
from symsvd._checker.spaces import Key
from symsvd._model.functions.base import Expr
from symsvd._record import Record
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix, each
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._sympy.entries import Unsolvable, by_entry_symbol
from symsvd._sympy.poly_values import poly_entries
from symsvd._sympy.program_entries import ProgramEntries
from symsvd._sympy.rational import Inexact, SymbolicArithmetic

_LARGEST_RANDOM_VALUE = 10**4


def program_disagreement(
    record: Record, program: ProgramEntries, known: Mapping[Key, Matrix], arithmetic: SymbolicArithmetic
) -> str:
    """Say how the record and the derivation entry by entry disagree at the known values, or return "" if they agree."""
    stationarity = record.stationarity
    assert stationarity
    known_entries = {symbol: sympy.S(value) for symbol, value in by_entry_symbol(program.symbols, known).items()}
    unknown_entries = _random_dual_point(program, known_entries, arithmetic)

    def evaluate(expression: Expr) -> Expr:
        number = sympy.S(expression).xreplace(known_entries).xreplace(unknown_entries)
        if not number.is_finite:
            raise Undefined
        if not number.is_Rational:
            raise Inexact
        return number

    values = {name: each(evaluate, symbols) for name, symbols in program.symbols.items()}
    point = Evaluation(record.problem, record.scope, program.sizes, values, Budget(0))
    for unknown, condition in stationarity.kkt.items():
        symbols = program.symbols[unknown.name].flat
        expected = [evaluate(program.slacks.get(symbol, program.gradients[symbol])) for symbol in symbols]
        fact = condition.fact
        # An equation may have either sign, but an inequality may not.
        candidates = [fact.poly, -fact.poly] if fact.order is Order.EQUAL else [fact.poly]
        if not any(poly_entries(poly, point, arithmetic) == expected for poly in candidates):
            return f"the condition for {unknown.name} is not the derivative of the Lagrangian"
    for equation in (*stationarity.reduction.rows, *stationarity.reduction.way_back.values()):
        if any(poly_entries(equation.row, point, arithmetic)):
            return "the conditions do not imply the dual's equations and the way back"
    if poly_entries(stationarity.dual_value.right, point, arithmetic) != [evaluate(program.objective)]:
        return "the dual objectives differ"
    return ""


def _random_dual_point(
    program: ProgramEntries, known_entries: dict[Expr, Expr], arithmetic: SymbolicArithmetic
) -> dict[Expr, Expr]:
    """Give each unknown entry a value: a random solution of the dual's equations, and the eliminated ones from it."""
    staying = [unknown for unknown in program.gradients if unknown not in program.values]
    equations = [arithmetic.rounded(equation.xreplace(known_entries)) for equation in program.equations.values()]
    point = _random_solution(equations, staying)
    eliminated = {unknown: value.xreplace(known_entries).xreplace(point) for unknown, value in program.values.items()}
    return point | eliminated


def _random_solution(equations: list[Expr], unknowns: list[Expr]) -> dict[Expr, Expr]:
    """Solve linear equations, with seeded random integers for the unknowns that they leave free."""
    try:
        solutions = list(sympy.linsolve(equations, unknowns)) if equations else [unknowns]
    except ValueError:
        raise Unsolvable("the dual's equations are not linear") from None
    if not solutions:
        raise Undefined
    chance = random.Random(0)
    guesses = {unknown: sympy.Integer(chance.randint(1, _LARGEST_RANDOM_VALUE)) for unknown in unknowns}
    return {unknown: value.xreplace(guesses) for unknown, value in zip(unknowns, solutions[0], strict=True)}
