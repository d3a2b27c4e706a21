"""Which end of an eigenproblem's spectrum is best for the aim that the problem states."""

from __future__ import annotations

from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly
from symsvd._derive.kkt import scale_of
from symsvd._model import polynomials as polys
from symsvd._model.problem import Aim
from symsvd._model.symbols import Role
from symsvd._record import Record


class SolutionOrder(NamedTuple):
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
    spectral = scope.folding.spectral
    constraints = [norm for norm in problem.constraints if spectral and norm.multiplier == spectral.parameter]
    if not (spectral and constraints and problem.objective) or problem.objective.aim is Aim.STATIONARY:
        return SolutionOrder()
    gap, variables = constraints[0].gap, scope.letters(Role.VARIABLE)
    level = polys.with_letters(gap, variables) - gap
    if not level:
        return SolutionOrder()
    normed = tuple(scope.in_order(polys.held(variables, gap)))
    # The eigenvalue is the multiplier, or its negative. A product has the sign of the quotient that is meant.
    gain = (level * scale_of(problem)).scaled(-problem.objective.sign * polys.first_coefficient(spectral.value))
    for direction in (1, -1):
        if scope.signs.is_positive(gain.scaled(direction)):
            return SolutionOrder(direction, None, normed)
    return SolutionOrder(1, gain, normed)
