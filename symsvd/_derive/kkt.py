"""The Lagrangian, its stationarity conditions, and the objective's value where they hold."""

from __future__ import annotations

from fractions import Fraction

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, identity, number, product, total
from symsvd._checker.certificate import Fact, Term
from symsvd._derive.workbench import Workbench
from symsvd._language.problem import Constraint, Problem
from symsvd._symbolic.gradient import gradient


def lagrangian_of(problem: Problem) -> Poly:
    """J - sum of <multiplier, left - right>. This is the only place where that sign is chosen."""
    assert problem.objective
    pairings = (-(c.multiplier.stack.T * (c.left - c.right)).trace() for c in problem.constraints)
    return total(problem.objective.poly.shape, [problem.objective.poly, *pairings])


def is_linear(problem: Problem, constraint: Constraint) -> bool:
    variables = set(problem.scope.letters("variable"))
    return all(polys.degree(m, variables) <= 1 for m in (constraint.left - constraint.right).terms)


def norm_multipliers(problem: Problem) -> list[Letter]:
    return [m for c in problem.constraints if (m := c.multiplier.letter) and not is_linear(problem, c)]


def conditions(bench: Workbench, lagrangian: Poly) -> dict[Letter, Fact]:
    """SymPy finds each gradient, and the checker confirms it by its own product rule."""
    problem, found = bench.problem, {}
    multipliers = set(problem.scope.letters("multiplier"))
    sides = {x: _sides(gradient(lagrangian, x), x, problem, multipliers) for x in problem.scope.letters("variable")}
    sides |= {c.multiplier.letter: (c.left, c.right) for c in problem.constraints if c.multiplier.letter}
    for x, (left, right) in sides.items():
        found[x] = Fact(f"stationarity in {x.name}", left, right, gradient=(lagrangian, x))
        bench.theorems[found[x]] = bench.checker.check(found[x], problem.needs.signs)
    return found


def _sides(slope: Poly, x: Letter, problem: Problem, multipliers: set[Letter]) -> tuple[Poly, Poly]:
    """Variables on one side and multipliers on the other, with a lone letter first."""
    dual = polys.with_letters(slope, multipliers)
    left = polys.with_letters(slope - dual, problem.scope.letters("variable") if dual else {x}) or dual or slope
    if left and next(iter(left.terms.values())) < 0:
        left, slope = -left, -slope
    right = left - slope
    return (right, left) if polys.as_letter(right) in multipliers and not polys.as_letter(left) else (left, right)


def stationary_value(bench: Workbench, lagrangian: Poly, kkt: dict[Letter, Fact]) -> Fact:
    """By Euler's identity: pairing each gradient with its variable gives twice the quadratic part."""
    problem, variables = bench.problem, set(bench.scope.letters("variable"))
    assert problem.objective
    terms = []
    for x in bench.scope.letters("variable"):
        sign = 1 if kkt[x].poly == gradient(lagrangian, x) else -1
        terms.append(Term(product(x.T), kkt[x], False, identity(x.cols), number(Fraction(sign, 2))))
    for constraint in problem.constraints:
        m = constraint.multiplier.letter
        assert m
        share = number(Fraction(1, 2) if is_linear(problem, constraint) else 1)
        terms.append(Term(product(m.T), kkt[m], False, identity(m.cols), share))
    objective = problem.objective.poly
    value = objective - total(objective.shape, (term.value() for term in terms))
    assert all(polys.degree(monomial, variables) < 2 for monomial in value.terms)
    fact = Fact("the stationary value", objective, value, tuple(terms))
    bench.theorems[fact] = bench.checker.check(fact, problem.needs.signs)
    return fact
