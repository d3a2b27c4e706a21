"""The lines of one Coq proof. Each new fact is worked out here first, so that Coq is given only what it accepts."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from symsvd._coq.formulas import (
    DELTA,
    NOUGHT,
    Cite,
    Formula,
    Index,
    Known,
    Line,
    NotExported,
    Sign,
    added,
    as_formula,
    as_reason,
    listed,
    minus,
    multiplied,
    parts_of,
    sign_of,
    summed,
)
from symsvd._coq.normal_form import (
    Monomial,
    Polynomial,
    collected,
    degree,
    expanded,
    formula_of,
    occurrences,
    with_indices,
)

# No name of a problem has a prime.
WORLD, SIZED = "W'", "sized'"
_MOST_REWRITES = 3_000


class NoReason(NotExported):
    def __init__(self) -> None:
        super().__init__("a step of its proof has no counterpart in the Coq library")


class Rule(NamedTuple):
    """An equation, as a way to remove multiples of one of its monomials."""

    known: Known
    lead: Monomial
    polynomial: Polynomial

    def multiples(self, monomial: Monomial, polynomial: Polynomial) -> Iterator[Formula]:
        """Those that have this term of the polynomial."""
        ratio = polynomial[monomial] / self.polynomial[self.lead]
        for names, rest in occurrences(self.lead, monomial):
            cited = self.known.at([names[index] for index in self.known.indices])
            yield summed(rest.bound, multiplied([ratio, *rest.entries, cited]))


def _rules(known: Known) -> list[Rule]:
    polynomial = expanded(known.formula)
    leads = sorted((own for own in polynomial if set(own.free) == set(known.indices)), key=degree, reverse=True)
    return [Rule(known, lead, polynomial) for lead in leads]


class Script:
    def __init__(self) -> None:
        self._lines: list[Line] = []
        # What `reduced` rewrites by, and what `instance` looks among.
        self._rewrites: list[Rule] = []
        self._pool: list[Known] = []
        self._pool_rules: list[Rule] = []

    def line(self, statement: str, proof: str, needs: Iterable[Line] = ()) -> Line:
        name = f"f'{len(self._lines)}"
        self._lines.append(Line(name, f"assert ({name} : {statement}) by ({proof}).", tuple(needs)))
        return self._lines[-1]

    def fact(self, sign: Sign, indices: Sequence[Index], formula: Formula, proof: str, needs: Iterable[Line]) -> Known:
        fact = f"Fact {sign} {listed(index.sort for index in indices)} {as_formula(formula, indices)}"
        return Known(sign, tuple(indices), formula, self.line(f"holds {WORLD} ({fact})%N", proof, needs))

    def by_lemma(self, lemma: str, sign: Sign, indices: Sequence[Index], formula: Formula, *uses: Known) -> Known:
        """`lemma` has a {} for each fact that it uses."""
        term = lemma.format(*(own.line.name for own in uses))
        return self.fact(sign, indices, formula, f"exact ({term})", (own.line for own in uses))

    def by_reason(self, sign: Sign, indices: Sequence[Index], formula: Formula, reason: Formula) -> Known:
        """The reason may leave out what rewriting gives."""
        rest, rewritten = self.reduced(expanded(minus(formula, reason)))
        reason = added([reason, *rewritten])
        if rest or not sign_of(reason).implies(sign):
            raise NoReason
        cited = list(dict.fromkeys(own.known for own in parts_of(reason) if isinstance(own, Cite)))
        facts = "".join(f"(With {own.line.name} " for own in cited) + SIZED + ")" * len(cited)
        proof = f"apply (by_reason (why := {as_reason(reason, indices, cited)}%N) {facts}); vm_compute; reflexivity"
        return self.fact(sign, indices, formula, proof, (own.line for own in cited))

    def reduced(self, polynomial: Polynomial) -> tuple[Polynomial, list[Formula]]:
        """What rewriting leaves, and the multiples of equations that it took away."""
        taken: list[Formula] = []
        settled: set[Monomial] = set()
        while monomial := next((own for own in polynomial if own not in settled), None):
            multiples = (own for rule in self._rewrites for own in rule.multiples(monomial, polynomial))
            if (multiple := next(multiples, None)) is None:
                settled.add(monomial)
                continue
            taken.append(multiple)
            if len(taken) > _MOST_REWRITES:
                raise NotExported(f"a step passes the limit of {_MOST_REWRITES:,} rewrites")
            polynomial = collected([*polynomial.items(), *((m, -c) for m, c in expanded(multiple).items())])
        return polynomial, taken

    def simplest(self, formula: Formula) -> Polynomial:
        return self.reduced(expanded(formula))[0]

    def rewrite_by(self, known: Known, table: int | None = None) -> None:
        """It removes the highest monomial, or the highest that has an entry of the table that is not symmetric."""
        for rule in _rules(self._simplified(known)):
            if table is None or any(own.table == table and not own.is_symmetric for own in rule.lead.entries):
                self._rewrites.append(rule)
                self._pool_rules.clear()
                return

    def keep(self, known: Known) -> Known:
        self._pool.append(known)
        self._pool_rules.clear()
        return known

    def _simplified(self, known: Known) -> Known:
        rest, taken = self.reduced(expanded(known.formula))
        if not taken:
            return known
        reason = minus(known.at(), added(taken))
        return self.by_reason(known.sign, known.indices, formula_of(rest), reason)

    def rules(self) -> list[Rule]:
        """Of all that is kept, as rewriting now leaves it."""
        if not self._pool_rules:
            self._pool = list(map(self._simplified, self._pool))
            self._pool_rules += [rule for own in self._pool for form in self._forms(own) for rule in _rules(form)]
        return self._pool_rules

    def _forms(self, known: Known) -> Iterator[Known]:
        """Itself, and its diagonal if it is about diagonal matrices."""
        yield known
        polynomial = expanded(known.formula)
        for first, second in itertools.combinations(known.indices, 2):
            ties = ({*own.indices} for monomial in polynomial for own in monomial.entries if own.table == DELTA)
            if {first, second} in ties:
                indices = [index for index in known.indices if index != second]
                cited = known.at([first if index == second else index for index in known.indices])
                yield self.by_reason(known.sign, indices, formula_of(with_indices(polynomial, {second: first})), cited)

    def instance(self, polynomial: Polynomial, sign: Sign) -> Formula | None:
        """A reason for the sign of a reduced polynomial that is one multiple of one fact."""
        if not polynomial:
            return NOUGHT if Sign.ZERO.implies(sign) else None
        for rule, monomial in itertools.product(self.rules(), polynomial):
            for multiple in rule.multiples(monomial, polynomial) if rule.known.sign.implies(sign) else ():
                with suppress(NotExported):
                    if sign_of(multiple).implies(sign) and not self.simplest(minus(formula_of(polynomial), multiple)):
                        return multiple
        return None

    def needed_for(self, last: Iterable[Line]) -> list[Line]:
        """In order, and after the hypotheses that they use, which are no lines of this proof."""
        needed = dict.fromkeys(last)
        for line in reversed(self._lines):
            needed |= dict.fromkeys(line.needs if line in needed else ())
        return [*(own for own in needed if own not in self._lines), *(own for own in self._lines if own in needed)]
