"""The two ways in which generated code multiplies matrices: as lazy operators, and as arrays with axes for indices."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import sympy

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter
from symsvd._codegen.solver.printer import CodePrinter, Routine
from symsvd._model.functions.base import Expr
from symsvd._model.functions.entries import UNIT


class OperatorPrinter(CodePrinter):
    """The dialect of solvers. Known matrices are operators, and `arrays` have a column for each solution."""

    def __init__(self, arrays: Collection[str] = ()) -> None:
        super().__init__()
        self._arrays = arrays
        self._is_inside_as_array = False

    def array(self, poly: Poly) -> Expr:
        """Make the expression that evaluates a polynomial as an array."""
        return Routine("as_array", self.expression(poly))

    def block(self, poly: Poly) -> Expr:
        """Make the expression that gives a polynomial as an operator, even if it is 1 x 1."""
        if not poly.is_scalar:
            return self.expression(poly)
        return Routine("diagonal", self.array(poly)) if poly else sympy.ZeroMatrix(1, 1)

    def _print_Routine(self, expr: Expr) -> str:
        """Print a call of the runtime, and note meanwhile whether it is a call of `as_array`.

        Inside such a call, `chain` makes an array of each product by itself. So a sum is printed as a sum of arrays,
        and an operator is never added to an array.
        """
        was_inside = self._is_inside_as_array
        function, *_ = expr.args
        self._is_inside_as_array = function.name == "as_array"
        code = super()._print_Routine(expr)
        self._is_inside_as_array = was_inside
        return code

    def chain(self, factors: list[Expr]) -> str:
        """Print a product with `@`. Inside a call of `as_array`, print it so that it gives an array."""
        return self._evaluated(factors) if self._is_inside_as_array else super().chain(factors)

    def closed(self, factors: list[Expr]) -> str:
        """Print a product that is closed into a scalar.

        An inner product w' M v that holds an array becomes `inner(w, M @ v)`, which has an entry for each solution. Any
        other becomes a call of `trace`.
        """
        first, *rest = factors
        if first.shape[0] != 1 or not self._holds_array(factors):
            return super().closed(factors)
        # The matrices go with the unknown, whose products with features may be known more accurately than it is.
        column = first.arg if first.is_Transpose else sympy.Transpose(first)
        return f"inner({self._evaluated([column])}, {self._evaluated(rest)})"

    def _evaluated(self, factors: list[Expr]) -> str:
        """Print a product so that it gives an array, as it does anyway if one of its factors is one."""
        code = super().chain(factors)
        return code if self._holds_array(factors) else f"as_array({code})"

    def _holds_array(self, factors: list[Expr]) -> bool:
        symbols = (symbol for factor in factors for symbol in factor.atoms(sympy.MatrixSymbol))
        return any(self._is_array(self.letters[symbol.name]) for symbol in symbols)

    def _is_array(self, letter: Letter) -> bool:
        """Tell whether a letter is one of the `arrays`, or a sum over members with one of those in it."""
        inside = closure([letter]) if letter.is_sum else [letter]
        return any(part.name in self._arrays for part in inside)


class ArrayPrinter(CodePrinter):
    """The dialect for NumPy or PyTorch arrays with an axis for each free index.

    The code calls `ops`, which is the runtime's `Entrywise`. A diagonal matrix is the column of its entries.
    """

    def __init__(self, indices: Sequence[str] = ()) -> None:
        super().__init__()
        self._indices = list(indices)

    @property
    def depth(self) -> int:
        """Count the axes that the indices take."""
        return len(self._indices)

    def axis(self, index: str) -> int:
        """Give the axis of an index. One that was not met before gets the next."""
        if index not in self._indices:
            self._indices.append(index)
        return self._indices.index(index)

    def array(self, poly: Poly) -> Expr:
        """Make the expression that gives a polynomial with rows and columns, even if it is a number."""
        return Routine("ops.array", self.expression(poly)) if poly.is_scalar else self.expression(poly)

    def transposed(self, code: str) -> str:
        return f"ops.transpose({code})"

    def constant(self, function: str, sizes: Sequence[Expr]) -> str:
        """Print `ops.zeros(…)`, `ops.ones(…)` or `ops.eye(…)`."""
        return "ops." + super().constant("eye" if function == "identity" else function, sizes)

    def closed(self, factors: list[Expr]) -> str:
        """Print a product that starts with a row as it is, since it is 1 x 1. Print any other as `ops.trace(…)`."""
        if factors[0].shape[0] == 1:
            return self.chain(factors)
        return f"ops.trace({', '.join(map(self._lazy_factor, factors))})"

    def chain(self, factors: list[Expr]) -> str:
        """Print a product as `ops.product(…)`, which chooses the order of multiplication. One array needs no call."""
        if len(factors) == 1 and not self._is_lazy(factors[0]):
            return self.factor(factors[0])
        return f"ops.product({', '.join(map(self._lazy_factor, factors))})"

    def _letter_of(self, factor: Expr) -> Letter | None:
        """Return the letter that a factor is or transposes, or None for a constant such as the identity."""
        plain = factor.arg if isinstance(factor, sympy.Transpose) else factor
        return self.letters[plain.name] if isinstance(plain, sympy.MatrixSymbol) else None

    def _is_lazy(self, factor: Expr) -> bool:
        """Tell whether it is a diagonal matrix or a basis vector, which only a product turns into an array."""
        letter = self._letter_of(factor)
        return letter is not None and (letter.is_diagonal or UNIT.is_function_of(letter))

    def _lazy_factor(self, factor: Expr) -> str:
        """Print a factor of a product, without writing out a diagonal matrix or a basis vector."""
        letter = self._letter_of(factor)
        if letter is None:
            return self.factor(factor)
        index = UNIT.index_of(letter)
        if index:
            is_row = isinstance(factor, sympy.Transpose)
            return f"ops.unit({self.code(self.dimension(letter.rows))}, {self.axis(index)}, {is_row})"
        return f"ops.diagonal({self.factor(factor)})" if letter.is_diagonal else self.factor(factor)
