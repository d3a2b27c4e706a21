"""Substitutes inside the diagonal of a product, which is a letter and so hides what it is made of."""

from __future__ import annotations

from collections.abc import Sequence

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Letter
from symsvd._model.functions.products import DIAG, DIAGONAL_OF
from symsvd._model.scope import Scope
from symsvd._search.proofs.prover import QUICK_STEPS
from symsvd._search.proofs.rewriting import Rewriter, itself, terms_of


def substitute_inside_diagonal(scope: Scope, diagonal: Letter, substitutions: Sequence[Fact]) -> Fact | None:
    """Prove diag(M) = diag(N), where the substitutions take M to N. Return None if they do not change M.

    For the difference p of the two, p'p is the trace of diag(p) (M - N), and in a trace facts can be used.
    """
    [matrix] = diagonal.arguments
    rewriter = Rewriter(units=())
    for fact in substitutions:
        rewriter.add_substitution(fact)
    try:
        new_matrix, uses = rewriter.reduce(matrix, Budget(QUICK_STEPS))
    except OutOfSteps:
        return None
    if new_matrix == matrix:
        return None
    new_diagonal = DIAGONAL_OF.of(scope, new_matrix)
    difference = product(diagonal) - new_diagonal
    weight = DIAG.of(scope, difference)
    weighted_trace = (weight * (matrix - new_matrix)).trace()
    law = Fact("the definition of the diagonal", difference.T * difference, weighted_trace)
    traced_terms = [_traced_with(weight, term) for term in terms_of(uses, matrix.rows)]
    return Fact("", product(diagonal), new_diagonal, (itself(law), *traced_terms), squared=True)


def _traced_with(weight: Poly, term: Term) -> Term:
    """Turn a term T into the term tr(weight T)."""
    if term.outer is None:
        return term._replace(left=weight * term.left, outer=number(1))
    return term._replace(outer=(weight * term.outer).trace())
