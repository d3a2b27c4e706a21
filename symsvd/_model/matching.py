"""Finds where one monomial, the *pattern*, occurs inside another, the *target*.

An occurrence is described by its context, which is all that surrounds the pattern there. Rewriting with a fact means
putting the whole fact into the context of one of its monomials.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from symsvd._checker.algebra import Poly, Terms, scalars, word_poly
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Atoms, Letter, Monomial, Word, letters_in, transposed
from symsvd._checker.members import free_members, generic_atom, has_sum, opened, renamed, summed_over
from symsvd._checker.normal_form import merged, normal_trace, normal_word
from symsvd._checker.spaces import ONE, Member, Shape, Space
from symsvd._model import polynomials as polys


class Context(NamedTuple):
    """A monomial with a hole: `atoms * left * … * right`.

    Where `outer` is a word, the hole is inside a scalar: `atoms * outer * tr(left * … * right)`. What fills the hole is
    taken at other members by `renaming`, and the whole is summed `over` some members.
    """

    atoms: Atoms = ()
    left: Word = ()
    right: Word = ()
    outer: Word | None = None
    renaming: tuple[tuple[Member, Member], ...] = ()
    over: tuple[Member, ...] = ()

    def around(self, poly: Poly) -> Terms:
        """Put the polynomial into the hole, and return the terms."""
        if self.renaming or self.over:
            return self._around_with_members(poly)
        terms: Terms = {}
        for (atoms, word), coefficient in poly.terms.items():
            if self.outer is None:
                number, new_atoms, new_word = normal_word(self.left + word + self.right)
            else:
                number, new_atoms = normal_trace(self.left + word + self.right, poly.rows)
                new_word = self.outer
            monomial = merged(merged(self.atoms, atoms), new_atoms), new_word
            value = coefficient if number == 1 else coefficient * number
            terms[monomial] = terms[monomial] + value if monomial in terms else value
        return terms

    def _around_with_members(self, poly: Poly) -> Terms:
        without_members = self._replace(renaming=(), over=())
        summands = without_members.around(renamed(poly, dict(self.renaming)))
        terms: Terms = {}
        for monomial, coefficient in summands.items():
            summed = summed_over(_as_poly(monomial, coefficient), self.over)
            add_into(terms, dict(summed.terms), Fraction(1))
        return terms

    def term(self, fact: Fact, flipped: bool, scale: Poly, rows: Space) -> Term:
        """Make the certificate's term for `scale` times the fact in this context, in an equation with these rows.

        If `flipped`, the fact is transposed first.
        """
        hole_rows, hole_cols = (space.renamed(dict(self.renaming)) for space in fact.poly.shape)
        if flipped:
            hole_rows, hole_cols = hole_cols, hole_rows
        left = word_poly(self.left, hole_rows)
        right = word_poly(self.right, hole_cols)
        front = scale * scalars(self.atoms)
        if self.outer is None:
            return Term(front * left, fact, flipped, right, None, self.renaming, self.over)
        return Term(left, fact, flipped, right, front * word_poly(self.outer, rows), self.renaming, self.over)


def _as_poly(monomial: Monomial, coefficient: Fraction = Fraction(1)) -> Poly:
    """Make a polynomial of which only the terms will be used. So any shape will do for a monomial without a word."""
    _, word = monomial
    shape = (word[0].rows, word[-1].cols) if word else (ONE, ONE)
    return Poly(*shape, [(monomial, coefficient)])


def contexts(
    pattern: Monomial, target: Monomial, free: Collection[Word] = (), members: Collection[Member] = ()
) -> Iterator[Context]:
    """Yield each context that turns the pattern into the target. A pattern with no word is a scalar.

    The atoms in `free` are coefficients: they may be divided by, and are not looked into. The pattern is a term of
    something that holds for all `members`, so it may be taken at other ones.
    """
    if members or has_sum(target) or has_sum(pattern):
        return _contexts_in_sums(pattern, target, free, sorted(members))
    return _plain_contexts(pattern, target, free)


def summand(monomial: Monomial, taken: Collection[Member] = ()) -> tuple[tuple[Member, ...], Monomial]:
    """Return the members that the monomial is a sum over, and what is summed. The members avoid the names `taken`."""
    if not has_sum(monomial):
        return (), monomial
    return _opened_sum(monomial, frozenset(taken))


@lru_cache(maxsize=1 << 14)
def _opened_sum(monomial: Monomial, taken: frozenset[Member]) -> tuple[tuple[Member, ...], Monomial]:
    """Do the work of `summand` for a monomial that has a sum, and cache the result."""
    [(over, body)] = opened(_as_poly(monomial), taken)
    return over, next(iter(body.terms))


# What monomials are filed under, so that a search finds them by their letters: a letter, or the name of a family.
SearchKey = Letter | str


def search_key(letter: Letter) -> SearchKey:
    """Return the letter's key, which is the same for its transpose and for all the members of its family."""
    return letter.name if letter.free else letter.base


