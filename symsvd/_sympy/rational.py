"""Exact arithmetic on SymPy's expressions: as rational functions, and as the entries of matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple, cast

import numpy as np
import sympy
from sympy.polys.fields import FracField

from symsvd._budget import Budget
from symsvd._model.functions.base import Expr
from symsvd._model.functions.elementwise import RELU
from symsvd._search.counterexamples import matrices
from symsvd._search.counterexamples.matrices import Echelon, Matrix
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.proofs.field import Element

# A row of a matrix, as the entry in each column. A column that is missing holds 0.
SparseRow = dict[Any, Element]

_POSITIVE_PART = sympy.Function(RELU.name)
# An irrational number is rounded to this many digits, if its magnitude is in this range.
_DIGITS = 12
_SMALLEST_ROUNDED = 1e-200
_LARGEST_ROUNDED = 1e200


class Inexact(Exception):
    """A value is not rational, so the two derivations cannot be compared exactly."""


class SymbolicArithmetic:
    """The operations that an `Evaluation` needs, on matrices of SymPy expressions.

    It implements the protocol `Arithmetic`. Once it has rounded a number, `is_exact` is false.
    """

    filled = staticmethod(matrices.filled)
    eye = staticmethod(matrices.eye)
    each = staticmethod(matrices.each)
    stacked = staticmethod(matrices.stacked)

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.is_exact = True

    def times(self, left: Matrix, right: Matrix) -> Matrix:
        """Multiply two matrices, either of which may be a scalar."""
        has_scalar = left.size == 1 or right.size == 1
        return left * right if has_scalar else left @ right

    def inverse(self, matrix: Matrix) -> Matrix:
        """Invert a square matrix, or raise Undefined if it is singular."""
        size = len(matrix)
        rows, pivots = self._echelon(np.hstack([matrix, self.eye(size)]))
        if pivots != list(range(size)):
            raise Undefined
        return rows[:, size:]

    def log_determinant(self, matrix: Matrix) -> Expr:
        """Raise Inexact, since a logarithm is in general not rational."""
        raise Inexact

    def pseudoinverse(self, matrix: Matrix) -> Matrix:
        """Compute the Moore-Penrose inverse, from the factorisation into a tall and a wide matrix of full rank."""
        rows, pivots = self._echelon(matrix)
        if not pivots:
            return matrix.T
        if len(pivots) < len(matrix):
            tall, wide = matrix[:, pivots], rows
        else:
            tall, wide = self.eye(len(matrix)), matrix
        return cast(Matrix, wide.T @ self.inverse(wide @ wide.T) @ self.inverse(tall.T @ tall) @ tall.T)

    def _echelon(self, matrix: Matrix) -> Echelon:
        """Reduce the matrix by Gauss-Jordan elimination, and drop the rows that become zero."""
        functions = RationalFunctions.for_entries(matrix.flat, self.budget)
        columns = range(matrix.shape[1])
        rows = [dict(enumerate(map(functions.convert, row))) for row in matrix]
        row_of = functions.eliminate(rows, columns)
        zero = functions.field.zero
        entries = [[rows[row].get(column, zero).as_expr() for column in columns] for row in row_of.values()]
        return Echelon(np.array(entries, dtype=object).reshape(len(row_of), len(columns)), list(row_of))

    def root(self, value: Expr) -> Expr:
        """Take the square root. An irrational number is rounded."""
        return self.rounded(sympy.sqrt(sympy.S(value)))

    def positive_part(self, value: Expr) -> Expr:
        """Return `max(value, 0)` for a rational number, and an unevaluated call for anything else."""
        value = sympy.S(value)
        return max(value, sympy.S.Zero) if value.is_Rational else _POSITIVE_PART(value)

    def elementary(self, name: str, value: Expr) -> Expr:
        """Apply SymPy's function of this name, such as `exp`. An irrational number is rounded."""
        return self.rounded(getattr(sympy, name)(sympy.S(value)))

    def rounded(self, value: Expr) -> Expr:
        """Replace an irrational number by a fraction near it. An expression with symbols stays as it is."""
        if value.func == _POSITIVE_PART:
            return self.positive_part(*value.args)
        if value.free_symbols or value.is_Rational:
            return value
        number = value.evalf(_DIGITS)
        if not number.is_real or not _SMALLEST_ROUNDED < abs(number) < _LARGEST_ROUNDED:
            raise Undefined
        self.is_exact = False
        return sympy.Rational(str(number))


class _Pivot(NamedTuple):
    """The entry by which one step of an elimination divides, and where it stands."""

    row: int
    column: Any
    value: Element


