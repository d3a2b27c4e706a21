"""Rewrites polynomials by facts, and records each use of a fact so that a certificate can cite it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, Terms, number
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Atoms, Monomial, Word, letters_in
from symsvd._checker.spaces import Shape, Space
from symsvd._model.matching import (
    Context,
    add_into,
    contexts,
    identity_contexts,
    search_key,
    search_keys,
    summand,
    without_coefficients,
)
from symsvd._model.polynomials import atoms_of

# How much of each kind of work costs one further step of a budget.
_ATOMS_PER_STEP = 4
_BITS_PER_STEP = 64
_LOOKUPS_PER_STEP = 8

# What monomials are ordered by: the numbers of matrices and of atoms, and then the word and the atoms themselves.
Complexity = tuple[int, int, Word, Atoms]


class Rule(NamedTuple):
    """A fact that is used in one direction: it replaces the monomial `lead` by the rest of `poly`.

    A substitution always may. Any other rule applies only where it makes the monomial simpler.
    """

    fact: Fact
    # Whether `poly` is the transpose of the fact's polynomial, and not that polynomial itself.
    flipped: bool
    poly: Poly
    lead: Monomial
    is_substitution: bool


class Use(NamedTuple):
    """A multiple of a fact, or of its transpose: the fact as it stands in a context."""

    fact: Fact
    flipped: bool
    context: Context

    def term(self, scale: Poly, rows: Space) -> Term:
        """Write the multiple, times a scalar, as a term of a certificate for an equation with these rows."""
        return self.context.term(self.fact, self.flipped, scale, rows)


# The coefficient of each use.
Uses = dict[Use, Fraction]


class Reduction(NamedTuple):
    """What rewriting leaves of a polynomial, and the uses of facts that make up the difference."""

    remainder: Poly
    uses: Uses


class _Rewrite(NamedTuple):
    """One step on a monomial m, which rests on `scale * use = m + scale * rest`."""

    use: Use
    scale: Fraction
    rest: Terms


def terms_of(uses: Uses, rows: Space) -> list[Term]:
    """Write the uses as the terms of a certificate for an equation with these rows."""
    return [use.term(number(coefficient), rows) for use, coefficient in uses.items() if coefficient]


def scaled(term: Term, scalar: Poly) -> Term:
    """Multiply a term of a certificate by a scalar."""
    if term.outer is None:
        return term._replace(left=scalar * term.left)
    return term._replace(outer=scalar * term.outer)


def itself(fact: Fact) -> Term:
    """Make the term that cites the fact as it is."""
    return Context().term(fact, False, number(1), fact.poly.rows)


def orientations(poly: Poly) -> list[tuple[bool, Poly]]:
    """List `(False, poly)`, and also `(True, poly.T)` if the transpose differs."""
    transpose = poly.T
    if transpose == poly:
        return [(False, poly)]
    return [(False, poly), (True, transpose)]


class Rewriter:
    """A growing list of rules, which it applies to a polynomial until none applies.

    `units` are the atoms that may be divided by. Rules take those as coefficients, and do not look into them.
    """

    def __init__(self, units: Collection[Word], rules: Iterable[Rule] = ()) -> None:
        self.units = units
        self.rules: list[Rule] = []
        # Each rule is filed under one letter of its lead; under None if the lead is an identity matrix.
        self._rules_by_letter: dict[Hashable, list[Rule]] = {}
        # The step for each monomial that was met so far; None if no rule applied.
        self._known_rewrites: dict[tuple[Monomial, Shape], _Rewrite | None] = {}
        for rule in rules:
            self._add_rule(rule)

    def copy(self) -> Rewriter:
        return Rewriter(self.units, self.rules)

    def complexity(self, monomial: Monomial) -> Complexity:
        """Compute the key by which rules simplify. Shorter is simpler, and a scalar is simpler than a matrix."""
        _members, inside_sums = summand(monomial)
        atoms, word = without_coefficients(inside_sums, self.units)
        matrices_in_atoms = sum(power * len(atom) for atom, power in atoms if power > 0 and not atom[0].is_scalar)
        atom_count = sum(abs(power) for _, power in atoms)
        return len(word) + matrices_in_atoms, atom_count, word, atoms

    def add_substitution(self, fact: Fact) -> None:
        """Always replace the fact's left side, which is one monomial, by its right side."""
        for flipped, left in orientations(fact.left):
            poly = fact.poly.T if flipped else fact.poly
            self._add_rule(Rule(fact, flipped, poly, lead=next(iter(left.terms)), is_substitution=True))

    def add_simplification(self, fact: Fact) -> list[Rule]:
        """Replace the fact's most complex monomial by the others, and likewise for its transpose.

        Return the new rules. There are none where they would need a division.
        """
        added = []
        for flipped, poly in orientations(fact.poly):
            if not poly or (flipped and poly == -fact.poly):
                continue
            lead = max(poly.terms, key=self.complexity)
            if self._can_solve_for(lead, poly):
                rule = Rule(fact, flipped, poly, lead, is_substitution=False)
                self._add_rule(rule)
                added.append(rule)
        return added

    def reduce(self, poly: Poly, budget: Budget) -> Reduction:
        """Rewrite the polynomial until no rule applies."""
        uses: Uses = {}
        remainder = self.reduce_terms(dict(poly.terms), poly.shape, budget, uses)
        return Reduction(Poly(*poly.shape, remainder.items()), uses)

    def reduce_terms(self, terms: Terms, shape: Shape, budget: Budget, uses: Uses | None = None) -> Terms:
        """Rewrite the terms of a polynomial of this shape until no rule applies. Add to `uses` if that is given."""
        remainder: Terms = {}
        while terms:
            rewritten: Terms = {}
            for monomial, coefficient in terms.items():
                rewrite = self._rewrite_of(monomial, shape, budget)
                if rewrite is None:
                    add_into(remainder, {monomial: coefficient}, Fraction(1))
                    continue
                use, scale, rest = rewrite
                atoms, _ = monomial
                bits = coefficient.numerator.bit_length() + coefficient.denominator.bit_length()
                budget.spend((1 + len(rest)) * (1 + len(atoms) // _ATOMS_PER_STEP + bits // _BITS_PER_STEP))
                add_into(rewritten, rest, -coefficient * scale)
                if uses is not None:
                    uses[use] = uses.get(use, 0) + coefficient * scale
            terms = rewritten
        return remainder

    def _can_solve_for(self, lead: Monomial, poly: Poly) -> bool:
        """Tell whether `poly = 0` gives the lead's value with no division but by units."""
        lead_core = without_coefficients(lead, self.units)
        atoms, word = lead_core
        like_terms = [monomial for monomial in poly.terms if without_coefficients(monomial, self.units) == lead_core]
        can_be_matched = bool(word or (atoms and poly.is_scalar))
        return len(like_terms) == 1 and can_be_matched and all(power > 0 for _, power in atoms)

    def _add_rule(self, rule: Rule) -> None:
        self.rules.append(rule)
        self._rules_by_letter.setdefault(self._filing_key(rule.lead), []).append(rule)
        # The new rule may apply where none did.
        self._known_rewrites = {place: rewrite for place, rewrite in self._known_rewrites.items() if rewrite}

    def _filing_key(self, lead: Monomial) -> Hashable:
        """Pick a letter that any monomial must hold for the lead to occur in it. Ones are too common to be useful."""
        _members, inside_sums = summand(without_coefficients(lead, self.units))
        letters = letters_in(inside_sums) or letters_in(lead)
        if not letters:
            return None
        return search_key(next((letter for letter in letters if not letter.is_ones), letters[0]))

    def _rewrite_of(self, monomial: Monomial, shape: Shape, budget: Budget) -> _Rewrite | None:
        """Return the step that rewrites the monomial, or None if no rule applies. The answer is cached."""
        place = monomial, shape
        if place not in self._known_rewrites:
            self._known_rewrites[place] = self._find_rewrite(monomial, shape, budget)
        return self._known_rewrites[place]

    def _find_rewrite(self, monomial: Monomial, shape: Shape, budget: Budget) -> _Rewrite | None:
        """Find the first match of a rule that is a substitution, or that leaves only simpler monomials."""
        atoms, _ = monomial
        for rule, context in self._matches(monomial, shape, budget):
            budget.spend(len(rule.poly.terms) * (1 + len(atoms) // _ATOMS_PER_STEP))
            rest = context.around(rule.poly)
            coefficient = rest.pop(monomial, 0)
            if coefficient and (rule.is_substitution or self._are_simpler(rest, monomial)):
                return _Rewrite(Use(rule.fact, rule.flipped, context), 1 / Fraction(coefficient), rest)
        return None

    def _are_simpler(self, replacements: Terms, monomial: Monomial) -> bool:
        """Tell whether every replacement has a lower complexity than the monomial."""
        limit = self.complexity(monomial)
        return all(self.complexity(replacement) < limit for replacement in replacements)

    def _matches(self, monomial: Monomial, shape: Shape, budget: Budget) -> Iterator[tuple[Rule, Context]]:
        """Yield each rule whose lead occurs in the monomial, with the place. Substitutions come first."""
        atoms, _ = monomial
        rules = [rule for key in search_keys(monomial) for rule in self._rules_by_letter.get(key, ())]
        # Each rule is looked for in every inner product too.
        inner_products = [atom for atom, _ in atoms if len(atom) > 1]
        budget.spend(1 + len(rules) * max(1, len(inner_products)) // _LOOKUPS_PER_STEP)
        for rule in sorted(rules, key=lambda rule: not rule.is_substitution):
            _, lead_word = rule.lead
            substitutes_a_scalar = rule.is_substitution and not lead_word
            coefficients = () if substitutes_a_scalar else self.units
            for context in contexts(rule.lead, monomial, coefficients, rule.fact.members):
                if not (rule.is_substitution and _would_loop(rule, context)):
                    yield rule, context
        # An identity matrix occurs between any two letters. Beside the rule's letters, replacing it would not end.
        for rule in self._rules_by_letter.get(None, ()):
            rule_letters = rule.poly.letters()
            for context in identity_contexts(rule.poly.rows, monomial, shape, self.units):
                if not any(letter.base in rule_letters for letter in _neighbours(context)):
                    yield rule, context


def _neighbours(context: Context) -> Word:
    """Give the letters just before and just after the place. Inside a trace, the last letter comes before the first."""
    is_traced = context.outer is not None
    before = context.right if is_traced and not context.left else context.left
    return before[-1:] + context.right[:1]


def _would_loop(substitution: Rule, context: Context) -> bool:
    """Tell whether the substitution would put back the very scalar that it is applied in."""
    _, lead_word = substitution.lead
    if context.outer is None or not lead_word or context.renaming:
        return False
    fact = substitution.fact
    left_side = fact.left.T if substitution.flipped else fact.left
    [(enclosing_atoms, _)] = Context((), context.left, context.right, outer=()).around(left_side)
    new_atoms = atoms_of(fact.right)
    return any(atom in new_atoms for atom, _ in enclosing_atoms)
