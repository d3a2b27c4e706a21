"""Claims: each proved one with its proof, each refuted one with its counterexample."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from symsvd._checker.algebra import Poly, number
from symsvd._checker.certificate import Fact
from symsvd._language import tree
from symsvd._language.tree import Grid, Name, Node, Relation, free_indices
from symsvd._prove.chain import chain
from symsvd._record import Counterexample, Entries, Judgement
from symsvd._render.document import Block, Chain, Equations, Heading, Inline, Row, Statement, Values, listed, say
from symsvd._render.writing import Writing

_MOST_TERMS_ON_A_LINE = 12
_MOST_LEMMAS_WITH_PROOFS = 3


def claims_section(writing: Writing) -> Iterator[Block]:
    record = writing.record
    if record.stationarity or record.judgements:
        yield Heading("Results")
    if record.stationarity and not any(_is_the_value(writing, j) for j in record.judgements):
        value, objective = record.stationarity.value, writing.problem.objective
        assert objective
        relation = Relation(Name(objective.name), writing.raising.alike([value.right], writing.notation)[0])
        proof = list(_proof(writing, value.fact, relation, "value"))
        body = [say("At every stationary point,"), Equations([writing.numbered("value", relation, value.fact)])]
        yield Statement("proposition", "stationary value", body, proof)
    wrong = first_wrong(record.judgements)
    for judgement in record.judgements:
        yield _statement(writing, judgement, judgement is wrong)


def first_wrong(judgements: tuple[Judgement, ...]) -> Judgement | None:
    """The first of the author's claims that is false."""
    return next((j for j in judgements if j.claim.stance == "prove" and j.verdict == "refuted"), None)


def _is_the_value(writing: Writing, judgement: Judgement) -> bool:
    value = writing.record.stationarity.value.fact if writing.record.stationarity else None
    fact = judgement.theorem.claim if judgement.theorem else None
    return bool(value and fact and judgement.claim.given is None and (fact.left, fact.right) == (value.left, value.right))


def _statement(writing: Writing, judgement: Judgement, is_first_wrong: bool) -> Statement:
    claim, name = judgement.claim, judgement.claim.name.replace("_", " ")
    own = [relation for relation in claim.needs.listed if relation not in writing.problem.needs.listed]
    suppositions = list(dict.fromkeys([*(claim.given or ()), *own, *judgement.conditions]))
    where: list[Inline] = ["at every stationary point"] if claim.given is None and writing.record.stationarity else []
    where += [" where " if where else "whenever ", *listed(suppositions)] if suppositions else [] if where else ["always"]
    shown = Equations([Row(claim.equation.relation)])
    doubt = [] if judgement.has_witness else [say("No small example was found in which all hypotheses hold.")]
    if judgement.theorem:
        fact = judgement.theorem.claim
        if _is_the_value(writing, judgement) and writing.record.stationarity:
            fact = writing.record.stationarity.value.fact
        numbered = writing.numbered(f"claim:{claim.name}", claim.equation.relation)
        proof = list(_proof(writing, fact, claim.equation.relation, claim.name))
        opening = ["For all sizes and values"] if where == ["always"] else [str(where[0]).capitalize(), *where[1:]]
        note = [say("The file does not grant ", listed(judgement.conditions), ".")] if judgement.conditions else []
        return Statement("proposition", name + ", conditional" * bool(note), [say(opening, ","), Equations([numbered]), *note, *doubt], proof)
    near: list[Block] = []
    if judgement.near_miss:
        difference, derived = judgement.near_miss
        near = [say(f"It differs by {difference} from what the derivation has,"), Equations([Row(writing.relation(derived, "matrix"))])]
    if judgement.counterexample:
        first = [say("This is the first of the claims to be wrong.")] * is_first_wrong
        opening = ["It is not always true"] if where == ["always"] else ["It is not true ", *where]
        body = [say(opening, " that"), shown, *_counterexample(writing, judgement.counterexample), *near, *first]
        return Statement("counterexample", name, body)
    assert judgement.remainder
    rest = [say("What is left to show is"), Equations([Row(judgement.remainder)])]
    return Statement("open", name, [say("Neither a proof nor a counterexample was found that, ", where, ","), shown, *rest, *near, *doubt])


def entries_tree(entries: Entries) -> Node:
    return entries[0][0] if len(entries) == len(entries[0]) == 1 else Grid(entries)


def _counterexample(writing: Writing, example: Counterexample) -> Iterator[Block]:
    counts = [Relation(Name(name), tree.Number(Fraction(n))) for name, n in (*example.sizes.items(), *example.place.items())]
    values = [Relation(Name(name), entries_tree(entries)) for name, entries in example.values.items()]
    if counts or values:
        yield say("Take")
        yield Values([*counts, *values])
    sides = entries_tree(example.left), entries_tree(example.right)
    yield say("Every hypothesis holds, but the" if values else "The", " left side is ", sides[0], " and the right side is ", sides[1], ".")


