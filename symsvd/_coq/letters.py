"""The checker's polynomials as formulas in entries."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly, Word, product
from symsvd._checker.members import bound_by
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, Member, Shape, Space
from symsvd._coq.formulas import (
    UNITY,
    Axis,
    Entries,
    Formula,
    Mul,
    NotExported,
    Square,
    added,
    delta,
    multiplied,
    summed,
)
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Place, Term
from symsvd._model.functions.base import labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.products import DIAG, DIAGONAL_OF, HADAMARD
from symsvd._model.functions.roots import LENGTH, SQRT
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol


class Matrix(NamedTuple):
    shape: Shape
    entry: Entries

    @property
    def T(self) -> Matrix:
        return Matrix(self.shape[::-1], lambda row, col: self.entry(col, row))


def binder_of(member: Member) -> tuple[str, Space]:
    return member.name, member.last


def unknown_function(name: str) -> NotExported:
    what = {"block": "blocks", "component": "components"}.get(name, typed(name))
    return NotExported(f"it has {what}, which the Coq library does not know")


class Letters:
    def __init__(
        self, scope: Scope, tables: Tables, variable: Callable[[Symbol], Term], pseudoinverse: Callable[[Letter], Term]
    ) -> None:
        self._scope, self._tables, self._variable, self._pseudoinverse = scope, tables, variable, pseudoinverse
        # What each inverse of a matrix is, in the terms of the hypothesis that grants it.
        self.inverses: dict[Letter, Matrix] = {}

    def times(self, left: Matrix, right: Matrix) -> Matrix:
        if SCALAR in (left.shape, right.shape):
            scalar, other = (left, right) if left.shape == SCALAR else (right, left)
            return Matrix(other.shape, lambda *at: multiplied([scalar.entry(None, None), other.entry(*at)]))

        def entry(row: Axis, col: Axis) -> Formula:
            joint = self._tables.axis(left.shape[1])
            return summed([joint], Mul(left.entry(row, joint), right.entry(joint, col)))

        return Matrix((left.shape[0], right.shape[1]), entry)

    def trace(self, matrix: Matrix) -> Formula:
        index = self._tables.axis(matrix.shape[0])
        return summed([index], matrix.entry(index, index))

    def matrix(self, poly: Poly, place: Place) -> Matrix:
        def entry(row: Axis, col: Axis) -> Formula:
            return added(
                multiplied([c, *(self._power(*own, place) for own in atoms), self._word(word, place, row, col)])
                for (atoms, word), c in poly.terms.items()
            )

        return Matrix(poly.shape, entry)

    def scalar(self, poly: Poly, place: Place) -> Formula:
        return self.matrix(poly, place).entry(None, None)

    def _power(self, atom: Word, power: int, place: Place) -> Formula:
        value = self.trace(Matrix((atom[0].rows,) * 2, lambda *at: self._word(atom, place, *at)))
        return multiplied([value if power > 0 else self._tables.reciprocal(value)] * abs(power))

    def _word(self, word: Word, place: Place, row: Axis, col: Axis) -> Formula:
        """A diagonal letter needs no sum."""
        solid = [x for x in word if not x.is_diagonal]
        joints = [self._tables.axis(x.cols) for x in solid[:-1]]
        axes, factors = [row, *joints, col], [] if solid else [delta(row, col)]
        for x in word:
            factors.append(self._letter(x, place, axes[0], axes[0] if x.is_diagonal else axes[1]))
            axes = axes if x.is_diagonal else axes[1:]
        return summed(joints, multiplied(factors))

    def _letter(self, x: Letter, place: Place, row: Axis, col: Axis) -> Formula:
        if x.transposed:
            return self._letter(x.T, place, col, row)
        if x.is_ones:
            return UNITY
        if x.definition:
            return self._application(x, place, row, col)
        symbol = self._scope.symbols[x.name]
        if symbol.role is Role.COEFFICIENT:
            return self.matrix(symbol.stack_at(x.members), place).entry(row, col)
        own = {binder_of(old): place[binder_of(new)] for old, new in zip(symbol.members, x.members, strict=True)}
        return self._variable(symbol).entry(own, row, None if x.is_diagonal else col)

    def _application(self, x: Letter, place: Place, row: Axis, col: Axis) -> Formula:
        assert x.definition
        tables = self._tables
        if UNIT.gave(x):
            return delta(row, place[labels_of(x)[0], x.rows])
        if x.is_sum:
            bound = {binder_of(member): tables.index(member.last) for member in bound_by(x)}
            return summed(bound.values(), self.matrix(x.arguments[0], {**place, **bound}).entry(row, col))
        if STACK.gave(x):
            axes = [own for own in (row, col) if own][: 1 if x.is_diagonal else 2]
            labels = {(own, self._scope.space_of(own)): axis for own, axis in zip(labels_of(x), axes, strict=False)}
            rest = [*axes[len(labels) :], None]
            return self.matrix(x.arguments[0], {**place, **labels}).entry(rest[0], None)
        if PINV.gave(x):
            return self._pseudoinverse(x).entry(place, row, col)
        arguments = [self.matrix(own, place) for own in x.arguments]
        if DIAG.gave(x):
            return arguments[0].entry(row, None)
        if DIAGONAL_OF.gave(x):
            return arguments[0].entry(row, row)
        if HADAMARD.gave(x):
            return multiplied(own.entry(row, col) for own in arguments)
        if SQRT.gave(x):
            return tables.root(arguments[0].entry(row, col))
        if LENGTH.gave(x):
            axes_inside = list(map(tables.axis, arguments[0].shape))
            return tables.root(summed(axes_inside, Square(arguments[0].entry(*axes_inside))))
        if not INV.gave(x):
            raise unknown_function(x.definition.function)
        if x.is_diagonal or x.shape == (ONE, ONE):
            return tables.reciprocal(arguments[0].entry(row, col))
        if x not in self.inverses:
            raise NotExported(f"no hypothesis that Coq can read grants the inverse in {product(x)}")
        return self.inverses[x].entry(row, col)
