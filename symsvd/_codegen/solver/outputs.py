"""Describes a model as an output of a plan: its formulas, and what it takes at new points."""

from __future__ import annotations

import itertools

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter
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
from symsvd._record import NewKernel


def output_of(model_forms: ModelForms, scope: Scope, inputs: Inputs, formulas: Formulas) -> Output:
    """Describe a model, and add what it takes at new points to the inputs and the formulas."""
    dual_model, forms = model_forms
    model = dual_model.model
    if forms[0].cols.members:
        raise SolverError(f"there is no solver: the values of {model.name} differ in size from member to member")
    arguments: dict[Key, Key] = {}

    def add_argument(name: str, key: Key) -> None:
        arguments[key_with(name, members_of_key(key))] = key

    for parameter in model.parameters:
        add_argument(parameter, inputs.points_key(scope.symbols[new_point(parameter).name]))
    points = tuple(arguments)
    for stack in scope.in_order(polys.dependencies_among(scope.letters(Role.FEATURE), model.poly.letters())):
        if stack.rows == NEW_SPACE:
            add_argument(typed(stack.name), stack.key)
    new_kernels = {}
    for letter, new in dual_model.new_kernels.items():
        add_argument(new.kernel.name, letter.key)
        inputs.known[letter.key] = Known(Form.MATRIX, letter.rows, letter.cols, is_new=True)
        formulas.by_key[letter.key] = formulas.of_operator(letter.name, new.value)
        new_kernels[letter.key] = _kernel_at_new_points(letter, new, inputs)
    form_formulas = tuple(formulas.of_arrays(model.name, form) for form in forms)
    new_diagonals = _new_diagonals(scope, forms)
    for key, diagonal in new_diagonals.items():
        inputs.known[key] = Known(Form.DIAGONAL, NEW_SPACE, NEW_SPACE, is_new=True)
        arguments[f"{diagonal.kernel}_diagonal"] = key

    is_scalar = forms[0].cols == ONE
    has_function_of_unknowns = any(letter.name in formulas.results for letter in closure(polys.applied_in(*forms)))
    return Output(
        forms=form_formulas,
        arguments=arguments,
        points=points,
        new_kernels=new_kernels,
        new_diagonals=new_diagonals,
        takes_all_solutions=is_scalar and not has_function_of_unknowns,
        is_scalar=is_scalar,
        members=scope.members(model.indices),
    )


def _kernel_at_new_points(letter: Letter, new: NewKernel, inputs: Inputs) -> KernelAtNewPoints:
    """Say from which kernel function and which points a model's kernel matrix at new points can be computed."""
    # Any member's kernel function will do for a map that all members share.
    spare_members = (member for member in letter.members if member not in new.stack.members)
    stand_ins = {member: next(spare_members, member) for member in new.kernel.members if member not in letter.members}
    kernel = renamed_key(new.kernel.key, stand_ins)
    return KernelAtNewPoints(kernel, new.side, inputs.points_of(new.stack), new.stack.key)


def _new_diagonals(scope: Scope, forms: tuple[Poly, ...]) -> dict[Key, KernelDiagonal]:
    """Find the stacks in a model that are a kernel of each new point with itself."""
    letters = (letter for form in forms for letter in form.letters())
    stacks = STACK.among(closure(letter for letter in letters if letter.definition))
    diagonals: dict[Key, KernelDiagonal] = {}
    for stack, kernel in itertools.product(stacks, scope.folding.used_as(Use.KERNEL)):
        if stack.rows != NEW_SPACE or stack.free or kernel.letter.free:
            continue
        at_new_points = _map_behind_gram(scope, matrix_with_diagonal(stack, stack.arguments[0]))
        at_training_points = _map_behind_gram(scope, kernel.value)
        if at_new_points and at_training_points and at_new_points.function == at_training_points.function:
            diagonals[stack.name] = KernelDiagonal(kernel.letter.name, at_new_points.points)
    return diagonals


def _map_behind_gram(scope: Scope, poly: Poly | None) -> MapAt | None:
    """Return the map and the points of a stack Phi, if the polynomial is Phi Phi'."""
    match polys.only_monomial(poly) if poly else None:
        case (1, (), (left, right)) if right == left.T:
            return scope.map_behind(left)
    return None