def _proof(writing: Writing, fact: Fact, statement: Relation, name: str) -> Iterator[Block]:
    if not fact.terms:
        value = _in_print(writing, [fact.left], statement)[0]
        is_short = len(fact.left.terms) <= _MOST_TERMS_ON_A_LINE and _is_printable(writing, fact.left)
        yield say("Written out, both sides are ", [value, "."] if is_short else "the same.")
        return
    lemmas = _lemmas(writing, fact)
    for n, lemma in enumerate(lemmas, 1):
        relation = Relation(*_in_print(writing, [lemma.left, lemma.right], statement))
        sources = writing.cite(term.fact for term in lemma.terms or ())
        if len(lemmas) <= _MOST_LEMMAS_WITH_PROOFS and len(lemma.terms or ()) > 2:
            yield say("First," if n == 1 else "Next,")
            yield _chain(writing, lemma, None, statement)
            yield say("so that")
        else:
            yield say("By ", sources, ",")
        yield Equations([writing.numbered(f"lemma:{name}:{n}", relation, lemma)])
    if len(fact.terms) == 1 and not fact.factors and writing.has_number(fact.terms[0].fact) and _is_a_multiple(fact):
        yield say("This is ", writing.cite([fact.terms[0].fact]), ".")
    elif fact.factors:
        factor = number(1)
        for own in fact.factors:
            factor = factor * own.value
        yield say("Multiplied by ", writing.value(factor), ", which is not zero, the two sides agree:")
        yield _chain(writing, fact, None, statement)
    else:
        yield say("Then" if lemmas else "We have")
        yield _chain(writing, fact, statement, statement)


def _is_a_multiple(fact: Fact) -> bool:
    [term] = fact.terms or ()
    return term.outer is None and not any(word for side in (term.left, term.right) for _, word in side.terms)


def _lemmas(writing: Writing, fact: Fact) -> list[Fact]:
    """The steps that the proof rests on and the document has not shown, each after those it uses."""
    needed = {fact}
    for step in reversed(fact.support()):
        if step in needed and (step is fact or not writing.has_number(step)):
            needed.update(term.fact for term in step.terms or ())
    steps = (step for step in fact.support()[:-1] if step in needed and step.terms is not None)
    return [step for step in steps if not writing.has_number(step) and _is_printable(writing, step.poly)]


def _is_printable(writing: Writing, poly: Poly) -> bool:
    """Whether the polynomial is free of the letters that only serve to place components and blocks."""
    fresh = writing.problem.functions.fresh
    words = [w for atoms, word in poly.terms for w in (word, *(atom for atom, _ in atoms))]
    functions = [[fresh[x.base].function if x.base in fresh else "" for x in word] for word in words]
    return not any("block" in own or own.count("component") > 1 for own in functions)


def _in_print(writing: Writing, values: list[Poly], statement: Relation) -> list[Node]:
    """In the statement's notation, and with the eigenvalue if it has that."""
    spectral, folding = writing.folding.spectral, writing.folding
    values = [folding.with_kernels(value) for value in values]
    if spectral and any(isinstance(n, Name) and n.name == spectral.letter.name for n in tree.walk(statement)):
        values = [folding.with_eigenvalue(value) for value in values]
    has_indices = any(isinstance(n, Name) and n.indices for n in tree.walk(statement))
    is_objective = writing.problem.objective and statement.left == Name(writing.problem.objective.name)
    return writing.raising.alike(values, writing.notation if has_indices or is_objective else "matrix")


def _chain(writing: Writing, fact: Fact, sides: Relation | None, statement: Relation) -> Chain:
    links = chain(fact, lambda poly: len(poly.terms) <= _MOST_TERMS_ON_A_LINE and _is_printable(writing, poly))
    nodes = _in_print(writing, [link.value for link in links], statement)
    steps: list[tuple[Node, list[Inline]]] = [(node, ["by ", *writing.cite(link.reasons)]) for node, link in zip(nodes, links, strict=True)]
    is_comparable = sides and {i for node in nodes for i in free_indices(node)} == set(free_indices(sides))
    if not (sides and is_comparable):
        return Chain(nodes[0], steps[1:])
    # The chain starts and ends in the author's own words.
    steps[0] = nodes[0], []
    if len(links[0].value.terms) > _MOST_TERMS_ON_A_LINE or _is_same(nodes[0], sides.left):
        del steps[0]
    if _is_same(nodes[-1], sides.right) or len(links[-1].value.terms) == 1:
        steps[-1] = sides.right, steps[-1][1]
    else:
        steps.append((sides.right, []))
    return Chain(sides.left, steps)


def _is_same(first: Node, second: Node) -> bool:
    """Whether they differ at most in the order of their factors and terms."""

    def leaves(node: Node) -> list[str]:
        return sorted(repr(own) for own in tree.walk(node) if not tree.children(own))

    return leaves(first) == leaves(second)
