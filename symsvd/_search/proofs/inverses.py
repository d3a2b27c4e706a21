"""Proves an equation by multiplying it by an invertible matrix, and cancelling that again afterwards."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, identity, number
from symsvd._checker.facts import Fact, Term
from symsvd._model import polynomials as polys
from symsvd._search.proofs.combination import Combination, by_rewriting
from symsvd._search.proofs.premises import InversePair
from symsvd._search.proofs.rewriting import Rewriter, itself, orientations, scaled, terms_of

_MOST_INVERSES_IN_TURN = 3
_STEPS_PER_PRODUCT_OF_TERMS = 4


class InverseRemoval:
    """The search that shows X a = b, for X = inv(M), by showing a = M b; and likewise from the right."""

    def __init__(self, pairs: Sequence[InversePair], rewriter: Rewriter, budget: Budget) -> None:
        matrix_pairs = [pair for pair in pairs if not pair.inverse.is_scalar]
        self._longest_first = sorted(matrix_pairs, key=lambda pair: -len(pair.matrix.terms))
        self._rewriter = rewriter
        self._budget = budget

    def find(self, left: Poly, right: Poly, depth: int = _MOST_INVERSES_IN_TURN) -> Combination | None:
        """Show that the sides are equal, by removing up to `depth` inverses one after another."""
        if not depth:
            return None
        for pair in self._longest_first:
            for flipped, _ in orientations(pair.inverse):
                combination = self._remove_inverse(left, right, pair, flipped, depth)
                if combination:
                    return combination
        return None

    def _remove_inverse(
        self, left: Poly, right: Poly, pair: InversePair, flipped: bool, depth: int
    ) -> Combination | None:
        """Multiply both sides by M, or by its transpose, on the side where a term of the goal has the inverse."""
        goal = left - right
        inverse = pair.inverse.T if flipped else pair.inverse
        matrix = pair.matrix.T if flipped else pair.matrix
        letter = polys.as_letter(inverse)
        row_identity = identity(goal.rows)
        column_identity = identity(goal.cols)
        self._budget.spend(_STEPS_PER_PRODUCT_OF_TERMS * len(goal.terms) * len(pair.matrix.terms))
        if any(word[:1] == (letter,) for _, word in goal.terms):
            lemma = self._prove_product(matrix * left, matrix * right, depth)
            if lemma:
                # goal = -(X M - I) goal + X (M goal)
                cancels = pair.matrix_first if flipped else pair.inverse_first
                terms = [Term(-row_identity, cancels, flipped, goal), Term(inverse, lemma, False, column_identity)]
                return Combination([], terms)
        elif any(word[-1:] == (letter,) for _, word in goal.terms):
            lemma = self._prove_product(left * matrix, right * matrix, depth)
            if lemma:
                # goal = -goal (M X - I) + (goal M) X
                cancels = pair.inverse_first if flipped else pair.matrix_first
                terms = [Term(-goal, cancels, flipped, column_identity), Term(row_identity, lemma, False, inverse)]
                return Combination([], terms)
        return None

    def _prove_product(self, left: Poly, right: Poly, depth: int) -> Fact | None:
        """Prove the multiplied equation, by rewriting or by removing further inverses. It may cancel no scalar."""
        new_left, left_uses = self._rewriter.reduce(left, self._budget)
        new_right, right_uses = self._rewriter.reduce(right, self._budget)
        combination = by_rewriting(new_left - new_right, self._rewriter, self._budget)
        if combination is None:
            deeper = self.find(new_left, new_right, depth - 1)
            if deeper is None:
                return None
            combination = Combination([], [itself(Fact("", new_left, new_right, tuple(deeper.terms)))])
        if combination.factors:
            return None
        back_to_right = [scaled(term, number(-1)) for term in terms_of(right_uses, left.rows)]
        return Fact("", left, right, (*terms_of(left_uses, left.rows), *combination.terms, *back_to_right))


def by_diagonal_multiple(
    goal: Poly, pairs: Sequence[InversePair], search: Callable[[Poly], Combination | None]
) -> Combination | None:
    """Show that the goal is 0 by having `search` show that its product with an invertible diagonal matrix is."""
    for pair in pairs:
        if not pair.inverse.is_diagonal or pair.inverse.is_scalar:
            continue
        for diagonal, undoing in ((pair.inverse, pair.matrix), (pair.matrix, pair.inverse)):
            terms = _through_diagonal(goal, diagonal, undoing, pair.inverse_first, search)
            if terms:
                return Combination([], terms)
    return None


def _through_diagonal(
    goal: Poly, diagonal: Poly, undoing: Poly, cancels: Fact, search: Callable[[Poly], Combination | None]
) -> list[Term] | None:
    """Try the diagonal matrix on the goal's left, and then on its right. `cancels` says that `undoing` inverts it."""

    def prove_zero(product: Poly) -> Fact | None:
        combination = search(product)
        if combination is None or combination.factors:
            return None
        return Fact("", product, polys.zero_like(goal), tuple(combination.terms))

    row_identity = identity(goal.rows)
    column_identity = identity(goal.cols)
    if diagonal.rows == goal.rows and (lemma := prove_zero(diagonal * goal)):
        return [Term(-row_identity, cancels, False, goal), Term(undoing, lemma, False, column_identity)]
    if diagonal.rows == goal.cols and (lemma := prove_zero(goal * diagonal)):
        return [Term(-goal, cancels, False, column_identity), Term(row_identity, lemma, False, undoing)]
    return None
