"""Two passes: each eliminated variable in the dual's unknowns, and the proof that nothing was lost."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from symsvd._checker.algebra import Letter, product, scalars
from symsvd._checker.certificate import Fact
from symsvd._derive.naming import introduce_kernels
from symsvd._derive.system import Passed, System
from symsvd._derive.workbench import Goal, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import PINV
from symsvd._model.symbols import Role


def find_way_back(system: System) -> Passed:
    bench = system.bench()
    closed: dict[Letter, Fact] = {}
    for x, fact in reversed(list(system.solved.items())):
        later = {y: closed[y] for y in sorted(polys.held(closed, fact.right))}
        value = bench.substituted(fact.right, {y: own.right for y, own in later.items()})
        if value != fact.right:
            [fact] = bench.prove([Goal(fact.name, fact.left, value)], list(later.values()), [fact])
        closed[x] = _without_pseudoinverse(bench, fact, system.rows)
    introduce_kernels(bench, [fact.right for fact in closed.values()])
    shown = {x: bench.shown(f"back:{x.name}", closed[x]) for x in bench.scope.in_order(closed)}
    way_back = {x: replace(own, right=bench.scope.folding.with_eigenvalue(own.right)) for x, own in shown.items()}
    return system.after(bench, reduction=replace(system.reduction, way_back=way_back)), []


def _without_pseudoinverse(bench: Workbench, fact: Fact, rows: Mapping[Letter, Fact]) -> Fact:
    """A value with a pseudoinverse in it loses digits. On the dual it may equal one of the unknowns."""
    if not PINV.among(fact.right.letters()):
        return fact
    (atoms, _), coefficient = next(iter(fact.right.terms.items()))
    for x in (x for x in rows if x.shape == fact.right.shape):
        with suppress(Unproved):
            goal = Goal(fact.name, fact.left, scalars(atoms, coefficient) * product(x))
            [simpler] = bench.prove([goal], [fact], list(rows.values()), thoroughly=False)
            if not bench.theorem(simpler).is_conditional:
                return simpler
    return fact


def prove_converse(system: System) -> Passed:
    """The KKT conditions again, from nothing but the dual and the way back."""
    bench, reduction = system.bench(), system.reduction
    values = {x: _supposed(own.fact) for x, own in reduction.way_back.items()}
    facts = [_supposed(own.fact) for own in reduction.equations]
    if biases := [values.pop(x) for x in reduction.biases]:
        # First the conditions E'z = 0, and then the rows with their biases.
        goals = {x: Goal(fact.name, fact.left, fact.right) for x, fact in system.rows.items()}
        borders = bench.prove([goals.pop(x) for x in system.rows if x in reduction.biases], biases, facts)
        facts = bench.prove(list(goals.values()), biases, borders + facts) + borders
    # Beside inequalities, the constraints are conditions for the dual's optimum, and none of its equations.
    owners = system.scope.letters(Role.VARIABLE) if system.problem.inequalities else system.kkt
    primal = [*(system.kkt[x] for x in owners), *system.coefficients.values()]
    wanted = [Goal(f"{fact.name}, from the dual", fact.left, fact.right) for fact in primal]
    converse = tuple(map(bench.theorem, bench.prove(wanted, list(values.values()), facts)))
    forward = [bench.theorem(own.fact) for own in (*reduction.equations, *reduction.way_back.values())]
    conditions = bench.conditions([*forward, *converse])
    return system.after(bench, reduction=replace(reduction, converse=converse, conditions=conditions)), []


def _supposed(fact: Fact) -> Fact:
    return Fact(fact.name, fact.left, fact.right)
