"""Names for the ranges and the dimensions of a problem: the paper's own, wherever they leave no doubt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from symsvd._paper.kinds import Reading
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.lexicon import binders_in
from symsvd._paper.notation.phrases import limit_of
from symsvd._paper.notation.stems import stem_of
from symsvd._paper.paper import Paper
from symsvd._paper.primal.facts import Facts
from symsvd._paper.primal.statement import Statement
from symsvd._paper.shapes import Dimension, Letter, Signature, function_key
from symsvd._paper.sheet import Entry, Origin, free_name
from symsvd._paper.trees import applications_in, functions_in, uses_in
from symsvd._paper.unreadable import Unreadable

_RANGE_NAMES, _SIZE_NAMES = ("N", "M", "V", "T"), ("d", "p", "q", "s", "D")
# How many clauses away a range may be stated.
_NEARBY = 40


class Sizes:
    def __init__(self, paper: Paper, statement: Statement, facts: Facts, reading: Reading) -> None:
        self._paper, self._reading, self._root = paper, reading, reading.dimensions.root
        self._names: dict[Dimension, str] = {}
        # For each name that the paper has for a size, the file's.
        self.limits: dict[str, str] = {}
        self.evidence: dict[str, Entry] = {}
        clause, uses = statement.posed.objective, uses_in(*(side for own in reading.sides for side in own))
        self._values = {own.name for own in uses if reading.signatures[own.name] != Signature((), ())}
        self._values |= {*statement.listed, *functions_in(*statement.sides)}
        letters = [cast(Letter, index) for own in uses for index in own.indices]
        for letter in (own for own in letters if own in paper.declared.limits):
            self._give_name(letter.dimension, paper.declared.limits[letter], Origin.DECLARED, None)
        for label, dimension in reading.labels.items():
            self._give_name(dimension, label, Origin.STATED, clause)
        self._from_spaces(facts)
        for letter in letters:
            self._from_nearby(letter, clause)
        for letter in letters:
            self._make_up(letter.dimension, _RANGE_NAMES, clause)
        for call in (own for own in applications_in(*statement.sides) if own.indices):
            self._make_up(
                reading.signatures[function_key(call.function)].entry[0], _SIZE_NAMES, clause, call.indices[0]
            )
        for name, (_, entry, _) in reading.signatures.items():
            if len(set(map(self._root, entry))) == 2 and stem_of(name) not in ("W", "U", "V"):
                # The rows of a table of data count its points.
                self._make_up(entry[0], _RANGE_NAMES, clause)
        for dimension in (own for signature in reading.signatures.values() for own in signature.entry):
            self._make_up(dimension, _SIZE_NAMES, clause)

    @property
    def names(self) -> set[str]:
        return {re.split("[-_]", own)[0] for own in self._names.values()}

    def name(self, dimension: Dimension) -> str:
        return self._names.get(self._root(dimension), "")

    def _give_name(self, dimension: Dimension, label: str, origin: Origin, clause: Clause | None) -> None:
        """A label that is another size, or a value, names nothing."""
        if label and label not in self.limits and label not in self._values:
            self.limits[label] = name = self._names.setdefault(self._root(dimension), label)
            entry = self.evidence.setdefault(name, Entry("", origin, "", clause.at if clause else None))
            if name != label and origin is Origin.STATED:
                if "-" in name + label:
                    raise Unreadable(f"one range ends at {name} in one place, and at {label} in another")
                self.evidence[name] = entry._replace(evidence=f"the paper also calls it {label}")

    def _from_spaces(self, facts: Facts) -> None:
        """Sizes that are stated alike are one. A number would make the problem a mere example."""
        for name, signature in self._reading.signatures.items():
            dimensions, declared = (*signature.axes, *signature.entry), self._paper.declared.values.get(name)
            sizes, clause = facts.spaces.get(name, ((), None))
            if declared and declared.sizes:
                sizes, clause = ("",) * (len(dimensions) - len(declared.sizes)) + declared.sizes, None
            for dimension, size in zip(dimensions, sizes, strict=True) if len(sizes) == len(dimensions) else ():
                if self.name(dimension) or (size.isdigit() and not declared):
                    continue
                if size in self.limits and (declared or size not in self._reading.labels or len(signature.entry) == 2):
                    self._names[self._root(dimension)] = self.limits[size]
                self._give_name(dimension, size, Origin.STATED if clause else Origin.DECLARED, clause)

    def _from_nearby(self, letter: Letter, objective: Clause) -> None:
        for clause in self._paper.around(objective, _NEARBY):
            if self.name(letter.dimension):
                return
            for own in binders_in(clause):
                with suppress(Unreadable):
                    if letter in own.indices and not (label := limit_of(own.last)).isdigit():
                        self._give_name(letter.dimension, label, Origin.INFERRED, clause)

    def _make_up(self, dimension: Dimension, names: Sequence[str], clause: Clause, member: str = "") -> None:
        """Each map of a family has a space of its own."""
        if not self.name(dimension):
            taken = {*self.names, *self._values, *self._reading.signatures}
            name = next(
                (own for own in names if own not in {*taken, *self._paper.words}),
                free_name(names[0], taken.__contains__),
            )
            self._names[self._root(dimension)] = name = f"{name}_{member}" if member else name
            self.evidence[name] = Entry("", Origin.SUPPLIED, "the paper does not name this size", clause.at)
