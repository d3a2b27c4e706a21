"""Finds which end of an eigenproblem's spectrum is best for the aim that the problem states."""

from __future__ import annotations

from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._derive.kkt import scale_of
from symsvd._model import polynomials as polys
from symsvd._model.problem import Aim
from symsvd._model.symbols import Role
from symsvd._record import Record


class SolutionOrder(NamedTuple):
    """The order in which a solver returns the solutions of an eigenproblem."""

    # 1 where the largest eigenvalue comes first, and -1 where the smallest does.
    direction: int = 1
    # Where only the inputs tell: a known scalar that is negative if the direction must be reversed.
    gain: Poly | None = None
    # The variables in the norm constraint, where its multiplier tells how good a solution is.
    normed: tuple[Letter, ...] = ()


def solution_order(record: Record) -> SolutionOrder:
    """Find the order in which the objective gets worse.

    Under a constraint `quadratic = level` with the multiplier m, the objective at a stationary point is m times the
    level, over the Lagrangian's scale. Without such a constraint, it is the same at all solutions.
    """
    problem, stationarity, scope = record.problem, record.stationarity, record.scope
    if stationarity and stationarity.basis:
        return SolutionOrder(stationarity.basis.direction)
    eigenvalue = scope.folding.spectral
    if eigenvalue is None or problem.objective is None or problem.objective.aim is Aim.STATIONARY:
        return SolutionOrder()
    norms = [constraint for constraint in problem.constraints if constraint.multiplier == eigenvalue.parameter]
    if not norms:
        return SolutionOrder()
    gap = norms[0].gap
    variables = scope.letters(Role.VARIABLE)
    level = polys.with_letters(gap, variables) - gap
    if not level:
        return SolutionOrder()
    normed = tuple(scope.in_order(polys.factors_among(variables, gap)))
    # The eigenvalue is the multiplier, or its negative.
    sign = -problem.objective.sign * polys.first_coefficient(eigenvalue.value)
    # The level times the scale has the sign of their quotient, which is what is meant.
    gain = (level * scale_of(problem)).scaled(sign)
    for direction in (1, -1):
        if scope.signs.is_positive(gain.scaled(direction)):
            return SolutionOrder(direction, normed=normed)
    return SolutionOrder(direction=1, gain=gain, normed=normed)
