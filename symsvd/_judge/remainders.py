"""What is left of a `when` once definitions and assumptions are used."""

from __future__ import annotations

from symsvd._derive.workbench import Workbench, certified
from symsvd._judge.findings import Residue
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import STACK
from symsvd._model.indices import Indices
from symsvd._model.problem import Question
from symsvd._search.proofs.prover import Prover


def residue_of(bench: Workbench, question: Question) -> Residue:
    """The checker confirms that the difference of the two sides equals what is reported."""
    indices, name = Indices(bench.scope), question.claim.name
    sides = indices.stacked_sides(question.goal)
    if sides is None or STACK.among((sides[0] - sides[1]).letters()):
        sides = indices.entry_sides(question.goal)
    gap = sides[0] - sides[1]
    prover = Prover(bench.premises(sides), *sides)
    for rest in (polys.zero_like(gap), prover.simplified(gap)):
        proof = prover.prove(name, gap, rest) or prover.prove(name, gap, rest, thoroughly=True)
        theorem = certified(proof, (gap, rest), prover.premises)
        if theorem and not theorem.is_conditional:
            return Residue(question, bench.stated(*polys.by_sign(rest)) if rest else None)
    return Residue(question, question.goal)
