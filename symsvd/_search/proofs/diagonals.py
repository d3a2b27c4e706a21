"""Putting values into the diagonal of a product, which is a letter and so hides what it is made of."""

from __future__ import annotations

from collections.abc import Sequence

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Letter, number, product
from symsvd._checker.certificate import Fact
from symsvd._model.functions.matrices import DIAG
from symsvd._model.functions.products import DIAGONAL_OF
from symsvd._model.scope import Scope
from symsvd._search.proofs.prover import QUICK
from symsvd._search.proofs.rewriting import Rewriter, itself, terms_of


def with_values_inside(scope: Scope, x: Letter, substitutions: Sequence[Fact]) -> Fact | None:
    """diag(M) = diag(N), where the substitutions take M to N.

    For the difference p of the two, p'p is the trace of diag(p) (M - N), and in a trace facts can be used.
    """
    [before], rewriter = x.arguments, Rewriter(())
    for fact in substitutions:
        rewriter.add_substitution(fact)
    try:
        after, uses = rewriter.reduce(before, Budget(QUICK))
    except OutOfSteps:
        return None
    if after == before:
        return None
    value = DIAGONAL_OF.of(scope, after)
    gap = product(x) - value
    weight = DIAG.of(scope, gap)
    law = Fact("the definition of the diagonal", gap.T * gap, (weight * (before - after)).trace())
    traced = (
        term._replace(left=weight * term.left, outer=number(1))
        if term.outer is None
        else term._replace(outer=(weight * term.outer).trace())
        for term in terms_of(uses, before.rows)
    )
    return Fact("", product(x), value, (itself(law), *traced), squared=True)
