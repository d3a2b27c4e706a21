"""Writes a word, which is a product of letters, as a tree.

A word has a *joint* between each two letters that are not diagonal, and one at each end. The diagonal letters stand on
the joints. A joint either stays a matrix product or gets an index: `Phi' Y alpha` has one inner joint, on which Y
stands, and with the index i there it becomes `sum_i y_i alpha_i phi(x_i)`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter, Word
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions import function_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.matrices import ONES
from symsvd._model.functions.products import DIAG, DIAGONAL_OF, HADAMARD
from symsvd._model.indices import Indices
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Call, Index, Name, Node, Number, Transpose, times

# In index notation, the indices that are in use, which a new sum must not take. In matrix notation, None.
FreeIndices = Collection[str] | None


class TooFewIndices(Exception):
    """Index notation needs more indices on some range than the author has declared."""


class _Joint(NamedTuple):
    """A place in a word at which two letters are multiplied, or an end of the word."""

    # The one or two letters that meet here, each turned so that its rows are at the joint.
    neighbours: list[Letter]
    diagonals: list[Letter]


@dataclass
class _Factors:
    """The parts of one word's tree, as they are collected from left to right."""

    summed_indices: list[str] = field(default_factory=list)
    scalars: list[Node] = field(default_factory=list)
    divisors: list[Node] = field(default_factory=list)
    # The vectors and matrices, whose order matters.
    ordered: list[Node] = field(default_factory=list)

    def to_tree(self) -> Node:
        """Put the parts together. A repeated scalar becomes a power."""
        powers = [tree.raised(scalar, self.scalars.count(scalar)) for scalar in dict.fromkeys(self.scalars)]
        body = times(*powers, *self.ordered)
        if self.divisors:
            body = tree.Quotient(body, times(*self.divisors))
        return tree.summed(tuple(self.summed_indices), body)


