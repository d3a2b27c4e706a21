"""Finds a certificate for an inequality: the difference as squares and products of known signs, given the equations."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Letter, Monomial, Poly, Terms, identity, merged, number, product, scalars, total
from symsvd._checker.certificate import Fact
from symsvd._checker.definitions import NORM, ROOT, closure
from symsvd._checker.members import members_of, opened, renamed, summed_over
from symsvd._checker.order import Known, Order, Pairing, Square, Summand, Total, polys_in, shows, value_of
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE, Member
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.matrices import DIAG
from symsvd._model.functions.roots import LENGTH
from symsvd._model.matching import contexts
from symsvd._search.proofs.cone import Column, Weights, by_elimination, by_programming
from symsvd._search.proofs.products import Products, known_values
from symsvd._search.proofs.prover import Premises, Prover
from symsvd._search.proofs.rewriting import itself, terms_of
from symsvd._search.proofs.squares import Squares, summed_roots

_MOST_ROUNDS = 4
_MOST_COLUMNS = 12_000
_MOST_FACTS_IN_A_PRODUCT = 3
_MOST_NORMS = 4


class Effort(IntEnum):
    """Each is a number of steps. The least takes no linear program."""

    GLANCE = 20_000
    QUICK = 40_000
    THOROUGH = 160_000


class _Reach(NamedTuple):
    """By how much a term's degree may pass the goal's; and whether to try squares and facts that no term asks for."""

    headroom: int
    is_wide: bool


_QUICK = _Reach(0, False), _Reach(1, False), _Reach(0, True), _Reach(1, True)
_REACHES = {
    Effort.GLANCE: _QUICK[:1],
    Effort.QUICK: _QUICK,
    Effort.THOROUGH: (*_QUICK, _Reach(2, False), _Reach(2, True)),
}


class OrderProver:
    def __init__(self, premises: Premises, *goals: Poly) -> None:
        self.premises, self.signs = premises, premises.signs
        self.equations = Prover(premises, *goals, *(fact.poly for fact in premises.bounds))
        self._letters = closure(x for poly in goals for x in poly.letters())
        self._has_lemmas = False

    def prove(self, name: str, left: Poly, right: Poly, order: Order, effort: Effort) -> Fact | None:
        """That `left` is the larger; or, from both inequalities, that the two are equal."""
        self._add_lemmas()
        if order is Order.EQUAL:
            return self._equality(name, left, right, effort)
        if left.rows == ONE != left.cols:
            step = self.prove("", left.T, right.T, order, effort)
            return step and Fact(name, left, right, (), order=order, parts=((Known(step.poly.T, step),),))
        for scale in self._scales(left - right, effort):
            if fact := self._searched(Fact(name, left, right, (), order=order, scale=scale), effort):
                return fact
        return self._by_squaring(name, left, right, order, effort) or self._by_members(name, left, right, order, effort)

    def _by_members(self, name: str, left: Poly, right: Poly, order: Order, effort: Effort) -> Fact | None:
        """The difference is a sum over a family, and each of its terms has the sign."""
        goal = left - right
        counts = {own.last for over, _ in opened(goal) for own in over}
        for member in (own for own in self.premises.members if own.last in counts):
            if member in members_of(goal):
                continue
            if spread := next(_spreads(goal, member, self.signs), None):
                rest = goal - spread.value()
                if step := self.prove("", rest, polys.zero_like(rest), order, effort):
                    return Fact(name, left, right, (), order=order, parts=((spread,), (Known(rest, step),)))
            share = _share_of(goal, member)
            if share and (step := self.prove("", share, polys.zero_like(share), order, effort)):
                return Fact(name, left, right, (), order=order, parts=((Total(Known(share, step), (member,)),),))
        return None

    def _searched(self, wanted: Fact, effort: Effort) -> Fact | None:
        """Several searches take turns, and the one that is still smallest goes on."""
        budget = Budget(effort)
        with suppress(OutOfSteps):
            products = Products(self.premises, wanted.expanded_sides()[0], self.equations.rewriter, budget)
            searches = [_Search(self, wanted, products, reach, budget) for reach in _REACHES[effort]]
            while searches:
                search = min(searches, key=lambda own: own.size)
                if fact := search.next_round(may_program=effort is not Effort.GLANCE):
                    return fact
                if search.is_done or effort is Effort.GLANCE:
                    searches.remove(search)
        return None

    def _equality(self, name: str, left: Poly, right: Poly, effort: Effort) -> Fact | None:
        above = self.prove("", left, right, Order.AT_LEAST, effort)
        if above and (below := self.prove("", right, left, Order.AT_LEAST, effort)):
            return Fact(name, left, right, (), between=(above, below))
        gap, zero = left - right, number(0)
        size = (gap.T * gap).trace()
        if effort is Effort.THOROUGH and (below := self.prove("", zero, size, Order.AT_LEAST, effort)):
            square = Pairing(Square(gap, Known(identity(gap.rows))), Known(identity(gap.cols)))
            above = Fact("", size, zero, (), order=Order.AT_LEAST, parts=((square,),))
            return Fact(name, left, right, (itself(Fact("", size, zero, (), between=(above, below))),), squared=True)
        return None

    def _scales(self, goal: Poly, effort: Effort) -> Iterator[tuple[Known, ...]]:
        """Nothing; what clears the denominators; and each scalar that is known to be positive."""
        yield ()
        divisors = [x.arguments[0] for x in INV.among(sorted(goal.letters())) if x.is_scalar]
        divisors += [scalars(polys.denominators(goal))] if polys.denominators(goal) else []
        if positive := tuple(Known(own) for own in divisors if self.signs.is_positive(own)):
            yield positive
        for fact in self.premises.bounds if effort > Effort.GLANCE else ():
            if fact.order is Order.GREATER and fact.poly.is_scalar:
                yield (Known(fact.poly, fact),)

    def _by_squaring(self, name: str, left: Poly, right: Poly, order: Order, effort: Effort) -> Fact | None:
        has_root = any(NORM.argument(x) or ROOT.argument(x) for x in (left - right).letters())
        if not (has_root and left.is_scalar and self.signs.sign(left) >= Sign.NOT_NEGATIVE):
            return None
        return self._searched(Fact(name, left, right, (), order=order, of_squares=True), effort)

    def _add_lemmas(self) -> None:
        if not self._has_lemmas:
            self._has_lemmas = True
            for lemma in filter(None, self._lemmas()):
                self.premises = replace(self.premises, bounds=[*self.premises.bounds, lemma])

    def _lemmas(self) -> Iterator[Fact | None]:
        for x in sorted(self._letters, key=lambda x: x.depth):
            if DIAG.gave(x):
                yield self._of_diagonal(x)
            elif INV.gave(x) and not self.signs.is_positive(product(x)) and self.signs.grants(x):
                yield self._of_inverse(x)
        for first, second in combinations(LENGTH.among(self._letters)[:_MOST_NORMS], 2):
            if first.arguments[0].shape == second.arguments[0].shape:
                inner, both = (first.arguments[0].T * second.arguments[0]).trace(), product(first) * product(second)
                yield from (self._by_squaring("", both, own, Order.AT_LEAST, Effort.QUICK) for own in (inner, -inner))

    def _of_diagonal(self, x: Letter) -> Fact | None:
        entries = product(x) * polys.ones(x.rows)
        step = self._searched(Fact("", entries, polys.zero_like(entries), (), order=Order.AT_LEAST), Effort.GLANCE)
        return step and Fact(
            "", product(x), Poly(*x.shape), (), order=Order.AT_LEAST, parts=((Known(product(x), step),),)
        )

    def _of_inverse(self, x: Letter) -> Fact | None:
        """If M is semidefinite, so is its inverse X, which is X' M X."""
        [m], inverse = x.arguments, product(x)
        for order in (Order.DEFINITE, Order.SEMIDEFINITE):
            if step := self._searched(Fact("", m, polys.zero_like(m), (), order=order), Effort.QUICK):
                square = Square(inverse, Known(m, step))
                same = self.equations.prove("", inverse, square.value(), thoroughly=True)
                return same and Fact("", inverse, Poly(*x.shape), (itself(same),), order=order, parts=((square,),))
        return None


