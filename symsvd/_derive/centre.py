"""The pass that removes the biases from an eigenproblem, which leaves a centring matrix in their place.

It also divides each row by the diagonal matrix beside its eigenvalue, where that leaves a plain eigenproblem.
`projection.py` proposes the centred equations, and this file has them proved.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from symsvd._checker.algebra import Poly, product
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._derive.classify import eigen_kind, why_no_kernel_dual
from symsvd._derive.plain_terms import diagonal_weight, divide_by_weight, plain_terms
from symsvd._derive.projection import project_out_biases
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Goal, Sides, Workbench, value_goal
from symsvd._model.indices import Lowered
from symsvd._record import Action, Derived, DualKind, Rows, Step


def centre(system: System) -> PassResult:
    """Remove the biases and the diagonal weights from an eigenproblem. Raise `Unproved` if that cannot be confirmed."""
    if not system.scope.folding.spectral or system.obstacle or why_no_kernel_dual(system):
        return PassResult(system, [])
    workbench = system.new_workbench()
    reduction = system.reduction
    old_rows = dict(zip(reduction.unknowns, reduction.rows, strict=True))
    old_sides = {unknown: Sides(row.left, row.right) for unknown, row in old_rows.items()}
    centring = project_out_biases(workbench, old_sides)
    equations = centring.equations if centring else old_sides
    kind = eigen_kind(workbench.scope, equations)
    if centring or kind is not DualKind.GENERALIZED_EIGEN:
        equations = {unknown: _without_weight(workbench, sides, unknown) for unknown, sides in equations.items()}
    if equations == old_sides:
        return PassResult(system, [])

    facts = [row.fact for row in old_rows.values()]
    reduction = replace(reduction, unknowns=tuple(equations), rows=_prove_rows(workbench, equations, facts))
    bordered = tuple(replace(row, key=f"bordered:{unknown.name}") for unknown, row in old_rows.items())
    steps = [Step(Action.ARRANGE, tuple(old_rows), bordered)]
    if centring:
        biases = _prove_biases(workbench, centring.biases, facts)
        steps.append(Step(Action.CENTRE, tuple(biases), (), _divisor_conditions(workbench, centring.divisors)))
        reduction = replace(reduction, way_back={**biases, **reduction.way_back}, biases=tuple(biases))
        solver_rows = centring.solver_rows
    else:
        solver_rows = Rows({unknown: sides.difference for unknown, sides in old_sides.items()})
    return PassResult(system.after(workbench, reduction=reduction, kind=kind, solver_rows=solver_rows), steps)


def _without_weight(workbench: Workbench, sides: Sides, owner: Letter) -> Sides:
    """Divide both sides by the diagonal matrix in the owner's plain term, if it has one."""
    weight = diagonal_weight(workbench.scope, plain_terms(sides.right, owner), owner)
    return divide_by_weight(workbench, sides, weight) if weight else sides


def _prove_rows(workbench: Workbench, equations: Mapping[Letter, Sides], facts: list[Fact]) -> tuple[Derived, ...]:
    """Prove each unknown's new dual equation from the facts, or raise `Unproved`."""
    written_out = workbench.scope.folding.written_out
    goals = [
        Goal(f"the dual equation for {unknown.name}", written_out(left), written_out(right))
        for unknown, (left, right) in equations.items()
    ]
    proofs = workbench.prove(goals, facts=facts)
    return tuple(
        Derived(f"dual:{unknown.name}", proof, *equations[unknown], collect=tuple(equations))
        for unknown, proof in zip(equations, proofs, strict=True)
    )


def _prove_biases(workbench: Workbench, values: Mapping[Letter, Poly], facts: list[Fact]) -> dict[Letter, Derived]:
    """Prove from the facts that each bias has its value, or raise `Unproved`."""
    goals = [value_goal(bias, workbench.scope.folding.written_out(value)) for bias, value in values.items()]
    proofs = workbench.prove(goals, facts=facts)
    return {
        bias: Derived(f"bias:{bias.name}", proof, product(bias), values[bias])
        for bias, proof in zip(values, proofs, strict=True)
    }


def _divisor_conditions(workbench: Workbench, divisors: list[Poly]) -> tuple[Lowered, ...]:
    """State that each divisor is invertible, unless it is a single term that plainly is."""
    scope = workbench.scope
    distinct = dict.fromkeys(map(scope.folding.written_out, divisors))
    to_state = [divisor for divisor in distinct if len(divisor.terms) > 1 or not scope.signs.is_invertible(divisor)]
    return tuple(map(workbench.divisor_condition, to_state))
