"""Brings a product of letters, or its trace, to normal form.

Only these laws are used: scalars commute; a scalar equals its transpose; a trace is unchanged by rotation and by
transposition; diagonal matrices commute; and the trace of a diagonal matrix D is 1'D1. Where several words are equal by
these laws, the normal form is the least.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from symsvd._checker.letters import Atoms, Definition, Word, is_diagonal, ones_letter, transposed
from symsvd._checker.spaces import ONE, Space


def merged(first: Atoms, second: Iterable[tuple[Word, int]]) -> Atoms:
    """Multiply two products of atoms, by adding the powers of equal atoms."""
    if not second:
        return first
    powers = dict(first)
    for atom, power in second:
        powers[atom] = powers.get(atom, 0) + power
    return tuple(sorted((atom, power) for atom, power in powers.items() if power))


@lru_cache(maxsize=1 << 17)
def normal_word(word: Word) -> tuple[int, Atoms, Word]:
    """Write a product of letters as a whole number, times atoms, times an open word."""
    if member_sum := _first_matrix_sum(word):
        return _with_sums_in_front(member_sum, word, is_traced=False)
    multiple = 1
    atoms: list[tuple[Word, int]] = []
    open_word: Word = ()
    for piece in map(_diagonals_sorted, _split_at_size_one(word)):
        first, last = piece[0], piece[-1]
        if first.rows != ONE or last.cols != ONE:
            open_word += piece
        elif len(piece) == 2 and first.is_ones and last.is_ones and last.rows.is_number:
            multiple *= int(last.rows)
        else:
            atoms.append((min(piece, _diagonals_sorted(transposed(piece))), 1))
    return multiple, merged((), atoms), open_word


@lru_cache(maxsize=1 << 16)
def normal_trace(word: Word, space: Space) -> tuple[int, Atoms]:
    """Write the trace of a product of letters, which is `space` by `space`, as a whole number times atoms."""
    if member_sum := _first_matrix_sum(word):
        multiple, atoms, _ = _with_sums_in_front(member_sum, word, is_traced=True)
        return multiple, atoms
    if is_diagonal(word):
        ones = ones_letter(space)
        return (1, ()) if space == ONE else _normal_scalar((ones.T, *word, ones))
    for position, factor in enumerate(word):
        if factor.rows == ONE:
            return _normal_scalar(word[position:] + word[:position])
    least = min(map(_diagonals_sorted, [*_rotations(word), *_rotations(transposed(word))]))
    return 1, ((least, 1),)


def _normal_scalar(word: Word) -> tuple[int, Atoms]:
    multiple, atoms, _ = normal_word(word)
    return multiple, atoms


def _split_at_size_one(word: Word) -> Iterator[Word]:
    """Cut the word after each letter that has one column."""
    start = 0
    for end, factor in enumerate(word, 1):
        if factor.cols == ONE or end == len(word):
            yield word[start:end]
            start = end


def _rotations(word: Word) -> list[Word]:
    """List the rotations that do not cut a run of diagonal matrices at the front."""
    return [word[position:] + word[:position] for position, factor in enumerate(word) if not factor.is_diagonal]


def _diagonals_sorted(word: Word) -> Word:
    """Sort each run of diagonal matrices, since they commute."""
    ordered = []
    for are_diagonal, run in groupby(word, key=lambda factor: factor.is_diagonal):
        factors = list(run)
        ordered += sorted(factors) if are_diagonal else factors
    return tuple(ordered)


def _first_matrix_sum(word: Word) -> Definition | None:
    """Find a sum over members that is no scalar. The rest of the word must then move inside it."""
    return next((factor.definition for factor in word if factor.is_sum and not factor.is_scalar), None)


def _with_sums_in_front(member_sum: Definition, word: Word, is_traced: bool) -> tuple[int, Atoms, Word]:
    """Move the rest of the word inside its sums, and return the result as `normal_word` does."""
    [((atoms, open_word), multiple)] = member_sum.absorbed(word, is_traced).terms.items()
    return int(multiple), atoms, open_word
