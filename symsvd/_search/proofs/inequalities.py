"""Finds a certificate for an inequality: the difference as squares and products of known signs, given the equations.

This file chooses what to search for, such as the goal times its denominators, or one member's share of a sum.
`column_search.py` does each search.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from itertools import combinations

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Poly, identity, number, product, scalars, total
from symsvd._checker.definitions import NORM, ROOT, closure
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._checker.members import members_of, opened, renamed, summed_over
from symsvd._checker.normal_form import merged
from symsvd._checker.order import Known, Order, Pairing, Square, Summand, Total, value_of
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE, Member
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import DIAG
from symsvd._model.functions.roots import NORM_FUNCTION
from symsvd._search.proofs.column_search import ColumnSearch, Reach
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.products import Products
from symsvd._search.proofs.prover import Prover
from symsvd._search.proofs.rewriting import itself
from symsvd._search.proofs.squares import summed_roots

# Cauchy and Schwarz's inequality is tried for each pair of this many norms.
_MOST_NORMS = 4


class Effort(IntEnum):
    """How hard to search, as a number of steps. A glance takes one round, and no linear program."""

    GLANCE = 20_000
    QUICK = 40_000
    THOROUGH = 160_000


_QUICK_REACHES = (
    Reach(headroom=0, is_wide=False),
    Reach(headroom=1, is_wide=False),
    Reach(headroom=0, is_wide=True),
    Reach(headroom=1, is_wide=True),
)
_REACHES = {
    Effort.GLANCE: (Reach(headroom=0, is_wide=False),),
    Effort.QUICK: _QUICK_REACHES,
    Effort.THOROUGH: (*_QUICK_REACHES, Reach(headroom=2, is_wide=False), Reach(headroom=2, is_wide=True)),
}


class OrderProver:
    """Proves inequalities from premises that have bounds, and equations that follow from two inequalities."""

    def __init__(self, premises: Premises, *goals: Poly) -> None:
        """Prepare the premises. `goals` are the polynomials whose signs may be asked for."""
        self.premises = premises
        self._signs = premises.signs
        self._equations = Prover(premises, *goals, *(fact.poly for fact in premises.bounds))
        self._letters = closure(letter for goal in goals for letter in goal.letters())
        self._has_lemmas = False

    def prove(self, name: str, left: Poly, right: Poly, order: Order, effort: Effort) -> Fact | None:
        """Find a certificate that `left - right` is in this order to 0, or return None."""
        self._add_lemmas_once()
        if order is Order.EQUAL:
            return self._prove_equal(name, left, right, effort)
        wanted = _unproved(name, left, right, order)
        is_a_row = left.rows == ONE and left.cols != ONE
        if is_a_row:
            of_columns = self.prove("", left.T, right.T, order, effort)
            if of_columns is None:
                return None
            return _with_parts(wanted, (Known(of_columns.poly.T, of_columns),))
        for scale in self._positive_scales(left - right, effort):
            fact = self._search(replace(wanted, scale=scale), effort)
            if fact:
                return fact
        return self._by_squaring(wanted, effort) or self._by_members(wanted, effort)

    def _prove_sign(self, poly: Poly, order: Order, effort: Effort) -> Fact | None:
        """Find a certificate that the polynomial is in this order to 0, as in `poly >= 0`."""
        return self.prove("", poly, polys.zero_like(poly), order, effort)

    def _prove_equal(self, name: str, left: Poly, right: Poly, effort: Effort) -> Fact | None:
        """Show that each side is at least the other; or else that the squared norm of their difference is at most 0."""
        at_least = self.prove("", left, right, Order.AT_LEAST, effort)
        if at_least and (at_most := self.prove("", right, left, Order.AT_LEAST, effort)):
            return Fact(name, left, right, (), between=(at_least, at_most))
        if effort is not Effort.THOROUGH:
            return None
        difference = left - right
        squared_norm = (difference.T * difference).trace()
        at_most_zero = self.prove("", number(0), squared_norm, Order.AT_LEAST, effort)
        if at_most_zero is None:
            return None
        square = Pairing(Square(difference, Known(identity(difference.rows))), Known(identity(difference.cols)))
        at_least_zero = _with_parts(_unproved_sign(squared_norm, Order.AT_LEAST), (square,))
        is_zero = Fact("", squared_norm, number(0), (), between=(at_least_zero, at_most_zero))
        return Fact(name, left, right, (itself(is_zero),), squared=True)

    def _positive_scales(self, goal: Poly, effort: Effort) -> Iterator[tuple[Known, ...]]:
        """Yield what to multiply the goal by: nothing; its positive divisors; and each scalar known to be positive."""
        yield ()
        divisors = [inverse.arguments[0] for inverse in INV.among(sorted(goal.letters())) if inverse.is_scalar]
        denominators = polys.denominators(goal)
        if denominators:
            divisors.append(scalars(denominators))
        positive_divisors = tuple(Known(divisor) for divisor in divisors if self._signs.is_positive(divisor))
        if positive_divisors:
            yield positive_divisors
        if effort is Effort.GLANCE:
            return
        for fact in self.premises.bounds:
            if fact.order is Order.GREATER and fact.poly.is_scalar:
                yield (Known(fact.poly, fact),)

    def _search(self, wanted: Fact, effort: Effort) -> Fact | None:
        """Run searches of several reaches on one budget. They take turns: the one that is still smallest goes on."""
        budget = Budget(effort)
        is_a_glance = effort is Effort.GLANCE
        with suppress(OutOfSteps):
            goal, _ = wanted.expanded_sides()
            products = Products(self.premises, goal, self._equations.rewriter, budget)
            searches = [
                ColumnSearch(wanted, self.premises, self._equations, products, reach, budget)
                for reach in _REACHES[effort]
            ]
            while searches:
                smallest = min(searches, key=lambda search: search.size)
                fact = smallest.next_round(may_program=not is_a_glance)
                if fact:
                    return fact
                if smallest.is_exhausted or is_a_glance:
                    searches.remove(smallest)
        return None

    def _by_squaring(self, wanted: Fact, effort: Effort) -> Fact | None:
        """Compare the squares of two scalars, where a square root or a norm occurs and the larger is not negative."""
        has_root = any(NORM.argument(letter) or ROOT.argument(letter) for letter in wanted.poly.letters())
        if not (has_root and wanted.left.is_scalar and self._signs.sign(wanted.left) >= Sign.NOT_NEGATIVE):
            return None
        return self._search(replace(wanted, of_squares=True), effort)

    def _by_members(self, wanted: Fact, effort: Effort) -> Fact | None:
        """Prove a goal that sums over a family: take out a spread around the mean, or show the sign of each term."""
        goal = wanted.poly
        summed_counts = {member.last for over, _ in opened(goal) for member in over}
        for member in self.premises.members:
            if member.last not in summed_counts or member in members_of(goal):
                continue
            spread = _spread_around_mean(goal, member, self._signs)
            if spread:
                rest = goal - spread.value()
                of_rest = self._prove_sign(rest, wanted.order, effort)
                if of_rest:
                    return _with_parts(wanted, (spread,), (Known(rest, of_rest),))
            share = _share_of(goal, member)
            if share and (of_share := self._prove_sign(share, wanted.order, effort)):
                return _with_parts(wanted, (Total(Known(share, of_share), (member,)),))
        return None

    # Lemmas on the letters of the goals

    def _add_lemmas_once(self) -> None:
        """Add to the bounds what can be shown of the goals' letters. Each lemma may use the earlier ones."""
        if self._has_lemmas:
            return
        self._has_lemmas = True
        for letter in sorted(self._letters, key=lambda letter: letter.depth):
            if DIAG.is_function_of(letter):
                self._add_lemma(self._sign_of_diagonal(letter))
            elif (
                INV.is_function_of(letter)
                and not self._signs.is_positive(product(letter))
                and self._signs.grants(letter)
            ):
                self._add_lemma(self._sign_of_inverse(letter))
        for first_norm, second_norm in combinations(NORM_FUNCTION.among(self._letters)[:_MOST_NORMS], 2):
            self._add_cauchy_schwarz(first_norm, second_norm)

    def _add_lemma(self, lemma: Fact | None) -> None:
        if lemma:
            self.premises = replace(self.premises, bounds=[*self.premises.bounds, lemma])

    def _add_cauchy_schwarz(self, first_norm: Letter, second_norm: Letter) -> None:
        """Add that the product of two norms is at least the inner product, and at least its negative."""
        [first] = first_norm.arguments
        [second] = second_norm.arguments
        if first.shape != second.shape:
            return
        inner_product = (first.T * second).trace()
        both_norms = product(first_norm) * product(second_norm)
        for smaller in (inner_product, -inner_product):
            self._add_lemma(self._by_squaring(_unproved("", both_norms, smaller, Order.AT_LEAST), Effort.QUICK))

    def _sign_of_diagonal(self, letter: Letter) -> Fact | None:
        """Show that diag(v) is not negative, if a glance shows that of v."""
        diagonal = product(letter)
        entries = diagonal * polys.ones(letter.rows)
        of_entries = self._search(_unproved_sign(entries, Order.AT_LEAST), Effort.GLANCE)
        if of_entries is None:
            return None
        return _with_parts(_unproved_sign(diagonal, Order.AT_LEAST), (Known(diagonal, of_entries),))

    def _sign_of_inverse(self, letter: Letter) -> Fact | None:
        """Show that the inverse X of M is definite or semidefinite if M is, since X is X' M X."""
        [matrix] = letter.arguments
        inverse = product(letter)
        for order in (Order.DEFINITE, Order.SEMIDEFINITE):
            of_matrix = self._search(_unproved_sign(matrix, order), Effort.QUICK)
            if of_matrix is None:
                continue
            square = Square(inverse, Known(matrix, of_matrix))
            is_that_square = self._equations.prove("", inverse, square.value(), thoroughly=True)
            if is_that_square is None:
                return None
            return replace(_unproved_sign(inverse, order), terms=(itself(is_that_square),), parts=((square,),))
        return None


