"""Polynomials in matrix or in index notation, as a person would write them. `Raising` checks the results."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from fractions import Fraction

from symsvd._checker.algebra import Atoms, Letter, Poly, Word, identity, scalars, transposed
from symsvd._checker.definitions import INVERSE
from symsvd._checker.members import bound_by, members_of, renamed
from symsvd._checker.spaces import ONE, Member, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions import function_of
from symsvd._model.functions.entries import STACK, UNIT, indices_of
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.matrices import DIAG, EYE, ONES
from symsvd._model.functions.products import DIAGONAL_OF, HADAMARD
from symsvd._model.indices import Indices
from symsvd._model.matching import summand
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Call, Index, Name, Node, Number, Size, Transpose, plus, times


class Notation(StrEnum):
    INDEX = auto()
    MATRIX = auto()


class TooFewIndices(Exception):
    pass


@dataclass
class _Factors:
    """One word written out: the sums in front, scalars, divisors, and the factors whose order matters."""

    sums: list[str] = field(default_factory=list)
    scalars: list[Node] = field(default_factory=list)
    divisors: list[Node] = field(default_factory=list)
    ordered: list[Node] = field(default_factory=list)

    def node(self) -> Node:
        repeated = [tree.raised(node, self.scalars.count(node)) for node in dict.fromkeys(self.scalars)]
        body = times(*repeated, *self.ordered)
        body = tree.Quotient(body, times(*self.divisors)) if self.divisors else body
        return tree.summed(tuple(self.sums), body)


class Phrasing:
    def __init__(self, scope: Scope, aliases: Mapping[Letter, str] | None = None) -> None:
        self._scope, self._indices = scope, Indices(scope)
        self._aliases = {**scope.aliases, **(aliases or {})}
        # The members that are free in the formula, whose names its sums keep clear of.
        self._members: frozenset[Member] = frozenset()

    def beside(self, members: Iterable[Member]) -> Phrasing:
        other = copy.copy(self)
        other._members = self._members.union(members)
        return other

    def _sum(self, x: Letter, free: Collection[str] | None) -> Node:
        naming = self._scope.naming(bound_by(x), self._members | x.free)
        body = self.beside(naming.values()).summed(renamed(x.arguments[0], naming), free)
        return tree.summed(tuple(own.name for own in naming.values()), body)

    def entry(self, stack: Poly, index: str) -> Node:
        return self.summed(self._indices.entry(stack, (index,)), None)

    def matrix(self, poly: Poly, collect: Collection[Letter] = ()) -> Node:
        """Matrix notation. The terms in each unknown of `collect` are gathered, as in (K + I) alpha."""
        terms = []
        for unknown in collect:
            parts = polys.linear_parts(poly, unknown) if not unknown.is_scalar else None
            if parts and len(parts) == 1 and len(parts[0].left.terms) > 1 and parts[0].right == identity(poly.cols):
                left = parts[0].left
                common = _common_atoms(left)
                bracket = self.summed(scalars(polys.inverted(common)) * left, None)
                front = [self.summed(scalars(common), None)] if common else []
                terms.append((1, times(*front, bracket, self._letter(parts[0].x))))
            elif parts:
                terms += self._terms(polys.with_letters(poly, {unknown}), None)
            if parts:
                poly = poly - polys.with_letters(poly, {unknown})
        return plus(terms + self._terms(poly, None))

    def entries(self, sides: list[Poly], wanted: Sequence[str]) -> list[Poly]:
        """Values of one shape, at an index for their rows and one for their columns, where those are points."""
        taken = set(indices_of(x for side in sides for x in side.letters()))
        for _ in range(2):
            firsts = [word[0] for side in sides for own in side.terms if (word := summand(own)[1][1])]
            if any(self._is_indexed(x) for x in firsts):
                fitting = (own for own in wanted if own not in taken and self._scope.space_of(own) == sides[0].rows)
                index = next(fitting, None) or self._unused_index(sides[0].rows, taken)
                taken.add(index)
                sides = [self._indices.unit(index).T * side for side in sides]
            sides = [side.T for side in sides]
        return [side.T for side in sides] if sides[0].rows == ONE and taken else sides

    def _unused_index(self, space: Space, taken: Collection[str]) -> str:
        for index in self._scope.indices_on(space):
            if index not in taken:
                return index
        raise TooFewIndices

    def summed(self, poly: Poly, free: Collection[str] | None) -> Node:
        """`free` holds the free indices in index notation, and is None in matrix notation."""
        return plus(self._terms(poly, free))

    def _terms(self, poly: Poly, free: Collection[str] | None) -> list[tuple[int, Node]]:
        phrasing = self.beside(members_of(poly)) if self._scope.families else self
        return [
            (1 if c > 0 else -1, phrasing._term(abs(c), atoms, word, poly.rows, free))
            for (atoms, word), c in poly.terms.items()
        ]

    def _term(self, c: Fraction, atoms: Atoms, word: Word, rows: Space, free: Collection[str] | None) -> Node:
        above: list[Node] = [Number(Fraction(c.numerator))] if c.numerator != 1 else []
        below: list[Node] = [Number(Fraction(c.denominator))] if c.denominator != 1 else []
        body: list[Node] = []
        for atom, n in sorted(atoms, key=lambda item: self._place_in_term(item[0])):
            symbol = self._symbol(atom[0])
            if atom[0].is_scalar and (divisor := INVERSE.argument(atom[0])) is not None:
                node, n = self.summed(divisor, None), -n
            elif (node := self._atom(atom, free)) == Number(Fraction(1)):
                continue
            is_plain = polys.is_size(atom) or not (
                atom[1:] or atom[0].is_sum or (symbol and symbol.role in UNKNOWN_ROLES)
            )
            (below if n < 0 else above if is_plain else body).append(tree.raised(node, abs(n)))
        if word or rows != ONE:
            written = self._whole_word(word, free) if word else EYE.call(rows)
            body += written.factors if isinstance(written, tree.Product) else [written]
        elif len(body) == 1 and isinstance(body[0], tree.Product):
            body = list(body[0].factors)
        if len(body) == 1 and isinstance(only := body[0], tree.Quotient):
            body = [only.numerator] if only.numerator != Number(Fraction(1)) else []
            below = [*below, only.denominator]
        if not below:
            return _product(above + body)
        if body and (all(isinstance(node, Number) for node in below) or isinstance(body[-1], tree.Sum)):
            return _product([tree.Quotient(times(*above), times(*below)), *body])
        return tree.Quotient(_product(above + body), times(*below))

    def _whole_word(self, word: Word, free: Collection[str] | None) -> Node:
        return self._sum(word[0], free) if word[0].is_sum else self._word(word, free).node()

    def _atom(self, atom: Word, free: Collection[str] | None) -> Node:
        if atom[0].is_sum:
            return self._sum(atom[0], free)
        if polys.is_size(atom):
            return Size(atom[1].rows)
        if atom[0].rows == ONE:
            return self._word(min(atom, transposed(atom), key=self._awkwardness), free).node()
        rotations = [w[at:] + w[:at] for w in (atom, transposed(atom)) for at in range(len(w))]
        best = min(
            rotations,
            key=lambda w: (sum(x.transposed for x in w), not w[0].transposed, self._scope.position(w[0].name)),
        )
        starts = [w for w in (best, *rotations) if not w[0].is_diagonal and self._is_indexed(w[0])]
        if free is not None and starts:
            index = self._unused_index(starts[0][0].rows, free)
            unit = UNIT.at(index, starts[0][0].rows)
            return tree.Sum(index, self._word((unit.T, *starts[0], unit), {*free, index}).node())
        return Call("tr", (self._word(best, None).node(),))

    def _place_in_term(self, atom: Word) -> tuple[bool, bool, list[int], Word]:
        """Sizes, then scalars, then inner products, each in the order of declaration."""
        return (
            not polys.is_size(atom),
            len(atom) > 1 or atom[0].is_sum,
            sorted(self._scope.position(x.name) for x in atom),
            atom,
        )

    def _awkwardness(self, atom: Word) -> tuple[bool, bool, int, list[int]]:
        """Of a product and its transpose, the one to write starts with its index, or with what is known."""
        first, last = (UNIT.index_of(x) or "~" for x in (atom[0], atom[-1]))
        symbol = self._symbol(atom[0])
        starts_unknown = bool(symbol and symbol.role in UNKNOWN_ROLES)
        positions = [self._scope.position(x.name) for x in atom]
        return first > last, starts_unknown, sum(x.transposed for x in atom[1:-1]), positions

    def _word(self, word: Word, free: Collection[str] | None) -> _Factors:
        """Each joint between letters, with the diagonals on it, gets an index or stays a matrix product."""
        solid = [x for x in word if not x.is_diagonal]
        runs: list[list[Letter]] = [[]]
        for x in word:
            if x.is_diagonal:
                runs[-1].append(x)
            else:
                runs.append([])
        result, labels = _Factors(), list[str | None]()
        for at in range(len(runs)):
            sides = [x.T for x in solid[max(at - 1, 0) : at]] + solid[at : at + 1]
            fixed = [UNIT.index_of(x) for x in sides if sides[1:] and x.rows != ONE and UNIT.index_of(x)]
            label = fixed[0] if fixed else None
            if not fixed and free is not None and len(sides) == 2 and any(map(self._is_indexed, sides + runs[at])):
                label = self._unused_index(sides[0].rows, {*free, *result.sums})
                result.sums.append(label)
            labels.append(label)
        for at, run in enumerate(runs):
            label = labels[at]
            if label:
                for x in run:
                    self._diagonal_entry(x, label, result)
            else:
                result.ordered += map(self._letter, run)
            if at < len(solid):
                self._place(solid[at], label, labels[at + 1], result)
        of_matrices = [self._letter(x.base) for x in word if DIAGONAL_OF.gave(x)]
        result.ordered = self._with_vectors(result.ordered, of_matrices)
        return result

    def _place(self, x: Letter, row: str | None, col: str | None, result: _Factors) -> None:
        """Writes a letter whose rows, columns or both are picked by an index."""
        own = row or col
        if own is None:
            result.ordered.append(self._letter(x))
        elif x.is_ones or UNIT.index_of(x) == own:
            return
        elif row and col and HADAMARD.gave(x):
            for factor in map(self._scope.folding.with_kernels, x.arguments):
                entry = self._indices.entry(factor.T if x.transposed else factor, (row, col))
                result.scalars.append(self.summed(entry, None))
        elif row and col:
            first, second = (col, row) if x.transposed else (row, col)
            by_name = self._name(x, first, second) if self._symbol(x) and not self._scope.map_behind(x) else None
            result.scalars.append(by_name or Call("row", (self._line(x.base, first), tree.Index(second))))
        elif ONE in (x.rows, x.cols):
            result.scalars.append(self._line(x if row else x.T, own))
        else:
            result.ordered.append(Transpose(self._line(x, own)) if row else self._line(x.T, own))

    def _line(self, x: Letter, index: str) -> Node:
        """Row `index` of the letter, as a column or a number."""
        symbol = self._symbol(x)
        if symbol and not x.transposed:
            if symbol.stacks:
                return symbol.row_at((index,), x.members)
            if x.cols == ONE or len(symbol.indices) == 1:
                entry = self._name(x, index)
                return Transpose(entry) if symbol.has_row_entries else entry
        return Call("col" if x.transposed else "row", (self._letter(x.base), tree.Index(index)))

    def _diagonal_entry(self, x: Letter, index: str, result: _Factors) -> None:
        if (entry_of_kernel := self._kernel_entry(x, index)) is not None:
            result.scalars.append(entry_of_kernel)
            return
        if symbol := self._symbol(x):
            is_per_point = symbol.stack.cols == ONE
            call = symbol.row_at((index,), x.members) if symbol.stacks else None
            result.scalars.append(call or self._name(x, *[index] * (1 if is_per_point else 2)))
            return
        [argument] = x.arguments
        entry = self.entry(self._scope.folding.with_kernels(argument) * polys.ones(argument.cols), index)
        if INV.gave(x):
            result.divisors.append(entry)
        else:
            result.scalars.append(entry if DIAG.gave(x) else function_of(x).written(x, (entry,)))

    def is_diagonal_of_a_kernel(self, x: Letter) -> bool:
        indices = self._scope.indices_on(x.rows)
        return bool(indices) and self._kernel_entry(x, indices[0]) is not None

    def _kernel_entry(self, x: Letter, index: str) -> Node | None:
        """K_ii, where the letter is the diagonal of a kernel matrix."""
        symbol = self._symbol(x)
        if not (STACK.gave(x) and symbol and symbol.is_introduced):
            return None
        match polys.only_monomial(self._scope.folding.with_kernels(x.arguments[0])):
            case (1, (((first, kernel, last), 1),), _) if UNIT.gave(last) and first == last.T and self._symbol(kernel):
                return (
                    self._name(kernel, index, index) if self._scope.symbols[kernel.name].role is Role.KERNEL else None
                )
        return None

    @staticmethod
    def _with_vectors(factors: list[Node], of_matrices: list[Node]) -> list[Node]:
        """diag(y) 1 is y, unless y is a matrix, and a basis vector beside a name picks its component."""
        result: list[Node] = []
        for node in factors:
            match [*result[-2:], node]:
                case [*_, Call("diag", (vector,)), Call("ones")]:
                    result[-1:] = vector.factors if isinstance(vector, tree.Product) else [vector]
                case [*_, Transpose(Call("ones")), Call("diag", (vector,))] if node not in of_matrices:
                    result[-1] = Transpose(vector)
                case [*_, Transpose(Call("col", (Call("eye"), Number(n)))), Name() as x] if len(factors) == 2:
                    result[-1] = tree.Component(x, int(n))
                case [*_, Transpose(Name() as x), Call("col", (Call("eye"), Number(n)))] if len(factors) == 2:
                    result[-1] = tree.Component(x, int(n))
                case [
                    Transpose(Call("col", (Call("eye"), Number(r)))),
                    Name() as x,
                    Call("col", (Call("eye"), Number(c))),
                ]:
                    result[-2:] = [tree.Component(x, int(r), int(c))]
                case [*_, Name() as x, Call("col", (Call("eye"), Index() as index))]:
                    result[-1] = Call("col", (x, index))
                case _:
                    result.append(node)
        return result

    def _letter(self, x: Letter) -> Node:
        base, symbol = x.base, self._symbol(x)
        if symbol:
            node: Node = Call("diag", (self._name(x),)) if x.is_diagonal and symbol.stack.cols == ONE else self._name(x)
        elif base in self._aliases:
            node = Name(self._aliases[base])
        else:
            node = ONES.call(base.rows) if x.is_ones else self._application(base)
        return Transpose(node) if x.transposed else node

    def _name(self, x: Letter, *indices: str) -> Name:
        return self._scope.symbols[x.name].at(indices, x.members)

    def _application(self, x: Letter) -> Node:
        if x.is_sum:
            return self._sum(x, None)
        return function_of(x).written(x, tuple(self.matrix(self._scope.folding.with_kernels(a)) for a in x.arguments))

    def _symbol(self, x: Letter) -> Symbol | None:
        return self._scope.symbols.get(x.name)

    def _is_indexed(self, x: Letter) -> bool:
        """Whether the rows of the letter are points that the author counts with an index."""
        if self._scope.indices_on(x.rows) in ([], [NEW_INDEX]) or UNIT.index_of(x) or x.rows in self._scope.families:
            return False
        symbol = self._symbol(x)
        return x.is_ones or bool(symbol and len(symbol.indices) > x.transposed)


def _product(factors: list[Node]) -> Node:
    """Unlike `times`, this keeps an inner product among the factors in its brackets."""
    return tree.Product(tuple(factors)) if factors[1:] else times(*factors)


def _common_atoms(poly: Poly) -> Atoms:
    first, *rest = (atoms for atoms, _ in poly.terms)
    return tuple(item for item in first if item[1] > 0 and all(item in atoms for atoms in rest))
