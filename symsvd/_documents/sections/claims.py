"""Writes each of the author's claims as an assertion: with its proof, its counterexample, or what is left to show."""

from __future__ import annotations

import re
from collections.abc import Iterator

from symsvd._checker.facts import Fact
from symsvd._checker.order import Order
from symsvd._documents.document import Aside, Assertion, Block, Equations, Ref, Standing
from symsvd._documents.options import Section
from symsvd._documents.prose import Phrase, capitalised, clause, listed, say
from symsvd._documents.sections.counterexamples import counterexample_blocks
from symsvd._documents.sections.proofs import write_proof
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Judgement
from symsvd._judge.proof_step import Chains, rearranges
from symsvd._printing.to_tree import Notation
from symsvd._syntax.tree import Relation

# The titles of claims that the author did not name, such as "claim 2" and "line14 1".
_AUTOMATIC_TITLE = re.compile(r"(claim|line\d+)( \d+)*")


def claim_assertion(writing: Writing, chains: Chains, judgement: Judgement, is_first_wrong: bool) -> Assertion:
    """Write a claim with its verdict. `writing` must be within the claim's scope."""
    proof: list[Block] = []
    if judgement.theorem:
        standing = Standing.PROVED
        body, proof = _proposition(writing, chains, judgement, judgement.theorem.claim)
    elif judgement.counterexample:
        standing = Standing.REFUTED
        body = list(_refutation(writing, judgement, is_first_wrong))
    else:
        standing = Standing.UNDECIDED
        body = list(_open_claim(writing, judgement))
    title = judgement.claim.name.replace("_", " ")
    is_named = not _AUTOMATIC_TITLE.fullmatch(title)
    is_conditional = bool(judgement.theorem and judgement.conditions)
    return Assertion(standing, title, body, proof, is_named, is_conditional)


def states_the_stationary_value(writing: Writing, judgement: Judgement) -> bool:
    """Tell whether a proved claim is the equation that the derivation has for the objective's value."""
    stationarity = writing.record.stationarity
    if writing.problem.inequalities or judgement.claim.premises:
        return False
    if not (stationarity and stationarity.value and judgement.theorem):
        return False
    claimed = judgement.theorem.claim
    derived = stationarity.value.fact
    return claimed.left == derived.left and claimed.right == derived.right


def _proposition(writing: Writing, chains: Chains, judgement: Judgement, fact: Fact) -> tuple[list[Block], list[Block]]:
    """Return the body and the proof of a proved claim. One that restates a numbered equation needs no proof."""
    claim = judgement.claim
    key = f"claim:{claim.name}"
    earlier_key = _key_of_restated_equation(writing, judgement, fact)
    if earlier_key and not _suppositions(writing, judgement):
        writing.numbering.alias(key, earlier_key)
        return [say(f"At every {writing.point_name}, ", claim.relation, ", which is ", Ref(earlier_key), ".")], []

    opening = _where_it_holds(writing, judgement, starts_a_sentence=True) or ["For all sizes and values"]
    body: list[Block] = [say(opening, ","), Equations([writing.numbering.add(key, claim.relation)])]
    if judgement.conditions:
        conditions = listed(condition.relation for condition in judgement.conditions)
        body.append(Aside(["The file does not grant ", *conditions, "."]))
    body += _missing_witness(judgement)
    if writing.record.stationarity and states_the_stationary_value(writing, judgement):
        fact = writing.record.stationarity.dual_value.fact
    return body, write_proof(writing, chains, fact, claim.relation, claim.name)


def _key_of_restated_equation(writing: Writing, judgement: Judgement, fact: Fact) -> str | None:
    """Find the key of a printed equation that the claim's fact only rearranges."""
    if fact.order is not Order.EQUAL or judgement.claim.given is not None:
        return None
    restated = rearranges(fact)
    key = writing.numbering.key_of(restated) if restated else None
    return key if key and isinstance(writing.numbering.reference(key), Ref) else None


def _refutation(writing: Writing, judgement: Judgement, is_first_wrong: bool) -> Iterator[Block]:
    assert judgement.counterexample
    where = _where_it_holds(writing, judgement)
    yield say("It is not true ", where, " that") if where else say("It is not always true that")
    yield Equations.unnumbered([judgement.claim.relation])
    yield from counterexample_blocks(judgement.counterexample)
    yield from _likely_meanings(writing, judgement)
    if is_first_wrong:
        yield Aside(["This is the first of the claims to be wrong."])


def _open_claim(writing: Writing, judgement: Judgement) -> Iterator[Block]:
    assert judgement.remainder
    where = _where_it_holds(writing, judgement) or ["always"]
    yield say("Neither a proof nor a counterexample was found that, ", where, ",")
    yield Equations.unnumbered([judgement.claim.relation])
    yield say("What is left to show is")
    yield Equations.unnumbered([judgement.remainder.relation])
    yield from _likely_meanings(writing, judgement)
    yield from _missing_witness(judgement)


def _is_about_solutions(writing: Writing, judgement: Judgement) -> bool:
    """Tell whether the claim is about the points that meet the KKT conditions. With `given`, it is not."""
    return judgement.claim.given is None and writing.record.stationarity is not None


def _suppositions(writing: Writing, judgement: Judgement) -> list[Relation]:
    """List the relations after "where" or "whenever" in a claim's statement, without repeats or any `a = a`."""
    # The reader of a claim that is printed without the problem cannot look its assumptions up.
    omits_assumptions = _is_about_solutions(writing, judgement) or writing.options.wants(Section.PROBLEM)
    supposed = [] if omits_assumptions else list(judgement.relevant_assumptions)
    supposed += [*judgement.claim.premises, *judgement.question.presumed]
    supposed += [condition.relation for condition in judgement.conditions]
    return [relation for relation in dict.fromkeys(supposed) if relation.left != relation.right]


def _where_it_holds(writing: Writing, judgement: Judgement, starts_a_sentence: bool = False) -> Phrase:
    """Say where the claim is meant to hold, as in "at every KKT point where a > 0". For "always", say nothing."""
    suppositions = _suppositions(writing, judgement)
    if _is_about_solutions(writing, judgement):
        opening = f"at every {writing.point_name}"
        rest = clause(" where ", suppositions)
    elif suppositions:
        opening = "whenever "
        rest = listed(suppositions)
    else:
        return []
    return [capitalised(opening) if starts_a_sentence else opening, *rest]


def _likely_meanings(writing: Writing, judgement: Judgement) -> Iterator[Block]:
    """Say what a claim that was not proved may have been meant to be."""
    if near_miss := judgement.near_miss:
        yield say(f"It differs by {near_miss.difference} from what the derivation has,")
        yield Equations.unnumbered([writing.relation(near_miss.equation, Notation.MATRIX)])
    if rescaling := judgement.rescaling:
        yield say(
            "It is true with ",
            listed(rescaling.images),
            " in place of ",
            listed(rescaling.multipliers),
            ", as from another Lagrangian.",
        )


def _missing_witness(judgement: Judgement) -> Iterator[Block]:
    """Warn if no example is known in which the claim's hypotheses all hold."""
    if not judgement.has_witness:
        yield say("No small example was found in which all hypotheses hold.")
