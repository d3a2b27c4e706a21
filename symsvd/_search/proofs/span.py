"""The search for a goal in the linear span of multiples of facts.

Monomials of the goal are matched against those of the facts; the multiples found bring new monomials, and
so on. Elimination modulo a prime finds which multiples are needed, and only those are solved for exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Atoms, Kind, Monomial, Poly, Terms, Word, letters_in, number, total
from symsvd._checker.certificate import Fact, Term
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Shape
from symsvd._model import polynomials as polys
from symsvd._model.matching import Context, contexts, core, joints, search_key, search_keys, summand
from symsvd._model.polynomials import atoms_of
from symsvd._search.proofs.coefficients import PRIME, ModularPoint, Tie
from symsvd._search.proofs.field import ScalarField, exact_quotient
from symsvd._search.proofs.rewriting import Rewriter, scaled, terms_of

_MOST_ROUNDS = 6
_Row = dict[int, Any]


class Combination(NamedTuple):
    """The product of `factors` and the goal is the sum of `terms`."""

    factors: list[Poly]
    terms: list[Term]


class _Candidate(NamedTuple):
    fact: Fact
    flipped: bool
    context: Context
    value: Terms


class Echelon:
    """Rows added one by one, over the integers modulo a prime or over an exact field."""

    def __init__(self, budget: Budget, prime: int | None) -> None:
        self._budget, self._prime = budget, prime
        # By pivot: the row scaled to 1 there, its source, its scale, and the rows taken from it.
        self._rows: dict[int, tuple[_Row, int, Any, _Row]] = {}

    def _tidy(self, value: Any) -> Any:
        return value % self._prime if self._prime else value

    def _reduced(self, row: _Row) -> tuple[_Row, _Row]:
        row, taken = dict(row), {}
        while row and (pivot := max(row)) in self._rows:
            taken[pivot] = scale = row[pivot]
            self._budget.spend(1 + len(self._rows[pivot][0]) // (8 if self._prime else 1))
            for column, value in self._rows[pivot][0].items():
                row[column] = self._tidy(row.get(column, 0) - scale * value)
                if not row[column]:
                    del row[column]
        return row, taken

    def add(self, row: _Row, source: int) -> None:
        row, taken = self._reduced(row)
        if row:
            pivot = max(row)
            scale = pow(row[pivot], -1, self._prime) if self._prime else 1 / row[pivot]
            self._rows[pivot] = {c: self._tidy(v * scale) for c, v in row.items()}, source, scale, taken

    def solve(self, row: _Row) -> _Row | None:
        """The row as a combination of the sources."""
        row, wanted = self._reduced(row)
        if row:
            return None
        solution = {}
        for pivot, (_, source, scale, taken) in reversed(self._rows.items()):
            if weight := self._tidy(wanted.get(pivot, 0) * scale):
                solution[source] = weight
                for other, value in taken.items():
                    wanted[other] = self._tidy(wanted.get(other, 0) - weight * value)
        return solution


class SpanSearch:
    def __init__(
        self, facts: Sequence[Fact], rewriter: Rewriter, free: Collection[Word], ties: Sequence[Tie], signs: Signs
    ) -> None:
        self._rewriter, self._free, self._ties, self._signs = rewriter, free, ties, signs
        self._patterns: dict[str | None, list[tuple[Fact, bool, Poly, Monomial]]] = {}
        for fact in facts:
            for flipped, poly in ((False, fact.poly), (True, fact.poly.T)):
                # Inside a sum, a member's parameter is no coefficient.
                shared = {atom for atom in free if not atom[0].free}
                for pattern in dict.fromkeys(core(monomial, own) for own in (free, shared) for monomial in poly.terms):
                    letters = letters_in(summand(core(pattern, free))[1])
                    letters.sort(key=lambda x: x.kind is not Kind.GENERAL)
                    if not (flipped and poly == fact.poly):
                        entry = fact, flipped, poly, pattern
                        self._patterns.setdefault(search_key(letters[0]) if letters else None, []).append(entry)
        self._columns: dict[Monomial, int] = {}

    def find(self, goal: Poly, budget: Budget) -> Combination | None:
        """`goal` must be reduced by the rewriter already."""
        self._columns = {}
        try:
            point = ModularPoint(self._free, self._ties)
            echelon = Echelon(budget, PRIME)
            target = self._row(dict(goal.terms), point.monomial, PRIME)
            candidates: list[_Candidate] = []
            solution = echelon.solve(target)
            for batch in self._rounds(goal, budget) if solution is None else ():
                for candidate in batch:
                    echelon.add(self._row(candidate.value, point.monomial, PRIME), len(candidates))
                    candidates.append(candidate)
                if (solution := echelon.solve(target)) is not None:
                    break
        except ValueError:
            return None
        if solution is None:
            return None
        best = self._exactly(goal, [candidates[n] for n in sorted(solution)], budget)
        return best and self._with_fewer_conditions(best, goal, candidates, budget)

    def _rounds(self, goal: Poly, budget: Budget) -> Iterator[list[_Candidate]]:
        frontier = list(dict.fromkeys(core(monomial, self._free) for monomial in goal.terms))
        seen, tried = set(frontier), set()
        for _ in range(_MOST_ROUNDS):
            batch = []
            for monomial in frontier:
                for fact, flipped, poly, context in self._matches(monomial, goal.shape, budget):
                    if (fact, flipped, context) not in tried:
                        tried.add((fact, flipped, context))
                        budget.spend(3 * len(poly.terms))
                        value = self._rewriter.reduced(context.around(poly), goal.shape, budget)
                        batch.append(_Candidate(fact, flipped, context, value))
            yield batch
            found = dict.fromkeys(core(m, self._free) for candidate in batch for m in candidate.value)
            frontier = [monomial for monomial in found if monomial not in seen]
            seen.update(frontier)

    def _matches(self, monomial: Monomial, shape: Shape, budget: Budget) -> Iterator[tuple[Fact, bool, Poly, Context]]:
        for key in [*search_keys(monomial), None]:
            budget.spend(len(self._patterns.get(key, ())) // 4)
            for fact, flipped, poly, pattern in self._patterns.get(key, ()):
                if pattern[1] or poly.is_scalar:
                    units = [atom for atom in self._rewriter.units if atom[0].free]
                    yield from ((fact, flipped, poly, c) for c in contexts(pattern, monomial, units, fact.members))
                else:
                    for rest in (own for own in contexts(pattern, monomial) if not own.over):
                        places = joints(poly.rows, (rest.atoms, monomial[1]), shape, ())
                        yield from ((fact, flipped, poly, c) for c in places)

    def _row(self, terms: Terms, value: Callable[[Atoms, Fraction], Any], prime: int | None) -> _Row:
        row: _Row = {}
        for monomial, coefficient in terms.items():
            column = self._columns.setdefault(core(monomial, self._free), len(self._columns))
            own = tuple(item for item in monomial[0] if item[0] in self._free)
            row[column] = row.get(column, 0) + value(own, coefficient)
        return {column: own for column, v in row.items() if (own := v % prime if prime else v)}

    def _with_fewer_conditions(
        self, best: Combination, goal: Poly, candidates: list[_Candidate], budget: Budget
    ) -> Combination:
        """A factor may come from the choice of multiples alone. Those that work where it is 0 avoid it."""

        def doubtful(combination: Combination) -> list[Poly]:
            return [factor for factor in combination.factors if cofactor(factor, self._signs) is None]

        for factor in doubtful(best):
            try:
                support = self._support(goal, candidates, ModularPoint(self._free, self._ties, factor), budget)
                ordered = [*(support or []), *candidates]
                support = support and self._support(goal, ordered, ModularPoint(self._free, self._ties), budget)
            except ValueError:
                continue
            other = self._exactly(goal, support, budget) if support else None
            if other and len(doubtful(other)) < len(doubtful(best)):
                best = other
        return best

    def _support(
        self, goal: Poly, candidates: list[_Candidate], point: ModularPoint, budget: Budget
    ) -> list[_Candidate]:
        echelon = Echelon(budget, PRIME)
        for n, candidate in enumerate(candidates):
            echelon.add(self._row(candidate.value, point.monomial, PRIME), n)
        solution = echelon.solve(self._row(dict(goal.terms), point.monomial, PRIME))
        return [candidates[n] for n in sorted(solution or ())]

    def _exactly(self, goal: Poly, support: list[_Candidate], budget: Budget) -> Combination | None:
        used = {atom for candidate in support for atoms, _ in candidate.value for atom, _ in atoms}
        field = ScalarField((used | atoms_of(goal, *(tie.fact.poly for tie in self._ties))) & set(self._free))
        for tie in self._ties:
            field.generators[tie.atom] = -field.element(tie.offset) / field.element(tie.slope)
        echelon = Echelon(budget, None)
        for n, candidate in enumerate(support):
            echelon.add(self._row(candidate.value, field.monomial, None), n)
        solution = echelon.solve(self._row(dict(goal.terms), field.monomial, None))
        if solution is None:
            return None
        common = field.field.ring.one
        for value in solution.values():
            common = common.lcm(value.denom)
        constant, factors = field.factors(common)
        divisor = number(constant)
        for factor in factors:
            divisor = divisor * factor if self._is_unit(factor) else divisor
        terms = []
        for n, value in sorted(solution.items()):
            scale = field.poly(value.numer * common.exquo(value.denom)) * polys.reciprocal(divisor)
            terms.append(support[n].context.term(support[n].fact, support[n].flipped, scale, goal.rows))
        return self._closed(goal, Combination([f for f in factors if not self._is_unit(f)], terms), budget)

    def _is_unit(self, scalar: Poly) -> bool:
        return len(scalar.terms) == 1 and self._signs.is_nonzero(scalar)

    def _closed(self, goal: Poly, found: Combination, budget: Budget) -> Combination | None:
        """Adds the uses of the rewriter and of the ties, which the elimination took for granted."""
        factors, terms = found
        for factor in factors:
            goal = factor * goal
        rest, uses = self._rewriter.reduce(goal - total(goal.shape, (term.value() for term in terms)), budget)
        terms = terms + terms_of(uses, goal.rows)
        for tie in reversed(self._ties):
            while rest and (top := max(parts := polys.by_power(rest, tie.atom))) > min(0, *parts):
                budget.spend(len(rest.terms) + len(terms))
                outer = parts[top] * polys.atom_power(tie.atom, top - 1 - tie.shift)
                if self._is_unit(tie.slope):
                    outer = polys.reciprocal(tie.slope) * outer
                else:
                    factors, rest = [*factors, tie.slope], tie.slope * rest
                    terms = [scaled(term, tie.slope) for term in terms]
                terms.append(Term(number(1), tie.fact, False, number(1), outer))
                rest = rest - terms[-1].value()
        return None if rest else Combination(factors, terms)


def cofactor(factor: Poly, signs: Signs) -> Poly | None:
    """What the factor must be multiplied by to be evidently nonzero, if the assumptions make it so."""
    if signs.is_nonzero(factor):
        return number(1)
    quotients = (exact_quotient(known, factor) for known in signs.nonzero if atoms_of(factor) <= atoms_of(known))
    cleared = (q for q in quotients if q is not None)
    return next(
        (q for q in cleared if all(signs.is_nonzero(polys.atom_power(a, 1)) for a, _ in polys.denominators(q))), None
    )