def search_keys(monomial: Monomial) -> list[SearchKey]:
    """List the keys of the monomial's letters, also of those inside its sums over members."""
    _, body = summand(monomial)
    return list(dict.fromkeys(map(search_key, letters_in(body))))


def _contexts_in_sums(
    pattern: Monomial, target: Monomial, free: Collection[Word], members: list[Member]
) -> Iterator[Context]:
    """Yield the contexts where members are involved.

    Each of `members` becomes a member that the target has. Each sum of the pattern takes the place of one of the
    target's, whose member must then stand nowhere in the context.
    """
    target_over, target_body = summand(target)
    present = sorted(free_members(letters_in(target_body)))
    pattern_over, pattern_body = summand(pattern, {*present, *members})
    generic_coefficients = set(map(generic_atom, free))
    for images in itertools.product(*(_possible_images(member, present) for member in members)):
        available = [member for member in target_over if member not in images]
        for matched in itertools.permutations(available, len(pattern_over)):
            if any(old.last != new.last for old, new in zip(pattern_over, matched, strict=True)):
                continue
            renaming = dict(zip((*members, *pattern_over), (*images, *matched), strict=True))
            [instance] = renamed(_as_poly(pattern_body), renaming).terms
            instance_atoms, _ = instance
            target_atoms, _ = target_body
            atoms = (*instance_atoms, *target_atoms)
            coefficients = {atom for atom, _ in atoms if generic_atom(atom) in generic_coefficients}
            for context in _plain_contexts(instance, target_body, coefficients):
                if _members_in(context).isdisjoint(matched):
                    changes = tuple((old, new) for old, new in zip(members, images, strict=True) if old != new)
                    still_summed = tuple(member for member in target_over if member not in matched)
                    yield context._replace(renaming=changes, over=still_summed)


def _possible_images(member: Member, present: list[Member]) -> list[Member]:
    """List the members of the target that this one could become. If the target has none, it is left as it is."""
    return [candidate for candidate in present if candidate.last == member.last] or [member]


def _members_in(context: Context) -> frozenset[Member]:
    word = (*context.left, *context.right, *(context.outer or ()))
    return free_members(letters_in((context.atoms, word)))


def _plain_contexts(pattern: Monomial, target: Monomial, free: Collection[Word]) -> Iterator[Context]:
    """Yield the contexts where no members are involved."""
    pattern_atoms, pattern_word = pattern
    target_atoms, target_word = target
    atoms = merged(target_atoms, polys.inverted(pattern_atoms))
    if pattern_atoms:
        # The context may divide by a factor of the pattern only if that is a coefficient.
        left_over = dict(atoms)
        if any(power > 0 > left_over.get(atom, 0) and atom not in free for atom, power in pattern_atoms):
            return
    if not pattern_word:
        yield Context(atoms, outer=target_word)
        return
    for left, right in occurrences(pattern_word, target_word):
        yield Context(atoms, left, right)
    for atom, power in atoms:
        if power > 0 and atom not in free:
            for left, right in _occurrences_in_atom(pattern_word, atom):
                yield Context(merged(atoms, [(atom, -1)]), left, right, target_word)


def without_multiples(poly: Poly, zeros: list[Poly]) -> Poly:
    """Drop the terms that hold one of `zeros` or its transpose. Only a zero that is a single product counts."""
    patterns: list[Monomial] = []
    for zero in zeros:
        if len(zero.terms) == 1:
            patterns += [*zero.terms, *zero.T.terms]

    def holds_a_zero(monomial: Monomial) -> bool:
        return any(any(contexts(pattern, monomial, (), free_members(letters_in(pattern)))) for pattern in patterns)

    return polys.part(poly, lambda monomial: not holds_a_zero(monomial))


