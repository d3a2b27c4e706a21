"""Multiplies formulas out, and finds one monomial inside another.

Two formulas have the same normal form exactly where `Sums.v` finds their difference to vanish. The monomials and
polynomials here are made of entries and sums. They are not the checker's, which are made of matrices.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from symsvd._coq.errors import NotExported
from symsvd._coq.formulas import (
    DELTA,
    UNITY,
    Add,
    Cite,
    Entry,
    Formula,
    Index,
    Mul,
    Opp,
    Renaming,
    Square,
    Sum,
    added,
    multiplied,
    summed,
)

_MOST_TERMS = 20_000
_CACHED_MONOMIALS = 1 << 15
_index_numbers = itertools.count(1)


def new_index(sort: int) -> Index:
    """Make an index that differs from all others. Its number is positive, and larger than all earlier ones."""
    return Index(next(_index_numbers), sort)


def _canonical_index(position: int, sort: int) -> Index:
    """Make the summed index at this position in a normal form. Those count down from -1."""
    return Index(-1 - position, sort)


class Monomial(NamedTuple):
    """A product of entries, summed over the indices in `bound`. A sum over an index that no entry has is a size."""

    bound: tuple[Index, ...]
    entries: tuple[Entry, ...]

    @property
    def free(self) -> tuple[Index, ...]:
        """List the indices that are not summed, in the order in which they first occur."""
        return tuple(index for index in _indices_in(self.entries) if index not in self.bound)

    def renamed(self, renaming: Renaming) -> Monomial:
        bound = tuple(renaming.get(index, index) for index in self.bound)
        return Monomial(bound, tuple(entry.renamed(renaming) for entry in self.entries))

    def with_new_sums(self) -> Monomial:
        """Give the sums new indices, which clash with none in any other formula."""
        return self.renamed({index: new_index(index.sort) for index in self.bound})

    def with_sums_after(self, sum_count: int) -> Monomial:
        """Renumber the sums of a normal form so that they follow the first `sum_count` sums of another."""
        return self.renamed({index: Index(index.number - sum_count, index.sort) for index in self.bound})

    def formula(self) -> Formula:
        """Write the monomial as a formula, with new indices for its sums."""
        bound, entries = self.with_new_sums()
        return summed(bound, multiplied(entries))

    def factors(self) -> list[Monomial]:
        """Split the monomial into as many factors as possible. Entries that share a summed index stay together.

        For example, `sum_j c A[i, j] b[j]` has the factors `c` and `sum_j A[i, j] b[j]`.
        """
        factors = [Monomial((), (entry,)) for entry in self.entries]
        for index in self.bound:
            joined = [factor for factor in factors if any(index in entry.indices for entry in factor.entries)]
            factors = [factor for factor in factors if factor not in joined]
            inner_sums = itertools.chain.from_iterable(factor.bound for factor in joined)
            entries = itertools.chain.from_iterable(factor.entries for factor in joined)
            factors.append(Monomial((index, *inner_sums), tuple(entries)))
        return factors


# The coefficient of each monomial. The monomials are in normal form, and no coefficient is 0.
Polynomial = dict[Monomial, Fraction]


def _indices_in(entries: Iterable[Entry]) -> Iterable[Index]:
    """List the indices of the entries, each once and in order."""
    return dict.fromkeys(itertools.chain.from_iterable(entry.indices for entry in entries))


def _orientations(entry: Entry) -> list[Entry]:
    """List the different ways to write an entry: `A[i, j]`, and also `A[j, i]` if it is symmetric."""
    if entry.is_symmetric and entry.indices[0] != entry.indices[1]:
        return [entry, entry.swapped()]
    return [entry]


@lru_cache(maxsize=_CACHED_MONOMIALS)
def normal(monomial: Monomial) -> Monomial:
    """Put a monomial in normal form: deltas are used up, and factors are in order, with canonical summed indices."""
    bound: list[Index] = []
    entries: list[Entry] = []
    for factor in sorted(map(_canonical_factor, _with_deltas_applied(monomial).factors())):
        renumbered = factor.with_sums_after(len(bound))
        bound += renumbered.bound
        entries += renumbered.entries
    return Monomial(tuple(bound), tuple(entries))


def _with_deltas_applied(monomial: Monomial) -> Monomial:
    """Use each delta to replace one of its indices by the other.

    A delta on a summed index disappears with its sum. A delta between two free indices stays, and the other entries
    take the lesser of the two.
    """
    free_deltas: list[Entry] = []
    while delta := next((entry for entry in monomial.entries if entry.table == DELTA), None):
        bound = monomial.bound
        kept, replaced = sorted(delta.indices, key=lambda index: (index in bound, index))
        renaming = {replaced: kept}
        if kept != replaced and replaced in bound:
            bound = tuple(index for index in bound if index != replaced)
        elif kept != replaced:
            free_deltas = [earlier.renamed(renaming) for earlier in free_deltas]
            free_deltas.append(delta._replace(indices=(kept, replaced)))
        other_entries = tuple(entry for entry in monomial.entries if entry != delta)
        monomial = Monomial(bound, other_entries).renamed(renaming)
    return Monomial(monomial.bound, (*monomial.entries, *free_deltas))


class _Numbering(NamedTuple):
    """A state of the search for a factor's canonical form."""

    entries_left: tuple[Entry, ...]
    # The summed indices of the entries that are taken, in the order in which they were met.
    numbered: tuple[Index, ...]


