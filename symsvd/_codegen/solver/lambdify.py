"""From SymPy expressions to Python functions, by `sympy.lambdify` with our printer and our argument names."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

import sympy
from sympy.core.symbol import Str

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.spaces import Key
from symsvd._codegen.solver.printer import RUNTIME, ArrayPrinter, CodePrinter, Routine
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.functions.base import Expr, labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._numeric.runtime.entrywise import OPERATIONS
from symsvd._numeric.runtime.plan import Formula


def lambdified(name: str, printer: CodePrinter, result: Any, steps: Sequence[tuple[Letter, Expr]] = ()) -> Formula:
    """`result` is an expression, or nested lists of them. Each step gives a letter its value beforehand."""
    lines = [(Str(printer.symbol(x).name), value) for x, value in steps]
    body = Routine("", result).args[1]
    # The printer notes what the code needs, so the arguments are known once it has been over everything.
    code = "".join(printer.code(expr) for expr in (*(value for _, value in lines), body))
    assigned = {target.name for target, _ in lines}
    needs: dict[str, Key] = {"ops": OPERATIONS} if "ops." in code else {}
    needs |= {argument: key for argument, key in printer.needs.items() if argument not in assigned}
    runtime = {own: getattr(import_module(module), own) for module, names in RUNTIME.items() for own in names}
    function = sympy.lambdify(
        list(map(sympy.Symbol, needs)),
        body,
        modules=[runtime],
        printer=printer,
        use_imps=False,
        cse=lambda expr: (lines, expr),
        docstring_limit=0,
    )
    function.__name__ = re.sub(r"[^A-Za-z0-9]+", "_", name)
    return Formula(tuple(needs.values()), function)


def source_of_formula(formula: Formula) -> str:
    function = formula.function
    return inspect.getsource(function).replace(function.__code__.co_name, function.__name__, 1)


class Steps:
    """The lines that give a value to each letter that is no argument, every one after those that it needs."""

    def __init__(
        self,
        printer: ArrayPrinter,
        is_computed: Callable[[Letter], bool],
        named: Callable[[Poly], Poly] = lambda poly: poly,
        values: Mapping[Letter, Poly] | None = None,
    ) -> None:
        self._printer, self._is_computed = printer, is_computed
        self._named, self._values = named, values or {}
        self.lines: dict[Letter, Expr] = {}

    def array(self, poly: Poly) -> Expr:
        for x in sorted(poly.letters()):
            if x not in self.lines and not UNIT.gave(x) and self._is_computed(x):
                self.lines[x] = self.array(self._values[x]) if x in self._values else self.application(x)
        return self._printer.array(poly)

    def application(self, x: Letter) -> Expr:
        if x.is_sum:
            raise SolverError("there is no solver: a sum over members stands in a formula that has no matrix form")
        arguments = [self.array(own) for own in columns_for(x, map(self._named, x.arguments))]
        if not STACK.gave(x):
            return self._printer.applied(x, arguments)
        axes = [
            (self._printer.axis(i), self._printer.dimension(own)) for i, own in zip(labels_of(x), x.shape, strict=False)
        ]
        return Routine("ops.stacked", *arguments, *axes)


def columns_for(x: Letter, arguments: Iterable[Poly]) -> list[Poly]:
    """Where a function's value is diagonal, code takes a diagonal argument by its entries too."""
    return [argument * polys.ones(argument.cols) if x.is_diagonal else argument for argument in arguments]
