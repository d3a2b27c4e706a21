"""Runs the passes in order, from the problem to its record."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symsvd._checker.algebra import Letter, Poly, number
from symsvd._checker.members import TooManySums, bound_by
from symsvd._derive import kkt
from symsvd._derive.arrange import arrange
from symsvd._derive.basis import choose_basis
from symsvd._derive.centre import centre
from symsvd._derive.classify import dual_of
from symsvd._derive.coefficients import name_coefficients
from symsvd._derive.duality import dual_value, dualised
from symsvd._derive.eigenvalue import choose_eigenvalue
from symsvd._derive.eliminate import eliminate
from symsvd._derive.inequalities import complement, feasibility
from symsvd._derive.models import dual_model
from symsvd._derive.naming import adopt_kernels, name_kernels
from symsvd._derive.norm_multipliers import tie_multipliers
from symsvd._derive.recover_primal import find_way_back, prove_converse
from symsvd._derive.system import Pass, Passed, System
from symsvd._derive.workbench import Unproved, Workbench
from symsvd._errors import ProblemError
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._record import Action, Complement, Derived, NoDual, Record, Reduction, Stationarity, Step

_PASSES: tuple[Pass, ...] = (
    choose_basis,
    name_coefficients,
    tie_multipliers,
    eliminate,
    name_kernels,
    choose_eigenvalue,
    arrange,
    find_way_back,
)


def _sums_beside_a_member(problem: Problem) -> bool:
    """A weight may then be a sum over members, whose square has three or four of them."""
    whole = kkt.lagrangian_of(problem) if problem.objective else number(0)
    return any(bound_by(x)[1:] for x in whole.letters())


def derived_record(problem: Problem, prefers_symmetry: bool = True) -> Record:
    scope = problem.scope.child()
    for space in dict.fromkeys(scope.indices.values()):
        scope.spare_index(space)
    for space in dict.fromkeys(scope.indices.values()):
        # The points of another member need an index too.
        other = space.renamed(scope.naming(space.members, space.members))
        if not scope.indices_on(other):
            scope.spare_index(other)
    for space in sorted(scope.families) * 2 if _sums_beside_a_member(problem) else ():
        scope.spare_index(space, wanted=4)
    bench = Workbench(problem, scope)
    adopt_kernels(bench)
    if problem.objective is None:
        return Record(problem, scope.frozen(), None)
    try:
        return _with_stationarity(problem, scope.frozen(), prefers_symmetry)
    except (Refusal, TooManySums) as refusal:
        raise ProblemError(str(refusal), problem.objective.expression.span) from None


def _with_stationarity(problem: Problem, scope: Scope, prefers_symmetry: bool) -> Record:
    lagrangian = kkt.lagrangian_of(problem)
    scope = scope.child()
    conditions = kkt.conditions(problem, scope, lagrangian)
    start = System(problem, scope.frozen(), conditions, conditions, prefers_symmetry=prefers_symmetry)
    if problem.obstacle:
        return _without_a_dual(start, lagrangian)
    if problem.inequalities:
        return _with_inequalities(start, lagrangian)
    try:
        system, steps = _reduced(start)
        dual = dual_of(system)
    except Unproved as step:
        system, steps = start, []
        dual = NoDual(f"no certificate was found for {step}, so the conditions are left as they are")
    # What rests on a choice of basis does not hold at every stationary point, and so decides no claim.
    bench, general = system.bench(), start if system.basis else system
    stationarity = Stationarity(
        lagrangian,
        {x: Derived.of(f"kkt:{x.name}", fact) for x, fact in conditions.items()},
        tuple(_as_shown(bench, step, system) for step in steps),
        system.reduction,
        dual,
        bench.shown("value", kkt.value_in_the_dual(bench, lagrangian, general)),
        tuple(dual_model(bench, system.reduction, model) for model in problem.models),
        tuple(general.solved.values()),
        tuple(general.rows.values()),
        basis=system.basis,
    )
    return Record(problem, bench.scope.frozen(), stationarity)


def _all_conditions(start: System) -> tuple[dict[Letter, Derived], tuple[Complement, ...]]:
    """One for each variable and then each multiplier; and what inequalities add."""
    problem = start.problem
    conditions = {x: Derived.of(f"kkt:{x.name}", fact) for x, fact in start.kkt.items()}
    conditions |= {constraint.multiplier: feasibility(constraint) for constraint in problem.inequalities}
    order = [*start.scope.letters(Role.VARIABLE), *(own.multiplier for own in problem.constraints)]
    return {x: conditions[x] for x in order}, tuple(complement(start.scope, own) for own in problem.inequalities)


def _without_a_dual(start: System, lagrangian: Poly) -> Record:
    problem, bench, (conditions, complements) = start.problem, start.bench(), _all_conditions(start)
    models = tuple(dual_model(bench, Reduction(), model) for model in problem.models)
    dual, facts = NoDual(problem.obstacle), tuple(start.kkt.values())
    stationarity = Stationarity(lagrangian, conditions, (), Reduction(), dual, None, models, (), facts, complements)
    return Record(problem, bench.scope.frozen(), stationarity)


def _with_inequalities(start: System, lagrangian: Poly) -> Record:
    problem, (conditions, complements) = start.problem, _all_conditions(start)
    variables, multipliers = start.scope.letters(Role.VARIABLE), [own.multiplier for own in problem.constraints]
    try:
        system, steps, dual = dualised(
            replace(start, rows={x: start.kkt[x] for x in variables}), lagrangian, complements
        )
        system = prove_converse(system)[0]
        bench = system.bench()
        value = dual_value(bench, system, lagrangian, dual, complements)
    except Unproved as step:
        raise Refusal(f"no certificate was found for {str(step) or 'the value of the dual'}") from None
    stationarity = Stationarity(
        lagrangian,
        conditions,
        tuple(_as_shown(bench, step, system) for step in steps),
        system.reduction,
        dual,
        bench.shown("value", value),
        tuple(dual_model(bench, system.reduction, model) for model in problem.models),
        tuple(system.solved.values()),
        (*system.rows.values(), *(start.kkt[m] for m in multipliers if m in start.kkt)),
        complements,
    )
    return Record(problem, bench.scope.frozen(), stationarity)


def _reduced(system: System) -> Passed:
    steps = []
    for one_pass in _PASSES:
        system, own = one_pass(system)
        steps += own
    # If the biases cannot be shown to go, they stay in a bordered eigenproblem.
    with suppress(Unproved):
        centred, own = centre(system)
        return prove_converse(centred)[0], steps + own
    return prove_converse(system)[0], steps


def _as_shown(bench: Workbench, step: Step, system: System) -> Step:
    """The elimination is shown with the kernels' names, and without what goes into the dual unchanged."""
    if step.action is Action.ARRANGE:
        return step
    equations = [equation for equation in step.equations if equation.fact not in system.rows.values()]
    if step.action not in (Action.DEFINE, Action.REWRITE, Action.CHOOSE):
        equations = [bench.shown(equation.key, equation.fact) for equation in equations]
    return replace(step, equations=tuple(equations))
