"""Refuses hypotheses from which it follows, by a checked proof, that something surely nonzero is zero."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Poly, scalars
from symsvd._checker.certificate import Fact
from symsvd._checker.signs import Signs
from symsvd._derive.workbench import Workbench, by_sign
from symsvd._errors import ProblemError, Span
from symsvd._language.functions import Needs
from symsvd._language.lowering import Equation
from symsvd._language.printer import text
from symsvd._prove.premises import gather
from symsvd._prove.prover import Premises, Prover


def refuse_contradiction(
    bench: Workbench, needs: Needs, given: Sequence[Equation], kkt: Sequence[Fact], span: Span
) -> None:
    premises = gather(bench.problem, needs, [*needs.nonzero, *polys.of_letters(needs.letters)], given, (), kkt)
    for fact in _consequences(premises, list(bench.scope.sizes)):
        if _cannot_vanish(fact.poly, premises.signs):
            theorem = bench.certify(fact, (fact.left, fact.right), premises)
            if theorem and not theorem.is_conditional:
                implied = text(bench.raising.equation(*by_sign(fact.poly), "matrix"))
                cause = "the hypotheses contradict each other: they"
                if any(hypothesis.gradient for hypothesis in theorem.hypotheses):
                    cause = "the problem has no stationary point: its conditions"
                raise ProblemError(f"{cause} imply {implied}, which cannot hold", span)


def _consequences(premises: Premises, sizes: list[str]) -> Iterator[Fact]:
    """What completion finds; what the bounded values reduce to; and that a vector of ones is zero, if it is."""
    bounded = [*premises.signs.nonzero, *polys.of_letters(sorted(premises.signs.positive))]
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
