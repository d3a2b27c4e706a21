"""Typesets the Python function of an algorithm box as lines of LaTeX.

It takes only what `sections/algorithm_code.py` writes: assignments and a return, of sums, products, powers and calls.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from enum import IntEnum, auto


class _Binding(IntEnum):
    """How tightly a formula holds together. One that is looser than its place needs gets brackets."""

    SUM = auto()
    SIGNED = auto()
    PRODUCT = auto()
    POWER = auto()
    ATOM = auto()


_SUPERSCRIPTS = {"transpose": r"\top", "inv": "-1", "pinv": "+"}


def typeset_function(source: str, names: Mapping[str, str]) -> list[str]:
    """Typeset the function's head and then each of its statements. `names` has the LaTeX of each value."""
    [function] = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef)
    parameters = ", ".join(names[parameter.arg] for parameter in function.args.args)
    head = rf"\mathbf{{function}} \ \mathrm{{{function.name}}}({parameters})"
    return [head, *map(_Typesetter(names).statement, function.body)]


class _Typesetter:
    """Turns Python's syntax trees into LaTeX, given the LaTeX of each name."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names

    def statement(self, node: ast.stmt) -> str:
        match node:
            case ast.Assign([target], value):
                return rf"{self._formula(target)} \gets {self._formula(value)}"
            case ast.Return(ast.expr() as value):
                return rf"\mathbf{{return}} \ {self._formula(value)}"
        raise TypeError(f"no LaTeX is known for {ast.unparse(node)}")

    def _formula(self, node: ast.expr, needed: _Binding = _Binding.SUM) -> str:
        """Typeset an expression, in brackets if it holds together less tightly than is needed."""
        latex, binding = self._with_binding(node)
        return latex if binding >= needed else f"({latex})"

    def _listed(self, nodes: Iterable[ast.expr], separator: str = ", ") -> str:
        return separator.join(map(self._formula, nodes))

    def _with_binding(self, node: ast.expr) -> tuple[str, _Binding]:
        """Typeset an expression without outer brackets, and say how tightly it holds together."""
        match node:
            case ast.Name(name):
                return self._names[name], _Binding.ATOM
            case ast.Constant(int(number)):
                return str(number), _Binding.ATOM
            case ast.Tuple(elements):
                return f"({self._listed(elements)})", _Binding.ATOM
            case ast.UnaryOp(ast.USub(), operand):
                return "-" + self._formula(operand, _Binding.PRODUCT), _Binding.SIGNED
            case ast.BinOp():
                return self._operation(node)
            case ast.Call(ast.Name(function), arguments):
                return self._call(function, arguments)
        raise TypeError(f"no LaTeX is known for {ast.unparse(node)}")

    def _operation(self, node: ast.BinOp) -> tuple[str, _Binding]:
        left, right = node.left, node.right
        match node.op:
            case ast.Add():
                return f"{self._formula(left)} + {self._formula(right, _Binding.PRODUCT)}", _Binding.SUM
            case ast.Sub():
                return f"{self._formula(left)} - {self._formula(right, _Binding.PRODUCT)}", _Binding.SUM
            case ast.Mult() | ast.MatMult():
                return self._product(left, right)
            case ast.Div():
                return rf"\frac{{{self._formula(left)}}}{{{self._formula(right)}}}", _Binding.POWER
            case ast.Pow():
                return self._raised(left, self._formula(right))
        raise TypeError(f"no LaTeX is known for {ast.unparse(node)}")

    def _product(self, left: ast.expr, right: ast.expr) -> tuple[str, _Binding]:
        """Typeset a product. A leading minus sign needs no brackets, and is that of the whole."""
        first = self._formula(left, _Binding.SIGNED)
        second = self._formula(right, _Binding.PRODUCT)
        binding = _Binding.SIGNED if first.startswith("-") else _Binding.PRODUCT
        return rf"{first} \, {second}", binding

    def _raised(self, base: ast.expr, superscript: str) -> tuple[str, _Binding]:
        latex = self._formula(base, _Binding.ATOM)
        # LaTeX takes no second superscript.
        grouped = f"{{{latex}}}" if "^" in latex and isinstance(base, ast.Name) else latex
        return f"{grouped}^{{{superscript}}}", _Binding.POWER

    def _call(self, function: str, arguments: list[ast.expr]) -> tuple[str, _Binding]:
        match function, arguments:
            case "array", [ast.List(rows)]:
                lines = r" \\[3pt] ".join(self._listed(row.elts, " & ") for row in rows if isinstance(row, ast.List))
                return rf"\begin{{bmatrix}} {lines} \end{{bmatrix}}", _Binding.ATOM
            case "sqrt", [argument]:
                return rf"\sqrt{{{self._formula(argument)}}}", _Binding.POWER
            case _, [argument] if function in _SUPERSCRIPTS:
                return self._raised(argument, _SUPERSCRIPTS[function])
        return rf"\mathrm{{{function}}} ({self._listed(arguments)})", _Binding.POWER
