"""The pass that makes the matrix multiplier of orthonormal columns an eigenvalue, by a choice of basis.

Where nothing known lives on the columns, turning them all by an orthogonal matrix takes stationary points to
stationary points. The spectral theorem then gives a turn that makes the multiplier's symmetric part diagonal.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from symsvd._checker.algebra import Kind, Letter, Poly, letter, product
from symsvd._checker.certificate import Fact
from symsvd._checker.spaces import Space
from symsvd._derive.columns import is_free
from symsvd._derive.kkt import scale_of
from symsvd._derive.norm_multipliers import has_linear_terms
from symsvd._derive.substitution import Round, with_round
from symsvd._derive.system import Passed, System
from symsvd._derive.workbench import Goal, Unproved
from symsvd._model import polynomials as polys
from symsvd._model.problem import Aim, Constraint
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._record import Action, Basis


def choose_basis(system: System) -> Passed:
    problem = system.problem
    norms = [own for own in problem.constraints if own.multiplier in problem.norm_multipliers]
    if not norms or norms[0].multiplier.is_scalar or has_linear_terms(system):
        return system, []
    first, rows = norms[0].multiplier, [fact.poly for fact in system.kkt.values()]
    levels = [level for own in norms if (level := _level(system.scope, own, first.rows))]
    if len(levels) < len(norms) or not is_free(system.scope, first.rows, rows, problem.norm_multipliers):
        return system, []
    bench, symmetric = system.bench(), _symmetric_part(first)
    # The objective at a stationary point is a multiple of the multiplier's trace.
    signs = [own for own in (1, -1) if bench.scope.signs.is_positive((scale_of(problem) * levels[0]).scaled(own))]
    ratios = {own.multiplier: levels[0] * polys.reciprocal(level) for own, level in zip(norms, levels, strict=True)}
    ties = [Goal("", _symmetric_part(m), ratio * symmetric) for m, ratio in ratios.items() if m != first]
    try:
        is_tied = not any(
            bench.theorem(own).is_conditional for own in bench.prove(ties, facts=list(system.kkt.values()))
        )
    except Unproved:
        return system, []
    if not (signs and is_tied):
        return system, []
    eigenvalue = letter(bench.scope.unused_name("Sigma"), *first.shape, Kind.DIAGONAL)
    bench.scope.add(Symbol(eigenvalue.name, Role.EIGENVALUE, symmetric, definition=bench.raising.matrix(symmetric)))
    choice = {m: Fact("the choice of basis", product(m), ratio * product(eigenvalue)) for m, ratio in ratios.items()}
    is_minimised = problem.objective is not None and problem.objective.aim is Aim.MINIMIZE
    basis = Basis(eigenvalue, tuple(choice), -signs[0] if is_minimised else signs[0])
    system, steps = with_round(bench, replace(system, basis=basis), Round(choice, {}, []), Action.CHOOSE)
    return system.after(bench), steps


def _symmetric_part(x: Letter) -> Poly:
    return (product(x) + product(x.T)).scaled(Fraction(1, 2))


def _level(scope: Scope, constraint: Constraint, space: Space) -> Poly | None:
    """c, if the constraint says that a symmetric matrix on the space is c times the identity."""
    gap, x = constraint.gap, constraint.multiplier
    if x.shape != (space, space) or x.members or gap != gap.T:
        return None
    level = polys.scalar_multiple(polys.with_letters(gap, scope.letters(Role.VARIABLE)) - gap)
    return level if level and len(level.terms) == 1 and scope.signs.is_nonzero(level) else None
