"""A model as a plan's output: its formulas, and what it takes at new points."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.definitions import closure
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, Key, key_with, members_of_key, renamed_key
from symsvd._codegen.recipe.recipe import ModelForms
from symsvd._codegen.solver.formulas import Formulas, matrix_with_diagonal
from symsvd._codegen.solver.inputs import Inputs
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.functions.entries import STACK
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, MapAt, Role, new_point
from symsvd._numeric.runtime.plan import Form, KernelAtNewPoints, KernelDiagonal, Known, Output


def output_of(own: ModelForms, scope: Scope, inputs: Inputs, formulas: Formulas) -> Output:
    """Adds what the model takes at new points to the inputs."""
    model = own.dual_model.model
    hidden = closure(x for form in own.forms for x in form.letters() if x.definition)
    is_scalar = own.forms[0].cols == ONE
    takes_all = is_scalar and not any(x.name in formulas.results for x in closure(polys.applied_in(*own.forms)))
    arguments: dict[Key, Key] = {}

    def add_argument(name: str, key: Key) -> None:
        arguments[key_with(name, members_of_key(key))] = key

    for parameter in model.parameters:
        add_argument(parameter, inputs.points_key(scope.symbols[new_point(parameter).name]))
    points = tuple(arguments)
    for x in scope.in_order(polys.reached(scope.letters(Role.FEATURE), model.poly.letters())):
        if x.rows == NEW_SPACE:
            add_argument(typed(x.name), x.key)
    new_kernels = {}
    for x, (kernel, side, stack, value) in own.dual_model.new_kernels.items():
        inputs.known[x.key] = Known(Form.MATRIX, x.rows, x.cols, is_new=True)
        add_argument(kernel.name, x.key)
        formulas.by_key[x.key] = formulas.of_operator(x.name, value)
        # Any member's kernel function will do for a map that all members share.
        spare = (other for other in x.members if other not in stack.members)
        same = {member: next(spare, member) for member in kernel.members if member not in x.members}
        new_kernels[x.key] = KernelAtNewPoints(renamed_key(kernel.key, same), side, inputs.points_of(stack), stack.key)
    if own.forms[0].cols.members:
        raise SolverError(f"there is no solver: the values of {model.name} differ in size from member to member")
    forms = tuple(formulas.of_arrays(model.name, form) for form in own.forms)
    diagonals = dict(_new_diagonals(scope, hidden))
    for name, (kernel_name, _) in diagonals.items():
        inputs.known[name] = Known(Form.DIAGONAL, NEW_SPACE, NEW_SPACE, True)
        arguments[f"{kernel_name}_diagonal"] = name
    members = scope.members(model.indices)
    return Output(forms, arguments, points, new_kernels, diagonals, takes_all, is_scalar, members)


def _new_diagonals(scope: Scope, letters: list[Letter]) -> Iterator[tuple[Key, KernelDiagonal]]:
    """Each stack that is a kernel of the new points with themselves, with that kernel and those points."""
    for x, kernel in itertools.product(STACK.among(letters), scope.folding.used_as(Use.KERNEL)):
        whole = matrix_with_diagonal(x, x.arguments[0]) if x.rows == NEW_SPACE else None
        new, old = (_features_squared(scope, own) for own in (whole, kernel.value))
        if new and old and new.function == old.function and not (x.free or kernel.letter.free):
            yield x.name, KernelDiagonal(kernel.letter.name, new.points)


def _features_squared(scope: Scope, poly: Poly | None) -> MapAt | None:
    match polys.only_monomial(poly) if poly else None:
        case (1, (), (x, y)) if y == x.T:
            return scope.map_behind(x)
    return None
