"""From SymPy expressions to Python functions, by `sympy.lambdify` with our printer and our argument names."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

import sympy
from sympy.core.symbol import Str

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Key
from symsvd._codegen.solver.dialects import ArrayPrinter
from symsvd._codegen.solver.printer import RUNTIME, CodePrinter, Routine, as_expression
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.functions.base import Expr, index_labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._numeric.runtime.entrywise import OPERATIONS
from symsvd._numeric.runtime.plan import Formula


def lambdified(name: str, printer: CodePrinter, returned: Any, steps: Steps | None = None) -> Formula:
    """Make the function that runs the steps and then returns an expression, or nested lists of expressions."""
    lines = steps.lines if steps else {}
    assignments = [(Str(printer.symbol(letter).name), value) for letter, value in lines.items()]
    body = as_expression(returned)
    # The printer notes what the code reads, so the arguments are known once it has been over everything.
    code = "".join(map(printer.code, [*lines.values(), body]))
    assigned = {target.name for target, _ in assignments}
    needs: dict[str, Key] = {"ops": OPERATIONS} if "ops." in code else {}
    needs |= {argument: key for argument, key in printer.needs.items() if argument not in assigned}
    function = sympy.lambdify(
        list(map(sympy.Symbol, needs)),
        body,
        modules=[_runtime_functions()],
        printer=printer,
        use_imps=False,
        # SymPy writes its common subexpressions as assignments, and ours take their place.
        cse=lambda expr: (assignments, expr),
        docstring_limit=0,
    )
    function.__name__ = re.sub(r"[^A-Za-z0-9]+", "_", name)
    return Formula(tuple(needs.values()), function)


def _runtime_functions() -> dict[str, Any]:
    return {name: getattr(import_module(module), name) for module, names in RUNTIME.items() for name in names}


def source_of_formula(formula: Formula) -> str:
    """Give the definition of a formula's function, under the name that `lambdified` gave it."""
    function = formula.function
    return inspect.getsource(function).replace(function.__code__.co_name, function.__name__, 1)


class Steps:
    """The lines of a function that give a value to each letter that is no argument, each after those that it needs.

    `is_computed` tells which letters those are. One that is in `values` is computed as that polynomial, and any other
    by its function, whose arguments go through `rewrite_argument` first.
    """

    def __init__(
        self,
        printer: ArrayPrinter,
        is_computed: Callable[[Letter], bool],
        rewrite_argument: Callable[[Poly], Poly],
        values: Mapping[Letter, Poly] | None = None,
    ) -> None:
        self._printer = printer
        self._is_computed = is_computed
        self._rewrite_argument = rewrite_argument
        self._values = values or {}
        self.lines: dict[Letter, Expr] = {}

    def array(self, poly: Poly) -> Expr:
        """Make the expression for a polynomial, and add the lines for the letters in it."""
        for letter in sorted(poly.letters()):
            if letter in self.lines or UNIT.is_function_of(letter) or not self._is_computed(letter):
                continue
            if letter in self._values:
                self.lines[letter] = self.array(self._values[letter])
            else:
                self.lines[letter] = self.application(letter)
        return self._printer.array(poly)

    def application(self, letter: Letter) -> Expr:
        """Make the expression that applies a letter's function, and add the lines for its arguments."""
        if letter.is_sum:
            raise SolverError("there is no solver: a sum over members stands in a formula that has no matrix form")
        printer = self._printer
        arguments = list(map(self.array, columns_for(letter, map(self._rewrite_argument, letter.arguments))))
        if not STACK.is_function_of(letter):
            return printer.applied(letter, arguments)
        indices = zip(index_labels_of(letter), letter.shape, strict=False)
        axes = [(printer.axis(index), printer.dimension(size)) for index, size in indices]
        return Routine("ops.stacked", *arguments, *axes)


def columns_for(letter: Letter, arguments: Iterable[Poly]) -> list[Poly]:
    """Give the arguments of a letter's function as code takes them: by their entries, if the letter is diagonal."""
    return [argument * polys.ones(argument.cols) if letter.is_diagonal else argument for argument in arguments]
