"""Python source from SymPy expressions and from trees. Only our own names and numbers reach it.

`sympy.lambdify` would put the author's names into the code, reorder or broadcast matrix products, and
fail on identities and traces, so the printing is ours.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Collection
from fractions import Fraction

import sympy
from sympy.printing.printer import Printer

from symsvd._checker.algebra import Letter, Poly
from symsvd._language import tree
from symsvd._language.scope import Scope
from symsvd._language.tree import Call, Name, Node
from symsvd._symbolic.expressions import Expr, dimension, plain_symbol, to_sympy

# What generated code calls, by the module that it comes from.
RUNTIME = {
    "symsvd._numeric.operators": ("diagonal", "identity", "matrix", "ones", "zeros"),
    "symsvd._runtime.algebra": (
        "as_array",
        "as_column",
        "inner",
        "inverse",
        "reciprocal",
        "root",
        "side_by_side",
        "trace",
    ),
    "symsvd._runtime.plan": ("Eigenvalue", "Formula", "KernelUse", "Known", "Output", "Plan", "Requirement"),
}
_TAKEN = {name for names in RUNTIME.values() for name in names} | {"probed", "constant", "equations", "float"}
OPERATIONS = "(ops)"


class Arguments:
    """The values that one function takes, each under a safe Python name."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}

    def __call__(self, key: str) -> str:
        if key not in self.names:
            name = "ops" if key == OPERATIONS else re.sub(r"[^A-Za-z0-9]+", "_", key).strip("_")
            while keyword.iskeyword(name) or name in _TAKEN or name in self.names.values():
                name += "_"
            self.names[key] = name
        return self.names[key]


class MatrixCode(Printer):  # type: ignore[misc]
    """Prints a polynomial as an operator or, where it holds one of `arrays`, as an array."""

    def __init__(self, arguments: Arguments, arrays: Collection[str]) -> None:
        super().__init__()
        self._arguments, self._arrays, self._as_array = arguments, arrays, False

    def operator(self, poly: Poly) -> str:
        """A scalar comes out as a number."""
        self._as_array = False
        return str(self.doprint(to_sympy(poly, _symbol)))

    def block(self, poly: Poly) -> str:
        if not poly.is_scalar:
            return self.operator(poly)
        return f"({self.operator(poly)}) * identity(1)" if poly else "zeros(1, 1)"

    def array(self, poly: Poly) -> str:
        self._as_array = True
        code = str(self.doprint(to_sympy(poly, _symbol)))
        return f"as_array({code})" if poly.is_scalar else code

    def size(self, space: str) -> str:
        return str(self._print(dimension(space)))

    def emptyPrinter(self, expr: Expr) -> str:
        raise TypeError(f"no code is known for {type(expr).__name__}")

    def _print_Symbol(self, expr: Expr) -> str:
        return self._arguments(expr.name)

    def _print_Rational(self, expr: Expr) -> str:
        return str(expr.p) if expr.q == 1 else f"({expr.p} / {expr.q})"

    def _print_Add(self, expr: Expr) -> str:
        return " + ".join(map(self._print, expr.args)).replace("+ -", "- ")

    _print_MatAdd = _print_Add

    def _print_Mul(self, expr: Expr) -> str:
        sign, expr = ("-", -expr) if expr.could_extract_minus_sign() else ("", expr)
        above, below = sympy.fraction(expr)
        code = " * ".join(map(self._print, sympy.Mul.make_args(above)))
        return (
            sign + code + "".join(f" / {self._print(factor)}" for factor in sympy.Mul.make_args(below) if factor != 1)
        )

    def _print_Pow(self, expr: Expr) -> str:
        base = f"({self._print(expr.base)})" if expr.base.is_Add else self._print(expr.base)
        return f"1 / {base}" if expr.exp == -1 else f"{base} ** {expr.exp}"

    def _print_Trace(self, expr: Expr) -> str:
        factors = expr.arg.args
        if factors[0].shape[0] != 1 or not self._holds_array(factors):
            return f"trace({self._chain(factors)})"
        # Known factors go with the known vector, which is one column where an unknown has one for each solution.
        cut = next(n for n, factor in enumerate(factors) if self._holds_array([factor])) or 1
        column = [own.arg if own.is_Transpose else sympy.Transpose(own) for own in reversed(factors[:cut])]
        return f"inner({self._evaluated(column)}, {self._evaluated(factors[cut:])})"

    def _print_MatMul(self, expr: Expr) -> str:
        parts = expr.args if expr.is_MatMul else [expr]
        factors = [p for p in parts if p.is_Matrix]
        scalar = sympy.Mul(*(p for p in parts if not p.is_Matrix))
        code = self._evaluated(factors) if self._as_array else self._chain(factors)
        if scalar == 1:
            return code
        code = f"({code})" if " @ " in code and not code.startswith("as_array") else code
        front = f"({self._print(scalar)})" if scalar.is_Add else self._print(scalar)
        return f"-{code}" if scalar == -1 else f"{front} * {code}"

    _print_MatrixSymbol = _print_Transpose = _print_Identity = _print_OneMatrix = _print_ZeroMatrix = _print_MatMul

    def _evaluated(self, factors: list[Expr]) -> str:
        return self._chain(factors) if self._holds_array(factors) else f"as_array({self._chain(factors)})"

    def _holds_array(self, factors: list[Expr]) -> bool:
        return any(symbol.name in self._arrays for factor in factors for symbol in factor.atoms(sympy.MatrixSymbol))

    def _chain(self, factors: list[Expr]) -> str:
        return " @ ".join(map(self._factor, factors))

    def _factor(self, expr: Expr) -> str:
        if isinstance(expr, sympy.Transpose):
            return self._factor(expr.arg) + ".T"
        if isinstance(expr, sympy.MatrixSymbol):
            return self._arguments(expr.name)
        if isinstance(expr, sympy.ZeroMatrix):
            return f"zeros({self._print(expr.rows)}, {self._print(expr.cols)})"
        return f"{'identity' if isinstance(expr, sympy.Identity) else 'ones'}({self._print(expr.rows)})"


