"""The pass that finds the eigenvalue: a declared parameter, a norm's multiplier, or the only parameter there is."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from symsvd._checker.algebra import Poly, product, scalars
from symsvd._checker.letters import Kind, Letter, letter
from symsvd._derive.columns import free_columns
from symsvd._derive.naming import add_abbreviation
from symsvd._derive.norm_multipliers import members_are_uncoupled
from symsvd._derive.plain_terms import plain_terms, row_owners
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Workbench
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Abbreviation, NamedEigenvalue, Use
from symsvd._model.problem import DeclaredEigenvalue
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol


def possible_eigenvalues(system: System) -> set[Letter]:
    """Collect what may become the eigenvalue, as far as that is clear before any elimination."""
    candidates = set(system.problem.norm_multipliers)
    if system.basis:
        candidates.add(system.basis.eigenvalue)
    rows = [fact.poly for fact in system.kkt.values()]
    if system.problem.eigenvalue:
        candidates.add(system.problem.eigenvalue.parameter)
    elif polys.is_homogeneous(rows, system.kkt) and (parameter := _only_parameter(system.scope, rows)):
        candidates.add(parameter)
    return candidates


def choose_eigenvalue(system: System) -> PassResult:
    """Note in the scope which letter is the eigenvalue, if the rows are an eigenproblem."""
    workbench = system.new_workbench()
    scope = workbench.scope
    rows = system.rows_with_kernels()
    declared = system.problem.eigenvalue
    norm_multiplier = _eigenvalue_multiplier(system)
    if declared:
        _refuse_impossible_declaration(system, rows, declared)
        _adopt(workbench, declared.name, declared.parameter, declared.power, declared.value)
    elif system.basis:
        _adopt_as_it_is(workbench, system.basis.eigenvalue)
    elif norm_multiplier and _has_unusual_sign(system, norm_multiplier):
        # Solutions are ordered by the eigenvalue, and an author's sign must not turn a maximum into a minimum.
        _adopt(workbench, scope.unused_name("lambda"), norm_multiplier, 1, -product(norm_multiplier))
    elif norm_multiplier:
        _adopt_as_it_is(workbench, norm_multiplier)
    elif parameter := _only_parameter(system.scope, rows.values()):
        is_homogeneous = polys.is_homogeneous(rows.values(), rows)
        if is_homogeneous and not _has_multiplier_without_row(system, rows):
            _adopt_only_parameter(workbench, rows, parameter)
    adopted = scope.folding.spectral
    if adopted and not adopted.is_one_of_several and (columns := free_columns(scope, rows, list(rows.values()))):
        scope.folding = replace(scope.folding, spectral=replace(adopted, columns=columns))
    return PassResult(system.after(workbench), [])


def _eigenvalue_multiplier(system: System) -> Letter | None:
    """Return the first norm constraint's multiplier, unless something keeps it from being an eigenvalue."""
    if system.obstacle or not system.problem.norm_multipliers:
        return None
    return system.problem.norm_multipliers[0]


def _reached_in(rows: Collection[Poly], letters: Collection[Letter]) -> set[Letter]:
    """Pick those of the letters that stand in the rows, also inside functions."""
    return polys.dependencies_among(letters, (factor for row in rows for factor in row.letters()))


def _has_multiplier_without_row(system: System, rows: Mapping[Letter, Poly]) -> bool:
    """Tell whether the rows hold a multiplier that is none of their unknowns, as that of a norm constraint is."""
    present = _reached_in(rows.values(), system.scope.letters(Role.MULTIPLIER))
    return not present <= rows.keys()


