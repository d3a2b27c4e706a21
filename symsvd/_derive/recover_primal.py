"""Writes each eliminated variable in the dual's unknowns, and proves that the elimination lost nothing."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from symsvd._checker.algebra import product, scalars
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._derive.naming import introduce_kernels
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Goal, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import PINV
from symsvd._model.symbols import Role


def recover_primal(system: System) -> PassResult:
    """Substitute back, last eliminated first, until each eliminated unknown has a formula in the dual's unknowns."""
    workbench = system.new_workbench()
    formulas: dict[Letter, Fact] = {}
    for unknown, fact in reversed(list(system.solved.items())):
        needed = {later: formulas[later] for later in sorted(polys.factors_among(formulas, fact.right))}
        value = workbench.substituted(fact.right, {later: formula.right for later, formula in needed.items()})
        if value != fact.right:
            [fact] = workbench.prove([Goal(fact.name, fact.left, value)], list(needed.values()), [fact])
        formulas[unknown] = _without_pseudoinverse(workbench, fact, system.rows)
    introduce_kernels(workbench, [formula.right for formula in formulas.values()])
    recovery = {}
    for unknown in workbench.scope.in_order(formulas):
        shown = workbench.present(f"back:{unknown.name}", formulas[unknown])
        recovery[unknown] = replace(shown, right=workbench.scope.folding.with_eigenvalue(shown.right))
    return PassResult(system.after(workbench, reduction=replace(system.reduction, way_back=recovery)), [])


def _without_pseudoinverse(workbench: Workbench, formula: Fact, rows: Mapping[Letter, Fact]) -> Fact:
    """Replace a value that holds a pseudoinverse, which loses digits, by a multiple of a dual unknown if it is one."""
    if not PINV.among(formula.right.letters()):
        return formula
    (atoms, _), coefficient = next(iter(formula.right.terms.items()))
    for unknown in rows:
        if unknown.shape != formula.right.shape:
            continue
        goal = Goal(formula.name, formula.left, scalars(atoms, coefficient) * product(unknown))
        with suppress(Unproved):
            [simpler] = workbench.prove([goal], [formula], list(rows.values()), thoroughly=False)
            if not workbench.theorem(simpler).is_conditional:
                return simpler
    return formula


def prove_converse(system: System) -> System:
    """Prove the KKT conditions from nothing but the dual and the recovery formulas, or raise `Unproved`.

    The new system's reduction holds the proofs, and the conditions that either direction needs.
    """
    workbench = system.new_workbench()
    reduction = system.reduction
    formulas = {unknown: _as_hypothesis(formula.fact) for unknown, formula in reduction.way_back.items()}
    facts = [_as_hypothesis(equation.fact) for equation in reduction.equations]
    bias_formulas = [formulas.pop(bias) for bias in reduction.biases]
    if bias_formulas:
        facts = _prove_rows_before_centring(workbench, system, bias_formulas, facts)
    # Beside inequalities, the constraints are conditions for the dual's optimum, and none of its equations.
    owners = system.scope.letters(Role.VARIABLE) if system.problem.inequalities else system.kkt
    primal = [*(system.kkt[owner] for owner in owners), *system.coefficients.values()]
    goals = [Goal(f"{fact.name}, from the dual", fact.left, fact.right) for fact in primal]
    converse = tuple(map(workbench.theorem, workbench.prove(goals, list(formulas.values()), facts)))
    forward = [workbench.theorem(derived.fact) for derived in (*reduction.equations, *reduction.way_back.values())]
    conditions = workbench.conditions([*forward, *converse])
    return system.after(workbench, reduction=replace(reduction, converse=converse, conditions=conditions))


def _prove_rows_before_centring(
    workbench: Workbench, system: System, bias_formulas: list[Fact], centred: list[Fact]
) -> list[Fact]:
    """Prove from the centred equations first the biases' conditions E'z = 0, and then the rows with their biases."""
    border_goals = []
    row_goals = []
    for owner, row in system.rows.items():
        goal = Goal(row.name, row.left, row.right)
        if owner in system.reduction.biases:
            border_goals.append(goal)
        else:
            row_goals.append(goal)
    borders = workbench.prove(border_goals, bias_formulas, centred)
    return workbench.prove(row_goals, bias_formulas, borders + centred) + borders


def _as_hypothesis(fact: Fact) -> Fact:
    """Drop the fact's proof, so that nothing which is proved from it rests on the KKT conditions."""
    return Fact(fact.name, fact.left, fact.right)
