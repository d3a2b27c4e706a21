"""A certificate as a proof that a reader can follow: its lemmas, and then a chain of equalities."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from symsvd._checker.algebra import Letter, Poly, number, product
from symsvd._checker.certificate import Fact
from symsvd._checker.order import Order, known_in, value_of
from symsvd._documents.document import Block, Chain, Equations, Inline, joined_paragraphs, listed, say
from symsvd._documents.summands import summands_tree
from symsvd._documents.writing import Writing
from symsvd._judge.chains import fits_a_line, is_readable
from symsvd._judge.proof_step import Chains, rearranges
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import INV
from symsvd._printing.checked_printer import Raising
from symsvd._printing.to_tree import Notation
from symsvd._syntax import tree
from symsvd._syntax.tree import Name, Node, Relation, Sense, free_indices

_MOST_LEMMAS_WITH_CHAINS = 8
_OF_FORMS = (Order.SEMIDEFINITE, Order.DEFINITE)
_SENSES = {
    Order.AT_LEAST: Sense.AT_LEAST,
    Order.GREATER: Sense.GREATER,
    Order.SEMIDEFINITE: Sense.SEMIDEFINITE,
    Order.DEFINITE: Sense.DEFINITE,
}
_SIGNS = {Order.AT_LEAST: "not negative", Order.GREATER: "positive", **{own: f"positive {own}" for own in _OF_FORMS}}


class Proof:
    def __init__(self, writing: Writing, chains: Chains, statement: Relation, name: str) -> None:
        self._writing, self._statement, self._name = writing, statement, name
        self._raising, self._chains = writing.raising, chains

    def of(self, fact: Fact) -> list[Block]:
        return joined_paragraphs(self._blocks(fact))

    def _blocks(self, fact: Fact) -> Iterator[Block]:
        writing = self._writing
        if not (fact.terms or fact.parts or fact.between):
            yield say(
                "Written out, both sides are ",
                self._in_print([fact.left]) if fits_a_line(self._raising, fact.left) else "the same",
                ".",
            )
            return
        lemmas = self._lemmas(fact)
        yield from self._abbreviations(lemmas)
        for n, lemma in enumerate(lemmas, 1):
            left, right = self._in_print([lemma.left, lemma.right])
            if lemma.order is not Order.EQUAL:
                relation = Relation(left, right, _SENSES[lemma.order])
                yield from (say("First, " if n == 1 else "Next, "), *self._difference(lemma, "the"), say("So"))
                yield Equations([writing.numbered(f"lemma:{self._name}:{n}", relation, lemma)])
                continue
            if multiplied := self._multiplied(lemma):
                yield say(multiplied, " gives")
            elif (
                len(lemmas) <= _MOST_LEMMAS_WITH_CHAINS
                and not (lemma.squared or lemma.factors or lemma.of_squares)
                and len(self._chains.get(lemma, ())) > 1
            ):
                key, own = f"lemma:{self._name}:{n}", self._chain(lemma, None)
                row = writing.numbered(key, Relation(own.start, own.links[-1][0]), lemma)
                if own.links[1:] or not (reason := own.links[0][1]):
                    yield from (say("First," if n == 1 else "Next,"), replace(own, key=key))
                else:
                    yield from (say("By ", reason[1:], ","), Equations([row]))
                continue
            else:
                yield say("By ", writing.cite(lemma.cited()), ",")
            yield Equations([writing.numbered(f"lemma:{self._name}:{n}", Relation(left, right), lemma)])
        if fact.order is not Order.EQUAL:
            yield from self._difference(fact, "The")
        elif fact.between:
            yield say("Together, ", writing.cite(fact.between), " give the claim.")
        elif fact.squared:
            yield say(
                "The squared norm of the difference of the two sides"
                + (", times a nonzero factor," if fact.factors else "")
                + " is"
            )
            yield self._chain(fact, None)
        elif fact.of_squares:
            yield say(
                "Neither side is negative, and their squares"
                + ", times a nonzero factor," * bool(fact.factors)
                + " agree:"
            )
            yield self._chain(fact, None)
        elif any(link.is_in_the_dual for link in self._chains[fact]):
            yield from (say("Adding the terms,"), self._chain(fact, self._statement))
        elif multiplied := self._multiplied(fact):
            yield say(multiplied, " gives the claim.")
        elif (cited := rearranges(fact)) and writing.has_number(cited):
            end = "." if (cited.left, cited.right) == (fact.left, fact.right) else ", written out and rearranged."
            yield say("This is the claim." if lemmas else ["This is ", *writing.cite([cited]), end])
        elif fact.factors:
            factor = number(1)
            for own_factor in fact.factors:
                factor = factor * own_factor.value
            yield say("Multiplied by ", self._raising.matrix(factor), ", which is not zero, the two sides agree:")
            yield self._chain(fact, None)
        else:
            yield from (say("Then" if lemmas else "We have"), self._chain(fact, self._statement))

    def _difference(self, fact: Fact, article: str) -> Iterator[Block]:
        """The larger side less the smaller, taken to a sum of what has a known sign."""
        writing, links = self._writing, self._chains[fact]
        nodes = [self._raising.matrix(polys.plus_first(writing.folding.with_kernels(link.value))) for link in links]
        reasons: list[list[Inline]] = [self._by(link.reasons) for link in links[1:]]
        lines = list(zip(nodes[1:], reasons, strict=True))
        last = summands_tree(self._raising, writing.folding.with_kernels, fact.parts) or nodes[-1]
        lines = [*lines[:-1], (last, reasons[-1] if lines else [])]
        subject: list[Inline] = [article, " matrix" if fact.order in _OF_FORMS and not fact.right else " difference"]
        subject += [" of the squares"] if fact.of_squares else []
        subject += [", times the positive ", self._raising.matrix(value_of(fact.scale)), ","] if fact.scale else []
        grounds = [own.fact for part in (*fact.parts, fact.scale) for own in known_in(part) if own.fact]
        verdict: list[Inline] = [
            f"which is {_SIGNS[fact.order]}",
            *([" ", *by] if (by := self._by(grounds)) else []),
            ".",
        ]
        if links[1:] or last != nodes[0]:
            yield from (say(subject, " is"), Chain(nodes[0], lines), say(verdict))
        elif not (fact.right or fact.scale or fact.of_squares or grounds):
            yield say(
                "That holds, since ", "each of its terms" if fact.parts[1:] else last, " is ", _SIGNS[fact.order], "."
            )
        else:
            yield say(subject, " is ", last, ", ", verdict)

    def _by(self, facts: Iterable[Fact]) -> list[Inline]:
        cited = self._writing.cite(facts)
        return ["by ", *cited] if cited else []

    def _lemmas(self, fact: Fact) -> list[Fact]:
        """The steps that the proof rests on and the document has not shown, each after those it uses."""
        has_number, links = self._writing.has_number, self._chains.get(fact, ())
        if any(link.is_in_the_dual for link in links):
            return [own for link in links for own in link.reasons if not has_number(own)]
        needed = {fact}
        for step in reversed(fact.support()):
            if step in needed and (step is fact or not has_number(step)):
                needed.update(step.cited())
        steps = (step for step in fact.support()[:-1] if step in needed and step.terms is not None)
        return [step for step in steps if not has_number(step) and is_readable(self._raising, step.poly)]

    def _abbreviations(self, lemmas: list[Fact]) -> Iterator[Block]:
        """Inverses of sums get short names for the length of the proof."""
        scope = self._writing.scope
        present = {x for lemma in lemmas for x in lemma.poly.letters()} - scope.aliases.keys()
        long = [x for x in INV.among(sorted(present)) if len(x.arguments[0].terms) > 1]
        names: dict[Letter, str] = {
            x: scope.unused_name(name) for x, name in zip((x for x in long if not x.is_scalar), "PQRS", strict=False)
        }
        if names:
            yield say(
                "Write ",
                listed(Relation(Name(name), self._raising.matrix(product(x))) for x, name in names.items()),
                ". ",
            )
            self._raising = Raising(scope, names)

    def _multiplied(self, fact: Fact) -> list[Inline]:
        """The words for a step that only multiplies a lemma by an inverse, if it is one."""
        if len(fact.terms or ()) != 2 or fact.factors or not fact.terms:
            return []
        cancel, use = fact.terms
        for side, by, other, goal in (
            ("left", use.left, use.right, cancel.right),
            ("right", use.right, use.left, -cancel.left),
        ):
            if (
                polys.as_letter(by)
                and polys.scalar_multiple(other)
                and goal == fact.poly
                and self._writing.has_number(use.fact)
            ):
                return [
                    "Multiplying ",
                    *self._writing.cite([use.fact]),
                    f" on the {side} by ",
                    self._raising.matrix(by),
                ]
        return []

    def _named(self, value: Poly) -> Poly:
        return self._writing.folded(self._writing.folding.with_kernels(value), Notation.INDEX)

    def _in_print(self, values: list[Poly]) -> list[Node]:
        """In the statement's notation, and with the eigenvalue if it has that."""
        writing = self._writing
        names = [node for node in tree.walk(self._statement) if isinstance(node, Name)]
        values = [self._named(value) for value in values]
        if writing.folding.spectral and Name(writing.folding.spectral.letter.name) in names:
            values = [writing.folding.with_eigenvalue(value) for value in values]
        is_objective = writing.problem.objective and Name(writing.problem.objective.name) in names
        notation = writing.notation if is_objective or any(n.indices for n in names) else Notation.MATRIX
        return self._raising.alike(values, notation, indices=free_indices(self._statement))

    def _chain(self, fact: Fact, sides: Relation | None) -> Chain:
        links = self._chains[fact]
        nodes = self._in_print([link.value for link in links])
        for at, link in enumerate(links):
            if link.is_in_the_dual:
                folding = self._writing.folding
                parts = (folding.with_eigenvalue(folding.with_kernels(own)) for own in link.parts or [link.value])
                nodes[at] = tree.plus([term for own in parts for term in tree.signed_terms(self._writing.value(own))])
        lines: list[tuple[Node, list[Fact]]] = [(nodes[0], [])]
        for node, link in zip(nodes[1:], links[1:], strict=True):
            # Values that differ only inside the engine are one line on the page.
            earlier: list[Fact] = []
            while lines[1:] and (node in dict(lines[1:]) or (lines[-1][1] and not self._writing.cite(lines[-1][1]))):
                earlier = [*lines.pop()[1], *earlier]
            lines.append((node, [*earlier, *link.reasons]))
        steps: list[tuple[Node, list[Inline]]] = [(node, self._by(why)) for node, why in lines]
        if not (sides and self._raising.means(sides.left, nodes[0]) and self._raising.means(sides.right, nodes[-1])):
            return Chain(nodes[0], steps[1:])
        # The chain starts and ends in the author's own words.
        if not fits_a_line(self._raising, links[0].value) or _is_same(nodes[0], sides.left):
            del steps[0]
        if (
            _is_same(nodes[-1], sides.right)
            or len(links[-1].value.terms) == 1
            or not fits_a_line(self._raising, links[-1].value)
        ):
            return Chain(sides.left, [*steps[:-1], (sides.right, steps[-1][1])])
        return Chain(sides.left, [*steps, (sides.right, [])])


def _is_same(first: Node, second: Node) -> bool:
    """Whether they differ at most in the order of their factors and terms."""

    def leaves(node: Node) -> list[str]:
        return sorted(repr(own) for own in tree.walk(node) if not tree.children(own))

    return leaves(first) == leaves(second)
