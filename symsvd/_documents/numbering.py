"""Keeps track of the equations that a document has numbered so far, so that later sentences can cite them."""

from __future__ import annotations

from collections.abc import Iterable

from symsvd._checker.facts import Fact
from symsvd._documents.document import EN_DASH, Inline, Ref, Row
from symsvd._documents.prose import Phrase, listed
from symsvd._record import Derived
from symsvd._search.proofs.premises import TAKING_AN_ENTRY, Supposition
from symsvd._syntax.tree import Node, Relation

# So many consecutive equations are cited by the first and the last, as in (3)–(5).
_SHORTEST_RANGE = 3


class Numbering:
    """The numbered equations of one document, by their keys. A format turns keys into numbers or labels."""

    def __init__(self) -> None:
        # This is False in a section that is left out. Its equations are cited by writing them out.
        self.is_printing = True
        # The key of each equation that is not printed again, with the key of the printed equation that says the same.
        self.aliases: dict[str, str] = {}
        # The keys of the constraints of a dual with inequalities.
        self.dual_constraints: list[str] = []
        self._positions: dict[str, int] = {}
        self._keys: dict[Fact | Relation, str] = {}
        self._left_out: dict[str, Node] = {}

    def add(self, key: str, equation: Node, fact: Fact | Relation | None = None, premise: Node | None = None) -> Row:
        """Give the equation the next number, and return its row. From now on, `fact` is cited by that number."""
        self._positions[key] = len(self._positions)
        if not self.is_printing:
            self._left_out[key] = equation
        if fact is not None:
            self._keys[fact] = key
        return Row(equation, key, premise)

    def alias(self, key: str, earlier_key: str, fact: Fact | None = None) -> None:
        """Let an equation that is not printed share the number of an earlier one that says the same."""
        if self.is_printing and earlier_key not in self._left_out:
            self.aliases[key] = self.aliases.get(earlier_key, earlier_key)
        if fact is not None:
            self._keys[fact] = earlier_key

    def has_number(self, fact: Fact) -> bool:
        """Tell whether the fact has a number. That of an assumption does not count, and only `key_of` finds it."""
        return fact in self._keys

    def key_of(self, fact: Fact) -> str | None:
        """Return the key of the equation that shows the fact, which may be an assumption."""
        if isinstance(fact, Supposition) and fact.is_assumed and fact.is_as_stated:
            return self._keys.get(fact.relation)
        return self._keys.get(fact)

    def reference(self, key: str) -> Inline:
        """Refer to an equation by its number, or write it out if its section is left out."""
        return self._left_out.get(key) or Ref(key)

    def cite(self, facts: Iterable[Fact]) -> Phrase:
        """Cite the facts in a list such as "(1), (3)–(5) and a > 0".

        A step with no number is cited by what it rests on, and a hypothesis with no number by its statement or name.
        """
        keys: set[str] = set()
        hypotheses: list[Inline] = []
        for fact in self._citable(facts):
            if key := self.key_of(fact):
                keys.add(key)
            elif fact.name != TAKING_AN_ENTRY:
                hypotheses.append(_statement_or_name(fact))
        references = [entry for run in self._consecutive_runs(keys) for entry in self._cite_run(run)]
        return listed([*references, *dict.fromkeys(hypotheses)])

    def sources(self, equations: Iterable[Derived]) -> list[Fact]:
        """List the numbered facts that the equations were derived from."""
        used = [term.fact for equation in equations for term in equation.fact.terms or ()]
        return [fact for fact in self._citable(used) if self.has_number(fact)]

    def _citable(self, facts: Iterable[Fact]) -> list[Fact]:
        """Replace each step that has no number by what it rests on, until only numbered facts and hypotheses remain."""
        reached = list(facts)
        # The list grows while it is walked.
        for fact in reached:
            if not self.key_of(fact):
                reached += [cited for cited in fact.cited() if cited not in reached]
        return [fact for fact in reached if self.key_of(fact) or fact.terms is None]

    def _consecutive_runs(self, keys: Iterable[str]) -> list[list[str]]:
        """Sort the keys, and group those whose numbers follow each other."""
        runs: list[list[str]] = []
        next_position = None
        for key in sorted(keys, key=self._positions.__getitem__):
            if self._positions[key] != next_position:
                runs.append([])
            runs[-1].append(key)
            next_position = self._positions[key] + 1
        return runs

    def _cite_run(self, keys: list[str]) -> list[Inline | Phrase]:
        """Cite consecutive equations: as one range if there are enough and all are printed, or else one by one."""
        references = [self.reference(key) for key in keys]
        if len(references) >= _SHORTEST_RANGE and all(isinstance(reference, Ref) for reference in references):
            return [[references[0], EN_DASH, references[-1]]]
        return list(references)


def _statement_or_name(hypothesis: Fact) -> Inline:
    if isinstance(hypothesis, Supposition) and hypothesis.is_as_stated:
        return hypothesis.relation
    return hypothesis.name
