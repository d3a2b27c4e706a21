"""The one printer from SymPy expressions to Python. Only our own names and numbers reach the code.

SymPy's printers would reorder or broadcast matrix products, and fail on identities and traces.
"""

from __future__ import annotations

import hashlib
import itertools
import keyword
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sympy
from sympy.core.symbol import Str
from sympy.printing.printer import Printer as SympyPrinter

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.definitions import closure
from symsvd._checker.members import first_naming, generic_letter
from symsvd._checker.names import typed, variant
from symsvd._checker.spaces import Key, Space, key_with
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr
from symsvd._model.functions.entries import UNIT
from symsvd._sympy.expressions import Expressions, dimension

# What generated code calls, by the module that it comes from.
RUNTIME = {
    "symsvd._numeric.operators": ("diagonal", "identity", "matrix", "ones", "zeros"),
    "symsvd._numeric.runtime.algebra": (
        *("as_array", "as_column", "inner", "inverse", "probed", "reciprocal", "root", "side_by_side", "trace"),
        "diagonal_part",
    ),
    "symsvd._numeric.combined": ("entrywise_product",),
}
_TAKEN = {*itertools.chain(*RUNTIME.values()), "ops", "range", "builtins"}


def key_of(x: Letter) -> Key:
    """Under which a run keeps the letter's value. The members come last, where a run puts in their numbers."""
    if x.members or not (x.free or x.is_sum):
        return x.key
    naming = first_naming(x)
    digest = hashlib.blake2b(generic_letter(x).code.encode(), digest_size=4).hexdigest()
    return key_with(variant(typed(x.name), digest), sorted(naming, key=naming.__getitem__))


class Routine(sympy.Basic):  # type: ignore[misc]
    """A call of one of our own functions. Its arguments are expressions, lists, texts and None."""

    def __new__(cls, name: str, *arguments: Any) -> Any:
        return super().__new__(cls, Str(name), *map(_wrapped, arguments))


class Applied(Routine):
    """The function behind a letter, which is named in the first argument."""


class Closure(Routine):
    """A function of the names in its first argument."""


def _wrapped(value: Any) -> Expr:
    if isinstance(value, list | tuple):
        return sympy.Tuple(*map(_wrapped, value), sympify=False)
    return Str(repr(value)) if value is None or isinstance(value, str | int) else value


