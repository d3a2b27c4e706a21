"""Rewriting by facts, with a record of each use."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Atoms, Monomial, Poly, Terms, Word, letters_in, number
from symsvd._checker.certificate import Fact, Term
from symsvd._checker.spaces import Shape, Space
from symsvd._model.matching import Context, add_into, contexts, core, joints, search_key, search_keys, summand


class Rule(NamedTuple):
    """Replaces `lead` by the rest of `poly`. A substitution always may; another rule only to simplify."""

    fact: Fact
    flipped: bool
    poly: Poly
    lead: Monomial
    is_substitution: bool


Uses = dict[tuple[Fact, bool, Context], Fraction]
_Rewrite = tuple[Rule, Context, Fraction, Terms]
Weight = tuple[int, int, Word, Atoms]


def terms_of(uses: Uses, rows: Space) -> list[Term]:
    return [context.term(fact, flipped, number(c), rows) for (fact, flipped, context), c in uses.items() if c]


def scaled(term: Term, scalar: Poly) -> Term:
    if term.outer is None:
        return term._replace(left=scalar * term.left)
    return term._replace(outer=scalar * term.outer)


def itself(fact: Fact) -> Term:
    return Context().term(fact, False, number(1), fact.poly.rows)


class Rewriter:
    """`units` are the scalars that may be divided by. Rules take them as coefficients."""

    def __init__(self, units: Collection[Word], rules: Iterable[Rule] = ()) -> None:
        self.units = units
        self.rules: list[Rule] = []
        self._by_letter: dict[str | None, list[Rule]] = {}
        self._steps: dict[tuple[Monomial, tuple[str, str]], _Rewrite | None] = {}
        for rule in rules:
            self.add_rule(rule)

    def copy(self) -> Rewriter:
        return Rewriter(self.units, self.rules)

    def weight(self, monomial: Monomial) -> Weight:
        """Shorter is simpler, and a scalar is simpler than a matrix."""
        atoms, word = core(summand(monomial)[1], self.units)
        matrices = len(word) + sum(n * len(atom) for atom, n in atoms if n > 0 and not atom[0].is_scalar)
        return matrices, sum(abs(n) for _, n in atoms), word, atoms

    def add_substitution(self, fact: Fact) -> None:
        """The fact's left side, one monomial, is always replaced by its right side."""
        for flipped, left, poly in ((False, fact.left, fact.poly), (True, fact.left.T, fact.poly.T)):
            if not (flipped and left == fact.left):
                self.add_rule(Rule(fact, flipped, poly, next(iter(left.terms)), True))

    def add(self, fact: Fact) -> list[Rule]:
        """The fact as rules that simplify. It gives none where they would need a division."""
        added = []
        for flipped, poly in ((False, fact.poly), (True, fact.poly.T)):
            if not poly or (flipped and poly in (fact.poly, -fact.poly)):
                continue
            lead = max(poly.terms, key=self.weight)
            atoms, word = own = core(lead, self.units)
            is_alone = sum(core(monomial, self.units) == own for monomial in poly.terms) == 1
            if is_alone and (word or (atoms and poly.is_scalar)) and all(n > 0 for _, n in atoms):
                added.append(Rule(fact, flipped, poly, lead, False))
                self.add_rule(added[-1])
        return added

    def add_rule(self, rule: Rule) -> None:
        letters = letters_in(summand(core(rule.lead, self.units))[1]) or letters_in(rule.lead)
        key = search_key(next((x for x in letters if not x.is_ones), letters[0])) if letters else None
        self.rules.append(rule)
        self._by_letter.setdefault(key, []).append(rule)
        self._steps = {place: step for place, step in self._steps.items() if step}

    def reduce(self, poly: Poly, budget: Budget) -> tuple[Poly, Uses]:
        """What is left of the polynomial, and the uses of facts that make up the difference."""
        uses: Uses = {}
        return Poly(*poly.shape, self.reduced(dict(poly.terms), poly.shape, budget, uses).items()), uses

    def reduced(self, waiting: Terms, shape: Shape, budget: Budget, uses: Uses | None = None) -> Terms:
        done: Terms = {}
        while waiting:
            current, waiting = waiting, {}
            for monomial, coefficient in current.items():
                step = self._step(monomial, shape, budget)
                if step is None:
                    add_into(done, {monomial: coefficient}, Fraction(1))
                    continue
                rule, context, scale, rest = step
                digits = coefficient.numerator.bit_length() + coefficient.denominator.bit_length()
                budget.spend((1 + len(rest)) * (1 + len(monomial[0]) // 4 + digits // 64))
                add_into(waiting, rest, -coefficient * scale)
                if uses is not None:
                    key = rule.fact, rule.flipped, context
                    uses[key] = uses.get(key, 0) + coefficient * scale
        return done

    def _step(self, monomial: Monomial, shape: Shape, budget: Budget) -> _Rewrite | None:
        if (monomial, shape) in self._steps:
            return self._steps[monomial, shape]
        found = None
        for rule, context in self._matches(monomial, shape, budget):
            budget.spend(len(rule.poly.terms) * (1 + len(monomial[0]) // 4))
            rest = context.around(rule.poly)
            own = rest.pop(monomial, 0)
            if own and (rule.is_substitution or all(self.weight(m) < self.weight(monomial) for m in rest)):
                found = rule, context, 1 / Fraction(own), rest
                break
        self._steps[monomial, shape] = found
        return found

    def _matches(self, monomial: Monomial, shape: Shape, budget: Budget) -> Iterator[tuple[Rule, Context]]:
        rules = [rule for key in search_keys(monomial) for rule in self._by_letter.get(key, ())]
        # Each rule is looked for in every inner product too.
        budget.spend(1 + len(rules) * max(1, sum(len(atom) > 1 for atom, _ in monomial[0])) // 8)
        for rule in sorted(rules, key=lambda rule: not rule.is_substitution):
            free = () if rule.is_substitution and not rule.lead[1] else self.units
            for context in contexts(rule.lead, monomial, free, rule.fact.members):
                if not (rule.is_substitution and _brings_back(rule, context)):
                    yield rule, context
        for rule in self._by_letter.get(None, ()):
            basis = rule.poly.letters()
            for context in joints(rule.poly.rows, monomial, shape, self.units):
                around = context.left + context.right if context.outer is not None else ()
                neighbours = (context.left or around)[-1:] + context.right[:1]
                if not any(x.base in basis for x in neighbours):
                    yield rule, context


def _brings_back(rule: Rule, context: Context) -> bool:
    """Whether the substitution would put back the very scalar that it is applied in."""
    if context.outer is None or not rule.lead[1] or context.renaming:
        return False
    [(closed, _)] = Context((), context.left, context.right, ()).around(
        rule.fact.left.T if rule.flipped else rule.fact.left
    )
    return any(atom in dict(atoms) for atom, _ in closed for atoms, _ in rule.fact.right.terms)
