"""The dual form of each model."""

from __future__ import annotations

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, letter, product, scalars
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Workbench
from symsvd._language.problem import Model
from symsvd._language.scope import NEW_SPACE
from symsvd._prove.folding import folded
from symsvd._record import Definition, Dual, DualModel


def dual_model(bench: Workbench, naming: Naming, dual: Dual, model: Model) -> DualModel:
    """Weights are replaced by their way back. A bias stays, as papers leave it."""
    back = {x: e.fact for x, e in dual.way_back.items() if x in model.poly.letters() and not e.key.startswith("bias:")}
    values = {x: fact.right for x, fact in back.items()}
    with bench.functions.assuming(model.needs):
        value = polys.substitute(model.poly, values, bench.functions.inverse)
    new_kernels: dict[Letter, tuple[Definition, int, Letter]] = {}
    with_kernels = naming.with_kernels(value)
    stacks = [x for x in sorted(value.letters()) if x.rows == NEW_SPACE and naming.is_feature(x)]
    for definition in (d for d in naming.definitions if d.role == "kernel"):
        for side, own in enumerate(dict.fromkeys([definition.value, definition.value.T])):
            coefficient, atoms, word = polys.only_monomial(own) or (1, (), ())
            for new in (
                x for x in stacks if word and _map_of(bench, x) == _map_of(bench, word[0]) and not word[0].transposed
            ):
                x = letter(f"{definition.letter.name}#{side}#{new.name}", NEW_SPACE, own.cols)
                with_kernels = folded(with_kernels, x, scalars(atoms, coefficient) * product(new, *word[1:]))
                new_kernels[x] = definition, side, new
    used = {x: source for x, source in new_kernels.items() if x in with_kernels.letters()}
    return DualModel(model, value, naming.with_eigenvalue(with_kernels), used)


def _map_of(bench: Workbench, x: Letter) -> str | None:
    symbol = bench.scope.symbols.get(x.name)
    return symbol.call[0] if symbol and symbol.call else None
