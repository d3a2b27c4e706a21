"""Finds a certificate for an equation: by rewriting, then in a linear span, then by completion."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Letter, Poly, identity, letters_in, number, scalars
from symsvd._checker.certificate import Fact, Factor, Term
from symsvd._checker.definitions import NORM, ROOT, closure
from symsvd._checker.members import TooManySums, opened
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import Member
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import PINV
from symsvd._model.polynomials import atoms_of
from symsvd._search.proofs.coefficients import parameters
from symsvd._search.proofs.completion import complete, lemma
from symsvd._search.proofs.penrose import absorptions, by_penrose
from symsvd._search.proofs.rewriting import Rewriter, itself, scaled, terms_of
from symsvd._search.proofs.span import Combination, SpanSearch, cofactor

# Steps for one attempt: a quick one, before any counterexample is sought, and a thorough one after.
QUICK, THOROUGH = 30_000, 300_000
_STEPS_FOR_A_LEMMA = 100_000
_MOST_EARLY_LEMMAS = 16
_MOST_TERMS_TO_SQUARE = 6


class InversePair(NamedTuple):
    """An inverse X of M, with the facts X M = I and M X = I."""

    x: Poly
    m: Poly
    on_the_left: Fact
    on_the_right: Fact


@dataclass(frozen=True)
class Premises:
    """What a proof may use."""

    signs: Signs
    unknowns: frozenset[Letter]
    # Facts whose left side is always replaced by their right side.
    substitutions: list[Fact] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    # Facts that are cited where the goal is just a multiple of one.
    results: list[Fact] = field(default_factory=list)
    inverses: list[InversePair] = field(default_factory=list)
    # Inequalities. Only a proof of an inequality has any.
    bounds: list[Fact] = field(default_factory=list)
    # For each family, the member that facts are stated for.
    members: tuple[Member, ...] = ()

    @cached_property
    def hypotheses(self) -> set[Fact]:
        """All that these facts rest on in the end."""
        facts = [*self.substitutions, *self.facts, *self.results, *self.bounds]
        return {own for own in Fact("", number(0), number(0), tuple(map(itself, facts))).support() if own.terms is None}


class Prover:
    def __init__(self, premises: Premises, *goals: Poly) -> None:
        """`goals` are the equations that it may be asked for; it needs to know their scalars."""
        self.premises, self.signs = premises, premises.signs
        everything = [*goals, *(fact.poly for fact in (*premises.substitutions, *premises.facts))]
        everything += [body for poly in everything for over, body in opened(poly) if over]
        self._size = sum(len(poly.terms) for poly in everything)
        known = {
            atom
            for atom in atoms_of(*everything)
            if polys.is_size(atom) or (atom[0].is_scalar and not polys.is_one_of(atom[0], premises.unknowns))
        }
        known -= atoms_of(*(fact.left for fact in premises.substitutions if fact.left.is_scalar))
        named = {atom for atom in known if not atom[0].definition}
        divisors = {atom for fact in premises.substitutions for atom, _ in polys.denominators(fact.right)}
        units = {atom for atom in named if self.signs.is_nonzero(polys.atom_power(atom))}
        units |= {atom for atom in divisors if atom[0].is_scalar and not atom[0].definition}
        self.rewriter, self._doubtful = Rewriter(units), named - units
        for fact in premises.substitutions:
            self.rewriter.add_substitution(fact)
        # Short facts on known values rewrite everywhere; the others are combined linearly.
        self.linear_facts: list[Fact] = []
        for fact in sorted(premises.facts, key=lambda fact: not self._is_short(fact)):
            simple = self._as_lemma(fact)
            if simple and not (self._is_short(simple) and self.rewriter.add(simple)):
                self.linear_facts.append(simple)
        if any(fact.right == fact.left.T for fact in premises.facts):
            self._complete_short_facts()
        self._full = self.rewriter.copy()
        for fact in self.linear_facts:
            self._full.add(fact)
        inverses = {atom for x, _, _, _ in premises.inverses if x.is_scalar for atom in atoms_of(x)}
        self._free, self._ties = parameters(named | inverses, self.linear_facts)
        self._free -= inverses - {tie.atom for tie in self._ties}

    def _complete_short_facts(self) -> None:
        """That a product is symmetric says little as a rule until it is combined with the others."""
        with suppress(OutOfSteps):
            for _ in islice(complete(self.rewriter, Budget(QUICK)), _MOST_EARLY_LEMMAS):
                pass

    def _is_short(self, fact: Fact) -> bool:
        defines_diagonal = polys.as_diagonal(fact.left) is not None and polys.as_diagonal(fact.right) is None
        # A factor that may be zero is cancelled only in the span, where that becomes a condition.
        may_cancel = not fact.poly.is_scalar and atoms_of(fact.poly) & self._doubtful
        return (
            len(fact.poly.terms) <= 2
            and not (defines_diagonal or may_cancel)
            and not polys.holds(fact.poly, self.premises.unknowns)
        )

    def _as_lemma(self, fact: Fact) -> Fact | None:
        try:
            budget = Budget(THOROUGH)
            rest, _ = self.rewriter.reduce(fact.poly, budget)
            return fact if rest == fact.poly else lemma(self.rewriter, fact.poly, [itself(fact)], budget)
        except OutOfSteps:
            return fact

    def simplified(self, poly: Poly) -> Poly:
        """What rewriting makes of the polynomial."""
        try:
            return self._full.reduce(poly, Budget(THOROUGH))[0]
        except OutOfSteps:
            return poly

    def consequences(self) -> Iterator[Fact]:
        """The facts, and then what completion draws from them within a quick budget."""
        yield from (*self.premises.substitutions, *self.premises.facts, *self.linear_facts)
        try:
            yield from complete(self._full.copy(), Budget(QUICK))
        except OutOfSteps:
            return

    def prove(self, name: str, left: Poly, right: Poly, thoroughly: bool = False) -> Fact | None:
        goal = left - right
        if thoroughly and (fact := self._with_pseudoinverses(name, left, right)):
            return fact
        found = self._cited(goal) or self._search(left, right, thoroughly)
        if found is not None:
            return self._fact(name, left, right, found)
        are_not_negative = goal.is_scalar and min(map(self.signs.sign, (left, right))) >= Sign.NOT_NEGATIVE
        has_root = any(x.definition and x.definition.function in (ROOT.name, NORM.name) for x in goal.letters())
        if are_not_negative and has_root and (found := self._search(left * left, right * right, thoroughly)):
            return replace(self._fact(name, left, right, found), of_squares=True)
        if not thoroughly:
            return None
        if len(goal.terms) <= _MOST_TERMS_TO_SQUARE and (
            found := self._search((goal.T * goal).trace(), number(0), False)
        ):
            return replace(self._fact(name, left, right, found), squared=True)
        return None

    def _with_pseudoinverses(self, name: str, left: Poly, right: Poly) -> Fact | None:
        """Two arguments that the general search is slow to find, or never does."""
        goal = left - right
        letters = PINV.among(closure(goal.letters()))
        if not letters:
            return None
        lemmas = list(absorptions(letters, self._lemma))
        helped = self._with_lemmas(lemmas, goal) if lemmas else self
        if fact := by_penrose(name, left, right, partial(helped._lemma, steps=_STEPS_FOR_A_LEMMA)):
            return fact
        found = helped._by_gram(goal) if len(goal.terms) <= _MOST_TERMS_TO_SQUARE else None
        return None if found is None else replace(self._fact(name, left, right, found), squared=True)

    def _with_lemmas(self, lemmas: list[Fact], goal: Poly) -> Prover:
        """Also with what follows from the facts that have no transpose, among which completion gets much further."""
        facts = [*self.premises.facts, *lemmas]
        plain = [f for f in facts if not any(x.transposed for monomial in f.poly.terms for x in letters_in(monomial))]
        rewriter = Prover(replace(self.premises, facts=plain), goal)._full
        with suppress(OutOfSteps):
            for found in complete(rewriter, Budget(QUICK)):
                facts.append(found)
        return Prover(replace(self.premises, facts=facts), goal)

    def _fact(self, name: str, left: Poly, right: Poly, found: Combination) -> Fact:
        factors = tuple(Factor(factor, cofactor(factor, self.signs) or number(1)) for factor in found.factors)
        return Fact(name, left, right, tuple(found.terms), factors)

    def _lemma(self, left: Poly, right: Poly, steps: int = 0) -> Fact | None:
        """By rewriting; with `steps`, also by the quick search and by completion."""
        with suppress(OutOfSteps):
            found = self._by_rewriting(left - right, self._full, Budget(QUICK))
            if found is None and steps:
                found = self._by_completion(left - right, Budget(steps)) or self._search(left, right, thoroughly=False)
            return None if found is None else self._fact("", left, right, found)
        return None

    def _by_gram(self, goal: Poly) -> Combination | None:
        """The squared norm of E is the trace of E'E, and of E E'. Completion can show one of those to be 0."""
        for gram in () if goal.is_scalar else (goal.T * goal, goal * goal.T):
            if step := self._lemma(gram, polys.zero_like(gram), _STEPS_FOR_A_LEMMA):
                return Combination([], [Term(identity(gram.rows), step, False, identity(gram.rows), number(1))])
        return None

    def _cited(self, goal: Poly) -> Combination | None:
        for fact in self.premises.results if goal else ():
            for flipped, poly in ((False, fact.poly), (True, fact.poly.T)):
                if poly.shape != goal.shape or len(poly.terms) != len(goal.terms):
                    continue
                first = next(polys.monomials(poly))
                for own in polys.monomials(goal):
                    [((atoms, _), c)] = own.terms.items()
                    ratio = scalars(atoms, c) * polys.reciprocal(first)
                    divisor = scalars(polys.denominators(ratio))
                    if self.signs.is_nonzero(divisor) and ratio * poly == goal:
                        return Combination([], [Term(ratio * identity(poly.rows), fact, flipped, identity(poly.cols))])
        return None

    def _search(self, left: Poly, right: Poly, thoroughly: bool) -> Combination | None:
        goal, steps = left - right, (THOROUGH if thoroughly else QUICK) + 200 * self._size
        attempts: list[Callable[[Budget], Combination | None]] = [
            lambda budget: self._by_rewriting(goal, self._full, budget),
            lambda budget: self._through_inverses(left, right, 3, budget),
            lambda budget: self._in_span(goal, self.rewriter, budget),
            lambda budget: self._times_a_diagonal(goal, budget),
        ]
        if thoroughly:
            attempts.insert(2, lambda budget: self._by_completion(goal, budget))
            attempts.append(lambda budget: self._by_cancelling(goal, budget))
        for attempt in attempts:
            try:
                if (found := attempt(Budget(steps))) is not None:
                    return found
            except (OutOfSteps, TooManySums):
                # A goal that exhausts one long attempt tends to exhaust them all.
                steps = steps * 2 // 3 if thoroughly else steps
        return None

    def _cleared(self, goal: Poly, rewriter: Rewriter, budget: Budget) -> tuple[Poly, Combination]:
        """What is left of the goal once it is multiplied by its denominators and rewritten."""
        factors: list[Poly] = []
        for _ in range(4):
            rest, uses = rewriter.reduce(goal, budget)
            below = [(atom, n) for atom, n in polys.denominators(rest) if atom not in rewriter.units]
            if not below or len(factors) == 3:
                break
            factors.append(scalars(tuple(below)))
            goal = factors[-1] * goal
        return rest, Combination(factors, terms_of(uses, goal.rows))

    def _by_rewriting(self, goal: Poly, rewriter: Rewriter, budget: Budget) -> Combination | None:
        rest, found = self._cleared(goal, rewriter, budget)
        return None if rest else found

    def _in_span(
        self, goal: Poly, rewriter: Rewriter, budget: Budget, more: tuple[Fact, ...] = ()
    ) -> Combination | None:
        rest, first = self._cleared(goal, rewriter, budget)
        tied = {tie.fact for tie in self._ties}
        facts = [fact for fact in (*self.linear_facts, *more) if fact not in tied]
        second = SpanSearch(facts, rewriter, self._free, self._ties, self.signs).find(rest, budget)
        if second is None:
            return None
        terms = first.terms
        for factor in second.factors:
            terms = [scaled(term, factor) for term in terms]
        return Combination(first.factors + second.factors, terms + second.terms)

    def _through_inverses(self, left: Poly, right: Poly, depth: int, budget: Budget) -> Combination | None:
        """To show X a = b for X = inv(M), show a = M b."""
        goal = left - right
        longest_first = sorted(self.premises.inverses, key=lambda inverse: -len(inverse.m.terms))
        for x, m, undone, redone in longest_first if depth else ():
            for flipped in (False, True) if not x.is_scalar else ():
                inverse, matrix = (x.T, m.T) if flipped else (x, m)
                letter = polys.as_letter(inverse)
                rows = identity(goal.rows)
                cols = identity(goal.cols)
                budget.spend(4 * len(goal.terms) * len(m.terms))
                if any(word[:1] == (letter,) for _, word in goal.terms):
                    step = self._step(matrix * left, matrix * right, depth, budget)
                    if step:
                        cancel = Term(-rows, redone if flipped else undone, flipped, goal)
                        return Combination([], [cancel, Term(inverse, step, False, cols)])
                elif any(word[-1:] == (letter,) for _, word in goal.terms):
                    step = self._step(left * matrix, right * matrix, depth, budget)
                    if step:
                        cancel = Term(-goal, undone if flipped else redone, flipped, cols)
                        return Combination([], [cancel, Term(rows, step, False, inverse)])
                if x == x.T:
                    break
        return None

    def _step(self, left: Poly, right: Poly, depth: int, budget: Budget) -> Fact | None:
        (first, before) = self._full.reduce(left, budget)
        (second, after) = self._full.reduce(right, budget)
        found = self._by_rewriting(first - second, self._full, budget)
        if found is None and (inner := self._through_inverses(first, second, depth - 1, budget)):
            found = Combination([], [itself(Fact("", first, second, tuple(inner.terms)))])
        if found is None or found.factors:
            return None
        back = [scaled(term, number(-1)) for term in terms_of(after, left.rows)]
        return Fact("", left, right, (*terms_of(before, left.rows), *found.terms, *back))

    def _times_a_diagonal(self, goal: Poly, budget: Budget) -> Combination | None:
        """Shows that the goal times an invertible diagonal matrix is 0."""
        rows, cols = identity(goal.rows), identity(goal.cols)
        diagonals = [own for own in self.premises.inverses if own.x.is_diagonal and not own.x.is_scalar]
        for first, second, fact in ((a, b, fact) for x, m, fact, _ in diagonals for a, b in ((x, m), (m, x))):
            for on_left in (side for side in (True, False) if first.rows == goal.shape[not side]):
                scaled_goal = first * goal if on_left else goal * first
                found = self._in_span(scaled_goal, self.rewriter, budget)
                if found and not found.factors:
                    step = Fact("", scaled_goal, polys.zero_like(goal), tuple(found.terms))
                    if on_left:
                        return Combination([], [Term(-rows, fact, False, goal), Term(second, step, False, cols)])
                    return Combination([], [Term(-goal, fact, False, cols), Term(rows, step, False, second)])
        return None

    def _by_completion(self, goal: Poly, budget: Budget) -> Combination | None:
        rewriter, lemmas = self._full.copy(), []
        for found in complete(rewriter, budget):
            lemmas.append(found)
            if (result := self._by_rewriting(goal, rewriter, budget)) is not None:
                return result
            if len(lemmas) in (4, 16):
                try:
                    if (result := self._in_span(goal, self.rewriter, Budget(QUICK), tuple(lemmas))) is not None:
                        return result
                except OutOfSteps:
                    continue
        return None

    def _by_cancelling(self, goal: Poly, budget: Budget) -> Combination | None:
        """Shows that the goal times something assumed nonzero is 0."""
        for known in self.signs.nonzero:
            if not atoms_of(known) <= self._free and (found := self._in_span(known * goal, self.rewriter, budget)):
                return Combination([known, *found.factors], found.terms)
        return None
