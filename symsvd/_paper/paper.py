"""A document as a list of clauses, each with its trees and the sentence that leads to it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from symsvd._errors import printable
from symsvd._paper import cues
from symsvd._paper.declared import Declared
from symsvd._paper.finding.passages import Document, Formula, Token
from symsvd._paper.notation.clauses import Clause, clauses_of
from symsvd._paper.notation.lexicon import Lexicon
from symsvd._paper.notation.phrases import Phraser
from symsvd._paper.trees import functions_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.spelling import spelling_of
from symsvd._syntax.tree import Node

# How many formulas away a sentence may have begun.
_LONGEST_SENTENCE = 16


class Phrase(NamedTuple):
    """A clause's sides. One that cannot be read is its reason."""

    sides: tuple[Node | Unreadable, ...]
    doubt: str

    def side(self, at: int) -> Node:
        if isinstance(found := self.sides[at], Unreadable):
            raise Unreadable(str(found))
        return found

    @property
    def readable(self) -> list[Node]:
        return [side for side in self.sides if not isinstance(side, Unreadable)]

    @property
    def whole(self) -> list[Node]:
        return [self.side(at) for at in range(len(self.sides))]


class Paper:
    def __init__(self, document: Document, declared: Declared) -> None:
        self.document, self.declared = document, declared
        self._formulas = document.formulas
        self._numbers = {id(formula): n for n, formula in enumerate(self._formulas)}
        self._by_formula = [clauses_of(formula) if formula.tokens else [] for formula in self._formulas]
        self.clauses = [clause for own in self._by_formula for clause in own]
        self._positions = {clause: n for n, clause in enumerate(self.clauses)}
        self.lexicon = Lexicon(self.clauses, declared.maps)
        # How it typesets its names, as a problem file says that.
        self.notation = spelling_of(formula.latex for formula in self._formulas).sample()
        self._phrases: dict[tuple[Clause, bool], Phrase] = {}

    def position(self, clause: Clause) -> int:
        return self._positions[clause]

    def beside(self, clause: Clause) -> list[Clause]:
        """The clauses of its formula."""
        return self._by_formula[self._numbers[id(clause.formula)]]

    def formulas_after(self, clause: Clause) -> Iterator[tuple[Formula, list[Clause]]]:
        start = self._numbers[id(clause.formula)] + 1
        return ((self._formulas[n], self._by_formula[n]) for n in range(start, len(self._formulas)))

    def before(self, clause: Clause, count: int) -> list[Clause]:
        """The nearest first."""
        at = self.position(clause)
        return self.clauses[max(0, at - count) : at][::-1]

    def after(self, clause: Clause, count: int) -> list[Clause]:
        return self.clauses[self.position(clause) + 1 :][:count]

    def around(self, clause: Clause, count: int) -> list[Clause]:
        """The nearest first."""
        at = self.position(clause)
        return sorted(self.clauses[max(0, at - count) : at + count], key=lambda own: abs(self.position(own) - at))

    def sentence_before(self, clause: Clause) -> str:
        """It begins after the last display, if no full stop is nearer."""
        at, parts = self._numbers[id(clause.formula)], [clause.formula.prose]
        for formula in reversed(self._formulas[max(0, at - _LONGEST_SENTENCE) : at]):
            if formula.is_displayed or formula.section != clause.formula.section:
                break
            parts[:0] = [formula.prose, f" {cues.FORMULA} "]
        return cues.last_sentence("".join(parts))

    def sentence_after(self, clause: Clause, formulas: int = 0) -> str:
        """Past at most that many formulas."""
        later = [formula for formula, _ in islice(self.formulas_after(clause), formulas + 1)]
        proses = [own.prose for own in later] + [self.document.last_prose] * (len(later) <= formulas)
        return cues.first_sentence(f" {cues.FORMULA} ".join(proses))

    def phrase(self, clause: Clause, is_closed: bool = False) -> Phrase:
        if (clause, is_closed) not in self._phrases:
            phraser, sides, free = Phraser(self.lexicon, clause, is_closed), list[Node | Unreadable](), set[str]()
            for row in clause.sides:
                try:
                    sides.append(side := phraser.expression(row, free))
                    free |= set(tree.free_indices(side))
                except Unreadable as reason:
                    sides.append(reason)
            self._phrases[clause, is_closed] = Phrase(tuple(sides), phraser.doubt)
        return self._phrases[clause, is_closed]

    @cached_property
    def words(self) -> frozenset[str]:
        """Every name of a value or a function. A name that symsvd makes up is none of them."""
        sides = (side for clause in self.clauses for side in self.phrase(clause).readable)
        return frozenset(name for side in sides for name in (*values_in(side), *functions_in(side)))

    def place(self, token: Token) -> str:
        """In words. A file is named where it is not the paper's own."""
        source = token.span.source
        file = "" if source == self.document.source else f" of {Path(source.name).name}"
        return printable(f"line {token.span.line}{file}" + (f" ({token.equation})" if token.equation else ""))
