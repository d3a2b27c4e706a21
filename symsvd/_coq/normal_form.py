"""Formulas multiplied out. Two have the same normal form exactly where `Sums.v` finds their difference to vanish."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from symsvd._coq.formulas import (
    DELTA,
    UNITY,
    Add,
    Cite,
    Entry,
    Formula,
    Index,
    Mul,
    NotExported,
    Opp,
    Square,
    Sum,
    added,
    multiplied,
    summed,
)

MOST_TERMS = 20_000
_numbers = itertools.count(1)
Renaming = Mapping[Index, Index]


def new_index(sort: int) -> Index:
    return Index(next(_numbers), sort)


class Monomial(NamedTuple):
    """The product of the entries, summed over `bound`. In a normal form, those count down from -1."""

    bound: tuple[Index, ...]
    entries: tuple[Entry, ...]

    @property
    def free(self) -> tuple[Index, ...]:
        return tuple(dict.fromkeys(i for entry in self.entries for i in entry.indices if i not in self.bound))

    def renamed(self, names: Renaming) -> Monomial:
        entries = (own._replace(indices=tuple(names.get(i, i) for i in own.indices)) for own in self.entries)
        return Monomial(tuple(names.get(i, i) for i in self.bound), tuple(entries))

    def opened(self) -> Monomial:
        """With new names for its sums."""
        return self.renamed({index: new_index(index.sort) for index in self.bound})

    def formula(self) -> Formula:
        own = self.opened()
        return summed(own.bound, multiplied(own.entries))

    def parts(self) -> list[Monomial]:
        """Its factors, as far as no sum joins them."""
        parts = [Monomial((), (entry,)) for entry in self.entries]
        for index in self.bound:
            joined = [own for own in parts if any(index in entry.indices for entry in own.entries)]
            parts = [own for own in parts if own not in joined]
            parts.append(Monomial((index, *(i for own in joined for i in own.bound)), _entries_of(joined)))
        return parts


Polynomial = dict[Monomial, Fraction]


def _entries_of(parts: Iterable[Monomial]) -> tuple[Entry, ...]:
    return tuple(entry for own in parts for entry in own.entries)


def _orientations(entry: Entry) -> list[tuple[Index, ...]]:
    indices = entry.indices
    return list(dict.fromkeys([indices, (indices[1], indices[0], *indices[2:])])) if entry.is_symmetric else [indices]


@lru_cache(maxsize=1 << 15)
def _least_naming(part: Monomial) -> Monomial:
    """Takes the least entry next, in every way that there is. One that goes on from a named index is less."""
    if not part.entries:
        return Monomial((Index(-1, part.bound[0].sort),), ())
    states: set[tuple[tuple[Entry, ...], tuple[Index, ...]]] = {(part.entries, ())}
    taken = []
    for _ in part.entries:
        steps = []
        for waiting, named in states:
            for at, entry in enumerate(waiting):
                for indices in _orientations(entry):
                    order = tuple(dict.fromkeys([*named, *(i for i in indices if i in part.bound)]))
                    new = tuple(Index(-1 - order.index(i), i.sort) if i in order else i for i in indices)
                    rank = set(named).isdisjoint(indices), entry._replace(indices=new)
                    steps.append((rank, (waiting[:at] + waiting[at + 1 :], order)))
        least = min(rank for rank, _ in steps)
        states = {state for rank, state in steps if rank == least}
        taken.append(least[1])
    order = min(states)[1]
    return Monomial(tuple(Index(-1 - n, index.sort) for n, index in enumerate(order)), tuple(taken))


def _untied(monomial: Monomial) -> Monomial:
    """With no delta on a summed index. Of free indices that deltas tie, the other entries take the least."""
    ties: list[Entry] = []
    while tie := next((own for own in monomial.entries if own.table == DELTA), None):
        kept, gone = sorted(tie.indices, key=lambda index: (index in monomial.bound, index))
        rest = tuple(own for own in monomial.entries if own != tie)
        if kept != gone and gone not in monomial.bound:
            ties = [*Monomial((), tuple(ties)).renamed({gone: kept}).entries, tie._replace(indices=(kept, gone))]
        bound = tuple(i for i in monomial.bound if i != gone or gone == kept)
        monomial = Monomial(bound, rest).renamed({gone: kept})
    return monomial._replace(entries=(*monomial.entries, *ties))


@lru_cache(maxsize=1 << 15)
def normal(monomial: Monomial) -> Monomial:
    bound: list[Index] = []
    entries: list[Entry] = []
    for part in sorted(map(_least_naming, _untied(monomial).parts())):
        moved = part.renamed({index: index._replace(number=index.number - len(bound)) for index in part.bound})
        bound += moved.bound
        entries += moved.entries
    return Monomial(tuple(bound), tuple(entries))


def collected(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    found: Polynomial = {}
    for monomial, coefficient in terms:
        found[monomial] = found.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in found.items() if coefficient}


def _times(first: Monomial, second: Monomial) -> Monomial:
    second = second.renamed({index: index._replace(number=index.number - len(first.bound)) for index in second.bound})
    return normal(Monomial(first.bound + second.bound, first.entries + second.entries))


def count_of_terms(formula: Formula) -> int:
    """How many Coq writes out, which collects none on the way."""
    match formula:
        case Add(left, right):
            return count_of_terms(left) + count_of_terms(right)
        case Mul(left, right):
            return count_of_terms(left) * count_of_terms(right)
        case Square(base):
            return count_of_terms(base) ** 2
        case Opp(base) | Sum(_, base):
            return count_of_terms(base)
    return count_of_terms(formula.known.formula) if isinstance(formula, Cite) else 1


def expanded(formula: Formula) -> Polynomial:
    if count_of_terms(formula) > MOST_TERMS:
        raise NotExported(f"a step passes the limit of {MOST_TERMS:,} terms")
    return _expanded(formula)


def _expanded(formula: Formula) -> Polynomial:
    match formula:
        case Fraction():
            return collected([(Monomial((), ()), formula)])
        case Entry():
            return {normal(Monomial((), (formula,))): UNITY}
        case Add(left, right):
            return collected([*_expanded(left).items(), *_expanded(right).items()])
        case Mul(left, right):
            pairs = itertools.product(_expanded(left).items(), _expanded(right).items())
            return collected((_times(m, n), c * d) for (m, c), (n, d) in pairs)
        case Square(base):
            return _expanded(Mul(base, base))
        case Opp(base):
            return {monomial: -c for monomial, c in _expanded(base).items()}
        case Sum(index, body):
            return collected((normal(m._replace(bound=(index, *m.bound))), c) for m, c in _expanded(body).items())
    names = dict(zip(formula.known.indices, formula.indices, strict=True))
    return with_indices(_expanded(formula.known.formula), names)


def with_indices(polynomial: Polynomial, names: Renaming) -> Polynomial:
    return collected((normal(monomial.renamed(names)), c) for monomial, c in polynomial.items())


def formula_of(polynomial: Polynomial) -> Formula:
    return added(multiplied([c, monomial.formula()]) for monomial, c in polynomial.items())


def degree(monomial: Monomial) -> tuple[int, list[Monomial]]:
    """An order that multiplying keeps."""
    parts = sorted(map(_least_naming, monomial.parts()), reverse=True)
    return len(parts), parts


def occurrences(pattern: Monomial, monomial: Monomial) -> Iterator[tuple[Renaming, Monomial]]:
    """Each way in which it is a multiple of the pattern: where the free indices of that go, and what is left."""
    if Counter(own.table for own in pattern.entries) - Counter(own.table for own in monomial.entries):
        return
    monomial = monomial.opened()
    for names, rest in _placed(pattern.entries, monomial.entries, {}):
        used = {index for entry in rest for index in entry.indices}
        used |= {names[index] for index in pattern.free}
        bound = list(monomial.bound)
        for index in sorted(pattern.bound, key=lambda own: own not in names):
            fitting = [names[index]] if index in names else [own for own in bound if own.sort == index.sort]
            if (found := next((own for own in fitting if own in bound and own not in used), None)) is None:
                break
            bound.remove(found)
        else:
            yield names, Monomial(tuple(bound), rest)


def _placed(
    wanted: Sequence[Entry], entries: tuple[Entry, ...], names: Renaming
) -> Iterator[tuple[Renaming, tuple[Entry, ...]]]:
    if not wanted:
        yield names, entries
        return
    first = wanted[0]
    for at, entry in enumerate(entries):
        is_alike = (entry.table, entry.is_symmetric) == (first.table, first.is_symmetric)
        for indices in _orientations(entry) if is_alike and entry not in entries[:at] else ():
            more = dict(names)
            pairs = zip(first.indices, indices, strict=True)
            if all(old.sort == new.sort and more.setdefault(old, new) == new for old, new in pairs):
                yield from _placed(wanted[1:], entries[:at] + entries[at + 1 :], more)