class CodePrinter(Expressions, SympyPrinter):  # type: ignore[misc]
    """Sums and scalars. A dialect says how a product of matrices is written."""

    keeps_order = True

    def __init__(self) -> None:
        SympyPrinter.__init__(self)
        self._names: dict[Key, str] = {}
        # By Python name: the letter behind it, and the key of each value that the code printed so far needs.
        self.letters: dict[str, Letter] = {}
        self.needs: dict[str, Key] = {}
        self._keys: dict[str, Key] = {}

    def name(self, key: Key) -> str:
        """A safe Python name for a value."""
        if key not in self._names:
            name = re.sub(r"#0*|[^A-Za-z0-9]+", "_", str(key)).strip("_")
            while keyword.iskeyword(name) or name in _TAKEN or name in self._keys:
                name += "_"
            self._names[key], self._keys[name] = name, key
        return self._names[key]

    def dimension(self, space: Space) -> Expr:
        return dimension(space, self.name)

    def symbol(self, x: Letter) -> Expr:
        if not x.is_ones:
            self.letters[self.name(key_of(x))] = x
        return self.plain_symbol(x, "" if x.is_ones else self.name(key_of(x)))

    def applied(self, x: Letter, arguments: Iterable[Expr]) -> Expr:
        return Applied(self.symbol(x).name, *arguments, *map(self.dimension, function_of(x).sizes(x)))

    def code(self, expr: Expr) -> str:
        return str(self._print(expr))

    def leaf(self, name: str) -> str:
        self.needs[name] = self._keys[name]
        return name

    def chain(self, factors: list[Expr]) -> str:
        return " @ ".join(map(self.factor, factors))

    def factor(self, expr: Expr) -> str:
        if isinstance(expr, sympy.Transpose):
            return self.transposed(self.factor(expr.arg))
        if isinstance(expr, sympy.MatrixSymbol):
            return self.leaf(expr.name)
        if isinstance(expr, sympy.ZeroMatrix):
            return self.constant("zeros", expr.shape)
        return self.constant("identity" if isinstance(expr, sympy.Identity) else "ones", [expr.rows])

    def transposed(self, code: str) -> str:
        return code + ".T"

    def constant(self, function: str, sizes: Sequence[Expr]) -> str:
        return f"{function}({', '.join(map(self.code, sizes))})"

    def closed(self, factors: list[Expr]) -> str:
        """A trace, or an inner product."""
        return f"trace({self.chain(factors)})"

    def term(self, front: list[str], closed: list[str], matrix: list[str]) -> str:
        parts = [
            f"({part})" if front + closed[1:] + closed[:1] * len(matrix) and "@" in part else part
            for part in closed + matrix
        ]
        return " * ".join(front + parts) or "1"

    def _signed_term(self, expr: Expr) -> str:
        parts = expr.args if isinstance(expr, sympy.MatMul) else [expr]
        factors = [own for part in parts if not part.is_Matrix for own in sympy.Mul.make_args(part)]
        number = sympy.Mul(*(own for own in factors if own.is_Rational))
        powers = [own.as_base_exp() if own.is_Pow else (own, 1) for own in factors if not own.is_Rational]
        above = [str(abs(number.p))] * (abs(number.p) != 1)
        above += [self._scalar(base, n) for base, n in powers if n > 0 and not isinstance(base, sympy.Trace)]
        below = [str(number.q)] * (number.q != 1) + [self._scalar(base, -n) for base, n in powers if n < 0]
        front = [f"{' * '.join(above) or 1} / ({' * '.join(below)})"] if below else above
        closed = [self._scalar(base, n) for base, n in powers if n > 0 and isinstance(base, sympy.Trace)]
        matrices = [part for part in parts if part.is_Matrix]
        return ("- " if number < 0 else "+ ") + self.term(front, closed, [self.chain(matrices)] if matrices else [])

    def _scalar(self, base: Expr, power: int) -> str:
        if isinstance(base, sympy.Trace):
            code = self.closed(list(base.arg.args))
        else:
            code = self.leaf(base.name) if base.is_Symbol else f"({self.code(base)})"
        return code if power == 1 else f"({code}) ** {power}"

    def _print_Expr(self, expr: Expr) -> str:
        terms = expr.args if isinstance(expr, sympy.Add | sympy.MatAdd) else [expr]
        code = " ".join(map(self._signed_term, terms)).removeprefix("+ ")
        return re.sub(r"^- (\w+) /", r"-\1 /", code)

    def _print_Routine(self, expr: Expr) -> str:
        name, *arguments = expr.args
        return f"{name.name}({', '.join(map(self.code, arguments))})"

    def _print_Applied(self, expr: Expr) -> str:
        x = self.letters[expr.args[0].name]
        return function_of(x).array_code(x, *map(self.code, expr.args[1:]))

    def _print_Closure(self, expr: Expr) -> str:
        _, parameters, body = expr.args
        names, code = [own.name for own in parameters], self.code(body)
        self.needs = {name: key for name, key in self.needs.items() if name not in names}
        return f"lambda {', '.join(names)}: {code}"

    def _print_Tuple(self, expr: Expr) -> str:
        return f"[{', '.join(map(self.code, expr))}]"

    def _print_Str(self, expr: Expr) -> str:
        return str(expr.name)

    def emptyPrinter(self, expr: Expr) -> str:
        raise TypeError(f"no code is known for {type(expr).__name__}")


