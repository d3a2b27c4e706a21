"""Finds a certificate for an equation, by trying one search after another, each within a budget of steps.

The goal is the left side less the right, and each search tries to write it as a sum of multiples of the premises.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Poly, identity, number, scalars
from symsvd._checker.definitions import NORM, ROOT, closure
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Word, letters_in
from symsvd._checker.members import TooManySums, opened
from symsvd._checker.signs import Sign
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import PINV
from symsvd._model.polynomials import atoms_of
from symsvd._search.proofs.combination import Combination, by_rewriting, clear_and_rewrite
from symsvd._search.proofs.completion import complete, reduced_lemma
from symsvd._search.proofs.inverses import InverseRemoval, by_diagonal_multiple
from symsvd._search.proofs.parameters import Parameters, choose_parameters
from symsvd._search.proofs.penrose import absorption_lemmas, by_penrose
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.rewriting import Rewriter, itself, orientations, scaled
from symsvd._search.proofs.span import SpanSearch

# The steps for one search: a quick one, before any counterexample is sought, and a thorough one after.
QUICK_STEPS = 30_000
_THOROUGH_STEPS = 300_000
# Each search gets this many more for each term of the goals and the premises.
_STEPS_PER_TERM = 200
_STEPS_FOR_A_LEMMA = 100_000

_MOST_TERMS_OF_A_SHORT_FACT = 2
_MOST_EARLY_LEMMAS = 16
# When completion has found this many lemmas, the span search is tried with them.
_LEMMA_COUNTS_FOR_A_SPAN = (4, 16)
_MOST_TERMS_TO_SQUARE = 6


class Prover:
    """Proves equations from fixed premises.

    It sorts the premises once. Substitutions and short facts on known values become the rules of `rewriter`, and apply
    everywhere. The others are the `linear_facts`, whose multiples are combined linearly.
    """

    def __init__(self, premises: Premises, *goals: Poly) -> None:
        """Prepare the premises. `goals` are the equations that may be asked for; their scalars must be known now."""
        self.premises = premises
        self._signs = premises.signs
        in_play = [*goals, *(fact.poly for fact in (*premises.substitutions, *premises.facts))]
        in_play += [summed for poly in in_play for summed in _summed_over_members(poly)]
        self._term_count = sum(len(poly.terms) for poly in in_play)

        known_atoms = self._known_atoms(in_play)
        units = self._units_among(known_atoms)
        self._possibly_zero = known_atoms - units
        self.rewriter = Rewriter(units)
        for fact in premises.substitutions:
            self.rewriter.add_substitution(fact)
        self.linear_facts: list[Fact] = []
        for fact in sorted(premises.facts, key=lambda fact: not self._is_short(fact)):
            self._add_as_rule_or_linear_fact(fact)
        if any(fact.right == fact.left.T for fact in premises.facts):
            self._complete_short_facts()

        # This one also has the linear facts as rules.
        self._full_rewriter = self.rewriter.copy()
        for fact in self.linear_facts:
            self._full_rewriter.add_simplification(fact)
        self._parameters = self._parameters_among(known_atoms)

    def prove(self, name: str, left: Poly, right: Poly, thoroughly: bool = False) -> Fact | None:
        """Find a certificate for `left = right`, or return None. A thorough try takes more searches and more steps."""
        goal = left - right
        if thoroughly and (fact := self._prove_with_pseudoinverses(name, left, right)):
            return fact
        combination = self._by_citing_a_result(goal) or self._search(left, right, thoroughly)
        if combination:
            return combination.as_fact(name, left, right, self._signs)
        if self._is_worth_squaring(left, right):
            combination = self._search(left * left, right * right, thoroughly)
            if combination:
                return replace(combination.as_fact(name, left, right, self._signs), of_squares=True)
        if thoroughly and len(goal.terms) <= _MOST_TERMS_TO_SQUARE:
            squared_norm = (goal.T * goal).trace()
            combination = self._search(squared_norm, number(0), thoroughly=False)
            if combination:
                return replace(combination.as_fact(name, left, right, self._signs), squared=True)
        return None

    def simplified(self, poly: Poly) -> Poly:
        """Rewrite the polynomial by all the premises. If the steps run out, return it as it is."""
        try:
            return self._full_rewriter.reduce(poly, Budget(_THOROUGH_STEPS)).remainder
        except OutOfSteps:
            return poly

    def consequences(self) -> Iterator[Fact]:
        """Yield the facts, and then what completion draws from them within a quick budget."""
        yield from (*self.premises.substitutions, *self.premises.facts, *self.linear_facts)
        with suppress(OutOfSteps):
            yield from complete(self._full_rewriter.copy(), Budget(QUICK_STEPS))

    # Preparing the premises

    def _known_atoms(self, in_play: list[Poly]) -> set[Word]:
        """Find the sizes and known scalars that are no function's value, and that no substitution replaces."""
        substituted = atoms_of(*(fact.left for fact in self.premises.substitutions if fact.left.is_scalar))
        known = set()
        for atom in atoms_of(*in_play) - substituted:
            letter = atom[0]
            is_known_scalar = letter.is_scalar and not polys.is_one_of(letter, self.premises.unknowns)
            if (polys.is_size(atom) or is_known_scalar) and not letter.definition:
                known.add(atom)
        return known

    def _units_among(self, known_atoms: set[Word]) -> set[Word]:
        """Find the *units*, the atoms that rules may divide by: nonzero known ones, and divisors in substitutions."""
        units = {atom for atom in known_atoms if self._signs.is_nonzero(polys.atom_power(atom))}
        divisors = {atom for fact in self.premises.substitutions for atom, _ in polys.denominators(fact.right)}
        return units | {atom for atom in divisors if atom[0].is_scalar and not atom[0].definition}

    def _parameters_among(self, known_atoms: set[Word]) -> Parameters:
        """Choose the coefficients of the span search. The inverse of a scalar is one only if a tie fixes it."""
        reciprocals = atoms_of(*(pair.inverse for pair in self.premises.inverses if pair.inverse.is_scalar))
        atoms, ties = choose_parameters(known_atoms | reciprocals, self.linear_facts)
        untied_reciprocals = reciprocals - {tie.atom for tie in ties}
        return Parameters(atoms - untied_reciprocals, ties)

    def _is_short(self, fact: Fact) -> bool:
        """Tell whether the fact should rewrite everywhere: it has few terms, and holds only known values."""
        if len(fact.poly.terms) > _MOST_TERMS_OF_A_SHORT_FACT:
            return False
        defines_a_diagonal = polys.as_diagonal(fact.left) is not None and polys.as_diagonal(fact.right) is None
        # A factor that may be zero is cancelled only in the span, where that becomes a condition.
        may_cancel_zero = not fact.poly.is_scalar and not self._possibly_zero.isdisjoint(atoms_of(fact.poly))
        return not (defines_a_diagonal or may_cancel_zero or polys.holds(fact.poly, self.premises.unknowns))

    def _add_as_rule_or_linear_fact(self, fact: Fact) -> None:
        """Rewrite the fact, and drop it if nothing is left. Make it a rule if it is short and can be one.

        Any other fact joins `linear_facts`.
        """
        reduced = self._reduced_fact(fact)
        if reduced is None:
            return
        new_rules = self.rewriter.add_simplification(reduced) if self._is_short(reduced) else []
        if not new_rules:
            self.linear_facts.append(reduced)

    def _reduced_fact(self, fact: Fact) -> Fact | None:
        """Rewrite the fact by the rules so far. Return None if it follows from them."""
        budget = Budget(_THOROUGH_STEPS)
        try:
            if self.rewriter.reduce(fact.poly, budget).remainder == fact.poly:
                return fact
            return reduced_lemma(self.rewriter, fact.poly, [itself(fact)], budget)
        except OutOfSteps:
            return fact

    def _complete_short_facts(self) -> None:
        """Add a few lemmas as rules. That a product is symmetric says little until it is combined with other rules."""
        with suppress(OutOfSteps):
            for _ in islice(complete(self.rewriter, Budget(QUICK_STEPS)), _MOST_EARLY_LEMMAS):
                pass

    # The general searches

    def _is_worth_squaring(self, left: Poly, right: Poly) -> bool:
        """Tell whether the sides are scalars that are not negative, and the goal holds a square root or a norm."""
        goal = left - right
        if not goal.is_scalar or min(self._signs.sign(left), self._signs.sign(right)) < Sign.NOT_NEGATIVE:
            return False
        functions = {letter.definition.function for letter in goal.letters() if letter.definition}
        return ROOT.name in functions or NORM.name in functions

    def _by_citing_a_result(self, goal: Poly) -> Combination | None:
        """Find one of the premises' results of which the goal is a scalar multiple."""
        if not goal:
            return None
        for fact in self.premises.results:
            for flipped, poly in orientations(fact.poly):
                ratio = self._ratio(goal, poly)
                if ratio is not None:
                    return Combination([], [Term(ratio * identity(poly.rows), fact, flipped, identity(poly.cols))])
        return None

    def _ratio(self, goal: Poly, poly: Poly) -> Poly | None:
        """Find the scalar monomial that takes `poly` to the goal, and that divides by nothing which may be 0."""
        if poly.shape != goal.shape or len(poly.terms) != len(goal.terms):
            return None
        first_term = next(polys.monomials(poly))
        for (atoms, _), coefficient in goal.terms.items():
            ratio = scalars(atoms, coefficient) * polys.reciprocal(first_term)
            if self._signs.is_nonzero(scalars(polys.denominators(ratio))) and ratio * poly == goal:
                return ratio
        return None

    def _search(self, left: Poly, right: Poly, thoroughly: bool) -> Combination | None:
        """Try each search in turn, with a fresh budget."""
        steps = _THOROUGH_STEPS if thoroughly else QUICK_STEPS
        steps += _STEPS_PER_TERM * self._term_count
        for search in self._searches(left, right, thoroughly):
            try:
                combination = search(Budget(steps))
            except (OutOfSteps, TooManySums):
                if thoroughly:
                    # A goal that exhausts one long search tends to exhaust them all.
                    steps = steps * 2 // 3
                continue
            if combination:
                return combination
        return None

    def _searches(self, left: Poly, right: Poly, thoroughly: bool) -> Iterator[Callable[[Budget], Combination | None]]:
        """Yield the searches for `left = right`. Each takes a budget, and returns a combination or None.

        1. Rewriting: apply all the premises as rules, and see whether the goal becomes 0.
        2. Removing inverses: show inv(M) a = b by rewriting a = M b.
        3. Completion, only if `thoroughly`: make lemmas from rules that overlap, and rewrite again after each.
        4. The span: seek the goal among the linear combinations of multiples of the facts.
        5. The span again, for the goal times an invertible diagonal matrix.
        6. The span again, only if `thoroughly`, for the goal times a scalar that is assumed nonzero.

        The first two only rewrite, so they are the cheapest. The last two repeat the span for each multiple, so they
        come after it. Completion may never end, so a quick try leaves it out. A thorough try usually follows a quick
        one in which the span has failed, and gives completion its turn first.
        """
        goal = left - right
        inverses = self.premises.inverses
        yield lambda budget: by_rewriting(goal, self._full_rewriter, budget)
        yield lambda budget: InverseRemoval(inverses, self._full_rewriter, budget).find(left, right)
        if thoroughly:
            yield lambda budget: self._by_completion(goal, budget)
        yield lambda budget: self._in_span(goal, budget)
        yield lambda budget: by_diagonal_multiple(goal, inverses, lambda multiple: self._in_span(multiple, budget))
        if thoroughly:
            yield lambda budget: self._by_nonzero_multiple(goal, budget)

    def _in_span(self, goal: Poly, budget: Budget, lemmas: tuple[Fact, ...] = ()) -> Combination | None:
        """Rewrite the goal, and seek what is left in the span of the linear facts and the lemmas."""
        remainder, rewritten = clear_and_rewrite(goal, self.rewriter, budget)
        ties = {tie.fact for tie in self._parameters.ties}
        facts = [fact for fact in (*self.linear_facts, *lemmas) if fact not in ties]
        spanned = SpanSearch(facts, self.rewriter, self._parameters, self._signs).find(remainder, budget)
        if spanned is None:
            return None
        rewriting_terms = rewritten.terms
        for factor in spanned.factors:
            rewriting_terms = [scaled(term, factor) for term in rewriting_terms]
        return Combination(rewritten.factors + spanned.factors, rewriting_terms + spanned.terms)

    def _by_completion(self, goal: Poly, budget: Budget) -> Combination | None:
        """Complete the rules, and try the goal again after each new lemma."""
        rewriter = self._full_rewriter.copy()
        lemmas = []
        for lemma in complete(rewriter, budget):
            lemmas.append(lemma)
            combination = by_rewriting(goal, rewriter, budget)
            if combination is None and len(lemmas) in _LEMMA_COUNTS_FOR_A_SPAN:
                with suppress(OutOfSteps):
                    combination = self._in_span(goal, Budget(QUICK_STEPS), tuple(lemmas))
            if combination:
                return combination
        return None

    def _by_nonzero_multiple(self, goal: Poly, budget: Budget) -> Combination | None:
        """Show that the goal times a scalar which is assumed nonzero is 0. The span has tried the parameters."""
        for nonzero in self._signs.nonzero:
            if atoms_of(nonzero).issubset(self._parameters.atoms):
                continue
            combination = self._in_span(nonzero * goal, budget)
            if combination:
                return Combination([nonzero, *combination.factors], combination.terms)
        return None

    # Goals with pseudoinverses

    def _prove_with_pseudoinverses(self, name: str, left: Poly, right: Poly) -> Fact | None:
        """Try Penrose's equations, and then a Gram matrix. The general searches find these slowly, or never."""
        goal = left - right
        pseudoinverses = PINV.among(closure(goal.letters()))
        if not pseudoinverses:
            return None
        lemmas = list(absorption_lemmas(pseudoinverses, self._easy_lemma))
        prover = self._with_lemmas(lemmas, goal) if lemmas else self
        fact = by_penrose(name, left, right, prover._hard_lemma)
        if fact or len(goal.terms) > _MOST_TERMS_TO_SQUARE:
            return fact
        combination = prover._by_gram_matrix(goal)
        if combination is None:
            return None
        return replace(combination.as_fact(name, left, right, self._signs), squared=True)

    def _with_lemmas(self, lemmas: list[Fact], goal: Poly) -> Prover:
        """Make a prover that also has the lemmas, and what follows from the facts that have no transpose.

        Among those facts alone, completion gets much further.
        """
        facts = [*self.premises.facts, *lemmas]
        untransposed = [fact for fact in facts if not _has_a_transpose(fact.poly)]
        rewriter = Prover(replace(self.premises, facts=untransposed), goal)._full_rewriter
        with suppress(OutOfSteps):
            for lemma in complete(rewriter, Budget(QUICK_STEPS)):
                facts.append(lemma)
        return Prover(replace(self.premises, facts=facts), goal)

    def _easy_lemma(self, left: Poly, right: Poly) -> Fact | None:
        """Prove an equation by rewriting alone."""
        try:
            combination = by_rewriting(left - right, self._full_rewriter, Budget(QUICK_STEPS))
        except OutOfSteps:
            return None
        return combination.as_fact("", left, right, self._signs) if combination else None

    def _hard_lemma(self, left: Poly, right: Poly) -> Fact | None:
        """Prove an equation by rewriting, by completion or by the quick searches. Give up once steps run out."""
        goal = left - right
        try:
            combination = (
                by_rewriting(goal, self._full_rewriter, Budget(QUICK_STEPS))
                or self._by_completion(goal, Budget(_STEPS_FOR_A_LEMMA))
                or self._search(left, right, thoroughly=False)
            )
        except OutOfSteps:
            return None
        return combination.as_fact("", left, right, self._signs) if combination else None

    def _by_gram_matrix(self, goal: Poly) -> Combination | None:
        """Show that the squared norm of a matrix E is 0. It is the trace of E'E and of E E', so show one to be 0."""
        if goal.is_scalar:
            return None
        for gram in (goal.T * goal, goal * goal.T):
            lemma = self._hard_lemma(gram, polys.zero_like(gram))
            if lemma:
                trace = Term(identity(gram.rows), lemma, False, identity(gram.rows), outer=number(1))
                return Combination([], [trace])
        return None


def _summed_over_members(poly: Poly) -> list[Poly]:
    """List what stands inside the polynomial's sums over members."""
    return [summed for members, summed in opened(poly) if members]


def _has_a_transpose(poly: Poly) -> bool:
    return any(letter.transposed for monomial in poly.terms for letter in letters_in(monomial))
