"""The value of an objective as on a blackboard: each term is taken to the dual's unknowns, and then they are added."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from symsvd._checker.algebra import Monomial, Poly, identity, letters_in, number, scalars, total
from symsvd._checker.certificate import Fact, Term, check
from symsvd._checker.members import TooManySums
from symsvd._judge.proof_step import Link, without
from symsvd._model import polynomials as polys
from symsvd._model.matching import contexts
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._record import Record, Stationarity
from symsvd._search.proofs.rewriting import scaled

_MOST_TERMS, _MOST_STEPS, _LONGEST_LINE = 6, 8, 8


class _Rule(NamedTuple):
    """An equation, as a way to remove one of its monomials."""

    fact: Fact
    lead: Monomial


def blackboard_proof(record: Record, claim: Fact) -> dict[Fact, list[Link]] | None:
    """The chains of the claim and of its lemmas; None unless it gives the objective's value and this shows it."""
    known, objective = record.stationarity, record.problem.objective
    if not (known and objective and claim.left == objective.poly and 1 < len(claim.left.terms) <= _MOST_TERMS):
        return None
    try:
        return None if known.basis or known.complements else _Board(record, known).proof(claim)
    except TooManySums:
        return None


class _Board:
    def __init__(self, record: Record, known: Stationarity) -> None:
        self._signs = record.scope.signs
        self._unknowns = set(record.scope.letters(*UNKNOWN_ROLES))
        self._free = {(x,) for x in record.scope.letters(Role.PARAMETER) if x.is_scalar}
        values = [
            fact
            for fact in known.substitutions
            if polys.as_letter(fact.left) and polys.holds(fact.left, self._unknowns)
        ]
        self._values = [_Rule(fact, next(iter(fact.left.terms))) for fact in values]
        rows = [own.fact for own in known.reduction.rows] if not known.reduction.biases else known.facts
        self._rows = [_Rule(fact, max(fact.poly.terms, key=self._weight)) for fact in rows if fact.poly]
        # Where the chains went from substituting to using the dual.
        self._turns: list[Poly] = []

    def _weight(self, monomial: Monomial) -> tuple[int, int]:
        letters = letters_in(monomial)
        return sum(not (x.is_scalar or x.is_diagonal or x.is_ones) for x in letters), len(letters)

    def proof(self, claim: Fact) -> dict[Fact, list[Link]] | None:
        chains: dict[Fact, list[Link]] = {}
        terms, parts = [], []
        for term in polys.monomials(claim.left):
            sign = number(1 if polys.first_coefficient(term) > 0 else -1)
            links, steps = self._in_the_dual(sign * term)
            parts.append(sign * links[-1].value)
            if steps:
                chains[lemma := Fact("", links[0].value, links[-1].value, tuple(steps))] = links
                terms.append(Term(sign, lemma, False, identity(claim.left.cols)))
        added = claim.left - total(claim.left.shape, (own.value() for own in terms))
        links = [Link(claim.left, ()), Link(added, tuple(own.fact for own in terms), True, tuple(parts))]
        if sum(len(own.terms) for own in parts) > len(added.terms):
            links.append(Link(added, (), is_in_the_dual=True))
        if added != claim.right:
            if (found := next(self._identities(added - claim.right), None)) is None:
                return None
            last, chains[found[0].fact] = found
            terms.append(last)
            links.append(Link(claim.right, (last.fact,), is_in_the_dual=True))
        is_short = all(len(link.value.terms) <= _LONGEST_LINE for own in (*chains.values(), links) for link in own)
        theorem = check(Fact(claim.name, claim.left, claim.right, tuple(terms)), self._signs)
        return chains | {claim: links} if terms and is_short and not theorem.is_conditional else None

    def _in_the_dual(self, start: Poly) -> tuple[list[Link], list[Term]]:
        links, steps = self._rewritten(start, self._values)
        # Two weights go into their inner product at once.
        if len(links) == 3 and all(len(link.value.terms) == 1 for link in links):
            links[1:] = [links[2]._replace(reasons=links[1].reasons + links[2].reasons)]
        self._turns.append(links[-1].value)
        more, further = self._rewritten(links[-1].value, self._rows)
        return links + more[1:], steps + further

    def _rewritten(self, start: Poly, rules: Sequence[_Rule]) -> tuple[list[Link], list[Term]]:
        """By the first rule that applies, again and again."""
        links, steps = [Link(start, ())], list[Term]()
        for _ in range(_MOST_STEPS):
            value = links[-1].value
            if not (terms := next(filter(None, (self._removing(rule, value) for rule in rules)), None)):
                break
            steps += terms
            links.append(Link(without(value, [own.value() for own in terms]), (terms[0].fact,), is_in_the_dual=True))
        return links, steps

    def _removing(self, rule: _Rule, value: Poly) -> list[Term]:
        """The multiples of the equation that take its monomial out of the value."""
        terms: list[Term] = []
        while len(terms) < _MOST_STEPS and (term := next(self._multiples(rule, value), None)):
            terms.append(term)
            value -= term.value()
        return terms

    def _multiples(self, rule: _Rule, value: Poly) -> Iterator[Term]:
        poly = rule.fact.poly
        plain = Poly(*poly.shape, [(rule.lead, poly.terms[rule.lead])])
        for is_flipped, lead in enumerate((plain, plain.T)):
            for monomial, c in value.terms.items():
                for context in contexts(next(iter(lead.terms)), monomial, self._free, rule.fact.members):
                    if count := context.around(poly.T if is_flipped else poly).get(monomial):
                        yield context.term(rule.fact, bool(is_flipped), number(c / count), value.rows)

    def _identities(self, rest: Poly) -> Iterator[tuple[Term, list[Link]]]:
        """What two rows of the dual make of one term is equal. The rest may be a multiple of that."""
        for turn in (own for value in self._turns for own in polys.monomials(value)):
            firsts = [rule for rule in self._rows if self._removing(rule, turn)]
            ways = [self._rewritten(turn, [rule, *self._rows]) for rule in firsts]
            for (back, undone), (forth, done) in pairwise(ways):
                left, right = back[-1].value, forth[-1].value
                if not left or left == right:
                    continue
                difference, scale = left - right, polys.reciprocal(self._coefficient(left))
                ratios = (own * polys.reciprocal(next(polys.monomials(difference))) for own in polys.monomials(rest))
                if (ratio := next((own for own in ratios if own * difference == rest), None)) is None:
                    continue
                steps = (*(scaled(own, -scale) for own in undone), *(scaled(own, scale) for own in done))
                values = [scale * own.value for own in (*reversed(back), *forth[1:])]
                reasons = [(), *(own.reasons for own in (*back[:0:-1], *forth[1:]))]
                links = [Link(value, why, True) for value, why in zip(values, reasons, strict=True)]
                lemma = Fact("", values[0], values[-1], steps)
                yield Term(ratio * polys.reciprocal(scale), lemma, False, identity(rest.cols)), links

    def _coefficient(self, poly: Poly) -> Poly:
        (atoms, _), c = next(iter(poly.terms.items()))
        return scalars(tuple(item for item in atoms if item[0] in self._free), c)
