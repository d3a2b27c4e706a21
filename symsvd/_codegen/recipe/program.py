"""Chooses the quadratic program that solves a problem with inequalities: its dual, or the problem itself."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, product
from symsvd._checker.letters import Letter, letter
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
from symsvd._record import QP, Reduction, Stationarity
from symsvd._syntax.tree import Sense


class Restriction(NamedTuple):
    """A constraint of the solver's program: `poly` is 0 if it is an equation, and otherwise not negative."""

    poly: Poly
    is_equation: bool
    # The letter that gets the value of its multiplier, if that is wanted.
    multiplier: Letter | None
    # The constraint stands once for each of these.
    members: tuple[Member, ...]


@dataclass(frozen=True)
class Minimisation:
    """A quadratic program, given by the gradient of its objective in each unknown. These are its slopes.

    At an optimum, the slopes are the restrictions' gradients times their multipliers.
    """

    slopes: Mapping[Letter, Poly]
    restrictions: tuple[Restriction, ...]
    # The formula of each of the problem's unknowns that the program does not give directly, by its name.
    way_back: Mapping[str, Poly]
    is_dual: bool
    # Whether some restriction is quadratic. The slopes are then the Lagrangian's, and hold the multipliers.
    has_quadratic_constraints: bool = False
    # What must be positive for the dual to be that of a convex problem.
    convexity_conditions: tuple[Lowered, ...] = ()


def minimisation(bench: Workbench, stationarity: Stationarity, dual: QP) -> Minimisation:
    """Take the dual where kernels need it, or where it is as simple as the problem. Otherwise take the problem."""
    reduction = stationarity.reduction
    unknowns = set(reduction.unknowns)
    is_usable = unknowns and dual.pivots and _is_quadratic_program(dual, unknowns)
    if is_usable and (_has_kernel(bench, dual) or _is_simple(bench, reduction, dual)):
        return _measured_from_zero_weights(bench, _dual_program(bench, reduction, dual))
    return _primal_program(bench, stationarity)


def _is_quadratic_program(dual: QP, unknowns: set[Letter]) -> bool:
    """Tell whether the objective is quadratic and the equations linear, with no unknown in a function or a divisor."""
    parts = [dual.objective, *dual.gradients.values()]
    denominators = polys.denominators(*(body for part in parts for _, body in opened(part)))
    divisors = [factor.base for atom, _ in denominators for factor in atom]
    if polys.dependencies_among(unknowns, [*polys.applied_in(*parts), *divisors]):
        return False
    if polys.highest_degree(dual.objective, unknowns) > 2:
        return False
    return all(polys.degree(monomial, unknowns) <= 1 for slope in dual.gradients.values() for monomial in slope.terms)


def _has_kernel(bench: Workbench, dual: QP) -> bool:
    """Tell whether the dual objective holds a kernel matrix, or an entrywise product of matrices."""
    kernels = [abbreviation.letter for abbreviation in bench.scope.folding.used_as(Use.KERNEL)]
    return polys.holds(dual.objective, kernels) or any(map(HADAMARD.is_function_of, polys.applied_in(dual.objective)))


def _is_simple(bench: Workbench, reduction: Reduction, dual: QP) -> bool:
    """Tell whether the dual is only in bounded multipliers, inverts only diagonal matrices, and has no condition."""
    unknowns = set(reduction.unknowns)
    # Without bounds, the multipliers of equations only square the problem's condition number.
    bounded = polys.factors_among(unknowns, *(bound.left for bound in dual.bounds.values()))
    return (
        unknowns.isdisjoint(bench.scope.letters(Role.VARIABLE))
        and unknowns <= bounded
        and all(pivot.is_diagonal for pivot in dual.pivots)
        and not reduction.conditions
    )


def _primal_program(bench: Workbench, stationarity: Stationarity) -> Minimisation:
    """Pose the problem itself, as a minimisation in its variables."""
    variables = bench.scope.letters(Role.VARIABLE)
    direction = direction_of(bench.problem)
    restrictions = []
    is_curved = False
    for constraint in bench.problem.constraints:
        multiplier = constraint.multiplier
        gap = constraint.gap.scaled(direction)
        is_equation = not constraint.is_inequality
        if polys.highest_degree(gap, variables) > 1:
            if is_equation:
                raise SolverError(
                    f"there is no solver: the equation of {multiplier.name} is quadratic, and so not convex"
                )
            is_curved = True
        restrictions.append(Restriction(gap, is_equation, multiplier, multiplier.members))
    function = stationarity.lagrangian.scaled(direction)
    way_back = {}
    if is_curved:
        formulas = stationarity.reduction.way_back
        way_back = {unknown.name: formula.right for unknown, formula in formulas.items() if unknown in variables}
    else:
        # The objective is the Lagrangian without its pairings.
        function -= polys.with_letters(function, bench.scope.letters(Role.MULTIPLIER))
    slopes = {variable: bench.gradient(function, variable) for variable in variables}
    return Minimisation(slopes, tuple(restrictions), way_back, is_dual=False, has_quadratic_constraints=is_curved)


