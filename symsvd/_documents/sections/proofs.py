"""Writes a certificate as a proof that a reader can follow: its lemmas, and then the step to the claim.

The judge has already turned each step into a chain of equal values. This file chooses the words around the chains, and
which steps are shown at all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.facts import Fact
from symsvd._checker.order import Order, known_in, value_of
from symsvd._documents.document import Block, Chain, ChainLink, Equations
from symsvd._documents.prose import Phrase, joined_paragraphs, listed, say
from symsvd._documents.sections.summands import summands_tree
from symsvd._documents.writing import Writing
from symsvd._judge.chains import fits_a_line, is_readable
from symsvd._judge.proof_step import Chains, ProofStep, rearranges
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import INV
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._printing.to_tree import Notation
from symsvd._syntax import tree
from symsvd._syntax.tree import Name, Node, Relation, Sense, free_indices

# In a longer proof, each lemma only cites what it follows from.
_MOST_LEMMAS_WITH_CHAINS = 8
_NAMES_FOR_INVERSES = ("P", "Q", "R", "S")
_DEFINITENESS_ORDERS = (Order.SEMIDEFINITE, Order.DEFINITE)
_SENSES = {
    Order.AT_LEAST: Sense.AT_LEAST,
    Order.GREATER: Sense.GREATER,
    Order.SEMIDEFINITE: Sense.SEMIDEFINITE,
    Order.DEFINITE: Sense.DEFINITE,
}
_SIGNS_IN_WORDS = {
    Order.AT_LEAST: "not negative",
    Order.GREATER: "positive",
    Order.SEMIDEFINITE: "positive semidefinite",
    Order.DEFINITE: "positive definite",
}


def write_proof(writing: Writing, chains: Chains, fact: Fact, statement: Relation, name: str) -> list[Block]:
    """Prove a fact that the document has stated as `statement`. The keys of its lemmas hold `name`."""
    return joined_paragraphs(_ProofWriter(writing, chains, statement, name).blocks(fact))


class _Line(NamedTuple):
    """A line of a chain whose reasons are not yet put in words."""

    value: Node
    reasons: list[Fact]


class _ProofWriter:
    """Writes one proof, in the notation of its statement."""

    def __init__(self, writing: Writing, chains: Chains, statement: Relation, name: str) -> None:
        self._writing = writing
        self._numbering = writing.numbering
        self._chains = chains
        self._statement = statement
        self._name = name
        # Turns polynomials into checked trees. It is replaced if the proof gives names to inverses.
        self._printer = writing.checked_printer

    def blocks(self, fact: Fact) -> Iterator[Block]:
        """Yield the proof of the fact: any names for inverses, the lemmas, and then the step to the claim."""
        if not (fact.terms or fact.parts or fact.between):
            both_sides = self._written([fact.left])[0] if fits_a_line(self._printer, fact.left) else "the same"
            yield say("Written out, both sides are ", both_sides, ".")
            return
        lemmas = self._lemmas(fact)
        yield from self._name_inverses(lemmas)
        for position, lemma in enumerate(lemmas, 1):
            key = f"lemma:{self._name}:{position}"
            opening = "First," if position == 1 else "Next,"
            yield from self._lemma(lemma, key, opening, may_show_chain=len(lemmas) <= _MOST_LEMMAS_WITH_CHAINS)
        yield from self._last_step(fact, has_lemmas=bool(lemmas))

    def _lemmas(self, fact: Fact) -> list[Fact]:
        """List the steps that the proof rests on and the document has not shown, each after those that it uses."""
        has_number = self._numbering.has_number
        if self._goes_through_the_dual(fact):
            reasons = [reason for step in self._chains[fact] for reason in step.reasons]
            return [reason for reason in reasons if not has_number(reason)]
        needed = {fact}
        for step in reversed(fact.support()):
            if step in needed and (step is fact or not has_number(step)):
                needed.update(step.cited())
        earlier_steps = [step for step in fact.support()[:-1] if step in needed and step.terms is not None]
        return [step for step in earlier_steps if not has_number(step) and is_readable(self._printer, step.poly)]

    def _goes_through_the_dual(self, fact: Fact) -> bool:
        """Tell whether the fact is proved term by term, with each term written in the dual's unknowns."""
        return any(step.is_in_the_dual for step in self._chains.get(fact, ()))

    def _name_inverses(self, lemmas: list[Fact]) -> Iterator[Block]:
        """Give short names to the inverses of sums of matrices, and use them for the rest of the proof."""
        scope = self._writing.scope
        unnamed = {letter for lemma in lemmas for letter in lemma.poly.letters()} - scope.aliases.keys()
        inverses = [
            inverse
            for inverse in INV.among(sorted(unnamed))
            if len(inverse.arguments[0].terms) > 1 and not inverse.is_scalar
        ]
        names = {inverse: scope.unused_name(name) for inverse, name in zip(inverses, _NAMES_FOR_INVERSES, strict=False)}
        if names:
            definitions = [Relation(Name(names[inverse]), self._printer.matrix(product(inverse))) for inverse in names]
            yield say("Write ", listed(definitions), ". ")
            self._printer = CheckedPrinter(scope, names)

    def _lemma(self, lemma: Fact, key: str, opening: str, may_show_chain: bool) -> Iterator[Block]:
        """Prove a lemma, and number it under the key."""
        sense = Sense.EQUAL
        if lemma.order is not Order.EQUAL:
            sense = _SENSES[lemma.order]
            yield say(opening)
            yield from self._inequality(lemma, article="the")
            yield say("So")
        elif multiplying := self._multiplying_by_an_inverse(lemma):
            yield say(multiplying, " gives")
        elif may_show_chain and self._has_a_plain_chain(lemma):
            yield from self._lemma_as_a_chain(lemma, key, opening)
            return
        else:
            yield say("By ", self._numbering.cite(lemma.cited()), ",")
        left, right = self._written([lemma.left, lemma.right])
        yield Equations([self._numbering.add(key, Relation(left, right, sense), lemma)])

    def _has_a_plain_chain(self, fact: Fact) -> bool:
        """Tell whether a chain leads from the fact's left side to its right side, not from multiples or squares."""
        return not (fact.squared or fact.factors or fact.of_squares) and len(self._chains.get(fact, ())) > 1

    def _lemma_as_a_chain(self, lemma: Fact, key: str, opening: str) -> Iterator[Block]:
        """Display a lemma's chain. A chain of one link is an equation, with its reason in the sentence before."""
        chain = self._chain(lemma)
        row = self._numbering.add(key, Relation(chain.start, chain.links[-1].value), lemma)
        if len(chain.links) == 1 and chain.links[0].reason:
            _by, *citation = chain.links[0].reason
            yield say("By ", citation, ",")
            yield Equations([row])
        else:
            yield say(opening)
            yield replace(chain, key=key)

    def _last_step(self, fact: Fact, has_lemmas: bool) -> Iterator[Block]:
        """Prove the claim itself from the numbered equations, in the way that its certificate does."""
        scaled = ", times a nonzero factor," if fact.factors else ""
        if fact.order is not Order.EQUAL:
            yield from self._inequality(fact, article="The")
        elif fact.between:
            yield say("Together, ", self._numbering.cite(fact.between), " give the claim.")
        elif fact.squared:
            yield say(f"The squared norm of the difference of the two sides{scaled} is")
            yield self._chain(fact)
        elif fact.of_squares:
            yield say(f"Neither side is negative, and their squares{scaled} agree:")
            yield self._chain(fact)
        elif self._goes_through_the_dual(fact):
            yield say("Adding the terms,")
            yield self._chain_between_stated_sides(fact)
        elif multiplying := self._multiplying_by_an_inverse(fact):
            yield say(multiplying, " gives the claim.")
        elif (restated := rearranges(fact)) and self._numbering.has_number(restated):
            is_verbatim = restated.left == fact.left and restated.right == fact.right
            ending = "." if is_verbatim else ", written out and rearranged."
            yield say("This is the claim.") if has_lemmas else say("This is ", self._numbering.cite([restated]), ending)
        elif fact.factors:
            factor = self._printer.matrix(_cancelled_factor(fact))
            yield say("Multiplied by ", factor, ", which is not zero, the two sides agree:")
            yield self._chain(fact)
        else:
            yield say("Then" if has_lemmas else "We have")
            yield self._chain_between_stated_sides(fact)

    def _multiplying_by_an_inverse(self, fact: Fact) -> Phrase:
        """Describe a step that only multiplies a numbered equation by an inverse. For any other, return nothing."""
        if fact.terms is None or len(fact.terms) != 2 or fact.factors:
            return []
        # One term cancels the inverse against its matrix, and the other multiplies the equation by the inverse.
        cancelling, multiplied = fact.terms
        if not self._numbering.has_number(multiplied.fact):
            return []
        for side, inverse, on_other_side, conclusion in (
            ("left", multiplied.left, multiplied.right, cancelling.right),
            ("right", multiplied.right, multiplied.left, -cancelling.left),
        ):
            if polys.as_letter(inverse) and polys.scalar_multiple(on_other_side) and conclusion == fact.poly:
                equation = self._numbering.cite([multiplied.fact])
                return ["Multiplying ", *equation, f" on the {side} by ", self._printer.matrix(inverse)]
        return []

    def _inequality(self, fact: Fact, article: str) -> Iterator[Block]:
        """Prove an inequality by writing its larger side minus its smaller as a sum of parts of known sign."""
        with_kernels = self._writing.folding.with_kernels
        steps = self._chains[fact]
        values = [self._printer.matrix(polys.plus_first(with_kernels(step.value))) for step in steps]
        as_parts = summands_tree(self._printer, with_kernels, fact.parts) or values[-1]
        links = [ChainLink(value, self._by(step.reasons)) for value, step in zip(values[1:], steps[1:], strict=True)]
        if links:
            links[-1] = links[-1]._replace(value=as_parts)
        elif as_parts != values[0]:
            links = [ChainLink(as_parts, [])]

        subject = [article, *self._what_has_a_sign(fact)]
        sign = _SIGNS_IN_WORDS[fact.order]
        facts_on_signs = _facts_on_signs(fact)
        reason = self._by(facts_on_signs)
        conclusion = [f"which is {sign} ", *reason, "."] if reason else [f"which is {sign}."]
        if links:
            yield say(subject, " is")
            yield Chain(values[0], links)
            yield say(conclusion)
        elif fact.right or fact.scale or fact.of_squares or facts_on_signs:
            yield say(subject, " is ", as_parts, ", ", conclusion)
        else:
            yield say("That holds, since ", "each of its terms" if len(fact.parts) > 1 else as_parts, f" is {sign}.")

    def _what_has_a_sign(self, fact: Fact) -> Phrase:
        """Name the value whose sign proves an inequality, without its article."""
        is_one_matrix = fact.order in _DEFINITENESS_ORDERS and not fact.right
        words: Phrase = [" matrix" if is_one_matrix else " difference"]
        if fact.of_squares:
            words.append(" of the squares")
        if fact.scale:
            words += [", times the positive ", self._printer.matrix(value_of(fact.scale)), ","]
        return words

    def _by(self, facts: Iterable[Fact]) -> Phrase:
        """Write a reason such as "by (3)", or nothing if there is nothing to cite."""
        citation = self._numbering.cite(facts)
        return ["by ", *citation] if citation else []

    def _written(self, values: list[Poly]) -> list[Node]:
        """Write values of one shape in the statement's notation, and with the eigenvalue if the statement has it."""
        writing = self._writing
        folding = writing.folding
        objective = writing.problem.objective
        stated_names = [node for node in tree.walk(self._statement) if isinstance(node, Name)]
        values = [writing.folded(folding.with_kernels(value), Notation.INDEX) for value in values]
        if folding.spectral and Name(folding.spectral.letter.name) in stated_names:
            values = [folding.with_eigenvalue(value) for value in values]
        names_the_objective = objective is not None and Name(objective.name) in stated_names
        may_have_indices = names_the_objective or any(name.indices for name in stated_names)
        notation = writing.notation if may_have_indices else Notation.MATRIX
        return self._printer.in_one_notation(values, notation, indices=free_indices(self._statement))

    def _written_in_the_dual(self, step: ProofStep) -> Node:
        """Write a step's value as the dual is written, with its parts not yet collected."""
        folding = self._writing.folding
        terms: list[tuple[int, Node]] = []
        for part in step.parts or [step.value]:
            abbreviated = folding.with_eigenvalue(folding.with_kernels(part))
            terms += tree.signed_terms(self._writing.matrix(abbreviated))
        return tree.plus(terms)

    def _chain(self, fact: Fact) -> Chain:
        """Display the chain of equal values that proves a fact."""
        steps = self._chains[fact]
        values = self._written([step.value for step in steps])
        for position, step in enumerate(steps):
            if step.is_in_the_dual:
                values[position] = self._written_in_the_dual(step)
        lines = self._merged_lines(values[1:], steps[1:])
        return Chain(values[0], [ChainLink(line.value, self._by(line.reasons)) for line in lines])

    def _merged_lines(self, values: Sequence[Node], steps: Sequence[ProofStep]) -> list[_Line]:
        """Pair each value with its step's reasons, and drop the lines that would tell a reader nothing.

        If a value comes again, the lines from its first place on become one. A line whose reasons cannot be cited
        merges into the next. A merged line has the reasons of all that it replaces.
        """
        lines: list[_Line] = []
        for value, step in zip(values, steps, strict=True):
            reasons = list(step.reasons)
            while lines and (any(line.value == value for line in lines) or self._cannot_be_cited(lines[-1].reasons)):
                reasons = lines.pop().reasons + reasons
            lines.append(_Line(value, reasons))
        return lines

    def _cannot_be_cited(self, reasons: list[Fact]) -> bool:
        """Tell whether there are reasons, but none that the document can refer to."""
        return bool(reasons) and not self._numbering.cite(reasons)

    def _chain_between_stated_sides(self, fact: Fact) -> Chain:
        """Display the claim's chain so that it starts and ends in the author's words, if those mean its two ends."""
        chain = self._chain(fact)
        stated = self._statement
        end = chain.links[-1].value if chain.links else chain.start
        if not (
            self._printer.reads_back_as(stated.left, chain.start) and self._printer.reads_back_as(stated.right, end)
        ):
            return chain
        first_value = self._chains[fact][0].value
        last_value = self._chains[fact][-1].value

        links = list(chain.links)
        if fits_a_line(self._printer, first_value) and not _is_reordered(chain.start, stated.left):
            links.insert(0, ChainLink(chain.start, []))
        if _is_reordered(end, stated.right) or len(last_value.terms) == 1 or not fits_a_line(self._printer, last_value):
            links[-1] = links[-1]._replace(value=stated.right)
        else:
            links.append(ChainLink(stated.right, []))
        return Chain(stated.left, links)


def _cancelled_factor(fact: Fact) -> Poly:
    """Multiply the scalars that a step cancels."""
    cancelled = number(1)
    for factor in fact.factors:
        cancelled = cancelled * factor.value
    return cancelled


def _facts_on_signs(inequality: Fact) -> list[Fact]:
    """List the facts from which the parts and the scale of an inequality have their signs."""
    pieces = [piece for part in (*inequality.parts, inequality.scale) for piece in known_in(part)]
    return [piece.fact for piece in pieces if piece.fact]


def _is_reordered(first: Node, second: Node) -> bool:
    """Tell whether two formulas have the same names and numbers, as when only the order of factors or terms differs."""

    def leaves(formula: Node) -> list[str]:
        return sorted(repr(node) for node in tree.walk(formula) if not tree.children(node))

    return leaves(first) == leaves(second)
