"""Completion, as for a noncommutative Gröbner basis: where two rules overlap, their difference is a lemma."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import count

from symsvd._budget import Budget
from symsvd._checker.algebra import Atoms, Poly, Word, is_diagonal, merged, number, transposed
from symsvd._checker.certificate import Fact, Term
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.matching import Context, core
from symsvd._search.proofs.rewriting import Rewriter, Rule, scaled, terms_of

_Overlap = tuple[tuple[Rule, Context], ...]


def lemma(rewriter: Rewriter, poly: Poly, terms: list[Term], budget: Budget) -> Fact | None:
    """The sum of `terms`, which is `poly`, simplified and solved for its leading monomial."""
    rest, uses = rewriter.reduce(poly, budget)
    if not rest:
        return None
    lead = max(rest.terms, key=rewriter.weight)
    scale = number(1 / rest.terms[lead])
    proof = [scaled(term, scale) for term in terms] + [scaled(t, -scale) for t in terms_of(uses, poly.rows)]
    left = Poly(*poly.shape, [(lead, Fraction(1))])
    return Fact("", left, left - scale * rest, tuple(proof))


def complete(rewriter: Rewriter, budget: Budget) -> Iterator[Fact]:
    """Adds lemmas to the rewriter, shortest first, and yields each."""
    queue: list[tuple[int, int, _Overlap]] = []
    order = count()
    active: list[Rule] = []
    seen: set[Poly] = set()

    def admit(rule: Rule) -> None:
        active.append(rule)
        for other in active:
            budget.spend(1 + len(rule.lead[0]) * len(other.lead[0]))
            for first, second in [(rule, other)] + ([(other, rule)] if other is not rule else []):
                for length, one, two in _overlaps(rewriter, first, second):
                    heapq.heappush(queue, (length, next(order), ((first, one), (second, two))))

    for rule in [rule for rule in rewriter.rules if not rule.is_substitution]:
        admit(rule)
    while queue:
        overlap = heapq.heappop(queue)[2]
        budget.spend(20)
        rows = next((c.left[0].rows for _, c in overlap if c.left), None) or overlap[0][0].poly.rows
        terms = [
            context.term(rule.fact, rule.flipped, number(sign / rule.poly.terms[rule.lead]), rows)
            for sign, (rule, context) in zip((1, -1), overlap, strict=True)
        ]
        found = lemma(rewriter, terms[0].value() + terms[1].value(), terms, budget)
        if found and found.poly not in seen:
            seen.add(found.poly)
            for rule in rewriter.add(found):
                admit(rule)
            yield found


def _overlaps(rewriter: Rewriter, first: Rule, second: Rule) -> Iterator[tuple[int, Context, Context]]:
    """Pairs of contexts in which the two leads become one monomial, with its length."""
    for atoms, word in _readings(rewriter, first):
        for more, tail in _readings(rewriter, second):
            own = dict(atoms)
            missing = merged((), ((atom, n - own.get(atom, 0)) for atom, n in more if n > own.get(atom, 0)))
            extra = merged(merged(atoms, missing), polys.inverted(more))
            weight = sum(n * len(atom) for atom, n in core((merged(atoms, missing), ()), rewriter.units)[0])
            shares_atom = any(atom in own and atom not in rewriter.units for atom, _ in more)
            if not tail and shares_atom and first is not second:
                yield weight + len(word), Context(missing), Context(extra, word)
            if not word or not tail:
                continue
            if is_diagonal(word) and is_diagonal(tail) and set(word) & set(tail):
                lacks, spare = (tuple((Counter(a) - Counter(b)).elements()) for a, b in ((tail, word), (word, tail)))
                yield weight + len(word + lacks), Context(missing, (), lacks), Context(extra, (), spare)
            for at in range(first is second, len(word)):
                shared = min(len(word) - at, len(tail))
                if word[at : at + shared] == tail[:shared]:
                    after = Context(extra, word[:at], word[at + shared :])
                    yield weight + len(word) + len(tail) - shared, Context(missing, (), tail[shared:]), after


def _readings(rewriter: Rewriter, rule: Rule) -> list[tuple[Atoms, Word]]:
    """The lead as atoms and a word. An inner product in a scalar's lead can be read as the word."""
    atoms, word = rule.lead
    inner = [] if word else [a for a, _ in atoms if a[1:] and a[0].rows == ONE and a not in rewriter.units]
    return [rule.lead] + [(merged(atoms, [(a, -1)]), w) for a in inner for w in dict.fromkeys((a, transposed(a)))]
