"""Makes a formula of tensors, with a description of what it takes.

`torch.compile` must be able to trace the use of that description, so it holds only tuples, numbers and plain strings.
Values and sizes are therefore looked up by their codes here. A code is only compared, and never taken apart.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter
from symsvd._checker.members import bound_by, renamed, renamed_letter
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, Shape, Space, key_code
from symsvd._codegen.recipe.substitution import Substitution
from symsvd._codegen.solver.dialects import ArrayPrinter
from symsvd._codegen.solver.interface import python_name
from symsvd._codegen.solver.lambdify import Steps, lambdified
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol
from symsvd._numeric.runtime.plan import Formula


class Extent(NamedTuple):
    """The length of an axis: the size called `name`, minus the number `less`.

    So k - 1 has the name of k and `less=1`. A fixed length has no name: 3 is `Extent("", -3)`.
    """

    name: str
    less: int

    @classmethod
    def of(cls, space: Space) -> Extent:
        if space.is_number:
            return cls("", -int(space))
        if space.symbol:
            return cls(space.symbol.whole.code, space.symbol.less)
        return cls(space.code, 0)


class Argument(NamedTuple):
    """What is passed by one name."""

    # The number of axes of one member: 0 for a scalar, 1 for a vector or a diagonal matrix, and otherwise 2.
    rank: int
    # A family has an axis for each of these, after `axes_before` of a member's axes.
    counts: tuple[Extent, ...]
    axes_before: int


class TensorInput(NamedTuple):
    """One member of an argument. A diagonal matrix is the column of its entries."""

    # By which the formula takes it.
    key: str
    # The name of its symbol in the scope, and that of the argument.
    symbol: str
    argument: str
    # Which member it is, from 1, and what messages call it.
    numbers: tuple[int, ...]
    label: str
    rows: Extent
    cols: Extent
    rank: int
    is_diagonal: bool
    # Its shape, for messages.
    written: str


class TensorFormula(NamedTuple):
    """A formula for given numbers of members. It gives a list with the result for each member."""

    formula: Formula
    inputs: tuple[TensorInput, ...]
    # How many axes its indices take.
    depth: int


def counts_in(substitution: Substitution) -> dict[Extent, bool]:
    """List each number of members, with whether the result depends on it even where no input shows it."""
    sizes = {member.last for member in substitution.members}
    for letter in closure(substitution.result.letters()):
        sizes.update(letter.shape)
        sizes.update(member.last for member in bound_by(letter))
    return {Extent.of(count): count in sizes for count in sorted(substitution.scope.families)}


def arguments_of(substitution: Substitution) -> dict[str, Argument]:
    """Describe the arguments that the formula takes, whatever the numbers of members are."""
    scope = substitution.scope
    one_member_each = (1,) * len(scope.families)
    arguments = {}
    symbol_by_argument: dict[str, str] = {}
    for tensor in tensor_formula(substitution, one_member_each).inputs:
        if symbol_by_argument.setdefault(tensor.argument, tensor.symbol) != tensor.symbol:
            raise SolverError(f"the model uses {tensor.argument} at both the new and the training points")
        symbol = scope.symbols[tensor.symbol]
        counts = tuple(Extent.of(member.last) for member in symbol.members)
        has_points_first = symbol.members and symbol.indices[:1] == symbol.subscripts[:1]
        arguments[tensor.argument] = Argument(tensor.rank, counts, axes_before=1 if has_points_first else 0)
    return arguments


def tensor_formula(substitution: Substitution, counts: tuple[int, ...]) -> TensorFormula:
    """Write out the result for these numbers of members, which are in the order of `counts_in`."""
    sizes = {}
    for count, number in zip(sorted(substitution.scope.families), counts, strict=True):
        if count.symbol:
            sizes[count.symbol.whole] = number + count.symbol.less
    with_sums_written_out = partial(polys.with_sums_written_out, sizes=sizes)
    values = {
        renamed_letter(letter, numbering): with_sums_written_out(renamed(value, numbering))
        for letter, value in substitution.values.items()
        for numbering in polys.every_member(letter.members, sizes)
    }
    printer = ArrayPrinter()
    steps = Steps(
        printer, lambda letter: letter in values or letter.definition is not None, with_sums_written_out, values
    )
    results = [
        steps.array(with_sums_written_out(renamed(substitution.result, numbering)))
        for numbering in polys.every_member(substitution.members, sizes)
    ]
    formula = lambdified("function", printer, results, steps)
    inputs = tuple(_inputs_of(formula, substitution.scope, sizes))
    return TensorFormula(Formula(tuple(map(key_code, formula.needs)), formula.function), inputs, printer.depth)


def _inputs_of(formula: Formula, scope: Scope, sizes: Mapping[Space, int]) -> Iterator[TensorInput]:
    """Describe each member of each declared symbol that the formula takes."""
    for symbol in scope.symbols.values():
        if symbol.letter is None:
            continue
        for numbering in polys.every_member(symbol.members, sizes):
            letter = renamed_letter(symbol.letter, numbering)
            if letter.key in formula.needs:
                yield _tensor_input(symbol, letter, renamed(symbol.stack, numbering).shape)


def _tensor_input(symbol: Symbol, letter: Letter, shape: Shape) -> TensorInput:
    rows, cols = shape
    argument = python_name(typed(symbol.name))
    numbers = tuple(member.number for member in letter.members)
    is_diagonal = letter.is_diagonal and not symbol.is_per_point
    width = ONE if is_diagonal else cols
    return TensorInput(
        key=key_code(letter.key),
        symbol=str(symbol.name),
        argument=argument,
        numbers=numbers,
        label="_".join([argument, *map(str, numbers)]),
        rows=Extent.of(rows),
        cols=Extent.of(width),
        rank=_rank(rows, width),
        is_diagonal=is_diagonal,
        written=f"{rows.written} x {cols.written}",
    )


def _rank(rows: Space, cols: Space) -> int:
    """Count the axes with which a value of this shape is passed: 0 for a scalar, 1 for a column, and otherwise 2."""
    if cols != ONE:
        return 2
    return 0 if rows == ONE else 1
