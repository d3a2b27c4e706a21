"""What the parts of a document share: the notation, the numbers given so far, and citing by them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from symsvd._checker.algebra import Letter, Poly, product
from symsvd._checker.certificate import Fact
from symsvd._language.printer import text
from symsvd._language.raising import Raising
from symsvd._language.tree import Name, Node, Relation
from symsvd._prove.folding import Folding
from symsvd._prove.premises import ASSUMED, GIVEN
from symsvd._record import Derived, Record
from symsvd._render.document import Inline, Ref, Row, listed


class Writing:
    def __init__(self, record: Record, notation: str) -> None:
        self.record = record
        self.problem = record.problem
        self.scope = record.problem.scope
        self.notation = notation
        self.raising = Raising(record.problem.lowering)
        self.folding = Folding(record.definitions, record.stationarity.dual.spectral if record.stationarity else None)
        self._keys: dict[Fact | str, str] = {}
        self._order: dict[str, int] = {}

    def numbered(self, key: str, equation: Node, fact: Fact | str | None = None, premise: Node | None = None) -> Row:
        """A row with a number, by which `fact` is cited from now on."""
        self._order[key] = len(self._order)
        if fact is not None:
            self._keys[fact] = key
        return Row(equation, key, premise)

    def assumption(self, number: int, relation: Relation) -> Row:
        return self.numbered(f"assumption:{number}", relation, ASSUMED + text(relation))

    def relation(self, derived: Derived, notation: str | None = None) -> Relation:
        return self.raising.equation(derived.left, derived.right, notation or self.notation, derived.collect)

    def row(self, derived: Derived, notation: str | None = None) -> Row:
        """The equation, numbered unless it has a number already."""
        relation = self.relation(derived, notation)
        return Row(relation) if self.has_number(derived.fact) else self.numbered(derived.key, relation, derived.fact)

    def has_number(self, fact: Fact) -> bool:
        return fact in self._keys

    def name(self, x: Letter, notation: str | None = None) -> Node:
        symbol = self.scope.symbols[x.name]
        return Name(x.name, symbol.indices if (notation or self.notation) == "index" else ())

    def names(self, letters: Iterable[Letter]) -> list[Inline]:
        return listed(self.name(x) for x in letters)

    def value(self, poly: Poly | Letter) -> Node:
        return self.raising.matrix(product(poly) if isinstance(poly, Letter) else poly)

    def _key(self, fact: Fact) -> str | None:
        return self._keys.get(fact) or self._keys.get(fact.name.removesuffix(", summed"))

    def grounds(self, facts: Iterable[Fact]) -> list[Fact]:
        """The facts, with each step that has no number replaced by what it rests on."""
        found = list(facts)
        for fact in found:
            if not self._key(fact):
                found += [term.fact for term in fact.terms or () if term.fact not in found]
        return [fact for fact in found if self._key(fact) or fact.terms is None]

    def cite(self, facts: Iterable[Fact]) -> list[Inline]:
        """The facts by their numbers, or else by their names."""
        grounds = self.grounds(facts)
        keys = {key for fact in grounds if (key := self._key(fact))}
        names = dict.fromkeys(
            "the hypothesis" if f.name.startswith(GIVEN) else f.name for f in grounds if not self._key(f)
        )
        ordered = sorted(keys, key=self._order.__getitem__)
        items: list[Inline | list[Inline]] = []
        for _, group in groupby(enumerate(ordered), lambda item: self._order[item[1]] - item[0]):
            run = [Ref(key) for _, key in group]
            items += [[run[0], "–", run[-1]]] if len(run) > 2 else run
        return listed([*items, *names])

    def sources(self, derived: Iterable[Derived]) -> list[Fact]:
        """The displayed equations that these were derived from."""
        grounds = self.grounds(term.fact for equation in derived for term in equation.fact.terms or ())
        return [fact for fact in grounds if self.has_number(fact)]
