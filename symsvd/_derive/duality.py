"""The dual of a problem with inequalities: the Lagrangian where its derivatives in the variables vanish.

A variable whose square the Lagrangian holds is solved for. Any other leaves its condition as a constraint of the dual,
and that condition is solved for a multiplier where one stands alone in it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import cast

from symsvd._checker.algebra import Letter, Poly, number, product, total
from symsvd._checker.certificate import Fact, Term
from symsvd._checker.order import Known, Order
from symsvd._checker.spaces import ONE
from symsvd._derive.coupled_unknowns import solve_across_members
from symsvd._derive.eliminate import factors_around
from symsvd._derive.kkt import paired_term, scale_of
from symsvd._derive.naming import introduce_kernels
from symsvd._derive.recover_primal import find_way_back
from symsvd._derive.substitution import Round, with_round
from symsvd._derive.system import System
from symsvd._derive.workbench import Goal, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import INV
from symsvd._model.problem import Problem, inner_product
from symsvd._model.symbols import Role
from symsvd._record import QP, Action, Complement, Derived, Reduction, Step
from symsvd._search.proofs.rewriting import itself, scaled
from symsvd._syntax.tree import Sense


def dualised(system: System, lagrangian: Poly, complements: Sequence[Complement]) -> tuple[System, list[Step], QP]:
    """The system's rows are the conditions for the variables."""
    work = _Dualising(system, lagrangian, {own.multiplier: own for own in complements})
    work.shift()
    work.solve_for_variables()
    work.solve_for_multipliers()
    return work.finished()


def direction_of(problem: Problem) -> int:
    """Times this, the Lagrangian is minimised in the variables."""
    assert problem.objective
    is_negated = problem.lagrangian and problem.scope.signs.is_positive(-problem.lagrangian.scale)
    return -problem.objective.sign if is_negated else problem.objective.sign


