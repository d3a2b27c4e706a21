"""A formula of tensors, and what it takes, as plain data: a compiler must be able to trace its use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, cast

from symsvd._checker.algebra import Letter
from symsvd._checker.definitions import closure
from symsvd._checker.members import bound_by, renamed, renamed_letter
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, Space, key_code
from symsvd._codegen.recipe.substitution import Substitution
from symsvd._codegen.solver.interface import python_name
from symsvd._codegen.solver.lambdify import Steps, lambdified
from symsvd._codegen.solver.printer import ArrayPrinter
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._numeric.runtime.plan import Formula


class Extent(NamedTuple):
    """The size called `name` less a number; without a name, the negative of that number."""

    name: str
    less: int

    @classmethod
    def of(cls, space: Space) -> Extent:
        if space.is_number:
            return cls("", -int(space))
        return cls(space.symbol.whole.code, space.symbol.less) if space.symbol else cls(space.code, 0)


class Argument(NamedTuple):
    """What is passed by one name. A family has an axis for each of `counts`, after `axes_before` of its own."""

    rank: int
    counts: tuple[Extent, ...]
    axes_before: int


class TensorInput(NamedTuple):
    """One member of an argument. A diagonal matrix is the column of its entries."""

    key: str
    symbol: str
    argument: str
    numbers: tuple[int, ...]
    label: str
    rows: Extent
    cols: Extent
    rank: int
    is_diagonal: bool
    written: str


class TensorFormula(NamedTuple):
    """For given numbers of members. It gives a list with the result for each, and takes `depth` axes for indices."""

    formula: Formula
    inputs: tuple[TensorInput, ...]
    depth: int


def counts_in(substitution: Substitution) -> dict[Extent, bool]:
    """Each number of members, and whether the result depends on it even where no input shows it."""
    result, members = substitution.result, substitution.members
    sizes = {space for x in closure(result.letters()) for space in (*x.shape, *(own.last for own in bound_by(x)))}
    sizes |= {own.last for own in members}
    return {Extent.of(count): count in sizes for count in sorted(substitution.scope.families)}


def arguments_of(substitution: Substitution) -> dict[str, Argument]:
    scope, found, symbols = substitution.scope, {}, dict[str, str]()
    for own in tensor_formula(substitution, (1,) * len(scope.families)).inputs:
        symbol = scope.symbols[own.symbol]
        if symbols.setdefault(own.argument, symbol.name) != symbol.name:
            raise SolverError(f"the model uses {own.argument} at both the new and the training points")
        has_points_first = bool(symbol.members and symbol.indices[:1] == symbol.subscripts[:1])
        found[own.argument] = Argument(
            own.rank, tuple(Extent.of(m.last) for m in symbol.members), int(has_points_first)
        )
    return found


def tensor_formula(substitution: Substitution, counts: tuple[int, ...]) -> TensorFormula:
    scope, formulas, result, members = substitution
    pairs = zip(sorted(scope.families), counts, strict=True)
    sizes: Mapping[Space, int] = {count.symbol.whole: n + count.symbol.less for count, n in pairs if count.symbol}
    spelled, printer = partial(polys.spelled_out, sizes=sizes), ArrayPrinter()
    values = {
        renamed_letter(x, own): spelled(renamed(value, own))
        for x, value in formulas.items()
        for own in polys.every_member(x.members, sizes)
    }
    steps = Steps(printer, lambda x: x in values or x.definition is not None, spelled, values)
    results = [steps.array(spelled(renamed(result, own))) for own in polys.every_member(members, sizes)]
    formula, inputs = lambdified("function", printer, results, list(steps.lines.items())), []
    for symbol in (own for own in scope.symbols.values() if own.letter):
        for own in polys.every_member(symbol.members, sizes):
            x, (rows, cols) = renamed_letter(cast(Letter, symbol.letter), own), renamed(symbol.stack, own).shape
            if x.key in formula.needs:
                is_diagonal, name = x.is_diagonal and not symbol.is_per_point, python_name(typed(symbol.name))
                numbers = tuple(int(member.name) for member in x.members)
                label, width = "_".join([name, *map(str, numbers)]), ONE if is_diagonal else cols
                rank = 2 if width != ONE else int(rows != ONE)
                shape = Extent.of(rows), Extent.of(width), rank, is_diagonal, f"{rows.written} x {cols.written}"
                inputs.append(TensorInput(key_code(x.key), str(x.name), name, numbers, label, *shape))
    return TensorFormula(Formula(tuple(map(key_code, formula.needs)), formula.function), tuple(inputs), printer.depth)
