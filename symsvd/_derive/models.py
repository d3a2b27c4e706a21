"""The dual form of each model."""

from __future__ import annotations

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, letter, product, scalars
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Workbench
from symsvd._language.problem import Model
from symsvd._language.scope import NEW_INDEX, NEW_SPACE, Symbol
from symsvd._prove.folding import folded
from symsvd._record import Dual, DualModel, NewKernel


def dual_model(bench: Workbench, naming: Naming, dual: Dual, model: Model) -> DualModel:
    """Weights are replaced by their way back. A bias stays, as papers leave it."""
    functions = bench.functions
    values = {x: e.fact.right for x, e in dual.way_back.items() if not e.key.startswith("bias:")}
    with functions.assuming(model.needs):
        value = functions.rebuilt(model.poly, lambda poly: polys.substitute(poly, values, functions.inverse))
        candidates = _new_kernels(bench, naming, functions.closure(value.letters()))

        def with_names(poly: Poly) -> Poly:
            for x, new in candidates.items():
                poly = folded(poly, x, new.value)
            return naming.with_kernels(poly)

        with_kernels = functions.rebuilt(value, with_names)
    used = {x: new for x, new in candidates.items() if x in functions.closure(with_kernels.letters())}
    for x in used:
        bench.scope.add(Symbol(x.name, "new kernel", product(x), (NEW_INDEX,), x))
    return DualModel(model, value, naming.with_eigenvalue(with_kernels), used)


def _new_kernels(bench: Workbench, naming: Naming, letters: list[Letter]) -> dict[Letter, NewKernel]:
    """Each kernel with the new points on one side, in place of those that the same map was declared on."""
    found = {}
    for stack in (x for x in letters if x.rows == NEW_SPACE and naming.is_feature(x)):
        for definition in (d for d in naming.definitions if d.role == "kernel"):
            for side, own in enumerate(dict.fromkeys([definition.value, definition.value.T])):
                coefficient, atoms, word = polys.only_monomial(own) or (1, (), ())
                if word and not word[0].transposed and _map_of(bench, word[0]) == _map_of(bench, stack):
                    x = letter(f"{definition.letter.name}#{side}#{stack.name}", NEW_SPACE, own.cols)
                    value = scalars(atoms, coefficient) * product(stack, *word[1:])
                    found[x] = NewKernel(definition.letter.name, side, stack, value)
    return found


def _map_of(bench: Workbench, x: Letter) -> str | None:
    symbol = bench.scope.symbols.get(x.name)
    return symbol.call[0] if symbol and symbol.call else None
