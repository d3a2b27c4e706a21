"""What is left of a `when` once definitions and assumptions are used."""

from __future__ import annotations

from symsvd import _polynomials as polys
from symsvd._derive.workbench import Workbench, by_sign
from symsvd._language.problem import Claim
from symsvd._prove.premises import entry_sides, gather, stacked_sides
from symsvd._prove.prover import Prover
from symsvd._record import Requirement


def requirement(bench: Workbench, claim: Claim) -> Requirement:
    """The checker confirms that the difference of the two sides equals what is reported."""
    problem = bench.problem
    sides = stacked_sides(problem, claim.equation)
    if sides is None or problem.functions.has_stacks(sides[0] - sides[1]):
        sides = entry_sides(problem, claim.equation)
    gap = sides[0] - sides[1]
    prover = Prover(gather(problem, claim.needs, sides), *sides)
    for rest in (polys.zero_like(gap), prover.simplified(gap)):
        proof = prover.prove(claim.name, gap, rest) or prover.prove(claim.name, gap, rest, thoroughly=True)
        theorem = bench.certify(proof, (gap, rest), prover.premises)
        if theorem and not theorem.is_conditional:
            return Requirement(claim, bench.raising.equation(*by_sign(rest), "matrix") if rest else None)
    return Requirement(claim, claim.equation.relation)
