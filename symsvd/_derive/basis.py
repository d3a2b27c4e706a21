"""The pass that makes the matrix multiplier of orthonormal columns an eigenvalue, by a choice of basis.

Where nothing known lives on the columns, rotating them all by an orthogonal matrix takes stationary points to
stationary points. The spectral theorem then gives a rotation that makes the multiplier's symmetric part diagonal.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from symsvd._checker.algebra import Poly, product
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Kind, Letter, letter
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Space
from symsvd._derive.columns import has_only_unknowns
from symsvd._derive.kkt import scale_of
from symsvd._derive.norm_multipliers import has_linear_terms
from symsvd._derive.substitution import Substitution, apply_substitution
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Goal, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.problem import Aim, Constraint
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._record import Action, Basis


def choose_basis(system: System) -> PassResult:
    """Replace the multipliers of constraints such as W'W = I by multiples of one diagonal matrix, if that is sound."""
    levels = _levels_of_rotatable_constraints(system)
    if not levels:
        return PassResult(system, [])
    problem = system.problem
    workbench = system.new_workbench()
    first = next(iter(levels))
    # The objective at a stationary point is a multiple of the multiplier's trace. This is the sign of that multiple.
    sign = _known_sign(workbench.scope.signs, scale_of(problem) * levels[first])
    ratios = {multiplier: levels[first] * polys.reciprocal(level) for multiplier, level in levels.items()}
    if not _are_multiples_of_first(workbench, system, first, ratios) or sign is None:
        return PassResult(system, [])
    eigenvalue = _declare_eigenvalue(workbench, first)
    values = {
        multiplier: Fact("the choice of basis", product(multiplier), ratio * product(eigenvalue))
        for multiplier, ratio in ratios.items()
    }
    is_minimised = problem.objective is not None and problem.objective.aim is Aim.MINIMIZE
    basis = Basis(eigenvalue, tuple(values), direction=-sign if is_minimised else sign)
    system, steps = apply_substitution(workbench, replace(system, basis=basis), Substitution(values), Action.CHOOSE)
    return PassResult(system.after(workbench), steps)


def _levels_of_rotatable_constraints(system: System) -> dict[Letter, Poly] | None:
    """Find each norm constraint's level, by its multiplier. Return None unless the columns may be rotated."""
    problem = system.problem
    multipliers = problem.norm_multipliers
    if not multipliers or multipliers[0].is_scalar or has_linear_terms(system):
        return None
    columns = multipliers[0].rows
    levels = {}
    for constraint in problem.constraints:
        if constraint.multiplier in multipliers:
            level = _level(system.scope, constraint, columns)
            if level is None:
                return None
            levels[constraint.multiplier] = level
    rows = [fact.poly for fact in system.kkt.values()]
    return levels if has_only_unknowns(system.scope, columns, rows, squares=multipliers) else None


def _level(scope: Scope, constraint: Constraint, space: Space) -> Poly | None:
    """Return c, if the constraint says that a symmetric matrix on the space is c times the identity, and c != 0."""
    gap = constraint.gap
    multiplier = constraint.multiplier
    if multiplier.shape != (space, space) or multiplier.members or gap != gap.T:
        return None
    level = polys.scalar_multiple(polys.with_letters(gap, scope.letters(Role.VARIABLE)) - gap)
    if level and len(level.terms) == 1 and scope.signs.is_nonzero(level):
        return level
    return None


def _known_sign(signs: Signs, scalar: Poly) -> int | None:
    if signs.is_positive(scalar):
        return 1
    if signs.is_positive(-scalar):
        return -1
    return None


def _are_multiples_of_first(workbench: Workbench, system: System, first: Letter, ratios: Mapping[Letter, Poly]) -> bool:
    """Tell whether the multipliers' symmetric parts are proved to have these ratios to the first, with no condition."""
    goals = [
        Goal("", _symmetric_part(multiplier), ratio * _symmetric_part(first))
        for multiplier, ratio in ratios.items()
        if multiplier != first
    ]
    try:
        facts = workbench.prove(goals, facts=list(system.kkt.values()))
    except Unproved:
        return False
    return not any(workbench.theorem(fact).is_conditional for fact in facts)


def _declare_eigenvalue(workbench: Workbench, multiplier: Letter) -> Letter:
    """Name the diagonal matrix that the multiplier's symmetric part becomes."""
    scope = workbench.scope
    value = _symmetric_part(multiplier)
    eigenvalue = letter(scope.unused_name("Sigma"), *multiplier.shape, Kind.DIAGONAL)
    scope.add(Symbol(eigenvalue.name, Role.EIGENVALUE, value, definition=workbench.checked_printer.matrix(value)))
    return eigenvalue


def _symmetric_part(matrix: Letter) -> Poly:
    return (product(matrix) + product(matrix.T)).scaled(Fraction(1, 2))
