"""A plan's lambdified formulas. Each brings with it those of the letters that it needs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from symsvd._checker.algebra import Letter, Poly, product
from symsvd._checker.definitions import closure
from symsvd._checker.members import members_of, opened, renamed
from symsvd._checker.names import typed, variant
from symsvd._checker.spaces import Key, key_with, members_of_key, name_in
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.lambdify import Steps, columns_for, lambdified
from symsvd._codegen.solver.printer import ArrayPrinter, CodePrinter, OperatorPrinter, Routine, key_of
from symsvd._model import polynomials as polys
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr
from symsvd._model.functions.entries import STACK, UNIT, indices_of
from symsvd._numeric.runtime.plan import Formula
from symsvd._printing.checked_printer import Raising
from symsvd._syntax.printer import text


class _FromOperators(ArrayPrinter):
    """In a solver, the values that it takes are operators."""

    def __init__(self, is_computed: Callable[[Letter], bool], indices: Sequence[str] = ()) -> None:
        super().__init__(indices)
        self._is_computed = is_computed

    def leaf(self, name: str) -> str:
        x, code = self.letters.get(name), super().leaf(name)
        if x is None or x.is_scalar or self._is_computed(x):
            return code
        return f"{'as_column' if x.is_diagonal else 'as_array'}({code})"


def _has_index(x: Letter) -> bool:
    return bool(indices_of([x]))


class Formulas:
    def __init__(self, recipe: Recipe, results: Collection[str]) -> None:
        self._recipe, self._scope, self.results = recipe, recipe.scope, results
        restrictions = recipe.system.restrictions if isinstance(recipe.system, Minimisation) else ()
        # What formulas take as arrays.
        self._arrays = {*results, *(own.multiplier.name for own in restrictions if own.multiplier)}
        self._arrays |= {x.name for x in recipe.unknowns}
        self._count = 0
        self.by_key: dict[Key, Formula] = {}
        self.sums: dict[Key, Key] = {}

    def made(self, name: str, printer: CodePrinter, result: Any, steps: Steps | None = None) -> Formula:
        """Also makes the formulas of the letters that it needs."""
        self._count += 1
        formula = lambdified(
            f"formula_{self._count}_{name}", printer, result, list(steps.lines.items()) if steps else ()
        )
        for x in printer.letters.values():
            if (key := key_of(x)) not in formula.needs or key in self.by_key or key in self.sums:
                continue
            if x.is_sum:
                self._add_sum(x)
            elif own := self._formula_for(x):
                self.by_key[key] = own
        return formula

    def of_arrays(self, name: str, *values: Poly) -> Formula:
        printer = OperatorPrinter(self._arrays)
        arrays = list(map(printer.array, values))
        return self.made(name, printer, arrays if arrays[1:] else arrays[0])

    def of_operator(self, name: str, value: Poly) -> Formula:
        printer = OperatorPrinter(())
        return self.made(name, printer, printer.expression(value))

    def kept(self, name: str, printer: CodePrinter, result: Any, values: Iterable[Poly]) -> Key:
        """The key of a new formula, with the members that its values depend on."""
        formula = self.made(name, printer, result)
        members = sorted({member for value in values for member in members_of(value)})
        key = key_with(variant(name, str(self._count)), members)
        self.by_key[key] = formula
        return key

    def entrywise(self, indices: Sequence[str] = ()) -> tuple[ArrayPrinter, Steps]:
        printer = _FromOperators(_has_index, indices)
        return printer, Steps(printer, _has_index, self._recipe.named)

    def _add_sum(self, x: Letter) -> None:
        [(over, body)] = opened(product(x))
        whole = key_of(x)
        self.sums[whole] = key = key_with(variant(name_in(whole), "term"), [*members_of_key(whole), *over])
        has_unknowns = any(y.name in self._arrays for y in closure([x]))
        self.by_key[key] = (self.of_arrays if has_unknowns else self.of_operator)("term", body)

    def _formula_for(self, x: Letter) -> Formula | None:
        """How a letter that is not passed follows from others."""
        if x.definition:
            return self._stack(x) if STACK.gave(x) else self._application(x)
        meant = self._scope.folding.meaning_of(x)
        return None if meant is None else self.of_operator(x.name, meant)

    def _application(self, x: Letter) -> Formula:
        printer, function = OperatorPrinter(self.results), function_of(x)
        arguments = list(map(self._recipe.named, x.arguments))
        has_unknowns = any(y.name in self.results for y in closure([x]))
        routine = function.operator_routine(x)
        if routine and (x.is_scalar or not has_unknowns):
            shown = renamed(x.arguments[0], self._scope.naming(sorted(members_of(x.arguments[0]))))
            is_named = all(y.definition or y.is_ones or y.name in self._scope.symbols for y in closure([x]))
            label = text(Raising(self._scope).matrix(self._recipe.named(shown))) if is_named else typed(function.name)
            return self.made(x.name, printer, Routine(routine, *map(printer.expression, arguments), label))
        value = printer.applied(x, map(printer.array, columns_for(x, arguments)))
        return self.made(x.name, printer, value if x.is_scalar and has_unknowns else as_known(x, value, function.name))

    def _stack(self, x: Letter) -> Formula:
        if (whole := matrix_with_diagonal(x, self._recipe.named(x.arguments[0]))) is not None:
            own = OperatorPrinter(())
            return self.made(x.name, own, Routine("diagonal_part", own.expression(whole)))
        printer, steps = self.entrywise()
        return self.made(x.name, printer, as_known(x, steps.application(x), typed(x.name)), steps)


def matrix_with_diagonal(x: Letter, entry: Poly) -> Poly | None:
    """M, if the letter is the diagonal of M."""
    match polys.only_monomial(entry) if x.is_diagonal else None:
        case (coefficient, (((first, *word, last), 1),), _) if UNIT.gave(last) and first == last.T and word:
            return None if indices_of(word) else product(*word).scaled(coefficient)
    return None


def as_known(x: Letter, array: Expr, label: str) -> Expr:
    """An array as formulas take a known value: a number, or an operator."""
    if x.is_scalar or x.is_diagonal:
        return Routine("trace" if x.is_scalar else "diagonal", array)
    return Routine("matrix", array, label)