def _spreads(goal: Poly, member: Member, signs: Signs) -> Iterator[Total]:
    """The squared distances of the members from their mean, weighted to take up a negative square of their sum."""
    for (atoms, _), coefficient in goal.terms.items() if goal.is_scalar else ():
        for atom, _ in (item for item in atoms if item[1] == 1 and item[0][0].is_sum):
            weight = scalars(merged(atoms, [(atom, -1)]), -coefficient) * polys.size(member.last)
            for own, root in (one for one in summed_roots(atom) if one[0].last == member.last):
                gap = renamed(root, {own: member}) - polys.reciprocal(polys.size(own.last)) * summed_over(root, [own])
                part = Known(weight), Square(gap, Known(identity(gap.rows)))
                if signs.sign(weight) >= Sign.NOT_NEGATIVE:
                    square = Fact("", value_of(part), number(0), (), order=Order.AT_LEAST, parts=(part,))
                    yield Total(Known(square.left, square), (member,))


def _share_of(whole: Poly, member: Member) -> Poly:
    """What the whole is the sum of, over the member. A term with no such sum is shared out evenly."""
    parts = []
    for over, body in opened(whole):
        own = next((other for other in over if other.last == member.last), None)
        share = renamed(body, {own: member}) if own else polys.reciprocal(polys.size(member.last)) * body
        parts.append(summed_over(share, [other for other in over if other != own]))
    return total(whole.shape, parts)


