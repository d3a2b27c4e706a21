"""The search for a goal in the linear span of multiples of facts.

Monomials of the goal are matched against those of the facts; the multiples found bring new monomials, and
so on. Elimination modulo a prime finds which multiples are needed, and only those are solved for exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, Terms, number, total
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Atoms, Kind, Monomial, letters_in
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Shape, Space
from symsvd._model import polynomials as polys
from symsvd._model.matching import (
    Context,
    contexts,
    identity_contexts,
    search_key,
    search_keys,
    summand,
    without_coefficients,
)
from symsvd._model.polynomials import atoms_of
from symsvd._search.proofs.combination import Combination, cofactor
from symsvd._search.proofs.elimination import Echelon, SparseRow
from symsvd._search.proofs.field import Element, ScalarField
from symsvd._search.proofs.parameters import PRIME, ModularPoint, Parameters
from symsvd._search.proofs.rewriting import Rewriter, Use, orientations, scaled, terms_of

_MOST_ROUNDS = 6
# What the work costs in steps of a budget.
_PATTERNS_PER_STEP = 4
_STEPS_PER_TERM_OF_A_MULTIPLE = 3


class _Pattern(NamedTuple):
    """One monomial, without its coefficient, of a fact or of its transpose."""

    fact: Fact
    flipped: bool
    poly: Poly
    monomial: Monomial


class _Multiple(NamedTuple):
    """A fact in a context, and what the rewriter makes of that."""

    use: Use
    value: Terms


class SpanSearch:
    """A search for one goal among the linear combinations of multiples of the facts.

    The coefficients are rational functions of the parameters. Each multiple is first reduced by the rewriter.
    """

    def __init__(self, facts: Sequence[Fact], rewriter: Rewriter, parameters: Parameters, signs: Signs) -> None:
        self._rewriter = rewriter
        self._parameters = parameters
        self._signs = signs
        # Each pattern is filed under one of its letters, or under None if it has none.
        self._patterns_by_letter: dict[Hashable, list[_Pattern]] = {}
        for fact in facts:
            for pattern in self._patterns_of(fact):
                self._patterns_by_letter.setdefault(self._filing_key(pattern), []).append(pattern)
        # The position in a row of each monomial that was met so far.
        self._positions: dict[Monomial, int] = {}

    def find(self, goal: Poly, budget: Budget) -> Combination | None:
        """Write the goal as a combination of the facts. The rewriter must have reduced it already."""
        self._positions = {}
        try:
            multiples, weights = self._search_modulo_prime(goal, budget)
        except ValueError:
            # A coefficient divides by something that the ties make 0.
            return None
        if weights is None:
            return None
        combination = self._solve_exactly(goal, [multiples[source] for source in sorted(weights)], budget)
        if combination is None:
            return None
        return self._with_fewer_conditions(combination, goal, multiples, budget)

    def _patterns_of(self, fact: Fact) -> Iterator[_Pattern]:
        """Yield the monomials of the fact and of its transpose, without the parameters that serve as coefficients."""
        parameters = self._parameters.atoms
        # Inside a sum, a member's parameter is no coefficient.
        shared_parameters = {atom for atom in parameters if not atom[0].free}
        for flipped, poly in orientations(fact.poly):
            monomials = [without_coefficients(monomial, parameters) for monomial in poly.terms]
            monomials += [without_coefficients(monomial, shared_parameters) for monomial in poly.terms]
            for monomial in dict.fromkeys(monomials):
                yield _Pattern(fact, flipped, poly, monomial)

    def _filing_key(self, pattern: _Pattern) -> Hashable:
        """Pick a letter that any monomial must hold for the pattern to occur in it; a general one if there is any."""
        _members, inside_sums = summand(without_coefficients(pattern.monomial, self._parameters.atoms))
        letters = letters_in(inside_sums)
        if not letters:
            return None
        return search_key(next((letter for letter in letters if letter.kind is Kind.GENERAL), letters[0]))

    def _search_modulo_prime(self, goal: Poly, budget: Budget) -> tuple[list[_Multiple], SparseRow | None]:
        """Collect multiples until they span the goal. Return them all, and the weights of those that it needs."""
        point = ModularPoint(self._parameters)
        echelon = Echelon(budget, PRIME)
        target = self._modular_row(goal.terms, point)
        multiples: list[_Multiple] = []
        weights = echelon.solve(target)
        if weights is not None:
            return multiples, weights
        for new_multiples in self._rounds(goal, budget):
            echelon.add_rows(self._modular_row(multiple.value, point) for multiple in new_multiples)
            multiples += new_multiples
            weights = echelon.solve(target)
            if weights is not None:
                break
        return multiples, weights

    def _rounds(self, goal: Poly, budget: Budget) -> Iterator[list[_Multiple]]:
        """Yield the multiples that hold a monomial of the goal, then those that hold one of theirs, and so on."""
        frontier = self._distinct_cores(goal.terms)
        seen = set(frontier)
        tried: set[Use] = set()
        for _ in range(_MOST_ROUNDS):
            multiples = []
            for monomial in frontier:
                for pattern, context in self._matches(monomial, goal.shape, budget):
                    use = Use(pattern.fact, pattern.flipped, context)
                    if use in tried:
                        continue
                    tried.add(use)
                    budget.spend(_STEPS_PER_TERM_OF_A_MULTIPLE * len(pattern.poly.terms))
                    value = self._rewriter.reduce_terms(context.around(pattern.poly), goal.shape, budget)
                    multiples.append(_Multiple(use, value))
            yield multiples
            reached = self._distinct_cores(monomial for multiple in multiples for monomial in multiple.value)
            frontier = [monomial for monomial in reached if monomial not in seen]
            seen.update(frontier)

    def _distinct_cores(self, monomials: Iterable[Monomial]) -> list[Monomial]:
        """List the monomials without their parameters, each once."""
        return list(dict.fromkeys(without_coefficients(monomial, self._parameters.atoms) for monomial in monomials))

    def _matches(self, monomial: Monomial, shape: Shape, budget: Budget) -> Iterator[tuple[_Pattern, Context]]:
        """Yield each pattern that occurs in the monomial, with the place."""
        for key in [*search_keys(monomial), None]:
            patterns = self._patterns_by_letter.get(key, ())
            budget.spend(len(patterns) // _PATTERNS_PER_STEP)
            for pattern in patterns:
                for context in self._places_of(pattern, monomial, shape):
                    yield pattern, context

    def _places_of(self, pattern: _Pattern, monomial: Monomial, shape: Shape) -> Iterator[Context]:
        """Yield each context in which the pattern becomes the monomial, which has this shape."""
        _, pattern_word = pattern.monomial
        if pattern_word or pattern.poly.is_scalar:
            units_of_members = [atom for atom in self._rewriter.units if atom[0].free]
            yield from contexts(pattern.monomial, monomial, units_of_members, pattern.fact.members)
            return
        # The pattern is a scalar times an identity matrix. Take the scalar out, and put the identity in anywhere.
        _, word = monomial
        for around_scalar in contexts(pattern.monomial, monomial):
            if not around_scalar.over:
                yield from identity_contexts(pattern.poly.rows, (around_scalar.atoms, word), shape, ())

    def _row(self, terms: Mapping[Monomial, Fraction], evaluate: Callable[[Atoms, Fraction], Any]) -> SparseRow:
        """Collect like terms. `evaluate` turns a term's parameters and number into an entry, which may sum to 0."""
        parameters = self._parameters.atoms
        row: SparseRow = {}
        for monomial, coefficient in terms.items():
            atoms, _ = monomial
            position = self._positions.setdefault(without_coefficients(monomial, parameters), len(self._positions))
            parameter_powers = tuple((atom, power) for atom, power in atoms if atom in parameters)
            row[position] = row.get(position, 0) + evaluate(parameter_powers, coefficient)
        return row

    def _modular_row(self, terms: Mapping[Monomial, Fraction], point: ModularPoint) -> SparseRow:
        """Write the terms as a row of integers modulo the prime, with the parameters at this point."""
        row = self._row(terms, point.monomial)
        return {position: entry % PRIME for position, entry in row.items() if entry % PRIME}

    def _exact_row(self, terms: Mapping[Monomial, Fraction], field: ScalarField) -> SparseRow:
        """Write the terms as a row of rational functions of the parameters."""
        row = self._row(terms, field.monomial)
        return {position: entry for position, entry in row.items() if entry}

    def _with_fewer_conditions(
        self, best: Combination, goal: Poly, multiples: list[_Multiple], budget: Budget
    ) -> Combination:
        """Try to avoid each factor that may be 0, since it would make the result conditional.

        A factor may come from the choice of multiples alone. Those that work where it is 0 avoid it.
        """
        for factor in self._doubtful_factors(best):
            try:
                needed = self._needed_at(ModularPoint(self._parameters, vanishing=factor), goal, multiples, budget)
                if needed:
                    # Elimination prefers the rows that come first.
                    needed = self._needed_at(ModularPoint(self._parameters), goal, [*needed, *multiples], budget)
            except ValueError:
                continue
            alternative = self._solve_exactly(goal, needed, budget) if needed else None
            if alternative and len(self._doubtful_factors(alternative)) < len(self._doubtful_factors(best)):
                best = alternative
        return best

    def _doubtful_factors(self, combination: Combination) -> list[Poly]:
        """List the factors that the proof cancels and that are not known to be nonzero."""
        return [factor for factor in combination.factors if cofactor(factor, self._signs) is None]

    def _needed_at(
        self, point: ModularPoint, goal: Poly, multiples: list[_Multiple], budget: Budget
    ) -> list[_Multiple]:
        """Pick multiples that span the goal at the point. The list is empty if all of them together do not."""
        echelon = Echelon(budget, PRIME)
        echelon.add_rows(self._modular_row(multiple.value, point) for multiple in multiples)
        weights = echelon.solve(self._modular_row(goal.terms, point))
        return [multiples[source] for source in sorted(weights or ())]

    def _solve_exactly(self, goal: Poly, multiples: list[_Multiple], budget: Budget) -> Combination | None:
        """Find the weights of the multiples as rational functions of the parameters, and complete the proof."""
        field = self._field_for(goal, multiples)
        echelon = Echelon(budget)
        echelon.add_rows(self._exact_row(multiple.value, field) for multiple in multiples)
        weights = echelon.solve(self._exact_row(goal.terms, field))
        if weights is None:
            return None
        weighted_uses = [(multiples[source].use, weights[source]) for source in sorted(weights)]
        combination = self._without_denominators(weighted_uses, field, goal.rows)
        return self._with_implicit_uses(goal, combination, budget)

    def _field_for(self, goal: Poly, multiples: list[_Multiple]) -> ScalarField:
        """Build the field of the parameters in play, in which each tied one stands for its value."""
        ties = self._parameters.ties
        in_play = atoms_of(goal, *(tie.fact.poly for tie in ties))
        for multiple in multiples:
            in_play.update(atom for atoms, _ in multiple.value for atom, _ in atoms)
        field = ScalarField(in_play.intersection(self._parameters.atoms))
        for tie in ties:
            field.define(tie.atom, -field.element(tie.offset) / field.element(tie.slope))
        return field

    def _without_denominators(
        self, weighted_uses: list[tuple[Use, Element]], field: ScalarField, rows: Space
    ) -> Combination:
        """Bring the weights over one denominator, and turn them into the terms of a certificate.

        The terms are divided by each factor of that denominator that is one nonzero monomial. Its other factors
        multiply the goal instead.
        """
        denominator = field.field.ring.one
        for _, weight in reversed(weighted_uses):
            denominator = denominator.lcm(weight.denom)
        constant, factors = field.factors(denominator)
        divisor = number(constant)
        factors_of_goal = []
        for factor in factors:
            if self._is_unit(factor):
                divisor = divisor * factor
            else:
                factors_of_goal.append(factor)
        terms = []
        for use, weight in weighted_uses:
            numerator = field.poly(weight.numer * denominator.exquo(weight.denom))
            terms.append(use.term(numerator * polys.reciprocal(divisor), rows))
        return Combination(factors_of_goal, terms)

    def _is_unit(self, scalar: Poly) -> bool:
        """Tell whether a polynomial can be divided by the scalar: it is one monomial, and known not to be 0."""
        return len(scalar.terms) == 1 and self._signs.is_nonzero(scalar)

    def _with_implicit_uses(self, goal: Poly, combination: Combination, budget: Budget) -> Combination | None:
        """Add the uses of the rewriter and of the ties, which the elimination took for granted."""
        factors, terms = combination
        for factor in factors:
            goal = factor * goal
        explained = total(goal.shape, (term.value() for term in terms))
        remainder, uses = self._rewriter.reduce(goal - explained, budget)
        terms = terms + terms_of(uses, goal.rows)
        # Divide the remainder by each tie, as a polynomial in the tie's atom.
        for tie in reversed(self._parameters.ties):
            while remainder:
                coefficients = polys.by_power(remainder, tie.atom)
                highest = max(coefficients)
                if highest <= min(0, *coefficients):
                    break
                budget.spend(len(remainder.terms) + len(terms))
                quotient = coefficients[highest] * polys.atom_power(tie.atom, highest - 1 - tie.shift)
                if self._is_unit(tie.slope):
                    quotient = polys.reciprocal(tie.slope) * quotient
                else:
                    factors = [*factors, tie.slope]
                    remainder = tie.slope * remainder
                    terms = [scaled(term, tie.slope) for term in terms]
                use_of_tie = Term(number(1), tie.fact, False, number(1), outer=quotient)
                terms.append(use_of_tie)
                remainder = remainder - use_of_tie.value()
        return None if remainder else Combination(factors, terms)
