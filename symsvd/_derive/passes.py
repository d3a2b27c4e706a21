"""Runs the passes in order, from the problem to its record."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.members import TooManySums, bound_by
from symsvd._derive import kkt
from symsvd._derive.arrange import arrange
from symsvd._derive.basis import choose_basis
from symsvd._derive.centre import centre
from symsvd._derive.classify import classify_dual
from symsvd._derive.coefficients import name_coefficients
from symsvd._derive.duality import dual_value, dualise
from symsvd._derive.eigenvalue import choose_eigenvalue
from symsvd._derive.eliminate import eliminate
from symsvd._derive.inequalities import complement_of, feasibility
from symsvd._derive.models import dual_models
from symsvd._derive.naming import adopt_declared_kernels, name_kernels
from symsvd._derive.norm_multipliers import relate_norm_multipliers
from symsvd._derive.recover_primal import prove_converse, recover_primal
from symsvd._derive.system import Pass, PassResult, System
from symsvd._derive.workbench import Unproved, Workbench
from symsvd._errors import ProblemError
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._record import Action, Complement, Derived, NoDual, Record, Reduction, Stationarity, Step

# The passes for a problem without inequalities. Centring and the proof of the converse follow them.
_PASSES: tuple[Pass, ...] = (
    choose_basis,
    name_coefficients,
    relate_norm_multipliers,
    eliminate,
    name_kernels,
    choose_eigenvalue,
    arrange,
    recover_primal,
)

# With a double sum over members in the Lagrangian, a weight may be a sum too. Its square needs this many indices.
_MOST_MEMBER_INDICES = 4


def derive_record(problem: Problem, prefers_symmetry: bool = True) -> Record:
    """Derive all that follows from the problem. With `prefers_symmetry`, a symmetric dual is worth a condition."""
    scope = problem.scope.child()
    _add_spare_indices(problem, scope)
    adopt_declared_kernels(Workbench(problem, scope))
    if problem.objective is None:
        return Record(problem, scope.frozen(), None)
    try:
        return _derive_from_objective(problem, scope.frozen(), prefers_symmetry)
    except (Refusal, TooManySums) as refusal:
        raise ProblemError(str(refusal), problem.objective.expression.span) from None


def _add_spare_indices(problem: Problem, scope: Scope) -> None:
    """Declare the further indices that derived equations need for their sums."""
    for space in dict.fromkeys(scope.indices.values()):
        scope.add_spare_index(space)
    for space in dict.fromkeys(scope.indices.values()):
        # The points of another member need an index too.
        at_another_member = space.renamed(scope.first_members_for(space.members, space.members))
        if not scope.indices_on(at_another_member):
            scope.add_spare_index(at_another_member)
    if _has_double_sum_over_members(problem):
        # Each call adds at most one index, and the calls above have given each family two.
        for _ in range(_MOST_MEMBER_INDICES - 2):
            for count in sorted(scope.families):
                scope.add_spare_index(count, wanted=_MOST_MEMBER_INDICES)


def _has_double_sum_over_members(problem: Problem) -> bool:
    if problem.objective is None:
        return False
    return any(len(bound_by(letter)) > 1 for letter in kkt.lagrangian_of(problem).letters())


def _derive_from_objective(problem: Problem, scope: Scope, prefers_symmetry: bool) -> Record:
    """Form the Lagrangian and the KKT conditions, and derive the kind of dual that the problem allows."""
    lagrangian = kkt.lagrangian_of(problem)
    scope = scope.child()
    conditions = kkt.conditions(problem, scope, lagrangian)
    start = System(problem, scope.frozen(), kkt=conditions, rows=conditions, prefers_symmetry=prefers_symmetry)
    if problem.obstacle:
        return _record_without_dual(start, lagrangian)
    if problem.inequalities:
        return _record_with_inequalities(start, lagrangian)
    return _record_with_equations(start, lagrangian)


def _record_without_dual(start: System, lagrangian: Poly) -> Record:
    """Record only the KKT conditions, for a problem in which no dual is looked for."""
    workbench = start.new_workbench()
    conditions = _all_conditions(start)
    complements = _complements(start)
    stationarity = Stationarity(
        lagrangian=lagrangian,
        kkt=conditions,
        steps=(),
        reduction=Reduction(),
        dual=NoDual(start.problem.obstacle),
        value=None,
        models=dual_models(workbench, Reduction()),
        substitutions=(),
        facts=tuple(start.kkt.values()),
        complements=complements,
    )
    return Record(start.problem, workbench.scope.frozen(), stationarity)


def _record_with_equations(start: System, lagrangian: Poly) -> Record:
    """Derive the linear system or the eigenproblem of a problem whose constraints are all equations."""
    try:
        system, steps = _run_passes(start)
        dual = classify_dual(system)
    except Unproved as step:
        system = start
        steps = []
        dual = NoDual(f"no certificate was found for {step}, so the conditions are left as they are")
    workbench = system.new_workbench()
    # What rests on a choice of basis does not hold at every stationary point, and so decides no claim.
    for_any_basis = start if system.basis else system
    stationarity = Stationarity(
        lagrangian=lagrangian,
        kkt=_stationarity_conditions(start),
        steps=tuple(_as_shown(workbench, step, system) for step in steps),
        reduction=system.reduction,
        dual=dual,
        value=workbench.present("value", kkt.value_in_the_dual(workbench, lagrangian, for_any_basis)),
        models=dual_models(workbench, system.reduction),
        substitutions=tuple(for_any_basis.solved.values()),
        facts=tuple(for_any_basis.rows.values()),
        basis=system.basis,
    )
    return Record(start.problem, workbench.scope.frozen(), stationarity)


def _record_with_inequalities(start: System, lagrangian: Poly) -> Record:
    """Derive the quadratic program that is dual to a problem with inequalities."""
    conditions = _all_conditions(start)
    complements = _complements(start)
    rows = {variable: start.kkt[variable] for variable in start.scope.letters(Role.VARIABLE)}
    try:
        system, steps, dual = dualise(replace(start, rows=rows), lagrangian, complements)
        system = prove_converse(system)
        workbench = system.new_workbench()
        value = dual_value(workbench, system, lagrangian, dual, complements)
    except Unproved as step:
        raise Refusal(f"no certificate was found for {str(step) or 'the value of the dual'}") from None
    multipliers = [constraint.multiplier for constraint in start.problem.constraints]
    equality_constraints = [start.kkt[multiplier] for multiplier in multipliers if multiplier in start.kkt]
    stationarity = Stationarity(
        lagrangian=lagrangian,
        kkt=conditions,
        steps=tuple(_as_shown(workbench, step, system) for step in steps),
        reduction=system.reduction,
        dual=dual,
        value=workbench.present("value", value),
        models=dual_models(workbench, system.reduction),
        substitutions=tuple(system.solved.values()),
        facts=(*system.rows.values(), *equality_constraints),
        complements=complements,
    )
    return Record(start.problem, workbench.scope.frozen(), stationarity)


def _run_passes(system: System) -> PassResult:
    """Run the passes in order, centre the rows if that can be proved, and prove the converse."""
    steps = []
    for run_pass in _PASSES:
        system, new_steps = run_pass(system)
        steps += new_steps
    # If the biases cannot be shown to go, they stay in a bordered eigenproblem.
    with suppress(Unproved):
        centred, centring_steps = centre(system)
        return PassResult(prove_converse(centred), steps + centring_steps)
    return PassResult(prove_converse(system), steps)


def _stationarity_conditions(start: System) -> dict[Letter, Derived]:
    return {unknown: Derived.of(f"kkt:{unknown.name}", fact) for unknown, fact in start.kkt.items()}


def _all_conditions(start: System) -> dict[Letter, Derived]:
    """Collect the condition for each variable, and then each constraint, with the inequalities among them."""
    problem = start.problem
    conditions = _stationarity_conditions(start)
    conditions |= {constraint.multiplier: feasibility(constraint) for constraint in problem.inequalities}
    unknowns = [*start.scope.letters(Role.VARIABLE), *(constraint.multiplier for constraint in problem.constraints)]
    return {unknown: conditions[unknown] for unknown in unknowns}


def _complements(start: System) -> tuple[Complement, ...]:
    """State the multiplier's sign and complementary slackness for each inequality constraint."""
    return tuple(complement_of(start.scope, constraint) for constraint in start.problem.inequalities)


def _as_shown(workbench: Workbench, step: Step, system: System) -> Step:
    """Write a step with the kernels' names, and without the equations that go into the dual unchanged."""
    if step.action is Action.ARRANGE:
        return step
    equations = [equation for equation in step.equations if equation.fact not in system.rows.values()]
    if step.action not in (Action.DEFINE, Action.REWRITE, Action.CHOOSE):
        equations = [workbench.present(equation.key, equation.fact) for equation in equations]
    return replace(step, equations=tuple(equations))
