"""The quadratic program that a solver is given for a problem with inequalities, and the way back from it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly, identity, letter, product
from symsvd._checker.members import opened
from symsvd._checker.names import variant
from symsvd._checker.spaces import Member
from symsvd._derive.duality import direction_of
from symsvd._derive.workbench import Workbench
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.derivatives import gradient
from symsvd._model.functions.products import HADAMARD
from symsvd._model.indices import Lowered
from symsvd._model.symbols import Role
from symsvd._record import QP, Stationarity
from symsvd._syntax.tree import Sense


class Restriction(NamedTuple):
    """`poly` is 0, or else not negative. Its multiplier, if that is wanted, becomes the value of the letter."""

    poly: Poly
    is_equation: bool
    multiplier: Letter | None
    # There is one for each of these.
    members: tuple[Member, ...]


@dataclass(frozen=True)
class Minimisation:
    """At an optimum, the slopes are the restrictions' gradients times their multipliers."""

    slopes: Mapping[Letter, Poly]
    restrictions: tuple[Restriction, ...]
    way_back: Mapping[str, Poly]
    is_dual: bool
    # With quadratic restrictions, the slopes are the Lagrangian's and hold the multipliers.
    is_curved: bool = False
    # What must be positive for the dual to be that of a convex problem.
    pivots: tuple[Lowered, ...] = ()


def minimisation(bench: Workbench, stationarity: Stationarity, dual: QP) -> Minimisation:
    """The dual where kernels need it, or where it is as simple as the problem; otherwise the problem itself."""
    reduction, variables = stationarity.reduction, bench.scope.letters(Role.VARIABLE)
    unknowns, named = set(reduction.unknowns), [dual.function, *dual.slopes.values()]
    below = polys.denominators(*(body for own in named for _, body in opened(own)))
    is_quadratic = not polys.reached(
        unknowns, [*polys.applied_in(*named), *(x.base for atom, _ in below for x in atom)]
    )
    is_quadratic &= polys.highest_degree(dual.function, unknowns) <= 2
    is_quadratic &= all(polys.degree(m, unknowns) <= 1 for own in dual.slopes.values() for m in own.terms)
    kernels = [own.letter for own in bench.scope.folding.used_as(Use.KERNEL)]
    has_kernel = polys.holds(dual.function, kernels) or any(map(HADAMARD.gave, polys.applied_in(dual.function)))
    is_simple = (
        unknowns.isdisjoint(variables) and all(own.is_diagonal for own in dual.pivots) and not reduction.conditions
    )
    # Without bounds, the multipliers of equations only square the problem's condition.
    bounded = polys.held(unknowns, *(own.left for own in dual.bounds.values()))
    is_simple &= unknowns <= bounded
    if is_quadratic and unknowns and dual.pivots and (has_kernel or is_simple):
        return _measured_from_zero_weights(bench, _of_the_dual(bench, stationarity, dual))
    return _of_the_problem(bench, stationarity)


def _of_the_problem(bench: Workbench, stationarity: Stationarity) -> Minimisation:
    problem, variables = bench.problem, bench.scope.letters(Role.VARIABLE)
    direction = direction_of(problem)
    restrictions = tuple(
        Restriction(own.gap.scaled(direction), not own.is_inequality, own.multiplier, own.multiplier.members)
        for own in problem.constraints
    )
    curved = [own for own in restrictions if polys.highest_degree(own.poly, variables) > 1]
    if equation := next((own.multiplier for own in curved if own.is_equation), None):
        raise SolverError(f"there is no solver: the equation of {equation.name} is quadratic, and so not convex")
    lagrangian = stationarity.lagrangian.scaled(direction)
    if not curved:
        lagrangian -= polys.with_letters(lagrangian, bench.scope.letters(Role.MULTIPLIER))
    slopes = {x: bench.gradient(lagrangian, x) for x in variables}
    way_back = {x.name: own.right for x, own in stationarity.reduction.way_back.items() if curved and x in variables}
    return Minimisation(slopes, restrictions, way_back, is_dual=False, is_curved=bool(curved))