def identity_contexts(space: Space, target: Monomial, shape: Shape, free: Collection[Word]) -> Iterator[Context]:
    """Yield each place in the target, which has this shape, where an identity matrix on `space` can be put in."""
    atoms, word = target
    _, cols = shape
    inner_spaces = [*(letter.rows for letter in word), cols]
    for position, inner_space in enumerate(inner_spaces):
        if inner_space == space:
            yield Context(atoms, word[:position], word[position:])
    for atom, power in atoms:
        for position, letter in enumerate(atom):
            if letter.rows == space and power > 0 and atom not in free:
                yield Context(merged(atoms, [(atom, -1)]), atom[:position], atom[position:], word)


@lru_cache(maxsize=1 << 17)
def _occurrences_in_atom(pattern: Word, atom: Word) -> tuple[tuple[Word, Word], ...]:
    """Find the occurrences in an atom, which equals its transpose and, as a trace, each of its rotations."""
    words = [atom, transposed(atom)]
    can_wrap_around = atom[0].rows != ONE or any(letter.rows == ONE for letter in pattern[1:])
    if not can_wrap_around:
        return tuple(dict.fromkeys(sides for word in words for sides in occurrences(pattern, word)))
    rotations = (word[start:] + word[:start] for word in words for start in range(len(word)))
    surroundings = (right + left for rotation in rotations for left, right in occurrences(pattern, rotation))
    return tuple(((), rest) for rest in dict.fromkeys(surroundings))


@lru_cache(maxsize=1 << 18)
def occurrences(pattern: Word, word: Word) -> tuple[tuple[Word, Word], ...]:
    """Return what stands left and right of each occurrence. Diagonals at the pattern's ends commute into place."""
    if len(pattern) > len(word) or pattern[0] not in word:
        return ()
    not_diagonal = [position for position, letter in enumerate(pattern) if not letter.is_diagonal]
    if not not_diagonal:
        return _occurrences_of_diagonals(pattern, word)
    leading_diagonals = pattern[: not_diagonal[0]]
    middle = pattern[not_diagonal[0] : not_diagonal[-1] + 1]
    trailing_diagonals = pattern[not_diagonal[-1] + 1 :]
    sides = []
    for start in range(len(word) - len(middle) + 1):
        end = start + len(middle)
        if word[start:end] == middle:
            left_reversed = _without_leading(leading_diagonals, word[:start][::-1])
            right = _without_leading(trailing_diagonals, word[end:])
            if left_reversed is not None and right is not None:
                sides.append((left_reversed[::-1], right))
    return tuple(sides)


def _occurrences_of_diagonals(diagonals: Word, word: Word) -> tuple[tuple[Word, Word], ...]:
    """Find the runs of diagonal letters in the word that hold all of `diagonals`."""
    sides = []
    for start in range(len(word)):
        if start > 0 and word[start - 1].is_diagonal:
            continue
        right = _without_leading(diagonals, word[start:])
        if right is not None:
            sides.append((word[:start], right))
    return tuple(sides)


def _without_leading(diagonals: Word, word: Word) -> Word | None:
    """Take `diagonals` out of the run of diagonal letters that starts the word. Return None if one is missing."""
    if not diagonals:
        return word
    end = next((position for position, letter in enumerate(word) if not letter.is_diagonal), len(word))
    run = list(word[:end])
    for diagonal in diagonals:
        if diagonal not in run:
            return None
        run.remove(diagonal)
    return (*run, *word[end:])


def without_coefficients(monomial: Monomial, free: Collection[Word]) -> Monomial:
    """Return the monomial without its coefficients, which are the atoms in `free`."""
    atoms, word = monomial
    if not atoms:
        return monomial
    return tuple((atom, power) for atom, power in atoms if atom not in free), word


def add_into(terms: Terms, more: Terms, scale: Fraction) -> None:
    """Add `scale` times `more` to the terms in place, and drop those that cancel."""
    for monomial, coefficient in more.items():
        value = terms.get(monomial, 0) + scale * coefficient
        if value:
            terms[monomial] = value
        else:
            terms.pop(monomial, None)
