"""Proves the objective's value as a person would: each term is taken to the dual's unknowns, and then they are added.

The claim has been proved already. This only seeks a second proof that is easier to read, and the checker verifies it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, number, scalars, total
from symsvd._checker.certificate import check
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Monomial, letters_in
from symsvd._checker.members import TooManySums
from symsvd._judge.proof_step import ProofStep, subtract_keeping_order
from symsvd._model import polynomials as polys
from symsvd._model.matching import contexts
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._record import Record, Stationarity
from symsvd._search.proofs.rewriting import scaled

# Beyond these limits, such a proof is no easier to read than the certificate.
_MOST_OBJECTIVE_TERMS = 6
_MOST_REWRITES = 8
_MOST_TERMS_ON_A_LINE = 8


class _Rule(NamedTuple):
    """An equation, as a way to remove one of its monomials."""

    fact: Fact
    lead: Monomial


class _Rewriting(NamedTuple):
    """A chain of equalities, and the terms of a certificate that add up to its first value less its last."""

    chain: list[ProofStep]
    terms: list[Term]

    @property
    def end(self) -> Poly:
        return self.chain[-1].value

    def as_lemma(self) -> Fact:
        return Fact("", self.chain[0].value, self.end, tuple(self.terms))


def termwise_proof(record: Record, claim: Fact) -> dict[Fact, list[ProofStep]] | None:
    """Make the chains of the claim and of its lemmas. Return None unless it gives the objective's value in this way."""
    stationarity = record.stationarity
    objective = record.problem.objective
    if not (stationarity and objective) or stationarity.basis or stationarity.complements:
        return None
    if claim.left != objective.poly or not 1 < len(claim.left.terms) <= _MOST_OBJECTIVE_TERMS:
        return None
    try:
        return _TermwiseProver(record, stationarity).prove(claim)
    except TooManySums:
        return None


