"""Makes the formulas of a plan. Each brings with it the formulas of the letters that it needs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from symsvd._checker.algebra import Poly, product
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter
from symsvd._checker.members import members_of, opened, renamed
from symsvd._checker.names import typed, variant
from symsvd._checker.spaces import Key, key_with, members_of_key, name_in
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.dialects import ArrayPrinter, OperatorPrinter
from symsvd._codegen.solver.lambdify import Steps, columns_for, lambdified
from symsvd._codegen.solver.printer import CodePrinter, Routine, key_of
from symsvd._model import polynomials as polys
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr
from symsvd._model.functions.entries import STACK, UNIT, indices_of
from symsvd._numeric.runtime.plan import Formula
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._syntax.printer import text


def _has_index(letter: Letter) -> bool:
    """Tell whether a letter depends on a free index, and so is an array with an axis for that index."""
    return bool(indices_of([letter]))


class _ArraysFromOperators(ArrayPrinter):
    """Index notation inside a solver. The values without an index come as operators, and are made arrays first."""

    def leaf(self, name: str) -> str:
        """Print a value. An operator is wrapped in `as_array`, or in `as_column` if it is diagonal."""
        letter = self.letters.get(name)
        code = super().leaf(name)
        if letter is None or letter.is_scalar or _has_index(letter):
            return code
        return f"as_column({code})" if letter.is_diagonal else f"as_array({code})"


class Formulas:
    """The formulas of one plan, so far. `results` are the names of the unknowns that a solution reports."""

    def __init__(self, recipe: Recipe, results: Collection[str]) -> None:
        self._recipe = recipe
        self._scope = recipe.scope
        self.results = results
        # The names that formulas take as arrays.
        self._arrays = {*results, *(unknown.name for unknown in recipe.unknowns)}
        if isinstance(recipe.system, Minimisation):
            restrictions = recipe.system.restrictions
            self._arrays |= {restriction.multiplier.name for restriction in restrictions if restriction.multiplier}
        self._made_count = 0
        # These become the plan's `formulas` and `sums`.
        self.by_key: dict[Key, Formula] = {}
        self.sums: dict[Key, Key] = {}

    def make(self, name: str, printer: CodePrinter, returned: Any, steps: Steps | None = None) -> Formula:
        """Make a formula from expressions that this printer gave, and add those of the letters that it needs."""
        self._made_count += 1
        formula = lambdified(f"formula_{self._made_count}_{name}", printer, returned, steps)
        for letter in printer.letters.values():
            key = key_of(letter)
            if key in formula.needs and key not in self.by_key and key not in self.sums:
                self._add_letter(letter, key)
        return formula

    def of_arrays(self, name: str, *values: Poly) -> Formula:
        """Make a formula that gives a polynomial as an array, or several as a list of arrays."""
        printer = OperatorPrinter(self._arrays)
        arrays = list(map(printer.array, values))
        return self.make(name, printer, arrays if len(arrays) > 1 else arrays[0])

    def of_operator(self, name: str, value: Poly) -> Formula:
        """Make a formula that gives a polynomial in known values as an operator."""
        printer = OperatorPrinter()
        return self.make(name, printer, printer.expression(value))

    def add_with_new_key(self, name: str, printer: CodePrinter, returned: Any, values: Iterable[Poly]) -> Key:
        """Add a formula under a new key, which has the members that the values depend on. Return that key."""
        formula = self.make(name, printer, returned)
        members = sorted({member for value in values for member in members_of(value)})
        key = key_with(variant(name, str(self._made_count)), members)
        self.by_key[key] = formula
        return key

    def entrywise(self, indices: Sequence[str] = ()) -> tuple[ArrayPrinter, Steps]:
        """Start a formula in index notation, whose first axes are those of these indices."""
        printer = _ArraysFromOperators(indices)
        return printer, Steps(printer, _has_index, self._recipe.with_kernel_names)

    def _add_letter(self, letter: Letter, key: Key) -> None:
        """Add the formula by which a letter follows from others, if there is one."""
        if letter.is_sum:
            self._add_sum(letter, key)
        elif letter.definition:
            self.by_key[key] = self._of_stack(letter) if STACK.is_function_of(letter) else self._of_application(letter)
        else:
            meaning = self._scope.folding.meaning_of(letter)
            if meaning is not None:
                self.by_key[key] = self.of_operator(letter.name, meaning)

    def _add_sum(self, letter: Letter, key: Key) -> None:
        """Add the formula of one term of a sum over members. The runtime adds the terms up."""
        [(summed_members, term)] = opened(product(letter))
        term_key = key_with(variant(name_in(key), "term"), [*members_of_key(key), *summed_members])
        self.sums[key] = term_key
        has_unknowns = any(inside.name in self._arrays for inside in closure([letter]))
        self.by_key[term_key] = self.of_arrays("term", term) if has_unknowns else self.of_operator("term", term)

    def _of_application(self, letter: Letter) -> Formula:
        """Make the formula of a letter that is a function's value, such as inv(A + B).

        If the function has a routine for operators, that is called, unless the value is a matrix that depends on the
        unknowns. Otherwise the arguments are evaluated as arrays.
        """
        printer = OperatorPrinter(self.results)
        function = function_of(letter)
        arguments = list(map(self._recipe.with_kernel_names, letter.arguments))
        has_unknowns = any(inside.name in self.results for inside in closure([letter]))
        routine = function.operator_routine(letter)
        if routine and (letter.is_scalar or not has_unknowns):
            label = self._label_of_argument(letter)
            return self.make(letter.name, printer, Routine(routine, *map(printer.expression, arguments), label))
        value = printer.applied(letter, map(printer.array, columns_for(letter, arguments)))
        # A scalar of the unknowns stays an array, with an entry for each solution.
        if not (letter.is_scalar and has_unknowns):
            value = as_known(letter, value, function.name)
        return self.make(letter.name, printer, value)

    def _label_of_argument(self, letter: Letter) -> str:
        """Name a function's argument for messages: by its formula if that can be printed, or else by the function."""
        scope = self._scope
        if not all(inside.definition or inside.is_ones or inside.name in scope.symbols for inside in closure([letter])):
            return typed(function_of(letter).name)
        argument = letter.arguments[0]
        with_usual_indices = renamed(argument, scope.first_members_for(sorted(members_of(argument))))
        return text(CheckedPrinter(scope).matrix(self._recipe.with_kernel_names(with_usual_indices)))

    def _of_stack(self, letter: Letter) -> Formula:
        """Make the formula of a stack of entries: as the diagonal of a matrix where it is one, or in index notation."""
        square = matrix_with_diagonal(letter, self._recipe.with_kernel_names(letter.arguments[0]))
        if square is not None:
            on_operators = OperatorPrinter()
            return self.make(letter.name, on_operators, Routine("diagonal_part", on_operators.expression(square)))
        printer, steps = self.entrywise()
        return self.make(letter.name, printer, as_known(letter, steps.application(letter), typed(letter.name)), steps)


def matrix_with_diagonal(stack: Letter, entry: Poly) -> Poly | None:
    """Return M, if the stack is a diagonal matrix whose entry at i is M_ii."""
    if not stack.is_diagonal:
        return None
    # The entry must be one atom, which is a word between the basis vector at i and its transpose.
    match polys.only_monomial(entry):
        case (coefficient, (((first, *word, last), 1),), _) if UNIT.is_function_of(last) and first == last.T and word:
            return None if indices_of(word) else product(*word).scaled(coefficient)
    return None


def as_known(letter: Letter, array: Expr, label: str) -> Expr:
    """Turn the array for a letter into what formulas take for a known value: a number, or an operator."""
    if letter.is_scalar:
        return Routine("trace", array)
    if letter.is_diagonal:
        return Routine("diagonal", array)
    return Routine("matrix", array, label)