class WordBuilder(ABC):
    """Builds the trees of letters and words, in the names of one scope. `aliases` name the values of functions.

    A letter can hold whole polynomials, as the arguments of its function. The subclass in `to_tree.py` writes those.
    """

    def __init__(self, scope: Scope, aliases: Mapping[Letter, str] | None = None) -> None:
        self._scope = scope
        self._indices = Indices(scope)
        self._aliases = {**scope.aliases, **(aliases or {})}

    @abstractmethod
    def matrix(self, poly: Poly) -> Node:
        """Write a polynomial in matrix notation."""

    @abstractmethod
    def _sum_over_members(self, letter: Letter, free: FreeIndices) -> Node:
        """Write a letter that is a sum over the members of families."""

    # Words

    def _word(self, word: Word, free: FreeIndices) -> Node:
        """Write a word. A joint gets an index beside a basis vector, and in index notation if it runs over points."""
        matrices = [letter for letter in word if not letter.is_diagonal]
        joints = _joints_of(word)
        factors = _Factors()
        indices = [self._index_at(joint, free, factors) for joint in joints]
        for position, joint in enumerate(joints):
            index = indices[position]
            for diagonal in joint.diagonals:
                if index:
                    self._add_diagonal_entry(diagonal, index, factors)
                else:
                    factors.ordered.append(self._letter(diagonal))
            if position < len(matrices):
                self._add_matrix(matrices[position], index, indices[position + 1], factors)
        diagonals_of_matrices = [self._letter(letter.base) for letter in word if DIAGONAL_OF.is_function_of(letter)]
        factors.ordered = _shortened(factors.ordered, diagonals_of_matrices)
        return factors.to_tree()

    def _index_at(self, joint: _Joint, free: FreeIndices, factors: _Factors) -> str | None:
        """Choose the index of a joint, or None to leave it a matrix product. A new index is added to the sums."""
        is_end_of_word = len(joint.neighbours) < 2
        if is_end_of_word:
            return None
        for neighbour in joint.neighbours:
            if neighbour.rows != ONE and (picked := UNIT.index_of(neighbour)):
                return picked
        if free is None or not any(map(self._has_indexed_rows, joint.neighbours + joint.diagonals)):
            return None
        index = self._unused_index(joint.neighbours[0].rows, {*free, *factors.summed_indices})
        factors.summed_indices.append(index)
        return index

    def _unused_index(self, size: Space, taken: Collection[str]) -> str:
        for index in self._scope.indices_on(size):
            if index not in taken:
                return index
        raise TooFewIndices

    def _has_indexed_rows(self, letter: Letter) -> bool:
        """Tell whether the rows of the letter are points that the author counts with an index."""
        has_printable_index = self._scope.indices_on(letter.rows) not in ([], [NEW_INDEX])
        if not has_printable_index or UNIT.index_of(letter) or letter.rows in self._scope.families:
            return False
        if letter.is_ones:
            return True
        symbol = self._symbol(letter)
        # A name's first index counts its rows, and its second the rows of its transpose.
        indices_needed = 2 if letter.transposed else 1
        return symbol is not None and len(symbol.indices) >= indices_needed

    # Letters at an index

    def _add_matrix(self, letter: Letter, row: str | None, column: str | None, factors: _Factors) -> None:
        """Add a letter that is not diagonal. Its row, its column or both may be picked by an index."""
        index = row or column
        if index is None:
            factors.ordered.append(self._letter(letter))
        elif letter.is_ones or UNIT.index_of(letter) == index:
            # The entry is 1.
            return
        elif row and column:
            factors.scalars += self._factors_of_entry(letter, row, column)
        elif ONE in letter.shape:
            vector = letter if row else letter.T
            factors.scalars.append(self._row(vector, index))
        elif row:
            factors.ordered.append(Transpose(self._row(letter, index)))
        else:
            factors.ordered.append(self._row(letter.T, index))

    def _factors_of_entry(self, letter: Letter, row: str, column: str) -> list[Node]:
        """Write one entry of a matrix. That of an entrywise product has a factor for each of its matrices."""
        if HADAMARD.is_function_of(letter):
            entries = []
            for factor in map(self._scope.folding.with_kernels, letter.arguments):
                oriented = factor.T if letter.transposed else factor
                entries.append(self.matrix(self._indices.entry(oriented, (row, column))))
            return entries
        if letter.transposed:
            row, column = column, row
        if self._symbol(letter) and not self._scope.map_behind(letter):
            return [self._name(letter, row, column)]
        return [Call("row", (self._row(letter.base, row), Index(column)))]

    def _row(self, letter: Letter, index: str) -> Node:
        """Write one row of a letter, as a column or a number."""
        symbol = self._symbol(letter)
        if symbol and not letter.transposed:
            if symbol.stack_of:
                return symbol.row_at((index,), letter.members)
            if letter.cols == ONE or len(symbol.indices) == 1:
                entry = self._name(letter, index)
                return Transpose(entry) if symbol.has_row_entries else entry
        function = "col" if letter.transposed else "row"
        return Call(function, (self._letter(letter.base), Index(index)))

    def _add_diagonal_entry(self, diagonal: Letter, index: str, factors: _Factors) -> None:
        """Add the entry of a diagonal letter at an index, as a scalar or as a divisor."""
        if named_entry := self._kernel_entry(diagonal, index) or self._named_diagonal_entry(diagonal, index):
            factors.scalars.append(named_entry)
            return
        # The letter is diag of a vector, or a function of a diagonal matrix, which works entry by entry.
        [argument] = diagonal.arguments
        as_vector = self._scope.folding.with_kernels(argument) * polys.ones(argument.cols)
        entry = self.matrix(self._indices.entry(as_vector, (index,)))
        if INV.is_function_of(diagonal):
            factors.divisors.append(entry)
        elif DIAG.is_function_of(diagonal):
            factors.scalars.append(entry)
        else:
            factors.scalars.append(function_of(diagonal).written(diagonal, (entry,)))

    def _named_diagonal_entry(self, diagonal: Letter, index: str) -> Node | None:
        """Write the entry by the letter's name, if it has one: as f(x_i), as y_i or as D_ii."""
        symbol = self._symbol(diagonal)
        if symbol is None:
            return None
        if symbol.stack_of:
            return symbol.row_at((index,), diagonal.members)
        is_per_point = symbol.stack.cols == ONE
        return self._name(diagonal, index) if is_per_point else self._name(diagonal, index, index)

    def is_diagonal_of_a_kernel(self, letter: Letter) -> bool:
        """Tell whether the letter's entries are written as those of a kernel matrix, such as K_ii."""
        indices = self._scope.indices_on(letter.rows)
        return bool(indices) and self._kernel_entry(letter, indices[0]) is not None

    def _kernel_entry(self, letter: Letter, index: str) -> Node | None:
        """Write K_ii, if the letter is a stack that the engine introduced for the diagonal of a kernel matrix K."""
        symbol = self._symbol(letter)
        if not (STACK.is_function_of(letter) and symbol and symbol.is_introduced):
            return None
        stacked_entry = polys.only_monomial(self._scope.folding.with_kernels(letter.arguments[0]))
        if stacked_entry is None:
            return None
        coefficient, atoms, _ = stacked_entry
        match atoms:
            case [((left, matrix, right), 1)] if coefficient == 1 and UNIT.is_function_of(right) and left == right.T:
                kernel = self._symbol(matrix)
                if kernel and kernel.role is Role.KERNEL:
                    return self._name(matrix, index, index)
        return None

    # Whole letters

    def _letter(self, letter: Letter) -> Node:
        node = self._untransposed(letter)
        return Transpose(node) if letter.transposed else node

    def _untransposed(self, letter: Letter) -> Node:
        """Write a letter without its transpose: by its name, by its alias, or by its definition."""
        if symbol := self._symbol(letter):
            # Per-point scalars are a vector for the author, and a diagonal matrix in the algebra.
            is_per_point = letter.is_diagonal and symbol.stack.cols == ONE
            return Call("diag", (self._name(letter),)) if is_per_point else self._name(letter)
        base = letter.base
        if base in self._aliases:
            return Name(self._aliases[base])
        if base.is_ones:
            return ONES.call(base.rows)
        if base.is_sum:
            return self._sum_over_members(base, free=None)
        arguments = (self.matrix(self._scope.folding.with_kernels(argument)) for argument in base.arguments)
        return function_of(base).written(base, tuple(arguments))

    def _name(self, letter: Letter, *indices: str) -> Name:
        """Write the letter's declared name at these indices, and at the letter's members."""
        return self._scope.symbols[letter.name].at(indices, letter.members)

    def _symbol(self, letter: Letter) -> Symbol | None:
        return self._scope.symbols.get(letter.name)


