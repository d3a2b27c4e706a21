"""Writes each model, such as f(x) = w' phi(x) + b, in the dual's unknowns and with kernels in place of features."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from symsvd._checker.algebra import Poly, product, scalars
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter, letter
from symsvd._checker.members import members_of, renamed_letter
from symsvd._checker.names import variant
from symsvd._derive.workbench import Workbench, confirm
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Abbreviation, Use, folded
from symsvd._model.functions import change_inside_functions
from symsvd._model.functions.assembly import BLOCK
from symsvd._model.functions.entries import STACK
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import HADAMARD
from symsvd._model.indices import Indices
from symsvd._model.problem import Model
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE
from symsvd._record import DualModel, NewKernel, Reduction
from symsvd._syntax.tree import NEW_INDEX


def dual_models(workbench: Workbench, reduction: Reduction) -> tuple[DualModel, ...]:
    return tuple(_dual_model(workbench, reduction, model) for model in workbench.problem.models)


def _dual_model(workbench: Workbench, reduction: Reduction, model: Model) -> DualModel:
    """Put in the formulas that recover the weights, and name the kernels. A bias stays, as papers leave it."""
    scope = workbench.scope.trial(model.assumed)
    values = {
        unknown: formula.fact.right
        for unknown, formula in reduction.way_back.items()
        if unknown not in reduction.biases
    }
    with_features = change_inside_functions(
        scope, model.poly, lambda poly: polys.substitute(poly, values, partial(INV.of, scope))
    )
    with_features = _with_entrywise_products(Workbench(workbench.problem, scope), BLOCK.multiplied_out(with_features))
    candidates = _kernels_at_new_points(workbench.scope, closure(with_features.letters()))
    with_kernels = change_inside_functions(scope, with_features, partial(_apply_kernel_trick, workbench, candidates))
    used = {
        name: kernel for name, kernel in candidates.items() if polys.dependencies_among({name}, with_kernels.letters())
    }
    return DualModel(model, with_features, workbench.scope.folding.with_eigenvalue(with_kernels), used)


def _apply_kernel_trick(workbench: Workbench, new_kernels: dict[Letter, NewKernel], poly: Poly) -> Poly:
    """Write the polynomial with the kernels at new points, and then with those between training points."""
    values = {name: kernel.value for name, kernel in new_kernels.items()}
    with_kernels = poly
    for name, value in values.items():
        with_kernels = folded(with_kernels, name, value)
    confirm("the kernel trick", polys.substitute(with_kernels, values), polys.substitute(poly, values))
    return workbench.with_kernel_names(with_kernels)


def _with_entrywise_products(workbench: Workbench, value: Poly) -> Poly:
    """Write the value with an entrywise product of kernels, if it has one.

    That is so where a weight stands between two maps, or where a map is a Kronecker product of maps.
    """
    if not value.is_scalar:
        return value
    indices = Indices(workbench.scope)
    stack = indices.stacked(value, (NEW_INDEX,), exactly=True)
    if stack is None:
        return value
    if STACK.among(stack.letters()):
        stack = workbench.simplify(stack)
    return indices.entry(stack, (NEW_INDEX,)) if HADAMARD.among(closure(stack.letters())) else value


def _kernels_at_new_points(scope: Scope, letters: list[Letter]) -> dict[Letter, NewKernel]:
    """Make a letter for each kernel that can take, on one side, features of new points that are among the letters."""
    new_features = [factor for factor in letters if factor.rows == NEW_SPACE and scope.map_behind(factor)]
    declared_stacks = (scope.symbols[features.name].letter for features in new_features)
    new_kernels: dict[Letter, NewKernel] = {}
    for new_stack in dict.fromkeys(filter(None, declared_stacks)):
        for kernel in scope.folding.used_as(Use.KERNEL):
            new_kernels.update(_with_new_stack(scope, kernel, new_stack))
    return new_kernels


def _with_new_stack(scope: Scope, kernel: Abbreviation, new_stack: Letter) -> Iterator[tuple[Letter, NewKernel]]:
    """Yield a new letter and its kernel for each side of the kernel on which the new stack can stand.

    That is each side with the same feature map. Phi Psi' and new features Phi_new give Phi_new Psi'.
    """
    for side, oriented in enumerate(dict.fromkeys([kernel.value, kernel.value.T])):
        coefficient, atoms, word = polys.only_monomial(oriented) or (1, (), ())
        if not word or word[0].transposed or _map_name(scope, word[0]) != _map_name(scope, new_stack):
            continue
        old_stack, *rest = word
        # The members of the map itself come first among those of its stacks.
        stack = renamed_letter(new_stack, dict(zip(new_stack.members, old_stack.members, strict=False)))
        value = scalars(atoms, coefficient) * product(stack, *rest)
        members = tuple(member for member in kernel.letter.members if member in members_of(value))
        name = variant(kernel.letter.name, f"{side}{new_stack.name}")
        yield letter(name, NEW_SPACE, oriented.cols, members=members), NewKernel(kernel.letter, side, stack, value)


def _map_name(scope: Scope, stack: Letter) -> str | None:
    """Return the name of the feature map, if the letter is a stack of features."""
    symbol = scope.symbols.get(stack.name)
    return symbol.stack_of.function if symbol and symbol.stack_of else None
