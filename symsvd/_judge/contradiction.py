"""Refuses hypotheses from which it follows, by a checked proof, that something surely nonzero is zero."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symsvd._checker.algebra import Letter, Poly, scalars
from symsvd._checker.certificate import Fact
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


def refuse_contradiction(bench: Workbench, given: Sequence[Lowered], kkt: Sequence[Fact], span: Span) -> None:
    assumed = bench.scope.assumed
    premises = bench.premises([*assumed.nonzero, *polys.of_letters(assumed.written)], given, (), kkt)
    for fact in _consequences(premises, list(bench.scope.sizes), SQRT.among(assumed.written)):
        if _cannot_vanish(fact.poly, premises.signs):
            theorem = certified(fact, (fact.left, fact.right), premises)
            if theorem and not theorem.is_conditional:
                implied = text(bench.stated(*polys.by_sign(fact.poly)).relation)
                cause = "the hypotheses contradict each other: they"
                if any(hypothesis.gradient for hypothesis in theorem.hypotheses):
                    cause = "the problem has no stationary point: its conditions"
                raise ProblemError(f"{cause} imply {implied}, which cannot hold", span)


def _consequences(premises: Premises, sizes: list[Space], roots: list[Letter]) -> Iterator[Fact]:
    """What completion finds; what the bounded values reduce to; and that a vector of ones is zero, if it is."""
    positive = sorted(premises.signs.positive.union(roots))
    bounded = [*premises.signs.nonzero, *polys.of_letters(positive)]
    # Without signs no scalar is a mere coefficient, so equations between parameters are combined too.
    prover = Prover(replace(premises, signs=Signs()), *bounded)
    yield from prover.consequences()
    yield from filter(None, (prover.prove("", poly, prover.simplified(poly)) for poly in bounded))
    vectors = [polys.ones(size) for size in sizes]
    prover = Prover(premises, *vectors)
    yield from filter(None, (prover.prove("", vector, polys.zero_like(vector)) for vector in vectors))


def _cannot_vanish(poly: Poly, signs: Signs) -> bool:
    poly = polys.as_diagonal(poly) or poly
    poly = polys.scalar_multiple(poly) or poly
    poly = scalars(polys.denominators(poly)) * poly
    return signs.is_nonzero(poly) if poly.is_scalar else signs.is_positive(poly) or signs.is_positive(-poly)
