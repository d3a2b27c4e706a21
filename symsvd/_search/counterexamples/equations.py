"""Small systems of polynomial equations in numbers, solved by guessing some values and deducing the rest."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

from symsvd._budget import Budget
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.numbers import Real, Undefined

# A polynomial in numbered variables: each monomial is a sorted tuple of them.
Scalar = dict[tuple[int, ...], Real]
# A longer equation is solved for a variable only once it is linear, or substitution would swell.
_LONGEST_NONLINEAR = 8


def add_product(result: Scalar, first: Scalar, second: Scalar) -> Scalar:
    for own, c in first.items():
        for other, d in second.items():
            key = tuple(sorted(own + other)) if own and other else own or other
            value = result[key] + c * d if key in result else c * d
            value = value if type(value) is Fraction else numbers.tidy(value)
            if value != 0:
                result[key] = value
            else:
                result.pop(key, None)
    return result


class NumberSystem:
    """Raises Undefined as soon as the guesses made so far admit no solution that it can find."""

    def __init__(
        self, equations: list[Scalar], order: dict[int, int], choose: Callable[[list[Real]], Real], budget: Budget
    ) -> None:
        """Only variables in `order` are solved for, the later ones first. `choose` picks among roots."""
        self._equations = list(equations)
        self._order = order
        self._choose = choose
        self._budget = budget
        self._solved: dict[int, Scalar] = {}
        self._deduce()

    def value(self, variable: int, guess: Callable[[int], Real]) -> Real:
        """The variable's value, after guessing whatever it still depends on."""
        while free := [v for key in self._solved.get(variable, {(variable,): 1}) for v in key]:
            if not all(v in self._order for v in free):
                raise Undefined
            first = min(free, key=self._order.__getitem__)
            self.fix(first, guess(first))
        return self._solved[variable].get((), Fraction(0))

    def complementary(self, pairs: Sequence[Sequence[int]], not_negative: Collection[int]) -> Iterator[NumberSystem]:
        """The system with one of each pair made 0, in every way that does not plainly make a sign wrong."""
        if any(self._is_negative(self._solved.get(variable, {}), not_negative) for variable in not_negative):
            return
        if not pairs:
            yield self
            return
        values = [self._solved.get(variable, {(variable,): Fraction(1)}) for variable in pairs[0]]
        for value in values if all(values) else [{}]:
            other = copy.copy(self)
            other._equations = [*filter(None, [value]), *self._equations]
            with suppress(Undefined):
                other._deduce()
                yield from other.complementary(pairs[1:], not_negative)

    @staticmethod
    def _is_negative(value: Scalar, not_negative: Collection[int]) -> bool:
        return () in value and all(
            numbers.sign(c) < 0 and all(v in not_negative for v in key) for key, c in value.items()
        )

    def fix(self, variable: int, value: Real) -> None:
        self._substitute(variable, {(): value} if value != 0 else {})
        self._deduce()

    def _substitute(self, variable: int, value: Scalar) -> None:
        def replaced(poly: Scalar) -> Scalar:
            self._budget.spend(1 + len(poly) // 16)
            if not any(variable in key for key in poly):
                return poly
            result = {key: c for key, c in poly.items() if variable not in key}
            for key, c in poly.items():
                if variable in key:
                    part = {tuple(v for v in key if v != variable): c}
                    for _ in range(key.count(variable) - 1):
                        part = add_product({}, part, value)
                    self._budget.spend((1 + len(part) * len(value)) * (1 if type(c) is Fraction else 50))
                    add_product(result, part, value)
            return result

        self._equations = [poly for poly in map(replaced, self._equations) if poly]
        self._solved = {v: replaced(poly) if any(poly) else poly for v, poly in self._solved.items()}
        self._solved[variable] = value

    def _deduce(self) -> None:
        while found := next(filter(None, map(self._solution, sorted(self._equations, key=len))), None):
            self._substitute(*found)

    def _solution(self, poly: Scalar) -> tuple[int, Scalar] | None:
        self._budget.spend(1 + len(poly) // 8)
        variables = {v for key in poly for v in key}
        if not variables and poly:
            raise Undefined
        tangled = {v for key in poly if len(key) > 1 for v in key}
        alone = [v for v in variables - tangled if v in self._order]
        if alone and (not tangled or len(poly) <= _LONGEST_NONLINEAR):
            variable = max(alone, key=self._order.__getitem__)
            rest = {key: c for key, c in poly.items() if key != (variable,)}
            return variable, add_product({}, rest, {(): -numbers.reciprocal(poly[variable,])})
        if len(variables) == 1 and (variable := variables.pop()) in self._order:
            root = self._choose(_roots({len(key): c for key, c in poly.items()}))
            return variable, {(): root} if root != 0 else {}
        return None


def _roots(coefficients: dict[int, Real]) -> list[Real]:
    """0 if it is a root, and the real roots of what is left, if that has degree 1 or 2."""
    low = min(coefficients)
    c, b, a = (coefficients.get(low + n, Fraction(0)) for n in range(3))
    roots: Collection[Real] = []
    if max(coefficients) == low + 1:
        roots = [numbers.tidy(-c * numbers.reciprocal(b))]
    elif max(coefficients) == low + 2 and numbers.sign(b * b - 4 * a * c) >= 0:
        width = numbers.root(b * b - 4 * a * c)
        roots = [numbers.tidy((s * width - b) * numbers.reciprocal(2 * a)) for s in (1, -1)]
    if not (found := [*roots, *([Fraction(0)] if low > 0 else [])]):
        raise Undefined
    return found
