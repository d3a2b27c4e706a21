"""The sizes and the tables of a proof, and the tables that are reciprocals and roots of formulas."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from fractions import Fraction

from symsvd._checker.spaces import ONE, Space
from symsvd._coq.formulas import (
    UNITY,
    Add,
    Axis,
    Entry,
    Formula,
    Index,
    Known,
    Mul,
    NotExported,
    Sign,
    as_formula,
    listed,
    minus,
    multiplied,
)
from symsvd._coq.normal_form import Polynomial, degree, formula_of, new_index, normal, with_indices
from symsvd._coq.script import WORLD, Script
from symsvd._coq.signs import reason_for, shown


def _by_computation(lemma: str, indices: Sequence[Index], base: Formula, entry: Entry) -> str:
    """A lemma on an entry that is a function of a formula, which Coq sees by unfolding the table."""
    return f"@{lemma} R {WORLD} _ {as_formula(base, indices)}%N {as_formula(entry, indices)}%N (fun _ => erefl)"


class Tables:
    def __init__(self, script: Script) -> None:
        self._script = script
        self.sizes: list[Space] = []
        # Each as a Coq function of a list of indices.
        self.definitions: list[str] = []
        self.has_roots = False
        self._numbers: dict[Hashable, int] = {}
        self._inverted: dict[int, tuple[tuple[Index, ...], Polynomial]] = {}
        self._slots: dict[tuple[int, int], Index] = {}
        # Facts on tables that wait for a hypothesis.
        self._waiting: list[Callable[[], None]] = []

    def index(self, space: Space) -> Index:
        if space.members:
            raise NotExported("the members of a family differ in size")
        if space not in self.sizes:
            self.sizes.append(space)
        return new_index(self.sizes.index(space))

    def axis(self, space: Space) -> Axis:
        return None if space == ONE else self.index(space)

    def number(self, key: Hashable, definition: str, on_first_use: Callable[[int], None] | None = None) -> int:
        """`on_first_use` proves what is known of the table, as soon as it can."""
        if key not in self._numbers:
            self._numbers[key] = number = len(self.definitions)
            self.definitions.append(definition)
            if on_first_use:
                self._waiting.append(lambda: on_first_use(number))
        return self._numbers[key]

    def of_term(self, term: str, names: Sequence[str], on_first_use: Callable[[int], None] | None = None) -> int:
        """The table of a Coq term in indices, given with their types."""
        definition = "".join(f"axis (fun {name} => " for name in names) + f"fun _ : seq nat => {term} : R"
        return self.number(definition, definition + ")" * len(names), on_first_use)

    def settle(self) -> None:
        """Proves what can be proved of the tables by now."""
        tried: list[Callable[[], None]] = []
        while waiting := [own for own in self._waiting if own not in tried]:
            self._waiting.remove(task := waiting[0])
            try:
                task()
                tried.clear()
            except NotExported:
                self._waiting.append(task)
                tried.append(task)

    def make_symmetric(self, table: int, indices: Sequence[Index], symmetry: Known) -> None:
        """From now on, the table's entries are rewritten to ones whose first two indices may change places."""
        entry, swapped = Entry(table, tuple(indices)), Entry(table, (indices[1], indices[0], *indices[2:]))
        both = entry._replace(is_symmetric=True)
        mean = minus(Add(entry, swapped), Add(both, both))
        lemma = _by_computation("mean", indices, Add(entry, swapped), both)
        halves = self._script.by_lemma(lemma, Sign.ZERO, indices, mean)
        self._script.keep(symmetry)
        reason = Mul(Fraction(1, 2), Add(halves.at(), reason_for(self._script, Sign.ZERO, minus(entry, swapped))))
        self._script.rewrite_by(self._script.by_reason(Sign.ZERO, indices, minus(entry, both), reason), table)

    def reciprocal(self, formula: Formula) -> Formula:
        self.settle()
        polynomial = self._script.simplest(formula)
        if not polynomial:
            raise NotExported("it divides by zero")
        lead = max(polynomial, key=degree)
        if len(polynomial) > 1:
            parts = [{monomial: c / polynomial[lead] for monomial, c in polynomial.items()}]
        else:
            parts = [{normal(part): UNITY} for part in lead.parts()]
        return multiplied([1 / polynomial[lead], *map(self._reciprocal_of_a_factor, parts)])

    def _reciprocal_of_a_factor(self, polynomial: Polynomial) -> Formula:
        match list(polynomial):
            case [((), (Entry(table, indices),))] if table in self._inverted:
                slots, inverted = self._inverted[table]
                return formula_of(with_indices(inverted, dict(zip(slots, indices, strict=True))))
        indices, slots, generic = self._in_slots(polynomial)
        base = formula_of(generic)

        def define(table: int) -> None:
            script, own = self._script, Entry(table, slots)
            nonzero = shown(script, Sign.NOT_ZERO, slots, base)
            lemma = _by_computation("reciprocal", slots, base, own)
            one = Add(Mul(base, own), -UNITY)
            cancels = script.by_lemma(lemma + " {}", Sign.ZERO, slots, one, nonzero)
            product = script.by_reason(Sign.NOT_ZERO, slots, Mul(own, base), Add(UNITY, cancels.at()))
            script.keep(script.by_lemma("by_factor {}", Sign.NOT_ZERO, slots, own, product))
            script.rewrite_by(cancels)
            self._waiting.append(lambda: keep_positive(own))

        def keep_positive(own: Entry) -> None:
            script = self._script
            positive = shown(script, Sign.POSITIVE, slots, base)
            product = script.by_reason(Sign.POSITIVE, slots, Mul(base, own), UNITY)
            script.keep(script.by_lemma("by_scaling {} {}", Sign.POSITIVE, slots, own, positive, product))

        table = self._of_a_formula("({})^-1", slots, generic, define)
        self._inverted[table] = slots, generic
        return Entry(table, indices)

    def root(self, formula: Formula) -> Formula:
        """A formula that shows its own sign is taken to have it."""
        self.settle()
        self.has_roots, script = True, self._script
        polynomial = script.simplest(formula)
        indices, slots, generic = self._in_slots(polynomial)
        base = formula_of(generic)
        with suppress(NotExported):
            script.keep(script.by_reason(Sign.NOT_NEGATIVE, indices, formula_of(polynomial), formula))

        def define(table: int) -> None:
            own, above = Entry(table, slots), shown(script, Sign.NOT_NEGATIVE, slots, base)
            script.keep(script.by_lemma(_by_computation("root_sign", slots, base, own), Sign.NOT_NEGATIVE, slots, own))
            square = minus(Mul(own, own), base)
            script.rewrite_by(
                script.by_lemma(
                    _by_computation("root_squared", slots, base, own) + " {}", Sign.ZERO, slots, square, above
                ),
                table,
            )
            self._waiting.append(lambda: keep_nonzero(own))

        def keep_nonzero(own: Entry) -> None:
            square = shown(script, Sign.NOT_ZERO, slots, Mul(own, own))
            script.keep(script.by_lemma("by_factor {}", Sign.NOT_ZERO, slots, own, square))

        return Entry(self._of_a_formula("Num.sqrt ({})", slots, generic, define), indices)

    def _in_slots(self, polynomial: Polynomial) -> tuple[tuple[Index, ...], tuple[Index, ...], Polynomial]:
        """Its free indices, those that stand for them in every table, and the polynomial in those."""
        indices = tuple(dict.fromkeys(index for monomial in sorted(polynomial) for index in monomial.free))
        slots = tuple(self._slots.setdefault((n, own.sort), new_index(own.sort)) for n, own in enumerate(indices))
        return indices, slots, with_indices(polynomial, dict(zip(indices, slots, strict=True)))

    def _of_a_formula(self, form: str, slots: Sequence[Index], value: Polynomial, define: Callable[[int], None]) -> int:
        earlier = listed(f"t'{n}" for n in range(len(self.definitions)))
        inside = f"value (@World R sizes' {earlier}) (nth 0%N js') {as_formula(formula_of(value), slots)}%N"
        return self.number((form, frozenset(value.items())), "fun js' => " + form.format(inside), define)
