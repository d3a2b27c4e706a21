"""Brings polynomials to a form in which more equal values look alike than in the checker's normal form.

A formula that is printed and read back can come out as another polynomial of the same value. It may have a name in
place of that name's value, or `y_i w_i` in place of the entry i of `diag(y) w`. So defined names are written out here,
and diagonal matrices are rewritten by two rules. The result is only compared, and never shown.
"""

from __future__ import annotations

from symsvd._checker.algebra import Poly, number, product, total, word_poly
from symsvd._checker.definitions import NORM
from symsvd._checker.letters import Letter, Word, transposed
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions import change_inside_functions, function_of
from symsvd._model.functions.base import index_labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import DIAG
from symsvd._model.indices import Indices
from symsvd._model.scope import Scope

# The result of a rule is rewritten again, at most this many times inside each other.
_DEEPEST_REWRITING = 40


def canonical_form(scope: Scope, poly: Poly) -> Poly:
    """Rewrite a polynomial, and the arguments of the functions in it. Raise `Refusal` if that does not end."""
    rewriter = _Rewriter(scope)
    without_names = change_inside_functions(scope, poly, rewriter.write_out_names)
    return change_inside_functions(scope, without_names, rewriter.rewrite)


class _Rewriter:
    """The steps to the canonical form, and a count of how deep they have gone."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._depth = 0

    def _inverse(self, poly: Poly) -> Poly:
        return INV.of(self._scope, poly)

    def write_out_names(self, poly: Poly) -> Poly:
        """Replace each defined name by its value, until none is left."""
        values = {}
        for letter in poly.letters():
            value = self._defined_value(letter)
            if value is not None:
                values[letter] = value
        if not values:
            return poly
        return self.write_out_names(polys.substitute(poly, values, self._inverse))

    def _defined_value(self, letter: Letter) -> Poly | None:
        """Return the value of the letter's name, or None if the name has no value but this letter."""
        symbol = self._scope.symbols.get(letter.name)
        if symbol is None or symbol.value is None:
            return None
        stack = symbol.stack_at(letter.members)
        if letter in stack.letters():
            return None
        return DIAG.of(self._scope, stack) if letter.is_diagonal and stack.cols == ONE else stack

    def rewrite(self, poly: Poly) -> Poly:
        """Apply the rules for diagonal matrices to the word and the atoms of each term."""
        terms = []
        for (atoms, word), coefficient in poly.terms.items():
            term = self._rewrite_word(word, poly.rows).scaled(coefficient)
            for atom, exponent in atoms:
                term = self._scope.work.multiply(term, self._rewrite_power(atom, exponent))
            terms.append(term)
        return total(poly.shape, terms)

    def _rewrite_power(self, atom: Word, exponent: int) -> Poly:
        """Rewrite a power of an atom. The size k - 1 becomes a difference, and a squared norm an inner product."""
        first_letter = atom[0]
        base = self._rewrite_word(atom, first_letter.rows).trace()
        # A size is the atom 1'1, so it is the length of that vector of ones.
        size = first_letter.cols.symbol if polys.is_size(atom) else None
        if size and size.less:
            base = polys.size(size.whole) - number(size.less)
        normed = NORM.argument(first_letter)
        if normed is not None and exponent % 2 == 0:
            base = self.rewrite(self._scope.work.multiply(normed.T, normed).trace())
            exponent //= 2
        return polys.power(base if exponent > 0 else self._inverse(base), abs(exponent))

    def _rewrite_word(self, word: Word, rows: Space) -> Poly:
        """Apply the first rule that fits anywhere in the word, and rewrite its result."""
        # An outer product is taken a vector at a time.
        for cut in range(1, len(word)):
            if word[cut].rows == ONE:
                return self._rewrite_word(word[:cut], rows) * self._rewrite_word(word[cut:], ONE)
        # Indices come first, so that their entries stay outside the diagonal matrices that the second rule makes.
        for rule in (self._pick_entry, self._arrange_entrywise_product):
            for position in range(len(word)):
                changed = rule(word, position)
                if changed is not None:
                    return changed if changed == word_poly(word, rows) else self._rewrite_again(changed)
        return word_poly(word, rows)

    def _rewrite_again(self, poly: Poly) -> Poly:
        """Rewrite the result of a rule, and refuse if such rewritings nest too deeply."""
        self._depth += 1
        try:
            self._scope.work.spend(poly.longest)
            if self._depth > _DEEPEST_REWRITING:
                raise Refusal("this has no canonical form")
            return self.rewrite(poly)
        finally:
            self._depth -= 1

    # The first rule

    def _pick_entry(self, word: Word, position: int) -> Poly | None:
        """Simplify what the basis vector of an index multiplies, if one stands at this position.

        A diagonal matrix becomes its entry there. A vector of ones, or the same basis vector, becomes 1.
        """
        if not UNIT.is_function_of(word[position]):
            return None
        if not word[position].transposed:
            return self._pick_entry_on_left(word, position)
        mirrored = self._pick_entry_on_left(transposed(word), len(word) - 1 - position)
        return None if mirrored is None else mirrored.T

    def _pick_entry_on_left(self, word: Word, position: int) -> Poly | None:
        """Apply the first rule where the basis vector is a column, so that it picks from the letter on its left."""
        if position == 0:
            return None
        before = word[: position - 1]
        neighbour = word[position - 1]
        basis_vector = word[position].base
        after = word[position + 1 :]
        if neighbour.is_diagonal:
            # Between ones and the basis vector, such a matrix is its entry already.
            if len(before) == 1 and before[0].is_ones and self._has_opaque_entries(neighbour):
                return None
            return self._diagonal_entry(neighbour, basis_vector) * product(*before, *word[position:])
        if neighbour.is_ones or neighbour.base == basis_vector:
            return word_poly(before, ONE) * word_poly(after, ONE)
        return None

    def _has_opaque_entries(self, diagonal: Letter) -> bool:
        """Tell whether the entries of a diagonal matrix are printed by its name, and not by a formula.

        The diagonal of a kernel matrix is printed as that kernel's entries.
        """
        if not STACK.is_function_of(diagonal):
            return not diagonal.definition
        folding = self._scope.folding
        return not any(
            kernel.letter in folding.with_kernels(diagonal.arguments[0]).letters()
            for kernel in folding.used_as(Use.KERNEL)
        )

    def _diagonal_entry(self, diagonal: Letter, basis_vector: Letter) -> Poly:
        """Return the entry of a diagonal matrix at a basis vector's index: v_i for diag(v) and e_i."""
        ones = polys.ones(diagonal.rows)
        if DIAG.is_function_of(diagonal):
            return product(basis_vector.T) * diagonal.arguments[0]
        if self._has_opaque_entries(diagonal):
            return product(basis_vector.T, diagonal) * ones
        if STACK.is_function_of(diagonal):
            stacked_index = index_labels_of(diagonal)[0]
            picked_index = index_labels_of(basis_vector)[0]
            return Indices(self._scope).renamed(diagonal.arguments[0], {stacked_index: picked_index})
        # Any other function of a diagonal matrix works entry by entry.
        entry_of_argument = self.rewrite(product(basis_vector.T) * diagonal.arguments[0] * ones)
        return function_of(diagonal).of(self._scope, entry_of_argument)

    # The second rule

    def _arrange_entrywise_product(self, word: Word, position: int) -> Poly | None:
        """Give one form to vectors that are multiplied entry by entry, as in `a' diag(b) c`, if a diag stands here.

        The run of diagonal matrices has a vector at one end or at both. If those ends can hold all the vectors other
        than ones, they do. Otherwise every vector becomes a diagonal matrix, and the ends are vectors of ones.
        """
        if not DIAG.is_function_of(word[position]):
            return None
        size = word[position].rows
        before, diagonals, after = _split_around_diagonals(word, position)
        starts_with_vector = bool(before) and before[0].rows == ONE
        ends_with_vector = bool(after) and after[-1].cols == ONE
        ends = [transposed(before)] if starts_with_vector else []
        if ends_with_vector:
            ends.append(after)
        if not ends or any(UNIT.is_function_of(end[0]) for end in ends):
            return None

        vectors = [diagonal.arguments[0] for diagonal in DIAG.among(diagonals)]
        vectors += [self._rewrite_again(product(*end)) for end in ends if not end[0].is_ones]
        middle = word_poly(tuple(diagonal for diagonal in diagonals if not DIAG.is_function_of(diagonal)), size)
        new_ends = [polys.ones(size)] * len(ends)
        if len(vectors) <= len(ends):
            new_ends[: len(vectors)] = vectors
        else:
            for vector in vectors:
                middle = middle * DIAG.of(self._scope, vector)
        left = new_ends.pop().T if starts_with_vector else word_poly(before, size)
        right = new_ends.pop() if ends_with_vector else word_poly(after, size)
        arranged = left * middle * right
        return None if arranged == product(*word) else arranged


def _split_around_diagonals(word: Word, position: int) -> tuple[Word, Word, Word]:
    """Split a word into what is before, in and after the run of diagonal matrices around a position."""
    start = position
    while start > 0 and word[start - 1].is_diagonal:
        start -= 1
    end = position
    while end < len(word) and word[end].is_diagonal:
        end += 1
    return word[:start], word[start:end], word[end:]
