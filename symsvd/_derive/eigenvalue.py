"""Finds what plays the eigenvalue: a declared parameter, a norm's multiplier, or the only parameter there is."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, product
from symsvd._checker.certificate import Fact
from symsvd._derive.arrange import own_diagonal
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Unproved, Workbench
from symsvd._errors import ProblemError


class Tie(NamedTuple):
    """The multipliers of norm constraints as multiples of the first; or why they are no eigenvalue."""

    facts: dict[Letter, Fact]
    obstacle: str = ""


def tie_multipliers(bench: Workbench, kkt: dict[Letter, Fact], norms: list[Letter]) -> Tie:
    if not norms:
        return Tie({})
    first, variables = norms[0], set(bench.scope.letters("variable"))
    if matrix := next((m for m in norms if not m.is_scalar), None):
        return Tie(
            {}, f"the multiplier {matrix.name} of a quadratic constraint is not a scalar, so it is no eigenvalue"
        )
    is_homogeneous = all(
        polys.degree(m, variables) != 1 if x in norms else polys.degree(m, {*variables, *kkt} - set(norms)) == 1
        for x, fact in kkt.items()
        for m in fact.poly.terms
    )
    if not is_homogeneous:
        return Tie({}, f"with linear terms beside a quadratic constraint, {first.name} solves a nonlinear equation")
    levels = {m: kkt[m].poly - polys.with_letters(kkt[m].poly, variables) for m in norms}
    tied = {}
    for m in norms[1:]:
        # Each variable paired with its own condition gives the objective, as multiplier times level.
        try:
            if len(levels[m].terms) != 1:
                raise Unproved
            goal = (f"the value of {m.name}", product(m), levels[first] * polys.reciprocal(levels[m]) * product(first))
            [tied[m]] = bench.prove([goal], facts=list(kkt.values()))
        except Unproved:
            return Tie({}, f"the multipliers {first.name} and {m.name} need not agree, so neither is an eigenvalue")
    return Tie(tied)


def parameter_solved_for(bench: Workbench, kkt: dict[Letter, Fact]) -> Letter | None:
    """The parameter that will be the eigenvalue, where that is clear before any elimination."""
    if bench.problem.eigenvalue:
        return bench.problem.eigenvalue.parameter
    rows = [fact.poly for fact in kkt.values()]
    return _only_parameter(bench, rows) if polys.is_homogeneous(rows, kkt) else None


def _only_parameter(bench: Workbench, rows: Iterable[Poly]) -> Letter | None:
    present = bench.functions.closure(x for row in rows for x in row.letters())
    found = [x for x in bench.scope.letters("parameter") if x in present]
    return found[0] if len(found) == 1 and (found[0].is_scalar or found[0].kind == "diagonal") else None


def choose_eigenvalue(bench: Workbench, naming: Naming, system: dict[Letter, Poly], multiplier: Letter | None) -> None:
    declared, scope = bench.problem.eigenvalue, bench.scope
    is_homogeneous = polys.is_homogeneous(system.values(), system)
    present = set(bench.functions.closure(x for row in system.values() for x in row.letters()))
    has_norms = bool(set(scope.letters("multiplier")) & present - system.keys())
    if declared:
        if multiplier or has_norms:
            raise ProblemError("the multiplier of the quadratic constraint is the eigenvalue already", declared.span)
        if not is_homogeneous:
            raise ProblemError("this is no eigenproblem: it has linear or constant terms", declared.span)
        if declared.parameter not in present:
            raise ProblemError(f"the stationary points do not depend on {declared.parameter.name}", declared.span)
        naming.set_eigenvalue(declared.name, declared.parameter, declared.power, declared.value, False)
    elif multiplier:
        naming.set_eigenvalue(multiplier.name, multiplier, 1, product(multiplier), False)
    elif is_homogeneous and not has_norms and (parameter := _only_parameter(bench, system.values())):
        _name_the_only_parameter(bench, naming, system, parameter)


def _name_the_only_parameter(bench: Workbench, naming: Naming, system: dict[Letter, Poly], x: Letter) -> None:
    """It is the parameter or its inverse, whichever multiplies the unknowns' plain terms."""
    inverse = bench.inverse(product(x))
    opposite = inverse.letters() - {x}

    def powers(poly: Poly) -> list[int]:
        return [polys.degree(m, {x}) - polys.degree(m, opposite) for m in poly.terms]

    plain = {z: own_diagonal(row, z) for z, row in system.items()}
    leans = [max(powers(own)) - max(powers(system[z] - own), default=0) for z, own in plain.items() if own]
    if leans and leans[0] < 0:
        naming.set_eigenvalue(bench.scope.unused_name("lambda" if x.is_scalar else "Sigma"), x, -1, inverse, True)
    else:
        naming.set_eigenvalue(x.name, x, 1, product(x), False)