class OperatorPrinter(CodePrinter):
    """For the solvers: known matrices are operators, and `arrays` have a column for each solution."""

    def __init__(self, arrays: Collection[str]) -> None:
        super().__init__()
        self._arrays, self._evaluates = arrays, False

    def array(self, poly: Poly) -> Expr:
        return Routine("as_array", self.expression(poly))

    def block(self, poly: Poly) -> Expr:
        """As an operator even if it is 1 x 1."""
        if not poly.is_scalar:
            return self.expression(poly)
        return Routine("diagonal", self.array(poly)) if poly else sympy.ZeroMatrix(1, 1)

    def _print_Routine(self, expr: Expr) -> str:
        outer, self._evaluates = self._evaluates, expr.args[0].name == "as_array"
        code = super()._print_Routine(expr)
        self._evaluates = outer
        return code

    def _holds_array(self, factors: list[Expr]) -> bool:
        letters = (self.letters[own.name] for f in factors for own in f.atoms(sympy.MatrixSymbol))
        return any(y.name in self._arrays for x in letters for y in (closure([x]) if x.is_sum else [x]))

    def chain(self, factors: list[Expr]) -> str:
        return self._evaluated(factors) if self._evaluates else super().chain(factors)

    def _evaluated(self, factors: list[Expr]) -> str:
        code = super().chain(factors)
        return code if self._holds_array(factors) else f"as_array({code})"

    def closed(self, factors: list[Expr]) -> str:
        if factors[0].shape[0] != 1 or not self._holds_array(factors):
            return super().closed(factors)
        # The matrices go with the unknown, whose products with features may be known more accurately than it is.
        column = factors[0].arg if factors[0].is_Transpose else sympy.Transpose(factors[0])
        return f"inner({self._evaluated([column])}, {self._evaluated(factors[1:])})"


class ArrayPrinter(CodePrinter):
    """For NumPy or PyTorch arrays with an axis for each free index. A diagonal matrix is a column of its entries."""

    def __init__(self, indices: Sequence[str] = ()) -> None:
        super().__init__()
        self._axes = list(indices)

    @property
    def depth(self) -> int:
        """How many axes the indices take."""
        return len(self._axes)

    def axis(self, index: str) -> int:
        self._axes += [index] * (index not in self._axes)
        return self._axes.index(index)

    def array(self, poly: Poly) -> Expr:
        return Routine("ops.array", self.expression(poly)) if poly.is_scalar else self.expression(poly)

    def transposed(self, code: str) -> str:
        return f"ops.transpose({code})"

    def constant(self, function: str, sizes: Sequence[Expr]) -> str:
        return "ops." + super().constant(function.replace("identity", "eye"), sizes)

    def closed(self, factors: list[Expr]) -> str:
        return self._product("product" if factors[0].shape[0] == 1 else "trace", factors)

    def chain(self, factors: list[Expr]) -> str:
        return self._product("product", factors)

    def _product(self, function: str, factors: list[Expr]) -> str:
        parts = list(map(self._part, factors))
        return (
            parts[0]
            if function == "product" and not parts[1:] and not self._is_lazy(factors[0])
            else f"ops.{function}({', '.join(parts)})"
        )

    def _letter(self, factor: Expr) -> Letter | None:
        plain = factor.arg if isinstance(factor, sympy.Transpose) else factor
        return self.letters[plain.name] if isinstance(plain, sympy.MatrixSymbol) else None

    def _is_lazy(self, factor: Expr) -> bool:
        return bool((x := self._letter(factor)) and (x.is_diagonal or UNIT.gave(x)))

    def _part(self, factor: Expr) -> str:
        """Neither a diagonal matrix nor a basis vector is written out."""
        x = self._letter(factor)
        if x and (index := UNIT.index_of(x)):
            is_row = isinstance(factor, sympy.Transpose)
            return f"ops.unit({self.code(self.dimension(x.rows))}, {self.axis(index)}, {is_row})"
        return f"ops.diagonal({self.factor(factor)})" if x and x.is_diagonal else self.factor(factor)