class _Rank(NamedTuple):
    """How early an entry comes in a canonical form. An entry that goes on from a numbered index comes first."""

    is_disconnected: bool
    canonical_entry: Entry


@lru_cache(maxsize=_CACHED_MONOMIALS)
def _canonical_factor(factor: Monomial) -> Monomial:
    """Order a factor's entries and number its sums, in a way that does not depend on how it was written.

    The entry of least rank is always taken next. Where several have that rank, every choice is followed.
    """
    if not factor.entries:
        return Monomial((_canonical_index(0, factor.bound[0].sort),), ())
    states = {_Numbering(factor.entries, ())}
    canonical_entries = []
    for _ in factor.entries:
        moves: list[tuple[_Rank, _Numbering]] = []
        for state in states:
            moves += _moves_from(state, factor.bound)
        least_rank = min(rank for rank, _ in moves)
        states = {state for rank, state in moves if rank == least_rank}
        canonical_entries.append(least_rank.canonical_entry)
    return Monomial(tuple(_canonical_renaming(min(states).numbered).values()), tuple(canonical_entries))


def _moves_from(state: _Numbering, bound: Sequence[Index]) -> Iterator[tuple[_Rank, _Numbering]]:
    """Yield each way to take one more entry: its rank, and the state after it."""
    for position, entry in enumerate(state.entries_left):
        entries_left = state.entries_left[:position] + state.entries_left[position + 1 :]
        is_disconnected = set(state.numbered).isdisjoint(entry.indices)
        for oriented in _orientations(entry):
            summed_indices = [index for index in oriented.indices if index in bound]
            numbered = tuple(dict.fromkeys([*state.numbered, *summed_indices]))
            rank = _Rank(is_disconnected, oriented.renamed(_canonical_renaming(numbered)))
            yield rank, _Numbering(entries_left, numbered)


def _canonical_renaming(numbered: Sequence[Index]) -> Renaming:
    """Map the summed indices, in this order, to indices with the numbers -1, -2 and so on."""
    return {index: _canonical_index(position, index.sort) for position, index in enumerate(numbered)}


def monomial_order(monomial: Monomial) -> tuple[int, list[Monomial]]:
    """Give the key of an order on monomials that multiplying keeps: the number of factors, and then the factors."""
    factors = sorted(map(_canonical_factor, monomial.factors()), reverse=True)
    return len(factors), factors


def collected(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    """Add up the coefficients of equal monomials, and drop those that cancel."""
    totals: Polynomial = {}
    for monomial, coefficient in terms:
        totals[monomial] = totals.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in totals.items() if coefficient}


def negated(polynomial: Polynomial) -> Polynomial:
    return {monomial: -coefficient for monomial, coefficient in polynomial.items()}


def polynomial_sum(*polynomials: Polynomial) -> Polynomial:
    return collected(itertools.chain.from_iterable(polynomial.items() for polynomial in polynomials))


def _polynomial_product(left: Polynomial, right: Polynomial) -> Polynomial:
    terms = []
    for left_monomial, left_coefficient in left.items():
        for right_monomial, right_coefficient in right.items():
            renumbered = right_monomial.with_sums_after(len(left_monomial.bound))
            product = Monomial(left_monomial.bound + renumbered.bound, left_monomial.entries + renumbered.entries)
            terms.append((normal(product), left_coefficient * right_coefficient))
    return collected(terms)


def _summed_over(index: Index, polynomial: Polynomial) -> Polynomial:
    return collected(
        (normal(Monomial((index, *monomial.bound), monomial.entries)), coefficient)
        for monomial, coefficient in polynomial.items()
    )


def renamed_polynomial(polynomial: Polynomial, renaming: Renaming) -> Polynomial:
    """Replace free indices, and restore the normal form."""
    return collected((normal(monomial.renamed(renaming)), coefficient) for monomial, coefficient in polynomial.items())


def formula_of(polynomial: Polynomial) -> Formula:
    return added(multiplied([coefficient, monomial.formula()]) for monomial, coefficient in polynomial.items())


