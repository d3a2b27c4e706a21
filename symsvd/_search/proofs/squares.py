"""Guesses at the squares that a goal is made of.

Each monomial is read in every way as a scalar times `root' W root`, with a semidefinite weight W. Roots with the same
scalar and weight are then combined, as completing the square would combine them.

Here a *root* is a value to be squared, such as A x in x'A'A x, and not a square root. A *form* is one way to square
roots: it fixes the scalar in front, the weight, and whether a trace is taken.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from symsvd._checker.algebra import Poly, Terms, identity, number, product, scalars, total, word_poly
from symsvd._checker.definitions import INVERSE
from symsvd._checker.letters import Atoms, Monomial, Word, is_diagonal
from symsvd._checker.members import free_members, members_of, summed_over
from symsvd._checker.normal_form import merged
from symsvd._checker.order import Known, Pairing, Square, Summand, value_of
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE, Member, Shape, Space
from symsvd._model import polynomials as polys
from symsvd._model.matching import summand

# For two roots a and b, the square of a + ratio b is tried with each of these.
_RATIOS = (Fraction(1), Fraction(-1), Fraction(2), Fraction(-2), Fraction(1, 2), Fraction(-1, 2))
# Among this few roots of one form, every pair is tried.
_FEW_ROOTS = 3
_MOST_ROOTS = 24
_MOST_PIVOT_ORDERS = 3

# A symmetric matrix over the numbers of some roots, without its entries that are 0.
_Gram = dict[tuple[int, int], Fraction]


class _SquareForm(NamedTuple):
    """The map from a root to `front * root' weight root`, or to `front * tr(root' weight root closing)`."""

    # A product of scalars that is not negative.
    front: Summand
    weight: Known
    # The last factor inside the trace. None if no trace is taken.
    closing: Known | None
    root_shape: Shape

    def square(self, root: Poly) -> Summand:
        """Make the part of a proof that is this root's square, with the scalars in front."""
        square = Square(root, self.weight)
        if self.closing:
            return *self.front, Pairing(square, self.closing)
        return *self.front, square

    def cross_term(self, first: Poly, second: Poly) -> Poly:
        """Evaluate the symmetric bilinear form whose value on equal roots is the square."""
        one_way = first.T * self.weight.poly * second
        symmetric = (one_way + one_way.T).scaled(Fraction(1, 2))
        if self.closing:
            symmetric = (symmetric * self.closing.poly).trace()
        return value_of(self.front) * symmetric


class _WeightTerm(NamedTuple):
    """A semidefinite matrix, with the atoms of one of its terms."""

    weight: Known
    atoms: Atoms


class _Factoring(NamedTuple):
    """A word as a term of `root' weight root`. That term also has `atoms`, which come from the weight."""

    weight: Known
    atoms: Atoms
    root: Poly