class _Search:
    """One goal. Its monomials bring columns that hold them, which bring new monomials, and so on."""

    def __init__(self, prover: OrderProver, wanted: Fact, products: Products, reach: _Reach, budget: Budget) -> None:
        self._wanted, self._budget, self._signs = wanted, budget, prover.signs
        self._rewriter, self._equations = prover.equations.rewriter, prover.equations.linear_facts
        self._goal = wanted.expanded_sides()[0]
        self._is_strict = wanted.order in (Order.GREATER, Order.DEFINITE)
        self._weak = Order.SEMIDEFINITE if wanted.order in (Order.SEMIDEFINITE, Order.DEFINITE) else Order.AT_LEAST
        self._products, self._reach, self._target = products, reach, self._reduced(self._goal)
        known = (own for own in known_values(prover.premises) if not own.poly.is_scalar)
        self._weights = [own for own in known if own.positivity(self._signs).form >= Sign.NOT_NEGATIVE]
        fronts = partial(self._products.scalars_with, most=1)
        self._squares = Squares(self._signs, self._weights, fronts, self._goal.shape)
        letters = self._goal.letters().union(
            *(fact.poly.letters() for fact in (*self._equations, *prover.premises.bounds))
        )
        plain = {x for x in letters if not (x.is_ones or UNIT.gave(x) or (x,) in self._rewriter.units)}
        self._counted = letters & prover.premises.unknowns or plain
        self._degree = cache(lambda poly: polys.highest_degree(poly, self._counted))
        self._highest = reach.headroom + max(self._degree(self._goal), self._degree(self._as_poly(self._target)))
        self._columns: list[Column] = []
        self._tried: set[Hashable] = set()
        self._seen = dict.fromkeys([*self._target, *self._goal.terms])
        self._depth = self._explored = 0

    def _reduced(self, poly: Poly) -> Terms:
        self._budget.spend(1 + len(poly.terms))
        return self._rewriter.reduced(dict(poly.terms), poly.shape, self._budget)

    def _as_poly(self, terms: Terms) -> Poly:
        return Poly(*self._goal.shape, terms.items())

    @property
    def size(self) -> int:
        return len(self._seen) * (1 + self._reach.headroom + 2 * self._reach.is_wide)

    @property
    def is_done(self) -> bool:
        return self._depth >= _MOST_ROUNDS or (self._depth > 1 and self._explored == len(self._seen))

    def next_round(self, may_program: bool) -> Fact | None:
        frontier, self._explored, before = list(self._seen)[self._explored :], len(self._seen), len(self._columns)
        self._grow(frontier)
        arguments = self._target, self._columns, self._is_strict, self._budget
        weights = None if self._depth else by_elimination(*arguments)
        if weights is None and may_program and len(self._columns) > before:
            weights = by_programming(*arguments)
        self._depth += 1
        return None if weights is None else self._closed(weights)

    def _grow(self, frontier: list[Monomial]) -> None:
        has_squares, is_wide = self._goal.rows == self._goal.cols, self._reach.is_wide
        for monomial in frontier if has_squares else ():
            self._budget.spend(8)
            self._squares.read(monomial)
        for monomial in self._target if has_squares and is_wide and not self._depth else ():
            self._squares.read_as_product(monomial)
        self._add_parts(self._squares.completed(self._target) if is_wide or not self._depth else ())
        self._add_parts(self._squares.single())
        for most in (1, _MOST_FACTS_IN_A_PRODUCT):
            self._add_parts(part for monomial in frontier for part in self._products.with_term(monomial, most))
        if is_wide:
            self._add_parts(self._squares.pairs(lambda cross: not self._seen.keys().isdisjoint(self._reduced(cross))))
            self._add_parts(self._products.plain())
        if has_squares and not self._goal.is_scalar:
            # A projector is its own square.
            self._add_parts([(Square(self._goal, Known(identity(self._goal.rows))),)])
        for monomial in frontier:
            self._add_multiples(monomial)

    def _add_parts(self, parts: Iterable[Summand]) -> None:
        for part in parts:
            self._budget.spend(1)
            if sum(map(self._degree, polys_in(part))) <= self._highest and part not in self._tried:
                self._tried.add(part)
                self._budget.spend(8 * len(part))
                if self._goal.is_scalar or shows(self._weak, [part], self._signs):
                    is_strict = self._is_strict and shows(self._wanted.order, [part], self._signs)
                    self._add(Column(self._reduced(value_of(part)), part, is_strict))

    def _add_multiples(self, monomial: Monomial) -> None:
        units, rows = self._rewriter.units, self._goal.rows
        for fact in self._equations:
            for flipped, poly in dict.fromkeys([(False, fact.poly), (fact.poly != fact.poly.T, fact.poly.T)]):
                self._budget.spend(1 + len(poly.terms) // 4)
                room = self._highest - polys.degree(monomial, self._counted) - self._degree(poly)
                patterns = [own for own in poly.terms if own[1] or poly.is_scalar]
                patterns = [own for own in patterns if room + polys.degree(own, self._counted) >= 0]
                for context in (
                    context for own in patterns for context in contexts(own, monomial, units, fact.members)
                ):
                    if (fact, flipped, context) not in self._tried:
                        self._tried.add((fact, flipped, context))
                        value = self._reduced(self._as_poly(context.around(poly)))
                        self._add(Column(value, term=partial(context.term, fact, flipped, rows=rows)))

    def _add(self, column: Column) -> None:
        key = frozenset(column.value.items()), column.is_strict, column.term is None
        if (column.value or column.is_strict) and key not in self._tried and len(self._columns) < _MOST_COLUMNS:
            self._tried.add(key)
            self._columns.append(column)
            self._seen |= dict.fromkeys(column.value)

    def _closed(self, weights: Weights) -> Fact:
        """Adds the uses of the rewriter, which the columns took for granted."""
        terms = [column.term(number(weight)) for column, weight in weights if column.term]
        parts = [(Known(number(weight)), *column.part) for column, weight in weights if not column.term]
        used = total(self._goal.shape, [*(term.value() for term in terms), *map(value_of, parts)])
        _, uses = self._rewriter.reduce(self._goal - used, self._budget)
        return replace(self._wanted, terms=(*terms_of(uses, self._goal.rows), *terms), parts=tuple(parts))
