"""Completion, as for a noncommutative Gröbner basis.

Where the leads of two rules overlap, one monomial can be rewritten in two ways. The difference of the two results is a
lemma, and becomes a new rule. From A B = I and C A = I, the monomial C A B gives C = B.

A rule's *lead* is the monomial that it replaces.
"""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, number
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Monomial, Word, is_diagonal, transposed
from symsvd._checker.normal_form import merged
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.matching import Context, without_coefficients
from symsvd._search.proofs.rewriting import Rewriter, Rule, scaled, terms_of

_STEPS_PER_OVERLAP = 20


class _Overlap(NamedTuple):
    """Two rules, each with a context in which its lead becomes the same monomial of this length."""

    length: int
    first: Rule
    first_context: Context
    second: Rule
    second_context: Context

    def cancelling_terms(self) -> list[Term]:
        """Write the first rule less the second, each scaled so that the common monomial cancels."""
        rows = self._rows()
        terms = []
        for sign, rule, context in ((1, self.first, self.first_context), (-1, self.second, self.second_context)):
            scale = number(sign / rule.poly.terms[rule.lead])
            terms.append(context.term(rule.fact, rule.flipped, scale, rows))
        return terms

    def _rows(self) -> Space:
        """Return the number of rows of the common monomial."""
        prefix = self.first_context.left or self.second_context.left
        return prefix[0].rows if prefix else self.first.poly.rows


class _OverlapQueue:
    """The overlaps among the rules so far that are still to be examined: the shortest first, and then the oldest."""

    def __init__(self, rewriter: Rewriter, budget: Budget) -> None:
        self._rewriter = rewriter
        self._budget = budget
        self._rules: list[Rule] = []
        self._heap: list[tuple[int, int, _Overlap]] = []
        self._arrivals = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._heap)

    def add_rule(self, rule: Rule) -> None:
        """Queue the rule's overlaps with each earlier rule, in both orders, and with itself."""
        self._rules.append(rule)
        atoms, _ = rule.lead
        for partner in self._rules:
            partner_atoms, _ = partner.lead
            self._budget.spend(1 + len(atoms) * len(partner_atoms))
            self._add_pair(rule, partner)
            if partner is not rule:
                self._add_pair(partner, rule)

    def pop(self) -> _Overlap:
        _, _, overlap = heapq.heappop(self._heap)
        return overlap

    def _add_pair(self, first: Rule, second: Rule) -> None:
        """Queue each overlap of the first rule's leading monomial with the second's."""
        for first_lead in _readings_of_lead(self._rewriter, first):
            for second_lead in _readings_of_lead(self._rewriter, second):
                for overlap in _overlaps(self._rewriter, first, first_lead, second, second_lead):
                    heapq.heappush(self._heap, (overlap.length, next(self._arrivals), overlap))


def complete(rewriter: Rewriter, budget: Budget) -> Iterator[Fact]:
    """Add the lemmas from overlapping rules to the rewriter, shortest overlap first, and yield each.

    There may be no end to them, so that the budget runs out.
    """
    queue = _OverlapQueue(rewriter, budget)
    for rule in rewriter.rules:
        if not rule.is_substitution:
            queue.add_rule(rule)
    seen: set[Poly] = set()
    while queue:
        overlap = queue.pop()
        budget.spend(_STEPS_PER_OVERLAP)
        terms = overlap.cancelling_terms()
        difference = terms[0].value() + terms[1].value()
        lemma = reduced_lemma(rewriter, difference, terms, budget)
        if lemma and lemma.poly not in seen:
            seen.add(lemma.poly)
            for rule in rewriter.add_simplification(lemma):
                queue.add_rule(rule)
            yield lemma


def reduced_lemma(rewriter: Rewriter, poly: Poly, terms: list[Term], budget: Budget) -> Fact | None:
    """Rewrite the equation `poly = 0`, which `terms` add up to, and solve it for its most complex monomial.

    Return None if nothing is left of it.
    """
    remainder, uses = rewriter.reduce(poly, budget)
    if not remainder:
        return None
    lead = max(remainder.terms, key=rewriter.complexity)
    scale = number(1 / remainder.terms[lead])
    proof = [scaled(term, scale) for term in terms]
    proof += [scaled(term, -scale) for term in terms_of(uses, poly.rows)]
    left = Poly(*poly.shape, [(lead, Fraction(1))])
    return Fact("", left, left - scale * remainder, tuple(proof))


def _readings_of_lead(rewriter: Rewriter, rule: Rule) -> list[Monomial]:
    """List the lead as atoms and a word. An inner product in a scalar's lead can also be read as the word."""
    readings = [rule.lead]
    atoms, word = rule.lead
    if word:
        return readings
    for atom, _ in atoms:
        is_inner_product = len(atom) > 1 and atom[0].rows == ONE
        if is_inner_product and atom not in rewriter.units:
            other_atoms = merged(atoms, [(atom, -1)])
            readings += [(other_atoms, oriented) for oriented in dict.fromkeys((atom, transposed(atom)))]
    return readings


def _overlaps(
    rewriter: Rewriter, first: Rule, first_lead: Monomial, second: Rule, second_lead: Monomial
) -> Iterator[_Overlap]:
    """Yield each way in which the two leads share an atom, diagonal letters, or a run of letters."""
    first_atoms, first_word = first_lead
    second_atoms, second_word = second_lead
    # The common monomial has each atom to the higher of its two powers.
    first_powers = dict(first_atoms)
    excess = [(atom, power - first_powers.get(atom, 0)) for atom, power in second_atoms]
    first_lacks = merged((), [(atom, power) for atom, power in excess if power > 0])
    common_atoms = merged(first_atoms, first_lacks)
    second_lacks = merged(common_atoms, polys.inverted(second_atoms))
    atom_length = sum(power * len(atom) for atom, power in without_coefficients((common_atoms, ()), rewriter.units)[0])

    def overlap(word_length: int, after_first: Word, before_second: Word, after_second: Word) -> _Overlap:
        first_context = Context(first_lacks, (), after_first)
        second_context = Context(second_lacks, before_second, after_second)
        return _Overlap(atom_length + word_length, first, first_context, second, second_context)

    shares_an_atom = any(atom in first_powers and atom not in rewriter.units for atom, _ in second_atoms)
    if not second_word and shares_an_atom and first is not second:
        yield overlap(len(first_word), (), first_word, ())
    if not first_word or not second_word:
        return

    # Diagonal letters commute, so any that both words hold can be shared.
    if is_diagonal(first_word) and is_diagonal(second_word) and set(first_word) & set(second_word):
        only_in_second = _without_letters(second_word, first_word)
        only_in_first = _without_letters(first_word, second_word)
        yield overlap(len(first_word) + len(only_in_second), only_in_second, (), only_in_first)

    # The second word starts within the first. It says nothing that a rule agrees with itself from the start.
    earliest_start = 1 if first is second else 0
    for start in range(earliest_start, len(first_word)):
        shared = min(len(first_word) - start, len(second_word))
        if first_word[start : start + shared] == second_word[:shared]:
            word_length = len(first_word) + len(second_word) - shared
            yield overlap(word_length, second_word[shared:], first_word[:start], first_word[start + shared :])


def _without_letters(word: Word, removed: Word) -> Word:
    """Take the letters out of a diagonal word, each as often as `removed` has it."""
    return tuple((Counter(word) - Counter(removed)).elements())
