"""Where one monomial occurs inside another."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from symsvd._checker.algebra import (
    Atoms,
    Letter,
    Monomial,
    Poly,
    Terms,
    Word,
    letters_in,
    merged,
    normal_trace,
    normal_word,
    scalars,
    transposed,
    word_poly,
)
from symsvd._checker.certificate import Fact, Term
from symsvd._checker.members import free_members, generic_atom, has_sum, opened, renamed, summed_over
from symsvd._checker.spaces import ONE, Member, Shape, Space
from symsvd._model import polynomials as polys


class Context(NamedTuple):
    """`atoms * left * … * right`; where `outer` is a word, `atoms * outer * tr(left * … * right)`.

    What it holds is taken at other members by `renaming`, and the whole is summed `over` some.
    """

    atoms: Atoms = ()
    left: Word = ()
    right: Word = ()
    outer: Word | None = None
    renaming: tuple[tuple[Member, Member], ...] = ()
    over: tuple[Member, ...] = ()

    def around(self, poly: Poly) -> Terms:
        if self.renaming or self.over:
            poly = renamed(poly, dict(self.renaming))
            inside = self._replace(renaming=(), over=()).around(poly)
            # The terms are all that is wanted, so any shape will do for those that have no word.
            terms = (Poly(*_shape_of(word), [((atoms, word), c)]) for (atoms, word), c in inside.items())
            return _gathered(summed_over(term, self.over) for term in terms)
        result: Terms = {}
        for (atoms, word), coefficient in poly.terms.items():
            if self.outer is None:
                count, more, rest = normal_word(self.left + word + self.right)
            else:
                (count, more) = normal_trace(self.left + word + self.right, poly.rows)
                rest = self.outer
            monomial = merged(merged(self.atoms, atoms), more), rest
            value = coefficient if count == 1 else coefficient * count
            result[monomial] = result[monomial] + value if monomial in result else value
        return result

    def term(self, fact: Fact, flipped: bool, scale: Poly, rows: Space) -> Term:
        """The certificate's term for `scale` times the fact in this context, in an equation with `rows`."""
        shape = [space.renamed(dict(self.renaming)) for space in fact.poly.shape]
        inner_rows, inner_cols = shape[::-1] if flipped else shape
        left = word_poly(self.left, inner_rows)
        right = word_poly(self.right, inner_cols)
        front = scale * scalars(self.atoms)
        if self.outer is None:
            return Term(front * left, fact, flipped, right, None, self.renaming, self.over)
        return Term(left, fact, flipped, right, front * word_poly(self.outer, rows), self.renaming, self.over)


def _shape_of(word: Word) -> Shape:
    return (word[0].rows, word[-1].cols) if word else (ONE, ONE)


def _gathered(parts: Iterable[Poly]) -> Terms:
    terms: Terms = {}
    for part in parts:
        add_into(terms, dict(part.terms), Fraction(1))
    return terms


def contexts(
    pattern: Monomial, target: Monomial, free: Collection[Word] = (), members: Collection[Member] = ()
) -> Iterator[Context]:
    """Each way to get the target from the pattern. A pattern with no word is a scalar.

    The atoms in `free` are coefficients: they may be divided by, and are not looked into. The pattern is a term of
    something that holds for all `members`.
    """
    if members or has_sum(target) or has_sum(pattern):
        return _contexts_in_sums(pattern, target, free, sorted(members))
    return _plain_contexts(pattern, target, free)


def summand(monomial: Monomial, taken: Collection[Member] = ()) -> tuple[tuple[Member, ...], Monomial]:
    """The members that the monomial is a sum over, and what is summed."""
    if not has_sum(monomial):
        return (), monomial
    return _summand(monomial, frozenset(taken))


@lru_cache(maxsize=1 << 14)
def _summand(monomial: Monomial, taken: frozenset[Member]) -> tuple[tuple[Member, ...], Monomial]:
    [(over, body)] = opened(Poly(*_shape_of(monomial[1]), [(monomial, Fraction(1))]), taken)
    return over, next(iter(body.terms))


# A letter, or the name of a family of letters.
SearchKey = Letter | str


def search_key(x: Letter) -> SearchKey:
    """The same for all members of a family."""
    return x.name if x.free else x.base


def search_keys(monomial: Monomial) -> list[SearchKey]:
    return list(dict.fromkeys(map(search_key, letters_in(summand(monomial)[1]))))