class Squares:
    """The roots that were read off monomials so far, and the squares that can be made of them."""

    def __init__(
        self, signs: Signs, weights: Sequence[Known], fronts: Callable[[Atoms], Iterable[Summand]], shape: Shape
    ) -> None:
        """Start without roots, for a goal of this shape.

        `weights` are semidefinite. `fronts` gives the scalars that are not negative and have a term with given atoms.
        """
        self._signs = signs
        self._fronts = fronts
        self._shape = shape
        self._weights_by_word: dict[Word, list[_WeightTerm]] = {}
        for weight in weights:
            for atoms, word in weight.poly.terms:
                self._weights_by_word.setdefault(word, []).append(_WeightTerm(weight, atoms))
        # The inner dictionaries are sets that keep their order.
        self._roots: dict[_SquareForm, dict[Poly, None]] = {}

    def read_as_square(self, monomial: Monomial) -> None:
        """Note each root whose square has the monomial."""
        atoms, word = monomial
        if self._shape != (ONE, ONE):
            for factoring in self._factorings(word, self._shape[0]):
                self._note_root(_divided(atoms, factoring.atoms), factoring.weight, None, factoring.root)
            return
        self._note_root(atoms, Known(number(1)), None, number(1))
        for atom, power in atoms:
            if power > 0 and atom[0].is_sum:
                self._read_squared_sum(atom, _without_atom(atoms, atom))
        for atom, power in atoms:
            if power > 0 and not atom[0].is_scalar:
                self._read_inner_product_or_trace(atom, _without_atom(atoms, atom))

    def read_as_cross_term(self, monomial: Monomial) -> None:
        """Note each two roots of which a scalar monomial is the product. Equations may hide their squares."""
        atoms, word = monomial
        if word:
            return
        for atom, power in atoms:
            if power <= 0:
                continue
            other_scalars = scalars(_without_atom(atoms, atom))
            pairs = [(product(*atom[:cut]).T, product(*atom[cut:])) for cut in range(1, len(atom))]
            pairs.append((polys.atom_power(atom), number(1)))
            for first, second in pairs:
                closing = None if second.cols == ONE else Known(identity(second.cols))
                form = _SquareForm((), Known(identity(second.rows)), closing, second.shape)
                for root in (first, second, other_scalars * first, other_scalars * second):
                    self._add_root(form, root)

    def completed(self, goal: Terms) -> Iterator[Summand]:
        """Yield the squares that Cholesky's method takes out of the goal, for a few orders of the roots."""
        for form, noted_roots in self._roots.items():
            roots = list(noted_roots)
            if len(roots) < 2:
                continue
            gram = _gram_matrix(form, roots, goal)
            if all(row == column for row, column in gram):
                continue
            for first_pivot in range(min(len(roots), _MOST_PIVOT_ORDERS)):
                pivots = [*range(first_pivot, len(roots)), *range(first_pivot)]
                for row in _cholesky_rows(gram, pivots):
                    scaled_roots = (roots[position].scaled(coefficient) for position, coefficient in row.items())
                    yield form.square(total(form.root_shape, scaled_roots))

    def of_single_roots(self) -> Iterator[Summand]:
        """Yield the square of each root."""
        return (form.square(root) for form, roots in self._roots.items() for root in roots)

    def of_pairs(self, is_wanted: Callable[[Poly], bool]) -> Iterator[Summand]:
        """Yield squares of two roots whose cross term is wanted, or which have few others beside them."""
        for form, roots in self._roots.items():
            for first, second in itertools.combinations(roots, 2):
                if len(roots) <= _FEW_ROOTS or is_wanted(form.cross_term(first, second)):
                    yield from (form.square(first + second.scaled(ratio)) for ratio in _RATIOS)

    def _read_squared_sum(self, atom: Word, other_atoms: Atoms) -> None:
        """Note the root sum_v r_v, if the atom is the squared norm of such a sum over members."""
        for member, summed in summed_roots(atom):
            self._note_root(other_atoms, Known(identity(summed.rows)), None, summed_over(summed, [member]))

    def _read_inner_product_or_trace(self, atom: Word, other_atoms: Atoms) -> None:
        """Note the roots of the atom, for each way to read it as `root' weight root` or as a trace that holds that."""
        for closing, word in self._openings(atom):
            for factoring in self._factorings(word, word[0].rows):
                remaining_atoms = _divided(other_atoms, factoring.atoms)
                self._note_root(remaining_atoms, factoring.weight, closing, factoring.root)
                self._note_outer_products(remaining_atoms, factoring.weight, factoring.root)

    def _openings(self, atom: Word) -> Iterator[tuple[Known | None, Word]]:
        """Yield each way to read the atom as tr(word closing), as the pair. An inner product has no closing."""
        if atom[0].rows == ONE:
            yield None, atom
            return
        for rotated in dict.fromkeys(atom[start:] + atom[:start] for start in range(len(atom))):
            yield Known(identity(rotated[0].rows)), rotated
            if len(rotated) > 1:
                for closing in self._weights_with_bare_term(rotated[-1:]):
                    yield closing, rotated[:-1]

    def _weights_with_bare_term(self, word: Word) -> list[Known]:
        """List the semidefinite matrices that have the word as a term, without any atom."""
        if is_diagonal(word) and self._signs.sign(product(*word)) >= Sign.NOT_NEGATIVE:
            return [Known(product(*word))]
        return [term.weight for term in self._weights_by_word.get(word, ()) if not term.atoms]

    def _factorings(self, word: Word, space: Space) -> Iterator[_Factoring]:
        """Yield each way to read the word, a square matrix on the space, as a term of `root' W root`.

        The weight W is semidefinite: by a hypothesis, as a diagonal matrix of known sign, or as what is inverted.
        """
        for middle, root in _symmetric_splits(word):
            inner_space = root[0].rows if root else space
            for term in self._weights_by_word.get(middle, ()):
                if term.weight.poly.rows == inner_space:
                    yield _Factoring(term.weight, term.atoms, word_poly(root, space))
            if is_diagonal(middle) and self._signs.sign(word_poly(middle, inner_space)) >= Sign.NOT_NEGATIVE:
                yield _Factoring(Known(word_poly(middle, inner_space)), (), word_poly(root, space))
            if len(middle) == 1 and (inverted := INVERSE.argument(middle[0])):
                # An inverse X of M is X' M X. For that M must be a weight, and any of its words finds it.
                _, first_word = next(iter(inverted.terms))
                for term in self._weights_by_word.get(first_word, ()):
                    if term.weight.poly == inverted:
                        yield _Factoring(term.weight, (), product(*middle, *root))

    def _note_outer_products(self, atoms: Atoms, weight: Known, vector: Poly) -> None:
        """Note the root a b' for each square b' V b among the atoms, which stand beside the square of the vector a."""
        if vector.cols != ONE:
            return
        for atom, power in atoms:
            is_inner_product = len(atom) > 1 and atom[0].rows == ONE
            if power <= 0 or not is_inner_product:
                continue
            for second in self._factorings(atom, ONE):
                if ONE not in (vector.rows, second.root.rows):
                    remaining_atoms = _divided(atoms, ((atom, 1), *second.atoms))
                    self._note_root(remaining_atoms, weight, second.weight, vector * second.root.T)

    def _note_root(self, atoms: Atoms, weight: Known, closing: Known | None, root: Poly) -> None:
        """Note a root whose square stands beside these atoms. Their even powers go into it, and the rest in front."""
        halved = merged((), [(atom, power // 2) for atom, power in atoms])
        odd = merged((), [(atom, power % 2) for atom, power in atoms])
        if all(self._signs.is_nonzero(polys.atom_power(atom)) for atom, power in halved if power < 0):
            for front in self._fronts(odd):
                self._add_root(_SquareForm(front, weight, closing, root.shape), scalars(halved) * root)

    def _add_root(self, form: _SquareForm, root: Poly) -> None:
        """Store the root under its form, unless that form has too many already."""
        roots = self._roots.setdefault(form, {})
        if len(roots) < _MOST_ROOTS:
            roots[root] = None


def _divided(atoms: Atoms, divisors: Atoms) -> Atoms:
    return merged(atoms, polys.inverted(divisors))


def _without_atom(atoms: Atoms, atom: Word) -> Atoms:
    """Lower the power of one atom by 1."""
    return merged(atoms, [(atom, -1)])


def summed_roots(atom: Word) -> Iterator[tuple[Member, Poly]]:
    """Yield a member v and a value r_v, if the atom is the squared norm of sum_v r_v."""
    as_monomial: Monomial = (((atom, 1),), ())
    over, (summed_atoms, _word) = summand(as_monomial)
    if len(over) != 2:
        return
    both_members = set(over)
    for member in over:
        # The root has the scalars of this member alone, and the second half of each inner product of the two.
        of_member = [(word, power) for word, power in summed_atoms if free_members(word) & both_members == {member}]
        root = scalars(tuple(of_member))
        for word, _ in summed_atoms:
            if free_members(word) >= both_members and word[0].rows == ONE:
                root = root * word_poly(word[len(word) // 2 :], ONE)
        if members_of(root) & both_members == {member} and not root.rows.members:
            summed = summed_over(root, [member])
            if summed.T * summed == polys.atom_power(atom):
                yield member, root


def _symmetric_splits(word: Word) -> Iterator[tuple[Word, Word]]:
    """Yield each way to write the word as `root' middle root`, as the middle and the root. The root grows."""
    middle = word
    root: Word = ()
    while True:
        yield middle, root
        split = _peel_once(middle)
        if split is None:
            return
        middle, peeled = split
        root = peeled + root


def _peel_once(word: Word) -> tuple[Word, Word] | None:
    """Write the word as `end' middle end`, where `end` is a letter or a diagonal word. Return both, or None."""
    if is_diagonal(word):
        # The letters are sorted, so equal ones are neighbours.
        for position, letter in enumerate(word):
            if word.count(letter) > 1:
                return word[:position] + word[position + 2 :], (letter,)
        return None
    not_diagonal = [position for position, letter in enumerate(word) if not letter.is_diagonal]
    start = not_diagonal[0]
    stop = not_diagonal[-1] + 1
    if start and word[:start] == word[stop:]:
        return word[start:stop], word[stop:]
    if len(word) > 1 and word[0] == word[-1].T:
        return word[1:-1], word[-1:]
    return None


def _gram_matrix(form: _SquareForm, roots: list[Poly], goal: Terms) -> _Gram:
    """Write what it can of the goal as a quadratic form in the roots.

    Each term of the goal goes to the first pair of roots that gives it. Squares come before cross terms.
    """
    squares = [(position, position) for position in range(len(roots))]
    cross_terms = itertools.combinations(range(len(roots)), 2)
    gram = {}
    unassigned = dict(goal)
    for row, column in (*squares, *cross_terms):
        terms = form.cross_term(roots[row], roots[column]).terms
        monomial = next(iter(terms), None)
        if monomial is not None and monomial in unassigned:
            coefficient = unassigned.pop(monomial) / terms[monomial]
            gram[row, column] = gram[column, row] = coefficient if row == column else coefficient / 2
    return gram


def _cholesky_rows(gram: _Gram, pivots: list[int]) -> Iterator[dict[int, Fraction]]:
    """Yield the rows of L' in the factorisation L D L', in this order of pivots. Skip a pivot that is not positive."""
    remainder = dict(gram)
    for pivot in pivots:
        diagonal_entry = remainder.get((pivot, pivot), 0)
        if diagonal_entry <= 0:
            continue
        nonzero_columns = [column for column in pivots if remainder.get((pivot, column))]
        row = {column: remainder[pivot, column] / diagonal_entry for column in nonzero_columns}
        yield row
        for first, second in itertools.product(row, repeat=2):
            remainder[first, second] = remainder.get((first, second), 0) - diagonal_entry * row[first] * row[second]
