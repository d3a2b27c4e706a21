"""The sizes and the tables of one proof, which give its formulas their values.

A *table* is a Coq function from a list of indices to a number, and a formula knows it by its position in a list.
Most tables are the entries of a matrix. Formulas have no division or root, so the reciprocal or the square root of a
formula is a table too, with facts that say how it behaves.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from symsvd._checker.spaces import ONE, Space
from symsvd._coq.binders import Binder
from symsvd._coq.errors import NotExported
from symsvd._coq.formula_text import formula_text, list_text
from symsvd._coq.formulas import UNITY, Add, Axis, CoqFact, Entry, Formula, Index, Mul, Sign, minus, multiplied
from symsvd._coq.normal_form import (
    Monomial,
    Polynomial,
    formula_of,
    monomial_order,
    new_index,
    normal,
    renamed_polynomial,
)
from symsvd._coq.script import WORLD, Script
from symsvd._coq.signs import prove_sign, reason_for

# In each proof, the name of the list of sizes.
SIZES = "sizes'"

# Takes the number of a new table, and proves what is known of that table. It raises NotExported if it cannot yet.
TableFacts = Callable[[int], None]


def table_name(table: int) -> str:
    return f"t'{table}"


class _Argument(NamedTuple):
    """A polynomial whose reciprocal or root is a table.

    Its free indices are *slots*, which all such tables share. So `1/v_i` and `1/v_j` are entries of one table.
    """

    slots: tuple[Index, ...]
    polynomial: Polynomial


def _lemma_on_table(lemma: str, argument: Formula, entry: Entry) -> str:
    """Apply a lemma on an entry that is a function of a formula. Coq sees that it is one by unfolding the table."""
    argument_text = formula_text(argument, entry.indices)
    entry_text = formula_text(entry, entry.indices)
    return f"@{lemma} R {WORLD} _ {argument_text}%N {entry_text}%N (fun _ => erefl)"


class Tables:
    """The sizes and tables that one proof has used so far, each in the order of its first use."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self.sizes: list[Space] = []
        # The Coq function of each table.
        self.definitions: list[str] = []
        # Square roots need a real closed field.
        self.has_roots = False
        self._table_by_key: dict[Hashable, int] = {}
        # What each table of reciprocals is the reciprocal of.
        self._denominators: dict[int, _Argument] = {}
        self._slot_by_position_and_sort: dict[tuple[int, int], Index] = {}
        # Proofs of facts on tables, which may have to wait for a hypothesis.
        self._pending_proofs: list[Callable[[], None]] = []

    def new_index(self, space: Space) -> Index:
        """Make an index that runs over a size, and add the size to the proof if it is new."""
        if space.members:
            raise NotExported("the members of a family differ in size")
        if space not in self.sizes:
            self.sizes.append(space)
        return new_index(self.sizes.index(space))

    def new_axis(self, space: Space) -> Axis:
        """Make the index of a row or a column. An axis of size 1 has none."""
        return None if space == ONE else self.new_index(space)

    def new_axes(self, spaces: Iterable[Space]) -> list[Axis]:
        return [self.new_axis(space) for space in spaces]

    def new_bindings(self, binders: Iterable[Binder]) -> dict[Binder, Index]:
        """Make a new formula index for each named index."""
        return {binder: self.new_index(binder.space) for binder in binders}

    def add_sizes(self, spaces: Iterable[Space]) -> None:
        """Add sizes to the proof, so that they are declared even if no index runs over them."""
        self.new_axes(spaces)

    def world_text(self) -> str:
        """Write the sizes and the tables so far as a value of the type `world` in `Sums.v`."""
        tables = list_text(table_name(table) for table in range(len(self.definitions)))
        return f"@World R {SIZES} {tables}"

    def table_of_term(self, scalar: str, typed_indices: Sequence[str], prove_facts: TableFacts | None = None) -> int:
        """Return the table whose entries are a scalar Coq term in some indices. Each index is given with its type."""
        openings = "".join(f"axis (fun {index} => " for index in typed_indices)
        definition = f"{openings}fun _ : seq nat => {scalar} : R" + ")" * len(typed_indices)
        return self._table(definition, definition, prove_facts)

    def _table(self, key: Hashable, definition: str, prove_facts: TableFacts | None) -> int:
        """Return the table with this key. If it is new, define it, and leave the proof of its facts pending."""
        if key not in self._table_by_key:
            table = len(self.definitions)
            self._table_by_key[key] = table
            self.definitions.append(definition)
            if prove_facts:
                self._pending_proofs.append(partial(prove_facts, table))
        return self._table_by_key[key]

    def prove_pending(self) -> None:
        """Prove the facts on tables that can be proved by now. After each success, those that failed are retried."""
        failed: list[Callable[[], None]] = []
        while untried := [proof for proof in self._pending_proofs if proof not in failed]:
            proof = untried[0]
            self._pending_proofs.remove(proof)
            try:
                proof()
            except NotExported:
                self._pending_proofs.append(proof)
                failed.append(proof)
            else:
                failed.clear()

    def make_symmetric(self, table: int, indices: Sequence[Index], symmetry: CoqFact) -> None:
        """Rewrite the table's entries from now on to entries whose first two indices may change places.

        In Coq, such an entry is the mean of the two. `symmetry` is the fact that those two are equal.
        """
        script = self._script
        entry = Entry(table, tuple(indices))
        swapped = entry.swapped()
        mean = entry._replace(is_symmetric=True)
        lemma = _lemma_on_table("mean", Add(entry, swapped), mean)
        is_the_mean = script.by_lemma(lemma, Sign.ZERO, indices, minus(Add(entry, swapped), Add(mean, mean)))
        script.keep(symmetry)
        are_equal = reason_for(script, Sign.ZERO, minus(entry, swapped))
        reason = Mul(Fraction(1, 2), Add(is_the_mean.cite(), are_equal))
        script.rewrite_by(script.by_reason(Sign.ZERO, indices, minus(entry, mean), reason), table)

    def reciprocal(self, formula: Formula) -> Formula:
        """Write `1/formula` in entries of tables of reciprocals.

        A product is inverted factor by factor. A sum is first scaled so that its highest monomial has the coefficient
        1, so `1/(2 a + 2 b)` uses the table of `1/(a + b)`.
        """
        self.prove_pending()
        polynomial = self._script.simplified(formula)
        if not polynomial:
            raise NotExported("it divides by zero")
        lead = max(polynomial, key=monomial_order)
        scale = polynomial[lead]
        if len(polynomial) > 1:
            factors = [{monomial: coefficient / scale for monomial, coefficient in polynomial.items()}]
        else:
            factors = [{normal(factor): UNITY} for factor in lead.factors()]
        return multiplied([1 / scale, *map(self._reciprocal_of_factor, factors)])

    def _reciprocal_of_factor(self, factor: Polynomial) -> Formula:
        """Write `1/factor` as an entry of a table, which is made if it is new."""
        match list(factor):
            # The reciprocal of a reciprocal needs no table.
            case [Monomial((), (Entry(table, indices),))] if table in self._denominators:
                slots, polynomial = self._denominators[table]
                return formula_of(renamed_polynomial(polynomial, dict(zip(slots, indices, strict=True))))
        indices, denominator = self._in_slots(factor)
        prove_facts = partial(self._prove_reciprocal_cancels, denominator.slots, formula_of(denominator.polynomial))
        table = self._table_of_function("({})^-1", denominator, prove_facts)
        self._denominators[table] = denominator
        return Entry(table, indices)

    def _prove_reciprocal_cancels(self, slots: tuple[Index, ...], denominator: Formula, table: int) -> None:
        """Prove that a reciprocal is not zero, and rewrite its product with the denominator to 1."""
        script = self._script
        reciprocal = Entry(table, slots)
        nonzero = prove_sign(script, Sign.NOT_ZERO, slots, denominator)
        lemma = _lemma_on_table("reciprocal", denominator, reciprocal)
        cancels = script.by_lemma(lemma, Sign.ZERO, slots, Add(Mul(denominator, reciprocal), -UNITY), nonzero)
        product = script.by_reason(Sign.NOT_ZERO, slots, Mul(reciprocal, denominator), Add(UNITY, cancels.cite()))
        script.keep(script.by_lemma("by_factor", Sign.NOT_ZERO, slots, reciprocal, product))
        script.rewrite_by(cancels)
        self._pending_proofs.append(partial(self._prove_reciprocal_positive, denominator, reciprocal))

    def _prove_reciprocal_positive(self, denominator: Formula, reciprocal: Entry) -> None:
        """Keep that the reciprocal is positive. Raise NoReason unless the denominator is known to be."""
        script = self._script
        slots = reciprocal.indices
        positive = prove_sign(script, Sign.POSITIVE, slots, denominator)
        product = script.by_reason(Sign.POSITIVE, slots, Mul(denominator, reciprocal), UNITY)
        script.keep(script.by_lemma("by_scaling", Sign.POSITIVE, slots, reciprocal, positive, product))

    def root(self, formula: Formula) -> Formula:
        """Write the square root of a formula."""
        self.prove_pending()
        self.has_roots = True
        script = self._script
        polynomial = script.simplified(formula)
        indices, radicand = self._in_slots(polynomial)
        prove_facts = partial(self._prove_root_squares, radicand.slots, formula_of(radicand.polynomial))
        # A sum of squares shows its sign as it is written, but no longer once it is multiplied out.
        with suppress(NotExported):
            script.keep(script.by_reason(Sign.NOT_NEGATIVE, indices, formula_of(polynomial), formula))
        return Entry(self._table_of_function("Num.sqrt ({})", radicand, prove_facts), indices)

    def _prove_root_squares(self, slots: tuple[Index, ...], radicand: Formula, table: int) -> None:
        """Prove that a root is not negative, and rewrite its square to the radicand."""
        script = self._script
        root = Entry(table, slots)
        not_negative = prove_sign(script, Sign.NOT_NEGATIVE, slots, radicand)
        script.keep(script.by_lemma(_lemma_on_table("root_sign", radicand, root), Sign.NOT_NEGATIVE, slots, root))
        lemma = _lemma_on_table("root_squared", radicand, root)
        squares = script.by_lemma(lemma, Sign.ZERO, slots, minus(Mul(root, root), radicand), not_negative)
        script.rewrite_by(squares, table)
        self._pending_proofs.append(partial(self._prove_root_nonzero, root))

    def _prove_root_nonzero(self, root: Entry) -> None:
        """Keep that a square root is not zero. Raise NoReason unless that is known of its square."""
        script = self._script
        square = prove_sign(script, Sign.NOT_ZERO, root.indices, Mul(root, root))
        script.keep(script.by_lemma("by_factor", Sign.NOT_ZERO, root.indices, root, square))

    def _in_slots(self, polynomial: Polynomial) -> tuple[tuple[Index, ...], _Argument]:
        """Return the free indices of a polynomial, and the polynomial with a slot in the place of each."""
        with_repeats = itertools.chain.from_iterable(monomial.free for monomial in sorted(polynomial))
        indices = tuple(dict.fromkeys(with_repeats))
        slots = tuple(self._slot(position, index.sort) for position, index in enumerate(indices))
        return indices, _Argument(slots, renamed_polynomial(polynomial, dict(zip(indices, slots, strict=True))))

    def _slot(self, position: int, sort: int) -> Index:
        """Return the index that all tables of reciprocals and roots use at this position, for this sort."""
        return self._slot_by_position_and_sort.setdefault((position, sort), new_index(sort))

    def _table_of_function(self, template: str, argument: _Argument, prove_facts: TableFacts) -> int:
        """Return the table of a function of a polynomial. `template` is the function in Coq, such as `({})^-1`."""
        formula = formula_text(formula_of(argument.polynomial), argument.slots)
        value = f"value ({self.world_text()}) (nth 0%N js') {formula}%N"
        key = (template, frozenset(argument.polynomial.items()))
        return self._table(key, f"fun js' => {template.format(value)}", prove_facts)