def _of_the_dual(bench: Workbench, stationarity: Stationarity, dual: QP) -> Minimisation:
    reduction, direction = stationarity.reduction, direction_of(bench.problem)
    values = {x: own.fact.right for x, own in reduction.way_back.items()}
    way_back = {x.name: own.right for x, own in reduction.way_back.items()}
    restrictions = []

    def put_in(poly: Poly) -> Poly:
        return bench.named(bench.substituted(poly, values))

    for x, slope in dual.slopes.items():
        found = letter(variant(x.name, "found"), *x.shape, members=x.members)
        restrictions.append(Restriction(slope, True, found, x.members))
        way_back[x.name] = put_in(product(found) + dual.shifts.get(x, Poly(*x.shape)))
    for constraint in bench.problem.constraints:
        m = constraint.multiplier
        # The multiplier of a multiplier's sign is the slack of its constraint.
        slack = (
            letter(variant(m.name, "slack"), *m.shape, members=m.members)
            if m in dual.swaps and constraint.is_inequality
            else None
        )
        if constraint.is_inequality:
            restrictions.append(Restriction(way_back.get(m.name, product(m)), False, slack, m.members))
        if m in dual.swaps:
            gap = constraint.gap.scaled(direction) - (product(slack) if slack else Poly(*m.shape))
            way_back[dual.swaps[m].name] = put_in(_solved(bench, gap, dual.swaps[m]))
    slopes = {z: -gradient(dual.function, z) for z in reduction.unknowns}
    doubtful = [own for own in dual.pivots if not bench.scope.signs.is_positive(own)]
    pivots = (
        bench.stated(own, polys.zero_like(own), Sense.GREATER if own.is_diagonal else Sense.DEFINITE)
        for own in doubtful
    )
    return Minimisation(slopes, tuple(restrictions), way_back, is_dual=True, pivots=tuple(pivots))


def _measured_from_zero_weights(bench: Workbench, program: Minimisation) -> Minimisation:
    """Move the origin of an unknown to where the weights are 0.

    With w = Phi'(alpha - c), the slope has the term K c, which cancels against K alpha and takes its digits along.
    """
    for unknown, weights in itertools.product(program.slopes, program.way_back.values()):
        origin = _where_zero(bench, weights, unknown, program.slopes)
        if origin is None:
            continue
        moved = letter(variant(unknown.name, "moved"), *unknown.shape)
        value = product(moved) + origin

        put_in = partial(_with_values, bench, {unknown: value})
        slopes = {moved if x == unknown else x: put_in(slope) for x, slope in program.slopes.items()}
        if _term_count(slopes.values()) < _term_count(program.slopes.values()):
            restrictions = tuple(row._replace(poly=put_in(row.poly)) for row in program.restrictions)
            way_back = {unknown.name: value} | {name: put_in(poly) for name, poly in program.way_back.items()}
            return replace(program, slopes=slopes, restrictions=restrictions, way_back=way_back)
    return program


def _with_values(bench: Workbench, values: Mapping[Letter, Poly], poly: Poly) -> Poly:
    return bench.named(bench.substituted(bench.scope.folding.written_out(poly), values))


def _where_zero(bench: Workbench, weights: Poly, unknown: Letter, unknowns: Collection[Letter]) -> Poly | None:
    """Solve D z + c = 0, if the weights are one matrix times D z + c for a diagonal D, plus other unknowns' terms."""
    leading = {word[:1] for _, word in weights.terms}
    if unknown.members or len(leading) != 1 or not all(len(word) > 1 for _, word in weights.terms):
        return None
    [(matrix,)] = leading
    bracket = Poly(matrix.cols, weights.cols, (((atoms, word[1:]), c) for (atoms, word), c in weights.terms.items()))
    constant = bracket - polys.with_letters(bracket, unknowns)
    factor = polys.left_factor(polys.with_letters(bracket, {unknown}), unknown)
    if not constant or factor is None or not factor.is_diagonal or len(factor.terms) != 1:
        return None
    is_own_inverse = bench.tidy(factor * factor) == identity(factor.rows)
    if not (is_own_inverse or bench.scope.signs.is_invertible(factor)):
        return None
    return bench.tidy(-(factor if is_own_inverse else bench.inverse(factor)) * constant)


def _term_count(values: Iterable[Poly]) -> int:
    return sum(len(value.terms) for value in values)


def _solved(bench: Workbench, row: Poly, x: Letter) -> Poly:
    own = polys.with_letters(row, {x})
    factor = polys.left_factor(own, x)
    if factor is None:
        raise SolverError(f"there is no solver: no constraint can be solved for {x.name}")
    return bench.inverse(factor) * (own - row)
