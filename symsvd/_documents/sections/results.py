"""The section of results: the objective's value at the solutions, convexity, and then the author's claims."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.letters import Letter
from symsvd._documents.document import Assertion, Block, Equations, Heading, Standing
from symsvd._documents.dual_objective import dual_objective
from symsvd._documents.prose import Phrase, clause, joined_paragraphs, say
from symsvd._documents.sections.claims import claim_assertion, states_the_stationary_value
from symsvd._documents.sections.counterexamples import counterexample_blocks
from symsvd._documents.sections.proofs import write_proof
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Convexity, Findings, Judgement, Optimality, Outcome
from symsvd._judge.proof_step import Chains
from symsvd._record import QP, Stationarity
from symsvd._syntax.tree import Name, Relation


def results_section(writing: Writing, findings: Findings, optimality: Optimality, chains: Chains) -> Iterator[Block]:
    stationarity = writing.record.stationarity
    if stationarity or findings.judgements:
        yield Heading("Results")
    is_value_claimed = any(states_the_stationary_value(writing, judgement) for judgement in findings.judgements)
    if stationarity and stationarity.value and not is_value_claimed:
        yield _stationary_value(writing, stationarity, optimality, chains)
    if optimality.convexity:
        yield from _convexity(writing, optimality.convexity, chains)
    first_wrong = findings.first_wrong
    for judgement in findings.judgements:
        yield claim_assertion(writing.within(judgement.question.scope), chains, judgement, judgement is first_wrong)


def _stationary_value(
    writing: Writing, stationarity: Stationarity, optimality: Optimality, chains: Chains
) -> Assertion:
    """State and prove the objective's value where the conditions hold. For a Lagrange dual, that is strong duality."""
    assert writing.problem.objective
    value = stationarity.dual_value
    if isinstance(stationarity.dual, QP):
        formula = dual_objective(writing, stationarity, writing.notation)
        provisos = [condition.relation for condition in stationarity.reduction.conditions]
        is_lagrange_dual = optimality.dual_aim is not None
    else:
        [formula] = writing.checked_printer.in_one_notation([value.right], writing.notation)
        provisos = []
        is_lagrange_dual = False
    relation = Relation(Name(writing.problem.objective.name), formula)
    # The proof is written before the statement is numbered, so that it cannot cite the statement.
    proof = write_proof(writing, chains, value.fact, relation, "value")
    ending = ", the two objectives agree:" if is_lagrange_dual else ","
    body: list[Block] = [
        say(f"At every {writing.point_name}", clause(" where ", provisos), ending),
        Equations([writing.numbering.add("value", relation, value.fact)]),
    ]
    return Assertion(Standing.PROVED, "no duality gap" if is_lagrange_dual else "stationary value", body, proof)


def _convexity(writing: Writing, convexity: Convexity, chains: Chains) -> Iterator[Block]:
    """Prove that the solutions are global optima, or say why they may not be."""
    assert writing.problem.objective
    extremum = "minimum" if writing.problem.objective.sign > 0 else "maximum"
    warning = f", so its solutions above are only KKT points: nothing here shows that one is a {extremum}."
    if convexity.curved_equation:
        multiplier = writing.name(convexity.curved_equation)
        yield say("The equation of ", multiplier, " is quadratic. The problem is not convex as it is stated", warning)
    elif convexity.outcome is Outcome.UNDECIDED:
        yield say("The problem was not shown to be convex", warning)
    elif convexity.outcome is Outcome.REFUTED:
        yield from _refutation_of_convexity(writing, convexity, warning)
    else:
        statement = say(f"The problem is convex, so every {writing.point_name} is a global {extremum}.")
        proof = joined_paragraphs(_proof_of_convexity(writing, convexity, chains))
        yield Assertion(Standing.PROVED, "optimality", [statement], proof)


def _refutation_of_convexity(writing: Writing, convexity: Convexity, warning: str) -> Iterator[Block]:
    """Give the first counterexample to the sign that a quadratic part needs."""
    for multiplier, judgement in convexity.judgements.items():
        if judgement.counterexample:
            part = _quadratic_part(writing, multiplier, judgement)
            yield say("The problem is not convex for all inputs", warning, " Convexity would need ", part, " to meet")
            yield Equations.unnumbered([judgement.claim.relation])
            yield from counterexample_blocks(judgement.counterexample)
            return


def _proof_of_convexity(writing: Writing, convexity: Convexity, chains: Chains) -> Iterator[Block]:
    for multiplier, judgement in convexity.judgements.items():
        assert judgement.theorem
        claim = judgement.claim
        yield say("Convexity needs ", _quadratic_part(writing, multiplier, judgement), " to meet ", claim.relation, ".")
        within_claim = writing.within(judgement.question.scope)
        yield from write_proof(within_claim, chains, judgement.theorem.claim, claim.relation, claim.name)
    yield say("All else is affine." if convexity.judgements else "The objective and the constraints are affine.")


def _quadratic_part(writing: Writing, multiplier: Letter | None, judgement: Judgement) -> Phrase:
    """Name the quadratic part of the multiplier's constraint or, with no multiplier, of the objective."""
    subject: Phrase = ["the constraint of ", writing.name(multiplier)] if multiplier else ["the objective"]
    return ["the quadratic part of ", *subject, *clause(", where ", judgement.claim.premises, ",")]