def _dual_program(bench: Workbench, reduction: Reduction, dual: QP) -> Minimisation:
    """Pose the dual. The multipliers of its constraints give the variables that have no formula in its unknowns."""
    direction = direction_of(bench.problem)
    eliminated = {unknown: formula.fact.right for unknown, formula in reduction.way_back.items()}
    way_back = {unknown.name: formula.right for unknown, formula in reduction.way_back.items()}
    restrictions = []

    def in_dual_unknowns(poly: Poly) -> Poly:
        return bench.with_kernel_names(bench.substituted(poly, eliminated))

    # A variable that stayed, such as a bias, is the multiplier of its condition, plus what `dual.shifts` has for it.
    for variable, slope in dual.gradients.items():
        multiplier = _variant_of(variable, "found")
        restrictions.append(Restriction(slope, is_equation=True, multiplier=multiplier, members=variable.members))
        shift = dual.shifts.get(variable, Poly(*variable.shape))
        way_back[variable.name] = in_dual_unknowns(product(multiplier) + shift)
    for constraint in bench.problem.constraints:
        multiplier = constraint.multiplier
        # If the multiplier was solved for from a variable's condition, that variable comes from this constraint.
        # In the SVM, the condition for xi gives mu = C - alpha, so xi is found from the constraint xi >= 0 of mu.
        paired_variable = dual.swaps.get(multiplier)
        slack = None
        if constraint.is_inequality:
            # In the dual, the multiplier of `multiplier >= 0` is the slack of this constraint.
            slack = _variant_of(multiplier, "slack") if paired_variable else None
            value = way_back.get(multiplier.name, product(multiplier))
            restrictions.append(Restriction(value, is_equation=False, multiplier=slack, members=multiplier.members))
        if paired_variable:
            row = constraint.gap.scaled(direction)
            if slack:
                row -= product(slack)
            way_back[paired_variable.name] = in_dual_unknowns(_solve_for(bench, row, paired_variable))
    slopes = {unknown: -gradient(dual.objective, unknown) for unknown in reduction.unknowns}
    return Minimisation(
        slopes, tuple(restrictions), way_back, is_dual=True, convexity_conditions=_pivot_conditions(bench, dual)
    )


def _variant_of(original: Letter, mark: str) -> Letter:
    """Make a new letter with the same shape and members."""
    return letter(variant(original.name, mark), *original.shape, members=original.members)


def _solve_for(bench: Workbench, row: Poly, variable: Letter) -> Poly:
    """Solve `row = 0` for the variable."""
    variable_terms = polys.with_letters(row, {variable})
    factor = polys.left_factor(variable_terms, variable)
    if factor is None:
        raise SolverError(f"there is no solver: no constraint can be solved for {variable.name}")
    return bench.inverse(factor) * (variable_terms - row)


def _pivot_conditions(bench: Workbench, dual: QP) -> tuple[Lowered, ...]:
    """State that each pivot, a matrix that the derivation inverted, is positive definite, unless that is known."""
    unproved = [pivot for pivot in dual.pivots if not bench.scope.signs.is_positive(pivot)]
    return tuple(
        bench.relation_between(pivot, polys.zero_like(pivot), Sense.GREATER if pivot.is_diagonal else Sense.DEFINITE)
        for pivot in unproved
    )


def _measured_from_zero_weights(bench: Workbench, program: Minimisation) -> Minimisation:
    """Move the origin of one unknown to where the weights are 0, if that gives the slopes fewer terms.

    With w = Phi'(alpha - c), the slope has the term K c, which cancels against K alpha and takes its digits along.
    """
    for unknown, weights in itertools.product(program.slopes, program.way_back.values()):
        origin = _where_zero(bench, weights, unknown, program.slopes)
        if origin is None:
            continue
        moved = _variant_of(unknown, "moved")
        value = product(moved) + origin
        put_in = partial(_with_values, bench, {unknown: value})
        slopes = {moved if owner == unknown else owner: put_in(slope) for owner, slope in program.slopes.items()}
        if _term_count(slopes.values()) < _term_count(program.slopes.values()):
            restrictions = tuple(row._replace(poly=put_in(row.poly)) for row in program.restrictions)
            way_back = {unknown.name: value} | {name: put_in(poly) for name, poly in program.way_back.items()}
            return replace(program, slopes=slopes, restrictions=restrictions, way_back=way_back)
    return program


def _with_values(bench: Workbench, values: Mapping[Letter, Poly], poly: Poly) -> Poly:
    """Put the values in, and then write the result with the names of kernels again."""
    return bench.with_kernel_names(bench.substituted(bench.scope.folding.written_out(poly), values))


def _where_zero(bench: Workbench, weights: Poly, unknown: Letter, unknowns: Collection[Letter]) -> Poly | None:
    """Find the value of the unknown z at which its part of the weights is 0.

    If the weights are M (D z + c + terms in other unknowns), with D diagonal and invertible and c not 0, that value is
    -inv(D) c. For weights of any other form, return None.
    """
    bracket = None if unknown.members else _without_common_matrix(weights)
    if bracket is None:
        return None
    constant = bracket - polys.with_letters(bracket, unknowns)
    factor = polys.left_factor(polys.with_letters(bracket, {unknown}), unknown)
    if not constant or factor is None or not factor.is_diagonal or len(factor.terms) != 1:
        return None
    if bench.simplify(factor * factor) == identity(factor.rows):
        # Labels of 1 and -1 are such a factor.
        inverse = factor
    elif bench.scope.signs.is_invertible(factor):
        inverse = bench.inverse(factor)
    else:
        return None
    return bench.simplify(-inverse * constant)


def _without_common_matrix(poly: Poly) -> Poly | None:
    """Return the bracket in `M (…)`, if every word starts with the same letter M and goes on after it."""
    words = [word for _, word in poly.terms]
    if not all(len(word) > 1 for word in words):
        return None
    first_letters = {word[0] for word in words}
    if len(first_letters) != 1:
        return None
    [matrix] = first_letters
    terms = [((atoms, word[1:]), coefficient) for (atoms, word), coefficient in poly.terms.items()]
    return Poly(matrix.cols, poly.cols, terms)


def _term_count(values: Iterable[Poly]) -> int:
    return sum(len(value.terms) for value in values)
