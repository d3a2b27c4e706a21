"""The pass that writes the multipliers of norm constraints as multiples of the first, which is then an eigenvalue.

A norm constraint is a quadratic equation, such as w'w = 1.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from symsvd._checker.algebra import Poly, product
from symsvd._checker.definitions import closure
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._checker.members import bound_by
from symsvd._derive.substitution import Substitution, apply_substitution
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.symbols import Role
from symsvd._record import Action


def relate_norm_multipliers(system: System) -> PassResult:
    """Eliminate all norm multipliers but the first, or note in the system why none of them is an eigenvalue."""
    multipliers = system.problem.norm_multipliers
    if system.basis:
        return PassResult(system, [])
    obstacle = _why_no_eigenvalue(system) if multipliers else ""
    unrelated = replace(system, as_parameters=frozenset(multipliers), obstacle=obstacle)
    if obstacle or len(multipliers) < 2:
        return PassResult(unrelated, [])
    first, *later = multipliers
    # This workbench still treats the multipliers as unknowns, so the proofs do not divide by them.
    workbench = system.new_workbench()
    values = {}
    for multiplier in later:
        try:
            values[multiplier] = _prove_multiple_of_first(workbench, system, multiplier, first)
        except Unproved:
            reason = f"the multipliers {first.name} and {multiplier.name} need not agree, so neither is an eigenvalue"
            return PassResult(replace(unrelated, obstacle=reason), [])
    workbench = unrelated.after(workbench).new_workbench()
    related, steps = apply_substitution(workbench, unrelated, Substitution(values), Action.TIE)
    return PassResult(related.after(workbench), steps)


def _why_no_eigenvalue(system: System) -> str:
    """Say why the norm multipliers cannot be an eigenvalue. Return an empty text if they can."""
    multipliers = system.problem.norm_multipliers
    for multiplier in multipliers:
        if not multiplier.is_scalar:
            return (
                f"the multiplier {multiplier.name} of a quadratic constraint is a matrix, "
                "and no change of basis makes it an eigenvalue"
            )
    rows = _rows_beside_norms(system)
    for multiplier in multipliers:
        if not members_are_uncoupled(rows, multiplier):
            return f"the members are coupled and {multiplier.name} is not the same for all, so it is no eigenvalue"
    if has_linear_terms(system):
        return f"with linear terms beside a quadratic constraint, {multipliers[0].name} solves a nonlinear equation"
    return ""


def _rows_beside_norms(system: System) -> list[Poly]:
    """List the KKT conditions other than the norm constraints."""
    return [fact.poly for unknown, fact in system.kkt.items() if unknown not in system.problem.norm_multipliers]


def has_linear_terms(system: System) -> bool:
    """Tell whether a norm constraint has a linear term, or another condition is not homogeneous in the unknowns."""
    multipliers = system.problem.norm_multipliers
    variables = set(system.scope.letters(Role.VARIABLE))
    norm_terms = [monomial for multiplier in multipliers for monomial in system.kkt[multiplier].poly.terms]
    if any(polys.degree(monomial, variables) == 1 for monomial in norm_terms):
        return True
    return not polys.is_homogeneous(_rows_beside_norms(system), system.kkt.keys() - set(multipliers))


def _prove_multiple_of_first(workbench: Workbench, system: System, multiplier: Letter, first: Letter) -> Fact:
    """Prove that the multiplier times its constraint's level equals the first multiplier times the first level.

    Pairing each variable with its condition gives the objective as such a product, so all the products agree.
    """
    level = _constraint_level(system, multiplier)
    first_level = _constraint_level(system, first)
    if len(level.terms) != 1:
        raise Unproved
    value = first_level * polys.reciprocal(level) * product(first)
    return workbench.prove_value(multiplier, value, list(system.kkt.values()))


def _constraint_level(system: System, multiplier: Letter) -> Poly:
    """Return the terms of the multiplier's constraint that hold no variable."""
    row = system.kkt[multiplier].poly
    return row - polys.with_letters(row, system.scope.letters(Role.VARIABLE))


def members_are_uncoupled(rows: Iterable[Poly], eigenvalue: Letter) -> bool:
    """Tell whether no row sums over members that have separate values of the eigenvalue."""
    counts = {member.last for member in eigenvalue.members}
    letters = (letter for row in rows for letter in closure(row.letters()))
    return not any(member.last in counts for letter in letters for member in bound_by(letter))
