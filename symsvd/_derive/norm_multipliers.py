"""The pass that writes the multipliers of norm constraints as multiples of the first, which is then an eigenvalue."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from symsvd._checker.algebra import Letter, Poly, product
from symsvd._checker.certificate import Fact
from symsvd._checker.definitions import closure
from symsvd._checker.members import bound_by
from symsvd._derive.substitution import Round, with_round
from symsvd._derive.system import Passed, System
from symsvd._derive.workbench import Goal, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.symbols import Role
from symsvd._record import Action


def tie_multipliers(system: System) -> Passed:
    if system.basis:
        return system, []
    norms = system.problem.norm_multipliers
    untied = replace(system, as_parameters=frozenset(norms), obstacle=_obstacle(system) if norms else "")
    if untied.obstacle or len(norms) < 2:
        return untied, []
    bench, tied = system.bench(), {}
    for multiplier in norms[1:]:
        try:
            tied[multiplier] = _tie(bench, system, multiplier, norms[0])
        except Unproved:
            reason = (
                f"the multipliers {norms[0].name} and {multiplier.name} need not agree, so neither is an eigenvalue"
            )
            return replace(untied, obstacle=reason), []
    bench = untied.after(bench).bench()
    system, steps = with_round(bench, untied, Round(tied, {}, []), Action.TIE)
    return system.after(bench), steps


def _obstacle(system: System) -> str:
    norms = system.problem.norm_multipliers
    if matrix := next((m for m in norms if not m.is_scalar), None):
        return (
            f"the multiplier {matrix.name} of a quadratic constraint is a matrix, "
            "and no change of basis makes it an eigenvalue"
        )
    others = [fact.poly for x, fact in system.kkt.items() if x not in norms]
    if apart := next((m for m in norms if not are_apart(others, m)), None):
        return f"the members are coupled and {apart.name} is not the same for all, so it is no eigenvalue"
    if has_linear_terms(system):
        return f"with linear terms beside a quadratic constraint, {norms[0].name} solves a nonlinear equation"
    return ""


def has_linear_terms(system: System) -> bool:
    norms, variables = system.problem.norm_multipliers, set(system.scope.letters(Role.VARIABLE))
    others = [fact.poly for x, fact in system.kkt.items() if x not in norms]
    has_linear_norm = any(polys.degree(m, variables) == 1 for x in norms for m in system.kkt[x].poly.terms)
    return has_linear_norm or not polys.is_homogeneous(others, system.kkt.keys() - set(norms))


def _tie(bench: Workbench, system: System, multiplier: Letter, first: Letter) -> Fact:
    """Each variable paired with its own condition gives the objective, as multiplier times level."""
    variables = system.scope.letters(Role.VARIABLE)
    own, other = (system.kkt[m].poly - polys.with_letters(system.kkt[m].poly, variables) for m in (multiplier, first))
    if len(own.terms) != 1:
        raise Unproved
    goal = Goal(f"the value of {multiplier.name}", product(multiplier), other * polys.reciprocal(own) * product(first))
    return bench.prove([goal], facts=list(system.kkt.values()))[0]


def are_apart(rows: Iterable[Poly], eigenvalue: Letter) -> bool:
    """Whether each member that has an eigenvalue of its own has equations of its own too."""
    counts = {member.last for member in eigenvalue.members}
    return not any(member.last in counts for row in rows for x in closure(row.letters()) for member in bound_by(x))