def _unproved(name: str, left: Poly, right: Poly, order: Order) -> Fact:
    """State an inequality as a step that has no terms and no parts yet."""
    return Fact(name, left, right, (), order=order)


def _unproved_sign(poly: Poly, order: Order) -> Fact:
    return _unproved("", poly, polys.zero_like(poly), order)


def _with_parts(wanted: Fact, *parts: Summand) -> Fact:
    """Complete a step whose difference is just the sum of these parts."""
    return replace(wanted, parts=parts)


def _spread_around_mean(goal: Poly, member: Member, signs: Signs) -> Total | None:
    """Find a sum of squares that accounts for a term -c |sum_v r_v|^2 of the goal, where c is not negative.

    With V members, that is c V sum_v |r_v - mean|^2, which equals c V sum_v |r_v|^2 - c |sum_v r_v|^2.
    """
    if not goal.is_scalar:
        return None
    for (atoms, _), coefficient in goal.terms.items():
        for atom, power in atoms:
            if power != 1 or not atom[0].is_sum:
                continue
            weight = scalars(merged(atoms, [(atom, -1)]), -coefficient) * polys.size(member.last)
            for summed_member, root in summed_roots(atom):
                if summed_member.last == member.last and signs.sign(weight) >= Sign.NOT_NEGATIVE:
                    mean = polys.reciprocal(polys.size(member.last)) * summed_over(root, [summed_member])
                    distance = renamed(root, {summed_member: member}) - mean
                    part = Known(weight), Square(distance, Known(identity(distance.rows)))
                    of_member = _with_parts(_unproved_sign(value_of(part), Order.AT_LEAST), part)
                    return Total(Known(of_member.left, of_member), (member,))
    return None


def _share_of(whole: Poly, member: Member) -> Poly:
    """Find what the whole is the sum of, over the member. A term with no such sum is shared out evenly."""
    shares = []
    for over, summed in opened(whole):
        in_family = next((candidate for candidate in over if candidate.last == member.last), None)
        if in_family is None:
            share = polys.reciprocal(polys.size(member.last)) * summed
        else:
            share = renamed(summed, {in_family: member})
        shares.append(summed_over(share, [remaining for remaining in over if remaining != in_family]))
    return total(whole.shape, shares)
