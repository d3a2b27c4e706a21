"""Answers a `when`: what is left of an equation once definitions and assumptions are used."""

from __future__ import annotations

from symsvd._derive.workbench import Sides, Workbench, certified
from symsvd._judge.findings import Residue
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import STACK
from symsvd._model.indices import Indices, Lowered
from symsvd._model.problem import Question
from symsvd._search.proofs.prover import Prover


def answer_when(workbench: Workbench, question: Question) -> Residue:
    """Reduce the difference of the two sides to zero, or else simplify it. The checker confirms what is reported."""
    name = question.claim.name
    sides = _clearest_sides(Indices(workbench.scope), question.goal)
    gap = sides.difference
    prover = Prover(workbench.premises(sides), *sides)
    for rest in (polys.zero_like(gap), prover.simplified(gap)):
        proof = prover.prove(name, gap, rest) or prover.prove(name, gap, rest, thoroughly=True)
        theorem = certified(proof, (gap, rest), prover.premises)
        if theorem and not theorem.is_conditional:
            remainder = workbench.relation_between(*polys.by_sign(rest)) if rest else None
            return Residue(question, remainder)
    return Residue(question, question.goal)


def _clearest_sides(indices: Indices, goal: Lowered) -> Sides:
    """Return the sides in matrix form, unless there is none or it needs a stack that is defined entry by entry."""
    if stacked := indices.stacked_sides(goal):
        sides = Sides(*stacked)
        if not STACK.among(sides.difference.letters()):
            return sides
    return Sides(*indices.entry_sides(goal))