def _symbol(x: Letter) -> Expr:
    return plain_symbol(x, x.name)


class EntrywiseCode:
    """Prints a tree in index notation. `stack` gives the code for a name's stack as a 2-D array."""

    def __init__(self, scope: Scope, arguments: Arguments, stack: Callable[[str], str]) -> None:
        self._scope, self._arguments, self._stack = scope, arguments, stack
        self._ops = arguments(OPERATIONS)

    def size(self, space: str) -> str:
        return MatrixCode(self._arguments, ()).size(space)

    def stacked(self, node: Node, indices: tuple[str, ...]) -> str:
        counts = [self.size(self._scope.space_of(index)) for index in indices]
        return self._call("stacked", self.code(node, indices), *counts)

    def _call(self, function: str, *arguments: object) -> str:
        return f"{self._ops}.{function}({', '.join(map(str, arguments))})"

    def code(self, node: Node, axes: tuple[str, ...]) -> str:
        def axis(index: str) -> int:
            return len(axes) - 1 - axes[::-1].index(index)

        parts = [self.code(child, axes) for child in tree.children(node) if not isinstance(node, Call | tree.Sum)]
        match node:
            case tree.Number(value):
                return self._call("number", _number(value))
            case tree.Size(space):
                return self._call("number", self.size(space))
            case Name(name, indices):
                stack = self._stack(name)
                code = self._call("entry" if indices[1:] else "at", stack, *map(axis, indices)) if indices else stack
                return (
                    self._call("transpose", code)
                    if len(indices) == 1 and self._scope.symbols[name].has_row_entries
                    else code
                )
            case tree.Add(terms):
                signed = (f"{'+' if sign > 0 else '-'} {part}" for (sign, _), part in zip(terms, parts, strict=True))
                return f"({' '.join(signed).removeprefix('+ ')})"
            case tree.Product():
                return self._call("times", *parts)
            case tree.Quotient():
                return f"({parts[0]} / {parts[1]})"
            case tree.Transpose():
                return self._call("transpose", *parts)
            case tree.Power(Call("norm", (inside, *_)), exponent) if exponent == 2:
                return self._call("squared_norm", self.code(inside, axes))
            case tree.Power(_, exponent):
                base = self._call("apply", "'sqrt'", *parts) if exponent.denominator == 2 else parts[0]
                return self._call("power", base, exponent.numerator)
            case tree.Sum(index, body):
                return self._call(
                    "total", self.code(body, (*axes, index)), self.size(self._scope.space_of(index)), len(axes)
                )
            case tree.Vector():
                return self._call("concat", *parts)
            case tree.Component(_, position):
                return f"{parts[0]}[..., {position - 1}:{position}, :]"
            case Call("row" | "col" as line, (value, position)):
                code = self._call("transpose", self.code(value, axes)) if line == "row" else self.code(value, axes)
                if isinstance(position, tree.Number):
                    return f"{code}[..., {position.value - 1}:{position.value}]"
                assert isinstance(position, tree.Index)
                return self._call("column", code, self.size(self._scope.space_of(position.name)), axis(position.name))
        assert isinstance(node, Call)
        return self._application(node, axes)

    def _application(self, call: Call, axes: tuple[str, ...]) -> str:
        function = call.function
        if function in self._scope.functions:
            return self.code(self._scope.meaning(call), axes)
        if function in ("ones", "eye", "zeros"):
            sizes = [self.size(size.space) for size in call.arguments if isinstance(size, tree.Size)]
            return f"(0 * {self._call('ones', *sizes)})" if function == "zeros" else self._call(function, *sizes)
        parts = [self.code(argument, axes) for argument in call.arguments]
        if function in (*tree.ELEMENTWISE, "sqrt"):
            return self._call("apply", repr(function), *parts)
        return self._call(function, *parts[: 1 if function == "norm" else None])


def _number(value: Fraction) -> str:
    return str(value.numerator) if value.denominator == 1 and value < 2**53 else repr(float(value))