class _Dualising:
    def __init__(self, system: System, lagrangian: Poly, complements: Mapping[Letter, Complement]) -> None:
        problem = system.problem
        self._constraints = {own.multiplier: own for own in problem.constraints}
        self._variables = set(system.rows)
        curved = (m for m, own in self._constraints.items() if self._is_curved(own.gap))
        self._system = replace(system, as_parameters=frozenset(m for m in curved if m.is_scalar and not m.members))
        self._bench, self._complements = self._system.bench(), complements
        # The Lagrangian, to be minimised, with all that has been solved for put in.
        self._reduced = lagrangian.scaled(direction_of(problem))
        self._steps: list[Step] = []
        self._shifts: dict[Letter, Poly] = {}
        self._pivots: list[Poly] = []
        self._swaps: dict[Letter, Letter] = {}

    def _is_curved(self, poly: Poly) -> bool:
        return polys.highest_degree(poly, self._variables) > 1

    def shift(self) -> None:
        """Where a variable's condition fixes a sum of multipliers, that value replaces the sum in front of squares.

        The variable takes up the difference.
        """
        for x in (x for x in self._system.rows if x.is_scalar and not x.members):
            slope = self._bench.gradient(self._reduced, x)
            match polys.only_monomial(own := polys.with_letters(slope, self._constraints)):
                case (coefficient, ((atom, 1),), _) if own != slope and not polys.holds(slope, self._variables):
                    squares = polys.part(self._reduced, lambda term: polys.degree(term, self._variables) > 1)
                    if factor := polys.by_power(squares, atom).get(1):
                        self._shifts[x] = factor.scaled(-1 / coefficient)
                        self._reduced += slope * self._shifts[x]

    def solve_for_variables(self) -> None:
        while found := self._next_round():
            self._take(found)

    def _take(self, found: Round) -> None:
        self._system, steps = with_round(self._bench, self._system, found, Action.SOLVE)
        self._steps += steps

    def _next_round(self) -> Round | None:
        """As many variables as leave each other's conditions alone."""
        found, rows, bench = Round({}, {}, []), self._system.rows, self._bench
        for x in rows:
            slope = self._bench.gradient(self._reduced, x)
            if polys.holds(rows[x].poly, found.solved) or not (solution := self._solution(slope, x)):
                continue
            value, divisors = solution
            with suppress(Unproved):
                found.solved[x] = self._proved(f"the value of {x.name}", product(x), value, x)
                found.owners[x] = x
                found.divisors.extend(own for own in divisors if not bench.scope.signs.is_invertible(own))
                self._pivots += divisors
                # Less half of its gradient times x, a quadratic is linear in x.
                linear = self._reduced - inner_product(x, slope).scaled(Fraction(1, 2))
                self._reduced = bench.substituted(linear, {x: value})
        return found if found.solved else None

    def _solution(self, slope: Poly, x: Letter) -> tuple[Poly, Sequence[Poly]] | None:
        """Where the slope is 0, and what solving divides by."""
        bench, divisors = self._bench, factors_around(slope, x)
        if divisors is None:
            across = solve_across_members(bench, slope, x)
            return across if across and all(map(self._may_invert, across[1])) else None
        if not all(map(self._may_invert, divisors)):
            return None
        rest = polys.with_letters(slope, {x}) - slope
        return bench.tidy(bench.inverse(divisors[0]) * rest * bench.inverse(divisors[1])), divisors

    def _proved(self, name: str, left: Poly, right: Poly, owner: Letter) -> Fact:
        rows = self._system.rows
        if (rows[owner].left, rows[owner].right) == (left, right):
            return rows[owner]
        facts = [rows[x] for x in dict.fromkeys([owner, *self._shifts])]
        return self._bench.prove([Goal(name, left, right)], facts=facts)[0]

    def _may_invert(self, divisor: Poly) -> bool:
        """A matrix that need not be invertible stays in the dual, which then takes no condition."""
        scope = self._bench.scope
        if polys.reached(self._variables, divisor.letters()):
            return False
        if divisor.is_scalar or (divisor.is_diagonal and not polys.holds(divisor, self._constraints)):
            return True
        return INV.of(scope.trial(), divisor).letters() - divisor.letters() <= self._bench.problem.scope.signs.inverses

    def solve_for_multipliers(self) -> None:
        """The variable is then found from that multiplier's constraint, so it must be in no earlier one."""
        rows = {x: own.poly for x, own in self._system.rows.items() if not polys.holds(own.poly, self._variables)}
        choices = [(m, x) for x in rows for m in reversed(self._constraints) if self._stands_alone(m, x, rows[x])]
        for m, x in sorted(choices, key=lambda choice: self._company(choice[0])):
            is_taken = any(polys.holds(self._constraints[earlier].gap, {x}) for earlier in self._swaps)
            if not (is_taken or m in self._swaps or x in self._shifts):
                self._swaps[m] = x
        values = {m: self._multiplier_value(m, x) for m, x in self._swaps.items()}
        if values:
            self._take(Round(values, dict(self._swaps), []))

    def _company(self, m: Letter) -> int:
        return len(polys.held(self._variables, self._constraints[m].gap))

    def _stands_alone(self, m: Letter, x: Letter, row: Poly) -> bool:
        if (m.shape, m.free) != (x.shape, x.free):
            return False
        factor = polys.left_factor(polys.with_letters(row, {m}), m)
        is_plain = factor is not None and len(factor.terms) == 1 and self._bench.scope.signs.is_invertible(factor)
        return is_plain and (not x.is_scalar or self._company(m) == 1)

    def _multiplier_value(self, m: Letter, x: Letter) -> Fact:
        row = self._system.rows[x].poly
        own = polys.with_letters(row, {m})
        value = self._bench.tidy(self._bench.inverse(cast(Poly, polys.left_factor(own, m))) * (own - row))
        return self._proved(f"the value of {m.name}", product(m), polys.plus_first(value), x)

    def finished(self) -> tuple[System, list[Step], QP]:
        system = find_way_back(self._system.after(self._bench))[0]
        bench, way_back = system.bench(), system.reduction.way_back
        values = {m: way_back[m].fact.right for m in self._swaps}
        staying = [x for x in bench.scope.letters(Role.VARIABLE) if x not in way_back]
        slopes = {x: bench.gradient(self._reduced, x) for x in staying}
        paired = total((ONE, ONE), (inner_product(x, slope) for x, slope in slopes.items()))
        function = bench.substituted(self._reduced - paired, values)
        slopes = {x: polys.substitute(own, values) for x, own in slopes.items() if x not in self._swaps.values()}
        introduce_kernels(bench, [function, *slopes.values()])
        present = polys.held(staying, function, *slopes.values())
        unknowns = (*(m for m in self._constraints if m not in values), *(x for x in staying if x in present))
        rows = tuple(self._equation(bench, x, slope, unknowns) for x, slope in slopes.items() if slope)
        bounds = {m: self._bound(bench, m, way_back.get(m), unknowns) for m in self._complements}
        dual = QP(
            bench.named(function),
            {x: bench.named(slope) for x, slope in slopes.items()},
            bounds,
            self._swaps,
            self._shifts,
            tuple(dict.fromkeys(self._pivots)),
        )
        return system.after(bench, reduction=Reduction(unknowns, rows, way_back=way_back)), self._steps, dual

    def _equation(self, bench: Workbench, x: Letter, slope: Poly, unknowns: Collection[Letter]) -> Derived:
        left, right, _ = _unknowns_first(slope, unknowns)
        fact = self._system.rows[x]
        if (fact.left, fact.right) != (left, right) or fact.terms is None:
            facts = [self._system.rows[own] for own in dict.fromkeys([x, *self._shifts])]
            [fact] = bench.prove([Goal(f"the dual equation for {x.name}", left, right)], facts=facts)
        return bench.shown(f"dual:{x.name}", fact)

    def _bound(self, bench: Workbench, m: Letter, value: Derived | None, unknowns: Collection[Letter]) -> Derived:
        """That the multiplier is not negative, in the dual's unknowns."""
        sign = self._complements[m].sign
        poly = value.fact.right if value else sign.left
        scale = 1 / abs(polys.first_coefficient(polys.with_letters(poly, unknowns) or number(1)))
        left, right, is_negated = _unknowns_first(poly.scaled(scale), unknowns)
        terms = (scaled(itself(value.fact), number(-scale)),) if value else ()
        larger, smaller = (right, left) if is_negated else (left, right)
        part = Known(number(scale)), Known(sign.left, sign.fact)
        fact = Fact(f"the bound from {m.name}", larger, smaller, terms, order=Order.AT_LEAST, parts=(part,))
        shown = bench.named(left), bench.named(right)
        operator = Sense.AT_MOST if is_negated else Sense.AT_LEAST
        return Derived(f"dual:{m.name}", bench.theorem(fact).claim, *shown, operator=operator)


