"""Gathers what a proof may use: the file's hypotheses, and the definitions of the letters in play."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product as combinations

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, number, product
from symsvd._checker.certificate import Fact, Term
from symsvd._language.functions import Fresh, Needs
from symsvd._language.indices import NoMatrixForm
from symsvd._language.lowering import Equation
from symsvd._language.printer import text
from symsvd._language.problem import Problem
from symsvd._language.scope import UNKNOWN_ROLES
from symsvd._prove.identities import laws
from symsvd._prove.prover import Premises

ASSUMED, GIVEN = "the assumption ", "the hypothesis "
_MOST_PASSES = 6


def stacked_sides(problem: Problem, equation: Equation) -> tuple[Poly, Poly] | None:
    """The equation in matrix form, where it has one."""
    stack = problem.lowering.indices.stacked
    left = stack(equation.left, equation.indices, True)
    right = stack(equation.right, equation.indices, True)
    return None if left is None or right is None else (left, right)


def entry_sides(problem: Problem, equation: Equation) -> tuple[Poly, Poly]:
    """The equation entry by entry. That is the only way into a stack that has no formula as a whole."""
    sides, taken = (equation.left, equation.right), set(equation.indices)
    if not any(map(problem.functions.has_stacks, sides)):
        return sides
    for _ in range(2):
        for index in [i for i in problem.scope.indices_on(sides[0].rows) if i not in taken][:1]:
            taken.add(index)
            unit = problem.lowering.indices.unit(index)
            sides = unit.T * sides[0], unit.T * sides[1]
        sides = sides[0].T, sides[1].T
    return sides


def gather(
    problem: Problem,
    needs: Needs,
    goals: Sequence[Poly],
    given: Iterable[Equation] = (),
    substitutions: Sequence[Fact] = (),
    facts: Sequence[Fact] = (),
) -> Premises:
    """`substitutions` and `facts` are what the derivation has established."""
    problem.functions.work = 0
    with problem.functions.assuming(needs):
        gathering = _Gathering(problem, goals, substitutions, facts)
        for equation in problem.hypotheses:
            gathering.add_hypothesis(ASSUMED, equation)
        for equation in given:
            gathering.add_hypothesis(GIVEN, equation)
        return gathering.finished()


class _Gathering:
    def __init__(
        self, problem: Problem, goals: Sequence[Poly], substitutions: Sequence[Fact], facts: Sequence[Fact]
    ) -> None:
        self._problem = problem
        self._functions = problem.functions
        self._indices = problem.lowering.indices
        self._letters = {x for poly in (*goals, *(f.poly for f in (*substitutions, *facts))) for x in poly.letters()}
        self._free = sorted(self._functions.indices_of(self._letters))
        self._substitutions, self._facts = list(substitutions), list(facts)
        self._seen: set[Poly] = set()

    def _add(self, fact: Fact, is_substitution: bool = False) -> None:
        if fact.poly and fact.poly not in self._seen:
            self._seen.add(fact.poly)
            self._letters |= fact.poly.letters()
            (self._substitutions if is_substitution else self._facts).append(fact)

    def add_hypothesis(self, kind: str, equation: Equation) -> None:
        name = kind + text(equation.relation)
        sides = stacked_sides(self._problem, equation)
        if sides:
            diagonals = polys.as_diagonal(sides[0]), polys.as_diagonal(sides[1])
            left, right = sides if diagonals[0] is None or diagonals[1] is None else (diagonals[0], diagonals[1])
            self._add(Fact(name, left, right), self._defines(left, right))
            return
        # With no matrix form, it is used at the indices of the goal, and summed.
        for names in self._instances(equation.indices):
            self._add(
                Fact(name, self._indices.renamed(equation.left, names), self._indices.renamed(equation.right, names))
            )
        try:
            left, right = equation.left, equation.right
            for index in equation.indices:
                left, right = (self._indices.sum_over(side, index, exactly=True) for side in (left, right))
            self._add(Fact(name + ", summed", left, right))
        except NoMatrixForm:
            return

    def _defines(self, left: Poly, right: Poly) -> bool:
        """Whether the equation gives a letter in terms of others, with no cycle through earlier ones."""
        x = polys.as_letter(left)
        if (
            x is None
            or x.kind == "ones"
            or x.base in self._functions.fresh
            or (x.kind != "general" and right != right.T)
        ):
            return False
        replaced = {y for fact in self._substitutions for y in fact.left.letters()}
        is_divisor = x.is_scalar and self._functions.needs.signs.is_nonzero(left)
        return not (is_divisor or x.base in replaced or right.letters() & {x.base, *replaced})

    def _instances(self, indices: tuple[str, ...]) -> list[dict[str, str]]:
        space_of = self._problem.scope.space_of
        choices = [[own for own in self._free if space_of(own) == space_of(index)] for index in indices]
        return [dict(zip(indices, choice, strict=True)) for choice in combinations(*choices)]

    def finished(self) -> Premises:
        functions, done = self._functions, set[Letter]()
        written = [x for x in functions.needs.letters if functions.fresh[x].function in ("inv", "pinv")]
        for _ in range(_MOST_PASSES):
            letters = functions.closure(self._letters)
            # An inverse that was written anywhere exists, even if it cancelled at once.
            letters += [x for x in written if x not in letters and self._is_about(functions.fresh[x], letters)]
            if set(letters) <= done:
                break
            for x in (x for x in letters if x not in done):
                self._define(x)
            done |= set(letters)
            for fact, is_substitution in laws(functions, letters):
                self._add(fact, is_substitution)
        for index in self._free:
            self._add_entry_laws(index, done)
        inverses = [fresh for x in sorted(done) if (fresh := functions.fresh.get(x)) and fresh.function == "inv"]
        return Premises(
            functions.needs.signs,
            frozenset(self._problem.scope.letters(*UNKNOWN_ROLES)),
            self._substitutions,
            self._facts,
            inverses=[
                (product(f.letter), f.arguments[0], self._facts_of(f)[-1], self._facts_of(f)[0]) for f in inverses
            ],
        )

    def _is_about(self, fresh: Fresh, letters: list[Letter]) -> bool:
        return fresh.indices <= set(self._free) and any(a.letters() <= set(letters) for a in fresh.arguments)

    def _facts_of(self, fresh: Fresh) -> tuple[Fact, ...]:
        """An inverse that the engine took, and the file does not grant, is a condition."""
        is_granted = fresh.function != "inv" or fresh.letter in self._functions.needs.letters
        return fresh.facts if is_granted else fresh.facts_as_conditions

    def _define(self, x: Letter) -> None:
        fresh = self._functions.fresh.get(x)
        if fresh is None:
            if x.kind == "diagonal" and x in self._functions.needs.positive:
                self._letters |= self._functions.inverse(product(x)).letters()
            return
        if fresh.function == "inv" and self._functions.is_invertible(fresh.arguments[0]):
            self._functions.inverse(fresh.arguments[0])
        for fact in self._facts_of(fresh):
            self._add(fact)
        if fresh.function == "stack":
            symbol = self._problem.scope.symbols[x.name]
            name = f"the definition of {symbol.call[0] if symbol.call else x.name}"
            for names in self._instances(fresh.detail):
                entry = self._indices.entry(symbol.stack, tuple(names[slot] for slot in fresh.detail))
                self._add(Fact(name, entry, self._indices.renamed(fresh.arguments[0], names)), True)

    def _add_entry_laws(self, index: str, letters: set[Letter]) -> None:
        """What a basis vector does to itself, to ones and to a diagonal matrix."""
        name, unit = "taking an entry", self._indices.unit(index)
        ones = polys.ones(unit.rows)
        for fact in list(self._facts):
            if fact.poly.rows == unit.rows != ONE and polys.is_diagonal_poly(fact.poly):
                self._add(
                    Fact("", unit.T * fact.left * ones, unit.T * fact.right * ones, (Term(unit.T, fact, False, ones),))
                )
        self._add(Fact(name, unit.T * unit, number(1)), True)
        self._add(Fact(name, unit.T * ones, number(1)), True)
        for x in sorted(x for x in letters if x.kind == "diagonal" and x.rows == unit.rows):
            self._add(Fact(name, product(x) * unit, (unit.T * product(x) * ones) * unit), True)
