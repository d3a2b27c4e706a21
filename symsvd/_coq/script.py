"""The lines of one Coq proof, and the facts that later lines may use.

Each fact that rests on a reason is worked out here before it is written, so that Coq is given only what it accepts.
This also finds what a step needs beside its certificate, such as the equation by which a reciprocal cancels.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from symsvd._coq.errors import NoReason, NotExported
from symsvd._coq.formula_text import formula_text, list_text, nested_text, reason_text
from symsvd._coq.formulas import (
    DELTA,
    NOUGHT,
    CoqFact,
    Formula,
    Index,
    Line,
    Sign,
    added,
    cited_facts,
    free_indices,
    minus,
    multiplied,
    sign_of,
    summed,
)
from symsvd._coq.normal_form import (
    Monomial,
    Polynomial,
    expanded,
    formula_of,
    monomial_order,
    negated,
    occurrences,
    polynomial_sum,
    renamed_polynomial,
)

# In each proof, the name of the sizes and tables that give formulas their values.
WORLD = "W'"
# In each proof, the name of the fact that no size is 0.
NO_SIZE_IS_ZERO = "sized'"

_MOST_REWRITES = 3_000


class Rule(NamedTuple):
    """A fact, seen as a way to account for multiples of one of its monomials, the `lead`."""

    fact: CoqFact
    lead: Monomial
    # The fact's formula, multiplied out.
    polynomial: Polynomial

    def multiples(self, monomial: Monomial, target: Polynomial) -> Iterator[Formula]:
        """Yield each multiple of the fact in which the lead becomes the term of `target` that has this monomial.

        For the fact `a b - 1` with the lead `a b`, and the term `3 a b c`, that is `3 c (a b - 1)`.
        """
        ratio = target[monomial] / self.polynomial[self.lead]
        for renaming, cofactor in occurrences(self.lead, monomial):
            citation = self.fact.cite([renaming[index] for index in self.fact.indices])
            yield summed(cofactor.bound, multiplied([ratio, *cofactor.entries, citation]))


def _rules_of(fact: CoqFact) -> list[Rule]:
    """Make a rule for each monomial in which all of the fact's indices occur, with the highest monomial first."""
    polynomial = expanded(fact.formula)
    leads = [monomial for monomial in polynomial if set(monomial.free) == set(fact.indices)]
    return [Rule(fact, lead, polynomial) for lead in sorted(leads, key=monomial_order, reverse=True)]


class _Rewritten(NamedTuple):
    """What rewriting leaves of a formula, and the multiples of equations that it took away."""

    remainder: Polynomial
    multiples: list[Formula]