class _TermwiseProver:
    """Rewrites scalars by the values of the eliminated unknowns, and then by the rows of the dual."""

    def __init__(self, record: Record, stationarity: Stationarity) -> None:
        scope = record.scope
        self._signs = scope.signs
        # The scalar parameters, as atoms. A rule may be multiplied by any power of them.
        self._parameters = {(parameter,) for parameter in scope.letters(Role.PARAMETER) if parameter.is_scalar}
        unknowns = set(scope.letters(*UNKNOWN_ROLES))
        self._value_rules = [
            _Rule(fact, next(iter(fact.left.terms)))
            for fact in stationarity.substitutions
            if polys.as_letter(fact.left) and polys.holds(fact.left, unknowns)
        ]
        reduction = stationarity.reduction
        rows = stationarity.facts if reduction.biases else [row.fact for row in reduction.rows]
        self._row_rules = [_Rule(row, max(row.poly.terms, key=_complexity)) for row in rows if row.poly]

    def prove(self, claim: Fact) -> dict[Fact, list[ProofStep]] | None:
        """Make the chains. Return None if the claim is not reached, if a line is long, or if it needs a condition."""
        chains: dict[Fact, list[ProofStep]] = {}
        lemma_terms = []
        dual_terms = []
        # Each term of the objective once the values are put in, and before the dual's rows are used.
        substituted = []
        for objective_term in polys.monomials(claim.left):
            sign = number(1 if polys.first_coefficient(objective_term) > 0 else -1)
            by_values = self._put_in_values(sign * objective_term)
            by_rows = self._rewrite(by_values.end, self._row_rules)
            substituted.append(by_values.end)
            dual_terms.append(sign * by_rows.end)
            rewriting = _Rewriting(by_values.chain + by_rows.chain[1:], by_values.terms + by_rows.terms)
            if rewriting.terms:
                lemma = rewriting.as_lemma()
                chains[lemma] = rewriting.chain
                lemma_terms.append(Term(sign, lemma, False, identity(claim.left.cols)))

        collected = claim.left - total(claim.left.shape, (term.value() for term in lemma_terms))
        reasons = tuple(term.fact for term in lemma_terms)
        chain = [ProofStep(claim.left, ()), ProofStep(collected, reasons, is_in_the_dual=True, parts=tuple(dual_terms))]
        if sum(len(term.terms) for term in dual_terms) > len(collected.terms):
            chain.append(ProofStep(collected, (), is_in_the_dual=True))
        if collected != claim.right:
            closing = next(self._identities(substituted, collected - claim.right), None)
            if closing is None:
                return None
            factor, rewriting = closing
            lemma = rewriting.as_lemma()
            chains[lemma] = rewriting.chain
            lemma_terms.append(Term(factor, lemma, False, identity(claim.left.cols)))
            chain.append(ProofStep(claim.right, (lemma,), is_in_the_dual=True))
        chains[claim] = chain

        theorem = check(Fact(claim.name, claim.left, claim.right, tuple(lemma_terms)), self._signs)
        lines = [step.value for steps in chains.values() for step in steps]
        is_short = all(len(line.terms) <= _MOST_TERMS_ON_A_LINE for line in lines)
        return chains if lemma_terms and is_short and not theorem.is_conditional else None

    def _put_in_values(self, start: Poly) -> _Rewriting:
        """Replace the eliminated unknowns. Two weights go into their inner product on one line."""
        chain, terms = self._rewrite(start, self._value_rules)
        if len(chain) == 3 and all(len(step.value.terms) == 1 for step in chain):
            first, middle, last = chain
            chain = [first, last._replace(reasons=middle.reasons + last.reasons)]
        return _Rewriting(chain, terms)

    def _rewrite(self, start: Poly, rules: Sequence[_Rule]) -> _Rewriting:
        """Use the first rule that applies, again and again, with one line for each use."""
        chain = [ProofStep(start, ())]
        all_terms: list[Term] = []
        for _ in range(_MOST_REWRITES):
            value = chain[-1].value
            applications = (self._apply(rule, value) for rule in rules)
            terms = next(filter(None, applications), None)
            if terms is None:
                break
            all_terms += terms
            rewritten = subtract_keeping_order(value, [term.value() for term in terms])
            chain.append(ProofStep(rewritten, (terms[0].fact,), is_in_the_dual=True))
        return _Rewriting(chain, all_terms)

    def _apply(self, rule: _Rule, value: Poly) -> list[Term]:
        """List the multiples of the rule's equation that take its leading monomial out of the value."""
        terms: list[Term] = []
        while len(terms) < _MOST_REWRITES and (term := self._first_multiple(rule, value)):
            terms.append(term)
            value -= term.value()
        return terms

    def _first_multiple(self, rule: _Rule, value: Poly) -> Term | None:
        """Find a multiple of the rule's equation, or of its transpose, that cancels one term of the value."""
        row = rule.fact.poly
        lead = Poly(*row.shape, [(rule.lead, row.terms[rule.lead])])
        for is_transposed in (False, True):
            [pattern] = (lead.T if is_transposed else lead).terms
            for monomial, coefficient in value.terms.items():
                for context in contexts(pattern, monomial, self._parameters, rule.fact.members):
                    in_context = context.around(row.T if is_transposed else row)
                    if matched := in_context.get(monomial):
                        return context.term(rule.fact, is_transposed, number(coefficient / matched), value.rows)
        return None

    def _identities(self, values: list[Poly], rest: Poly) -> Iterator[tuple[Poly, _Rewriting]]:
        """Yield each pair of a factor and an identity, such that `rest` is that factor times the identity.

        Two rows of the dual may rewrite one term of the values in two ways, and the two results are equal. In an SVD,
        alpha' K beta gives lambda alpha'alpha = lambda beta'beta.
        """
        starts = [term for value in values for term in polys.monomials(value)]
        for start in starts:
            applicable = [rule for rule in self._row_rules if self._apply(rule, start)]
            ways = [self._rewrite(start, [rule, *self._row_rules]) for rule in applicable]
            for first_way, second_way in pairwise(ways):
                if not first_way.end or first_way.end == second_way.end:
                    continue
                ratio = _scalar_ratio(rest, first_way.end - second_way.end)
                if ratio is not None:
                    common = self._leading_parameters(first_way.end)
                    yield ratio * common, _from_end_to_end(first_way, second_way, polys.reciprocal(common))

    def _leading_parameters(self, poly: Poly) -> Poly:
        """Return the number and the parameters that stand in the first term."""
        (atoms, _), coefficient = next(iter(poly.terms.items()))
        return scalars(tuple((atom, power) for atom, power in atoms if atom in self._parameters), coefficient)


def _complexity(monomial: Monomial) -> tuple[int, int]:
    """Rank a monomial by its number of full matrices and vectors, and then by its length."""
    letters = letters_in(monomial)
    full = [letter for letter in letters if not (letter.is_scalar or letter.is_diagonal or letter.is_ones)]
    return len(full), len(letters)


def _scalar_ratio(multiple: Poly, poly: Poly) -> Poly | None:
    """Find the one term that gives `multiple` when it multiplies `poly`. Both are scalars."""
    inverse_of_lead = polys.reciprocal(next(polys.monomials(poly)))
    candidates = (term * inverse_of_lead for term in polys.monomials(multiple))
    return next((ratio for ratio in candidates if ratio * poly == multiple), None)


def _from_end_to_end(first: _Rewriting, second: _Rewriting, scale: Poly) -> _Rewriting:
    """Join two rewritings of one value: go back along the first, and then on along the second, all times `scale`."""
    chain = [ProofStep(scale * first.end, (), is_in_the_dual=True)]
    for later, earlier in pairwise(reversed(first.chain)):
        chain.append(ProofStep(scale * earlier.value, later.reasons, is_in_the_dual=True))
    for step in second.chain[1:]:
        chain.append(ProofStep(scale * step.value, step.reasons, is_in_the_dual=True))
    undone = [scaled(term, -scale) for term in first.terms]
    done = [scaled(term, scale) for term in second.terms]
    return _Rewriting(chain, undone + done)