def _refuse_impossible_declaration(system: System, rows: Mapping[Letter, Poly], declared: DeclaredEigenvalue) -> None:
    """Raise a `ProblemError` if what the author declared cannot be the eigenvalue of these rows."""
    if _eigenvalue_multiplier(system) or _has_multiplier_without_row(system, rows):
        raise ProblemError("the multiplier of the quadratic constraint is the eigenvalue already", declared.span)
    if not polys.is_homogeneous(rows.values(), rows):
        raise ProblemError("this is no eigenproblem: it has linear or constant terms", declared.span)
    if not members_are_uncoupled(rows.values(), declared.parameter):
        raise ProblemError("the members are coupled, so they cannot each have an eigenvalue", declared.span)
    if declared.parameter not in _reached_in(rows.values(), system.scope.by_letter):
        raise ProblemError(f"the stationary points do not depend on {declared.parameter.name}", declared.span)


def _has_unusual_sign(system: System, multiplier: Letter) -> bool:
    """Tell whether the author's Lagrangian gives a scalar multiplier the opposite sign to the engine's."""
    [constraint] = (constraint for constraint in system.problem.constraints if constraint.multiplier == multiplier)
    return multiplier.is_scalar and system.scope.signs.is_positive(-constraint.to_usual)


def _only_parameter(scope: Scope, rows: Collection[Poly]) -> Letter | None:
    """Return the parameter in the rows, if there is just one and it can serve as an eigenvalue."""
    parameters = _reached_in(rows, scope.letters(Role.PARAMETER))
    if len(parameters) != 1:
        return None
    [parameter] = parameters
    if (parameter.is_scalar or parameter.is_diagonal) and members_are_uncoupled(rows, parameter):
        return parameter
    return None


def _adopt_only_parameter(workbench: Workbench, rows: Mapping[Letter, Poly], parameter: Letter) -> None:
    """Take as the eigenvalue the parameter or its inverse, whichever multiplies the first plain terms in the rows."""
    inverse = workbench.inverse(product(parameter))
    inverse_letters = inverse.letters() - {parameter}

    def highest_power(poly: Poly) -> int:
        powers = (
            polys.degree(monomial, {parameter}) - polys.degree(monomial, inverse_letters) for monomial in poly.terms
        )
        return max(powers, default=0)

    is_inverse = False
    for unknown, owner in row_owners(rows).items():
        if plain := plain_terms(rows[owner], unknown):
            is_inverse = highest_power(plain) < highest_power(rows[owner] - plain)
            break
    if is_inverse:
        name = workbench.scope.unused_name("lambda" if parameter.is_scalar else "Sigma")
        _adopt(workbench, name, parameter, -1, inverse)
    else:
        _adopt_as_it_is(workbench, parameter)


def _adopt_as_it_is(workbench: Workbench, eigenvalue: Letter) -> None:
    """Make the letter itself the scope's eigenvalue, with no new name, sign or inverse."""
    _adopt(workbench, eigenvalue.name, eigenvalue, 1, product(eigenvalue))


def _adopt(workbench: Workbench, name: str, parameter: Letter, power: int, value: Poly) -> None:
    """Make `name = value` the scope's eigenvalue. The value is a multiple of the parameter to the power 1 or -1."""
    scope = workbench.scope
    eigenvalue = parameter if name == parameter.name else letter(name, *value.shape, Kind.DIAGONAL, parameter.members)
    coefficient, atoms, _ = polys.only_monomial(value) or (1, (), ())
    scale = scalars(tuple((atom, exponent) for atom, exponent in atoms if polys.is_size(atom)), coefficient)
    parameter_value = polys.reciprocal(scale) * product(eigenvalue)
    if power < 0:
        parameter_value = workbench.inverse(parameter_value)
    scope.folding = replace(
        scope.folding, spectral=NamedEigenvalue(eigenvalue, parameter, power, value, parameter_value)
    )
    is_introduced = name not in scope.symbols
    if eigenvalue != parameter:
        add_abbreviation(scope, Abbreviation(eigenvalue, value, Use.EIGENVALUE, is_introduced))
    if is_introduced:
        indices = tuple(member.name for member in parameter.members)
        scope.add(Symbol(name, Role.EIGENVALUE, value, indices, definition=workbench.checked_printer.matrix(value)))