def _contexts_in_sums(
    pattern: Monomial, target: Monomial, free: Collection[Word], members: list[Member]
) -> Iterator[Context]:
    """The pattern's own sums take members of the target's, which then stand nowhere else."""
    over, body = summand(target)
    present = sorted(free_members(letters_in(body)))
    own, inner = summand(pattern, {*present, *members})
    families = set(map(generic_atom, free))
    # A member that the target lacks is left as it is.
    choices = ([other for other in present if other.last == member.last] or [member] for member in members)
    for images in itertools.product(*choices):
        for taken in itertools.permutations([member for member in over if member not in images], len(own)):
            if any(a.last != b.last for a, b in zip(own, taken, strict=True)):
                continue
            renaming = dict(zip((*members, *own), (*images, *taken), strict=True))
            [instance] = renamed(Poly(*_shape_of(inner[1]), [(inner, Fraction(1))]), renaming).terms
            coefficients = {atom for atom, _ in (*instance[0], *body[0]) if generic_atom(atom) in families}
            for context in _plain_contexts(instance, body, coefficients):
                rest = letters_in((context.atoms, (*context.left, *context.right, *(context.outer or ()))))
                if free_members(rest).isdisjoint(taken):
                    pairs = tuple((a, b) for a, b in zip(members, images, strict=True) if a != b)
                    yield context._replace(renaming=pairs, over=tuple(m for m in over if m not in taken))


def _plain_contexts(pattern: Monomial, target: Monomial, free: Collection[Word]) -> Iterator[Context]:
    atoms = merged(target[0], polys.inverted(pattern[0]))
    if pattern[0]:
        left_over = dict(atoms)
        if any(n > 0 > left_over.get(atom, 0) and atom not in free for atom, n in pattern[0]):
            return
    if not pattern[1]:
        yield Context(atoms, outer=target[1])
        return
    for left, right in occurrences(pattern[1], target[1]):
        yield Context(atoms, left, right)
    for atom, power in atoms:
        if power > 0 and atom not in free:
            for left, right in _closed_occurrences(pattern[1], atom):
                yield Context(merged(atoms, [(atom, -1)]), left, right, target[1])


def without_multiples(poly: Poly, zeros: list[Poly]) -> Poly:
    """The polynomial without the terms that hold one of `zeros`, where that is a single product."""
    patterns = [monomial for zero in zeros if len(zero.terms) == 1 for own in (zero, zero.T) for monomial in own.terms]

    def holds_one(monomial: Monomial) -> bool:
        return any(any(contexts(own, monomial, (), free_members(letters_in(own)))) for own in patterns)

    return polys.part(poly, lambda monomial: not holds_one(monomial))


def joints(space: Space, target: Monomial, shape: Shape, free: Collection[Word]) -> Iterator[Context]:
    """Each place where an identity matrix on `space` can be put in."""
    atoms, word = target
    for at, own in enumerate([*(x.rows for x in word), shape[1]]):
        if own == space:
            yield Context(atoms, word[:at], word[at:])
    for atom, power in atoms:
        for at, x in enumerate(atom):
            if x.rows == space and power > 0 and atom not in free:
                yield Context(merged(atoms, [(atom, -1)]), atom[:at], atom[at:], word)


@lru_cache(maxsize=1 << 17)
def _closed_occurrences(pattern: Word, atom: Word) -> tuple[tuple[Word, Word], ...]:
    words = [atom, transposed(atom)]
    if atom[0].rows != ONE or any(x.rows == ONE for x in pattern[1:]):
        turned = (w[at:] + w[:at] for w in words for at in range(len(w)))
        return tuple(dict.fromkeys(((), right + left) for w in turned for left, right in occurrences(pattern, w)))
    return tuple(dict.fromkeys(found for w in words for found in occurrences(pattern, w)))


@lru_cache(maxsize=1 << 18)
def occurrences(pattern: Word, word: Word) -> tuple[tuple[Word, Word], ...]:
    """What stands left and right of each occurrence. Diagonals at the pattern's ends commute into place."""
    if len(pattern) > len(word) or pattern[0] not in word:
        return ()
    solid = [at for at, x in enumerate(pattern) if not x.is_diagonal]
    found = []
    if not solid:
        for at in (at for at in range(len(word)) if not at or not word[at - 1].is_diagonal):
            if (right := _without_leading(pattern, word[at:])) is not None:
                found.append((word[:at], right))
        return tuple(found)
    head = pattern[: solid[0]]
    middle = pattern[solid[0] : solid[-1] + 1]
    tail = pattern[solid[-1] + 1 :]
    for at in range(len(word) - len(middle) + 1):
        if word[at : at + len(middle)] == middle:
            left = _without_leading(head, word[:at][::-1])
            right = _without_leading(tail, word[at + len(middle) :])
            if left is not None and right is not None:
                found.append((left[::-1], right))
    return tuple(found)


def _without_leading(diagonals: Word, word: Word) -> Word | None:
    if not diagonals:
        return word
    end = next((at for at, x in enumerate(word) if not x.is_diagonal), len(word))
    run = list(word[:end])
    for x in diagonals:
        if x not in run:
            return None
        run.remove(x)
    return (*run, *word[end:])


def core(monomial: Monomial, free: Collection[Word]) -> Monomial:
    """The monomial without its coefficients."""
    atoms, word = monomial
    return (tuple(item for item in atoms if item[0] not in free), word) if atoms else monomial


def add_into(terms: Terms, more: Terms, scale: Fraction) -> None:
    for monomial, coefficient in more.items():
        value = terms.get(monomial, 0) + scale * coefficient
        if value:
            terms[monomial] = value
        else:
            terms.pop(monomial, None)
