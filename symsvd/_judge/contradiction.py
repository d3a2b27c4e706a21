"""Refuses hypotheses from which it follows, by a checked proof, that something surely nonzero is zero.

Anything can be proved from such hypotheses, so a verdict under them would say nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symsvd._checker.algebra import Poly, scalars
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Space
from symsvd._derive.workbench import Workbench, certified
from symsvd._errors import ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.functions.roots import SQRT
from symsvd._model.indices import Lowered
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.prover import Prover
from symsvd._syntax.printer import text


def refuse_contradiction(workbench: Workbench, given: Sequence[Lowered], kkt: Sequence[Fact], span: Span) -> None:
    """Raise a `ProblemError` at the span if the assumptions, `given` and `kkt` are proved to be contradictory."""
    assumed = workbench.scope.assumed
    premises = workbench.premises([*assumed.nonzero, *polys.of_letters(assumed.written)], given, (), kkt)
    for fact in _consequences(premises, list(workbench.scope.sizes), SQRT.among(assumed.written)):
        if not _cannot_vanish(fact.poly, premises.signs):
            continue
        theorem = certified(fact, (fact.left, fact.right), premises)
        if theorem is None or theorem.is_conditional:
            continue
        implied = text(workbench.relation_between(*polys.by_sign(fact.poly)).relation)
        if any(hypothesis.gradient for hypothesis in theorem.hypotheses):
            cause = "the problem has no stationary point: its conditions"
        else:
            cause = "the hypotheses contradict each other: they"
        raise ProblemError(f"{cause} imply {implied}, which cannot hold", span)


def _consequences(premises: Premises, sizes: list[Space], square_roots: list[Letter]) -> Iterator[Fact]:
    """Yield the equations among which a contradiction is sought.

    They are what completion finds, what each nonzero value reduces to, and that a vector of ones is zero if it is.
    """
    positive = sorted(premises.signs.positive.union(square_roots))
    nonzero_values = [*premises.signs.nonzero, *polys.of_letters(positive)]
    # Without signs no scalar is a mere coefficient, so equations between parameters are combined too.
    prover = Prover(replace(premises, signs=Signs()), *nonzero_values)
    yield from prover.consequences()
    for value in nonzero_values:
        if fact := prover.prove("", value, prover.simplified(value)):
            yield fact
    vectors = [polys.ones(size) for size in sizes]
    prover = Prover(premises, *vectors)
    for vector in vectors:
        if fact := prover.prove("", vector, polys.zero_like(vector)):
            yield fact


def _cannot_vanish(poly: Poly, signs: Signs) -> bool:
    """Tell whether the signs show that it is not zero. D 1 is judged by the diagonal D, and c I by the scalar c."""
    poly = polys.as_diagonal(poly) or poly
    poly = polys.scalar_multiple(poly) or poly
    poly = scalars(polys.denominators(poly)) * poly
    if poly.is_scalar:
        return signs.is_nonzero(poly)
    return signs.is_positive(poly) or signs.is_positive(-poly)
