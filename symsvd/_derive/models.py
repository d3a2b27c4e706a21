"""The dual form of each model."""

from __future__ import annotations

from functools import partial

from symsvd._checker.algebra import Letter, Poly, letter, product, scalars
from symsvd._checker.definitions import closure
from symsvd._checker.members import members_of, renamed_letter
from symsvd._checker.names import variant
from symsvd._derive.workbench import Workbench, confirm
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use, folded
from symsvd._model.functions import rebuilt
from symsvd._model.functions.assembly import BLOCK
from symsvd._model.functions.entries import STACK
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import HADAMARD
from symsvd._model.indices import Indices
from symsvd._model.problem import Model
from symsvd._model.symbols import NEW_SPACE
from symsvd._record import DualModel, NewKernel, Reduction
from symsvd._syntax.tree import NEW_INDEX


def dual_model(bench: Workbench, reduction: Reduction, model: Model) -> DualModel:
    """Weights are replaced by their way back. A bias stays, as papers leave it."""
    scope, folding = bench.scope.trial(model.assumed), bench.scope.folding
    values = {x: own.fact.right for x, own in reduction.way_back.items() if x not in reduction.biases}
    value = rebuilt(scope, model.poly, lambda poly: polys.substitute(poly, values, partial(INV.of, scope)))
    value = _with_products_of_kernels(Workbench(bench.problem, scope), BLOCK.multiplied_out(value))
    candidates = _new_kernels(bench, closure(value.letters()))

    def with_names(poly: Poly) -> Poly:
        named = poly
        for x, new in candidates.items():
            named = folded(named, x, new.value)
        values = {x: new.value for x, new in candidates.items()}
        confirm("the kernel trick", polys.substitute(named, values), polys.substitute(poly, values))
        return bench.named(named)

    with_kernels = rebuilt(scope, value, with_names)
    used = {x: new for x, new in candidates.items() if polys.reached({x}, with_kernels.letters())}
    return DualModel(model, value, folding.with_eigenvalue(with_kernels), used)


def _with_products_of_kernels(bench: Workbench, value: Poly) -> Poly:
    """With a weight between two maps, or a Kronecker product of maps, as an entrywise product of kernels."""
    indices = Indices(bench.scope)
    stack = indices.stacked(value, (NEW_INDEX,), exactly=True) if value.is_scalar else None
    if stack is None:
        return value
    simpler = bench.tidy(stack) if STACK.among(stack.letters()) else stack
    return indices.entry(simpler, (NEW_INDEX,)) if HADAMARD.among(closure(simpler.letters())) else value


def _new_kernels(bench: Workbench, letters: list[Letter]) -> dict[Letter, NewKernel]:
    """Each kernel with the new points on one side, in place of those that the same map was declared on."""
    found = {}
    stacks = (bench.scope.symbols[x.name].letter for x in letters if x.rows == NEW_SPACE and bench.scope.map_behind(x))
    for stack in dict.fromkeys(filter(None, stacks)):
        for kernel in bench.scope.folding.used_as(Use.KERNEL):
            for side, own in enumerate(dict.fromkeys([kernel.value, kernel.value.T])):
                coefficient, atoms, word = polys.only_monomial(own) or (1, (), ())
                if word and not word[0].transposed and _map_of(bench, word[0]) == _map_of(bench, stack):
                    # The map's own members come first among those of its stacks.
                    new = renamed_letter(stack, dict(zip(stack.members, word[0].members, strict=False)))
                    value = scalars(atoms, coefficient) * product(new, *word[1:])
                    members = tuple(member for member in kernel.letter.members if member in members_of(value))
                    name = variant(kernel.letter.name, f"{side}{stack.name}")
                    found[letter(name, NEW_SPACE, own.cols, members=members)] = NewKernel(
                        kernel.letter, side, new, value
                    )
    return found


def _map_of(bench: Workbench, x: Letter) -> str | None:
    symbol = bench.scope.symbols.get(x.name)
    return symbol.stacks.function if symbol and symbol.stacks else None
