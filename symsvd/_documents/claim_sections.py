"""Claims: each proved one with its proof, each refuted one with its counterexample."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction

from symsvd._checker.algebra import Letter
from symsvd._checker.order import Order
from symsvd._documents.document import (
    Aside,
    Assertion,
    Block,
    Equations,
    Heading,
    Inline,
    Ref,
    Row,
    Standing,
    Values,
    joined_paragraphs,
    listed,
    say,
)
from symsvd._documents.options import Section
from symsvd._documents.program_sections import dual_objective
from symsvd._documents.proofs import Proof
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Convexity, Findings, Judgement, Optimality, Outcome
from symsvd._judge.proof_step import Chains, rearranges
from symsvd._printing.to_tree import Notation
from symsvd._record import QP
from symsvd._search.counterexamples.counterexample import Counterexample
from symsvd._search.counterexamples.to_tree import Table
from symsvd._syntax import tree
from symsvd._syntax.tree import Grid, Name, Node, Relation


def claims_section(writing: Writing, findings: Findings, optimality: Optimality, chains: Chains) -> Iterator[Block]:
    record = writing.record
    if record.stationarity or findings.judgements:
        yield Heading("Results")
    if (
        record.stationarity
        and record.stationarity.value
        and not any(_is_the_value(writing, j) for j in findings.judgements)
    ):
        value, objective = record.stationarity.value, writing.problem.objective
        assert objective
        has_dual = isinstance(record.stationarity.dual, QP)
        right = dual_objective(writing, record.stationarity, writing.notation) if has_dual else None
        relation = Relation(Name(objective.name), right or writing.raising.alike([value.right], writing.notation)[0])
        conditions = [own.relation for own in record.stationarity.reduction.conditions if has_dual]
        proof = Proof(writing, chains, relation, "value").of(value.fact)
        is_lagrange_dual = has_dual and optimality.dual_aim is not None
        body: list[Block] = [
            say(
                f"At every {writing.points}",
                [" where ", *listed(conditions)] if conditions else [],
                ", the two objectives agree:" if is_lagrange_dual else ",",
            ),
            Equations([writing.numbered("value", relation, value.fact)]),
        ]
        name = "no duality gap" if is_lagrange_dual else "stationary value"
        yield Assertion(Standing.PROVED, name, body, proof)
    if optimality.convexity:
        yield from _convexity(writing, optimality.convexity, chains)
    wrong = findings.first_wrong
    for judgement in findings.judgements:
        yield _statement(writing.within(judgement.question.scope), chains, judgement, judgement is wrong)


def _convexity(writing: Writing, convexity: Convexity, chains: Chains) -> Iterator[Block]:
    assert writing.problem.objective
    extremum = "minimum" if writing.problem.objective.sign > 0 else "maximum"
    doubt = f", so its solutions above are only KKT points: nothing here shows that one is a {extremum}."
    if convexity.curved_equation:
        name = writing.name(convexity.curved_equation)
        yield say("The equation of ", name, " is quadratic. The problem is not convex as it is stated", doubt)
    elif convexity.outcome is Outcome.UNDECIDED:
        yield say("The problem was not shown to be convex", doubt)
    elif convexity.outcome is Outcome.REFUTED:
        owner, judgement = next(item for item in convexity.judgements.items() if item[1].counterexample)
        assert judgement.counterexample
        body: list[Block] = [
            say(
                "The problem is not convex for all inputs",
                doubt,
                " Convexity would need ",
                _curvature(writing, owner, judgement),
                " to meet",
            )
        ]
        body += [Equations([Row(judgement.claim.relation)]), *_counterexample(judgement.counterexample)]
        yield from body
    else:
        proof: list[Block] = []
        for owner, judgement in convexity.judgements.items():
            assert judgement.theorem
            claim = judgement.claim
            proof.append(
                say("Convexity needs ", _curvature(writing, owner, judgement), " to meet ", claim.relation, ".")
            )
            proof += Proof(writing.within(judgement.question.scope), chains, claim.relation, claim.name).of(
                judgement.theorem.claim
            )
        proof.append(say("All else is affine." if proof else "The objective and the constraints are affine."))
        statement = say(f"The problem is convex, so every {writing.points} is a global {extremum}.")
        yield Assertion(Standing.PROVED, "optimality", [statement], joined_paragraphs(proof))


def _curvature(writing: Writing, owner: Letter | None, judgement: Judgement) -> list[Inline]:
    along: list[Inline] = [", where ", *listed(judgement.claim.premises), ","] if judgement.claim.premises else []
    subject: list[Inline] = ["the constraint of ", writing.name(owner)] if owner else ["the objective"]
    return ["the quadratic part of ", *subject, *along]


def _is_the_value(writing: Writing, judgement: Judgement) -> bool:
    if writing.problem.inequalities:
        return False
    known = writing.record.stationarity
    value = known.value.fact if known and known.value else None
    fact = judgement.theorem.claim if judgement.theorem else None
    return bool(
        value and fact and not judgement.claim.premises and (fact.left, fact.right) == (value.left, value.right)
    )


def _derived_equation(writing: Writing, judgement: Judgement) -> str | None:
    """The key of the printed equation that a claim only rearranges."""
    assert judgement.theorem
    fact = judgement.theorem.claim
    cited = rearranges(fact) if fact.order is Order.EQUAL and judgement.claim.given is None else None
    key = writing.key(cited) if cited else None
    return key if key and isinstance(writing.reference(key), Ref) else None


def _statement(writing: Writing, chains: Chains, judgement: Judgement, is_first_wrong: bool) -> Assertion:
    claim, name = judgement.claim, judgement.claim.name.replace("_", " ")
    is_named = not re.fullmatch(r"(claim|line\d+)( \d+)*", name)
    conditions = [own.relation for own in judgement.conditions]
    is_at_points = claim.given is None and writing.record.stationarity is not None
    # The reader of a claim that stands without the problem cannot look its assumptions up.
    unseen = () if is_at_points or writing.options.has(Section.PROBLEM) else judgement.grounds
    supposed = dict.fromkeys([*unseen, *claim.premises, *judgement.question.presumed, *conditions])
    suppositions = [own for own in supposed if own.left != own.right]
    where: list[Inline] = [f"at every {writing.points}"] if is_at_points else []
    where += (
        [" where " if where else "whenever ", *listed(suppositions)] if suppositions else [] if where else ["always"]
    )
    shown = Equations([Row(claim.relation)])
    doubt = [] if judgement.has_witness else [say("No small example was found in which all hypotheses hold.")]
    if judgement.theorem:
        fact = judgement.theorem.claim
        if _is_the_value(writing, judgement) and writing.record.stationarity:
            fact = writing.record.stationarity.dual_value.fact
        if (same := _derived_equation(writing, judgement)) and not suppositions:
            writing.alias(f"claim:{claim.name}", same)
            line = say(f"At every {writing.points}, ", claim.relation, ", which is ", writing.reference(same), ".")
            return Assertion(Standing.PROVED, name, [line], is_named=is_named)
        numbered = writing.numbered(f"claim:{claim.name}", claim.relation)
        proof = Proof(writing, chains, claim.relation, claim.name).of(fact)
        opening = (
            ["For all sizes and values"]
            if where == ["always"]
            else [str(where[0])[0].upper() + str(where[0])[1:], *where[1:]]
        )
        note = [Aside(["The file does not grant ", *listed(conditions), "."])] if conditions else []
        return Assertion(
            Standing.PROVED,
            name,
            [say(opening, ","), Equations([numbered]), *note, *doubt],
            proof,
            is_named,
            is_conditional=bool(conditions),
        )
    near: list[Block] = []
    if judgement.near_miss:
        difference, derived = judgement.near_miss
        near = [
            say(f"It differs by {difference} from what the derivation has,"),
            Equations([Row(writing.relation(derived, Notation.MATRIX))]),
        ]
    if judgement.rescaling:
        near.append(
            say(
                "It is true with ",
                listed(judgement.rescaling.images),
                " in place of ",
                listed(judgement.rescaling.multipliers),
                ", as from another Lagrangian.",
            )
        )
    if judgement.counterexample:
        first = [Aside(["This is the first of the claims to be wrong."])] if is_first_wrong else []
        opening = ["It is not always true"] if where == ["always"] else ["It is not true ", *where]
        body: list[Block] = [
            say(opening, " that"),
            shown,
            *_counterexample(judgement.counterexample),
            *near,
            *first,
        ]
        return Assertion(Standing.REFUTED, name, body, is_named=is_named)
    assert judgement.remainder
    rest: list[Block] = [say("What is left to show is"), Equations([Row(judgement.remainder.relation)])]
    return Assertion(
        Standing.UNDECIDED,
        name,
        [say("Neither a proof nor a counterexample was found that, ", where, ","), shown, *rest, *near, *doubt],
        is_named=is_named,
    )


def block_in_words(block: tuple[int, ...]) -> str:
    return f"block ({block[0]}, {block[1]})" if block[1:] else f"block {block[0]}"


def entries_tree(entries: Table) -> Node:
    return entries[0][0] if len(entries) == len(entries[0]) == 1 else Grid(entries)


def _counterexample(example: Counterexample) -> Iterator[Block]:
    counts = [
        Relation(Name(name), tree.Number(Fraction(n))) for name, n in (*example.sizes.items(), *example.place.items())
    ]
    values = [Relation(Name(name), entries_tree(entries)) for name, entries in example.values.items()]
    if counts or values:
        yield say("Take")
        yield Values([*counts, *values])
    sides = entries_tree(example.left), entries_tree(example.right)
    if example.is_of_a_form:
        opening = "Every hypothesis holds, but the matrix is " if values else "The matrix is "
        flaw: list[Inline] = [", which is not symmetric."]
        if example.direction and example.form_value:
            flaw = [", and its quadratic form is ", example.form_value, " at ", entries_tree(example.direction), "."]
        yield say(opening, sides[0], flaw)
        return
    yield say(
        "Every hypothesis holds, but the" if values else "The",
        " left side is ",
        sides[0],
        " and the right side is ",
        sides[1],
        f". They differ in {block_in_words(example.block)}." if example.block else ".",
    )
