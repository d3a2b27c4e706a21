"""Small systems of polynomial equations in numbers, solved by guessing some values and deducing the rest."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.numbers import Real, Undefined

# A polynomial in numbered variables, as the coefficient of each monomial. A monomial is a sorted tuple of variables,
# so x0 x2^2 is (0, 2, 2) and the constant term is (). The zero polynomial is empty.
ScalarPoly = dict[tuple[int, ...], Real]

# An equation with more terms is solved for a variable only once it is linear, or substitution would swell.
_LONGEST_NONLINEAR = 8
# How many terms one step of the budget pays for, in looking for a variable and in looking for a solution.
_TERMS_SCANNED_PER_STEP = 16
_TERMS_EXAMINED_PER_STEP = 8
_IRRATIONAL_COEFFICIENT_COST = 50


def constant(value: Real) -> ScalarPoly:
    return {(): value} if value != 0 else {}


def variable_poly(variable: int) -> ScalarPoly:
    return {(variable,): Fraction(1)}


def add_product(target: ScalarPoly, first: ScalarPoly, second: ScalarPoly) -> ScalarPoly:
    """Add the product of two polynomials to the target in place, and return the target."""
    for left, left_coefficient in first.items():
        for right, right_coefficient in second.items():
            monomial = tuple(sorted(left + right)) if left and right else left + right
            coefficient = left_coefficient * right_coefficient
            if monomial in target:
                coefficient = target[monomial] + coefficient
            if type(coefficient) is not Fraction:
                coefficient = numbers.tidy(coefficient)
            if coefficient != 0:
                target[monomial] = coefficient
            else:
                target.pop(monomial, None)
    return target


class _Solution(NamedTuple):
    """A variable, and its value in terms of the variables that are still free."""

    variable: int
    value: ScalarPoly


class NumberSystem:
    """Polynomials that must be zero, and the variables that have been solved for so far.

    After each guess it deduces all that it can. It raises `Undefined` as soon as the guesses admit no solution that it
    can find.
    """

    def __init__(
        self,
        equations: list[ScalarPoly],
        ranks: dict[int, int],
        choose_root: Callable[[list[Real]], Real],
        budget: Budget,
    ) -> None:
        """Start to solve. Variables of low rank are guessed first, and those of high rank are solved for first.

        A variable without a rank is neither guessed nor solved for: only `fix` gives it a value.
        """
        self._equations = list(equations)
        self._ranks = ranks
        self._choose_root = choose_root
        self._budget = budget
        self._solved: dict[int, ScalarPoly] = {}
        self._deduce()

    def value(self, variable: int, guess: Callable[[int], Real]) -> Real:
        """Return the variable's value, after guessing whatever it still depends on."""
        while free := _variables_in(self._in_free_variables(variable)):
            if not free <= self._ranks.keys():
                raise Undefined
            first = min(free, key=self._ranks.__getitem__)
            self.fix(first, guess(first))
        return self._solved[variable].get((), Fraction(0))

    def fix(self, variable: int, value: Real) -> None:
        """Give the variable a value, and deduce what follows."""
        self._substitute(variable, constant(value))
        self._deduce()

    def active_sets(self, pairs: Sequence[Sequence[int]], not_negative: Collection[int]) -> Iterator[NumberSystem]:
        """Yield the system with one variable of each pair made 0, in each way that does not plainly break a sign."""
        if any(_is_negative(self._solved.get(variable, {}), not_negative) for variable in not_negative):
            return
        if not pairs:
            yield self
            return
        values = [self._in_free_variables(variable) for variable in pairs[0]]
        # If a variable of the pair is 0 already, there is nothing to choose and no equation to add.
        choices = [[value] for value in values] if all(values) else [[]]
        for new_equations in choices:
            branch = copy.copy(self)
            branch._equations = [*new_equations, *self._equations]
            with suppress(Undefined):
                branch._deduce()
                yield from branch.active_sets(pairs[1:], not_negative)

    def _in_free_variables(self, variable: int) -> ScalarPoly:
        """Return the variable's value in terms of those that are still free. A free variable stands for itself."""
        return self._solved[variable] if variable in self._solved else variable_poly(variable)

    def _deduce(self) -> None:
        """Solve an equation and substitute the result, again and again, until none can be solved."""
        while solution := self._next_solution():
            self._substitute(solution.variable, solution.value)

    def _next_solution(self) -> _Solution | None:
        """Solve the shortest equation that can be solved."""
        for equation in sorted(self._equations, key=len):
            if solution := self._solve(equation):
                return solution
        return None

    def _solve(self, equation: ScalarPoly) -> _Solution | None:
        """Solve for a variable that stands only in a linear term, or else for the equation's only variable."""
        self._budget.spend(1 + len(equation) // _TERMS_EXAMINED_PER_STEP)
        variables = _variables_in(equation)
        if equation and not variables:
            raise Undefined
        nonlinear = _variables_in([monomial for monomial in equation if len(monomial) > 1])
        linear = [variable for variable in variables - nonlinear if variable in self._ranks]
        if linear and (not nonlinear or len(equation) <= _LONGEST_NONLINEAR):
            variable = max(linear, key=self._ranks.__getitem__)
            rest = dict(equation)
            slope = rest.pop((variable,))
            return _Solution(variable, add_product({}, rest, {(): -numbers.reciprocal(slope)}))
        if len(variables) == 1 and variables <= self._ranks.keys():
            by_degree = {len(monomial): coefficient for monomial, coefficient in equation.items()}
            root = self._choose_root(_real_roots(by_degree))
            return _Solution(variables.pop(), constant(root))
        return None

    def _substitute(self, variable: int, value: ScalarPoly) -> None:
        """Put the value in everywhere. It makes new containers, since branches of `active_sets` share the old ones."""
        equations = (self._with_value(equation, variable, value) for equation in self._equations)
        self._equations = [equation for equation in equations if equation]
        solved = {}
        for earlier, poly in self._solved.items():
            has_variables = any(poly)
            solved[earlier] = self._with_value(poly, variable, value) if has_variables else poly
        solved[variable] = value
        self._solved = solved

    def _with_value(self, poly: ScalarPoly, variable: int, value: ScalarPoly) -> ScalarPoly:
        """Return the polynomial with the value in place of the variable. The polynomial is not changed."""
        self._budget.spend(1 + len(poly) // _TERMS_SCANNED_PER_STEP)
        affected = [monomial for monomial in poly if variable in monomial]
        if not affected:
            return poly
        substituted = dict(poly)
        for monomial in affected:
            del substituted[monomial]
        for monomial in affected:
            coefficient = poly[monomial]
            # The cofactor is the term with all but one of the variable's factors replaced.
            cofactor = {tuple(factor for factor in monomial if factor != variable): coefficient}
            for _ in range(monomial.count(variable) - 1):
                cofactor = add_product({}, cofactor, value)
            cost = 1 if type(coefficient) is Fraction else _IRRATIONAL_COEFFICIENT_COST
            self._budget.spend((1 + len(cofactor) * len(value)) * cost)
            add_product(substituted, cofactor, value)
        return substituted


def _variables_in(monomials: Collection[tuple[int, ...]]) -> set[int]:
    return {variable for monomial in monomials for variable in monomial}


def _is_negative(poly: ScalarPoly, not_negative: Collection[int]) -> bool:
    """Tell whether the polynomial has a negative constant, and its other terms plainly cannot be positive."""
    return () in poly and all(
        numbers.sign(coefficient) < 0 and all(variable in not_negative for variable in monomial)
        for monomial, coefficient in poly.items()
    )


def _real_roots(by_degree: dict[int, Real]) -> list[Real]:
    """Find roots of a polynomial in one variable, and raise `Undefined` if there are none that it can find.

    It divides by the lowest power, and solves what is left if that has degree 1 or 2. If 0 is a root, it comes last.
    """
    lowest = min(by_degree)
    degree = max(by_degree) - lowest
    c, b, a = (by_degree.get(lowest + power, Fraction(0)) for power in range(3))
    roots: list[Real] = []
    if degree == 1:
        roots = [numbers.tidy(-c * numbers.reciprocal(b))]
    elif degree == 2:
        discriminant = b * b - 4 * a * c
        if numbers.sign(discriminant) >= 0:
            radical = numbers.root(discriminant)
            roots = [numbers.tidy((sign * radical - b) * numbers.reciprocal(2 * a)) for sign in (1, -1)]
    if lowest > 0:
        roots.append(Fraction(0))
    if not roots:
        raise Undefined
    return roots
