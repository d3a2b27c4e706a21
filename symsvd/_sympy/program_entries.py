"""The second route for a problem with inequalities: its dual at fixed sizes, entry by entry and by SymPy alone."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import sympy

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly
from symsvd._checker.order import Order
from symsvd._checker.spaces import Key
from symsvd._derive.kkt import scale_of
from symsvd._model.functions.base import Expr
from symsvd._model.symbols import Role
from symsvd._record import QP, Record
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.examples import Sizes
from symsvd._search.counterexamples.matrices import Matrix, each
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._sympy.by_entries import (
    CONSTANT,
    Unsolvable,
    differentiated,
    entries_of,
    linear_rows,
    poly_value,
    solved_rows,
)
from symsvd._sympy.rational import Fractions, Inexact, Symbolic


@dataclass(frozen=True)
class ProgramEntries:
    sizes: Sizes
    symbols: Mapping[Key, Matrix]
    lagrangian: Expr
    # The derivative in each entry of each variable and multiplier.
    gradients: Mapping[Expr, Expr]
    # Each entry of an inequality's multiplier, with the larger side less the smaller.
    slacks: Mapping[Expr, Expr]
    # What was solved for; the conditions that are left, by their variables; and the dual objective.
    values: Mapping[Expr, Expr]
    equations: Mapping[Expr, Expr]
    objective: Expr


def program_entries(record: Record, sizes: Sizes, known: Mapping[Key, Matrix], arithmetic: Symbolic) -> ProgramEntries:
    """Of the derivation for all sizes it takes only the choice of which unknowns stay."""
    problem, scope, stationarity = record.problem, record.scope, record.stationarity
    assert stationarity and problem.objective and isinstance(stationarity.dual, QP)
    point, lagrangian, gradients = differentiated(record, sizes, known, arithmetic)
    symbols, entries = point.values, partial(entries_of, point)
    scale = sympy.S(poly_value(scale_of(problem), point, arithmetic).item())
    slacks = {
        z: sympy.expand(
            -problem.objective.sign * gradients[z] / scale / poly_value(own.to_usual, point, arithmetic).item()
        )
        for own in problem.inequalities
        for z in entries([own.multiplier])
    }
    gone, swaps = stationarity.reduction.way_back, stationarity.dual.swaps
    values = _solved([gradients[z] for z in entries(swaps.get(x, x) for x in gone)], entries(gone), arithmetic.budget)
    staying = entries(x for x in scope.letters(Role.VARIABLE) if x not in gone)
    reduced = lagrangian.xreplace(values)
    slopes = {z: _tidy(gradients[z].xreplace(values), arithmetic.budget) for z in staying}
    objective = _tidy((reduced - sum(z * own for z, own in slopes.items())) / scale, arithmetic.budget)
    equations = {z: own for z, own in slopes.items() if own != 0}
    return ProgramEntries(sizes, symbols, lagrangian, gradients, slacks, values, equations, objective)


def _solved(conditions: list[Expr], unknowns: list[Expr], budget: Budget) -> dict[Expr, Expr]:
    if not unknowns:
        return {}
    try:
        written = linear_rows(conditions, unknowns)
    except ValueError:
        raise Unsolvable("its conditions are not linear in what is solved for") from None
    rows, pivots = solved_rows(written, unknowns, budget)
    return {z: -rows[r][CONSTANT].as_expr() if rows[r].get(CONSTANT) else sympy.S.Zero for z, r in pivots.items()}


def _tidy(value: Expr, budget: Budget) -> Expr:
    tidy = Fractions.for_entries([value], budget).of(value)
    return sympy.expand(tidy.as_expr()) if len(tidy.denom) == 1 else tidy.as_expr()


def programs_differ(record: Record, found: ProgramEntries, known: Mapping[Key, Matrix], arithmetic: Symbolic) -> str:
    """Both routes at an arbitrary point that meets the dual's equations."""
    stationarity, chance = record.stationarity, random.Random(0)
    assert stationarity and isinstance(stationarity.dual, QP)
    exact = {z: sympy.S(n) for name in known for z, n in zip(found.symbols[name].flat, known[name].flat, strict=True)}
    free = [z for z in found.gradients if z not in found.values]
    place = _on_the_equations(
        [arithmetic.rounded(own.xreplace(exact)) for own in found.equations.values()], free, chance
    )
    place |= {z: own.xreplace(exact).xreplace(place) for z, own in found.values.items()}

    def number(value: Expr) -> Expr:
        result = sympy.S(value).xreplace(exact).xreplace(place)
        if not result.is_finite:
            raise Undefined
        if not result.is_Rational:
            raise Inexact
        return result

    values = {name: each(number, own) for name, own in found.symbols.items()}
    point = Evaluation(record.problem, record.scope, found.sizes, values, Budget(0))

    def at(poly: Poly) -> list[Expr]:
        return list(map(sympy.S, poly_value(poly, point, arithmetic).flat))

    reduction = stationarity.reduction
    for x, own in stationarity.kkt.items():
        other = [number(found.slacks.get(z, found.gradients[z])) for z in found.symbols[x.name].flat]
        if at(own.fact.poly) != other and (own.fact.order is not Order.EQUAL or at(-own.fact.poly) != other):
            return f"the condition for {x.name} is not the derivative of the Lagrangian"
    if any(any(at(own.row)) for own in (*reduction.rows, *reduction.way_back.values())):
        return "the conditions do not imply the dual's equations and the way back"
    return "" if at(stationarity.dual_value.right) == [number(found.objective)] else "the dual objectives differ"


def _on_the_equations(equations: list[Expr], unknowns: list[Expr], chance: random.Random) -> dict[Expr, Expr]:
    try:
        solutions = list(sympy.linsolve(equations, unknowns)) if equations else [unknowns]
    except ValueError:
        raise Unsolvable("the dual's equations are not linear") from None
    if not solutions:
        raise Undefined
    guesses = {z: sympy.Integer(chance.randint(1, 10**4)) for z in unknowns}
    return {z: own.xreplace(guesses) for z, own in zip(unknowns, solutions[0], strict=True)}