class Script:
    """One proof while it is being written. Lines that turn out not to be needed are dropped at the end.

    A fact can serve later lines in two ways. An equation given to `rewrite_by` is applied to every formula. A fact
    given to `keep` is found by `find_multiple` where a formula is a multiple of it.
    """

    def __init__(self) -> None:
        self._lines: list[Line] = []
        self._rewrite_rules: list[Rule] = []
        self._kept_facts: list[CoqFact] = []
        # The rules of the kept facts. They are made on demand, and emptied when they go out of date.
        self._kept_rules: list[Rule] = []

    def add_line(self, statement: str, tactic: str, needs: Iterable[Line]) -> Line:
        """Assert a statement, which the tactic must prove."""
        name = f"f'{len(self._lines)}"
        line = Line(name, f"assert ({name} : {statement}) by ({tactic}).", tuple(needs))
        self._lines.append(line)
        return line

    def by_tactic(
        self, sign: Sign, indices: Sequence[Index], formula: Formula, tactic: str, needs: Iterable[Line]
    ) -> CoqFact:
        """Assert that the formula has the sign at all values of the indices. The tactic is not checked here."""
        sorts = list_text(index.sort for index in indices)
        statement = f"holds {WORLD} (Fact {sign} {sorts} {formula_text(formula, indices)})%N"
        return CoqFact(sign, tuple(indices), formula, self.add_line(statement, tactic, needs))

    def by_lemma(
        self, lemma: str, sign: Sign, indices: Sequence[Index], formula: Formula, *premises: CoqFact
    ) -> CoqFact:
        """Assert a fact that a lemma of the library gives when it is applied to the premises."""
        needs = [premise.line for premise in premises]
        application = " ".join([lemma, *(line.name for line in needs)])
        return self.by_tactic(sign, indices, formula, f"exact ({application})", needs)

    def by_reason(self, sign: Sign, indices: Sequence[Index], formula: Formula, reason: Formula) -> CoqFact:
        """Assert a fact whose formula equals a reason with that sign. Raise NoReason if Coq would not accept it.

        The two may differ by what rewriting removes. Those multiples of equations are added to the reason.
        """
        remainder, multiples = self._rewritten(minus(formula, reason))
        full_reason = added([reason, *multiples])
        has_other_indices = not set(free_indices(full_reason)) <= set(indices)
        if remainder or has_other_indices or not sign_of(full_reason).implies(sign):
            raise NoReason
        cited = cited_facts(full_reason)
        why = reason_text(full_reason, indices, cited)
        all_hold = nested_text("With", [fact.line.name for fact in cited], NO_SIZE_IS_ZERO)
        tactic = f"apply (by_reason (why := {why}%N) {all_hold}); vm_compute; reflexivity"
        return self.by_tactic(sign, indices, formula, tactic, [fact.line for fact in cited])

    def lines_needed_for(self, last_lines: Iterable[Line]) -> list[Line]:
        """List these lines and all that they need: first the hypotheses, and then the proof's lines in order."""
        needed = dict.fromkeys(last_lines)
        for line in reversed(self._lines):
            if line in needed:
                needed.update(dict.fromkeys(line.needs))
        hypotheses = [line for line in needed if line not in self._lines]
        return hypotheses + [line for line in self._lines if line in needed]

    def rewrite_by(self, equation: CoqFact, table: int | None = None) -> None:
        """Use an equation from now on to remove its highest monomial from formulas.

        With a table, it removes the highest monomial that has an entry of that table which is not marked symmetric.
        """
        for rule in _rules_of(self._simplified_fact(equation)):
            if table is None or any(entry.table == table and not entry.is_symmetric for entry in rule.lead.entries):
                self._rewrite_rules.append(rule)
                self._kept_rules.clear()
                return

    def simplified(self, formula: Formula) -> Polynomial:
        """Multiply a formula out, and rewrite it as far as possible."""
        return self._rewritten(formula).remainder

    def _rewritten(self, formula: Formula) -> _Rewritten:
        """Multiply a formula out, and subtract multiples of the rewrite rules until none applies."""
        polynomial = expanded(formula)
        multiples: list[Formula] = []
        irreducible: set[Monomial] = set()
        while True:
            monomial = next((candidate for candidate in polynomial if candidate not in irreducible), None)
            if monomial is None:
                return _Rewritten(polynomial, multiples)
            multiple = self._multiple_that_removes(monomial, polynomial)
            if multiple is None:
                irreducible.add(monomial)
                continue
            multiples.append(multiple)
            if len(multiples) > _MOST_REWRITES:
                raise NotExported(f"a step passes the limit of {_MOST_REWRITES:,} rewrites")
            polynomial = polynomial_sum(polynomial, negated(expanded(multiple)))

    def _multiple_that_removes(self, monomial: Monomial, polynomial: Polynomial) -> Formula | None:
        """Find a multiple of a rewrite rule that has the polynomial's term in this monomial, if there is one."""
        for rule in self._rewrite_rules:
            for multiple in rule.multiples(monomial, polynomial):
                return multiple
        return None

    def _simplified_fact(self, fact: CoqFact) -> CoqFact:
        """Restate a fact with its formula rewritten, unless no rule applies."""
        remainder, multiples = self._rewritten(fact.formula)
        if not multiples:
            return fact
        reason = minus(fact.cite(), added(multiples))
        return self.by_reason(fact.sign, fact.indices, formula_of(remainder), reason)

    def keep(self, fact: CoqFact) -> None:
        """Let `find_multiple` use a fact from now on."""
        self._kept_facts.append(fact)
        self._kept_rules.clear()

    def find_multiple(self, polynomial: Polynomial, sign: Sign) -> Formula | None:
        """Find one multiple of one kept fact that equals a simplified polynomial, and is a reason for its sign."""
        if not polynomial:
            return NOUGHT if Sign.ZERO.implies(sign) else None
        rules = [rule for rule in self._current_kept_rules() if rule.fact.sign.implies(sign)]
        for rule, monomial in itertools.product(rules, polynomial):
            for multiple in rule.multiples(monomial, polynomial):
                with suppress(NotExported):
                    if sign_of(multiple).implies(sign) and not self.simplified(minus(formula_of(polynomial), multiple)):
                        return multiple
        return None

    def _current_kept_rules(self) -> list[Rule]:
        """Return the rules of all the kept facts, as rewriting now leaves those facts."""
        if not self._kept_rules:
            self._kept_facts = [self._simplified_fact(fact) for fact in self._kept_facts]
            rules = []
            for fact in self._kept_facts:
                rules += _rules_of(fact)
                for diagonal in self._diagonals_of(fact):
                    rules += _rules_of(diagonal)
            self._kept_rules = rules
        return self._kept_rules

    def _diagonals_of(self, fact: CoqFact) -> Iterator[CoqFact]:
        """Restate a fact on diagonal matrices for the diagonal alone, once for each two indices that a delta joins."""
        polynomial = expanded(fact.formula)
        entries = itertools.chain.from_iterable(monomial.entries for monomial in polynomial)
        joined_pairs = [set(entry.indices) for entry in entries if entry.table == DELTA]
        for kept, replaced in itertools.combinations(fact.indices, 2):
            if {kept, replaced} in joined_pairs:
                indices = [index for index in fact.indices if index != replaced]
                citation = fact.cite([kept if index == replaced else index for index in fact.indices])
                diagonal = formula_of(renamed_polynomial(polynomial, {replaced: kept}))
                yield self.by_reason(fact.sign, indices, diagonal, citation)