def expanded(formula: Formula) -> Polynomial:
    """Multiply a formula out. Raise NotExported if Coq would have to write out too many terms."""
    if _term_count(formula) > _MOST_TERMS:
        raise NotExported(f"a step passes the limit of {_MOST_TERMS:,} terms")
    return _expanded(formula)


def _term_count(formula: Formula) -> int:
    """Count the terms that Coq writes out. It collects none on the way."""
    match formula:
        case Add(left, right):
            return _term_count(left) + _term_count(right)
        case Mul(left, right):
            return _term_count(left) * _term_count(right)
        case Square(base):
            return _term_count(base) ** 2
        case Opp(base) | Sum(_, base):
            return _term_count(base)
        case Cite(fact):
            return _term_count(fact.formula)
    return 1


def _expanded(formula: Formula) -> Polynomial:
    match formula:
        case Fraction():
            return collected([(Monomial((), ()), formula)])
        case Entry():
            return {normal(Monomial((), (formula,))): UNITY}
        case Add(left, right):
            return polynomial_sum(_expanded(left), _expanded(right))
        case Mul(left, right):
            return _polynomial_product(_expanded(left), _expanded(right))
        case Square(base):
            return _expanded(Mul(base, base))
        case Opp(base):
            return negated(_expanded(base))
        case Sum(index, body):
            return _summed_over(index, _expanded(body))
        case Cite(fact, indices):
            renaming = dict(zip(fact.indices, indices, strict=True))
            return renamed_polynomial(_expanded(fact.formula), renaming)


class Occurrence(NamedTuple):
    """One way in which a monomial is a multiple of a pattern."""

    # The index of the monomial that each index of the pattern stands for.
    renaming: Renaming
    # What is left of the monomial. Its sums may run over free indices of the pattern.
    cofactor: Monomial


def occurrences(pattern: Monomial, monomial: Monomial) -> Iterator[Occurrence]:
    """Yield each way in which the monomial is a multiple of the pattern."""
    missing_tables = _table_counts(pattern) - _table_counts(monomial)
    if missing_tables:
        return
    monomial = monomial.with_new_sums()
    for renaming, entries_left in _matches(pattern.entries, monomial.entries, {}):
        still_used = {*_indices_in(entries_left), *(renaming[index] for index in pattern.free)}
        sums_left = _sums_left(pattern.bound, monomial.bound, renaming, still_used)
        if sums_left is not None:
            yield Occurrence(renaming, Monomial(sums_left, entries_left))


def _table_counts(monomial: Monomial) -> Counter[int]:
    return Counter(entry.table for entry in monomial.entries)


def _sums_left(
    pattern_sums: Sequence[Index], monomial_sums: Sequence[Index], renaming: Renaming, still_used: set[Index]
) -> tuple[Index, ...] | None:
    """Take one of the monomial's sums away for each of the pattern's. Return None if there is none to take.

    A sum over an index that is still used outside the pattern cannot be taken. A sum of the pattern that no entry uses
    is a size: it is matched last, with any sum of its sort.
    """
    sums_left = list(monomial_sums)
    for pattern_index in sorted(pattern_sums, key=lambda index: index not in renaming):
        if pattern_index in renaming:
            candidates = [index for index in sums_left if index == renaming[pattern_index]]
        else:
            candidates = [index for index in sums_left if index.sort == pattern_index.sort]
        unused = [index for index in candidates if index not in still_used]
        if not unused:
            return None
        sums_left.remove(unused[0])
    return tuple(sums_left)


def _matches(
    pattern_entries: Sequence[Entry], entries: tuple[Entry, ...], renaming: Renaming
) -> Iterator[tuple[Renaming, tuple[Entry, ...]]]:
    """Yield each extension of the renaming that puts the pattern's entries among `entries`, with the entries left."""
    if not pattern_entries:
        yield renaming, entries
        return
    wanted = pattern_entries[0]
    for position, entry in enumerate(entries):
        is_same_table = entry.table == wanted.table and entry.is_symmetric == wanted.is_symmetric
        if not is_same_table or entry in entries[:position]:
            continue
        entries_left = entries[:position] + entries[position + 1 :]
        for oriented in _orientations(entry):
            extended = _extended_renaming(renaming, wanted, oriented)
            if extended is not None:
                yield from _matches(pattern_entries[1:], entries_left, extended)


def _extended_renaming(renaming: Renaming, wanted: Entry, entry: Entry) -> Renaming | None:
    """Extend the renaming so that it turns `wanted` into `entry`, if that can be done."""
    extended = dict(renaming)
    for pattern_index, index in zip(wanted.indices, entry.indices, strict=True):
        if pattern_index.sort != index.sort or extended.setdefault(pattern_index, index) != index:
            return None
    return extended
