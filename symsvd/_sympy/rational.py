"""SymPy's expressions as fractions of polynomials, and matrices of symbols as an `Arithmetic`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, cast

import numpy as np
import sympy
from sympy.polys.fields import FracField

from symsvd._budget import Budget
from symsvd._model.functions.base import Expr
from symsvd._model.functions.elementwise import RELU
from symsvd._search.counterexamples import matrices
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.proofs.field import Element


class Inexact(Exception):
    """A function of a symbol, where only numbers can be put in."""


class Symbolic:
    """An `Arithmetic` on SymPy's expressions. Irrational numbers are rounded, which `is_exact` tells."""

    filled, eye = staticmethod(matrices.filled), staticmethod(matrices.eye)
    each, stacked = staticmethod(matrices.each), staticmethod(matrices.stacked)

    def __init__(self, budget: Budget) -> None:
        self.budget, self.is_exact = budget, True

    def times(self, left: Matrix, right: Matrix) -> Matrix:
        return left * right if 1 in (left.size, right.size) else left @ right

    def inverse(self, matrix: Matrix) -> Matrix:
        rows, pivots = self._echelon(np.hstack([matrix, self.eye(len(matrix))]))
        if pivots != list(range(len(matrix))):
            raise Undefined
        return rows[:, len(matrix) :]

    def log_determinant(self, matrix: Matrix) -> Expr:
        raise Inexact

    def pseudoinverse(self, matrix: Matrix) -> Matrix:
        rows, pivots = self._echelon(matrix)
        if not pivots:
            return matrix.T
        tall = matrix[:, pivots]
        wide = rows[: len(pivots)] if len(pivots) < len(matrix) else matrix
        tall = tall if len(pivots) < len(matrix) else self.eye(len(matrix))
        return cast(Matrix, wide.T @ self.inverse(wide @ wide.T) @ self.inverse(tall.T @ tall) @ tall.T)

    def _echelon(self, matrix: Matrix) -> tuple[Matrix, list[int]]:
        fractions = Fractions.for_entries(matrix.flat, self.budget)
        rows = [dict(enumerate(map(fractions.of, row))) for row in matrix]
        pivots = fractions.eliminate(rows, range(matrix.shape[1]))
        found = [
            [rows[r].get(c, fractions.field.zero).as_expr() for c in range(matrix.shape[1])] for r in pivots.values()
        ]
        return np.array(found, dtype=object).reshape(len(pivots), matrix.shape[1]), list(pivots)

    def root(self, value: Expr) -> Expr:
        return self.rounded(sympy.sqrt(sympy.S(value)))

    def positive_part(self, value: Expr) -> Expr:
        value = sympy.S(value)
        return max(value, sympy.S.Zero) if value.is_Rational else _POSITIVE_PART(value)

    def elementary(self, name: str, value: Expr) -> Expr:
        return self.rounded(getattr(sympy, name)(sympy.S(value)))

    def rounded(self, value: Expr) -> Expr:
        if value.func == _POSITIVE_PART:
            return self.positive_part(*value.args)
        if value.free_symbols or value.is_Rational:
            return value
        number = value.evalf(12)
        if not number.is_real or not 1e-200 < abs(number) < 1e200:
            raise Undefined
        self.is_exact = False
        return sympy.Rational(str(number))


_POSITIVE_PART = sympy.Function(RELU.name)
SparseRow = dict[Any, Element]


class Fractions:
    """The field of fractions in some generators. Its arithmetic counts terms against a budget."""

    def __init__(self, generators: Sequence[Expr], budget: Budget, other: Callable[[Expr], Expr] | None = None) -> None:
        """`other` gives the value of a symbol or a function that is no generator."""
        self.field = FracField(list(generators) or [sympy.Dummy()], sympy.QQ)
        self._known: dict[Expr, Element] = dict(zip(generators, self.field.gens, strict=False))
        self._budget, self._other = budget, other

    @classmethod
    def for_entries(cls, entries: Iterable[Expr], budget: Budget) -> Fractions:
        """With each symbol in the entries as a generator, and each value of a function."""
        parts, seen = [sympy.S(entry) for entry in entries], set()
        for part in parts:
            if part not in seen and _is_arithmetic(part):
                parts += part.args
            seen.add(part)
        generators = (part for part in seen if not (_is_arithmetic(part) or part.is_Rational))
        return cls(sorted(generators, key=sympy.default_sort_key), budget)

    def of(self, value: Expr) -> Element:
        value = sympy.S(value)
        if value not in self._known:
            if value.is_Rational:
                self._known[value] = self.field(sympy.QQ(value.p, value.q))
            elif not _is_arithmetic(value):
                assert self._other
                self._known[value] = self.of(self._other(value))
            elif value.is_Pow:
                self._known[value] = self._spent(self.of(value.base)) ** int(value.exp)
            else:
                self._known[value] = reduce(self.plus if value.is_Add else self.times, map(self.of, value.args))
        return self._known[value]

    def _spent(self, element: Element) -> Element:
        """Cancelling common factors is what takes the time."""
        self._budget.spend(len(element.numer) * len(element.denom) ** 2)
        return element

    def plus(self, first: Element, second: Element) -> Element:
        return self._spent(first) + self._spent(second)

    def times(self, first: Element, second: Element) -> Element:
        self._budget.spend(len(first.numer) * len(second.numer) * (len(first.denom) * len(second.denom)) ** 2)
        return first * second

    def eliminate(self, rows: list[SparseRow], columns: Iterable[Any], preferred: int = 0) -> dict[Any, int]:
        """Gauss and Jordan's elimination, in place: the row that gives each column. The first rows are preferred."""
        return {column: at for column, at, _ in self._pivots(rows, columns, preferred)}

    def determinant(self, rows: list[SparseRow]) -> Element:
        """Up to its sign. The columns are numbered from 0."""
        values = [value for _, _, value in self._pivots(rows, range(len(rows)), 0)]
        return reduce(self.times, values) if len(values) == len(rows) else self.field.zero

    def _pivots(
        self, rows: list[SparseRow], columns: Iterable[Any], preferred: int
    ) -> Iterator[tuple[Any, int, Element]]:
        used: set[int] = set()
        for column in columns:
            free = [r for r, row in enumerate(rows) if row.get(column) and r not in used]
            if not free:
                continue
            at = min(free, key=lambda r: (r >= preferred, len(rows[r][column].numer)))
            used.add(at)
            yield column, at, rows[at][column]
            scale = 1 / rows[at][column]
            rows[at] = {key: self.times(scale, value) for key, value in rows[at].items() if value}
            for row in (row for row in rows if row is not rows[at] and row.get(column)):
                factor = -row[column]
                row |= {
                    key: self.plus(row.get(key, self.field.zero), self.times(factor, v)) for key, v in rows[at].items()
                }


def _is_arithmetic(value: Expr) -> bool:
    return bool(value.is_Add or value.is_Mul or (value.is_Pow and value.exp.is_Integer))