def _unknowns_first(poly: Poly, unknowns: Collection[Letter]) -> tuple[Poly, Poly, bool]:
    """The terms in the unknowns and the rest as two sides, and whether their difference is the negative."""
    left = polys.with_letters(poly, unknowns)
    is_negated = bool(left) and all(c < 0 for c in left.terms.values())
    return (-left, poly - left, True) if is_negated else (polys.plus_first(left), left - poly, False)


def dual_value(bench: Workbench, system: System, lagrangian: Poly, dual: QP, complements: Sequence[Complement]) -> Fact:
    """That the two objectives agree: each constraint times its multiplier is 0, and the rest is the dual's."""
    problem, summed = bench.problem, {own.multiplier: own.summed for own in complements}
    assert problem.objective
    unscaled, one = polys.reciprocal(scale_of(problem)), number(1)
    terms = [
        Term(one, summed[m], False, one, own.to_usual.scaled(problem.objective.sign), over=m.members)
        if (m := own.multiplier) in summed
        else paired_term(m, system.kkt[m], unscaled)
        for own in problem.constraints
    ]
    value = bench.scope.folding.written_out(unscaled.scaled(direction_of(problem)) * dual.function)
    facts = [*system.rows.values()]
    [rest] = bench.prove([Goal("", unscaled * lagrangian, value)], list(system.solved.values()), facts)
    terms += rest.terms or () if not (rest.factors or rest.squared) else [itself(rest)]
    return bench.theorem(Fact("the dual value", problem.objective.poly, value, tuple(terms))).claim