class RationalFunctions:
    """The field of rational functions in some generators. Its arithmetic counts terms against a budget."""

    def __init__(
        self, generators: Sequence[Expr], budget: Budget, evaluate: Callable[[Expr], Expr] | None = None
    ) -> None:
        """Make the field. `evaluate` gives the value of a symbol, or of a call of a function, that is no generator."""
        self.field = FracField(list(generators) or [sympy.Dummy()], sympy.QQ)
        self._converted: dict[Expr, Element] = dict(zip(generators, self.field.gens, strict=False))
        self._budget = budget
        self._evaluate = evaluate

    @classmethod
    def for_entries(cls, entries: Iterable[Expr], budget: Budget) -> RationalFunctions:
        """Make the field whose generators are the symbols in the entries, and the calls of functions in them."""
        pending = [sympy.S(entry) for entry in entries]
        seen = set()
        while pending:
            part = pending.pop()
            if part not in seen and _is_arithmetic(part):
                pending += part.args
            seen.add(part)
        generators = (part for part in seen if not (_is_arithmetic(part) or part.is_Rational))
        return cls(sorted(generators, key=sympy.default_sort_key), budget)

    def convert(self, value: Expr) -> Element:
        """Turn an expression into an element of the field."""
        value = sympy.S(value)
        if value not in self._converted:
            self._converted[value] = self._build(value)
        return self._converted[value]

    def _build(self, value: Expr) -> Element:
        """Convert an expression that is not yet cached, from the conversions of its operands."""
        if value.is_Rational:
            return self.field(sympy.QQ(value.p, value.q))
        if not _is_arithmetic(value):
            assert self._evaluate
            return self.convert(self._evaluate(value))
        if value.is_Pow:
            base = self.convert(value.base)
            self._charge_for(base)
            return base ** int(value.exp)
        return reduce(self._plus if value.is_Add else self._times, map(self.convert, value.args))

    def _charge_for(self, operand: Element) -> None:
        """Spend the steps for one operand. Cancelling common factors takes the time, so its denominator counts most."""
        self._budget.spend(len(operand.numer) * len(operand.denom) ** 2)

    def _plus(self, first: Element, second: Element) -> Element:
        self._charge_for(first)
        self._charge_for(second)
        return first + second

    def _times(self, first: Element, second: Element) -> Element:
        numerator_terms = len(first.numer) * len(second.numer)
        denominator_terms = len(first.denom) * len(second.denom)
        self._budget.spend(numerator_terms * denominator_terms**2)
        return first * second

    def eliminate(self, rows: list[SparseRow], columns: Iterable[Any], preferred_rows: int = 0) -> dict[Any, int]:
        """Run Gauss-Jordan elimination on these columns in place, and return the pivot row of each that has one.

        Where it can, it takes the pivot from among the first `preferred_rows` rows.
        """
        return {pivot.column: pivot.row for pivot in self._pivots(rows, columns, preferred_rows)}

    def determinant(self, matrix: Sequence[Sequence[Element]]) -> Element:
        """Compute the determinant, up to its sign."""
        rows = [dict(enumerate(row)) for row in matrix]
        values = [pivot.value for pivot in self._pivots(rows, range(len(rows)), preferred_rows=0)]
        return reduce(self._times, values) if len(values) == len(rows) else self.field.zero

    def _pivots(self, rows: list[SparseRow], columns: Iterable[Any], preferred_rows: int) -> Iterator[_Pivot]:
        """Eliminate one column after another, each by its entry with the shortest numerator, and yield the pivots."""
        used: set[int] = set()
        for column in columns:
            candidates = [n for n, row in enumerate(rows) if row.get(column) and n not in used]
            if not candidates:
                continue
            chosen = min(candidates, key=lambda n: (n >= preferred_rows, len(rows[n][column].numer)))
            used.add(chosen)
            pivot = _Pivot(chosen, column, rows[chosen][column])
            self._clear_column(rows, pivot)
            yield pivot

    def _clear_column(self, rows: list[SparseRow], pivot: _Pivot) -> None:
        """Scale the pivot to 1, and subtract its row from each row that has an entry in its column."""
        scale = 1 / pivot.value
        pivot_row = {column: self._times(scale, entry) for column, entry in rows[pivot.row].items() if entry}
        rows[pivot.row] = pivot_row
        for row in rows:
            if row is pivot_row or not row.get(pivot.column):
                continue
            factor = -row[pivot.column]
            for column, entry in pivot_row.items():
                row[column] = self._plus(row.get(column, self.field.zero), self._times(factor, entry))


def _is_arithmetic(value: Expr) -> bool:
    """Tell whether the expression is a sum, a product or a whole power."""
    return bool(value.is_Add or value.is_Mul or (value.is_Pow and value.exp.is_Integer))
