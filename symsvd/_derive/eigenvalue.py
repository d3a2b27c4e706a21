"""The pass that finds the eigenvalue: a declared parameter, a norm's multiplier, or the only parameter there is."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from symsvd._checker.algebra import Kind, Letter, Poly, letter, product, scalars
from symsvd._derive.arrange import own_diagonal, row_owners
from symsvd._derive.columns import free_columns
from symsvd._derive.naming import abbreviate
from symsvd._derive.norm_multipliers import are_apart
from symsvd._derive.system import Passed, System
from symsvd._derive.workbench import Workbench
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Abbreviation, Spectral, Use
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol


def possible_eigenvalues(system: System) -> set[Letter]:
    """What may become the eigenvalue, as far as that is clear before any elimination."""
    declared, rows = system.problem.eigenvalue, [fact.poly for fact in system.kkt.values()]
    inferred = _only_parameter(system.scope, rows) if polys.is_homogeneous(rows, system.kkt) else None
    chosen = system.basis.eigenvalue if system.basis else None
    return {*system.problem.norm_multipliers, *filter(None, [chosen, declared.parameter if declared else inferred])}


def choose_eigenvalue(system: System) -> Passed:
    bench, rows, declared = system.bench(), system.named_rows(), system.problem.eigenvalue
    multiplier = None if system.obstacle else next(iter(system.problem.norm_multipliers), None)
    is_homogeneous = polys.is_homogeneous(rows.values(), rows)
    present = polys.reached(system.scope.by_letter, (x for row in rows.values() for x in row.letters()))
    has_norms = bool(set(system.scope.letters(Role.MULTIPLIER)) & present - rows.keys())
    if declared:
        if multiplier or has_norms:
            raise ProblemError("the multiplier of the quadratic constraint is the eigenvalue already", declared.span)
        if not is_homogeneous:
            raise ProblemError("this is no eigenproblem: it has linear or constant terms", declared.span)
        if not are_apart(rows.values(), declared.parameter):
            raise ProblemError("the members are coupled, so they cannot each have an eigenvalue", declared.span)
        if declared.parameter not in present:
            raise ProblemError(f"the stationary points do not depend on {declared.parameter.name}", declared.span)
        _adopt(bench, declared.name, declared.parameter, declared.power, declared.value)
    elif system.basis:
        _adopt(bench, system.basis.eigenvalue.name, system.basis.eigenvalue, 1, product(system.basis.eigenvalue))
    elif multiplier and _is_negated(system, multiplier):
        # Solutions are ordered by the eigenvalue, and an author's sign must not turn a maximum into a minimum.
        _adopt(bench, bench.scope.unused_name("lambda"), multiplier, 1, -product(multiplier))
    elif multiplier:
        _adopt(bench, multiplier.name, multiplier, 1, product(multiplier))
    elif is_homogeneous and not has_norms and (parameter := _only_parameter(system.scope, rows.values())):
        _adopt_the_only_parameter(bench, {x: rows[owner] for x, owner in row_owners(rows).items()}, parameter)
    spectral = bench.scope.folding.spectral
    if spectral and not spectral.is_one_of_several and (columns := free_columns(bench.scope, rows, rows.values())):
        bench.scope.folding = replace(bench.scope.folding, spectral=replace(spectral, columns=columns))
    return system.after(bench), []


def _is_negated(system: System, multiplier: Letter) -> bool:
    [constraint] = (own for own in system.problem.constraints if own.multiplier == multiplier)
    return multiplier.is_scalar and system.scope.signs.is_positive(-constraint.to_usual)


def _only_parameter(scope: Scope, rows: Iterable[Poly]) -> Letter | None:
    rows = list(rows)
    found = scope.in_order(polys.reached(scope.letters(Role.PARAMETER), (x for row in rows for x in row.letters())))
    is_one = len(found) == 1 and (found[0].is_scalar or found[0].is_diagonal)
    return found[0] if is_one and are_apart(rows, found[0]) else None


def _adopt_the_only_parameter(bench: Workbench, rows: dict[Letter, Poly], x: Letter) -> None:
    """The eigenvalue is the parameter or its inverse, whichever multiplies the unknowns' plain terms."""
    inverse = bench.inverse(product(x))
    opposite = inverse.letters() - {x}

    def highest(poly: Poly) -> int:
        return max((polys.degree(m, {x}) - polys.degree(m, opposite) for m in poly.terms), default=0)

    plain = {z: own_diagonal(row, z) for z, row in rows.items()}
    leans = [highest(own) - highest(rows[z] - own) for z, own in plain.items() if own]
    if leans and leans[0] < 0:
        _adopt(bench, bench.scope.unused_name("lambda" if x.is_scalar else "Sigma"), x, -1, inverse)
    else:
        _adopt(bench, x.name, x, 1, product(x))


def _adopt(bench: Workbench, name: str, parameter: Letter, power: int, value: Poly) -> None:
    scope = bench.scope
    x = parameter if name == parameter.name else letter(name, *value.shape, Kind.DIAGONAL, parameter.members)
    coefficient, atoms, _ = polys.only_monomial(value) or (1, (), ())
    scale = scalars(tuple(item for item in atoms if polys.is_size(item[0])), coefficient)
    in_terms = polys.reciprocal(scale) * product(x)
    spectral = Spectral(x, parameter, power, value, in_terms if power > 0 else bench.inverse(in_terms))
    scope.folding = replace(scope.folding, spectral=spectral)
    is_introduced = name not in scope.symbols
    if x != parameter:
        abbreviate(scope, Abbreviation(x, value, Use.EIGENVALUE, is_introduced))
    if is_introduced:
        members = tuple(own.name for own in parameter.members)
        scope.add(Symbol(name, Role.EIGENVALUE, value, members, definition=bench.raising.matrix(value)))