def _joints_of(word: Word) -> list[_Joint]:
    """List the joints from left to right. There is one more than there are letters that are not diagonal."""
    joints = [_Joint(neighbours=[], diagonals=[])]
    for letter in word:
        if letter.is_diagonal:
            joints[-1].diagonals.append(letter)
        else:
            joints[-1].neighbours.append(letter)
            joints.append(_Joint(neighbours=[letter.T], diagonals=[]))
    return joints


def _shortened(factors: list[Node], diagonals_of_matrices: list[Node]) -> list[Node]:
    """Merge neighbouring factors that have a shorter form.

    `diag(y) ones(N)` is `y`, unless y is a matrix. A column of the identity picks a component or a column of a name.
    """
    is_pair = len(factors) == 2
    merged: list[Node] = []
    for factor in factors:
        match [*merged[-2:], factor]:
            case [*_, Call("diag", (vector,)), Call("ones")]:
                merged[-1:] = tree.factors_of(vector)
            case [*_, Transpose(Call("ones")), Call("diag", (vector,))] if factor not in diagonals_of_matrices:
                merged[-1] = Transpose(vector)
            case [*_, Transpose(picker), Name() as name] if is_pair and (position := _position_picked_by(picker)):
                merged[-1] = tree.Component(name, position)
            case [*_, Transpose(Name() as name), picker] if is_pair and (position := _position_picked_by(picker)):
                merged[-1] = tree.Component(name, position)
            case [Transpose(left), Name() as name, right] if (row := _position_picked_by(left)) and (
                column := _position_picked_by(right)
            ):
                merged[-2:] = [tree.Component(name, row, column)]
            case [*_, Name() as name, Call("col", (Call("eye"), Index() as index))]:
                merged[-1] = Call("col", (name, index))
            case _:
                merged.append(factor)
    return merged


def _position_picked_by(node: Node) -> int | None:
    """Return n, which counts from 1, if the node is column n of an identity matrix."""
    match node:
        case Call("col", (Call("eye"), Number(position))):
            return int(position)
    return None
