"""Families: letters that depend on a member, and sums over the members.

A sum is a letter whose definition is one monomial, so whatever does not look inside it is still right. In the normal
form every sum stands outermost in its word, scalars that do not depend on its members stand outside it, sums that
share no member are apart, and its members have the first names that they can.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import count, permutations
from typing import NamedTuple

from symsvd._checker.algebra import (
    MEMBER_SUM,
    Definition,
    Kind,
    Label,
    Letter,
    Monomial,
    Poly,
    ShapeError,
    Word,
    identity,
    merged,
    new_letter,
    normal_trace,
    product,
    scalars,
    total,
    word_poly,
)
from symsvd._checker.spaces import Member, Renaming, Shape, Space

_MOST_MEMBERS = 6


class TooManySums(ShapeError):
    def __init__(self) -> None:
        super().__init__(f"a product passes the limit of {_MOST_MEMBERS} sums over members")


class Opened(NamedTuple):
    """The sum of `body` over the members."""

    over: tuple[Member, ...]
    body: Poly


def members_of(poly: Poly) -> frozenset[Member]:
    return poly.rows.members.union(poly.cols.members, *(x.free for x in poly.letters()))


def bound_by(x: Letter) -> tuple[Member, ...]:
    return members_among(x.definition.labels) if x.definition and x.is_sum else ()


def members_among(labels: Iterable[Label]) -> tuple[Member, ...]:
    return tuple(label for label in labels if isinstance(label, Member))


def renamed(poly: Poly, renaming: Renaming) -> Poly:
    """The value at other members."""
    if not renaming:
        return poly
    rows, cols = (space.renamed(renaming) for space in poly.shape)
    parts = []
    for (atoms, word), coefficient in poly.terms.items():
        powers = [(_renamed_atom(atom, renaming), n) for atom, n in atoms]
        parts.append(scalars(merged((), powers), coefficient) * word_poly(_renamed_word(word, renaming), rows))
    return total((rows, cols), parts)


def _renamed_word(word: Word, renaming: Renaming) -> Word:
    return tuple(renamed_letter(x, renaming) for x in word)


def _renamed_atom(atom: Word, renaming: Renaming) -> Word:
    word = _renamed_word(atom, renaming)
    match normal_trace(word, word[0].rows) if word != atom else None:
        case (1, ((normal, 1),)):
            return normal
    return word


def renamed_letter(x: Letter, renaming: Renaming) -> Letter:
    pairs = tuple((old, renaming[old]) for old in sorted(x.free) if renaming.get(old, old) != old)
    if not pairs:
        return x
    return _renamed_letter(x.base, pairs).T if x.transposed else _renamed_letter(x, pairs)


@lru_cache(maxsize=1 << 14)
def _renamed_letter(x: Letter, pairs: tuple[tuple[Member, Member], ...]) -> Letter:
    if any(old.last != new.last or new in bound_by(x) for old, new in pairs):
        raise ShapeError(f"in {x.name}, a member is taken for one of another family, or for one that is summed over")
    renaming, definition = dict(pairs), x.definition
    if definition:
        arguments = tuple(renamed(own, renaming) for own in definition.arguments)
        labels = tuple(label.renamed(renaming) if isinstance(label, Space) else label for label in definition.labels)
        definition = Definition(definition.function, arguments, labels)
    rows, cols = (space.renamed(renaming) for space in x.shape)
    return new_letter(x.name, rows, cols, x.kind, definition, tuple(renaming.get(own, own) for own in x.members))


def _fresh(taken: Collection[Member]) -> Iterator[str]:
    names = {own.name for own in taken}
    return (name for n in count() if (name := f"?{n}") not in names)


def has_sum(monomial: Monomial) -> bool:
    """Other than below the line."""
    return any(x.is_sum for x in monomial[1]) or any(atom[0].is_sum and n > 0 for atom, n in monomial[0])


def opened(poly: Poly, taken: Collection[Member] = ()) -> Iterator[Opened]:
    """Each term, with its sums in front. Their members get names that are neither free in it nor taken."""
    for (atoms, word), coefficient in poly.terms.items():
        if not has_sum((atoms, word)):
            yield Opened((), Poly(*poly.shape, [((atoms, word), coefficient)]))
            continue
        sums = [(atom, n) for atom, n in atoms if atom[0].is_sum and atom[0].is_scalar and n > 0]
        letters = [atom[0] for atom, n in sums for _ in range(min(n, _MOST_MEMBERS + 1))]
        over, body = _written_out([*letters, *word], poly.rows, {*taken, *members_of(poly)})
        yield Opened(over, scalars(tuple(item for item in atoms if item not in sums), coefficient) * body)


def _written_out(factors: Sequence[Letter], space: Space, taken: Collection[Member]) -> Opened:
    names, over, body = _fresh(taken), list[Member](), identity(space)
    for x in factors:
        renaming = {own: Member(next(names), own.last) for own in bound_by(x)}
        value = renamed(x.arguments[0], renaming) if x.is_sum else product(x.base)
        over += renaming.values()
        body = body * (value.T if x.transposed else value)
    if len(over) > _MOST_MEMBERS:
        raise TooManySums
    return Opened(tuple(over), body)


def free_members(letters: Iterable[Letter]) -> frozenset[Member]:
    return frozenset[Member]().union(*(x.free for x in letters))


def multiplied_into_sums(word: Word, is_traced: bool) -> Poly:
    over, body = _written_out(word, word[0].rows, free_members(word))
    return summed_over(body.trace() if is_traced else body, over)


def summed_over(poly: Poly, over: Collection[Member]) -> Poly:
    if not over:
        return poly
    if len(set(over)) < len(over) or any(own in space.members for own in over for space in poly.shape):
        raise ShapeError("a sum over members takes each once, and values of one size")
    parts = (
        _closed(monomial, poly.shape, (*over, *inner)).scaled(coefficient)
        for inner, body in opened(poly, over)
        for monomial, coefficient in body.terms.items()
    )
    return total(poly.shape, parts)


@lru_cache(maxsize=1 << 14)
def _closed(monomial: Monomial, shape: Shape, over: tuple[Member, ...]) -> Poly:
    atoms, word = monomial

    def bound_in(letters: Word) -> set[Member]:
        return {own for x in letters for own in x.free if own in over}

    groups = [{own} for own in over]
    for linked in filter(None, map(bound_in, (word, *(atom for atom, _ in atoms)))):
        groups = [own for own in groups if not own & linked] + [linked.union(*(own for own in groups if own & linked))]
    outside = scalars(tuple(item for item in atoms if not bound_in(item[0])))
    for group in groups:
        inside = tuple(item for item in atoms if bound_in(item[0]) & group)
        if bound_in(word) & group:
            word = (_first_named(Poly(*shape, [((inside, word), Fraction(1))]), group),)
        elif inside:
            outside = outside * scalars((((_first_named(scalars(inside), group),), 1),))
        else:
            outside = outside * identity(min(group).last).trace()
    return Poly(*shape, (((own, word), c) for (own, _), c in outside.terms.items()))


def _first_named(body: Poly, over: set[Member]) -> Letter:
    if len(over) > _MOST_MEMBERS:
        raise TooManySums
    # The sums inside its functions are less deep, and so have other names.
    others = {own.name.partition("_")[0] for own in members_of(body) - over}
    depth = next(n for n in count(max(x.depth for x in body.letters())) if f"~{n}" not in others)
    renamings = (
        {own: Member(f"~{depth}_{n}", own.last) for n, own in enumerate(order)} for order in permutations(over)
    )
    return min(sum_letter(renamed(body, own), tuple(own.values())) for own in renamings)


def sum_letter(body: Poly, over: tuple[Member, ...]) -> Letter:
    if list(body.terms.values()) != [1] or has_sum(next(iter(body.terms))) or not 0 < len(over) == len(set(over)):
        raise ShapeError("a sum over members is of one product, and takes each member once")
    if any(own in space.members for own in over for space in body.shape):
        raise ShapeError("a sum over members is of values of one size")
    kind = Kind.DIAGONAL if body.is_diagonal else Kind.GENERAL
    return new_letter(MEMBER_SUM, *body.shape, kind, Definition(MEMBER_SUM, (body,), over))


def _generic_renamings(members: frozenset[Member]) -> Iterator[Renaming]:
    for order in permutations(sorted(members)) if len(members) <= _MOST_MEMBERS else [tuple(sorted(members))]:
        yield {own: Member(f"?{n}", own.last) for n, own in enumerate(order)}


def first_naming(x: Letter) -> Renaming:
    return min(_generic_renamings(x.free), key=lambda own: renamed_letter(x, own))


def generic(poly: Poly) -> Poly:
    """The same for all polynomials that differ only in what they call their members."""
    members = members_of(poly)
    instances = (renamed(poly, own) for own in _generic_renamings(members))
    return min(instances, key=lambda own: sorted(own.terms.items())) if members else poly


def generic_letter(x: Letter) -> Letter:
    return renamed_letter(x, first_naming(x)) if x.free else x


def generic_atom(atom: Word) -> Word:
    members = free_members(atom)
    return min(_renamed_atom(atom, own) for own in _generic_renamings(members)) if members else atom
